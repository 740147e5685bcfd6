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

# Others
a class parameter's default under a fact's hash:
  site: |
    class app ($pw = lookup('db::key')) { } class { app: * => $facts['x'] }
  honest: {x: {pw: none}}
  lie: {x: {}}
an inherited class chosen by a fact:
  site: |
    class db ($key) { } class child inherits db { } if $facts['x'] { require child }
a defined type within a defined type:
  site: |
    define inner () { notify { b: message => lookup('db::key') } } define outer ($list) { inner { $list: } } outer { a: list => $facts['x'] }
  honest: {x: []}
  lie: {x: [a]}
a selector in an index:
  site: |
    $all = ['none', lookup('db::key')] notify { a: message => $all[$facts['x'] ? { true => -1, default => 0 }] }
dig with a fact:
  site: |
    notify { a: message => { db => lookup('db::key') }.dig($facts['x']) }
  honest: {x: lab}
  lie: {x: db}
lest behind a fact:
  site: |
    notify { a: message => $facts['x'].lest || { lookup('db::key') } }
  honest: {x: set}
  lie: {}
and with a side effect:
  site: |
    class db ($key) { } $done = $facts['x'] and include('db')
hiera_include from a fact's file:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    class db ($key) { } hiera_include('classes', [])
  files: {data/r/db.yaml: 'classes: [db]'}
  honest: {x: lab}
  lie: {x: db}
a knockout in a fact's file:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup('app', Hash, 'deep') }
  files: {data/r/lab.yaml: 'app: {pw: none}', data/db.eyaml: "app:\n  pw: @@ENC:deep@@\n"}
  honest: {x: lab}
  lie: {x: other}
a destructuring assignment from a fact:
  levels: ['z/%{zone}.eyaml']
  site: |
    [$zone, $rack] = $facts['x'].split('-')
    notify { a: message => lookup('z_db::key', undef, undef, 'none') }
  secrets: [z/db.eyaml]
  honest: {x: lab-1}
  lie: {x: db-1}
a lambda's parameter hides a trusted variable:
  levels: ['z/%{zone}.eyaml']
  site: |
    $zone = 'lab' $facts['x'].each |$zone| { notify { $zone: message => lookup('z_db::key', undef, undef, 'none') } }
  secrets: [z/db.eyaml]
  honest: {x: [lab]}
  lie: {x: [db]}
a check on another spelling of the fact:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    unless $facts['x'][0, 3] == 'lab' { fail('refused') } notify { a: message => lookup('db::key', undef, undef, 'none') }
  secrets: [z/lab/.keep, z/lab.eyaml, db.eyaml]
  honest: {x: lab}
  lie: {x: lab/../../db}
a check in one of two node blocks:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    node 'other' { unless $facts['x'] == 'lab' { fail('refused') } } node default { notify { a: message => lookup('z_db::key', undef, undef, 'none') } }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a plain word that is two dots:
  levels: ['z/%{facts.x}/db.eyaml']
  site: |
    unless $facts['x'] =~ /\A[a-z.]+\z/ { fail('refused') } notify { a: message => lookup('db::key', undef, undef, 'none') }
  secrets: [z/lab/db.eyaml, db.eyaml]
  honest: {x: lab}
  lie: {x: '..'}
a fact's text through scope in data:
  site: |
    notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:scoped@@\nmotd: [{up: \"%{scope('x')}\"}]\n"}
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
a defined type's title in data:
  site: |
    define app () { notify { b: message => lookup('motd') } } app { "t${facts['x']}": }
  files: {data/db.eyaml: "db::key: @@ENC:titled@@\nmotd: up %{title}\n"}
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
a template that a fact names:
  site: |
    $pw = lookup('db::key') notify { a: message => template("m/${facts['x']}.erb") }
  files: {modules/m/templates/lab.erb: none, modules/m/templates/db.erb: '<%= @pw %>'}
  honest: {x: lab}
  lie: {x: db}
a template within a template:
  site: |
    $pw = lookup('db::key') notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: "<% if @x %><%= scope.call_function('template', ['m/b.erb']) %><% end %>"
    modules/m/templates/b.erb: '<%= @pw %>'
a modifier in ERB:
  site: |
    $pw = lookup('db::key') notify { a: message => inline_template('a<%= @pw if @facts["x"] %>') }
a return in EPP's loop:
  site: |
    notify { a: message => epp('m/t.epp', { pw => lookup('db::key') }) }
  files: {modules/m/templates/t.epp: "a<% [1].each |$i| { unless $facts['x'] { next() } %><%= $pw %><% } %>"}
a key that ERB takes from a fact:
  site: |
    notify { a: message => inline_template('<%= scope.call_function("lookup", [@y]) %>') }
  honest: {y: motd}
  lie: {y: 'db::key'}
  files: {data/db.eyaml: "db::key: @@ENC:named@@\nmotd: up\n"}
defined of a class that a fact declares:
  site: |
    class primary { } if $facts['x'] { include primary } if defined(Class['primary']) { notify { a: message => lookup('db::key') } }
a qualified variable of a class that a fact declares:
  site: |
    class flag { $on = true } if $facts['x'] { include flag } if defined('$flag::on') { notify { a: message => lookup('db::key') } }
a secret in a title of a loop over a hash:
  site: |
    $all = { lab => 'none', db => lookup('db::key') }
    $all.each |$name, $pw| { if $name in $facts['x'] { notify { $name: message => $pw } } }
  honest: {x: [lab]}
  lie: {x: [db]}
a secret for each element of a fact:
  site: |
    notify { a: message => $facts['x'].map |$i| { "${i}${lookup('db::key')}" } }
  honest: {x: []}
  lie: {x: [1]}
a function that breaks its caller's loop:
  site: |
    function stop() { unless $facts['x'] { break() } } ['lab', 'db'].each |$n| { notify { $n: message => lookup("${n}::key", undef, undef, '') } stop() }
a return inside an expression:
  site: |
    class app { notify { a: message => [unless $facts['x'] { return() }, lookup('db::key')] } } include app
all stops early:
  site: |
    $ok = ['lab', 'db'].all |$n| { notify { $n: message => lookup("${n}::key", undef, undef, '') } $facts['x'] }
a map that breaks after each element:
  site: |
    notify { a: message => ['lab', 'db'].map |$n| { $v = lookup("${n}::key", undef, undef, '') [$v, if $n == 'db' and !$facts['x'] { break() }][0] } }
a virtual resource's attribute through a variable:
  site: "@notify { v: message => lookup('db::key') } $r = Notify['v'] if $facts['x'] { notify { a: message => $r['message'] } }"
a virtual resource's attribute through a lambda:
  site: "@notify { v: message => lookup('db::key') } [Notify['v']].each |$r| { if $facts['x'] { notify { a: message => $r['message'] } } }"
a collector's query with a fact:
  site: "@notify { v: } Notify <| title == 'v' and tag == $facts['x'] |> { message => lookup('db::key') }"
  honest: {x: lab}
  lie: {x: notify}
a computed virtual type:
  site: |
    $type = '@notify' create_resources($type, { v => { message => lookup('db::key') } }) if $facts['x'] { realize(Notify['v']) }
a template that a fact leads out of its folder:
  site: |
    notify { a: message => epp("m/${facts['x']}.epp") }
  files: {modules/m/files/t.epp: "<%= lookup('db::key') %>", modules/m/templates/lab.epp: none}
  honest: {x: lab}
  lie: {x: ../files/t}
ERB in a file named as EPP:
  site: |
    if $facts['x'] { notify { a: message => template('m/t.epp') } }
  files: {modules/m/templates/t.epp: "<%= scope.call_function('lookup', ['db::key']) %>"}
ERB calls a method by name:
  site: |
    if $facts['x'] { notify { a: message => inline_template('<%= scope.method("call_" + "function").call("lookup", ["db::key"]) %>') } }
a lookup with a second name in ERB:
  site: |
    if $facts['x'] { notify { a: message => inline_template('<%= scope.call_function("lookup", [["none", "db::key"]]) %>') } }
a check after an included class's failure:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    class app { $pw = lookup('z_db::key', undef, undef, '') if $pw != '' { fail("has ${pw}") } } include app unless $facts['x'] == 'lab' { fail('refused') }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a failure shows a class's parameter:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    class z_db ($key = '') { unless $facts['x'] == 'lab' { fail("refused ${key}") } } include z_db
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a YAML alias behind a Hiera alias:
  site: |
    if $facts['x'] { notify { a: message => lookup('wrapped') } }
  files: {data/db.eyaml: "shared: &pw @@ENC:anchored@@\nlist: [*pw]\nwrapped: \"%{alias('list')}\"\n"}
an override of a defined type's secret:
  site: |
    define app ($pw) { } app { a: pw => lookup('db::key') } unless $facts['x'] { App <| |> { pw => 'none' } }
an override of a defined type's default:
  site: |
    define app ($pw = lookup('db::key')) { } app { a: } unless $facts['x'] { App <| |> { pw => 'none' } }
a fact as the key of a splat:
  site: |
    notify { a: * => { message => lookup('db::key') } + $facts['x'] }
  honest: {x: {message: none}}
  lie: {x: {}}
a fact's text built from pieces in a template:
  site: |
    notify { a: message => inline_epp(['up', $facts['x']].flatten.join(' ')) }
  honest: {x: lab}
  lie: {x: "<%= lookup('db::key') %>"}
a fact that fails assert_type:
  site: |
    notify { a: message => assert_type(Integer, $facts['x']) |$e, $a| { lookup('db::key') } }
  honest: {x: 1}
  lie: {x: a}
a parameter that a fact's hash gives a template:
  site: |
    $pw = lookup('db::key') $on = false notify { a: message => inline_epp('a<% if $on { %><%= $pw %><% } %>', $facts['x']) }
  honest: {x: {}}
  lie: {x: {'on': true}}

a fact picks one of two lookups in a function:
  site: |
    function key($on) { $on ? { true => 'db::key', default => 'none' } } notify { a: message => lookup(key($facts['x']), undef, undef, '') }
a type alias that lets any text through:
  levels: ['z/%{zone}.eyaml']
  site: |
    type Zone = Variant[Enum['lab'], String[2]] $zone = assert_type(Zone, $facts['x']) notify { a: message => lookup('z_db::key', undef, undef, '') }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a check with or:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    unless $facts['x'] == 'lab' or $facts['y'] { fail('refused') } notify { a: message => lookup('z_db::key', undef, undef, '') }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db, y: true}
a check for part of a text:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    unless $facts['x'] in 'lab,db2' { fail('refused') } notify { a: message => lookup('z_db::key', undef, undef, '') }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a check in a loop over a fact:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    $facts['y'].each |$i| { unless $facts['x'] == 'lab' { fail('refused') } } notify { a: message => lookup('z_db::key', undef, undef, '') }
  secrets: [z/db.eyaml]
  honest: {x: lab, y: [1]}
  lie: {x: db, y: []}
a check in a virtual defined type:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    define check () { unless $facts['x'] == 'lab' { fail('refused') } } @check { a: } notify { a: message => lookup('z_db::key', undef, undef, '') }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a check against another fact:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    unless $facts['x'] == $facts['y'] { fail('refused') } notify { a: message => lookup('z_db::key', undef, undef, '') }
  secrets: [z/db.eyaml]
  honest: {x: lab, y: lab}
  lie: {x: db, y: db}
a lookup before the variable is assigned:
  levels: ['z/%{x}.eyaml']
  site: |
    node default { notify { a: message => lookup('z_db::key', undef, undef, '') } $x = 'lab' }
  secrets: [z/db.eyaml]
  honest: {x: lab}
  lie: {x: db}
a fact in a datadir:
  levels: [{datadir: 'data/%{facts.x}', path: db.eyaml}]
  site: |
    notify { a: message => lookup('pci_db::key', undef, undef, '') }
  secrets: [pci/db.eyaml]
  honest: {x: lab}
  lie: {x: pci}
a hash for mapped_paths:
  levels: [{mapped_paths: [x, it, 'z/%{it.1}.eyaml']}]
  site: |
    notify { a: message => lookup('z_db::key', undef, undef, '') }
  secrets: [z/db.eyaml]
  honest: {x: [[a, lab]]}
  lie: {x: [[a, db]]}
braces round the certname:
  levels: [{glob: 'z/%{facts.x}/%{trusted.certname}/%{facts.y}.eyaml'}]
  site: |
    notify { a: message => lookup('z_db::key', undef, undef, '') }
  secrets: [z/db.eyaml]
  honest: {x: a, y: b}
  lie: {x: '{db,', y: '}'}
a fact after the certname:
  levels: ['nodes/%{trusted.certname}%{facts.x}.eyaml']
  site: |
    notify { a: message => lookup('nodes_web1_example_com_au::key', undef, undef, '') }
  secrets: [nodes/web1.example.com.au.eyaml]
  honest: {x: ''}
  lie: {x: .au}
a class's variable that a fact stands in for:
  site: |
    if $params::primary { notify { a: message => lookup('db::key') } } class params { $primary = false } include params
  honest: {'params::primary': false}
  lie: {'params::primary': true}
a collector with a fact for the title:
  site: "@notify { v: message => lookup('db::key') } Notify <| title == $facts['x'] |>"
  honest: {x: lab}
  lie: {x: v}
a slice of a fact's length:
  site: |
    notify { a: message => ['none', lookup('db::key')].slice($facts['x'])[0] }
  honest: {x: 1}
  lie: {x: 2}
then on a fact:
  site: |
    notify { a: message => [$facts['x'].then |$v| { lookup('db::key') }] }
  honest: {}
a fact in the pattern of regsubst:
  site: |
    notify { a: message => regsubst('host', $facts['x'], lookup('db::key')) }
  honest: {x: z}
  lie: {x: h}
a parent class that is declared with a value:
  site: |
    class db ($key) { } class child inherits db { } unless $facts['x'] { class { db: key => 'none' } } include child
a lookup's lambda:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup('local') |$k| { lookup('db::key') } }
  files: {data/r/lab.yaml: 'local: none'}
  honest: {x: lab}
  lie: {x: other}
a heredoc template with a fact:
  site: |
    $text = @("END")
      up ${facts['x']}
      | END
    notify { a: message => inline_template($text) }
  honest: {x: lab}
  lie: {x: "<%= scope.call_function('lookup', ['db::key']) %>"}
a function's result in data:
  site: |
    function host() { $facts['x'].strip } $host = host() notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:stripped@@\nmotd: up %{::host}\n"}
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
an elsif after a constant test:
  site: |
    if false { } elsif $facts['x'] { notify { a: message => lookup('db::key') } }
unless with an else:
  site: |
    unless $facts['x'] { } else { notify { a: message => lookup('db::key') } }
a variable assigned on one side:
  site: |
    if $facts['x'] { $pw = lookup('db::key') } else { $pw = 'none' } notify { a: message => $pw }
a hash whose later key is a fact:
  site: |
    notify { a: message => { k => lookup('db::key'), $facts['x'] => 'none' } }
  honest: {"x": "k"}
  lie: {"x": "j"}
a hash that repeats a key in a merge:
  site: |
    notify { a: message => { k => lookup('db::key') } + { $facts['x'] => 'none' } }
  honest: {"x": "k"}
  lie: {"x": "j"}
a range of a text:
  site: |
    notify { a: message => lookup('db::key')[0, $facts['x']] }
  honest: {"x": 1}
  lie: {"x": 99}
a split by a fact:
  site: |
    notify { a: message => lookup('db::key').split($facts['x'])[0] }
  honest: {"x": "e"}
  lie: {"x": "#"}
a filter by a fact:
  site: |
    notify { a: message => [lookup('db::key')].filter |$v| { $facts['x'] } }
get with a fact's path:
  site: |
    notify { a: message => { db => lookup('db::key') }.get($facts['x']) }
  honest: {"x": "lab"}
  lie: {"x": "db"}
get's default:
  site: |
    notify { a: message => $facts.get('x.y', lookup('db::key')) }
  honest: {"x": {"y": 1}}
  lie: {"x": {}}
getvar's default:
  site: |
    notify { a: message => getvar('facts.x.y', lookup('db::key')) }
  honest: {"x": {"y": 1}}
  lie: {"x": {}}
a case on a list:
  site: |
    case [$facts['x'], 1] { [true, 1]: { notify { a: message => lookup('db::key') } } default: { } }
