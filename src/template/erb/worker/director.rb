module Boshpack
  # Templates rescue these two by name, so they have the director's names and messages.
  class UnknownProperty < StandardError
    attr_reader :name

    def initialize(names)
      @name = names
      super("Can't find property '#{names}'")
    end
  end

  class UnknownLink < StandardError
    attr_reader :name

    def initialize(name)
      @name = name
      super("Can't find link '#{name}'")
    end
  end

  # `p` and `if_p`, for a job, a link or a link's instance.
  module Properties
    class << self
      # While this is a list, a missing property is added to it and rendering goes on, to find the next.
      attr_accessor :missing

      def lacking(names)
        error = UnknownProperty.new(names)
        raise error unless missing

        error.set_backtrace(caller(2, 20))
        missing << error
        +"0"
      end
    end

    def p(names = nil, *fallback)
      Array(names).each do |name|
        value = lookup_property(readable_properties, name)
        return value unless value.nil?
      end
      fallback.size == 1 ? fallback.first : Properties.lacking(Array(names))
    end

    def if_p(*names)
      values = names.map do |name|
        value = lookup_property(readable_properties, name)
        return EvaluationContext::ActiveElseBlock.new(self) if value.nil?

        value
      end
      yield(*values)
      EvaluationContext::InactiveElseBlock.new
    end

    # Ruby puts a receiver's `inspect` in some error messages, and the usual one would show every value.
    def inspect = "#<#{self.class.name.delete_prefix("Boshpack::")}>"
  end

  # members.rb has the rest of this module.
  module PropertyHelper
    def lookup_property(collection, name) = name.split(".").inject(collection) { |value, key| value&.[](key) }
  end

  # What a template runs in. Templates reach into the director's own, so this has its names, for instance variables
  # too. A class that a template defines lands in here, so ours are named in full.
  class EvaluationContext
    include Properties
    include PropertyHelper

    # What `if_p` and `if_link` return if their block did not run, so that an `else` can follow.
    class ActiveElseBlock
      def initialize(context)
        @context = context
      end

      def else = yield

      def else_if_p(*names, &) = @context.if_p(*names, &)

      def else_if_link(name, &) = @context.if_link(name, &)
    end

    class InactiveElseBlock
      def else = nil

      def else_if_p(*) = self

      def else_if_link(_name) = self
    end

    attr_reader :name, :index, :raw_properties

    alias readable_properties raw_properties

    def initialize(inputs)
      @boshpack_inputs = inputs
      @name, @index = inputs.name_and_index
      @raw_properties = inputs.properties.value
    end

    # These two are slow to build, so they wait to be read.
    def properties = defined?(@properties) ? @properties : @properties = @boshpack_inputs.properties_struct

    def spec = defined?(@spec) ? @spec : @spec = @boshpack_inputs.spec_struct

    def link(name) = find_evaluation_link(name) || raise(UnknownLink, name)

    def if_link(name)
      found = find_evaluation_link(name)
      return ActiveElseBlock.new(self) unless found

      yield found
      InactiveElseBlock.new
    end

    # A method that a template defines here outlives the template, as on a director.
    def get_binding = binding # rubocop:disable Naming/AccessorMethodName -- the director's name

    private

    # A director reads each dot in the name as a step into a map, so it finds no link that has one.
    def find_evaluation_link(name)
      return (@boshpack_inputs.links[name]&.for_template unless name.include?(".")) unless defined?(@links)

      fields = lookup_property(@links, name)
      create_evaluation_link(fields) if fields&.key?("instances")
    end
  end
end

module Bosh
  module Common
    Template = Boshpack
  end
end
