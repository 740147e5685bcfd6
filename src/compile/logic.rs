//! Comparing and joining values that may be unknown. A test gives None where it can't tell.
//!
//! `"web-${unknown}" == 'db1'` is false whatever the hole holds, and `$secret == 'x'` is None.

use std::cmp::Ordering;

use super::limits;
use super::origin::{Origin, Say};
use super::text;
use super::value::{Kind, Shape, Value};

pub(super) fn all(tests: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    any(tests.into_iter().map(not)).map(|found| !found)
}

pub(super) fn any(tests: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for test in tests {
        match test {
            Some(true) => return test,
            Some(false) => {}
            None => result = None,
        }
    }
    result
}

pub(super) fn not(test: Option<bool>) -> Option<bool> {
    test.map(|truth| !truth)
}

/// The answer on which all the alternatives of a value agree.
pub(super) fn unanimous(mut tests: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = tests.next()?;
    first.filter(|_| tests.all(|test| test == first))
}

/// The result of a test as a value, with the facts of what was tested.
pub(super) fn outcome(test: Option<bool>, tested: &[&Value]) -> Value {
    match test {
        Some(truth) => {
            let add = |value: Value, tested: &&Value| value.with_facts(&tested.facts(), Say::Chose);
            tested.iter().fold(truth.into(), add)
        }
        None => {
            let origin = Origin::of(tested.iter().copied()).derived().doubted();
            Value::unknown(Shape::Boolean, origin)
        }
    }
}

pub(super) fn number(value: &Value) -> Option<f64> {
    match value.kind() {
        Kind::Integer(number) => Some(*number as f64),
        Kind::Float(number) => Some(*number),
        _ => None,
    }
}

/// `==`, which ignores the case of text.
pub(super) fn equal(left: &Value, right: &Value) -> Option<bool> {
    compare(left, right, true)
}

/// Equality as hash keys and Ruby functions have it.
pub(super) fn identical(left: &Value, right: &Value) -> Option<bool> {
    compare(left, right, false)
}

fn compare(left: &Value, right: &Value, ignores_case: bool) -> Option<bool> {
    let same = |left, right| compare(left, right, ignores_case);
    match (left.kind(), right.kind()) {
        (Kind::String(a), Kind::String(b)) if ignores_case => Some(a.eq_ignore_ascii_case(b)),
        (Kind::Partial(_) | Kind::Unknown(..), _) if left == right => Some(true),
        (Kind::OneOf(options), _) => unanimous(options.iter().map(|it| same(it, right))),
        (Kind::Unknown(shape, _), _) => match may_have_shape(right, *shape) {
            true => None,
            false => Some(false),
        },
        (Kind::Partial(_), Kind::Partial(_)) => None,
        (Kind::Partial(partial), Kind::String(text)) => {
            match text::could_be(&partial.to_ascii_lowercase(), &text.to_ascii_lowercase()) {
                true => None,
                false => Some(false),
            }
        }
        (_, Kind::OneOf(_) | Kind::Unknown(..)) | (Kind::String(_), Kind::Partial(_)) => {
            same(right, left)
        }
        (Kind::Array(a), Kind::Array(b)) if a.len() == b.len() => {
            all(a.iter().zip(b.iter()).map(|(a, b)| same(a, b)))
        }
        (Kind::Hash(a), Kind::Hash(b)) if !a.keys_are_known() || !b.keys_are_known() => None,
        (Kind::Hash(a), Kind::Hash(b)) if a.len() == b.len() => all(a
            .iter()
            .map(|(key, a)| b.get(key).map_or(Some(false), |b| same(a, b)))),
        (Kind::Integer(_), Kind::Float(_)) | (Kind::Float(_), Kind::Integer(_)) => {
            Some(number(left) == number(right))
        }
        _ if left == right => Some(true),
        (Kind::Sensitive(_), Kind::Sensitive(_)) | (Kind::Type(_), Kind::Type(_)) => None,
        _ => Some(false),
    }
}

