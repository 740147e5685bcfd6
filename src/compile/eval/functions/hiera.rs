//! `lookup`, and the `hiera` functions that it replaced.
//!
//! `lookup('zone', String, 'first', $facts['zone'])` asks Hiera, falls back on the fact, and
//! checks that the result is a string.

use super::{Call, yield_to};
use crate::base::value as base;
use crate::compile::catalog::Cause;
use crate::compile::data::to_data;
use crate::compile::eval::branch::{self, Flow};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::expression::credited;
use crate::compile::eval::{access, classes, lookup, parameters};
use crate::compile::logic;
use crate::compile::origin::{Facts, Origin, Say};
use crate::compile::value::{Kind, Shape, Value};
use crate::hiera::Merge;

#[derive(Default)]
struct Request {
    names: Value,
    value_type: Value,
    merge: Value,
    default: Option<Value>,
    /// Hashes by key, which come before and after Hiera.
    overrides: Value,
    defaults: Value,
}

pub(super) fn call(cx: &mut Compiler, call: Call) -> Option<Flow> {
    let merge = match call.name {
        "lookup" if let Some(request) = request(call.arguments) => {
            return Some(look_up(cx, &request, call));
        }
        "lookup" => return Some(unknown(cx, call)),
        "hiera" => "first",
        "hiera_array" | "hiera_include" => "unique",
        "hiera_hash" if let Some(merge) = cx.code.hiera_hash_merge => merge,
        "hiera_hash" => return Some(unknown(cx, call)),
        _ => return None,
    };
    let arguments = match call.arguments {
        [all] if let Some(all) = access::elements(all) => all,
        arguments => arguments.to_vec(),
    };
    let (names, rest) = arguments.split_first()?;
    let (default, level) = if call.lambda.is_some() {
        (None, rest.first())
    } else {
        (rest.first(), rest.get(1))
    };
    let request = Request {
        names: names.clone(),
        merge: merge.into(),
        default: default.cloned(),
        ..Request::default()
    };
    let level = level.filter(|it| !it.is_undef());
    let outer = std::mem::replace(&mut cx.lookups.extra_level, level.cloned());
    let found = look_up(cx, &request, call);
    cx.lookups.extra_level = outer;
    Some(match (call.name, found) {
        ("hiera_include", Ok(names)) if !names.is_undef() => {
            classes::declare(cx, &names, None, call.span)
        }
        (_, found) => found,
    })
}

/// None if the options are not known.
fn request(arguments: &[Value]) -> Option<Request> {
    let (names, options) = match arguments {
        [options] if matches!(options.kind(), Kind::Hash(_)) => {
            (access::element(options, &"name".into()), options)
        }
        [names, options] if matches!(options.kind(), Kind::Hash(_) | Kind::Unknown(..)) => {
            (names.clone(), options)
        }
        _ => {
            let nth = |position: usize| arguments.get(position).cloned();
            let (value_type, merge) = (nth(1).unwrap_or_default(), nth(2).unwrap_or_default());
            return Some(Request {
                names: nth(0)?,
                value_type,
                merge,
                default: nth(3),
                ..Request::default()
            });
        }
    };
    let options =
        access::pairs(options).filter(|all| all.iter().all(|(name, _)| name.is_known()))?;
    let option = |wanted| {
        options
            .iter()
            .find(|(name, _)| name.as_str() == Some(wanted))
            .map(|(_, value)| value.clone())
    };
    Some(Request {
        names,
        value_type: option("value_type").unwrap_or_default(),
        merge: option("merge").unwrap_or_default(),
        default: option("default_value"),
        overrides: option("override").unwrap_or_default(),
        defaults: option("default_values_hash").unwrap_or_default(),
    })
}

fn unknown(cx: &mut Compiler, call: Call) -> Flow {
    let at = cx.chain(call.span);
    cx.gap(
        at.place().clone(),
        crate::compile::Extent::Catalog,
        "the options of this lookup are not known".into(),
    );
    let mut origin = Origin::of(call.arguments).doubted();
    origin.secrets.add(&lookup::every_secret(cx, &at));
    Ok(Value::unknown(Shape::Any, origin))
}

