# Answers lookups with the Puppet library, for many environments in one process.
#
# stdin:  [{"environment": DIR, "global": FILE, "facts": {...}, "lookups": [[KEY, MERGE], ...]}]
# stdout: for each, a list of {"value": ...}, "absent" or {"error": MESSAGE}.
#
# It compiles a catalog for web1.example.com from the given facts, so it collects none and opens
# no connection.
require 'fileutils'
require 'json'
require 'puppet'
require 'tmpdir'

CERTNAME = 'web1.example.com'.freeze
PROBE = <<~'RUBY'.freeze
  Puppet::Functions.create_function(:'probe::ask') do
    def ask
      $answers = $lookups.map do |key, merge|
        # A knockout changes Puppet's cached data, so each lookup starts afresh, as ours does.
        Puppet::Pops::Lookup::LookupAdapter.clear(closure_scope.compiler)
        value = call_function('lookup', key, { 'merge' => merge, 'default_value' => '(absent)' }.compact)
        value == '(absent)' ? 'absent' : { 'value' => plain(value) }
      rescue StandardError => e
        { 'error' => e.message.scrub }
      end
      nil
    end

    def plain(value)
      case value
      when Hash then value.to_h { |key, inner| [key.to_s, plain(inner)] }
      when Array then value.map { |inner| plain(inner) }
      when Puppet::Pops::Types::PSensitiveType::Sensitive then value.to_s
      else value
      end
    end
  end
RUBY

def answers(job, modules)
  Puppet[:hiera_config] = job['global']
  loader = Puppet::Environments::Directories.new(File.dirname(job['environment']), [modules])
  environment = Puppet.override(environments: loader) { loader.get!(File.basename(job['environment'])) }
  trusted = Puppet::Context::TrustedInformation.new('remote', CERTNAME, { 'pp_role' => 'web' })
  Puppet.override(environments: loader, current_environment: environment, trusted_information: trusted) do
    facts = Puppet::Node::Facts.new(CERTNAME, job['facts'])
    node = Puppet::Node.indirection.find(CERTNAME, environment: environment, facts: facts)
    node.trusted_data = trusted.to_h
    node.classes = ['probe']
    $lookups = job['lookups']
    Puppet::Parser::Compiler.compile(node)
    $answers
  end
end

Dir.mktmpdir do |tmp|
  Puppet.initialize_settings(%w[confdir codedir vardir logdir rundir].flat_map { |name| ["--#{name}", "#{tmp}/#{name}"] })
  Puppet[:certname] = 'puppet.example.com'
  Puppet[:basemodulepath] = "#{tmp}/modules"
  Puppet::Util::Log.newdesttype(:discard) { define_method(:handle) { |_message| nil } }
  Puppet::Util::Log.newdestination(:discard)
  { 'manifests/init.pp' => 'class probe { probe::ask() }', 'lib/puppet/functions/probe/ask.rb' => PROBE }.each do |name, text|
    FileUtils.mkdir_p(File.dirname("#{tmp}/modules/probe/#{name}"))
    File.write("#{tmp}/modules/probe/#{name}", text)
  end
  puts JSON.generate(JSON.parse($stdin.read).map { |job| answers(job, "#{tmp}/modules") })
end
