//! git's merge driver: a three-way merge in which two ciphertexts of one plaintext are equal.
//!
//! Plaintext only decides which values are equal. What is merged and written is ciphertext.

mod current_key;
mod doubts;
mod lines;
mod rekey;
mod settle;
mod values;

use std::collections::HashSet;
use std::path::Path;

use self::rekey::Rekeying;
use self::values::{Values, values_in};
use super::opener::Opener;
use super::{Error, Workspace};
use crate::base::console::{Console, count};
use crate::base::source::Source;
use crate::sys::fs;
use crate::token;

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

pub(crate) fn merge(
    workspace: &Workspace,
    request: &Request,
    console: &dyn Console,
) -> Result<Merged, Error> {
    let sides = Three {
        base: fs::read(request.files.base)?,
        ours: fs::read(request.files.ours)?,
        theirs: fs::read(request.files.theirs)?,
    };
    let ciphertexts = sides.map(values_in);
    let (text, outcome) = if ciphertexts.iter().all(HashSet::is_empty) {
        merge_as_git(workspace, request)?
    } else {
        let opener = Opener::new(workspace, Some(request.path));
        let values = Values::open(ciphertexts, &opener);
        let (text, outcome) = merge_text(workspace, request, &sides, &values);
        let rekeying = Rekeying {
            opener: &opener,
            values: &values,
            path: request.path,
        };
        finish(&rekeying, &sides, text, outcome, console)
    };
    // Git reads the result back from this temporary file, and writes the real one itself.
    let result = request.files.ours;
    std::fs::write(result, text.encode()).map_err(fs::Error::io("write", result))?;
    Ok(outcome)
}

fn merge_as_git(workspace: &Workspace, request: &Request) -> Result<(Source, Merged), Error> {
    let Three { base, ours, theirs } = request.labels;
    let size = format!("--marker-size={}", request.marker_size);
    let options = [&size, "-L", ours, "-L", base, "-L", theirs];
    let Three { base, ours, theirs } = request.files;
    let (text, is_clean) = workspace.repo.merge_file(&options, [ours, base, theirs])?;
    let outcome = if is_clean {
        Merged::Clean
    } else {
        Merged::Conflicted
    };
    Ok((Source::new(request.path, text), outcome))
}

/// Where git's own merge is clean it stands, so that ours is never the worse of the two.
fn merge_text(
    workspace: &Workspace,
    request: &Request,
    sides: &Three<Source>,
    values: &Values,
) -> (Source, Merged) {
    if let Ok((text, Merged::Clean)) = merge_as_git(workspace, request)
        && is_whole(&text, sides, values)
    {
        return (text, Merged::Clean);
    }
    // Beside a rotation that we can't follow, a conflict is better than a file under two keys.
    let settled = (!values.may_hide_a_rotation()).then(|| settle::settle(sides, values));
    let style = workspace.repo.setting("merge.conflictStyle");
    let shows_base = style.is_some_and(|style| style.ends_with("diff3"));
    lines::merge(
        settled.as_ref().unwrap_or(sides),
        values,
        request,
        shows_base,
    )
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
    sides: &Three<Source>,
    mut text: Source,
    outcome: Merged,
    console: &dyn Console,
) -> (Source, Merged) {
    let file = rekeying.path.display();
    let needed = current_key::needed_move(rekeying.values, rekeying.opener);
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
            console.warn(&format!(
                "{file}: {cause}\n\
                 help: some values are still under the old key; `eyaml recrypt` the file, then `git add` it"
            ));
            return (text, Merged::Conflicted);
        }
    }
    for doubt in doubts::doubts(&text, sides, rekeying.values) {
        console.warn(&format!("{file}: {doubt}"));
    }
    (text, outcome)
}
