//! Variables while a manifest is traced, and the scopes that Hiera sees of them.

use std::collections::BTreeMap;

use super::Place;
use super::term::{TermId, Terms};
use crate::base::value::Value;

/// A variable as Hiera's `%{...}` names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reference {
    pub(crate) name: String,
    /// Written with `::`, and so blind to node scope.
    pub(crate) top_scope: bool,
    pub(crate) steps: Vec<Step>,
}

/// A step from a variable to a part of its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Key(Value),
    /// From the variable of `mapped_paths` to the list that it iterates over.
    Elements,
}

impl Reference {
    pub(crate) fn whole(name: &str, top_scope: bool) -> Self {
        Self {
            name: name.to_owned(),
            top_scope,
            steps: Vec::new(),
        }
    }
}

/// Names the values that the variables have at some point of a compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ScopeId(pub(super) usize);

/// The terms of those references, by their position, that code has assigned.
pub(super) type Scope = BTreeMap<usize, TermId>;

/// Which variables a lookup sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    /// A class's parameters are looked up with top and node scope alone.
    Parameters,
    /// A call of `lookup` also sees the variables of its class or lambda.
    Call,
}

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Home {
    Top,
    Node,
    /// Class variables, under their qualified names.
    Class,
    /// One call of a lambda or a function.
    Local(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    /// Whether the assignment has run.
    pub(super) assigned: TermId,
    pub(super) value: TermId,
    pub(super) place: Place,
}

/// The assignments made in one branch.
pub(super) type Frame = BTreeMap<Home, BTreeMap<String, Binding>>;

/// A frame for each open branch, so that leaving a branch costs only what it assigned.
#[derive(Debug)]
pub(super) struct Variables(Vec<Frame>);

impl Default for Variables {
    fn default() -> Self {
        Self(vec![Frame::new()])
    }
}

impl Variables {
    pub(super) fn get(&self, home: Home, name: &str) -> Option<Binding> {
        let mut frames = self.0.iter().rev();
        frames.find_map(|frame| frame.get(&home)?.get(name).copied())
    }

    pub(super) fn set(&mut self, home: Home, name: String, binding: Binding) {
        if let Some(frame) = self.0.last_mut() {
            frame.entry(home).or_default().insert(name, binding);
        }
    }

    pub(super) fn enter_branch(&mut self) {
        self.0.push(Frame::new());
    }

    pub(super) fn leave_branch(&mut self) -> Frame {
        self.0.pop().unwrap_or_default()
    }

    /// Joins the branches that `first` picks among. One that fails has no frame.
    pub(super) fn join(&mut self, terms: &mut Terms, first: TermId, branches: &[Option<Frame>]) {
        let mut changed = BTreeMap::new();
        for (home, bindings) in branches.iter().flatten().flatten() {
            for (name, binding) in bindings {
                changed.entry((*home, name)).or_insert(binding.place);
            }
        }
        for ((home, name), place) in changed {
            let before = self.get(home, name);
            let outcome = |branch: &Option<Frame>| {
                let Some(frame) = branch else {
                    return (TermId::NEVER, TermId::NEVER);
                };
                let own = frame.get(&home).and_then(|bindings| bindings.get(name));
                match own.copied().or(before) {
                    Some(binding) => (binding.assigned, binding.value),
                    None => (TermId::FALSE, TermId::NEVER),
                }
            };
            let (assigned, values) = branches.iter().map(outcome).unzip();
            let binding = Binding {
                assigned: terms.choice(first, assigned),
                value: terms.choice(first, values),
                place,
            };
            self.set(home, name.clone(), binding);
        }
    }

    /// The names that a home holds on every path.
    pub(super) fn always_assigned(&self, home: Home) -> impl Iterator<Item = &String> {
        let bindings = self.0.iter().filter_map(move |frame| frame.get(&home));
        let certain = bindings
            .flatten()
            .filter(|(_, b)| b.assigned == TermId::TRUE);
        certain.map(|(name, _)| name)
    }
}
