//! The files that a run covers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{journal, transaction};
use crate::base::console::Console;
use crate::keys::discovery::KeyFinder;
use crate::keys::failures::Failures;
use crate::sys::fs::{self, Link};

#[derive(Debug, Default)]
pub(super) struct Scope {
    /// YAML files, files that a level reads, and files that the user named. Each appears once,
    /// however many names it has.
    pub(super) data: Vec<PathBuf>,
    pub(super) others: Vec<PathBuf>,
    /// What a killed run had staged.
    pub(super) leftovers: Vec<PathBuf>,
    pub(super) journals: Vec<PathBuf>,
    /// Links to data outside the given folders. A repository must not choose where we write.
    pub(super) outside: Vec<PathBuf>,
    pub(super) failures: Failures,
}

/// The canonical folder of each path, sorted: the path itself, or the one that holds it.
pub(super) fn folders(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failures> {
    let (mut folders, mut failures) = (Vec::new(), Failures::default());
    for path in paths {
        match path.canonicalize() {
            Ok(real) if real.is_dir() => folders.push(real),
            Ok(real) => folders.extend(real.parent().map(Path::to_owned)),
            Err(cause) => failures.add_message(fs::Error::io("read", path)(cause)),
        }
    }
    folders.sort();
    folders.dedup_by(|later, earlier| later.starts_with(earlier));
    failures.into_result().map(|()| folders)
}

impl Scope {
    pub(super) fn gather(paths: &[PathBuf], keys: &KeyFinder, console: &dyn Console) -> Self {
        let mut scope = Self::default();
        let (mut seen, mut links, mut others) = (HashSet::new(), Vec::new(), Vec::new());
        let reals = Vec::from_iter(
            paths
                .iter()
                .map(|path| path.canonicalize().unwrap_or(path.clone())),
        );
        for (path, real) in paths.iter().zip(&reals) {
            if !real.is_dir() {
                scope
                    .data
                    .extend(seen.insert(real.clone()).then(|| path.clone()));
                continue;
            }
            let walk = fs::walk(path);
            for file in walk.files {
                let real = real.join(file.strip_prefix(path).unwrap_or(&file));
                let file = file.strip_prefix(".").map_or(file.clone(), Path::to_owned);
                if transaction::is_staged(&file) {
                    scope.leftovers.push(file);
                } else if file.ends_with(journal::NAME) {
                    scope.journals.push(file);
                } else if !is_data(&file, keys) {
                    others.push((file, real));
                } else if seen.insert(real) {
                    scope.data.push(file);
                }
            }
            links.extend(walk.links);
            for error in walk.errors {
                match error {
                    fs::Error::NotAFile { .. } => console.warn(&format!("{error}; skipping it")),
                    _ => scope.failures.add_message(error),
                }
            }
        }
        for Link { path, target } in links {
            let Some(target) = target else { continue };
            let in_git = |root: &PathBuf| {
                target
                    .strip_prefix(root)
                    .map(|rest| rest.iter().any(|name| name == ".git"))
            };
            if !reals.iter().any(|root| in_git(root) == Ok(false)) {
                let may_hold_data =
                    target.is_dir() && !path.ends_with("keys") || is_data(&path, keys);
                scope.outside.extend(may_hold_data.then_some(path));
            } else if target.is_file() && is_data(&path, keys) && seen.insert(target) {
                scope.data.push(path);
            }
        }
        let unseen = others
            .into_iter()
            .filter(|(_, real)| seen.insert(real.clone()));
        scope.others = unseen.map(|(file, _)| file).collect();
        scope
    }

    pub(super) fn warn_of_outside_links(&self, console: &dyn Console) {
        for link in &self.outside {
            console.warn(&format!(
                "{} is a link to somewhere outside the given folders, and was not followed\n\
                 help: to include it, name it on the command line",
                link.display()
            ));
        }
    }
}

/// A level may read JSON, or a file with an extension of its own.
fn is_data(file: &Path, keys: &KeyFinder) -> bool {
    fs::is_yaml(file)
        || keys
            .repo(Some(file))
            .is_some_and(|repo| !repo.decrypting_levels_for(file).is_empty())
}
