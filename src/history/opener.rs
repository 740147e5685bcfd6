//! Opens the values of any revision of a file, with its own keys or those of other revisions.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::Workspace;
use crate::base::secret::Plaintext;
use crate::keys::keyring::{Error, Keyring, Private};
use crate::pkcs7::{Envelope, OpenError};
use crate::token::{Ciphertext, Method};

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
        self.open_after(ciphertext, &mut None)
    }

    /// Opens each distinct value once, on all cores. Values under one key should come together.
    pub(super) fn open_all<'c>(
        &self,
        values: impl IntoIterator<Item = &'c Ciphertext>,
    ) -> Openings {
        let distinct = Vec::from_iter(IndexSet::<&Ciphertext>::from_iter(values));
        let open = |last_key: &mut _, value: &Ciphertext| {
            (value.clone(), self.open_after(value, last_key))
        };
        distinct.into_par_iter().map_init(|| None, open).collect()
    }

    /// A wrong key costs as much as the right one, so the key that last fitted goes first.
    fn open_after(
        &self,
        ciphertext: &Ciphertext,
        last_key: &mut Option<Private>,
    ) -> Result<Opened, Error> {
        if *self.keyring.method_of(ciphertext) != Method::Pkcs7 {
            let plaintext = self.keyring.open(ciphertext)?;
            return Ok(Opened {
                plaintext,
                key: None,
            });
        }
        let envelope = Envelope::parse(&ciphertext.bytes).map_err(Error::Envelope)?;
        let mut tried = HashSet::new();
        for private in last_key.clone().iter().chain(self.private_keys()) {
            if !tried.insert(private.key.fingerprint()) {
                continue;
            }
            let plaintext = match private.key.open(&envelope) {
                Err(OpenError::WrongKey) => continue,
                other => other.map_err(Error::Envelope)?,
            };
            *last_key = Some(Arc::clone(private));
            return Ok(Opened {
                plaintext,
                key: last_key.clone(),
            });
        }
        Err(Error::WrongKey("any key at hand".into()))
    }

    /// Every private key that [`Self::open`] would try.
    pub(super) fn private_keys(&self) -> impl Iterator<Item = &Private> {
        let own = self.keyring.private_keys().unwrap_or_default();
        // Finding the spare ones takes git, so it waits until they are needed.
        let spare = std::iter::once_with(|| self.workspace.spare_keys());
        own.iter().chain(spare.flatten())
    }
}
