//! git's merge driver: a three-way merge in which two ciphertexts of one plaintext are equal.
//!
//! Plaintext only decides which values are equal. What is merged and written is ciphertext.

mod current_key;
mod doubts;
mod duplicates;
mod expected;
mod lines;
mod neighbours;
mod rekey;
mod settle;
mod values;

use std::collections::HashSet;
use std::path::Path;

use self::rekey::Rekeying;
use self::values::{Values, values_in};
use super::{History, file_name};
use crate::base::console::{Console, count};
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::printable::shell_word;
use crate::base::source::Source;
use crate::sys::fs;
use crate::token::{self, SecretFile};
use crate::yaml::Document;

/// One thing for each input of a merge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Three<T> {
    pub(crate) base: T,
    pub(crate) ours: T,
    pub(crate) theirs: T,
}

impl<T> Three<T> {
    fn map<'a, U>(&'a self, mut convert: impl FnMut(&'a T) -> U) -> Three<U> {
        Three {
            base: convert(&self.base),
            ours: convert(&self.ours),
            theirs: convert(&self.theirs),
        }
    }

    fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.base, &self.ours, &self.theirs].into_iter()
    }
}

pub(crate) struct Request<'a> {
    /// Git's temporary files. The result replaces ours.
    pub(crate) files: Three<&'a Path>,
    /// Where the file is in the repository.
    pub(crate) path: &'a Path,
    pub(crate) labels: Three<&'a str>,
    pub(crate) marker_size: usize,
}

