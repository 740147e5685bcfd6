//! The pure operators and functions of the Puppet language that the audit can compute.

use std::cmp::Ordering;

use super::pattern::Pattern;
use crate::base::limits;
use crate::base::value::Value;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Not,
    And,
    Or,
    /// `==`, which ignores the case of strings.
    Equal,
    /// Equality as a hash's keys have it.
    Identical,
    In,
    /// Whether the first input is ordered this way against the second.
    Ordered(Ordering),
    IsA(Kind),
    IsEmpty,
    StartsWith,
    EndsWith,
    Add,
    Subtract,
    Array,
    /// Keys and values in turn.
    Hash,
    Index,
    /// What `mapped_paths` iterates over.
    Elements,
    Length,
    Concat,
    Join,
    Downcase,
    Upcase,
    Capitalize,
    Strip,
    ToInteger,
    Split(Pattern),
    /// The `match` function: the whole match and its groups.
    Groups(Pattern),
    Substitute {
        pattern: Pattern,
        replacement: String,
        everywhere: bool,
    },
    /// Depends on its inputs alone, but is not computed here.
    Uncomputed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Undef,
    Boolean,
    Integer,
    String,
    Array,
    Hash,
}

pub(crate) fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}

impl Operation {
    /// Applies it to inputs that may be unknown, taking no more of them than a result can hold.
    pub(crate) fn apply_to(&self, inputs: impl Iterator<Item = Option<Value>>) -> Option<Value> {
        let mut room = 2 * limits::DERIVED_VALUE_BYTES;
        let fitting = inputs.map(|input| {
            room = room.checked_sub(weight(input.as_ref()?))?;
            input
        });
        self.apply(&fitting.collect::<Option<Vec<_>>>()?)
    }

    /// None where Puppet would fail, or the result is not worked out here.
    pub(crate) fn apply(&self, inputs: &[Value]) -> Option<Value> {
        let result = match self.test(inputs) {
            Some(truth) => Value::Bool(truth),
            None => self.on_text(inputs).or_else(|| self.on_data(inputs))?,
        };
        // A few lines that each double a value would otherwise fill the memory.
        (weight(&result) <= limits::DERIVED_VALUE_BYTES).then_some(result)
    }

    /// Whether the result is always true or false.
    pub(crate) fn is_a_test(&self) -> bool {
        use Operation::*;
        matches!(
            self,
            Not | And
                | Or
                | Equal
                | Identical
                | In
                | Ordered(_)
                | IsA(_)
                | IsEmpty
                | StartsWith
                | EndsWith
        )
    }

    fn test(&self, inputs: &[Value]) -> Option<bool> {
        use Value::{Integer, List, Map, Null, String};
        Some(match (self, inputs) {
            (Self::Not, [input]) => !is_true(input),
            (Self::And, _) => inputs.iter().all(is_true),
            (Self::Or, _) => inputs.iter().any(is_true),
            (Self::Equal, [left, right]) => equal(left, right),
            (Self::Identical, [left, right]) => left == right,
            (Self::In, [item, List(items)]) => items.iter().any(|other| equal(item, other)),
            (Self::In, [item, Map(map)]) => map.keys().any(|key| equal(item, key)),
            (Self::In, [String(part), String(text)]) => {
                text.to_lowercase().contains(&part.to_lowercase())
            }
            (Self::In, [_, _]) => false,
            (Self::Ordered(order), [Integer(left), Integer(right)]) => left.cmp(right) == *order,
            (Self::IsA(kind), [input]) => matches!(
                (kind, input),
                (Kind::Undef, Null)
                    | (Kind::Boolean, Value::Bool(_))
                    | (Kind::Integer, Integer(_))
                    | (Kind::String, String(_))
                    | (Kind::Array, List(_))
                    | (Kind::Hash, Map(_))
            ),
            (Self::IsEmpty, [input]) => *input == Null || length(input) == Some(0),
            (Self::StartsWith, [String(text), String(start)]) => text.starts_with(&**start),
            (Self::EndsWith, [String(text), String(end)]) => text.ends_with(&**end),
            _ => return None,
        })
    }