fn may_have_shape(value: &Value, shape: Shape) -> bool {
    match shape {
        _ if value.is_open() => true,
        Shape::Any => true,
        Shape::Present => value.truth() != Some(false),
        Shape::Boolean => matches!(value.kind(), Kind::Bool(_)),
        Shape::Number => number(value).is_some(),
        Shape::Array => matches!(value.kind(), Kind::Array(_)),
        Shape::Hash => matches!(value.kind(), Kind::Hash(_)),
    }
}

/// The order of two numbers, or of two strings whatever their case.
pub(super) fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left.kind(), right.kind()) {
        (Kind::String(a), Kind::String(b)) => {
            Some(a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()))
        }
        (Kind::Integer(a), Kind::Integer(b)) => Some(a.cmp(b)),
        _ => number(left)?.partial_cmp(&number(right)?),
    }
}

pub(super) fn is_undef(value: &Value) -> Option<bool> {
    identical(value, &Value::default())
}

pub(super) fn is_empty(value: &Value) -> Option<bool> {
    match value.kind() {
        Kind::Undef => Some(true),
        Kind::String(text) => Some(text.is_empty()),
        Kind::Partial(partial) if text::could_be(partial, "") => None,
        Kind::Array(items) => Some(items.is_empty()),
        Kind::Hash(entries) if entries.keys().any(|key| !key.is_open()) => Some(false),
        Kind::Hash(entries) if entries.is_empty() => Some(true),
        Kind::Sensitive(_) => is_empty(&value.unwrapped()),
        Kind::OneOf(options) => unanimous(options.iter().map(is_empty)),
        Kind::Hash(_) | Kind::Unknown(..) => None,
        _ => Some(false),
    }
}

/// A value that is one of several. With none, it is undef.
pub(super) fn one_of(values: impl IntoIterator<Item = Value>) -> Value {
    let mut options: Vec<Value> = Vec::new();
    for value in values.into_iter().flat_map(|it| it.alternatives()) {
        let mut recent = options.iter_mut().take(limits::ALTERNATIVES);
        // Equal text can stand for different secrets where they are redacted.
        match recent.find(|it| **it == value && value.redactions().is_empty()) {
            Some(same) => same.origin.facts.add(&value.facts(), Say::Part),
            None => options.push(value),
        }
    }
    if options.len() <= 1 {
        return options.pop().unwrap_or_default();
    }
    if let Some(joined) = entry_by_entry(&options) {
        return joined;
    }
    let is_few = options.len() <= limits::ALTERNATIVES;
    let joined = Value::new(Kind::OneOf(options.into_iter().collect()));
    if is_few { joined } else { joined.blurred() }
}

/// Hashes with the same keys join into one hash, so that their shape stays known.
fn entry_by_entry(options: &[Value]) -> Option<Value> {
    let Kind::Hash(first) = options.first()?.kind() else {
        return None;
    };
    let has_same_keys = |option: &Value| matches!(option.kind(), Kind::Hash(other) if other.keys().eq(first.keys()));
    if !options.iter().all(has_same_keys) {
        return None;
    }
    Some(Value::hash(first.keys().map(|key| {
        let values = options.iter().filter_map(|option| match option.kind() {
            Kind::Hash(entries) => Some(option.part(entries.get(key)?, Some(key))),
            _ => None,
        });
        (key.clone(), one_of(values))
    })))
}

/// Computes with each combination of the inputs' alternatives, or with unknowns if they are many.
pub(super) fn across(inputs: &[Value], compute: &dyn Fn(&[Value]) -> Value) -> Value {
    let count = |input: &Value| match input.kind() {
        Kind::OneOf(options) => options.len(),
        _ => 1,
    };
    let Some(position) = inputs.iter().position(|input| count(input) > 1) else {
        return compute(inputs);
    };
    if inputs.iter().map(count).fold(1, usize::saturating_mul) > limits::ALTERNATIVES {
        let blurred = inputs.iter().map(|it| {
            if count(it) > 1 {
                it.blurred()
            } else {
                it.clone()
            }
        });
        return compute(&Vec::from_iter(blurred));
    }
    let options = inputs
        .get(position)
        .map(Value::alternatives)
        .unwrap_or_default();
    one_of(options.into_iter().map(|option| {
        let mut inputs = inputs.to_vec();
        inputs.splice(position..=position, [option]);
        across(&inputs, compute)
    }))
}
