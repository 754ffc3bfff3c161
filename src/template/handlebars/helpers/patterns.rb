# The twins of patterns.rs.

h_regex_match = ->(text, pattern) { Regexp.new(pattern).match(text)&.to_a }

h_regex_find_all = ->(text, pattern) { text.gsub(Regexp.new(pattern)).to_a }

h_regex_replace = lambda do |text, pattern, parts|
  text.gsub(Regexp.new(pattern)) { parts.map { |part| part.is_a?(Integer) ? Regexp.last_match(part) : part }.join }
end
