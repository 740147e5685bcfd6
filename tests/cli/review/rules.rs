//! Each rule about data: what it fires on, and what it leaves alone.

use crate::support::fixtures::review::{
    ALL_SENSITIVE, HIERARCHY, NODE_FILE, NONE, clean_with, findings, listed, repo, report, text,
};
use crate::support::{Sandbox, token};

fn in_node_file(content: &str) -> Vec<String> {
    let all = findings(&clean_with(&[(NODE_FILE, content)]));
    all.iter().map(|it| it.replace(NODE_FILE, "")).collect()
}

#[test]
fn a_sound_repository_has_no_finding() {
    let output = clean_with(&[]).run(&["audit", "--fail-on", "note"]).ok();
    output.prints("No node can obtain a secret by lying about its facts (1 secret checked).");
}

#[test]
fn a_plain_level_with_secrets_is_one_finding() {
    let common = format!("{ALL_SENSITIVE}db::a: @ENC\ndb::b: @ENC\n");
    let sandbox = clean_with(&[("data/common.yaml", &common)]);
    assert_eq!(
        findings(&sandbox),
        ["undecrypted-secret data/common.yaml:3"]
    );
}

#[test]
fn a_plain_level_hides_an_eyaml_level_only_if_it_surely_reads_the_file_first() {
    let eyaml = "{name: E, lookup_key: eyaml_lookup_key, path: 'n/%{trusted.certname}.yaml'}";
    for (levels, expected) in [
        (
            format!("{{name: P, path: 'n/%{{trusted.certname}}.yaml'}}, {eyaml}"),
            true,
        ),
        (format!("{{name: P, glob: '*/*.yaml'}}, {eyaml}"), true),
        (
            format!("{{name: P, path: 'n/%{{trusted.domain}}.yaml'}}, {eyaml}"),
            false,
        ),
        (format!("{eyaml}, {{name: P, glob: '*/*.yaml'}}"), false),
    ] {
        let config = format!("version: 5\nhierarchy: [{levels}]");
        let found = findings(&repo(&[
            ("hiera.yaml", &config),
            ("data/n/a.yaml", "k: @ENC"),
        ]));
        assert_eq!(
            found.contains(&"undecrypted-secret data/n/a.yaml:1".into()),
            expected,
            "{levels}"
        );
    }
}

#[test]
fn spellings_that_puppet_skips_are_undecrypted() {
    let whole = token("x");
    let (start, end) = whole.split_at(70);
    for (value, line) in [
        (format!("|\n  {start}\n  {end}"), 2),
        (format!(">\n  {start}\n\n  {end}"), 2),
        (format!("{{'{whole}': 1}}"), 1),
        (whole.replace("ENC", "enc"), 1),
        (whole.replacen(',', " ,", 1), 1),
        ("ENC[AES256_GCM,data:AAAA,iv:AAAA,type:str]".into(), 1),
    ] {
        assert_eq!(
            in_node_file(&format!("db::a: {value}\n")),
            [format!("undecrypted-secret :{line}")],
            "{value}"
        );
    }
    assert_eq!(
        in_node_file(&format!("db::a: >\n  {start}\n  {end}\n")),
        NONE
    );
}

#[test]
fn damaged_tokens_are_malformed_outside_comments() {
    let whole = token("x");
    for value in [
        &format!("{}]", &whole[..200]),
        &whole[..200],
        "ENC[PKCS7,...]",
        "ENC[hello]",
        "ENC[GPG,AAAA]",
        "ENC[PLAINTEXT,aHVudGVyMg==]",
    ] {
        assert_eq!(
            in_node_file(&format!("db::a: {value}\n")),
            ["malformed-secret :1"],
            "{value}"
        );
        assert_eq!(
            in_node_file(&format!("# db::a: {value}\n")),
            NONE,
            "{value}"
        );
    }
    assert_eq!(in_node_file("db::a: ENC[KMS,AAAA]\n"), NONE);
}

#[test]
fn saved_markers_are_one_finding_and_examples_are_none() {
    let markers = "a: 1\ndb::password: DEC(1)::PKCS7[x]!\nb: DEC::PKCS7[y]!\n";
    assert_eq!(in_node_file(markers), ["decrypted-marker :2"]);
    assert_eq!(
        in_node_file("# old: DEC(3)::PKCS7[x]!\n"),
        ["decrypted-marker :1"]
    );
    assert_eq!(
        in_node_file("# add one with DEC::PKCS7[text]!\nmonth: DEC\n"),
        NONE
    );
}

