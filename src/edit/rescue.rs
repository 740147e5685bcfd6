//! Keeps work that could not be saved, encrypted.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::base::secret::Plaintext;
use crate::keys::keyring::Keyring;
use crate::token::{Ciphertext, Method};

/// The finished file, whose secrets are encrypted already. Returns what to tell the user.
pub(super) fn keep_result(file: &Path, stored: &[u8]) -> String {
    describe(keep(file, stored), |kept| {
        format!(
            "your version is kept, encrypted, in {kept}\n\
             help: compare the two and copy your changes across; `eyaml decrypt -e {kept}` shows its values"
        )
    })
}

/// The whole buffer as one value, since we can't tell which parts of it are secret.
pub(super) fn keep_buffer(file: &Path, buffer: &Plaintext, keyring: &Keyring) -> String {
    let kept = seal(buffer, keyring).and_then(|token| keep(file, token.to_string().as_bytes()));
    describe(kept, |kept| {
        format!(
            "your work is kept, encrypted, in {kept}\n\
             help: with the private key, go on with `eyaml edit {} --resume {kept}`, or read it with `eyaml decrypt -f {kept}`",
            quoted(file)
        )
    })
}

/// Prefers a key that this user can open, which the file's public key may not be.
pub(super) fn seal(buffer: &Plaintext, keyring: &Keyring) -> Option<Ciphertext> {
    let held = keyring.private_keys().unwrap_or_default();
    let to_own_key = || {
        let bytes = held.first()?.key.public_half()?.seal(buffer).ok()?;
        Some(Ciphertext {
            method: Method::Pkcs7,
            bytes,
        })
    };
    let is_pair = |public: &crate::keys::keyring::Public| {
        held.iter()
            .any(|private| private.key.fingerprint() == public.key.fingerprint())
    };
    let usual = |method: &Method| keyring.seal(method, buffer).ok();
    let own = if keyring.public_key().is_ok_and(is_pair) {
        usual(&Method::Pkcs7)
    } else {
        to_own_key()
    };
    own.or_else(|| usual(keyring.method()))
        .or_else(|| usual(&Method::Gpg))
}

fn keep(file: &Path, bytes: &[u8]) -> Option<PathBuf> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!("{}.unsaved-", String::from_iter(name.chars().take(48)));
    let beside = std::path::absolute(file)
        .ok()
        .and_then(|file| Some(file.parent()?.to_owned()));
    let folders = [beside, Some(std::env::temp_dir()), std::env::home_dir()];
    folders.into_iter().flatten().find_map(|folder| {
        let mut kept = tempfile::Builder::new()
            .prefix(&prefix)
            .tempfile_in(folder)
            .ok()?;
        kept.write_all(bytes)
            .and_then(|()| kept.as_file().sync_all())
            .ok()?;
        Some(kept.keep().ok()?.1)
    })
}

fn describe(kept: Option<PathBuf>, advice: impl FnOnce(&str) -> String) -> String {
    kept.map_or(
        "no encrypted copy of your work could be written either".into(),
        |kept| advice(&quoted(&kept)),
    )
}

fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}
