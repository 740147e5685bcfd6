//! The variables that Hiera sees from the code being evaluated.
//!
//! In `class db { $zone = 'lab'  lookup('k') }`, `%{zone}` is `lab` and `%{::zone}` is the fact.

use std::cell::RefCell;

use crate::base::key_path::Segment;
use crate::base::value as base;
use crate::compile::catalog;
use crate::compile::data::to_data;
use crate::compile::eval::access;
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::guards::Guards;
use crate::compile::eval::scopes::{Binding, ScopeId, Scopes};
use crate::compile::value::{Kind, Value};
use crate::hiera::scope::{NotDiggable, Variables};
use crate::hiera::{self, Variable, Version};

pub(super) struct View<'v> {
    scopes: &'v Scopes,
    guards: &'v Guards,
    scope: ScopeId,
    /// The variables that have been put into data.
    pub(super) interpolated: RefCell<Vec<(Variable, Value)>>,
}

impl<'v> View<'v> {
    pub(super) fn new(scopes: &'v Scopes, guards: &'v Guards, scope: ScopeId) -> Self {
        Self {
            scopes,
            guards,
            scope,
            interpolated: RefCell::default(),
        }
    }

    pub(super) fn value(&self, variable: &Variable) -> Result<Value, NotDiggable> {
        let from = if variable.top_scope {
            Scopes::TOP
        } else {
            self.scope
        };
        let mut value = self.scopes.read(from, &variable.name, self.guards).value;
        for segment in &variable.keys {
            let key = match (value.kind(), segment) {
                (
                    Kind::Hash(_)
                    | Kind::Array(_)
                    | Kind::Undef
                    | Kind::Unknown(..)
                    | Kind::OneOf(_),
                    Segment::Index(index),
                ) => (*index).into(),
                (
                    Kind::Hash(_) | Kind::Undef | Kind::Unknown(..) | Kind::OneOf(_),
                    Segment::Key(key),
                ) => key.as_str().into(),
                _ => return Err(NotDiggable),
            };
            value = access::element(&value, &key);
        }
        Ok(value)
    }

    /// Whether a variable is `facts.NAME` for a fact that the node surely does not send. That is
    /// so for nearly every level in the audit's proofs.
    fn is_an_absent_fact(&self, variable: &Variable) -> bool {
        let is_local = !variable.top_scope && self.scopes.home(self.scope) != self.scope;
        match (
            &*variable.name,
            variable.keys.first(),
            self.scopes.facts().kind(),
        ) {
            ("facts", Some(Segment::Key(name)), Kind::Hash(facts)) if !is_local => {
                facts.keys_are_known() && facts.field(name).is_none()
            }
            _ => false,
        }
    }

    /// What version 3 alone defines.
    fn of_caller(&self, variable: &Variable) -> Option<Value> {
        let home = self.scopes.home(self.scope);
        let class = || {
            self.scopes
                .classes
                .iter()
                .find(|(_, id)| **id == home)
                .map(|(name, _)| name.as_str())
        };
        Some(match variable.name.as_str() {
            _ if variable.top_scope => return None,
            "calling_class" => class().map(Value::from).unwrap_or_default(),
            "calling_class_path" => class()
                .map(|it| it.replace("::", "/").into())
                .unwrap_or_default(),
            "calling_module" => {
                self.scopes
                    .read(self.scope, "module_name", self.guards)
                    .value
            }
            _ => return None,
        })
    }
}

impl Variables for View<'_> {
    fn read(
        &self,
        variable: &Variable,
        version: Version,
        is_in_data: bool,
    ) -> Result<Option<base::Value>, NotDiggable> {
        if !is_in_data && self.is_an_absent_fact(variable) {
            return Ok(Some(base::Value::Null));
        }
        let value = match self.of_caller(variable).filter(|_| version == Version::V3) {
            Some(value) => value,
            None => self.value(variable)?,
        };
        let data = to_data(&value);
        if is_in_data {
            self.interpolated
                .borrow_mut()
                .push((variable.clone(), value));
        }
        Ok(Some(data))
    }
}

/// The variables in view, for lookups that are made outside the compilation.
pub(in crate::compile::eval) fn scope(cx: &Compiler) -> catalog::Scope {
    const FROM_THE_NODE: [&str; 7] = [
        "facts",
        "trusted",
        "server_facts",
        "environment",
        "module_name",
        "title",
        "name",
    ];
    let node = cx.node;
    let mut known = hiera::Scope {
        extensions: node.extensions.clone(),
        environment: node.environment.clone(),
        facts: node.facts.clone(),
        ..hiera::Scope::new(&node.certname)
    };
    let mut unknown = Vec::new();
    let mut add = |into: &mut base::Map, name: String, binding: &Binding| {
        if binding.value.is_known() && binding.is_sure {
            into.insert(name.into(), to_data(&binding.value));
        } else {
            unknown.push((
                name,
                binding
                    .place
                    .clone()
                    .unwrap_or_else(|| cx.frame.file.clone()),
            ));
        }
    };
    let [local, top] = cx.scopes.in_view(cx.frame.scope);
    for (name, binding) in local {
        add(&mut known.local, name.clone(), binding);
    }
    for (name, binding) in top
        .into_iter()
        .filter(|(name, _)| !FROM_THE_NODE.contains(&name.as_str()))
    {
        add(&mut known.top, name.clone(), binding);
    }
    let mut classes = Vec::from_iter(&cx.scopes.classes);
    classes.sort_by_key(|(name, _)| *name);
    for (class, &id) in classes {
        let is_sure = cx.guards.holds(cx.scopes.get(id).mark);
        for (name, binding) in Vec::from_iter(cx.scopes.of_whole_class(id))
            .into_iter()
            .rev()
        {
            let is_inherited = cx.scopes.own(id, name).is_none();
            let name = format!("{class}::{name}");
            if is_inherited && cx.scopes.has_fact(&name) {
                continue;
            }
            let binding = Binding {
                is_sure: binding.is_sure && is_sure,
                ..binding.clone()
            };
            add(&mut known.top, name, &binding);
        }
    }
    if let Some(class) = cx
        .scopes
        .classes
        .iter()
        .find(|(_, id)| **id == cx.scopes.home(cx.frame.scope))
    {
        known.calling_class = Some(class.0.clone());
    }
    catalog::Scope { known, unknown }
}
