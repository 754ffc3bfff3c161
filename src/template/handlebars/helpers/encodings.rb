# The twins of encodings.rs.

# RFC 2104, written out because OpenSSL is slow to load and some of its bindings refuse an empty key.
h_hmac = lambda do |text, key|
  require "digest/sha2"
  block = (key.bytesize > 64 ? ::Digest::SHA256.digest(key) : key.b).ljust(64, "\0").bytes
  inner, outer = [0x36, 0x5c].map { |pad| block.map { |byte| byte ^ pad }.pack("C*") }
  ::Digest::SHA256.hexdigest(outer + ::Digest::SHA256.digest(inner + text.b))
end

h_base64_decode = lambda do |text|
  packed = text.delete(" \t\r\n")
  bytes = packed.unpack1("m").force_encoding("UTF-8")
  h_fail.("'base64_decode' needs standard base64, with its padding") unless h_base64.(bytes) == packed
  bytes.valid_encoding? ? bytes : h_fail.("'base64_decode' gives bytes that are not UTF-8 text")
end

h_url_escape = ->(text) { text.gsub(/[^A-Za-z0-9._~-]/) { |char| char.bytes.map { |b| format("%%%02X", b) }.join } }
