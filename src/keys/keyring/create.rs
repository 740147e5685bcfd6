//! Stores a new key pair.

use std::path::Path;

use crate::base::console::Console;
use crate::pkcs7::NewPair;
use crate::sys::fs::{self, Destination, Mode};

#[derive(Debug, thiserror::Error)]
pub(crate) enum CreateError {
    #[error("the private and the public key need two different files")]
    SameFile,
    #[error(transparent)]
    File(#[from] fs::Error),
}

/// What to do about a private key that is there already.
#[derive(Clone, Copy)]
pub(crate) enum Existing {
    Replace,
    Refuse,
}

/// Both files are written in full before either replaces an old key.
pub(crate) fn store_pair(
    pair: &NewPair,
    private: &Path,
    public: &Path,
    existing: Existing,
    console: &dyn Console,
) -> Result<(), CreateError> {
    let destination = |path: &Path| {
        if let Some(folder) = fs::create_parent(path)? {
            console.note(&format!("Created key directory: {}", folder.display()));
        }
        Destination::new(path)
    };
    let (private, public) = (destination(private)?, destination(public)?);
    if private.real_path() == public.real_path() {
        return Err(CreateError::SameFile);
    }
    let staged_private = private.prepare(pair.private.expose(), Mode::Private)?;
    let staged_public = public.prepare(&pair.certificate, Mode::Kept)?;
    // The private key goes first: a certificate with no private key would lose every secret
    // encrypted for it.
    match existing {
        Existing::Replace => private.commit(staged_private)?,
        Existing::Refuse => private.commit_new(staged_private)?,
    }
    Ok(public.commit(staged_public)?)
}
