//! The two ends of a rotation: the old keys, and the new pair.

use std::path::{Path, PathBuf};

use super::RotateError;
use crate::base::console::Console;
use crate::keys::discovery::{KeyFinder, Repo};
use crate::keys::keyring::{self, Half, KeySource, Loaded, Private};
use crate::pkcs7::{Fingerprint, NewPair, PrivateKey, PublicKey, Recipe};
use crate::sys::fs;

pub(super) struct NewKeys {
    pub(super) private: Private,
    pub(super) public: PublicKey,
    /// The public key's file, as it is stored.
    pub(super) certificate: Vec<u8>,
    folder: PathBuf,
    missing: Missing,
}

/// What is still only in memory. Nothing is stored until every value is known to convert.
enum Missing {
    Nothing,
    Certificate,
    Both(NewPair),
}

impl NewKeys {
    pub(super) fn take_or_make(
        folder: &Path,
        recipe: &Recipe,
        keys: &KeyFinder,
    ) -> Result<Self, RotateError> {
        let [private_path, public_path] = Half::BOTH.map(|half| folder.join(half.file_name()));
        let source = KeySource::File(private_path.clone());
        let stored_private = || keys.store().private(&source).map_err(keyring::Error::from);
        let (private, certificate, missing) = match (private_path.exists(), public_path.exists()) {
            (true, true) => {
                keys.store()
                    .public(&KeySource::File(public_path.clone()))
                    .map_err(keyring::Error::from)?;
                (
                    stored_private()?,
                    fs::read(&public_path)?.encode().into_owned(),
                    Missing::Nothing,
                )
            }
            // A run was killed between writing the two.
            (true, false) => {
                let private = stored_private()?;
                let certificate = recipe.certify(&private.key)?;
                (private, certificate, Missing::Certificate)
            }
            (false, true) => return Err(RotateError::NoNewPrivateKey(private_path)),
            (false, false) => {
                let pair = recipe.generate()?;
                let key = PrivateKey::parse(pair.private.expose(), || None)?;
                (
                    Loaded { key, source }.into(),
                    pair.certificate.clone(),
                    Missing::Both(pair),
                )
            }
        };
        let public = PublicKey::parse(&certificate)?;
        if public.fingerprint() != private.key.fingerprint() {
            return Err(RotateError::NotAPair(folder.into()));
        }
        Ok(Self {
            private,
            public,
            certificate,
            folder: folder.into(),
            missing,
        })
    }

    pub(super) fn is_made_here(&self) -> bool {
        matches!(self.missing, Missing::Both(_))
    }

    pub(super) fn store(&self, console: &dyn Console) -> Result<(), RotateError> {
        let [private, public] = Half::BOTH.map(|half| self.folder.join(half.file_name()));
        fs::remove_prepared(&self.folder);
        match &self.missing {
            Missing::Nothing => Ok(()),
            Missing::Certificate => {
                Ok(fs::Destination::new(&public)?.write_new(&self.certificate)?)
            }
            Missing::Both(pair) => Ok(keyring::store_pair(
                pair,
                &private,
                &public,
                keyring::Existing::Refuse,
                console,
            )?),
        }
    }
}

/// The keys to move away from. Empty if the only key in sight is the new one.
pub(super) fn old_keys(
    repo: &Repo,
    new: Fingerprint,
    keys: &KeyFinder,
    console: &dyn Console,
) -> Result<Vec<Private>, RotateError> {
    let files = |paths: Vec<PathBuf>| {
        Vec::from_iter(
            paths
                .into_iter()
                .filter(|path| path.is_file())
                .map(KeySource::File),
        )
    };
    let of_levels = repo
        .decrypting_levels()
        .into_iter()
        .filter_map(|level| repo.locate(level, Half::Private, None));
    let given = Vec::from_iter(
        keys.options()
            .private
            .iter()
            .map(|chosen| chosen.source.clone()),
    );
    let is_given = !given.is_empty();
    let places = [
        given,
        files(vec![Path::new("./keys").join(Half::Private.file_name())]),
        files(of_levels.map(|located| located.path).collect()),
        files(vec![repo.default_key(Half::Private)]),
    ];
    let sources = places.into_iter().find(|sources| !sources.is_empty());
    let mut old = Vec::<Private>::new();
    for source in sources.ok_or(RotateError::NoOldKey)? {
        let loaded = keys
            .store()
            .private(&source)
            .map_err(keyring::Error::from)?;
        let fingerprint = loaded.key.fingerprint();
        if fingerprint != new && old.iter().all(|held| held.key.fingerprint() != fingerprint) {
            console.debug(&format!("Using {source} as the old private key"));
            old.push(loaded);
        }
    }
    if old.len() > 1 && !is_given {
        return Err(RotateError::SeveralOldKeys(
            Vec::from_iter(old.iter().map(|key| key.source.to_string())).join(", "),
        ));
    }
    Ok(old)
}
