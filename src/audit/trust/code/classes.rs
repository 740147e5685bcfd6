//! The repository's classes: which includes which, and which keys each asks Hiera for.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::manifests::{Written, canonical};
use crate::puppet::{Call, Definition, Expr, ExprKind, Parameter};

pub(super) const INCLUDE_FUNCTIONS: &[&str] = &["include", "contain", "require"];

#[derive(Debug, Default)]
pub(crate) struct Classes {
    definitions: BTreeMap<String, Written<Definition>>,
    /// For each class, those that declare it.
    declared_by: HashMap<String, Vec<String>>,
    /// For each key, the classes that call `lookup` on it.
    looked_up_by: HashMap<String, Vec<String>>,
    /// The classes that declare a class whose name is computed.
    choosers: Vec<String>,
}

impl Classes {
    pub(super) fn new(definitions: BTreeMap<String, Written<Definition>>) -> Self {
        let mut classes = Self::default();
        for (name, Written { item: class, .. }) in &definitions {
            if let Some(parent) = &class.parent {
                classes.note_declaration(name, parent);
            }
            let defaults = class.parameters.iter().flat_map(|each| &each.default);
            for code in defaults.chain(&class.body) {
                code.walk(&mut |expr| classes.note(name, expr));
            }
        }
        classes.definitions = definitions;
        classes
    }

    fn note(&mut self, class: &str, expr: &Expr) {
        match &expr.kind {
            ExprKind::Call(call) if call.name().is_some_and(|f| INCLUDE_FUNCTIONS.contains(&f)) => {
                (call.arguments.iter()).for_each(|names| self.note_declared(class, names));
            }
            ExprKind::Resource(kind, bodies) if kind.as_text() == Some("class") => {
                (bodies.iter()).for_each(|(title, _)| self.note_declared(class, title));
            }
            ExprKind::Call(call) => {
                if let Some(lookup) = LookupCall::read(call)
                    && let Some(key) = lookup.key.as_text()
                {
                    let root = key.split('.').next().unwrap_or(key).to_owned();

                    self.looked_up_by
                        .entry(root)
                        .or_default()
                        .push(class.into());
                }
            }
            _ => {}
        }
    }

    fn note_declared(&mut self, class: &str, names: &Expr) {
        match (&names.kind, names.as_text()) {
            (_, Some(name)) => self.note_declaration(class, name),
            (ExprKind::Array(items), _) => {
                items
                    .iter()
                    .for_each(|item| self.note_declared(class, item));
            }
            _ => self.choosers.push(class.to_owned()),
        }
    }

    fn note_declaration(&mut self, class: &str, declared: &str) {
        let declarers = self.declared_by.entry(canonical(declared)).or_default();
        declarers.push(class.to_owned());
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Written<Definition>> {
        self.definitions.get(name)
    }

    /// The class parameter that Puppet fills from a key, and the file that declares it.
    pub(crate) fn parameter(&self, key: &str) -> Option<Written<&Parameter>> {
        let (class, name) = key.rsplit_once("::")?;
        let Written { file, item: class } = self.get(class)?;
        let item = class.parameters.iter().find(|each| each.name == name)?;
        Some(Written { file: *file, item })
    }

    /// Each class parameter, with the key that fills it.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (String, Written<&Parameter>)> {
        self.definitions.iter().flat_map(|(name, class)| {
            let file = class.file;
            let parameters = class.item.parameters.iter();
            parameters.map(move |item| (format!("{name}::{}", item.name), Written { file, item }))
        })
    }

    /// Whether a class of the repository is seen to ask for the key.
    pub(crate) fn consumes(&self, key: &str) -> bool {
        self.parameter(key).is_some() || self.looked_up_by.contains_key(key)
    }

    /// The classes whose declaration leads to a lookup of the key. A class that is not in the
    /// repository is taken to ask for every key under its name.
    pub(crate) fn askers<'a>(&'a self, key: &'a str) -> HashSet<&'a str> {
        let owner = key.rsplit_once("::").map(|(class, _)| class);
        let owner =
            owner.filter(|class| self.get(class).is_none() || self.parameter(key).is_some());
        let callers = self.looked_up_by.get(key).into_iter().flatten();
        self.with_declarers(callers.map(String::as_str).chain(owner))
    }

    pub(super) fn choosers(&self) -> impl Iterator<Item = &str> {
        self.choosers.iter().map(String::as_str)
    }

    /// Some classes, and all that declare them, directly or not.
    pub(super) fn with_declarers<'a>(
        &'a self,
        classes: impl Iterator<Item = &'a str>,
    ) -> HashSet<&'a str> {
        let mut found = HashSet::new();
        let mut waiting: Vec<_> = classes.collect();
        while let Some(class) = waiting.pop() {
            if found.insert(class) {
                let declarers = self.declared_by.get(class).into_iter().flatten();
                waiting.extend(declarers.map(String::as_str));
            }
        }
        found
    }
}

/// The arguments of `lookup` or a `hiera` function, in whichever way they were passed.
pub(super) struct LookupCall<'a> {
    pub(super) key: &'a Expr,
    /// A strategy other than `first`.
    pub(super) merge: Option<&'a str>,
    pub(super) default: Option<&'a Expr>,
}

impl<'a> LookupCall<'a> {
    pub(super) fn read(call: &'a Call) -> Option<Self> {
        let argument = |position| call.arguments.get(position);
        let older = |merge| {
            let (key, default) = (argument(0)?, argument(1));
            Some(Self {
                key,
                merge,
                default,
            })
        };
        match call.name()? {
            "hiera" => return older(None),
            "hiera_array" | "hiera_include" => return older(Some("unique")),
            "hiera_hash" => return older(Some("hash")),
            "lookup" => {}
            _ => return None,
        }
        let option = |name| {
            call.arguments
                .iter()
                .take(2)
                .find_map(|hash| entry(hash, name))
        };
        let merge = argument(2).or(option("merge"));
        let merge = merge.and_then(|merge| entry(merge, "strategy").unwrap_or(merge).as_text());
        Some(Self {
            key: option("name").or(argument(0))?,
            merge: merge.filter(|&merge| merge != "first"),
            default: argument(3).or(option("default_value")),
        })
    }
}

fn entry<'a>(hash: &'a Expr, name: &str) -> Option<&'a Expr> {
    let ExprKind::Hash(pairs) = &hash.kind else {
        return None;
    };
    let pair = pairs.iter().find(|(key, _)| key.as_text() == Some(name));
    pair.map(|(_, value)| value)
}
