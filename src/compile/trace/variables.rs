//! How the tracer reads and assigns variables, by Puppet's rules of scope.

use super::builtin;
use super::manifests::canonical;
use super::operation::Operation;
use super::scope::{Binding, Home, Reference, Scope, ScopeId, Step, View};
use super::term::{Term, TermId};
use super::tracer::Tracer;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::puppet::{Expr, ExprKind};

impl Tracer<'_> {
    /// A variable as a manifest writes it.
    pub(super) fn read(&mut self, written: &str) -> TermId {
        if let Ok(group) = written.parse() {
            return self.capture(group);
        }
        let name = written.trim_start_matches("::");
        let homes = self.homes_in_view(written);
        self.read_from(&homes, name)
    }

    fn homes_in_view(&self, written: &str) -> Vec<Home> {
        match written.rfind("::") {
            None => self.context.homes.clone(),
            Some(0) => vec![Home::Top],
            Some(_) => vec![Home::Class],
        }
    }

    fn bindings(&self, homes: &[Home], name: &str) -> Vec<Binding> {
        let binding = |&home| self.variables.get(home, &self.stored_name(home, name));
        homes.iter().filter_map(binding).collect()
    }

    /// A class's variables are stored under their qualified names.
    fn stored_name(&self, home: Home, name: &str) -> String {
        match &self.context.class {
            Some(class) if home == Home::Class && !name.contains("::") => {
                format!("{}::{name}", canonical(class))
            }
            _ => name.to_owned(),
        }
    }

    /// Each home hides those outside it, but only once its assignment has run.
    fn read_from(&mut self, homes: &[Home], name: &str) -> TermId {
        let mut value = self.predefined(name);
        for binding in self.bindings(homes, name) {
            value = self.terms.either(binding.assigned, binding.value, value);
        }
        value
    }

    /// What a name is before code assigns it: a fact, unless the server defines it first.
    fn predefined(&mut self, name: &str) -> TermId {
        let unread = self.manifests.unreadable.iter().find(|file| file.is_main);
        let term = builtin::variable(name).or_else(|| self.given.get(name).cloned());
        self.terms.add(term.unwrap_or_else(|| match unread {
            Some(file) => {
                let place = self.manifests.describe(file.place);
                Term::Opaque(format!("{place}, which could not be read"), Vec::new())
            }
            None => Term::Fact(vec![name.into()]),
        }))
    }

    /// `defined('$name')`
    pub(super) fn is_defined(&mut self, written: &str) -> TermId {
        let name = written.trim_start_matches("::");
        let predefined = self.predefined(name);
        let mut tests = vec![match &self.terms[predefined] {
            Term::Fact(path) if !path.is_empty() => self.terms.add(Term::HasFact(name.into())),
            Term::Fact(_) | Term::Certificate(_) | Term::Environment => TermId::TRUE,
            _ => self.terms.apply(Operation::Uncomputed, vec![predefined]),
        }];
        let bindings = self.bindings(&self.homes_in_view(written), name);
        tests.extend(bindings.iter().map(|binding| binding.assigned));
        self.terms.any_of(tests)
    }

    pub(super) fn assign(&mut self, target: &Expr, value: TermId, span: Span) {
        match &target.kind {
            ExprKind::Variable(name) => self.bind(name, value, span),
            ExprKind::Array(targets) => {
                let by_name = matches!(
                    self.terms[value],
                    Term::Constant(Value::Map(_)) | Term::Apply(Operation::Hash, _)
                );
                for (position, target) in (0..).zip(targets) {
                    let key = match &target.kind {
                        ExprKind::Variable(name) if by_name => name.as_str().into(),
                        _ => Value::Integer(position),
                    };
                    let key = self.terms.literal(key);
                    let part = self.terms.index(value, key);
                    self.assign(target, part, span);
                }
            }
            _ => {}
        }
    }

    pub(super) fn bind(&mut self, name: &str, value: TermId, span: Span) {
        let home = self.context.homes.last().copied().unwrap_or(Home::Top);
        if home == Home::Top {
            // Every fact is a top-scope variable already, and none can be assigned twice.
            let clash = self.terms.add(Term::HasFact(name.to_owned()));
            self.fail_if(clash);
        }
        let (stored, place) = (self.stored_name(home, name), self.place(span));
        for name in [name, &stored] {
            self.bound
                .extend(self.positions.remove(name).into_iter().flatten());
        }
        let name = stored;
        if !matches!(home, Home::Local(_)) {
            self.assignments.entry(name.clone()).or_insert(place);
        }
        let binding = Binding {
            assigned: TermId::TRUE,
            value,
            place,
        };
        self.variables.set(home, name, binding);
    }

    /// A variable as Hiera reads it here.
    pub(super) fn resolve(&mut self, reference: &Reference, view: View) -> TermId {
        let prefix = if reference.top_scope { "::" } else { "" };
        let mut homes = self.homes_in_view(&format!("{prefix}{}", reference.name));
        if view == View::Parameters && !reference.name.contains("::") {
            homes.retain(|home| matches!(home, Home::Top | Home::Node));
        }
        let mut term = self.read_from(&homes, &reference.name);
        for step in &reference.steps {
            term = match step {
                Step::Key(key) => {
                    let key = self.terms.literal(key.clone());
                    self.terms.index(term, key)
                }
                Step::Elements => self.terms.apply(Operation::Elements, vec![term]),
            };
        }
        term
    }

    /// The traced references that code has assigned by now, and their terms.
    pub(super) fn scope(&mut self, view: View) -> (ScopeId, Vec<TermId>) {
        let positions = if self.is_exhausted() {
            Vec::new()
        } else {
            self.bound.clone()
        };
        self.steps += positions.len();
        let mut scope = Scope::new();
        for position in positions {
            let Some((reference, &unassigned)) = self.unassigned.get_index(position) else {
                continue;
            };
            let term = self.resolve(&reference.clone(), view);
            if term != unassigned || matches!(self.terms[term], Term::Server(_)) {
                scope.insert(position, term);
            }
        }
        let terms = scope.values().copied().collect();
        (ScopeId(self.scopes.insert_full(scope).0), terms)
    }
}
