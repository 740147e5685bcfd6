# Variables that code assigns.

every branch assigns from the certificate:
  levels: ["r/%{::role}.eyaml"]
  site: |
    case $trusted['certname'] {
      /^(db|web)\d/: { $role = $1 }
      default: { $role = split($trusted['hostname'], '-')[0].downcase }
    }
  secrets: [r/db.eyaml]
  trust: [trusted]

an if without else leaves the fact:
  levels: ["r/%{::role}.eyaml"]
  site: if $trusted['extensions']['pp_role'] { $role = $trusted['extensions']['pp_role'] }
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

unless defined leaves the fact:
  levels: ["r/%{role}.eyaml"]
  site: unless defined('$role') { $role = 'base' }
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

failing when the name is defined is safe:
  levels: ["r/%{role}.eyaml"]
  site: |
    if defined('$role') { fail('no role fact, please') }
    else { $role = $trusted['extensions']['pp_role'] }
  secrets: [r/db.eyaml]
  trust: [trusted]

failing when the extension is absent is safe:
  levels: ["r/%{role}.eyaml"]
  site: |
    if $trusted['extensions']['pp_role'] { $role = $trusted['extensions']['pp_role'] }
    else { fail('no role') }
  secrets: [r/db.eyaml]
  trust: [trusted]

an assignment in a lambda is local:
  levels: ["r/%{role}.eyaml"]
  site: "with(1) |$x| { $role = 'base' }"
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

an assignment after the lookup still bars the fact:
  levels: ["r/%{role}.eyaml"]
  site: |
    notice(lookup('r_db::key', undef, undef, 'none'))
    $role = 'base'
  secrets: [r/db.eyaml]
  trust: [trusted]

top scope runs first wherever it is written:
  levels: ["r/%{role}.eyaml"]
  site: |
    node default { notice(lookup('r_db::key', undef, undef, 'none')) }
    $role = $trusted['extensions']['pp_role']
  secrets: [r/db.eyaml]
  trust: [trusted]

copying a fact to its own name always fails:
  levels: ["r/%{role}.eyaml"]
  site: $role = $facts['role']
  secrets: [r/db.eyaml]
  trust: [trusted]

every node block assigns the variable:
  levels: ["r/%{role}.eyaml"]
  site: |
    node 'db1.example.com' { $role = 'db' }
    node /^(mail)\d/ { $role = $1 }
    node default { $role = undef }
  secrets: [r/db.eyaml]
  trust: [trusted]

one node block omits the variable:
  levels: ["r/%{role}.eyaml"]
  site: |
    node 'db1.example.com' { $role = 'db' }
    node 'web1.example.com' { }
    node default { $role = 'base' }
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct web1.example.com}

with no default block the liar needs a name:
  levels: ["r/%{facts.role}.eyaml"]
  site: node /^web\d+\.example\.com$/ { }
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct web1.example.com}

