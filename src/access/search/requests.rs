//! Tries to make a node ask for a secret that its own hierarchy holds.
//!
//! For `if $facts['primary'] { include db }` it sends `{"primary": true}`, and for a fact in a data
//! value `%{lookup('db::password')}`. That counts if an honest node's catalog lacks the secret.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::goal::{Goal, Want};
use super::planner::{Planner, few, then};
use super::trials::{Obstacle, Trials};
use super::{Found, conditions, data, each, readers, uncovered};
use crate::access::bound::{InRange, Injection, Request, TemplateInjection};
use crate::access::confirm::{Obtained, written_key};
use crate::access::data::{FileId, Interpolation, root_key};
use crate::access::node::Node;
use crate::access::outline::{BodyId, Kind, Op, Point, TermId};
use crate::access::{Status, Via, limits};
use crate::hiera::{OptionTable, SecretRef};

/// The secrets under one key of one file.
struct Target<'t> {
    file: FileId,
    key: &'t str,
    secrets: Vec<&'t SecretRef>,
    /// A node whose lies open the file already.
    opener: Option<&'t Node>,
}

fn targets(in_range: &InRange) -> Vec<Target<'_>> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for (&file, secrets) in in_range {
        for (key, secret) in secrets.iter().filter_map(|it| Some((root_key(it)?, it))) {
            by_key.entry((file, key)).or_default().push(secret);
        }
    }
    let target = |((file, key), secrets)| Target {
        file,
        key,
        secrets,
        opener: None,
    };
    by_key.into_iter().map(target).collect()
}

/// Opens a target's file, adds the lies that `lie` proposes, and keeps what that gains.
fn attempt(
    trials: &Trials,
    target: &Target,
    probes: &[&str],
    via: Via,
    lie: impl Fn(&Planner, &Node) -> Vec<Node>,
) -> Found {
    let (repo, mut found) = (trials.repo, Found::default());
    let mut wanted = target.secrets.clone();
    let starts = target.opener.map_or(trials.starts(), std::slice::from_ref);
    for start in starts {
        let planner = Planner::new(repo);
        let opened = match target.opener {
            Some(_) => vec![start.clone()],
            None => readers(&planner, target.file, true, start),
        };
        let nodes = Vec::from_iter(opened.iter().flat_map(|it| lie(&Planner::new(repo), it)));
        for node in nodes.into_iter().take(limits::OPENINGS) {
            let node = uncovered(trials, &[target.key], usize::MAX, &node);
            let (node, mut obtained) = match trials.mended(node, probes) {
                Ok(compiled) => compiled,
                Err(obstacle) => {
                    found.obstacle.get_or_insert(obstacle);
                    continue;
                }
            };
            obtained.retain(|it| wanted.contains(&&it.secret));
            let (count, honest) = (obtained.len(), trials.honest(&node));
            obtained.retain(|it| !honest.iter().all(|had| had.delivered.contains(&it.secret)));
            if obtained.len() < count {
                found.obstacle = Some(Obstacle::NoGain);
            }
            if obtained.is_empty()
                || !node.is_settled && node.owns(repo.data.files[target.file].file.name())
            {
                continue;
            }
            let is_there = |again: &[Obtained], it: &Obtained| {
                again
                    .iter()
                    .any(|other| (&other.secret, other.status) == (&it.secret, it.status))
            };
            let node = trials.named(node, probes, |again| {
                obtained.iter().all(|it| is_there(again, it))
            });
            found.keep(obtained, node, via, &mut wanted);
            if wanted.is_empty() {
                return found;
            }
        }
    }
    found
}

