//! `eyaml audit`.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::review::{self, Configs};
use super::{App, Outcome, usage};
use crate::access::Proofs;
use crate::access::inventory::Inventory;
use crate::access::{BlastRadius, Patch};
use crate::audit::{self, Layout, RULES, Rule, Severity};
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::printable;
use crate::hiera::Fence;

/// Find the secrets that a node can obtain by lying about its facts
///
/// Reads hiera.yaml, the data and the manifests. It needs no key, and runs nothing from the
/// repository. Exits with 1 if it finds something, and with 2 if it could not do the audit.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml audit
  eyaml audit --base origin/production
  eyaml audit --format html > audit.html
  eyaml audit --node web1.example.com --extension pp_role=web
  eyaml audit --explain path-traversal")]
pub(super) struct Args {
    /// A control repository, or its hiera.yaml [default: the one round this folder]
    repo: Option<PathBuf>,
    #[command(flatten)]
    configs: Configs,
    /// Fail only on findings and exposures that this revision does not have
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The real nodes: PuppetDB's export, or a folder of facts, certificates or ENC answers
    #[arg(long, value_name = "PATH")]
    inventory: Vec<PathBuf>,
    /// First list the secrets to change after a break-in on this node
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
    #[arg(long, conflicts_with_all = ["format", "node", "base"])]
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
    let configs = args.configs.clone();
    let repo = configs.open(args.repo.clone(), Fence::Repository)?;
    let options = audit::Options {
        honour_ignores: !args.no_ignores,
        // JSON lists every exposure, and a comparison needs the same ones on both sides.
        proofs: match (args.format, &args.base) {
            (Format::Json, _) | (_, Some(_)) => Proofs::ForEachLevel,
            _ => Proofs::Enough,
        },
        base: args.base,
        console: &*app.ui,
        inventory: Inventory::read(&args.inventory, &*app.ui)?,
        replay_flags: args.configs.words(args.repo.as_deref(), repo.root()),
    };
    let analysis = options.analyse(&repo);
    let mut report = audit::run(&repo, &analysis, &options)?;
    if let Some(certname) = &args.node {
        let known = options.inventory.as_ref().map(|it| it.node(certname));
        let known = known.transpose()?.map(|entry| entry.node());
        report.add_node(BlastRadius::of(
            &analysis,
            certname,
            args.extension,
            known.as_ref(),
        ));
    }
    match args.format {
        _ if args.patch => {
            let patch = Patch::of(&analysis);
            show_diff(&patch.diff, app)?;
            audit::patch_advice(&patch, &*app.ui);
        }
        Format::Text => app.ui.output_styled(&report.text(&Layout {
            width: app.ui.width(),
            is_whole: app.ui.is_verbose(),
        }))?,
        Format::Json => app.ui.output(report.json()?)?,
        Format::Sarif => app.ui.output(report.sarif()?)?,
        Format::Html => app.ui.output(report.html()?)?,
    }
    let outcome = match report.fails(args.fail_on.into()) {
        true => Outcome::Failed,
        false => Outcome::Done,
    };
    // Freeing thousands of files one by one would take a good part of the run.
    std::mem::forget(report);
    std::mem::forget(analysis);
    std::mem::forget(repo);
    Ok(outcome)
}

fn explanation(name: &str) -> anyhow::Result<String> {
    if name == "list" {
        return Ok(Rule::list());
    }
    let Some(rule) = Rule::named(name) else {
        let names = Vec::from_iter(RULES.iter().map(|rule| rule.id)).join(", ");
        let error = Diagnostic::new(format!("there is no rule `{name}`"));
        return Err(usage(error.help(format!("the rules are {names}"))));
    };
    Ok(rule.page.into())
}

/// `git apply` needs the exact bytes, which must not drive a terminal.
fn show_diff(diff: &str, app: &App) -> anyhow::Result<()> {
    if !std::io::stdout().is_terminal() {
        return app.ui.output(diff);
    }
    app.ui.output(String::from_iter(
        diff.lines().map(|line| printable(line) + "\n"),
    ))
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
