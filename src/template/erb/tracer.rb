# The code of a template that runs another, whose Ruby is `script` in hex and whose `name` is like no other's. It
# writes a line for each branch and each line of code in that one: the line's number, and 1 if it was taken.
raise "following a template's branches needs Ruby 3.2 or later" if RUBY_VERSION < "3.2"

# Parsing takes longer than running, so the worker keeps each script as a block.
blocks = Thread.current[:boshpack_traced] ||= begin
  require "coverage"
  Coverage.setup(lines: true, branches: true, eval: true)
  {}
end
Coverage.resume
begin
  # The script's first line is a comment with its encoding.
  code = -> { "proc { #{[script].pack("H*").force_encoding("UTF-8")}\n}" }
  blocks[name] ||= eval(code.call, get_binding, name, 1) # rubocop:disable Security/Eval -- a template is Ruby
  instance_exec(&blocks[name])
rescue NameError
  # The worker may load a library and try again.
  raise
rescue StandardError, SystemExit => e
  failed_at = e.backtrace.find { |frame| frame.start_with?("#{name}:") }.to_s.delete_prefix("#{name}:").to_i
ensure
  Coverage.suspend
  counts = Coverage.result(stop: false, clear: true).fetch(name)
end

branches = counts[:branches].values.flat_map(&:to_a).map { |(_, _, first, _, last), count| [first..last, count] }
lines = counts[:lines].each_with_index.filter_map { |count, index| [(index + 1)..(index + 1), count] if count }
lines.reject! { |range, _| range.first == 1 }
if failed_at
  around = branches.filter_map { |range, count| range if count.positive? && range.cover?(failed_at) }
  innermost = around.min_by(&:size) || (failed_at..failed_at)
end
(branches + lines).each do |range, count|
  matters = failed_at.nil? || range.cover?(failed_at) || innermost.cover?(range)
  _erbout << "#{range.first - 1} #{count.positive? && matters ? 1 : 0}\n"
end
