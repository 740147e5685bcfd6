//! Secrets that a second key has through a YAML alias.
//!
//! With `shared: &pw ENC[...]` and `db::password: *pw`, a lookup of `db::password` gives the secret
//! that is written under `shared`.

use std::collections::{BTreeMap, HashMap};

use crate::access::data::{Data, FileId};
use crate::base::value::Value;

/// For each key with an alias, the file and the key under which the secret is written.
pub(super) struct Anchors<'d>(BTreeMap<&'d str, Vec<(FileId, &'d str)>>);

impl<'d> Anchors<'d> {
    pub(super) fn of(data: &'d Data) -> Self {
        let mut anchors = BTreeMap::<_, Vec<_>>::new();
        for (id, entry) in data.files.iter().enumerate() {
            let has = |byte| memchr::memchr(byte, entry.file.source().bytes()).is_some();
            if entry.secrets.is_empty() || !has(b'&') || !has(b'*') {
                continue;
            }
            // An anchor comes before its aliases.
            let file = entry.file.data();
            let mut keys = Vec::from_iter(file.keys.keys().map(String::as_str));
            keys.sort_by_cached_key(|key| file.key_span(key).map(|it| it.start));
            keys.sort_by_key(|key| !data.holders.get(key).is_some_and(|it| it.contains(&id)));
            let mut written_under = HashMap::new();
            for key in keys {
                let value = file.value(key).unwrap_or(Value::Null);
                value.visit_strings(&mut |text| {
                    if text.contains("ENC[") {
                        let first = *written_under.entry(text.to_owned()).or_insert(key);
                        if first != key {
                            anchors.entry(key).or_default().push((id, first));
                        }
                    }
                });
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
