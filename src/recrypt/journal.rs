//! Records which files a run is putting under which key, until the run is complete.
//!
//! With only the new public key, a rerun could not otherwise tell a finished file from one under
//! some third key. The journal only ever excuses values that do not open. Nothing is written on
//! its word, so one that came with a clone can do no harm.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::transaction::Digest;
use crate::base::diagnostic::Diagnostic;
use crate::sys::fs;

pub(super) const NAME: &str = ".eyaml-journal";
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// From the journal's folder.
    path: String,
    /// Of the file once it is re-encrypted.
    sha256: String,
    /// The new key's fingerprint.
    key: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(default)]
    files: Vec<Entry>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum JournalError {
    #[error("it is damaged")]
    Damaged,
    #[error("it has format {0}, from a later version of eyaml")]
    Newer(u32),
}

pub(super) struct Journal {
    path: PathBuf,
    /// What earlier runs left.
    entries: indexmap::IndexSet<Entry>,
}

impl Journal {
    /// `folder` is canonical.
    pub(super) fn open(folder: &Path) -> Result<Self, Diagnostic> {
        let path = folder.join(NAME);
        let stored = fs::read_if_present(&path)?;
        let entries = stored.map(|source| parse(source.bytes())).transpose();
        let entries = entries.map_err(|error| {
            Diagnostic::new(format!("cannot read {}: {error}", path.display())).help(
                "delete it, and give the new private key too, with a second --pkcs7-private-key",
            )
        })?;
        let entries = entries.into_iter().flatten().collect();
        Ok(Self { path, entries })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn entry(&self, file: &Path, digest: Digest, key: &str) -> Entry {
        Entry {
            path: self.name_of(file),
            sha256: digest.to_string(),
            key: key.into(),
        }
    }

    pub(super) fn has(&self, entry: &Entry) -> bool {
        self.entries.contains(entry)
    }

    /// Whether a run to this key was interrupted.
    pub(super) fn is_for(&self, key: &str) -> bool {
        self.entries.iter().any(|entry| entry.key == key)
    }

    /// The journal while a run is renaming: the earlier entries and its own.
    pub(super) fn text_with(&self, new: impl Iterator<Item = Entry>) -> Vec<u8> {
        text(self.entries.iter().cloned().chain(new).collect())
    }

    /// The journal once these files are done. None if no other run's entry is left in it.
    pub(super) fn text_without(&self, done: &[PathBuf]) -> Option<Vec<u8>> {
        let folder = self.path.parent().filter(|_| !self.is_empty())?;
        let done = std::collections::HashSet::<String>::from_iter(
            done.iter().map(|file| self.name_of(file)),
        );
        let is_open =
            |entry: &&Entry| !done.contains(&entry.path) && folder.join(&entry.path).exists();
        let rest = Vec::from_iter(self.entries.iter().filter(is_open).cloned());
        (!rest.is_empty()).then(|| text(rest))
    }

    fn name_of(&self, file: &Path) -> String {
        let real = file.canonicalize().unwrap_or(file.into());
        fs::relative(&real, self.path.parent().unwrap_or(&self.path))
            .to_string_lossy()
            .into()
    }
}

fn text(files: Vec<Entry>) -> Vec<u8> {
    serde_json::to_vec_pretty(&Stored {
        format: FORMAT,
        files,
    })
    .unwrap_or_default()
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Entry>, JournalError> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    match serde_json::from_slice(bytes).or(Err(JournalError::Damaged))? {
        Header { format: FORMAT } => Ok(serde_json::from_slice::<Stored>(bytes)
            .or(Err(JournalError::Damaged))?
            .files),
        Header { format } => Err(JournalError::Newer(format)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users may hold a journal of this format, so it must always be read.
    #[test]
    fn format_1_is_read() {
        let stored =
            r#"{"format": 1, "files": [{"path": "a.eyaml", "sha256": "00ff", "key": "0123"}]}"#;
        let [entry] = &parse(stored.as_bytes()).unwrap()[..] else {
            panic!()
        };
        assert_eq!(
            [&entry.path, &entry.sha256, &entry.key],
            ["a.eyaml", "00ff", "0123"]
        );
        assert!(matches!(
            parse(br#"{"format": 2, "files": 0}"#),
            Err(JournalError::Newer(2))
        ));
    }
}
