//! The questions that `access` answers, in each format.

use super::{access, export, grants, repository, secrets};
use crate::support::Sandbox;

fn three_nodes() -> Sandbox {
    let sandbox = repository();
    export(&sandbox, ["web1", "web2", "db1"]);
    sandbox
}

fn committed() -> Sandbox {
    let sandbox = three_nodes();
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "base"]);
    sandbox
}

fn transcripts(sandbox: &Sandbox, questions: &[&str]) -> String {
    let lines = Vec::from_iter(
        questions
            .iter()
            .map(|it| format!("access --inventory ../puppetdb.json {it}")),
    );
    sandbox.transcripts(&Vec::from_iter(lines.iter().map(|line| line.trim_end())))
}

#[test]
fn each_question_and_format() {
    insta::assert_snapshot!(transcripts(
        &three_nodes(),
        &[
            "",
            "role::web::password",
            "--node db1",
            "old::token",
            "role::web::pasword",
            "--node db",
            "--format csv",
            "--format markdown",
            "role::db::password --format json",
        ]
    ));
}

#[test]
fn a_change_in_each_format() {
    let sandbox = committed();
    let class =
        "class role::web { include role\n notify { 'x': message => lookup('old::token') } }\n";
    sandbox.write("site/role/manifests/web.pp", class);
    insta::assert_snapshot!(transcripts(
        &sandbox,
        &[
            "--base HEAD",
            "--base HEAD --check --format markdown",
            "--base HEAD --format csv"
        ]
    ));
}

#[test]
fn a_check_fails_only_on_a_gain() {
    let sandbox = committed();
    // A new value on another line is the same secret.
    secrets(&sandbox, "common", &["old::token", "role::root"]);
    access(&sandbox, &["--base", "HEAD", "--check"]).ok();
    sandbox.write("site/role/manifests/db.pp", "class role::db { }\n");
    access(&sandbox, &["--base", "HEAD", "--check"])
        .ok()
        .prints("1 node loses 2 secrets");
    secrets(&sandbox, "nodes/web2", &["role::root"]);
    access(&sandbox, &["--base", "HEAD", "--check"]).exits(1);
    access(&sandbox, &["--base", "HEAD"]).ok();
    access(&sandbox, &["--base", "nowhere", "--check"]).exits(2);
}

#[test]
fn a_check_does_not_pass_on_what_it_could_not_read() {
    for (file, text) in [
        ("hiera.yaml", "version: 5\nhierarchy: 3\n"),
        ("data/common.eyaml", "a: [\n"),
    ] {
        let sandbox = committed();
        sandbox.write(file, text);
        access(&sandbox, &["--base", "HEAD", "--check"])
            .exits(2)
            .prints("Not read");
    }
}

#[test]
fn with_no_inventory_the_repository_implies_the_nodes() {
    let sandbox = repository();
    secrets(&sandbox, "nodes/db9.example.com", &["role::root"]);
    sandbox
        .run(&["access"])
        .ok()
        .prints("There is no inventory");
    let answer = sandbox.run(&["access", "--format", "json"]).ok().json();
    let grants = grants(&answer);
    for wanted in [
        "pp_role=db role::db::password delivered",
        "pp_role=web role::root delivered",
    ] {
        assert!(grants.contains(&wanted.into()), "{grants:?}");
    }
    assert!(
        grants
            .iter()
            .any(|it| it.starts_with("db9.example.com role::root")),
        "{grants:?}"
    );
    assert!(
        !grants
            .iter()
            .any(|it| it.starts_with("pp_role=web role::db")),
        "{grants:?}"
    );
}

#[test]
fn a_variable_that_code_takes_from_the_certificate_implies_nodes_too() {
    let sandbox = repository();
    sandbox.hierarchy(&[
        ("Roles", "roles/%{role}.eyaml", "/k"),
        ("Common", "common.eyaml", "/k"),
    ]);
    let site = "$role = $trusted['extensions']['pp_role']\ninclude \"role::${role}\"\n";
    sandbox.write("manifests/site.pp", site);
    let grants = grants(&sandbox.run(&["access", "--format", "json"]).ok().json());
    assert!(
        grants.contains(&"pp_role=db role::db::password delivered".into()),
        "{grants:?}"
    );
}

#[test]
fn a_node_that_would_not_compile_is_incomplete_and_keeps_its_secrets() {
    let sandbox = three_nodes();
    sandbox.write(
        "site/role/manifests/init.pp",
        "class role ($root) { fail('no') }\n",
    );
    let answer = access(&sandbox, &["--node", "db1", "--format", "json"])
        .ok()
        .json();
    assert_eq!(answer["nodes"][0]["complete"], false);
    assert_eq!(
        answer["nodes"][0]["gaps"][0]["file"],
        "site/role/manifests/init.pp"
    );
    assert_eq!(
        grants(&answer),
        ["db1 role::root possible", "db1 role::db::password possible"]
    );
}

