//! Data that a moving level reads, and that the rotation would not reach.

use std::path::{Path, PathBuf};

use super::copies::looks_like_a_key;
use super::switch::Switch;
use super::{Run, old_keys};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::printable::{first_few, shell_word};
use crate::git::{self, FileKind, Repo, Snapshot};
use crate::keys::Half;
use crate::project::{Elsewhere, Gap, GapKind, Selection};
use crate::recrypt::input::Input;
use crate::recrypt::readers::{self, named};
use crate::sys::fs;
use crate::token::Ciphertext;

/// Fails if switching the key paths would leave values behind that their level could not open.
/// `excluded` are the data files that `--exclude` covers.
pub(super) fn check(
    run: &Run<'_>,
    selection: &Selection,
    excluded: &[PathBuf],
    switch: &mut Switch,
) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    for gap in &selection.gaps {
        let readers = moving_readers(run, &gap.path);
        let what = &gap.diagnostic.message;
        match gap.kind {
            GapKind::Foreign => run.job.console.note(what),
            GapKind::BrokenConfig | GapKind::AbsentDatadir { .. } | GapKind::Nested => {}
            _ if readers.is_empty() || !gap.affects_data => {
                if let Err(error) = check_unread(run, gap) {
                    errors.add(error);
                }
            }
            _ if run.is_excluded(&gap.path) => switch.caveat(format!(
                "{what}, and was excluded: any value that {} reads there must move before you deploy",
                named(readers)
            )),
            _ => errors.add(Diagnostic {
                message: format!("{what}, so what {} reads there cannot move", named(readers)),
                ..gap.diagnostic.clone()
            }),
        }
    }
    let outside = Elsewhere::all(run.project);
    for data in outside.iter().filter(|it| run.levels.moves(it.level)) {
        if let Err(error) = check_outside(run, data, switch) {
            errors.add(error);
        }
    }
    for file in selection.data.iter().filter(|it| git::is_filtered_file(it)) {
        if !moving_readers(run, file).is_empty() {
            errors.add_at(Location::file(file), git::Error::Filtered);
        }
    }
    for file in excluded {
        if let Err(error) = check_excluded(run, file, switch) {
            errors.add_at(Location::file(file), error);
        }
    }
    errors.into_result()
}

/// What no moving level is seen to read may still hold a module's own levels, a value for another
/// tool, or the public key with which colleagues encrypt.
fn check_unread(run: &Run<'_>, gap: &Gap) -> Result<(), Diagnostic> {
    let with_end = |end: &str| Diagnostic {
        message: format!("{}, {end}", gap.diagnostic.message),
        ..gap.diagnostic.clone()
    };
    match gap.kind {
        _ if run.is_excluded(&gap.path) => {}
        GapKind::AbsentSubmodule if gap.affects_code => {
            run.job
                .console
                .warn_of(&with_end("so any secrets of its own stay under their key"));
        }
        GapKind::Sparse if bears_on_keys(run, &gap.path).unwrap_or(true) => {
            let error = with_end("and it may hold secrets or keys that must move too");
            return Err(error.help("or, if it is to stay as it is, pass its path to --exclude"));
        }
        _ => {}
    }
    Ok(())
}

