//! Which secrets a node can open and decrypt by choosing its facts, each with a replayed proof.

pub(crate) mod injection;
mod keys;
mod nodes;
mod route;
pub(super) mod shape;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use self::shape::{Manner, Opening, Shape};
use super::claims::{Claims, OTHER};
use super::code::scope::ScopeId;
use super::code::term::{Term, TermId};
use super::model::{Model, Target, plain_reference, reference};
use super::solve::{Freedom, Goal, Solver};
use super::{Exposure, Via};
use crate::hiera::{File, Level, Location, LocationKind, SecretRef};
use crate::value::Value;

/// The ways into one file that are tried before giving it up.
const OPENINGS: usize = 12;

/// What one location of a decrypting level gives away.
#[derive(Debug)]
pub(crate) struct Reach<'h> {
    pub(crate) level: &'h Level,
    pub(crate) location: &'h Location,
    pub(crate) exposures: Vec<Exposure>,
    /// Its own files with secrets for which no facts were found, to prove or to refute.
    pub(crate) unproved: Vec<Arc<File>>,
    /// It opens secrets that, going by the key paths, another key pair encrypted.
    pub(crate) meets_other_keys: bool,
    /// `..` has an existing folder to start from.
    pub(crate) can_climb: bool,
    /// The node can put any text in the path, not just pick among literals.
    pub(crate) is_free_text: bool,
}

/// One node lying to one location.
struct Attack<'a> {
    level: &'a Level,
    location: &'a Location,
    scope: ScopeId,
    node: Claims,
    shapes: Vec<Shape>,
    /// What the node gets without lying.
    given: Arc<HashSet<SecretRef>>,
}

#[derive(Default)]
struct Outcome {
    exposures: Vec<Exposure>,
    is_unproved: bool,
    meets_other_keys: bool,
}

/// A location that a fact steers, and the keys with which its own files could hide a secret.
struct Cover<'m> {
    level: usize,
    facts: Vec<&'m [Value]>,
    keys: HashSet<&'m str>,
}

pub(super) struct Search<'m, 'h> {
    model: &'m Model<'h>,
    /// The one node that lies. None for any.
    node: Option<&'m Claims>,
    vaults: Vec<&'m Target>,
    covers: Vec<Cover<'m>>,
    given_to_all: Arc<HashSet<SecretRef>>,
}

impl<'m, 'h> Search<'m, 'h> {
    pub(super) fn new(model: &'m Model<'h>, node: Option<&'m Claims>) -> Self {
        let holds_secrets = |target: &&Target| target.file.secrets().next().is_some();
        Self {
            model,
            node,
            vaults: model.targets.iter().filter(holds_secrets).collect(),
            covers: covers(model),
            given_to_all: Arc::new(model.given_to_all()),
        }
    }

