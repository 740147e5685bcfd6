//! Finds the repository's eyaml key files. A private one is recognised, and never loaded.

use std::collections::HashSet;
use std::sync::Arc;

use super::Project;
use crate::base::lenient_base64;
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::hiera::File;
use crate::pkcs7::{Fingerprint, PublicKey};
use crate::sys::fs;

#[derive(Default)]
pub(super) struct KeyFiles {
    pub(super) private: Vec<Arc<File>>,
    pub(super) public: Vec<(Arc<File>, PublicKey)>,
}

impl KeyFiles {
    /// A repository may hold TLS and SSH keys too. A key is eyaml's if its name or hiera.yaml
    /// says so, or if it is the other half of such a key.
    pub(super) fn find(repo: &Project) -> Self {
        let options = repo.hiera.levels.iter().flat_map(|level| &level.options);
        let configured: HashSet<_> = options
            .filter(|option| option.name.starts_with("pkcs7_"))
            .filter_map(|option| option.value.as_str()?.rsplit('/').next())
            .collect();
        let (mut keys, mut unnamed) = (Self::default(), Vec::new());
        for file in &repo.contents().files {
            let path = file.name();
            let name = path.rsplit('/').next().unwrap_or_default();
            let is_named = configured.contains(name)
                || name.contains("pkcs7")
                || path.contains("eyaml") && !fs::is_yaml(file.path());
            let may_be_key = ["key", ".pem", "priv"]
                .iter()
                .any(|sign| name.contains(sign));
            let Some(bytes) = (is_named || may_be_key).then(|| read(file)).flatten() else {
                continue;
            };
            match private_der(bytes.expose()) {
                Some(_) if is_named => keys.private.push(file.clone()),
                Some(der) => unnamed.push((file, der)),
                None if is_named => {
                    let key = PublicKey::parse(bytes.expose()).ok();
                    keys.public.extend(key.map(|key| (file.clone(), key)));
                }
                None => {}
            }
        }
        for (file, der) in unnamed {
            let fingerprint = Fingerprint::of_private_der(der.expose());
            if keys
                .public
                .iter()
                .any(|(_, key)| Some(key.fingerprint()) == fingerprint)
            {
                keys.private.push(file.clone());
            }
        }
        keys
    }
}

fn read(file: &File) -> Option<Plaintext> {
    let is_regular = file.path().metadata().ok()?.is_file();
    is_regular.then(|| fs::read_named(file.path(), limits::KEY_FILE_BYTES).ok())?
}

/// The bytes of a private key in PEM or DER form. None for any other file.
fn private_der(stored: &[u8]) -> Option<Plaintext> {
    /// Less than the smallest RSA key takes, and more than a placeholder does.
    const LEAST_BYTES: usize = 256;
    // A sequence that starts with version 0, which no certificate or public key does.
    if let [0x30, 0x82, _, _, 2, 1, 0, ..] = stored {
        return Some(stored.into());
    }
    let utf16 = stored
        .contains(&0)
        .then(|| Source::new("", stored.to_vec()));
    let text = utf16.as_ref().map_or(stored, Source::bytes);
    let body =
        text.get(memchr::memmem::find(text, b"PRIVATE KEY-----")? + "PRIVATE KEY-----".len()..)?;
    let body = body.get(..memchr::memmem::find(body, b"-----END")?)?;
    (body.len() >= LEAST_BYTES).then(|| lenient_base64::decode(body.iter().copied()).into())
}
