//! What is in the wrong hands: private keys, or the GPG keys of someone who has left.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::gpg::{self, KeyId};
use crate::history::History;
use crate::keys::{self, ErrorKind, FileKeys, KeySource, PrivateKey};
use crate::token::{Ciphertext, Tag};

pub(super) struct Leaked {
    private_keys: Vec<PrivateKey>,
    gpg_ids: BTreeSet<KeyId>,
    /// The user's own keys, which may open what was also encrypted for the recipient.
    own_keys: FileKeys,
}

/// What the leaked keys make of one value.
pub(super) enum Attempt {
    Closed,
    Opened(Plaintext),
    /// It is for the recipient, and no key of ours shows what it holds.
    Addressed,
    /// It has a recipient whom it does not name, and who could be this one.
    Hidden,
    Failed(keys::Error),
}

impl Leaked {
    pub(super) fn load(
        history: &History,
        files: &[PathBuf],
        recipients: &[String],
    ) -> Result<Self, Diagnostic> {
        let load = |file: &PathBuf| history.keys.load_private(&KeySource::File(file.clone()));
        let private_keys = files.iter().map(load).collect::<Result<_, _>>()?;
        let (own_keys, mut gpg_ids) = (history.keys_for(None), BTreeSet::new());
        for name in recipients {
            let ids = own_keys.gpg().key_ids(name).map_err(keys::Error::from)?;
            if ids.is_empty() {
                return Err(Diagnostic::new(format!("gpg has no key for {name}"))
                    .help("import that person's public key with `gpg --import`, or check the name with `gpg --list-keys`"));
            }
            gpg_ids.extend(ids);
        }
        Ok(Self {
            private_keys,
            gpg_ids,
            own_keys,
        })
    }

    pub(super) fn attempt(&self, value: &Ciphertext) -> Attempt {
        if let Some(ids) = gpg::addressees(&value.bytes) {
            return self.attempt_gpg(value, &ids);
        }
        let mut outcome = Attempt::Closed;
        for key in &self.private_keys {
            match key.open(value) {
                Ok(plaintext) => return Attempt::Opened(plaintext),
                Err(error) if matches!(error.kind, ErrorKind::WrongKey | ErrorKind::Malformed) => {}
                Err(error) => outcome = Attempt::Failed(error),
            }
        }
        outcome
    }

    fn attempt_gpg(&self, value: &Ciphertext, ids: &BTreeSet<KeyId>) -> Attempt {
        if !self.gpg_ids.is_disjoint(ids) {
            // It is an OpenPGP message, even if its tag names another method.
            let (method, bytes) = (Tag::Gpg, value.bytes.clone());
            let opened = self.own_keys.open(&Ciphertext::new(method, bytes));
            opened.map_or(Attempt::Addressed, |it| Attempt::Opened(it.plaintext))
        } else if !self.gpg_ids.is_empty() && ids.contains(&KeyId::HIDDEN) {
            Attempt::Hidden
        } else {
            Attempt::Closed
        }
    }
}
