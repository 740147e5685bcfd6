//! The keys that a lookup may ask for, and its range.
//!
//! With `$tier` 'db' or 'web', `lookup("${tier}::password")` gives the answer for one of two keys,
//! and whoever picks `$tier` decides which.

use super::answers::answer;
use super::range::{Range, Shape};
use super::text::{self, is_hole};
use super::values::Values;
use super::variables;
use crate::access::data::root_of;
use crate::access::limits;
use crate::access::outline::{Lookup, Point, TermId};
use crate::base::key_path::KeyPath;
use crate::base::value::Value;

/// Those of some top-level keys that a computed key may name, or name a part of.
pub(super) fn named_among<'k>(
    values: &Values,
    pattern: &str,
    keys: impl Iterator<Item = &'k str>,
) -> Vec<&'k str> {
    let pattern = pattern.replace(['"', '\''], "");
    let parts = pattern.match_indices('.').map(|(at, _)| pattern.get(..at));
    let roots = Vec::from_iter(parts.flatten().chain([pattern.as_str()]));
    // A hole may hold a dot, and what follows it is then a key inside the value.
    let start = pattern.split_inclusive(is_hole).next().unwrap_or_default();
    let has_parts = |key: &str| {
        let is_collection = |it: Value| match it {
            Value::String(text) => text.contains("alias"),
            _ => matches!(it, Value::Map(_) | Value::List(_)),
        };
        let mut setters = values.data.setters(key).iter();
        setters.any(|&file| values.data.value(file, key).is_some_and(is_collection))
    };
    let is_named = |key: &&str| {
        roots.iter().any(|root| text::matches(root, key))
            || text::matches(start, key) && has_parts(key)
    };
    keys.filter(is_named).collect()
}

pub(super) fn range(values: &Values, id: TermId, lookup: &Lookup) -> Range {
    let (key, mut range) = (values.range(lookup.key), Range::default());
    let asked = (id, values.outline[id].at, may_merge(values, lookup));
    for pattern in key.leaves() {
        // A function such as `downcase` gives text whose case is not kept track of.
        if !pattern.contains(is_hole) && !key.has_any_case() {
            range.add(&dotted(values, &pattern, asked));
            continue;
        }
        let mut keys = named_among(
            values,
            &pattern,
            values.data.all_setters().keys().map(String::as_str),
        );
        keys.sort_unstable();
        let mut found = Range::known(Value::Null);
        if keys.len() > limits::COMPUTED_KEYS {
            found = Range::unknown("a key whose name is computed", Some(id));
            keys.retain(|key| {
                values.data.notable.contains_key(key)
                    || values.anchors.behind(key, None).next().is_some()
            });
        }
        keys.iter()
            .for_each(|key| found.add(&answer(values, key, asked)));
        if found.shapes.iter().any(Shape::is_collection) {
            found.shapes.insert(found.anything());
        }
        range.add(&found);
    }
    range.picked_by(&key.influence.clone().deciding_at(id));
    // A hash in the key's place holds the options, the default among them.
    let is_options = key.shapes.iter().any(Shape::is_collection) && key.only().is_none();
    let extras = lookup.extras.iter().chain(&lookup.extra_level);
    for &extra in extras.chain(is_options.then_some(&lookup.key)) {
        let extra = values.range(extra);
        range.add(&extra);
        // An `override` can give a variable in the data any text, which Hiera expands again.
        if extra.influence.fact.is_some()
            && !lookup.extras.is_empty()
            && extra.is_free()
            && !notable_keys(values, lookup).is_empty()
        {
            range.add(&values.any_secret("an option of lookup()", id));
        }
        range.shapes.insert(range.anything());
        range.picked_by(&extra.influence.clone().deciding_at(id));
    }
    // Whether one key is found decides whether the next one, or a default, is given.
    if !lookup.extras.is_empty() || key.shapes.iter().any(Shape::is_collection) {
        range.picked_by(&range.influence.clone().deciding_at(id));
    }
    range
}

/// A hash of options that is not written in the call may ask for a merge too.
pub(super) fn may_merge(values: &Values, lookup: &Lookup) -> bool {
    let is_options = |shape: &Shape| {
        shape.is_collection() && shape.members().contains(&Shape::Known("merge".into()))
    };
    lookup.merge.is_some()
        || !lookup.extras.is_empty()
        || values.range(lookup.key).shapes.iter().any(is_options)
}

/// The term that asks, the point whose variables it sees, and whether it asks for a merge.
pub(super) type Asked = (TermId, Point, bool);

pub(super) fn dotted(values: &Values, key: &str, asked: Asked) -> Range {
    let path: KeyPath = key.parse().unwrap_or_default();
    let (Some(root), [_, keys @ ..]) = (path.root_key(), path.segments()) else {
        return Range::known(Value::Null);
    };
    let whole = answer(values, root, asked);
    let mut part = variables::dug(values, whole.clone(), keys);
    // A part that is null keeps a default away, unlike one that is not there.
    if part.only() == Some(&Value::Null) && whole.only() != Some(&Value::Null) {
        part.mark_as_given();
        part.influence = whole.influence;
    }
    part
}

/// The top-level keys with a secret or a `%{...}` that a lookup may come to ask for.
pub(super) fn notable_keys<'v>(values: &Values<'v>, lookup: &Lookup) -> Vec<&'v str> {
    let data = values.data;
    let mut roots = Vec::new();
    let key = values.range(lookup.key);
    for pattern in key.leaves() {
        match key.only() {
            Some(_) => roots.extend(root_of(&pattern)),
            None => {
                let named = named_among(
                    values,
                    &pattern,
                    data.notable.keys().copied().chain(values.anchors.keys()),
                );
                roots.extend(named.into_iter().map(String::from));
            }
        }
    }
    leading_from(values, roots.iter().map(String::as_str))
}

/// The notable keys among some, and those that they lead to by a lookup or a YAML alias.
pub(super) fn leading_from<'v: 'k, 'k>(
    values: &Values<'v>,
    roots: impl IntoIterator<Item = &'k str>,
) -> Vec<&'v str> {
    let (data, roots) = (values.data, Vec::from_iter(roots));
    let mut keys = data.leading_from(roots.iter().copied());
    let is_asked = |alias: &&str| {
        let mut looked_up = keys.iter().filter_map(|it| data.notable.get(it));
        roots.contains(alias) || looked_up.any(|it| it.contains(*alias))
    };
    for alias in Vec::from_iter(values.anchors.keys().filter(is_asked)) {
        keys.extend(values.anchors.behind(alias, None).chain([alias]));
    }
    Vec::from_iter(keys)
}
