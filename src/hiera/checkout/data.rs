//! A data file's keys and secrets, and what Puppet would make of the file.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use indexmap::IndexMap;

use super::File;
use crate::base::source::{BOM, Encoding, Span};
use crate::base::value::{Map, Value};
use crate::sys::fs;
use crate::token::{Place, SecretFile};
use crate::yaml::{self, Document, Entry, Kind, NodeId, Problem};

/// A YAML file as its author meant it.
pub(crate) struct Data {
    pub(crate) inventory: SecretFile,
    /// The top-level keys that a lookup can name.
    pub(crate) keys: IndexMap<String, Entry>,
    pub(crate) fault: Option<Fault>,
    /// In a file with aliases, the places in `keys` of those whose value has each secret's scalar.
    holders: OnceLock<HashMap<NodeId, Vec<usize>>>,
}

/// Why Puppet would refuse a file, or read something else than was meant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Unreadable(String),
    #[error(transparent)]
    Yaml(yaml::Error),
    #[error("not valid JSON: the top level must be an object")]
    NotAnObject,
    #[error("the file starts with a byte-order mark, on which Puppet can fail or lose keys")]
    ByteOrderMark,
    #[error("the file does not hold a map of keys, so Puppet finds no data in it")]
    NotAMap,
}

impl Fault {
    pub(crate) fn offset(&self) -> usize {
        match self {
            Self::Yaml(error) => error.offset,
            _ => 0,
        }
    }

    /// Whether every lookup that opens the file fails, on every version of Puppet.
    pub(crate) fn is_fatal(&self) -> bool {
        !matches!(self, Self::ByteOrderMark | Self::NotAMap)
    }

    /// Whether it was we who could not read the file, which may suit Puppet well.
    pub(crate) fn is_ours(&self) -> bool {
        match self {
            Self::Unreadable(_) => true,
            Self::Yaml(error) => error.is_limit(),
            _ => false,
        }
    }

    pub(crate) fn help(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "make it a regular file that can be read, or remove it",
            Self::Yaml(error) if error.is_limit() => "split the file, or simplify it",
            Self::Yaml(error) => match error.problem {
                Problem::Utf16 | Problem::Bytes(_) => "save the file as UTF-8",
                Problem::Forbidden(_) => "put the value in quotes, and remove any Ruby tag",
                Problem::Json(_) => "correct the JSON",
                _ => "correct the YAML here or just above",
            },
            Self::NotAnObject => "correct the JSON",
            Self::ByteOrderMark => "save the file as UTF-8 without a byte-order mark",
            Self::NotAMap => "write the top level as `key: value` lines",
        }
    }
}

impl Data {
    pub(super) fn of(file: &File) -> Self {
        let source = file.source();
        let has_mark = source.encoding() == Encoding::Bytes && source.bytes().starts_with(BOM);
        let (document, mut fault) = match Document::load(source) {
            _ if has_mark => match Document::read(source) {
                Ok(document) => (Ok(document), Some(Fault::ByteOrderMark)),
                Err(error) => (Err(error.clone()), Some(Fault::Yaml(error))),
            },
            // The fault is what a level that reads it as YAML would find.
            loaded if fs::is_json(source.path()) => {
                (Document::read(source), loaded.err().map(Fault::Yaml))
            }
            Ok(document) => (Ok(document), None),
            Err(error) if error.is_limit() => (Err(error.clone()), Some(Fault::Yaml(error))),
            Err(error) => (Document::read(source), Some(Fault::Yaml(error))),
        };
        let mut keys = IndexMap::new();
        if let Ok(document) = &document
            && let Some(root) = document.root()
        {
            if let Some(entries) = document.entries(root) {
                let named = |(key, entry): (Value, Entry)| Some((key.as_str()?.to_owned(), entry));
                keys = entries.into_iter().filter_map(named).collect();
            } else if !matches!(document.value(root), Value::Null | Value::Bool(false)) {
                fault = fault.or(Some(Fault::NotAMap));
            }
        }
        let inventory = SecretFile::with_document(source, document);
        // A file with too many tokens is not an empty one.
        if let Err(error) = &inventory.document
            && error.is_limit()
        {
            fault = Some(Fault::Yaml(error.clone()));
            keys.clear();
        }
        let unreadable = file.unreadable().map(|why| Fault::Unreadable(why.into()));
        Self {
            inventory,
            keys,
            fault: unreadable.or(fault),
            holders: OnceLock::new(),
        }
    }

    /// The top-level keys whose values hold a secret, the one that it is written under first.
    /// A YAML alias gives it to others, and keeps it even if that one is set again.
    pub(super) fn keys_holding<'d>(&'d self, place: &'d Place) -> impl Iterator<Item = &'d str> {
        let holders = match place {
            Place::Value { node, .. } => self.holders.get_or_init(|| self.find_holders()).get(node),
            _ => None,
        };
        let names = holders.into_iter().flatten();
        let names = names.filter_map(|&it| Some(self.keys.get_index(it)?.0.as_str()));
        let written = place.key().and_then(|it| it.root_key());
        let first = written.filter(|key| holders.is_none() || names.clone().any(|it| it == *key));
        (first.into_iter()).chain(names.filter(move |it| Some(*it) != first))
    }

    fn find_holders(&self) -> HashMap<NodeId, Vec<usize>> {
        let has_aliases = |it: &&Document| {
            it.nodes()
                .any(|(_, node)| matches!(node.kind, Kind::Alias(_)))
        };
        let mut holders = HashMap::<_, Vec<_>>::new();
        let Some(document) = self.document().filter(has_aliases) else {
            return holders;
        };
        let secrets = self.inventory.secrets.iter();
        let secrets = HashSet::<_>::from_iter(secrets.filter_map(|it| match it.place {
            Place::Value { node, .. } => Some(node),
            _ => None,
        }));
        for (position, entry) in self.keys.values().enumerate() {
            let (mut seen, mut waiting) = (HashSet::new(), vec![entry.value]);
            while let Some(id) = waiting.pop() {
                match &document.node(id).kind {
                    _ if !seen.insert(id) => {}
                    _ if secrets.contains(&id) => holders.entry(id).or_default().push(position),
                    Kind::Scalar { .. } => {}
                    Kind::Alias(target) => waiting.push(*target),
                    Kind::List { items, .. } => waiting.extend(items),
                    Kind::Map { .. } => {
                        let entries = document.entries(id).unwrap_or_default();
                        waiting.extend(entries.values().map(|it| it.value));
                    }
                }
            }
        }
        holders
    }

    pub(crate) fn document(&self) -> Option<&Document> {
        self.inventory.document.as_ref().ok()
    }

    /// Where a top-level key is written.
    pub(crate) fn key_span(&self, key: &str) -> Option<Span> {
        Some(self.document()?.node(self.keys.get(key)?.key).span)
    }

    /// A top-level key's value, neither decrypted nor interpolated.
    pub(crate) fn value(&self, key: &str) -> Option<Value> {
        Some(self.document()?.value(self.keys.get(key)?.value))
    }
}

pub(super) fn read_json(file: &File) -> Result<Map, Fault> {
    if let Some(why) = file.unreadable() {
        return Err(Fault::Unreadable(why.into()));
    }
    let document = Document::load_json(file.source()).map_err(Fault::Yaml)?;
    match document.root().map(|root| document.value(root)) {
        Some(Value::Map(map)) => Ok(map),
        _ => Err(Fault::NotAnObject),
    }
}
