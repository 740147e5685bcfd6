//! Re-encrypts the values of a merge's result that are under a key that one side has left.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::current_key::Move;
use super::values::{Readers, Values};
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::gpg::{KeyId, RECIPIENTS_FILE, Recipients};
use crate::history::opener::Opener;
use crate::keys::keyring::{self, Half, KeySource};
use crate::pkcs7::{Addressing, Envelope, Fingerprint, PublicKey};
use crate::token::{self, Ciphertext, Method};

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(
        "one side moved this file to another key, whose certificate or GPG recipients were not found"
    )]
    NoPublicKey,
    #[error(transparent)]
    Seal(#[from] keyring::Error),
}

enum Sealer {
    Pkcs7(PublicKey),
    Gpg(Recipients),
}

pub(super) struct Rekeying<'a> {
    pub(super) opener: &'a Opener<'a>,
    pub(super) values: &'a Values,
    /// From the root.
    pub(super) path: &'a Path,
}

impl Rekeying<'_> {
    /// The new text, and how many values were re-encrypted.
    pub(super) fn apply(&self, needed: &Move, merged: &Source) -> Result<(Source, usize), Error> {
        let mut stale = Vec::new();
        for token in token::scan(merged.bytes()).tokens {
            let value = token.ciphertext(merged.bytes());
            if let (Some(opened), Some(readers)) =
                (self.values.opened(&value), self.values.readers(&value))
                && needed.from.contains(&readers)
            {
                stale.push((token, &opened.plaintext));
            }
        }
        if stale.is_empty() {
            return Ok((merged.clone(), 0));
        }
        let sealer = match &needed.to {
            Readers::Pkcs7(fingerprint) => self.certificate(*fingerprint).map(Sealer::Pkcs7),
            Readers::Gpg(ids) => self.recipients(ids).map(Sealer::Gpg),
        };
        let sealer = sealer.ok_or(Error::NoPublicKey)?;
        let resealed = stale.par_iter().map(|(token, plaintext)| {
            let new = self.seal(&sealer, plaintext)?;
            Ok((token.span, token.respell(merged.bytes(), &new)))
        });
        let replacements: Result<Vec<_>, Error> = resealed.collect();
        Ok((merged.splice(replacements?), stale.len()))
    }

    /// hiera-eyaml 3 needs each value to name its certificate, so the key alone will not do.
    fn certificate(&self, fingerprint: Fingerprint) -> Option<PublicKey> {
        let (workspace, keyring) = (self.opener.workspace, &self.opener.keyring);
        let is_under_it =
            |value: &&Ciphertext| self.values.readers(value) == Some(Readers::Pkcs7(fingerprint));
        let samples = self.values.sides.iter().flatten().filter(is_under_it);
        let samples = Vec::from_iter(samples.flat_map(|sample| Envelope::parse(&sample.bytes)));
        let fitting = |bytes: &[u8]| {
            let key = PublicKey::parse(bytes).ok()?;
            let is_named = |sample| key.addressing(sample) != Addressing::AnotherKey;
            (key.fingerprint() == fingerprint && samples.iter().any(is_named)).then_some(key)
        };

        let named = workspace.key_paths(Half::Public);
        let twins = self
            .opener
            .private_keys()
            .filter_map(|private| public_twin(&private.source));
        let files = twins
            .chain(named.iter().cloned())
            .filter(|path| path.is_file());
        let configured = keyring.search(Half::Public).found.into_iter();
        let mut sources = configured
            .map(|chosen| chosen.source)
            .chain(files.map(KeySource::File));
        let on_disk = sources.find_map(|source| fitting(source.read().ok()?.expose()));
        // The other side's copy of the public key is not in the work tree yet.
        on_disk.or_else(|| {
            let inside = named
                .iter()
                .flat_map(|path| path.strip_prefix(workspace.root()));
            let mut versions = inside.flat_map(|path| workspace.recent_contents(path));
            versions.find_map(|source| fitting(&source.encode()))
        })
    }

    /// Only a list that reviewers can see may choose the readers, never a ciphertext alone.
    fn recipients(&self, ids: &BTreeSet<KeyId>) -> Option<Recipients> {
        let keyring = &self.opener.keyring;
        let folders = self.path.ancestors().skip(1);
        let files = folders.flat_map(|folder| {
            self.opener
                .workspace
                .recent_contents(&folder.join(RECIPIENTS_FILE))
        });
        let configured = keyring.recipients().into_iter().cloned();
        let mut lists = configured.chain(files.map(|file| Recipients::from_file(&file)));
        lists.find(|recipients| {
            let ids_of = |name| keyring.gpg().key_ids(name).unwrap_or_default();
            let listed = Vec::from_iter(recipients.names().map(ids_of));
            let is_listed = |id| listed.iter().any(|own| own.contains(id));
            listed.iter().all(|own| !own.is_disjoint(ids)) && ids.iter().all(is_listed)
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

/// Where the other half of a private key is likely to be.
fn public_twin(private: &KeySource) -> Option<PathBuf> {
    let KeySource::File(path) = private else {
        return None;
    };
    let name = path.file_name()?.to_str()?;
    Some(if name.contains("private") {
        path.with_file_name(name.replace("private", "public"))
    } else {
        path.with_file_name(Half::Public.file_name())
    })
}
