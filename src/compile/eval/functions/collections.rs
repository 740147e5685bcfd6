//! The functions of Puppet and stdlib on arrays and hashes. Each gives None where it can't tell.
//!
//! They move elements about without reading them, so `delete($users, 'bob')` keeps the secrets of
//! the other users, and loses Bob's.

use indexmap::{IndexMap, IndexSet};

use super::{Call, iterate, outcome};
use crate::compile::eval::access::{self, elements, pairs};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::operators;
use crate::compile::types::{self, Meaning, Type};
use crate::compile::value::{Kind, Value};
use crate::compile::{limits, logic, text};

pub(super) fn call(cx: &Compiler, call: Call) -> Option<Value> {
    tests(call)
        .or_else(|| on_hashes(cx, call))
        .or_else(|| on_arrays(cx, call))
}

fn tests(call: Call) -> Option<Value> {
    let is_a = |value, name| types::is_instance(value, &Type::value(name, Meaning::Data, []));
    let test = match (call.name, call.arguments) {
        ("empty", [value]) => logic::is_empty(value),
        ("is_a", [value, of]) => types::is_instance(value, of),
        ("is_array", [value]) => is_a(value, "Array"),
        ("is_hash", [value]) => is_a(value, "Hash"),
        ("is_bool", [value]) => is_a(value, "Boolean"),
        ("is_string", [value])
            if value.as_str().is_none_or(|it| it.parse::<f64>().is_err()) && !value.is_undef() =>
        {
            is_a(value, "String")
        }
        ("has_key", [hash, key]) if let Kind::Hash(entries) = hash.kind() => {
            logic::any(entries.keys().map(|it| logic::identical(it, key)))
        }
        ("member", [list, wanted]) if let Kind::Array(items) = list.kind() => {
            let has =
                |wanted: &Value| logic::any(items.iter().map(|it| logic::identical(it, wanted)));
            let all = wanted.flattened();
            if wanted.is_undef() || all.len().saturating_mul(items.len()) > limits::PIECES {
                return None;
            }
            logic::all(all.iter().map(has))
        }
        _ => return None,
    };
    Some(outcome(test, call))
}

fn on_hashes(cx: &Compiler, call: Call) -> Option<Value> {
    let [first, rest @ ..] = call.arguments else {
        return None;
    };
    let is_hash = matches!(first.kind(), Kind::Hash(_));
    Some(match (call.name, rest) {
        ("merge", _) => {
            let hashes = call
                .arguments
                .iter()
                .filter(|it| !it.is_undef() && it.as_str() != Some(""));
            operators::merged(
                hashes
                    .map(operators::entries_or_rest)
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            )
        }
        (
            "deep_merge"
            | "mysql::deepmerge"
            | "mysql_deepmerge"
            | "mysql::normalise_and_deepmerge",
            _,
        ) => {
            let mut hashes = call
                .arguments
                .iter()
                .filter(|it| !it.is_undef() && it.as_str() != Some(""));
            hashes.try_fold(Value::hash([]), |lower, higher| {
                deep_merge(&lower, higher, call.name.starts_with("mysql"))
            })?
        }
        ("hash", []) => to_hash(first)?,
        _ if !is_hash => return None,
        ("keys", []) => Value::array(pairs(first)?.into_iter().map(|(key, _)| key)),
        ("values", []) => Value::array(pairs(first)?.into_iter().map(|(_, value)| value)),
        ("delete", [keys]) => operators::combine("-", first, &Value::array(keys.flattened())),
        // An entry that may be undef is kept, which a resource takes for the same.
        ("delete_undef_values", []) => Value::hash(
            pairs(first)?
                .into_iter()
                .filter(|(_, value)| !value.is_undef()),
        ),
        ("delete_values", [unwanted]) => {
            let mut kept = Vec::new();
            for (key, value) in pairs(first)? {
                if !logic::identical(&value, unwanted)? {
                    kept.push((key, value));
                }
            }
            Value::hash(kept)
        }
        ("join_keys_to_values", [separator]) => {
            let lines = pairs(first)?.into_iter().flat_map(|(key, value)| {
                value.flattened().into_iter().map(move |value| {
                    text::concatenated([&key, separator, &value], &|| cx.place(call.span))
                })
            });
            Value::array(lines)
        }
        ("prefix" | "suffix", [affix]) => Value::hash(
            pairs(first)?
                .into_iter()
                .map(|(key, value)| (affixed(cx, call, &key, affix), value)),
        ),
        _ => return None,
    })
}

