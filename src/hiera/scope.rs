//! The variables that a node's lookups see.

use std::borrow::Cow;

use super::{Variable, Version};
use crate::base::value::{Map, Value};
use crate::yaml::Segment;

#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(crate) certname: String,
    /// The certificate's extensions, by short name.
    pub(crate) extensions: Map,
    pub(crate) environment: String,
    pub(crate) facts: Map,
    /// What site.pp or a classifier assigns at top scope, and qualified names such as `cls::x`.
    pub(crate) top: Map,
    /// Node and class scope, which `%{x}` sees and `%{::x}` does not.
    pub(crate) local: Map,
    /// The class that asks, which only a version 3 config can see.
    pub(crate) calling_class: Option<String>,
}

/// A dotted key went into a value that has no such parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a dotted name goes into a value that is not a hash")]
pub(crate) struct NotDiggable;

/// Where a lookup gets its variables.
pub(crate) trait Variables {
    /// A variable's value as a config of some version sees it, for a path or for data. None if
    /// the variable itself is undefined; a missing key inside it gives null.
    fn read(
        &self,
        variable: &Variable,
        version: Version,
        is_in_data: bool,
    ) -> Result<Option<Value>, NotDiggable>;
}

impl Variables for Scope {
    fn read(
        &self,
        variable: &Variable,
        version: Version,
        _: bool,
    ) -> Result<Option<Value>, NotDiggable> {
        self.value_of(variable, version)
    }
}

impl Scope {
    /// A node in `production` that sends no facts.
    pub(crate) fn new(certname: &str) -> Self {
        Self {
            certname: certname.into(),
            environment: "production".into(),
            ..Self::default()
        }
    }

    /// `$trusted`, which the certificate alone decides.
    pub(crate) fn trusted(&self) -> Value {
        let (hostname, domain) = match self.certname.split_once('.') {
            Some((hostname, domain)) => (hostname, domain.into()),
            None => (self.certname.as_str(), Value::Null),
        };
        record([
            ("authenticated", "remote".into()),
            ("certname", self.certname.as_str().into()),
            ("extensions", Value::Map(self.extensions.clone())),
            ("hostname", hostname.into()),
            ("domain", domain),
            ("external", Value::Map(Map::new())),
        ])
    }

    fn value_of(
        &self,
        variable: &Variable,
        version: Version,
    ) -> Result<Option<Value>, NotDiggable> {
        let mut keys = variable.keys.as_slice();
        let root = match (variable.name.as_str(), keys) {
            // Spares a copy of all the facts.
            ("facts", [first, rest @ ..]) => {
                keys = rest;
                let fact = self.facts.get(&first.to_value());
                Cow::Borrowed(fact.unwrap_or(&Value::Null))
            }
            _ => match self.root(variable, version) {
                Some(root) => root,
                None => return Ok(None),
            },
        };
        Ok(Some(dig(&root, keys)?.cloned().unwrap_or(Value::Null)))
    }

    fn root(&self, variable: &Variable, version: Version) -> Option<Cow<'_, Value>> {
        let name = Value::from(variable.name.as_str());
        let local = self.local.get(&name).filter(|_| !variable.top_scope);
        if let Some(value) = local.or_else(|| self.top.get(&name)) {
            return Some(Cow::Borrowed(value));
        }
        let environment = || self.environment.as_str().into();
        Some(Cow::Owned(match variable.name.as_str() {
            "facts" => Value::Map(self.facts.clone()),
            "trusted" => self.trusted(),
            "environment" => environment(),
            "server_facts" => record([("environment", environment())]),
            "title" | "name" => "main".into(),
            "module_name" => Value::Null,
            "calling_class" | "calling_class_path" | "calling_module"
                if version == Version::V3 && !variable.top_scope =>
            {
                let class = self.calling_class.as_deref();
                class.map_or(Value::Null, |class| match variable.name.as_str() {
                    "calling_class" => class.into(),
                    "calling_class_path" => class.replace("::", "/").into(),
                    _ => class.split("::").next().unwrap_or(class).into(),
                })
            }
            _ => return self.facts.get(&name).map(Cow::Borrowed),
        }))
    }
}

fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Map(Map::from(fields.map(|(name, value)| (name.into(), value))))
}

/// Follows the segments of a dotted key. None if one is missing.
pub(super) fn dig<'v>(
    mut value: &'v Value,
    keys: &[Segment],
) -> Result<Option<&'v Value>, NotDiggable> {
    for key in keys {
        let inner = match (value, key) {
            (Value::Null, _) => None,
            (Value::List(items), Segment::Index(index)) => {
                usize::try_from(*index).ok().and_then(|at| items.get(at))
            }
            (Value::Map(map), _) => map.get(&key.to_value()),
            _ => return Err(NotDiggable),
        };
        let Some(inner) = inner else {
            return Ok(None);
        };
        value = inner;
    }
    Ok(Some(value))
}
