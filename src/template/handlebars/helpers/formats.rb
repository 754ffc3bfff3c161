# The twins of formats.rs. They use no library, whose output could change with the director's Ruby.

h_quote = lambda do |text|
  short = { '"' => '\"', "\\" => "\\\\", "\n" => '\n', "\r" => '\r', "\t" => '\t' }
  special = /["\\\u0000-\u001f\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/
  "\"#{text.gsub(special) { |char| short[char] || format('\u%04x', char.ord) }}\""
end

h_json = lambda do |value|
  case value
  when nil then "null"
  when String then h_quote.(value)
  when Array then "[#{value.map(&h_json).join(",")}]"
  when Hash then "{#{value.map { |key, item| "#{h_quote.(key)}:#{h_json.(item)}" }.join(",")}}"
  else value.to_s
  end
end

h_pretty_json = lambda do |value|
  next h_json.(value) unless value.is_a?(Enumerable) && !value.empty?
  lines = ->(members) { "\n#{members.join(",\n")}".gsub("\n", "\n  ") }
  next "[#{lines.(value.map(&h_pretty_json))}\n]" if value.is_a?(Array)
  "{#{lines.(value.map { |key, item| "#{h_quote.(key)}: #{h_pretty_json.(item)}" })}\n}"
end

h_yaml = lambda do |value|
  block = ->(item) { item.is_a?(Enumerable) && !item.empty? }
  nested = ->(item) { h_yaml.(item).gsub("\n", "\n  ") }
  word = value.is_a?(String) && value.match?(%r{\A[A-Za-z/][A-Za-z0-9_./-]*\z})
  next value if word && !%w[y n yes no on off true false null].include?(value.downcase)
  next h_json.(value) unless block.(value)
  next value.map { |item| "- #{nested.(item)}" }.join("\n") if value.is_a?(Array)
  lines = value.map do |key, item|
    next "#{h_yaml.(key)}: #{h_yaml.(item)}" unless block.(item)
    item.is_a?(Array) ? "#{h_yaml.(key)}:\n#{h_yaml.(item)}" : "#{h_yaml.(key)}:\n  #{nested.(item)}"
  end
  lines.join("\n")
end

h_sh = lambda do |text|
  h_fail.("'sh' cannot put a NUL in a shell word") if text.include?("\0")
  "'#{text.gsub("'") { "'\\''" }}'"
end

h_base64 = ->(text) { [text].pack("m0") }

h_setting = lambda do |name, value|
  next name if value.nil?
  parts = value.is_a?(Enumerable) ? value : [value]
  if value.is_a?(Hash) && value.each_value.all? { |item| item.is_a?(Hash) && !item["order"].nil? }
    ranked = value.map { |key, item| [item["order"], item["value"].nil? ? key : item["value"]] }
    parts = h_sort.(ranked, 0).map(&:last)
  elsif value.is_a?(Hash)
    parts = value.map { |key, item| item.nil? ? key : "#{key}=#{h_as_text.(item, "flags")}" }
  end
  "#{name}=#{parts.map { |part| h_as_text.(part, "flags") }.join(",")}"
end

h_flags = ->(*maps) { h_merge.(*maps).map { |name, value| "--#{h_setting.(name, value)}" } }