a class at top scope does not see node scope:
  levels: ["r/%{role}.eyaml"]
  site: |
    class r_db (String $key = 'none') { notify { $key: } }
    include r_db
    node default { $role = 'base' }
  secrets: [r/db.eyaml, r/mail.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

a lookup before the assignment in a node block sees the fact:
  levels: ["r/%{role}.eyaml"]
  site: |
    node default {
      notify { lookup('r_db::key', undef, undef, 'none'): }
      $role = 'base'
    }
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

a node block can take the variable from a fact:
  levels: ["r/%{role}.eyaml"]
  site: node default { $role = $facts['role'] }
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

a class variable is safe once its class has run:
  levels: ["z/%{zone::id}.eyaml"]
  site: |
    class zone { $id = $trusted['extensions']['pp_zone'] }
    include zone
    node default { }
  secrets: [z/pci.eyaml]
  trust: [trusted]

a class variable is a fact in its own parameter lookups:
  levels: ["z/%{z_pci::id}.eyaml"]
  site: |
    class z_pci (String $key = 'none') { $id = 'lab' notify { $key: } }
    include z_pci
  secrets: [z/pci.eyaml]
  trust: [untrusted]
  exposed: {z/pci.eyaml: direct}

a class's local variable does not reach the hierarchy:
  levels: ["z/%{id}.eyaml"]
  site: |
    class zone { $id = 'lab' }
    include zone
  secrets: [z/pci.eyaml]
  trust: [untrusted]
  exposed: {z/pci.eyaml: direct}

a capture takes part of a fact:
  levels: ["r/%{role}.eyaml"]
  site: if $facts['hostname'] =~ /^([a-z]+)\d+$/ { $role = $1 } else { $role = 'base' }
  secrets: [r/db.eyaml, n/other.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: derived}

regsubst takes part of clientcert:
  levels: ["r/%{role}.eyaml"]
  site: $role = regsubst($clientcert, '^([a-z]+)\d+\..*$', '\1')
  secrets: [r/db.eyaml, n/other.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: derived, n/other.eyaml: traversal}

stripping slashes stops traversal:
  levels: ["r/%{role}.eyaml"]
  site: $role = regsubst(pick($facts['wanted'], 'base'), /[^a-z]/, '', 'G')
  secrets: [r/db.eyaml, n/other.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: derived}

two variables come from one split fact:
  levels: ["%{stage}/%{role}.eyaml"]
  site: |
    $parts = $facts['hostname'].split('-')
    [$stage, $role] = [$parts[0], $parts[1]]
  secrets: [prod/db.eyaml]
  trust: [untrusted]
  exposed: {prod/db.eyaml: derived}

a check that fails the run stops traversal:
  levels: ["r/%{facts.role}.eyaml"]
  site: unless $facts['role'] in [undef, 'db', 'web'] { fail('no such role') }
  secrets: [r/db.eyaml, r/vault.eyaml, n/other.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

a proof passes the manifest's other checks:
  levels: ["r/%{facts.role}.eyaml"]
  site: |
    case $facts['rack'] { 'a1', 'a2': { } default: { fail('unknown rack') } }
    assert_type(Pattern[/\A[a-z]+\z/], $facts['role'])
  secrets: [r/db.eyaml, n/other.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

a table indexed by a fact gives only its values:
  levels: ["s/%{region}.eyaml"]
  site: |
    $regions = { 'ams' => 'eu', 'sfo' => 'us' }
    $region = $regions[$facts['dc']]
  secrets: [s/eu.eyaml, s/us.eyaml, s/cn.eyaml]
  trust: [untrusted]
  exposed: {s/eu.eyaml: derived, s/us.eyaml: derived}

conditions on several facts pick a literal:
  levels: ["t/%{tier}.eyaml"]
  site: |
    if $facts['is_virtual'] and $facts['cpus'] > 8 { $tier = 'big' }
    elsif $facts['kernel'] != 'Linux' or $facts['rack'] == 'lab' { $tier = 'lab' }
    else { $tier = 'prod' }
  secrets: [t/big.eyaml, t/lab.eyaml, t/prod.eyaml, t/pci.eyaml]
  trust: [untrusted]
  exposed: {t/big.eyaml: derived, t/lab.eyaml: derived, t/prod.eyaml: derived}

a fact that leads to the same literal has no say:
  levels: ["t/%{tier}.eyaml"]
  site: if $facts['big'] { $tier = 'dev' } else { $tier = 'dev' }
  secrets: [t/prod.eyaml]
  trust: [trusted]

a string puts text round a fact:
  levels: ["r/%{role}.eyaml"]
  site: $role = "${downcase(fact('app.kind'))}-server"
  secrets: [r/db-server.eyaml, r/db.eyaml, n/mail-server.eyaml]
  trust: [untrusted]
  exposed: {r/db-server.eyaml: derived, n/mail-server.eyaml: traversal}

pick falls back on a fact:
  levels: ["r/%{role}.eyaml"]
  site: $role = pick($trusted.dig('extensions', 'pp_role'), getvar('facts.old_role'), 'base')
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: derived}

only some certnames fall back on a fact:
  levels: ["r/%{role}.eyaml"]
  site: |
    $role = $trusted['certname'] ? { 'web1.example.com' => $facts['wanted'], default => 'base' }
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: derived web1.example.com}

a function written in Puppet is followed:
  levels: ["%{role}/a.eyaml", "%{zone}/b.eyaml"]
  site: |
    $role = site::first($facts['wanted'])
    $zone = site::first($trusted['domain'])
  files:
    modules/site/functions/first.pp: function site::first($text) { "${text}".split('[.]')[0] }
  secrets: [db/a.eyaml, db/b.eyaml]
  trust: [untrusted, trusted]
  exposed: {db/a.eyaml: derived}

a Ruby function is unknown:
  levels: ["r/%{role}.eyaml"]
  site: $role = inventory_role($trusted['certname'])
  secrets: [r/db.eyaml]
  trust: [unknown]
  verdict: undecided
  fires: [undecided-level]
  quiet: [spoofable-level]
  unconfirmed: the function does not exist

a Ruby function of a fact is reported without a proof:
  levels: ["r/%{role}.eyaml"]
  site: $role = inventory_role($facts['hostname'])
  secrets: [r/db.eyaml]
  trust: [untrusted]
  verdict: undecided
  fires: [undecided-level]
  unconfirmed: the function does not exist

a manifest that does not parse leaves its variables unknown:
  levels: ["r/%{role}.eyaml", "n/%{trusted.certname}.eyaml"]
  site: $role = {
  secrets: [r/db.eyaml]
  trust: [unknown, trusted]
  verdict: undecided
  fires: [undecided-level]
  unconfirmed: it does not compile

the manifests folder is read in order:
  levels: ["r/%{role}.eyaml"]
  files:
    manifests/00_facts.pp: $wanted = $facts['app']
    manifests/roles/pick.pp: $role = $wanted
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: derived}

environment.conf names the main manifest:
  levels: ["r/%{role}.eyaml"]
  site: $role = 'base'
  files:
    environment.conf: manifest = main.pp
    main.pp: $role = $facts['app']
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: derived}