    fn on_text(&self, inputs: &[Value]) -> Option<Value> {
        let [Value::String(text)] = inputs else {
            return None;
        };
        Some(match self {
            Self::Downcase => text.to_lowercase().into(),
            Self::Upcase => text.to_uppercase().into(),
            Self::Capitalize => {
                let (first, rest) = text.split_at(text.ceil_char_boundary(1));
                (first.to_uppercase() + &rest.to_lowercase()).into()
            }
            Self::Strip => text.trim().into(),
            Self::ToInteger => Value::Integer(text.parse().ok()?),
            Self::Split(separator) => Value::List(
                separator
                    .split(text)?
                    .into_iter()
                    .map(Value::from)
                    .collect(),
            ),
            Self::Groups(pattern) => pattern.groups(text)?.map_or(Value::Null, Value::List),
            Self::Substitute {
                pattern,
                replacement,
                everywhere,
            } => pattern.substitute(text, replacement, *everywhere)?.into(),
            _ => return None,
        })
    }

    fn on_data(&self, inputs: &[Value]) -> Option<Value> {
        use Value::{Integer, List, Map, String};
        Some(match (self, inputs) {
            (Self::Add, [Integer(left), Integer(right)]) => Integer(left.checked_add(*right)?),
            (Self::Add, [List(left), List(right)]) => List([&left[..], right].concat()),
            (Self::Add, [Map(left), Map(right)]) => {
                Map(left.clone().into_iter().chain(right.clone()).collect())
            }
            (Self::Subtract, [Integer(left), Integer(right)]) => Integer(left.checked_sub(*right)?),
            (Self::Array, _) => List(inputs.to_vec()),
            (Self::Hash, _) => {
                let (pairs, _) = inputs.as_chunks::<2>();
                Map(pairs.iter().cloned().map(Into::into).collect())
            }
            (Self::Index, [String(text), Integer(start), count @ ..]) => {
                let count = match count {
                    [] => 1,
                    [Integer(count)] => *count,
                    _ => return None,
                };
                let characters: Vec<_> = text.chars().collect();
                std::string::String::from_iter(slice(&characters, *start, count)).into()
            }
            (Self::Index, [List(items), Integer(start), Integer(count)]) => {
                List(slice(items, *start, *count).to_vec())
            }
            (Self::Index, [base, key]) => element(base, key).clone(),
            (Self::Elements, [List(items)]) => List(items.clone()),
            (Self::Elements, [Value::Null]) => List(Vec::new()),
            (Self::Elements, [single]) => List(vec![single.clone()]),
            (Self::Length, [input]) => Integer(length(input)?.try_into().ok()?),
            (Self::ToInteger, [Integer(number)]) => Integer(*number),
            (Self::Concat, _) => join(inputs, "")?,
            (Self::Join, [List(items)]) => join(items, "")?,
            (Self::Join, [List(items), String(separator)]) => join(items, separator)?,
            _ => return None,
        })
    }
}

/// An entry of a hash or an array, or undef. Puppet fails on an index into undef, but real
/// nodes send the usual facts, which a proof should not have to spell out.
pub(crate) fn element<'a>(base: &'a Value, key: &Value) -> &'a Value {
    let found = match (base, key) {
        (Value::Map(map), _) => map.get(key),
        (Value::List(items), Value::Integer(position)) => slice(items, *position, 1).first(),
        _ => None,
    };
    found.unwrap_or(&Value::Null)
}

/// `items[start, count]`, where a negative number counts from the end.
fn slice<T>(items: &[T], start: i128, count: i128) -> &[T] {
    let length = items.len() as i128;
    let start = if start < 0 { start + length } else { start };
    let end = if count < 0 {
        length + count + 1
    } else {
        start.saturating_add(count)
    };
    let clamp = |at: i128| at.clamp(0, length) as usize;
    items.get(clamp(start)..clamp(end)).unwrap_or_default()
}

fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::String(left), Value::String(right)) => left.eq_ignore_ascii_case(right),
        _ => left == right,
    }
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::List(items) => Some(items.len()),
        Value::Map(map) => Some(map.len()),
        _ => None,
    }
}

fn join(items: &[Value], separator: &str) -> Option<Value> {
    if items.len().saturating_mul(separator.len()) > limits::DERIVED_VALUE_BYTES {
        return None;
    }
    let texts: Option<Vec<_>> = items.iter().map(Value::scalar_text).collect();
    Some(texts?.join(separator).into())
}

/// Roughly the bytes that a value takes. Nesting is charged so that it stays shallow too.
pub(super) fn weight(value: &Value) -> usize {
    let inside: usize = match value {
        Value::String(text) => return 1 + text.len(),
        Value::List(items) => items.iter().map(weight).sum(),
        Value::Map(map) => map.iter().map(|(k, v)| weight(k) + weight(v)).sum(),
        _ => return 8,
    };
    8 + inside + inside / 8
}