/// Goes by git's copies of the files that a sparse checkout leaves out.
fn bears_on_keys(run: &Run<'_>, left_out: &Path) -> Result<bool, git::Error> {
    let repo = Repo::discover(left_out.parent().unwrap_or(left_out))?;
    let mut objects = repo.objects()?;
    for (path, entry) in repo.files(&Snapshot::Index)? {
        if entry.kind != FileKind::Regular || !repo.root().join(&path).starts_with(left_out) {
            continue;
        }
        let source = objects.read(&entry.id, &path)?;
        let holds = |text: &str| memchr::memmem::find(source.bytes(), text.as_bytes()).is_some();
        let is_old_key = || {
            let key = run.job.keys.parse_public(&path, source.bytes());
            key.is_ok_and(|key| run.is_retired(key.fingerprint()))
        };
        let is_old = |value: Ciphertext| run.retired.iter().any(|key| key.open(&value).is_ok());
        let names_keys = ["pkcs7_", "public_key:", "modulepath"]
            .into_iter()
            .any(holds);
        if names_keys && (fs::is_yaml(&path) || path.ends_with("environment.conf"))
            || looks_like_a_key(&source) && is_old_key()
            || Input::of_text(source.clone()).is_some_and(|it| it.live_pkcs7().any(is_old))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Data outside the repository must be under the new key already, or be excluded.
fn check_outside(
    run: &Run<'_>,
    data: &Elsewhere<'_>,
    switch: &mut Switch,
) -> Result<(), Diagnostic> {
    let what = &data.diagnostic.message;
    let refuse = |help: String| {
        let mut error = data.diagnostic.clone();
        error.message += ", so its values cannot move with the rest";
        Err(error.help(help))
    };
    if !run.is_excluded(&data.path) {
        let path = data.link.as_ref().unwrap_or(&data.path);
        let found = Selection::of(std::slice::from_ref(path), run.job.keys.projects());
        if !found.errors.is_empty() || !found.outside.is_empty() {
            return refuse(format!(
                "if it holds no PKCS7 value, or you will move those with `eyaml recrypt` as you \
                 deploy, pass --exclude {}",
                shell_word(data.path.display())
            ));
        }
        let mut values = Vec::new();
        for file in &found.data {
            values.extend(pkcs7_values(file)?);
        }
        if values.is_empty() {
            return Ok(());
        } else if values.iter().any(|it| run.new.private.open(it).is_err()) {
            let [private, public] =
                Half::BOTH.map(|it| shell_word(run.job.to.join(it.file_name()).display()));
            let first = match run.new.is_made_here() {
                true => format!(
                    "make the new pair with `eyaml createkeys --pkcs7-private-key {private} --pkcs7-public-key {public}`, and "
                ),
                false => String::new(),
            };
            return refuse(format!(
                "{first}move that data with `eyaml recrypt {} --pkcs7-private-key {} \
                 --pkcs7-public-key {public}`; then run this again, and deploy the two together",
                shell_word(data.path.display()),
                old_keys::as_word(&run.retired)
            ));
        }
    }
    switch.caveat(format!(
        "{what}: deploy the two together, under the new key"
    ));
    Ok(())
}

fn check_excluded(run: &Run<'_>, file: &Path, switch: &mut Switch) -> Result<(), Diagnostic> {
    let readers = moving_readers(run, file);
    if readers.is_empty() {
        return Ok(());
    }
    let (level, mut left) = (named(readers), pkcs7_values(file)?);
    left.retain(|value| run.new.private.open(value).is_err());
    let is_old = |value: &Ciphertext| run.retired.iter().any(|key| key.open(value).is_ok());
    if !left.iter().all(is_old) {
        // The level can't open all of it today either.
        switch.caveat(format!(
            "{} is excluded, so {level} will open none of it: set its values again before you deploy",
            file.display()
        ));
    } else if !left.is_empty() {
        let error = format!("it is excluded, but {level} reads it, and could no longer open it");
        return Err(Diagnostic::new(error).help("don't exclude it"));
    }
    Ok(())
}

fn pkcs7_values(file: &Path) -> Result<Vec<Ciphertext>, fs::Error> {
    let input = Input::of_text(fs::read(file)?);
    Ok(input.iter().flat_map(Input::live_pkcs7).collect())
}

/// Names the changed files that a commit in this repository would not carry.
pub(super) fn add_caveats(
    run: &Run<'_>,
    selection: &Selection,
    changed: &[&Path],
    switch: &mut Switch,
) {
    for gap in selection
        .gaps
        .iter()
        .filter(|gap| gap.kind == GapKind::Nested)
    {
        if changed.iter().any(|file| file.starts_with(&gap.path)) {
            let what = &gap.diagnostic.message;
            switch.caveat(format!(
                "{what}: commit and push them first, and deploy the two together"
            ));
        }
    }
    let repo = Repo::discover(run.project.root());
    let overlooked = repo.and_then(|repo| repo.overlooked()).unwrap_or_default();
    let overlooked = overlooked
        .iter()
        .filter(|it| changed.contains(&it.as_path()));
    let overlooked = Vec::from_iter(overlooked.filter_map(|it| run.project.name_of(it)));
    if !overlooked.is_empty() {
        switch.caveat(format!(
            "git is set to overlook changes in {}: first run `git update-index` on each, once with \
             --no-assume-unchanged and once with --no-skip-worktree",
            first_few(overlooked.into_iter())
        ));
    }
    let is_ignored = |file: &Path| {
        let name = run
            .project
            .name_of(file)
            .filter(|name| run.project.is_ignored(name));
        name.filter(|_| run.project.git_root().is_some() && !git::would_track(file))
    };
    let read = changed
        .iter()
        .filter(|file| !moving_readers(run, file).is_empty());
    let ignored = Vec::from_iter(read.filter_map(|file| is_ignored(file)));
    if !ignored.is_empty() {
        switch.caveat(format!(
            "git ignores {}: deploy that by its own means, together with the commit",
            first_few(ignored.into_iter())
        ));
    }
}

/// The names of the moving levels that read a file, or could read from a folder.
fn moving_readers<'r>(run: &Run<'r>, path: &Path) -> Vec<&'r str> {
    let readers = readers::by_any_name(run.project, path).into_iter();
    let mut levels = Vec::from_iter(readers.map(|(level, ..)| level));
    if !path.is_file() {
        let inside = run
            .project
            .name_of(path)
            .map(|name| run.project.root().join(name));
        for folder in inside.into_iter().chain(path.canonicalize()) {
            levels.extend(run.project.hiera.levels_reading_under(&folder));
        }
    }
    levels.retain(|level| run.levels.moves(level));
    levels
        .into_iter()
        .map(|level| level.name.as_str())
        .collect()
}
