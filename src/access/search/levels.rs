//! Tries to steer each location to each file that the bound has in its range.
//!
//! `roles/%{facts.role}.eyaml` gets `roles/db.eyaml` with `{"role": "db"}`. That counts if the
//! node compiles, the level gives it the secret, and the same certificate can also be without it.

use std::collections::HashSet;

use super::goal::Goal;
use super::planner::{Planner, few, then};
use super::route::{Manner, Opening, Route};
use super::trials::{Obstacle, Trials};
use super::{Found, conditions, each, keys, uncovered};
use crate::access::bound::{Steered, variables_of};
use crate::access::confirm::{Holdings, Obtained};
use crate::access::data::{FileId, root_key};
use crate::access::node::{Node, as_keys};
use crate::access::outline::TermId;
use crate::access::{Proofs, Status, Via, limits};

use crate::base::value::Value;
use crate::hiera::{Level, Location, LocationKind, SecretRef, Variable};

/// One location, and the nodes that lie to it.
struct Attempt<'a> {
    trials: &'a Trials<'a>,
    steered: &'a Steered,
    level: &'a Level,
    location: &'a Location,
    routes: Vec<(Route<'a>, &'a Node)>,
}

/// The secrets that earlier levels give away. Fifty levels that can each climb to a thousand files
/// would take fifty thousand compilations to show what the first thousand do.
struct Known {
    proved: HashSet<SecretRef>,
    /// How many files of such secrets a location climbs to.
    most_files: usize,
}

pub(super) fn search(trials: &Trials) -> Vec<Found> {
    let all = &trials.repo.bound.steered;
    let mut results = Vec::new();
    let mut known = Known {
        proved: HashSet::new(),
        most_files: match trials.repo.proofs {
            Proofs::ForEachLevel => usize::MAX,
            Proofs::Enough => (limits::REPEATED_PROOFS / all.len().max(1)).max(limits::OPENINGS),
        },
    };
    for of_level in all.chunk_by(|a, b| a.level == b.level) {
        let mut found = Vec::from_iter(of_level.iter().map(|_| Found::default()));
        let mut proved = HashSet::new();
        // Each location first takes its own files, which an earlier one could also climb to.
        for is_direct in [true, false] {
            for (steered, found) in of_level.iter().zip(&mut found) {
                let more =
                    Attempt::new(trials, steered).map(|it| it.on_all(is_direct, &proved, &known));
                let more = more.unwrap_or_default();
                if of_level.len() > 1 || is_direct {
                    proved.extend(more.exposures.iter().map(|it| it.secret.clone()));
                }
                found.add(more);
            }
        }
        let exposures = found.iter().flat_map(|it| &it.exposures);
        known.proved.extend(exposures.map(|it| it.secret.clone()));
        results.extend(found);
    }
    results
}

impl<'a> Attempt<'a> {
    fn new(trials: &'a Trials<'a>, steered: &'a Steered) -> Option<Self> {
        let repo = trials.repo;
        if !steered.influence.is_open() || steered.in_range.is_empty() && steered.own.is_empty() {
            return None;
        }
        let level = repo.data.hiera.levels.get(steered.level)?;
        let location = level.locations.get(steered.location)?;
        let starts = trials.starts().iter();
        let routes = starts.flat_map(|node| {
            Route::all(repo, level, location, node)
                .into_iter()
                .map(move |it| (it, node))
        });
        Some(Self {
            trials,
            steered,
            level,
            location,
            routes: routes.collect(),
        })
    }

    /// Tries each file in range that has a secret which this level has not `proved` yet: by honest
    /// values if `is_direct`, and else by climbing.
    fn on_all(&self, is_direct: bool, proved: &HashSet<SecretRef>, known: &Known) -> Found {
        let (data, steered) = (self.trials.repo.data, self.steered);
        let is_given = self.trials.starts().iter().all(|it| it.is_settled);
        let files = steered
            .in_range
            .iter()
            .chain(steered.own.iter().filter(|_| is_given));
        let files = files.filter(|(_, secrets)| secrets.iter().any(|it| !proved.contains(it)));
        let has_openings = |file: FileId| {
            let mut routes = self.routes.iter();
            !is_direct || routes.any(|(it, _)| !it.direct(&data.files[file].names).is_empty())
        };
        let mut files = Vec::from_iter(files.filter(|(file, _)| has_openings(**file)));
        let mut repeated = 0;
        files.retain(|(_, secrets)| {
            let is_repeat = !is_direct && secrets.iter().all(|it| known.proved.contains(it));
            repeated += usize::from(is_repeat);
            !is_repeat || repeated <= known.most_files
        });
        let found = each(&files, |(file, secrets)| {
            let wanted = secrets.iter().filter(|it| !proved.contains(it)).collect();
            self.on_file(**file, wanted, is_direct)
        });
        Found {
            is_sample: repeated > known.most_files,
            ..found
        }
    }

