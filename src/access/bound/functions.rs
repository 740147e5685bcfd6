//! The range of a function that has no body here, from the ranges of its arguments.
//!
//! `join([$pw, $facts['ip']])` holds `$pw` whatever the fact is. In `regsubst($pw, $facts['a'], '')`
//! the fact has a say in that. A function with no rule here gives anything.

use super::attributes::collectors;
use super::operations::{all, computed, elements, ignoring_case, test};
use super::range::{Range, Shape};
use super::text::{GIVEN, WORD};
use super::values::Values;
use crate::access::outline::{Op, TermId, keeps_its_arguments};
use crate::base::value::Value;
use crate::compile::canonical;

/// Whether part of an argument may be lost: to a format such as `%.8s`, or to two keys becoming one.
fn may_cut(values: &Values, name: &str, inputs: &[TermId]) -> bool {
    let format = inputs.first().and_then(|&it| values.outline.text(it));
    let cuts = |directive: &str| {
        let mut flags = directive.chars().take_while(|it| !it.is_alphabetic());
        flags.any(|it| ".*<{".contains(it))
    };
    match name {
        "sprintf" => format.is_none_or(|it| it.split('%').skip(1).any(cuts)),
        "downcase" | "upcase" | "capitalize" => {
            all(values, inputs).shapes.iter().any(Shape::is_collection)
        }
        _ => false,
    }
}

pub(super) fn pure(values: &Values, id: TermId, name: &str, inputs: &[TermId]) -> Range {
    let mut range = match keeps_its_arguments(name) && !may_cut(values, name, inputs) {
        true => all(values, inputs),
        false => picking_among(values, id, inputs),
    };
    range.influence.may_interpolate |=
        name.ends_with("file") || range.leaves().iter().any(|it| it.contains('{'));
    for other in overriding(values, name, inputs) {
        let mut rest = all(
            values,
            &Vec::from_iter(inputs.iter().copied().filter(|&it| it != other)),
        );
        rest.picked_by(&values.range(other).influence.clone().deciding_at(id));
        range.add_origin(&rest);
    }
    let shapes_of = |id: &TermId| values.range(*id).shapes.clone();
    let members = || {
        inputs
            .iter()
            .flat_map(shapes_of)
            .flat_map(|it| it.members())
    };
    match (name, inputs) {
        ("collected", _) => {
            let body = values.outline.root(values.outline[id].at.body);
            range.influence.add(&collectors(values, body));
            return test(&range, None);
        }
        ("defined", [what])
            if (values.outline.text(*what))
                .is_some_and(|it| values.outline.is_misplaced(&canonical(it))) =>
        {
            return Range::unknown(
                "whether the file with that definition has been loaded",
                Some(id),
            );
        }
        ("sprintf", [format, ..]) if let Some(format) = values.outline.text(*format) => {
            let hole = match format.contains("..") {
                true => Shape::Free.text(),
                false => range.anything().text(),
            };
            range.shapes = [Shape::Text(formatted(format, &hole))].into();
            return range;
        }
        ("unwrap" | "<%=", [_]) => return range,
        // Wrapped, even false is true, and equals no text.
        ("Sensitive", [_]) => {
            range.shapes.insert(Shape::Wrapped);
            return range;
        }
        ("epp", pieces) => {
            for &piece in pieces {
                if let Op::Either(arms) = &values.outline[piece].op
                    && let [shown] = arms[..]
                {
                    let mut piece = Range::clone(&values.range(piece));
                    piece.picked_by(&values.deciders_within(values.outline[shown].at));
                    range.add_origin(&piece);
                    // One Sensitive piece makes the whole text so, which a string then redacts.
                    if piece.shapes.contains(&Shape::Wrapped) && piece.secrets.is_empty() {
                        range.picked_by(&piece.influence.clone().choosing().deciding_at(shown));
                    }
                }
            }
            return computed(range);
        }
        // Text is matched in any case.
        ("downcase" | "upcase" | "capitalize", [_]) => {
            let converted = |shape: Shape| match shape {
                Shape::Known(Value::String(text)) => Shape::Text(ascii(&text)),
                Shape::Text(text) => Shape::Text(ascii(&text)),
                Shape::Known(_) | Shape::Many(_) => Range::of([shape]).anything(),
                Shape::Fact(_) => Shape::Free,
                other => other,
            };
            range.shapes = range.shapes.into_iter().map(converted).collect();
            return ignoring_case(&range);
        }
        ("fqdn_rand" | "length" | "size" | "Integer" | "versioncmp" | "sha256" | "md5", _) => {
            range.shapes = [Shape::Text(WORD.into())].into();
            return range;
        }
        ("+" | "merge" | "deep_merge", _) if let Some(merged) = range.merged_hashes() => {
            return merged;
        }
        ("map", [_, result]) => range.shapes = shapes_of(result),
        ("filter", [collection, _]) => range.shapes = elements(&values.range(*collection)).shapes,
        ("keys", [hash]) => range.shapes = shapes_of(hash).iter().flat_map(Shape::keys).collect(),
        // Given text, these rearrange its characters.
        ("unique" | "sort", _) if !range.shapes.iter().all(Shape::is_collection) => {
            return computed(range);
        }
        ("*" | "unique" | "sort" | "values", [_]) | ("union" | "concat" | "merge", _) => {
            range.shapes = members().collect();
        }
        ("flatten", _) => {
            range.shapes = range.leaves().into_iter().map(Shape::Text).collect();
            range.shapes.insert(Shape::Known(Value::Null));
        }
        ("+", _) if range.shapes.iter().all(Shape::is_collection) => {
            range.shapes = members().collect();
        }
        _ => return computed(range),
    }
    let spread = range.shapes.clone();
    range = range.collected();
    // A splat stands for each of its elements.
    range
        .shapes
        .extend(spread.into_iter().filter(|_| name == "*"));
    range
}

