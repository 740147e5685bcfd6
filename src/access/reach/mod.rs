//! Which secrets a node can open and decrypt by choosing its facts, each with a replayed proof.

mod attack;
mod forms;
pub(crate) mod injection;
mod keys;
mod nodes;
mod route;
pub(super) mod shape;

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use self::attack::{Attack, Cover, Files};
use self::nodes::Liar;
use self::shape::Shape;
use super::Exposure;
use super::model::{Model, Target};
use crate::compile::trace::claims::Claims;
use crate::hiera::{File, Level, Location, SecretRef};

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
            covers: Cover::all(model),
            given_to_all: Arc::new(model.given_to_all()),
        }
    }

    /// One entry for each location of a decrypting level that facts can steer.
    pub(super) fn run(&self) -> Vec<Reach<'h>> {
        let levels = self
            .model
            .hiera
            .levels
            .iter()
            .filter(|level| level.decrypts());
        levels.flat_map(|level| self.reaches_of(level)).collect()
    }

    fn reaches_of(&self, level: &'h Level) -> Vec<Reach<'h>> {
        let plan = |location| {
            let attacks = self.attacks_on(level, location);
            let mut shapes = attacks.iter().flat_map(|attack| &attack.shapes);
            let reach = Reach {
                level,
                location,
                exposures: Vec::new(),
                unproved: Vec::new(),
                meets_other_keys: false,
                is_free_text: shapes.clone().any(Shape::has_free_text),
                can_climb: shapes.any(|shape| shape.exit(self.model).is_some()),
            };
            (!attacks.is_empty()).then_some((reach, attacks))
        };
        let mut plans: Vec<_> = level.locations.iter().filter_map(plan).collect();
        let mut proved = HashSet::new();
        // Each location first takes its own files, which an earlier one could also climb to.
        for files in [Files::Own, Files::Others] {
            for (reach, attacks) in &mut plans {
                for attack in attacks {
                    self.carry_out(attack, files, reach, &mut proved);
                }
            }
        }
        for (reach, _) in &mut plans {
            reach
                .unproved
                .retain(|file| !file.secrets().any(|secret| proved.contains(&secret)));
            reach.unproved.sort();
            reach.unproved.dedup();
        }
        plans.into_iter().map(|(reach, _)| reach).collect()
    }

    fn attacks_on(&self, level: &'h Level, location: &'h Location) -> Vec<Attack<'m>> {
        let attack = |liar: Liar<'m>| Attack {
            level,
            location,
            scope: liar.scope,
            shapes: self
                .model
                .shapes(level, location, liar.scope, Some(&liar.node)),
            given: self.given_to(&liar.node),
            node: liar.node,
            only: liar.only,
        };
        self.liars(level, location)
            .into_iter()
            .map(attack)
            .collect()
    }

    fn carry_out(
        &self,
        attack: &Attack,
        files: Files,
        reach: &mut Reach,
        proved: &mut HashSet<SecretRef>,
    ) {
        let vaults = attack
            .only
            .as_ref()
            .map_or(&self.vaults[..], std::slice::from_ref);
        let try_one = |target: &&Target| self.attack(attack, target, files, proved);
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
}

/// The top-level key under which a secret lies.
pub(crate) fn root_key(secret: &SecretRef) -> Option<&str> {
    secret.key()?.root_key()
}