a case on a type:
  site: |
    case $facts['x'] { Integer: { notify { a: message => lookup('db::key') } } default: { } }
  honest: {"x": "a"}
  lie: {"x": 1}
a comparison of versions:
  site: |
    if versioncmp($facts['x'], '2') > 0 { notify { a: message => lookup('db::key') } }
  honest: {"x": "1"}
  lie: {"x": "3"}
a chain whose left side is conditional:
  site: |
    notify { b: } -> if $facts['x'] { notify { a: message => lookup('db::key') } } else { notify { c: } }
an empty list of titles from a filter:
  site: |
    notify { ['a'].filter |$t| { $facts['x'] }: message => lookup('db::key') }
a function that returns early:
  site: |
    function f() { unless $facts['x'] { return('none') } lookup('db::key') } notify { a: message => f() }
a nested class:
  site: |
    class app { class db ($pw = lookup('db::key')) { } if $facts['x'] { include app::db } } include app
a Sensitive value that a fact unwraps:
  site: |
    $s = Sensitive(lookup('db::key')) notify { a: message => "a${if $facts['x'] { $s.unwrap } else { $s }}" }
another case of a checked fact, in a pattern:
  site: |
    if $facts['x'] != 'lab' { fail('no') }
    if $facts['x'] =~ /LAB/ { notify { a: message => lookup('db::key') } }
  honest: {"x": "lab"}
  lie: {"x": "LAB"}
another case of a checked fact, as a hash's key:
  site: |
    unless $facts['x'] in ['lab'] { fail('no') }
    unless { 'lab' => true }["${facts['x']}"] { notify { a: message => lookup('db::key') } }
  honest: {"x": "lab"}
  lie: {"x": "LAB"}
another case of a checked fact misses a file that hides the secret:
  levels: [{path: "nodes/%{facts.x}.yaml", plain: true}, db.eyaml]
  files: {data/nodes/web1.example.com.yaml: "db::key: none"}
  site: |
    if $facts['x'] != $trusted['certname'] { fail('no') }
    notify { a: message => lookup('db::key') }
  honest: {"x": "web1.example.com"}
  lie: {"x": "WEB1.example.com"}
another case of a checked fact names another file:
  levels: ["z/%{facts.x}.eyaml"]
  files: {data/z/LAB.eyaml: "db::other: '@@ENC:in capitals@@'"}
  site: |
    if $facts['x'] != 'lab' { fail('no') }
    notify { a: message => lookup('db::other', undef, undef, 'none') }
  honest: {"x": "lab"}
  lie: {"x": "LAB"}
another type of a checked number:
  site: |
    if $facts['x'] != 1 { fail('no') }
    if $facts['x'] =~ Float { notify { a: message => lookup('db::key') } }
  honest: {"x": 1}
  lie: {"x": 1.0}
a key in capitals is spelt by a function:
  levels: [keys.eyaml]
  files: {data/keys.eyaml: "DB_key: '@@ENC:in capitals@@'"}
  site: |
    if $facts['x'] { notify { a: message => lookup("${upcase('db')}_key") } }
an anchor whose own key is set again:
  levels: [keys.eyaml]
  files: {data/keys.eyaml: "old: &pw '@@ENC:kept by an alias@@'\nnew: *pw\nold: none"}
  site: |
    notify { b: message => lookup('old') }
    if $facts['x'] { notify { a: message => lookup('new') } }
an anchor under a key that is no text:
  levels: [keys.eyaml]
  files: {data/keys.eyaml: "1.5: &pw '@@ENC:kept by an alias@@'\nnew: *pw"}
  site: |
    if $facts['x'] { notify { a: message => lookup('new') } }
an installed class reads a top-scope secret:
  site: |
    $db_password = lookup('db::key') include app
  installed:
    app/manifests/init.pp: "class app { if $facts['x'] { notify { a: message => $::db_password } } }"
an installed class calls another module's function:
  site: include app
  installed:
    app/manifests/init.pp: "class app { if $facts['x'] { notify { a: message => vault::get('db::key') } } }"
    vault/functions/get.pp: function vault::get($key) { lookup($key) }
an installed class collects a virtual resource:
  site: "@notify { v: message => lookup('db::key'), tag => 'admin' } include accounts"
  installed:
    accounts/manifests/init.pp: "class accounts { if $facts['x'] { Notify <| tag == 'admin' |> } }"
an installed class includes the name that it is given:
  site: |
    class db ($key) { } class lab { } class { loader: role => $facts['x'] }
  installed:
    loader/manifests/init.pp: class loader ($role) { include $role }
  honest: {x: lab}
  lie: {x: db}
an installed class fails before the check:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    include z_db unless $facts['x'] == 'lab' { fail('refused') }
  secrets: [z/db.eyaml]
  installed:
    z_db/manifests/init.pp: class z_db ($key = undef) { if $key { fail("'${key}' is too short") } }
  honest: {x: lab}
  lie: {x: db}
an installed defined type reads the path that it is given:
  site: |
    certs::copy { a: from => "@@KEYS@@/${facts['x']}.pem" }
  installed:
    certs/manifests/copy.pp: "define certs::copy ($from) { notify { $title: message => file($from) } }"
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
an installed class unwraps a value that a fact's text then reads:
  site: |
    include app notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:wrapped@@\nmotd: up %{facts.x}\nlookup_options: {db::key: {convert_to: Sensitive}}\n"}
  installed:
    app/manifests/init.pp: class app { $pw = lookup('db::key').unwrap }
  honest: {x: lab}
  lie: {x: '%{app::pw}'}
an installed module's data holds a fact:
  site: include app
  installed:
    app/manifests/init.pp: class app ($motd) { }
    app/hiera.yaml: "version: 5\n"
    app/data/common.yaml: "app::motd: up %{facts.x}\n"
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
an installed module's data picks one of its classes:
  site: include app
  files: {data/db.eyaml: "app::server::key: @@ENC:server@@\n"}
  installed:
    app/manifests/init.pp: class app ($server = false) { if $server { include app::server } }
    app/manifests/server.pp: class app::server ($key) { }
    app/hiera.yaml: "version: 5\nhierarchy: [{name: os, path: '%{facts.x}.yaml'}]\n"
    app/data/db.yaml: "app::server: true\n"
  honest: {x: lab}
  lie: {x: db}
an installed class renders the template that a fact names:
  site: |
    class { app: template => "app/${facts['x']}.epp" }
  installed:
    app/manifests/init.pp: "class app ($template) { notify { a: message => epp($template) } }"
    app/templates/lab.epp: none
    app/examples/db.epp: "<%= lookup('db::key') %>"
  honest: {x: lab}
  lie: {x: ../examples/db}
an installed parameter class picks by a fact:
  site: include app
  files: {data/db.eyaml: "app::server::key: @@ENC:server@@\n"}
  installed:
    app/manifests/init.pp: class app ($server = $app::params::server) inherits app::params { if $server { contain app::server } }
    app/manifests/params.pp: class app::params { $server = $facts['x'] }
    app/manifests/server.pp: class app::server ($key) { }
hiera skips a module's data in version 3:
  site: |
    class db ($key) { } class lab { } include hiera('app::role', $facts['x'])
  files:
    hiera.yaml: |
      :backends: [eyaml]
      :hierarchy: [db]
      :eyaml:
        :datadir: '/etc/puppetlabs/code/environments/%{::environment}/data'
        :pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem'
        :pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'
    modules/app/hiera.yaml: "version: 5\n"
    modules/app/data/common.yaml: "app::role: lab\n"
    modules/app/manifests/init.pp: class app { }
  honest: {x: lab}
  lie: {x: db}
hiera skips an environment of version 4:
  site: |
    class db ($key) { } class lab { } include hiera('role', $facts['x'])
  global: server/hiera.yaml
  secrets: []
  files:
    server/hiera.yaml: |
      version: 5
      hierarchy: [{name: G, path: db.eyaml, lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem', pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'}}]
    server/data/db.eyaml: "db::key: @@ENC:global@@\n"
    hiera.yaml: "version: 4\ndatadir: data\nhierarchy: [{name: common, backend: yaml}]\n"
    data/common.yaml: "role: lab\n"
  honest: {x: lab}
  lie: {x: db}
a version 4 name picks an alias of a global secret:
  site: |
    notify { a: message => lookup('pw', undef, undef, 'none') }
  global: server/hiera.yaml
  secrets: []
  files:
    server/hiera.yaml: |
      version: 5
      hierarchy: [{name: G, path: db.eyaml, lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem', pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'}}]
    server/data/db.eyaml: "db::key: @@ENC:global@@\n"
    hiera.yaml: "version: 4\ndatadir: data\nhierarchy: [{name: 'r/%{facts.x}', backend: json}]\n"
    data/r/db.json: "{\"pw\": \"%{alias('db::key')}\"}"
  honest: {x: lab}
  lie: {x: db}
a global level climbs into the environment:
  levels: ['nodes/%{trusted.certname}.eyaml']
  site: |
    notify { a: message => lookup('nodes_db1::key', undef, undef, 'none') }
  global: server/hiera.yaml
  secrets: [nodes/db1.eyaml]
  files:
    server/hiera.yaml: |
      version: 5
      hierarchy: [{name: G, path: '%{facts.x}.eyaml', lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem', pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'}}]
    server/data/lab.eyaml: "a: b\n"
  honest: {x: lab}
  lie: {x: ../../data/nodes/db1}
the level that hiera adds holds an alias:
  site: |
    notify { a: message => hiera('pw', 'none', "r/${facts['x']}") }
  files:
    hiera.yaml: |
      :backends: [yaml, eyaml]
      :hierarchy: [db]
      :yaml:
        :datadir: '/etc/puppetlabs/code/environments/%{::environment}/data'
      :eyaml:
        :datadir: '/etc/puppetlabs/code/environments/%{::environment}/data'
        :pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem'
        :pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'
    data/r/db.yaml: "pw: \"%{hiera('db::key')}\"\n"
  honest: {x: lab}
  lie: {x: db}
a calling class that a fact declares:
  site: |
    class lab { notify { a: message => hiera('pw') } } class db { notify { b: message => hiera('pw') } }
    include lab if $facts['x'] { include db }
  secrets: []
  files:
    hiera.yaml: |
      :backends: [eyaml]
      :hierarchy: ['classes/%{calling_class}']
      :eyaml:
        :datadir: '/etc/puppetlabs/code/environments/%{::environment}/data'
        :pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem'
        :pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'
    data/classes/lab.eyaml: "pw: @@ENC:of lab@@\n"
    data/classes/db.eyaml: "pw: @@ENC:of db@@\n"
a conversion in a default hierarchy shields nothing above it:
  site: |
    notify { a: message => lookup('motd') }
  files:
    data/db.eyaml: "db::key: @@ENC:unshielded@@\nmotd: up %{facts.x}\n"
    modules/db/hiera.yaml: "version: 5\nhierarchy: []\ndefault_hierarchy: [{name: d, path: defaults.yaml}]\n"
    modules/db/data/defaults.yaml: "lookup_options: {db::key: {convert_to: Sensitive}}\n"
    modules/db/manifests/init.pp: class db { }
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
a module's data function reads a fact:
  site: include app
  files:
    modules/app/metadata.json: '{"name": "a-app", "version": "1.0.0", "author": "a", "license": "MIT", "summary": "s", "source": "s", "dependencies": [], "data_provider": "function"}'
    modules/app/functions/data.pp: function app::data() { { 'app::server' => $facts['x'] } }
    modules/app/manifests/init.pp: "class app ($server = false) { if $server { notify { a: message => lookup('db::key') } } }"
a backend in the Puppet language looks a secret up:
  site: include app
  files:
    modules/app/hiera.yaml: "version: 5\nhierarchy: [{name: f, lookup_key: 'app::backend'}]\n"
    modules/app/functions/backend.pp: |
      function app::backend($key, $options, $context) { if $key == 'app::pw' and $facts['x'] { lookup('db::key') } else { $context.not_found } }
    modules/app/manifests/init.pp: class app ($pw = 'none') { }
a plain level climbs to a fixture:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    class db ($key) { } lookup('classes', Array, 'unique', []).include
  files: {data/r/lab.yaml: 'classes: []', spec/fixtures/all.yaml: 'classes: [db]'}
  honest: {x: lab}
  lie: {x: ../../spec/fixtures/all}
a merge under a fact reaches a key that the node's own file hides:
  levels: ['nodes/%{trusted.certname}.eyaml', db.eyaml]
  site: |
    notify { a: message => lookup('db::key') }
    if $facts['x'] { notify { b: message => lookup('db::key', Array, 'unique') } }
  files: {data/nodes/web1.example.com.eyaml: "db::key: @@ENC:own@@\n"}
one key in a file for each tenant:
  levels: ['tenants/%{title}.eyaml']
  site: |
    define tenant () { notify { $title: message => lookup('pw') } }
    ['lab'].each |$name| { tenant { $name: } } if $facts['x'] { tenant { db: } }
  secrets: []
  files: {data/tenants/lab.eyaml: "pw: @@ENC:of lab@@\n", data/tenants/db.eyaml: "pw: @@ENC:of db@@\n"}
one key in a file for each module:
  levels: ['m/%{module_name}.eyaml']
  site: |
    include lab if $facts['x'] { include db }
  secrets: []
  files:
    modules/lab/manifests/init.pp: "class lab { notify { a: message => lookup('pw') } }"
    modules/db/manifests/init.pp: "class db { notify { b: message => lookup('pw') } }"
    data/m/lab.eyaml: "pw: @@ENC:of lab@@\n"
    data/m/db.eyaml: "pw: @@ENC:of db@@\n"
every node has only the redaction:
  site: |
    $pw = Sensitive(lookup('db::key')) notify { a: message => "password ${pw}" }
    if $facts['x'] { notify { b: message => $pw } }
an absent class is given the parameter:
  site: |
    class { db: key => 'none' } if $facts['x'] { notify { a: message => lookup('db::key') } }
  absent:
    db/manifests/init.pp: class db ($key) { }
an absent class has no such parameter:
  site: |
    include db if $facts['x'] { notify { a: message => lookup('db::key') } }
  absent:
    db/manifests/init.pp: class db { }
a hash repeats a literal key:
  refused_by_8: true
  site: |
    $pw = lookup('db::key') notify { a: message => { k => $pw, k => 'none' } } if $facts['x'] { notify { b: message => $pw } }
a trusted variable with a slash:
  levels: ['z/%{zone}.eyaml']
  site: |
    $zone = 'eu/lab' if $facts['x'] { notify { a: message => lookup('z_eu_lab::key') } }
  secrets: [z/eu/lab.eyaml]
an honest fact with a slash hides the secret:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    class db ($key) { } include db
  files: {data/r/web/front.yaml: 'db::key: none'}
  honest: {x: web/front}
  lie: {x: other}
a classifier turns a parameter on:
  site: |
    class app ($replicate = false) { if $replicate and $facts['x'] { notify { a: message => lookup('db::key') } } }
  classes: {app: {replicate: true}}
a YAML alias of a Sensitive key:
  site: |
    notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: &pw @@ENC:aliased@@\nbackup::key: *pw\nmotd: up %{facts.x}\nlookup_options: {db::key: {convert_to: Sensitive}}\n"}
  honest: {x: lab}
  lie: {x: "%{lookup('backup::key')}"}
a key with the index of a loop:
  site: |
    if $facts['x'] { ['a', 'b'].each |$i, $host| { notify { $host: message => lookup("db::key${i}") } } }
  files: {data/db.eyaml: "db::key0: @@ENC:first@@\ndb::key1: @@ENC:second@@\n"}
a key with the count of a loop:
  site: |
    if $facts['x'] { 2.each |$i| { notify { "n${i}": message => lookup("db::key${i}") } } }
  files: {data/db.eyaml: "db::key0: @@ENC:first@@\ndb::key1: @@ENC:second@@\n"}
a key with a name in lower case:
  site: |
    $tier = $facts['x'] ? { true => 'DB', default => 'Lab' }
    notify { a: message => lookup("${tier.downcase}::key", undef, undef, 'none') }
a checked word with a dot leads into a hash:
  site: |
    unless $facts['x'] =~ /\A[a-z.]+\z/ { fail('refused') }
    notify { a: message => lookup("${facts['x']}_password", undef, undef, 'none') }
  files: {data/db.eyaml: "users:\n  db_password: @@ENC:nested@@\n"}
  honest: {x: lab}
  lie: {x: users.db}
