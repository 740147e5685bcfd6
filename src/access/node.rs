//! A node as the search makes it up: a certificate, and the facts that it chooses to send.
//!
//! The proof that any node can claim the role `db` has no certname, no extension, and the facts
//! `{"role": "db"}`.

use std::collections::BTreeMap;

use crate::base::key_path::Segment;
use crate::base::value::{Map, Value};
use crate::hiera::Scope;

/// Stands for any node that the repository says nothing about.
pub(super) const STRANGER: &str = "any-node.example.com";

/// A harmless value, for a fact that must be present but match nothing.
pub(super) const OTHER: &str = "other";

/// As a key, this stands for any one element of an array.
pub(super) const ANY_ELEMENT: Value = Value::Null;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Node {
    /// None where any will do.
    pub(crate) certname: Option<String>,
    pub(crate) extensions: BTreeMap<String, String>,
    pub(crate) facts: Map,
    /// The certificate is a given one, which the search may not change.
    pub(super) is_settled: bool,
}

impl Node {
    pub(crate) fn name(&self) -> &str {
        self.certname.as_deref().unwrap_or(STRANGER)
    }

    /// The facts, nested as in a facts file.
    pub(crate) fn facts_json(&self) -> serde_json::Value {
        let facts = Value::Map(self.facts.clone()).expose_json();
        facts.unwrap_or_default()
    }

    pub(crate) fn is_any_node(&self) -> bool {
        self.certname.is_none() && self.extensions.is_empty()
    }

    /// The same certificate for good, with other facts.
    pub(super) fn sending(&self, facts: Map) -> Self {
        Self {
            certname: self.certname.clone(),
            extensions: self.extensions.clone(),
            facts,
            is_settled: true,
        }
    }

    pub(super) fn fact(&self, keys: &[Value]) -> &Value {
        let Some((name, keys)) = keys.split_first() else {
            return &Value::Null;
        };
        keys.iter()
            .fold(self.facts.get(name).unwrap_or(&Value::Null), element)
    }

    /// Whether it sends all that another node does.
    pub(super) fn has_facts_of(&self, other: &Self) -> bool {
        fn includes(all: &Map, some: &Map) -> bool {
            some.iter()
                .all(|(name, value)| match (all.get(name), value) {
                    (Some(Value::Map(all)), Value::Map(some)) => includes(all, some),
                    (mine, _) => mine == Some(value),
                })
        }
        includes(&self.facts, &other.facts)
    }

    /// Undef takes a fact away.
    pub(super) fn with_fact(&self, keys: &[Value], value: Value) -> Option<Self> {
        let mut node = self.clone();
        keys.first()?.as_str()?;
        match placed(Value::Map(node.facts), keys, value)? {
            Value::Map(facts) => node.facts = facts,
            _ => return None,
        }
        Some(node)
    }

    pub(super) fn extension_map(&self) -> Map {
        let pair =
            |(name, value): (&String, &String)| (Value::from(&**name), Value::from(&**value));
        self.extensions.iter().map(pair).collect()
    }

    /// What `$trusted` holds under some keys.
    pub(super) fn trusted(&self, keys: &[Value]) -> Value {
        let scope = Scope {
            extensions: self.extension_map(),
            ..Scope::new(self.name())
        };
        keys.iter().fold(&scope.trusted(), element).clone()
    }

    /// A node whose certificate has a value under some keys of `$trusted`.
    pub(super) fn with_trusted(&self, keys: &[Value], value: &str) -> Option<Self> {
        let keys: Option<Vec<_>> = keys.iter().map(Value::as_str).collect();
        let (host, domain) = self
            .name()
            .split_once('.')
            .unwrap_or((self.name(), "example.com"));
        let mut node = self.clone();
        match keys?.as_slice() {
            _ if self.is_settled || value.is_empty() || value.contains("..") => return None,
            ["extensions", name] => drop(node.extensions.insert((*name).into(), value.into())),
            _ if value.contains(['/', ' ', '%', '<']) => return None,
            // A pattern such as `/^web\d+\./` gives the start of a name.
            ["certname"] if value.ends_with('.') => {
                node.certname = Some(format!("{value}example.com"))
            }
            ["certname"] if value.starts_with('.') => {
                node.certname = Some(format!("{host}{value}"))
            }
            ["certname"] => node.certname = Some(value.into()),
            ["hostname"] => node.certname = Some(format!("{value}.{domain}")),
            ["domain"] => node.certname = Some(format!("{host}.{value}")),
            _ => return None,
        }
        Some(node)
    }

