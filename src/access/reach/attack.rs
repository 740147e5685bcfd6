//! One node's attempt on one file: find a way in, find the facts, and replay the lookups.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::shape::{Manner, Opening, Shape};
use super::{Search, keys, root_key};
use crate::access::model::{Model, Target, plain_reference, reference};
use crate::access::solve::{Freedom, Goal, Solver};
use crate::access::{Exposure, Via};
use crate::base::value::Value;
use crate::compile::trace::claims::{Claims, OTHER};
use crate::compile::trace::scope::ScopeId;
use crate::compile::trace::term::{Term, TermId};
use crate::hiera::{Level, Location, LocationKind, SecretRef};

/// The ways into one file that are tried before giving it up.
const OPENINGS: usize = 12;

/// One node lying to one location.
pub(super) struct Attack<'a> {
    pub(super) level: &'a Level,
    pub(super) location: &'a Location,
    pub(super) scope: ScopeId,
    pub(super) node: Claims,
    pub(super) shapes: Vec<Shape>,
    /// What the node gets without lying.
    pub(super) given: Arc<HashSet<SecretRef>>,
    /// The one file to try, which is another's though its name suggests otherwise.
    pub(super) only: Option<&'a Target>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Files {
    /// Those that the location names when its variables have honest values.
    Own,
    Others,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) exposures: Vec<Exposure>,
    pub(super) is_unproved: bool,
    pub(super) meets_other_keys: bool,
}

/// A location that a fact steers, and the keys with which its own files could hide a secret.
pub(super) struct Cover<'m> {
    level: usize,
    facts: Vec<&'m [Value]>,
    keys: HashSet<&'m str>,
}

impl Search<'_, '_> {
    pub(super) fn attack(
        &self,
        attack: &Attack,
        target: &Target,
        files: Files,
        proved: &HashSet<SecretRef>,
    ) -> Outcome {
        let model = self.model;
        let mut outcome = Outcome::default();
        let direct = || {
            attack
                .shapes
                .iter()
                .flat_map(|shape| shape.direct(&target.name))
        };
        let is_direct = direct().next().is_some();
        if is_direct != (files == Files::Own) || self.is_own_file(attack, target, is_direct) {
            return outcome;
        }
        let indirect = attack
            .shapes
            .iter()
            .flat_map(|shape| shape.indirect(model, &target.name));
        let mut openings = direct().chain(indirect).take(OPENINGS).peekable();
        let mut wanted: Vec<_> = target.file.secrets().collect();
        wanted.retain(|secret| {
            root_key(secret).is_some_and(|key| attack.level.config.layer.answers(key))
                && !proved.contains(secret)
                && !attack.given.contains(secret)
        });
        if wanted.is_empty() || openings.peek().is_none() {
            return outcome;
        }
        let Some(key_goals) = keys::fit(model, attack, &mut wanted, is_direct, &mut outcome) else {
            return outcome;
        };

        let solver = Solver::new(model);
        let mut found_facts = false;
        for opening in openings {
            let goals = [&opening.goals[..], &key_goals, &self.list_goal(attack)].concat();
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
        if self.node.is_some() || attack.node.is_any_node() || attack.only.is_some() {
            return false;
        }
        let mut terms = self
            .model
            .location_terms(attack.level, attack.location, attack.scope);
        let is_named = attack.node.node.as_ref().is_some_and(|name| {
            target
                .name
                .split('/')
                .any(|part| part.starts_with(name.as_str()))
        });
        is_named || is_direct && terms.any(|term| !self.model.follows_facts(term))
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
        let is_needed = self.model.follows_facts(list) && !uses_item(attack.location);
        Vec::from_iter(is_needed.then(|| (list, Goal::Is(Value::List(vec![OTHER.into()])))))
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
                            status: crate::access::Status::InReach,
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
            let reference = reference(level, Some(location), variable);
            let term = model.program.unassigned(&reference);
            let is_assigned_from_a_fact =
                model.follows_facts(model.program.term(attack.scope, &reference));
            !is_assigned_from_a_fact || model.evaluator(claims).value(term) != Some(Value::Null)
        };

        let mut variables = level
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
            _ if variables.all(is_sent) => Via::Direct,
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

impl<'m> Cover<'m> {
    pub(super) fn all(model: &'m Model) -> Vec<Self> {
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
}