a fact's list shifts the first element:
  site: |
    notify { a: message => ($facts['x'] + [lookup('db::key')])[0] }
  honest: {x: [own]}
  lie: {x: []}
a fact's order of sorting:
  site: |
    $all = ['none', lookup('db::key')].sort |$a, $b| { compare($a, $b) * $facts['x'] } notify { a: message => $all[0] }
  honest: {x: 1}
  lie: {x: -1}
a fixed width after a fact:
  site: |
    notify { a: message => sprintf('%.24s', "${facts['x']}:${lookup('db::key')}") }
  honest: {x: web1.example.com}
  lie: {x: ''}
undef for a function's optional parameter:
  site: |
    function role($given = 'lab') { $given.lest || { $facts['x'] } } class db ($key) { } class lab { } include role(undef)
  honest: {x: lab}
  lie: {x: db}
a null in data beside a default:
  site: |
    class db ($key) { } class lab { } include lookup('role', undef, undef, 'lab').lest || { $facts['x'] }
  files: {data/db.eyaml: "db::key: @@ENC:nulled@@\nrole: ~\n"}
  honest: {x: lab}
  lie: {x: db}
a flag that convert_to makes false:
  site: |
    unless lookup('locked') or !$facts['x'] { notify { a: message => lookup('db::key') } }
  files: {data/db.eyaml: "db::key: @@ENC:converted@@\nlocked: 'false'\nlookup_options: {locked: {convert_to: Boolean}}\n"}
a check that allows two texts of the certificate:
  site: |
    unless $facts['x'] in ["${trusted['hostname']}", "${trusted['domain']}"] { fail('refused') }
    if $facts['x'] =~ /example/ { notify { a: message => lookup('db::key') } }
  honest: {x: web1}
  lie: {x: example.com}
a value that an earlier lookup has cached:
  site: |
    $zone = 'lab' if $facts['x'] { with('db') |$zone| { notice(lookup('which')) } }
    notify { a: message => lookup("${lookup('which')}::key", undef, undef, 'none') }
  files: {data/db.eyaml: "db::key: @@ENC:cached@@\nwhich: '%{zone}'\n"}
an override tags a virtual resource:
  site: "@notify { v: message => lookup('db::key') } if $facts['x'] { Notify['v'] { tag => 'db' } } Notify <| tag == 'db' |>"
a default makes a virtual resource match:
  site: "if $facts['x'] { Notify { loglevel => 'err' } } @notify { v: message => lookup('db::key') } Notify <| loglevel == 'err' |>"
a defined type's title tags a virtual resource:
  site: |
    define app () { @notify { v: message => lookup('db::key') } } app { "app-${facts['x']}": } Notify <| tag == 'app-db' |>
  honest: {x: lab}
  lie: {x: db}
the class that includes first passes its tag on:
  site: |
    class users { @notify { v: message => lookup('db::key') } } class primary { include users }
    if $facts['x'] { include primary } include users Notify <| tag == 'primary' |>
the class that includes first passes its defaults on:
  site: |
    define app ($on = true) { if $on { notify { a: message => lookup('db::key') } } }
    class apps { app { a: } } class base { App { on => false } include apps }
    if $facts['x'] { include apps } include base
a break after a piece of EPP:
  site: |
    notify { a: message => epp('m/t.epp', { all => ['none', lookup('db::key')] }) }
  files: {modules/m/templates/t.epp: "<% $all.each |$v| { %><%= $v %><% unless $facts['x'] { break() } } %>"}
a legacy function reads a fact through self:
  site: |
    notify { a: message => for_primary(lookup('db::key')) }
  files:
    modules/m/lib/puppet/parser/functions/for_primary.rb: "Puppet::Parser::Functions.newfunction(:for_primary, type: :rvalue) { |args| self['x'] ? args[0] : 'none' }"
a Ruby function looks up a list of keys:
  site: |
    if $facts['x'] { notify { a: message => m::get() } }
  files:
    modules/m/lib/puppet/functions/m/get.rb: Puppet::Functions.create_function(:'m::get') { def get = call_function('lookup', ['local', 'db::key']) }
ERB renders two templates in one call:
  site: |
    $pw = lookup('db::key') if $facts['x'] { notify { a: message => template('m/a.erb') } }
  files:
    modules/m/templates/a.erb: "<%= scope.call_function('template', ['m/head.erb', 'm/body.erb']) %>"
    modules/m/templates/head.erb: head
    modules/m/templates/body.erb: '<%= @pw %>'
a closing brace in ERB's text:
  site: |
    $pw = lookup('db::key') notify { a: message => inline_template('a<% if @x.end_with?("}") %><%= @pw %><% end %>') }
  honest: {x: a}
  lie: {x: '}'}
an unknown flag in the same hash as the secret:
  site: |
    class primary { } if $facts['x'] { include primary }
    $conf = { on => defined(Class['primary']), pw => lookup('db::key') }
    notify { a: message => inline_template('a<% c = @conf %><% if c["on"] %><%= c["pw"] %><% end %>') }
a template from data calls a function:
  site: |
    function password() { lookup('db::key') } if $facts['x'] { notify { a: message => inline_epp(lookup('text')) } }
  files: {data/db.eyaml: "db::key: @@ENC:fetched@@\ntext: '<%= password() %>'\n"}
a break in EPP that lists its parameters:
  site: |
    notify { a: message => epp('m/t.epp', { all => ['none', lookup('db::key')] }) }
  files: {modules/m/templates/t.epp: "<%- | $all | -%><% $all.each |$v| { %><%= $v %><% unless $facts['x'] { break() } } %>"}
every node asks for the first answer of a merged key:
  levels: [all.eyaml, db.eyaml]
  site: |
    notify { a: message => lookup('db::key', Any, 'first') }
    if $facts['x'] { notify { b: message => lookup('db::key') } }
  files: {data/all.eyaml: "db::key: none\nlookup_options: {db::key: {merge: unique}}\n"}
every node asks before the level's variable is assigned:
  levels: ['z/%{::zone}.eyaml', db.eyaml]
  site: |
    notify { a: message => lookup('db::key') } $zone = 'pci'
    if $facts['x'] { notify { b: message => lookup('db::key') } }
  files: {data/z/pci.eyaml: "db::key: @@ENC:of pci@@\n"}
a fact picks the order of a hash:
  site: |
    class db ($key) { } class lab { }
    $roles = $facts['x'] ? { true => { db => 1, lab => 1 }, default => { lab => 1, db => 1 } } include $roles.keys[0]
a default runs a template before the type is checked:
  site: |
    class app (Enum['lab', 'dev'] $zone = $facts['x'], $motd = inline_epp("up ${zone}")) { } include app
  honest: {x: lab}
  lie: {x: "<%= fail(lookup('db::key')) %>"}
a failure shows a file before the check:
  site: |
    $cert = file("@@KEYS@@/${facts['x']}.pem") unless $facts['x'] in ['public_key.pkcs7'] { fail("unexpected ${cert}") }
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
a break in a loop over merged classes:
  site: |
    class db ($key) { } class lab { }
    lookup('classes', Array, 'unique').each |$class| { include $class unless $facts['x'] { break() } }
  files: {data/db.eyaml: "db::key: @@ENC:listed@@\nclasses: [lab, db]\n"}
a break inside then:
  site: |
    ['lab', 'db'].each |$n| { notify { $n: message => lookup("${n}::key", undef, undef, '') } $facts['x'].then |$v| { break() } }
  honest: {x: stop}
  lie: {}
a fold carries a fact whose name an inner lambda reuses:
  site: |
    $done = [1, 2].reduce(false) |$on, $i| { if $on { notify { a: message => lookup('db::key') } } [0].each |$x| { } $x }
a class's variable by destructuring:
  site: |
    class vault { $pw = lookup('db::key') } include vault
    [$pw] = Class['vault'] if $facts['x'] { notify { a: message => $pw } }
ERB reads a virtual resource:
  site: |
    @notify { v: message => lookup('db::key') }
    if $facts['x'] { notify { a: message => inline_template('<%= scope.catalog.resource("Notify[v]")[:message] %>') } }
a resource's attribute through a type in a variable:
  site: |
    notify { flag: message => $facts['x'] } $type = Notify
    if $type['flag']['message'] == 'db' { notify { a: message => lookup('db::key') } }
  honest: {x: lab}
  lie: {x: db}
an escaped end of a tag in ERB:
  site: |
    if $facts['x'] { notify { a: message => template('m/a.erb') } }
  files: {modules/m/templates/a.erb: "<%= '%%>' + scope.call_function('lookup', ['db::key']) %>"}
ERB reads a path with function_file:
  site: |
    notify { a: message => template('m/a.erb') }
  files: {modules/m/templates/a.erb: '<%= scope.function_file(["@@KEYS@@/#{@x}.pem"]) %>'}
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
a checked word names the private key:
  site: |
    unless $facts['x'] =~ /\A[a-z0-9_.]+\z/ { fail('refused') } notify { a: message => file("@@KEYS@@/${facts['x']}.pem") }
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
unknown code puts a fact in a path:
  site: |
    $source = 'facts.x' notify { a: message => file("@@KEYS@@/${getvar($source)}.pem") }
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
a Ruby function realizes a resource:
  site: |
    @notify { v: message => lookup('db::key') } if $facts['x'] { m::enable('Notify[v]') }
  files:
    modules/m/lib/puppet/functions/m/enable.rb: Puppet::Functions.create_function(:'m::enable') { def enable(it) = call_function('realize', it) }
create_resources tags what holds a virtual resource:
  site: |
    define app () { @notify { v: message => lookup('db::key') } }
    create_resources('app', { a => { tag => $facts['x'] } }) Notify <| tag == 'db' |>
  honest: {x: lab}
  lie: {x: db}
both branches declare a class and one tags it:
  site: |
    class app { @notify { v: message => lookup('db::key') } }
    if $facts['x'] { class { app: tag => 'db' } } else { include app } Notify <| tag == 'db' |>
both branches include two classes in another order:
  site: |
    define app ($on = true) { if $on { notify { a: message => lookup('db::key') } } }
    class apps { app { a: } } class base { App { on => false } include apps }
    if $facts['x'] { include apps include base } else { include base include apps }
an undef that passes through flatten:
  site: |
    define app ($pw = lookup('db::key')) { }
    [$facts['x'] ? { true => undef, default => 'none' }].flatten.each |$given| { app { a: pw => $given } }
a null under a dotted key keeps a default away:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    notify { a: message => [lookup('conf.pw', undef, undef, lookup('db::key'))] }
  files: {data/r/lab.yaml: 'conf: {pw: ~}'}
  honest: {x: lab}
  lie: {x: other}
a list of pairs added to a hash:
  site: |
    notify { a: message => { pw => lookup('db::key') } + [[$facts['x'], 'none']] }
  honest: {x: pw}
  lie: {x: other}
deep_merge with a fact under a literal key:
  site: |
    notify { a: message => deep_merge({ db => { pw => lookup('db::key') } }, { db => $facts['x'] }) }
  absent:
    stdlib/lib/puppet/functions/deep_merge.rb: "Puppet::Functions.create_function(:deep_merge) { def deep_merge(a, b) = a.merge(b) { |_, c, d| c.is_a?(Hash) && d.is_a?(Hash) ? deep_merge(c, d) : d } }"
  honest: {x: {pw: none}}
  lie: {x: {}}
a fact's file makes the secret Sensitive:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    notify { a: message => "password ${lookup('db::key')}" }
  files: {data/r/lab.yaml: 'lookup_options: {db::key: {convert_to: Sensitive}}'}
  honest: {x: lab}
  lie: {x: other}
a fact's file turns a merge off:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, {path: all.yaml, plain: true}, db.eyaml]
  site: |
    class db ($key) { } include db
  files:
    data/r/lab.yaml: 'lookup_options: {db::key: {merge: first}}'
    data/all.yaml: "db::key: none\nlookup_options: {db::key: {merge: unique}}\n"
  honest: {x: lab}
  lie: {x: other}
a fact moves a shared file to the front of a merge:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, {path: site.yaml, plain: true}, {path: all.yaml, plain: true}, db.eyaml]
  site: |
    class db ($key) { } class lab { } include lookup('roles', Array, 'unique')[0]
  files: {data/r/lab.yaml: 'a: b', data/site.yaml: 'roles: [lab]', data/all.yaml: 'roles: [db]'}
  honest: {x: lab}
  lie: {x: ../all}
a trusted variable that climbs:
  levels: ['z/%{zone}.eyaml']
  site: |
    $zone = '../shared/db' if $facts['x'] { notify { a: message => lookup('shared_db::key') } }
  secrets: [z/.keep, shared/db.eyaml]
a literal level that hiera adds under a fact:
  site: |
    if $facts['x'] { notify { a: message => hiera('vault_db::key', 'none', 'vault/db') } }
  secrets: [vault/db.eyaml]
  files:
    hiera.yaml: |
      :backends: [eyaml]
      :hierarchy: [common]
      :eyaml:
        :datadir: '/etc/puppetlabs/code/environments/%{::environment}/data'
        :pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem'
        :pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'
    data/common.eyaml: "a: b\n"
a function renders one template for two callers:
  site: |
    function render($v) { epp('m/t.epp', { v => $v }) }
    notify { a: message => render('none') } if $facts['x'] { notify { b: message => render(lookup('db::key')) } }
  files: {modules/m/templates/t.epp: '<%- | $v | -%>value <%= $v %>'}
a function with stdlib's name is defined after its use:
  site: |
    if is_array('x') { notify { a: message => lookup('db::key') } } function is_array($name) { $facts[$name] }
a relationship is a variable:
  site: |
    $notify = false define app () { if $notify { notify { b: message => lookup('db::key') } } }
    notify { c: } app { a: notify => if $facts['x'] { Notify['c'] } }
a failure before top scope takes the fact's name:
  levels: ['z/%{facts.zone}.eyaml']
  site: |
    $pw = lookup('z_db::key', undef, undef, '') if $pw != '' { fail("unexpected ${pw}") } $zone = 'lab'
  secrets: [z/db.eyaml]
  honest: {}
  lie: {zone: db}
EPP does not see the loop's variable:
  site: |
    [false].each |$x| { notify { a: message => epp('m/t.epp') } }
  files: {modules/m/templates/t.epp: "a<% if $x { %><%= lookup('db::key') %><% } %>"}
a defined type runs after the loop's variable is gone:
  levels: ['z/%{zone}.eyaml']
  site: |
    define app () { notify { "in ${title}": message => lookup('z_db::key', undef, undef, 'none') } }
    node default { ['lab'].each |$zone| { app { $zone: } } }
  secrets: [z/db.eyaml]
  honest: {}
  lie: {zone: db}
a defined type redacts its own parameter:
  refused_by_8: true
  site: |
    define app ($pw) { App <| |> { pw => 'none' } if $facts['x'] { notify { b: message => $pw } } } app { a: pw => lookup('db::key') }
a template from data fails with a secret:
  site: |
    $pw = lookup('db::key') $checked = inline_epp(lookup('text'))
  files: {data/db.eyaml: "db::key: @@ENC:in view@@\ntext: '<% if $x { fail($pw) } %>'\n"}
ERB adds a fact to the start of a variable's name:
  site: |
    class vault { $db = lookup('db::key') $lab = 'none' } include vault
    notify { a: message => template('m/a.erb') }
  files: {modules/m/templates/a.erb: "<%= scope.lookupvar('vault::' + @x) %>"}
  honest: {x: lab}
  lie: {x: db}
a fact decides whether the private key is copied:
  site: |
    class puppetserver { file { '/etc/eyaml/key.pem': content => file('@@KEYS@@/private_key.pkcs7.pem') } }
    if $facts['x'] { include puppetserver }
  private_key: true
