# Compiles catalogs with Puppet's library, which opens no connection and collects no facts.
# Reads a JSON list of repositories, each with the attempts to make on it. Prints, for each
# attempt, the catalog's values as text, or the error. A repository may name more folders of
# `modules` and its `global` config, and an attempt the `classes` that a classifier declares.
require 'fileutils'
require 'json'
require 'puppet'
require 'tmpdir'

PROBE = <<~PUPPET
  class probe (Array $keys, Optional[String] $merge = undef) {
    $keys.each |$key| { notify { "probe ${key}": message => [lookup($key, Any, $merge, 'absent')] } }
  }
PUPPET

# Stand-ins for the two functions of stdlib that the cases use.
FUNCTIONS = {
  'pick' => "def pick(*all) = all.find { |it| !it.nil? && it != '' } || raise('nothing to pick')",
  'fact' => "def fact(path) = closure_scope['facts'].dig(*path.split('.')) || ''"
}.freeze

def text_of(value)
  case value
  when Array then value.map { |item| text_of(item) }.join("\n")
  when Hash then text_of(value.to_a)
  else value.respond_to?(:unwrap) ? text_of(value.unwrap) : value.to_s
  end
end

def compile(loader, environment, attempt)
  name = attempt['node']
  trusted = Puppet::Context::TrustedInformation.new('remote', name, attempt['extensions'])
  Puppet.override(environments: loader, current_environment: environment, trusted_information: trusted) do
    facts = Puppet::Node::Facts.new(name, attempt['facts'])
    node = Puppet::Node.indirection.find(name, environment: environment, facts: facts)
    node.add_server_facts('servername' => 'puppet.example.com')
    node.trusted_data = trusted.to_h
    node.classes = (attempt['classes'] || {}).merge('probe' => attempt.slice('keys', 'merge').compact)
    resources = Puppet::Parser::Compiler.compile(node).resources.reject(&:virtual?)
    { 'catalog' => text_of(resources.map { |resource| [resource.title, resource.to_hash.values, resource.tags.to_a] }) }
  end
rescue StandardError => e
  { 'error' => e.message }
end

Dir.mktmpdir do |home|
  Puppet.initialize_settings(%w[confdir codedir vardir logdir rundir].flat_map { |it| ["--#{it}", "#{home}/#{it}"] })
  Puppet[:certname] = 'puppet.example.com'
  Puppet::Util::Log.newdesttype(:discard) { define_method(:handle) { |_message| nil } }
  Puppet::Util::Log.newdestination(:discard)
  probe = "#{home}/modules/probe"
  FileUtils.mkdir_p(["#{probe}/manifests", "#{probe}/lib/puppet/functions"])
  File.write("#{probe}/manifests/init.pp", PROBE)
  FUNCTIONS.each do |name, body|
    File.write("#{probe}/lib/puppet/functions/#{name}.rb", "Puppet::Functions.create_function(:#{name}) { #{body} }")
  end

  results = JSON.parse($stdin.read).each_with_index.map do |repo, index|
    code = "#{home}/code#{index}"
    root = "#{code}/environments/production"
    FileUtils.mkdir_p(File.dirname(root))
    FileUtils.cp_r(repo['root'], root)
    # Puppet honours version 3 only as the global configuration.
    config = File.read("#{root}/hiera.yaml")
    is_global = !config.match?(/^version: [45]/)
    File.delete("#{root}/hiera.yaml") if is_global
    File.write("#{code}/hiera.yaml", is_global ? config.gsub('/etc/puppetlabs/code', code) : "version: 5\nhierarchy: []\n")
    Puppet[:hiera_config] = repo['global'] ? "#{root}/#{repo['global']}" : "#{code}/hiera.yaml"
    modules = [*repo['modules'], "#{home}/modules"]
    Puppet[:basemodulepath] = modules.join(':')
    Puppet[:environmentpath] = File.dirname(root)
    loader = Puppet::Environments::Directories.new(File.dirname(root), modules)
    environment = Puppet.override(environments: loader) { loader.get!('production') }
    repo['attempts'].map { |attempt| compile(loader, environment, attempt) }
  end
  puts JSON.generate(results)
end
