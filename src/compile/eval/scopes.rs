//! Puppet's scopes: which variable a name means, and which resource defaults apply.
//!
//! In a lambda of `class db inherits db::params`, `$port` is sought in the lambda, in `db`, in
//! `db::params`, in the node block, at top scope, and last among the facts.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::guards::{Guards, Mark};
use super::{access, top_scope};
use crate::compile::catalog::Attribute;
use crate::compile::node::Node;
use crate::compile::origin::{Facts, Origin, Say};
use crate::compile::place::Place;
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{builtin, logic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ScopeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Top,
    Node,
    Class,
    DefinedType,
    /// A lambda's, a function's or a template's.
    Local,
}

#[derive(Clone, Debug)]
pub(super) struct Binding {
    pub(super) value: Value,
    /// False if only some of the ways through a branch assign it.
    pub(super) is_sure: bool,
    /// Where it is assigned. Kept only for a value that is not known.
    pub(super) place: Option<Place>,
}

impl Binding {
    pub(super) fn new(value: Value, is_sure: bool, place: Option<Place>) -> Self {
        Self {
            value,
            is_sure,
            place,
        }
    }
}

impl From<Value> for Binding {
    fn from(value: Value) -> Self {
        Self::new(value, true, None)
    }
}

pub(super) struct Scope {
    role: Role,
    variables: IndexMap<String, Binding>,
    /// The scope whose variables it sees.
    parent: Option<ScopeId>,
    /// The scope whose resource defaults and tags it takes.
    declarer: Option<ScopeId>,
    /// By the resource's type.
    pub(super) defaults: Vec<(Arc<str>, Attribute, Mark)>,
    pub(super) tags: Vec<Value>,
    /// For a class, the guard under which it was evaluated.
    pub(super) mark: Mark,
    /// What each of its variables is a part of, for a class whose code is not here, or a template
    /// whose arguments have unknown names.
    pub(super) unread: Option<Value>,
}

pub(super) struct Read {
    pub(super) value: Value,
    /// False if neither code nor a fact defines it.
    pub(super) is_defined: bool,
}

pub(super) struct Scopes {
    top: Scope,
    /// Each scope's id is its position plus one.
    others: Vec<Scope>,
    pub(super) classes: HashMap<String, ScopeId>,
    facts: Value,
    settings: Value,
}

impl Scope {
    fn new(role: Role, parent: Option<ScopeId>, declarer: Option<ScopeId>) -> Self {
        Self {
            role,
            variables: IndexMap::new(),
            parent,
            declarer,
            defaults: Vec::new(),
            tags: Vec::new(),
            mark: Mark::default(),
            unread: None,
        }
    }
}

impl Scopes {
    pub(super) const TOP: ScopeId = ScopeId(0);

    pub(super) fn new(node: &Node) -> Self {
        let facts = top_scope::facts(node);
        let mut top = Scope::new(Role::Top, None, None);
        top.tags.push("class".into());
        let variables = top_scope::variables(node, &facts);
        top.variables
            .extend(variables.map(|(name, value)| (name, value.into())));
        Self {
            top,
            others: Vec::new(),
            classes: HashMap::new(),
            facts,
            settings: Value::unknown(Shape::Hash, Origin::default()),
        }
    }

    pub(super) fn get(&self, id: ScopeId) -> &Scope {
        id.0.checked_sub(1)
            .and_then(|at| self.others.get(at))
            .unwrap_or(&self.top)
    }

    pub(super) fn get_mut(&mut self, id: ScopeId) -> &mut Scope {
        id.0.checked_sub(1)
            .and_then(|at| self.others.get_mut(at))
            .unwrap_or(&mut self.top)
    }

    pub(super) fn open(&mut self, role: Role, parent: ScopeId, declarer: ScopeId) -> ScopeId {
        self.others
            .push(Scope::new(role, Some(parent), Some(declarer)));
        ScopeId(self.others.len())
    }

