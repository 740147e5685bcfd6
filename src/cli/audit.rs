//! `eyaml audit`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::review::{self, Configs};
use super::{App, Outcome, Usage};
use crate::access::{Analysis, Patch};
use crate::audit::{self, Project, RULES, Rule, Severity};
use crate::base::console::Console;
use crate::base::printable::printable;
use crate::hiera::Fence;

/// Find the secrets that a node can obtain by lying about its facts
///
/// Reads hiera.yaml, the data and the manifests. It needs no key, and runs nothing from the
/// repository. Exits with 1 if it finds something, and with 2 if it could not do the audit.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml audit
  eyaml audit --format html > audit.html
  eyaml audit --node web1.example.com --extension pp_role=web
  eyaml audit --explain path-traversal")]
pub(super) struct Args {
    /// A control repository, or its hiera.yaml [default: the one round this folder]
    repo: Option<PathBuf>,
    #[command(flatten)]
    configs: Configs,
    /// Also list the secrets to change after a break-in on this node
    #[arg(long, value_name = "CERTNAME")]
    node: Option<String>,
    /// An extension of that node's certificate; repeat it for several
    #[arg(long, value_name = "NAME=VALUE", requires = "node", value_parser = review::extension)]
    extension: Vec<(String, String)>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The least severity that makes the exit code 1
    #[arg(long, value_enum, value_name = "SEVERITY", default_value_t)]
    fail_on: Threshold,
    /// Report the findings that the repository ignores, too
    #[arg(long)]
    no_ignores: bool,
    /// Print a diff that moves levels to trusted data; no file is changed
    #[arg(long, conflicts_with_all = ["format", "node"])]
    patch: bool,
    /// Describe a rule, with its risk and its fix; `list` names them all
    #[arg(long, value_name = "RULE")]
    explain: Option<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Html,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Threshold {
    #[default]
    Error,
    Warning,
    Note,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    if let Some(rule) = &args.explain {
        app.ui.output(explanation(rule)?)?;
        return Ok(Outcome::Done);
    }
    let repo = Project::load(args.configs.load(args.repo, Fence::Repository)?);
    let analysis = Analysis::of(&repo);
    let options = audit::Options {
        would_track: is_in_a_clone(&repo).then_some(crate::git::would_track as fn(&Path) -> bool),
        honour_ignores: !args.no_ignores,
    };
    let mut report = audit::run(&repo, &analysis, &options);
    if let Some(certname) = &args.node {
        let extensions = args.extension.into_iter().collect();
        report.add_node(&repo, analysis.blast_radius(certname, extensions));
    }
    match args.format {
        _ if args.patch => show_patch(&analysis.patch(), app)?,
        Format::Text => app.ui.output_styled(&report.text())?,
        Format::Json => app.ui.output(report.json()?)?,
        Format::Sarif => app.ui.output(report.sarif()?)?,
        Format::Html => app.ui.output(report.html()?)?,
    }
    let fails = report.worst() >= Some(args.fail_on.into());
    // Freeing thousands of files one by one would take a good part of the run.
    std::mem::forget((report, analysis));
    std::mem::forget(repo);
    Ok(if fails {
        Outcome::Failed
    } else {
        Outcome::Done
    })
}

/// A repository unpacked inside some other work tree is not a clone.
fn is_in_a_clone(repo: &Project) -> bool {
    let mut folders = repo.hiera.checkout.root().ancestors();
    folders.any(|folder| folder.join(".git").exists())
}

fn explanation(name: &str) -> anyhow::Result<String> {
    if name == "list" {
        let line = |rule: &Rule| {
            format!(
                "{:24} {:8} {}\n",
                rule.id,
                rule.severity.to_string(),
                rule.summary()
            )
        };
        return Ok(RULES.iter().map(line).collect());
    }
    let Some(rule) = Rule::named(name) else {
        let names = Vec::from_iter(RULES.iter().map(|rule| rule.id)).join(", ");
        bail!(Usage(format!(
            "there is no rule `{name}`\nhelp: the rules are {names}"
        )));
    };
    Ok(rule.page.into())
}

/// The diff goes to stdout alone, so that it can be piped to `git apply`.
fn show_patch(patch: &Patch, app: &App) -> anyhow::Result<()> {
    if std::io::stdout().is_terminal() {
        app.ui.output(String::from_iter(
            patch.diff.lines().map(|line| printable(line) + "\n"),
        ))?;
    } else {
        app.ui.output(&patch.diff)?;
    }
    if patch.diff.is_empty() && patch.manual.is_empty() {
        app.ui
            .note("No level that decrypts is keyed on a fact, so there is nothing to patch.");
    }
    for (heading, items) in [
        (
            "before you deploy this diff, make sure of the following",
            &patch.preconditions,
        ),
        ("left to do by hand", &patch.manual),
    ] {
        if !items.is_empty() {
            app.ui
                .warn(&format!("{heading}:\n  - {}", items.join("\n  - ")));
        }
    }
    Ok(())
}

impl From<Threshold> for Severity {
    fn from(threshold: Threshold) -> Self {
        match threshold {
            Threshold::Error => Self::Error,
            Threshold::Warning => Self::Warning,
            Threshold::Note => Self::Note,
        }
    }
}
