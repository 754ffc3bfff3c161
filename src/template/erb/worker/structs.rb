module Boshpack
  # `spec` and `properties` are trees of OpenStruct. Those are slow to build, so each field of `spec` waits to be read.
  module Structs
    def self.of(value, kind)
      case value
      when Hash then build(kind, value.transform_values { |item| of(item, kind) })
      when Array then value.map { |item| of(item, kind) }
      else value
      end
    end

    # Defining two methods for each field is what takes the time. A field that has none is read and written all the
    # same, unless a method has its name or a template asks what methods there are.
    def self.build(kind, fields)
      return kind.new(fields) if Libraries.reflected || !fields.keys.all?(String)

      table = fields.transform_keys(&:to_sym)
      struct = kind.new(table.select { |name, _| kind.method_defined?(name) || kind.private_method_defined?(name) })
      struct.instance_variable_get(:@table).replace(table)
      struct
    end

    def self.plain
      require "ostruct"
      OpenStruct
    end

    # Within `spec`, `methods(false)` lists the fields.
    def self.listing
      @listing ||= Class.new(plain) { def methods(*regular) = regular.all? ? super : to_h.keys }
    end

    # The block gives a field's value.
    def self.spec(names, &)
      @spec ||= Class.new(listing) do
        include LazyFields
        names.each { |name| define_method(name) { self[name] } }
      end
      @spec.new(names, &)
    end

    module LazyFields
      UNREAD = Object.new.freeze

      def initialize(names, &read)
        super()
        @read = read
        names.each { |name| @table[name] = UNREAD }
      end

      def [](name) = fill(name.to_sym) && super

      def ==(other) = other.respond_to?(:to_h) && to_h == other.to_h

      def dig(name, *) = fill(name.to_sym) && super

      %i[to_h marshal_dump each_pair inspect to_s instance_variable_get encode_with].each do |whole|
        define_method(whole) { |*given, &block| @table.keys.all? { |name| fill(name) } && super(*given, &block) }
      end

      private

      def fill(name)
        @table[name] = Structs.of(@read.call(name), Structs.listing) if UNREAD.equal?(@table[name])
        true
      end
    end
  end
end
