//! Data that a moving level reads, and that the rotation would not reach.

use std::path::{Path, PathBuf};

use super::Run;
use super::switch::Switch;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::project::{GapKind, Selection};
use crate::recrypt::input::{self, Input};
use crate::recrypt::readers::{self, named};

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
            _ if readers.is_empty() || !gap.affects_data => {}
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

    for link in &selection.outside {
        let readers = moving_readers(run, link);
        let behind = Selection::of(std::slice::from_ref(link), run.job.keys.projects());
        let is_left = |input: &Input| {
            input
                .live_pkcs7()
                .any(|it| run.new.private.open(&it).is_err())
        };
        let name = link.display();
        if readers.is_empty()
            || behind.errors.is_empty() && input::read_others(&behind.data).is_empty()
        {
            continue;
        } else if !run.is_excluded(link) && input::read_others(&behind.data).iter().any(is_left) {
            let error = format!(
                "{name} links to data outside this repository, which {} reads",
                named(readers)
            );
            errors.add(Diagnostic::new(error).help(
                "make the new pair with `eyaml createkeys`, and move that data to it with `eyaml \
                 recrypt`; then run this again, and deploy the two together",
            ));
        } else {
            switch.caveat(format!(
                "{name} links to data outside this repository: deploy the two together, under the \
                 new key"
            ));
        }
    }

    for input in input::read_others(excluded) {
        let path = input.source.path();
        let readers = moving_readers(run, path);
        let is_old = |value: &_| run.retired.iter().any(|key| key.open(value).is_ok());
        let values = Vec::from_iter(
            input
                .live_pkcs7()
                .filter(|it| run.new.private.open(it).is_err()),
        );
        if readers.is_empty() || values.is_empty() {
            continue;
        }
        let level = named(readers);
        if values.iter().all(is_old) {
            let error =
                format!("it is excluded, but {level} reads it, and could no longer open it");
            errors.add_at(
                Location::file(path),
                Diagnostic::new(error).help("don't exclude it"),
            );
        } else {
            // The level can't open all of it today either.
            switch.caveat(format!(
                "{} is excluded, so {level} will open none of it: set its values again before you deploy",
                path.display()
            ));
        }
    }
    errors.into_result()
}

/// For the files that change: those that a commit in this repository would not carry.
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
    let is_ignored = |file: &Path| {
        let name = run
            .project
            .name_of(file)
            .filter(|name| run.project.is_ignored(name));
        name.filter(|_| run.project.git_root().is_some() && !crate::git::would_track(file))
    };
    let read = changed
        .iter()
        .filter(|file| !moving_readers(run, file).is_empty());
    let ignored = Vec::from_iter(read.filter_map(|file| is_ignored(file)));
    if !ignored.is_empty() {
        switch.caveat(format!(
            "git ignores {}: deploy that by its own means, together with the commit",
            crate::base::printable::first_few(ignored.into_iter())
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
