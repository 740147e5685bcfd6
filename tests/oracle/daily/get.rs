//! `eyaml get`.

use serde_json::json;

use crate::support::{Run, Sandbox, token};

#[test]
fn the_yaml_is_valid_whatever_the_secrets_hold() {
    let sandbox = Sandbox::with_keys();
    let secrets = [
        "two\nlines",
        "*x: #y",
        "0123",
        "no",
        "",
        " lead",
        "2026-12-25",
        ":sym",
        "a\r\nb",
        "'",
    ];
    let items = String::from_iter(secrets.map(|secret| format!("    - {}\n", token(secret))));
    sandbox.write("f.eyaml", format!("a:\n  b:\n{items}n: 0644\n"));
    let yaml = sandbox.run(&["get", "f.eyaml"]).ok().stdout();
    let loaded = sandbox
        .command("ruby")
        .args([
            "-ryaml",
            "-rjson",
            "-e",
            "puts YAML.safe_load(STDIN.read).to_json",
        ])
        .feed(yaml);
    assert_eq!(loaded.ok().json(), json!({"a": {"b": secrets}, "n": 420}));
}
