//! Which bodies may run, and which calls may lead to each.
//!
//! `include role::db` leads to the class of that name. `include "role::${x}"` leads to each class
//! that the bound finds it can name. Any class of the repository may run, since a classifier can
//! declare it, but an installed module's only if something leads to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;

use super::{BodyId, Kind, Outline, Point, TermId};
use crate::base::value::Value;
use crate::compile::canonical;

#[derive(Debug, Default)]
pub(in crate::access) struct Graph {
    pub(in crate::access) live: BTreeSet<BodyId>,
    callers: HashMap<BodyId, IndexSet<TermId>>,
    targets: HashMap<TermId, Vec<BodyId>>,
    /// The calls in live bodies whose names are computed.
    pub(in crate::access) computed: Vec<TermId>,
    /// The bodies that no call names outright, and that are taken to be the classifier's.
    roots: HashSet<BodyId>,
}

impl Graph {
    /// `has_data` says whether Hiera sets a key, which suggests that its class is in use.
    pub(in crate::access) fn of(outline: &Outline, has_data: impl Fn(&str) -> bool) -> Self {
        let mut graph = Self::default();
        for body in outline.bodies() {
            if !outline[body].is_installed && outline[body].kind != Kind::Lambda {
                graph.enliven(outline, body);
            }
        }
        for (key, parameter) in &outline.class_parameters {
            if has_data(key) {
                graph.enliven(outline, outline[*parameter].at.body);
            }
        }
        let is_root = |body: &BodyId| {
            (outline[*body].kind == Kind::Class || outline[*body].name.contains('/'))
                && !graph.callers.contains_key(body)
        };
        graph.roots = graph.live.iter().copied().filter(is_root).collect();
        graph
    }

    fn enliven(&mut self, outline: &Outline, body: BodyId) {
        let mut waiting = vec![body];
        while let Some(body) = waiting.pop() {
            if !self.live.insert(body) {
                continue;
            }
            for &id in &outline[body].calls {
                let Some(names) = literal_names(outline, id) else {
                    self.computed.push(id);
                    continue;
                };
                for target in names.iter().flat_map(|name| bodies_for(outline, id, name)) {
                    self.link(id, target);
                    waiting.push(target);
                }
            }
        }
    }

    fn link(&mut self, call: TermId, target: BodyId) -> bool {
        let is_new = self.callers.entry(target).or_default().insert(call);
        if is_new {
            self.targets.entry(call).or_default().push(target);
        }
        is_new
    }

    /// Adds a body that a computed name can be. True if that is news.
    pub(in crate::access) fn add(&mut self, outline: &Outline, call: TermId, to: BodyId) -> bool {
        self.enliven(outline, to);
        self.link(call, to)
    }

    pub(in crate::access) fn callers(&self, body: BodyId) -> impl Iterator<Item = TermId> {
        self.callers.get(&body).into_iter().flatten().copied()
    }

    pub(in crate::access) fn targets(&self, call: TermId) -> &[BodyId] {
        self.targets.get(&call).map_or(&[], Vec::as_slice)
    }

    pub(in crate::access) fn is_root(&self, body: BodyId) -> bool {
        self.roots.contains(&body)
    }

    /// The moments at which a body may be started.
    pub(super) fn starts(&self, outline: &Outline, body: BodyId) -> Vec<Point> {
        let declares = |id: &TermId| outline.call(*id).is_some_and(|call| !call.amends);
        let calls = self.callers(body).filter(declares);
        let mut starts = Vec::from_iter(calls.map(|id| outline[id].at));
        if self.is_root(body) || starts.is_empty() {
            starts.push(BodyId::CLASSIFIER.end());
        }
        starts
    }
}

/// The names in a call, if they are written out.
pub(in crate::access) fn literal_names(outline: &Outline, call: TermId) -> Option<Vec<String>> {
    let mut names = Vec::new();
    let value: &Value = outline.known(outline.call(call)?.name)?;
    value.visit_strings(&mut |name| names.push(name.to_owned()));
    Some(names)
}

/// The bodies that a call runs if it has a certain name.
pub(in crate::access) fn bodies_for(outline: &Outline, call: TermId, name: &str) -> Vec<BodyId> {
    match outline.call(call).map(|call| call.kind) {
        Some(Kind::Function) => [Kind::Function, Kind::Ruby]
            .map(|kind| outline.named(kind, name))
            .concat(),
        Some(Kind::Epp) => [name.to_owned(), format!("{name}.epp")]
            .map(|name| outline.named(Kind::Epp, &name))
            .concat(),
        Some(Kind::Ruby) => outline.named(Kind::Ruby, name).to_vec(),
        Some(kind) => outline
            .named(kind, canonical(name).trim_start_matches('@'))
            .to_vec(),
        None => Vec::new(),
    }
}
