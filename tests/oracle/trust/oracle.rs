//! Has real Puppet confirm the audit's proofs, and try lies of its own that the audit may have missed.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::fixtures::control_repo::ControlRepo;
use crate::support::{Run, Sandbox, project};

const LIAR: &str = "web1.example.com";

/// A proof must work on top of what a real node sends anyway.
fn with_usual_facts(lies: &Value) -> Value {
    let mut facts = json!({
        "clientcert": LIAR, "fqdn": LIAR, "hostname": "web1", "kernel": "Linux", "site": "lab",
        "networking": {"fqdn": LIAR, "hostname": "web1"}, "os": {"family": "Debian"},
    });
    let lies = lies.as_object().unwrap().clone();
    facts.as_object_mut().unwrap().extend(lies);
    facts
}

/// The catalog that a proof asks for: that of its replay command.
fn proof(exposure: &Value) -> Value {
    let words = shlex::split(exposure["replay"].as_str().unwrap()).unwrap();
    let after = |word: &str| Some(words[words.iter().position(|each| each == word)? + 1].clone());
    // What is delivered must be in the catalog with no help from the probe class.
    let probe = after("lookup").filter(|_| exposure["status"] != "delivered");
    json!({
        "node": exposure["node"].as_str().unwrap_or(LIAR),
        "extensions": exposure["extensions"].as_object().cloned().unwrap_or_default(),
        "facts": with_usual_facts(&exposure["facts"]),
        "keys": Vec::from_iter(probe),
        "merge": after("--merge"),
    })
}

/// No lie at all, then each name that the repository mentions set to each way of naming a file.
fn blind_lies(repo: &ControlRepo) -> Vec<Value> {
    let names =
        Regex::new(r"%\{(?:::)?(?:facts\.)?([\w.:]+)\}|\$facts\['(\w+)'\]|mapped_paths:\W+(\w+)")
            .unwrap();
    let text = repo.texts.values().cloned().collect::<String>();
    let names: BTreeSet<_> = names
        .captures_iter(&text)
        .map(|found| found.extract::<1>().1[0])
        .collect();
    let mut values = BTreeSet::new();
    for secret in repo.list("secrets") {
        let file = secret["file"].as_str().unwrap().trim_start_matches("data/");
        let stem = file.rsplit_once('.').unwrap().0;
        let (folder, name) = stem.rsplit_once('/').unwrap_or((".", stem));
        values.extend([
            name.to_owned(),
            format!("../{stem}"),
            format!("../{folder}"),
        ]);
    }
    let nested = |name: &str, value: &String| {
        name.rsplit('.')
            .fold(json!(value), |inner, key| json!({key: inner}))
    };
    let names = names
        .iter()
        .filter(|name| !name.starts_with("trusted.") && !name.ends_with(':'));
    let lies = names.flat_map(|name| values.iter().map(|value| nested(name, value)));

    let keys = repo
        .list("secrets")
        .iter()
        .filter_map(|secret| secret["key"].as_str()?.split('.').next());
    let keys: BTreeSet<_> = keys.collect();
    let attempt = |lies: Value| json!({"node": LIAR, "extensions": {}, "facts": with_usual_facts(&lies), "keys": keys});
    std::iter::once(json!({}))
        .chain(lies)
        .map(attempt)
        .collect()
}

/// For each repository, the catalog or the error of each attempt. compile.rb says what a job is.
pub(super) fn compile(jobs: &[Value]) -> Vec<Vec<Value>> {
    let sandbox = Sandbox::new();
    let mut ruby = sandbox.puppet_ruby();
    ruby.arg(project("tests/oracle/trust/compile.rb"));
    serde_json::from_value(ruby.feed(json!(jobs).to_string()).ok().json()).unwrap()
}

pub(super) fn holds(result: &Value, text: &str) -> bool {
    result["catalog"]
        .as_str()
        .is_some_and(|all| all.contains(text))
}

/// How many catalogs bore the audit out.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) proofs: usize,
    pub(super) successful_lies: usize,
}

/// Fails unless Puppet delivers every exposure, and no blind lie gets a secret that is
/// neither exposed nor left undecided.
pub(super) fn confirm(repos: &[&ControlRepo]) -> Tally {
    let job = |repo: &&ControlRepo| {
        let attempts: Vec<_> = repo
            .list("exposures")
            .iter()
            .map(proof)
            .chain(blind_lies(repo))
            .collect();
        json!({"root": repo.sandbox.path(""), "attempts": attempts})
    };
    let jobs: Vec<_> = repos.iter().map(job).collect();
    let results = compile(&jobs);

    let (mut tally, mut faults) = (Tally::default(), BTreeSet::new());
    for (index, repo) in repos.iter().enumerate() {
        let exposures = repo.list("exposures");
        let (proofs, lies) = results[index].split_at(exposures.len());
        for (exposure, result) in exposures.iter().zip(proofs) {
            tally.proofs += 1;
            if !holds(result, &repo.plaintext(exposure)) {
                faults.insert(format!(
                    "{}: Puppet refutes {exposure}: {}",
                    repo.name, result["error"]
                ));
            }
        }
        for secret in repo.list("secrets") {
            let plaintext = repo.plaintext(secret);
            let Some(lie) = lies
                .iter()
                .position(|result| holds(result, &plaintext))
                .filter(|&at| at > 0)
            else {
                continue;
            };
            tally.successful_lies += 1;
            if repo.list("undecided").is_empty()
                && !exposures
                    .iter()
                    .any(|each| each["file"] == secret["file"] && each["key"] == secret["key"])
            {
                let facts = &jobs[index]["attempts"][exposures.len() + lie]["facts"];
                faults.insert(format!(
                    "{}: the audit misses {secret}, got with {facts}",
                    repo.name
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    tally
}
