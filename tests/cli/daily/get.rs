//! `eyaml get`.

use serde_json::json;

use crate::support::{Sandbox, project, token, token_for};

#[test]
fn every_spelling_gives_what_puppet_gives() {
    let sandbox = Sandbox::with_keys();
    let read = |name: &str| std::fs::read(project(&format!("tests/vectors/{name}"))).unwrap();
    let mut expected: serde_json::Value = serde_json::from_slice(&read("spellings.json")).unwrap();
    expected["interpolated"] = json!("a%{literal('%')}b");
    for name in ["spellings.eyaml", "spellings-crlf.eyaml"] {
        sandbox.write("f.eyaml", read(name));
        let output = sandbox
            .run(&["get", "f.eyaml", "--format", "json"])
            .ok()
            .says("(literal): Puppet does not decrypt");
        assert_eq!(output.json(), expected);
    }
}

#[test]
fn one_value_needs_only_its_own_key() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "f.eyaml",
        format!(
            "a: {}\nb: {}\nc: {{d: 1}}\n",
            token(b"\xff\n"),
            token_for("eyaml3", "x")
        ),
    );
    assert_eq!(
        sandbox.run(&["get", "f.eyaml", "a"]).ok().stdout_bytes,
        b"\xff\n"
    );
    assert_eq!(
        sandbox.run(&["get", "f.eyaml", "c"]).ok().stdout(),
        "---\nd: 1\n"
    );
    sandbox
        .run(&["get", "f.eyaml", "a", "--format", "json"])
        .exits(1)
        .says("JSON cannot");
    sandbox
        .run(&["get", "f.eyaml"])
        .exits(1)
        .says("f.eyaml:2 (b): wrong key");
    sandbox
        .run(&["get", "f.eyaml", "c.e"])
        .exits(1)
        .says("no such key");
}
