//! Computes terms for one node, and replays its lookups through the keyless engine.

use std::cell::RefCell;
use std::collections::HashMap;

use super::claims::Claims;
use super::manifests::{Manifests, canonical};
use super::operation::{Operation, is_true};
use super::scope::ScopeId;
use super::term::{Lookup, Term, TermId};
use super::{self as code, Program, Site};
use crate::base::value::Value;
use crate::hiera::{Hiera, Merge, Scope, Session};

pub(crate) struct Evaluator<'e> {
    hiera: &'e Hiera,
    manifests: &'e Manifests,
    program: &'e Program,
    node: &'e Claims,
    environment: &'e str,
    known: RefCell<HashMap<TermId, Option<Value>>>,
}

impl<'e> Evaluator<'e> {
    pub(crate) fn new(
        hiera: &'e Hiera,
        (manifests, program): (&'e Manifests, &'e Program),
        node: &'e Claims,
        environment: &'e str,
    ) -> Self {
        Self {
            hiera,
            manifests,
            program,
            node,
            environment,
            known: RefCell::default(),
        }
    }

    /// None if it cannot be worked out.
    pub(crate) fn value(&self, id: TermId) -> Option<Value> {
        match &self.program.terms[id] {
            Term::Constant(value) => return Some(value.clone()),
            Term::Fact(path) => return Some(self.node.fact(path)),
            Term::HasFact(name) => {
                return Some(Value::Bool(
                    self.node.facts.contains_key(&Value::from(&**name)),
                ));
            }
            _ => {}
        }
        if let Some(known) = self.known.borrow().get(&id) {
            return known.clone();
        }
        let value = self.compute(id);
        self.known.borrow_mut().insert(id, value.clone());
        value
    }

    fn holds(&self, id: TermId) -> Option<bool> {
        self.value(id).map(|value| is_true(&value))
    }

    fn compute(&self, id: TermId) -> Option<Value> {
        Some(match &self.program.terms[id] {
            Term::Certificate(path) => self.node.trusted(path)?,
            Term::Environment => self.environment.into(),
            Term::Matches(subject, pattern) => Value::Bool(match self.value(*subject)? {
                Value::String(text) => pattern.is_match(&text)?,
                _ => false,
            }),
            Term::Capture(subject, pattern, group) => match self.value(*subject)? {
                Value::String(text) => {
                    let groups = pattern.groups(&text)?.unwrap_or_default();
                    groups.into_iter().nth(*group).unwrap_or(Value::Null)
                }
                _ => Value::Null,
            },
            Term::Apply(Operation::And, tests) => Value::Bool(!self.any_is(false, tests)?),
            Term::Apply(Operation::Or, tests) => Value::Bool(self.any_is(true, tests)?),
            Term::Apply(operation, inputs) => {
                operation.apply_to(inputs.iter().map(|&id| self.value(id)))?
            }
            Term::First(tests) => {
                let ends_it = |&test: &TermId| self.holds(test) != Some(false);
                let position = tests.iter().position(ends_it);
                position.map_or(Some(true), |at| self.holds(tests[at]))?;
                Value::Integer(position.unwrap_or(tests.len()).try_into().ok()?)
            }
            Term::Taken(first, position) => Value::Bool(self.position(*first)? == *position),
            Term::Choice(first, values) => self.value(*values.get(self.position(*first)?)?)?,
            Term::Lookup(lookup) => self.look_up(lookup)?,
            _ => return None,
        })
    }

    /// One test with that outcome settles the matter, whatever is unknown about the others.
    fn any_is(&self, outcome: bool, tests: &[TermId]) -> Option<bool> {
        let mut all_known = true;
        for &test in tests {
            match self.holds(test) {
                Some(truth) if truth == outcome => return Some(true),
                truth => all_known &= truth.is_some(),
            }
        }
        all_known.then_some(false)
    }

    fn position(&self, first: TermId) -> Option<usize> {
        match self.value(first)? {
            Value::Integer(position) => position.try_into().ok(),
            _ => None,
        }
    }

    fn look_up(&self, lookup: &Lookup) -> Option<Value> {
        let key = self.value(lookup.key)?;
        let merge = lookup.merge.as_deref().and_then(strategy);
        let scope = self.hiera_scope(lookup.scope);
        let found = Session::new(self.hiera, &scope).lookup(key.as_str()?, merge.as_ref());
        match found.ok()? {
            Some(found) => found.secrets.is_empty().then_some(found.value),
            None => self.value(lookup.default),
        }
    }

    /// The first of the main manifest's ways to fail that this node is sure to take.
    pub(crate) fn failure(&self) -> Option<TermId> {
        self.failures().next()
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = TermId> {
        let blocks = self.program.blocks_for(self.node.certname());
        let failures = blocks.flat_map(|block| block.failures.iter().copied());
        failures.filter(|&failure| self.holds(failure) == Some(true))
    }

    /// The scope in which the code first asks for a key. For a key that it is not seen to ask
    /// for, the scope after the node's block.
    pub(crate) fn scope_for(&self, key: &str) -> ScopeId {
        let blocks = self.program.blocks_for(self.node.certname());
        let end = blocks
            .clone()
            .last()
            .map_or(self.program.top.end, |block| block.end);
        let sites = blocks.flat_map(|block| &block.sites);
        if sites.clone().all(|site| site.scope == end) {
            return end;
        }
        let askers = self.manifests.classes.askers(key);
        let names = |term| {
            let mut names = Vec::new();
            let value = self.value(term).unwrap_or(Value::Null);
            value.visit_strings(&mut |name| names.push(canonical(name)));
            names
        };
        let asks = |site: &&Site| match site.request {
            code::Request::Key(term) => {
                let asked = self.value(term);
                asked.is_some_and(|asked| {
                    asked.as_str().and_then(|k| k.split('.').next()) == Some(key)
                })
            }
            code::Request::Classes(term) => names(term).iter().any(|name| askers.contains(&**name)),
            code::Request::Parameters(term) => {
                let class = key.rsplit_once("::").map(|(class, _)| class);
                names(term).iter().any(|name| Some(&**name) == class)
            }
        };
        let mut reached = sites
            .filter(asks)
            .filter(|site| self.holds(site.guard) != Some(false));
        reached.next().map_or(end, |site| site.scope)
    }

    /// The node as Hiera sees it. A variable that cannot be worked out is empty.
    pub(crate) fn hiera_scope(&self, id: ScopeId) -> Scope {
        let mut scope = Scope {
            environment: self.environment.into(),
            facts: self.node.facts.clone(),
            ..self.node.certificate_scope()
        };
        for (reference, term) in self.program.assigned(id) {
            let home = if reference.top_scope {
                &mut scope.top
            } else {
                &mut scope.local
            };
            home.insert(
                Value::from(&*reference.name),
                self.value(term).unwrap_or(Value::Null),
            );
        }
        scope
    }
}

pub(crate) fn strategy(name: &str) -> Option<Merge> {
    Merge::parse(&name.into()).ok()
}
