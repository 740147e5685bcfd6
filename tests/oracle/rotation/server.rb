# Stands for a Puppet server: opens data with hiera-eyaml, and the key options of each level.
#
# Each line of input is a JSON object: `root`, the repository; `server`, the folder that stands for
# /srv/eyaml; and `files`, each with its level and the value of that level's variable. The answer
# gives each file's values in clear, and which of the server's pairs open it.
require 'json'
require 'yaml'
require 'hiera/backend/eyaml/options'
require 'hiera/backend/eyaml/parser/parser'

Eyaml = Hiera::Backend::Eyaml
$stdout.sync = true

# Most files and keys are the same from one question to the next.
ANSWERS = {}

def decrypt(text, options)
  ANSWERS[[text, options.transform_values { |path| File.exist?(path) && File.read(path) }]] ||= decrypt_afresh(text, options)
end

def decrypt_afresh(text, options)
  Eyaml::Options.set(options.transform_keys(&:to_sym))
  Eyaml::Parser::ParserFactory.hiera_backend_parser.parse(text).map(&:to_plain_text).join.force_encoding('UTF-8').scrub.chomp
rescue StandardError => e
  "(#{e.message})"
end

$stdin.each_line do |line|
  question = JSON.parse(line)
  root, server = question.values_at('root', 'server')
  levels = YAML.safe_load_file("#{root}/hiera.yaml", aliases: true).fetch('hierarchy')
  answer = question.fetch('files').to_h do |file, level, variable|
    options = levels.find { |it| it['name'] == level }.fetch('options')
    options = options.transform_values { |path| path.sub(%r{\A/srv/eyaml}, server).sub(/%\{.*?\}/, variable) }
    data = YAML.safe_load_file("#{root}/#{file}")
    values = data.transform_values { |text| decrypt(text, options) }
    openers = Dir.children(server).sort.select do |pair|
      own = %w[private public].to_h { |half| ["pkcs7_#{half}_key", "#{server}/#{pair}/#{half}_key.pkcs7.pem"] }
      data.any? { |key, text| decrypt(text, own) == values[key] }
    end
    [file, { values: values, openers: openers }]
  end
  puts JSON.generate(answer)
end
