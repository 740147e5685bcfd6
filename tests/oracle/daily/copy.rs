//! Puppet delivers the same data after `cp`, `mv` and `seal`.

use serde_json::json;

use crate::support::{GpgHome, Run, Sandbox, folded, token};

/// What Puppet finds under `all`.
fn delivered(sandbox: &Sandbox) -> serde_json::Value {
    let mut lookup = sandbox.puppet("all", &json!({}));
    lookup.args(["--render-as", "json"]).run().ok().json()
}

/// Two levels, each with its own key.
fn repo() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml5", "../one");
    sandbox.copy_keys("eyaml3", "../two");
    let [one, two] = ["../one", "../two"].map(|folder| sandbox.path(folder).display().to_string());
    sandbox.hierarchy(&[
        ("A", "a.eyaml", &one),
        ("B", "b.eyaml", &two),
        ("C", "c.json", &one),
        ("D", "d.eyaml", &one),
    ]);
    sandbox
}

#[test]
fn a_hash_and_each_of_its_values_arrive_unchanged() {
    let sandbox = repo();
    let (line, block) = (token("line\n"), folded(&token("a\r\nb\n"), 4));
    let block = block.trim();
    let text = format!(
        "base: &base {{port: 0644}}\nall:\n  plain: {line}\n  folded: >\n    {block}\n  stripped: >-\n    {block}\n  \
         kept: |+\n    {line}\n\n  quoted: \"{line}\\r\"\n  inside: pg://u:{line}@h\n  list: ['{line}', no, ~, '1']\n  \
         escaped: {}\n  empty: {}\n  text: |\n    two\n     lines\n",
        token("100%{literal('%')}{x}"),
        token(""),
    );
    sandbox.write("data/a.eyaml", format!("{text}  merged:\n    <<: *base\n"));
    let expected = delivered(&sandbox);
    assert_eq!(expected["folded"], "a\r\nb\n");

    sandbox
        .run(&["mv", "data/a.eyaml", "all", "data/b.eyaml"])
        .ok();
    assert_eq!(delivered(&sandbox), expected);
    sandbox
        .run(&["mv", "data/b.eyaml", "all", "data/c.json"])
        .ok();
    assert_eq!(delivered(&sandbox), expected);

    sandbox.write("data/c.json", "{}");
    sandbox.write("data/d.eyaml", format!("{text}  merged: *base\n"));
    sandbox.write(
        "data/b.eyaml",
        format!(
            "style: >\n    {}\n",
            folded(&crate::support::token_for("eyaml3", "x"), 4).trim()
        ),
    );
    for name in expected.as_object().unwrap().keys() {
        sandbox
            .run(&["cp", "data/d.eyaml", &format!("all.{name}"), "data/b.eyaml"])
            .ok();
    }
    assert_eq!(delivered(&sandbox), expected);
}

#[test]
fn sealed_values_arrive_unchanged() {
    let sandbox = repo();
    sandbox.write(
        "data/a.eyaml",
        "other: value\nall:\n  plain: one two\n  quoted: 'it''s'\n  digits: '0123'\n  pem: |\n    a\n    b\n  \
         blank_lines: |+\n    a\n\n  folded: >-\n    a\n    b\n  cr: \"a\\r\"\n  crlf: \"a\\r\\n\"\n  empty: ''\n  \
         lookup: \"x%{lookup('other')}\"\n  brackets: \"ENC[...]\\n\"\n  anchored: &a é\n  alias: *a\n  list: [a]\n",
    );
    let expected = delivered(&sandbox);
    let names = expected.as_object().unwrap().keys();
    let keys = names.map(|name| format!("all.{name}").replace("list", "list.0"));
    sandbox
        .eyaml(&["seal", "data/a.eyaml"])
        .args(keys)
        .run()
        .ok()
        .says("Encrypted 13 values");
    assert_eq!(
        sandbox.read("data/a.eyaml").matches("ENC[PKCS7").count(),
        13
    );
    assert_eq!(delivered(&sandbox), expected);
}

#[test]
fn a_gpg_value_is_encrypted_anew_only_for_other_readers() {
    let sandbox = Sandbox::new();
    let gpg = GpgHome::new(&sandbox, &["ops@example.com", "dev@example.com"]);
    for team in ["ops", "dev"] {
        let list = format!("data/{team}/hiera-eyaml-gpg.recipients");
        sandbox.write(&list, format!("{team}@example.com\n"));
    }
    let token = gpg.token(&["ops@example.com"], "x");
    sandbox.write("data/ops/a.eyaml", format!("a: {token}\n"));
    let copy = |to: &str, flags: &[&str]| {
        let mut command = sandbox.eyaml(&["cp", "data/ops/a.eyaml", "a", to]);
        command.args(flags).run().ok()
    };
    copy("data/ops/b.eyaml", &[]).hides("anew");
    assert!(sandbox.read("data/ops/b.eyaml").contains(&token));

    copy("data/dev/a.eyaml", &[]).says("anew");
    copy("data/dev/b.eyaml", &["--gpg-recipients", "dev@example.com"]).says("anew");
    assert_eq!(gpg.decrypt(sandbox.read("data/dev/b.eyaml").trim()), "x");
    sandbox.run(&["verify", "data"]).ok();
}
