//! Finds the secrets that a node can obtain by lying, and other faults of a Hiera repository.
//!
//! [`Project`] reads the files and [`Analysis`] works out what a node can reach. Each of the
//! `rules` turns those into findings, `ignore` and `baseline` mark the ones that are accepted or
//! old, and `report` renders them. No private key is ever loaded.

mod baseline;
pub(crate) mod clear_text;
mod finding;
mod ignore;
mod keys;
mod patch;
mod private_key;
mod raised;
mod report;
mod rules;

use std::sync::Arc;

use rayon::prelude::*;

pub(crate) use finding::Severity;
pub(crate) use patch::patch_advice;
pub(crate) use report::{Layout, Report};
pub(crate) use rules::{RULES, Rule};

use self::baseline::Baseline;
use self::finding::Finding;
use self::ignore::Ignores;
use self::keys::{History, PastKey};
use self::raised::Raised;
use self::rules::Context;
use crate::access::grants::Grants;
use crate::access::inventory::Inventory;
use crate::access::{Analysis, Proofs};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;

use crate::hiera::File;
use crate::project::{DataFile, Project};
use crate::yaml::KeyPath;

pub(crate) struct Options<'c> {
    /// A reviewer may not want to take a repository's word for what is acceptable.
    pub(crate) honour_ignores: bool,
    /// The revision whose findings and exposures count as old.
    pub(crate) base: Option<String>,
    pub(crate) inventory: Option<Inventory>,
    /// What `lookup` needs to see the repository as this audit does.
    pub(crate) replay_flags: Vec<String>,
    pub(crate) proofs: Proofs,
    /// For progress.
    pub(crate) console: &'c dyn Console,
}

impl Options<'_> {
    pub(crate) fn analyse<'r>(&self, repo: &'r Project) -> Analysis<'r> {
        Analysis::of(repo, self.proofs).with_replay_flags(self.replay_flags.clone())
    }

    fn grants(&self, repo: &Project, analysis: &Analysis) -> Grants {
        // These fill on first use, which must not be inside a parallel loop.
        let _ = (repo.data(), repo.gaps());
        Grants::for_audit(repo, &analysis.code, self.inventory.as_ref(), self.console)
    }
}

/// Runs every rule. It fails only if the base revision can't be read.
pub(crate) fn run<'r>(
    repo: &'r Project,
    analysis: &'r Analysis<'r>,
    options: &Options,
) -> Result<Report<'r>, Diagnostic> {
    let History { keys, unsearched } = History::search(repo);
    let grants = options.grants(repo, analysis);
    let (mut raised, ignores) = raise(repo, analysis, &grants, options, &keys);
    let baseline = options.base.as_ref();
    let baseline = baseline.map(|revision| Baseline::at(revision, repo, options, !keys.is_empty()));
    let baseline = baseline.transpose()?;
    if let Some(baseline) = &baseline {
        baseline.mark(&mut raised, &ignores);
    }
    let raised = raised::in_order(raised);
    Ok(Report::new(
        repo,
        analysis,
        grants,
        &raised,
        baseline.as_ref(),
        unsearched,
    ))
}

fn raise(
    repo: &Project,
    analysis: &Analysis,
    grants: &Grants,
    options: &Options,
    past_keys: &[PastKey],
) -> (Vec<Raised>, Ignores) {
    let (in_clear, redactor) = rules::data::plaintext_secret::find(repo);
    let context = Context {
        in_clear,
        redactor,
        grants,
        repo,
        analysis,
        keys: keys::KeyFiles::find(repo),
        past_keys,
        ignores: Ignores::find(repo),
    };
    let raise = |rule: &'static Rule| {
        let findings = (rule.check)(&context).into_iter();
        findings.map(move |finding| Raised::new(rule, finding))
    };
    let mut raised: Vec<_> = RULES.par_iter().flat_map_iter(raise).collect();
    if options.honour_ignores {
        context.ignores.apply(&mut raised);
    }
    (raised, context.ignores)
}

/// Whether a file belongs to a test or an example. `manifests/test/` is a class's folder.
fn is_fixture(name: &str) -> bool {
    const FOLDERS: [&str; 8] = [
        "spec", "test", "tests", "testkeys", "fixtures", "example", "examples", "vagrant",
    ];
    let mut folders = name
        .split('/')
        .take_while(|it| !["manifests", "templates"].contains(it));
    folders.any(|it| FOLDERS.contains(&it))
}

/// The values that `plaintext-secret` reports in files that a level reads, but for ignored ones.
pub(crate) fn values_in_clear(repo: &Project) -> Vec<(Arc<File>, KeyPath)> {
    let ignores = Ignores::find(repo);
    let found = rules::data::plaintext_secret::in_data(repo).into_iter();
    let live = found.filter(|(finding, _)| {
        let data = repo.data_file(&finding.primary.file);
        data.is_some_and(DataFile::is_read) && !ignores.cover("plaintext-secret", finding)
    });
    live.map(|(finding, value)| (finding.primary.file, value.key))
        .collect()
}
