//! What Puppet can't judge: unknown facts, missing code, the records of a compilation, and limits.

use super::*;

const CONFIG: &str = "version: 5
defaults: {lookup_key: eyaml_lookup_key}
hierarchy:
  - {name: role, path: 'roles/%{facts.role}.eyaml'}
  - {name: common, path: common.eyaml}
";

fn compile_files(site: &str, more: &[(&str, &str)], node: &Node) -> Catalog {
    let folder = tempfile::tempdir().unwrap();
    write(
        folder.path(),
        &[
            ("hiera.yaml", CONFIG),
            ("data/roles/db.eyaml", "pw: ENC[PKCS7,AAAA]\n"),
            (
                "data/common.eyaml",
                "pw: ENC[PKCS7,AAAA]\nmysql::root: ENC[PKCS7,AAAA]\nspare: ENC[PKCS7,AAAA]\nmotd: 'hi %{facts.site}'\n",
            ),
            ("manifests/site.pp", site),
        ],
    );
    write(folder.path(), more);
    Code::new(&open(folder.path()).hiera).compile(node)
}

fn with_facts(facts: &[(&str, &str)]) -> Node {
    let facts = facts
        .iter()
        .map(|&(name, value)| (name.into(), value.into()));
    Node {
        facts: facts.collect(),
        ..Node::new("n")
    }
}

fn with_unknown_facts() -> Node {
    Node {
        other_facts: Others::Unknown,
        ..Node::new("n")
    }
}

/// Each secret as `FILE KEY`, with a `?` if it is only possible.
fn granted(catalog: &Catalog) -> Vec<String> {
    let all = catalog
        .uses()
        .map(|it| it.carried)
        .chain(catalog.loose.iter().cloned());
    let shown = all.map(|it| {
        let mark = if it.certainty == Certainty::Sure {
            ""
        } else {
            "?"
        };
        format!(
            "{} {}{mark}",
            it.secret.file.path().file_stem().unwrap().display(),
            it.secret.key().unwrap()
        )
    });
    Vec::from_iter(BTreeSet::from_iter(shown))
}

#[test]
fn an_unknown_path_may_name_any_file() {
    let site = "file { '/a': content => lookup('pw') } file { '/b': content => lookup('spare') }";
    let catalog = compile_files(site, &[], &with_unknown_facts());
    assert_eq!(granted(&catalog), ["common pw?", "common spare", "db pw?"]);
    assert!(
        catalog
            .gaps
            .iter()
            .any(|gap| gap.reason.contains("level \"role\""))
    );
    assert_eq!(
        granted(&compile_files(site, &[], &with_facts(&[("role", "db")]))),
        ["common spare", "db pw"]
    );
}

#[test]
fn a_way_that_fails_leaves_the_others_sure() {
    let site = "case $facts['os']['family'] { 'Debian': { file { '/a': content => lookup('spare') } } default: { fail('no') } }";
    let catalog = compile_files(site, &[], &with_unknown_facts());
    assert_eq!(granted(&catalog), ["common spare"]);
    let [failure] = catalog.failures.as_slice() else {
        panic!("{:?}", catalog.failures)
    };
    assert_eq!(failure.certainty, Certainty::Possible);
    assert_eq!(
        failure.facts.iter().next().unwrap().fact.to_string(),
        "os.family"
    );
}

#[test]
fn code_that_is_not_here_may_ask_for_secrets() {
    let node = with_facts(&[]);
    assert_eq!(
        granted(&compile_files("include mysql::server", &[], &node)),
        ["common mysql::root?"]
    );
    let broken = [("modules/a/manifests/init.pp", "class a {")];
    assert_eq!(
        granted(&compile_files("include a", &broken, &node)).len(),
        3
    );
    assert_eq!(
        granted(&compile_files("include(generate('/bin/x'))", &[], &node)).len(),
        3
    );
    let function = [(
        "modules/a/lib/puppet/functions/a/get.rb",
        "def get\n  call_function('lookup', 'spare')\nend",
    )];
    let catalog = compile_files("notify { 'n': message => a::get() }", &function, &node);
    assert_eq!(granted(&catalog), ["common spare?"]);
}

#[test]
fn a_ruby_function_carries_its_arguments() {
    let site = "user { 'a': password => mysql::password(lookup('pw')), comment => a::password_is_strong(lookup('spare'), 1) }";
    let catalog = compile_files(site, &[], &with_facts(&[]));
    assert_eq!(granted(&catalog), ["common pw", "common spare?"]);
    assert_eq!(catalog.uses().next().unwrap().carried.form, Form::Derived);
}

#[test]
fn a_secret_remembers_its_way() {
    let module = [(
        "modules/mysql/manifests/init.pp",
        "class mysql ($root) {\n  file { \"/${root}\": }\n}",
    )];
    let catalog = compile_files("\ninclude mysql", &module, &with_facts(&[]));
    let used = catalog.uses().last().unwrap();
    assert_eq!(used.resource.name(), "File[/<secret>]");
    let places = Vec::from_iter(used.resource.declared.places().map(ToString::to_string));
    assert_eq!(
        places,
        ["modules/mysql/manifests/init.pp:2", "manifests/site.pp:2"]
    );
    assert!(
        matches!(&*used.carried.trail, [Step::Lookup { .. }, Step::Parameter { owner, .. }] if &**owner == "Class[Mysql]")
    );
}

