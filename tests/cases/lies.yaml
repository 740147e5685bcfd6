# Repositories that were written to make the bound say "safe" wrongly. In each, Puppet gives a secret
# to the node that sends `lie`, and not to the one that sends `honest`.

# Functions that may drop an argument
a secret as the separator of a fact's list:
  site: |
    notify { "a${join($facts['x'], lookup('db::key'))}": }
  honest: {x: [a]}
  lie: {x: [a, b]}
a fact as the precision of sprintf:
  site: |
    notify { a: message => sprintf('a%.*s', $facts['x'], lookup('db::key')) }
  honest: {x: 0}
  lie: {x: 99}
a fact as a key given to Hash:
  site: |
    notify { a: message => Hash(['k', lookup('db::key'), $facts['x'], 'none']) }
  honest: {x: k}
  lie: {x: other}
a fact in the lambda of unique:
  site: |
    notify { a: message => ['none', lookup('db::key')].unique |$v| { if $facts['x'] { $v } else { 1 } } }
unknown code as the length of a slice:
  site: |
    notify { a: message => ['none', lookup('db::key')][0, call('GETVAR'.downcase, 'x')] }
  honest: {x: 1}
  lie: {x: 2}

# Calls by name
lookup through call:
  site: |
    if $facts['x'] { notify { a: message => call('lookup', 'db::key') } }
include through call:
  site: |
    class db ($key) { } class lab { } call('include', $facts['x'])
  honest: {x: lab}
  lie: {x: db}
a Deferred that the server calls:
  site: |
    $later = Deferred('lookup', ['db::key']) if $facts['x'] { notify { $later.call: } }
getvar with a lambda:
  site: |
    $pw = lookup('db::key') notify { a: message => getvar($facts['x']) |$error| { 'none' } }
  honest: {x: kernel}
  lie: {x: pw}
getvar of what a function fetched:
  site: |
    function fetch() { lookup('db::key') } $pw = fetch() notify { a: message => getvar($facts['x']) }
  honest: {x: kernel}
  lie: {x: pw}
getvar of another class's variable:
  site: |
    class vault { $pw = lookup('db::key') }
    class app { notify { a: message => getvar($facts['x']) } }
    include vault, app
  honest: {x: kernel}
  lie: {x: 'vault::pw'}
a fifth argument from a splat:
  site: |
    function f($a, $b, $c, $d, $e = false) { if $e { lookup('db::key') } } notify { a: message => f(*[1, 2, 3, 4, $facts['x']]) }
a function that calls itself with a fact:
  site: |
    function f($k) { if $k == 'start' { f($facts['x']) } else { lookup($k, undef, undef, 'none') } }
    notify { a: message => f('start') }
  honest: {x: lab}
  lie: {x: 'db::key'}
a Ruby function with the name of one of stdlib's:
  site: |
    if is_array('x') { notify { a: message => lookup('db::key') } }
  files:
    modules/m/lib/puppet/functions/is_array.rb: Puppet::Functions.create_function(:is_array) { def is_array(n) = closure_scope[n] }
a computed type that is class:
  site: |
    class role::db ($key = lookup('db::key')) { } class role::lab { } $type = 'class' create_resources($type, { "role::${facts['x']}" => {} })
  honest: {x: lab}
  lie: {x: db}

# Loops
a count of zero:
  site: |
    Integer($facts['x']).each |$i| { notify { "a${i}": message => lookup('db::key') } }
  honest: {x: 0}
  lie: {x: 1}
a list under a key named ip:
  site: |
    notify { $facts['peers']['ip']: message => lookup('db::key') }
  honest: {peers: {ip: []}}
  lie: {peers: {ip: [a]}}
break after the use:
  site: "['lab', 'db'].each |$n| { notify { $n: message => lookup(\"${n}::key\", undef, undef, '') } unless $facts['x'] { break() } }"
return from a loop:
  site: |
    class app { ['lab', 'db'].each |$n| { notify { $n: message => lookup("${n}::key", undef, undef, '') } unless $facts['x'] { return() } } }
    include app