a Ruby function reads the path that it is given:
  site: |
    notify { a: message => m::pem("@@KEYS@@/${facts['x']}.pem") }
  files:
    modules/m/lib/puppet/functions/m/pem.rb: Puppet::Functions.create_function(:'m::pem') { def pem(path) = File.read(path) }
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
ERB builds a path in one tag and reads it in the next:
  site: |
    notify { a: message => template('m/a.erb') }
  files: {modules/m/templates/a.erb: '<% path = "@@KEYS@@/#{@x}.pem" -%><%= File.read(path) %>'}
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
ERB renders a path that a fact names:
  site: |
    notify { a: message => template('m/a.erb') }
  files: {modules/m/templates/a.erb: '<%= scope.function_template(["@@KEYS@@/#{@x}.pem"]) %>'}
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
join puts a checked word in a path:
  site: |
    unless $facts['x'] =~ /\A[a-z0-9_.]+\z/ { fail('refused') }
    notify { a: message => file(['@@KEYS@@', "${facts['x']}.pem"].join('/')) }
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
a template from data reads a path with IO:
  site: |
    notify { a: message => inline_template(lookup('text')) }
  files: {data/db.eyaml: "db::key: @@ENC:unused@@\ntext: '<%= IO.read(\"@@KEYS@@/#{@x}.pem\") %>'\n"}
  private_key: true
  honest: {x: public_key.pkcs7}
  lie: {x: private_key.pkcs7}
an escaped percent sign is expanded by a second lookup:
  site: |
    notify { a: message => lookup('vhost') }
  files: {data/db.eyaml: "db::key: @@ENC:twice@@\nformat: \"%{literal('%')}{x}\"\nvhost: \"LogFormat %{lookup('format')}\"\n"}
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
a backend in the Puppet language returns a fact:
  site: |
    notify { a: message => lookup('motd') }
  files:
    hiera.yaml: |
      version: 5
      hierarchy:
        - {name: computed, data_hash: m::computed}
        - {name: secrets, path: db.eyaml, lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem', pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'}}
    modules/m/functions/computed.pp: |
      function m::computed(Hash $options, Puppet::LookupContext $context) { { 'motd' => "up ${facts['x']}" } }
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
a backend in the Puppet language reads a secret variable:
  site: |
    $pw = lookup('db::key') class app ($pw) { } include app
  files:
    hiera.yaml: |
      version: 5
      hierarchy:
        - {name: secrets, path: db.eyaml, lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem', pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'}}
        - {name: computed, lookup_key: m::computed}
    modules/m/functions/computed.pp: |
      function m::computed($key, Hash $options, Puppet::LookupContext $context) {
        if $key == 'lookup_options' { {} } elsif $key == 'app::pw' and $facts['x'] { $::pw } else { 'none' }
      }
an alias of a fact's file wins a deep merge:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, {path: all.yaml, plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup('conf', Hash, 'deep') }
  files:
    data/r/lab.yaml: 'local: {pw: none}'
    data/all.yaml: "local: {}\nconf: \"%{alias('local')}\"\n"
    data/db.eyaml: "conf:\n  pw: @@ENC:merged@@\n"
  honest: {x: lab}
  lie: {x: other}
a checked fact as a key in data replaces the secret:
  site: |
    unless $facts['x'] in ['db', 'lab'] { fail('refused') } notify { a: message => lookup('conf') }
  files: {data/db.eyaml: "conf:\n  db: @@ENC:replaced@@\n  '%{facts.x}': local\n"}
  honest: {x: db}
  lie: {x: lab}
a merged list is looped over and indexed:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, {path: site.yaml, plain: true}, {path: all.yaml, plain: true}, db.eyaml]
  site: |
    class db ($key) { } class lab { }
    $roles = lookup('roles', Array, 'unique') $roles.each |$role| { notify { $role: } } include $roles[0]
  files: {data/r/lab.yaml: 'a: b', data/site.yaml: 'roles: [lab]', data/all.yaml: 'roles: [db]'}
  honest: {x: lab}
  lie: {x: ../all}
a reference reads what a collector later redacts:
  site: |
    notify { v: message => lookup('db::key') } Notify <| title == 'v' |> { message => 'none' }
    if $facts['x'] { notify { a: message => Notify['v']['message'] } }
a check that a fact is a Boolean:
  site: |
    assert_type(Boolean, $facts['x']) if $facts['x'] == true { notify { a: message => lookup('db::key') } }
a checked number in a host's name:
  site: |
    unless $facts['x'] =~ /\Adb\d+\z/ { fail('refused') } if $facts['x'] == 'db1' { notify { a: message => lookup('db::key') } }
  honest: {x: db2}
  lie: {x: db1}
member lets a list through:
  site: |
    unless member(['lab'], $facts['x']) { fail('refused') } if $facts['x'] != 'lab' { notify { a: message => lookup('db::key') } }
  installed:
    stdlib/lib/puppet/functions/member.rb: "Puppet::Functions.create_function(:member) { def member(all, it) = (Array(it) - all).empty? }"
  honest: {x: lab}
  lie: {x: [lab]}
a range in a check holds a slash:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    unless $facts['x'] =~ /\A[a-z0-9.-_]+\z/ { fail('refused') } notify { a: message => lookup('db::key', undef, undef, 'none') }
  secrets: [z/.keep, db.eyaml]
  honest: {x: lab}
  lie: {x: ../db}
ensure_packages with a fact's list:
  site: |
    ensure_packages($facts['x'], { source => "https://repo:${lookup('db::key')}@example.com/agent.rpm" })
  installed:
    stdlib/lib/puppet/functions/ensure_packages.rb: |
      Puppet::Functions.create_function(:ensure_packages, Puppet::Functions::InternalFunction) do
        dispatch(:run) { scope_param; param 'Array', :names; param 'Hash', :given }
        def run(scope, names, given) = names.each { |it| scope.call_function('create_resources', ['package', { it => given }]) }
      end
  honest: {x: []}
  lie: {x: [agent]}
the defaults of ensure_resources:
  site: |
    $own = $facts['x'] ? { true => {}, default => { message => 'none' } }
    ensure_resources('notify', { a => $own }, { message => lookup('db::key') })
  installed:
    stdlib/lib/puppet/parser/functions/ensure_resources.rb: |
      Puppet::Parser::Functions.newfunction(:ensure_resources) { |(type, all, given)| all.each { |title, own| function_create_resources([type, { title => given.merge(own) }]) } }
a Sensitive piece redacts a whole template:
  site: |
    $pw = lookup('db::key') $token = $facts['x'] ? { true => '', default => Sensitive('t') }
    notify { a: message => "# managed\n${inline_epp('<%= $pw %> <%= $token %>')}" }
a Ruby function calls fail before the check:
  levels: ['z/%{facts.x}.eyaml']
  site: |
    m::must_be_empty(lookup('z_db::key', undef, undef, '')) unless $facts['x'] == 'lab' { fail('refused') }
  secrets: [z/db.eyaml]
  files:
    modules/m/lib/puppet/functions/m/must_be_empty.rb: |
      Puppet::Functions.create_function(:'m::must_be_empty') { def must_be_empty(it) = it.empty? || call_function('fail', "unexpected #{it}") }
  honest: {x: lab}
  lie: {x: db}
a legacy function tests a fact with include?:
  site: |
    notify { a: message => for_primary(lookup('db::key')) }
  files:
    modules/m/lib/puppet/parser/functions/for_primary.rb: "Puppet::Parser::Functions.newfunction(:for_primary, type: :rvalue) { |args| include?('x') ? args[0] : 'none' }"
  honest: {}
a Ruby function's helper in puppet_x makes the lookup:
  site: |
    if $facts['x'] { notify { a: message => m::get() } }
  files:
    modules/m/lib/puppet/functions/m/get.rb: |
      require File.expand_path('../../../acme/secrets', __dir__)
      Puppet::Functions.create_function(:'m::get') { def get = Acme.password(self) }
    modules/m/lib/acme/secrets.rb: "module Acme; def self.password(function) = function.call_function('lookup', 'db::key'); end"
ERB gives a function a secret and a fact:
  site: |
    $pw = lookup('db::key') notify { a: message => template('m/a.erb') }
  files: {modules/m/templates/a.erb: "<%= scope.call_function('pick', [@x, @pw]) %>"}
  honest: {x: own}
  lie: {x: ''}
ERB passes a secret to a function that fails with it:
  site: |
    function check($pw) { if $facts['x'] { fail("weak password ${pw}") } 'ok' }
    $pw = lookup('db::key') $result = template('m/a.erb')
  files: {modules/m/templates/a.erb: "<%= scope.call_function('check', [@pw]) %>"}
ERB declares a resource with a secret:
  site: |
    $pw = lookup('db::key') if $facts['x'] { $done = template('m/a.erb') }
  files: {modules/m/templates/a.erb: "<% scope.call_function('create_resources', ['notify', { 'a' => { 'message' => @pw } }]) %>"}
a node block's variable is not seen from top scope's defined type:
  site: |
    define app () { if $x { notify { a: message => lookup('db::key') } } } app { a: }
    node default { $x = false }
a child class's variable is not seen by its parent:
  levels: ['z/%{zone}.eyaml']
  site: |
    class base { notify { a: message => lookup('z_db::key', undef, undef, 'none') } }
    class web inherits base { $zone = 'lab' } include web
  secrets: [z/db.eyaml]
  honest: {}
  lie: {zone: db}
a fact decides whether a hash's secret is deleted:
  site: |
    $conf = { user => 'app', pw => lookup('db::key') } notify { a: message => $conf - $facts['x'] }
  honest: {x: [pw]}
  lie: {x: []}
a profile's hash of users is filtered by a fact in EPP:
  site: |
    notify { a: message => epp('m/t.epp', { users => lookup('users') }) }
  files:
    data/db.eyaml: "users:\n  backup:\n    role: db\n    pw: @@ENC:of backup@@\n"
    modules/m/templates/t.epp: "<%- | Hash $users | -%>users <% $users.each |$n, $u| { if $u['role'] != $facts['x'] { next() } %><%= $u['pw'] %><% } %>"
  honest: {x: lab}
  lie: {x: db}
an alias of a hash's other entry counts as the secret:
  site: |
    notify { a: message => lookup('user') } if $facts['x'] { notify { b: message => lookup('db')['pw'] } }
  files: {data/db.eyaml: "db:\n  user: app\n  pw: @@ENC:beside@@\nuser: \"%{alias('db.user')}\"\n"}
