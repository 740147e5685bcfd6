//! Who has a say in a term: the code, the certificate, the server, or the node.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError};

use indexmap::IndexSet;

use super::Trust;
use super::model::{Model, Target, plain_reference};
use crate::base::limits;
use crate::base::value::Value;
use crate::compile::trace::scope::ScopeId;
use crate::compile::trace::term::{Lookup, Term, TermId};
use crate::hiera::{Backend, Expression, Hiera, Level, Location, Placement, interpolations};
use crate::yaml::KeyPath;

/// Facts of these names fail every compilation.
const RESERVED_FACTS: &[&str] = &["facts", "server_facts", "module_name", "title", "name"];

/// Each field is a term that shows that kind of say.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Influence {
    pub(crate) fact: Option<TermId>,
    /// A lookup through which the fact has its say.
    pub(crate) data: Option<TermId>,
    pub(crate) environment: Option<TermId>,
    /// Code that was not analysed.
    pub(crate) unknown: Option<TermId>,
    /// The certificate.
    pub(crate) certificate: Option<TermId>,
    pub(crate) server: Option<TermId>,
}

impl Influence {
    pub(crate) fn trust(&self) -> Trust {
        match self {
            _ if self.fact.or(self.environment).is_some() => Trust::Untrusted,
            _ if self.unknown.is_some() => Trust::Unknown,
            _ => Trust::Trusted,
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            fact: self.fact.or(other.fact),
            data: self.data.or(other.data),
            environment: self.environment.or(other.environment),
            unknown: self.unknown.or(other.unknown),
            certificate: self.certificate.or(other.certificate),
            server: self.server.or(other.server),
        }
    }
}

/// A value that a lookup may find, and where.
#[derive(Debug)]
pub(super) struct Answer {
    level: usize,
    location: usize,
    pub(super) target: Target,
    pub(super) value: Value,
}

impl Answer {
    pub(super) fn place<'h>(&self, hiera: &'h Hiera) -> (&'h Level, &'h Location) {
        let level = &hiera.levels[self.level];
        (level, &level.locations[self.location])
    }
}

/// What a lookup may find.
#[derive(Debug, Default)]
pub(super) struct Answers {
    pub(super) found: Vec<Answer>,
    /// The values among them, each once.
    pub(super) values: IndexSet<Value>,
    /// A level that is the same for every node has the key, so nothing after it is asked.
    pub(super) is_certain: bool,
    /// A level whose data we cannot read is asked.
    pub(super) is_incomplete: bool,
}

/// A key, the scope in which it is looked up, and whether the caller asks for a merge.
pub(super) type Question = (String, ScopeId, bool);

