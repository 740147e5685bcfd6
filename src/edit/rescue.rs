//! Keeps work that could not be saved, encrypted.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::resume::Start;
use crate::base::console::Silent;
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::shell_word;
use crate::base::secret::Plaintext;
use crate::keys::{self, Existing, FileKeys, Keys, NewPair};
use crate::pkcs7::Recipe;
use crate::token::Ciphertext;

const NOT_KEPT: &str = "no encrypted copy of your work could be written either";

/// Keeps the finished file, whose secrets are encrypted already, and adds where to an error.
pub(super) fn keep_result(
    error: Diagnostic,
    file: &Path,
    start: &Start,
    stored: &[u8],
) -> Diagnostic {
    let Some(kept) = keep(file, start, stored).map(|kept| shell_word(kept.display())) else {
        return error.help(NOT_KEPT);
    };
    error
        .help(format!("your version is kept, encrypted, in {kept}"))
        .help(format!("compare the two and copy your changes across; `eyaml decrypt -e {kept}` shows its values"))
}

/// Keeps the whole buffer as one value, since we can't tell which parts of it are secret.
pub(super) fn keep_buffer(
    error: Diagnostic,
    file: &Path,
    start: &Start,
    buffer: Plaintext,
    file_keys: &FileKeys,
    keys: &Keys,
) -> Diagnostic {
    let sealed = file_keys
        .seal_for_self(&buffer)
        .or_else(|| seal_for_spare_key(&buffer, keys));
    let Some(kept) = sealed.and_then(|token| keep(file, start, token.to_string().as_bytes()))
    else {
        return error.help(NOT_KEPT);
    };
    let (file, kept) = (shell_word(file.display()), shell_word(kept.display()));
    error.help(format!("your work is kept, encrypted, in {kept}")).help(format!(
        "with the private key, go on with `eyaml edit {file} --resume {kept}`, or read it with `eyaml decrypt -f {kept}`"
    ))
}

/// Makes a key pair for a user whose only method has just failed, as a plugin may. `--resume`
/// finds it, since every key under `~/.eyaml/keys/` is at hand.
fn seal_for_spare_key(buffer: &Plaintext, keys: &Keys) -> Option<Ciphertext> {
    let recipe = Recipe::new(Recipe::DEFAULT_BITS, None, None).ok()?;
    let pair = NewPair::in_folder(&keys::home_folder()?.join("rescue"), &recipe, keys).ok()?;
    pair.store(Existing::Refuse, &Silent).ok()?;
    pair.public.seal(buffer).ok()
}

fn keep(file: &Path, start: &Start, bytes: &[u8]) -> Option<PathBuf> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let prefix = start.prefix_for(&String::from_iter(name.chars().take(48)));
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
