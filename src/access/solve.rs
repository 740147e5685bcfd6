//! Works backwards from the value that a term should have to facts that give it that value.
//!
//! The search guesses and then checks by evaluation, so it can miss an answer but never gives
//! a wrong one.

use std::cell::Cell;

use super::guess::guesses;
use super::influence::{Answer, expressions};
use super::model::Model;
use super::reach::shape::Segment;
use crate::base::limits;
use crate::base::value::Value;
use crate::compile::trace::claims::{Claims, OTHER};
use crate::compile::trace::operation::{Operation, is_true};
use crate::compile::trace::term::{Lookup, Term, TermId};
use crate::hiera::Expression;

/// The answers kept at each step.
const ALTERNATIVES: usize = 3;

/// The keys followed from one lookup, where each value names the next.
const ALIASES: usize = 4;

/// Trying a file means whole lookups, which cost far more than other steps.
const STEPS_PER_FILE: usize = 100;

#[derive(Clone, Debug)]
pub(super) enum Goal {
    /// The term has this value, or one that interpolates as this text. A list, as in
    /// `mapped_paths`, needs one element that does.
    Is(Value),
    Holds(bool),
}

impl Goal {
    pub(super) fn is_met_by(&self, value: &Value) -> bool {
        match self {
            Self::Holds(truth) => is_true(value) == *truth,
            Self::Is(Value::String(_)) if let Value::List(items) = value => items
                .iter()
                .any(|item| !matches!(item, Value::List(_)) && self.is_met_by(item)),
            Self::Is(Value::String(text)) => value.scalar_text().as_ref() == Some(text),
            Self::Is(wanted) => value == wanted,
        }
    }

    /// The plainest value that meets it.
    pub(super) fn example(&self) -> Value {
        match self {
            Self::Is(value) => value.clone(),
            Self::Holds(true) => Value::Bool(true),
            Self::Holds(false) => Value::Null,
        }
    }
}

/// What a search may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Freedom {
    Facts,
    /// It may also pick a node with a certain certificate.
    FactsAndNode,
}

/// What is left of the work that one search may do.
pub(super) struct Steps(Cell<usize>);

impl Default for Steps {
    fn default() -> Self {
        Self(Cell::new(limits::SEARCH_STEPS))
    }
}

impl Steps {
    /// None once they have run out.
    pub(super) fn spend(&self, count: usize) -> Option<()> {
        let left = self.0.get().checked_sub(count);
        self.0.set(left.unwrap_or(0));
        left.map(drop)
    }
}

pub(super) struct Solver<'m> {
    model: &'m Model<'m>,
    steps: Steps,
}

impl<'m> Solver<'m> {
    pub(super) fn new(model: &'m Model<'m>) -> Self {
        let steps = Steps::default();
        Self { model, steps }
    }

    /// Changes to `start` that meet every goal.
    pub(super) fn meet_all(
        &self,
        goals: &[(TermId, Goal)],
        start: &Claims,
        freedom: Freedom,
    ) -> Vec<Claims> {
        let mut found = vec![start.clone()];
        for (term, goal) in goals {
            found = some(
                found
                    .iter()
                    .flat_map(|claims| self.meet(*term, goal, claims, freedom)),
            );
        }
        found.retain(|claims| goals.len() < 2 || self.are_met(goals, claims));
        found
    }

    /// Adds what keeps the main manifest from failing, without giving up a goal.
    pub(super) fn compiling(&self, goals: &[(TermId, Goal)], mut claims: Claims) -> Option<Claims> {
        let mut goals = goals.to_vec();
        while let Some(failure) = self.model.evaluator(&claims).failure() {
            goals.push((failure, Goal::Holds(false)));
            let repairs = self.meet(failure, &Goal::Holds(false), &claims, Freedom::FactsAndNode);
            claims = repairs
                .into_iter()
                .find(|each| self.are_met(&goals, each))?;
        }
        Some(claims)
    }

    pub(super) fn are_met(&self, goals: &[(TermId, Goal)], claims: &Claims) -> bool {
        let evaluator = self.model.evaluator(claims);
        let is_met = |(term, goal): &(TermId, Goal)| {
            (evaluator.value(*term)).is_some_and(|value| goal.is_met_by(&value))
        };
        goals.iter().all(is_met)
    }

