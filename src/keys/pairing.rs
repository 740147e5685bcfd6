//! A last check before sealing, for a public key that is in the right place but is the wrong one.

use std::path::Path;

use super::store::Asking;
use super::{Addressing, Error, ErrorKind, FileKeys, KeySource, Origin, PrivateKey, PublicKey};
use crate::base::diagnostic::{Diagnostic, Location};
use crate::pkcs7::Envelope;

/// See [`FileKeys::check_pair`]. A missing public key is left for sealing to report.
pub(super) fn check(keys: &FileKeys) -> Result<(), Error> {
    let Ok(public) = keys.public_key() else {
        return Ok(());
    };
    let held = keys
        .at_hand
        .all(&keys.subject, Asking::Never)
        .unwrap_or_default();
    let values = keys.subject.sample();
    if !held
        .iter()
        .any(|it| it.fingerprint() == public.fingerprint())
    {
        // A private key that came from elsewhere may be another team's, unless the file is under it.
        let should_match = |private: &&PrivateKey| {
            came_together(keys, private, public)
                || !values.is_empty() && values.iter().all(|it| private.open(it).is_ok())
        };
        if let Some(private) = held.iter().find(should_match) {
            let error = Diagnostic::new(format!(
                "the public key {} does not belong to the private key {}, so new values would be \
                 under another key than the rest",
                public.source(),
                private.source()
            ));
            let help = "name a matching pair; to move to a new key, use `eyaml rotate` or \
                        `eyaml recrypt`";
            return Err(Error::new(ErrorKind::WrongKey, error.help(help)));
        }
    }
    let envelopes = Vec::from_iter(values.iter().flat_map(|it| Envelope::parse(&it.bytes)));
    let is_foreign = |envelope| public.addressing(envelope) == Addressing::AnotherKey;
    if let Some(file) = &keys.subject.file
        && !envelopes.is_empty()
        && envelopes.iter().all(is_foreign)
    {
        let message = format!("its other values name a key other than {}", public.source());
        let warning = Diagnostic::new(message).at(Location::file(file));
        let console = keys.subject.console();
        console.warn_of(&warning.help("check the key with `eyaml verify -v`"));
    }
    Ok(())
}

/// Both were named by the user, or both lie in one folder under hiera-eyaml's names.
fn came_together(keys: &FileKeys, private: &PrivateKey, public: &PublicKey) -> bool {
    let mut named = keys.subject.options().private.iter();
    let private_origin = named
        .find(|it| it.value == *private.source())
        .map(|it| &it.origin);
    let in_folder = |source: &KeySource, half: super::Half| {
        let path = source.path().filter(|it| it.ends_with(half.file_name()))?;
        path.parent().map(Path::canonicalize)?.ok()
    };
    match (private_origin, keys.public_key_origin()) {
        (Some(private), Some(public)) => (*private == Origin::Flag) == (*public == Origin::Flag),
        (None, None) => {
            let folder = in_folder(private.source(), super::Half::Private);
            folder.is_some() && folder == in_folder(public.source(), super::Half::Public)
        }
        _ => false,
    }
}
