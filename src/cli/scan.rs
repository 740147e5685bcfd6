//! `eyaml scan`.

use std::path::PathBuf;

use super::verify::Format;
use super::{App, Outcome};
use crate::base::console::Console;
use crate::scan::Scan;

/// Find the repository's secrets in catalogs, reports and logs
///
/// Opens each secret with the private keys, and looks for it as it is, in JSON, YAML, URL or form
/// encoding, and in base64. No plaintext is printed. Exits with 1 on a hit, and with 2 if a secret
/// or a file could not be read.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml scan /tmp/catalogs ci.log
  gzip -dc puppetserver.log.gz | eyaml scan - --repo ~/control-repo")]
pub(super) struct Args {
    /// Files and folders to search, or - for the standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The control repository [default: the one round the current folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let project = super::list::project(args.repo.as_deref(), app)?;
    let scan = Scan {
        paths: &args.paths,
        project: &project,
        keys: &app.keys,
        console: &*app.ui,
    };
    let mut report = scan.run();
    let redactor = std::cell::LazyCell::new(|| crate::audit::clear_text::Redactor::of(&project));
    report.redact(|name| redactor.resource(name));
    app.ui.report(&report.problems);
    match args.format {
        Format::Text => app.ui.output(report.text())?,
        Format::Json => app.ui.output_json(&report.json())?,
    }
    Ok(if report.has_hits() {
        Outcome::Failed
    } else if report.problems.is_empty() {
        Outcome::Done
    } else {
        Outcome::Unable
    })
}