    fn meet(&self, term: TermId, goal: &Goal, claims: &Claims, freedom: Freedom) -> Vec<Claims> {
        if self.steps.spend(1).is_none() {
            return Vec::new();
        }
        let influence = self.model.influence(term);
        let can_change = influence.fact.is_some()
            || freedom == Freedom::FactsAndNode && influence.certificate.is_some();
        let goals = [(term, goal.clone())];
        let is_met = self.are_met(&goals, claims);
        if !can_change || is_met && !self.rests_on_silence(term, claims) {
            return Vec::from_iter(is_met.then(|| claims.clone()));
        }
        let proposals = self.propose(term, goal, claims, freedom).into_iter();
        let unchanged = is_met.then(|| claims.clone());
        some(
            proposals
                .filter(|each| self.are_met(&goals, each))
                .chain(unchanged),
        )
    }

    /// Whether a test is decided by a fact that is left out. A real node has its own value for
    /// that fact, so a proof is surer if it gives one.
    fn rests_on_silence(&self, term: TermId, claims: &Claims) -> bool {
        let fact = self
            .model
            .influence(term)
            .fact
            .map(|fact| self.model.term(fact));
        let is_left_out =
            matches!(fact, Some(Term::Fact(path)) if claims.fact(path) == Value::Null);
        is_left_out && !matches!(self.model.term(term), Term::Fact(_) | Term::Lookup(_))
    }

    fn propose(&self, term: TermId, goal: &Goal, claims: &Claims, freedom: Freedom) -> Vec<Claims> {
        let wanted = goal.example();
        let holds = is_true(&wanted);
        match self.model.term(term) {
            Term::Fact(path) => Vec::from_iter(claims.with_fact(path, wanted)),
            Term::HasFact(name) => {
                let value = if holds { OTHER.into() } else { Value::Null };
                Vec::from_iter(claims.with_fact(&[name.as_str().into()], value))
            }
            Term::Certificate(path) => {
                let text = wanted.as_str().or(holds.then_some(OTHER));
                Vec::from_iter(text.and_then(|text| claims.with_trusted(path, text)))
            }
            Term::Apply(Operation::Not, inputs) => {
                let negated = inputs.iter().map(|&input| (input, Goal::Holds(!holds)));
                self.meet_all(&negated.collect::<Vec<_>>(), claims, freedom)
            }
            Term::Apply(operation @ (Operation::And | Operation::Or), inputs) => {
                let goals: Vec<_> = inputs.iter().map(|&id| (id, Goal::Holds(holds))).collect();
                if holds == (*operation == Operation::And) {
                    return self.meet_all(&goals, claims, freedom);
                }
                some(
                    goals
                        .iter()
                        .flat_map(|(id, goal)| self.meet(*id, goal, claims, freedom)),
                )
            }
            Term::Apply(Operation::Concat, parts) if let Some(text) = wanted.as_str() => {
                let segments: Vec<_> = parts.iter().map(|&part| Segment::Term(part)).collect();
                self.spell(&segments, text, claims, freedom)
            }
            Term::Taken(first, position) if holds => self.take(*first, *position, claims, freedom),
            Term::Taken(first, position) => {
                let others =
                    (0..=self.model.term(*first).inputs().len()).filter(|at| at != position);
                some(others.flat_map(|other| self.take(*first, other, claims, freedom)))
            }
            Term::Choice(first, values) => self.choose(*first, values, goal, claims, freedom),
            Term::Lookup(lookup) => self.find(term, lookup, goal, claims, freedom),
            _ => {
                let guesses = guesses(self.model, term, goal, claims, &self.steps).into_iter();
                some(guesses.flat_map(|(input, value)| {
                    let found = self.meet(input, &Goal::Is(value), claims, freedom);
                    let goals = [(term, goal.clone())];
                    found
                        .into_iter()
                        .filter(move |each| self.are_met(&goals, each))
                }))
            }
        }
    }

    /// Makes the segments, joined, spell a text.
    pub(super) fn spell(
        &self,
        segments: &[Segment],
        text: &str,
        claims: &Claims,
        freedom: Freedom,
    ) -> Vec<Claims> {
        let node = (freedom == Freedom::Facts).then_some(claims);
        let shapes = self.model.text_shapes(segments, node, &self.steps);
        let splits = shapes.iter().flat_map(|shape| shape.spelling(text));
        some(splits.flat_map(|goals| self.meet_all(&goals, claims, freedom)))
    }

    /// Makes one test the first that holds.
    fn take(
        &self,
        first: TermId,
        position: usize,
        claims: &Claims,
        freedom: Freedom,
    ) -> Vec<Claims> {
        let tests = self.model.term(first).inputs();
        let own = tests.get(position).map(|&test| (test, Goal::Holds(true)));
        let earlier = tests
            .iter()
            .take(position)
            .map(|&test| (test, Goal::Holds(false)));
        let goals: Vec<_> = own.into_iter().chain(earlier).collect();
        self.meet_all(&goals, claims, freedom)
    }

