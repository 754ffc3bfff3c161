module Boshpack
  # Not a StandardError, so that a template's plain `rescue` does not catch it.
  class OutOfTime < Interrupt; end

  class Template
    # Outside any block of the template's own, each of these is a syntax error that the wrapping would hide.
    JUMPS = %w[next break redo].freeze

    attr_reader :file, :code, :only_reads

    # What is in a list is still ERB.
    def self.compile(source)
      return source.force_encoding(Encoding::UTF_8) if source.is_a?(String)

      require "erb"
      ERB.new(source.first.force_encoding(Encoding::UTF_8), trim_mode: "-").src
    end

    # The words are those within its tags.
    def initialize(file, source, words, only_reads)
      @file = file
      @source = source
      @words = words.split
      @only_reads = only_reads
    end

    def render(inputs)
      prepare unless @code
      context = inputs.context_for_next_template(@only_reads)
      finished = compiled(context)&.bind_call(context) if @is_sound
      return finished.first if finished.is_a?(Array)

      # This gives a syntax error, or a stray `return`, as a director has it. Line 0 is the comment with the encoding.
      eval(@code, context.get_binding, @file, 0).tap { @is_sound = true }
    end

    private

    def prepare
      @code = Template.compile(@source)
      @is_sound = !@words.intersect?(JUMPS)
      Libraries.load_for(@words)
    end

    # Parsing takes longer than running, so the code becomes a method that no class has. Unlike `instance_exec`, that
    # leaves `def` its meaning.
    def compiled(context)
      @compiled ||= begin
        block = eval("#{@code.b.sub(/\A(#.*\n)+/) { "#{_1}proc { || [(" }}\n)] }", context.get_binding, @file, 0)
        EvaluationContext.instance_method(EvaluationContext.define_method(:boshpack_template, &block)).tap do |method|
          EvaluationContext.remove_method(method.name)
        end
      end
    rescue SyntaxError
      nil
    end
  end

  # The methods and constants that templates have defined, which land in the class of their context.
  module Leftovers
    def self.context_methods
      EvaluationContext.instance_methods(false) + EvaluationContext.private_instance_methods(false)
    end

    METHODS = context_methods.freeze

    def self.clear
      (context_methods - METHODS).each do |name|
        EvaluationContext.remove_method(name) unless ours?(EvaluationContext.instance_method(name).source_location)
      end
      EvaluationContext.constants(false).each do |name|
        EvaluationContext.send(:remove_const, name) unless ours?(EvaluationContext.const_source_location(name))
      end
    end

    def self.ours?(location) = location&.first&.start_with?("(boshpack)/")
  end

  # Answers requests on a socket. Each reply is a kind, a line number and some bytes.
  class Worker
    def initialize(socket, scripts, time_limit, output_limit, memory_limit, shares_state)
      @time_limit = time_limit
      @output_limit = output_limit
      @memory_limit = memory_limit
      @shares_state = shares_state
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
        next Libraries.load_each(*request) if kind == "load"

        kind == "render" ? render_job(*request) : request.first.each { |source| outline(source) }
        @socket.flush
        collect_if_grown
      end
    end

    private

    # What a template prints with `puts` or `warn` may be a secret, and a director would not show it either.
    def isolate
      $stdin.reopen(File::NULL)
      $stderr.reopen(File::NULL, "w")
      trap("INT", "SYSTEM_DEFAULT")
      Process.setrlimit(:DATA, @memory_limit)
    rescue SystemCallError
      # The limit is lower already, or this system has no such limit.
    end

    # Stops a template that takes too long, and this process once its parent has gone.
    def watch
      parent = Process.ppid
      Thread.new do
        while Process.ppid == parent
          sleep 0.1
          collect_if_grown
          next unless @deadline && now > @deadline

          @deadline = nil
          Thread.main.raise(OutOfTime, "")
        end
        exit!
      end
    end

    def collect_if_grown
      GC.enable if GC.stat(:total_allocated_objects) > 600_000 || GC.stat(:malloc_increase_bytes) > 48 << 20
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def reply(kind, line, content)
      @socket.write([kind.ord, line, content.bytesize].pack("V3"), content)
    end

    def outline(source)
      @socket.flush
      %w[members outline].each { |script| Libraries.load_script(script) }
      reply("O", 0, Outline.new(Template.compile(source)).to_s)
    rescue SyntaxError, ArgumentError => e
      Libraries.load_script("diagnosis")
      reply("S", *Diagnosis.explain(e))
    end

    def render_job(properties, instance, computed, links, templates)
      Libraries.load_script("links") unless links.empty?
      links = links.to_h { |name, id, *definition| [name, @links[id] ||= SharedLink.new(*definition)] }
      # The instances of a job come one after another, mostly with the same properties.
      @properties = Shared.new(properties) unless @properties&.bytes == properties
      inputs = Inputs.new(@properties, instance, computed, links)
      templates.each { |id, *definition| reply("O", 0, render(@templates[id] ||= Template.new(*definition), inputs)) }
      Leftovers.clear unless @shares_state
    end

    def render(template, inputs)
      # If the process ends, the first template without a reply is blamed.
      @socket.flush unless template.only_reads
      output = timed { template.render(inputs) }.to_s
      return report("B") if output.bytesize > @output_limit

      Boshpack.differences(template.code.b, output.b).each { reply("N", 0, _1) } if RUBY_VERSION < "4"
      output
    rescue NoMemoryError
      GC.enable
      GC.start
      report("M")
    rescue Exception => e # rubocop:disable Lint/RescueException -- a director reports every kind too
      retry if e.is_a?(NameError) && Libraries.load_for_missing(e.name.to_s)

      Libraries.load_script("diagnosis")
      Diagnosis.new(template).faults(e) { timed(1) { template.render(inputs) } }.each { report(*_1) }
      ""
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
  end
end
