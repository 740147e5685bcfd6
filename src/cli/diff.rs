//! `eyaml diff`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use anstyle::{AnsiColor, Style};
use serde_json::json;

use super::listing::{Format, code, file_name, first_few, key_name};
use super::{App, Outcome, Usage};
use crate::base::console::{Console, count};
use crate::history::Workspace;
use crate::history::diff::{
    self, Change, FileChanges, KeySwitch, Note, Report, Request, Switched, Verdict,
};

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
    /// Compare only these files and folders
    #[arg(value_name = "PATH", last = true)]
    paths: Vec<PathBuf>,
    /// Compare the index, not the work tree
    #[arg(long, alias = "staged")]
    cached: bool,
    /// Exit 1 unless every change is a re-encryption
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

/// Up to this many re-encrypted values in a file are listed. More would bury the real changes.
const REENCRYPTED_SHOWN: usize = 10;

pub(super) fn run(mut args: Args, app: &App) -> anyhow::Result<Outcome> {
    let workspace = Workspace::here(&app.keys)?;
    // As in git, a path that exists needs no `--` before it.
    let is_path = |word: &String| Path::new(word).exists() && !workspace.is_revision(word);
    if let Some(first) = args.revisions.iter().position(is_path) {
        args.paths
            .extend(args.revisions.drain(first..).map(PathBuf::from));
    }
    let paths: Result<Vec<_>, _> = args
        .paths
        .iter()
        .map(|path| from_root(path, workspace.root()))
        .collect();
    let request = Request {
        revisions: &args.revisions,
        cached: args.cached,
        paths: &paths?,
    };
    let report = diff::compare(workspace, &request)?;
    match args.format {
        Format::Text => app.ui.output_styled(&text(&report))?,
        Format::Json => app.ui.output_json(&json(&report))?,
        Format::Markdown => app.ui.output(markdown(&report))?,
    }
    explain_limits(&report, args.check, app);
    if !args.check {
        return Ok(Outcome::Done);
    }
    if report.is_pure_rotation() {
        app.ui.note("Check passed: no value changed.");
        return Ok(Outcome::Done);
    }
    let is_certain = |(_, change): (_, &Change)| change.verdict > Verdict::Unknown;
    app.ui.error(match report.changes().any(is_certain) {
        true => "check failed: this is more than a re-encryption",
        false => "check failed: the keys at hand cannot show that this is only a re-encryption",
    });
    Ok(Outcome::Failed)
}

/// The path need not exist, so it is resolved by its text.
fn from_root(path: &Path, root: &Path) -> anyhow::Result<PathBuf> {
    let mut absolute = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            Component::ParentDir => _ = absolute.pop(),
            _ => absolute.push(part),
        }
    }
    let inside = absolute.strip_prefix(root).map(Path::to_owned);
    Ok(inside.or(Err(Usage(format!(
        "{} is outside the repository",
        path.display()
    ))))?)
}

fn explain_limits(report: &Report, is_check: bool, app: &App) {
    let unknown = report
        .changes()
        .filter(|(_, change)| change.is_secret && change.verdict == Verdict::Unknown)
        .count();
    if unknown > 0 {
        app.ui.note(&format!(
            "No key at hand opens both sides of {}.\n\
             help: give the old and the new private key, each with --pkcs7-private-key",
            count(unknown, "secret")
        ));
    }
    let names = |paths: &[PathBuf]| first_few(paths.iter().map(|path| file_name(path)));
    if !report.untracked.is_empty() {
        app.ui.warn(&format!(
            "not compared, since git does not track them: {}\nhelp: `git add` them first",
            names(&report.untracked)
        ));
    }
    if is_check && !report.other_files.is_empty() {
        app.ui.warn(&format!(
            "the check covers Hiera data and secrets, and these files changed too: {}\n\
             help: review them with `git diff`",
            names(&report.other_files)
        ));
    }
}

fn word(verdict: Verdict) -> (&'static str, Style) {
    match verdict {
        Verdict::Reencrypted => ("reencrypted", Style::new().dimmed()),
        Verdict::Unknown => ("unknown", AnsiColor::Magenta.on_default()),
        Verdict::Added => ("added", AnsiColor::Green.on_default()),
        Verdict::Removed => ("removed", AnsiColor::Red.on_default()),
        Verdict::Changed => ("changed", AnsiColor::Yellow.on_default().bold()),
    }
}

fn remark(change: &Change) -> Option<&'static str> {
    change
        .note
        .map(Note::text)
        .or((!change.is_secret).then_some("not encrypted"))
}

/// One line of a report for people.
struct Row {
    verdict: Verdict,
    key: Option<String>,
    remark: Option<String>,
}

