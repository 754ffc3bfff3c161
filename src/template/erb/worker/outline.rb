module Boshpack
  # Lists the methods and libraries that a template's code uses, a line for each: the kind, the line number and the
  # name. Properties and links are found without Ruby, by scan/.
  class Outline
    # Ruby itself has these, whatever a library adds to them.
    BUILT_IN = %w[Time Set to_set ERB].freeze

    def initialize(code)
      @mentions = []
      @required = []
      @libraries = {}
      # This is the parser that would run the code, so its verdict on the syntax is the one that counts.
      RubyVM::InstructionSequence.compile(code, "template", "template", 0)
      # Line 1 is ERB's comment that gives the encoding.
      visit(RubyVM::AbstractSyntaxTree.parse(code))
      @libraries.each do |library, node|
        kind = Libraries::PROMISED.key?(library) ? :directors_library : :unrequired_library
        add(kind, node, library) if @required.none? { |feature| feature.start_with?(library) }
      end
    end

    def to_s = @mentions.join("\n")

    private

    def add(kind, node, name)
      @mentions << "#{kind} #{node.first_lineno - 1} #{name}".b unless name.to_s.b.include?("\n")
    end

    def node?(value, *types)
      value.is_a?(RubyVM::AbstractSyntaxTree::Node) && (types.empty? || types.include?(value.type))
    end

    def visit(node)
      children = node.children
      case node.type
      when :FCALL, :VCALL then bare_call(node, children[0], arguments(children[1]))
      when :CALL, :QCALL then library(node, children[1])
      when :DEFINED then add(:defines_method, node, children[0].children[0]) if node?(children[0], :VCALL)
      when :ITER then block(*children)
      when :DEFN then add(:defines_method, node, children[0])
      when :CONST then library(node, children[0])
      end
      children.each { |child| visit(child) if node?(child) }
    end

    def arguments(list)
      return arguments(list.children[0]) if node?(list, :BLOCK_PASS)

      node?(list, :LIST) ? list.children.compact : [list].compact
    end

    def library(node, word)
      name = Libraries::BY_WORD[word.to_s]
      @libraries[name] ||= node if name && !BUILT_IN.include?(word.to_s)
    end

    def bare_call(node, name, given)
      if name == :require
        @required << given[0].children[0] if node?(given[0], :STR)
      elsif !provided?(name)
        add(:calls_method, node, name)
      end
    end

    def provided?(name)
      Libraries::BY_WORD.key?(name.to_s) ||
        [EvaluationContext, Module].any? { |owner| owner.method_defined?(name) || owner.private_method_defined?(name) }
    end

    def block(call, scope)
      return unless node?(call, :FCALL) && call.children[0] == :if_p

      names = arguments(call.children[1])
      return unless names.size == 1 && node?(names[0], :STR)

      name = names[0].children[0]
      add(:ignores_value, call, name) unless uses?(scope.children[2], scope.children[0].first, name)
    end

    def uses?(node, variable, name)
      return false unless node?(node)
      return true if node?(node, :DVAR, :LVAR, :STR) && [variable, name].include?(node.children[0])

      node.children.any? { |child| uses?(child, variable, name) }
    end
  end
end
