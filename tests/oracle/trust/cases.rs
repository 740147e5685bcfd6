//! The cases in tests/cases.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use super::oracle::confirm;
use crate::support::fixtures::control_repo::{ControlRepo, Layout, under_data};
use crate::support::project;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Case {
    #[serde(flatten)]
    layout: Layout,
    trust: Option<Vec<String>>,
    exposed: BTreeMap<String, String>,
    verdict: Option<String>,
    fires: Vec<String>,
    quiet: Vec<String>,
    unconfirmed: Option<String>,
    /// Catches a misspelt field, which would otherwise check nothing.
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

fn text<'v>(entry: &'v Value, field: &str) -> &'v str {
    entry[field].as_str().unwrap_or_default()
}

impl Case {
    fn faults(&self, repo: &ControlRepo) -> Vec<String> {
        let mut faults =
            Vec::from_iter(self.others.keys().map(|field| format!("no field {field}")));
        let trust: Vec<_> = repo
            .list("levels")
            .iter()
            .map(|level| text(level, "trust"))
            .collect();
        if self
            .trust
            .as_ref()
            .is_some_and(|expected| *expected != trust)
        {
            faults.push(format!("trust is {trust:?}"));
        }
        let verdict = text(&repo.report["summary"], "verdict");
        if self.verdict.as_ref().is_some_and(|it| it != verdict) {
            faults.push(format!("{verdict}: {}", repo.report["undecided"]));
        }
        let how = |each| {
            format!("{} {}", text(each, "via"), text(each, "node"))
                .trim()
                .to_owned()
        };
        let exposures = repo.list("exposures").iter();
        let found: BTreeSet<_> = exposures
            .map(|each| (text(each, "file").to_owned(), how(each)))
            .collect();
        let expected: BTreeSet<_> = self
            .exposed
            .iter()
            .map(|(file, how)| (under_data(file), how.clone()))
            .collect();
        let files = |set: &BTreeSet<(String, _)>| {
            BTreeSet::from_iter(set.iter().map(|(file, _)| file.clone()))
        };
        // A second level may expose the same file in another way.
        if !found.is_superset(&expected) || files(&found) != files(&expected) {
            faults.push(format!("exposed are {found:?}"));
        }
        faults.extend(
            self.fires
                .iter()
                .filter(|rule| !repo.fires(rule))
                .map(|rule| format!("{rule} is quiet")),
        );
        faults.extend(
            self.quiet
                .iter()
                .filter(|rule| repo.fires(rule))
                .map(|rule| format!("{rule} fires")),
        );
        faults
            .iter()
            .map(|fault| format!("{}: {fault}", repo.name))
            .collect()
    }
}

fn check_topic(file: &str) {
    let written = fs::read_to_string(project(&format!("tests/cases/{file}"))).unwrap();
    let cases: BTreeMap<String, Case> = serde_yaml::from_str(&written).unwrap();
    let audited: Vec<_> = cases
        .iter()
        .map(|(name, case)| (case, case.layout.audit(name)))
        .collect();
    let faults: Vec<_> = audited
        .iter()
        .flat_map(|(case, repo)| case.faults(repo))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));

    let compiling = audited
        .iter()
        .filter(|(case, _)| case.unconfirmed.is_none());
    let tally = confirm(&compiling.map(|(_, repo)| repo).collect::<Vec<_>>());
    // The probe class asks for every key, so no blind lie can add a request.
    let has_lies = tally.successful_lies > 0 || file == "requests.yaml";
    assert!(tally.proofs > 0 && has_lies, "{tally:?}");
}

#[test]
fn names_that_no_code_assigns() {
    check_topic("variables.yaml");
}

#[test]
fn variables_that_code_assigns() {
    check_topic("manifests.yaml");
}

#[test]
fn files_that_a_level_can_open() {
    check_topic("paths.yaml");
}

#[test]
fn secrets_that_a_node_really_obtains() {
    check_topic("delivery.yaml");
}

#[test]
fn secrets_that_a_fact_has_a_node_ask_for() {
    check_topic("requests.yaml");
}

fn whole_repo(folder: &std::path::Path, links: &Value) -> ControlRepo {
    let mut layout = Layout {
        links: serde_json::from_value(links.clone()).unwrap_or_default(),
        ..Layout::default()
    };
    for entry in walkdir::WalkDir::new(folder)
        .into_iter()
        .map(Result::unwrap)
    {
        let path = entry
            .path()
            .strip_prefix(folder)
            .unwrap()
            .display()
            .to_string();
        if entry.file_type().is_file() && path != "expected.json" {
            layout
                .files
                .insert(path, fs::read_to_string(entry.path()).unwrap());
        }
    }
    layout.audit(&folder.file_name().unwrap().to_string_lossy())
}

#[test]
fn whole_repositories() {
    let mut repos = Vec::new();
    for folder in fs::read_dir(project("tests/cases/repos")).unwrap() {
        let folder = folder.unwrap().path();
        let expected: Value =
            serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
        let repo = whole_repo(&folder, &expected["links"]);
        let (name, exposures) = (&repo.name, repo.list("exposures"));

        let levels = repo.list("levels").iter();
        let trust: Value = levels
            .map(|level| (text(level, "name"), level["trust"].clone()))
            .collect();
        let mut levels = expected["levels"].as_object().unwrap().clone();
        levels.extend(
            expected["audit"]["levels"]
                .as_object()
                .cloned()
                .unwrap_or_default(),
        );
        assert_eq!(trust, Value::Object(levels), "{name}");
        let is_reported = |entry: &Value, fields: &[&str]| {
            exposures
                .iter()
                .any(|each| fields.iter().all(|field| each[field] == entry[field]))
        };
        for entry in expected["exposed"].as_array().unwrap() {
            assert!(
                is_reported(entry, &["file", "key", "via"]),
                "{name}: {entry} in {exposures:?}"
            );
        }
        for entry in expected["not_exposed"].as_array().unwrap() {
            assert!(!is_reported(entry, &["file", "key"]), "{name}: {entry}");
        }
        let verdict = text(&repo.report["summary"], "verdict");
        match expected["audit"]["verdict"].as_str() {
            Some(cautious) => assert_eq!(verdict, cautious, "{name}"),
            None => assert_eq!(verdict == "safe", name.starts_with("safe-"), "{name}"),
        }
        let mut findings = repo.list("findings").iter();
        let has_errors = findings.any(|each| each["severity"] == "error");
        assert_eq!(has_errors, verdict != "safe", "{name}");
        repos.push(repo);
    }
    assert!(confirm(&repos.iter().collect::<Vec<_>>()).proofs >= repos.len() / 2);
}
