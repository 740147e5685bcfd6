# What a node really obtains from a file that it opens.

an earlier fixed level hides a secret:
  levels: [{path: all.yaml, plain: true}, "r/%{x}.eyaml"]
  secrets: [r/db.eyaml]
  files: {data/all.yaml: "r_db::key: none"}
  fires: [fragile-level]

the chosen file can ask for a merge:
  levels: [{path: all.yaml, plain: true}, "r/%{x}.eyaml"]
  files:
    data/all.yaml: "users: {guest: none}"
    data/r/db.eyaml: |
      lookup_options: {users: {merge: hash}}
      users:
        admin: @@ENC:admin-password@@
  exposed: {r/db.eyaml: direct}

the code can ask for a merge:
  levels: [{path: all.yaml, plain: true}, "r/%{x}.eyaml"]
  site: "notify { 'tokens': message => lookup('tokens', Array, 'unique') }"
  files:
    data/all.yaml: "tokens: [none]"
    data/r/db.eyaml: |
      tokens:
        - @@ENC:db-token@@
  exposed: {r/db.eyaml: direct}
  fires: [widening-merge]

a proof steps round a file that would hide the secret:
  levels: [{path: "os/%{facts.kernel}.yaml", plain: true}, "r/%{x}.eyaml"]
  secrets: [r/db.eyaml]
  files: {data/os/Linux.yaml: "r_db::key: none"}
  exposed: {r/db.eyaml: direct}

a plain level that opens the file first gives ciphertext:
  levels: [{path: "r/%{x}.yaml", plain: true}, "r/%{x}.yaml"]
  secrets: [r/db.yaml]

a token that Puppet skips is not exposed:
  levels: ["r/%{x}.eyaml"]
  files:
    data/r/db.eyaml: |
      # @@ENC:in-a-comment@@
      twice: @@ENC:overridden@@
      twice: none

a fact in data fetches a shared secret:
  levels: [common.eyaml, {path: all.yaml, plain: true}]
  secrets: [common.eyaml]
  files: {data/all.yaml: "motd: \"up %{scope('uptime')} days\""}
  exposed: {common.eyaml: data}
  fires: [interpolation-injection, shared-secret]

a fact in a hash key works too:
  levels: [common.eyaml, {path: all.yaml, plain: true}]
  secrets: [common.eyaml]
  files: {data/all.yaml: "hosts: {'%{facts.networking.fqdn}': local}"}
  exposed: {common.eyaml: data}

a variable derived from a fact works too:
  levels: [common.eyaml, {path: all.yaml, plain: true}]
  site: $label = "host ${facts['hostname']}"
  secrets: [common.eyaml]
  files: {data/all.yaml: "motd: '%{label}'"}
  exposed: {common.eyaml: data}

a module's data works too:
  levels: [common.eyaml]
  secrets: [common.eyaml]
  files:
    modules/motd/hiera.yaml: "version: 5"
    modules/motd/data/common.yaml: "motd::text: '%{facts.kernel}'"
  exposed: {common.eyaml: data}

the value can be in a file that another fact opens:
  levels: [common.eyaml, {path: "os/%{facts.kernel}.yaml", plain: true}]
  secrets: [common.eyaml]
  files: {data/os/AIX.yaml: "motd: '%{facts.hostname}'"}
  exposed: {common.eyaml: data}

the value can be in one node's file:
  levels: [common.eyaml, {path: "n/%{trusted.certname}.yaml", plain: true}]
  secrets: [common.eyaml]
  files: {data/n/web1.example.com.yaml: "motd: '%{facts.hostname}'"}
  exposed: {common.eyaml: data web1.example.com}

trusted and bounded variables inject nothing:
  levels: [common.eyaml, {path: all.yaml, plain: true}]
  site: "$size = $facts['big'] ? { true => 'big', default => 'small' }"
  secrets: [common.eyaml]
  files: {data/all.yaml: "motd: \"%{trusted.hostname} %{size} %{environment} %{literal('%')}{facts.x}\""}
  quiet: [interpolation-injection]

Sensitive stops an injection:
  levels: [common.eyaml, {path: all.yaml, plain: true}]
  secrets: [common.eyaml]
  files:
    data/all.yaml: |
      lookup_options: {common::key: {convert_to: Sensitive}}
      motd: '%{facts.hostname}'
  quiet: [interpolation-injection]