    /// A scope for a class or a defined type, which sees the node block but not its declarer.
    /// Until it [ends](Self::end_class), it also sees the lambdas that the node block is in.
    pub(super) fn open_declared(&mut self, role: Role, from: ScopeId) -> ScopeId {
        let is_outer =
            |id: &ScopeId| matches!(self.get(self.home(*id)).role, Role::Node | Role::Top);
        let outer = self.lineage(from).find(is_outer).unwrap_or(Self::TOP);
        self.open(role, outer, self.home(from))
    }

    pub(super) fn end_class(&mut self, class: ScopeId) {
        let parent = self.get(class).parent.map(|parent| self.home(parent));
        self.get_mut(class).parent = parent;
    }

    /// Frees a local scope.
    pub(super) fn close(&mut self, id: ScopeId) {
        match id.0 == self.others.len() {
            true => drop(self.others.pop()),
            false => self.get_mut(id).variables = IndexMap::new(),
        }
    }

    pub(super) fn inherit(&mut self, class: ScopeId, parent: ScopeId) {
        let is_circular = self
            .lineage(parent)
            .chain(self.declarers(parent))
            .any(|id| id == class);
        if !is_circular {
            let scope = self.get_mut(class);
            (scope.parent, scope.declarer) = (Some(parent), Some(parent));
        }
    }