#[test]
fn data_that_puppet_rejects_or_misreads_is_invalid() {
    for (content, line, cause) in [
        ("a: 1\nb: [\n", 3, "not valid YAML"),
        ("a: 1\nb: 2031-01-31\n", 2, "date"),
        ("\u{feff}a: 1\n", 1, "byte-order mark"),
        ("- a\n", 1, "does not hold a map"),
        ("a: 1\n---\nb: 2\n", 3, "first YAML document"),
        ("a: :name\n", 1, ":symbol"),
        ("a: '%h %{Referer}i'\n", 1, "Puppet 8 fails"),
        ("a: '%{lookup(b)}'\n", 1, "Puppet 8 fails"),
        ("a: \"%{facts['x']}\"\n", 1, "not a valid variable name"),
        ("a: \"x%{alias('b')}\"\n", 1, "must be the whole string"),
        ("lookup_options:\na: 1\n", 1, "it is empty"),
        ("lookup_options: [a]\n", 1, "must be a hash"),
        (
            "lookup_options:\n  '^(': {}\n",
            1,
            "not a regular expression",
        ),
        (
            "lookup_options:\n  a: {merge: deeper}\n",
            2,
            "merge strategy",
        ),
        (
            "lookup_options:\n  a: {convert_to: sensitive}\n",
            2,
            "not a type",
        ),
    ] {
        let sandbox = clean_with(&[(NODE_FILE, content), ("ci/other.yaml", content)]);
        assert_eq!(
            findings(&sandbox),
            [format!("invalid-data {NODE_FILE}:{line}")],
            "{content}"
        );
        sandbox.run(&["audit"]).prints(cause);
    }
    for content in [
        "",
        "# nothing yet\n",
        "---\n",
        "a: 1\n...\n",
        "a: 1\na: 2\n",
    ] {
        assert_eq!(in_node_file(content), NONE, "{content:?}");
    }
}

#[test]
fn files_in_other_encodings_are_named_and_still_audited() {
    let utf16 = |text: &str| {
        Vec::from_iter(
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        )
    };
    let latin1 = |text: &str| [text.as_bytes(), b"# caf\xe9\n"].concat();
    let marked = |text: &str| format!("\u{feff}{text}").into_bytes();
    let encodings: [fn(&str) -> Vec<u8>; 3] = [utf16, latin1, marked];
    for (encode, cause) in encodings
        .into_iter()
        .zip(["UTF-16", "UTF-8", "byte-order mark"])
    {
        for (file, rule) in [
            ("hiera.yaml", "invalid-config"),
            (NODE_FILE, "invalid-data"),
        ] {
            let sandbox = clean_with(&[]);
            sandbox.write(file, encode(&sandbox.read(file)));
            let report = report(&sandbox, &[]);
            assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{report}");
            assert_eq!(report["findings"][0]["rule"], rule);
            assert!(
                text(&report["findings"][0]["message"]).contains(cause),
                "{report}"
            );
            assert_eq!(report["secrets"][0]["key"], "db::password");
            assert_eq!(report["levels"][0]["secrets"], 1);
        }
    }
}

#[test]
fn passwords_in_clear_are_found_in_data_and_config_but_not_in_other_yaml() {
    let config =
        format!("{HIERARCHY}  - {{name: V, lookup_key: vault, options: {{token: s.abc}}}}\n");
    let sandbox = clean_with(&[
        ("hiera.yaml", &config),
        (
            NODE_FILE,
            "db::port: 5432\nusers:\n  - {name: a, password: hunter2}\n",
        ),
        (".github/ci.yaml", "password: hunter2\n"),
    ]);
    let expected = [
        &format!("plaintext-secret {NODE_FILE}:3"),
        "plaintext-secret hiera.yaml:9",
        "unread-data hiera.yaml:9",
    ];
    assert_eq!(findings(&sandbox), expected);
}

#[test]
fn the_global_layer_hides_a_key_unless_it_is_merged() {
    let common = format!("{ALL_SENSITIVE}  merged: {{merge: unique}}\nmerged: [a]\nhidden: a\n");
    let sandbox = clean_with(&[
        ("data/common.yaml", &common),
        ("../global/hiera.yaml", "version: 5\n"),
        (
            "../global/data/common.yaml",
            "merged: [b]\nhidden: b\nown: b\n",
        ),
    ]);
    let report = report(&sandbox, &["--global-config", "../global/hiera.yaml"]);
    assert_eq!(
        listed(&report["findings"]),
        ["global-override data/common.yaml:5"]
    );
    assert_eq!(report["levels"][0]["layer"], "global");
}

