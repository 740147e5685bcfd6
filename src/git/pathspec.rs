//! Pathspecs, as `git diff` takes them after `--`: `data`, `'*.eyaml'`, `:/data`, `':!keys'`.
//! Git itself does the matching.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Error, ObjectId, Repo, Snapshot, command, ids, records, run};
use crate::sys::{bytes, fs};

#[derive(Debug)]
pub(crate) struct Pathspecs {
    /// They start at the current folder.
    specs: Vec<PathBuf>,
    /// A snapshot's files are listed as what it adds to this.
    empty_tree: ObjectId,
}

impl Pathspecs {
    /// Fails if git refuses one, as it does a path outside the repository.
    pub(crate) fn new(repo: &Repo, specs: Vec<PathBuf>) -> Result<Self, Error> {
        let hashed = repo.run(&["hash-object", "-t", "tree", "--stdin"])?;
        let empty_tree = ids(&hashed).next().ok_or(Error::NotARepository)?;
        let empty = empty_tree.as_str();
        list(&["diff-tree", empty, empty], &specs)?;
        Ok(Self { specs, empty_tree })
    }

    /// The files that match in either snapshot, from the root. Untracked ones count in the work tree.
    pub(crate) fn matches(&self, sides: &[Snapshot]) -> Result<BTreeSet<PathBuf>, Error> {
        self.matches_of(&self.specs, sides)
    }

    /// What the pathspecs could reach into, although git does not look there: `'*.eyaml'` matches
    /// no submodule, and no ignored file. This is all that lies under their fixed folders.
    pub(crate) fn within_reach(&self, sides: &[Snapshot]) -> Result<BTreeSet<PathBuf>, Error> {
        let widen = |spec: &PathBuf| spec.to_str().and_then(fixed_folder).unwrap_or(spec.clone());
        let folders = Vec::from_iter(self.specs.iter().map(widen));
        let mut reached = self.matches_of(&folders, sides)?;
        if sides.contains(&Snapshot::WorkTree) {
            reached.extend(list(&["ls-files", "--full-name", "--others"], &folders)?);
        }
        Ok(reached)
    }

    /// Those that match no file at all. `matches` is what they match together.
    pub(crate) fn unmatched(
        &self,
        repo: &Repo,
        sides: &[Snapshot],
        matches: &BTreeSet<PathBuf>,
    ) -> Result<Vec<&Path>, Error> {
        let mut unmatched = Vec::new();
        for spec in &self.specs {
            // A shell may have expanded a glob into thousands of names, so spare git those.
            let is_listed = fs::resolve(spec).is_ok_and(|path| {
                let inside = path.strip_prefix(repo.root());
                inside.is_ok_and(|inside| matches.contains(inside))
            });
            if !is_listed
                && self
                    .matches_of(std::slice::from_ref(spec), sides)?
                    .is_empty()
            {
                unmatched.push(spec.as_path());
            }
        }
        // Each matches something, and the exclusions leave nothing of it.
        if unmatched.is_empty() && matches.is_empty() {
            unmatched.extend(self.specs.iter().map(PathBuf::as_path));
        }
        Ok(unmatched)
    }

    fn matches_of(
        &self,
        specs: &[PathBuf],
        sides: &[Snapshot],
    ) -> Result<BTreeSet<PathBuf>, Error> {
        let (empty, mut matches) = (self.empty_tree.as_str(), BTreeSet::new());
        let changes = |command: &[&str]| {
            let options = [
                "--name-only",
                "--no-renames",
                "--no-relative",
                "--ignore-submodules=none",
            ];
            list(&[command, &options].concat(), specs)
        };
        for side in sides {
            matches.extend(match side {
                Snapshot::Empty => continue,
                Snapshot::Commit(id) => changes(&["diff-tree", "-r", empty, id.as_str()])?,
                _ => changes(&["diff-index", "--cached", empty])?,
            });
            if *side == Snapshot::WorkTree {
                let untracked = ["ls-files", "--full-name", "--others", "--exclude-standard"];
                matches.extend(list(&untracked, specs)?);
            }
        }
        Ok(matches)
    }
}

/// `:/data/` for `:/data/*.eyaml`. None for an exclusion, and for a pathspec with no wildcard.
fn fixed_folder(spec: &str) -> Option<PathBuf> {
    let pattern = match spec.strip_prefix(':') {
        Some(long) if long.starts_with('(') => long.split_once(')')?.1,
        Some(short) => short.trim_start_matches(['/', '!', '^', ':']),
        None => spec,
    };
    let magic = spec.strip_suffix(pattern)?;
    if magic.contains(['!', '^']) || magic.contains("exclude") || magic.contains("literal") {
        return None;
    }
    let (fixed, _) = pattern.split_once(['*', '?', '['])?;
    Some(match fixed.rsplit_once('/') {
        Some((folder, _)) => format!("{magic}{folder}/").into(),
        None if magic.is_empty() => ".".into(),
        None => magic.into(),
    })
}

fn list(arguments: &[&str], specs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut git = command(Path::new("."));
    git.args(arguments).args(["-z", "--"]).args(specs);
    match run(git, &[], b"") {
        Ok(listing) => Ok(records(&listing).map(bytes::path).collect()),
        Err(Error::Failed { message, .. }) => Err(Error::Failed {
            command: "diff".into(),
            message,
        }),
        Err(error) => Err(error),
    }
}