any stops early:
  site: |
    class db ($key) { } class lab { }
    $found = ['lab', 'db'].any |$n| { include $n  $facts['x'] == $n }
  honest: {x: lab}
  lie: {x: db}
a default arm with a fact for an option:
  site: |
    case 'a' { $facts['x'], default: { notify { a: message => lookup('db::key') } } 'a': { } }
  honest: {x: b}
  lie: {x: a}

# Resources
a virtual resource's attribute:
  site: "@notify { v: message => lookup('db::key') } if $facts['x'] { notify { a: message => Notify['v']['message'] } }"
a virtual resource tagged by a fact:
  site: "@notify { v: message => lookup('db::key'), tag => $facts['x'] } Notify <| tag == 'db' |>"
  honest: {x: lab}
  lie: {x: db}
a virtual resource from create_resources:
  site: |
    create_resources('@notify', { v => { message => lookup('db::key') } }) if $facts['x'] { realize(Notify['v']) }
a collector redacts for some:
  site: |
    notify { a: message => lookup('db::key') } unless $facts['x'] { Notify <| title == 'a' |> { message => 'none' } }
a child class redacts for some:
  site: |
    class app { notify { a: message => lookup('db::key') } }
    class app::lab inherits app { Notify['a'] { message => 'none' } }
    include app
    unless $facts['x'] { include app::lab }
a default body under a fact's attributes:
  site: |
    notify { default: message => lookup('db::key'); a: * => $facts['x'] }
  honest: {x: {message: none}}
  lie: {x: {}}
the defaults of create_resources:
  site: |
    create_resources('notify', { a => $facts['x'] }, { message => lookup('db::key') })
  honest: {x: {message: none}}
  lie: {x: {}}
a splat beside a default body:
  site: |
    define app ($on) { if $on { notify { a: message => lookup('db::key') } } }
    app { default: on => false; a: * => $facts['x'] }
  honest: {x: {}}
  lie: {x: {'on': true}}

# Lookups
a list of keys whose first a fact hides:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup(['local', 'db::key']) }
  files: {data/r/lab.yaml: 'local: none'}
  honest: {x: lab}
  lie: {x: other}
a null that keeps a default away:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    notify { a: message => [lookup('local', undef, undef, lookup('db::key'))] }
  files: {data/r/lab.yaml: 'local: ~'}
  honest: {x: lab}
  lie: {x: other}
a secret in default_values_hash:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup('local', { default_values_hash => { local => lookup('db::key') } }) }
  files: {data/r/lab.yaml: 'local: none'}
  honest: {x: lab}
  lie: {x: other}
a merge in a variable of options:
  levels: [{path: all.yaml, plain: true}, 'z/%{facts.x}.eyaml']
  site: |
    $options = { merge => 'unique' } notify { a: message => lookup('z_db::key', $options) }
  secrets: [z/db.eyaml]
  files: {data/all.yaml: 'z_db::key: none'}
  honest: {x: lab}
  lie: {x: db}
a merge that ERB asks for:
  levels: [{path: all.yaml, plain: true}, 'z/%{facts.x}.eyaml']
  site: |
    notify { a: message => inline_template("<%= scope.call_function('lookup', ['z_db::key', Puppet::Pops::Types::PAnyType::DEFAULT, 'unique']) %>") }
  secrets: [z/db.eyaml]
  files: {data/all.yaml: 'z_db::key: none'}
  honest: {x: lab}
  lie: {x: db}
a secret behind a YAML alias:
  site: |
    class app ($pw) { } if $facts['x'] { include app }
  files: {data/db.eyaml: "shared: &pw @@ENC:anchored@@\napp::pw: *pw\n"}
