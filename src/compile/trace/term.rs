//! What the manifests compute, as a graph of terms over a node's facts and certificate.
//!
//! Equal terms share one id, and a term refers only to earlier ones.

use indexmap::IndexSet;

use super::operation::{Operation, weight};
use super::pattern::Pattern;
use super::scope::ScopeId;
use crate::base::limits;
use crate::base::value::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TermId(usize);

impl TermId {
    pub(crate) const UNDEF: Self = Self(0);
    pub(crate) const TRUE: Self = Self(1);
    pub(crate) const FALSE: Self = Self(2);
    /// The value of code that does not return, such as `fail`.
    pub(crate) const NEVER: Self = Self(3);

    pub(crate) fn index(self) -> usize {
        self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Constant(Value),
    Never,
    /// What `$facts` holds under these keys.
    Fact(Vec<Value>),
    /// Whether the node sends a fact of this name.
    HasFact(String),
    /// What `$trusted` holds under these keys.
    Certificate(Vec<Value>),
    Environment,
    /// Decided by the server in a way that the repository does not show.
    Server(String),
    Matches(TermId, Pattern),
    /// A group of a pattern's match. Zero is the whole match.
    Capture(TermId, Pattern, usize),
    Apply(Operation, Vec<TermId>),
    /// The position of the first test that holds, or their count if none does.
    First(Vec<TermId>),
    /// Whether a [`Term::First`] gives this position.
    Taken(TermId, usize),
    /// The value at the position that a [`Term::First`] gives.
    Choice(TermId, Vec<TermId>),
    Lookup(Lookup),
    /// Code that was not analysed: what it is, and what it was given.
    Opaque(String, Vec<TermId>),
}

/// A call of `lookup()` or of one of the `hiera` functions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lookup {
    pub(crate) key: TermId,
    pub(crate) merge: Option<String>,
    pub(crate) default: TermId,
    /// The variables that the hierarchy sees at the call.
    pub(crate) scope: ScopeId,
}

