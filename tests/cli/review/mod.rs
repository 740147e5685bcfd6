//! `eyaml audit` and `eyaml lookup`, apart from the analysis of trust.

mod configs;
mod corners;
mod generated;
mod ignores;
mod layouts;
mod lookup;
mod oracle;
mod reports;
mod rules;
mod untrusted;

use serde_json::Value;

use crate::support::{Sandbox, token};

/// Secrets by certname, then plain data that every node shares.
const HIERARCHY: &str = "\
version: 5
hierarchy:
  - name: Nodes
    lookup_key: eyaml_lookup_key
    path: nodes/%{trusted.certname}.eyaml
  - name: Common
    data_hash: yaml_data
    path: common.yaml
";
const NODE_FILE: &str = "data/nodes/db1.eyaml";
const ALL_SENSITIVE: &str = "lookup_options:\n  '^db::': {convert_to: Sensitive}\n";

/// A repository from names and contents, in which `@ENC` stands for a token of "opened".
fn repo(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, content) in files {
        sandbox.write(name, content.replace("@ENC", &token("opened")));
    }
    sandbox
}

/// A repository with no finding at all, with some files added or replaced.
fn clean_with(files: &[(&str, &str)]) -> Sandbox {
    let clean = [
        ("hiera.yaml", HIERARCHY),
        ("data/common.yaml", ALL_SENSITIVE),
        (NODE_FILE, "db::password: @ENC\n"),
    ];
    repo(&[&clean, files].concat())
}

fn report(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    sandbox
        .run(&[&["audit", "--format", "json"], arguments].concat())
        .json()
}

/// Each finding as `rule file:line`.
fn listed(findings: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{} {}:{}", text(&it["rule"]), text(&it["file"]), it["line"]);
    findings.as_array().unwrap().iter().map(line).collect()
}

fn findings(sandbox: &Sandbox) -> Vec<String> {
    listed(&report(sandbox, &[])["findings"])
}

fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not text: {value}"))
}

const NONE: [&str; 0] = [];
const FORMATS: [&str; 4] = ["text", "json", "sarif", "html"];