fn rows(of: &FileChanges) -> Vec<Row> {
    let is_reencrypted = |change: &&Change| change.verdict == Verdict::Reencrypted;
    let reencrypted = of.changes.iter().filter(is_reencrypted).count();
    let is_folded = reencrypted > REENCRYPTED_SHOWN;
    let listed = of
        .changes
        .iter()
        .filter(|change| !(is_folded && is_reencrypted(change)));
    let listed = listed.map(|change| Row {
        verdict: change.verdict,
        key: change.key.as_ref().map(key_name),
        remark: remark(change).map(String::from),
    });
    let folded = is_folded.then(|| Row {
        verdict: Verdict::Reencrypted,
        key: None,
        remark: Some(count(reencrypted, "secret")),
    });
    listed.chain(folded).collect()
}

fn describe(switch: &KeySwitch, quote: impl Fn(&str) -> String) -> String {
    let file = quote(&file_name(&switch.file));
    match &switch.what {
        Switched::KeyPath(key) => {
            format!("{file}: {} names another key file", quote(&key_name(key)))
        }
        Switched::PublicKey => format!("{file}: the public key changed"),
        Switched::UnmatchedPublicKey => {
            format!("{file}: the public key changed, and matches no private key at hand")
        }
        Switched::GpgRecipients => format!("{file}: the GPG recipients changed"),
    }
}

fn summary(report: &Report) -> String {
    let mut counts = BTreeMap::<Verdict, usize>::new();
    for (_, change) in report.changes() {
        *counts.entry(change.verdict).or_default() += 1;
    }
    if counts.is_empty() {
        return "No value changed.".into();
    }
    let parts = counts
        .iter()
        .rev()
        .map(|(verdict, number)| format!("{number} {}", word(*verdict).0));
    format!(
        "{}, in {}.",
        Vec::from_iter(parts).join(", "),
        count(report.files.len(), "file")
    )
}

fn text(report: &Report) -> String {
    let (bold, dim, mut out) = (Style::new().bold(), Style::new().dimmed(), String::new());
    for of in &report.files {
        let _ = writeln!(out, "{bold}{}{bold:#}", file_name(&of.file));
        for Row {
            verdict,
            key,
            remark,
        } in rows(of)
        {
            let (word, style) = word(verdict);
            let detail = match (key, remark) {
                (Some(key), Some(remark)) => format!("{key}  {dim}({remark}){dim:#}"),
                (key, remark) => key.or(remark).unwrap_or("a value with no key".into()),
            };
            let _ = writeln!(out, "  {style}{word:11}{style:#}  {detail}");
        }
    }
    if !report.key_switches.is_empty() {
        let _ = writeln!(out, "{bold}Keys{bold:#}");
    }
    for switch in &report.key_switches {
        let _ = writeln!(out, "  {}", describe(switch, str::to_owned));
    }
    let gap = if out.is_empty() { "" } else { "\n" };
    format!("{out}{gap}{}\n", summary(report))
}

fn markdown(report: &Report) -> String {
    let mut out = format!("### Hiera values\n\n{}\n", summary(report));
    if !report.files.is_empty() {
        out += "\n| File | Key | Change | Note |\n|---|---|---|---|\n";
    }
    for of in &report.files {
        for Row {
            verdict,
            key,
            remark,
        } in rows(of)
        {
            let (file, key) = (
                code(&file_name(&of.file)),
                key.as_deref().map(code).unwrap_or_default(),
            );
            let _ = writeln!(
                out,
                "| {file} | {key} | {} | {} |",
                word(verdict).0,
                remark.unwrap_or_default()
            );
        }
    }
    if !report.key_switches.is_empty() {
        out += "\n### Keys\n\n";
    }
    for switch in &report.key_switches {
        let _ = writeln!(out, "- {}", describe(switch, code));
    }
    out
}

fn json(report: &Report) -> serde_json::Value {
    let changes = report.changes().map(|(file, change)| {
        json!({
            "file": file.to_string_lossy(),
            "key": change.key.as_ref().map(ToString::to_string),
            "change": word(change.verdict).0,
            "secret": change.is_secret,
            "note": change.note.map(Note::text),
        })
    });
    let key_changes = report.key_switches.iter().map(|switch| {
        let (kind, key) = match &switch.what {
            Switched::KeyPath(key) => ("key_path", Some(key.to_string())),
            Switched::PublicKey => ("public_key", None),
            Switched::UnmatchedPublicKey => ("unmatched_public_key", None),
            Switched::GpgRecipients => ("gpg_recipients", None),
        };
        json!({"file": switch.file.to_string_lossy(), "key": key, "kind": kind})
    });
    let uncompared = report.other_files.iter().chain(&report.untracked);
    json!({
        "schema_version": 1,
        "changes": Vec::from_iter(changes),
        "key_changes": Vec::from_iter(key_changes),
        "not_compared": Vec::from_iter(uncompared.map(|file| file.to_string_lossy())),
    })
}
