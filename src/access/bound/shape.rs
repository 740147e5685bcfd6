//! One form that a value can take.
//!
//! `{ 'user' => $facts['id'] }` is a hash that may have the key 'user', under which is whatever
//! the node sends as `id`.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use indexmap::IndexSet;

use super::text::{CERTNAME, FREE, GIVEN, WORD};
use crate::base::value::Value;

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Known(Value),
    /// Text in any case, perhaps with holes. See [`super::text`].
    Text(String),
    /// Whatever the node sends under these keys.
    Fact(Vec<Value>),
    /// Whatever `$trusted` holds under these keys.
    Trusted(Vec<Value>),
    ServerFacts,
    /// Beside other shapes: they may be inside a Sensitive.
    Wrapped,
    /// An array or a hash, whose keys and elements are among these.
    Many(Arc<Parts>),
    /// Anything, since the node or unknown code supplies it.
    Free,
    /// Anything that the certificate, the server or the repository supplies.
    Given,
}

impl Shape {
    /// Any collection of values that are among these.
    pub(super) fn many(members: impl IntoIterator<Item = Self>) -> Self {
        let members = IndexSet::<_>::from_iter(members);
        Self::of_parts(None, members.into_iter().collect())
    }

    /// A hash with some of these entries.
    pub(super) fn hash_of(entries: Vec<Entry>) -> Self {
        let all = entries
            .iter()
            .flat_map(|(keys, values)| keys.iter().chain(values));
        let members = IndexSet::<_>::from_iter(all.cloned());
        Self::of_parts(Some(entries), members.into_iter().collect())
    }

    fn of_parts(entries: Option<Vec<Entry>>, members: Vec<Self>) -> Self {
        let mut hasher = DefaultHasher::new();
        members.hash(&mut hasher);
        Self::Many(Arc::new(Parts {
            digest: hasher.finish(),
            is_free: members.iter().any(Self::is_free),
            is_loose: members.iter().all(Self::is_loose),
            has_any_case: members.iter().any(Self::has_any_case),
            entries,
            members,
        }))
    }

    /// What is left of it once it has been merged: any collection in it may have lost or gained parts.
    pub(super) fn loosened(&self) -> Self {
        let all = |shapes: &[Self]| Vec::from_iter(shapes.iter().map(Self::loosened));
        match self.entries() {
            _ if self.is_loose() => self.clone(),
            Some(entries) => Self::hash_of(Vec::from_iter(
                entries
                    .iter()
                    .map(|(keys, values)| (keys.clone(), all(values))),
            )),
            None => Self::many(all(&self.members())),
        }
    }

    pub(super) fn has_any_case(&self) -> bool {
        match self {
            Self::Many(parts) => parts.has_any_case,
            _ => matches!(self, Self::Text(_)),
        }
    }

    fn is_loose(&self) -> bool {
        match self {
            Self::Many(parts) => parts.is_loose,
            _ => !self.is_collection(),
        }
    }

    pub(super) fn is_a_hash(&self) -> bool {
        match self {
            Self::Many(parts) => parts.entries.is_some(),
            _ => matches!(self, Self::Known(Value::Map(_))),
        }
    }

