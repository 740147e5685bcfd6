//! The search: facts that may obtain a secret which the bound has in range.
//!
//! For `zones/pci.eyaml` under the level `zones/%{zone}.eyaml`, `route` says that `zone` must be
//! 'pci'. `planner` follows `$zone = $facts['site'].downcase` back to `{"site": "pci"}`. `trials`
//! compiles that node, and an honest one to hold it against.
//!
//! It only guesses. A wrong guess is refused by the compiler, and a missing one leaves the secret
//! undecided, so nothing here can make a verdict wrong.

mod conditions;
mod data;
mod functions;
mod goal;
mod keys;
mod levels;
mod planner;
mod requests;
mod route;
mod trials;

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

pub(super) use trials::Obstacle;

use self::goal::Goal;
use self::planner::Planner;
use self::route::Route;
use self::trials::Trials;
use super::bound::{Bound, Way, variables_of};
use super::confirm::{Compiler, Obtained};
use super::data::{Data, FileId};
use super::node::{Node, OTHER};
use super::outline::BodyId;
use super::outline::scopes::Scopes;
use super::{Exposure, LevelTrust, Proofs, Via, limits};
use crate::hiera::SecretRef;

/// All that the search reads.
pub(super) struct Repository<'r> {
    pub(super) scopes: Scopes<'r>,
    pub(super) data: &'r Data<'r>,
    pub(super) bound: &'r Bound,
    pub(super) levels: &'r [LevelTrust],
    pub(super) compiler: Compiler<'r>,
    /// A node with the facts that are no lie.
    pub(super) ordinary: Node,
    pub(super) proofs: Proofs,
}

/// What the search made of one of the bound's entries.
#[derive(Default)]
pub(super) struct Found {
    pub(super) exposures: Vec<Exposure>,
    /// The first thing that stood in the way of a proof.
    pub(super) obstacle: Option<Obstacle>,
    /// Files whose secrets are proved elsewhere were left out.
    pub(super) is_sample: bool,
}

/// One result for each entry of the bound's lists of the same names.
pub(super) struct Results {
    pub(super) steered: Vec<Found>,
    pub(super) requests: Vec<Found>,
    pub(super) injections: Vec<Found>,
    pub(super) templates: Vec<Found>,
}

impl Found {
    fn add(&mut self, other: Self) {
        self.exposures.extend(other.exposures);
        self.is_sample |= other.is_sample;
        self.obstacle = self.obstacle.take().or(other.obstacle);
    }

    /// Makes one exposure of each wanted secret that was obtained, and takes it out of `wanted`.
    fn keep(
        &mut self,
        obtained: Vec<Obtained>,
        proof: Node,
        via: Via,
        wanted: &mut Vec<&SecretRef>,
    ) {
        let proof = Arc::new(proof);
        let mut left = HashSet::<_>::from_iter(wanted.iter().copied());
        for it in obtained.into_iter().filter(|it| left.remove(&it.secret)) {
            self.exposures.push(Exposure {
                secret: it.secret,
                level: it.level,
                via,
                status: it.status,
                proof: proof.clone(),
                key: it.key,
            });
        }
        wanted.retain(|it| left.contains(it));
    }
}

/// Searches for any node, or for a given one.
pub(super) fn run(repo: &Repository, given: Option<&Node>) -> Results {
    let (trials, bound) = (Trials::new(repo, given), repo.bound);
    let steered = levels::search(&trials);
    let requests = bound
        .requests
        .iter()
        .map(|it| requests::request(&trials, it));
    let requests = requests.collect();
    let templates = bound
        .templates
        .iter()
        .map(|it| requests::template(&trials, it));
    Results {
        injections: requests::injections(&trials, &steered),
        templates: templates.collect(),
        steered,
        requests,
    }
}

/// Tries each item on all cores, and gives up after a long run that yields nothing.
fn each<T: Sync>(items: &[T], attempt: impl Fn(&T) -> Found + Sync + Send) -> Found {
    let mut all = Found::default();
    let (mut rest, mut size) = (items, limits::FRUITLESS_FILES);
    while !rest.is_empty() {
        let (batch, after) = rest.split_at(size.min(rest.len()));
        let before = all.exposures.len();
        let found: Vec<_> = batch.par_iter().with_min_len(8).map(&attempt).collect();
        found.into_iter().for_each(|it| all.add(it));
        if all.exposures.len() == before {
            break;
        }
        (rest, size) = (after, 2 * size);
    }
    all
}

/// Keeps earlier files from answering first. If `os/Debian.yaml` also sets one of the keys, in a
/// level up to `before`, the node is given an OS that has no file.
fn uncovered(trials: &Trials, keys: &[&str], before: usize, node: &Node) -> Node {
    let (repo, mut uncovered) = (trials.repo, node.clone());
    let honest = trials.honest(node);
    let opened = honest.iter().flat_map(|it| &it.opened);
    let hiding =
        opened.filter(|(file, _)| keys.iter().any(|&key| file.data().keys.contains_key(key)));
    let hiding = Vec::from_iter(hiding.filter_map(|(file, _)| repo.data.id_of(file)));
    let steered = repo
        .bound
        .steered
        .iter()
        .filter(|it| it.level <= before && it.lookup.is_none());
    for steered in steered.filter(|it| hiding.iter().any(|&file| it.opened.way(file) == Way::Named))
    {
        let level = &repo.data.hiera.levels[steered.level];
        for (_, variable) in variables_of(level, &level.locations[steered.location]) {
            let settled = uncovered.sending(uncovered.facts.clone());
            let others = data::variable(
                &Planner::new(repo),
                variable,
                steered.at,
                &Goal::text(OTHER),
                &settled,
            );
            let keeps_the_lie = |it: &Node| it.has_facts_of(node);
            if let Some(other) = others.into_iter().find(keeps_the_lie) {
                uncovered.facts = other.facts;
            }
        }
    }
    uncovered
}

/// Nodes that open a file with honest values: through any level, or only a `decrypting` one.
fn readers(planner: &Planner, file: FileId, decrypting: bool, node: &Node) -> Vec<Node> {
    let repo = planner.repo;
    let levels = repo
        .data
        .readers(file)
        .filter(|it| it.decrypts() || !decrypting);
    planner::few(Route::of_levels(repo, levels, node).flat_map(|route| {
        let openings = route
            .direct(&repo.data.files[file].names)
            .into_iter()
            .take(2);
        let follow = |it| route.follow(planner, &it, BodyId::CLASSIFIER.end(), node);
        Vec::from_iter(openings.flat_map(follow))
    }))
}

/// The plainest node that reads a file, or that is given, with the facts that it needs to compile.
pub(super) fn reader(
    repo: &Repository,
    file: Option<FileId>,
    given: Option<&Node>,
) -> Option<Node> {
    let trials = Trials::new(repo, given);
    let start = given.cloned().unwrap_or_default();
    let planner = Planner::new(repo);
    let node = match file {
        Some(file) => readers(&planner, file, false, &start).into_iter().next()?,
        None => start,
    };
    let mended = trials.mended(node.clone(), &[]).map(|(node, _)| node);
    Some(mended.unwrap_or(node))
}
