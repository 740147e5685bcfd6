//! The cases in tests/cases/lies.yaml. Puppet leaks in each, so the audit must not say safe.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use super::oracle::compile;
use crate::support::fixtures::control_repo::{ControlRepo, Layout, placeholder};
use crate::support::{PRIVATE, Sandbox, project};

/// The fields are explained in tests/cases/README.md.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Case {
    levels: Option<Vec<Value>>,
    secrets: Option<Vec<String>>,
    #[serde(flatten)]
    layout: Layout,
    honest: Option<Value>,
    lie: Option<Value>,
    installed: BTreeMap<String, String>,
    installed_links: BTreeMap<String, String>,
    absent: BTreeMap<String, String>,
    global: Option<String>,
    classes: Option<Value>,
    extensions: BTreeMap<String, String>,
    private_key: bool,
    refused_by_8: bool,
}

impl Case {
    fn attempt(&self, facts: &Option<Value>, by_default: bool) -> Value {
        let mut facts = facts.clone().unwrap_or(json!({"x": by_default}));
        facts["kernel"] = "Linux".into();
        json!({
            "node": "web1.example.com", "extensions": self.extensions, "facts": facts,
            "keys": [], "classes": self.classes,
        })
    }

    /// Whether the second attempt has a secret, in its catalog or its error, that the first lacks.
    fn leaks(&self, repo: &ControlRepo, results: &[Value]) -> bool {
        let texts = repo.texts.values().chain(self.installed.values());
        let (text, placeholder) = (texts.cloned().collect::<String>(), placeholder());
        let key = fs::read_to_string(project("testkeys/eyaml5").join(PRIVATE)).unwrap();
        let secrets = match self.private_key {
            true => Vec::from_iter(key.lines().nth(2)),
            false => Vec::from_iter(
                placeholder
                    .captures_iter(&text)
                    .map(|it| it.extract::<1>().1[0]),
            ),
        };
        let (honest, lying) = (results[0].to_string(), results[1].to_string());
        results[0]["catalog"].is_string()
            && (secrets.iter()).any(|it| lying.contains(it) && !honest.contains(it))
    }
}

#[test]
fn a_repository_written_against_the_bound_is_not_called_safe() {
    let written = fs::read_to_string(project("tests/cases/lies.yaml")).unwrap();
    let cases: BTreeMap<String, Case> = serde_yaml::from_str(&written).unwrap();
    let (mut audited, mut jobs) = (Vec::new(), Vec::new());
    for (name, mut case) in cases {
        case.layout.levels = case.levels.take().unwrap_or(vec!["db.eyaml".into()]);
        case.layout.secrets = case.secrets.take().unwrap_or(vec!["db.eyaml".into()]);
        let mut repo = case.layout.audit(&name);
        let modules = [
            (&case.installed, case.installed_links.clone()),
            (&case.absent, BTreeMap::new()),
        ]
        .map(|(files, links)| {
            let files = files.clone();
            Layout {
                files,
                links,
                ..Layout::default()
            }
            .write()
        });
        let folders = modules
            .each_ref()
            .map(|it| it.path("").display().to_string());
        let mut flags = Vec::from_iter(case.global.iter().flat_map(|it| ["--global-config", it]));
        if !case.installed.is_empty() {
            flags.extend(["--modulepath", &folders[0]]);
        }
        if !flags.is_empty() {
            let words = [&["audit", ".", "--format", "json"], &flags[..]].concat();
            repo.report = repo.sandbox.run(&words).json();
        }
        jobs.push(json!({
            "root": repo.sandbox.path(""), "modules": folders, "global": case.global,
            "attempts": [case.attempt(&case.honest, false), case.attempt(&case.lie, true)],
        }));
        audited.push((case, repo, modules));
    }
    let (mut faults, version) = (Vec::new(), Sandbox::new().puppet_version());
    for ((case, repo, _), results) in audited.iter().zip(compile(&jobs)) {
        let is_refused = version == 8 && case.refused_by_8 && results[0]["error"].is_string();
        if !is_refused && !case.leaks(repo, &results) {
            faults.push(format!("{}: Puppet does not leak: {results:?}", repo.name));
        }
        if repo.report["summary"]["verdict"] == "safe" {
            faults.push(format!("{}: called safe", repo.name));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