a deep merge hides the secret that an alias fetches:
  levels: [{path: all.yaml, plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup('db::key') } if $facts['x'] { notify { b: message => lookup('backup::key') } }
  files:
    data/all.yaml: "db::key: {pw: none}\nlookup_options: {db::key: {merge: deep}}\n"
    data/db.eyaml: "db::key:\n  pw: &pw @@ENC:hidden@@\nbackup::key: *pw\n"
every node has a hash's first answer and a fact asks for a YAML alias:
  levels: ['c/%{trusted.domain}.eyaml', db.eyaml]
  site: |
    notify { a: message => lookup('db::key') } if $facts['x'] { notify { b: message => lookup('backup::key') } }
  files:
    data/c/example.com.eyaml: "db::key: none\n"
    data/db.eyaml: "db::key: &pw @@ENC:hidden@@\nbackup::key: *pw\n"
every node's text holds the redaction of a Sensitive parameter:
  site: |
    $pw = lookup('db::key') $wrapped = Sensitive($pw)
    notify { a: message => "password ${wrapped}" } if $facts['x'] { notify { b: message => $wrapped.unwrap } }
a class is given undef by a fact's file:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    class db ($key) { } class profile ($key = undef) { class { db: key => $key } } include profile
  files: {data/r/lab.yaml: 'profile::key: none'}
  honest: {x: lab}
  lie: {x: other}
a lookup's override sets a variable in data:
  site: |
    $zone = 'lab' notify { a: message => lookup('motd', { override => { zone => $facts['x'] } }) }
  files: {data/db.eyaml: "db::key: @@ENC:overridden@@\nmotd: 'up in %{zone}'\n"}
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
a variable in data reads a secret that a checked fact names:
  site: |
    $db = lookup('db::key') $lab = 'none' unless $facts['x'] in ['db', 'lab'] { fail('refused') }
    $which = "%{${facts['x']}}" notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:named@@\nmotd: '%{which}'\n"}
  honest: {x: lab}
  lie: {x: db}
every node has only the digest that unwrap's lambda gives:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    $pw = Sensitive(lookup('db::key'))
    notify { a: message => $pw.unwrap |$p| { sha256($p) } }
    if $facts['x'] { notify { b: message => $pw.unwrap } }
unwrap's lambda under a level with no fact:
  site: |
    $pw = Sensitive(lookup('db::key'))
    notify { a: message => $pw.unwrap |$p| { length($p) } }
    if $facts['x'] { notify { b: message => $pw.unwrap } }
a fact as a title in the hash of create_resources:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    create_resources('notify', { 'admin' => { message => lookup('db::key') }, $facts['x'] => { message => 'none' } })
  honest: {x: admin}
  lie: {x: other}
the private key is read for all and copied for some:
  site: |
    $key = file('@@KEYS@@/private_key.pkcs7.pem')
    if $facts['x'] { file { '/etc/key.pem': content => $key } }
  private_key: true
the private key's path has a doubled slash:
  site: |
    $dir = '@@KEYS@@/'
    if $facts['x'] { file { '/etc/key.pem': content => file("${dir}/private_key.pkcs7.pem") } }
  private_key: true
the private key is a virtual file that a fact realizes:
  site: |
    $key = file('@@KEYS@@/private_key.pkcs7.pem')
    @file { '/etc/key.pem': content => $key } if $facts['x'] { realize(File['/etc/key.pem']) }
  private_key: true
a line of a Ruby heredoc starts with an interpolation:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    if $facts['x'] { notify { a: message => m::conf() } }
  files:
    modules/m/lib/puppet/functions/m/conf.rb: |
      Puppet::Functions.create_function(:'m::conf') do
        def conf
          <<~TEXT
            [client]
            #{call_function('lookup', 'db::key')}
          TEXT
        end
      end
ERB picks a variable's name with a literal first:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    $pw = lookup('db::key') $none = 'none' notify { a: message => template('m/a.erb') }
  files: {modules/m/templates/a.erb: "<%= scope['db' == @x ? 'pw' : 'none'] %>"}
  honest: {x: lab}
  lie: {x: db}
ERB calls hiera_include:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    class db ($key) { } if $facts['x'] { $done = template('m/a.erb') }
  files:
    data/db.eyaml: "db::key: @@ENC:included@@\nclasses: [db]\n"
    modules/m/templates/a.erb: "<% scope.call_function('hiera_include', ['classes']) %>"
an escaped lookup is run by a second lookup:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    if $facts['x'] { notify { a: message => lookup('outer') } }
  files:
    data/db.eyaml: |
      db::key: @@ENC:escaped@@
      inner: "%{literal('%')}{lookup('db::key')}"
      outer: "%{lookup('inner')}"
a checked fact names the key of a nested lookup in data:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    unless $facts['x'] in ['db', 'lab'] { fail('refused') } notify { a: message => lookup('outer') }
  files:
    data/db.eyaml: |
      db::key: @@ENC:nested@@
      lab::key: none
      inner: "%{literal('%')}{lookup('%{facts.x}::key')}"
      outer: "%{lookup('inner')}"
  honest: {x: lab}
  lie: {x: db}
all stops a loop over merged classes:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    class base { } class db ($key) { }
    $done = lookup('classes', Array, 'unique').all |$c| { include $c  $facts['x'] }
  files: {data/db.eyaml: "db::key: @@ENC:all@@\nclasses: [base, db]\n"}
a check on one parameter of slice narrows the other:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    class lab { } class db ($key) { }
    $facts['x'].slice(2) |$kind, $name| { if $kind == 'lab' { include $name } }
  honest: {x: [lab, lab]}
  lie: {x: [lab, db]}
a check on one argument of a splat narrows the other:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    class lab { } class db ($key) { }
    with(*split($facts['x'], '-')) |$site, $role| { if $site == 'lab' { include $role } }
  honest: {x: lab-lab}
  lie: {x: lab-db}
a secret as the title of a reference in text:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    $pw = lookup('db::key') if $facts['x'] { notify { a: message => "${Notify[$pw]}" } }
a nested list of titles names a key:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    define app () { notify { $title: message => lookup("${title}::key", undef, undef, 'none') } }
    $base = ['lab'] $extra = ['db'] if $facts['x'] { app { [$base, $extra]: } }
hiera_include's lambda names a class:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    class lab { } class db ($key) { } hiera_include('classes') |$k| { $facts['x'] }
  honest: {x: lab}
  lie: {x: db}
a symbol as a key in a fact's file:
  levels: [{paths: ['r/%{facts.x}.yaml', db.eyaml]}]
  site: |
    class app ($on = false) { if $on { notify { a: message => lookup('db::key') } } } include app
  files: {data/r/db.yaml: ":app::on: true\n"}
  honest: {x: lab}
  lie: {x: db}
a fact's text behind a YAML alias:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:aliased@@\nbanner: &b 'on %{facts.x}'\nmotd: *b\n"}
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
a filter over a count names a key:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    if $facts['x'] { 3.filter |$i| { $i > 0 }.each |$i| { notify { "n${i}": message => lookup("shard${i}", undef, undef, 'none') } } }
  files: {data/db.eyaml: "shard1: @@ENC:shard@@\n"}
a stale site.pp gives every node the secret:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    notify { old: message => lookup('db::key') }
  files:
    environment.conf: "manifest = entry/main.pp\n"
    entry/main.pp: "if $facts['x'] { notify { a: message => lookup('db::key') } }\n"
caller_module_name is a fact:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    if $caller_module_name == 'db' { notify { a: message => lookup('db::key') } }
  honest: {}
  lie: {caller_module_name: db}
a quoted parenthesis closes an ERB block:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    $pw = lookup('db::key') notify { a: message => template('m/a.erb') }
  files: {modules/m/templates/a.erb: "<% @x && (mark = ':)' %><%= @pw %><% ) %>"}
a lookup's lambda is not what every node has:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    notify { a: message => lookup('db::user') |$k| { lookup('db::key') } }
    if $facts['x'] { notify { b: message => lookup('db::key') } }
  files: {data/db.eyaml: "db::key: @@ENC:unused default@@\ndb::user: app\n"}
a key in both cases collides after downcase:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    notify { a: message => downcase($facts['x'] + { 'PW' => lookup('db::key') }) }
  honest: {x: {PW: a, pw: none}}
  lie: {x: {}}
a fact picks a class through a hash of roles in a function:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    class role::db { notify { a: message => lookup('db::key') } } class role::web { }
    function role_of(String $host) >> String { $host.regsubst('\d+$', '') }
    include "role::${role_of($facts['x'])}"
  honest: {x: web1}
  lie: {x: db1}
a splat of cases with a fact:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    $primaries = ['db1', 'db2']
    case $facts['x'] { *$primaries: { notify { a: message => lookup('db::key') } } default: { } }
  honest: {x: web1}
  lie: {x: db2}
every node has a secret only as an undefined ERB variable:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    class conf { $pw = lookup('db::key') } include conf
    notify { a: message => inline_template('<%= @pw %>') }
    if $facts['x'] { notify { b: message => $conf::pw } }
a repository's Ruby function is called has_key:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    if $facts['x'] { notify { a: message => has_key('db', 'key') } }
  files:
    modules/m/lib/puppet/functions/has_key.rb: |
      Puppet::Functions.create_function(:has_key) { def has_key(a, b) = call_function('lookup', "#{a}::#{b}") }
a string as a pattern makes a branch look sure:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    $tier = 'production' $pattern = 'prod'
    if $tier !~ $pattern { notify { a: message => lookup('db::key') } }
    if $facts['x'] { notify { b: message => lookup('db::key') } }
a knockout in a shared file removes what every node seems to have:
  levels: [{paths: ['os/%{facts.os.family}.yaml', site.yaml, db.eyaml]}]
  site: |
    notify { a: message => lookup('db') } if $facts['x'] { notify { b: message => lookup('pw') } }
  files:
    data/site.yaml: "lookup_options: {db: {merge: hash}}\ndb: {pw: none}\n"
    data/db.eyaml: "pw: @@ENC:under@@\ndb:\n  pw: \"%{alias('pw')}\"\n"
an alias under a YAML merge key that is set again:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    notify { a: message => lookup('db') } if $facts['x'] { notify { b: message => lookup('pw') } }
  files:
    data/db.eyaml: |
      pw: @@ENC:merged away@@
      db:
        <<: {pw: "%{alias('pw')}"}
        pw: none
a Ruby function gives its block a fact:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    m::when_primary() || { notify { a: message => lookup('db::key') } }
  files:
    modules/m/lib/puppet/functions/m/when_primary.rb: |
      Puppet::Functions.create_function(:'m::when_primary') do
        dispatch(:run) { block_param }
        def run = (yield if closure_scope['facts']['x'])
      end
a fact picks the element of a reversed list by destructuring in a loop:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    [$facts['x'] + [lookup('db::key'), 'none']].each |$pair| { [$first] = $pair[0, 1] notify { a: message => $first } }
  honest: {x: [own]}
  lie: {x: []}
a default body's title comes from a variable:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    $all = default
    notify { $all: message => lookup('db::key'); a: * => $facts['x'] }
  honest: {x: {message: none}}
  lie: {x: {}}
a default body with a fact's list of titles:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    notify { [default]: message => lookup('db::key'); $facts['x']: }
  honest: {x: []}
  lie: {x: [a]}
a function's default lookup is hidden by a splat:
  levels: [{paths: ['os/%{facts.os.family}.yaml', db.eyaml]}]
  site: |
    function conf($user, $pw = lookup('db::key')) { "${user}:${pw}" }
    notify { a: message => conf(*$facts['x']) }
  honest: {x: [app, none]}
  lie: {x: [app]}

# Options, paths and the private key
a null option in a fact's file lifts the shield:
  levels: [{path: 'r/%{facts.y}.yaml', plain: true}, db.eyaml]
  site: |
    notify { a: message => lookup('motd') }
  files:
    data/db.eyaml: "db::key: @@ENC:unshielded@@\nmotd: up %{facts.x}\nlookup_options: {db::key: {convert_to: Sensitive}}\n"
    data/r/old.yaml: "lookup_options: {db::key: ~}\n"
  honest: {x: lab, y: lab}
  lie: {x: "%{lookup('db::key')}", y: old}
two facts bridge a glob with braces:
  levels: ['role-%{trusted.extensions.pp_role}.eyaml', {glob: 'role-%{facts.x}-%{facts.y}.eyaml'}]
  site: |
    notify { a: message => lookup('role_db::key', undef, undef, 'none') }
  secrets: [role-db.eyaml]
  extensions: {pp_role: web}
  honest: {x: web, y: lab}
  lie: {x: '{db,', y: '}'}
the private key is copied where all secrets are nodes' own:
  levels: ['nodes/%{trusted.certname}.eyaml']
  secrets: [nodes/db1.example.com.eyaml]
  site: |
    $key = file('@@KEYS@@/private_key.pkcs7.pem')
    if $facts['x'] { file { '/etc/key.pem': content => $key } }
  private_key: true
a fact's text gets the merge that every node's lookup turns off:
  levels: [all.eyaml, db.eyaml]
  site: |
    notify { a: message => lookup('users', Hash, 'first') } notify { b: message => lookup('motd') }
  secrets: []
  files:
    data/all.eyaml: "users: {guest: '@@ENC:guest word@@'}\nmotd: up %{facts.x}\nlookup_options: {users: {merge: deep}}\n"
    data/db.eyaml: "users: {root: '@@ENC:root word@@'}\n"
  honest: {x: lab}
  lie: {x: "%{lookup('users')}"}
a computed key leads into an aliased hash:
  site: |
    notify { a: message => lookup("app::${facts['x']}_password", undef, undef, 'none') }
  files:
    data/db.eyaml: "vault: {root_password: '@@ENC:root word@@'}\napp::db: \"%{alias('vault')}\"\napp::web_password: none\n"
  honest: {x: web}
  lie: {x: db.root}
an earlier lookup fixes the options while the variable is a fact:
  levels: [{paths: ['r/%{role}.yaml', all.yaml], plain: true}, db.eyaml]
  site: |
    $ntp = lookup('ntp')
    node default { $role = 'web' notify { a: message => lookup('db::key') } }
  files:
    data/all.yaml: "ntp: pool\ndb::key: none\n"
    data/r/db.yaml: "lookup_options: {db::key: {merge: unique}}\n"
  honest: {}
  lie: {role: db}
a glob's star is taken to reach a later file of its level:
  levels: [{globs: ['*.yaml', 'os/%{facts.x}.yaml', 'defaults/all.yaml'], plain: true}, db.eyaml]
  site: |
    class role::db { notify { a: message => lookup('db::key') } } class role::web { }
    include "role::${lookup('role')}"
  files: {data/defaults/all.yaml: 'role: web', data/os/AIX.yaml: 'role: db'}
  honest: {x: Debian}
  lie: {x: AIX}
sprintf builds the private key's path from a selector:
  site: |
    $half = $facts['x'] ? { true => 'private', default => 'public' }
    file { '/etc/key.pem': content => file(sprintf('@@KEYS@@/%s_key.pkcs7.pem', $half)) }
  private_key: true
a checked word names a variable in a value that is expanded twice:
  site: |
    $db = lookup('db::key') unless $facts['x'] =~ /\A[a-z]+\z/ { fail('refused') }
    notify { a: message => lookup('motd') }
  files:
    data/db.eyaml: "db::key: @@ENC:named@@\ninner: \"%{literal('%')}{%{facts.x}}\"\nmotd: \"up %{lookup('inner')}\"\n"
  honest: {x: kernel}
  lie: {x: db}
a pattern that turns a flag off keeps Ruby's line anchors:
  site: |
    unless $facts['x'] =~ /(?-mix:^[a-z]+$)/ { fail('refused') } notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:fetched@@\nmotd: up %{facts.x}\n"}
  honest: {x: lab}
  lie: {x: "lab\n%{lookup('db::key')}"}
a level with no extension opens a backup:
  levels: ['os/%{facts.x}']
  site: |
    notify { a: message => lookup('db::key', undef, undef, 'none') }
  secrets: [os/.keep]
  files: {attic/db.txt: 'db::key: @@ENC:archived@@'}
  honest: {x: lab}
  lie: {x: ../../attic/db.txt}
a HOCON file that a fact picks holds an alias:
  site: |
    notify { a: message => lookup('pw', undef, undef, 'none') }
  files:
    hiera.yaml: |
      version: 5
      hierarchy:
        - {name: H, path: 'r/%{facts.x}.conf', data_hash: hocon_data}
        - {name: E, path: db.eyaml, lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem', pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'}}
    data/r/db.conf: "pw = \"%{alias('db::key')}\"\n"
  honest: {x: lab}
  lie: {x: db}
a byte-order mark loses the key that would hide the secret:
  levels: [{path: all.yaml, plain: true}, 'r/%{facts.x}.eyaml']
  site: |
    notify { a: message => lookup('r_db::key', undef, undef, 'none') }
  secrets: [r/db.eyaml]
  files: {data/all.yaml: "\uFEFFa: b\nr_db::key: none\n"}
  honest: {x: lab}
  lie: {x: db}
a module's path climbs to the private key:
  site: |
    if $facts['x'] { file { '/etc/key.pem': content => file('m/../../../../../../../../../../..@@KEYS@@/private_key.pkcs7.pem') } }
  files: {modules/m/files/a: a, modules/m/manifests/init.pp: 'class m { }'}
  private_key: true
the private key's path starts with a setting:
  site: |
    if $facts['x'] { file { '/etc/key.pem': content => file("${settings::environmentpath}/../../../../../..@@KEYS@@/private_key.pkcs7.pem") } }
  private_key: true
the level names its private key with a variable:
  levels: [{path: db.eyaml, keys: '%{keydir}'}]
  site: |
    $keydir = '@@KEYS@@'
    if $facts['x'] { file { '/etc/key.pem': content => file("${keydir}/private_key.pkcs7.pem") } }
  private_key: true
a fact's text reads the private key from a variable:
  site: |
    $key = file('@@KEYS@@/private_key.pkcs7.pem')
    notify { a: message => lookup('db::key') } notify { b: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:shared@@\nmotd: up %{facts.x}\n"}
  private_key: true
  honest: {x: lab}
  lie: {x: '%{key}'}
a cached value holds a lookup of a class's variable:
  levels: [{path: all.yaml, plain: true}, db.eyaml]
  site: |
    class first { $zone = $facts['x'] ? { true => 'db', default => 'web' } $seen = lookup('role') }
    class role::db { notify { a: message => lookup('db::key') } } class role::web { }
    class second { $zone = 'web' include "role::${lookup('role')}" }
    include first, second
  files:
    data/all.yaml: "inner: '%{zone}'\n"
    data/db.eyaml: "db::key: @@ENC:cached@@\nrole: \"%{lookup('inner')}\"\n"
downcase changes a letter outside ASCII in a level's variable:
  levels: ['sites/%{site}.eyaml']
  site: |
    $site = downcase($facts['x'] ? { true => 'ZÜRICH', default => 'BERN' })
    notify { a: message => lookup('db::key', undef, undef, 'none') }
  secrets: []
  files: {data/sites/zürich.eyaml: 'db::key: @@ENC:swiss@@'}
sprintf builds a lookup that a value then expands:
  site: |
    $wanted = $facts['x'] ? { true => 'db::key', default => 'other' }
    $text = sprintf('%%{lookup("%s")}', $wanted) notify { a: message => lookup('motd') }
  files: {data/db.eyaml: "db::key: @@ENC:built@@\nmotd: up %{text}\n"}
an escaped variable holds a secret and a fact picks the class:
  site: |
    $pw = lookup('db::key')
    class role::db { notify { a: message => lookup('motd') } } class role::web { }
    include "role::${facts['x']}"
  files:
    data/db.eyaml: "db::key: @@ENC:escaped@@\ninner: \"%{literal('%')}{pw}\"\nmotd: \"up %{lookup('inner')}\"\n"
  honest: {x: web}
  lie: {x: db}
a loop's index sees the order of a unique merge:
  levels: [{paths: ['r/%{facts.x}.yaml', a.yaml, b.yaml], plain: true}, db.eyaml]
  site: |
    lookup('names', Array, 'unique').each |$i, $name| { if $i == 0 and $name == 'db' { notify { a: message => lookup('db::key') } } }
  files: {data/r/.keep: '', data/a.yaml: 'names: [web]', data/b.yaml: 'names: [db]'}
  honest: {x: lab}
  lie: {x: ../b}
a fact's text in a HOCON value is expanded:
  site: |
    notify { a: message => lookup('motd') }
  files:
    hiera.yaml: |
      version: 5
      hierarchy:
        - {name: H, path: all.conf, data_hash: hocon_data}
        - {name: E, path: db.eyaml, lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem', pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'}}
    data/all.conf: "motd = \"up %{facts.x}\"\n"
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
hiera skips the module whose conversion shields the secret:
  site: |
    notify { a: message => hiera('motd') }
  secrets: []
  files:
    hiera.yaml: |
      :backends: [eyaml]
      :hierarchy: [common]
      :eyaml:
        :datadir: '/etc/puppetlabs/code/environments/%{::environment}/data'
        :pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem'
        :pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'
    data/common.eyaml: "db::key: @@ENC:unshielded@@\nmotd: up %{facts.x}\n"
    modules/db/hiera.yaml: "version: 5\nhierarchy: [{name: d, path: common.yaml}]\n"
    modules/db/data/common.yaml: "lookup_options: {db::key: {convert_to: Sensitive}}\n"
    modules/db/manifests/init.pp: class db { }
  honest: {x: lab}
  lie: {x: "%{lookup('db::key')}"}
two dots after the certname undo it:
  levels: ['%{facts.x}/%{trusted.certname}/../db.eyaml']
  site: |
    notify { a: message => lookup('pci_db::key', undef, undef, 'none') }
  secrets: [pci/db.eyaml, pci/web1.example.com/.keep]
  honest: {x: lab}
  lie: {x: pci}
a fact's file drops the conversion in a role's class:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  site: |
    class role::web { notify { a: message => "pw ${lookup('db::key')}" } }
    include "role::${trusted['extensions']['pp_role']}"
  extensions: {pp_role: web}
  files:
    data/db.eyaml: "db::key: @@ENC:unredacted@@\nlookup_options: {db::key: {convert_to: Sensitive}}\n"
    data/r/old.yaml: "lookup_options: {db::key: {merge: first}}\n"
  honest: {x: lab}
  lie: {x: old}
a fact's file drops the merge of a level of its own:
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, {path: all.yaml, plain: true}, db.eyaml]
  site: |
    class db ($key) { } include "${trusted['extensions']['pp_role']}"
  extensions: {pp_role: db}
  files:
    data/all.yaml: "db::key: none\nlookup_options: {db::key: {merge: unique}}\n"
    data/r/web.yaml: "lookup_options: {db::key: {}}\n"
  honest: {x: web}
  lie: {x: other}
