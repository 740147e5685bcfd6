//! `eyaml access`.

use std::path::PathBuf;

use super::review::Configs;
use super::{App, Outcome};
use crate::access::grants::{Answer, Grants, Nodes, Question};
use crate::access::inventory::Inventory;
use crate::audit::clear_text::Redactor;
use crate::base::console::Console;
use crate::compile::Code;
use crate::hiera::Fence;

/// Show which node gets which secret, and where it goes
///
/// Compiles each node with its honest facts. It needs no key, and runs nothing from the
/// repository. With no inventory, the nodes are those that the repository implies.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml access profile::db::password --inventory puppetdb.json
  eyaml access --node web1.example.com --inventory puppetdb.json
  eyaml access --base origin/production --format markdown")]
pub(super) struct Args {
    /// Only the secrets at or under this key
    key: Option<String>,
    /// A control repository [default: the one round this folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Only this node; repeat it for several
    #[arg(long, value_name = "CERTNAME")]
    node: Vec<String>,
    /// PuppetDB's inventory, or a folder of facts, certificates or a classifier's answers
    #[arg(long, value_name = "PATH")]
    inventory: Vec<PathBuf>,
    #[command(flatten)]
    configs: Configs,
    /// Show who gains and who loses which secret since this revision
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Exit with 1 if any node gains a secret
    #[arg(long, requires = "base")]
    check: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Markdown,
}

impl Args {
    pub(super) fn is_check(&self) -> bool {
        self.check
    }
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let console: &dyn Console = &*app.ui;
    let project = args.configs.open(args.repo, Fence::Repository)?;
    let base = args.base.as_deref().map(|it| project.at(it)).transpose()?;
    let inventory = Inventory::read(&args.inventory, console)?;
    let question = Question {
        key: args.key,
        nodes: args.node.iter().map(|name| name.to_lowercase()).collect(),
    };

    let code = Code::new(&project.hiera);
    let base = base
        .as_ref()
        .map(|project| (project, Code::new(&project.hiera)));
    let nodes = match &inventory {
        Some(inventory) => {
            for certname in &question.nodes {
                inventory.node(certname)?;
            }
            Nodes::of_inventory(inventory)
        }
        None => {
            let mut revisions = vec![(&project, &code)];
            revisions.extend(base.iter().map(|(project, code)| (*project, code)));
            Nodes::implied_by(&revisions, &question.nodes)
        }
    };
    drop(inventory);
    let mut grants = Grants::of(&project, &code, &nodes, console);
    let redactor = Redactor::of(&project);
    grants.redact(|name| redactor.resource(name));
    let before = base.map(|(project, code)| Grants::of(project, &code, &nodes, console));
    let answer = Answer::new(question, grants, args.base.zip(before))?;

    match args.format {
        Format::Text => app.ui.output_styled(&answer.text(app.ui.width()))?,
        Format::Json => app.ui.output_json(&answer.json())?,
        Format::Markdown => app.ui.output(answer.markdown())?,
        Format::Csv => {
            app.ui.output(answer.csv()?)?;
            answer
                .caveats()
                .iter()
                .for_each(|caveat| console.note(caveat));
        }
    }
    Ok(match args.check {
        true if answer.has_gains() => Outcome::Failed,
        true if answer.is_in_doubt() => Outcome::Unable,
        _ => Outcome::Done,
    })
}
