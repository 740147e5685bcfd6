//! Goes on with work that an earlier edit kept, without undoing what others did meanwhile.

use std::path::Path;
use std::time::SystemTime;

use indexmap::IndexMap;

use super::decrypted::DecryptedFile;
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::base::value::Value;
use crate::keys::FileKeys;
use crate::sys::fs;
use crate::token::{self, Ciphertext};
use crate::yaml::{Document, KeyPath, NodeId, Role};

/// Which version of the file an edit started from, if that is known. It is part of the kept file's
/// name, as in `db.eyaml.unsaved-3fa9c01d-x7GqLp`, so that the content is only the user's work.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Start(Option<String>);

impl Start {
    const LABEL: &str = ".unsaved-";

    pub(super) fn of(file: &Source) -> Self {
        let mut hasher = openssl::sha::Sha256::new();
        hasher.update(file.bytes());
        let [a, b, c, d, ..] = hasher.finish();
        Self(Some(format!("{:08x}", u32::from_be_bytes([a, b, c, d]))))
    }

    /// A kept file's name, without its random end.
    pub(super) fn prefix_for(&self, name: &str) -> String {
        match &self.0 {
            Some(digest) => format!("{name}{}{digest}-", Self::LABEL),
            None => format!("{name}{}", Self::LABEL),
        }
    }

    fn in_name(kept: &Path) -> Self {
        let name = kept.file_name().unwrap_or_default().to_string_lossy();
        let end = name.rsplit_once(Self::LABEL).map(|(_, end)| end);
        let parts = end.and_then(|end| end.split_once('-'));
        Self(parts.map(|(digest, _)| digest.into()))
    }
}

/// An earlier session's work.
pub(crate) struct KeptWork {
    pub(super) buffer: Plaintext,
    pub(super) start: Start,
    kept_at: Option<SystemTime>,
}

impl KeptWork {
    pub(crate) fn read(
        kept: &Path,
        keys: &FileKeys,
        console: &dyn Console,
    ) -> Result<Self, Diagnostics> {
        let source = fs::read(kept)?;
        let decrypted = DecryptedFile::new(&source, keys, |_| true);
        decrypted.require_all(console)?;
        // Decrypting any other file here would put its secrets in the buffer with no markers.
        let is_one_token = str::from_utf8(source.bytes())
            .ok()
            .and_then(token::sole_token)
            .is_some();
        let buffer = if is_one_token {
            decrypted.as_plain_text()
        } else {
            decrypted.as_markers(console)
        };
        Ok(Self {
            buffer,
            start: Start::in_name(kept),
            kept_at: modified(kept),
        })
    }

    /// The values in which saving `result` could undo someone else's change. Once the file has
    /// changed, such a value can't be told from one that the user changed, so both are listed.
    pub(super) fn doubts(
        &self,
        stored: &DecryptedFile<'_>,
        result: &Source,
        keys: &FileKeys,
    ) -> Diagnostics {
        let mut doubts = Diagnostics::default();
        if self.start == Start::of(stored.source) {
            return doubts;
        }
        let (Ok(old), Ok(new)) = (&stored.file.document, Document::read(result)) else {
            let doubt = Diagnostic::new("the file may have changed since this work was kept");
            doubts.add_at(Location::file(result.path()), doubt);
            return doubts;
        };
        let mut add = |message: &str, key: &KeyPath, line| {
            let at = Location {
                key: Some(key.clone()),
                ..Location::line(result.path(), line)
            };
            let help = "if someone changed it meanwhile, copy that change across in the editor; \
                        `eyaml get FILE KEY` shows the file's value";
            doubts.add_at(at, Diagnostic::new(message).help(help));
        };
        // With no record of the start, as for work that was renamed, the files' times must do.
        let has_changed = self.start.0.is_some() || modified(result.path()) > self.kept_at;
        let (before, after) = (values(old), values(&new));
        for (key, &id) in &before {
            let message = match after.get(key) {
                None => "the file has this value now, and the work that you resumed does not",
                Some(&own) if !has_changed || are_same((old, id), (&new, own), keys) => continue,
                Some(_) => "the file has another value here than the work that you resumed",
            };
            add(message, key, stored.source.line(old.node(id).span.start));
        }
        let added = after.keys().filter(|key| !before.contains_key(*key));
        for key in added.filter(|_| self.start.0.is_some()) {
            add(
                "the work that you resumed has this value, and the file does not",
                key,
                0,
            );
        }
        doubts
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

/// Of two with one key, the later counts.
fn values(document: &Document) -> IndexMap<KeyPath, NodeId> {
    let mut values = IndexMap::new();
    document.visit_leaves(|id, key, role| {
        if role == Role::Value {
            values.insert(key.clone(), id);
        }
    });
    values
}

/// A rotation changes each ciphertext, and no value.
fn are_same(old: (&Document, NodeId), new: (&Document, NodeId), keys: &FileKeys) -> bool {
    let [old, new] = [old, new].map(|(document, id)| document.value(id));
    let delivered = |value: &Value| {
        let open = |it: &Ciphertext| keys.open(it).map(|opened| opened.plaintext);
        token::deliver(value.as_str()?, open).ok()
    };
    old == new || delivered(&old).is_some_and(|it| Some(it) == delivered(&new))
}
