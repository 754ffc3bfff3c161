# Makes a Ruby before 4.0 behave as a current director's does, and says where it cannot.

if {}.merge(a: 1).inspect != "{a: 1}"
  class Hash
    def inspect
      entries = map do |key, value|
        next "#{key.inspect} => #{value.inspect}" unless key.is_a?(Symbol)

        "#{key.match?(/\A[[:alpha:]_][[:alnum:]_]*[?!]?\z/) ? key : key.to_s.inspect}: #{value.inspect}"
      end
      "{#{entries.join(", ")}}"
    end

    alias to_s inspect
  end
end

# This library fails to load on Ruby 3.1 once `=~` is gone.
require "delegate" if Kernel.method_defined?(:=~)

# Ruby 3.2 removed these, so a template that calls one fails on a director.
{ Kernel => :=~, File.singleton_class => :exists?, Dir.singleton_class => :exists? }.each do |owner, name|
  owner.remove_method(name) if owner.method_defined?(name, false)
end

module Boshpack
  # What in a template, and then what in its output, shows that a library's older version has left its mark.
  DIFFERENCES = {
    "an empty list in pretty JSON" => [/pretty_generate/, /\[\n\n\s*\]|\{\n\s*\}/],
    "a very large or very small float in JSON" => [/JSON|to_json/, /\de[-+]\d\d/],
    "null, 'y' or 'n' in YAML" => [/YAML|to_yaml/, /[:-] ([yYnN]|"[YN]")?$/],
    "a Set" => [/Set|to_set/, /#<Set: /]
  }.freeze

  def self.differences(code, output)
    found = DIFFERENCES.select { |_what, (cause, mark)| cause.match?(code) && mark.match?(output) }
    found.keys.map { |what| "Ruby #{RUBY_VERSION} may write #{what} differently from a current director" }
  end
end