impl Request<'_> {
    /// Adds one of git's conflict markers, on a line of its own.
    fn push_marker(&self, text: &mut Vec<u8>, sign: char, newline: &str) {
        if text.last().is_some_and(|last| !b"\r\n".contains(last)) {
            text.extend(newline.bytes());
        }
        let label = match sign {
            '<' => self.labels.ours,
            '|' => self.labels.base,
            '>' => self.labels.theirs,
            _ => "",
        };
        let marker = format!("{} {label}", sign.to_string().repeat(self.marker_size));
        text.extend(marker.trim_end().bytes().chain(newline.bytes()));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Merged {
    Clean,
    /// The file has conflict markers, or needs attention for a reason that has been given.
    Conflicted,
}

pub(crate) fn merge(
    history: &History,
    request: &Request,
    console: &dyn Console,
) -> Result<Merged, Diagnostic> {
    // After a failure git leaves our side in place with no markers, and that looks resolved.
    merge_files(history, request, console).map_err(|error| {
        error.help(format!(
            "{} holds only your side; merge the other into it before `git add`",
            file_name(request.path)
        ))
    })
}

fn merge_files(
    history: &History,
    request: &Request,
    console: &dyn Console,
) -> Result<Merged, Diagnostic> {
    // Under the real name, which says whether the file is JSON.
    let read = |file| fs::read(file).map(|it| Source::new(request.path, it.encode().into_owned()));
    let sides = Three {
        base: read(request.files.base)?,
        ours: read(request.files.ours)?,
        theirs: read(request.files.theirs)?,
    };
    let ciphertexts = sides.map(values_in);
    let has_secrets = !ciphertexts.iter().all(HashSet::is_empty);
    let keys = history.keys_for(Some(request.path));
    let values = Values::open(ciphertexts, &keys);
    let (mut text, mut outcome) = if has_secrets {
        merge_text(history, request, &sides, &values)
    } else {
        match merge_as_git(history, request)? {
            (_, Merged::Conflicted) if let Some(text) = neighbours::merge(&sides, &values) => {
                (text, Merged::Clean)
            }
            merged => merged,
        }
    };
    if outcome == Merged::Clean && history.is_data(request.path) {
        (text, outcome) = duplicates::settle(text, &sides, &values, request, console);
    }
    if has_secrets {
        let rekeying = Rekeying {
            history,
            keys: &keys,
            values: &values,
            path: request.path,
        };
        (text, outcome) = finish(&rekeying, text, outcome, console);
    }
    if outcome == Merged::Clean
        && let Some(fault) = fault(history, &text, &sides)
    {
        console.warn_of(&fault);
        outcome = Merged::Conflicted;
    }
    // Git reads the result back from this temporary file, and writes the real one itself.
    let result = request.files.ours;
    std::fs::write(result, text.encode()).map_err(fs::Error::io("write", result))?;
    Ok(outcome)
}

/// Why a merge with no conflict of its own must not be committed: it has markers that one side
/// committed, or the sides' lines do not fit together.
fn fault(history: &History, merged: &Source, sides: &Three<Source>) -> Option<Diagnostic> {
    let file = SecretFile::of(merged);
    if let Some(conflict) = token::conflict(merged, &file) {
        return Some(Diagnostic::from(&conflict));
    }
    let error = file
        .document
        .err()
        .filter(|_| history.is_data(merged.path()))?;
    if Document::read(&sides.ours).is_err() || Document::read(&sides.theirs).is_err() {
        return None;
    }
    let at = Location {
        line: merged.line(error.offset),
        ..Location::file(merged.path())
    };
    let fault = Diagnostic::new(format!(
        "each side parses, but their merge does not: {error}"
    ));
    Some(fault.at(at).help("correct the file, then `git add` it"))
}

fn merge_as_git(history: &History, request: &Request) -> Result<(Source, Merged), Diagnostic> {
    let Three { base, ours, theirs } = request.labels;
    let size = format!("--marker-size={}", request.marker_size);
    let options = [&size, "-L", ours, "-L", base, "-L", theirs];
    let Three { base, ours, theirs } = request.files;
    let (text, is_clean) = history.repo.merge_file(&options, [ours, base, theirs])?;
    let outcome = if is_clean {
        Merged::Clean
    } else {
        Merged::Conflicted
    };
    Ok((Source::new(request.path, text), outcome))
}

/// Where git's own merge is clean it stands, so that ours is never the worse of the two.
fn merge_text(
    history: &History,
    request: &Request,
    sides: &Three<Source>,
    values: &Values,
) -> (Source, Merged) {
    if let Ok((text, Merged::Clean)) = merge_as_git(history, request)
        && is_whole(&text, sides, values)
    {
        return (text, Merged::Clean);
    }
    // Beside a rotation that we can't follow, a conflict is better than a file under two keys.
    let settled = (!values.may_hide_a_rotation()).then(|| settle::settle(sides, values));
    let style = history.repo.setting("merge.conflictStyle");
    let shows_base = style.is_some_and(|style| style.ends_with("diff3"));
    let (text, outcome) = lines::merge(
        settled.as_ref().unwrap_or(sides),
        values,
        request,
        shows_base,
    );
    if outcome == Merged::Conflicted
        && let Some(text) = settled.and_then(|settled| neighbours::merge(&settled, values))
    {
        return (text, Merged::Clean);
    }
    (text, outcome)
}

/// Whether a merge by lines has not made one token out of the lines of two.
fn is_whole(merged: &Source, sides: &Three<Source>, values: &Values) -> bool {
    let damaged = |source: &Source| {
        let spans = token::scan(source.bytes()).damaged.into_iter();
        HashSet::<Vec<u8>>::from_iter(spans.map(|damaged| source.slice(damaged.span).to_vec()))
    };
    let inherited = &damaged(&sides.ours) | &damaged(&sides.theirs);
    let is_known = |value| values.meaning(value).is_some();
    values_in(merged).iter().all(is_known) && damaged(merged).is_subset(&inherited)
}

/// Brings the result under the current key, and says what the user should know of it.
fn finish(
    rekeying: &Rekeying,
    mut text: Source,
    outcome: Merged,
    console: &dyn Console,
) -> (Source, Merged) {
    let (file, at) = (file_name(rekeying.path), Location::file(rekeying.path));
    let needed = current_key::needed_move(rekeying.values, rekeying.keys);
    match needed.map(|needed| rekeying.apply(&needed, &text)) {
        None | Some(Ok((_, 0))) => {}
        Some(Ok((rekeyed, number))) => {
            let values = count(number, "value");
            console.note(&format!(
                "{file}: re-encrypted {values} for the current key"
            ));
            text = rekeyed;
        }
        Some(Err(cause)) => {
            let help = format!(
                "some values are still under the old key; run `eyaml recrypt {}` with both \
                 private keys and the new public key or recipients, then `git add` the file",
                shell_word(&file)
            );
            console.warn_of(&cause.at(at).help(help));
            return (text, Merged::Conflicted);
        }
    }
    if let Some(doubt) = doubts::doubt(&text, rekeying.values) {
        console.warn_of(&doubt.at(at));
    }
    (text, outcome)
}