a lookup in trusted levels is trusted:
  levels: [{path: "n/%{trusted.certname}.yaml", plain: true}, "r/%{role}.eyaml", {path: "os/%{facts.kernel}.yml", plain: true}]
  site: $role = lookup('role', String, 'first', 'base')
  files: {data/n/db1.yaml: "role: db", data/os/Linux.yml: "shell: sh"}
  secrets: [r/db.eyaml]
  trust: [trusted, trusted, untrusted]

a fixed level that answers first keeps a lookup trusted:
  levels: [{path: all.yaml, plain: true}, "r/%{role}.eyaml", {path: "os/%{facts.kernel}.yaml", plain: true}]
  site: $role = lookup('role')
  files: {data/all.yaml: "role: base", data/os/Linux.yaml: "role: db"}
  secrets: [r/db.eyaml]
  trust: [static, trusted, untrusted]

a looked-up value can hold a fact:
  levels: ["r/%{role}.eyaml", {path: all.yaml, plain: true}]
  site: $role = lookup('role')
  files: {data/all.yaml: "role: '%{facts.app}'"}
  secrets: [r/db.eyaml]
  trust: [untrusted, static]
  exposed: {r/db.eyaml: data}

a lookup's default can be a fact:
  levels: ["r/%{role}.eyaml"]
  site: $role = lookup('role', { 'default_value' => $facts['app'] })
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: derived}

a lookup call sees its class's own variable:
  levels: ["z/%{id}.eyaml"]
  site: |
    $id = 'lab'
    class zone {
      $id = $facts['zone']
      notify { lookup('z_pci::key', undef, undef, 'none'): }
    }
    include zone
  secrets: [z/pci.eyaml, z/vault.eyaml]
  trust: [untrusted]
  exposed: {z/pci.eyaml: derived}

a lookup call sees its lambda's parameter:
  levels: ["a/%{app}.eyaml"]
  site: |
    $app = 'none'
    if $facts['apps'] =~ Array {
      $facts['apps'].each |$app| { notify { lookup('a_db::key', undef, undef, 'none'): } }
    }
  secrets: [a/db.eyaml]
  trust: [untrusted]
  exposed: {a/db.eyaml: derived}

a key with one value for all is trusted however it is reached:
  levels: ["r/%{role}.eyaml", {path: "%{facts.kernel}.yaml", plain: true}, {path: all.yaml, plain: true}]
  site: $role = lookup('role')
  files: {data/all.yaml: "role: base"}
  trust: [trusted, untrusted, static]

