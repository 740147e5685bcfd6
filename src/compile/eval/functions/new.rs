//! `new`, which `Sensitive(...)`, `String(...)` and the like call.
//!
//! `Integer('0x10')` is 16. `Sensitive($password)` wraps the secret, and `String()` of that is the
//! redaction text.

use super::Call;
use crate::base::value as base;
use crate::compile::catalog::Cause;
use crate::compile::collection::Items;
use crate::compile::eval::branch::Flow;
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::{access, parameters};
use crate::compile::origin::{Origin, Say};
use crate::compile::types::Meaning;
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{data, logic, text};
use crate::hiera::lookup::convert;

pub(super) fn call(cx: &mut Compiler, call: Call) -> Option<Flow> {
    let (wanted, arguments) = match (call.name, call.arguments) {
        ("new", [wanted, arguments @ ..]) => (wanted, arguments.to_vec()),
        ("convert_to", [value, wanted, more @ ..]) => {
            (wanted, [std::slice::from_ref(value), more].concat())
        }
        _ => return None,
    };
    Some(
        arguments
            .iter()
            .try_for_each(|it| cx.spend_on(it))
            .and_then(|()| {
                let value = make(cx, wanted, &arguments, call);
                let value = match wanted.kind() {
                    Kind::Type(of) if !of.arguments.is_empty() => {
                        parameters::checked(cx, value, wanted, &|| "the value".into(), call.span)?
                    }
                    _ => value,
                };
                match call.lambda {
                    Some(lambda) => super::yield_to(cx, lambda, vec![value], call.span),
                    None => Ok(value),
                }
            }),
    )
}

fn make(cx: &mut Compiler, wanted: &Value, arguments: &[Value], call: Call) -> Value {
    let origin = || Origin::of(arguments);
    let name = match wanted.kind() {
        Kind::Type(of) if of.meaning == Meaning::Data => &*of.name,
        _ => return Value::unknown(Shape::Present, origin().doubted()),
    };
    match (name, arguments) {
        ("Sensitive", [value]) => Value::sensitive(value.clone()),
        ("Deferred", _) => Value::new(Kind::Deferred(Items::from_iter(arguments.to_vec()))),
        ("String", [value])
            if !matches!(
                value.kind(),
                Kind::Array(_) | Kind::Hash(_) | Kind::Float(_) | Kind::Regex(_)
            ) =>
        {
            text::concatenated([value], &|| cx.place(call.span))
        }
        ("String", _) => Value::unknown_text(Origin::of(&Vec::from_iter(
            arguments
                .iter()
                .map(|it| text::redacted(it, &|| cx.place(call.span))),
        ))),
        ("Array" | "Tuple", [value, ..]) if matches!(value.kind(), Kind::Array(_)) => value.clone(),
        ("Array" | "Tuple", [value, wrap]) if wrap.truth() == Some(true) && !value.is_open() => {
            Value::array([value.clone()])
        }
        ("Array" | "Tuple", [value, ..]) if let Some(pairs) = access::elements(value) => {
            Value::array(pairs)
        }
        ("Hash" | "Struct", [value]) if let Some(hash) = super::collections::to_hash(value) => hash,
        ("Regexp", [source]) if let Some(source) = source.as_str() => {
            Value::new(Kind::Regex(cx.code.pattern(source))).with_origin(origin())
        }
        ("Integer" | "Float" | "Numeric" | "Boolean" | "Array", [value, more @ ..])
            if arguments.iter().all(Value::is_known)
                && more.iter().all(|it| logic::number(it).is_some()) =>
        {
            convert_with(value, name, more).unwrap_or_else(|| {
                cx.refuse(
                    value,
                    Cause::Type,
                    format!("the value can't become `{name}`"),
                    call.span,
                )
            })
        }
        _ => {
            cx.may_fail(
                Cause::Type,
                || format!("the value may not become `{name}`"),
                call.span,
                &origin().facts,
            );
            match name {
                "Integer" | "Float" | "Numeric" => {
                    Value::unknown(Shape::Number, origin().derived())
                }
                "Boolean" => Value::unknown(Shape::Boolean, origin().derived().doubted()),
                "Binary" => Value::unknown(Shape::Present, origin().derived()),
                "Array" | "Tuple" => Value::unknown(Shape::Array, origin()),
                "Hash" | "Struct" => Value::unknown(Shape::Hash, origin()),
                "URI" => Value::unknown(Shape::Present, origin()),
                _ => Value::unknown(Shape::Any, origin().doubted()),
            }
        }
    }
}

/// A known value as another type. None if Puppet would refuse it.
pub(in crate::compile::eval) fn converted(value: &Value, type_name: &str) -> Option<Value> {
    convert_with(value, type_name, &[])
}

fn convert_with(value: &Value, type_name: &str, more: &[Value]) -> Option<Value> {
    let written = base::Value::List(
        [type_name.into()]
            .into_iter()
            .chain(more.iter().map(data::to_data))
            .collect(),
    );
    let result = convert::convert(data::to_data(value), &written).ok()?;
    Some(data::plain(&result).with_facts(&value.facts(), Say::Part))
}
