//! What a node presents to the server: its certificate, and the facts that it chooses to send.

use std::collections::BTreeMap;

use super::operation::element;
use crate::base::value::{Map, Value};
use crate::hiera::Scope;

/// Stands for any node that the repository says nothing about.
pub(crate) const STRANGER: &str = "any-node.example.com";

/// A harmless value, for a fact that must be present but match nothing.
pub(crate) const OTHER: &str = "other";

/// A node and its facts. As the proof of an exposure, it holds only what matters to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Claims {
    /// None where any certname will do.
    pub(crate) node: Option<String>,
    pub(crate) extensions: BTreeMap<String, String>,
    pub(crate) facts: Map,
    /// The certificate is a given one, to which a search may not add.
    pub(crate) is_settled: bool,
}

impl Claims {
    pub(crate) fn certname(&self) -> &str {
        self.node.as_deref().unwrap_or(STRANGER)
    }

    /// The facts, nested as in a facts file.
    pub(crate) fn facts_json(&self) -> serde_json::Value {
        let facts = Value::Map(self.facts.clone()).expose_json();
        facts.unwrap_or_default()
    }

    pub(crate) fn is_any_node(&self) -> bool {
        self.node.is_none() && self.extensions.is_empty()
    }

    /// The same certificate with no facts.
    pub(crate) fn certificate(&self) -> Self {
        Self {
            facts: Map::new(),
            ..self.clone()
        }
    }

    pub(crate) fn fact(&self, path: &[Value]) -> Value {
        match path.split_first() {
            None => Value::Map(self.facts.clone()),
            Some((name, keys)) => {
                let fact = self.facts.get(name).unwrap_or(&Value::Null);
                keys.iter().fold(fact, element).clone()
            }
        }
    }

    pub(crate) fn with_fact(&self, path: &[Value], value: Value) -> Option<Self> {
        let mut claims = self.clone();
        match (placed(Value::Map(claims.facts), path, value)?, path) {
            (Value::Map(facts), _) => claims.facts = facts,
            _ => return None,
        }
        Some(claims)
    }

    /// What `$trusted` holds under some keys. None where only the server knows.
    pub(crate) fn trusted(&self, path: &[Value]) -> Option<Value> {
        (path.first().and_then(Value::as_str) != Some("external")).then(|| {
            path.iter()
                .fold(&self.certificate_scope().trusted(), element)
                .clone()
        })
    }

    /// The node as Hiera sees it before it sends any fact.
    pub(crate) fn certificate_scope(&self) -> Scope {
        let pair =
            |(name, value): (&String, &String)| (Value::from(&**name), Value::from(&**value));
        Scope {
            extensions: self.extensions.iter().map(pair).collect(),
            ..Scope::new(self.certname())
        }
    }

    /// A node whose certificate has a value under some keys of `$trusted`.
    pub(crate) fn with_trusted(&self, path: &[Value], value: &str) -> Option<Self> {
        let keys: Option<Vec<_>> = path.iter().map(Value::as_str).collect();
        let (host, domain) = self.certname().split_once('.').unwrap_or_default();
        let mut claims = self.clone();
        match keys?.as_slice() {
            _ if self.is_settled || value.is_empty() => return None,
            ["extensions", name] => drop(claims.extensions.insert((*name).into(), value.into())),
            ["certname"] if self.node.is_none() => claims.node = Some(value.into()),
            ["hostname"] => claims.node = Some(format!("{value}.{domain}")),
            ["domain"] => claims.node = Some(format!("{host}.{value}")),
            _ => return None,
        }
        Some(claims)
    }
}

/// `base` with a value put under some keys, making the hashes and arrays on the way.
pub(crate) fn placed(base: Value, path: &[Value], value: Value) -> Option<Value> {
    const LONGEST_ARRAY: usize = 64;
    let Some((key, rest)) = path.split_first() else {
        return Some(value);
    };
    let inner = placed(element(&base, key).clone(), rest, value)?;
    Some(match (base, key) {
        (base, &Value::Integer(position)) => {
            let mut items = match base {
                Value::List(items) => items,
                _ => Vec::new(),
            };
            let from_start = usize::try_from(position).ok();
            let needed = usize::try_from(position.unsigned_abs()).ok()?;
            let needed = needed.saturating_add(from_start.map_or(0, |_| 1));
            if needed > LONGEST_ARRAY {
                return None;
            }
            items.resize(items.len().max(needed), "x".into());
            let at = from_start.unwrap_or(items.len() - needed);
            *items.get_mut(at)? = inner;
            Value::List(items)
        }
        (base, _) => {
            let mut map = match base {
                Value::Map(map) => map,
                _ => Map::new(),
            };
            match inner {
                Value::Null => map.shift_remove(key),
                _ => map.insert(key.clone(), inner),
            };
            Value::Map(map)
        }
    })
}
