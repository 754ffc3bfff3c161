# The members of a director's context that few templates use.

module Boshpack
  class EvaluationFailed < StandardError; end

  class InvalidPropertyType < StandardError; end

  module PropertyHelper
    def set_property(destination, name, value)
      *parents, last = name.split(".")
      parents.inject(destination) { |map, key| map[key] ||= {} }[last] = value
    end

    def copy_property(destination, source, name, default = nil)
      validate_properties_format(source, name)
      value = lookup_property(source, name)
      set_property(destination, name, value.nil? ? default : value)
    end

    # Maps within it are sorted in place too.
    def sort_property(property)
      property.is_a?(Hash) ? property.transform_values! { |value| sort_property(value) }.sort.to_h : property
    end

    def validate_properties_format(properties, name)
      name.split(".").each do |key|
        unless properties.is_a?(Hash)
          raise InvalidPropertyType, "Property '#{name}' expects a hash, but received '#{properties.class}'"
        end
        break if (properties = properties[key]).nil?
      end
    end
  end

  class DatabaseDnsEncoder
    %i[encode_link encode_query id_for_az id_for_network id_for_group_tuple num_for_uuid].each do |name|
      define_method(name) { |*| raise NotImplementedError, "the answer is in a director's database" }
    end
  end

  %w[links structs].each { |script| Libraries.load_script(script) }

  class EvaluationContext
    BackCompatOpenStruct = Structs.listing

    def ==(other)
      %i[spec raw_properties name index properties].all? do |member|
        other.respond_to?(member) && public_send(member) == other.public_send(member)
      end
    end

    private

    def openstruct(object, kind = Boshpack::Structs.plain) = Boshpack::Structs.of(object, kind)

    def create_evaluation_link(fields)
      same = @boshpack_inputs.links.each_value.find { |link| link.dns_group == Boshpack::SharedLink.dns_group(fields) }
      encoder = fields.key?("address") ? Boshpack::ManualLinkDnsEncoder.new(fields["address"]) : same&.encoder
      instances = fields["instances"].map { |instance| Boshpack::EvaluationLinkInstance.new(instance, [0]) }
      Boshpack::EvaluationLink.new(fields["properties"], encoder || Boshpack::DatabaseDnsEncoder.new) { instances }
    end
  end
end
