//! Re-encrypts the values of a merge's result that are under a key that one side has left.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::current_key::Move;
use super::values::{Readers, Values};
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::gpg::{KeyId, RECIPIENTS_FILE, Recipients};
use crate::history::History;
use crate::keys::{self, Addressing, FileKeys, Fingerprint, Half, PublicKey};
use crate::pkcs7::Envelope;
use crate::sys::fs;
use crate::token::{self, Ciphertext, Tag};

enum Sealer {
    Pkcs7(PublicKey),
    Gpg(Recipients),
}

pub(super) struct Rekeying<'a> {
    pub(super) history: &'a History,
    pub(super) keys: &'a FileKeys,
    pub(super) values: &'a Values,
    /// From the root.
    pub(super) path: &'a Path,
}

impl Rekeying<'_> {
    /// The new text, and how many values were re-encrypted.
    pub(super) fn apply(
        &self,
        needed: &Move,
        merged: &Source,
    ) -> Result<(Source, usize), Diagnostic> {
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
        let sealer = sealer.ok_or(Diagnostic::new(
            "one side moved this file to another key, whose certificate or GPG recipients were not found",
        ))?;
        let resealed = stale.par_iter().map(|(token, plaintext)| {
            let new = self.seal(&sealer, plaintext)?;
            Ok((token.span, token.respell(merged.bytes(), &new)))
        });
        let replacements: Result<Vec<_>, Diagnostic> = resealed.collect();
        Ok((merged.splice(replacements?), stale.len()))
    }

    /// hiera-eyaml 3 needs each value to name its certificate, so the key alone will not do.
    fn certificate(&self, fingerprint: Fingerprint) -> Option<PublicKey> {
        let is_under_it =
            |value: &&Ciphertext| self.values.readers(value) == Some(Readers::Pkcs7(fingerprint));
        let samples = self.values.sides.iter().flatten().filter(is_under_it);
        let samples = Vec::from_iter(samples.flat_map(|sample| Envelope::parse(&sample.bytes)));
        let fits = |key: &PublicKey| {
            let is_named = |sample| key.addressing(sample) != Addressing::AnotherKey;
            key.fingerprint() == fingerprint && samples.iter().any(is_named)
        };
        if let Some(key) = self.keys.certificates(fingerprint).into_iter().find(fits) {
            return Some(key);
        }
        // The other side's copy of the public key is not in the work tree yet.
        let history = self.history;
        let mut paths = history.key_paths(Half::Public);
        let own = self
            .keys
            .repository_key()
            .ok()
            .and_then(|it| it.source().path());
        paths.extend(own.and_then(|path| fs::resolve(path).ok()));
        let versions = |path: &PathBuf| match path.strip_prefix(history.root()) {
            Ok(inside) => history.recent_contents(inside),
            Err(_) => Vec::from_iter(fs::read(path)),
        };
        let parse = |it: Source| history.keys.parse_public(it.path(), &it.encode()).ok();
        paths.iter().flat_map(versions).filter_map(parse).find(fits)
    }

    /// Only a list that reviewers can see may choose the readers, never a ciphertext alone.
    fn recipients(&self, ids: &BTreeSet<KeyId>) -> Option<Recipients> {
        let folders = self.path.ancestors().skip(1);
        let files = folders.flat_map(|it| self.history.recent_contents(&it.join(RECIPIENTS_FILE)));
        let configured = self.keys.recipients().into_iter().cloned();
        let mut lists = configured.chain(files.map(|file| Recipients::from_file(&file)));
        lists.find(|recipients| {
            let ids_of = |name| self.keys.gpg().key_ids(name).unwrap_or_default();
            let listed = Vec::from_iter(recipients.names().map(ids_of));
            let is_listed = |id| listed.iter().any(|own| own.contains(id));
            listed.iter().all(|own| !own.is_disjoint(ids)) && ids.iter().all(is_listed)
        })
    }

    fn seal(&self, sealer: &Sealer, plaintext: &Plaintext) -> Result<Ciphertext, keys::Error> {
        match sealer {
            Sealer::Pkcs7(key) => key.seal(plaintext),
            Sealer::Gpg(to) => Ok(Ciphertext::new(
                Tag::Gpg,
                self.keys.gpg().seal(plaintext, to)?,
            )),
        }
    }
}
