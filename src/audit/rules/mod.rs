//! The table of rules. Each is a function over the loaded repository, in a file of its own.

pub(super) mod data;
mod resources;
mod trust;

use super::clear_text::Redactor;
use super::ignore::{self, Ignores};
use super::keys::{KeyFiles, PastKey};
use super::{Finding, Project, Severity};
use crate::access::Analysis;
use crate::access::grants::Grants;

pub(crate) struct Rule {
    pub(crate) id: &'static str,
    pub(crate) severity: Severity,
    /// Its page of the manual: a heading, a one-sentence summary, then the risk and the fix.
    pub(crate) page: &'static str,
    pub(super) check: fn(&Context) -> Vec<Finding>,
}

/// What every rule is given.
pub(super) struct Context<'c> {
    pub(super) repo: &'c Project,
    pub(super) analysis: &'c Analysis<'c>,
    pub(super) grants: &'c Grants,
    pub(super) keys: KeyFiles,
    pub(super) ignores: Ignores,
    /// The findings of `plaintext-secret`.
    pub(super) in_clear: Vec<Finding>,
    /// For a title or a path, which code may build from such a value.
    pub(super) redactor: Redactor,
    /// The private keys in git's history.
    pub(super) past_keys: &'c [PastKey],
}

impl Rule {
    pub(crate) fn named(id: &str) -> Option<&'static Self> {
        RULES.iter().find(|rule| rule.id == id)
    }

    /// A line for each rule.
    pub(crate) fn list() -> String {
        let line = |rule: &Self| {
            let severity = rule.severity.to_string();
            format!("{:24} {severity:8} {}\n", rule.id, rule.summary())
        };
        RULES.iter().map(line).collect()
    }

    /// Its place in the table.
    pub(super) fn rank(&self) -> usize {
        RULES.iter().take_while(|rule| rule.id != self.id).count()
    }

    /// The sentence under the heading of its page.
    pub(crate) fn summary(&self) -> String {
        let paragraph = self.page.split("\n\n").nth(1).unwrap_or_default();
        paragraph.replace('\n', " ")
    }
}

macro_rules! rule {
    ($id:literal, $severity:ident, $check:path) => {
        Rule {
            id: $id,
            severity: Severity::$severity,
            page: include_str!(concat!("../../../docs/rules/", $id, ".md")),
            check: $check,
        }
    };
}

/// Worst first, which is the order of findings of one severity.
#[rustfmt::skip]
pub(crate) static RULES: &[Rule] = &[
    rule!("spoofable-level", Error, trust::spoofable_level::check),
    rule!("path-traversal", Error, trust::path_traversal::check),
    rule!("interpolation-injection", Error, trust::interpolation_injection::check),
    rule!("template-injection", Error, trust::template_injection::check),
    rule!("fact-classification", Error, trust::fact_classification::check),
    rule!("undecided-level", Error, trust::undecided_level::check),
    rule!("private-key-committed", Error, data::private_key_committed::check),
    rule!("served-secret", Error, data::served_secret::check),
    rule!("decrypted-marker", Error, data::decrypted_marker::check),
    rule!("undecrypted-secret", Error, data::undecrypted_secret::check),
    rule!("unusable-key", Error, data::unusable_key::check),
    rule!("malformed-secret", Error, data::malformed_secret::check),
    rule!("sensitive-mismatch", Error, trust::sensitive_mismatch::check),
    rule!("redacted-secret", Error, resources::redacted_secret::check),
    rule!("invalid-config", Error, data::invalid_config::check),
    rule!("invalid-data", Error, data::invalid_data::check),
    rule!("unread-data", Warning, data::unread_data::check),
    rule!("plaintext-secret", Warning, data::plaintext_secret::check),
    rule!("secret-in-command", Warning, resources::secret_in_command::check),
    rule!("secret-in-log", Warning, resources::secret_in_log::check),
    rule!("secret-in-open-file", Warning, resources::secret_in_open_file::check),
    rule!("secret-exported", Warning, resources::secret_exported::check),
    rule!("fragile-level", Warning, trust::fragile_level::check),
    rule!("unknown-variable", Warning, trust::unknown_variable::check),
    rule!("legacy-fact", Warning, trust::legacy_fact::check),
    rule!("shared-secret", Warning, trust::shared_secret::check),
    rule!("widening-merge", Warning, trust::widening_merge::check),
    rule!("autosign", Warning, trust::autosign::check),
    rule!("global-override", Warning, data::global_override::check),
    rule!("key-hygiene", Warning, data::key_hygiene::check),
    rule!("unreachable-secret", Warning, data::unreachable_secret::check),
    rule!("unused-ignore", Warning, ignore::check),
    rule!("not-sensitive", Note, data::not_sensitive::check),
];
