//! Calls a function: one of Puppet's or stdlib's that is modelled here, one in the Puppet
//! language, or else one in Ruby, of which only the arguments and the source text are known.
//!
//! `pick($unset, $password)` is the password. `mysql::password($password)` is unknown, and is
//! derived from it.

mod collections;
mod declarations;
mod epp;
mod erb;
mod hiera;
mod iterate;
mod new;
mod opaque;
mod ruby_function;
mod ruby_methods;
mod ruby_template;
mod select;
mod strings;

pub(super) use epp::rendered;
pub(super) use new::converted;

use super::branch::{self, Exit, Flow, Jump};
use super::compiler::{Compiler, Frame};
use super::expression::{self, evaluate};
use super::scopes::{Role, Scopes};
use super::{lookup, parameters};
use crate::base::source::Span;
use crate::compile::catalog::{Cause, Log};
use crate::compile::code::{Defined, Sought};
use crate::compile::origin::{Facts, Origin, Say};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{builtin, limits, logic};
use crate::puppet::{self, ExprKind, Lambda};

/// A call, with its arguments evaluated.
#[derive(Clone, Copy)]
struct Call<'a> {
    name: &'a str,
    arguments: &'a [Value],
    lambda: Option<&'a Lambda>,
    span: Span,
}

const LOGGERS: &str = "alert crit debug emerg err fail info notice warning";

pub(super) fn call(cx: &mut Compiler, written: &puppet::Call, span: Span) -> Flow {
    let mut arguments = expression::list(cx, &written.arguments)?;
    let name = match &written.function.kind {
        ExprKind::Name(name) => name.trim_start_matches("::"),
        _ => {
            arguments.insert(0, evaluate(cx, &written.function)?);
            "new"
        }
    };
    let lambda = written.lambda.as_ref();
    run(
        cx,
        Call {
            name,
            arguments: &arguments,
            lambda,
            span,
        },
    )
}

fn run(cx: &mut Compiler, call: Call) -> Flow {
    // Puppet finds a function in any case.
    if call.name.bytes().any(|it| it.is_ascii_uppercase()) {
        let name = &call.name.to_ascii_lowercase();
        return run(cx, Call { name, ..call });
    }
    if builtin::is_listed(LOGGERS, call.name) {
        return log(cx, call);
    }
    if call.name.contains("::") {
        match cx.code.function(call.name) {
            Sought::Found(defined) => return in_puppet(cx, &defined, call),
            Sought::Unparsed((place, why)) => {
                lookup::anything_may_happen(
                    cx,
                    place,
                    format!("`{}` was not read: {why}", call.name),
                );
                return Ok(Value::unknown(
                    Shape::Any,
                    Origin {
                        secrets: cx.catalog.loose.clone(),
                        facts: cx.scopes.facts().facts(),
                    },
                ));
            }
            _ => {}
        }
    }
    // stdlib 9 moved many of its functions under its own name.
    let name = call.name.strip_prefix("stdlib::").unwrap_or(call.name);
    for_each_combination(cx, Call { name, ..call })
}

/// Calls the function with each value that its arguments may have.
fn for_each_combination(cx: &mut Compiler, call: Call) -> Flow {
    let count = |value: &Value| match value.kind() {
        Kind::OneOf(options) => options.len(),
        _ => 1,
    };
    let Some((position, several)) = call
        .arguments
        .iter()
        .enumerate()
        .find(|(_, it)| count(it) > 1)
    else {
        return modelled(cx, call);
    };
    let is_few = call
        .arguments
        .iter()
        .map(count)
        .fold(1, usize::saturating_mul)
        <= 2 * limits::ALTERNATIVES;
    let several = if is_few {
        several.clone()
    } else {
        several.blurred()
    };
    branch::for_alternatives(cx, &several, call.span, |cx, one| {
        let mut arguments = call.arguments.to_vec();
        arguments.splice(position..=position, [one.clone()]);
        cx.deeper(|cx| {
            for_each_combination(
                cx,
                Call {
                    arguments: &arguments,
                    ..call
                },
            )
        })
    })
}

