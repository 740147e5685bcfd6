//! Brings a merge's result under the current key.
//!
//! While git merges, the work tree still shows our side, so its public key may be the old one.
//! The current key is therefore read from the file: it is the one that a side has moved to.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Three;
use crate::console::{Console, count};
use crate::gpg::{self, KeyId, RECIPIENTS_FILE, Recipients};
use crate::history::opener::{Opener, Openings};
use crate::keyring::{self, Half, KeySource};
use crate::pkcs7::{Addressing, Envelope, Fingerprint, PublicKey};
use crate::secret::Plaintext;
use crate::source::Source;
use crate::token::{self, Ciphertext, Method, Token};

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(
        "one side moved this file to another key, and that key's certificate or GPG recipients \
         were not found, so some values are still under the old one\n\
         help: run `eyaml recrypt` on the file, then `git add` it"
    )]
    NoPublicKey,
    #[error(
        "{0}\nhelp: some values are still under the old key; run `eyaml recrypt` on the file, then `git add` it"
    )]
    Seal(#[from] keyring::Error),
}

/// Who can open a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Readers {
    Pkcs7(Fingerprint),
    Gpg(BTreeSet<KeyId>),
}

enum Sealer {
    Pkcs7(PublicKey),
    Gpg(Recipients),
}

pub(super) struct Rekeying<'a> {
    pub(super) opener: &'a Opener<'a>,
    pub(super) path: &'a Path,
    pub(super) values: &'a Three<Vec<Ciphertext>>,
    pub(super) openings: &'a Openings,
}