impl Term {
    pub(crate) fn inputs(&self) -> Vec<TermId> {
        match self {
            Self::Matches(input, _) | Self::Capture(input, ..) | Self::Taken(input, _) => {
                vec![*input]
            }
            Self::Apply(_, inputs) | Self::First(inputs) | Self::Opaque(_, inputs) => {
                inputs.clone()
            }
            Self::Choice(first, values) => [&[*first], values.as_slice()].concat(),
            Self::Lookup(lookup) => vec![lookup.key, lookup.default],
            _ => Vec::new(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Terms {
    all: IndexSet<Term>,
    /// Bounding these keeps every walk of the graph on the stack.
    depths: Vec<usize>,
    /// Roughly the words of memory that the terms take.
    pub(super) size: usize,
}

impl Default for Terms {
    fn default() -> Self {
        let constants = [Value::Null, Value::Bool(true), Value::Bool(false)];
        let all: IndexSet<_> = (constants.into_iter().map(Term::Constant))
            .chain([Term::Never])
            .collect();
        let depths = vec![0; all.len()];
        Self {
            all,
            depths,
            size: 0,
        }
    }
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.all[id.0]
    }
}

impl Terms {
    /// Every term, each after its inputs.
    pub(crate) fn ids(&self) -> impl Iterator<Item = TermId> + use<> {
        (0..self.all.len()).map(TermId)
    }

    pub(crate) fn constant(&self, id: TermId) -> Option<&Value> {
        match &self[id] {
            Term::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn text(&self, id: TermId) -> Option<&str> {
        self.constant(id)?.as_str()
    }

    pub(super) fn add(&mut self, term: Term) -> TermId {
        self.add_above(term, &[])
    }

    /// Adds a term whose evaluation also reaches others than its inputs.
    pub(super) fn add_above(&mut self, term: Term, others: &[TermId]) -> TermId {
        if let Some(index) = self.all.get_index_of(&term) {
            return TermId(index);
        }
        let inputs = term.inputs();
        let below = inputs.iter().chain(others).map(|id| self.depths[id.0]);
        let depth = below.max().map_or(0, |deepest| deepest + 1);
        if depth > limits::DERIVATION_STEPS {
            let limit = limits::DERIVATION_STEPS;
            return self.opaque(format!("a value made in over {limit} steps"), Vec::new());
        }
        self.size += match &term {
            Term::Constant(value) => weight(value) / 8,
            _ => inputs.len(),
        };
        self.depths.push(depth);
        TermId(self.all.insert_full(term).0)
    }

    pub(super) fn literal(&mut self, value: impl Into<Value>) -> TermId {
        self.add(Term::Constant(value.into()))
    }

    pub(super) fn opaque(&mut self, what: String, inputs: Vec<TermId>) -> TermId {
        self.add(Term::Opaque(what, inputs))
    }

    /// Applies an operation, at once where its inputs are constant.
    pub(super) fn apply(&mut self, operation: Operation, inputs: Vec<TermId>) -> TermId {
        let constants = inputs.iter().map(|&input| self.constant(input).cloned());
        match operation.apply_to(constants) {
            Some(value) => self.literal(value),
            None => self.add(Term::Apply(operation, inputs)),
        }
    }

    pub(super) fn not(&mut self, test: TermId) -> TermId {
        self.apply(Operation::Not, vec![test])
    }

    pub(super) fn all_of(&mut self, tests: Vec<TermId>) -> TermId {
        self.connect(Operation::And, TermId::TRUE, tests)
    }

    pub(super) fn any_of(&mut self, tests: Vec<TermId>) -> TermId {
        self.connect(Operation::Or, TermId::FALSE, tests)
    }

    fn connect(&mut self, operation: Operation, neutral: TermId, tests: Vec<TermId>) -> TermId {
        let mut flat = IndexSet::new();
        for test in tests {
            match &self[test] {
                Term::Apply(inner, inputs) if *inner == operation => flat.extend(inputs),
                Term::Constant(Value::Bool(_)) if test != neutral => return test,
                _ => flat.extend((test != neutral).then_some(test)),
            }
        }
        self.apply(operation, flat.into_iter().collect())
    }

    /// `base[key]`, kept as a path where the base is the facts or the certificate.
    pub(super) fn index(&mut self, base: TermId, key: TermId) -> TermId {
        let extend = |path: &[Value], key: &Value| [path, std::slice::from_ref(key)].concat();
        let term = match (&self[base], self.constant(key)) {
            (Term::Fact(path), Some(key)) if path.len() < limits::DERIVATION_STEPS => {
                Term::Fact(extend(path, key))
            }
            (Term::Certificate(path), Some(key)) if path.len() < limits::DERIVATION_STEPS => {
                Term::Certificate(extend(path, key))
            }
            (Term::Server(name), Some(key))
                if name == "server_facts" && key.as_str() == Some("environment") =>
            {
                Term::Environment
            }
            (Term::Apply(Operation::Groups(pattern), subject), Some(Value::Integer(group)))
                if let (&[subject], Ok(group)) = (&subject[..], usize::try_from(*group)) =>
            {
                Term::Capture(subject, pattern.clone(), group)
            }
            // One entry of a literal does not depend on the others.
            (Term::Apply(Operation::Array, items), Some(Value::Integer(position)))
                if let Some(item) =
                    usize::try_from(*position).ok().and_then(|at| items.get(at)) =>
            {
                return *item;
            }
            (Term::Apply(Operation::Hash, entries), Some(_))
                if entries
                    .iter()
                    .step_by(2)
                    .all(|&key| self.constant(key).is_some()) =>
            {
                let (pairs, _) = entries.as_chunks();
                let entry = pairs.iter().rfind(|[name, _]| *name == key);
                return entry.map_or(TermId::UNDEF, |[_, value]| *value);
            }
            (Term::Constant(Value::Map(table)), None) => return self.table(table.clone(), key),
            _ => return self.apply(Operation::Index, vec![base, key]),
        };
        self.add(term)
    }

    /// A literal hash indexed by a variable is a choice among its values.
    fn table(&mut self, table: Map, key: TermId) -> TermId {
        let (mut tests, mut values) = (Vec::new(), Vec::new());
        for (name, value) in table {
            let name = self.literal(name);
            tests.push(self.apply(Operation::Identical, vec![key, name]));
            values.push(self.literal(value));
        }
        values.push(TermId::UNDEF);
        let first = self.add(Term::First(tests));
        self.choice(first, values)
    }

    /// One value for each test of a [`Term::First`], and a last one for when none holds.
    pub(super) fn choice(&mut self, first: TermId, values: Vec<TermId>) -> TermId {
        let mut live = values.iter().filter(|&&value| value != TermId::NEVER);
        match live.next() {
            None => TermId::NEVER,
            Some(&only) if live.all(|&other| other == only) => only,
            Some(_) => self.add(Term::Choice(first, values)),
        }
    }

    pub(super) fn either(&mut self, test: TermId, then: TermId, otherwise: TermId) -> TermId {
        match self.constant(test) {
            Some(Value::Null | Value::Bool(false)) => otherwise,
            Some(_) => then,
            None => {
                let first = self.add(Term::First(vec![test]));
                self.choice(first, vec![then, otherwise])
            }
        }
    }
}