    fn entries(&self) -> Option<Cow<'_, [Entry]>> {
        let known = |it: &Value| vec![Self::Known(it.clone())];
        match self {
            Self::Known(Value::Map(map)) => Some(
                map.iter()
                    .map(|(key, it)| (known(key), known(it)))
                    .collect(),
            ),
            Self::Many(parts) => parts.entries.as_deref().map(Cow::Borrowed),
            _ => None,
        }
    }

    /// A hash's keys, or else its members.
    pub(super) fn keys(&self) -> Vec<Self> {
        let keys = |entries: Cow<[Entry]>| entries.iter().flat_map(|it| it.0.clone()).collect();
        self.entries().map_or_else(|| self.members(), keys)
    }

    /// What indexing it with one key, or with any, may give, apart from undef.
    pub(super) fn values(&self, key: Option<&Value>) -> Vec<Self> {
        let may_be = |it: &Self| !matches!((it, key), (Self::Known(it), Some(key)) if it != key);
        let values = |entries: Cow<[Entry]>| {
            let fitting = entries.iter().filter(|(keys, _)| keys.iter().any(may_be));
            fitting.flat_map(|it| it.1.clone()).collect()
        };
        self.entries().map_or_else(|| self.members(), values)
    }

    /// Whether it may hold text of the node's own, or text that leaves a folder.
    pub(super) fn is_free(&self) -> bool {
        let mut climbs = false;
        match self {
            Self::Fact(_) | Self::Free => return true,
            Self::Text(text) => climbs = text.contains([FREE, WORD]) || text.contains(".."),
            Self::Known(value) => value.visit_strings(&mut |text| {
                climbs |= text.contains("../") || text == ".." || text.ends_with("/..");
            }),
            Self::Many(parts) => return parts.is_free,
            _ => {}
        }
        climbs
    }

    /// What interpolating it gives.
    pub(super) fn text(&self) -> String {
        match self {
            Self::Known(value) => value.interpolated_text().to_string(),
            Self::Text(text) => text.clone(),
            Self::Trusted(keys) if *keys == ["certname".into()] => CERTNAME.into(),
            _ if self.is_free() => FREE.into(),
            _ => GIVEN.into(),
        }
    }

    /// The keys and elements of a collection. Anything else stands for itself.
    pub(super) fn members(&self) -> Vec<Self> {
        match self {
            Self::Known(Value::List(items)) => items.iter().cloned().map(Self::Known).collect(),
            Self::Known(Value::Map(map)) => {
                let both = map.keys().chain(map.values());
                both.cloned().map(Self::Known).collect()
            }
            Self::Many(parts) => parts.members.clone(),
            Self::Fact(_) => vec![Self::Free],
            Self::Trusted(keys) if keys.len() == 2 || *keys == ["certname".into()] => {
                vec![self.clone()]
            }
            Self::Trusted(_) | Self::ServerFacts => vec![Self::Given],
            _ => vec![self.clone()],
        }
    }

    pub(super) fn is_collection(&self) -> bool {
        matches!(
            self,
            Self::Many(_) | Self::Known(Value::List(_) | Value::Map(_))
        )
    }
}

/// Unlike Puppet's `==`, this tells two orders of a hash apart, as `keys` and `each` do.
impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => are_identical(a, b),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Fact(a), Self::Fact(b)) | (Self::Trusted(a), Self::Trusted(b)) => a == b,
            (Self::Many(a), Self::Many(b)) => a == b,
            _ => discriminant(self) == discriminant(other),
        }
    }
}

impl Eq for Shape {}

impl Hash for Shape {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Known(Value::Map(map)) => (map.len(), map.keys().next()).hash(state),
            Self::Known(value) => value.hash(state),
            Self::Text(text) => text.hash(state),
            Self::Fact(keys) | Self::Trusted(keys) => keys.hash(state),
            Self::Many(parts) => parts.digest.hash(state),
            _ => discriminant(self).hash(state),
        }
    }
}

fn are_identical(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_identical(a, b))
        }
        (Value::Map(a), Value::Map(b)) => {
            let mut pairs = a.iter().zip(b);
            a.len() == b.len() && pairs.all(|(a, b)| a.0 == b.0 && are_identical(a.1, b.1))
        }
        _ => a == b,
    }
}

/// The parts of a collection. Nested ones are shared, so what is asked of them often is kept.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Parts {
    digest: u64,
    is_free: bool,
    is_loose: bool,
    has_any_case: bool,
    /// Only for what is surely a hash.
    entries: Option<Vec<Entry>>,
    members: Vec<Shape>,
}

/// What a key may be, and what its value may be.
pub(super) type Entry = (Vec<Shape>, Vec<Shape>);