/// MySQL's version takes `a-b` and `a_b` for one key.
fn deep_merge(lower: &Value, higher: &Value, ignores_dashes: bool) -> Option<Value> {
    let known = |hash| pairs(hash).filter(|all| all.iter().all(|(key, _)| key.is_known()));
    let plain = |key: &Value| match key.as_str() {
        Some(name) if ignores_dashes => name.replace('-', "_").into(),
        _ => key.clone(),
    };
    let mut merged = IndexMap::<_, _>::from_iter(
        known(lower)?
            .into_iter()
            .map(|(key, value)| (plain(&key), (key, value))),
    );
    for (key, value) in known(higher)? {
        let value = match (
            merged.get(&plain(&key)).map(|(_, old)| (old, old.kind())),
            value.kind(),
        ) {
            (Some((old, Kind::Hash(_))), Kind::Hash(_)) => deep_merge(old, &value, ignores_dashes)?,
            (Some((_, Kind::Hash(_))), _) if value.is_open() => return None,
            (Some((old, _)), Kind::Hash(_)) if old.is_open() => return None,
            _ => value,
        };
        merged.insert(plain(&key), (key, value));
    }
    Some(Value::hash(merged.into_values()))
}

/// A hash, from itself, from pairs, or from keys and values in turn.
pub(super) fn to_hash(value: &Value) -> Option<Value> {
    if let Kind::Hash(_) = value.kind() {
        return Some(value.clone());
    }
    let items = elements(value).filter(|items| !items.iter().any(Value::is_open))?;
    let pair = |items: &[Value]| match items {
        [key, value] => Some((key.clone(), value.clone())),
        _ => None,
    };
    let nested: Option<Vec<_>> = items.iter().map(|item| pair(&elements(item)?)).collect();
    nested
        .or_else(|| items.chunks(2).map(pair).collect())
        .map(Value::hash)
}

fn affixed(cx: &Compiler, call: Call, value: &Value, affix: &Value) -> Value {
    let parts = if call.name == "prefix" {
        [affix, value]
    } else {
        [value, affix]
    };
    text::concatenated(parts, &|| cx.place(call.span))
}

/// The elements of nested arrays. None if one is unknown, and so may be an array itself.
fn flat(values: &[Value]) -> Option<Vec<Value>> {
    let all = Vec::from_iter(values.iter().flat_map(Value::flattened));
    let may_be_array = |it: &Value| {
        it.is_open()
            && types::is_instance(it, &Type::value("Array", Meaning::Data, [])) != Some(false)
    };
    (!all.iter().any(may_be_array)).then_some(all)
}