    fn lineage(&self, from: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(from), |&id| self.get(id).parent)
    }

    /// A scope, and those that it takes defaults and tags from.
    pub(super) fn declarers(&self, from: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(from), |&id| self.get(id).declarer)
    }

    /// The nearest scope that is not local.
    pub(super) fn home(&self, from: ScopeId) -> ScopeId {
        self.lineage(from)
            .find(|&id| self.get(id).role != Role::Local)
            .unwrap_or(Self::TOP)
    }

    /// The node block's scope if it is in view, and otherwise top scope.
    pub(super) fn global(&self, from: ScopeId) -> ScopeId {
        self.lineage(from)
            .find(|&id| self.get(id).role == Role::Node)
            .unwrap_or(Self::TOP)
    }

    /// The resource defaults of every scope.
    pub(super) fn defaults(&self) -> impl Iterator<Item = &Attribute> {
        let scopes = self.others.iter().chain([&self.top]);
        scopes.flat_map(|scope| scope.defaults.iter().map(|(_, default, _)| default))
    }

    pub(super) fn node_or_top(&self) -> ScopeId {
        let node = self
            .others
            .iter()
            .position(|scope| scope.role == Role::Node);
        node.map_or(Self::TOP, |position| ScopeId(position + 1))
    }

    pub(super) fn facts(&self) -> &Value {
        &self.facts
    }

    pub(super) fn has_fact(&self, name: &str) -> bool {
        matches!(self.facts.kind(), Kind::Hash(facts) if facts.field(name).is_some())
    }

    /// A variable as code in a scope names it: `x`, `::x` or `a::b::x`.
    pub(super) fn read(&self, from: ScopeId, written: &str, guards: &Guards) -> Read {
        let name = written.trim_start_matches("::");
        let found = match name.rsplit_once("::") {
            Some(("settings", setting)) if builtin::is_setting(setting) => {
                Some(self.settings.unknown_part(Some(&setting.into())))
            }
            Some((class, variable)) => self
                .of_class(class, variable, guards)
                .or_else(|| self.visible(Self::TOP, name)),
            None if name.len() < written.len() => self.visible(Self::TOP, name),
            None => self.visible(from, name),
        };
        if let Some(value) = found {
            return Read {
                value,
                is_defined: true,
            };
        }
        let is_sent = self.has_fact(name);
        let value = match name {
            _ if is_sent => access::element(&self.facts, &name.into()),
            "servername" | "serverip" | "serverversion" => {
                self.settings.unknown_part(Some(&name.into()))
            }
            // An honest node has no fact with such a name, even if we don't know its facts.
            _ if name.contains("::") => self.facts.part(&Value::default(), Some(&name.into())),
            _ => access::element(&self.facts, &name.into()),
        };
        Read {
            is_defined: is_sent || !value.is_undef(),
            value,
        }
    }

    fn visible(&self, from: ScopeId, name: &str) -> Option<Value> {
        let (mut of_template, mut of_class, mut bound) = (None, None, None);
        for scope in self.lineage(from).map(|id| self.get(id)) {
            bound = scope.variables.get(name).map(|it| it.value.clone());
            if bound.is_some() {
                break;
            }
            match scope.role {
                Role::Local => of_template = of_template.or(scope.unread.as_ref()),
                _ => of_class = of_class.or(scope.unread.as_ref()),
            }
        }
        let part = |whole: &Value| whole.unknown_part(Some(&name.into()));
        let outer = bound.or_else(|| of_class.filter(|_| !self.has_fact(name)).map(part));
        // A template's unknown arguments may hide any variable but those that Puppet reserves.
        match of_template {
            Some(arguments) if !matches!(name, "facts" | "trusted" | "server_facts") => {
                let outer = outer.unwrap_or_else(|| access::element(&self.facts, &name.into()));
                Some(logic::one_of([part(arguments), outer]))
            }
            _ => outer,
        }
    }

    fn of_class(&self, class: &str, name: &str, guards: &Guards) -> Option<Value> {
        let id = *self.classes.get(class)?;
        // A fact named `child::x` beats a variable that the class only inherits.
        if self.own(id, name).is_none() && self.has_fact(&format!("{class}::{name}")) {
            return None;
        }
        let mut scopes = self
            .lineage(id)
            .map(|id| self.get(id))
            .take_while(|scope| scope.role == Role::Class);
        let value = scopes.find_map(|scope| match scope.variables.get(name) {
            Some(binding) => Some(binding.value.clone()),
            None => Some(scope.unread.as_ref()?.unknown_part(Some(&name.into()))),
        })?;
        Some(match guards.holds(self.get(id).mark) {
            true => value,
            false => logic::one_of([value, Value::default()]),
        })
    }

    /// The variables in view below top scope, innermost last, and then those of top scope.
    pub(super) fn in_view(&self, from: ScopeId) -> [Vec<(&String, &Binding)>; 2] {
        let mut below = Vec::from_iter(self.lineage(from).filter(|&id| id != Self::TOP));
        below.reverse();
        let local = below.into_iter().flat_map(|id| &self.get(id).variables);
        [local.collect(), self.top.variables.iter().collect()]
    }

    /// The variables that `$class::name` can reach.
    pub(super) fn of_whole_class(
        &self,
        class: ScopeId,
    ) -> impl Iterator<Item = (&String, &Binding)> {
        let scopes = self.lineage(class).map(|id| self.get(id));
        scopes
            .take_while(|scope| scope.role == Role::Class)
            .flat_map(|scope| &scope.variables)
    }

    pub(super) fn own(&self, scope: ScopeId, name: &str) -> Option<&Binding> {
        self.get(scope).variables.get(name)
    }

    pub(super) fn bind(&mut self, scope: ScopeId, name: &str, binding: Binding) {
        self.get_mut(scope)
            .variables
            .insert(name.to_owned(), binding);
    }

    pub(super) fn count(&self, scope: ScopeId) -> usize {
        self.get(scope).variables.len()
    }

    /// Removes the variables that were assigned after the first `count`.
    pub(super) fn take_since(&mut self, scope: ScopeId, count: usize) -> IndexMap<String, Binding> {
        let variables = &mut self.get_mut(scope).variables;
        variables.split_off(count.min(variables.len()))
    }

    pub(super) fn credit_since(&mut self, scope: ScopeId, count: usize, facts: &Facts) {
        for binding in self.get_mut(scope).variables.values_mut().skip(count) {
            binding.value.origin.facts.add(facts, Say::Chose);
        }
    }
}
