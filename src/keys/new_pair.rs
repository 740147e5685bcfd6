//! A new key pair, which stays in memory until the caller knows that it will be used.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Half, KeySource, Keys, PrivateKey, PublicKey};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::pkcs7::{self, Recipe};
use crate::sys::fs::{self, Destination, Mode};

pub(crate) struct NewPair {
    pub(crate) private: PrivateKey,
    pub(crate) public: PublicKey,
    private_path: PathBuf,
    public_path: PathBuf,
    unstored: Unstored,
}

enum Unstored {
    Nothing,
    Certificate,
    /// With the private key as PEM.
    Both(Plaintext),
}

/// What to do about a private key that is there already.
#[derive(Clone, Copy)]
pub(crate) enum Existing {
    Replace,
    Refuse,
}

impl NewPair {
    pub(crate) fn make(
        private_path: &Path,
        public_path: &Path,
        recipe: &Recipe,
        keys: &Keys,
    ) -> Result<Self, Diagnostic> {
        let pair = recipe.generate()?;
        let private = PrivateKey {
            key: Arc::new(pkcs7::PrivateKey::parse(pair.private.expose(), || None)?),
            source: KeySource::File(private_path.into()),
        };
        Ok(Self {
            private,
            public: keys.parse_public(public_path, &pair.certificate)?,
            private_path: private_path.into(),
            public_path: public_path.into(),
            unstored: Unstored::Both(pair.private),
        })
    }

    /// The pair in a folder, under hiera-eyaml's names. What the folder lacks is made.
    pub(crate) fn in_folder(
        folder: &Path,
        recipe: &Recipe,
        keys: &Keys,
    ) -> Result<Self, Diagnostic> {
        let [private_path, public_path] = Half::BOTH.map(|half| folder.join(half.file_name()));
        if !private_path.exists() && !public_path.exists() {
            return Self::make(&private_path, &public_path, recipe, keys);
        }
        if !private_path.exists() {
            return Err(Diagnostic::new(format!(
                "{} is missing, and the certificate beside it is of no use alone",
                private_path.display()
            ))
            .help("put the private key there, or name an empty folder"));
        }
        let private = keys.load_private(&KeySource::File(private_path.clone()))?;
        let (public, unstored) = if public_path.exists() {
            let source = KeySource::File(public_path.clone());
            (keys.load_public(&source)?, Unstored::Nothing)
        } else {
            // A run was killed between writing the two.
            let certificate = recipe.certify(&private.key)?;
            let public = keys.parse_public(&public_path, &certificate)?;
            (public, Unstored::Certificate)
        };
        if public.fingerprint() != private.fingerprint() {
            let message = format!("the two keys in {} are not a pair", folder.display());
            return Err(Diagnostic::new(message).help("name an empty folder to have a pair made"));
        }
        Ok(Self {
            private,
            public,
            private_path,
            public_path,
            unstored,
        })
    }

    pub(crate) fn private_path(&self) -> &Path {
        &self.private_path
    }

    pub(crate) fn is_made_here(&self) -> bool {
        matches!(self.unstored, Unstored::Both(_))
    }

    /// Both files are written in full before either replaces an old key.
    pub(crate) fn store(
        &self,
        existing: Existing,
        console: &dyn Console,
    ) -> Result<(), Diagnostic> {
        let destination = |path: &Path| {
            if let Some(folder) = fs::create_parent(path)? {
                console.note(&format!("Created key directory: {}", folder.display()));
            }
            Destination::new(path)
        };
        let pem = match &self.unstored {
            Unstored::Nothing => return Ok(()),
            Unstored::Certificate => {
                return Ok(destination(&self.public_path)?.write_new(self.public.stored())?);
            }
            Unstored::Both(pem) => pem,
        };
        let private = destination(&self.private_path)?;
        let public = destination(&self.public_path)?;
        if private.real_path() == public.real_path() {
            let message = "the private and the public key need two different files";
            return Err(Diagnostic::new(message));
        }
        let staged_private = private.prepare(pem.expose(), Mode::Private)?;
        let staged_public = public.prepare(self.public.stored(), Mode::Kept)?;
        // The private key goes first: a certificate with no private key would lose every secret
        // encrypted for it.
        match existing {
            Existing::Replace => private.commit(staged_private)?,
            Existing::Refuse => private.commit_new(staged_private)?,
        }
        Ok(public.commit(staged_public)?)
    }
}
