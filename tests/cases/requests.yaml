# Whether a fact decides that a node asks for a secret which its own hierarchy holds.

both branches declare the class:
  levels: [common.eyaml]
  site: |
    class common (String $key) { }
    if $facts['big'] { include common } else { include common }
  secrets: [common.eyaml]
  verdict: safe

the other branches fail:
  levels: [common.eyaml]
  site: |
    class common (String $key) { }
    case $facts['kernel'] { 'Linux': { include common } default: { fail('unsupported') } }
  secrets: [common.eyaml]
  verdict: safe

an ordinary node has what another may lack:
  levels: [common.eyaml]
  site: |
    class common (String $key) { }
    if $facts['kernel'] == 'Linux' { include common }
  secrets: [common.eyaml]
  verdict: undecided
  fires: [undecided-level]

a secret beside a fact is not picked by it:
  levels: [common.eyaml]
  site: |
    $password = lookup('common::key')
    file { "/etc/${facts['hostname']}": content => epp('app/a.epp', { 'pw' => $password, 'host' => $facts['fqdn'] }) }
    file { '/etc/b': content => template('app/b.erb') }
  files:
    modules/app/templates/a.epp: "<%= $pw %><% if $host { %><%= $host %><% } %>"
    modules/app/templates/b.erb: "<%= @password %><% if @fqdn %><%= @fqdn.upcase %><% end %>"
  secrets: [common.eyaml]
  verdict: safe

a fact decides whether a looked-up secret is used:
  levels: [common.eyaml]
  site: |
    $password = lookup('common::key')
    if $facts['primary'] { file { '/etc/a': content => $password } }
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}

a fact decides inside an EPP template:
  levels: [common.eyaml]
  site: "file { '/etc/a': content => epp('app/a.epp', { 'pw' => lookup('common::key') }) }"
  files: {modules/app/templates/a.epp: "<% if $facts['debug'] { %><%= $pw %><% } %>"}
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}

a fact decides inside an ERB template:
  levels: [common.eyaml]
  site: |
    $pw = lookup('common::key')
    file { '/etc/a': content => template('app/a.erb') }
  files: {modules/app/templates/a.erb: "<% if @debug %><%= @pw %><% end %>"}
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}

a fact lists the titles of a defined type:
  levels: [common.eyaml]
  site: |
    define app { file { "/etc/${title}": content => lookup('common::key') } }
    app { pick($facts['apps'], []): }
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}

a fact realises a virtual resource:
  levels: [common.eyaml]
  site: |
    @file { '/etc/a': content => lookup('common::key') }
    if $facts['primary'] { realize(File['/etc/a']) }
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}

a fact gets past an early return:
  levels: [common.eyaml]
  site: |
    class common (String $key) { }
    class base {
      unless $facts['primary'] { return() }
      include common
    }
    include base
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}

a fact gets past a file that hides the secret:
  levels: [{path: "os/%{facts.kernel}.yaml", plain: true}, common.eyaml]
  site: |
    class common (String $key) { }
    include common
  files: {data/os/Linux.yaml: "common::key: none"}
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}

a fact names the variable:
  levels: [common.eyaml]
  site: |
    $pw_db = lookup('common::key')
    $pw_ = 'none'
    notify { 'a': message => getvar("pw_${facts['app']}") }
  secrets: [common.eyaml]
  verdict: undecided

a borrowed list of classes asks for a shared secret:
  levels: [common.eyaml, {path: "n/%{trusted.certname}.yaml", plain: true}, {path: "os/%{facts.kernel}.yaml", plain: true}]
  site: |
    class common (String $key) { }
    lookup('classes', Array, 'unique', []).include
  files: {data/n/db1.yaml: "classes: [common]", data/os/Linux.yaml: "shell: sh"}
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}

a borrowed list of classes gains nothing where the role has its own secrets:
  levels:
    - r/%{trusted.extensions.pp_role}.eyaml
    - n/%{trusted.certname}.eyaml
    - {path: "r/%{trusted.extensions.pp_role}.yaml", plain: true}
    - {path: "os/%{facts.kernel}.yaml", plain: true}
  site: |
    class r_db (String $key = 'none') { }
    class n_db1 (String $key = 'none') { }
    lookup('classes', Array, 'unique', []).each |$class| { include $class }
  files: {data/r/db.yaml: "classes: [r_db]", data/os/Linux.yaml: "classes: [n_db1]"}
  secrets: [r/db.eyaml, n/db1.eyaml]
  verdict: safe

the certificate names the role class:
  levels: [common.eyaml]
  site: if $trusted['extensions']['pp_role'] { include "role::${trusted['extensions']['pp_role']}" }
  secrets: [common.eyaml]
  files:
    modules/role/manifests/db.pp: class role::db { include common }
    modules/common/manifests/init.pp: class common (String $key) { }
  verdict: safe

a class that is not here asks for its own keys:
  levels: [common.eyaml]
  site: if $facts['primary'] { include common }
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}
  unconfirmed: the class does not exist

a fact is part of an ERB template's text:
  levels: [common.eyaml]
  site: "notify { 'a': message => inline_template(\"up ${facts['hostname']}\") }"
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}
  fires: [template-injection]

a template in single quotes injects nothing:
  levels: [common.eyaml]
  site: "notify { 'a': message => inline_epp('up <%= $facts[hostname] %>') }"
  secrets: [common.eyaml]
  verdict: safe
  quiet: [template-injection]

a checked fact injects nothing:
  levels: [common.eyaml, {path: all.yaml, plain: true}]
  site: |
    assert_type(Pattern[/\A[a-z0-9]+\z/], $facts['hostname'])
    notify { lookup('motd'): }
  files: {data/all.yaml: "motd: 'up %{facts.hostname}'"}
  secrets: [common.eyaml]
  verdict: safe

a fact leads to the private key:
  levels: [common.eyaml]
  site: "if $facts['cert'] { notify { 'a': message => file(\"app/${facts['cert']}.pem\") } }"
  secrets: [common.eyaml]
  verdict: undecided

a node that compiles its own catalog gains nothing:
  levels: ["r/%{facts.role}.eyaml"]
  files: {.eyaml/repo.yaml: "masterless: true"}
  secrets: [r/db.eyaml]
  verdict: safe
  quiet: [spoofable-level, fragile-level]
  unconfirmed: there is no server

no fact overwrites what a template reads with lookupvar:
  levels: [common.eyaml]
  site: |
    class app {
      $is_primary = $trusted['certname'] == 'db1.example.com'
      $pw = lookup('common::key')
      notify { a: message => inline_template("<% if scope.lookupvar('is_primary') %><%= @pw %><% end %>") }
    }
    include app
  secrets: [common.eyaml]
  verdict: safe

ERB that reads the environment or a socket's address reads no key:
  levels: ["n/%{trusted.certname}.eyaml"]
  site: |
    notify { a: message => inline_template("<%= ENV['HOME'] %><%= Socket.gethostname if false %>") }
  secrets: [n/db1.example.com.eyaml]
  verdict: safe
