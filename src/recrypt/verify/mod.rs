//! `eyaml verify`: asks of each value what the server would. Does its level, with the options that
//! it really has, open it?

mod file;
mod pkcs7;
mod report;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::pkcs7::Expected;
pub(crate) use self::report::{Report, Verdict};
use super::{readers, transaction};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::gpg::KeyId;
use crate::keys::{Fingerprint, Keys};
use crate::project::{Elsewhere, GapKind, Project, Selection};
use crate::token::Tag;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Status {
    /// A private key opened it.
    Opens,
    /// It is well formed and names the right key or recipients. Nothing was decrypted.
    Addressed,
    /// It is well formed, and with these keys no more can be known.
    Unknown(Diagnostic),
    /// Something that the check needs is missing or broken.
    Unchecked(Diagnostic),
    Failed(Diagnostic),
}

struct Checked {
    location: Location,
    /// None for text that is not a token.
    method: Option<Tag>,
    status: Status,
    /// The private key that opened a PKCS7 value, whether or not it is the right one.
    opener: Option<Fingerprint>,
    /// The keys that can open a GPG value.
    readers: BTreeSet<KeyId>,
}

/// One file's results.
#[derive(Default)]
struct CheckedFile {
    values: Vec<Checked>,
    /// The first decrypting level that reads it.
    level: Option<String>,
    /// Its path fits several levels, and they may have different keys.
    has_unsure_level: bool,
    /// The key that its PKCS7 values should be under.
    expected: Option<Expected>,
    warnings: Diagnostics,
}

pub(crate) fn verify(paths: &[PathBuf], keys: &Keys, console: &dyn Console) -> Report {
    let mut selection = Selection::of(paths, keys.projects());
    let mut warnings = Diagnostics::default();
    for journal in transaction::take_own_files(&mut selection).journals {
        let journal = journal.display();
        let warning = format!("{journal} shows that a recrypt or rotate was interrupted");
        warnings.add(Diagnostic::new(warning).help("run the same command again"));
    }
    let mut unread = unread(paths, &selection, keys, &mut warnings);

    console.start_progress("Checking", selection.data.len());
    let check = |path: &PathBuf| {
        let checked = file::check(path, keys);
        console.advance(1);
        checked
    };
    let results: Vec<_> = selection.data.par_iter().map(check).collect();
    console.end_progress();
    let mut files = Vec::new();
    for result in results {
        match result {
            Ok(mut file) => {
                warnings.append(std::mem::take(&mut file.warnings));
                files.push(file);
            }
            Err(error) => unread.add(error),
        }
    }
    fail_strays(&mut files);
    weigh_flagged_keys(&mut files, keys, &mut warnings);
    warnings.append(file::check_others(&selection.others, keys));

    let project = paths.first().and_then(|it| keys.projects().round(it));
    let is_whole = |project: &&Project| {
        let mut real = paths.iter().flat_map(|path| path.canonicalize());
        real.any(|path| path == project.root())
    };
    let whole = project.as_deref().filter(is_whole);
    let unused = whole.map(|it| stand_ins(it, keys)).unwrap_or_default();
    let root = project.as_deref().map(|it| it.root().to_owned());
    Report::new(files, unused, root, unread, warnings)
}

/// What bears on the answer, and could not be read.
fn unread(
    paths: &[PathBuf],
    selection: &Selection,
    keys: &Keys,
    warnings: &mut Diagnostics,
) -> Diagnostics {
    let mut unread =
        Diagnostics::from_iter(selection.errors.iter().chain(&selection.skipped).cloned());
    let project = paths.iter().find_map(|it| keys.projects().round(it));
    for gap in selection.gaps.iter().filter(|gap| gap.hides_data()) {
        let GapKind::AbsentDatadir { level } = gap.kind else {
            unread.add(gap.diagnostic.clone());
            continue;
        };
        let decrypts = |it: &Project| it.hiera.levels.get(level).is_none_or(|it| it.decrypts());
        if project.as_deref().is_none_or(decrypts) {
            let help = "to check only the data that is here, name its folder";
            unread.add(gap.diagnostic.clone().help(help));
        }
    }
    for gap in selection.gaps.iter().filter(|gap| !gap.hides_data()) {
        if gap.kind == GapKind::AbsentSubmodule && gap.affects_code {
            let mut warning = gap.diagnostic.clone();
            warning.message += ", so any secrets of its own were not checked";
            warnings.add(warning);
        }
    }
    let given = Vec::from_iter(paths.iter().flat_map(|path| path.canonicalize()));
    let is_given = |path: &Path| given.iter().any(|it| path.starts_with(it));
    for project in project
        .iter()
        .filter(|_| paths.iter().any(|it| it.is_dir()))
    {
        for data in Elsewhere::all(project) {
            let is_wanted = match &data.link {
                // The selection has the links that lead somewhere on this machine.
                Some(link) => is_given(link) && !link.exists(),
                None => is_given(project.root()) && !is_given(&data.path),
            };
            if is_wanted && readers::decrypts(data.level) {
                let help = "to check only the data that is here, name it";
                unread.add(data.diagnostic.help(help));
            }
        }
    }
    for (link, problem) in selection.outside.iter().zip(selection.outside_links()) {
        let is_read = |project: &Project| {
            let folder = link.canonicalize().unwrap_or_default();
            let name = project.name_of(link).map(|name| project.root().join(name));
            [Some(folder), name]
                .iter()
                .flatten()
                .any(|it| project.hiera.reads_under(it))
        };
        if !link.is_dir() || keys.projects().holding(link).is_none_or(|it| is_read(&it)) {
            unread.add(problem);
        } else {
            warnings.add(problem);
        }
    }
    for folder in paths.iter().filter(|path| path.is_dir()) {
        let walk = || crate::sys::fs::walk(folder);
        let is_under = |file: &PathBuf| folder == Path::new(".") || file.starts_with(folder);
        let has_data = selection.data.iter().any(is_under)
            || walk().files.iter().any(|it| keys.projects().is_data(it));
        if !has_data {
            let error = format!("found no YAML file to check in {}", folder.display());
            let help = "run this in a control repository, or name the files";
            unread.add(Diagnostic::new(error).help(help));
        }
    }
    unread
}

