//! The cases in tests/cases/lies.yaml. Puppet leaks in each, so the audit must not say safe.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use super::oracle::compile;
use crate::support::fixtures::control_repo::{ControlRepo, Layout, placeholder};
use crate::support::project;

#[derive(serde::Deserialize)]
struct Case {
    #[serde(flatten)]
    layout: Layout,
    honest: Option<Value>,
    lie: Option<Value>,
}

fn attempt(facts: Option<Value>, by_default: bool) -> Value {
    let mut facts = facts.unwrap_or(json!({"x": by_default}));
    facts["kernel"] = "Linux".into();
    json!({"node": "web1.example.com", "extensions": {}, "facts": facts, "keys": []})
}

/// Whether the second attempt has a plaintext, in its catalog or its error, that the first lacks.
fn leaks(repo: &ControlRepo, results: &[Value]) -> bool {
    let text = repo.texts.values().cloned().collect::<String>();
    let (honest, lying) = (results[0].to_string(), results[1].to_string());
    let placeholder = placeholder();
    let mut secrets = placeholder.captures_iter(&text);
    results[0]["catalog"].is_string()
        && secrets.any(|it| lying.contains(&it[1]) && !honest.contains(&it[1]))
}

#[test]
fn a_repository_written_against_the_bound_is_not_called_safe() {
    let written = fs::read_to_string(project("tests/cases/lies.yaml")).unwrap();
    let cases: BTreeMap<String, Case> = serde_yaml::from_str(&written).unwrap();
    let (mut repos, mut jobs) = (Vec::new(), Vec::new());
    for (name, mut case) in cases {
        if case.layout.levels.is_empty() {
            case.layout.levels.push("db.eyaml".into());
        }
        if case.layout.secrets.is_empty() {
            case.layout.secrets.push("db.eyaml".into());
        }
        let repo = case.layout.audit(&name);
        let attempts = [attempt(case.honest, false), attempt(case.lie, true)];
        jobs.push(json!({"root": repo.sandbox.path(""), "attempts": attempts}));
        repos.push(repo);
    }
    let mut faults = Vec::new();
    for (repo, results) in repos.iter().zip(compile(&jobs)) {
        if !leaks(repo, &results) {
            faults.push(format!("{}: Puppet does not leak: {results:?}", repo.name));
        }
        if repo.report["summary"]["verdict"] == "safe" {
            faults.push(format!("{}: called safe", repo.name));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
