# The twins of collections.rs.

h_list = ->(*items) { items }

h_dict = ->(*pairs) { pairs.each_slice(2).to_h }

h_lookup = lambda do |collection, key|
  next collection[key] if collection.is_a?(Hash)
  place = key.is_a?(String) && key.match?(/\A\d+\z/) ? key.to_i : key
  collection[place] if collection.is_a?(Array) && place.is_a?(Integer) && place.between?(0, collection.size)
end

h_len = lambda do |value|
  value.respond_to?(:empty?) ? value.size : h_wrong_type.("len", "a string, a list or a map", value)
end

h_keys = ->(map) { map.keys }

h_contains = lambda do |whole, part|
  next whole.include?(part) if whole.is_a?(Enumerable)
  next part.is_a?(String) && whole.include?(part) if whole.is_a?(String)
  h_wrong_type.("contains", "a string, a list or a map", whole)
end

h_append = ->(*lists) { lists.flatten(1) }

h_pluck = ->(items, field) { items.map { |item| h_lookup.(item, field) } }

h_sort = lambda do |items, field = nil|
  keys = items.map { |item| field ? h_lookup.(item, field) : item }
  keys.each { |key| h_compare.(keys.first, key) }
  items.each_index.sort_by { |place| [keys[place], place] }.map { |place| items[place] }
end

h_passes = lambda do |item, field, wanted|
  wanted.empty? ? h_truthy.(h_lookup.(item, field)) : h_lookup.(item, field) == wanted.first
end

h_filter = ->(items, field, *wanted) { items.select { |item| h_passes.(item, field, wanted) } }

h_reject = ->(items, field, *wanted) { items.reject { |item| h_passes.(item, field, wanted) } }

# To `uniq`, 1 and 1.0 differ.
h_identity = lambda do |value|
  next value.map(&h_identity) if value.is_a?(Array)
  next value.transform_values(&h_identity) if value.is_a?(Hash)
  value.is_a?(Float) && value == value.floor ? value.floor : value
end

h_unique = ->(items, field = nil) { items.uniq { |item| h_identity.(field ? h_lookup.(item, field) : item) } }

h_compact = lambda do |value|
  case value
  when Array then value.select(&h_filled)
  when Hash then value.select { |_key, item| h_filled.(item) }
  else h_wrong_type.("compact", "a list or a map", value)
  end
end

h_omit = ->(map, keys) { map.reject { |key, _value| keys.include?(key) } }

h_merged = lambda do |earlier, later|
  next later unless later.is_a?(Hash)
  later.each_with_object(earlier.is_a?(Hash) ? earlier.dup : {}) do |(key, value), map|
    value == { "remove" => true } ? map.delete(key) : map[key] = h_merged.(map[key], value)
  end
end

h_merge = ->(*maps) { maps.inject(nil) { |earlier, later| h_merged.(earlier, later) } }