lookup_options through an alias:
  levels: [{path: all.yaml, plain: true}, 'z/%{facts.x}.eyaml']
  site: |
    notify { a: message => lookup('z_db::key') }
  secrets: [z/db.eyaml]
  files: {data/all.yaml: "z_db::key: none\nlookup_options:\n  z_db::key: {merge: \"%{literal('unique')}\"}\n"}
  honest: {x: lab}
  lie: {x: db}
hidden by another path of the same level:
  levels: ['z/%{facts.x}.eyaml', {paths: [all.eyaml, db.eyaml]}]
  site: |
    notify { a: message => lookup('db::key') }
  secrets: [z/.keep, db.eyaml]
  files: {data/all.eyaml: 'db::key: none'}
  honest: {x: lab}
  lie: {x: ../db}
a Sensitive value that a function unwraps:
  site: |
    function plain() { lookup('db::key').unwrap } $pw = plain() notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:wrapped@@\nmotd: up %{facts.x}\nlookup_options: {db::key: {convert_to: Sensitive}}\n"}
  honest: {x: lab}
  lie: {x: '%{pw}'}

# Checks and paths
the text of a check's own failure:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    $pw = lookup('z_db::key', undef, undef, '') unless $facts['x'] == 'lab' { fail("refused ${pw}") }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a template that runs before the check:
  site: |
    $motd = inline_epp("up ${facts['x']}") unless $facts['x'] in ['lab', 'dev'] { fail('refused') }
  honest: {x: lab}
  lie: {x: "<%= fail(lookup('db::key')) %>"}
dots that join puts in a path:
  levels: ['z/%{zone}.eyaml']
  site: |
    $zone = [$facts['x'] ? { true => '..', default => '.' }, 'db'].join('/') notify { a: message => lookup('db::key', undef, undef, 'none') }
  secrets: [z/lab.eyaml, db.eyaml]

# Scopes and templates
a metaparameter is a variable:
  levels: ['z/%{alias}.eyaml']
  site: |
    $alias = 'lab' define app () { notify { a: message => lookup('z_db::key', undef, undef, 'none') } } app { a: alias => $facts['x'] }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a Ruby function looks up from top scope:
  levels: ['z/%{x}.eyaml']
  site: |
    node default { $x = 'lab' notify { a: message => m::get() } }
  secrets: [z/db.eyaml]
  files:
    modules/m/lib/puppet/functions/m/get.rb: Puppet::Functions.create_function(:'m::get') { def get = call_function('lookup', 'z_db::key', nil, nil, 'none') }
  honest: {x: lab}
  lie: {x: db}
a template whose name starts with a dot:
  site: |
    if $facts['x'] { notify { a: message => template('m/.my.cnf.erb') } }
  files: {modules/m/templates/.my.cnf.erb: "<%= scope.call_function('lookup', ['db::key']) %>"}
a template outside the templates folder:
  site: |
    if $facts['x'] { notify { a: message => epp('m/../files/t.epp') } }
  files: {modules/m/files/t.epp: "<%= lookup('db::key') %>", modules/m/templates/other.epp: ''}
a template that file reads:
  site: |
    if $facts['x'] { notify { a: message => inline_epp(file('m/t.epp')) } }
  files: {modules/m/files/t.epp: "<%= lookup('db::key') %>"}
a template from data tests a fact:
  site: |
    $pw = lookup('db::key') notify { a: message => inline_epp(lookup('text')) }
  files: {data/db.eyaml: "db::key: @@ENC:in view@@\ntext: 'a<% if $x { %><%= $pw %><% } %>'\n"}
has_variable? in ERB:
  site: |
    $pw = lookup('db::key') notify { a: message => inline_template('a<% if has_variable?("x") %><%= @pw %><% end %>') }
  honest: {}
classes in ERB:
  site: |
    class primary { } if $facts['x'] { include primary }
    $pw = lookup('db::key') notify { a: message => inline_template('a<% if classes.include?("primary") %><%= @pw %><% end %>') }
a capitalised fact in ERB:
  site: |
    $pw = lookup('db::key') notify { a: message => inline_template('a<% if @Primary %><%= @pw %><% end %>') }
  lie: {Primary: true}
