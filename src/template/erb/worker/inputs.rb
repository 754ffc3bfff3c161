module Boshpack
  # Not a StandardError, so that a template's plain `rescue` does not catch it.
  class ComputedProperty < ScriptError; end

  # Marshalled data that a job's templates share until one changes it. Comparing is quicker than loading afresh.
  class Shared
    attr_reader :bytes

    def initialize(bytes)
      @bytes = bytes
    end

    def copy = Marshal.load(@bytes)

    def value = @value ||= copy

    def changed? = !@value.nil? && @value != (@original ||= copy)

    def restore = @value = nil
  end

  # Stops a read of a property that only Handlebars works out, where the name was not known before rendering.
  module ComputedGuard
    def lookup_property(collection, name)
      if collection.equal?(@raw_properties)
        overlaps = ->(other) { "#{name}.".start_with?("#{other}.") || other.start_with?("#{name}.") }
        computed = @boshpack_inputs.computed.find(&overlaps)
        raise ComputedProperty, computed if computed
      end
      super
    end
  end

  # What one job on one instance is rendered with, and the context that its templates run in.
  class Inputs
    BUILT = { :@properties => :properties_struct, :@spec => :spec_struct }.freeze
    LAZY = BUILT.merge(:@links => :link_fields, :@dns_encoder => :dns_encoder).freeze
    OURS = [:@boshpack_inputs, :@name, :@index, :@raw_properties, *LAZY.keys].freeze

    # The lazy instance variables that any template has named. A method that it defines may read them in any other.
    def self.named = @named ||= []

    attr_reader :properties, :links, :computed

    def initialize(properties, instance, computed, links)
      @properties = properties
      @instance = Marshal.load(instance)
      @computed = Marshal.load(computed)
      @links = links
    end

    def name_and_index = [@instance["name"].dup, @instance["index"]]

    def properties_struct = structs.of(@properties.copy, structs.plain)

    def spec_struct
      structs.spec([*@instance.keys.map(&:to_sym), :properties_need_filtering, :properties, :links]) do |field|
        case field
        when :properties_need_filtering then true
        when :properties then @properties.copy
        when :links then link_fields
        else Marshal.load(Marshal.dump(@instance[field.name]))
        end
      end
    end

    def link_fields = @links.transform_values(&:fields_with_instances)

    def dns_encoder = DatabaseDnsEncoder.new

    # A director starts afresh only after a template has changed the properties or `spec`. Until then instance
    # variables and changes to links carry on.
    def context_for_next_template(only_reads)
      start_afresh if @context.nil? || (@may_have_changed && changed?)
      @may_have_changed = !only_reads
      BUILT.each_key { |variable| @context.remove_instance_variable(variable) if set?(variable) }
      Inputs.named.each do |variable|
        @context.instance_variable_set(variable, send(LAZY[variable])) unless set?(variable)
      end
      @context
    end

    private

    def structs
      Libraries.load_script("structs")
      Structs
    end

    def set?(variable) = @context.instance_variable_defined?(variable)

    def start_afresh
      [@properties, *@links.values].each(&:restore)
      @context = EvaluationContext.new(self)
      @context.extend(ComputedGuard) unless @computed.empty?
    end

    def changed?
      raw, *others = %i[@raw_properties @name @index].map { |variable| @context.instance_variable_get(variable) }
      return true if @properties.changed? || !raw.equal?(@properties.value) || others != name_and_index

      # The structs are built anew for each template, so a change to one matters only for what else would be lost.
      return false if (@context.instance_variables - OURS).empty?

      BUILT.any? { |variable, build| set?(variable) && @context.instance_variable_get(variable) != send(build) }
    end
  end
end
