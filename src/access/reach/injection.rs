//! Interpolation injection: where a data value holds a fact, Hiera expands the fact's text
//! again, so a fact of `%{lookup('key')}` fetches that key.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::route::Piece;
use super::shape::{Opening, Segment, Shape};
use super::{Reach, root_key};
use crate::access::influence::expressions;
use crate::access::model::{Model, Target, plain_reference};
use crate::access::solve::{Freedom, Goal, Solver, Steps};
use crate::access::{Exposure, Via, written_key};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::compile::trace::claims::Claims;
use crate::compile::trace::term::TermId;
use crate::hiera::{Expression, LOOKUP_OPTIONS, SecretRef, Session, Variable};

/// How many values, files or secrets are tried where any one that works will do.
const TRIES: usize = 8;

/// A variable in a value of data.
#[derive(Clone, Debug)]
pub(crate) struct Carrier {
    pub(crate) target: Target,
    pub(crate) key: String,
    pub(crate) variable: Variable,
}

/// A variable through which a node can run Hiera's functions.
#[derive(Debug)]
pub(crate) struct Injection {
    /// The values that hold it. The first is the one that was replayed.
    pub(crate) carriers: Vec<Carrier>,
    /// A secret that it fetches, if there is one.
    pub(crate) example: Option<Exposure>,
    /// Some secret has no `convert_to: Sensitive` to shield it from the nodes that hold it.
    pub(crate) can_fetch_own_secrets: bool,
}

/// A carrier that was seen to work, and how to get a payload into it.
struct Foothold {
    key: String,
    node: Claims,
    goals: Vec<(TermId, Goal)>,
    shape: Shape,
    is_doubtful: bool,
}

/// A secret, and the facts that put its file in a node's hierarchy.
struct Prize<'a> {
    secret: SecretRef,
    claims: Option<&'a Claims>,
}

impl Carrier {
    pub(in crate::access) fn all(targets: &[Target]) -> Vec<Self> {
        let of_file = |target: &Target| {
            let data = target.file.data();
            let mut carriers = Vec::new();
            // An escape in a quoted string can spell either character.
            if memchr::memchr2(b'%', b'\\', target.file.source().bytes()).is_none() {
                return carriers;
            }
            for key in data.keys.keys().filter(|key| *key != LOOKUP_OPTIONS) {
                for expression in data.value(key).iter().flat_map(expressions) {
                    if let Expression::Variable(variable) = expression {
                        let (target, key) = (target.clone(), key.clone());
                        carriers.push(Self {
                            target,
                            key,
                            variable,
                        });
                    }
                }
            }
            carriers
        };
        targets.par_iter().flat_map_iter(of_file).collect()
    }

    /// A fact answers for `%{class::name}` only until the class has run, which it usually has.
    pub(crate) fn is_a_class_variable(&self) -> bool {
        self.variable.name.contains("::")
    }

    /// The `%{...}` if it is written plainly, or else the value's key.
    pub(crate) fn span(&self) -> Span {
        let (data, source) = (self.target.file.data(), self.target.file.source());
        let Some((document, entry)) = data.document().zip(data.keys.get(&self.key)) else {
            return Span::default();
        };
        let value = document.node(entry.value).span;
        let written = format!("%{{{}}}", self.variable.written);
        match memchr::memmem::find(source.slice(value), written.as_bytes()) {
            Some(at) => Span::new(value.start + at, value.start + at + written.len()),
            None => document.node(entry.key).span,
        }
    }
}

