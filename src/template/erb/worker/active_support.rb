# The parts of ActiveSupport that a director's templates can call.

class Object
  def blank?
    return match?(/\A[[:space:]]*\z/) if is_a?(String)

    respond_to?(:empty?) ? !!empty? : !self
  end

  def present? = !blank?

  def presence = (self if present?)

  def try(*call, &)
    try!(*call, &) if call.empty? || respond_to?(call.first)
  end

  def try!(*call, &block)
    return if nil?
    return public_send(*call, &block) unless call.empty?

    block.arity.zero? ? instance_eval(&block) : yield(self)
  end
end

class Hash
  def deep_merge(later, &choose)
    merge(later) do |key, old, new|
      next old.deep_merge(new, &choose) if old.is_a?(Hash) && new.is_a?(Hash)

      choose ? choose.call(key, old, new) : new
    end
  end

  def deep_merge!(later, &) = replace(deep_merge(later, &))

  def symbolize_keys = transform_keys { |key| key.respond_to?(:to_sym) ? key.to_sym : key }

  def symbolize_keys! = replace(symbolize_keys)

  def stringify_keys = transform_keys(&:to_s)

  def stringify_keys! = replace(stringify_keys)

  def deep_symbolize_keys = deep_transform_keys { |key| key.respond_to?(:to_sym) ? key.to_sym : key }

  def deep_stringify_keys = deep_transform_keys(&:to_s)

  def deep_transform_keys(&change) = Boshpack.transform(self, change, :itself.to_proc)

  def deep_transform_values(&change) = Boshpack.transform(self, :itself.to_proc, change)
end

class String
  def camelize(first_letter = :upper)
    camel = split("/").map { |part| part.gsub(/(?:\A|_)([a-z\d]*)/i) { Regexp.last_match(1).sub(/./, &:upcase) } }
    first_letter == :lower ? camel.join("::").sub(/./, &:downcase) : camel.join("::")
  end

  def underscore = gsub("::", "/").gsub(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/, "_").tr("-", "_").downcase

  def demodulize = rpartition("::").last
end

module Boshpack
  def self.transform(value, keys, scalars)
    case value
    when Hash then value.to_h { |key, item| [keys.call(key), transform(item, keys, scalars)] }
    when Array then value.map { |item| transform(item, keys, scalars) }
    else scalars.call(value)
    end
  end
end