impl Rekeying<'_> {
    pub(super) fn apply(&self, merged: &Source, console: &dyn Console) -> Result<Source, Error> {
        let tokens = token::scan(merged.bytes()).tokens.into_iter();
        let values = Vec::from_iter(tokens.map(|token| (token.ciphertext(merged.bytes()), token)));
        let (current, retired) = self.plan().unzip();
        let is_retired = |value| {
            self.readers(value)
                .is_some_and(|of| retired.as_ref().is_some_and(|all| all.contains(&of)))
        };
        let (stale, kept): (Vec<_>, Vec<_>) =
            values.iter().partition(|(value, _)| is_retired(value));
        self.warn_if_mixed(kept.iter().map(|(value, _)| value), console);
        let Some(current) = current.filter(|_| !stale.is_empty()) else {
            return Ok(merged.clone());
        };

        let sealer = self.sealer(&current).ok_or(Error::NoPublicKey)?;
        let reseal = |(value, token): &&(Ciphertext, Token)| {
            let plaintext = &self.openings.get(value)?.as_ref().ok()?.plaintext;
            let sealed = self.seal(&sealer, plaintext);
            Some(sealed.map(|new| (token.span, token.respell(merged.bytes(), &new))))
        };
        let replacements: Result<Vec<_>, _> = stale.par_iter().filter_map(reseal).collect();
        let result = merged.splice(replacements?);
        let number = count(stale.len(), "value");
        console.note(&format!(
            "{}: re-encrypted {number} for the current key",
            self.path.display()
        ));
        Ok(result)
    }

    fn readers(&self, value: &Ciphertext) -> Option<Readers> {
        Some(match &self.openings.get(value)?.as_ref().ok()?.key {
            Some(private) => Readers::Pkcs7(private.key.fingerprint()),
            None => Readers::Gpg(gpg::addressees(&value.bytes)?),
        })
    }

    /// The current key, and those whose values must move to it.
    fn plan(&self) -> Option<(Readers, BTreeSet<Readers>)> {
        let used = self.values.map(|values| {
            BTreeSet::from_iter(values.iter().filter_map(|value| self.readers(value)))
        });
        let configured = self
            .opener
            .keyring
            .public_key()
            .ok()
            .map(|public| Readers::Pkcs7(public.key.fingerprint()));
        let moved_to =
            [&self.values.ours, &self.values.theirs].map(|side| self.moved_to(side, &used.base));
        let current = match moved_to {
            [Some(_), Some(theirs)] if Some(&theirs) == configured.as_ref() => theirs,
            [Some(moved), _] | [None, Some(moved)] => moved,
            // Nobody rotated, but a value may have come in under a stale key.
            [None, None] => {
                let is_named = self.opener.workspace.keys.options().public.is_some();
                let is_settled = |key: &Readers| match used.base.len() {
                    0 => is_named && used.iter().any(|side| side.contains(key)),
                    _ => used.iter().all(|side| side.contains(key)),
                };
                let current = configured.filter(is_settled)?;
                let is_stale = |of: &&Readers| {
                    matches!(of, Readers::Pkcs7(_)) && **of != current && !used.base.contains(of)
                };
                let retired = used
                    .ours
                    .union(&used.theirs)
                    .filter(is_stale)
                    .cloned()
                    .collect();
                return Some((current, retired));
            }
        };
        let is_rotated = |side: &&BTreeSet<Readers>| side.contains(&current);
        let kept = BTreeSet::from_iter(
            [&used.ours, &used.theirs]
                .into_iter()
                .filter(is_rotated)
                .min_by_key(|side| side.len())?,
        );
        let is_same_method =
            |of: &Readers| std::mem::discriminant(of) == std::mem::discriminant(&current);
        let is_retired =
            |of: &&Readers| !kept.contains(of) && (used.base.contains(of) || is_same_method(of));
        let retired = used.iter().flatten().filter(is_retired).cloned().collect();
        Some((current, retired))
    }

    /// The key that a side took up in place of one that the base used.
    fn moved_to(&self, side: &[Ciphertext], base: &BTreeSet<Readers>) -> Option<Readers> {
        let inherited = HashSet::<&Ciphertext>::from_iter(&self.values.base);
        let all = BTreeSet::from_iter(side.iter().filter_map(|value| self.readers(value)));
        let fresh = side.iter().filter(|value| !inherited.contains(value));
        let mut fresh = BTreeSet::from_iter(fresh.filter_map(|value| self.readers(value)));
        if !fresh.is_subset(base) {
            fresh.retain(|readers| !base.contains(readers));
        }
        fresh
            .pop_first()
            .filter(|_| fresh.is_empty() && !base.is_subset(&all))
    }

    /// A file that had one key, or none, and now has two can't be read by one level.
    fn warn_if_mixed<'v>(
        &self,
        values: impl Iterator<Item = &'v Ciphertext>,
        console: &dyn Console,
    ) {
        let keys = |values: &mut dyn Iterator<Item = &Ciphertext>| {
            let key_of = |value| match self.openings.get(value)? {
                Ok(opened) => opened
                    .key
                    .as_ref()
                    .map(|private| Some(private.key.fingerprint())),
                Err(error) => matches!(error, keyring::Error::WrongKey(_)).then_some(None),
            };
            BTreeSet::from_iter(values.filter_map(key_of)).len()
        };
        let values = Vec::from_iter(values);
        if keys(&mut values.into_iter()) > keys(&mut self.values.base.iter()).max(1) {
            console.warn(&format!(
                "{}: the merged values are under more than one key\n\
                 help: run `eyaml recrypt` on the file with both private keys",
                self.path.display()
            ));
        }
    }

    fn sealer(&self, current: &Readers) -> Option<Sealer> {
        match current {
            Readers::Pkcs7(fingerprint) => {
                self.certificate(current, *fingerprint).map(Sealer::Pkcs7)
            }
            Readers::Gpg(ids) => self.recipients(ids).map(Sealer::Gpg),
        }
    }

    /// hiera-eyaml 3 needs each value to name its certificate, so the key alone will not do.
    fn certificate(&self, current: &Readers, fingerprint: Fingerprint) -> Option<PublicKey> {
        let (workspace, keyring) = (self.opener.workspace, &self.opener.keyring);
        let sample = self
            .values
            .iter()
            .flatten()
            .find(|value| self.readers(value).as_ref() == Some(current))?;
        let envelope = Envelope::parse(&sample.bytes).ok()?;
        let fitting = |bytes: &[u8]| {
            let key = PublicKey::parse(bytes).ok()?;
            (key.fingerprint() == fingerprint
                && key.addressing(&envelope) != Addressing::AnotherKey)
                .then_some(key)
        };
        let configured = keyring
            .search(Half::Public)
            .found
            .into_iter()
            .map(|chosen| chosen.source);
        let beside = self
            .opener
            .private_keys()
            .filter_map(|private| beside(&private.source));
        let named = workspace.key_paths(Half::Public);
        let on_disk = beside
            .chain(named.iter().cloned())
            .filter(|path| path.is_file())
            .map(KeySource::File);
        let from_disk = configured
            .chain(on_disk)
            .find_map(|source| fitting(source.read().ok()?.expose()));
        // The other side's copy of the public key is not in the work tree yet.
        from_disk.or_else(|| {
            let inside = named
                .iter()
                .filter_map(|path| path.strip_prefix(workspace.root()).ok());
            inside
                .flat_map(|path| workspace.recent_contents(path))
                .find_map(|source| fitting(&source.encode()))
        })
    }

    /// Only a list that reviewers can see may choose the readers, never a ciphertext alone.
    fn recipients(&self, ids: &BTreeSet<KeyId>) -> Option<Recipients> {
        let keyring = &self.opener.keyring;
        let files = self
            .path
            .ancestors()
            .skip(1)
            .map(|folder| folder.join(RECIPIENTS_FILE));
        let listed = files.flat_map(|file| self.opener.workspace.recent_contents(&file));
        let listed = listed.map(|file| Recipients::from_file(&file));
        keyring
            .recipients()
            .ok()
            .cloned()
            .into_iter()
            .chain(listed)
            .find(|recipients| {
                let of_name = |name| keyring.gpg().key_ids(name).unwrap_or_default();
                let keys = Vec::from_iter(recipients.names().map(of_name));
                keys.iter().all(|own| !own.is_disjoint(ids))
                    && ids.iter().all(|id| keys.iter().any(|own| own.contains(id)))
            })
    }

    fn seal(&self, sealer: &Sealer, plaintext: &Plaintext) -> Result<Ciphertext, keyring::Error> {
        let (method, bytes) = match sealer {
            Sealer::Pkcs7(key) => (Method::Pkcs7, key.seal(plaintext)?),
            Sealer::Gpg(to) => (Method::Gpg, self.opener.keyring.gpg().seal(plaintext, to)?),
        };
        Ok(Ciphertext { method, bytes })
    }
}

/// Where `createkeys` puts the other half of a private key.
fn beside(private: &KeySource) -> Option<PathBuf> {
    let KeySource::File(path) = private else {
        return None;
    };
    let name = path.file_name()?.to_str()?;
    Some(path.with_file_name(match name.contains("private") {
        true => name.replace("private", "public"),
        false => Half::Public.file_name().into(),
    }))
}
