# What a level that the node steers can open.

traversal reaches other datadirs and hidden folders:
  levels: ["os/%{x}.yaml"]
  secrets: [os/.keep, .hidden/a.yaml, ../elsewhere/b.yaml]
  exposed: {.hidden/a.yaml: traversal, ../elsewhere/b.yaml: traversal}
  fires: [path-traversal]

the suffix holds:
  levels: ["os/%{x}.yaml"]
  secrets: [os/.keep, n/db1.eyaml]
  fires: [fragile-level]

a missing folder stops traversal:
  levels: ["os/%{x}.eyaml"]
  secrets: [n/db1.eyaml]
  fires: [fragile-level]

a datadir need not exist:
  levels: [{path: "%{x}.eyaml", datadir: nowhere}]
  secrets: [n/db1.eyaml]
  exposed: {n/db1.eyaml: traversal}

no suffix opens any file:
  levels: ["os/%{x}"]
  secrets: [os/.keep, n/db1.eyaml]
  exposed: {n/db1.eyaml: traversal}

a suffix without its dot opens eyaml files:
  levels: ["os/%{x}yaml"]
  secrets: [os/.keep, n/db1.eyaml]
  exposed: {n/db1.eyaml: traversal}

a name prefix needs a folder:
  levels: ["role-%{x}.eyaml"]
  secrets: [role-db.eyaml, n/db1.eyaml]
  exposed: {role-db.eyaml: direct}

a folder with the prefix will do:
  levels: ["role-%{x}.eyaml"]
  secrets: [role-a/.keep, n/db1.eyaml]
  exposed: {n/db1.eyaml: traversal}

a fixed file name opens its namesakes:
  levels: ["dc/%{x}/secrets.eyaml"]
  secrets: [dc/ams/secrets.eyaml, n/db1/secrets.eyaml, n/db1/other.eyaml, secrets.eyaml]
  exposed: {dc/ams/secrets.eyaml: direct, n/db1/secrets.eyaml: traversal, secrets.eyaml: traversal}

a longer suffix opens what ends with it:
  levels: ["os/%{x}-prod.eyaml"]
  secrets: [os/.keep, n/db1-prod.eyaml, n/db1-dev.eyaml]
  exposed: {n/db1-prod.eyaml: traversal}

slashes between facts are absorbed:
  levels: ["os/%{x}/%{y}/%{z}.eyaml"]
  secrets: [os/.keep, top.eyaml]
  exposed: {top.eyaml: traversal}

a dot between facts is absorbed:
  levels: ["os/%{x}.%{y}.eyaml"]
  secrets: [os/.keep, n/db1.eyaml]
  exposed: {n/db1.eyaml: traversal}

a dash is spent on a detour:
  levels: ["os/%{x}-%{y}.eyaml"]
  secrets: [os/.keep, n/db1.eyaml, ../site-modules/.keep]
  exposed: {n/db1.eyaml: traversal}

a folder's name between facts is spent on a detour:
  levels: ["dc/%{x}/roles/%{y}.eyaml"]
  secrets: [dc/ams/roles/db.eyaml, n/db1.eyaml]
  exposed: {dc/ams/roles/db.eyaml: direct, n/db1.eyaml: traversal}

one fact used twice must agree with itself:
  levels: ["%{x}/%{x}.eyaml"]
  secrets: [db/db.eyaml, db/other.eyaml]
  exposed: {db/db.eyaml: direct}

a node climbs out of its own folder:
  levels: ["n/%{trusted.certname}/%{x}.eyaml"]
  secrets: [n/web1.example.com/.keep, n/db1.example.com/main.eyaml]
  exposed: {n/db1.example.com/main.eyaml: traversal web1.example.com}

a node's own folder is its own:
  levels: ["n/%{trusted.certname}/%{x}.eyaml"]
  secrets: [n/db1.example.com/main.eyaml]

a certname prefix has no folder to leave:
  levels: ["n/%{trusted.certname}-%{x}.eyaml"]
  secrets: [n/db1.example.com-prod.eyaml, r/db.eyaml]

an absent extension leaves a gap:
  levels: ["n/%{trusted.extensions.pp_zone}/%{x}.eyaml"]
  secrets: [n/db1.eyaml, n/pci/db.eyaml]
  exposed: {n/db1.eyaml: direct, n/pci/db.eyaml: direct}

a fact before the certname opens longer names:
  levels: ["n/%{x}%{trusted.certname}.eyaml"]
  secrets: [n/prod-web1.example.com.eyaml, n/db1.example.com.eyaml]
  exposed: {n/prod-web1.example.com.eyaml: direct web1.example.com}

