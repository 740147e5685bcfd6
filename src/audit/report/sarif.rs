//! SARIF 2.1.0, as GitHub's code scanning takes it.
//!
//! GitHub resolves a path from the top of the git repository, reads only the fingerprint named
//! `primaryLocationLineHash`, and does not honour `suppressions`. So ignored findings stay out.

use std::path::{Component, Path};

use serde_json::{Value, json};

use super::exposures::{self};
use super::findings::{FindingRow, Notes, Site, digest};
use super::{Report, json};
use crate::access::{Exposure, Via};
use crate::audit::{RULES, Rule, Severity};

/// GitHub rejects a run with more results, or a result with more locations.
const MOST_RESULTS: usize = 25_000;
const MOST_LOCATIONS: usize = 100;

impl Report<'_> {
    pub(crate) fn sarif(&self) -> serde_json::Result<Vec<u8>> {
        let exposed = exposures::by_secret(&self.exposures).filter(|it| it.is_new);
        let exposed = exposed.map(|it| self.new_exposure(it.example));
        let mut all = exposed.chain(self.findings.iter().map(|row| self.result(row)));
        let results = Vec::from_iter(all.by_ref().take(MOST_RESULTS));
        let cut = all
            .next()
            .map(|_| format!("Only the first {MOST_RESULTS} results are listed."));
        let unread_in_base = self.base.as_ref().and_then(|it| it.not_read.clone());
        let notices = [self.skipped(), unread_in_base, cut].into_iter().flatten();
        let notices = notices.map(|text| json!({"level": "warning", "message": message(&text)}));
        let log = json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {
                    "name": "eyaml",
                    "semanticVersion": env!("CARGO_PKG_VERSION"),
                    "rules": Vec::from_iter(RULES.iter().map(descriptor)),
                }},
                "columnKind": "unicodeCodePoints",
                "invocations": [{
                    "executionSuccessful": true,
                    "toolExecutionNotifications": Vec::from_iter(notices),
                }],
                "properties": {"verdict": self.summary.verdict, "summary": self.headline()},
                "results": results,
            }],
        });
        json::pretty(&log, 0)
    }

    fn result(&self, row: &FindingRow) -> Value {
        let mut lines = vec![row.message.clone()];
        lines.extend(
            self.uri(&row.at.file)
                .is_none()
                .then(|| format!("in {}", row.at.file)),
        );
        lines.extend(row.others().map(|names| format!("also {names}")));
        lines.extend(Notes::from(row.remarks.clone()).notes);
        lines.extend((!row.help.is_empty()).then(|| format!("help: {}", row.help)));
        let mut result = outline(row.rule, row.severity, &lines, &row.fingerprint, row.new);
        result["locations"] = json!([self.location(&row.at)]);
        let related = row.related.iter().chain(&row.also).take(MOST_LOCATIONS);
        let related = Vec::from_iter(related.enumerate().map(|(id, site)| {
            let mut location = self.location(site);
            location["id"] = id.into();
            location
        }));
        if !related.is_empty() {
            result["relatedLocations"] = related.into();
        }
        if !row.trail.is_empty() {
            let steps = row.trail.iter().take(MOST_LOCATIONS).chain([&row.at]);
            let steps = Vec::from_iter(steps.map(|site| json!({"location": self.location(site)})));
            result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
        }
        result
    }

    /// Its level's finding may be old or ignored, and a pull request shows only alerts on the
    /// lines that it changes. So the alert is on the secret.
    fn new_exposure(&self, exposure: &Exposure) -> Value {
        let rule = match exposure.via {
            Via::Traversal => "path-traversal",
            Via::Data => "interpolation-injection",
            Via::Request => "fact-classification",
            _ => "spoofable-level",
        };
        let (secret, level) = (&exposure.secret, self.level_name(exposure.level));
        let (file, key) = (secret.file.name(), secret.key_text());
        let lines = [
            format!("a node can now obtain `{key}` by lying, through level \"{level}\""),
            format!("replay: {}", self.analysis.replay(exposure)),
        ];
        let fingerprint = digest(&["exposure", file, &key].join("\0"));
        let mut result = outline(rule, Severity::Error, &lines, &fingerprint, Some(true));
        let start = secret.file.source().position(secret.span().start);
        result["locations"] =
            json!([self.region(file, start.line, start.column, start.column + "ENC[".len())]);
        result
    }

    fn location(&self, site: &Site) -> Value {
        let mut location = self.region(&site.file, site.line, site.column, site.end_column);
        if !site.label.is_empty() {
            location["message"] = message(&site.label);
        }
        location
    }

    /// A place outside the git repository is shown at the start of the nearest config.
    fn region(&self, file: &str, line: usize, start: usize, end: usize) -> Value {
        let (uri, line, start, end) = match self.uri(file) {
            Some(uri) => (uri, line, start, end),
            None => {
                let mut configs = self.repo.hiera.configs.iter();
                let config = configs.find_map(|config| self.uri(config.file.name()));
                (config.unwrap_or_else(|| ".".into()), 1, 1, 2)
            }
        };
        json!({"physicalLocation": {
            "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": line, "startColumn": start, "endLine": line, "endColumn": end},
        }})
    }

    /// A file's path from the top of the git repository, or else from the root. None if it is
    /// outside.
    fn uri(&self, name: &str) -> Option<String> {
        let root = self.repo.root();
        let prefix = root
            .strip_prefix(self.repo.git_root().unwrap_or(root))
            .ok()?;
        let mut names = Vec::new();
        for component in prefix.components().chain(Path::new(name).components()) {
            match component {
                Component::Normal(name) => names.push(encoded(name.as_encoded_bytes())),
                Component::ParentDir => drop(names.pop()?),
                Component::CurDir => {}
                _ => return None,
            }
        }
        (!names.is_empty()).then(|| names.join("/"))
    }
}

fn descriptor(rule: &Rule) -> Value {
    /// GitHub's limit on a description.
    const MOST_CHARACTERS: usize = 1000;
    // GitHub ranks security alerts by this score.
    let score = match rule.severity {
        Severity::Error => "8.0",
        Severity::Warning => "5.0",
        Severity::Note => "2.0",
    };
    let risk = rule.page.split("## Risk\n\n").nth(1).unwrap_or_default();
    let risk = risk
        .split("\n\n")
        .next()
        .unwrap_or_default()
        .replace('\n', " ");
    let full = format!("{} {risk}", rule.summary());
    json!({
        "id": rule.id,
        "name": rule.id,
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": String::from_iter(full.chars().take(MOST_CHARACTERS))},
        "help": {"text": rule.page, "markdown": rule.page},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": ["security"], "security-severity": score},
    })
}

/// A result without its places.
fn outline(
    rule: &str,
    severity: Severity,
    lines: &[String],
    fingerprint: &str,
    is_new: Option<bool>,
) -> Value {
    let mut result = json!({
        "ruleId": rule,
        "ruleIndex": Rule::named(rule).map(Rule::rank),
        "level": severity,
        "message": message(&lines.join("\n")),
        "partialFingerprints": {
            "eyaml/v1": fingerprint,
            "primaryLocationLineHash": format!("{fingerprint:.16}:1"),
        },
    });
    if let Some(is_new) = is_new {
        result["baselineState"] = if is_new { "new" } else { "unchanged" }.into();
    }
    result
}

/// SARIF reads `[text](target)` as a link, which a repository must not be able to plant.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "]\\(")})
}

fn encoded(name: &[u8]) -> String {
    let encode = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    name.iter().map(encode).collect()
}
