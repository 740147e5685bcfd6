//! A comparison as text, Markdown and JSON.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use serde_json::json;

use super::report::FileChanges;
use super::{Change, KeySwitch, Note, Report, Switched, Verdict};
use crate::base::console::count;
use crate::base::diagnostic::Diagnostic;
use crate::base::markdown;
use crate::history::{file_name, key_name};

/// Up to this many re-encrypted values in a file are listed. More would bury the real changes.
const REENCRYPTED_SHOWN: usize = 10;

fn word(verdict: Verdict) -> (&'static str, Style) {
    match verdict {
        Verdict::Reencrypted => ("reencrypted", Style::new().dimmed()),
        Verdict::Unknown => ("unknown", AnsiColor::Magenta.on_default()),
        Verdict::Added => ("added", AnsiColor::Green.on_default()),
        Verdict::Removed => ("removed", AnsiColor::Red.on_default()),
        Verdict::Changed => ("changed", AnsiColor::Yellow.on_default().bold()),
    }
}

fn remark(change: &Change, quote: impl Fn(&str) -> String) -> Option<String> {
    if let Some((file, key)) = &change.moved_from {
        let file = quote(&file_name(file));
        return Some(match key.as_ref().filter(|_| *key != change.key) {
            Some(key) => format!("moved from {} in {file}", quote(&key_name(key))),
            None => format!("moved from {file}"),
        });
    }
    match change.note {
        Some(note) if change.is_same_value => Some(format!("{}; the same value", note.text())),
        Some(note) => Some(note.text().into()),
        None if change.is_secret => None,
        None => Some("not encrypted".into()),
    }
}

/// One line of a report for people.
struct Row {
    verdict: Verdict,
    key: Option<String>,
    remark: Option<String>,
}

fn rows(of: &FileChanges, quote: fn(&str) -> String) -> Vec<Row> {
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
        remark: remark(change, quote),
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
    let caveat = if report.failures.is_empty() {
        ""
    } else {
        " Not everything was compared."
    };
    if counts.is_empty() {
        return format!("No value changed.{caveat}");
    }
    let parts = counts
        .iter()
        .rev()
        .map(|(verdict, number)| format!("{number} {}", word(*verdict).0));
    format!(
        "{}, in {}.{caveat}",
        Vec::from_iter(parts).join(", "),
        count(report.files.len(), "file")
    )
}

pub(crate) fn text(report: &Report) -> String {
    let (bold, dim, mut out) = (Style::new().bold(), Style::new().dimmed(), String::new());
    for of in &report.files {
        let _ = writeln!(out, "{bold}{}{bold:#}", file_name(&of.file));
        for Row {
            verdict,
            key,
            remark,
        } in rows(of, str::to_owned)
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

pub(crate) fn markdown(report: &Report) -> String {
    let mut out = format!("### Hiera values\n\n{}\n", summary(report));
    if !report.files.is_empty() {
        out += "\n| File | Key | Change | Note |\n|---|---|---|---|\n";
    }
    for of in &report.files {
        for Row {
            verdict,
            key,
            remark,
        } in rows(of, markdown::code)
        {
            let (file, key) = (
                markdown::code(&file_name(&of.file)),
                key.as_deref().map(markdown::code).unwrap_or_default(),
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
        let _ = writeln!(out, "- {}", describe(switch, markdown::code));
    }
    out
}

pub(crate) fn json(report: &Report) -> serde_json::Value {
    let changes = report.changes().map(|(file, change)| {
        let mut entry = json!({
            "file": file.to_string_lossy(),
            "key": change.key.as_ref().map(ToString::to_string),
            "change": word(change.verdict).0,
            "secret": change.is_secret,
            "note": change.note.map(Note::text),
        });
        if let Some((file, key)) = &change.moved_from {
            let key = key.as_ref().map(ToString::to_string);
            entry["moved_from"] = json!({"file": file.to_string_lossy(), "key": key});
        }
        if change.is_same_value {
            entry["same_value"] = true.into();
        }
        entry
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
    let uncompared = report
        .other_files
        .iter()
        .chain(&report.skipped)
        .chain(&report.untracked);
    let mut whole = json!({
        "schema_version": 1,
        "changes": Vec::from_iter(changes),
        "key_changes": Vec::from_iter(key_changes),
        "not_compared": Vec::from_iter(uncompared.map(|file| file.to_string_lossy())),
    });
    if !report.failures.is_empty() {
        let reason = |failure: &Diagnostic| match &failure.at {
            Some(at) => format!("{at}: {}", failure.message),
            None => failure.message.clone(),
        };
        whole["incomplete"] = report.failures.iter().map(reason).collect();
    }
    whole
}