#[test]
fn a_thousand_nodes_fit_on_a_screen() {
    let sandbox = repository();
    let names = Vec::from_iter((0..1000).map(|n| format!("{}{n}", ["web", "db"][n % 2])));
    export(&sandbox, &names);
    for name in names.iter().step_by(3) {
        secrets(&sandbox, &format!("nodes/{name}"), &["role::root"]);
    }
    let output = access(&sandbox, &[]).ok().prints("pp_role=web (500 nodes)");
    let text = output
        .prints("data/nodes/CERTNAME.eyaml: role::root")
        .stdout();
    assert!(text.lines().count() < 24, "{text}");
}

#[test]
fn names_stay_text_in_a_spreadsheet_and_in_a_pull_request() {
    let sandbox = three_nodes();
    secrets(&sandbox, "common", &["=cmd|@team"]);
    sandbox.write(
        "site/role/manifests/init.pp",
        "class role { notify { 'n': message => lookup('=cmd|@team') } }\n",
    );
    access(&sandbox, &["--format", "csv"])
        .ok()
        .prints(",'=cmd|@team,");
    access(&sandbox, &["--format", "markdown"])
        .ok()
        .hides("|@team");
}

#[test]
fn a_node_that_collects_an_exported_secret_possibly_gets_it() {
    let sandbox = three_nodes();
    let exporter = "class role::db ($password) { tag 'database'
        @@file { '/plain': content => $password }
        @@file { '/dropped': content => Sensitive(lookup('old::token')) } }";
    sandbox.write("site/role/manifests/db.pp", exporter);
    for (collector, collects) in [
        ("File <<| |>>", true),
        ("File <<| tag == 'database' |>>", true),
        ("File <<| title == '/plain' |>>", true),
        ("File <<| tag == 'cache' |>>", false),
        ("Host <<| |>>", false),
        ("File <| |>", false),
    ] {
        let class = format!("class role::web {{ {collector} }}");
        sandbox.write("site/role/manifests/web.pp", class);
        let answer = access(&sandbox, &["--node", "web1", "--format", "json"]).json();
        let expected = collects.then_some("web1 role::db::password possible");
        assert_eq!(grants(&answer), expected.as_slice(), "{collector}");
        assert_eq!(answer["nodes"][0]["complete"], !collects, "{collector}");
    }
}

#[test]
fn an_installed_module_with_data_of_its_own_leaves_no_gap() {
    let sandbox = three_nodes();
    for (file, text) in [
        (
            "hiera.yaml",
            "{version: 5, hierarchy: [{name: all, path: common.yaml}]}",
        ),
        ("data/common.yaml", "ntp::port: 123"),
        ("manifests/init.pp", "class ntp (Integer $port) {}"),
    ] {
        sandbox.write(&format!("../installed/ntp/{file}"), text);
    }
    sandbox.write(
        "site/role/manifests/web.pp",
        "class role::web { include ntp }",
    );
    let flags = [
        "--modulepath",
        "../installed",
        "--node",
        "web1",
        "--format",
        "json",
    ];
    let answer = access(&sandbox, &flags).json();
    assert_eq!(answer["nodes"][0]["gaps"], serde_json::json!([]));
}

#[test]
fn no_report_shows_a_password_that_a_title_has_in_clear() {
    let sandbox = three_nodes();
    let class = r#"class role::db ($password, $admin_password = 'vT7qLw2xA') {
        exec { [
            "login ${admin_password}",
            'mysql -uroot -pvT7qLw2xB',
            'curl -u app:vT7qLw2xC https://h',
            'load --password=vT7qLw2xD',
            'load --password  "a vT7qLw2xE"',
            'fetch https://app:vT7qLw2xF@h/',
            'mkdir -pv /srv',
        ]: unless => "check ${password}" }
        role::inner { "inner ${admin_password}": secret => $password }
        if $trusted['certname'] == 'db2' { exec { "login ${admin_password}": } }
    }"#;
    sandbox.write("site/role/manifests/db.pp", class);
    let inner = "define role::inner ($secret) {\n file { \"/${title}\": content => $secret } }";
    sandbox.write("site/role/manifests/inner.pp", inner);
    export(&sandbox, ["db1", "db2"]);
    for format in ["text", "json", "csv"] {
        access(
            &sandbox,
            &["--node", "db1", "--node", "db2", "--format", format],
        )
        .prints("Exec[mysql -uroot -p…]")
        .prints("Exec[mkdir -pv /srv]")
        .hides("vT7qLw2x");
    }
    for format in ["text", "json", "sarif", "html"] {
        let audit = [
            "audit",
            "--inventory",
            "../puppetdb.json",
            "--format",
            format,
        ];
        sandbox.run(&audit).prints("Exec[").hides("vT7qLw2x");
    }
}