/// The injections open to a node or to any, and the secrets that take one to get: those that
/// every node's hierarchy holds, and those that a level opens but no class asks for.
pub(in crate::access) fn search(
    model: &Model,
    node: Option<&Claims>,
    reaches: &[Reach],
) -> (Vec<Injection>, Vec<Exposure>) {
    let start = node.cloned().unwrap_or_default();
    let mut groups = IndexMap::<_, Vec<&Carrier>>::new();
    for carrier in &model.carriers {
        let mut reference = plain_reference(&carrier.variable);
        reference.top_scope &= model.program.assignments.contains_key(&reference.name);
        groups.entry(reference).or_default().push(carrier);
    }
    let mut entries: Vec<_> = (groups.into_values())
        .filter_map(|carriers| enter(model, carriers, &start))
        .collect();
    if entries.is_empty() {
        return Default::default();
    }
    let classes = &model.manifests.classes;
    entries.sort_by_key(|(at, _)| {
        (
            at.is_doubtful,
            !at.node.is_any_node(),
            !classes.consumes(&at.key),
        )
    });

    let thief = Thief::new(model);
    let mut exposures = Vec::new();
    let mut injections = Vec::new();
    for (foothold, carriers) in entries {
        let prizes = thief.prizes(&foothold, reaches);
        let is_best = injections.is_empty() && !foothold.is_doubtful;
        if is_best {
            let is_needed = |prize: &&Prize| {
                let is_asked_for = root_key(&prize.secret).is_some_and(|key| classes.consumes(key));
                prize.claims.is_none() || classes.consumes(&foothold.key) && !is_asked_for
            };
            let needed = prizes.par_iter().filter(is_needed);
            exposures = needed
                .filter_map(|prize| thief.steal(&foothold, prize))
                .collect();
        }
        let any = || {
            prizes
                .iter()
                .take(TRIES)
                .find_map(|prize| thief.steal(&foothold, prize))
        };
        injections.push(Injection {
            carriers,
            example: exposures.first().filter(|_| is_best).cloned().or_else(any),
            can_fetch_own_secrets: !thief.unshielded.is_empty(),
        });
    }
    (injections, exposures)
}

/// Finds a value that a node reads, and in which its fact is expanded.
fn enter(
    model: &Model,
    mut carriers: Vec<&Carrier>,
    start: &Claims,
) -> Option<(Foothold, Vec<Carrier>)> {
    let reference = plain_reference(&carriers.first()?.variable);
    let terms = model
        .stances
        .iter()
        .map(|stance| model.program.term(stance.scope, &reference));
    let term = terms.into_iter().find(|&term| model.follows_facts(term))?;
    carriers.retain(|carrier| !model.homes(&carrier.target.file).is_empty());
    // Shorter paths are those that more nodes read.
    carriers.sort_by_key(|carrier| {
        let is_consumed = model.manifests.classes.consumes(&carrier.key);
        (carrier.target.name.matches('/').count(), !is_consumed)
    });
    let tried = carriers.iter().take(TRIES).enumerate();
    let working =
        tried.filter_map(|(at, carrier)| Some((at, foothold(model, carrier, term, start)?)));
    let (position, foothold) = working.min_by_key(|(_, foothold)| !foothold.node.is_any_node())?;
    carriers[..=position].rotate_right(1);
    Some((foothold, carriers.into_iter().cloned().collect()))
}

fn foothold(model: &Model, carrier: &Carrier, term: TermId, start: &Claims) -> Option<Foothold> {
    const MARK: &str = "expanded-by-hiera";
    for reader in model
        .readers(&carrier.target, start)
        .into_iter()
        .take(TRIES)
    {
        for shape in model.text_shapes(
            &[Segment::Term(term)],
            Some(&reader.claims),
            &Steps::default(),
        ) {
            let foothold = Foothold {
                key: carrier.key.clone(),
                node: reader.claims.clone(),
                goals: reader.goals.clone(),
                shape,
                is_doubtful: carrier.is_a_class_variable(),
            };
            let probe = foothold.load(model, &reader.claims, &format!("%{{literal('{MARK}')}}"));
            let mut is_expanded = false;
            for claims in &probe {
                model.replay(claims, [carrier.key.as_str()], |_, delivery| {
                    delivery.value.visit_strings(&mut |text| {
                        is_expanded |= text.contains(MARK) && !text.contains("%{literal");
                    });
                });
            }
            if is_expanded {
                return Some(foothold);
            }
        }
    }
    None
}

impl Foothold {
    /// Adds to some claims the facts that put a payload in the carrier.
    fn load(&self, model: &Model, claims: &Claims, payload: &str) -> Vec<Claims> {
        let pieces = self.shape.pattern.pieces();
        let Some(&Piece::Free(hole)) = pieces.iter().find(|piece| matches!(piece, Piece::Free(_)))
        else {
            return Vec::new();
        };
        let mut filling = vec!["x".to_owned(); hole];
        filling.push(payload.to_owned());
        filling.resize(pieces.len().max(filling.len()), "x".to_owned());
        let goals = [self.goals.clone(), self.shape.goals(&filling)].concat();
        let solver = Solver::new(model);
        let loaded = solver
            .meet_all(&goals, claims, Freedom::FactsAndNode)
            .into_iter();
        loaded
            .filter_map(|claims| solver.compiling(&goals, claims))
            .collect()
    }
}

