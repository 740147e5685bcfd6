//! SARIF 2.1.0, which code-scanning services read.

use serde_json::{Value, json};

use super::findings::{FindingRow, Site};
use super::{Report, json_text};
use crate::audit::{RULES, Rule, Severity};

impl Report {
    pub(crate) fn sarif(&self) -> serde_json::Result<String> {
        let results = self.findings.iter().chain(&self.ignored).map(result);
        json_text(&json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {
                    "name": "eyaml",
                    "semanticVersion": env!("CARGO_PKG_VERSION"),
                    "rules": Vec::from_iter(RULES.iter().map(descriptor)),
                }},
                "columnKind": "unicodeCodePoints",
                "results": Vec::from_iter(results),
            }],
        }))
    }
}

fn descriptor(rule: &Rule) -> Value {
    // GitHub ranks security alerts by this score.
    let score = match rule.severity {
        Severity::Error => "8.0",
        Severity::Warning => "5.0",
        Severity::Note => "2.0",
    };
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary()},
        "help": {"text": rule.page, "markdown": rule.page},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": ["security"], "security-severity": score},
    })
}

fn result(row: &FindingRow) -> Value {
    let help = (!row.help.is_empty()).then(|| format!("help: {}", row.help));
    let lines = [&row.message].into_iter().chain(&row.notes).chain(&help);
    let mut result = json!({
        "ruleId": row.rule,
        "ruleIndex": RULES.iter().position(|rule| rule.id == row.rule),
        "level": row.severity,
        "message": message(&Vec::from_iter(lines.cloned()).join("\n")),
        "locations": [location(&row.at)],
        "partialFingerprints": {"eyaml/v1": row.fingerprint},
    });
    if !row.related.is_empty() {
        let numbered = row.related.iter().enumerate().map(|(id, site)| {
            let mut location = location(site);
            location["id"] = id.into();
            location
        });
        result["relatedLocations"] = numbered.collect();
    }
    if let Some(reason) = &row.reason {
        result["suppressions"] = json!([{"kind": "inSource", "justification": reason}]);
    }
    result
}

fn location(site: &Site) -> Value {
    let mut location = json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(&site.file), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": site.line, "startColumn": site.column},
    }});
    if !site.label.is_empty() {
        location["message"] = message(&site.label);
    }
    location
}

/// SARIF reads `[text](target)` as a link, which a repository must not be able to plant.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "]\\(")})
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
