//! `eyaml leak`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use serde_json::json;

use super::listing::{Format, code, file_name, first_few, key_name};
use super::{App, Outcome};
use crate::base::console::{Console, count};
use crate::base::printable::printable;
use crate::history::Workspace;
use crate::history::leak::{self, Report, Request, Secret, Site, Status};
use crate::keys::keyring::KeySource;

/// List every secret in git history that a leaked key opens
///
/// Re-encrypting does not help a secret whose old ciphertext is in history: its value has to
/// change. Today's values are opened with the usual keys, to see which have. It exits 1 while
/// any secret is in use or unknown, and 2 if none is but part of history is missing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml leak --key leaked.pem
  eyaml leak --key leaked.pem --pkcs7-private-key new.pem --format markdown")]
pub(super) struct Args {
    /// The private key that leaked; repeat it for several
    #[arg(long, value_name = "FILE", required = true)]
    key: Vec<PathBuf>,
    /// Count all of this branch's values as in use, as production's are; may be repeated
    #[arg(long, value_name = "BRANCH")]
    deployed: Vec<String>,
    /// Also search commits that were amended, rebased or force-pushed away
    #[arg(long)]
    reflog: bool,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let load = |path| app.keys.store().private(&KeySource::File(path));
    let leaked: Vec<_> = args.key.into_iter().map(load).collect::<Result<_, _>>()?;
    let workspace = Workspace::here(&app.keys)?;
    let bar = app.ui.progress("Searching history", 0);
    let progress = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let request = Request {
        leaked: &leaked,
        deployed: &args.deployed,
        with_reflog: args.reflog,
        progress: &progress,
    };
    let report = leak::search(&workspace, &request)?;
    app.ui.end_progress();

    match args.format {
        Format::Text => app.ui.output_styled(&text(&report))?,
        Format::Json => app.ui.output_json(&json(&report))?,
        Format::Markdown => app.ui.output(markdown(&report))?,
    }
    for caveat in caveats(&report, str::to_owned) {
        app.ui.warn(&caveat);
    }
    Ok(
        if report
            .secrets
            .iter()
            .any(|secret| secret.status <= Status::Unknown)
        {
            Outcome::Failed
        } else if report.gaps.is_empty() {
            Outcome::Done
        } else {
            Outcome::Unable
        },
    )
}

/// How a status is named and shown.
struct Wording {
    id: &'static str,
    brief: &'static str,
    heading: &'static str,
    colour: AnsiColor,
}

fn wording(status: Status) -> Wording {
    let (id, brief, heading, colour) = match status {
        Status::InUse => (
            "in_use",
            "in use",
            "In use: give each a new value",
            AnsiColor::Red,
        ),
        Status::Unknown => (
            "unknown",
            "unknown",
            "Unknown: treat as in use",
            AnsiColor::Yellow,
        ),
        Status::Changed => ("changed", "changed", "Changed since", AnsiColor::Green),
        Status::Removed => (
            "removed",
            "removed",
            "Removed: check that each was revoked too",
            AnsiColor::Cyan,
        ),
    };
    Wording {
        id,
        brief,
        heading,
        colour,
    }
}

fn groups(report: &Report) -> impl Iterator<Item = (Status, &[Secret])> {
    let groups = report.secrets.chunk_by(|a, b| a.status == b.status);
    groups.filter_map(|group| Some((group.first()?.status, group)))
}

/// What the list can't show, each as a cause and a line of help.
fn caveats(report: &Report, quote: impl Fn(&str) -> String) -> Vec<String> {
    let gaps = report.gaps.iter().map(|gap| match gap {
        leak::Gap::Shallow => "the list is incomplete: this clone is shallow\n\
             help: run `git fetch --unshallow`, then try again"
            .into(),
        leak::Gap::Missing(files) => format!(
            "the list is incomplete: this clone lacks versions of {}\n\
             help: make a clone without --filter; nothing is fetched from here",
            first_few(files.iter().map(|file| quote(&file_name(file))))
        ),
        leak::Gap::TooLarge(files) => format!(
            "the list is incomplete: versions of {} are larger than the limit of {} MiB\n\
             help: make sure that they hold no secret",
            first_few(files.iter().map(|file| quote(&file_name(file)))),
            crate::base::limits::FILE_BYTES >> 20
        ),
    });
    let mut caveats = Vec::from_iter(gaps);
    let is_all_in_use = report
        .secrets
        .iter()
        .all(|secret| secret.status == Status::InUse);
    if !report.unopened.is_empty() && !is_all_in_use {
        caveats.push(format!(
            "no key at hand opens {} of today's values, which could be exposed ones: {}\n\
             help: give today's private keys, each with --pkcs7-private-key",
            report.unopened.len(),
            first_few(report.unopened.iter().map(|at| site_name(at, &quote)))
        ));
    }
    if !report.stale_branches.is_empty() {
        caveats.push(format!(
            "values that this branch has replaced or removed are still on {}\n\
             help: if nodes run on such a branch, name it with --deployed; if not, update or delete it",
            first_few(report.stale_branches.iter().map(|name| quote(&printable(name))))
        ));
    }
    if !report.submodules.is_empty() {
        caveats.push(format!(
            "submodules have their own history: {}\nhelp: run this inside each one that holds data",
            first_few(report.submodules.iter().map(|path| quote(&file_name(path))))
        ));
    }
    caveats
}

