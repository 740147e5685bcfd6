//! Reads the files whose values are to be re-encrypted.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::transaction::Digest;
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::source::Source;
use crate::git;
use crate::project::Selection;
use crate::sys::fs;
use crate::token::{self, Ciphertext, DefectKind, Place, Secret, SecretFile, Tag};
use crate::yaml::Document;

/// A larger file that is not data, such as a tarball, is not searched for tokens.
const LARGEST_OTHER_BYTES: u64 = 4 * 1024 * 1024;

/// A file with at least one token.
pub(super) struct Input {
    pub(super) source: Source,
    pub(super) digest: Digest,
    pub(super) secrets: Vec<Secret>,
    pub(super) is_yaml: bool,
}

impl Input {
    fn new(source: Source, secrets: Vec<Secret>, is_yaml: bool) -> Option<Self> {
        (!secrets.is_empty()).then(|| Self {
            digest: Digest::of(&source),
            source,
            secrets,
            is_yaml,
        })
    }

    /// Takes a file as plain text. None if it holds no token.
    pub(super) fn of_text(source: Source) -> Option<Self> {
        memchr::memmem::find(source.bytes(), b"ENC[")?;
        let file = SecretFile::with_document(&source, Ok(Document::default()));
        Self::new(source, file.secrets, false)
    }

    pub(super) fn ciphertexts(&self) -> impl Iterator<Item = Ciphertext> {
        let tokens = self.secrets.iter().map(|secret| &secret.token);
        tokens.map(|token| token.ciphertext(self.source.bytes()))
    }

    /// The PKCS7 values outside comments.
    pub(super) fn live_pkcs7(&self) -> impl Iterator<Item = Ciphertext> {
        let is_live = |it: &&Secret| it.place != Place::Comment && it.token.method == Tag::Pkcs7;
        let live = self.secrets.iter().filter(is_live);
        live.map(|secret| secret.token.ciphertext(self.source.bytes()))
    }
}

/// Fails if a path is not there, or a folder can't be listed.
pub(super) fn check(selection: &Selection, console: &dyn Console) -> Result<(), Diagnostics> {
    for pipe in &selection.skipped {
        console.warn(&format!("{}; skipping it", pipe.message));
    }
    Diagnostics::from_iter(selection.errors.iter().cloned()).into_result()
}

/// Reads data files, and fails on any that could not be re-encrypted in full.
pub(super) fn read_data(
    paths: &[PathBuf],
    console: &dyn Console,
) -> Result<Vec<Input>, Diagnostics> {
    let (mut errors, mut warnings) = (Diagnostics::default(), Diagnostics::default());
    let mut inputs = Vec::new();
    for (input, own_errors, own_warnings) in paths.par_iter().map(|it| read(it)).collect::<Vec<_>>()
    {
        inputs.extend(input);
        errors.append(own_errors);
        warnings.append(own_warnings);
    }
    console.warn_of_all(&warnings);
    if !errors.is_empty() {
        errors.advise("no file was changed");
    }
    errors.into_result().map(|()| inputs)
}

/// The file if it has a token, then its errors and its warnings.
fn read(path: &Path) -> (Option<Input>, Diagnostics, Diagnostics) {
    let (mut errors, mut warnings) = (Diagnostics::default(), Diagnostics::default());
    let source = match fs::read(path) {
        Ok(source) => source,
        Err(error) => return (None, error.into(), warnings),
    };
    if git::is_filtered(source.bytes()) {
        warnings.add_at(Location::file(path), git::Error::Filtered);
    }
    let file = SecretFile::of(&source);
    if let Err(error) = file.check_limits(&source) {
        return (None, error.into(), warnings);
    }
    for defect in token::defects(&source, &file) {
        match defect.kind {
            DefectKind::Conflict if file.secrets.is_empty() => warnings.add(&defect),
            DefectKind::Broken | DefectKind::Hidden | DefectKind::Conflict => errors.add(&defect),
            DefectKind::Placeholder | DefectKind::Marker => warnings.add(&defect),
        }
    }
    if let Err(error) = &file.document
        && !file.secrets.is_empty()
        && errors.is_empty()
    {
        let Diagnostic { at, message, help } = error.in_file(&source);
        let message = format!("{message}; treating the file as plain text");
        warnings.add(Diagnostic { at, message, help });
    }
    let input = Input::new(source, file.secrets, file.document.is_ok());
    (input, errors, warnings)
}

/// Reads whichever of some files that are not data, such as manifests and notes, hold a token.
pub(super) fn read_others(paths: &[PathBuf]) -> Vec<Input> {
    let read = |path: &PathBuf| Input::of_text(read_if_small(path)?);
    paths.par_iter().filter_map(read).collect()
}

pub(super) fn read_if_small(path: &Path) -> Option<Source> {
    if path.metadata().ok()?.len() > LARGEST_OTHER_BYTES {
        return None;
    }
    fs::read(path).ok()
}
