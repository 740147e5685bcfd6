//! git's merge driver: a three-way merge in which two ciphertexts of one plaintext are equal.
//!
//! Plaintext only decides which values are equal. What is merged and written is ciphertext.

mod lines;
mod rekey;
mod settle;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexSet;

use super::opener::{Opener, Openings};
use super::{Error, Workspace};
use crate::console::Console;
use crate::fs;
use crate::source::Source;
use crate::token::{self, Ciphertext};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Merged {
    Clean,
    /// The file has conflict markers, or needs attention for a reason that has been given.
    Conflicted,
}

/// Gives equal numbers to ciphertexts of one plaintext. One that does not open equals only itself.
struct Meanings<'a>(HashMap<&'a Ciphertext, usize>);

impl<'a> Meanings<'a> {
    fn new(openings: &'a Openings) -> Self {
        let mut distinct = IndexSet::new();
        let number = |(value, opening): (&'a Ciphertext, &'a Result<super::opener::Opened, _>)| {
            let meaning = opening
                .as_ref()
                .map(|opened| &opened.plaintext)
                .or(Err(value));
            (value, distinct.insert_full(meaning).0)
        };
        Self(openings.iter().map(number).collect())
    }

    fn of(&self, value: &Ciphertext) -> Option<usize> {
        self.0.get(value).copied()
    }
}

pub(crate) fn merge(
    workspace: &Workspace,
    request: &Request,
    console: &dyn Console,
) -> Result<Merged, Error> {
    let Three { base, ours, theirs } = request.files.map(|file| fs::read(file));
    let sides = Three {
        base: base?,
        ours: ours?,
        theirs: theirs?,
    };
    let values = sides.map(values_in);
    let by_git = merge_as_git(workspace, request);
    let (text, outcome) = if values.iter().all(Vec::is_empty) {
        by_git?
    } else {
        let opener = Opener::new(workspace, Some(request.path));
        let openings = opener.open_all(values.iter().flatten());
        let sound = by_git.ok().filter(|(text, outcome)| {
            *outcome == Merged::Clean && is_whole(text, &sides, &openings)
        });
        let (text, outcome) = sound.unwrap_or_else(|| {
            let meanings = Meanings::new(&openings);
            let shows_base = workspace
                .repo
                .setting("merge.conflictStyle")
                .is_some_and(|style| style.ends_with("diff3"));
            lines::merge(
                &settle::settle(&sides, &meanings),
                &meanings,
                request,
                shows_base,
            )
        });
        let rekeying = rekey::Rekeying {
            opener: &opener,
            path: request.path,
            values: &values,
            openings: &openings,
        };
        match rekeying.apply(&text, console) {
            Ok(text) => (text, outcome),
            Err(cause) => {
                console.warn(&format!("{}: {cause}", request.path.display()));
                (text, Merged::Conflicted)
            }
        }
    };
    // Git reads the result back from this temporary file, and writes the real one itself.
    let result = request.files.ours;
    std::fs::write(result, text.encode()).map_err(fs::Error::io("write", result))?;
    Ok(outcome)
}

fn values_in(source: &Source) -> Vec<Ciphertext> {
    let tokens = token::scan(source.bytes()).tokens;
    tokens
        .iter()
        .map(|token| token.ciphertext(source.bytes()))
        .collect()
}

fn merge_as_git(workspace: &Workspace, request: &Request) -> Result<(Source, Merged), Error> {
    let Request {
        files,
        labels,
        marker_size,
        ..
    } = request;
    let size = format!("--marker-size={marker_size}");
    let options = [
        &size,
        "-L",
        labels.ours,
        "-L",
        labels.base,
        "-L",
        labels.theirs,
    ];
    let (text, is_clean) = workspace
        .repo
        .merge_file(&options, [files.ours, files.base, files.theirs])?;
    let outcome = if is_clean {
        Merged::Clean
    } else {
        Merged::Conflicted
    };
    Ok((Source::new(request.path, text), outcome))
}

/// Whether a merge by lines has not made one token out of the lines of two.
fn is_whole(merged: &Source, sides: &Three<Source>, known: &Openings) -> bool {
    let damaged = |source: &Source| {
        let spans = token::scan(source.bytes()).damaged.into_iter();
        HashSet::<Vec<u8>>::from_iter(spans.map(|damaged| source.slice(damaged.span).to_vec()))
    };
    let inherited = &damaged(&sides.ours) | &damaged(&sides.theirs);
    values_in(merged)
        .iter()
        .all(|value| known.contains_key(value))
        && damaged(merged).is_subset(&inherited)
}
