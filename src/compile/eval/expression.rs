//! Evaluates an expression, handing each kind to the module that knows it.
//!
//! `$url = "https://${host}/"` reads `$host`, joins three parts, and binds the result in the
//! current scope.

use super::branch::Flow;
use super::compiler::Compiler;
use super::scopes::{Binding, Scopes};
use super::{access, collect, conditional, declare, functions, operators};
use crate::base::source::Span;
use crate::compile::catalog::{Cause, Presence};
use crate::compile::code::module_of;
use crate::compile::origin::{Facts, Origin, Say};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{logic, text};
use crate::puppet::{Expr, ExprKind, UnaryOp};

/// Gives the value of the last statement.
pub(super) fn block(cx: &mut Compiler, statements: &[Expr]) -> Flow {
    let mut last = Value::default();
    for statement in statements {
        last = evaluate(cx, statement)?;
    }
    Ok(last)
}

pub(super) fn evaluate(cx: &mut Compiler, expr: &Expr) -> Flow {
    Ok(match &expr.kind {
        ExprKind::Undef => Value::default(),
        ExprKind::Default => Value::new(Kind::Default),
        ExprKind::Bool(truth) => (*truth).into(),
        ExprKind::Integer(number) => (*number).into(),
        ExprKind::Float(number) => Value::new(Kind::Float(*number)),
        ExprKind::String(text) | ExprKind::Name(text) => {
            cx.spend(1 + text.len() / 64)?;
            text.as_str().into()
        }
        ExprKind::Regex(source) => Value::new(Kind::Regex(cx.code.regex_literal(source))),
        ExprKind::Variable(name) => {
            cx.spend(1)?;
            variable(cx, name)
        }
        _ => return cx.deeper(|cx| compound(cx, expr)),
    })
}

fn compound(cx: &mut Compiler, expr: &Expr) -> Flow {
    let span = expr.span;
    match &expr.kind {
        ExprKind::Template(parts) => {
            let parts = each(cx, parts)?;
            interpolated(cx, &parts, span)
        }
        ExprKind::Type(name) => access::named_type(cx, name),
        ExprKind::Array(items) => list(cx, items).map(Value::array),
        ExprKind::Hash(pairs) => hash(cx, pairs),
        ExprKind::Access(base, keys) => {
            let (base, keys) = (evaluate(cx, base)?, list(cx, keys)?);
            access::access(cx, &base, &keys, span)
        }
        ExprKind::Unary(operator, operand) => unary(cx, *operator, operand, span),
        ExprKind::Binary(operator, left, right) => {
            operators::binary(cx, *operator, left, right, span)
        }
        ExprKind::Assign(target, value) => {
            let value = evaluate(cx, value)?;
            assign(cx, target, &value, span);
            Ok(value)
        }
        ExprKind::Call(call) => functions::call(cx, call, span),
        ExprKind::If(branches, otherwise) => conditional::if_else(cx, branches, otherwise),
        ExprKind::Case(subject, branches) => conditional::case(cx, subject, branches, false),
        ExprKind::Selector(subject, branches) => conditional::case(cx, subject, branches, true),
        ExprKind::Resource(kind, bodies) => {
            declare::resources(cx, kind, bodies, Presence::Received)
        }
        ExprKind::Amend(target, attributes) => collect::amend(cx, target, attributes),
        ExprKind::Collect(..) => collect::amend(cx, expr, &[]),
        _ => Ok(Value::default()),
    }
}

fn unary(cx: &mut Compiler, operator: UnaryOp, operand: &Expr, span: Span) -> Flow {
    match (operator, &operand.kind) {
        (UnaryOp::Virtual, ExprKind::Resource(kind, bodies)) => {
            declare::resources(cx, kind, bodies, Presence::Virtual)
        }
        (UnaryOp::Exported, ExprKind::Resource(kind, bodies)) => {
            declare::resources(cx, kind, bodies, Presence::Exported)
        }
        (UnaryOp::Exported, _) => collect::exported(cx, operand, &[]),
        (UnaryOp::Virtual, _) => evaluate(cx, operand),
        (UnaryOp::Not, _) => {
            let value = evaluate(cx, operand)?;
            Ok(logic::outcome(logic::not(value.truth()), &[&value]))
        }
        (UnaryOp::Negate, _) => {
            let value = evaluate(cx, operand)?;
            operators::compute(cx, "-", &0.into(), &value, span)
        }
        (UnaryOp::Splat, _) => evaluate(cx, operand).map(|it| Value::array(unfolded(&it))),
        (UnaryOp::Render, _) => {
            let value = evaluate(cx, operand)?;
            cx.render(value);
            Ok(Value::default())
        }
    }
}

fn each(cx: &mut Compiler, items: &[Expr]) -> Flow<Vec<Value>> {
    items.iter().map(|item| evaluate(cx, item)).collect()
}

