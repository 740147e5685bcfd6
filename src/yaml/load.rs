//! What a document means: types, duplicate keys, merges and key paths.

use indexmap::IndexMap;

use super::{Document, Entry, Error, KeyPath, Kind, NodeId, Problem, Segment, scalar};
use crate::base::source::Source;
use crate::base::value::Value;

/// What a scalar is to the data round it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Value,
    /// A hash key, or part of one.
    Key,
}

impl Document {
    /// The data under a node, with aliases and merges expanded.
    pub(crate) fn value(&self, id: NodeId) -> Value {
        let node = self.node(id);
        match &node.kind {
            Kind::Alias(target) => self.value(*target),
            Kind::Scalar { text, style } => scalar::resolve(text, *style, node.tag.as_deref())
                .unwrap_or_else(|_| Value::from(&**text)),
            Kind::List { items, .. } => {
                Value::List(items.iter().map(|&item| self.value(item)).collect())
            }
            Kind::Map { .. } => {
                let entries = self.entries(id).into_iter().flatten();
                let map = entries.map(|(key, entry)| (key, self.value(entry.value)));
                Value::Map(map.collect())
            }
        }
    }

    /// A node as a hash key: Hiera turns symbols into strings there.
    pub(crate) fn key(&self, id: NodeId) -> Value {
        match &self.value(id) {
            Value::Symbol(name) => Value::String(name.clone()),
            other => other.clone(),
        }
    }

    /// The entries of a map that Puppet sees: the last duplicate wins, and `<<` overrides
    /// whatever came before it. None if the node is not a map.
    pub(crate) fn entries(&self, id: NodeId) -> Option<IndexMap<Value, Entry>> {
        let Kind::Map { pairs, .. } = &self.node(self.follow(id)).kind else {
            return None;
        };
        let mut entries = IndexMap::with_capacity(pairs.len());
        for &pair in pairs {
            match self.merged_maps(pair) {
                Some(maps) => {
                    let inherited = maps.into_iter().rev().filter_map(|map| self.entries(map));
                    entries.extend(inherited.flatten());
                }
                None => {
                    entries.insert(self.key(pair.key), pair);
                }
            }
        }
        Some(entries)
    }

    /// One entry of a map, by a string or symbol key. It costs as much as [`Self::entries`].
    pub(crate) fn get(&self, map: NodeId, key: &str) -> Option<Entry> {
        self.entries(map)?.get(&Value::from(key)).copied()
    }

    /// The node that one step of a key path leads to, and its key if the parent is a map.
    pub(crate) fn child(&self, id: NodeId, segment: &Segment) -> Option<(Option<NodeId>, NodeId)> {
        if let (Some(items), Segment::Index(index)) = (self.items(id), segment) {
            return Some((None, *items.get(usize::try_from(*index).ok()?)?));
        }
        let entry = *self.entries(id)?.get(&segment.to_value())?;
        Some((Some(entry.key), entry.value))
    }

    pub(crate) fn find(&self, path: &KeyPath) -> Option<NodeId> {
        let step = |id, segment| Some(self.child(id, segment)?.1);
        path.segments().iter().try_fold(self.root()?, step)
    }

    /// The maps that a `<<` pair brings in, or None for any other pair.
    pub(crate) fn merged_maps(&self, pair: Entry) -> Option<Vec<NodeId>> {
        let forced_text = self.node(pair.key).tag.as_deref() == Some("tag:yaml.org,2002:str");
        if self.text(pair.key) != Some("<<") || forced_text {
            return None;
        }
        let maps = match &self.node(pair.value).kind {
            Kind::List { items, .. } => items.clone(),
            _ => vec![pair.value],
        };
        let is_map = |&id: &NodeId| matches!(self.node(self.follow(id)).kind, Kind::Map { .. });
        maps.iter().all(is_map).then_some(maps)
    }