fn look_up(cx: &mut Compiler, request: &Request, call: Call) -> Flow {
    let merge = match to_data(&request.merge) {
        _ if !request.merge.is_known() => return unknown(cx, call),
        base::Value::Null => None,
        written => match Merge::parse(&written) {
            Ok(merge) => Some(merge),
            Err(cause) => {
                return Ok(cx.fail(
                    Cause::Lookup,
                    cause.to_string(),
                    call.span,
                    &request.merge.facts(),
                ));
            }
        },
    };
    let names = request.names.flattened();
    let value = from_names(cx, request, &names, merge.as_ref(), call)?;
    match request.value_type.kind() {
        Kind::Type(_) => parameters::checked(
            cx,
            value,
            &request.value_type,
            &|| format!("the value of `{}`", request.names),
            call.span,
        ),
        _ => Ok(value),
    }
}

/// The value of the first name that has one, or else the default.
fn from_names(
    cx: &mut Compiler,
    request: &Request,
    names: &[Value],
    merge: Option<&Merge>,
    call: Call,
) -> Flow {
    let Some((name, later)) = names.split_first() else {
        return fallback(cx, request, call);
    };
    first_of(cx, call, in_hash(&request.overrides, name), |cx| {
        let answer = lookup::ask(cx, name, merge, &cx.chain(call.span));
        let has_no_fallback = later.is_empty()
            && request.default.is_none()
            && call.lambda.is_none()
            && request.defaults.is_undef();
        let value = match answer.value {
            None if answer.may_be_absent && has_no_fallback => {
                Some(Value::unknown(Shape::Any, Origin::default()))
            }
            value => value,
        };
        let found = Found {
            is_sure: !answer.may_be_absent || has_no_fallback,
            value,
            facts: answer.facts,
        };
        first_of(cx, call, found, |cx| {
            cx.deeper(|cx| from_names(cx, request, later, merge, call))
        })
    })
}

struct Found {
    value: Option<Value>,
    is_sure: bool,
    facts: Facts,
}

fn in_hash(hash: &Value, name: &Value) -> Found {
    let test = match hash.kind() {
        Kind::Undef => Some(false),
        Kind::Hash(entries) => logic::any(entries.keys().map(|key| logic::identical(key, name))),
        _ => None,
    };
    let value = access::element(hash, name);
    let facts = if hash.is_undef() {
        hash.facts()
    } else {
        value.facts()
    };
    Found {
        value: (test != Some(false)).then_some(value),
        is_sure: test.is_some(),
        facts,
    }
}

fn first_of(
    cx: &mut Compiler,
    call: Call,
    found: Found,
    mut otherwise: impl FnMut(&mut Compiler) -> Flow,
) -> Flow {
    match found.value {
        Some(value) if found.is_sure => Ok(value.with_facts(&found.facts, Say::Chose)),
        None => branch::chosen(cx, &found.facts, otherwise),
        Some(value) => branch::either(
            cx,
            call.span,
            &found.facts,
            &[false, true],
            |cx, is_found| match is_found {
                true => Ok(value.clone()),
                false => otherwise(cx),
            },
        ),
    }
}

fn fallback(cx: &mut Compiler, request: &Request, call: Call) -> Flow {
    let mut options = Vec::new();
    for name in request.names.flattened() {
        let found = in_hash(&request.defaults, &name);
        let is_settled = found.is_sure && found.value.is_some();
        options.extend(found.value);
        if is_settled {
            return Ok(logic::one_of(options));
        }
    }
    options.push(match (call.lambda, &request.default) {
        (Some(lambda), _) => yield_to(cx, lambda, vec![request.names.clone()], call.span)?,
        (None, Some(default)) => credited(default.clone(), &request.names),
        (None, None) if !options.is_empty() => return Ok(logic::one_of(options)),
        (None, None) => cx.fail(
            Cause::Lookup,
            format!("Hiera has no value for `{}`", request.names),
            call.span,
            &request.names.facts(),
        ),
    });
    Ok(logic::one_of(options))
}
