//! Finds the exposed plaintexts among the values that are in use now.
//!
//! Those are the work tree's, a deployed branch's, and whatever another branch would add to the
//! current one. What another branch merely inherited is the current branch's to decide.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Use;
use super::exposed::{Digest, Exposed, PlaintextId};
use crate::fs;
use crate::history::git::{Branch, FileKind, ObjectId, Objects, Repo, Snapshot};
use crate::history::opener::Opener;
use crate::history::sighting::{self, Sighting};
use crate::history::{Error, Workspace};
use crate::inventory::{Inventory, Location};
use crate::source::Source;
use crate::yaml::{Document, KeyPath, Role};

/// Puppet's default environment.
const PRODUCTION: &str = "production";

/// A shorter value in clear, such as `true` or `admin`, matches a secret only under its own key.
const TELLING_LENGTH: usize = 8;

pub(super) struct OtherBranch {
    branch: Branch,
    is_deployed: bool,
}

/// Every branch but the current one. It fails if a deployed one does not exist.
pub(super) fn branches(repo: &Repo, deployed: &[String]) -> Result<Vec<OtherBranch>, Error> {
    let all = repo.branches()?;
    let names =
        |branch: &Branch, name: &String| [&branch.name, &branch.environment].contains(&name);
    if let Some(absent) = deployed
        .iter()
        .find(|name| !all.iter().any(|branch| names(branch, name)))
    {
        return Err(Error::UnknownBranch(absent.clone()));
    }
    let is_on_production = all
        .iter()
        .any(|branch| branch.is_current && branch.name == PRODUCTION);
    let other = |branch: Branch| OtherBranch {
        is_deployed: branch.environment == PRODUCTION && !is_on_production
            || deployed.iter().any(|name| names(&branch, name)),
        branch,
    };
    Ok(all
        .into_iter()
        .filter(|branch| !branch.is_current)
        .map(other)
        .collect())
}

#[derive(Default)]
pub(super) struct Today {
    pub(super) unopened: Vec<Location>,
    pub(super) stale_branches: Vec<String>,
    uses: HashMap<PlaintextId, Vec<Use>>,
    /// The work tree's values, in the files that had exposed ones.
    keys: HashSet<(PathBuf, KeyPath)>,
}

/// What one of today's ciphertexts holds.
#[derive(Clone, Copy)]
enum Content {
    Exposed(PlaintextId),
    Other,
    Unopened,
}

struct Reader<'a> {
    workspace: &'a Workspace<'a>,
    exposed: &'a Exposed,
    exposed_files: HashSet<&'a Path>,
    exposed_keys: HashSet<(&'a KeyPath, PlaintextId)>,
    objects: Objects,
    contents: HashMap<Digest, Content>,
    /// Files that were read, and whether each holds an exposed value that is no longer in use.
    seen: HashMap<(PathBuf, ObjectId), bool>,
    today: Today,
}

impl Today {
    pub(super) fn read(
        workspace: &Workspace,
        exposed: &Exposed,
        branches: &[OtherBranch],
    ) -> Result<Self, Error> {
        let places = || exposed.places.values();
        let keys = places().filter_map(|place| Some((place.key.as_ref()?, &place.plaintexts)));
        let mut reader = Reader {
            workspace,
            exposed,
            exposed_files: places().map(|place| place.file.as_path()).collect(),
            exposed_keys: keys
                .flat_map(|(key, ids)| ids.iter().map(move |&id| (key, id)))
                .collect(),
            objects: workspace.repo.objects()?,
            contents: HashMap::new(),
            seen: HashMap::new(),
            today: Self::default(),
        };
        reader.snapshot(&workspace.repo.present(), None)?;
        for path in workspace
            .repo
            .untracked()?
            .into_iter()
            .filter(|path| workspace.is_data(path))
        {
            let source = fs::read(&workspace.root().join(&path))?;
            reader.file(&Source::new(path, source.encode().into_owned()), None);
        }
        let (deployed, others): (Vec<_>, Vec<_>) =
            branches.iter().partition(|other| other.is_deployed);
        for other in deployed.into_iter().chain(others) {
            if reader.snapshot(&Snapshot::Commit(other.branch.tip.clone()), Some(other))? {
                reader.today.stale_branches.push(other.branch.name.clone());
            }
        }
        Ok(reader.today)
    }

    pub(super) fn uses_of(&self, plaintext: PlaintextId) -> &[Use] {
        self.uses.get(&plaintext).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has_key(&self, file: &Path, key: &KeyPath) -> bool {
        self.keys.contains(&(file.into(), key.clone()))
    }
}

impl Reader<'_> {
    /// Returns whether it holds an exposed value that is no longer in use.
    fn snapshot(
        &mut self,
        snapshot: &Snapshot,
        branch: Option<&OtherBranch>,
    ) -> Result<bool, Error> {
        let mut is_stale = false;
        for (path, entry) in self.workspace.repo.files(snapshot)? {
            let name = (path, entry.id.clone());
            if entry.kind == FileKind::Regular && !self.seen.contains_key(&name) {
                let holds_stale = match self.objects.read_entry(&entry, &name.0) {
                    Ok(source) => self.file(&source, branch),
                    Err(Error::Missing { .. } | Error::Fs(fs::Error::TooLarge { .. })) => {
                        self.cannot_open(&name.0, 1, None);
                        false
                    }
                    Err(error) => return Err(error),
                };
                self.seen.insert(name.clone(), holds_stale);
            }
            is_stale |= self.seen.get(&name) == Some(&true);
        }
        Ok(is_stale)
    }

