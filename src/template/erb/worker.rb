require "erb"

module Boshpack
  # Not a StandardError, so that a template's plain `rescue` does not catch it.
  class OutOfTime < Interrupt; end

  class Template
    attr_reader :file, :code

    def self.compile(source) = ERB.new(source.force_encoding(Encoding::UTF_8), trim_mode: "-").src

    # The line and the cause, from the several lines in which either of Ruby's parsers explains a syntax error.
    def self.explain(error)
      message = error.message.scrub
      line = message[/^> +(\d+) \|/, 1] || message[/:(\d+): /, 1]
      [line.to_i, message[/^ +\| +\^~* (.+)/, 1] || message.lines.first.sub(/\A.*?:\d+: (syntax error, )?/, "").strip]
    end

    def initialize(file, source)
      @file = file
      @source = source
      @runs = 0
    end

    def render(context)
      prepare unless @code
      @runs += 1
      # Line 0 is ERB's comment that gives the encoding.
      return eval(@code, context.template_binding, @file, 0) if @runs == 1 || @defines

      @block ||= eval("#{@code.sub(/\A(#.*\n)+/) { "#{_1}proc { " }}\n}", context.template_binding, @file, 0)
      context.instance_exec(&@block)
    end

    def line_of(error)
      frame = error.backtrace&.find { |candidate| candidate.start_with?("#{@file}:") }
      frame.to_s.delete_prefix("#{@file}:").to_i
    end

    private

    # Parsing once and running many times is quicker, but a block gives `def` another meaning.
    def prepare
      @code = Template.compile(@source)
      @defines = @code.b.match?(/\b(def|alias|class|module|yield)\s/)
      Libraries.load_for(@source.b.scan(/<%.*?(?<!%)%>/m).join)
    end
  end

  # Answers requests on a socket. Each reply is a kind, a line number and some bytes.
  class Worker
    MEMORY_LIMIT = 4 << 30

    def initialize(socket, scripts, time_limit, output_limit)
      @time_limit = time_limit
      @output_limit = output_limit
      @templates = {}
      @links = {}
      @socket = socket.tap { _1.close_on_exec = true }
      Libraries.scripts = scripts.to_h
      Libraries.load_script("older_ruby") if RUBY_VERSION < "4"
    end

    def serve
      isolate
      watch
      while (length = @socket.read(4))
        kind, *request = Marshal.load(@socket.read(length.unpack1("V")))
        kind == "render" ? render_job(*request) : request.first.each { |source| outline(source) }
        GC.enable
      end
    end

    private

    # What a template prints with `puts` or `warn` may be a secret, and a director would not show it either.
    def isolate
      $stdin.reopen(File::NULL)
      $stderr.reopen(File::NULL, "w")
      trap("INT", "SYSTEM_DEFAULT")
      Process.setrlimit(:DATA, MEMORY_LIMIT)
    rescue SystemCallError
      # The limit is lower already, or this system has no such limit.
    end

    # Stops a template that takes too long, and this process once its parent has gone.
    def watch
      parent = Process.ppid
      Thread.new do
        while Process.ppid == parent
          sleep 0.1
          GC.enable
          next unless @deadline && now > @deadline

          @deadline = nil
          Thread.main.raise(OutOfTime, "")
        end
        exit!
      end
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def reply(kind, line, content)
      @socket.write([kind.ord, line, content.bytesize].pack("V3"), content)
      @socket.flush
    end

    def outline(source)
      Libraries.load_script("outline")
      reply("O", 0, Outline.new(Template.compile(source)).to_s)
    rescue SyntaxError, ArgumentError => e
      reply("S", *Template.explain(e))
    end

    def render_job(properties, instance, links, templates)
      links = links.to_h do |name, id, bytes|
        @links[id] ||= Shared.new(bytes) { |instances, *| instances.map { |fields| LinkInstance.new(fields) } }
        [name, @links[id].tap(&:restore)]
      end
      context = Context.new(Shared.new(properties), Shared.new(instance), links)
      templates.each_with_index do |(id, *definition), place|
        context = context.for_next_template unless place.zero?
        reply("O", 0, render(@templates[id] ||= Template.new(*definition), context))
      end
    end

    def render(template, context)
      output = timed { template.render(context) }.to_s
      return report("B") if output.bytesize > @output_limit

      Boshpack.differences(template.code.b, output.b).each { reply("N", 0, _1) } if RUBY_VERSION < "4"
      output
    rescue UnknownProperty => e
      [e, *also_missing(template, context)].uniq(&:message).each do |error|
        report("P", template.line_of(error), Array(error.name).join("\n"))
      end
      ""
    rescue Exception => e # rubocop:disable Lint/RescueException -- a director reports every kind too
      report(*describe(e, template))
    end

    def report(kind, line = 0, message = "")
      reply(kind, line, message)
      ""
    end

    def timed(seconds = @time_limit)
      @deadline = now + seconds
      yield
    ensure
      @deadline = nil
    end

    # Renders again with a stand-in for each missing property, so that one run names them all. A template that rescues
    # may expect one to be missing.
    def also_missing(template, context)
      return [] if template.code.b.match?(/\brescue\b/)

      found = Properties.missing = []
      timed(1) { template.render(context.for_next_template) }
      found
    rescue Exception # rubocop:disable Lint/RescueException -- any other fault may be the stand-in's doing
      found
    ensure
      Properties.missing = nil
    end

    def describe(error, template)
      line = template.line_of(error)
      return ["S", *Template.explain(error)] if error.is_a?(SyntaxError) && line.zero?
      return ["T", line] if error.is_a?(OutOfTime)
      return ["L", line, error.name.to_s] if error.is_a?(UnknownLink)
      return ["E", line, undefined(error)] if error.is_a?(NameError) && error.message.b.start_with?("undefined")

      [raised_by_author?(error, template, line) ? "R" : "E", line, error.message.sub("Boshpack::Context::", "")]
    end

    def raised_by_author?(error, template, line)
      return true if error.instance_of?(RuntimeError) && error.backtrace_locations.nil?

      error.backtrace&.first&.start_with?("#{template.file}:") &&
        template.code.b.lines[line]&.match?(/\b(raise|fail|abort)\b/)
    end

    # Older Rubies print the receiver itself, which may be a secret.
    def undefined(error)
      case error.receiver
      when Context then "undefined variable or method '#{error.name}'"
      when nil then "undefined method '#{error.name}' for nil"
      when Module then "undefined method '#{error.name}' for #{error.receiver}"
      else "undefined method '#{error.name}' for #{error.receiver.class}"
      end
    rescue ArgumentError
      "undefined method '#{error.name}'"
    end
  end
end
