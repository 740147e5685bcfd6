//! `eyaml verify`.

use std::path::PathBuf;

use super::{App, Outcome};
use crate::base::diagnostic::Diagnostics;
use crate::recrypt::{self, Verdict};

/// Check that every value is whole and under the right key
///
/// Asks what the server would: does the level open this value? With the public key alone, each
/// must be well formed and name that key. A GPG value must be for the listed recipients.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml verify
  eyaml verify --pkcs7-private-key ~/keys/2027/private_key.pkcs7.pem data")]
pub(super) struct Args {
    /// Files, or folders to search for YAML files [default: the repository]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

pub(super) fn run(mut args: Args, app: &App) -> anyhow::Result<Outcome> {
    if args.paths.is_empty() {
        args.paths.push(app.projects.way_to_root());
    }
    let report = recrypt::verify(&args.paths, &app.keys, &*app.ui);
    report.tell(&*app.ui);
    let most_places = match app.ui.is_verbose() {
        true => usize::MAX,
        false => Diagnostics::PLACES_SHOWN,
    };
    match args.format {
        Format::Json => app.ui.output_json(&report.json())?,
        Format::Text => app.ui.output(report.text(&app.keys, most_places))?,
    }
    Ok(match report.verdict() {
        Verdict::Passed => Outcome::Done,
        Verdict::Failed => Outcome::Failed,
        Verdict::Incomplete => Outcome::Unable,
    })
}
