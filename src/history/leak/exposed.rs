//! Tries the leaked key on every ciphertext in history, once each.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use openssl::sha::Sha256;
use rayon::prelude::*;

use super::leaked::{Attempt, Leaked};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::git::{self, Commit, FileKind, ObjectId, Repo, Version};
use crate::history::BATCH_BYTES;
use crate::history::sighting::{self, Sighting};
use crate::token::{self, Ciphertext, SecretFile};
use crate::yaml::KeyPath;

/// Stands for a ciphertext, in a tenth of the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Digest([u8; 32]);

impl Digest {
    pub(super) fn of(ciphertext: &Ciphertext) -> Self {
        let mut hasher = Sha256::new();
        hasher.update(&ciphertext.bytes);
        Self(hasher.finish())
    }
}

/// One of the distinct exposed plaintexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PlaintextId(usize);

/// What history says about one ciphertext.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tried {
    /// None if the leaked key does not open it.
    pub(super) plaintext: Option<PlaintextId>,
    has_hidden_recipient: bool,
    /// The current branch has, or once had, this very ciphertext.
    pub(super) is_behind_head: bool,
}

/// Values with no key are told apart by their plaintext.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Key(KeyPath),
    Keyless(PlaintextId),
}

/// The exposed values that stood at one place. Commits go by their place in history.
pub(super) struct Exposure {
    pub(super) file: PathBuf,
    pub(super) key: Option<KeyPath>,
    pub(super) line: usize,
    pub(super) first_commit: usize,
    pub(super) last_commit: usize,
    pub(super) plaintexts: BTreeSet<PlaintextId>,
}

#[derive(Default)]
pub(super) struct Exposed {
    pub(super) places: IndexMap<(PathBuf, Name), Exposure>,
    pub(super) missing: BTreeSet<PathBuf>,
    pub(super) too_large: BTreeSet<PathBuf>,
    pub(super) filtered: BTreeSet<PathBuf>,
    pub(super) submodules: BTreeSet<PathBuf>,
    pub(super) hidden_recipients: BTreeSet<PathBuf>,
    /// Why the leaked key could not be tried on some values.
    pub(super) failures: IndexSet<Diagnostic>,
    tried: HashMap<Digest, Tried>,
    plaintexts: IndexSet<Held>,
}

/// What an exposed value holds.
#[derive(PartialEq, Eq, Hash)]
enum Held {
    Known(Plaintext),
    /// No key of ours opens this ciphertext, so it equals only itself.
    Unknown(Digest),
}

/// One content, and every commit and path that brought it.
struct Blob {
    source: Source,
    versions: Vec<Version>,
}

impl Exposed {
    pub(super) fn search(
        repo: &Repo,
        commits: &[Commit],
        leaked: &Leaked,
        console: &dyn Console,
    ) -> Result<Self, Diagnostic> {
        let mut exposed = Self::default();
        let mut contents = IndexMap::<ObjectId, Vec<Version>>::new();
        for version in repo.versions(commits)? {
            match version.kind {
                FileKind::Regular => contents
                    .entry(version.id.clone())
                    .or_default()
                    .push(version),
                FileKind::Submodule => _ = exposed.submodules.insert(version.path),
                FileKind::Link => {}
            }
        }
        let mut objects = repo.objects()?;
        console.start_progress("Searching history", contents.len());
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        for (id, versions) in contents {
            console.advance(1);
            let Some(first) = versions.first() else {
                continue;
            };
            match objects.read(&id, &first.path) {
                Ok(source) => {
                    batch_bytes += source.bytes().len();
                    batch.push(Blob { source, versions });
                }
                Err(git::Error::Missing { path }) => _ = exposed.missing.insert(path),
                Err(git::Error::TooLarge { path }) => _ = exposed.too_large.insert(path),
                Err(error) => return Err(error.into()),
            }
            if batch_bytes > BATCH_BYTES {
                exposed.take(std::mem::take(&mut batch), commits, leaked);
                batch_bytes = 0;
            }
        }
        exposed.take(batch, commits, leaked);
        console.end_progress();
        Ok(exposed)
    }

    pub(super) fn ciphertext_count(&self) -> usize {
        self.tried.len()
    }

    pub(super) fn tried(&self, digest: Digest) -> Option<Tried> {
        self.tried.get(&digest).copied()
    }