    fn on_file(&self, file: FileId, mut wanted: Vec<&SecretRef>, is_direct: bool) -> Found {
        let (repo, mut found) = (self.trials.repo, Found::default());
        let names = &repo.data.files[file].names;
        if let Some(extra) = self.steered.extra_level {
            self.by_argument(extra, file, &mut wanted, &mut found);
            return found;
        }
        let openings = self.routes.iter().flat_map(|(route, start)| {
            let direct = is_direct.then(|| route.direct(names)).into_iter().flatten();
            let indirect = (!is_direct)
                .then(|| route.indirect(names))
                .into_iter()
                .flatten();
            direct
                .chain(indirect)
                .take(limits::OPENINGS / 2)
                .map(move |it| (route, it, start))
        });
        for (route, opening, start) in openings.take(2 * limits::OPENINGS) {
            let (planner, at) = (Planner::new(repo), self.steered.at);
            let reached = match self.steered.lookup {
                Some(_) => conditions::reach(&planner, at, start),
                None => vec![(*start).clone()],
            };
            let opened = then(reached, |it| route.follow(&planner, &opening, at, it));
            let opened = Vec::from_iter(
                opened
                    .into_iter()
                    .filter(|it| it.is_settled || !it.owns(&names[0])),
            );
            let Some(&first) = wanted.first().filter(|_| !opened.is_empty()) else {
                continue;
            };
            let fits =
                |it: &Node| keys::fitting(&planner, (self.level, at), (file, first), is_direct, it);
            let nodes = then(opened, fits);
            if nodes.is_empty() {
                found.obstacle.get_or_insert(Obstacle::Keys);
            }
            for node in nodes {
                let others = |proof: &Node| {
                    route.leave(&planner, &opening, at, &proof.sending(proof.facts.clone()))
                };
                self.try_node(node, &mut wanted, &mut found, others, |it| {
                    self.via(file, &opening, it)
                });
                if wanted.is_empty() {
                    return found;
                }
            }
        }
        found
    }

    /// The third argument of `hiera()` names a file from the datadir.
    fn by_argument(
        &self,
        extra: TermId,
        file: FileId,
        wanted: &mut Vec<&SecretRef>,
        found: &mut Found,
    ) {
        let repo = self.trials.repo;
        let (planner, name) = (Planner::new(repo), repo.data.files[file].file.name());
        let inside = name.strip_prefix(&format!("{}/", self.level.datadir.template));
        let (stem, _) = inside.unwrap_or(name).rsplit_once('.').unwrap_or_default();
        let starts = self.trials.starts().iter();
        let reached = few(starts.flat_map(|it| conditions::reach(&planner, self.steered.at, it)));
        for node in then(reached, |it| planner.wish(extra, &Goal::text(stem), it)) {
            self.try_node(node, wanted, found, |_| Vec::new(), |_| Via::Derived);
        }
    }