fn modelled(cx: &mut Compiler, call: Call) -> Flow {
    let first = || call.arguments.first().cloned().unwrap_or_default();
    match (call.name, call.arguments) {
        ("return", _) => return Err(Exit::Jump(Jump::Return, first())),
        ("next", _) => return Err(Exit::Jump(Jump::Next, first())),
        ("break", _) => return Err(Exit::Jump(Jump::Break, first())),
        // A jump through `call` does not leave the code that it is written in.
        ("call", [name, arguments @ ..])
            if let Some(name) = name
                .as_str()
                .filter(|it| !["return", "next", "break"].contains(it)) =>
        {
            return cx.deeper(|cx| {
                run(
                    cx,
                    Call {
                        name,
                        arguments,
                        ..call
                    },
                )
            });
        }
        _ => {}
    }
    let models = [
        iterate::call,
        select::call,
        declarations::call,
        hiera::call,
        epp::call,
        erb::call,
        new::call,
    ];
    for model in models {
        if let Some(result) = model(cx, call) {
            return result;
        }
    }
    call.arguments.iter().try_for_each(|it| cx.spend_on(it))?;

    match pure(cx, call) {
        Some(value) => cx.spend_on(&value).map(|()| value),
        // The environment's own functions need no namespace.
        None => match cx.code.function(call.name) {
            Sought::Found(defined) => in_puppet(cx, &defined, call),
            _ => opaque::call(cx, call),
        },
    }
}

/// The functions that depend on their arguments alone. None where they are not worked out.
fn pure(cx: &Compiler, call: Call) -> Option<Value> {
    if call.lambda.is_some() || may_be_huge(call) {
        return None;
    }
    let result = strings::call(cx, call).or_else(|| collections::call(cx, call))?;
    let (is_whole, say) = match result.kind() {
        Kind::Array(_) | Kind::Hash(_) if !matches!(call.name, "split" | "match" | "range") => {
            (false, Say::Chose)
        }
        Kind::Bool(_) => (true, Say::Chose),
        _ => (true, Say::Part),
    };
    Some(
        call.arguments
            .iter()
            .fold(result, |result, argument| match is_whole {
                true => result.with_facts(&argument.facts(), say),
                false => result.with_facts(&argument.origin.facts, say),
            }),
    )
}

/// These functions put their other arguments into each element of the first.
fn may_be_huge(call: Call) -> bool {
    let ("prefix" | "suffix" | "join_keys_to_values" | "regsubst", [whole, rest @ ..]) =
        (call.name, call.arguments)
    else {
        return false;
    };
    let elements = whole.summary().weight / size_of::<Value>();
    let added = rest.iter().map(|it| it.summary().weight).sum();
    elements.saturating_mul(added) > limits::VALUE_WEIGHT
}

fn log(cx: &mut Compiler, call: Call) -> Flow {
    call.arguments.iter().try_for_each(|it| cx.spend_on(it))?;
    cx.catalog.logs.push(Log {
        function: call.name.into(),
        arguments: call.arguments.to_vec(),
        at: cx.chain(call.span),
    });
    if call.name != "fail" {
        return Ok(Value::default());
    }
    let value = cx.fail(
        Cause::Fail,
        "the code calls `fail`".into(),
        call.span,
        &Facts::default(),
    );
    if cx.guards.is_sure() {
        Ok(value)
    } else {
        Err(Exit::Failed)
    }
}

/// A function in the Puppet language sees top scope and its own parameters.
fn in_puppet(cx: &mut Compiler, defined: &Defined, call: Call) -> Flow {
    let definition = &defined.definition;
    let scope = cx.scopes.open(Role::Local, Scopes::TOP, Scopes::TOP);
    let frame = Frame::new(scope, defined.place.clone(), Some(cx.chain(call.span)));
    let result = cx.within(frame, |cx| {
        parameters::bind_arguments(cx, &definition.parameters, call.arguments.to_vec())?;
        let span = defined.place.span;
        let value = branch::catch(cx, Jump::Return, span, |cx| {
            expression::block(cx, &definition.body)
        })?;
        let Some(written) = &definition.return_type else {
            return Ok(value);
        };
        let wanted = evaluate(cx, written)?;
        parameters::checked(
            cx,
            value,
            &wanted,
            &|| format!("the result of `{}`", defined.name),
            written.span,
        )
    });
    cx.scopes.close(scope);
    result
}

/// Calls a lambda, which sees the scope that it is written in.
fn yield_to(cx: &mut Compiler, lambda: &Lambda, arguments: Vec<Value>, span: Span) -> Flow {
    let (outer, captures) = (cx.frame.scope, cx.frame.captures.clone());
    let scope = cx.scopes.open(Role::Local, outer, outer);
    cx.frame.scope = scope;
    let result = cx.deeper(|cx| {
        parameters::bind_arguments(cx, &lambda.parameters, arguments)?;
        branch::catch(cx, Jump::Next, span, |cx| {
            expression::block(cx, &lambda.body)
        })
    });
    (cx.frame.scope, cx.frame.captures) = (outer, captures);
    cx.scopes.close(scope);
    result
}

/// A test's result as a value, with the facts of the arguments.
fn outcome(test: Option<bool>, call: Call) -> Value {
    logic::outcome(test, &Vec::from_iter(call.arguments))
}