    fn choose(
        &self,
        first: TermId,
        values: &[TermId],
        goal: &Goal,
        claims: &Claims,
        freedom: Freedom,
    ) -> Vec<Claims> {
        let could_fit = |&(_, &value): &(usize, &TermId)| {
            let constant = self.model.program.terms.constant(value);
            value != TermId::NEVER && constant.is_none_or(|constant| goal.is_met_by(constant))
        };
        let arms = values.iter().enumerate().filter(could_fit);
        let mut found: Vec<_> = some(arms.flat_map(|(position, &value)| {
            // Where a certificate leads to an arm that follows facts, its holder can lie.
            let to_get_there = match self.model.follows_facts(value) {
                true => Freedom::FactsAndNode,
                false => freedom,
            };
            let with_value = self.meet(value, goal, claims, freedom).into_iter();
            with_value.flat_map(move |each| self.take(first, position, &each, to_get_there))
        }));
        found.sort_by_key(|claims| !claims.is_any_node());
        found
    }

    /// Makes a lookup open a file with the wanted value, or fall back on its default.
    fn find(
        &self,
        term: TermId,
        lookup: &Lookup,
        goal: &Goal,
        claims: &Claims,
        freedom: Freedom,
    ) -> Vec<Claims> {
        let key = self
            .model
            .program
            .terms
            .text(lookup.key)
            .unwrap_or_default();
        let quest = Quest {
            term,
            lookup,
            goal,
            freedom,
        };
        let from_files = self.find_in_files(&quest, key, ALIASES, claims).into_iter();
        let from_default = || self.meet(lookup.default, goal, claims, freedom);
        some(from_files.chain(std::iter::once_with(from_default).flatten()))
    }

    fn find_in_files(
        &self,
        quest: &Quest,
        key: &str,
        aliases_left: usize,
        claims: &Claims,
    ) -> Vec<Claims> {
        let (
            model,
            &Quest {
                term,
                lookup,
                goal,
                freedom,
            },
        ) = (self.model, quest);
        let with_value = |value: &Value, claims: Claims| {
            let segments = value
                .as_str()
                .and_then(|text| model.segments(text, lookup.scope));
            match (
                segments.zip(goal.example().as_str()),
                &expressions(value)[..],
            ) {
                (Some((segments, text)), _) => self.spell(&segments, text, &claims, freedom),
                (_, [Expression::Alias(other) | Expression::Lookup(other)]) if aliases_left > 0 => {
                    self.find_in_files(quest, other, aliases_left - 1, &claims)
                }
                _ => vec![claims],
            }
        };
        let with_file = |answer: &Answer| {
            let node = (freedom == Freedom::Facts).then_some(claims);
            let (level, location) = answer.place(model.hiera);
            let shapes = model.shapes(level, location, lookup.scope, node);
            let openings = shapes
                .iter()
                .flat_map(|each| each.openings(model, &answer.target.name));
            some(openings.flat_map(|opening| self.meet_all(&opening.goals, claims, freedom)))
        };
        let could_fit = |answer: &&Answer| {
            goal.is_met_by(&answer.value)
                || answer
                    .value
                    .as_str()
                    .is_some_and(|text| text.contains("%{"))
        };
        let answers = model.answers(key, lookup.scope, lookup.merge.is_some());
        let fitting = answers.found.iter().filter(could_fit);
        let affordable = fitting.take_while(|_| self.steps.spend(STEPS_PER_FILE).is_some());
        let proposals = affordable.flat_map(|answer| {
            (with_file(answer).into_iter()).flat_map(|claims| with_value(&answer.value, claims))
        });
        some(proposals.filter(|each| self.are_met(&[(term, goal.clone())], each)))
    }
}

/// A lookup, and what it should give.
#[derive(Clone, Copy)]
struct Quest<'q> {
    term: TermId,
    lookup: &'q Lookup,
    goal: &'q Goal,
    freedom: Freedom,
}

/// The first few distinct answers.
fn some(found: impl Iterator<Item = Claims>) -> Vec<Claims> {
    let mut kept = Vec::new();
    for claims in found {
        if !kept.contains(&claims) {
            kept.push(claims);
        }
        if kept.len() == ALTERNATIVES {
            break;
        }
    }
    kept
}
