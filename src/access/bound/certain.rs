//! What every node gets whatever its facts are, so that no lie can gain it.
//!
//! With `include base` at top scope, every catalog has the class `base`, and so the secret in
//! `base::password`. Everything here errs towards "not certain".

use std::collections::{BTreeSet, HashMap, HashSet};

use super::attributes::rivals;
use super::operations::truth;
use super::values::Values;
use super::views::view;
use super::{live, requests};
use crate::access::data::root_of;
use crate::access::limits;
use crate::access::outline::graph::literal_names;
use crate::access::outline::{BodyId, Condition, Kind, LoopVariable, Op, Outline, Point, TermId};
use crate::base::value::Value;
use crate::compile::canonical;

/// The bodies that run for every node, going by the names that are written out.
pub(super) fn as_written(outline: &Outline) -> HashSet<BodyId> {
    let names = |id| match outline.call(id) {
        Some(call) if is_unconditional(outline, call.made, |_| false) => literal_names(outline, id),
        _ => None,
    };
    always_run(outline, &names).0
}

fn is_unconditional(outline: &Outline, at: Point, holds: impl Fn(&Condition) -> bool) -> bool {
    outline
        .conditions(at)
        .all(|(_, it)| it.is_forced || holds(it))
}

/// The bodies that run for every node, and the names of the classes, absent ones included.
fn always_run(
    outline: &Outline,
    sure_names: &dyn Fn(TermId) -> Option<Vec<String>>,
) -> (HashSet<BodyId>, HashSet<String>) {
    let declared_from = |start: BodyId| {
        let (mut names, mut waiting) = (HashSet::new(), vec![start]);
        while let Some(body) = waiting.pop() {
            let is_a_class =
                |id: &&TermId| outline.call(**id).is_some_and(|it| it.kind == Kind::Class);
            let calls = outline[body].calls.iter().filter(is_a_class);
            for name in calls.filter_map(|&id| sure_names(id)).flatten() {
                let name = canonical(&name);
                if let ([only], true) = (outline.named(Kind::Class, &name), names.insert(name)) {
                    waiting.push(*only);
                }
            }
        }
        names
    };
    let gives_a_catalog = |block: &&BodyId| {
        let mut failures = outline[**block].failures.iter();
        !failures.any(|&it| outline[it].at.condition.is_none() && outline[it].at.body == **block)
    };
    let blocks = Vec::from_iter(outline.node_blocks.iter().filter(gives_a_catalog).copied());
    let each = blocks.iter().map(|&block| declared_from(block));
    let mut names = each.reduce(|a, b| &a & &b).unwrap_or_default();
    names.extend(declared_from(BodyId::TOP));
    let mut bodies = HashSet::from([BodyId::TOP]);
    bodies.extend(blocks.first().filter(|_| blocks.len() == 1));
    for name in &names {
        if let [only] = outline.named(Kind::Class, name) {
            bodies.insert(*only);
        }
    }
    (bodies, names)
}

/// The keys whose secrets are in the catalog of every node that [`Values::certificate`] fits.
pub(super) fn delivered(
    values: &Values,
    askers: &HashMap<String, Vec<TermId>>,
) -> BTreeSet<String> {
    let outline = values.outline;
    let holds = |it: &Condition| truth(values, it.test) == Some(it.holds);
    let names = |id| {
        let call = outline.call(id)?;
        // `$classes.each |$class| { include $class }` declares whatever is surely listed.
        let is_a_loop = |it: &Condition| matches!(outline[it.test].op, Op::HasAny(list) if source(values, call.name, true) == source(values, list, false));
        let is_made = is_unconditional(outline, call.made, |it| holds(it) || is_a_loop(it))
            && outline.stops(call.made).next().is_none();
        is_made.then(|| sure_names(values, call.name))
    };
    let (bodies, classes) = always_run(outline, &names);

    let mut keys = BTreeSet::new();
    for &sink in bodies.iter().flat_map(|&body| &outline[body].sinks) {
        let at = outline[sink].at;
        let may_give_way = outline
            .attributes
            .get(&sink)
            .is_some_and(|it| it.is_default);
        if is_unconditional(outline, at, holds)
            && outline.stops(at).next().is_none()
            && !may_give_way
            && rivals(values, sink).is_none()
        {
            let mut found = BTreeSet::new();
            held(values, sink, false, &mut found, 0);
            // Something round the lookup may still drop it, as a hash's computed key can.
            let is_sure =
                |key: &String| matches!(values.range(sink).secrets.get(&**key), Some(None));
            keys.extend(found.into_iter().filter(is_sure));
        }
    }
    // A declaration may pass the parameter, or a file that a fact picks may hide the secret.
    let mut unsure = HashSet::new();
    for id in live(values, |body| &outline[body].calls) {
        let is_unsure = |key: &&str| {
            let secrets = || requests::of_absent_parameter(values, id, key).secrets;
            requests::is_passed(values, id, key) || matches!(secrets().get(*key), Some(Some(_)))
        };
        unsure.extend(
            requests::keys_of_absent_classes(values, id)
                .into_iter()
                .filter(is_unsure),
        );
    }
    for key in values
        .data
        .holders
        .keys()
        .filter(|it| !unsure.contains(*it))
    {
        let class = key.rsplit_once("::").map_or("", |(class, _)| class);
        // A key that code asks for by name need not be a parameter, or may be passed another value.
        if classes.contains(class)
            && outline.named(Kind::Class, class).is_empty()
            && !askers.contains_key(*key)
        {
            keys.insert((*key).to_owned());
        }
    }
    keys
}

