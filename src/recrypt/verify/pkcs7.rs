//! Whether a PKCS7 value is under the key of its file's level.

use std::path::Path;

use super::{Checked, Status};
use crate::keys::discovery::KeyFinder;
use crate::keys::keyring::{self, Half, Keyring, Loaded, Origin, Public};
use crate::pkcs7::{Addressing, Envelope, Fingerprint};
use crate::token::{Ciphertext, Method};

const MOVE_IT: &str = "help: move it with `eyaml recrypt`, giving the private key that it is \
                       under, or set the value again";

struct NamedKey {
    fingerprint: Fingerprint,
    name: String,
}

impl NamedKey {
    fn new<K>(loaded: &Loaded<K>, fingerprint: fn(&K) -> Fingerprint) -> Self {
        Self {
            fingerprint: fingerprint(&loaded.key),
            name: loaded.source.to_string(),
        }
    }
}

/// The key that a file's values should be under.
pub(super) struct Expected {
    /// Where we know it for sure.
    key: Option<NamedKey>,
    /// The level has a key of its own, so the private keys at hand may all be other levels'.
    is_of_level: bool,
    /// The key to look for in envelopes, or why there is none.
    public: Result<Public, Status>,
}

impl Expected {
    pub(super) fn of(file: &Path, keys: &KeyFinder, keyring: &Keyring) -> Self {
        let (options, store) = (keys.options(), keys.store());
        let of_level = |half| {
            let repo = keys.repo(Some(file)).filter(|_| options.public.is_none())?;
            repo.own_key(repo.decrypting_levels_for(file).first()?, half, Some(file))
        };
        let level_private = of_level(Half::Private).and_then(|source| store.private(&source).ok());
        let level_public = of_level(Half::Public).map(|source| store.public(&source));
        let chosen = keyring.search(Half::Public).found.into_iter().next();
        let is_guess =
            chosen.is_some_and(|key| key.warning.is_some() && key.origin != Origin::Given);
        let is_of_level = level_private.is_some() || level_public.is_some() || is_guess;

        let unchecked = |error: keyring::Error| Status::Unchecked(error.to_string());
        let public = match level_public {
            Some(own) => own.map_err(|error| unchecked(error.into())),
            None if is_guess => Err(Status::Unknown(
                "hiera.yaml has several keys, and the one for these files is not here".into(),
            )),
            None => keyring.public_key().cloned().map_err(unchecked),
        };
        // A public key that merely lay in keys/ does not overrule a private key that was named.
        let is_binding = is_of_level || options.public.is_some() || options.private.is_empty();
        let key = match (&level_private, &public) {
            (Some(private), _) => Some(NamedKey::new(private, |key| key.fingerprint())),
            (None, Ok(public)) if is_binding => {
                Some(NamedKey::new(public, |key| key.fingerprint()))
            }
            _ => None,
        };
        Self {
            key,
            is_of_level,
            public,
        }
    }

    pub(super) fn check(&self, ciphertext: &Ciphertext, keyring: &Keyring) -> Status {
        let envelope = match Envelope::parse(&ciphertext.bytes) {
            Ok(envelope) => envelope,
            Err(error) => {
                return Status::Failed(format!(
                    "{error}\nhelp: restore it from git, or set the value again"
                ));
            }
        };
        match (keyring.open_envelope(&envelope), &self.key) {
            (Ok((_, opener)), Some(key)) if opener.key.fingerprint() != key.fingerprint => {
                Status::Failed(format!(
                    "wrong key: it opens with {}, but its file's key is {}\n{MOVE_IT}",
                    opener.source, key.name
                ))
            }
            (Ok(_), _) => Status::Opens,
            (Err(keyring::Error::NoKey { .. }), _) => self.check_address(&envelope),
            (Err(keyring::Error::WrongKey(_)), _) if self.is_of_level && !self.is_held(keyring) => {
                self.check_address(&envelope)
            }
            (Err(keyring::Error::WrongKey(tried)), _) => Status::Failed(format!(
                "wrong key: it was not encrypted for {tried}\n{MOVE_IT}"
            )),
            (Err(error @ keyring::Error::Load(_)), _) => Status::Unchecked(error.to_string()),
            (Err(error), _) => Status::Failed(error.to_string()),
        }
    }

    fn is_held(&self, keyring: &Keyring) -> bool {
        let wanted = self.key.as_ref().map(|key| key.fingerprint);
        let mut held = keyring.private_keys().unwrap_or_default().iter();
        held.any(|loaded| Some(loaded.key.fingerprint()) == wanted)
    }

    fn check_address(&self, envelope: &Envelope) -> Status {
        let public = match &self.public {
            Ok(public) => public,
            Err(status) => return status.clone(),
        };
        let name = &public.source;
        match public.key.addressing(envelope) {
            Addressing::ThisKey => Status::Addressed,
            Addressing::AnotherKey => Status::Failed(format!(
                "wrong key: it names a key other than {name}\n{MOVE_IT}"
            )),
            Addressing::Unknowable => Status::Unknown(format!(
                "{name} is a nameless {}, so which key a value is under cannot be known without \
                 the private key\nhelp: `eyaml rotate` makes a certificate that each value names",
                if public.key.is_bare() {
                    "key"
                } else {
                    "certificate"
                }
            )),
        }
    }
}

/// A level has one key, so where some of a file's values open, the rest are under a wrong one.
pub(super) fn fail_strays(values: &mut [Checked]) {
    if values.iter().any(|value| value.status == Status::Opens) {
        for value in values
            .iter_mut()
            .filter(|value| value.method == Some(Method::Pkcs7))
        {
            if matches!(value.status, Status::Unknown(_)) {
                value.status = Status::Failed(format!(
                    "wrong key: it is under another key than the rest of its file\n{MOVE_IT}"
                ));
            }
        }
    }
}
