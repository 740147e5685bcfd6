//! Tries the leaked key on every ciphertext in history, once each.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use openssl::sha::Sha256;
use rayon::prelude::*;

use super::Request;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::git::{Commit, FileKind, ObjectId, Repo, Version};
use crate::history::Error;
use crate::history::sighting::{self, Sighting};
use crate::keys::keyring::Private;
use crate::pkcs7::Envelope;
use crate::sys::fs;
use crate::token::Ciphertext;
use crate::token::SecretFile;
use crate::yaml::KeyPath;

/// Text held in memory at once, on its way to the other cores.
const BATCH_BYTES: usize = 4 * 1024 * 1024;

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
    pub(super) submodules: BTreeSet<PathBuf>,
    leaked: Vec<Private>,
    tried: HashMap<Digest, Tried>,
    plaintexts: IndexSet<Plaintext>,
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
        request: &Request,
    ) -> Result<Self, Error> {
        let mut exposed = Self {
            leaked: request.leaked.to_vec(),
            ..Self::default()
        };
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
        let (mut objects, total) = (repo.objects()?, contents.len());
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        for (done, (id, versions)) in contents.into_iter().enumerate() {
            let Some(first) = versions.first() else {
                continue;
            };
            match objects.read(&id, &first.path) {
                Ok(source) => {
                    batch_bytes += source.bytes().len();
                    batch.push(Blob { source, versions });
                }
                Err(Error::Missing { path }) => _ = exposed.missing.insert(path),
                Err(Error::Fs(fs::Error::TooLarge { path, .. })) => {
                    _ = exposed.too_large.insert(path)
                }
                Err(error) => return Err(error),
            }
            if batch_bytes > BATCH_BYTES {
                exposed.take(std::mem::take(&mut batch), commits);
                (request.progress)(done, total);
                batch_bytes = 0;
            }
        }
        exposed.take(batch, commits);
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
            .get_index_of(&chomp(plaintext))
            .map(PlaintextId)
    }

    pub(super) fn open_with_leaked_key(&self, ciphertext: &Ciphertext) -> Option<Plaintext> {
        let envelope = Envelope::parse(&ciphertext.bytes).ok()?;
        self.leaked
            .iter()
            .find_map(|leaked| leaked.key.open(&envelope).ok())
    }

    fn take(&mut self, batch: Vec<Blob>, commits: &[Commit]) {
        let found: Vec<_> = batch
            .par_iter()
            .map(|blob| digested(&blob.source))
            .collect();
        let mut queued = HashSet::new();
        let is_new = |(digest, _): &&(Digest, Sighting)| {
            !self.tried.contains_key(digest) && queued.insert(*digest)
        };
        let untried = Vec::from_iter(found.iter().flatten().filter(is_new));
        let open = |(digest, seen): &(Digest, Sighting)| {
            (*digest, self.open_with_leaked_key(&seen.ciphertext))
        };
        for (digest, plaintext) in untried.into_par_iter().map(open).collect::<Vec<_>>() {
            let intern = |opened: Plaintext| {
                PlaintextId(self.plaintexts.insert_full(chomp(opened.expose())).0)
            };
            let plaintext = plaintext.map(intern);
            self.tried.insert(
                digest,
                Tried {
                    plaintext,
                    is_behind_head: false,
                },
            );
        }

        for (blob, sightings) in batch.iter().zip(found) {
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
    let ending = plaintext
        .iter()
        .rev()
        .take_while(|byte| b"\r\n".contains(byte));
    plaintext[..plaintext.len() - ending.count()].into()
}