/// Adds the keys whose whole value is surely part of a term's.
fn held(values: &Values, id: TermId, mut in_text: bool, keys: &mut BTreeSet<String>, depth: usize) {
    let id = source(values, id, false);
    let parts = match &values.outline[id].op {
        _ if depth > limits::SEARCH_DEPTH / 8 => return,
        Op::Array(parts) => parts.clone(),
        Op::Hash(pairs) if values.outline.has_distinct_keys(pairs) => {
            pairs.iter().map(|(_, value)| *value).collect()
        }
        // Text would hold only the redaction of a Sensitive value.
        Op::Pure(name, parts)
            if parts.len() == 1 && (name == "Sensitive" && !in_text || name == "unwrap") =>
        {
            parts.clone()
        }
        Op::Join(parts) if values.data.option_tables.is_empty() => {
            in_text = true;
            parts.clone()
        }
        Op::Lookup(lookup) if lookup.extras.is_empty() => {
            let key = values.outline.text(lookup.key).unwrap_or_default();
            let is_single = |key: &str| values.data.setters(key).len() == 1;
            for (secret, decider) in &values.range(id).secrets {
                let is_whole = root_of(key).as_deref() == Some(key);
                let is_answered =
                    **secret == *key || is_single(key) && is_aliased(values, key, secret);
                if decider.is_none() && is_whole && is_answered {
                    keys.insert(secret.to_string());
                }
            }
            return;
        }
        _ => return,
    };
    parts
        .iter()
        .for_each(|&it| held(values, it, in_text, keys, depth + 1));
}

/// Whether a key that every node has is an alias of the whole of another.
fn is_aliased(values: &Values, key: &str, other: &str) -> bool {
    let data = values.data;
    let is_shared = |file| data.fixed.iter().any(|it| it.contains(file));
    data.setters(key).iter().all(|file| {
        let mut all = data.files[*file].expressions.iter();
        let is_it = crate::hiera::Expression::Alias(other.into());
        is_shared(file) && all.any(|(it, expression)| *it == key && *expression == is_it)
    })
}

/// The terms whose elements are declared as classes or looped over, and never picked by position.
pub(super) fn unordered(values: &Values) -> HashSet<TermId> {
    let outline = values.outline;
    let calls = super::live(values, |body| &outline[body].calls).into_iter();
    let classes = calls
        .filter_map(|it| outline.call(it))
        .filter(|it| it.kind == Kind::Class);
    let is_live = |id: &TermId| {
        values
            .scopes
            .graph
            .live
            .contains(&outline.root(outline[*id].at.body))
    };
    let variables = outline.loop_variables.keys().copied().filter(is_live);
    let all = classes.map(|it| it.name).chain(variables);
    let mut unordered = HashSet::from_iter(all.map(|it| source(values, it, true)));
    // A loop's index tells the position.
    for (&id, _) in outline
        .loop_variables
        .iter()
        .filter(|it| *it.1 == LoopVariable::Key)
    {
        unordered.remove(&source(values, id, true));
    }
    for term in outline
        .terms()
        .filter(|it| !outline[it.at.body].is_installed)
    {
        let inputs = match &term.op {
            Op::Index(base, _) => std::slice::from_ref(base),
            Op::Pure(name, inputs) if name != "map" && name != "filter" => inputs,
            Op::Call(call) if call.kind == Kind::Function => &call.positional,
            _ => &[],
        };
        for &input in inputs {
            unordered.remove(&source(values, input, false));
        }
    }
    unordered
}

/// The term behind variables and defaults, and if asked, the list behind an element.
fn source(values: &Values, mut id: TermId, through_elements: bool) -> TermId {
    let outline = values.outline;
    let is_found = |arm: &TermId| {
        let innermost = outline.conditions(outline[*arm].at).next();
        // In `$a.then |$v| { $b }` the arm is another value than the one that may be missing.
        let is_it = |value| values.scopes.behind(value) == values.scopes.behind(*arm);
        innermost.is_some_and(|(_, it)| {
            !it.holds && matches!(outline[it.test].op, Op::Missing(value) if is_it(value))
        })
    };
    for _ in 0..limits::SEARCH_DEPTH {
        id = values.scopes.behind(id);
        id = match &outline[id].op {
            Op::Element(list) if through_elements => *list,
            Op::Either(arms) => match arms[..] {
                [only] => only,
                [_, found] if is_found(&found) => found,
                _ => break,
            },
            _ => break,
        };
    }
    id
}

/// The names that a term surely holds. Under `unique`, each file that is opened adds its own.
fn sure_names(values: &Values, id: TermId) -> Vec<String> {
    let (data, mut names) = (values.data, Vec::new());
    let mut add = |value: &Value| value.visit_strings(&mut |name| names.push(name.to_owned()));
    values.range(id).only().into_iter().for_each(&mut add);
    let id = source(values, id, true);
    if let Some(lookup) = values.outline.lookup(id)
        && lookup.merge.as_deref() == Some("unique")
        && lookup.extras.is_empty()
        && let Some(key) = values.outline.text(lookup.key)
    {
        let levels = data.hiera.levels.iter();
        let levels = levels.filter(|it| !(lookup.is_legacy && it.is_skipped_by_hiera_functions()));
        for level in levels.filter(|it| it.config.layer.answers(key) && !it.is_default) {
            let positions = 0..level.locations.len();
            let exact =
                positions.filter_map(|it| view(values, level, it, values.outline[id].at).exact);
            let files = exact.chain(data.fixed[level.index].iter().copied());
            files
                .filter_map(|file| data.value(file, key))
                .for_each(|it| add(&it));
        }
    }
    names
}