#[test]
fn runaway_code_ends_in_a_gap_that_hides_no_secret() {
    for site in [
        "function f($n) { f($n + 1) } f(0)",
        "function f() { if fqdn_rand(2) == 0 { f() } else { f() } } f()",
        "define d { d { \"${title}x\": } } d { 'x': }",
        "$s = 'x' 99999.each |$a| { 99999.each |$b| { } }",
        "$t = '<%= inline_epp($t) %>' inline_epp($t)",
    ] {
        let catalog = compile_files(site, &[], &with_facts(&[]));
        assert!(catalog.is_cut_short, "{site}");
        assert_eq!(granted(&catalog).len(), 3, "{site}");
    }
    for grown in ["[$m, $m]", "\"${m}${m}\"", "{k => $m}"] {
        let site =
            format!("notify {{ 'n': message => 99.reduce(lookup('pw')) |$m, $i| {{ {grown} }} }}");
        assert!(
            granted(&compile_files(&site, &[], &with_facts(&[])))[0].starts_with("common "),
            "{site}"
        );
    }
}

#[test]
fn a_class_sees_a_top_scope_lambda_and_a_fact_beats_an_inherited_variable() {
    let site = "class base { $key = 'pw' }
                class inner { notify { 'b': message => lookup($wanted) } }
                ['spare'].each |$wanted| { include inner }
                class other inherits base { } include other
                notify { 'c': message => lookup($other::key) }";
    let catalog = compile_files(site, &[], &with_facts(&[("other::key", "mysql::root")]));
    assert_eq!(granted(&catalog), ["common mysql::root", "common spare"]);
}

#[test]
fn no_secret_is_lost_or_invented_on_the_way_to_a_resource() {
    let module = [
        (
            "functions/unqualified.pp",
            "function unqualified() { lookup('pw') }",
        ),
        (
            "modules/m/functions/get.pp",
            "function m::get() { lookup('pw') }",
        ),
        ("modules/m/templates/t.epp", "<%= $pw %>"),
        ("modules/m/files/f.epp", "<%= $pw %>"),
        (
            "modules/m/lib/puppet/functions/m/outer.rb",
            "call_function('m::inner', 1)",
        ),
        (
            "modules/m/lib/puppet/functions/m/inner.rb",
            "call_function('m::outer', call_function('m::get', 1))",
        ),
    ];
    let (sure, possible): (&[&str], &[&str]) = (&["common pw"], &["common pw?"]);
    let shown = |value: &str| {
        format!("node default {{ $pw = lookup('pw') notify {{ 'n': message => {value} }} }}")
    };
    let values = [
        ("epp('m/t.epp')", sure),
        ("inline_epp(file('m/f.epp'))", sure),
        (r#"inline_epp("${pw} <%= Sensitive('x') %>").unwrap"#, sure),
        (
            "inline_template('<% s = scope %><%= s[\"pw\"] %>')",
            possible,
        ),
        (
            "inline_template('<% [nil, @pw].each do |v| next if v.nil? %><%= v %><% end %>')",
            sure,
        ),
        (
            "inline_template('<% [@pw].each do |v| next if v == \"x\" %><%= v %><% end %>')",
            possible,
        ),
        ("inline_epp('<%= $pw %>', loadyaml('/x'))", possible),
        ("unqualified()", sure),
        ("m::outer()", possible),
        ("delete_at([lookup('spare'), $pw], 0)", sure),
        ("pick($pw, lookup('spare'))", sure),
        ("if $pw =~ String[1] { $pw }", sure),
        ("[$pw, undef, ''] - [undef, '']", sure),
        ("sprintf('%<a>s', { a => $pw, b => lookup('spare') })", sure),
        ("sprintf('%2$s', $pw, 'x')", possible),
        ("regsubst($pw, '[ ;]', '', 'G')", sure),
        ("regsubst($pw, '.', '*', 'G')", possible),
        (r#"inline_template('<%= @pw.gsub(/./, "*") %>')"#, possible),
        (
            "inline_template('<%= [@pw, nil].reject { |v| v.nil? }.join %>')",
            sure,
        ),
    ];
    let sites = [
        (
            "class a { if defined(Class['b']) { notify { lookup('pw'): } } } class b { } include a, b",
            sure,
        ),
        (
            "file { 'a': path => '/a' } File['/a'] { content => lookup('pw') }",
            sure,
        ),
        (
            "@user { 'a': groups => ['x'], password => lookup('pw') } User <| groups != 'x' |>",
            sure,
        ),
        (
            "define d { @notify { 'n': message => lookup('pw') } } d { 'x': } Notify <| tag == 'x' |>",
            sure,
        ),
        (
            "node default { @notify { lookup('pw'): } Notify <| tag == 'class' and tag == 'node' and tag == 'default' |> }",
            sure,
        ),
        (
            "include absent File <| |> { content => lookup('pw') }",
            possible,
        ),
        (
            "Exec { environment => lookup('pw') } include absent",
            possible,
        ),
        (
            "file { default: content => lookup('pw'); '/a': * => loadyaml('/x') }",
            possible,
        ),
    ];
    let values = values.map(|(value, wanted)| (shown(value), wanted));
    for (site, wanted) in values
        .into_iter()
        .chain(sites.map(|(site, wanted)| (site.to_owned(), wanted)))
    {
        let catalog = compile_files(&site, &module, &with_facts(&[]));
        assert_eq!(granted(&catalog), wanted, "{site}");
    }
    let unread = compile_files(&shown("inline_epp(file('/x'))"), &[], &with_facts(&[]));
    assert_eq!(granted(&unread).len(), 3);
}

#[test]
fn a_branch_leaves_the_catalog_open_only_if_it_may_change_the_grants() {
    let is_open = |before: &str| {
        let site = format!(
            "$pw = lookup('pw') {before} if $pw != 'UNSET' {{ file {{ '/a': content => $pw }} }}"
        );
        let gaps = compile_files(&site, &[], &with_facts(&[])).gaps;
        gaps.iter().any(|gap| gap.extent == Extent::Catalog)
    };
    assert!(is_open(""));
    assert!(!is_open("file { '/b': content => $pw }"));
}