struct Thief<'m> {
    model: &'m Model<'m>,
    /// Entries of `lookup_options` with no `convert_to`, which replace a later one that has it.
    unmaskers: Vec<(&'m Target, String)>,
    /// The keys of secrets that are not `Sensitive` for the least particular node.
    unshielded: HashSet<&'m str>,
}

impl<'m> Thief<'m> {
    fn new(model: &'m Model<'m>) -> Self {
        let entries = model.lookup_options();
        let plain =
            entries.filter(|(.., options)| !options.contains_key(&Value::from("convert_to")));
        let unmaskers = plain.map(|(target, name, _)| (target, name)).collect();
        let scope = model.final_scope(&model.any_node());
        let mut session = Session::new(model.hiera, &scope);
        let mut unshielded: HashSet<_> = model.repo.secrets().iter().filter_map(root_key).collect();
        unshielded
            .retain(|key| !matches!(session.options_for(key), Ok(Some(it)) if it.is_sensitive()));
        Self {
            model,
            unmaskers,
            unshielded,
        }
    }

    /// What is worth fetching through a foothold, the likeliest first. A particular node's own
    /// secrets are not.
    fn prizes<'a>(&self, foothold: &Foothold, reaches: &'a [Reach]) -> Vec<Prize<'a>> {
        let mut given = self.model.given_to(&foothold.node);
        given.retain(|held| foothold.node.is_any_node() || self.model.is_named_outright(held));
        let given = given.into_iter().map(|held| (held.secret, None));
        let opened = reaches.iter().flat_map(|reach| &reach.exposures);
        let opened = opened.map(|each| (each.secret.clone(), Some(&*each.proof)));
        let all = given
            .chain(opened)
            .map(|(secret, claims)| Prize { secret, claims });
        let is_unshielded = |prize: &Prize| {
            root_key(&prize.secret).is_some_and(|key| self.unshielded.contains(key))
        };
        let (mut likely, shielded): (Vec<_>, Vec<_>) = all.partition(is_unshielded);
        likely.extend(shielded);
        likely
    }

    fn steal(&self, foothold: &Foothold, prize: &Prize) -> Option<Exposure> {
        let key = root_key(&prize.secret)?;
        let mut start = prize.claims.unwrap_or(&foothold.node).clone();
        start.node = start.node.or_else(|| foothold.node.node.clone());
        let payload = format!("%{{lookup('{}')}}", written_key(key));
        let fetch = |claims: Claims| {
            let loaded = foothold.load(self.model, &claims, &payload).into_iter();
            loaded
                .map(Arc::new)
                .find_map(|proof| self.confirm(foothold, prize, proof))
        };
        fetch(start.clone()).or_else(|| self.unmasking(key, &start).find_map(fetch))
    }

    /// Ways to also open a file whose `lookup_options` take `Sensitive` off a key.
    fn unmasking(&self, key: &str, start: &Claims) -> impl Iterator<Item = Claims> {
        let model = self.model;
        let mut seen = HashSet::new();
        let entries = self.unmaskers.iter();
        let entries = entries.filter(move |(target, name)| {
            (name == key || name.starts_with('^')) && seen.insert(&target.name)
        });
        entries.take(TRIES).flat_map(move |(target, _)| {
            let scope = model.evaluator(start).scope_for(key);
            let places = model.locations();
            let shapes: Vec<_> = places
                .flat_map(|(level, at)| model.shapes(level, at, scope, Some(start)))
                .collect();
            let openings = shapes
                .iter()
                .filter_map(|shape| shape.openings(model, &target.name).next());
            let solve = |opening: Opening| {
                Solver::new(model).meet_all(&opening.goals, start, Freedom::Facts)
            };
            openings
                .flat_map(solve)
                .filter(|claims| claims != start)
                .collect::<Vec<_>>()
        })
    }

    fn confirm(&self, foothold: &Foothold, prize: &Prize, proof: Arc<Claims>) -> Option<Exposure> {
        let mut exposure = None;
        self.model
            .replay(&proof, [foothold.key.as_str()], |request, delivery| {
                let held = delivery
                    .secrets
                    .into_iter()
                    .find(|held| held.secret == prize.secret);
                exposure = held.map(|held| Exposure {
                    secret: held.secret,
                    level: held.level,
                    via: Via::Data,
                    status: crate::access::Status::InReach,
                    proof: proof.clone(),
                    request: request.clone(),
                });
            });
        exposure
    }
}