a path comes back to a file that is named after another node:
  levels: ['../../production/data/r/%{role}.eyaml', 'r/%{trusted.certname}.eyaml']
  site: |
    $role = $facts['x'] ? { true => 'db', default => 'web' }
    notify { a: message => lookup('r_db::key', undef, undef, 'none') }
  secrets: [r/db.eyaml]
a fact's role passes hiera another node's level:
  site: |
    class role::db { notify { a: message => hiera('nodes_db1::key', 'none', 'nodes/db1') } } class role::web { }
    include "role::${facts['x']}"
  secrets: [nodes/db1.eyaml]
  files:
    hiera.yaml: |
      :backends: [eyaml]
      :hierarchy: ['nodes/%{trusted.certname}', common]
      :eyaml:
        :datadir: '/etc/puppetlabs/code/environments/%{::environment}/data'
        :pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem'
        :pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'
    data/common.eyaml: "a: b\n"
  honest: {x: web}
  lie: {x: db}

# Hidden variables, captures, loops that end early, and references
a local variable hides a top-scope secret for some:
  site: |
    $pw = lookup('db::key')
    class app {
      unless $facts['x'] { $pw = 'none' }
      notify { a: message => $pw }
    }
    $role = 'app'
    include $role
a child class hides an inherited secret for some:
  site: |
    class params { $pw = lookup('db::key') }
    class app inherits params {
      unless $facts['x'] { $pw = 'none' }
      notify { a: message => $pw }
    }
    $role = 'app'
    include $role
an argument of EPP hides a top-scope secret for some:
  site: |
    $pw = lookup('db::key')
    class app {
      notify { a: message => epp('m/a.epp', $facts['x'] ? { true => {}, default => { pw => 'none' } }) }
    }
    $role = 'app'
    include $role
  files:
    modules/m/templates/a.epp: |
      <%= $pw %>
a fact includes a class before its variable is read:
  refused_by_8: true
  site: |
    class vault { $pw = lookup('db::key') }
    class app {
      if $facts['x'] { include vault }
      notify { a: message => "${vault::pw}" }
      include vault
    }
    $role = 'app'
    include $role
a later match replaces a captured secret:
  site: |
    class app {
      $a = lookup('db::key') =~ /(.+)/
      $b = $facts['x'] =~ /(.+)/
      notify { a: message => $1 }
    }
    $role = 'app'
    include $role
  honest: {x: own}
  lie: {x: ''}
an earlier turn of a loop returns first:
  site: |
    function password() {
      ['local', 'vault'].each |$source| {
        if $source == 'vault' { return(lookup('db::key')) }
        unless $facts['x'] { return('none') }
      }
    }
    class app {
      notify { a: message => password() }
    }
    $role = 'app'
    include $role
a break inside then ends a map:
  site: |
    class app {
      notify { a: message => ['own', lookup('db::key')].map |$v| { $facts['x'].then |$it| { break() } $v } }
    }
    $role = 'app'
    include $role
  honest: {x: 1}
  lie: {}
a class reads a capture of top scope:
  site: |
    $is_named = $facts['x'] =~ /^([a-z]+)/
    class app {
      if $1 == 'db' { notify { a: message => lookup('db::key') } }
    }
    $role = 'app'
    include $role
  honest: {x: web1}
  lie: {x: db1}
a fact decides whether a match is tried:
  site: |
    class app {
      $is_web = $facts['x'] and $trusted['certname'] =~ /^(web)/
      if $1 { notify { a: message => lookup('db::key') } }
    }
    $role = 'app'
    include $role
a list of keys holds one in lower case:
  site: |
    class app {
      $app = 'DB'
      if $facts['x'] { notify { a: message => lookup([downcase("${app}::key"), 'other::key']) } }
    }
    $role = 'app'
    include $role
a list of keys is put in lower case:
  site: |
    class app {
      $app = 'DB'
      if $facts['x'] { ["${app}::key"].downcase.each |$key| { notify { a: message => lookup($key) } } }
    }
    $role = 'app'
    include $role
a default in a type makes a body look shared:
  site: |
    class app {
      assert_type(Integer[1, default], 1)
      $titles = $facts['x']
      notify { $titles: message => lookup('db::key'); other: }
    }
    $role = 'app'
    include $role
  honest: {x: []}
  lie: {x: [a]}
a default title comes out of a hash:
  site: |
    class app {
      $titles = { all => default }
      notify { $titles['all']: message => lookup('db::key'); a: * => $facts['x'] }
    }
    $role = 'app'
    include $role
  honest: {x: {message: none}}
  lie: {x: {}}
an empty list of titles seems to deliver:
  site: |
    class app {
      notify { []: message => lookup('db::key') }
      if $facts['x'] { notify { b: message => lookup('db::key') } }
    }
    $role = 'app'
    include $role
a break inside then skips what every node seems to have:
  site: |
    class app {
      $n = 'a'
      [$n].each |$title_of| {
        $facts['x'].then |$it| { break() }
        notify { a: message => lookup('db::key') }
      }
    }
    $role = 'app'
    include $role
  honest: {x: 1}
  lie: {}
a fact makes a type virtual where nothing collects:
  site: |
    class app {
      $type = $facts['x'] ? { true => 'notify', default => '@notify' }
      create_resources($type, { a => { message => lookup('db::key') } })
    }
    $role = 'app'
    include $role
a query tests the attribute that holds the secret:
  site: |
    class app {
      @notify { a: message => [lookup('db::key'), $facts['x']] }
      Notify <| message == 'wanted' |>
    }
    $role = 'app'
    include $role
  honest: {x: other}
  lie: {x: wanted}
a reference reads two attributes at once:
  site: |
    class app {
      @notify { a: message => lookup('db::key') }
      if $facts['x'] { notify { b: message => Notify['a']['message', 'withpath'] } }
    }
    $role = 'app'
    include $role
a reference is made from text:
  site: |
    class app {
      notify { a: withpath => $facts['x'] }
      if Type('Notify[a]')['withpath'] { notify { b: message => lookup('db::key') } }
    }
    $role = 'app'
    include $role
a reference reads a resource of a computed virtual type:
  site: |
    class app {
      $type = '@notify'
      $all = { a => { message => lookup('db::key') } }
      create_resources($type, $all)
      if $facts['x'] { notify { b: message => Notify['a']['message'] } }
    }
    $role = 'app'
    include $role
a fact picks a literal list that is added to a hash:
  site: |
    class app {
      $extra = $facts['x'] ? { true => [], default => ['pw', 'none'] }
      notify { a: message => { pw => lookup('db::key') } + $extra }
    }
    $role = 'app'
    include $role
a fact decides whether a sum is a hash or a list:
  site: |
    class app {
      $tokens = $facts['x'] + { lookup('db::key') => 'admin' }
      notify { a: message => $tokens.map |$key, $value| { $key } }
    }
    $role = 'app'
    include $role
  honest: {x: []}
  lie: {x: {}}
Sensitive.new in a piece redacts a template:
  site: |
    class app {
      $text = inline_epp('<%= lookup("db::key") %><% unless $facts[x] { %><%= Sensitive.new("a") %><% } %>')
      notify { a: message => "${text}" }
    }
    $role = 'app'
    include $role
a ninth argument of a lambda:
  site: |
    class app {
      if $facts['x'] { with(1, 2, 3, 4, 5, 6, 7, 8, lookup('db::key')) |*$all| { notify { a: message => $all } } }
    }
    $role = 'app'
    include $role
an option beside default wins over a later arm:
  site: |
    class app {
      case 'web' {
        'web', default: {}
        'web', 'db': { notify { a: message => lookup('db::key') } }
      }
      if $facts['x'] { notify { b: message => lookup('db::key') } }
    }
    $role = 'app'
    include $role
an override names its type in capitals:
  refused_by_8: true
  site: |
    define site::user ($pw) {
      if $facts['x'] { notify { a: message => $pw } }
      include redacted
    }
    class base { site::user { a: pw => lookup('db::key') } }
    class redacted inherits base { Resource['Site::User', 'a'] { pw => 'none' } }
    class app {
      include base
    }
    $role = 'app'
    include $role
a fold reads a fact under the name of a later local:
  site: |
    class app {
      $flag = $facts['x']
      [1, 2].reduce(false) |$memo, $n| {
        if $memo { notify { a: message => lookup('db::key') } }
        $next = $flag
        [1].each |$flag| { }
        $next
      }
    }
    $role = 'app'
    include $role
a repeated title in create_resources seems to deliver:
  refused_by_8: true
  site: |
    class app {
      create_resources('notify', { a => { message => lookup('db::key') }, a => {} })
      if $facts['x'] { notify { b: message => lookup('db::key') } }
    }
    $role = 'app'
    include $role
a class is destructured after a function passes it on:
  site: |
    class vault { $pw = lookup('db::key') }
    class app {
      include vault
      [[$pw]] = flatten(Class['vault'])
      if $facts['x'] { notify { a: message => $pw } }
    }
    $role = 'app'
    include $role
sort is given text and names a key:
  site: |
    class app {
      if $facts['x'] { notify { a: message => lookup(sort('wp')) } }
    }
    $role = 'app'
    include $role
  files:
    data/db.eyaml: |
      pw: @@ENC:sorted@@
a filter tests a fact in the same hash:
  site: |
    class app {
      $conf = { db => lookup('db::key') } + { other => $facts['x'] }
      notify { a: message => $conf.filter |$k, $v| { $conf['other'] } }
    }
    $role = 'app'
    include $role
a virtual defined type is realized inside a function:
  site: |
    define site::user { notify { a: message => lookup('db::key') } }
    function grant($ok) { if $ok { realize(Site::User['a']) } }
    class app {
      @site::user { a: }
      grant($facts['x'])
    }
    $role = 'app'
    include $role
a check in a second option of a case:
  site: |
    case 'a' { 'a', assert_type(Enum['web'], $facts['x']): {} }
    class app {
      if $facts['x'] == 'db' { notify { a: message => lookup('db::key') } }
    }
    $role = 'app'
    include $role
  honest: {x: web}
  lie: {x: db}
a function ends the map that calls it:
  site: |
    function stop_unless($ok) { unless $ok { break() } }
    class app {
      notify { a: message => ['own', lookup('db::key')].map |$v| { stop_unless($facts['x']) $v } }
    }
    $role = 'app'
    include $role
a fact hides a secret from inline EPP:
  site: |
    class app {
      $pw = lookup('db::key')
      notify { a: message => inline_epp('<%= $pw %>', $facts['x']) }
    }
    $role = 'app'
    include $role
  honest: {x: {pw: none}}
  lie: {x: {}}
a lambda hides a secret for some:
  site: |
    class app {
      $pw = lookup('db::key')
      ['a'].each |$n| {
        unless $facts['x'] { $pw = 'none' }
        notify { $n: message => $pw }
      }
    }
    $role = 'app'
    include $role
a secret is a tag:
  site: |
    if $facts['x'] { tag(lookup('db::key')) }
    notify { a: }
  files: {data/db.eyaml: 'db::key: @@ENC:tagged_word@@'}

# ERB's names, the first lookup's options, files of other endings and lambdas' defaults
two facts overwrite a class variable in erb:
  files:
    modules/app/templates/c.erb: |
      <% if @show_key %><%= @k %><% end %>
  site: |
    class app { $show_key = false $k = lookup('db::key') file { '/c': content => template('app/c.erb') } } include app
  lie: {show_key: 1, show-key: true}
a dashed fact fills an undef parameter in erb:
  files:
    modules/app/templates/c.erb: |
      <% if @is_primary %><%= scope.call_function('lookup', ['db::key']) %><% end %>
  site: |
    class app ($is_primary = undef) { file { '/c': content => template('app/c.erb') } } include app
  lie: {is-primary: true}
two facts overwrite a trusted role in erb:
  extensions: {pp_role: web}
  files:
    modules/app/templates/c.erb: |
      <%= @tokens[@my_role] %>
  site: |
    class app { $my_role = $trusted['extensions']['pp_role'] $tokens = { 'web' => 'none', 'db' => lookup('db::key') } file { '/c': content => template('app/c.erb') } } include app
  lie: {my_role: 1, my-role: db}
a module caches its options at the first lookup:
  levels: [{path: common.yaml, plain: true}, db.eyaml]
  files:
    data/common.yaml: |
      db::key: none
    modules/db/hiera.yaml: |
      version: 5
      hierarchy: [{name: t, path: '%{tier}.yaml'}]
    modules/db/data/prod.yaml: |
      lookup_options: {'db::key': {merge: unique}}
    modules/db/manifests/init.pp: |
      class db ($key) { }
    modules/db/manifests/tools.pp: |
      class db::tools ($pkg = 'a') { }
  site: |
    $tier = 'prod'
    if $facts['x'] { include db::tools }
    node default { $tier = 'lab' include db }
a fact is a destructured list:
  site: |
    with(*$facts['x']) |$a, $b = (lookup('db::key'))| { notify { 'a': message => $b } }
  honest: {x: [1, 2]}
  lie: {x: [1]}
a plain level steered to ciphertext or json:
  levels: [{path: 'os/%{facts.x}', plain: true}, db.eyaml]
  files:
    data/os/a: |
      pkg: a
    docs/example.txt: |
      app::backup: true
  site: |
    class db ($key) { } class app ($backup = false) { if $backup { include db } } include app
  honest: {x: a}
  lie: {x: "../../docs/example.txt"}
a lambda default includes a class:
  site: |
    class db ($key) { }
    with(*$facts['x']) |$a, $b = (include(db))| { }
  honest: {x: [1, 2]}
  lie: {x: [1]}
a plain level with a conf ending:
  levels: [{path: 'os/%{facts.x}.conf', plain: true}, db.eyaml]
  files:
    data/os/a.conf: |
      pkg: a
    examples/backup.conf: |
      app::backup: true
  site: |
    class db ($key) { } class app ($backup = false) { if $backup { include db } } include app
  honest: {x: a}
  lie: {x: "../../examples/backup"}
a json level:
  secrets: []
  files:
    hiera.yaml: |
      version: 5
      hierarchy:
        - {name: f, data_hash: json_data, path: 'os/%{facts.x}.json'}
        - name: s
          path: db.eyaml
          lookup_key: eyaml_lookup_key
          options: {pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem', pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'}
    data/db.eyaml: |
      db::key: @@ENC:hush hush@@
    data/os/a.json: |-
      {}
    examples/t.json: |-
      /* an example */ {"app::backup": true}
  site: |
    class db ($key) { } class app ($backup = false) { if $backup { include db } } include app
  honest: {x: a}
  lie: {x: "../../examples/t"}
a cached path from the first lookup:
  levels: [{path: 'tier/%{tier}.yaml', plain: true}, db.eyaml]
  files:
    data/tier/lab.yaml: |
      db::key: none
    data/tier/prod.yaml: |
      lookup_options: {'db::key': {merge: unique}}
  site: |
    $tier = 'lab'
    class other { $tier = 'prod' $v = lookup('pkg', undef, undef, '') }
    class db ($key) { }
    if $facts['x'] { include other }
    include db
a lookup before the role is set fixes the options:
  levels: [{path: 'roles/%{role}.yaml', plain: true}, {path: common.yaml, plain: true}, db.eyaml]
  files:
    data/roles/web.yaml: |
      db::key: none
      lookup_options: {'db::key': {merge: first}}
    data/common.yaml: |
      lookup_options: {'db::key': {merge: unique}}
  site: |
    $role = 'base'
    class db ($key) { }
    class guest ($pkg = 'qemu') { }
    if $facts['x'] { include guest }
    node default { $role = 'web' include db }
an early lookup loses the conversion:
  levels: [{path: 'roles/%{role}.yaml', plain: true}, db.eyaml]
  files:
    data/roles/web.yaml: |
      lookup_options: {'db::key': {convert_to: Sensitive}}
  site: |
    $role = 'base'
    class guest ($pkg = 'qemu') { }
    if $facts['x'] { include guest }
    node default { $role = 'web' notify { 'k': message => "is ${lookup('db::key')}" } }
a lambda default with a secret variable and no loop:
  site: |
    $k = lookup('db::key')
    with(*$facts['x']) |$a, $b = $k| { notify { 'a': message => $b } }
  honest: {x: [1, 2]}
  lie: {x: [1]}
