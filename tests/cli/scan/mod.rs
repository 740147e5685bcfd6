//! `eyaml scan` and `eyaml list`.

mod encodings;
mod list;
mod reports;

use crate::support::{Sandbox, token};

/// A repository whose secrets are `k0`, `k1` and so on, with its pair in ./keys.
fn repo(secrets: &[impl AsRef<[u8]>]) -> Sandbox {
    let sandbox = Sandbox::with_keys();
    sandbox.simple_hierarchy("keys");
    let line = |(number, secret)| format!("k{number}: {}\n", token(secret));
    let data = String::from_iter(secrets.iter().enumerate().map(line));
    sandbox.write("data/common.eyaml", data);
    sandbox
}

/// Some fields of each hit, joined by spaces.
fn hits(sandbox: &Sandbox, path: &str, fields: &[&str]) -> Vec<String> {
    let report = sandbox.run(&["scan", path, "--format", "json"]).json();
    let row = |hit: &serde_json::Value| {
        let text = |field: &&str| match &hit[field] {
            serde_json::Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Vec::from_iter(fields.iter().map(text)).join(" ")
    };
    report["hits"].as_array().unwrap().iter().map(row).collect()
}
