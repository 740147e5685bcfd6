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
    let site = "user { 'a': password => a::crypt(lookup('pw')), comment => a::choose(lookup('spare'), 1) }";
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
