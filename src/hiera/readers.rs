//! Which levels could read a file, with each variable as a wildcard.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkout::{VARIABLE, Wildcard, escape_glob, join, normalise};
use super::{Checkout, File, Hiera, Level, Location, LocationKind, Resolved, Template};
use crate::sys::fs;

impl Hiera {
    /// The levels, in lookup order, that name a file for some honest value of their variables.
    /// The file need not exist. A relative path starts at the current folder.
    ///
    /// A value with a slash in it counts only if no level names the file without one.
    pub(crate) fn levels_reading(&self, path: &Path) -> Vec<&Level> {
        let mut names = Vec::from_iter(in_canonical_folder(path));
        names.extend(path.canonicalize().ok());
        self.levels_naming(&names)
    }

    /// As [`Self::levels_reading`], for a file's absolute names, with no link among their folders.
    pub(crate) fn levels_naming(&self, names: &[PathBuf]) -> Vec<&Level> {
        let patterns = self.patterns();
        let names = Vec::from_iter(names.iter().map(|name| name.to_string_lossy()));
        let matching = |deep| {
            let fits = |pattern: &Wildcard| names.iter().any(|name| pattern.matches(name, deep));
            let levels = self.levels.iter().zip(patterns);
            Vec::from_iter(levels.filter_map(|(level, own)| own.iter().any(fits).then_some(level)))
        };
        let levels = matching(false);
        if levels.is_empty() {
            matching(true)
        } else {
            levels
        }
    }

    /// Whether one level names a file, for values of its variables that hold no slash.
    pub(crate) fn names(&self, level: &Level, file: &File) -> bool {
        let path = file.path().to_string_lossy();
        let mut patterns = level
            .locations
            .iter()
            .flat_map(|it| patterns(&self.checkout, level, it));
        patterns.any(|pattern| pattern.matches(&path, false))
    }

    /// Whether a level's datadir can be read, as far as its first variable.
    pub(crate) fn has_datadir(&self, level: &Level) -> bool {
        let fixed = self.fixed_datadir(level);
        self.checkout.admits(&fixed) && self.checkout.is_folder(&fixed)
    }

    /// The absolute path of a level's datadir, as far as its first variable.
    pub(crate) fn fixed_datadir(&self, level: &Level) -> PathBuf {
        let datadir = level.datadir.template.filled_with(VARIABLE);
        let fixed = match datadir.split_once(VARIABLE) {
            Some((before, _)) => before.rsplit_once('/').unwrap_or_default().0,
            None => &datadir,
        };
        self.checkout.root().join(fixed)
    }

    /// The levels that could name a file at any depth under a canonical folder.
    pub(crate) fn levels_reading_under(&self, folder: &Path) -> Vec<&Level> {
        let start = format!("{}/", folder.to_string_lossy());
        let levels = self.levels.iter().zip(self.patterns());
        let reading = levels.filter(|(_, own)| own.iter().any(|it| it.matches_start(&start)));
        reading.map(|(level, _)| level).collect()
    }

    pub(crate) fn reads_under(&self, folder: &Path) -> bool {
        !self.levels_reading_under(folder).is_empty()
    }

    /// Whether a level spells out a canonical folder, as `private/%{role}.eyaml` does
    /// `data/private`, and does not merely reach it through a variable or a wildcard.
    pub(crate) fn names_folder(&self, folder: &Path) -> bool {
        let start = format!("{}/", folder.to_string_lossy());
        let mut patterns = self.patterns().iter().flatten();
        patterns.any(|pattern| pattern.fixed_start().starts_with(&start))
    }

    /// For each level, the absolute paths that it names.
    fn patterns(&self) -> &[Vec<Wildcard>] {
        self.patterns.get_or_init(|| {
            let of_level = |level: &Level| {
                let patterns = |location| patterns(&self.checkout, level, location);
                level.locations.iter().flat_map(patterns).collect()
            };
            self.levels.iter().map(of_level).collect()
        })
    }

    /// The files that a level names, for values of its variables that hold no slash.
    pub(crate) fn files_of(&self, level: &Level) -> Vec<Arc<File>> {
        files_under(&self.checkout, &level.datadir.template, level)
    }
}

/// The files that a level would name if its datadir were another.
pub(super) fn files_under(
    checkout: &Checkout,
    datadir: &Template,
    level: &Level,
) -> Vec<Arc<File>> {
    let root = escape_glob(&checkout.root().to_string_lossy());
    let datadir = join(&root, &escape_glob(&datadir.filled_with(VARIABLE)));
    let files = |location: &Location| {
        let path = location.template.filled_with(VARIABLE);
        let pattern = match location.kind {
            LocationKind::Glob => join(&datadir, &path),
            _ => join(&datadir, &escape_glob(&path)),
        };
        checkout
            .glob(&pattern.replace(VARIABLE, "*"))
            .unwrap_or_default()
    };
    level.locations.iter().flat_map(files).collect()
}

fn patterns(checkout: &Checkout, level: &Level, location: &Location) -> Vec<Wildcard> {
    let root = checkout.root().to_string_lossy();
    let datadir = join(&root, &level.datadir.template.filled_with(VARIABLE));
    let whole = normalise(&join(&datadir, &location.template.filled_with(VARIABLE)));

    // The folders before the first wildcard may include a symbolic link.
    let after_root = whole.strip_prefix(&*root).unwrap_or(&whole);
    let wild = after_root.find([VARIABLE, '*', '?', '[', '{', '\\']);
    let wild = whole.len() - after_root.len() + wild.unwrap_or(after_root.len());
    let (fixed, rest) = whole.split_at(whole[..wild].rfind('/').unwrap_or(0));
    let fixed = match checkout.resolve(fixed) {
        Resolved::Folder(real) if !fixed.is_empty() => real.to_string_lossy().into_owned(),
        _ => fixed.to_owned(),
    };
    match location.kind {
        LocationKind::Uri => Vec::new(),
        LocationKind::Glob => Wildcard::globs(&(escape_glob(&fixed) + rest)),
        _ => vec![Wildcard::path(&(fixed + rest))],
    }
}

/// The absolute path with its folders resolved, as far as they exist. The last name stays.
pub(crate) fn in_canonical_folder(path: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(path).ok()?;
    match (absolute.parent(), absolute.file_name()) {
        (Some(folder), Some(name)) => Some(fs::resolve(folder).ok()?.join(name)),
        _ => fs::resolve(&absolute).ok(),
    }
}