    /// Returns whether it holds an exposed value that is no longer in use.
    fn file(&mut self, source: &Source, branch: Option<&OtherBranch>) -> bool {
        let path = source.path();
        let counts_whole = branch.is_none_or(|other| other.is_deployed);
        let reads_clear_values = counts_whole && self.workspace.is_data(path);
        if !reads_clear_values && !sighting::may_hold_secrets(source) {
            return false;
        }
        let inventory = Inventory::of(source);
        if let (true, Ok(document)) = (reads_clear_values, &inventory.document) {
            self.clear_values(path, document, branch);
        }
        let (mut live, mut is_stale) = (Vec::new(), false);
        for seen in sighting::sightings(source, &inventory)
            .into_iter()
            .filter(|seen| !seen.is_in_comment)
        {
            let digest = Digest::of(&seen.ciphertext);
            match self.exposed.tried(digest) {
                Some(tried) if tried.is_behind_head && !counts_whole => {
                    is_stale |= tried
                        .plaintext
                        .is_some_and(|id| self.today.uses_of(id).is_empty());
                }
                _ => live.push((digest, seen)),
            }
        }
        self.open(path, &live);
        for (digest, seen) in live {
            self.note_key(path, seen.key.as_ref(), branch);
            match self.contents.get(&digest) {
                Some(&Content::Exposed(plaintext)) => {
                    self.note_use(plaintext, path, seen.key, branch)
                }
                Some(Content::Other) => {}
                _ => self.cannot_open(path, seen.line, seen.key),
            }
        }
        is_stale
    }

    fn open(&mut self, path: &Path, values: &[(Digest, Sighting)]) {
        let new = values
            .iter()
            .filter(|(digest, _)| !self.contents.contains_key(digest));
        let new = HashMap::<_, _>::from_iter(new.map(|(digest, seen)| (*digest, &seen.ciphertext)));
        let (exposed, opener) = (self.exposed, Opener::new(self.workspace, Some(path)));
        self.contents
            .par_extend(new.into_par_iter().map(|(digest, ciphertext)| {
                let uncommitted = match exposed.tried(digest).map(|tried| tried.plaintext) {
                    Some(Some(plaintext)) => return (digest, Content::Exposed(plaintext)),
                    Some(None) => None,
                    None => exposed.open_with_leaked_key(ciphertext),
                };
                let opened = uncommitted.map_or_else(
                    || opener.open(ciphertext).map(|opened| opened.plaintext),
                    Ok,
                );
                let content = match opened {
                    Ok(plaintext) => exposed
                        .id_of(plaintext.expose())
                        .map_or(Content::Other, Content::Exposed),
                    Err(error) if error.is_malformed() => Content::Other,
                    Err(_) => Content::Unopened,
                };
                (digest, content)
            }));
    }

    /// A secret that somebody decrypted for good is in use too.
    fn clear_values(&mut self, path: &Path, document: &Document, branch: Option<&OtherBranch>) {
        document.visit_scalars(|id, key, role| {
            let (Role::Value, Some(text)) = (role, document.text(id)) else {
                return;
            };
            self.note_key(path, Some(key), branch);
            if let Some(plaintext) = self.exposed.id_of(text.as_bytes())
                && (text.len() >= TELLING_LENGTH || self.exposed_keys.contains(&(key, plaintext)))
            {
                self.note_use(plaintext, path, Some(key.clone()), branch);
            }
        });
    }

    fn note_key(&mut self, path: &Path, key: Option<&KeyPath>, branch: Option<&OtherBranch>) {
        if branch.is_none() && self.exposed_files.contains(path) {
            self.today
                .keys
                .extend(key.map(|key| (path.into(), key.clone())));
        }
    }

    fn note_use(
        &mut self,
        plaintext: PlaintextId,
        path: &Path,
        key: Option<KeyPath>,
        branch: Option<&OtherBranch>,
    ) {
        let uses = self.today.uses.entry(plaintext).or_default();
        // Once it has to be changed here, its copies on other branches are no news.
        if branch.is_none() || uses.first().is_none_or(|first| first.branch.is_some()) {
            let branch = branch.map(|other| other.branch.name.clone());
            uses.push(Use {
                branch,
                file: path.into(),
                key,
            });
        }
    }

    /// An example in a README must not leave every secret in doubt, so only data counts.
    fn cannot_open(&mut self, path: &Path, line: usize, key: Option<KeyPath>) {
        if self.workspace.is_data(path) || self.exposed_files.contains(path) {
            self.today.unopened.push(Location {
                file: path.into(),
                line,
                key,
            });
        }
    }
}