    /// Whether a file or one of its folders is named after the node.
    pub(super) fn owns(&self, file: &str) -> bool {
        let is_named = |part: &str| {
            let rest = part.strip_prefix(self.name());
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
        };
        self.certname.is_some() && file.split('/').any(is_named)
    }

    /// What an ordinary Debian machine of this name sends.
    pub(super) fn ordinary_facts(&self) -> Map {
        let name = self.name();
        let (host, domain) = name.split_once('.').unwrap_or((name, "example.com"));
        let facts = serde_json::json!({
            "clientcert": name, "fqdn": name, "hostname": host, "domain": domain,
            "kernel": "Linux", "osfamily": "Debian", "operatingsystem": "Debian",
            "operatingsystemrelease": "12.5", "operatingsystemmajrelease": "12",
            "puppetversion": "8.10.0", "ipaddress": "192.0.2.10",
            "networking": {"fqdn": name, "hostname": host, "domain": domain, "ip": "192.0.2.10"},
            "os": {
                "family": "Debian", "name": "Debian", "architecture": "amd64",
                "release": {"full": "12.5", "major": "12", "minor": "5"},
                "distro": {"codename": "bookworm", "id": "Debian"}, "selinux": {"enabled": false},
            },
            "processors": {"count": 2}, "memory": {"system": {"total_bytes": 4_294_967_296_u64}},
        });
        match Value::from(&facts) {
            Value::Map(facts) => facts,
            _ => Map::new(),
        }
    }
}

/// The segments of `facts.os.family` and the like, as the keys that [`element`] takes.
pub(super) fn as_keys(segments: &[Segment]) -> Vec<Value> {
    segments.iter().map(Segment::to_value).collect()
}

/// The part of a value under a key, or undef.
pub(super) fn element<'v>(value: &'v Value, key: &Value) -> &'v Value {
    let found = match (value, key) {
        (Value::Map(map), _) => map.get(key),
        (Value::List(items), Value::Null) => items.first(),
        (Value::List(items), &Value::Integer(at)) => {
            position(items.len(), at).and_then(|at| items.get(at))
        }
        _ => None,
    };
    found.unwrap_or(&Value::Null)
}

/// A negative index counts from the end.
fn position(length: usize, index: i128) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    match index < 0 {
        true => length.checked_sub(distance),
        false => Some(distance),
    }
}

/// `base` with a value put under some keys, making the hashes and arrays on the way.
pub(super) fn placed(base: Value, keys: &[Value], value: Value) -> Option<Value> {
    const LONGEST_ARRAY: u128 = 64;
    let Some((key, rest)) = keys.split_first() else {
        return Some(value);
    };
    let inner = placed(element(&base, key).clone(), rest, value)?;
    let index = match *key {
        Value::Integer(index) => Some(index),
        Value::Null => Some(0),
        _ => None,
    };
    Some(match (base, index) {
        (_, Some(index)) if index.unsigned_abs() > LONGEST_ARRAY => return None,
        (base, Some(index)) => {
            let mut items = match base {
                Value::List(items) => items,
                _ => Vec::new(),
            };
            while position(items.len(), index).is_none_or(|at| at >= items.len()) {
                items.push("x".into());
            }
            let at = position(items.len(), index)?;
            *items.get_mut(at)? = inner;
            Value::List(items)
        }
        (base, None) => {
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
