# The twins of encodings.rs.

# RFC 2104, written out because OpenSSL is slow to load and some of its bindings refuse an empty key.
h_hmac = lambda do |text, key|
  require "digest/sha2"
  block = (key.bytesize > 64 ? ::Digest::SHA256.digest(key) : key.b).ljust(64, "\0").bytes
  inner, outer = [0x36, 0x5c].map { |pad| block.map { |byte| byte ^ pad }.pack("C*") }
  ::Digest::SHA256.hexdigest(outer + ::Digest::SHA256.digest(inner + text.b))
end
