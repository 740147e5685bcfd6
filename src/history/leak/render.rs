//! The list of exposed secrets as text, Markdown and JSON.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use serde_json::json;

use super::{Gap, Report, Secret, Site, Status};
use crate::base::console::count;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::markdown;
use crate::base::printable::{first_few, printable, shell_word};
use crate::history::{PLUGINS_HELP, file_name, key_name};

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

/// What the list can't show.
pub(crate) fn caveats(report: &Report, quote: fn(&str) -> String) -> Vec<Diagnostic> {
    let names = |files: &BTreeSet<PathBuf>| first_few(files.iter().map(|it| quote(&file_name(it))));
    let mut caveats = Vec::new();
    let is_all_in_use = report.secrets.iter().all(|it| it.status == Status::InUse);
    if !report.unopened.is_empty() && !is_all_in_use {
        let places = first_few(report.unopened.iter().map(|at| site_name(at, &quote)));
        let why = Diagnostic::new(format!(
            "no key at hand opens {} of today's values, which could be exposed ones: {places}",
            report.unopened.len()
        ))
        .help(if report.is_about_gpg {
            "run this where gpg has a secret key for today's values and the old ones"
        } else {
            "give today's private keys, each with --pkcs7-private-key"
        });
        caveats.push(if report.needs_plugin {
            why.help(PLUGINS_HELP)
        } else {
            why
        });
    }
    let mut add = |message: String, help| caveats.push(Diagnostic::new(message).help(help));
    if !report.stale_branches.is_empty() {
        let branches = first_few(report.stale_branches.iter().map(|it| quote(&printable(it))));
        add(
            format!("values that this branch has replaced or removed are still on {branches}"),
            "if nodes run on such a branch, name it with --deployed; if not, update or delete it",
        );
    }
    if !report.submodules.is_empty() {
        add(
            format!(
                "submodules have their own history: {}",
                names(&report.submodules)
            ),
            "run this inside each one that holds data",
        );
    }
    for gap in &report.gaps {
        let mut why = match gap {
            Gap::Shallow => Diagnostic::new("this clone is shallow")
                .help("run `git fetch --unshallow`, then try again"),
            Gap::SomeBranches(remote) => {
                let remote = shell_word(printable(remote));
                Diagnostic::new("this clone fetches only some branches").help(format!(
                    "run `git remote set-branches {remote} '*'` and `git fetch {remote}`"
                ))
            }
            Gap::Filtered(files) => Diagnostic::new(format!(
                "git-crypt or Git LFS hides versions of {}",
                names(files)
            ))
            .help("treat the encrypted values in them as exposed"),
            Gap::Ignored(files) => Diagnostic::new(format!(
                "a level reads secrets that git ignores, and so has no history of: {}",
                names(files)
            ))
            .help("treat them as exposed if they were ever under that key"),
            Gap::Missing(files) => {
                Diagnostic::new(format!("this clone lacks versions of {}", names(files)))
                    .help("make a clone without --filter; nothing is fetched from here")
            }
            Gap::TooLarge(files) => Diagnostic::new(format!(
                "versions of {} are larger than the limit of {} MiB, or hold more than {} tokens",
                names(files),
                limits::FILE_BYTES >> 20,
                limits::TOKENS
            ))
            .help("make sure that they hold no secret"),
            Gap::Unparsed(files) => Diagnostic::new(format!(
                "the values in clear were not read in {}, for want of valid YAML",
                names(files)
            ))
            .help("`eyaml audit` shows the mistakes"),
            Gap::HiddenRecipients(files) => Diagnostic::new(format!(
                "versions of {} hold GPG values that do not name all of their recipients",
                names(files)
            ))
            .help("treat those values as exposed"),
            Gap::Other(why) => why.clone(),
        };
        why.message.insert_str(0, "the list is incomplete: ");
        caveats.push(why);
    }
    caveats
}

fn summary(report: &Report) -> String {
    let searched = format!(
        "{} in {}",
        count(report.ciphertexts, "ciphertext"),
        count(report.commits, "commit")
    );
    let caveat = match (report.secrets.is_empty(), report.is_complete()) {
        (true, true) => return format!("The key opens nothing among {searched}."),
        (true, false) => return format!("Found nothing among {searched}. The list is incomplete."),
        (false, true) => "",
        (false, false) => " The list is incomplete.",
    };
    let parts =
        groups(report).map(|(status, group)| format!("{} {}", group.len(), wording(status).brief));
    let parts = Vec::from_iter(parts).join(", ");
    format!(
        "The key opens {}: {parts}. Searched {searched}.{caveat}",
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

pub(crate) fn text(report: &Report) -> String {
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

pub(crate) fn markdown(report: &Report) -> String {
    let mut out = format!(
        "## Secrets exposed by the leaked key\n\n{}\n",
        summary(report)
    );
    for caveat in caveats(report, markdown::code) {
        let place = caveat.at.map(|at| markdown::code(&at.to_string()) + ": ");
        let _ = write!(
            out,
            "\n> **Warning:** {}{}.",
            place.unwrap_or_default(),
            caveat.message
        );
        for help in caveat.help {
            let _ = write!(out, " To do: {help}.");
        }
        out.push('\n');
    }
    for (status, group) in groups(report) {
        let _ = writeln!(out, "\n### {}\n", wording(status).heading);
        let tick = if status == Status::Changed { 'x' } else { ' ' };
        for secret in group {
            let (title, details) = describe(secret, &markdown::code);
            let _ = writeln!(out, "- [{tick}] {title}, {details}");
        }
    }
    out
}

pub(crate) fn json(report: &Report) -> serde_json::Value {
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
