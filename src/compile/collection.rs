//! The shared contents of arrays and hashes.
//!
//! Each keeps a summary of what is in it, so that asking `[$a, $b]` for its secrets costs nothing
//! when neither has any, and so that `[$a, $a]` weighs twice `$a` though it takes no more memory.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::origin::{Facts, Secrets};
use super::value::Value;

#[derive(Clone, Copy, Debug)]
pub(super) struct Summary {
    /// Roughly the bytes that a copy would take.
    pub(super) weight: usize,
    pub(super) depth: usize,
    pub(super) is_known: bool,
    pub(super) has_secrets: bool,
    pub(super) has_facts: bool,
}

impl Summary {
    pub(super) fn leaf(bytes: usize) -> Self {
        Self {
            weight: bytes + size_of::<Value>(),
            depth: 0,
            is_known: true,
            has_secrets: false,
            has_facts: false,
        }
    }

    fn of<'v>(values: impl Iterator<Item = &'v Value>) -> Self {
        values
            .map(Value::summary)
            .fold(Self::leaf(0), |all, one| Self {
                weight: all.weight.saturating_add(one.weight),
                depth: all.depth.max(one.depth + 1),
                is_known: all.is_known && one.is_known,
                has_secrets: all.has_secrets || one.has_secrets,
                has_facts: all.has_facts || one.has_facts,
            })
    }
}

/// What the children carry, gathered when first asked for, so that a collection is walked once.
#[derive(Debug, Default)]
pub(super) struct Origins {
    pub(super) secrets: OnceLock<Secrets>,
    pub(super) facts: OnceLock<Facts>,
}

#[derive(Clone, Debug)]
pub(crate) struct Items(Arc<(Vec<Value>, Summary, Origins)>);

impl Items {
    pub(super) fn origins(&self) -> &Origins {
        &self.0.2
    }

    pub(super) fn summary(&self) -> Summary {
        self.0.1
    }
}

impl Deref for Items {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.0
    }
}

impl FromIterator<Value> for Items {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        let items = Vec::from_iter(items);
        let summary = Summary::of(items.iter());
        Self(Arc::new((items, summary, Origins::default())))
    }
}

impl PartialEq for Items {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

/// A key that is wholly unknown stands for any number of entries, or none.
#[derive(Clone, Debug)]
pub(crate) struct Entries(Arc<Table>);

#[derive(Debug)]
struct Table {
    map: IndexMap<Value, Value>,
    summary: Summary,
    origins: Origins,
    keys_are_known: bool,
}

impl Entries {
    pub(super) fn origins(&self) -> &Origins {
        &self.0.origins
    }

    pub(super) fn summary(&self) -> Summary {
        self.0.summary
    }

    pub(super) fn keys_are_known(&self) -> bool {
        self.0.keys_are_known
    }

    /// Whether the number of entries is unknown.
    pub(super) fn is_open(&self) -> bool {
        !self.keys_are_known() && self.keys().any(Value::is_open)
    }

    pub(super) fn field(&self, name: &str) -> Option<&Value> {
        self.get(&Value::from(name))
    }
}

impl Deref for Entries {
    type Target = IndexMap<Value, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0.map
    }
}

impl FromIterator<(Value, Value)> for Entries {
    fn from_iter<I: IntoIterator<Item = (Value, Value)>>(entries: I) -> Self {
        let map = IndexMap::<Value, Value>::from_iter(entries);
        Self(Arc::new(Table {
            summary: Summary::of(map.keys().chain(map.values())),
            keys_are_known: map.keys().all(Value::is_known),
            origins: Origins::default(),
            map,
        }))
    }
}

impl PartialEq for Entries {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}