fn summary(report: &Report) -> String {
    let searched = format!(
        "{} in {}",
        count(report.ciphertexts, "ciphertext"),
        count(report.commits, "commit")
    );
    if report.secrets.is_empty() {
        return format!("The key opens nothing among {searched}.");
    }
    let parts =
        groups(report).map(|(status, group)| format!("{} {}", group.len(), wording(status).brief));
    let parts = Vec::from_iter(parts).join(", ");
    format!(
        "The key opens {}: {parts}. Searched {searched}.",
        count(report.secrets.len(), "secret")
    )
}

fn name(file: &Path, key: Option<String>, quote: &impl Fn(&str) -> String) -> String {
    let file = quote(&file_name(file));
    key.map_or(file.clone(), |key| format!("{} in {file}", quote(&key)))
}

fn site_name(site: &Site, quote: &impl Fn(&str) -> String) -> String {
    let name = name(&site.file, site.key.as_ref().map(key_name), quote);
    match &site.branch {
        Some(branch) => format!("{name} on {}", quote(&printable(branch))),
        None => name,
    }
}

/// A secret's name, and what else there is to say of it.
fn describe(secret: &Secret, quote: &impl Fn(&str) -> String) -> (String, String) {
    let title = match &secret.key {
        Some(key) => name(&secret.file, Some(key_name(key)), quote),
        None => format!(
            "a value on line {} of {}",
            secret.line,
            name(&secret.file, None, quote)
        ),
    };
    let mut details = format!("since {:.10} ({})", secret.first.id, secret.first.date);
    if secret.values > 1 {
        let _ = write!(details, ", {} values", secret.values);
    }
    let is_here = |at: &Site| at.branch.is_none() && at.file == secret.file && at.key == secret.key;
    if !secret.uses.iter().all(is_here) {
        let place = |at: &Site| match &at.branch {
            _ if is_here(at) => "here".into(),
            Some(branch) if at.file == secret.file && at.key == secret.key => {
                format!("on {}", quote(&printable(branch)))
            }
            _ => format!("at {}", site_name(at, quote)),
        };
        let _ = write!(
            details,
            "; now {}",
            Vec::from_iter(secret.uses.iter().map(place)).join(", ")
        );
    }
    if secret.more_uses > 0 {
        let _ = write!(details, " and {} more", secret.more_uses);
    }
    (title, details)
}

fn text(report: &Report) -> String {
    let (dim, mut out) = (Style::new().dimmed(), String::new());
    for (status, group) in groups(report) {
        let Wording {
            heading, colour, ..
        } = wording(status);
        let style = colour.on_default().bold();
        let _ = writeln!(out, "{style}{heading}{style:#}");
        for secret in group {
            let (title, details) = describe(secret, &str::to_owned);
            let _ = writeln!(out, "  {title}\n    {dim}{details}{dim:#}");
        }
        out.push('\n');
    }
    out + &summary(report) + "\n"
}

fn markdown(report: &Report) -> String {
    let mut out = format!(
        "## Secrets exposed by the leaked key\n\n{}\n",
        summary(report)
    );
    for caveat in caveats(report, code) {
        let _ = writeln!(
            out,
            "\n> **Warning:** {}.",
            caveat.replace("\nhelp: ", ". To do: ")
        );
    }
    for (status, group) in groups(report) {
        let _ = writeln!(out, "\n### {}\n", wording(status).heading);
        let tick = if status == Status::Changed { 'x' } else { ' ' };
        for secret in group {
            let (title, details) = describe(secret, &code);
            let _ = writeln!(out, "- [{tick}] {title}, {details}");
        }
    }
    out
}

fn json(report: &Report) -> serde_json::Value {
    let secrets = report.secrets.iter().map(|secret| {
        let uses = secret.uses.iter().map(|at| {
            json!({
                "file": at.file.to_string_lossy(),
                "key": at.key.as_ref().map(ToString::to_string),
                "branch": at.branch,
            })
        });
        json!({
            "file": secret.file.to_string_lossy(),
            "key": secret.key.as_ref().map(ToString::to_string),
            "status": wording(secret.status).id,
            "first_commit": secret.first.id.as_str(),
            "last_commit": secret.last.id.as_str(),
            "line": secret.line,
            "values": secret.values,
            "used_at": Vec::from_iter(uses),
        })
    });
    json!({
        "schema_version": 1,
        "secrets": Vec::from_iter(secrets),
        "complete": report.gaps.is_empty(),
        "commits": report.commits,
        "ciphertexts": report.ciphertexts,
        "stale_branches": report.stale_branches,
    })
}