impl Model<'_> {
    /// Needs the influence of every earlier term.
    pub(super) fn work_out_influence(&self, id: TermId) -> Influence {
        let mut own = Influence::default();
        let is_sendable = |name: &str| {
            !self.program.barred_facts.contains(name) && !RESERVED_FACTS.contains(&name)
        };
        let is_pinned = || (self.hiera.settings.variables.iter()).any(|v| v.name == "environment");
        match self.term(id) {
            Term::Fact(path) if path.first().and_then(Value::as_str).is_none_or(is_sendable) => {
                own.fact = Some(id);
            }
            Term::HasFact(name) if is_sendable(name) => own.fact = Some(id),
            Term::Certificate(_) => own.certificate = Some(id),
            Term::Environment if !is_pinned() => own.environment = Some(id),
            Term::Environment | Term::Server(_) => own.server = Some(id),
            Term::Opaque(..) => own.unknown = Some(id),
            Term::Choice(first, values) => return self.influence_of_choice(*first, values),
            Term::Lookup(lookup) => return self.influence_of_lookup(id, lookup),
            _ => {}
        }
        own.or(self.joint_influence(self.term(id).inputs()))
    }

    pub(crate) fn joint_influence(&self, terms: impl IntoIterator<Item = TermId>) -> Influence {
        let influences = terms.into_iter().map(|id| *self.influence(id));
        influences.fold(Influence::default(), Influence::or)
    }

    /// A test counts only if it decides between two arms that do not fail.
    fn influence_of_choice(&self, first: TermId, values: &[TermId]) -> Influence {
        let tests = self.term(first).inputs();
        let last_live = values.iter().rposition(|&value| value != TermId::NEVER);
        let arms = tests.into_iter().zip(values).take(last_live.unwrap_or(0));
        let deciding = arms.filter(|(_, value)| **value != TermId::NEVER);
        self.joint_influence(values.iter().copied().chain(deciding.map(|(test, _)| test)))
    }

    fn influence_of_lookup(&self, id: TermId, lookup: &Lookup) -> Influence {
        let mut influence = *self.influence(lookup.key);
        let mut waiting = Vec::from_iter(self.program.terms.text(lookup.key).map(str::to_owned));
        let mut needs_default = waiting.is_empty();
        if needs_default {
            influence.unknown = Some(id);
        }
        let mut seen = HashSet::new();
        while let Some(key) = waiting.pop() {
            if !seen.insert(key.clone()) {
                continue;
            }
            let answers = self.answers(&key, lookup.scope, lookup.merge.is_some());
            needs_default |= !answers.is_certain;
            influence.unknown = influence.unknown.or(answers.is_incomplete.then_some(id));
            let is_always_the_same = answers.is_certain && answers.values.len() == 1;
            for answer in &answers.found {
                let (level, location) = answer.place(self.hiera);
                let picked_by = self.location_terms(level, location, lookup.scope);
                if !is_always_the_same {
                    influence = influence.or(self.joint_influence(picked_by));
                }
                for expression in expressions(&answer.value) {
                    match expression {
                        Expression::Lookup(key) | Expression::Alias(key) => waiting.push(key),
                        Expression::Variable(variable) => {
                            let term = self.program.term(lookup.scope, &plain_reference(&variable));
                            influence = influence.or(*self.influence(term));
                        }
                        Expression::Empty | Expression::Literal(_) => {}
                    }
                }
            }
        }
        influence.data = influence.fact.map(|_| id);
        if needs_default {
            influence = influence.or(*self.influence(lookup.default));
        }
        influence
    }

    /// The values of a dotted key in the files that some node can make a lookup open.
    pub(super) fn answers(&self, key: &str, scope: ScopeId, merges: bool) -> Arc<Answers> {
        let cache = || {
            self.known_answers
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let question = (key.to_owned(), scope, merges);
        if let Some(known) = cache().get(&question) {
            return known.clone();
        }
        let mut answers = self.gather_answers(key, scope, merges);
        answers.values = answers
            .found
            .iter()
            .map(|answer| answer.value.clone())
            .collect();
        cache().entry(question).or_insert(answers.into()).clone()
    }

    fn gather_answers(&self, key: &str, scope: ScopeId, merges: bool) -> Answers {
        let mut answers = Answers::default();
        let path: KeyPath = key.parse().unwrap_or_default();
        let Some(root) = path.root_key() else {
            return answers;
        };
        let setters = self.setters(root);
        let merges = merges || self.has_options_for(root);
        let levels = self
            .hiera
            .levels
            .iter()
            .filter(|level| level.config.layer.answers(root));
        for level in levels {
            answers.is_incomplete |= matches!(level.backend, Backend::Other(_))
                || level.datadir.placement == Placement::Outside;
            for (position, location) in level.locations.iter().enumerate() {
                answers.is_incomplete |= location.template.parts.len() > limits::PATH_PARTS / 2;
                let opened = self.openable(level, location, scope, setters.clone());
                let is_fixed = self.location_terms(level, location, scope).next().is_none();
                answers.is_certain |= is_fixed && !opened.is_empty();
                answers
                    .found
                    .extend(opened.into_iter().filter_map(|target| {
                        let data = target.file.data();
                        let document = data.document()?;
                        let value = document.value(document.find(&path)?);
                        Some(Answer {
                            level: level.index,
                            location: position,
                            target: target.clone(),
                            value,
                        })
                    }));
                if answers.is_certain && !merges {
                    return answers;
                }
            }
        }
        answers
    }

    /// Whether any `lookup_options` could ask for a key's values to be merged.
    fn has_options_for(&self, key: &str) -> bool {
        self.lookup_options().any(|(_, name, options)| {
            options.contains_key(&Value::from("merge")) && (name == key || name.starts_with('^'))
        })
    }
}

/// Each `%{...}` in a value of data.
pub(super) fn expressions(value: &Value) -> Vec<Expression> {
    let mut found = Vec::new();
    value.visit_strings(&mut |text| {
        found.extend(interpolations(text).filter_map(|(_, inside)| Expression::parse(inside).ok()));
    });
    found
}