/// The values of a list in which `*$x` stands for the elements of `$x`.
pub(super) fn list(cx: &mut Compiler, items: &[Expr]) -> Flow<Vec<Value>> {
    let mut values = Vec::with_capacity(items.len());
    for item in items {
        match &item.kind {
            ExprKind::Unary(UnaryOp::Splat, inner) => {
                let value = evaluate(cx, inner)?;
                cx.spend_on(&value)?;
                values.extend(unfolded(&value));
            }
            _ => values.push(evaluate(cx, item)?),
        }
    }
    Ok(values)
}

fn unfolded(value: &Value) -> Vec<Value> {
    match value.kind() {
        Kind::Undef => Vec::new(),
        Kind::Array(_) | Kind::Hash(_) => {
            access::elements(value).unwrap_or_else(|| vec![value.unknown_part(None)])
        }
        Kind::OneOf(_) | Kind::Unknown(..) => vec![value.unknown_part(None)],
        _ => vec![value.clone()],
    }
}

fn hash(cx: &mut Compiler, pairs: &[(Expr, Expr)]) -> Flow {
    let entries = pairs.iter().map(|(key, value)| {
        let key = evaluate(cx, key)?;
        let key = if key.is_open() { key.blurred() } else { key };
        Ok((key, evaluate(cx, value)?))
    });
    entries.collect::<Flow<Vec<_>>>().map(Value::hash)
}

/// Joins the parts of a string. With a part that is one of several, so is the string.
pub(super) fn interpolated(cx: &mut Compiler, parts: &[Value], span: Span) -> Flow {
    parts.iter().try_for_each(|part| cx.spend_on(part))?;
    let place = || cx.place(span);
    Ok(logic::across(parts, &|parts| {
        text::concatenated(parts, &place)
    }))
}

pub(super) fn variable(cx: &mut Compiler, name: &str) -> Value {
    if let Ok(group) = name.parse::<i64>() {
        let captures = cx.frame.captures.as_ref();
        return captures
            .map(|all| access::element(all, &group.into()))
            .unwrap_or_default();
    }
    let read = cx.scopes.read(cx.frame.scope, name, &cx.guards);
    if read.is_defined {
        return read.value;
    }
    let name = name.trim_start_matches("::");
    if name.contains("::") && !cx.code.has_module(module_of(name)) && cx.lookups.has_unread_code {
        // The code that was not read may have included that class.
        let origin = Origin {
            secrets: cx.catalog.loose.clone(),
            ..Origin::default()
        };
        return Value::unknown(Shape::Any, origin);
    }
    read.value
}

fn assign(cx: &mut Compiler, target: &Expr, value: &Value, span: Span) {
    match &target.kind {
        ExprKind::Variable(name) => bind(cx, name, value.clone(), span),
        ExprKind::Array(targets) => {
            for (position, target) in (0..).zip(targets) {
                let key = match (value.kind(), &target.kind) {
                    (Kind::Hash(_), ExprKind::Variable(name)) => name.as_str().into(),
                    (Kind::Type(class), ExprKind::Variable(name))
                        if let Some(title) = class.title() =>
                    {
                        let value = variable(
                            cx,
                            &format!("{}::{name}", text::canonical(&title.to_string())),
                        );
                        bind(cx, name, value, span);
                        continue;
                    }
                    _ => Value::from(position),
                };
                assign(cx, target, &access::element(value, &key), span);
            }
        }
        _ => drop(cx.fail(
            Cause::Other,
            "this can't be assigned to".into(),
            span,
            &Facts::default(),
        )),
    }
}

fn bind(cx: &mut Compiler, name: &str, mut value: Value, span: Span) {
    let scope = cx.frame.scope;
    match cx.scopes.own(scope, name).cloned() {
        Some(earlier) if earlier.is_sure => {
            cx.fail(
                Cause::Other,
                format!("${name} is assigned a second time"),
                span,
                &Facts::default(),
            );
            return;
        }
        Some(earlier) if !cx.guards.is_sure() => value = logic::one_of([earlier.value, value]),
        None if scope == Scopes::TOP && cx.scopes.has_fact(name) => {
            let fact = access::element(cx.scopes.facts(), &name.into());
            let reason = format!(
                "the main manifest assigns ${name}, and the node sends a fact of that name"
            );
            cx.fail(Cause::Clash(name.into()), reason, span, &fact.facts());
        }
        _ => {}
    }
    let is_sure = cx.scopes.own(scope, name).is_none() || cx.guards.is_sure();
    let place = (!value.is_known()).then(|| cx.place(span));
    cx.scopes
        .bind(scope, name, Binding::new(value, is_sure, place));
}

/// A value that some facts chose, with a say for them.
pub(super) fn credited(value: Value, chooser: &Value) -> Value {
    match chooser.summary().has_facts {
        true => value.with_facts(&chooser.facts(), Say::Chose),
        false => value,
    }
}
