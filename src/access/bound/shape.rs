//! One form that a value can take.
//!
//! `{ 'user' => $facts['id'] }` is a hash whose keys are among 'user', and whose values are among
//! what the node sends as `id`.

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
    /// An array or a hash, whose keys and elements are among these.
    Many(Arc<Parts>),
    /// Anything, since the node or unknown code supplies it.
    Free,
    /// Anything that the certificate, the server or the repository supplies.
    Given,
}

impl Shape {
    /// A hash if there are `keys`, and otherwise any collection.
    pub(super) fn many(keys: Option<IndexSet<Self>>, others: IndexSet<Self>) -> Self {
        let (keys, others) = (keys.map(Vec::from_iter), Vec::from_iter(others));
        let mut hasher = DefaultHasher::new();
        (&keys, &others).hash(&mut hasher);
        Self::Many(Arc::new(Parts {
            digest: hasher.finish(),
            is_free: keys.iter().flatten().chain(&others).any(Self::is_free),
            keys,
            others,
        }))
    }

    /// The keys and the values, if it is surely a hash.
    pub(super) fn entries(&self) -> Option<(Vec<Self>, Vec<Self>)> {
        match self {
            Self::Known(Value::Map(map)) => {
                let known = |it: &Value| Self::Known(it.clone());
                Some(map.iter().map(|(key, it)| (known(key), known(it))).unzip())
            }
            Self::Many(parts) => Some((parts.keys.clone()?, parts.others.clone())),
            _ => None,
        }
    }

    /// What indexing it may give, apart from undef.
    pub(super) fn values(&self) -> Vec<Self> {
        self.entries().map_or_else(|| self.members(), |it| it.1)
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
            Self::Many(parts) => parts
                .keys
                .iter()
                .flatten()
                .chain(&parts.others)
                .cloned()
                .collect(),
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
    /// Only for what is surely a hash.
    keys: Option<Vec<Shape>>,
    others: Vec<Shape>,
}
