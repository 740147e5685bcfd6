//! The same lookups, put to real Puppet and to us.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, project};

/// Parts of the warnings that `lookup` gives for what only Puppet 8 refuses.
const FAILS_IN_8: [&str; 2] = ["Puppet 8 fails", "which Puppet drops or refuses"];

/// A repository at `NAME/production` in a sandbox, with its global config at `NAME/hiera.yaml`.
pub(crate) struct Job {
    pub(crate) name: String,
    pub(crate) facts: Value,
    /// Each key with its merge: null, a name, or a hash of options.
    pub(crate) lookups: Vec<(String, Value)>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Answer {
    /// As JSON text, so that the order of a hash's keys counts.
    Value(String),
    Absent,
    Error,
}

impl Job {
    pub(crate) fn environment(&self, sandbox: &Sandbox) -> PathBuf {
        sandbox.path(&format!("{}/production", self.name))
    }

    pub(crate) fn global(&self, sandbox: &Sandbox) -> PathBuf {
        sandbox.path(&format!("{}/hiera.yaml", self.name))
    }

    /// Our answer, and what we said on stderr.
    pub(crate) fn ask(
        &self,
        sandbox: &Sandbox,
        (key, merge): &(String, Value),
    ) -> (Answer, String) {
        let mut command = sandbox.eyaml(&["lookup", key, "--node", "web1.example.com"]);
        command.args([
            "--extension",
            "pp_role=web",
            "--facts",
            "-",
            "--render-as",
            "json",
        ]);
        command.arg("--repo").arg(self.environment(sandbox));
        if self.global(sandbox).exists() {
            command.arg("--global-config").arg(self.global(sandbox));
        }
        if let Some(strategy) = merge.as_str().or(merge["strategy"].as_str()) {
            command.args(["--merge", strategy]);
        }
        if let Some(prefix) = merge["knockout_prefix"].as_str() {
            command.args(["--knock-out-prefix", prefix]);
        }
        for flag in ["sort_merged_arrays", "merge_hash_arrays"] {
            if merge[flag] == true {
                command.arg(format!("--{}", flag.replace('_', "-")));
            }
        }
        let output = command.feed(self.facts.to_string());
        let answer = match output.code {
            Some(0) => Answer::Value(output.json().to_string()),
            Some(1) if output.stderr.contains("no level has a value") => Answer::Absent,
            Some(1) => Answer::Error,
            _ => panic!("{output}"),
        };
        (answer, output.stderr)
    }
}

/// For each job, Puppet's answer to each lookup, with the message of an error.
pub(crate) fn puppet(sandbox: &Sandbox, jobs: &[Job]) -> Vec<Vec<(Answer, String)>> {
    let describe = |job: &Job| {
        json!({
            "environment": job.environment(sandbox),
            "global": job.global(sandbox),
            "facts": job.facts,
            "lookups": job.lookups,
        })
    };
    let mut ruby = sandbox.puppet_ruby();
    ruby.arg(project("tests/oracle/evaluator/lookups.rb"));
    let input = Value::from_iter(jobs.iter().map(describe)).to_string();
    let all: Vec<Vec<Value>> = serde_json::from_value(ruby.feed(input).ok().json()).unwrap();
    let answer = |raw: Value| match (raw.get("value"), raw.get("error")) {
        (Some(value), _) => (Answer::Value(value.to_string()), String::new()),
        (_, Some(message)) => (Answer::Error, message.to_string()),
        _ => (Answer::Absent, String::new()),
    };
    all.into_iter()
        .map(|job| job.into_iter().map(answer).collect())
        .collect()
}

/// Asserts that we give Puppet's answer to every lookup, and returns our answers.
///
/// Where the versions differ, we answer as 7 does and warn that 8 fails. So 8 must fail on just
/// those lookups.
pub(crate) fn assert_agreement(sandbox: &Sandbox, jobs: &[Job]) -> Vec<Answer> {
    let (mut answers, mut differences) = (Vec::new(), Vec::new());
    let is_8 = sandbox.puppet_version() == 8;
    for (job, expected) in jobs.iter().zip(puppet(sandbox, jobs)) {
        assert_eq!(job.lookups.len(), expected.len());
        for (lookup, (theirs, message)) in job.lookups.iter().zip(expected) {
            let (ours, stderr) = job.ask(sandbox, lookup);
            let foretold = match is_8 && FAILS_IN_8.iter().any(|it| stderr.contains(it)) {
                true => &Answer::Error,
                false => &ours,
            };
            if *foretold != theirs {
                let (name, (key, merge)) = (&job.name, lookup);
                differences.push(format!(
                    "{name}: {key}, merge {merge}\n  Puppet: {theirs:?} {message}\n  eyaml:  {ours:?} {stderr}"
                ));
            }
            answers.push(ours);
        }
    }
    let first = &differences[..differences.len().min(12)];
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        first.join("\n")
    );
    answers
}