/// A format's text, with a hole for each directive.
fn formatted(format: &str, hole: &str) -> String {
    let filled = |part: &str| {
        let (start, rest) = part.split_once('%').unwrap_or((part, ""));
        // The hole also stands for any text between two directives.
        let last = rest.rsplit('%').next().unwrap_or_default();
        let last = last.split_once('>').map_or(last, |it| it.1);
        let end = match last.starts_with('{') {
            true => last.split_once('}'),
            false => last.split_once(char::is_alphabetic),
        };
        match part.contains('%') {
            true => format!("{start}{hole}{}", end.map_or("", |it| it.1)),
            false => part.to_owned(),
        }
    };
    Vec::from_iter(format.split("%%").map(filled)).join("%")
}

/// Text with a hole for each letter whose other case a match would not know.
fn ascii(text: &str) -> String {
    text.replace(
        |it: char| !it.is_ascii() && it.is_alphabetic(),
        &GIVEN.to_string(),
    )
}

/// Code that is not followed may give anything, and may pick among what it is given.
pub(super) fn opaque(values: &Values, id: TermId, what: &str, inputs: &[TermId]) -> Range {
    let mut range = Range::unknown(what, Some(id));
    let given = picking_among(values, id, inputs);
    range.influence.is_unknown_a_flag = given.secrets.is_empty();
    range.add_origin(&given);
    range
}

/// Inputs of which any may decide what is kept of the others.
fn picking_among(values: &Values, id: TermId, inputs: &[TermId]) -> Range {
    let mut range = all(values, inputs);
    range.picked_by(&range.influence.clone().choosing().deciding_at(id));
    for input in inputs.iter().map(|&it| values.range(it)) {
        if input.secrets.is_empty() {
            range.picked_by(&input.influence.clone().deciding_at(id));
        }
    }
    range
}

/// The arguments that can keep part of another one out of the result.
fn overriding(values: &Values, name: &str, inputs: &[TermId]) -> Vec<TermId> {
    let outline = values.outline;
    let may_be_a_hash =
        || (all(values, inputs).shapes.iter()).any(|it| it.is_a_hash() || !it.is_collection());
    let may_replace = |id: &TermId| match &outline[values.scopes.behind(*id)].op {
        Op::Hash(pairs) if name != "deep_merge" => {
            pairs.iter().any(|(key, _)| outline.known(*key).is_none())
        }
        // A list that is added to a hash gives it entries.
        Op::Array(_) => may_be_a_hash(),
        _ => {
            let is_a_list = |it: &Shape| matches!(it, Shape::Known(Value::List(_)));
            !values.range(*id).shapes.iter().all(is_a_list) || may_be_a_hash()
        }
    };
    match name {
        // A separator or a prefix appears only if there are elements.
        "join" | "join_keys_to_values" | "prefix" | "suffix" => {
            inputs.iter().take(1).copied().collect()
        }
        "unique" => inputs.iter().skip(1).copied().collect(),
        "+" | "merge" | "deep_merge" => {
            inputs.iter().skip(1).copied().filter(may_replace).collect()
        }
        _ => Vec::new(),
    }
}
