//! The rules about where a secret goes: for each, code that fires it and code that must not.

use super::{export, repository};

const RULES: [&str; 5] = [
    "secret-in-command",
    "secret-in-log",
    "secret-in-open-file",
    "secret-exported",
    "redacted-secret",
];

/// The rules that fire on a class's body, which has the secret in `$p` and, Sensitive, in `$s`.
fn fired(body: &str) -> Vec<String> {
    let sandbox = repository();
    export(&sandbox, ["db1"]);
    let class =
        format!("class role::db ($password) {{\n$p = $password\n$s = Sensitive($p)\n{body}\n}}\n");
    sandbox.write("site/role/manifests/db.pp", class);
    let inner = "define role::inner () { file { \"/srv/${title}\": mode => '0600' } }\n";
    sandbox.write("site/role/manifests/inner.pp", inner);
    let audit = sandbox.run(&[
        "audit",
        "--inventory",
        "../puppetdb.json",
        "--format",
        "json",
    ]);
    let findings = audit.json()["findings"].as_array().unwrap().clone();
    let ours = findings
        .iter()
        .filter(|it| RULES.contains(&it["rule"].as_str().unwrap()));
    let rule = |finding: &serde_json::Value| {
        assert_eq!(finding["secret"]["key"], "role::db::password", "{finding}");
        assert_eq!(finding["file"], "site/role/manifests/db.pp", "{finding}");
        finding["rule"].as_str().unwrap().to_owned()
    };
    ours.map(rule).collect()
}

fn check(rule: &str, firing: &[&str], quiet: &[&str]) {
    for body in firing {
        assert_eq!(fired(body), [rule], "{body}");
    }
    for body in quiet {
        assert_eq!(fired(body), [""; 0], "{body}");
    }
}

#[test]
fn secret_in_command() {
    check(
        "secret-in-command",
        &[
            r#"exec { 'x': command => "/bin/x ${p}", unless => "/bin/y ${p}" }"#,
            r#"exec { 'x': command => ['/bin/x', $p] }"#,
            r#"exec { 'x': command => Sensitive("/bin/x ${s.unwrap}") }"#,
            r#"cron { 'x': command => "/bin/x ${p}" }"#,
        ],
        &[
            r#"exec { '/bin/x': environment => ["P=${p}"] }"#,
            r#"@exec { 'x': command => "/bin/x ${p}" }"#,
        ],
    );
}

#[test]
fn secret_in_log() {
    check(
        "secret-in-log",
        &[
            r#"notify { 'x': message => "is ${p}" }"#,
            r#"warning("is ${p}")"#,
            r#"if $facts['kernel'] != 'Linux' { fail("cannot use ${p}") }"#,
            r#"role::inner { "a-${p}": }"#,
        ],
        &[
            r#"notify { 'x': message => $s }"#,
            r#"notice("is ${s}")"#,
            "notice($s)",
        ],
    );
}

#[test]
fn secret_in_open_file() {
    check(
        "secret-in-open-file",
        &[
            "file { '/a/b': content => $s }",
            "file { 'b': path => '/a/b', content => $p, mode => 'u=rw,go=r' }",
            "file { '/a': mode => '0711' } file { '/a/b': content => $p, mode => '0444' }",
            "file { '/a/b': } file_line { 'l': path => '/a/b', line => $p }",
            "concat { '/a/b': } concat::fragment { 'f': target => '/a/b', content => $p }",
        ],
        &[
            "file { '/a/b': content => $p, mode => '0640' }",
            "File { mode => '0600' } file { '/a/b': content => $p }",
            "file { '/a/': mode => '0750' } file { '/a/b/c': content => $p }",
            "file { '/a/b': content => $p, mode => other::mode() }",
            "file_line { 'l': path => '/unmanaged', line => $p }",
        ],
    );
}

#[test]
fn secret_exported() {
    check(
        "secret-exported",
        &[
            "@@file { '/a': content => $p }",
            "@@user { 'a': password => $s }",
        ],
        &["@@file { '/a': content => 'public' }"],
    );
}

#[test]
fn redacted_secret() {
    check(
        "redacted-secret",
        &[
            r#"file { '/a': content => "p=${s}" }"#,
            r#"exec { 'x': command => "/bin/x ${s}" }"#,
        ],
        &[
            r#"file { '/a': mode => '0600', content => "p=${s.unwrap}" }"#,
            r#"file { '/a': mode => '0600', content => inline_epp('p=<%= $s %>') }"#,
            r#"notify { 'x': message => "p=${s}" }"#,
        ],
    );
}

#[test]
fn settings_that_inifile_declares_are_as_open_as_their_file() {
    let setting = |mode| {
        format!(
            "file {{ '/etc/a': mode => '{mode}' }}
            inifile::create_ini_settings({{ db => {{ pw => $p }} }}, {{ path => '/etc/a' }})"
        )
    };
    check(
        "secret-in-open-file",
        &[&setting("0644")],
        &[&setting("0600")],
    );
}
