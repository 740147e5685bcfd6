//! Finds the secrets that a node can obtain by lying, and other faults of a Hiera repository.
//!
//! [`Project`] reads the files, `trust` works out what a node can reach, each of the `rules` turns
//! that into findings, and `report` renders them. No private key is ever loaded.

mod clear_text;
mod finding;
mod gitignore;
mod ignore;
mod keys;
mod private_key;
mod report;
mod rules;

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::project::DataFile;
pub(crate) use crate::project::Project;
use finding::Finding;
pub(crate) use finding::Severity;
pub(crate) use report::Report;
pub(crate) use rules::{RULES, Rule};

use self::rules::Context;
use crate::access::Analysis;
use crate::hiera::File;
use crate::yaml::KeyPath;

pub(crate) struct Options {
    /// Asks git whether it tracks a file, or would. None outside a clone.
    pub(crate) would_track: Option<fn(&Path) -> bool>,
    /// A reviewer may not want to take a repository's word for what is acceptable.
    pub(crate) honour_ignores: bool,
}

/// A finding with the rule that raised it.
struct Raised {
    rule: &'static Rule,
    finding: Finding,
    /// Why it is ignored, if it is.
    ignored: Option<String>,
}

impl Raised {
    fn new(rule: &'static Rule, finding: Finding) -> Self {
        Self {
            rule,
            finding,
            ignored: None,
        }
    }

    fn severity(&self) -> Severity {
        self.finding.severity.unwrap_or(self.rule.severity)
    }
}

/// Runs every rule.
pub(crate) fn run(repo: &Project, analysis: &Analysis, options: &Options) -> Report {
    let context = Context {
        repo,
        analysis,
        keys: keys::KeyFiles::find(repo),
        ignores: ignore::Ignores::find(repo),
        would_track: options.would_track,
    };
    let raise = |rule: &'static Rule| {
        let findings = (rule.check)(&context).into_iter();
        findings.map(move |finding| Raised::new(rule, finding))
    };
    let mut raised: Vec<_> = RULES.par_iter().flat_map_iter(raise).collect();
    if options.honour_ignores {
        context.ignores.apply(&mut raised);
    }
    raised.sort_by_cached_key(|it| {
        let rank = RULES.iter().position(|rule| rule.id == it.rule.id);
        let at = &it.finding.primary;
        (Reverse(it.severity()), rank, at.file.clone(), at.span)
    });
    Report::new(repo, analysis, &raised)
}

/// The values that `plaintext-secret` reports in files that a level reads, but for ignored ones.
pub(crate) fn values_in_clear(repo: &Project) -> Vec<(Arc<File>, KeyPath)> {
    let ignores = ignore::Ignores::find(repo);
    let found = rules::data::plaintext_secret::in_data(repo).into_iter();
    let live = found.filter(|(finding, _)| {
        let data = repo.data_file(&finding.primary.file);
        data.is_some_and(DataFile::is_read) && !ignores.cover("plaintext-secret", finding)
    });
    live.map(|(finding, value)| (finding.primary.file, value.key))
        .collect()
}