    /// Compiles a node, and keeps the wanted secrets that its lie gains. It gains nothing if the
    /// honest node has them too, and so do the `others`: nodes with the same certificate that
    /// steer the location elsewhere.
    fn try_node(
        &self,
        node: Node,
        wanted: &mut Vec<&SecretRef>,
        found: &mut Found,
        others: impl Fn(&Node) -> Vec<Node>,
        via: impl Fn(&Node) -> Via,
    ) {
        let trials = self.trials;
        let Some(file) = wanted.first().map(|it| it.file.clone()) else {
            return;
        };
        let mut keys = Vec::from_iter(wanted.iter().filter_map(|it| root_key(it)));
        keys.dedup();
        let node = uncovered(trials, &keys, self.level.index, &node);
        // A probe sees node scope, so it can't stand for a lookup that has variables of its own.
        let probes = if self.steered.lookup.is_none() {
            &keys[..]
        } else {
            &[]
        };
        let is_wanted = |it: &Obtained| {
            let is_its_level = it.level == self.level.index || self.steered.extra_level.is_some();
            it.secret.file == file && is_its_level
        };
        let (mut node, mut obtained) = match trials.mended(node, probes) {
            Ok(compiled) => compiled,
            Err(obstacle) => {
                found.obstacle.get_or_insert(obstacle);
                return;
            }
        };
        obtained.retain(is_wanted);
        if obtained.is_empty() || !node.is_settled && node.owns(file.name()) {
            return;
        }
        let opened = (file.clone(), true);
        let has_it = |it: &Holdings| {
            it.opened.contains(&opened)
                || obtained
                    .iter()
                    .all(|got| it.delivered.contains(&got.secret))
        };
        let is_without = |other: Node| {
            trials
                .mended(other, &[])
                .is_ok_and(|(it, _)| !has_it(&trials.repo.compiler.holdings(&it)))
        };
        if trials.honest(&node).iter().all(has_it) && !others(&node).into_iter().any(is_without) {
            if !node.facts.is_empty() {
                found.obstacle.get_or_insert(Obstacle::NoGain);
            }
            return;
        }
        if let Some((asking, mut more)) = self.asking(&node, &obtained, probes) {
            more.retain(is_wanted);
            if delivered(&more) > delivered(&obtained) && more.len() >= obtained.len() {
                (node, obtained) = (asking, more);
            }
        }
        let works = |again: &[Obtained]| {
            let again = Vec::from_iter(again.iter().filter(|it| is_wanted(it)).cloned());
            (again.len(), delivered(&again)) == (obtained.len(), delivered(&obtained))
        };
        let node = trials.named(node, probes, works);
        let via = via(&node);
        found.keep(obtained, node, via, wanted);
    }

    /// The same node with further lies, which make a class ask for a secret that is only in reach.
    fn asking(
        &self,
        node: &Node,
        obtained: &[Obtained],
        probes: &[&str],
    ) -> Option<(Node, Vec<Obtained>)> {
        let repo = self.trials.repo;
        let is_delivered = |secret: &SecretRef| {
            obtained
                .iter()
                .any(|it| it.secret == *secret && it.status == Status::Delivered)
        };
        let unasked = obtained.iter().filter(|it| !is_delivered(&it.secret));
        let lookups =
            unasked.filter_map(|it| repo.bound.askers.get(root_key(&it.secret)?)?.first());
        let (planner, mut asking) = (Planner::new(repo), None::<Node>);
        for &lookup in lookups.take(limits::ALTERNATIVES) {
            let from = asking
                .clone()
                .unwrap_or_else(|| node.sending(node.facts.clone()));
            let reached =
                conditions::reach(&planner, planner.outline[lookup].at, &from).into_iter();
            asking = reached
                .into_iter()
                .find(|it| it.has_facts_of(&from))
                .or(asking);
        }
        let facts = asking.filter(|it| it.facts != node.facts)?.facts;
        self.trials
            .mended(
                Node {
                    facts,
                    ..node.clone()
                },
                probes,
            )
            .ok()
    }

    /// Which kind of lie a proof is.
    fn via(&self, file: FileId, opening: &Opening, proof: &Node) -> Via {
        let (repo, level) = (self.trials.repo, self.level);
        let is_elsewhere = || {
            let mut readers = repo.data.readers(file).peekable();
            readers.peek().is_some() && readers.all(|it| it.index != level.index)
        };
        // The fact that the proof sends is the very one that the level names.
        let is_sent = |variable: &Variable| {
            let mut traced = repo.levels[level.index].variables.iter();
            let mut keys = as_keys(&variable.keys);
            if variable.name != "facts" {
                keys.insert(0, variable.name.as_str().into());
            }
            traced.any(|it| it.name == variable.written && !it.influence.is_open())
                || *proof.fact(&keys) != Value::Null
        };
        match (opening.manner, &self.location.kind) {
            (Manner::Climbs, _) => Via::Traversal,
            (Manner::Descends, _) if is_elsewhere() => Via::Traversal,
            _ if self.steered.influence.key.is_some() => Via::Data,
            (_, LocationKind::Glob) => Via::Glob,
            (_, LocationKind::Mapped { .. }) => Via::Mapped,
            _ if variables_of(level, self.location).all(|(_, it)| is_sent(it)) => Via::Direct,
            _ => Via::Derived,
        }
    }
}

fn delivered(obtained: &[Obtained]) -> usize {
    obtained
        .iter()
        .filter(|it| it.status == Status::Delivered)
        .count()
}
