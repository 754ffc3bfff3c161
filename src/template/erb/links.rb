# A link and its instances, with the methods that a director gives them.

module Boshpack
  class LinkInstance
    include Properties

    attr_reader :name, :index, :id, :az, :address, :bootstrap, :properties

    def initialize(fields)
      @name, @index, @id, @az, @address, @bootstrap, @properties = fields.values
    end

    alias readable_properties properties
  end

  class Link
    include Properties

    HEALTH = { "healthy" => "s3", "unhealthy" => "s1", "all" => "s4" }.freeze
    FIRST_CHECK = { "synchronous" => "y1", "asynchronous" => "y0" }.freeze

    attr_reader :properties

    alias readable_properties properties

    def initialize(shared)
      @shared = shared
      _, @properties, @address, @az_ids = shared.value
    end

    def instances = @instances ||= @shared.derived.dup

    # A DNS address starts with a query, such as q-a1n2s3: letters for the AZs, the network and health, in order.
    def address(criteria = {})
      return @address unless @az_ids

      query, group = @address.split(".", 2)
      azs = (criteria[:azs] || []).map { |az| "a#{az && @az_ids.fetch(az) { raise "Unknown AZ: '#{az}'" }}" }
      terms = [*azs, query[/n\d+/], FIRST_CHECK[criteria[:initial_health_check]], HEALTH.fetch(criteria[:status], "s0")]
      "q-#{terms.compact.sort.join}.#{group}"
    end
  end
end
