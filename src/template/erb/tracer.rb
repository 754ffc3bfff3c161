# The code of a template that runs another, whose Ruby is `script`. It writes a line for each branch and each line of
# code in that one: the line's number, and 1 if it was taken.
raise "following a template's branches needs Ruby 3.2 or later" if RUBY_VERSION < "3.2"

require "coverage"
Coverage.start(lines: true, branches: true, eval: true)
begin
  eval(script, get_binding, "(traced)", 1)
rescue NameError
  # The worker may load a library and try again.
  raise
rescue StandardError, SystemExit => e
  failed_at = e.backtrace.find { |frame| frame.start_with?("(traced):") }.to_s[/\d+/].to_i
ensure
  counts = Coverage.result.fetch("(traced)")
end

branches = counts[:branches].values.flat_map(&:to_a).map { |(_, _, first, _, last), count| [first..last, count] }
lines = counts[:lines].each_with_index.filter_map { |count, index| [(index + 1)..(index + 1), count] if count }
if failed_at
  around = branches.filter_map { |range, count| range if count.positive? && range.cover?(failed_at) }
  innermost = around.min_by(&:size) || (failed_at..failed_at)
end
(branches + lines).each do |range, count|
  matters = failed_at.nil? || range.cover?(failed_at) || innermost.cover?(range)
  # The script's first line gives its encoding.
  _erbout << "#{range.first - 1} #{count.positive? && matters ? 1 : 0}\n"
end
