# Makes a worker render as `bosh create-env` does: each template in a process of its own, with no links, plainer
# structs, and no library that the template does not require, other than these.

require "rubygems"
require "erb"
require "json"
require "yaml"

class Hash
  def recursive_merge!(other)
    merge!(other) { |_, old, new| [old, new].all?(Hash) ? old.recursive_merge!(new) : new }
  end
end

JSON.singleton_class.prepend(Module.new do
  def dump(value, *) = value.is_a?(String) || value.is_a?(Numeric) ? value.inspect : super
end)

module Boshpack
  # It answers to the names of its fields, and gives nil for any method that an Object lacks, such as `[]` or `to_h`.
  class Fields
    def self.of(value)
      return value.map { |item| of(item) } if value.is_a?(Array)

      value.is_a?(Hash) ? new(value.to_h { |key, item| [key.to_sym, of(item)] }) : value
    end

    def initialize(table)
      @table = table
    end

    def method_missing(name, value = nil, *)
      name.end_with?("=") ? @table[name[..-2].to_sym] = Fields.of(value) : @table[name]
    end

    def respond_to_missing?(name, *) = name.end_with?("=") || @table.key?(name)
  end

  class Inputs
    def name_and_index = [@instance["job"]["name"], 0]

    def properties_struct = Fields.of(@properties.copy)

    def spec_struct = Fields.of(@instance)
  end

  class EvaluationContext
    [ActiveElseBlock, InactiveElseBlock].each { |chain| chain.remove_method(:else_if_link) }
    remove_method :link, :if_link

    def if_link(_name) = false
  end

  Object.send(:remove_const, :Bosh)

  class << Libraries
    def load_for(words) = Inputs.named.concat(Inputs::BUILT.keys.select { |variable| words.include?(variable.name) })

    def load_for_missing(_name) = false
  end

  Libraries::Require.remove_method(:require)

  module EachTemplateAlone
    private

    def render_job(*inputs, templates)
      templates.each do |id, *definition|
        @templates[id] ||= Template.new(*definition)
        Process.wait(fork { watched { super(*inputs, [[id]]) } })
        exit! unless Process.last_status.success?
      end
    end

    def watched
      watch
      yield
      @socket.flush
      exit!(true)
    end
  end

  Worker.prepend(EachTemplateAlone)
end