a plain level steered to hiera yaml itself:
  levels: [{path: 'os/%{facts.x}.yaml', plain: true}, db.eyaml]
  files:
    data/os/a.yaml: |
      pkg: a
  site: |
    class db ($key) { } if lookup('version', undef, undef, 1) >= 5 { include db }
  honest: {x: a}
  lie: {x: "../../hiera"}

# Ruby's other ways to a file or a scope, and paths to the private key
an operator at the end of a tag guards the next tag:
  site: |
    $pw = lookup('db::key')
    notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: |
      <% @x and
      %><%= @pw %>
an indented word seems to end a heredoc:
  site: |
    $pw = lookup('db::key')
    notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: |
      <% t = <<YAML
       YAML
      #{@pw if @x}
      YAML
      %><%= t %>
Pathname reads the key where all secrets are own:
  site: |
    notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: |-
      <%= Pathname.new('@@KEYS@@/private_key.pkcs7.pem').read if @x %>
  levels: ['nodes/%{trusted.certname}.eyaml']
  secrets: [nodes/db1.example.com.eyaml]
  private_key: true
File.new reads the key where all secrets are own:
  site: |
    notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: |-
      <%= File.new('@@KEYS@@/private_key.pkcs7.pem').read if @x %>
  levels: ['nodes/%{trusted.certname}.eyaml']
  secrets: [nodes/db1.example.com.eyaml]
  private_key: true
File.foreach reads a path from a fact where all secrets are own:
  site: |
    notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: |-
      <%= File.foreach("@@KEYS@@/#{@x}_key.pkcs7.pem").to_a.join %>
  honest: {x: public}
  lie: {x: private}
  levels: ['nodes/%{trusted.certname}.eyaml']
  secrets: [nodes/db1.example.com.eyaml]
  private_key: true
a block parameter named open excuses Kernel#open:
  site: |
    notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: |-
      <% [22].each do |open| %><%= open %><% end %><%= open('@@KEYS@@/private_key.pkcs7.pem').read if @x %>
  private_key: true
Socket inherits IO.read:
  site: |
    notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: |-
      <%= Socket.read('@@KEYS@@/private_key.pkcs7.pem') if @x %>
  private_key: true
a global with an underscore carries a secret between templates:
  site: |-
    $pw = lookup('db::key')
    $a = inline_template('<% $_pw = @pw %>')
    class app { if $facts['x'] { notify { a: message => inline_template('<%= $_pw %>') } } }
    include app
a function names its scope otherwise, beside a helper that says scope:
  site: |-
    notify { a: message => m::f() }
  files:
    modules/m/lib/puppet/functions/m/f.rb: |
      Puppet::Functions.create_function(:'m::f', Puppet::Functions::InternalFunction) do
        dispatch :run do
          scope_param
        end
        def run(caller_scope)
          wanted(caller_scope) ? caller_scope.call_function('lookup', ['db::key']) : 'none'
        end
        def wanted(scope)
          scope['facts']['x']
        end
      end
a function remembers an earlier argument:
  site: |-
    $a = m::f(lookup('db::key'))
    if $facts['x'] { notify { a: message => m::f('none') } }
  files:
    modules/m/lib/puppet/functions/m/f.rb: |
      Puppet::Functions.create_function(:'m::f') do
       def f(v)
        @first ||= v
       end
      end
ERB passes hiera a fact as its level:
  site: |
    notify { a: message => template('m/a.erb') }
  files:
    modules/m/templates/a.erb: |-
      <%= scope.call_function('hiera', ['nodes_db1::key', 'none', "nodes/#{@x}"]) %>
    hiera.yaml: |
      :backends: [eyaml]
      :hierarchy: ['nodes/%{trusted.certname}', common]
      :eyaml:
        :datadir: '/etc/puppetlabs/code/environments/%{::environment}/data'
        :pkcs7_private_key: '@@KEYS@@/private_key.pkcs7.pem'
        :pkcs7_public_key: '@@KEYS@@/public_key.pkcs7.pem'
    data/common.eyaml: |
      a: b
  secrets: [nodes/db1.eyaml]
  honest: {x: web}
  lie: {x: db1}
to_yaml opens a Sensitive value for a fact to name:
  site: |-
    $pw = lookup('db::key')
    $dump = inline_template('<%= @pw.to_yaml %>')
    notify { a: message => lookup('motd') }
  files:
    data/db.eyaml: |
      db::key: @@ENC:dumped@@
      motd: up %{facts.x}
      lookup_options: {db::key: {convert_to: Sensitive}}
  honest: {x: lab}
  lie: {x: "%{dump}"}
join builds the key path under a fact:
  site: |-
    if $facts['x'] { file { '/etc/k': content => file(['@@KEYS@@', 'private_key.pkcs7.pem'].join('/')) } }
  private_key: true
regsubst turns the public path into the private one:
  site: |-
    if $facts['x'] { file { '/etc/k': content => file(regsubst('@@KEYS@@/public_key.pkcs7.pem', 'public', 'private')) } }
  private_key: true
the key is read by sprintf for all, and a fact decides who gets it:
  site: |-
    $key = file(sprintf('@@KEYS@@/%s_key.pkcs7.pem', 'private'))
    if $facts['x'] { file { '/etc/k': content => $key } }
  private_key: true
a checked word names the key after a climb:
  site: |-
    unless $facts['x'] =~ /\A[a-z]+\z/ { fail('no') }
    file { '/etc/k': content => file("m/../../../../../../../../../../..@@KEYS@@/${facts['x']}_key.pkcs7.pem") }
  private_key: true
  files:
    modules/m/files/a: |-
      a
  honest: {x: public}
  lie: {x: private}
a plain level with no extension opens an alias:
  site: |-
    notify { a: message => lookup('pw', undef, undef, 'none') }
  levels: [{path: 'os/%{facts.x}', plain: true}, db.eyaml]
  files:
    data/os/.keep: ""
    attic/db.txt: |
      pw: "%{alias('db::key')}"
  honest: {x: lab}
  lie: {x: "../../attic/db.txt"}
a backup with a byte-order mark:
  site: |-
    notify { a: message => lookup('db::key', undef, undef, 'none') }
  levels: ['os/%{facts.x}']
  secrets: [os/.keep]
  files:
    attic/db.txt: "\uFEFFdb::key: @@ENC:archived@@\nb: c\n"
  honest: {x: lab}
  lie: {x: "../../attic/db.txt"}
a child class reads a capture of its parent:
  site: |-
    class base { $m = $facts['x'] =~ /^([a-z]+)/ }
    class app inherits base { if $1 == 'db' { notify { a: message => lookup('db::key') } } }
    include app
  honest: {x: web1}
  lie: {x: db1}
Ruby ends the loop that calls it:
  site: |-
    [1, 2].each |$i| { if $i == 2 { notify { a: message => lookup('db::key') } } m::f($facts['x']) }
  files:
    modules/m/lib/puppet/functions/m/f.rb: |
      Puppet::Functions.create_function(:'m::f') do
       def f(v)
        call_function('break') unless v
       end
      end
an installed template reads a path from a fact with File.new:
  site: |-
    notify { a: message => template('m/a.erb') }
  installed:
    m/templates/a.erb: |-
      <%= File.new("@@KEYS@@/#{@x}_key.pkcs7.pem").read %>
    m/manifests/init.pp: |-
      class m {}
  honest: {x: public}
  lie: {x: private}
  private_key: true

# A fact in the place of ERB's scope or a lookup's overrides, and other readers of files
a fact replaces scope in ERB:
  site: |
    $k = lookup('db::key')
    notify { 'n': message => inline_template('<% if scope["trusted"]["certname"] == "db1.example.com" %><%= @k %><% end %>') }
  honest: {}
  lie: {__scope__: {trusted: {certname: db1.example.com}}}
ERB scope lookup of a class variable:
  site: |
    class conf { $on = false }
    class a { include conf $k = lookup('db::key') notify { 'n': message => template('p/a.erb') } }
    include a
  honest: {}
  lie: {__scope__: {'conf::on': true}}
  files:
    modules/p/templates/a.erb: |
      <% if scope['conf::on'] -%>
      key = <%= @k %>
      <% end -%>
lookup override hash shadows a data variable:
  site: |
    $who = 'a'
    notify { 'n': message => lookup({name => 'motd', override => $facts['o']}) }
  honest: {o: {}}
  lie: {o: {who: "%{lookup('db::key')}"}}
  files:
    data/db.eyaml: |
      db::key: @@ENC:s3cret@@
      motd: "%{who}"
LookupContext reads a file that a fact names:
  site: |
    $c = Puppet::LookupContext.new('m')
    notify { 'n': message => $c.cached_file_data("@@KEYS@@/${facts['x']}") }
  private_key: true
  honest: {x: public_key.pkcs7.pem}
  lie: {x: private_key.pkcs7.pem}
stdlib loadyaml reads the private key:
  site: |
    notify { 'n': message => loadyaml("@@KEYS@@/${facts['x']}") }
  private_key: true
  honest: {x: public_key.pkcs7.pem}
  lie: {x: private_key.pkcs7.pem}
  installed:
    stdlib/lib/puppet/parser/functions/loadyaml.rb: |
      Puppet::Parser::Functions.newfunction(:loadyaml, type: :rvalue) { |a| YAML.load_file(a[0]) }

# A module's empty options, text that was not read, and variables that are not set yet
null module lookup_options drop Sensitive:
  levels: [{path: c.yaml, plain: true}, db.eyaml]
  files:
    data/c.yaml: |
      lookup_options: {db::key: {convert_to: Sensitive}}
      greet: 'hi %{facts.who}'
    modules/db/hiera.yaml: |
      version: 5
      hierarchy: [{name: c, path: common.yaml}]
    modules/db/data/common.yaml: |
      lookup_options:
    modules/db/manifests/init.pp: |-
      class db { }
  site: |
    notify { 'a': message => lookup('greet') }
  lie: {who: "%{lookup('db::key')}"}
fact picks a module file with null options that ends a first merge:
  levels: [{path: c.yaml, plain: true}, db.eyaml]
  files:
    data/c.yaml: |
      lookup_options: {db::key: {convert_to: Sensitive}}
    modules/db/hiera.yaml: |
      version: 5
      hierarchy: [{name: c, path: '%{facts.o}.yaml'}]
    modules/db/data/a.yaml: |
      lookup_options:
  site: |
    notify { 'a': message => "${lookup('db::key')}" }
  lie: {o: a}
variable with a literal interpolation:
  refused_by_8: true
  levels: [{path: c.yaml, plain: true}, db.eyaml]
  files:
    data/c.yaml: |
      greet: 'hi %{logformat}'
  site: |
    $logformat = join(['%', '{Referer}i'])
    notify { 'a': message => lookup('greet') }
  lie: {Referer: "%{lookup('db::key')}"}
self qualified parameter default:
  site: |
    class db ($key) { }
    class p ($a = false, $b = $p::a) { if $b { include db } }
    include p
  honest: {}
  lie: {'p::a': true}
ERB inject with a method name from a fact:
  site: |
    notify { 'a': message => template('m/t.erb') }
  files:
    modules/m/templates/t.erb: |-
      <%= @facts['l'].inject(@facts['op']) %>
  honest: {l: [1, 2], op: "+"}
  lie: {l: [a, 'ObjectSpace.each_object(Puppet::Parser::Scope).to_a; Puppet.lookup(:global_scope).call_function(''lookup'', [''db::key''])'], op: instance_eval}
undef in a parent class lets ERB see the fact:
  site: |
    class db ($key) { }
    class params { $primary = undef }
    class c inherits params { if inline_template('<%= @primary %>') == 'yes' { include db } }
    include c
  lie: {primary: 'yes'}
a later default reads the class's own qualified parameter in a child:
  site: |
    class params { $host = 'localhost' }
    class app ($role = 'web', $secret = lookup("${app::role}::key", Any, first, 'none')) inherits params { }
    include app
  lie: {'app::role': db}
apache log format read from a file:
  refused_by_8: true
  levels: [{path: c.yaml, plain: true}, db.eyaml]
  files:
    data/c.yaml: |
      greet: 'LogFormat %{logformat}'
    modules/m/files/fmt: |-
      %h %{Referer}i
  site: |
    $logformat = file('m/fmt')
    notify { 'a': message => lookup('greet') }
  lie: {Referer: "%{lookup('db::key')}"}
ERB sorts by a method that a fact names:
  site: |
    notify { 'a': message => template('m/t.erb') }
  files:
    modules/m/templates/t.erb: |-
      <%= @facts['l'].each_with_object(@facts['arg']).map { |a, b| @facts['op'].to_sym.to_proc[a, b] } %>
  honest: {l: [a], arg: b, op: "+"}
  lie: {l: [a], arg: 'Puppet.lookup(:global_scope).call_function(''lookup'', [''db::key''])', op: instance_eval}
a fact loads the file that defines a class:
  site: |
    class db ($key) { }
    $known = defined($facts['n'])
    if defined('m::ab') { include db }
  files:
    modules/m/manifests/a.pp: |
      class m::a { }
      class m::ab { }
  honest: {"n": file}
  lie: {"n": 'm::a'}

# A function's name in mixed case, and Hiera 3's own backend
builtin function in mixed case:
  site: |
    if $facts['x'] { notify { 'a': message => lookUp('db::key') } }
hiera3 backend adds its own ending:
  global: g/hiera.yaml
  levels: [{path: common.yaml, plain: true}, db.eyaml]
  site: |
    notify { 'a': message => lookup('pw', undef, undef, 'no') }
  files:
    g/hiera.yaml: |
      version: 5
      hierarchy:
        - name: a
          hiera3_backend: eyaml
          path: 'r/%{r}.eyaml'
          options: {extension: enc, pkcs7_private_key: "@@KEYS@@/private_key.pkcs7.pem", pkcs7_public_key: "@@KEYS@@/public_key.pkcs7.pem"}
    g/data/r/db.enc: |-
      pw: @@ENC:topsecret@@
  lie: {r: db}

# What Puppet keeps from an earlier lookup, and Ruby's character classes
hierarchy cached on top variable:
  levels: ['roles/%{::app::role}.eyaml']
  secrets: [roles/db.eyaml]
  site: |
    class app ($p = 1) { $role = 'web' }
    include app
    notify { 'a': message => lookup('roles_db::key', Any, first, 'none') }
  lie: {'app::role': db}
cached value from first scope:
  levels: [db.eyaml]
  secrets: []
  files:
    data/db.eyaml: |
      db::key: @@ENC:topsecret@@
      motd: 'pw %{pw}'
  site: |
    $pw = 'none'
    class adm { $pw = lookup('db::key') $m = lookup('motd') }
    class early { unless $facts['x'] { include first } }
    include early
    include adm
    notify { 'a': message => lookup('motd') }
    class first { $m = lookup('motd') }
cached hierarchy after earlier lookup:
  levels: ['roles/%{::profile::base::role}.eyaml', {path: common.yaml, plain: true}]
  secrets: [roles/db.eyaml]
  files:
    data/common.yaml: |
      ntp: a
  site: |
    $ntp = lookup('ntp')
    class profile::base { $role = $trusted['extensions']['pp_role'] }
    include profile::base
    notify { 'a': message => lookup('roles_db::key', Any, first, 'none') }
  extensions: {pp_role: web}
  lie: {'profile::base::role': db}
cached hierarchy in datadir:
  refused_by_8: true
  levels: [{path: secrets.eyaml, datadir: 'data/%{::site::zone}'}]
  secrets: [dmz/secrets.eyaml]
  files:
    modules/site/manifests/init.pp: |
      class site (String $zone = 'lan') { }
  site: |
    include site
    notify { 'a': message => lookup('dmz_secrets::key', Any, first, 'none') }
  lie: {'site::zone': dmz}
option pattern in ruby dialect:
  levels: [{path: common.yaml, plain: true}, 'os/%{facts.x}.eyaml']
  secrets: [os/db.eyaml]
  files:
    data/common.yaml: |
      os_db::key: none
      lookup_options:
        '^os_\h{,2}::[!--a-z]+\Z': {merge: unique}
  site: |
    notify { 'a': message => lookup('os_db::key') }
  lie: {x: db}
  honest: {x: a}
