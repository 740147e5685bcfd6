//! `eyaml verify`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::bail;
use serde_json::json;

use super::{App, Outcome};
use crate::base::console::{Console, count};
use crate::base::printable::printable;
use crate::keys::failures::Failures;
use crate::recrypt::{self, Report, Status};
use crate::sys::fs;

/// Check that every value is whole and under the right key
///
/// With private keys, each value must open with the key of its level. With the public key alone,
/// each must be well formed and name that key. A GPG value must be for the listed recipients.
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
        args.paths.push(fs::current_repo());
    }
    let report = recrypt::verify(&args.paths, &app.keys, &*app.ui);
    if report.files == 0 && report.unread.is_empty() {
        bail!(
            "found no YAML file to check\nhelp: run this in a control repository, or name the files"
        );
    }
    let (mut failures, mut unchecked, mut unknown) =
        (Failures::default(), BTreeMap::new(), BTreeMap::new());
    for value in &report.values {
        match &value.status {
            Status::Failed(problem) => failures.add(&value.location, problem),
            Status::Unchecked(reason) => *unchecked.entry(reason).or_default() += 1,
            Status::Unknown(reason) => *unknown.entry(reason).or_default() += 1,
            Status::Opens | Status::Addressed => {}
        }
    }
    match args.format {
        Format::Json => app.ui.output_json(&as_json(&report, &args.paths[0], app))?,
        Format::Text => app
            .ui
            .output(gpg_readers(&report, app) + &as_text(&report, &failures))?,
    }
    for (reason, &values) in &unknown {
        app.ui.warn(&format!(
            "only the form of {} was checked: {reason}",
            count(values, "value")
        ));
    }
    for (reason, &values) in &unchecked {
        app.ui.error(&format!(
            "could not check {}: {reason}",
            count(values, "value")
        ));
    }
    if !report.unread.is_empty() {
        app.ui.error(&report.unread.to_string());
    }
    Ok(if !failures.is_empty() {
        Outcome::Failed
    } else if unchecked.is_empty() && report.unread.is_empty() {
        Outcome::Done
    } else {
        Outcome::Unable
    })
}

fn name(status: &Status) -> &'static str {
    match status {
        Status::Opens => "opens",
        Status::Addressed => "addressed",
        Status::Unknown(_) | Status::Unchecked(_) => "unknown",
        Status::Failed(_) => "failed",
    }
}

/// A line for each set of keys that GPG values are encrypted for.
fn gpg_readers(report: &Report, app: &App) -> String {
    /// Naming a key takes a run of gpg.
    const MOST_NAMED: usize = 200;
    let mut sets = BTreeMap::new();
    for value in report
        .values
        .iter()
        .filter(|value| !value.readers.is_empty())
    {
        sets.entry(&value.readers).or_insert((0, &value.location)).0 += 1;
    }
    let (mut text, mut names) = (String::new(), BTreeMap::new());
    for (readers, (values, first)) in sets {
        let keyring = app.keys.keyring(Some(&first.file));
        let describe = |&id| {
            let has_room = names.len() < MOST_NAMED;
            names
                .entry(id)
                .or_insert_with(|| {
                    if has_room {
                        keyring.gpg().describe(id)
                    } else {
                        id.to_string()
                    }
                })
                .clone()
        };
        let readers = printable(&Vec::from_iter(readers.iter().map(describe)).join(", "));
        text += &format!(
            "{}, such as {first}, can be read by {readers}\n",
            count(values, "GPG value")
        );
    }
    text
}

fn as_text(report: &Report, failures: &Failures) -> String {
    let mut text = String::new();
    for line in failures.to_string().lines() {
        text += &printable(line.strip_prefix("error: ").unwrap_or(line));
        text.push('\n');
    }
    let tally = [
        ("opens", "opened"),
        ("addressed", "for the right key"),
        ("unknown", "of unknown key"),
        ("failed", "failed"),
    ];
    let parts = tally.into_iter().filter_map(|(status, words)| {
        let values = report
            .values
            .iter()
            .filter(|value| name(&value.status) == status)
            .count();
        (values > 0).then(|| format!("{values} {words}"))
    });
    let parts = Vec::from_iter(parts).join(", ");
    let colon = if parts.is_empty() { "" } else { ": " };
    text + &format!(
        "Checked {} in {}{colon}{parts}\n",
        count(report.values.len(), "value"),
        count(report.files, "file")
    )
}

fn as_json(report: &Report, first: &Path, app: &App) -> serde_json::Value {
    let root = app.keys.repo_at(first).map(|repo| repo.root().to_owned());
    let root = root
        .or_else(|| Path::new(".").canonicalize().ok())
        .unwrap_or_default();
    let values = report
        .values
        .chunk_by(|a, b| a.location.file == b.location.file)
        .flat_map(|of_file| {
            let file = &of_file[0].location.file;
            let file = fs::relative(&file.canonicalize().unwrap_or(file.clone()), &root);
            of_file.iter().map(move |value| {
                let message = match &value.status {
                    Status::Unknown(text) | Status::Unchecked(text) | Status::Failed(text) => {
                        text.lines().next()
                    }
                    Status::Opens | Status::Addressed => None,
                };
                json!({
                    "file": file.to_string_lossy(),
                    "line": value.location.line,
                    "key": value.location.key.as_ref().map(ToString::to_string),
                    "method": value.method.as_ref().map(ToString::to_string),
                    "status": name(&value.status),
                    "message": message,
                    "recipients": Vec::from_iter(value.readers.iter().map(ToString::to_string)),
                })
            })
        });
    json!({"schema_version": 1, "files": report.files, "values": Vec::from_iter(values)})
}
