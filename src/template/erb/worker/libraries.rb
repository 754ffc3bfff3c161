module Boshpack
  # A director has many libraries loaded, which templates use without `require`. Loading them all would take most of a
  # run, so each is loaded when a template's code first names it.
  module Libraries
    # The director's own code requires these.
    PROMISED = {
      "shellwords" => %w[Shellwords shellescape shellsplit shelljoin],
      "ostruct" => %w[OpenStruct],
      "rubygems" => %w[Gem],
      "json" => %w[JSON to_json], "yaml" => %w[YAML Psych to_yaml], "base64" => %w[Base64], "digest" => %w[Digest],
      "openssl" => %w[OpenSSL], "ipaddr" => %w[IPAddr], "uri" => %w[URI], "set" => %w[Set to_set], "time" => %w[Time],
      "date" => %w[Date DateTime], "securerandom" => %w[SecureRandom], "pathname" => %w[Pathname], "zlib" => %w[Zlib],
      "socket" => %w[Socket Addrinfo], "tempfile" => %w[Tempfile], "erb" => %w[ERB], "fileutils" => %w[FileUtils],
      "timeout" => %w[Timeout],
      "active_support" => %w[
        blank? present? presence try try! deep_merge deep_merge! camelize underscore demodulize
        symbolize_keys symbolize_keys! stringify_keys stringify_keys! deep_symbolize_keys deep_stringify_keys
        deep_transform_keys deep_transform_values
      ]
    }.freeze

    # It has these only because a library of its own happens to need them.
    INCIDENTAL = { "cgi" => %w[CGI], "stringio" => %w[StringIO], "resolv" => %w[Resolv] }.freeze

    # A template that has one of these words gets members.rb.
    MEMBERS = %w[
      copy_property set_property sort_property validate_properties_format openstruct create_evaluation_link
      BackCompatOpenStruct EvaluationFailed EvaluationLink EvaluationLinkInstance InvalidPropertyType
      ManualLinkDnsEncoder PropertyHelper self methods private_methods public_methods instance_methods @links
      @dns_encoder
    ].freeze

    # One that has one of these may read any instance variable.
    REFLECTION = %w[instance_variables instance_variable_get instance_variable_defined?].freeze

    # And one of these, ask an object what methods it has.
    QUESTIONS = %w[
      respond_to? defined? try try! method methods public_method public_methods singleton_methods singleton_class
    ].freeze

    BUNDLED = %w[ostruct base64].freeze

    BY_WORD = PROMISED.merge(INCIDENTAL).flat_map { |library, words| words.product([library]) }.to_h.freeze

    class << self
      attr_accessor :scripts
      attr_reader :reflected

      def load_for(words)
        @reflected ||= words.intersect?(QUESTIONS)
        reflects = words.intersect?(REFLECTION)
        load_script("members") if reflects || words.intersect?(MEMBERS)
        Inputs.named.concat(Inputs::LAZY.keys.select { |variable| reflects || words.include?(variable.name) }).uniq!
        load_each(words.filter_map { |word| BY_WORD[word] })
      end

      # Whether a name exists must not hang on what other jobs have made this worker load. Tells whether it loaded more.
      def load_for_missing(name)
        load_each(name.match?(/\A[A-Z]/) ? BY_WORD.values : [*BY_WORD[name]]).any?
      end

      def load_each(libraries)
        @tried ||= []
        (libraries.uniq - @tried).each do |library|
          @tried << library
          require library
        rescue LoadError, StandardError
          # The word may be in a string or a comment. If it is not, the template fails on it with a line number.
        end
      end

      def load_script(name)
        code = scripts.delete(name)
        eval(code, TOPLEVEL_BINDING.dup, "(boshpack)/#{name}.rb") if code
        !code.nil?
      end

      # Newer Rubies ship some standard libraries as gems. Finding one is many times quicker than starting RubyGems.
      def reach(feature)
        folders = $LOAD_PATH.map { |path| "#{File.dirname(path)}/gems/#{File.basename(path)}/gems" }
        found = folders.product(BUNDLED & [feature]).flat_map do |folder, name|
          Dir.glob("#{name}-*/lib", base: folder).map { |library| "#{folder}/#{library}" }
        end
        (found - $LOAD_PATH).empty? ? require("rubygems") : $LOAD_PATH.concat(found.reverse)
      end
    end

    # Makes `require` find what it would find on a director.
    module Require
      private

      def require(feature)
        return Libraries.load_script("active_support") if feature.to_s.start_with?("active_support")

        super
      rescue LoadError
        raise if defined?(Gem::Specification) || feature == "rubygems"

        Libraries.reach(feature)
        retry
      end
    end

    Object.prepend(Require)
  end
end
