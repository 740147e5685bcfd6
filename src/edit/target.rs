//! The data file that a command is about to change.

use std::path::Path;

use crate::base::console::Console;
use crate::base::source::Source;
use crate::keys::keyring::{Half, Keyring, Origin};
use crate::pkcs7::{Addressing, Envelope};
use crate::sys::fs::{self, Destination};
use crate::sys::signals::Deferred;
use crate::token::Method;
use crate::token::{Place, SecretFile};

pub(super) struct Target {
    /// What the file holds now, or what a new one starts with.
    pub(super) source: Source,
    pub(super) exists: bool,
}

impl Target {
    /// Fails now if the file could not be replaced later.
    pub(super) fn read(path: &Path) -> Result<Self, fs::Error> {
        let stored = fs::read_if_present(path)?;
        match Destination::new(path) {
            Err(error) if !error.is_not_found() => return Err(error),
            _ => {}
        }
        Ok(Self {
            exists: stored.is_some(),
            source: stored.unwrap_or_else(|| Source::new(path, b"---\n".to_vec())),
        })
    }

    pub(super) fn save(&self, new: &Source) -> Result<(), fs::Error> {
        let _held_back = Deferred::new();
        fs::create_parent(self.source.path())?;
        let expected = self.exists.then(|| self.source.encode());
        Destination::new(self.source.path())?.replace(expected.as_deref(), &new.encode())
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the public key {public} does not belong to the private key {private}, so new values \
     would be under another key than the rest\n\
     help: name a matching pair; to move to a new key, use `eyaml rotate` or `eyaml recrypt`"
)]
pub(crate) struct MismatchedPair {
    public: String,
    private: String,
}

/// Refuses to write values that the private key at hand could not read. A private key that
/// came from elsewhere and opens nothing in the file may simply be another team's.
pub(super) fn check_pair(
    keyring: &Keyring,
    opens_the_file: impl FnOnce() -> bool,
) -> Result<(), MismatchedPair> {
    let (Ok(public), Ok(held @ [first, ..])) = (keyring.public_key(), keyring.private_keys())
    else {
        return Ok(());
    };
    if held
        .iter()
        .any(|private| private.key.fingerprint() == public.key.fingerprint())
    {
        return Ok(());
    }
    let origin = |half| {
        keyring
            .search(half)
            .found
            .first()
            .map(|chosen| chosen.origin)
    };
    let came_together = origin(Half::Private) == origin(Half::Public)
        && origin(Half::Public) != Some(Origin::Level);
    if came_together || opens_the_file() {
        let (public, private) = (public.source.to_string(), first.source.to_string());
        return Err(MismatchedPair { public, private });
    }
    Ok(())
}

/// With no private key, the envelopes are the only sign that the public key is the wrong one.
pub(super) fn warn_if_foreign(
    source: &Source,
    inventory: &SecretFile,
    keyring: &Keyring,
    console: &dyn Console,
) {
    let Ok(public) = keyring.public_key() else {
        return;
    };
    let values = inventory
        .secrets
        .iter()
        .filter(|secret| secret.token.method == Method::Pkcs7 && secret.place != Place::Comment);
    let envelopes = values
        .filter_map(|secret| Envelope::parse(&secret.token.ciphertext(source.bytes()).bytes).ok());
    let mut verdicts = envelopes
        .map(|envelope| public.key.addressing(&envelope))
        .peekable();
    if verdicts.peek().is_some() && verdicts.all(|verdict| verdict == Addressing::AnotherKey) {
        console.warn(&format!(
            "{}: its other values name a key other than {}\n\
             help: check the key with `eyaml verify -v`",
            source.path().display(),
            public.source
        ));
    }
}