/// Steers the code to a place that asks for each secret in range.
pub(super) fn request(trials: &Trials, request: &Request) -> Found {
    let data = trials.repo.data;
    each(&targets(&request.in_range), |target| {
        let aliases = data
            .notable
            .iter()
            .filter(|(_, next)| !next.is_empty())
            .map(|(key, _)| *key);
        let leads = aliases.filter(|&key| data.leading_from([key]).contains(target.key));
        let leads = Vec::from_iter([target.key].into_iter().chain(leads).map(String::from));
        let sinks = request.sinks.get(target.key).into_iter().flatten();
        let sinks = Vec::from_iter(sinks.copied().take(limits::ALTERNATIVES));
        let mut found = attempt(trials, target, &[], Via::Request, |planner, node| {
            let goal = Want::Carries(target.key.into(), leads.clone()).into();
            let each = |&sink: &TermId| {
                let reached = conditions::reach(planner, planner.outline[sink].at, node);
                let mut nodes = then(reached.clone(), |it| planner.wish(sink, &goal, it));
                // It may be enough to get there, or to get past a file that hides the key.
                nodes.extend(reached);
                nodes
            };
            sinks.iter().flat_map(each).collect()
        });
        if found.exposures.is_empty() {
            found.add(of_absent_class(trials, target, &sinks));
        }
        found
    })
}

/// A class that is not here is taken to ask for the keys under its name. A probe of the key then
/// counts, if only the liar declares the class.
fn of_absent_class(trials: &Trials, target: &Target, sinks: &[TermId]) -> Found {
    let (repo, mut found) = (trials.repo, Found::default());
    let outline = repo.scopes.outline;
    let Some((class, _)) = target.key.rsplit_once("::") else {
        return found;
    };
    let calls = sinks.iter().filter_map(|&id| Some((id, outline.call(id)?)));
    for (id, call) in calls
        .filter(|_| outline.named(Kind::Class, class).is_empty())
        .take(1)
    {
        let declares = |node: &Node| repo.compiler.declares(node, class);
        found = attempt(
            trials,
            target,
            &[target.key],
            Via::Request,
            |planner, node| {
                let reached = conditions::reach(planner, outline[id].at, node);
                then(reached, |it| {
                    planner.wish(call.name, &Goal::text(class), it)
                })
            },
        );
        found
            .exposures
            .retain(|it| declares(&it.proof) && !declares(&trials.usual(&it.proof)));
    }
    found
}

/// Puts a call of `lookup` in a fact that becomes part of a template's source.
pub(super) fn template(trials: &Trials, injection: &TemplateInjection) -> Found {
    let outline = trials.repo.scopes.outline;
    let source = injection.source;
    let is_epp = matches!(&outline[source].op, Op::Pure(name, _) if name == "inline_epp");
    each(&targets(&injection.in_range), |target| {
        let key = written_key(target.key);
        let payload = match is_epp {
            true => format!("<%= lookup('{key}') %>"),
            false => format!("<%= scope.call_function('lookup', ['{key}']) %>"),
        };
        attempt(trials, target, &[], Via::Request, |planner, node| {
            let reached = conditions::reach(planner, outline[source].at, node);
            then(reached, |it| {
                planner.wish(source, &Want::Has(payload.clone()).into(), it)
            })
        })
    })
}

/// Tries each variable in data. The first that works is tried on every secret; a later one needs
/// only a couple of those again, to show that it works too.
pub(super) fn injections(trials: &Trials, steered: &[Found]) -> Vec<Found> {
    let repo = trials.repo;
    let exposures = || steered.iter().flat_map(|it| &it.exposures);
    let delivered = HashSet::<_>::from_iter(
        exposures()
            .filter(|it| it.status == Status::Delivered)
            .map(|it| &it.secret),
    );
    let mut openers = HashMap::new();
    let mut in_reach = InRange::new();
    for it in exposures()
        .filter(|it| !delivered.contains(&it.secret) && !repo.bound.injections.is_empty())
    {
        if let Some(file) = repo.data.id_of(&it.secret.file) {
            openers.entry(file).or_insert(&*it.proof);
            in_reach.entry(file).or_default().push(it.secret.clone());
        }
    }
    let mut proved = HashSet::new();
    let search = |injection: &Injection| {
        let mut all = targets(&in_reach);
        all.iter_mut()
            .for_each(|it| it.opener = openers.get(&it.file).copied());
        let others = targets(&injection.in_range).into_iter();
        let is_open = |it: &Target| {
            !in_reach.contains_key(&it.file) && !it.secrets.iter().all(|it| delivered.contains(it))
        };
        all.splice(..0, others.filter(is_open));
        let (done, mut open): (Vec<_>, Vec<_>) = all
            .into_iter()
            .partition(|it| it.secrets.iter().all(|it| proved.contains(*it)));
        open.extend(done.into_iter().take(2));
        let found = each(&open, |target| inject(trials, injection, target));
        proved.extend(found.exposures.iter().map(|it| it.secret.clone()));
        found
    };
    repo.bound.injections.iter().map(search).collect()
}

