module Boshpack
  # Turns a template's exception into the worker's replies: each a kind, a line number and a message.
  class Diagnosis
    # The line and the cause, from the several lines in which either of Ruby's parsers explains a syntax error.
    def self.explain(error)
      message = error.message.scrub
      line = message[/^> +(\d+) \|/, 1] || message[/:(\d+): /, 1]
      [line.to_i, message[/^ +\| +\^~* (.+)/, 1] || message.lines.first.sub(/\A.*?:\d+: (syntax error, )?/, "").strip]
    end

    def initialize(template)
      @template = template
    end

    # The block renders the template again.
    def faults(error, &)
      return [describe(error, line_of(error))] unless error.is_a?(UnknownProperty)

      [error, *also_missing(&)].uniq(&:message).map { |one| ["P", line_of(one), Array(one.name).join("\n")] }
    end

    private

    def line_of(error)
      place = "#{@template.file}:"
      error.backtrace&.find { |frame| frame.start_with?(place) }.to_s.delete_prefix(place).to_i
    end

    # Renders with a stand-in for each missing property, so that one run names them all. A template that rescues may
    # expect one to be missing.
    def also_missing
      return [] if @template.code.b.match?(/\brescue\b/)

      found = Properties.missing = []
      yield
      found
    rescue Exception # rubocop:disable Lint/RescueException -- any other fault may be the stand-in's doing
      found
    ensure
      Properties.missing = nil
    end

    def describe(error, line)
      return ["S", *Diagnosis.explain(error)] if error.is_a?(SyntaxError) && line.zero?
      return ["T", line] if error.is_a?(OutOfTime)
      return ["U", line, error.message] if error.is_a?(ComputedProperty)
      return ["L", line, error.name.to_s] if error.is_a?(UnknownLink)
      return ["E", line, undefined(error)] if error.is_a?(NameError) && error.message.b.start_with?("undefined")

      message = error.message.sub("Boshpack::EvaluationContext::", "")
      return ["C", line, message] if error.instance_of?(NameError) && message.b.start_with?("uninitialized constant")

      [raised_by_author?(error, line) ? "R" : "E", line, message]
    end

    def raised_by_author?(error, line)
      return true if error.instance_of?(RuntimeError) && error.backtrace_locations.nil?

      error.backtrace&.first&.start_with?("#{@template.file}:") &&
        @template.code.b.lines[line]&.match?(/\b(raise|fail|abort)\b/)
    end

    # Older Rubies print the receiver itself, which may be a secret.
    def undefined(error)
      case error.receiver
      when EvaluationContext then "undefined variable or method '#{error.name}'"
      when nil then "undefined method '#{error.name}' for nil"
      when Module then "undefined method '#{error.name}' for #{error.receiver}"
      else "undefined method '#{error.name}' for #{error.receiver.class}"
      end
    rescue ArgumentError
      "undefined method '#{error.name}'"
    end
  end
end
