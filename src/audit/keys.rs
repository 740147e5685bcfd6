//! Finds the repository's eyaml key files, now and in history. A private one is never loaded.
//!
//! A repository may hold TLS and SSH keys too. A key is eyaml's if it is GPG's, if its name or
//! hiera.yaml says so, or if it is the other half of a public key with such a name.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{Project, is_fixture, private_key};
use crate::base::limits;
use crate::base::source::Source;
use crate::git::Commit;
use crate::hiera::File;
use crate::pkcs7::{Fingerprint, PublicKey};
use crate::project::Past;
use crate::sys::fs;

#[derive(Default)]
pub(super) struct KeyFiles {
    pub(super) private: Vec<KeyFile>,
    pub(super) public: Vec<(Arc<File>, PublicKey)>,
}

pub(super) struct KeyFile {
    pub(super) file: Arc<File>,
    pub(super) key: KeyFacts,
}

#[derive(Default)]
pub(super) struct History {
    /// Each once.
    pub(super) keys: Vec<PastKey>,
    /// What could not be searched.
    pub(super) unsearched: Option<String>,
}

/// A private key that some commit holds.
pub(super) struct PastKey {
    /// Its first path from the root, and the commit that put it there.
    pub(super) name: String,
    pub(super) commit: Commit,
    pub(super) key: KeyFacts,
    pub(super) had_public_half: bool,
}

/// What may be known of a private key.
pub(super) struct KeyFacts {
    /// Tells copies of one key from other keys.
    pub(super) digest: [u8; 32],
    fingerprint: Option<Fingerprint>,
    is_gpg: bool,
    is_named: bool,
}

enum Half {
    Private(KeyFacts),
    Public(PublicKey),
}

/// The names of the files that hiera.yaml gives as keys.
struct Names<'r>(HashSet<&'r str>);

impl KeyFiles {
    pub(super) fn find(repo: &Project) -> Self {
        let (names, mut keys) = (Names::of(repo), Self::default());
        let files = repo.contents().files.iter();
        for file in files.filter(|file| names.may_be_key(file.name())) {
            let text = file.peek(limits::KEY_FILE_BYTES);
            match text.and_then(|text| names.half(file.name(), &text)) {
                Some(Half::Public(key)) => keys.public.push((file.clone(), key)),
                Some(Half::Private(key)) => keys.private.push(KeyFile {
                    file: file.clone(),
                    key,
                }),
                None => {}
            }
        }
        let public = Vec::from_iter(keys.public.iter().map(|(_, key)| key.fingerprint()));
        keys.private.retain(|it| it.key.is_eyamls(&public));
        keys
    }

    /// Whether a key's public half is in the repository, outside any test's folder.
    pub(super) fn is_live(&self, key: &KeyFacts) -> bool {
        let mut live = self
            .public
            .iter()
            .filter(|(file, _)| !is_fixture(file.name()));
        live.any(|(_, public)| Some(public.fingerprint()) == key.fingerprint)
    }
}

impl History {
    pub(super) fn search(repo: &Project) -> Self {
        if repo.git_root().is_none() {
            return Self::default();
        }
        let names = Names::of(repo);
        let is_candidate = |path: &Path| names.may_be_key(&path.to_string_lossy());
        match Past::search(repo, limits::KEY_FILE_BYTES, is_candidate, |_| true) {
            Ok(past) => Self {
                unsearched: (!past.is_complete).then(|| "the history that this clone lacks".into()),
                keys: past_keys(&names, past),
            },
            Err(error) => Self {
                keys: Vec::new(),
                unsearched: Some(format!("git's history ({})", error.message)),
            },
        }
    }
}

fn past_keys(names: &Names, past: Past) -> Vec<PastKey> {
    let (mut keys, mut public) = (Vec::new(), Vec::new());
    for file in past.files {
        match names.half(&file.name, &file.source) {
            Some(Half::Public(key)) => public.push(key.fingerprint()),
            Some(Half::Private(key)) => keys.push((file.name, file.commit, key)),
            None => {}
        }
    }
    let mut digests = HashSet::new();
    keys.retain(|(.., key)| key.is_eyamls(&public) && digests.insert(key.digest));
    let past = |(name, commit, key): (_, _, KeyFacts)| PastKey {
        had_public_half: key.is_half_of(&public),
        name,
        commit,
        key,
    };
    keys.into_iter().map(past).collect()
}

impl<'r> Names<'r> {
    fn of(repo: &'r Project) -> Self {
        let options = repo.hiera.levels.iter().flat_map(|level| &level.options);
        let paths = options.filter(|option| option.name.starts_with("pkcs7_"));
        Self(HashSet::from_iter(
            paths.filter_map(|it| it.value.as_str()?.rsplit('/').next()),
        ))
    }

    fn is_named(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        self.0.contains(name)
            || name.contains("pkcs7")
            || path.contains("eyaml") && !fs::is_yaml(Path::new(path))
    }

    fn may_be_key(&self, path: &str) -> bool {
        const SIGNS: [&str; 7] = ["key", ".pem", "priv", "secring", ".gpg", ".pgp", ".asc"];
        const CODE: [&str; 6] = [".pp", ".rb", ".erb", ".epp", "yaml", ".yml"];
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_code = CODE.iter().any(|ending| name.ends_with(ending));
        !is_code && SIGNS.iter().any(|sign| name.contains(sign)) || self.is_named(path)
    }

    fn half(&self, path: &str, text: &Source) -> Option<Half> {
        let (is_named, stored) = (self.is_named(path), text.encode());
        let Some(key) = private_key::in_file(&stored) else {
            return PublicKey::parse(&stored)
                .ok()
                .filter(|_| is_named)
                .map(Half::Public);
        };
        Some(Half::Private(KeyFacts {
            digest: openssl::sha::sha256(key.der.expose()),
            fingerprint: Fingerprint::of_private_der(key.der.expose()),
            is_gpg: key.is_gpg,
            is_named,
        }))
    }
}

impl KeyFacts {
    fn is_eyamls(&self, public: &[Fingerprint]) -> bool {
        self.is_gpg || self.is_named || self.is_half_of(public)
    }

    fn is_half_of(&self, public: &[Fingerprint]) -> bool {
        self.fingerprint.is_some_and(|own| public.contains(&own))
    }

    /// What to do once others have it.
    pub(super) fn remedy(&self) -> &'static str {
        match self.is_gpg {
            true => {
                "replace the key, and change the secrets that `eyaml leak --recipient NAME` lists for it"
            }
            false => {
                "run `eyaml rotate --to DIR --pkcs7-private-key OLD_KEY`, and change the secrets \
                 that `eyaml leak --key OLD_KEY` lists"
            }
        }
    }
}

impl fmt::Display for KeyFacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.is_gpg {
            true => "a GPG private key",
            false => "an eyaml private key",
        })
    }
}
