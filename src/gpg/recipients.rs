//! Who a GPG value should be encrypted for.

use std::collections::BTreeSet;

use super::KeyId;
use crate::base::source::{BOM, Source};

pub(crate) const RECIPIENTS_FILE: &str = "hiera-eyaml-gpg.recipients";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Recipients {
    names: Vec<String>,
    /// The option or file that gave them.
    pub(crate) origin: String,
}

impl Recipients {
    pub(crate) fn from_list(list: &str, origin: &str) -> Self {
        Self::new(list.split(','), origin.into())
    }

    pub(crate) fn from_file(file: &Source) -> Self {
        let text = String::from_utf8_lossy(file.bytes().strip_prefix(BOM).unwrap_or(file.bytes()));
        Self::new(text.split(['\n', '\r']), file.path().display().to_string())
    }

    fn new<'a>(names: impl Iterator<Item = &'a str>, origin: String) -> Self {
        let names = names
            .map(str::trim)
            .filter(|name| !name.is_empty() && !name.starts_with('#'));
        let names = names.map(String::from).collect();
        Self { names, origin }
    }

    pub(crate) fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}

/// How the keys that can open a message differ from those that should.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Comparison {
    /// Recipients who can't open it.
    pub(crate) missing: Vec<String>,
    /// Keys that can, and belong to no recipient.
    pub(crate) extra: Vec<KeyId>,
    /// Recipients whose keys gpg does not have. While there are any, no key counts as extra.
    pub(crate) unknown: Vec<String>,
}

impl Comparison {
    /// `wanted` has each recipient's name and key ids.
    pub(crate) fn new(actual: &BTreeSet<KeyId>, wanted: &[(String, BTreeSet<KeyId>)]) -> Self {
        let mut comparison = Self::default();
        let mut unclaimed = actual.clone();
        for (name, ids) in wanted {
            // A name may be the very id or fingerprint that the message has.
            let by_id = name.trim_end_matches('!').as_bytes().last_chunk::<16>();
            let by_id = by_id.and_then(|hex| str::from_utf8(hex).ok()?.parse().ok());
            unclaimed.retain(|id| !ids.contains(id) && Some(*id) != by_id);
            if !ids.is_disjoint(actual) || by_id.is_some_and(|id| actual.contains(&id)) {
                continue;
            }
            let is_unknown = ids.is_empty() || actual.contains(&KeyId::HIDDEN);
            let list = if is_unknown {
                &mut comparison.unknown
            } else {
                &mut comparison.missing
            };
            list.push(name.clone());
        }
        if comparison.unknown.is_empty() {
            comparison.extra.extend(unclaimed);
        }
        comparison
    }

    pub(crate) fn agrees(&self) -> bool {
        *self == Self::default()
    }
}
