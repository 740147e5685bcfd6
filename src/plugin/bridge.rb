# Serves hiera-eyaml's installed plugins, with one line of JSON each way. protocol.rs has the forms.
#
# Plugins print, and what they print or raise may hold a secret. So their output is dropped, apart
# from the line before a question, and an error's text is passed on only if it is a constant.

REQUESTS = $stdin.dup
REPLIES = $stdout.dup
MESSAGES = $stderr.dup
REPLIES.sync = true
TERMINAL = begin
  File.open('/dev/tty', 'w').tap { |terminal| terminal.sync = true }
rescue SystemCallError
  nil
end
$stdin.reopen(TERMINAL ? '/dev/tty' : File::NULL)
[$stdout, $stderr].each { |stream| stream.reopen(File::NULL, 'w') }

# Ctrl-C may be meant for an editor. We end when the requests do.
%w[INT QUIT].each { |signal| trap(signal) {} }

require 'json'
require 'yaml' # hiera-eyaml's command loads it, so plugins take it for granted.

module EyamlBridge
  FOLDER = 'hiera/backend/eyaml/encryptors'.freeze
  NATIVE = %w[pkcs7 gpg].freeze
  PID = Process.pid
  Absent = Class.new(StandardError)
  Unsupported = Class.new(StandardError)
  NoTerminal = Class.new(EOFError)
  Ended = Class.new(SystemExit)

  # A plugin's child must not hold our pipes, or whoever reads them would wait for it.
  module Forking
    def _fork
      super.tap { |pid| [REQUESTS, REPLIES, MESSAGES].each(&:close) if pid.zero? }
    end
  end

  # Keeps the last line that a plugin wrote, which is its question if it goes on to read.
  module Output
    def write(*texts)
      EyamlBridge.heard(texts.map { |text| text.to_s.b }.join)
      super
    end
  end

  module Input
    %i[gets getc getbyte getch read readline readchar readpartial sysread].each do |name|
      define_method(name) { |*arguments| EyamlBridge.asking { super(*arguments) } }
      ruby2_keywords(name) if respond_to?(:ruby2_keywords, true)
    end

    def getpass(question = nil)
      EyamlBridge.heard(question.to_s.b)
      EyamlBridge.asking { super(nil) }
    end
  end

  # A bare `gets` reads the stream without calling its methods.
  module BareInput
    private

    def gets(*arguments)
      $stdin.gets(*arguments)
    end
  end

  class << self
    def heard(text)
      return if @is_shown

      # After a hidden answer, it is the plugin that ends the line.
      TERMINAL.puts if @was_answered && text.strip.empty?
      @was_answered = false
      @last_line = "#{@last_line}".b.concat(text).lines.reject { |line| line.strip.empty? }.last
    end

    def asking
      # Else it would read nothing, and might take that for the passphrase.
      raise NoTerminal unless TERMINAL

      question = @last_line.to_s
      @last_line = nil
      secret_lines = @secret.to_s.lines.map(&:strip).reject(&:empty?)
      question = 'The plugin asks: ' if secret_lines.any? { |line| question.include?(line) }
      TERMINAL.write(question.delete("\x00-\x09\x0b-\x1f\x7f"))
      reply(reply: 'asking')
      yield.tap { @was_answered = true }
    ensure
      reply(reply: 'working')
    end

    # A second answer from a plugin's child would be taken for that of the next value.
    def forked?
      Process.pid != PID
    end

    def serve(line)
      @last_line = @secret = nil
      reply(answer(JSON.parse(line)))
    rescue Absent
      reply(reply: 'absent')
    rescue Exception => e # `exit`, LoadError and Vault's errors are not StandardErrors.
      raise if e.is_a?(Ended) || forked?

      reply(failure(e))
    end

    private

    def reply(message)
      REPLIES.write("#{JSON.generate(message)}\n") unless forked?
    end

    def answer(request)
      load_library
      case request.fetch('request')
      when 'list' then { reply: 'listing', plugins: names(request['flag']).map { |name| describe(name) }.compact }
      when 'find' then { reply: 'found', tag: find(request['tag']).tag }
      when 'encrypt' then encrypt(prepare(request), request['plaintext'].unpack1('m0'))
      when 'decrypt' then decrypt(prepare(request), request['body'])
      when 'create_keys' then create_keys(prepare(request))
      end
    end

    def encrypt(plugin, plaintext)
      @secret = plaintext
      ciphertext = plugin.encrypt(plaintext.dup.force_encoding('UTF-8'))
      { reply: 'encrypted', body: plugin.encode(ciphertext).gsub(/\s/, '') }
    end

    def decrypt(plugin, body)
      plaintext = plugin.decrypt(plugin.decode(body))
      raise Unsupported, 'it returned no text' unless plaintext.is_a?(String)

      { reply: 'decrypted', plaintext: [plaintext].pack('m0') }
    end

    # No secret is at stake, so the plugin is heard in full.
    def create_keys(plugin)
      raise Unsupported, 'it makes no keys' unless plugin.respond_to?(:create_keys)

      @is_shown = true
      [$stdout, $stderr].each { |stream| stream.reopen(MESSAGES).sync = true }
      plugin.create_keys
      { reply: 'done' }
    end

    def load_library
      require_present 'hiera/backend/eyaml'
      %w[utils options plugins encryptor logginghelper highlinehelper].each { |name| require "hiera/backend/eyaml/#{name}" }
    end

    def require_present(feature)
      require feature
    rescue LoadError => e
      raise e.path == feature ? Absent : e
    end

    # Only the plugin in question is loaded, so a broken or slow one can't affect the others.
    def find(tag)
      raise Absent unless tag.match?(/\A\w+\z/)

      require_present "#{FOLDER}/#{tag.downcase}"
      Hiera::Backend::Eyaml::Encryptor.find(tag)
    end

    def prepare(request)
      plugin = find(request['tag'])
      given = request['options']
      own = declared(plugin).to_h { |name, about| [name, typed(given.fetch(name, about[:default]), about)] }
      Hiera::Backend::Eyaml::Options.set(given.merge(own))
      plugin
    end

    # A config file's `no` and `1_000` come as text, since only Ruby's YAML gives them a type.
    def typed(value, about)
      value.is_a?(String) && %w[switch integer float].include?(kind(about)) ? YAML.safe_load(value) : value
    end

    def declared(plugin)
      prefix = plugin.name.split('::').last.downcase
      (plugin.options || {}).transform_keys { |name| "#{prefix}_#{name}" }
    end

    # Every installed plugin, or those that a flag such as `kms_key_id` could belong to.
    def names(flag)
      all = Gem.find_latest_files("#{FOLDER}/*.rb").map { |path| File.basename(path, '.rb') }
      (all.uniq.sort - NATIVE).select { |name| flag.nil? || flag.start_with?("#{name}_") }
    end

    def describe(name)
      plugin = find(name)
      options = declared(plugin).map do |option, about|
        { name: option, kind: kind(about), default: about[:default], help: (about[:desc] || about[:description]).to_s }
      end
      version = plugin::VERSION.to_s if plugin.const_defined?(:VERSION, false)
      { name: name, version: version, options: options }
    rescue Absent
      nil
    rescue Exception => e
      { name: name, options: [], broken: safe_message(e) || e.class.to_s }
    end

    # As Optimist reads a declaration: its type, else that of its default, else a switch.
    def kind(about)
      case (about[:type] || about[:default].class).to_s.downcase
      when 'flag', 'bool', 'boolean', 'trueclass', 'falseclass', 'nilclass' then 'switch'
      when 'int', 'integer' then 'integer'
      when 'float', 'double' then 'float'
      when 'strings', 'array' then 'list'
      else 'text'
      end
    end

    def failure(error)
      site = error.backtrace_locations&.find { |location| location.path.include?(FOLDER) }
      { reply: 'failed', class: error.class.name || 'an error', message: safe_message(error),
        site: site && "#{site.path}:#{site.lineno}", needs_terminal: TERMINAL.nil? && wanted_terminal?(error) }
    end

    # Opening /dev/tty gives ENXIO, and turning off echo gives ENOTTY.
    def wanted_terminal?(error)
      [error, error.cause].any? { |it| [NoTerminal, Errno::ENXIO, Errno::ENOTTY].include?(it.class) }
    end

    # Our own messages and RubyGems' can't hold a secret, nor can a string literal in the file that raised.
    def safe_message(error)
      message = error.message.to_s.dup.force_encoding('UTF-8').scrub
      return message if @is_shown || error.is_a?(Unsupported) || error.is_a?(Gem::LoadError)
      return "cannot load #{error.path}" if error.is_a?(LoadError) && error.path

      source = File.binread(error.backtrace_locations.first.path)
      message if ['"', "'"].any? { |quote| source.include?("#{quote}#{message}#{quote}".b) }
    rescue StandardError
      nil
    end
  end
end

[$stdout, $stderr].each { |stream| stream.singleton_class.prepend(EyamlBridge::Output) }
$stdin.singleton_class.prepend(EyamlBridge::Input)
Object.include(EyamlBridge::BareInput)
Process.singleton_class.prepend(EyamlBridge::Forking)

# A thread of its own sees the end of the requests even while a plugin hangs. Ruby then exits in the
# usual way if it can, so that the plugin's temporary files go and the terminal's echo comes back.
lines = Queue.new
Thread.new do
  REQUESTS.each_line { |line| lines << line }
  Thread.main.raise(EyamlBridge::Ended)
  sleep 2
  exit!(0)
end
EyamlBridge.serve(lines.pop) until EyamlBridge.forked?