a slice of the hostname picks the file:
  levels: ["s/%{place}.eyaml"]
  site: $place = $facts['hostname'][0, 3].upcase
  secrets: [s/AMS.eyaml]
  exposed: {s/AMS.eyaml: derived}

match gives the groups of a fact:
  levels: ["%{stage}/%{role}.eyaml"]
  site: |
    $parts = $::fqdn.match(/^([a-z]+)-([a-z]+)\d*\./)
    if $parts { $stage = $parts[1] $role = $parts[2] } else { $stage = 'x' $role = 'x' }
  secrets: [prod/db.eyaml]
  exposed: {prod/db.eyaml: derived}

two captures come from one fact:
  levels: ["%{stage}/%{role}.eyaml"]
  site: |
    case $facts['networking']['hostname'] {
      /^(dev|prod)-(\w+?)\d+$/: { $stage = $1 $role = $2 }
      default: { $stage = 'none' $role = 'none' }
    }
  secrets: [prod/db.eyaml, pci/db.eyaml]
  fires: [spoofable-level]
  exposed: {prod/db.eyaml: derived}

an unauthenticated branch is never taken:
  levels: ["n/%{id}.eyaml"]
  site: |
    if $trusted['authenticated'] == 'remote' { $id = $trusted['certname'] }
    else { $id = $facts['clientcert'] }
  secrets: [n/db1.eyaml]
  trust: [untrusted]

a fact must equal the certificate:
  levels: ["n/%{clientcert}.eyaml"]
  site: if $facts['clientcert'] != $trusted['certname'] { fail('who are you?') }
  secrets: [n/db1.example.com.eyaml]
  quiet: [spoofable-level]

a node block's fact is bounded by a selector:
  levels: ["t/%{tier}.eyaml"]
  site: |
    node 'db1.example.com' { $tier = 'pci' }
    node default { $tier = $::is_prod ? { true => 'prod', 'yes' => 'prod', default => 'dev' } }
  secrets: [t/prod.eyaml, t/pci.eyaml]
  exposed: {t/prod.eyaml: derived}

a check of the variable bounds it:
  levels: ["z/%{zone}.eyaml"]
  site: |
    $zone = pick($facts['where'], 'lab')
    unless $zone in ['lab', 'office'] { fail('no such zone') }
  secrets: [z/pci.eyaml]
  verdict: safe

a check ignores case:
  levels: ["z/%{facts.zone}.eyaml"]
  site: unless $facts['zone'] in [undef, 'PCI'] { fail('no such zone') }
  secrets: [z/pci.eyaml]
  exposed: {z/pci.eyaml: direct}

a check in one node block does not bind the others:
  levels: ["z/%{facts.zone}.eyaml"]
  site: |
    node 'db1.example.com' { if $facts['zone'] != 'lab' { fail('no') } }
    node default { }
  secrets: [z/pci.eyaml]
  exposed: {z/pci.eyaml: direct}

a capture has only what its group can match:
  levels: ["z/%{zone}.eyaml"]
  site: "$zone = $facts['hostname'] ? { /^(lab|web)/ => $1, default => 'none' }"
  secrets: [z/pci.eyaml]
  verdict: safe

a class sees the parameter of a lambda at top scope:
  levels: ["z/%{zone}.eyaml"]
  site: |
    class z_pci (String $key = 'none') { }
    $zone = 'lab'
    [$facts['where']].each |$zone| { include z_pci }
  secrets: [z/pci.eyaml]
  trust: [untrusted]
  exposed: {z/pci.eyaml: derived}

a function does not see node scope:
  levels: ["z/%{zone}.eyaml"]
  site: |
    function secret() { lookup('z_pci::key', undef, undef, 'none') }
    node default { $zone = 'lab' notify { secret(): } }
  secrets: [z/pci.eyaml]
  trust: [untrusted]
  exposed: {z/pci.eyaml: direct}

a main manifest outside the checkout is not taken for none:
  levels: [common.eyaml]
  files:
    environment.conf: manifest = /srv/puppet/manifests
  secrets: [common.eyaml]
  verdict: undecided
  fires: [undecided-level]
  unconfirmed: the manifest is not here
