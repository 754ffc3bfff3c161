# The twins of runtime.rs, and the bridge to the director's own API.

# Helpers are all defined on line 1. Dropping those frames makes the director report the line that called them.
h_fail = lambda do |text|
  here = "#{__FILE__}:#{__LINE__}:"
  raise RuntimeError, text, caller.reject { |frame| frame.start_with?(here) } + [here]
end

h_type = lambda do |value|
  case value
  when nil then "null"
  when true, false then "a boolean"
  when Numeric then "a number"
  when String then "a string"
  when Array then "a list"
  else "a map"
  end
end

h_wrong_type = ->(helper, wanted, value) { h_fail.("'#{helper}' needs #{wanted}, not #{h_type.(value)}") }

h_as_written = lambda do |value|
  next ":#{value}" if value.is_a?(Symbol)
  next value.map(&h_as_written) if value.is_a?(Array)
  value.respond_to?(:each_pair) ? value.each_pair.to_h { |key, item| [key.to_s, h_as_written.(item)] } : value
end

# The `spec` of `bosh create-env` answers to the names of its fields and to nothing else, so this reads the table that
# its structs, like a director's, keep them in.
h_unwrapped = lambda do |value|
  next value.map(&h_unwrapped) if value.is_a?(Array)
  value.instance_variable_get(:@table)&.transform_values(&h_unwrapped) || value
end

h_property = lambda do |root, name|
  name.split(".").inject(root) do |value, key|
    next value&.[](key) if value.nil? || value.is_a?(Hash) || value.is_a?(String)
    h_fail.("can't read property '#{name}': it leads through #{h_type.(value)}")
  end
end

h_store = lambda do |root, name, value|
  *parents, last = name.split(".")
  parents.inject(root) { |map, key| map[key] ||= {} }[last] = value
end

h_links = {}

h_link = lambda do |name|
  fields = %w[name index id az address bootstrap]
  h_links.key?(name) || if_link(name) do |link|
    instances = link.instances.map { |member| fields.to_h { |field| [field, member.public_send(field)] } }
    h_links[name] = { "instances" => instances, "properties" => link.properties, "address" => link.address }
  end
  h_links[name]
end

h_filled = ->(value) { !value.nil? && !(value.respond_to?(:empty?) && value.empty?) }

h_truthy = ->(value) { h_filled.(value) && ![false, 0].include?(value) }

h_print = lambda do |value|
  case value
  when nil then h_fail.("cannot print null: test for it with '#if', or give a fallback")
  when Array, Hash then h_fail.("cannot print #{h_type.(value)}: use '#each', 'json' or 'yaml'")
  else value.to_s
  end
end

h_pairs = lambda do |value|
  case value
  when nil, Hash then value.to_a
  when Array then value.each_index.zip(value)
  else h_wrong_type.("#each", "a list or a map", value)
  end
end

h_as_text = lambda do |value, helper|
  value.nil? || value.is_a?(Enumerable) ? h_wrong_type.(helper, "a string", value) : value.to_s
end

h_as_integer = ->(value, helper) { value.is_a?(Integer) ? value : h_wrong_type.(helper, "an integer", value) }

h_as_list = ->(value, helper) { value.is_a?(Array) ? value : h_wrong_type.(helper, "a list", value) }

h_as_map = ->(value, helper) { value.nil? || value.is_a?(Hash) ? value.to_h : h_wrong_type.(helper, "a map", value) }