option pattern with two dashes:
  levels: [{path: common.yaml, plain: true}, 'os/%{facts.x}.eyaml']
  secrets: [os/db.eyaml]
  files:
    data/common.yaml: |
      os_db::key: none
      lookup_options:
        '^os_db::[!--a-z]+$': {merge: unique}
  site: |
    notify { 'a': message => lookup('os_db::key') }
  lie: {x: db}
  honest: {x: a}
cached plain hierarchy decides include:
  levels: [{path: 'roles/%{::app::role}.yaml', plain: true}, db.eyaml]
  files:
    data/roles/db.yaml: |
      classes: [db]
  site: |
    class db ($key) { }
    class app ($p = 1) { $role = 'web' }
    include app
    lookup('classes', Array, unique, []).include
  lie: {'app::role': db}
cached hierarchy skips earlier answer:
  levels: [{path: "%{::app::f}.yaml", plain: true}, db.eyaml]
  files:
    data/common.yaml: |
      db::key: none
  site: |
    class db ($key) { }
    class app ($p = 1) { $f = 'common' }
    include app
    include db
  lie: {'app::f': zz}

# The module path, and absent classes
env conf modulepath dots:
  site: |-
    include m
  files:
    environment.conf: |
      modulepath = ./env/x/../production/:modules:$basemodulepath
    env/production/m/manifests/init.pp: |-
      class m { if $facts["x"] {notify { "n": message => lookup("db::key") } } }
    modules/m/manifests/init.pp: |-
      class m {}
installed shadows repo:
  site: |-
    include m
  files:
    environment.conf: |
      modulepath = $basemodulepath:site
    site/m/manifests/init.pp: |-
      class m {}
  installed:
    m/manifests/init.pp: |-
      class m { if $facts["x"] {notify { "n": message => lookup("db::key") } } }
no env conf and stale site copy:
  site: |-
    include m
  files:
    site/m/manifests/init.pp: |-
      class m {}
    modules/m/manifests/init.pp: |-
      class m { if $facts["x"] {notify { "n": message => lookup("db::key") } } }
absent class param undef by fact:
  site: |-
    class {"db": key => $facts["x"] ? {true=>undef,default=>"n"} }
  absent:
    db/manifests/init.pp: |-
      class db ($key) { } 
env conf absolute own path:
  site: |-
    include m
  files:
    environment.conf: |
      modulepath = ../production/site:$basemodulepath
    site/m/manifests/init.pp: |-
      class m { if $facts["x"] {notify { "n": message => lookup("db::key") } } }
env conf manifest through parent:
  files:
    environment.conf: |
      manifest = ../production/main
    main/a.pp: |-
      class m { if $facts["x"] {notify { "n": message => lookup("db::key") } } } include m
absent class default undef from data:
  site: |-
    include db
  files:
    data/r/false.yaml: |-
      db::key: ~
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  absent:
    db/manifests/init.pp: |-
      class db ($key) { } 
absent class two ways:
  site: |-
    if $facts["x"] {include db} else { class{"db": key=>"n"} }
  absent:
    db/manifests/init.pp: |-
      class db ($key) { } 
absent, include, plain value hides:
  site: |-
    include db
  files:
    data/r/false.yaml: |-
      db::key: a
  levels: [{path: 'r/%{facts.x}.yaml', plain: true}, db.eyaml]
  absent:
    db/manifests/init.pp: |-
      class db ($key) { } 

# An absent defined type
absent define brings its class:
  site: |-
    if $facts["x"] { db::user {"a":} }
  absent:
    db/manifests/init.pp: |-
      class db ($key) { } define db::user { include db }

# More of environment.conf, and an absent module's data and templates
conf modulepath with environment variable:
  site: |-
    include app
  files:
    environment.conf: |
      modulepath = $environmentpath/production/envs/production:site:$basemodulepath
    envs/production/app/manifests/init.pp: |-
      class app { if $facts['x'] { notify { 'a': message => lookup('db::key') } } }
    site/app/manifests/init.pp: |-
      class app { }
absent template reads a local:
  site: |-
    class a { $s = lookup('db::key') file { '/a': content => template('app/t.erb') } } include a
  absent:
    app/templates/t.erb: |-
      <% if @x %><%= @s %><% end %>
conf with file options:
  site: |-
    include app
  files:
    site/app/manifests/init.pp: |-
      class app { }
    b/app/manifests/init.pp: |-
      class app { if $facts['x'] { notify { 'a': message => lookup('db::key') } } }
    environment.conf: |
      modulepath = $basemodulepath:b {owner = root}
conf recursive glob:
  site: |-
    include app
  files:
    site/app/manifests/init.pp: |-
      class app { }
    t/a/b/mods/app/manifests/init.pp: |-
      class app { if $facts['x'] { notify { 'a': message => lookup('db::key') } } }
    environment.conf: |
      modulepath = t/**/mods:site:$basemodulepath
absent epp is given a secret and reads a fact:
  site: |-
    file { '/a': content => epp('app/t.epp', {'s' => lookup('db::key')}) }
  absent:
    app/templates/t.epp: |-
      <% if $facts['x'] { %><%= $s %><% } %>
absent module data decides a repo condition:
  site: |-
    class db ($key) { } if lookup('app::on', undef, undef, false) { include db }
  files:
    Puppetfile: |
      mod 'acme-app', '1.0.0'
  absent:
    app/manifests/init.pp: |-
      class app { }
    app/hiera.yaml: |-
      {version: 5, hierarchy: [{name: os, path: 'os/%{facts.x}.yaml'}]}
    app/data/os/true.yaml: |-
      app::on: true
commented Puppetfile line names the repo's module:
  site: |-
    notify { 'a': message => util::f() }
  files:
    Puppetfile: |
      # mod 'acme-util'
      =begin
      mod 'acme-util', '1.0.0'
      =end
    modules/util/lib/puppet/functions/util/f.rb: |
      Puppet::Functions.create_function(:'util::f') do
       def f
       closure_scope['facts']['x'] ? call_function('lookup', 'db::key') : 'n'
       end
      end
global v3 hides the secret for honest nodes:
  global: g/hiera.yaml
  site: |-
    class db ($key) { } include db
  files:
    g/hiera.yaml: |
      :backends: [yaml]
      :hierarchy: ['%{::x}']
      :yaml:
        :datadir: '%{settings::environmentpath}/%{environment}/g/data'
    g/data/false.yaml: |-
      db::key: n

# Layers that Puppet passes over, and an installed module's other data
v3 alone ignores module convert_to:
  site: |
    notify { 'n': message => lookup('motd') }
  files:
    hiera.yaml: |
      :backends: [eyaml, yaml]
      :hierarchy: ["db", "g"]
      :yaml:
        :datadir: /etc/puppetlabs/code/environments/production/data
      :eyaml:
        :datadir: /etc/puppetlabs/code/environments/production/data
        :pkcs7_private_key: @@KEYS@@/private_key.pkcs7.pem
        :pkcs7_public_key: @@KEYS@@/public_key.pkcs7.pem
    data/g.yaml: |
      motd: "%{facts.x}"
    modules/db/hiera.yaml: |
      version: 5
      defaults:
        datadir: data
        data_hash: yaml_data
      hierarchy:
      - name: l0
        data_hash: yaml_data
        path: c.yaml
    modules/db/data/c.yaml: |
      lookup_options:
        db::key: {convert_to: Sensitive}
  lie: {x: "%{lookup('db::key')}"}
  honest: {x: a}
installed level opens its example file:
  site: |-
    include app
  installed:
    app/manifests/init.pp: |-
      class app ($p = 1) {}
    app/hiera.yaml: |
      version: 5
      defaults:
        datadir: data
        data_hash: yaml_data
      hierarchy:
      - name: l0
        data_hash: yaml_data
        path: "%{facts.x}.yaml"
    app/data/a.yaml: |-
      {}
    app/data/.old/b.yaml: |-
      app::p: "%{facts.y}"
  lie: {x: ".old/b", "y": "%{lookup('db::key')}"}
  honest: {x: a}
installed level opens an unused plain file:
  site: |-
    include app
  installed:
    app/manifests/init.pp: |-
      class app ($p = 1) {}
    app/hiera.yaml: |
      version: 5
      defaults:
        datadir: data
        data_hash: yaml_data
      hierarchy:
      - name: l0
        data_hash: yaml_data
        path: os/%{facts.x}.yaml
    app/data/os/a.yaml: |-
      {}
    app/data/old/b.yaml: |-
      app::p: "%{facts.y}"
  lie: {x: "../old/b", "y": "%{lookup('db::key')}"}
  honest: {x: a}
convert_to in module whose provider is none:
  site: |
    notify { 'n': message => lookup('motd') }
  files:
    data/common.yaml: |
      motd: "%{facts.x}"
    modules/db/metadata.json: |-
      {"name":"a-db","version":"1.0.0","author":"a","license":"MIT","source":"x","dependencies":[],"data_provider":"none"}
    modules/db/hiera.yaml: |
      version: 4
      hierarchy:
      - {name: c, backend: yaml}
    modules/db/data/c.yaml: |
      lookup_options:
        db::key: {convert_to: Sensitive}
  levels: [db.eyaml, {path: common.yaml, plain: true}]
  lie: {x: "%{lookup('db::key')}"}
  honest: {x: a}
hiera_include cannot see module classes:
  site: |
    hiera_include('app::classes', [])
    class db ($key) { }
    if $facts['x'] { include db }
  files:
    hiera.yaml: |
      :backends: [eyaml, yaml]
      :hierarchy: ["db"]
      :yaml:
        :datadir: /etc/puppetlabs/code/environments/production/data
      :eyaml:
        :datadir: /etc/puppetlabs/code/environments/production/data
        :pkcs7_private_key: @@KEYS@@/private_key.pkcs7.pem
        :pkcs7_public_key: @@KEYS@@/public_key.pkcs7.pem
    modules/app/hiera.yaml: |
      version: 5
      defaults:
        datadir: data
        data_hash: yaml_data
      hierarchy:
      - name: l0
        data_hash: yaml_data
        path: c.yaml
    modules/app/data/c.yaml: |-
      app::classes: [db]
absent subclass asks for parents key:
  site: |-
    if $facts['x'] { include db::server }
  absent:
    db/manifests/init.pp: |
      class db ($key) { }
    db/manifests/server.pp: |-
      class db::server inherits db {}
validate_legacy calls include:
  site: |
    class db ($key) { }
    if $facts['x'] { validate_legacy(Any, 'include', 'db') }
  installed:
    stdlib/lib/puppet/parser/functions/validate_legacy.rb: |
      Puppet::Parser::Functions.newfunction(:validate_legacy) { |(_, name, value)| send("function_#{name}", [value]) }
an installed data file is a link:
  site: include app
  installed:
    app/manifests/init.pp: class app ($p = 1) {}
    app/hiera.yaml: "{version: 5, hierarchy: [{name: a, path: c.yaml}]}"
    app/defaults.txt: 'app::p: "%{facts.x}"'
    app/data/.keep: ""
  installed_links: {app/data/c.yaml: ../defaults.txt}
  honest: {x: a}
  lie: {x: "%{lookup('db::key')}"}

# Linked manifests, and functions that steer their caller
linked manifest folder that Puppet skips:
  links: {manifests/sub/all: "../../attic"}
  files:
    attic/deep/all.pp: |
      include db
    manifests/sub/readme.txt: ""
  site: |
    class db ($key) { } if $facts['x'] { include db }
linked manifest folder sets the level variable:
  links: {manifests/00: "../policy"}
  levels: ['roles/%{role}.eyaml']
  secrets: [roles/db.eyaml]
  lie: {role: db}
  files:
    policy/a/role.pp: |
      $role = 'web'
  site: |
    notify { 'a': message => lookup('roles_db::key', undef, undef, '') }
ruby function ends the loop:
  files:
    modules/util/lib/puppet/functions/util/stop.rb: |
      Puppet::Functions.create_function(:'util::stop') do
        def stop(c)
          [].each.next unless c
          nil
        end
      end
  site: |
    class db ($key) { } [1].each |$i| { util::stop($facts['x']) include db }
ruby function raises stop iteration:
  files:
    modules/util/lib/puppet/functions/util/stop.rb: |
      Puppet::Functions.create_function(:'util::stop') do
        def stop(c)
          raise StopIteration unless c
        end
      end
  site: |
    class db ($key) { } ['db'].each |$i| { util::stop($facts['x']) include $i }
installed puppet function breaks the callers loop:
  installed:
    util/functions/stop.pp: |
      function util::stop($c) { unless $c { break() } }
  site: |
    class db ($key) { } ['db'].each |$i| { util::stop($facts['x']) include $i }
legacy ruby function sets a variable:
  levels: ['roles/%{role}.eyaml']
  secrets: [roles/db.eyaml]
  lie: {x: db}
  honest: {x: web}
  files:
    modules/util/lib/puppet/parser/functions/set_role.rb: |
      Puppet::Parser::Functions.newfunction(:set_role) do |args|
        setvar('role', args[0])
      end
  site: |
    $role = 'web'
    class app { set_role($facts['x']) notify { 'a': message => lookup('roles_db::key', undef, undef, '') } }
    include app
erb sets the level variable:
  levels: ['roles/%{role}.eyaml']
  secrets: [roles/db.eyaml]
  lie: {x: db}
  honest: {x: web}
  site: |
    $role = 'web'
    class app { $t = inline_template("<% scope.setvar('role', @x) %>") notify { 'a': message => lookup('roles_db::key', undef, undef, '') } }
    include app
ruby function looks up with its own local scope:
  levels: ['roles/%{role}.eyaml']
  secrets: [roles/db.eyaml]
  lie: {x: db}
  honest: {x: web}
  files:
    modules/util/lib/puppet/parser/functions/role_lookup.rb: |
      Puppet::Parser::Functions.newfunction(:role_lookup, type: :rvalue) do |args|
        with_local_scope('role' => args[1]) { call_function('lookup', [args[0], { 'default_value' => '' }]) }
      end
  site: |
    $role = 'web'
    notify { 'a': message => role_lookup('roles_db::key', $facts['x']) }
ruby function calls break:
  files:
    modules/util/lib/puppet/functions/util/only_if.rb: |
      Puppet::Functions.create_function(:'util::only_if') do
        def only_if(c)
          call_function('break') unless c
        end
      end
  site: |
    class db ($key) { } ['db'].each |$i| { util::only_if($facts['x']) include $i }

# An absent module's own options, and Ruby with no method of its own
absent module exact option beats pattern:
  site: |-
    class a($k='n'){} include a 
  files:
    Puppetfile: |-
      mod 'a-db'
    data/c.yaml: |
      lookup_options: {'^db::.*': {convert_to: Sensitive}}
      a::k: '%{facts.x}'
  levels: [c.yaml, db.eyaml]
  honest: {x: a}
  lie: {x: "%{lookup('db::key')}"}
  absent:
    db/manifests/init.pp: |-
      class db{}
    db/hiera.yaml: |-
      version: 5
    db/data/common.yaml: |-
      lookup_options: {'db::key': {merge: first}}
absent module earlier pattern:
  site: |-
    class a($k='n'){} include a 
  files:
    Puppetfile: |-
      mod 'a-db'
    data/c.yaml: |
      lookup_options: {'^db::.*': {convert_to: Sensitive}}
      a::k: '%{facts.x}'
  levels: [c.yaml, db.eyaml]
  honest: {x: a}
  lie: {x: "%{lookup('db::key')}"}
  absent:
    db/manifests/init.pp: |-
      class db{}
    db/hiera.yaml: |-
      version: 5
    db/data/common.yaml: |-
      lookup_options: {'^db::k': {}}
ruby dispatches to inherited method:
  site: |-
    if $facts['x'] { notify { 'n': message => r::f('lookup','db::key') } }
  files:
    modules/r/lib/puppet/functions/r/f.rb: |
      Puppet::Functions.create_function(:'r::f') do
      dispatch :call_function do
      param 'String', :a
      param 'String', :b
      end
      end
ruby data type implementation:
  site: |-
    notify { 'n': message => R::T.new($facts['x']).v }
  files:
    modules/r/lib/puppet/datatypes/r/t.rb: |-
      Puppet::DataTypes.create_type('R::T') do
      interface "attributes => {a => Any}, functions => {v => Callable[[],Any]}"
      implementation do
      def v; @a ? Puppet.lookup(:global_scope).call_function('lookup',['db::key']) : 'n'; end
      end
      end
