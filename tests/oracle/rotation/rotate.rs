//! `eyaml rotate`.

use serde_json::json;

use crate::support::{PRIVATE, PUBLIC, Run, Sandbox, public_key, token};

#[test]
fn puppet_returns_the_same_values_before_and_after() {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml5", "../old");
    let config = |folder: &str| {
        let keys = sandbox.path(folder).display().to_string();
        format!(
            "version: 5\nhierarchy:\n  - name: first # why\n    lookup_key: eyaml_lookup_key\n    glob: '*.eyaml'\n    options: &keys\n      \
             pkcs7_private_key: &private {keys}/{PRIVATE} # on the servers\n      pkcs7_public_key: '{keys}/{PUBLIC}'\n  \
             - {{name: second, lookup_key: eyaml_lookup_key, path: more.secrets, options: *keys}}\n"
        )
    };
    sandbox.write("hiera.yaml", config("../old"));
    sandbox.write(
        "data/common.eyaml",
        format!("a: {}\nb: >\n  {}\n", token("one"), token("two\n")),
    );
    sandbox.write(
        "data/more.secrets",
        format!("c: [\"{}\"]\n", token("three")),
    );
    sandbox.write(
        &format!("keys/{PUBLIC}"),
        std::fs::read(public_key("eyaml5")).unwrap(),
    );
    sandbox.git(&["init", "-qb", "main"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "before"]);
    sandbox.git(&["branch", "staging"]);

    let output = sandbox
        .eyaml(&["rotate", "--to", "../../new"])
        .current_dir(sandbox.path("data"))
        .run()
        .ok()
        .says("3 values in 2 files");
    output
        .hides("warning")
        .prints("Still on the old key: staging")
        .prints("-o puppet -g puppet -m 0400")
        .prints("No password has changed");
    assert_eq!(sandbox.read("hiera.yaml"), config("../new"));
    assert_eq!(
        sandbox.read(&format!("keys/{PUBLIC}")),
        sandbox.read(&format!("../new/{PUBLIC}"))
    );
    sandbox.git(&["commit", "-qam", "after"]);
    assert_eq!(sandbox.git(&["status", "--short"]), "");
    for branch in ["staging", "main"] {
        sandbox.git(&["switch", "-q", branch]);
        assert_eq!(
            sandbox.puppet_values(&["a", "b", "c"]),
            json!({"a": "one", "b": "two\n", "c": ["three"]})
        );
    }
    sandbox
        .run(&["rotate", "--to", "../new"])
        .ok()
        .says("0 values in 0 files; 3 already");
}
