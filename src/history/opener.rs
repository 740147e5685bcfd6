//! Opens the values of any revision of a file, with its own keys or those of other revisions.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::Workspace;
use crate::keyring::{Error, Keyring, Private};
use crate::pkcs7::{Envelope, OpenError};
use crate::secret::Plaintext;
use crate::token::{Ciphertext, Method};

#[derive(Clone)]
pub(super) struct Opened {
    pub(super) plaintext: Plaintext,
    /// None for a GPG value.
    pub(super) key: Option<Private>,
}

pub(super) type Openings = HashMap<Ciphertext, Result<Opened, Error>>;

pub(super) struct Opener<'a> {
    pub(super) workspace: &'a Workspace<'a>,
    pub(super) keyring: Arc<Keyring>,
}

impl<'a> Opener<'a> {
    /// For a path from the root, or for a file whose path is not known.
    pub(super) fn new(workspace: &'a Workspace, file: Option<&Path>) -> Self {
        let file = file.map(|file| workspace.root().join(file));
        let keyring = workspace.keys.keyring(file.as_deref());
        Self { workspace, keyring }
    }

    pub(super) fn open(&self, ciphertext: &Ciphertext) -> Result<Opened, Error> {
        if *self.keyring.method_of(ciphertext) != Method::Pkcs7 {
            let plaintext = self.keyring.open(ciphertext)?;
            return Ok(Opened {
                plaintext,
                key: None,
            });
        }
        let opened = |plaintext, key: &Private| Opened {
            plaintext,
            key: Some(Arc::clone(key)),
        };
        let envelope = Envelope::parse(&ciphertext.bytes).map_err(Error::Envelope)?;
        let refusal = match self.keyring.open_envelope(&envelope) {
            Ok((plaintext, key)) => return Ok(opened(plaintext, key)),
            Err(error) if error.is_malformed() => return Err(error),
            Err(error) => error,
        };
        let tried = self.keyring.private_keys().unwrap_or_default();
        for spare in self.workspace.spare_keys() {
            if tried
                .iter()
                .any(|own| own.key.fingerprint() == spare.key.fingerprint())
            {
                continue;
            }
            match spare.key.open(&envelope) {
                Err(OpenError::WrongKey) => {}
                result => return Ok(opened(result.map_err(Error::Envelope)?, spare)),
            }
        }
        Err(refusal)
    }

    /// Opens each distinct value once, on all cores.
    pub(super) fn open_all<'c>(
        &self,
        values: impl IntoIterator<Item = &'c Ciphertext>,
    ) -> Openings {
        let distinct = HashSet::<&Ciphertext>::from_iter(values);
        distinct
            .into_par_iter()
            .map(|value| (value.clone(), self.open(value)))
            .collect()
    }

    /// Every private key that [`Self::open`] would try.
    pub(super) fn private_keys(&self) -> impl Iterator<Item = &Private> {
        let own = self.keyring.private_keys().unwrap_or_default();
        own.iter().chain(self.workspace.spare_keys())
    }
}
