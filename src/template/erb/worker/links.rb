# A link and its instances, with the methods that a director gives them.

module Boshpack
  # Thousands of jobs may share an instance, and one of them may change its strings. So each job checks it when it
  # first reads it, and pays nothing for those that it does not read.
  class EvaluationLinkInstance
    include Properties
    include PropertyHelper

    FIELDS = %w[name index id az address bootstrap properties].freeze

    # The only item of `turn` changes whenever a new job starts.
    def initialize(fields, turn)
      @original = fields.values_at(*FIELDS)
      @turn = turn
    end

    def name = current[0]

    def index = current[1]

    def id = current[2]

    def az = current[3]

    def address = current[4]

    def bootstrap = current[5]

    def properties = current[6]

    alias readable_properties properties

    private

    def current
      return @values if @checked_in == @turn[0]

      @checked_in = @turn[0]
      @values == @original ? @values : @values = Marshal.load(Marshal.dump(@original))
    end
  end

  class EvaluationLink
    include Properties
    include PropertyHelper

    attr_reader :properties

    alias readable_properties properties

    # The block gives the instances.
    def initialize(properties, encoder, &list)
      @properties = properties
      @dns_encoder = encoder
      @list = list
    end

    def instances = @instances ||= @list.call

    def address(criteria = {}) = @dns_encoder.encode_query(criteria)
  end

  class ManualLinkDnsEncoder
    def initialize(address)
      @address = address
    end

    def encode_query(*) = @address
  end

  # A DNS address starts with a query, such as q-a1n2s3: letters for the AZs, the network and health, in order.
  class LinkDnsEncoder
    HEALTH = { "healthy" => "s3", "unhealthy" => "s1", "all" => "s4" }.freeze
    FIRST_CHECK = { "synchronous" => "y1", "asynchronous" => "y0" }.freeze

    def initialize(address, az_ids)
      @address = address
      @az_ids = az_ids
    end

    def encode_query(criteria)
      query, group = @address.split(".", 2)
      return "#{criteria[:uuid]}.#{group}" if criteria[:uuid] && !group.start_with?("q-g")
      raise NotImplementedError, "an instance's short name is in a director's database" if criteria[:uuid]

      azs = (criteria[:azs] || []).map { |zone| "a#{zone && id_of(zone)}" }
      terms = [*azs, query[/n\d+/], FIRST_CHECK[criteria[:initial_health_check]], HEALTH.fetch(criteria[:status], "s0")]
      "q-#{terms.compact.sort.join}.#{group}"
    end

    private

    def id_of(zone)
      return @az_ids.fetch(zone) { raise "Unknown AZ: '#{zone}'" } if @az_ids

      zone.bytes.inject(0) { |sum, byte| ((sum * 257) + byte) % 16_777_213 }
    end
  end

  # One link, for all the jobs that consume it. Its instances are loaded only if a template asks for them.
  class SharedLink
    def self.dns_group(fields) = fields.values_at("deployment_name", "instance_group", "default_network", "group_name")

    def initialize(head, instances)
      @head = Shared.new(head)
      @instance_bytes = instances
      @turn = [0]
    end

    def restore
      @head.restore
      @turn[0] += 1
    end

    def for_template = EvaluationLink.new(fields["properties"], encoder) { instances.dup }

    def fields_with_instances = @head.copy.first.merge("instances" => Marshal.load(@instance_bytes))

    def dns_group = SharedLink.dns_group(fields)

    def encoder
      _, address, az_ids = @head.value
      fields.key?("address") ? ManualLinkDnsEncoder.new(address) : LinkDnsEncoder.new(address, az_ids)
    end

    private

    def fields = @head.value.first

    def instances = @instances ||= Marshal.load(@instance_bytes).map { |one| EvaluationLinkInstance.new(one, @turn) }
  end
end
