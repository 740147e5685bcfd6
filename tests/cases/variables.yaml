# Who controls a name that no code assigns.

a bare name is a fact:
  levels: ["r/%{role}.eyaml", "s/%{::::site}.eyaml", "t/%{'::tier'}.eyaml"]
  secrets: [r/db.eyaml]
  trust: [untrusted, untrusted, untrusted]
  exposed: {r/db.eyaml: direct}
  fires: [spoofable-level]

names that sound like the server's are facts:
  levels: ["%{servername}/a.eyaml", "%{certname}/b.eyaml", "%{facts.environment}/c.eyaml", "%{caller_module_name}/d.eyaml"]
  secrets: [x/a.eyaml, x/b.eyaml, x/c.eyaml]
  trust: [untrusted, untrusted, untrusted, untrusted]
  exposed: {x/a.eyaml: direct, x/b.eyaml: direct, x/c.eyaml: direct}

the certificate decides trusted names:
  levels: ["n/%{::trusted.certname}.eyaml", "h/%{trusted.hostname}.eyaml", "d/%{trusted.domain}.eyaml", "o/%{trusted.extensions.'1.2.3'}.eyaml"]
  secrets: [n/db1.example.com.eyaml, h/db1.eyaml, d/example.org.eyaml, o/x.eyaml]
  trust: [trusted, trusted, trusted, trusted]
  quiet: [spoofable-level, fragile-level, unknown-variable]

another key of trusted is always empty:
  levels: ["r/%{trusted.extentions.pp_role}.eyaml"]
  secrets: [r/db.eyaml]
  trust: [trusted]
  fires: [unknown-variable]

a misspelt extension is empty:
  levels: ["r/%{trusted.extensions.pp_roles}.eyaml"]
  trust: [trusted]
  fires: [unknown-variable]

a site's own extension is fine:
  levels: ["r/%{trusted.extensions.acme_rack}.eyaml"]
  trust: [trusted]
  quiet: [unknown-variable]

a fact can be named trusted:
  levels: ["n/%{facts.trusted.certname}.eyaml"]
  secrets: [n/db1.eyaml]
  trust: [untrusted]
  exposed: {n/db1.eyaml: direct}
  fires: [unknown-variable]

odd spellings of trusted are facts:
  levels: ["%{trusted[certname]}/a.eyaml", "%{$trusted.certname}/b.eyaml", "%{Trusted.certname}/c.eyaml", "%{trusted::certname}/d.eyaml"]
  secrets: [x/a.eyaml, x/b.eyaml, x/c.eyaml, x/d.eyaml]
  trust: [untrusted, untrusted, untrusted, untrusted]
  exposed: {x/a.eyaml: direct, x/b.eyaml: direct, x/c.eyaml: direct, x/d.eyaml: direct}
  fires: [unknown-variable]

only real settings are the server's:
  levels: ["%{settings::environment}/a.eyaml", "%{settings::role}/b.eyaml"]
  secrets: [x/a.eyaml, x/b.eyaml]
  trust: [trusted, untrusted]
  exposed: {x/b.eyaml: direct}

the node asks for its environment:
  levels: ["e/%{server_facts.environment}.eyaml"]
  secrets: [e/staging.eyaml, n/db1.eyaml]
  trust: [untrusted]
  fires: [spoofable-level]
  quiet: [path-traversal]

a classifier can pin the environment and other variables:
  levels: ["e/%{environment}.eyaml", "r/%{role}.eyaml"]
  secrets: [e/staging.eyaml, r/db.eyaml]
  files:
    .eyaml/audit.yaml: |
      variables:
        - {name: environment, reason: the classifier returns it}
        - {name: role, reason: the classifier returns it}
  trust: [trusted, trusted]
  quiet: [spoofable-level]
  unconfirmed: there is no classifier here

code decides module_name and title:
  levels: ["m/%{module_name}.eyaml", "t/%{title}.eyaml"]
  secrets: [m/db.eyaml]
  trust: [trusted, trusted]

calling_class is a fact in version 5:
  levels: ["c/%{calling_class}.eyaml"]
  secrets: [c/db.eyaml]
  trust: [untrusted]
  exposed: {c/db.eyaml: direct}

calling_class is the code's in version 3, except with colons:
  files:
    hiera.yaml: |
      :backends: eyaml
      :hierarchy: ["%{calling_class}/a", "%{::calling_module}/b"]
      :eyaml:
        :datadir: /etc/puppetlabs/code/environments/%{::environment}/data
        :pkcs7_private_key: @@KEYS@@/private_key.pkcs7.pem
        :pkcs7_public_key: @@KEYS@@/public_key.pkcs7.pem
  secrets: [x/a.eyaml, x/b.eyaml]
  trust: [trusted, untrusted]
  exposed: {x/b.eyaml: direct}

a number indexes an array:
  levels: ["r/%{facts.roles.1}.eyaml"]
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

scope without quotes is a variable's name:
  levels: ["r/%{scope(x)}.eyaml"]
  secrets: [r/db.eyaml]
  trust: [untrusted]
  exposed: {r/db.eyaml: direct}

empty and unclosed interpolation is no variable:
  levels: ["a%{}.eyaml", "b%{::}.eyaml", "c%{x.eyaml"]
  secrets: [a.eyaml]
  trust: [static, static, static]
  fires: [shared-secret]

Puppet refuses a fact that is named as a capture:
  levels: ["r/%{1}.eyaml"]
  secrets: [r/db.eyaml]
  verdict: undecided

a class's variable that is set before any lookup is not a fact:
  levels: ["r/%{::site::role}.eyaml"]
  site: |
    class site { $role = $trusted['extensions']['pp_role'] }
    class db ($key = undef) { }
    include site
    include db
  secrets: [r/db.eyaml]
  verdict: safe

a constant that a function computes holds no fact:
  levels: ["r/%{role}.eyaml"]
  site: $role = regsubst('role::web', '^role::', '')
  secrets: [r/db.eyaml]
  verdict: safe
