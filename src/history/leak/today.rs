//! Finds the exposed plaintexts among the values that are in use now.
//!
//! Those are the work tree's, a deployed branch's, and whatever another branch would add to the
//! current one. What another branch merely inherited is the current branch's to decide.

use std::collections::hash_map::Entry::Vacant;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::exposed::{Digest, Exposed, Exposure, PlaintextId};
use super::leaked::{Attempt, Leaked};
use super::{Site, Status};
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::git::{self, Branch, FileKind, ObjectId, Objects, Repo, Snapshot};
use crate::history::sighting::{self, Sighting, TELLING_LENGTH};
use crate::history::{History, is_failure, open_all};
use crate::token::{SecretFile, Tag};
use crate::yaml::{Document, KeyPath, Role};

/// Puppet's default environment.
const PRODUCTION: &str = "production";

pub(super) struct OtherBranch {
    branch: Branch,
    is_deployed: bool,
}

/// Every branch but the current one. It fails if a deployed one does not exist.
pub(super) fn branches(repo: &Repo, deployed: &[String]) -> Result<Vec<OtherBranch>, Diagnostic> {
    let all = repo.branches()?;
    let names =
        |branch: &Branch, name: &String| [&branch.name, &branch.environment].contains(&name);
    if let Some(absent) = deployed
        .iter()
        .find(|name| !all.iter().any(|branch| names(branch, name)))
    {
        let message = format!("this clone has no branch {absent}");
        return Err(Diagnostic::new(message).help("`git branch --all` lists them"));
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
    pub(super) unopened: Vec<Site>,
    /// One of those is a plugin's.
    pub(super) needs_plugin: bool,
    pub(super) stale_branches: Vec<String>,
    /// Files that a level reads, and whose values in clear could not be read.
    pub(super) unparsed: BTreeSet<PathBuf>,
    pub(super) failures: IndexSet<Diagnostic>,
    /// Some value opened and is not among those known to be exposed.
    has_other_secrets: bool,
    uses: HashMap<PlaintextId, Vec<Site>>,
    /// The keys that have a value, in the files that had exposed ones.
    keys: HashSet<(PathBuf, KeyPath)>,
    /// A value that nodes get did not open, and any exposed one could have moved there.
    doubts_all: bool,
    /// The places whose value did not open. A branch that is not deployed, such as an abandoned
    /// one under a lost key, makes only these unknown.
    doubted: HashSet<(PathBuf, Option<KeyPath>)>,
}

/// What one of today's ciphertexts holds.
#[derive(Clone, Copy)]
enum Content {
    Exposed(PlaintextId),
    Other,
    Unopened,
}

struct Reader<'a> {
    history: &'a History,
    exposed: &'a Exposed,
    leaked: &'a Leaked,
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
        history: &History,
        exposed: &Exposed,
        leaked: &Leaked,
        branches: &[OtherBranch],
    ) -> Result<Self, Diagnostic> {
        let places = || exposed.places.values();
        let keys = places().filter_map(|place| Some((place.key.as_ref()?, &place.plaintexts)));
        let mut reader = Reader {
            history,
            exposed,
            leaked,
            exposed_files: places().map(|place| place.file.as_path()).collect(),
            exposed_keys: keys
                .flat_map(|(key, ids)| ids.iter().map(move |&id| (key, id)))
                .collect(),
            objects: history.repo.objects()?,
            contents: HashMap::new(),
            seen: HashMap::new(),
            today: Self::default(),
        };
        reader.snapshot(&history.repo.present(), None)?;
        let untracked = history.repo.untracked()?;
        for path in untracked.iter().filter(|path| history.is_data(path)) {
            match reader.objects.read_on_disk(path) {
                Ok(source) => _ = reader.file(&source, None),
                Err(_) => reader.cannot_open(path, None, None),
            }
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

    pub(super) fn uses_of(&self, plaintext: PlaintextId) -> &[Site] {
        self.uses.get(&plaintext).map_or(&[], Vec::as_slice)
    }

    pub(super) fn status_of(&self, exposure: &Exposure, exposed: &Exposed) -> Status {
        let (file, key) = (exposure.file.clone(), exposure.key.clone());
        let is_doubted = self.doubts_all || self.doubted.contains(&(file.clone(), key.clone()));
        let has_value = key.is_some_and(|key| self.keys.contains(&(file, key)));
        let plaintexts = || exposure.plaintexts.iter();
        // A plaintext that we never saw could be in any of today's values.
        let could_be_anywhere = !plaintexts().all(|&it| exposed.is_known(it));
        if plaintexts().any(|it| self.uses.contains_key(it)) {
            Status::InUse
        } else if is_doubted || could_be_anywhere && (has_value || self.has_other_secrets) {
            Status::Unknown
        } else if has_value {
            Status::Changed
        } else {
            Status::Removed
        }
    }
}

impl Reader<'_> {
    /// Returns whether it holds an exposed value that is no longer in use.
    fn snapshot(
        &mut self,
        snapshot: &Snapshot,
        branch: Option<&OtherBranch>,
    ) -> Result<bool, Diagnostic> {
        let mut is_stale = false;
        for (path, entry) in self.history.repo.files(snapshot)? {
            let name = (path, entry.id.clone());
            if entry.kind == FileKind::Regular && !self.seen.contains_key(&name) {
                let holds_stale = match self.objects.read_entry(&entry, &name.0) {
                    Ok(source) => self.file(&source, branch),
                    Err(git::Error::Missing { .. } | git::Error::TooLarge { .. }) => {
                        self.cannot_open(&name.0, None, branch);
                        false
                    }
                    Err(error) => return Err(error.into()),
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
        let counts_whole = is_deployed(branch);
        let reads_clear_values = counts_whole && self.history.is_data(path);
        if !reads_clear_values && !sighting::may_hold_secrets(source) {
            return false;
        }
        let secret_file = SecretFile::of(source);
        match &secret_file.document {
            _ if !reads_clear_values => {}
            Ok(document) => self.clear_values(path, document, branch),
            Err(_) if self.history.is_read_by_a_level(path) => {
                _ = self.today.unparsed.insert(path.into())
            }
            Err(_) => {}
        }
        let (mut live, mut is_stale) = (Vec::new(), false);
        for seen in sighting::sightings(source, &secret_file)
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
            self.note_key(path, seen.key.as_ref());
            match self.contents.get(&digest) {
                Some(&Content::Exposed(plaintext)) => {
                    self.note_use(plaintext, path, seen.key, branch)
                }
                Some(Content::Other) => self.today.has_other_secrets = true,
                _ => self.cannot_open(path, seen.key, branch),
            }
        }
        is_stale
    }

    fn open(&mut self, path: &Path, values: &[(Digest, Sighting)]) {
        let (exposed, mut closed) = (self.exposed, Vec::new());
        let content_of = |plaintext: &Plaintext| {
            exposed
                .id_of(plaintext.expose())
                .map_or(Content::Other, Content::Exposed)
        };
        for (digest, seen) in values {
            let Vacant(unknown) = self.contents.entry(*digest) else {
                continue;
            };
            let by_leaked_key = match exposed.tried(*digest) {
                Some(tried) => tried.plaintext.map(Content::Exposed),
                // It is not committed yet.
                None => match self.leaked.attempt(&seen.ciphertext) {
                    Attempt::Opened(plaintext) => Some(content_of(&plaintext)),
                    _ => None,
                },
            };
            match by_leaked_key {
                Some(content) => _ = unknown.insert(content),
                None => closed.push(&seen.ciphertext),
            }
        }
        for (ciphertext, opening) in open_all(&self.history.keys_for(Some(path)), closed) {
            let content = match opening {
                Ok(opened) => content_of(&opened.plaintext),
                Err(error) if error.is_malformed() => Content::Other,
                Err(error) => {
                    if is_failure(&error) {
                        self.today.failures.insert(error.into());
                    }
                    self.today.needs_plugin |= matches!(ciphertext.method, Tag::Other(_));
                    Content::Unopened
                }
            };
            self.contents.insert(Digest::of(&ciphertext), content);
        }
    }

    /// A secret that somebody decrypted for good is in use too.
    fn clear_values(&mut self, path: &Path, document: &Document, branch: Option<&OtherBranch>) {
        document.visit_scalars(|id, key, role| {
            let (Role::Value, Some(text)) = (role, document.text(id)) else {
                return;
            };
            self.note_key(path, Some(key));
            if let Some(plaintext) = self.exposed.id_of(text.as_bytes())
                && (text.len() >= TELLING_LENGTH || self.exposed_keys.contains(&(key, plaintext)))
            {
                self.note_use(plaintext, path, Some(key.clone()), branch);
            }
        });
    }

    fn note_key(&mut self, path: &Path, key: Option<&KeyPath>) {
        if self.exposed_files.contains(path) {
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
            uses.push(site(path, key, branch));
        }
    }

    /// An example in a README must not leave every secret in doubt, so only data counts.
    fn cannot_open(&mut self, path: &Path, key: Option<KeyPath>, branch: Option<&OtherBranch>) {
        if self.history.is_data(path) || self.exposed_files.contains(path) {
            self.today.doubts_all |= is_deployed(branch);
            self.today.doubted.insert((path.into(), key.clone()));
            self.today.unopened.push(site(path, key, branch));
        }
    }
}

/// None stands for the work tree.
fn is_deployed(branch: Option<&OtherBranch>) -> bool {
    branch.is_none_or(|other| other.is_deployed)
}

fn site(file: &Path, key: Option<KeyPath>, branch: Option<&OtherBranch>) -> Site {
    Site {
        branch: branch.map(|other| other.branch.name.clone()),
        file: file.into(),
        key,
    }
}