    /// One entry for each location of a decrypting level that facts can steer.
    pub(super) fn run(&self) -> Vec<Reach<'h>> {
        let mut reaches = Vec::new();
        for level in self
            .model
            .hiera
            .levels
            .iter()
            .filter(|level| level.decrypts())
        {
            let mut proved = HashSet::new();
            let each = |location| self.reach(level, location, &mut proved);
            reaches.extend(level.locations.iter().filter_map(each));
        }
        reaches
    }

    fn reach(
        &self,
        level: &'h Level,
        location: &'h Location,
        proved: &mut HashSet<SecretRef>,
    ) -> Option<Reach<'h>> {
        let liars = self.liars(level, location);
        let mut reach = (!liars.is_empty()).then(|| Reach {
            level,
            location,
            exposures: Vec::new(),
            unproved: Vec::new(),
            meets_other_keys: false,
            can_climb: false,
            is_free_text: false,
        })?;
        for liar in liars {
            let attack = Attack {
                level,
                location,
                scope: liar.scope,
                shapes: self
                    .model
                    .shapes(level, location, liar.scope, Some(&liar.node)),
                given: self.given_to(&liar.node),
                node: liar.node,
            };
            reach.can_climb |= attack
                .shapes
                .iter()
                .any(|shape| shape.exit(self.model).is_some());
            reach.is_free_text |= attack.shapes.iter().any(Shape::has_free_text);
            let vaults = liar
                .only
                .as_ref()
                .map_or(&self.vaults[..], std::slice::from_ref);
            let try_one =
                |target: &&Target| self.attack(&attack, target, liar.only.is_some(), proved);
            let outcomes: Vec<_> = vaults.par_iter().with_min_len(16).map(try_one).collect();
            for (target, outcome) in vaults.iter().zip(outcomes) {
                let is_new = |exposure: &Exposure| proved.insert(exposure.secret.clone());
                reach
                    .exposures
                    .extend(outcome.exposures.into_iter().filter(is_new));
                reach
                    .unproved
                    .extend(outcome.is_unproved.then(|| target.file.clone()));
                reach.meets_other_keys |= outcome.meets_other_keys;
            }
        }
        reach
            .unproved
            .retain(|file| !file.secrets().any(|secret| proved.contains(&secret)));
        reach.unproved.sort();
        reach.unproved.dedup();
        Some(reach)
    }

    fn given_to(&self, node: &Claims) -> Arc<HashSet<SecretRef>> {
        if node.is_any_node() {
            return self.given_to_all.clone();
        }
        Arc::new(
            self.model
                .given_to(node)
                .into_iter()
                .map(|held| held.secret)
                .collect(),
        )
    }

    fn attack(
        &self,
        attack: &Attack,
        target: &Target,
        is_anothers: bool,
        proved: &HashSet<SecretRef>,
    ) -> Outcome {
        let model = self.model;
        let mut outcome = Outcome::default();
        let openings = attack
            .shapes
            .iter()
            .flat_map(|shape| shape.openings(model, &target.name));
        let mut openings = openings.take(OPENINGS).peekable();
        let Some(is_direct) = openings.peek().map(|first| first.manner == Manner::Direct) else {
            return outcome;
        };
        if !is_anothers && self.is_own_file(attack, target, is_direct) {
            return outcome;
        }
        let mut wanted: Vec<_> = target.file.secrets().collect();
        wanted.retain(|secret| {
            root_key(secret).is_some_and(|key| attack.level.config.layer.answers(key))
                && !proved.contains(secret)
                && !attack.given.contains(secret)
        });
        let Some(key_goals) = keys::fit(model, attack, &mut wanted, is_direct, &mut outcome) else {
            return outcome;
        };

        let mut found_facts = false;
        for opening in openings {
            let goals = [&opening.goals[..], &key_goals, &self.list_goal(attack)].concat();
            let solver = Solver::new(model);
            for claims in solver.meet_all(&goals, &attack.node, Freedom::Facts) {
                found_facts = true;
                let claims =
                    self.uncovered(attack.level, &wanted, claims, |c| solver.are_met(&goals, c));
                if let Some(claims) = solver.compiling(&goals, claims) {
                    let via = self.via(attack, target, &opening, is_direct, &claims);
                    outcome
                        .exposures
                        .extend(self.confirm(attack, &mut wanted, claims, via));
                }
                if wanted.is_empty() {
                    return outcome;
                }
            }
        }
        outcome.is_unproved = is_direct && !found_facts;
        outcome
    }

    /// Picking among the files that bear its own name gives a node nothing of another's.
    fn is_own_file(&self, attack: &Attack, target: &Target, is_direct: bool) -> bool {
        let mut terms = self
            .model
            .location_terms(attack.level, attack.location, attack.scope);
        let is_named = attack.node.node.as_ref().is_some_and(|name| {
            let names = target.name.split('/');
            names
                .into_iter()
                .any(|part| part.starts_with(name.as_str()))
        });
        let is_own = is_named || is_direct && terms.any(|term| !self.model.follows_facts(term));
        is_own && self.node.is_none() && !attack.node.is_any_node()
    }

    /// `mapped_paths` names no file while its list is empty, even if the template ignores it.
    fn list_goal(&self, attack: &Attack) -> Vec<(TermId, Goal)> {
        let LocationKind::Mapped { source, .. } = &attack.location.kind else {
            return Vec::new();
        };
        let list = self
            .model
            .program
            .term(attack.scope, &plain_reference(source));
        vec![(list, Goal::Is(Value::List(vec![OTHER.into()])))]
            .into_iter()
            .filter(|_| self.model.follows_facts(list) && !uses_item(attack.location))
            .collect()
    }

    /// Gives a value to each fact that, if true, would open a file that hides a wanted secret.
    fn uncovered(
        &self,
        level: &Level,
        wanted: &[SecretRef],
        mut claims: Claims,
        still_works: impl Fn(&Claims) -> bool,
    ) -> Claims {
        let hides = |cover: &&Cover| {
            let mut keys = wanted.iter().filter_map(root_key);
            cover.level <= level.index && keys.any(|key| cover.keys.contains(key))
        };
        for path in self
            .covers
            .iter()
            .filter(hides)
            .flat_map(|cover| &cover.facts)
        {
            if claims.fact(path) == Value::Null
                && let Some(more) = claims.with_fact(path, OTHER.into()).filter(&still_works)
            {
                claims = more;
            }
        }
        claims
    }

    /// Replays the lookups, and takes each secret that they deliver out of `wanted`.
    fn confirm(
        &self,
        attack: &Attack,
        wanted: &mut Vec<SecretRef>,
        claims: Claims,
        via: Via,
    ) -> Vec<Exposure> {
        let mut by_key = BTreeMap::<&str, HashSet<&SecretRef>>::new();
        for secret in wanted.iter() {
            by_key
                .entry(root_key(secret).unwrap_or_default())
                .or_default()
                .insert(secret);
        }
        let is_same_node = claims.certificate() == attack.node.certificate();
        let given = (!is_same_node).then(|| self.given_to(&claims));
        let proof = Arc::new(claims);
        let mut exposures = Vec::new();
        self.model
            .replay(&proof, by_key.keys().copied(), |request, delivery| {
                for held in delivery.secrets {
                    if held.level == attack.level.index
                        && by_key
                            .get(&*request.key)
                            .is_some_and(|all| all.contains(&held.secret))
                        && given
                            .as_ref()
                            .is_none_or(|given| !given.contains(&held.secret))
                    {
                        exposures.push(Exposure {
                            secret: held.secret,
                            level: held.level,
                            via,
                            proof: proof.clone(),
                            request: request.clone(),
                        });
                    }
                }
            });
        let obtained: HashSet<_> = exposures.iter().map(|each| &each.secret).collect();
        wanted.retain(|secret| !obtained.contains(secret));
        exposures
    }

    fn via(
        &self,
        attack: &Attack,
        target: &Target,
        opening: &Opening,
        is_direct: bool,
        claims: &Claims,
    ) -> Via {
        let (model, level, location) = (self.model, attack.level, attack.location);
        let is_elsewhere = || {
            let homes = model.homes(&target.file);
            !homes.is_empty() && homes.iter().all(|home| home.index != level.index)
        };
        let influence = model.joint_influence(model.location_terms(level, location, attack.scope));
        // The fact that the proof sends is the very one that the level names.
        let is_sent = |variable| {
            let term = model
                .program
                .unassigned(&reference(level, Some(location), variable));
            !model.follows_facts(term) || model.evaluator(claims).value(term) != Some(Value::Null)
        };
        let assigned = |variable: &&crate::hiera::Variable| {
            model.program.assignments.contains_key(&variable.name)
        };
        let variables = level
            .datadir
            .template
            .variables()
            .chain(location.template.variables());
        match (opening.manner, &location.kind) {
            (Manner::Climbs, _) if !is_direct => Via::Traversal,
            (Manner::Descends, _) if !is_direct && is_elsewhere() => Via::Traversal,
            _ if influence.data.is_some() => Via::Data,
            (_, LocationKind::Glob) => Via::Glob,
            (_, LocationKind::Mapped { .. }) => Via::Mapped,
            _ if variables.filter(assigned).all(is_sent) => Via::Direct,
            _ => Via::Derived,
        }
    }
}

fn uses_item(location: &Location) -> bool {
    let LocationKind::Mapped { item, .. } = &location.kind else {
        return false;
    };
    let mut variables = location.template.variables();
    variables.any(|variable| variable.name == *item && !variable.top_scope)
}

/// The top-level key under which a secret lies.
pub(crate) fn root_key(secret: &SecretRef) -> Option<&str> {
    secret.key()?.root_key()
}

fn covers<'m>(model: &'m Model) -> Vec<Cover<'m>> {
    let scope = model.usual_scope();
    let cover = |(level, location): (&Level, &Location)| {
        let terms = model.location_terms(level, location, scope);
        let facts: Vec<_> = terms
            .filter_map(|term| match model.term(model.influence(term).fact?) {
                Term::Fact(path) if !path.is_empty() => Some(&path[..]),
                _ => None,
            })
            .collect();
        let files = (!facts.is_empty()).then(|| model.own_files(level, location, scope))?;
        let keys = files
            .into_iter()
            .flat_map(|target| target.file.data().keys.keys());
        Some(Cover {
            level: level.index,
            facts,
            keys: keys.map(String::as_str).collect(),
        })
    };
    model.locations().filter_map(cover).collect()
}
