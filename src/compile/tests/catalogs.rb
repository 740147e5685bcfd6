# Compiles each class of some modules by itself, and prints what Puppet made of it as a line of JSON.
# Usage: scripts/with-puppet --offline ruby catalogs.rb ENVIRONMENT
#
# ENVIRONMENT is a folder named `production`, whose `modules` hold the classes. In its data, the
# word ENCRYPTED on line 7 first becomes the text `secret7x`, encrypted.

require 'json'
require 'openssl'
require 'tmpdir'
require 'facter'

FACTS = JSON.parse(File.read("#{__dir__}/facts.json"))
CERTNAME = FACTS['clientcert']
Encoding.default_external = Encoding::UTF_8

# Providers ask for these as they load.
def Facter.value(name) = FACTS[name.to_s]

require 'puppet'

# Notes the keys that code asks for, and not those that data does.
module Asked
  KEYS = []

  def lookup(key, *)
    outermost = !@is_asking
    KEYS << key.to_s if outermost
    @is_asking = true
    super
  ensure
    @is_asking = false if outermost
  end
end

def encrypt(root)
  certificate = OpenSSL::X509::Certificate.new(File.read("#{__dir__}/../../../testkeys/eyaml5/public_key.pkcs7.pem"))
  Dir.glob("#{root}/data/*").each do |file|
    lines = File.readlines(file).each_with_index.map do |line, index|
      line.sub('ENCRYPTED') do
        sealed = OpenSSL::PKCS7.encrypt([certificate], "secret#{index + 1}x", OpenSSL::Cipher.new('aes-256-cbc'), OpenSSL::PKCS7::BINARY)
        "ENC[PKCS7,#{[sealed.to_der].pack('m0')}]"
      end
    end
    File.write(file, lines.join)
  end
end

def plain(value)
  case value
  when Puppet::Pops::Types::PSensitiveType::Sensitive then plain(value.unwrap)
  when Array then value.map { |item| plain(item) }
  when Hash then value.to_h { |key, inner| [key.to_s, plain(inner)] }
  when nil, true, false, Numeric then value
  else value.to_s.scrub
  end
end

def compile(environment, name)
  Asked::KEYS.clear
  node = Puppet::Node.new(CERTNAME, environment: environment, classes: [name])
  node.fact_merge(Puppet::Node::Facts.new(CERTNAME, JSON.parse(JSON.generate(FACTS))))
  node.add_server_facts('servername' => 'puppet.example.com', 'serverversion' => Puppet.version)
  node.trusted_data = Puppet.lookup(:trusted_information).to_h
  resources = Puppet::Parser::Compiler.compile(node).resources.reject(&:virtual?)
  resources.reject! { |it| %w[Stage[main] Class[Settings] Class[Main] Class[main]].include?(it.ref) }
  { 'class' => name, 'lookups' => Asked::KEYS.uniq,
    'resources' => resources.to_h { |it| [it.ref, it.to_hash.to_h { |key, value| [key, plain(value)] }] } }
rescue StandardError, ScriptError => e
  { 'class' => name, 'error' => e.message.scrub.lines.first }
end

root = File.realpath(ARGV.fetch(0))
encrypt(root)
Dir.mktmpdir do |scratch|
  folders = %w[confdir codedir vardir logdir rundir].flat_map { |name| ["--#{name}", "#{scratch}/#{name}"] }
  # Puppet 8 is as lenient as Puppet 7 with the last two.
  Puppet.initialize_settings(folders + %w[--certname puppet.example.com --environment_timeout unlimited --strict warning --no-strict_variables])
  Puppet::Pops::Lookup::LookupAdapter.prepend(Asked)
  $LOAD_PATH.concat(Dir.glob("#{root}/modules/*/lib"))
  loader = Puppet::Environments::Directories.new(File.dirname(root), [])
  trusted = Puppet::Context::TrustedInformation.new('remote', CERTNAME, {})
  Puppet.override(environments: loader, trusted_information: trusted) do
    environment = loader.get!('production')
    manifests = Dir.glob("#{root}/modules/*/").flat_map { |folder| Dir.glob("#{folder}manifests/**/*.pp") }
    names = manifests.flat_map { |file| File.read(file).scrub.scan(/^class\s+([\w:]+)/).flatten }
    Puppet.override(current_environment: environment) do
      names.uniq.sort.each { |name| puts JSON.generate(compile(environment, name), allow_nan: true) }
    end
  end
end