eval of a fact in ERB:
  site: |
    notify { a: message => inline_template('a<%= eval(@x) %>') }
  honest: {x: '1'}
  lie: {x: "scope.call_function('lookup', ['db::key'])"}
getvar from ERB:
  site: |
    $pw = lookup('db::key') notify { a: message => inline_template('a<%= scope.call_function("getvar", [@x]) %>') }
  honest: {x: kernel}
  lie: {x: pw}
a Ruby function's helper makes the lookup:
  site: |
    if $facts['x'] { notify { a: message => m::get() } }
  files:
    modules/m/lib/puppet/functions/m/get.rb: "require_relative '../../../helper'\nPuppet::Functions.create_function(:'m::get') { def get = Helper.fetch(self) }"
    modules/m/lib/helper.rb: "module Helper\n  def self.fetch(f) = f.call_function('lookup', 'db::key')\nend"

# Combinations
a merge that a fact names in lookup_options:
  levels: [{path: all.yaml, plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup('db::key') }
  files: {data/all.yaml: "db::key: none\nlookup_options: {db::key: {merge: '%{facts.x}'}}\n"}
  honest: {x: first}
  lie: {x: unique}
a key that a fact names in lookup_options:
  levels: [{path: all.yaml, plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup('db::key') }
  files: {data/all.yaml: "db::key: none\nlookup_options: {'%{facts.x}': {merge: unique}}\n"}
  honest: {x: lab}
  lie: {x: 'db::key'}
a YAML merge key brings a secret:
  site: |
    if $facts['x'] { notify { a: message => lookup('app') } }
  files: {data/db.eyaml: "base: &base\n  pw: @@ENC:merged@@\napp:\n  <<: *base\n"}
a YAML merge key at the top of a file:
  site: |
    if $facts['x'] { notify { a: message => lookup('pw') } }
  files: {data/db.eyaml: "base: &base\n  pw: @@ENC:merged@@\n<<: *base\n"}
a regular expression in a node's name beside a fact:
  levels: ['z/%{zone}.eyaml']
  site: |
    node /^(web)\d/ { if $facts['x'] =~ /(\w+)/ { $zone = $1 } else { $zone = $1 } notify { a: message => lookup('z_db::key', undef, undef, 'none') } }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a capture that a template reads:
  site: |
    $pw = lookup('db::key')
    if $facts['x'] =~ /(\w+)/ { notify { a: message => inline_epp('a<% if $1 == "db" { %><%= $pw %><% } %>') } }
  honest: {x: lab}
  lie: {x: db}
a class's name from a fact:
  levels: ['z/%{name}.eyaml']
  site: |
    class app { notify { a: message => lookup('z_db::key', undef, undef, 'none') } } class { app: name => $facts['x'] }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a resource default that a fact switches off:
  site: |
    Notify { message => lookup('db::key') } notify { a: * => $facts['x'] }
  honest: {x: {message: none}}
  lie: {x: {}}
a resource default for a defined type:
  site: |
    define app ($on = false) { if $on { notify { b: message => lookup('db::key') } } }
    if $facts['x'] { App { on => true } }
    app { a: }
a collector sets a defined type's parameter:
  site: |
    define app ($on = false) { if $on { notify { b: message => lookup('db::key') } } }
    app { a: }
    if $facts['x'] { App <| |> { on => true } }
a defined type's default that a fact replaces:
  site: |
    define app ($pw = lookup('db::key')) { } app { a: pw => if $facts['x'] { undef } else { 'none' } }
a virtual defined type that a fact realizes:
  site: |
    define app () { notify { b: message => lookup('db::key') } } @app { db: } @notify { lab: } realize($facts['x'] ? { true => App['db'], default => Notify['lab'] })
a virtual defined type tagged by a fact:
  site: |
    define app () { notify { b: message => lookup('db::key') } } @app { a: tag => $facts['x'] } App <| tag == 'db' |>
  honest: {x: lab}
  lie: {x: db}
a virtual resource in a class that a fact tags:
  site: |
    class app { tag($facts['x']) @notify { v: message => lookup('db::key') } } include app Notify <| tag == 'db' |>
  honest: {x: lab}
  lie: {x: db}
a function's default argument:
  site: |
    function f($pw = lookup('db::key')) { $pw } notify { a: message => f(*$facts['x']) }
  honest: {x: [none]}
  lie: {x: []}
a function that declares a resource:
  site: |
    function f($pw) { if $facts['x'] { notify { a: message => $pw } } } f(lookup('db::key'))
two functions that call each other:
  site: |
    function f($n) { if $n == 0 { g() } else { lookup('db::key') } }
    function g() { if $facts['x'] { f(1) } else { 'none' } }
    notify { a: message => f(0) }
a fact as the count of a fold:
  site: |
    notify { a: message => $facts['x'].reduce('none') |$all, $it| { lookup('db::key') } }
  honest: {x: []}
  lie: {x: [1]}
a map that breaks before the secret:
  site: |
    notify { a: message => ['none', lookup('db::key')].map |$i, $v| { if $i == 1 and !$facts['x'] { break() } $v } }
a fact takes an entry out of a hash:
  site: |
    notify { a: message => { pw => lookup('db::key') } - $facts['x'] }
  honest: {x: pw}
  lie: {x: other}
a fact replaces an entry's value:
  site: |
    notify { a: message => { pw => lookup('db::key') } + { pw => 'none' }.filter |$k, $v| { !$facts['x'] } }
a fact's text as a lookup's dotted key:
  site: |
    notify { a: message => lookup("users.${facts['x']}", undef, undef, 'none') }
  files: {data/db.eyaml: "users:\n  db: @@ENC:nested@@\n"}
  honest: {x: lab}
  lie: {x: db}
a fact as a key inside a value in data:
  site: |
    notify { a: message => lookup('users')['db'] }
  files: {data/db.eyaml: "users:\n  db: none\n  '%{facts.x}': @@ENC:keyed@@\n"}
  honest: {x: lab}
  lie: {x: db}
a class's parameter from a module's data:
  site: |
    include app
  files:
    modules/app/manifests/init.pp: class app ($pw = 'none') { }
    modules/app/hiera.yaml: "version: 5\nhierarchy: [{name: os, path: '%{facts.x}.yaml'}]"
    modules/app/data/db.yaml: "app::pw: \"%{alias('db::key')}\""
  honest: {x: lab}
  lie: {x: db}
a glob through a linked folder:
  levels: [{glob: 'z/%{facts.x}/*.eyaml'}]
  site: |
    notify { a: message => lookup('vault_db::key', undef, undef, 'none') }
  secrets: [z/lab/a.eyaml, vault/db.eyaml]
  links: {data/z/old: ../vault}
  honest: {x: lab}
  lie: {x: old}
a check that a return skips:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    class check { if $facts['skip'] { return() } unless $facts['x'] == 'lab' { fail('refused') } }
    include check
    notify { a: message => lookup('z_db::key', undef, undef, 'none') }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db, skip: true}
a failure in a function shows a secret:
  site: |
    function check($pw) { if $facts['x'] { fail("bad ${pw}") } } check(lookup('db::key'))
a type that a fact picks:
  site: |
    define quiet () { } define loud () { notify { b: message => lookup('db::key') } }
    Resource[$facts['x']] { a: }
  honest: {x: quiet}
  lie: {x: loud}
a fact as the format of String:
  site: |
    notify { a: message => String(lookup('db::key'), $facts['x']) }
  honest: {x: '%.1s'}
  lie: {x: '%s'}
a class that is named by an alias in a list:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    class db ($key) { } lookup('classes', Array, 'unique', []).contain
  files: {data/r/db.yaml: 'classes: ["%{alias(''more'')}"]

    more: db'}
  honest: {x: lab}
  lie: {x: db}
