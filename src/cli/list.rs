//! `eyaml list`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::verify::Format;
use super::{App, Outcome};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::hiera::Overrides;
use crate::project::Project;
use crate::scan::List;

/// List the repository's secrets by name
///
/// Gives each one's file, line, key, method and level. It needs no key, except for --reused.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml list 'db::*'
  eyaml list --reused     finds one password in several places")]
pub(super) struct Args {
    /// A part of the key, or a glob for all of it
    pattern: Option<String>,
    /// Only values that share their plaintext with another, numbered by group
    #[arg(long)]
    reused: bool,
    /// The control repository [default: the one round the current folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let project = project(args.repo.as_deref(), app)?;
    let list = List {
        pattern: args.pattern.as_deref(),
        only_reused: args.reused,
        project: &project,
        keys: &app.keys,
        console: &*app.ui,
    };
    let listing = list.run();
    match args.format {
        Format::Text => app.ui.output(listing.text())?,
        Format::Json => app.ui.output_json(&listing.json())?,
    }
    app.ui.report(&listing.problems);
    app.ui.note(&listing.closing_line());
    Ok(match listing.problems.is_empty() {
        true => Outcome::Done,
        false => Outcome::Unable,
    })
}

/// A clone of data alone will do, since its secrets need no levels to be found.
pub(super) fn project(named: Option<&Path>, app: &App) -> Result<Arc<Project>, Diagnostic> {
    let folder = named.unwrap_or(Path::new("."));
    match Project::open(named, &Overrides::default()) {
        Ok(project) => Ok(app.projects.adopt(project)),
        Err(error) if !folder.is_dir() => Err(error),
        Err(_) => app.projects.round(folder).ok_or_else(|| {
            Diagnostic::new(format!(
                "found no control repository round {}",
                folder.display()
            ))
            .help("run this in one, or name it with --repo")
        }),
    }
}