/// An empty file for each level, so that a level with no value yet still has its closing line.
fn stand_ins(project: &Project, keys: &Keys) -> Vec<CheckedFile> {
    let fixed = readers::level_keys(project).filter(|key| !key.varies_by_node());
    let empty = fixed.filter_map(|key| {
        let file = readers::example_file(project, key.level)?;
        let file_keys = keys.for_file(&file).without_asking();
        Some(CheckedFile {
            level: Some(key.level.name.clone()),
            expected: Some(Expected::of(
                &file,
                Some((project, key.level)),
                keys,
                &file_keys,
            )),
            ..CheckedFile::default()
        })
    });
    empty.collect()
}

/// A level has one key. Where that key is not known, and its values are not all under one, those
/// in the minority are taken to be the wrong ones.
fn fail_strays(files: &mut [CheckedFile]) {
    let mut groups = HashMap::<(String, Option<PathBuf>), Vec<&mut Checked>>::new();
    for file in files {
        let Some(expected) = file.expected.as_ref().filter(|it| it.key().is_none()) else {
            continue;
        };
        let is_open = |it: &&mut Checked| {
            it.method == Some(Tag::Pkcs7) && !matches!(it.status, Status::Failed(_))
        };
        for value in file.values.iter_mut().filter(is_open) {
            let is_alone = file.level.is_none() || file.has_unsure_level;
            let alone = is_alone.then(|| value.location.file.clone());
            groups
                .entry((expected.name.clone(), alone))
                .or_default()
                .push(value);
        }
    }
    for values in groups.into_values() {
        let mut counts = HashMap::<_, usize>::new();
        for value in &values {
            *counts.entry(value.opener).or_default() += 1;
        }
        let usual = counts
            .into_iter()
            .max_by_key(|&(opener, number)| (number, opener));
        for value in values {
            if usual.is_some_and(|(opener, _)| opener != value.opener) {
                let problem = "wrong key: it is under another key than the rest of its level";
                value.status = Status::Failed(Diagnostic::new(problem).help(
                    "check which key the server has, then set the value again, or move it with `eyaml \
                     recrypt FILE --pkcs7-private-key ITS_KEY --pkcs7-public-key CERTIFICATE`",
                ));
            }
        }
    }
}

/// A private key on the command line says which key the user expects the data to be under.
fn weigh_flagged_keys(files: &mut [CheckedFile], keys: &Keys, warnings: &mut Diagnostics) {
    let flagged = keys.settings().private.iter().filter(|it| it.is_flag());
    let flagged = Vec::from_iter(flagged.flat_map(|it| keys.load_private(&it.value)));
    let is_flagged = |key| flagged.iter().any(|it| Some(it.fingerprint()) == key);
    let is_pkcs7 = |value: &&mut Checked| value.method == Some(Tag::Pkcs7);
    let values = || files.iter().flat_map(|file| &file.values);
    if flagged.is_empty() {
        return;
    }
    if !values().any(|it| is_flagged(it.opener)) {
        let values = files.iter_mut().flat_map(|file| &mut file.values);
        for value in values.filter(is_pkcs7) {
            if !matches!(value.status, Status::Failed(_) | Status::Unchecked(_)) {
                let problem = "wrong key: the private key that was named does not open it";
                value.status = Status::Failed(Diagnostic::new(problem));
            }
        }
        return;
    }
    // After `recrypt` to a new key, keys/ still holds the old one, which no value is under.
    let is_in_use = values().any(|it| {
        it.method == Some(Tag::Pkcs7) && (it.status == Status::Opens || !is_flagged(it.opener))
    });
    for file in files.iter_mut().filter(|_| !is_in_use) {
        let Some(expected) = file.expected.as_ref().filter(|it| it.may_be_stale) else {
            continue;
        };
        for value in file.values.iter_mut().filter(is_pkcs7) {
            if value.opener != expected.key() && value.opener.is_some() {
                value.status = Status::Opens;
                warnings.add(pkcs7::stale_copy(&expected.name));
            }
        }
    }
}