a fact is pattern text in a glob:
  levels: [{glob: "r/%{x}/*.{eyaml,yaml}"}]
  secrets: [r/db/main.eyaml, n/db1.yaml, n/db1.yml]
  exposed: {r/db/main.eyaml: glob, n/db1.yaml: traversal}

a glob's folder must exist:
  levels: [{glob: "os/%{x}.eyaml"}]
  secrets: [n/db1.eyaml]

a glob completes a name prefix:
  levels: [{glob: "n%{x}.eyaml"}]
  secrets: [nodes/db1.eyaml]
  exposed: {nodes/db1.eyaml: glob}

a fact after a wildcard climbs:
  levels: [{glob: "t/*/%{x}.eyaml"}]
  secrets: [t/a/.keep, n/db1.eyaml]
  exposed: {n/db1.eyaml: traversal}

braces swallow a trusted variable:
  levels: [{glob: "dc/%{x}/%{trusted.certname}/%{y}.eyaml"}]
  secrets: [dc/.keep, n/db1.eyaml]
  exposed: {n/db1.eyaml: glob}

one fact cannot close its braces:
  levels: [{glob: "dc/%{x}/%{trusted.certname}.eyaml"}]
  secrets: [dc/ams/db1.example.com.eyaml, n/db1.eyaml]

a wildcard after the hostname matches longer names:
  levels: [{glob: "n/%{trusted.hostname}*.eyaml"}]
  secrets: [n/db10.eyaml]
  trust: [trusted]
  fires: [fragile-level]

an absent extension widens a glob:
  levels: [{glob: "r/%{trusted.extensions.pp_role}*.eyaml"}]
  secrets: [r/db.eyaml]
  trust: [trusted]
  fires: [shared-secret]

a mapped item hides any variable of its name:
  levels: [{mapped_paths: [facts.apps, trusted, "a/%{trusted.certname}.eyaml"]}]
  secrets: [a/db.eyaml]
  trust: [untrusted]
  exposed: {a/db.eyaml: mapped}

a mapped item has its list's trust:
  levels: [{mapped_paths: [apps, app, "a/%{app}.eyaml"]}]
  site: $apps = split($trusted['hostname'], '-')
  secrets: [a/db.eyaml]
  trust: [trusted]

a mapped item with colons is a fact:
  levels: [{mapped_paths: [apps, app, "a/%{::app}.eyaml"]}]
  secrets: [a/db.eyaml]
  trust: [untrusted]
  exposed: {a/db.eyaml: mapped}

a fact picks among mapped lists:
  levels: [{mapped_paths: [apps, app, "a/%{app}.eyaml"]}]
  site: "$apps = $facts['size'] ? { 'big' => ['web', 'db'], default => [] }"
  secrets: [a/db.eyaml, a/vault.eyaml]
  trust: [untrusted]
  exposed: {a/db.eyaml: mapped}

a fact in the datadir climbs:
  levels: [{path: main.eyaml, datadir: "data/t/%{x}"}]
  secrets: [t/a/main.eyaml, private/main.eyaml, private/other.eyaml]
  trust: [untrusted]
  exposed: {t/a/main.eyaml: direct, private/main.eyaml: traversal}

each of several paths counts:
  levels: [{paths: ["n/%{trusted.certname}.eyaml", "os/%{x}.eyaml", common.eyaml]}]
  secrets: [os/.keep, n/db1.eyaml, common.eyaml]
  trust: [untrusted]
  exposed: {n/db1.eyaml: traversal}

a level with another key path may have the same key:
  levels: ["n/%{trusted.certname}.eyaml", {path: "os/%{x}.eyaml", keys: "@@KEYS@@/../eyaml3"}]
  secrets: [os/.keep, n/db1.eyaml]
  verdict: undecided
  fires: [undecided-level]

a fact in the key path picks the pair:
  levels: ["n/%{trusted.certname}.eyaml", {path: "os/%{x}.eyaml", keys: "@@KEYS@@%{facts.suffix}"}]
  secrets: [os/.keep, n/db1.eyaml]
  exposed: {n/db1.eyaml: traversal}

a fact in the key path alone makes a level untrusted:
  levels: [{path: common.eyaml, keys: "@@KEYS@@%{facts.suffix}"}]
  trust: [untrusted]
  fires: [fragile-level]

each path's own files are direct:
  levels: [{paths: ["os/%{x}.eyaml", "r/%{y}.eyaml"]}]
  secrets: [os/.keep, r/db.eyaml]
  exposed: {r/db.eyaml: direct}
  quiet: [path-traversal]

an absent extension at the start makes the path absolute:
  levels: ["%{trusted.extensions.pp_zone}/%{x}.eyaml", "private/n/%{trusted.certname}.eyaml"]
  secrets: [private/n/db1.eyaml]
  exposed: {private/n/db1.eyaml: traversal}
