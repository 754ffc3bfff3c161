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

  # What `if_p` and `if_link` return, so that an `else` can follow. It has no owner once a branch has run.
  class Otherwise
    def initialize(owner)
      @owner = owner
    end

    def else = (yield if @owner)

    def else_if_p(*names, &) = @owner ? @owner.if_p(*names, &) : self

    def else_if_link(name, &) = @owner ? @owner.if_link(name, &) : self

    DONE = new(nil).freeze
  end

  # `p` and `if_p`, for a job, a link or a link's instance.
  module Properties
    class << self
      # While this is a list, a missing property is added to it and rendering goes on, to find the next.
      attr_accessor :missing

      def find(root, name)
        name.split(".").inject(root) { |value, key| value&.[](key) }
      end

      def lacking(names)
        error = UnknownProperty.new(names)
        raise error unless missing

        error.set_backtrace(caller)
        missing << error
        +"0"
      end
    end

    def p(names = nil, *fallback)
      Array(names).each do |name|
        value = Properties.find(readable_properties, name)
        return value unless value.nil?
      end
      fallback.size == 1 ? fallback.first : Properties.lacking(Array(names))
    end

    def if_p(*names)
      values = names.map do |name|
        Properties.find(readable_properties, name).tap { |value| return Otherwise.new(self) if value.nil? }
      end
      yield(*values)
      Otherwise::DONE
    end

    # Ruby puts a receiver's `inspect` in some error messages, and the usual one would show every value.
    def inspect = "#<#{self.class.name.delete_prefix("Boshpack::")}>"
  end

  # Marshalled data that templates share for as long as none changes it. Comparing is quicker than loading afresh.
  class Shared
    def initialize(bytes, &derive)
      @bytes = bytes
      @derive = derive
    end

    def copy = Marshal.load(@bytes)

    def value = @value ||= copy

    def derived = @derived ||= @derive.call(value)

    def changed? = !@value.nil? && @value != (@original ||= copy)

    def restore
      @value = @derived = nil if changed?
    end
  end

  def self.structs
    Libraries.load_script("structs")
    Structs
  end

  # What a template runs in: the API of the director's own evaluation context. A class that a template defines
  # lands in here too, so ours are named in full.
  class Context
    include Properties

    def initialize(properties, instance, links)
      @shared_properties = properties
      @shared_instance = instance
      @shared_links = links
    end

    def raw_properties = @shared_properties.value

    alias readable_properties raw_properties

    def properties = @properties ||= Boshpack.structs.of(@shared_properties.copy, Boshpack.structs.plain)

    def spec
      @spec ||= Boshpack.structs.spec([*@shared_instance.value.keys.map(&:to_sym), :properties, :links]) do |field|
        case field
        when :properties then @shared_properties.copy
        when :links then @shared_links.transform_values { |link| %w[instances properties address].zip(link.copy).to_h }
        else Marshal.load(Marshal.dump(@shared_instance.value[field.name]))
        end
      end
    end

    def name = @shared_instance.value["name"]

    def index = @shared_instance.value["index"]

    def link(name)
      shared = @shared_links[name] || raise(UnknownLink, name)
      Boshpack::Link.new(shared)
    end

    def if_link(name)
      return Boshpack::Otherwise.new(self) unless @shared_links.key?(name)

      yield link(name)
      Boshpack::Otherwise::DONE
    end

    # A method that a template defines here outlives it, as on a director.
    def template_binding = binding

    # A director starts afresh only after a template has changed the properties. Until then instance variables and
    # changes to links carry on.
    def for_next_template
      @properties = @spec = nil
      return self unless @shared_properties.changed?

      [@shared_properties, *@shared_links.values].each(&:restore)
      Boshpack::Context.new(@shared_properties, @shared_instance, @shared_links)
    end
  end
end

module Bosh
  module Common
    Template = Boshpack
  end
end