/// Sends `%{lookup(...)}` of the target's key, in a fact that some data value interpolates.
fn inject(trials: &Trials, injection: &Injection, target: &Target) -> Found {
    let (repo, mut found) = (trials.repo, Found::default());
    let mut values = Vec::from_iter(&injection.values);
    // Shorter paths are those that more nodes read.
    values.sort_by_key(|(value, file, lookup)| {
        (
            lookup.is_none(),
            *file != target.file,
            value.file.name().matches('/').count(),
        )
    });
    let goal = Want::Has(format!("%{{lookup('{}')}}", written_key(target.key))).into();
    for (value, file, lookup) in values.into_iter().take(limits::OPENINGS / 2) {
        let is_probed = lookup.is_none() && is_asked_elsewhere(trials, value);
        // Only a catalog can show that a lie gains more than the level's own proof does.
        if lookup.is_none() && (!is_probed || target.opener.is_some()) {
            continue;
        }
        let probes = Vec::from_iter(is_probed.then_some(value.key.as_str()));
        let at = lookup.map_or(BodyId::CLASSIFIER.end(), |id| repo.scopes.outline[id].at);
        found.add(attempt(
            trials,
            target,
            &probes,
            Via::Data,
            |planner, node| {
                let reached = conditions::reach(planner, at, node);
                let opened = then(reached, |it| match readers(planner, *file, false, it) {
                    none if none.is_empty() => data::open(planner, *file, &value.key, at, it),
                    honest => honest,
                });
                let loaded = then(opened, |it| {
                    data::variable(planner, &value.variable, at, &goal, it)
                });
                let unmasked = then(loaded.clone(), |it| unmasking(planner, target.key, at, it));
                [loaded, unmasked].concat()
            },
        ));
        if !found.exposures.is_empty() {
            break;
        }
    }
    found
}

/// Whether there is reason to think that code which is not here asks for a value.
fn is_asked_elsewhere(trials: &Trials, value: &Interpolation) -> bool {
    let (repo, outline) = (trials.repo, trials.repo.scopes.outline);
    let module = repo.data.absent_module(&value.key).unwrap_or_default();
    let is_of_it = |name: &str| name.trim_start_matches("::").split("::").next() == Some(module);
    let mut calls = outline.bodies().flat_map(|body| &outline[body].calls);
    let is_declared = |id: &TermId| {
        outline
            .call(*id)
            .and_then(|it| outline.text(it.name))
            .is_some_and(is_of_it)
    };
    !value.is_a_class_variable()
        && (!outline.has_classes()
            || repo.compiler.code.missing_modules().any(|it| it == module)
            || calls.any(is_declared))
}

/// Ways to also open a file whose `lookup_options` take `Sensitive` off a key.
fn unmasking(planner: &Planner, key: &str, at: Point, node: &Node) -> Vec<Node> {
    let tables = planner.repo.data.option_tables.iter();
    let unmasks = |table| {
        OptionTable::select(std::slice::from_ref(table), key).is_some_and(|it| !it.is_sensitive())
    };
    let files = tables
        .filter(|(_, table)| unmasks(table))
        .take(limits::ALTERNATIVES);
    few(files
        .flat_map(|(file, _)| data::open(planner, *file, key, at, node))
        .filter(|it| it != node))
}
