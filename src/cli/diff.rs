//! `eyaml diff`.

use std::path::{Path, PathBuf};

use super::listing::Format;
use super::{App, Outcome, usage};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::git::Pathspecs;
use crate::history::History;
use crate::history::diff::{self, Check, Request, render};
use crate::keys::Keys;

/// List the values that changed between revisions, without showing any
///
/// Revisions are those of `git diff`: none compares the work tree with the index, one compares
/// it with that commit, and two, A..B or A...B compare commits. Telling a re-encrypted secret
/// from a changed one takes the private keys of both sides; without them it is `unknown`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml diff production...my-branch
  eyaml diff HEAD~ HEAD --check --pkcs7-private-key old.pem --pkcs7-private-key new.pem")]
pub(super) struct Args {
    /// Two commits at most, or a range
    #[arg(value_name = "REV")]
    revisions: Vec<String>,
    /// Compare only these files, folders or git pathspecs, such as '*.eyaml'
    #[arg(value_name = "PATH", last = true)]
    paths: Vec<PathBuf>,
    /// Compare the index, not the work tree
    #[arg(long, alias = "staged")]
    cached: bool,
    /// Exit 1 unless every change is a re-encryption, and 2 if something was not compared
    #[arg(long)]
    check: bool,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub(super) fn is_check(&self) -> bool {
        self.check
    }
}

pub(super) fn run(mut args: Args, app: &App) -> anyhow::Result<Outcome> {
    let history = History::here(Keys::clone(&app.keys))?;
    // As in git, a glob or a path that exists needs no `--` before it.
    let is_path = |word: &String| {
        let is_glob = word.contains(['*', '?'])
            || [":!", ":^", ":("]
                .iter()
                .any(|magic| word.starts_with(magic));
        (is_glob || Path::new(word).exists()) && !history.is_revision(word)
    };
    if let Some(first) = args.revisions.iter().position(is_path) {
        args.paths
            .extend(args.revisions.drain(first..).map(PathBuf::from));
    }
    let mut paths = None;
    if !args.paths.is_empty() {
        let checked = Pathspecs::new(&history.repo, args.paths);
        paths = Some(checked.map_err(|error| usage(Diagnostic::from(error)))?);
    }
    let request = Request {
        revisions: &args.revisions,
        cached: args.cached,
        paths: paths.as_ref(),
    };
    let report = diff::compare(history, &request)?;
    match args.format {
        Format::Text => app.ui.output_styled(&render::text(&report))?,
        Format::Json => app.ui.output_json(&render::json(&report))?,
        Format::Markdown => app.ui.output(render::markdown(&report))?,
    }
    if let Some(advice) = report.missing_keys() {
        app.ui.note(&advice.to_string());
    }
    for warning in report.warnings(&request, args.check) {
        app.ui.warn_of(&warning);
    }
    if !args.check {
        return Ok(Outcome::Done);
    }
    let (outcome, error) = match report.check() {
        Check::Passed => {
            app.ui.note("Check passed: no value changed.");
            return Ok(Outcome::Done);
        }
        Check::Failed(error) => (Outcome::Failed, error),
        Check::Incomplete(error) => (Outcome::Unable, error),
    };
    app.ui.report(&error.into());
    Ok(outcome)
}
