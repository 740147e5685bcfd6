//! A variable is a misspelt `trusted` name, or comes from code that could not be analysed.

use std::collections::HashSet;

use super::span_of;
use crate::access::advice::variables;
use crate::access::{Trust, Unreadable};
use crate::audit::rules::Context;
use crate::audit::{Finding, Severity};
use crate::compile::builtin::{EXTENSIONS, TRUSTED_KEYS};
use crate::hiera::{SETTINGS_FILE, Variable};
use crate::yaml::Segment;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let (unreadable, undecided) = (cx.analysis.unreadable(), &cx.analysis.undecided);
    // With secrets in range, the same cause is `undecided-level`'s.
    let is_open = |file: &Unreadable| undecided.iter().any(|it| it.file == file.place.file);
    let mut findings = Vec::from_iter(unreadable.iter().filter(|it| !is_open(it)).map(unread));
    let is_main_unread = unreadable.iter().any(|file| file.is_main);
    let mut seen = HashSet::new();
    for (level, trust) in cx.repo.hiera.levels.iter().zip(&cx.analysis.levels) {
        for (location, variable) in variables(level).filter(|(_, it)| seen.insert(&it.written)) {
            let (span, written) = (span_of(level, location, variable), &variable.written);
            let at = |message: String| Finding::at_level(level, span, message).key(written);
            if let Some((problem, meant)) = misspelling(variable) {
                let finding = at(format!("`%{{{written}}}` is not trusted data")).label(problem);
                findings.push(finding.help(format!("write `%{{{meant}}}`")));
            } else if let Some(traced) = trust.of(variable).filter(|it| it.trust == Trust::Unknown)
                && !is_main_unread
                && !cx.repo.settings().masterless
                && !undecided.iter().any(|it| it.level == Some(level.index))
            {
                let finding = at(format!("it is not known who controls `%{{{written}}}`"))
                    .label(format!("it comes from {}", traced.cause))
                    .help(format!(
                        "compute it from `$trusted` in the main manifest; or, having read the code, \
                         ignore this finding in {SETTINGS_FILE} with the reason"
                    ));
                findings.push(finding);
            }
        }
    }
    findings
}

fn unread(file: &Unreadable) -> Finding {
    let (loss, severity) = match file.is_main {
        true => (
            "no variable that it may assign can be traced",
            Severity::Warning,
        ),
        false => ("its classes were not checked", Severity::Note),
    };
    let message = format!("this manifest could not be read, so {loss}");
    Finding::new(&file.place.file, file.place.span, message)
        .label(&file.reason)
        .help("check it with `puppet parser validate`")
        .severity(severity)
}

/// What is wrong with a name that was meant to be trusted data, and the name that was meant.
fn misspelling(variable: &Variable) -> Option<(&'static str, String)> {
    let keys = variable.keys.iter().filter_map(|key| match key {
        Segment::Key(key) => Some(key.as_str()),
        _ => None,
    });
    let name = variable.name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).chain(keys).collect();
    const FACT: &str = "this names a fact, which only a lying node would send";
    match words.as_slice() {
        ["facts", "trusted", rest @ ..] => Some((FACT, format!("trusted.{}", rest.join(".")))),
        [first, rest @ ..] if variable.name != "trusted" && !rest.is_empty() => {
            closest(first, &["trusted"]).map(|_| (FACT, format!("trusted.{}", rest.join("."))))
        }
        ["trusted", key, rest @ ..] if !TRUSTED_KEYS.contains(key) => {
            let meant = match closest(key, TRUSTED_KEYS) {
                _ if EXTENSIONS.contains(key) => format!("extensions.{key}"),
                known => [&[known.unwrap_or("certname")], rest].concat().join("."),
            };
            Some((
                "`trusted` has no such key, so this is always empty",
                format!("trusted.{meant}"),
            ))
        }
        // A site can name its own extensions, so only a near miss counts.
        ["trusted", "extensions", name, ..] if !EXTENSIONS.contains(name) => {
            let meant = format!("trusted.extensions.{}", closest(name, EXTENSIONS)?);
            Some((
                "Puppet has no such extension, so this is always empty",
                meant,
            ))
        }
        _ => None,
    }
}

/// The known word that a word most resembles, if the likeness is close.
fn closest(word: &str, known: &[&'static str]) -> Option<&'static str> {
    let likeness = |other: &str| similar::TextDiff::from_chars(word, other).ratio();
    let best = known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (likeness(best) >= 0.82).then_some(best)
}