a chosen file takes Sensitive off:
  levels: [{path: "os/%{facts.kernel}.yaml", plain: true}, common.eyaml, {path: all.yaml, plain: true}]
  secrets: [common.eyaml]
  files:
    data/os/AIX.yaml: "lookup_options: {common::key: {merge: first}}"
    data/all.yaml: |
      lookup_options: {common::key: {convert_to: Sensitive}}
      motd: '%{facts.hostname}'
  exposed: {common.eyaml: data}

a fact names the role class:
  levels: [common.eyaml]
  site: if $facts['role'] { include "role::${facts['role']}" }
  secrets: [common.eyaml]
  files:
    modules/role/manifests/db.pp: class role::db { include common }
    modules/common/manifests/init.pp: class common (String $key) { }
  exposed: {common.eyaml: request}
  fires: [fact-classification]

a class picks the role class by a fact:
  levels: [common.eyaml]
  site: include role
  secrets: [common.eyaml]
  files:
    modules/role/manifests/init.pp: class role { if $facts['role'] { contain "role::${facts['role']}" } }
    modules/role/manifests/db.pp: "class role::db { notify { lookup('common::key'): } }"
  exposed: {common.eyaml: request}
  fires: [fact-classification]

a fact picks classes that need no secret:
  levels: [common.eyaml]
  site: |
    if $facts['kernel'] == 'Linux' { include ntp }
    if $trusted['extensions']['pp_role'] { include common }
  secrets: [common.eyaml]
  files: {modules/ntp/manifests/init.pp: "class ntp { }"}
  quiet: [fact-classification]

a Sensitive parameter needs a conversion:
  levels: ["r/%{trusted.extensions.pp_role}.eyaml"]
  secrets: [r/db.eyaml]
  files: {modules/r_db/manifests/init.pp: "class r_db (Optional[Sensitive[String]] $key) { }"}
  fires: [sensitive-mismatch]

a String parameter refuses a conversion:
  levels: ["r/%{trusted.extensions.pp_role}.eyaml", {path: all.yaml, plain: true}]
  secrets: [r/db.eyaml]
  files:
    data/all.yaml: "lookup_options: {'^.*key$': {convert_to: Sensitive}}"
    modules/r_db/manifests/init.pp: "class r_db (R_db::Key $key) { }"
    modules/r_db/types/key.pp: "type R_db::Key = String[1]"
  fires: [sensitive-mismatch]

types that agree with their conversions:
  levels: [{glob: "*.eyaml"}, {path: all.yaml, plain: true}]
  secrets: [a.eyaml, b.eyaml, c.eyaml, d.eyaml]
  files:
    data/all.yaml: |
      lookup_options: {'^[abc]::': {convert_to: Sensitive}}
      e::key: "%{alias('a::key')}"
    manifests/site.pp: |
      class a (Sensitive[String] $key) { }
      class b (Variant[String, Sensitive] $key) { }
      class c ($key) { }
      class d (String $key) { }
      class e (Sensitive $key) { }
      include a, b, c, d, e
  quiet: [sensitive-mismatch]

a plain level widens a merge:
  levels: [{path: "r/%{facts.role}.yaml", plain: true}, {path: all.yaml, plain: true}]
  files:
    data/r/db.yaml: "admins: [dba]"
    data/all.yaml: "{lookup_options: {admins: {merge: unique}}, admins: [ops]}"
  fires: [widening-merge]

trusted levels widen nothing:
  levels: [{path: "n/%{trusted.certname}.yaml", plain: true}, {path: "os/%{x}.yml", plain: true}, {path: all.yaml, plain: true}]
  files:
    data/n/db1.yaml: "admins: [dba]"
    data/os/Linux.yml: "packages: [vim]"
    data/all.yaml: "{lookup_options: {admins: {merge: unique}}, admins: [ops]}"
  quiet: [widening-merge]

puppet.conf signs everything:
  levels: ["r/%{trusted.extensions.pp_role}.eyaml"]
  secrets: [r/db.eyaml]
  files: {files/puppet.conf: "[server]\nautosign = true\n"}
  fires: [autosign]

autosign.conf has a wildcard:
  levels: ["n/%{trusted.certname}.eyaml"]
  secrets: [n/db1.eyaml]
  files: {autosign.conf: "# build hosts\n*.example.com\n"}
  fires: [autosign]

data lists a wildcard to sign:
  levels: ["n/%{trusted.certname}.eyaml", {path: all.yaml, plain: true}]
  secrets: [n/db1.eyaml]
  files: {data/all.yaml: "puppet::autosign_entries:\n  - a.example.com\n  - '*.example.com'\n"}
  fires: [autosign]

