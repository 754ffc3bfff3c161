# Renders templates in a context that has only what that of `bosh create-env` has. Each line of input is JSON that holds
# a template, properties and `spec`, and each line of output holds the text or the error.

require "erb"
require "json"

# It answers to the names of its fields, and gives nil for any other method, such as `[]` or `to_h`.
class Fields
  def self.of(value)
    return value.map { |item| of(item) } if value.is_a?(Array)

    value.is_a?(Hash) ? new(value.to_h { |key, item| [key.to_sym, of(item)] }) : value
  end

  def initialize(table)
    @table = table
  end

  def method_missing(name, *) = @table[name]

  def respond_to_missing?(name, *) = @table.key?(name)
end

Context = Struct.new(:raw_properties, :spec) do
  def if_link(_name) = false

  def render(template) = ERB.new(template, trim_mode: "-").result(binding)
end

$stdout.sync = true
$stdin.each_line do |line|
  template, properties, spec = JSON.parse(line)
  puts JSON.generate("Ok" => Context.new(properties, Fields.of(spec)).render(template))
rescue RuntimeError => e
  puts JSON.generate("Err" => e.message)
end
