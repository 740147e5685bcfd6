//! What `eyaml lookup` shows, beyond the values that `generated` compares with Puppet's.

use serde_json::json;

use crate::support::fixtures::lookup::lookup;
use crate::support::{Run, Sandbox, token};

#[test]
fn each_rendering_reads_as_that_of_puppets_own_command() {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml5", "keys");
    sandbox.simple_hierarchy("keys");
    sandbox.write(
        "data/a.eyaml",
        format!("a: {{b: ['{}', 1, 'no', ~]}}", token("x y")),
    );
    for format in ["json", "s", "yaml"] {
        let theirs = sandbox
            .puppet("a", &json!({}))
            .args(["--render-as", format])
            .run()
            .ok()
            .stdout();
        let ours = lookup(&sandbox, "a", &["--render-as", format])
            .ok()
            .stdout();
        let read = |text: &str| match format {
            "yaml" => serde_yaml::from_str(text).unwrap(),
            _ => serde_json::Value::from(text),
        };
        assert_eq!(read(&ours), read(&theirs));
    }
}
