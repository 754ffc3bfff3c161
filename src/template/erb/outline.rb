module Boshpack
  # Lists what a template's code mentions, a line for each: the kind, the line number and the name.
  class Outline
    VARYING = {
      nil => %i[rand srand], Time: %i[now], Date: %i[today], DateTime: %i[now], Random: %i[rand bytes urandom],
      SecureRandom: %i[hex uuid base64 urlsafe_base64 alphanumeric random_bytes random_number bytes rand],
      Socket: %i[gethostname], Process: %i[pid]
    }.freeze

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
        add(:unrequired_library, node, library) if @required.none? { |feature| feature.start_with?(library) }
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
      when :CALL, :QCALL then return if call(node, children[0], children[1], children[2])
      when :DEFINED then add(:defines_method, node, children[0].children[0]) if node?(children[0], :VCALL)
      when :ITER then block(*children)
      when :DEFN then add(:defines_method, node, children[0])
      when :CONST then library(node, children[0])
      when :STR then add(:text, node, children[0]) if children[0].b.match?(/\A[\w.-]+\z/)
      end
      children.each { |child| visit(child) if node?(child) }
    end

    def arguments(list)
      return arguments(list.children[0]) if node?(list, :BLOCK_PASS)

      node?(list, :LIST) ? list.children.compact : [list].compact
    end

    def library(node, word)
      name = Libraries::BY_WORD[word.to_s]
      @libraries[name] ||= node if Libraries::INCIDENTAL.key?(name) && !BUILT_IN.include?(word.to_s)
    end

    def bare_call(node, name, given)
      case name
      when :p then read(given.one? && !node?(given[0], :LIST) ? :needs_property : :tries_property, arguments(given[0]))
      when :if_p then read(:tries_property, given)
      when :link then link(:needs_link, given[0])
      when :if_link then link(:tries_link, given[0])
      when :properties, :raw_properties then add(:property_prefix, node, "")
      when :require then @required << given[0].children[0] if node?(given[0], :STR)
      when *VARYING[nil] then add(:varies, node, name)
      else add(:calls_method, node, name) unless provided?(name)
      end
    end

    def provided?(name)
      Libraries::BY_WORD.key?(name.to_s) ||
        [Context, Module].any? { |owner| owner.method_defined?(name) || owner.private_method_defined?(name) }
    end

    # Returns true where there is nothing more to find below the call.
    def call(node, receiver, name, list)
      return true if name == :<< && node?(receiver, :LVAR, :DVAR) && receiver.children[0] == :_erbout && text?(list)

      library(node, name)
      add(:varies, node, name) if varies?(receiver, name, arguments(list))
      read(:tries_property, arguments(list)) if name == :else_if_p && chained_from_job?(receiver)
      link(:tries_link, arguments(list)[0]) if name == :else_if_link
      path = property_path(node)
      add(:property_prefix, node, path[0...-1].join(".")) if path
      path && arguments(list).empty?
    end

    # Shuffling is repeatable when it is given its own generator, as `random:`.
    def varies?(receiver, name, given)
      return given.none? { |argument| node?(argument, :HASH) } if %i[sample shuffle shuffle!].include?(name)

      node?(receiver, :CONST) && VARYING[receiver.children[0]]&.include?(name)
    end

    def text?(list) = node?(arguments(list)[0], :CALL) && arguments(list)[0].children[1] == :freeze

    # The fields of a chain such as `properties.db.port.to_s`, of which the last may be a method.
    def property_path(node)
      return (node.children[0] == :properties ? [] : nil) if node?(node, :VCALL)
      return unless node?(node, :CALL, :QCALL)

      receiver, name, list = node.children
      return [] if name == :properties && node?(receiver, :VCALL) && receiver.children[0] == :spec

      property_path(receiver)&.push(name) if list.nil?
    end

    def chained_from_job?(node)
      return node.children[0] != :p if node?(node, :FCALL)

      node?(node, :ITER, :CALL) && node.children[1] != :if_p && chained_from_job?(node.children[0])
    end

    def read(kind, names)
      names.each do |name|
        next add(kind, name, name.children[0]) if node?(name, :STR)

        add(:property_prefix, name, node?(name, :DSTR) ? name.children[0] : "")
      end
    end

    def link(kind, name)
      add(kind, name, name.children[0]) if node?(name, :STR)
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
