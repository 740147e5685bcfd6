//! Secrets that a second key has through a YAML alias.
//!
//! With `shared: &pw ENC[...]` and `db::password: *pw`, a lookup of `db::password` gives the secret
//! that is written under `shared`.

use std::collections::BTreeMap;

use crate::access::data::{Data, FileId};

/// For each key with an alias, the file and the key under which the secret is written.
pub(super) struct Anchors<'d>(BTreeMap<&'d str, Vec<(FileId, &'d str)>>);

impl<'d> Anchors<'d> {
    pub(super) fn of(data: &'d Data) -> Self {
        let mut anchors = BTreeMap::<_, Vec<_>>::new();
        for (id, entry) in data.files.iter().enumerate() {
            for secret in &entry.secrets {
                let mut keys = secret.root_keys();
                let first = keys.next().unwrap_or_default();
                for alias in keys {
                    anchors.entry(alias).or_default().push((id, first));
                }
            }
        }
        Self(anchors)
    }

    /// The keys that have a secret through an alias.
    pub(super) fn keys(&self) -> impl Iterator<Item = &'d str> {
        self.0.keys().copied()
    }

    /// The keys whose secrets a key has, in one file or in any.
    pub(super) fn behind(&self, key: &str, file: Option<FileId>) -> impl Iterator<Item = &'d str> {
        let all = self.0.get(key).into_iter().flatten();
        let there = all.filter(move |(id, _)| file.is_none_or(|it| it == *id));
        there.map(|(_, anchor)| *anchor)
    }

    /// The keys that have the secrets of a key in a file.
    pub(super) fn aliases(&self, key: &str, file: FileId) -> impl Iterator<Item = &'d str> {
        let has_it = move |alias: &&str| self.behind(alias, Some(file)).any(|it| it == key);
        self.keys().filter(has_it)
    }
}
