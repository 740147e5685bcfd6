//! The functions that give back one of their arguments, a part of one, or a variable.
//!
//! `pick($trusted['extensions']['pp_zone'], fact('cloud.zone'), 'office')` is the very fact, if
//! the extension is absent and the fact is not.

use super::{Call, yield_to};
use crate::base::key_path::{KeyPath, Segment};
use crate::compile::catalog::{Cause, Extent};
use crate::compile::eval::branch::{self, Flow};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::expression::{self, credited};
use crate::compile::eval::{access, parameters};
use crate::compile::origin::{Origin, Secrets};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{logic, types};

pub(super) fn call(cx: &mut Compiler, call: Call) -> Option<Flow> {
    let span = call.span;
    let or_default = |cx: &mut Compiler, value: Value, default: &[Value]| match default {
        [default] => branch::or_else(cx, value, span, |_| Ok(default.clone())),
        _ => Ok(value),
    };
    Some(match (call.name, call.arguments) {
        ("pick" | "pick_default", [_, ..]) => Ok(pick(cx, call)),
        ("unwrap", [value]) => match call.lambda {
            Some(lambda) => yield_to(cx, lambda, vec![value.unwrapped()], span),
            None => Ok(value.unwrapped()),
        },
        ("dig", [whole, keys @ ..]) => {
            let value = dig(cx, whole.clone(), keys, call);
            or_default(cx, value, &[])
        }
        ("dig44", [whole, keys, default @ ..]) => {
            let value = dig(cx, whole.clone(), &access::elements(keys)?, call);
            or_default(cx, value, default)
        }
        ("get", [whole, path, default @ ..]) => {
            let value = by_path(cx, whole.clone(), path, call);
            or_default(cx, value, default)
        }
        ("fact", [path]) => {
            let value = by_path(cx, cx.scopes.facts().clone(), path, call);
            or_default(cx, value, &[])
        }
        ("getvar", [path, default @ ..]) => {
            let value = variable(cx, path, call);
            or_default(cx, value, default)
        }
        ("assert_type", [wanted, value]) => assert_type(cx, wanted, value, call),
        ("translate", [text]) => Ok(text.clone()),
        _ => return None,
    })
}

/// The first argument that is neither undef nor empty text.
fn pick(cx: &mut Compiler, call: Call) -> Value {
    let (mut options, mut passed) = (Vec::new(), Vec::new());
    for (position, value) in call.arguments.iter().enumerate() {
        let is_last_resort = call.name == "pick_default" && position + 1 == call.arguments.len();
        let is_blank = logic::any([logic::is_undef(value), logic::identical(value, &"".into())]);
        if is_blank != Some(true) || is_last_resort {
            options.push(
                passed
                    .iter()
                    .fold(value.clone(), |value, &blank| credited(value, blank)),
            );
        }
        if is_blank == Some(false) {
            break;
        }
        passed.push(value);
    }
    if options.is_empty() {
        let blank = passed
            .iter()
            .find(|it| it.summary().has_facts)
            .or(passed.first());
        return cx.refuse(
            blank.copied().unwrap_or(&Value::default()),
            Cause::Other,
            "`pick` is given no value".into(),
            call.span,
        );
    }
    branch::join(cx, options, call.span)
}

fn dig(cx: &mut Compiler, mut value: Value, keys: &[Value], call: Call) -> Value {
    for key in keys {
        value = match value.kind() {
            Kind::Hash(_) | Kind::Array(_) | Kind::Undef | Kind::OneOf(_) | Kind::Unknown(..) => {
                access::element(&value, key)
            }
            _ if call.name == "dig44" || call.lambda.is_some() => value.unknown_part(None),
            _ => cx.refuse(
                &value,
                Cause::Other,
                format!("`{}` goes into a value that is not a hash", call.name),
                call.span,
            ),
        };
    }
    value
}

fn segments(path: &Value) -> Option<Vec<Value>> {
    let written = path.as_str()?;
    let parsed: KeyPath = if written.is_empty() {
        KeyPath::default()
    } else {
        written.parse().ok()?
    };
    let keys = parsed.segments().iter().map(|segment| match segment {
        Segment::Index(index) => Value::from(*index),
        Segment::Key(key) => key.as_str().into(),
    });
    Some(
        keys.map(|key| key.with_facts(&path.facts(), crate::compile::Say::Part))
            .collect(),
    )
}

fn by_path(cx: &mut Compiler, whole: Value, path: &Value, call: Call) -> Value {
    match segments(path) {
        Some(keys) => dig(cx, whole, &keys, call),
        None => credited(whole.unknown_part(None), path),
    }
}

fn variable(cx: &mut Compiler, path: &Value, call: Call) -> Value {
    let keys = segments(path).unwrap_or_default();
    let Some((name, keys)) = keys
        .split_first()
        .and_then(|(name, keys)| Some((name.as_str()?, keys)))
    else {
        cx.gap(
            cx.place(call.span),
            Extent::Value,
            "which variable this reads is unknown".into(),
        );
        return credited(any_variable(cx), path);
    };
    let value = credited(expression::variable(cx, name), path);
    dig(cx, value, keys, call)
}

/// The value of some variable: it may hold any fact, and any secret that has been looked up.
pub(super) fn any_variable(cx: &Compiler) -> Value {
    let secrets = cx
        .lookups
        .secrets
        .iter()
        .flat_map(Secrets::iter)
        .chain(cx.catalog.loose.iter());
    let secrets = Secrets::from_iter(secrets.filter(|it| !it.is_redacted()).cloned()).doubted();
    Value::unknown(
        Shape::Any,
        Origin {
            secrets,
            facts: Origin::of([cx.scopes.facts()]).facts,
        },
    )
}

fn assert_type(cx: &mut Compiler, wanted: &Value, value: &Value, call: Call) -> Flow {
    let (span, Some(lambda)) = (call.span, call.lambda) else {
        return parameters::checked(cx, value.clone(), wanted, &|| "the value".into(), call.span);
    };
    let ways: &[bool] = match types::is_instance(value, wanted) {
        Some(true) => return Ok(value.clone()),
        Some(false) => &[false],
        None => &[false, true],
    };
    branch::either(cx, span, &value.facts(), ways, |cx, fits| match fits {
        true => Ok(types::narrowed(value, wanted)),
        false => yield_to(
            cx,
            lambda,
            vec![
                wanted.clone(),
                Value::unknown(Shape::Present, Origin::default()),
            ],
            span,
        ),
    })
}
