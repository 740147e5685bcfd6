//! The secrets in a node's own hierarchy whose being asked for a fact may decide.
//!
//! With `db::password` in `common.eyaml`, `if $facts['primary'] { include db }` puts that secret
//! in range. So does `$passwords[$facts['hostname']]`, or an alias in a file that a fact picks.

use std::collections::{BTreeMap, BTreeSet};

use super::answers::answer;
use super::attributes::rivals;
use super::operations::entry;
use super::owners::Owners;
use super::paths::Way;
use super::range::{Influence, Range};
use super::text::{self, FREE};
use super::values::Values;
use super::{InRange, Steered, live};
use crate::access::outline::{BodyId, Kind, TermId};
use crate::base::value::Value;

#[derive(Debug)]
pub(in crate::access) struct Request {
    /// The test, the name or the key that decides.
    pub(in crate::access) at: TermId,
    pub(in crate::access) influence: Influence,
    /// For each key, the terms that put it in the catalog, or that declare an absent class.
    pub(in crate::access) sinks: BTreeMap<String, Vec<TermId>>,
    pub(in crate::access) in_range: InRange,
}

pub(super) fn all(values: &Values, owners: &Owners, steered: &[Steered]) -> Vec<Request> {
    let mut requests = BTreeMap::<TermId, Request>::new();
    let mut add = |sink: TermId, range: Range| {
        for (key, decider) in range.secrets {
            let Some(influence) = decider else {
                continue;
            };
            let at = influence.decides_at.unwrap_or(sink);
            let request = requests.entry(at).or_insert_with(|| Request {
                at,
                influence: Influence::clone(&influence),
                sinks: BTreeMap::new(),
                in_range: InRange::new(),
            });
            request.sinks.entry(key.to_string()).or_default().push(sink);
        }
    };
    for sink in sinks(values) {
        let (at, mut range) = (values.outline[sink].at, Range::clone(&values.range(sink)));
        if !range.secrets.is_empty() && values.conditions(at).is_some() {
            range.picked_by(&values.deciders(at));
            range.picked_by(&rivals(values, sink).unwrap_or_default());
            add(sink, range);
        }
    }
    for id in live(values, |body| &values.outline[body].calls) {
        add(id, of_absent_classes(values, id));
    }

    // A secret in a file that facts pick is the level's finding.
    let is_picked = |file| {
        let mut picking = steered.iter().filter(|it| it.influence.is_open());
        picking.any(|it| it.opened.way(file) == Way::Named && it.in_range.contains_key(&file))
            && !values.data.fixed.iter().any(|it| it.contains(&file))
    };
    for request in requests.values_mut() {
        for key in request.sinks.keys() {
            for (file, secret) in values.data.secrets_under(key) {
                if !is_picked(file) && owners.is_a_gain(file, key) {
                    request
                        .in_range
                        .entry(file)
                        .or_default()
                        .push(secret.clone());
                }
            }
        }
    }
    let requests = requests.into_values();
    requests.filter(|it| !it.in_range.is_empty()).collect()
}

/// The terms that may put a secret in a catalog.
fn sinks(values: &Values) -> Vec<TermId> {
    let (outline, graph) = (values.outline, values.scopes.graph);
    let mut sinks = Vec::new();
    for &body in (graph.live.iter()).filter(|_| !values.data.holders.is_empty()) {
        sinks.extend(&outline[body].sinks);
        // A template that no call names may be one that an installed module is told to use.
        let is_unnamed = graph.is_root(body) && outline[body].kind != Kind::Class;
        sinks.extend(outline[body].result.filter(|_| is_unnamed));
    }
    sinks
}