    /// A password is the same one with or without a last newline.
    pub(super) fn id_of(&self, plaintext: &[u8]) -> Option<PlaintextId> {
        self.plaintexts
            .get_index_of(&Held::Known(chomp(plaintext)))
            .map(PlaintextId)
    }

    /// Whether we have seen the plaintext, and so could know it in another value.
    pub(super) fn is_known(&self, id: PlaintextId) -> bool {
        matches!(self.plaintexts.get_index(id.0), Some(Held::Known(_)))
    }

    fn take(&mut self, batch: Vec<Blob>, commits: &[Commit], leaked: &Leaked) {
        let found: Vec<_> = batch
            .par_iter()
            .map(|blob| digested(&blob.source))
            .collect();
        let mut queued = HashSet::new();
        let is_new = |(digest, _): &&(Digest, Sighting)| {
            !self.tried.contains_key(digest) && queued.insert(*digest)
        };
        let untried = Vec::from_iter(found.iter().flatten().filter(is_new));
        let attempt =
            |(digest, seen): &(Digest, Sighting)| (*digest, leaked.attempt(&seen.ciphertext));
        for (digest, attempt) in untried.into_par_iter().map(attempt).collect::<Vec<_>>() {
            let held = match &attempt {
                Attempt::Opened(plaintext) => Some(Held::Known(chomp(plaintext.expose()))),
                Attempt::Addressed => Some(Held::Unknown(digest)),
                Attempt::Closed | Attempt::Hidden => None,
                Attempt::Failed(error) => {
                    self.failures.insert(error.into());
                    None
                }
            };
            let tried = Tried {
                plaintext: held.map(|held| PlaintextId(self.plaintexts.insert_full(held).0)),
                has_hidden_recipient: matches!(attempt, Attempt::Hidden),
                is_behind_head: false,
            };
            self.tried.insert(digest, tried);
        }

        for (blob, sightings) in batch.iter().zip(found) {
            // The scan stops at the limit, and a file that is that long may have been cut short.
            if blob.source.bytes().len() > limits::TOKENS
                && token::scan(blob.source.bytes()).is_past_limit()
            {
                self.too_large.insert(blob.source.path().into());
            }
            if git::is_filtered(blob.source.bytes()) {
                self.filtered.insert(blob.source.path().into());
            }
            let mut brought_by = blob
                .versions
                .iter()
                .filter_map(|version| commits.get(version.commit));
            let is_behind_head = brought_by.any(|commit| commit.is_behind_head);
            for (digest, seen) in sightings {
                let Some(tried) = self.tried.get_mut(&digest) else {
                    continue;
                };
                tried.is_behind_head |= is_behind_head;
                if tried.has_hidden_recipient {
                    self.hidden_recipients.insert(blob.source.path().into());
                }
                if let Some(plaintext) = tried.plaintext {
                    for version in &blob.versions {
                        self.record(version, &seen, plaintext);
                    }
                }
            }
        }
    }

    fn record(&mut self, version: &Version, seen: &Sighting, plaintext: PlaintextId) {
        let name = seen.key.clone().map_or(Name::Keyless(plaintext), Name::Key);
        let exposure = self
            .places
            .entry((version.path.clone(), name))
            .or_insert_with(|| Exposure {
                file: version.path.clone(),
                key: seen.key.clone(),
                line: seen.line,
                first_commit: version.commit,
                last_commit: version.commit,
                plaintexts: BTreeSet::new(),
            });
        if version.commit < exposure.first_commit {
            (exposure.first_commit, exposure.line) = (version.commit, seen.line);
        }
        exposure.last_commit = exposure.last_commit.max(version.commit);
        exposure.plaintexts.insert(plaintext);
    }
}

fn digested(source: &Source) -> Vec<(Digest, Sighting)> {
    if !sighting::may_hold_secrets(source) {
        return Vec::new();
    }
    let sightings = sighting::sightings(source, &SecretFile::of(source)).into_iter();
    sightings
        .map(|seen| (Digest::of(&seen.ciphertext), seen))
        .collect()
}

fn chomp(plaintext: &[u8]) -> Plaintext {
    let mut rest = plaintext;
    while let [before @ .., b'\r' | b'\n'] = rest {
        rest = before;
    }
    rest.into()
}
