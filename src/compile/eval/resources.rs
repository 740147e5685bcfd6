//! The resources declared so far.
//!
//! After `if $unknown { package { 'git': } }`, `Package[git]` is here with its guard, so
//! `defined(Package['git'])` is unknown outside the `if` and true inside it.

use std::collections::HashMap;
use std::sync::Arc;

use super::guards::Guards;
use super::scopes::ScopeId;
use crate::compile::catalog::Resource;
use crate::compile::code::Defined;
use crate::compile::logic;
use crate::compile::origin::Facts;
use crate::compile::value::Value;

#[derive(Clone)]
pub(super) struct Declared {
    /// Its attributes include those that are set to undef.
    pub(super) resource: Resource,
    pub(super) scope: ScopeId,
    pub(super) guards: Guards,
    /// The facts that decided that it is declared.
    pub(super) facts: Facts,
    /// For a defined type, its code.
    pub(super) definition: Option<Arc<Defined>>,
}

#[derive(Default)]
pub(super) struct Resources {
    all: Vec<Declared>,
    by_type: HashMap<Arc<str>, OfType>,
    /// How many have been looked at for a body to evaluate.
    pub(super) evaluated: usize,
}

/// Positions in the list of all resources.
#[derive(Default)]
struct OfType {
    all: Vec<usize>,
    by_title: HashMap<Value, Vec<usize>>,
    vaguely_titled: Vec<usize>,
}

impl Resources {
    pub(super) fn add(&mut self, declared: Declared) -> usize {
        let (position, resource) = (self.all.len(), &declared.resource);
        let of_type = self.by_type.entry(resource.type_name.clone()).or_default();
        of_type.all.push(position);
        of_type
            .by_title
            .entry(resource.title.clone())
            .or_default()
            .push(position);
        if !resource.title.is_known() {
            of_type.vaguely_titled.push(position);
        }
        self.all.push(declared);
        position
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Declared> {
        self.all.iter()
    }

    pub(super) fn get(&self, position: usize) -> Option<&Declared> {
        self.all.get(position)
    }

    pub(super) fn get_mut(&mut self, position: usize) -> Option<&mut Declared> {
        self.all.get_mut(position)
    }

    pub(super) fn of_type(&self, type_name: &str) -> &[usize] {
        self.by_type.get(type_name).map_or(&[], |it| &it.all)
    }

    /// The resources with just this title.
    pub(super) fn titled(&self, type_name: &str, title: &Value) -> &[usize] {
        let positions = self
            .by_type
            .get(type_name)
            .and_then(|it| it.by_title.get(title));
        positions.map_or(&[], Vec::as_slice)
    }

    /// The resources that a reference may mean, each with whether it surely does.
    pub(super) fn positions(&self, type_name: &str, title: &Value) -> Vec<(usize, bool)> {
        let Some(of_type) = self.by_type.get(type_name) else {
            return Vec::new();
        };
        let vague = if title.is_known() {
            &of_type.vaguely_titled
        } else {
            &of_type.all
        };
        let may_be = |&&position: &&usize| {
            self.get(position)
                .is_some_and(|it| logic::identical(&it.resource.title, title).is_none())
        };
        let same = self
            .titled(type_name, title)
            .iter()
            .map(|&position| (position, true));
        same.chain(
            vague
                .iter()
                .filter(may_be)
                .map(|&position| (position, false)),
        )
        .collect()
    }

    pub(super) fn matching(
        &self,
        type_name: &str,
        title: &Value,
    ) -> impl Iterator<Item = (&Declared, bool)> {
        let positions = self.positions(type_name, title).into_iter();
        positions.filter_map(|(position, is_it)| Some((self.get(position)?, is_it)))
    }

    /// Whether a resource is declared, given that the code under some guards runs.
    pub(super) fn is_declared(
        &self,
        type_name: &str,
        title: &Value,
        guards: &Guards,
    ) -> Option<bool> {
        let matching = self.matching(type_name, title);
        logic::any(
            matching
                .map(|(declared, is_it)| (is_it && guards.imply(&declared.guards)).then_some(true)),
        )
    }

    pub(super) fn into_list(self) -> Vec<Resource> {
        let finished = self.all.into_iter().map(|Declared { mut resource, .. }| {
            resource.attributes.retain(|it| !it.value.is_undef());
            resource
        });
        finished.collect()
    }
}
