//! The table of rules. Each is a function over the loaded repository, in a file of its own.

mod trust;

use super::trust::Analysis;
use super::{Finding, Repo, Severity};

pub(crate) struct Rule {
    pub(crate) id: &'static str,
    pub(crate) severity: Severity,
    /// Its page of the manual: a heading, a one-sentence summary, then the risk and the fix.
    pub(crate) page: &'static str,
    pub(super) check: fn(&Context) -> Vec<Finding>,
}

/// What every rule is given.
pub(super) struct Context<'c> {
    pub(super) repo: &'c Repo,
    pub(super) analysis: &'c Analysis<'c>,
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
    rule!("sensitive-mismatch", Error, trust::sensitive_mismatch::check),
    rule!("fragile-level", Warning, trust::fragile_level::check),
    rule!("unknown-variable", Warning, trust::unknown_variable::check),
    rule!("fact-classification", Warning, trust::fact_classification::check),
    rule!("shared-secret", Warning, trust::shared_secret::check),
    rule!("widening-merge", Warning, trust::widening_merge::check),
    rule!("autosign", Warning, trust::autosign::check),
];
