//! Finds the added values that are removed ones, under another key or in another file.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use rayon::prelude::*;

use super::report::FileChanges;
use super::{Change, Note, Report, Verdict};
use crate::base::value::Value;
use crate::history::sighting::TELLING_LENGTH;
use crate::history::{History, open_all};
use crate::token::{self, Ciphertext};
use crate::yaml::KeyPath;

/// The removed values that have one content.
#[derive(Default)]
struct Origins {
    all: Vec<(PathBuf, Option<KeyPath>)>,
    /// Indexes into `all`.
    by_key: HashMap<Option<KeyPath>, usize>,
    by_last_name: HashMap<String, usize>,
}

pub(super) fn find(history: &History, report: &mut Report) {
    let has = |verdict| report.changes().any(|(_, it)| it.verdict == verdict);
    if !has(Verdict::Added) || !has(Verdict::Removed) {
        return;
    }
    // A renamed file's values are known by their ciphertext, and need not be opened.
    let of_side = |verdict| {
        let changes = report.changes().filter(|(_, it)| it.verdict == verdict);
        HashSet::<Ciphertext>::from_iter(changes.flat_map(|(_, it)| ciphertexts(it)))
    };
    let carried = &of_side(Verdict::Added) & &of_side(Verdict::Removed);
    let contents: Vec<_> = report
        .files
        .par_iter()
        .map(|of| contents(history, of, &carried))
        .collect();
    let mut removed = HashMap::<&Value, Origins>::new();
    for ((file, change), contents) in report.changes().zip(contents.iter().flatten()) {
        for content in contents
            .iter()
            .filter(|_| change.verdict == Verdict::Removed)
        {
            let origins = removed.entry(content).or_default();
            let at = origins.all.len();
            origins.all.push((file.into(), change.key.clone()));
            origins.by_key.entry(change.key.clone()).or_insert(at);
            origins.by_last_name.entry(last_name(change)).or_insert(at);
        }
    }
    let changes = report.files.iter_mut().flat_map(|of| &mut of.changes);
    for (change, contents) in changes.zip(contents.iter().flatten()) {
        if change.verdict == Verdict::Added {
            let origin = |content| origin(change, content, removed.get(content)?);
            change.moved_from = contents.iter().find_map(origin);
        }
    }
}

/// A short value in clear, such as `true`, has moved only if it keeps its name.
fn origin(
    added: &Change,
    content: &Value,
    origins: &Origins,
) -> Option<(PathBuf, Option<KeyPath>)> {
    let is_long = content
        .as_str()
        .is_some_and(|it| it.len() >= TELLING_LENGTH);
    let namesake = origins.by_key.get(&added.key);
    let at = if added.is_secret || is_long {
        namesake
            .or(origins.by_last_name.get(&last_name(added)))
            .unwrap_or(&0)
    } else {
        namesake?
    };
    origins.all.get(*at).cloned()
}

/// `password`, for `profile::db::password` and for `db.password`.
fn last_name(change: &Change) -> String {
    let key = change
        .key
        .as_ref()
        .map(KeyPath::to_string)
        .unwrap_or_default();
    key.rsplit([':', '.']).next().unwrap_or_default().into()
}

fn ciphertexts(change: &Change) -> Vec<Ciphertext> {
    let text = change
        .value
        .as_ref()
        .and_then(Value::as_str)
        .unwrap_or_default()
        .as_bytes();
    token::scan(text)
        .tokens
        .iter()
        .map(|token| token.ciphertext(text))
        .collect()
}

/// What each of a file's added and removed values can be known by: its text, with any token on
/// one line, and what Puppet would deliver, if a key at hand opens it.
fn contents(history: &History, of: &FileChanges, carried: &HashSet<Ciphertext>) -> Vec<Vec<Value>> {
    let all = Vec::from_iter(of.changes.iter().flat_map(ciphertexts));
    let wanted = all.iter().filter(|it| !carried.contains(it));
    let openings = open_all(&history.keys_for(Some(&of.file)), wanted);
    let contents = |value: Value| {
        let Some(text) = value.as_str().filter(|text| text.contains("ENC[")) else {
            return vec![value];
        };
        let respelt = token::deliver(text, |it| Ok::<_, ()>(it.to_string().as_bytes().into()));
        let delivered = token::deliver(text, |it| match openings.get(it) {
            Some(Ok(opened)) => Ok(opened.plaintext.clone()),
            _ => Err(()),
        });
        respelt
            .into_iter()
            .chain(delivered)
            .map(Value::from_bytes)
            .collect()
    };
    let of_change = |change: &Change| match &change.value {
        Some(value) if change.note != Some(Note::Shadowed) => contents(value.clone()),
        _ => Vec::new(),
    };
    of.changes.iter().map(of_change).collect()
}