#[test]
fn secrets_that_no_node_can_get_are_unreachable() {
    assert_eq!(
        in_node_file("db::a: @ENC\ndb::a: 1\n"),
        ["unreachable-secret :1"]
    );
    assert_eq!(
        in_node_file("a: 1\n---\ndb::a: @ENC\n"),
        ["unreachable-secret :3"]
    );
    let sandbox = clean_with(&[
        ("data/nodes/db2.yaml", "db::a: @ENC\ndb::b: @ENC\n"),
        ("modules/db/hiera.yaml", HIERARCHY),
        (
            "modules/db/data/nodes/a.eyaml",
            "db::own: @ENC\nother::key: @ENC\n",
        ),
    ]);
    let expected = [
        "unreachable-secret data/nodes/db2.yaml:1",
        "unreachable-secret modules/db/data/nodes/a.eyaml:2",
    ];
    assert_eq!(findings(&sandbox), expected);
}

#[test]
fn keys_without_conversion_are_one_note_and_are_ignored_one_by_one() {
    let sandbox = clean_with(&[
        ("data/nodes/a.eyaml", "api: {a: '@ENC', b: '@ENC'}\n"),
        (
            "data/nodes/b.eyaml",
            "api: @ENC\nown: @ENC\nlookup_options: {own: {convert_to: [Sensitive]}}\n",
        ),
        (
            "data/nodes/c.eyaml",
            "db::a: @ENC\nlookup_options: {'db::a': {merge: first}}\n",
        ),
    ]);
    assert_eq!(findings(&sandbox), ["not-sensitive data/nodes/a.eyaml:1"]);
    let also = &report(&sandbox, &[])["findings"][0]["also"];
    assert_eq!(
        (&also[0]["label"], &also[1]),
        (&"db::a".into(), &serde_json::Value::Null)
    );
    sandbox.write(
        ".eyaml/repo.yaml",
        "ignore: [{rule: not-sensitive, key: api, reason: public}]",
    );
    assert_eq!(findings(&sandbox), ["not-sensitive data/nodes/c.eyaml:1"]);
    sandbox.run(&["audit", "--fail-on", "warning"]).ok();
    sandbox.run(&["audit", "--fail-on", "note"]).exits(1);
    sandbox.write(".eyaml/repo.yaml", "");
    sandbox.write("data/common.yaml", format!("{ALL_SENSITIVE}broken"));
    assert_eq!(findings(&sandbox).len(), 1);
}

#[test]
fn what_only_puppet_server_refuses_is_a_warning_unless_there_is_no_server() {
    let tabbed = HIERARCHY.replace("version: 5", "version:\t5");
    let sandbox = clean_with(&[("hiera.yaml", &tabbed), (NODE_FILE, "a: 1\nb: [x?y]\n")]);
    let expected = [
        "invalid-config hiera.yaml:1",
        &format!("invalid-data {NODE_FILE}:2"),
    ];
    assert_eq!(findings(&sandbox), expected);
    sandbox.run(&["audit"]).ok();
    sandbox.write(".eyaml/repo.yaml", "masterless: true");
    assert_eq!(findings(&sandbox), NONE);
}

#[test]
fn every_rule_explains_its_risk_and_fix() {
    let sandbox = Sandbox::new();
    let list = sandbox.run(&["audit", "--explain", "list"]).ok().stdout();
    let pages = std::fs::read_dir(crate::support::project("docs/rules")).unwrap();
    assert_eq!(list.lines().count(), pages.count());
    let manual = std::fs::read_to_string(crate::support::project("docs/audit.md")).unwrap();
    for rule in list.lines().map(|line| line.split(' ').next().unwrap()) {
        let page = sandbox.run(&["audit", "--explain", rule]).ok();
        page.prints(&format!("# {rule}\n"))
            .prints("## Risk")
            .prints("## Example")
            .prints("## Fix");
        assert!(manual.contains(&format!("(rules/{rule}.md)")), "{rule}");
    }
    sandbox
        .run(&["audit", "--explain", "nope"])
        .exits(2)
        .says("spoofable-level");
}