    /// Visits each scalar once, where it is written and in the order of the text.
    pub(crate) fn visit_scalars(&self, mut visit: impl FnMut(NodeId, &KeyPath, Role)) {
        self.visit_leaves(|id, path, role| {
            if matches!(self.node(id).kind, Kind::Scalar { .. }) {
                visit(id, path, role);
            }
        });
    }

    /// The same, with each alias, `[]` and `{}` too.
    pub(crate) fn visit_leaves(&self, mut visit: impl FnMut(NodeId, &KeyPath, Role)) {
        if let Some(root) = self.root() {
            self.visit(root, &mut KeyPath::default(), Role::Value, &mut visit);
        }
    }

    fn visit(
        &self,
        id: NodeId,
        path: &mut KeyPath,
        role: Role,
        visit: &mut impl FnMut(NodeId, &KeyPath, Role),
    ) {
        match &self.node(id).kind {
            Kind::Alias(_) | Kind::Scalar { .. } => visit(id, path, role),
            Kind::List { items, .. } if items.is_empty() => visit(id, path, role),
            Kind::Map { pairs, .. } if pairs.is_empty() => visit(id, path, role),
            Kind::List { items, .. } => {
                for (index, &item) in (0..).zip(items) {
                    path.push(Segment::Index(index));
                    self.visit(item, path, role, visit);
                    path.pop();
                }
            }
            Kind::Map { pairs, .. } => {
                for &pair in pairs {
                    self.visit(pair.key, path, Role::Key, visit);
                    if let Some(maps) = self.merged_maps(pair) {
                        for map in maps {
                            self.visit(map, path, role, visit);
                        }
                    } else {
                        path.push(Segment::from_key(&self.key(pair.key)));
                        self.visit(pair.value, path, role, visit);
                        path.pop();
                    }
                }
            }
        }
    }

    /// Tells whether a node is part of the loaded data as a value, in place or through an
    /// alias. One that a duplicate key or a merge overrides is not.
    pub(crate) fn liveness(&self) -> impl Fn(NodeId) -> bool + use<> {
        let mut live = vec![false; self.nodes.len()];
        let mut pending = Vec::from_iter(self.root());
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut live[id.0 as usize], true) {
                continue;
            }
            match &self.node(id).kind {
                Kind::Scalar { .. } => {}
                Kind::Alias(target) => pending.push(*target),
                Kind::List { items, .. } => pending.extend(items),
                Kind::Map { .. } => {
                    let entries = self.entries(id).unwrap_or_default();
                    pending.extend(entries.values().map(|entry| entry.value));
                }
            }
        }
        move |id| live[id.0 as usize]
    }

    /// Whether a document that was read from this source has nothing that Puppet Server refuses.
    pub(crate) fn is_fit_for_server(&self, source: &Source) -> bool {
        self.check_types().is_ok() && super::jruby_objection(source, self).is_none()
    }

    /// Fails on what Puppet's safe loading forbids anywhere in a file.
    pub(super) fn check_types(&self) -> Result<(), Error> {
        for node in &self.nodes {
            let tag = node.tag.as_deref();
            let forbidden = match &node.kind {
                Kind::Scalar { text, .. } if tag.is_none() && scalar::is_surely_text(text) => None,
                Kind::Scalar { text, style } => scalar::resolve(text, *style, tag).err(),
                Kind::Map { .. } if tag.is_some_and(names_a_class) => Some(scalar::RUBY_OBJECT),
                _ => None,
            };
            if let Some(what) = forbidden {
                return Err(Error::new(node.span.start, Problem::Forbidden(what)));
            }
        }
        Ok(())
    }
}

fn names_a_class(tag: &str) -> bool {
    let name = tag
        .strip_prefix("tag:yaml.org,2002:")
        .or(tag.strip_prefix('!'));
    matches!(name, Some("set" | "omap"))
        || tag.starts_with("!ruby/") && !matches!(tag, "!ruby/object:Hash" | "!ruby/hash")
}
