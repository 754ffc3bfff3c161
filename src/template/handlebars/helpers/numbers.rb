# The twins of numbers.rs, but for that of `add`: moving it from logic.rb would move fingerprints.

h_held = lambda do |helper, number|
  number.bit_length < 128 ? number : h_fail.("'#{helper}' gives a number too large to hold")
end

h_sub = ->(left, right) { h_held.("sub", left - right) }

h_mul = ->(left, right) { h_held.("mul", left * right) }

h_divisor = ->(helper, number) { number.zero? ? h_fail.("'#{helper}' cannot divide by zero") : number }

h_div = ->(left, right) { h_held.("div", left / h_divisor.("div", right)) }

h_div_up = ->(left, right) { h_held.("div_up", -(-left / h_divisor.("div_up", right))) }

h_mod = ->(left, right) { left % h_divisor.("mod", right) }

h_min = ->(left, right) { h_gt.(left, right) ? right : left }

h_max = ->(left, right) { h_lt.(left, right) ? right : left }

h_int = lambda do |value|
  next value.to_i if value.is_a?(Integer) || (value.is_a?(Float) && value.abs < 1e38)
  next value.to_i if value.is_a?(String) && value.match?(/\A[-+]?\d{1,38}\z/)
  h_fail.("'int' needs a number, or a string of up to 38 digits")
end
