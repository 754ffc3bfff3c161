# The twins of text.rs.

h_concat = ->(*texts) { texts.join }

h_join = ->(items, separator) { items.map { |item| h_as_text.(item, "join") }.join(separator) }

h_wrap = ->(items, before, after) { items.map { |item| before + h_as_text.(item, "wrap") + after } }

# Given as a string, a single space would mean any run of white space.
h_split = lambda do |text, separator|
  h_fail.("'split' needs a separator that is not empty") if separator.empty?
  text.split(Regexp.union(separator), -1)
end

h_replace = lambda do |text, old, new|
  h_fail.("'replace' needs text to find that is not empty") if old.empty?
  text.gsub(old) { new }
end

h_indent = lambda do |text, width|
  h_fail.("'indent' needs a width from 0 to 255") unless width.between?(0, 255)
  text.gsub(/^(?=.)/, " " * width)
end

h_trim = ->(text) { text[/[^ \t\r\n](.*[^ \t\r\n])?/m].to_s }

h_upper = ->(text) { text.upcase(:ascii) }

h_lower = ->(text) { text.downcase(:ascii) }

h_starts_with = ->(text, start) { text.start_with?(start) }

h_cidr_host = lambda do |network, offset|
  *octets, prefix = network.scan(/\d+/).map(&:to_i)
  valid = octets.size == 4 && octets.max < 256 && prefix <= 32 && network == "#{octets.join(".")}/#{prefix}"
  h_fail.("'cidr_host' needs an IPv4 network such as 10.0.0.0/24") unless valid
  size = 2**(32 - prefix)
  h_fail.("'cidr_host' is asked for an address beyond the network") unless offset.between?(0, size - 1)
  [(octets.pack("C4").unpack1("N") / size * size) + offset].pack("N").unpack("C4").join(".")
end