fn on_arrays(cx: &Compiler, call: Call) -> Option<Value> {
    let [first, rest @ ..] = call.arguments else {
        return None;
    };
    let items = || elements(first).filter(|_| matches!(first.kind(), Kind::Array(_)));
    let known = |value: &Value| {
        elements(value)
            .filter(|_| value.is_known())
            .map(IndexSet::<Value>::from_iter)
    };
    let count = |count: usize| i64::try_from(count).ok().map(Value::from);
    let size = |value: &Value| match value.kind() {
        Kind::Integer(size) => usize::try_from(*size).ok().filter(|&size| size > 0),
        _ => None,
    };
    let turns = || {
        Some(iterate::turns(first))
            .filter(|all| all.iter().all(|it| !it.is_vague))
            .map(|all| Vec::from_iter(all.iter().map(iterate::Turn::whole)))
    };
    Some(match (call.name, rest) {
        ("length" | "size", []) => count(
            first
                .as_str()
                .map(|it| it.chars().count())
                .or_else(|| Some(elements(first)?.len()))?,
        )?,
        ("count", []) => count(
            items()?
                .iter()
                .map(|it| {
                    Some(usize::from(
                        !logic::is_undef(it)? && it.as_str() != Some(""),
                    ))
                })
                .sum::<Option<_>>()?,
        )?,
        ("count", [wanted]) => count(
            items()?
                .iter()
                .map(|it| logic::identical(it, wanted).map(usize::from))
                .sum::<Option<_>>()?,
        )?,
        ("flatten", _) => Value::array(flat(call.arguments)?),
        ("any2array", []) => match first.kind() {
            Kind::Array(_) => first.clone(),
            Kind::Hash(_) => Value::array(pairs(first)?.into_iter().flat_map(<[Value; 2]>::from)),
            _ if first.is_undef() || first.as_str() == Some("") => Value::array([]),
            _ => Value::array(flat(call.arguments)?),
        },
        ("concat", _) => {
            let mut all = items()?;
            for more in rest.iter() {
                all.extend(if matches!(more.kind(), Kind::Array(_)) {
                    elements(more)?
                } else {
                    flat(std::slice::from_ref(more))?
                });
            }
            Value::array(all)
        }
        ("join", [] | [_]) => {
            let (items, separator) = (first.flattened(), rest.first().cloned().unwrap_or_default());
            if !matches!(first.kind(), Kind::Array(_))
                || items.iter().any(|it| matches!(it.kind(), Kind::Hash(_)))
            {
                return None;
            }
            text::concatenated(
                items.iter().flat_map(|item| [&separator, item]).skip(1),
                &|| cx.place(call.span),
            )
        }
        ("prefix" | "suffix", [affix]) => {
            Value::array(items()?.iter().map(|item| affixed(cx, call, item, affix)))
        }
        ("unique", []) => Value::array(IndexSet::<Value>::from_iter(items()?)),
        ("union", _) => Value::array(IndexSet::<Value>::from_iter(
            call.arguments
                .iter()
                .map(elements)
                .collect::<Option<Vec<_>>>()?
                .concat(),
        )),
        ("difference" | "intersection", [other]) => {
            let other = known(other)?;
            Value::array(
                known(first)?
                    .into_iter()
                    .filter(|it| other.contains(it) == (call.name == "intersection")),
            )
        }
        ("delete", [unwanted]) if items().is_some() => {
            operators::combine("-", first, &Value::array(unwanted.flattened()))
        }
        ("delete", [unwanted]) => first
            .as_str()?
            .replace(unwanted.as_str().filter(|it| !it.is_empty())?, "")
            .into(),
        ("delete_undef_values", []) => {
            Value::array(items()?.into_iter().filter(|it| !it.is_undef()))
        }
        ("delete_at", [position]) if let &Kind::Integer(position) = position.kind() => {
            let position = usize::try_from(position).ok()?;
            let kept = items()?.into_iter().enumerate();
            Value::array(kept.filter(|(at, _)| *at != position).map(|(_, it)| it))
        }
        ("reverse", []) => Value::array(items()?.into_iter().rev()),
        ("reverse_each", []) => Value::array(turns()?.into_iter().rev()),
        ("step", [step]) => Value::array(turns()?.into_iter().step_by(size(step)?)),
        ("slice", [length]) => Value::array(
            turns()?
                .chunks(size(length)?)
                .map(|chunk| Value::array(chunk.to_vec())),
        ),
        ("sort", []) => sorted(items()?)?,
        ("zip", [other]) => Value::array(
            (0_i64..)
                .zip(items()?)
                .map(|(at, item)| Value::array([item, access::element(other, &at.into())])),
        ),
        ("values_at", [position]) if matches!(position.kind(), Kind::Integer(_)) => {
            Value::array([access::element(first, position)])
        }
        ("index", [wanted]) if wanted.is_known() && first.is_known() => {
            let position = items()?
                .iter()
                .position(|it| logic::equal(it, wanted) == Some(true));
            position.map_or(Some(Value::default()), count)?
        }
        ("range", [last]) => {
            let number = |value: &Value| text::written(value).parse::<i32>().ok().map(i64::from);
            let (from, to) = (number(first)?, number(last)?);
            Value::array((to - from < 10_000).then(|| (from..=to).map(Value::from))?)
        }
        _ => return None,
    })
}

fn sorted(mut items: Vec<Value>) -> Option<Value> {
    if items.iter().all(|it| it.as_str().is_some()) {
        items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    } else if items.iter().all(|it| logic::number(it).is_some()) {
        let number = |value: &Value| logic::number(value).unwrap_or_default();
        items.sort_by(|a, b| number(a).total_cmp(&number(b)));
    } else if items.len() > 1 {
        return None;
    }
    Some(Value::array(items))
}