a policy and exact names are not blind:
  levels: ["n/%{trusted.certname}.eyaml"]
  secrets: [n/db1.eyaml]
  files:
    puppet.conf: "# autosign = true\nautosign = /usr/local/bin/check-request\n"
    autosign.conf: "ci.example.com\n"
  quiet: [autosign]

a fact picks the key:
  levels: [common.eyaml]
  site: |
    notify { lookup("${facts['app']}::key", undef, undef, 'none'): }
  secrets: [common.eyaml]
  exposed: {common.eyaml: request}
  fires: [fact-classification]

a class's variable in data is doubted, not counted:
  levels: [common.eyaml, {path: all.yaml, plain: true}]
  secrets: [common.eyaml]
  files: {data/all.yaml: "web::root: '%{web::base}/www'"}
  fires: [undecided-level]

nested secrets are obtained:
  levels: ["r/%{x}.eyaml"]
  files:
    data/r/db.eyaml: |
      users:
        - name: admin
          url: "db://admin:@@ENC:in-a-url@@@host"
        - @@ENC:in-a-list@@
  exposed: {r/db.eyaml: direct}

a secret that an earlier level holds for one node is another's prize:
  levels: ["n/%{trusted.certname}.eyaml", "r/%{x}.eyaml"]
  files:
    data/n/db1.eyaml: "password: @@ENC:of-db1@@"
    data/r/db.eyaml: "password: @@ENC:of-the-role@@"
  exposed: {n/db1.eyaml: traversal, r/db.eyaml: direct}

a JSON level can steer a lookup:
  levels: ["r/%{role}.eyaml"]
  site: $role = lookup('site::role', String, 'first', 'base')
  secrets: [r/db.eyaml, r/vault.eyaml]
  files:
    modules/site/hiera.yaml: "{version: 5, hierarchy: [{name: M, path: '%{facts.app}.json', data_hash: json_data}]}"
    modules/site/data/postgres.json: '{"site::role": "db"}'
  exposed: {r/db.eyaml: data}

a lookup can go through an alias:
  levels: ["r/%{role}.eyaml", {path: "os/%{facts.kernel}.yaml", plain: true}, {path: all.yaml, plain: true}]
  site: $role = lookup('role')
  secrets: [r/db.eyaml, r/vault.eyaml]
  files:
    data/os/AIX.yaml: "kind: db"
    data/all.yaml: "{role: \"%{alias('kind')}\", kind: base}"
  exposed: {r/db.eyaml: data}

a lookup can give a hash to dig into:
  levels: ["r/%{role}.eyaml", {path: "os/%{facts.kernel}.yaml", plain: true}]
  site: |
    $host = lookup('host', Hash, 'first', {})
    $role = $host['role']
  secrets: [r/db.eyaml, r/vault.eyaml]
  files: {data/os/AIX.yaml: "host: {role: db}"}
  exposed: {r/db.eyaml: data}

version 3 asks its plain backend first:
  files:
    hiera.yaml: |
      :backends: [yaml, eyaml]
      :hierarchy: ["r/%{::role}", common]
      :yaml:
        :datadir: /etc/puppetlabs/code/environments/%{::environment}/data
      :eyaml:
        :datadir: /etc/puppetlabs/code/environments/%{::environment}/data
        :pkcs7_private_key: @@KEYS@@/private_key.pkcs7.pem
        :pkcs7_public_key: @@KEYS@@/public_key.pkcs7.pem
    data/common.yaml: "r_web::key: none"
  secrets: [r/db.eyaml, r/web.eyaml, n/db1.eyaml, n/db2.yaml]
  exposed: {r/db.eyaml: direct, n/db1.eyaml: traversal}

the value can be in a decrypting level that the node steers:
  levels: ["r/%{facts.role}.eyaml", common.eyaml]
  secrets: [common.eyaml]
  files: {data/r/web.eyaml: "banner: '%{facts.hostname}'"}
  exposed: {common.eyaml: data}

a node that can fetch only its own secret exposes nothing:
  levels: ["n/%{trusted.certname}.eyaml", {path: "n/%{trusted.certname}.yaml", plain: true}]
  secrets: [n/db1.eyaml]
  files: {data/n/db1.yaml: "motd: '%{facts.hostname}'"}
  fires: [interpolation-injection]

a file that does not parse may hold the conversion:
  levels: ["r/%{trusted.extensions.pp_role}.eyaml", {path: all.yaml, plain: true}]
  secrets: [r/db.eyaml]
  files:
    data/all.yaml: "lookup_options: {r_db::key: {convert_to: Sensitive}"
    modules/r_db/manifests/init.pp: "class r_db (Sensitive $key) { }"
  fires: [invalid-data]
  quiet: [sensitive-mismatch]
