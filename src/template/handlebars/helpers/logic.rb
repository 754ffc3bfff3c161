# The twins of logic.rs.

h_not = ->(value) { !h_truthy.(value) }

h_eq = ->(left, right) { left == right }

h_ne = ->(left, right) { left != right }

h_compare = lambda do |left, right|
  next left <=> right if [left, right].all?(Numeric) || [left, right].all?(String)
  h_fail.("cannot compare #{h_type.(left)} with #{h_type.(right)}")
end

h_lt = ->(left, right) { h_compare.(left, right).negative? }

h_le = ->(left, right) { h_compare.(left, right) <= 0 }

h_gt = ->(left, right) { h_compare.(left, right).positive? }

h_ge = ->(left, right) { h_compare.(left, right) >= 0 }

h_add = lambda do |left, right|
  (left + right).bit_length < 128 ? left + right : h_fail.("'add' gives a number too large to hold")
end

h_type_of = ->(value) { h_type.(value).delete_prefix("a ") }

h_version = ->(text) { text[/\Av?(\d{1,9}(?:\.\d{1,9}){0,2})(?:[-+]|\z)/, 1]&.split(".")&.map(&:to_i) }

h_semver = lambda do |subject, range|
  subject = (h_version.(subject) || h_fail.("'semver' needs a version such as 1.34.3")) + [0, 0]
  orders = { "" => [0], "=" => [0], "!=" => [-1, 1], "<" => [-1], "<=" => [-1, 0], ">" => [1], ">=" => [0, 1] }
  malformed = -> { h_fail.("'semver' needs a range such as '>=1.30 <1.35'") }
  alternatives = range.gsub(/([<>=]) /, '\1').split("||", -1).map { |alternative| alternative.scan(/[^ ,]+/) }
  malformed.() if alternatives.empty? || alternatives.any?(&:empty?)
  held = alternatives.map do |bounds|
    bounds.map do |bound|
      operator = bound[/\A[<>=!]*/]
      numbers = h_version.(bound.delete_prefix(operator)) || malformed.()
      (orders[operator] || malformed.()).include?(subject.first(numbers.size) <=> numbers)
    end
  end
  held.any?(&:all?)
end
