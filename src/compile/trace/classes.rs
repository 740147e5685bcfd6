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
    /// The classes that compute the name of a class that they declare, or of a key.
    choosers: Vec<String>,
    /// For each variable, the classes that both assign it and call `lookup`, which then sees it.
    shadowed_by: HashMap<String, Vec<String>>,
}

impl Classes {
    pub(super) fn new(definitions: BTreeMap<String, Written<Definition>>) -> Self {
        let mut classes = Self::default();
        for (name, Written { item: class, .. }) in &definitions {
            if let Some(parent) = &class.parent {
                classes.note_declaration(name, parent);
            }
            let mut variables: Vec<_> = class.parameters.iter().map(|each| &each.name).collect();
            let mut calls_lookup = false;
            let defaults = class.parameters.iter().flat_map(|each| &each.default);
            for code in defaults.chain(&class.body) {
                code.walk(&mut |expr| {
                    calls_lookup |= classes.note(name, expr);
                    variables.extend(bound_names(expr));
                });
            }
            for variable in variables.into_iter().filter(|_| calls_lookup) {
                classes
                    .shadowed_by
                    .entry(variable.clone())
                    .or_default()
                    .push(name.clone());
            }
        }
        classes.definitions = definitions;
        classes
    }

    /// Notes what one expression of a class declares or looks up. True if it is a lookup.
    fn note(&mut self, class: &str, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Call(call) if call.name().is_some_and(|f| INCLUDE_FUNCTIONS.contains(&f)) => {
                for names in &call.arguments {
                    self.note_declared(class, names);
                }
            }
            ExprKind::Resource(kind, bodies) if kind.as_text() == Some("class") => {
                for (title, _) in bodies {
                    self.note_declared(class, title);
                }
            }
            ExprKind::Call(call) if let Some(lookup) = LookupCall::read(call) => {
                match lookup.key.as_text().and_then(|key| key.split('.').next()) {
                    Some(key) => self
                        .looked_up_by
                        .entry(key.into())
                        .or_default()
                        .push(class.into()),
                    None => self.choosers.push(class.into()),
                }
                return true;
            }
            _ => {}
        }
        false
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

    pub(super) fn shadowing(&self, variable: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.shadowed_by
            .get(variable)
            .into_iter()
            .flatten()
            .map(String::as_str)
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

/// The variables that an assignment sets, or that a call's lambda takes.
pub(crate) fn bound_names(expr: &Expr) -> Vec<&String> {
    let mut names = Vec::new();
    match &expr.kind {
        ExprKind::Assign(target, _) => target.walk(&mut |part| {
            if let ExprKind::Variable(name) = &part.kind {
                names.push(name);
            }
        }),
        ExprKind::Call(call) => {
            let parameters = call.lambda.iter().flat_map(|lambda| &lambda.parameters);
            names.extend(parameters.map(|parameter| &parameter.name));
        }
        _ => {}
    }
    names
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