/// What an absent class puts in the catalog.
fn of_absent_classes(values: &Values, id: TermId) -> Range {
    let mut range = Range::default();
    for key in keys_of_absent_classes(values, id) {
        let mut value = of_absent_parameter(values, id, key);
        if is_passed(values, id, key) {
            value.picked_by(&values.deciders(values.outline[id].at));
            value.picked_by(&passing(values, id, key));
        }
        range.add_origin(&value);
    }
    if let Some(call) = values
        .outline
        .call(id)
        .filter(|_| !range.secrets.is_empty())
    {
        range.picked_by(&values.naming(id, call));
        range.picked_by(&values.deciders(call.made));
    }
    range
}

pub(super) fn of_absent_parameter(values: &Values, call: TermId, key: &str) -> Range {
    answer(values, key, (call, BodyId::CLASSIFIER.end(), false))
}

/// The values that a declaration may pass for the parameter that a key fills.
fn passed<'v>(values: &Values<'v>, id: TermId, key: &str) -> impl Iterator<Item = Range> {
    let name = key.rsplit("::").next().unwrap_or_default();
    let call = values.outline.call(id).filter(|it| it.kind == Kind::Class);
    call.into_iter().flat_map(move |call| {
        let named = call.named.iter().filter(move |it| it.0 == name);
        let named = named.map(|it| Range::clone(&values.range(it.1)));
        let splats = call
            .splats
            .iter()
            .map(move |&it| entry(values, it, &name.into()));
        named
            .chain(splats)
            .filter(|it| it.only() != Some(&Value::Null))
    })
}

pub(super) fn is_passed(values: &Values, call: TermId, key: &str) -> bool {
    passed(values, call, key).next().is_some()
}

/// Who has a say in whether a parameter is passed as undef, so that Hiera is asked.
fn passing(values: &Values, call: TermId, key: &str) -> Influence {
    let mut influence = Influence::default();
    for value in passed(values, call, key).filter(|it| !it.is_always_set()) {
        influence.add(&value.influence);
    }
    influence.deciding_at(call)
}

/// A class that is not here is taken to ask for every key under its name. It or a defined type
/// may also include its module's main class, as `apt::source` does.
pub(super) fn keys_of_absent_classes<'v>(values: &Values<'v>, id: TermId) -> BTreeSet<&'v str> {
    let (outline, data, mut keys) = (values.outline, values.data, BTreeSet::new());
    let Some(call) = outline
        .call(id)
        .filter(|it| matches!(it.kind, Kind::Class | Kind::Define) && !it.amends)
    else {
        return keys;
    };
    let names = values.range(call.name);
    for name in names.leaves() {
        let name = name.trim_start_matches("::").to_lowercase();
        keys.extend(keys_of_main_class(values, call.kind, &name));
        if call.kind == Kind::Define {
            continue;
        }
        let (start, _) = name.split_once(text::is_hole).unwrap_or((&name, ""));
        let is_absent = |name: &str| {
            data.absent_module(name).is_some() && outline.named(Kind::Class, name).is_empty()
        };
        // A role that a fact names, and that we can't read, may declare any class.
        let may_declare_any = name.contains(FREE)
            && start.contains("::")
            && is_absent(start)
            && values.scopes.graph.targets(id).is_empty();
        let first = if may_declare_any { "" } else { start };
        for key in data.notable_starting(first).chain(values.anchors.keys()) {
            let mut classes = key.match_indices("::").filter_map(|(at, _)| key.get(..at));
            if may_declare_any
                || classes.any(|class| text::matches(&name, class) && is_absent(class))
            {
                keys.insert(key);
            }
        }
    }
    keys
}

/// The keys for the parameters of `apt`, given `apt::source`, if that module is not here.
fn keys_of_main_class<'v>(values: &Values<'v>, kind: Kind, name: &str) -> Vec<&'v str> {
    let is_absent = name.contains("::") && values.outline.named(kind, name).is_empty();
    let Some(module) = values.data.absent_module(name).filter(|_| is_absent) else {
        return Vec::new();
    };
    let start = format!("{module}::");
    let near = values.data.notable_starting(&start);
    near.filter(|key| !key[start.len()..].contains("::"))
        .collect()
}
