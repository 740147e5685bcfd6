//! The binary operators.
//!
//! `$defaults + $overrides` keeps the secrets of the entries that win, and drops the others.
//! `$unknown and false` is false.

use std::cmp::Ordering;

use super::branch::{self, Flow};
use super::compiler::Compiler;
use super::expression::evaluate;
use super::{access, arithmetic};
use crate::base::source::Span;
use crate::compile::catalog::Cause;
use crate::compile::origin::{Origin, Say};
use crate::compile::pattern::Pattern;
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{limits, logic, types};
use crate::puppet::{BinaryOp, Expr};

pub(super) fn binary(
    cx: &mut Compiler,
    operator: BinaryOp,
    left: &Expr,
    right: &Expr,
    span: Span,
) -> Flow {
    if let BinaryOp::And | BinaryOp::Or = operator {
        return connective(cx, operator == BinaryOp::Or, left, right);
    }
    let (left, right) = (evaluate(cx, left)?, evaluate(cx, right)?);
    let (test, is_negated) = match operator {
        BinaryOp::Equal | BinaryOp::NotEqual => {
            cx.spend(left.summary().weight.min(right.summary().weight) / 64)?;
            (logic::equal(&left, &right), operator == BinaryOp::NotEqual)
        }
        BinaryOp::Match | BinaryOp::NotMatch => {
            cx.spend_on(&left)?;
            (
                match_against(cx, &left, &right, span),
                operator == BinaryOp::NotMatch,
            )
        }
        BinaryOp::In => {
            cx.spend_on(&right)?;
            (is_in(&left, &right), false)
        }
        BinaryOp::Compute(symbol) => return compute(cx, symbol, &left, &right, span),
        _ => return Ok(right),
    };
    Ok(logic::outcome(
        test.map(|truth| truth != is_negated),
        &[&left, &right],
    ))
}

/// `or` if true settles it, and `and` if false does.
fn connective(cx: &mut Compiler, settling: bool, left: &Expr, right: &Expr) -> Flow {
    let first = evaluate(cx, left)?;
    let second = match first.truth() {
        Some(truth) if truth == settling => return Ok(logic::outcome(Some(truth), &[&first])),
        Some(_) => cx.chosen_by(&first.facts(), |cx| evaluate(cx, right))?,
        None => branch::either(
            cx,
            left.span,
            &first.facts(),
            &[true, false],
            |cx, goes_on| {
                let truth = if *goes_on {
                    evaluate(cx, right)?
                } else {
                    settling.into()
                };
                Ok(logic::outcome(truth.truth(), &[&truth]))
            },
        )?,
    };
    Ok(logic::outcome(second.truth(), &[&first, &second]))
}

fn match_against(cx: &mut Compiler, value: &Value, pattern: &Value, span: Span) -> Option<bool> {
    let pattern = match pattern.kind() {
        Kind::Type(_) => return types::is_instance(value, pattern),
        Kind::Regex(pattern) => pattern.clone(),
        Kind::String(source) => cx.code.pattern(source),
        _ => {
            cx.frame.captures = Some(Value::unknown(Shape::Array, Origin::of([value]).doubted()));
            return None;
        }
    };
    if value.as_text().is_none() && !value.is_open() {
        cx.refuse(
            value,
            Cause::Other,
            "a value that is not a string is matched with a regular expression".into(),
            span,
        );
    }
    let (is_match, captures) = match_regex(value, &pattern);
    if captures.is_some() {
        cx.frame.captures = captures;
    }
    is_match
}

/// Whether a value matches, and its groups if it may.
pub(super) fn match_regex(value: &Value, pattern: &Pattern) -> (Option<bool>, Option<Value>) {
    let unknown = || {
        (
            None,
            Some(Value::unknown(Shape::Array, Origin::of([value]).doubted())),
        )
    };
    match value.kind() {
        Kind::String(text) => match groups(pattern, text) {
            Some(found) => (
                Some(found.is_some()),
                found.map(|it| it.with_facts(&value.origin.facts, Say::Part)),
            ),
            None => unknown(),
        },
        Kind::OneOf(_) => {
            let (tests, captures): (Vec<_>, Vec<_>) = value
                .alternatives()
                .iter()
                .map(|it| match_regex(it, pattern))
                .unzip();
            let captures = Vec::from_iter(captures.into_iter().flatten());
            (
                logic::unanimous(tests.into_iter()),
                (!captures.is_empty()).then(|| logic::one_of(captures)),
            )
        }
        Kind::Partial(_) | Kind::Unknown(Shape::Any | Shape::Present, _) => unknown(),
        _ => (Some(false), None),
    }
}

/// The array of the match and its groups, if the text matches. None if we can't run the pattern.
pub(super) fn groups(pattern: &Pattern, text: &str) -> Option<Option<Value>> {
    let as_value = |group: Option<&str>| group.map(Value::from).unwrap_or_default();
    Some(
        pattern
            .groups(text)?
            .map(|groups| Value::array(groups.into_iter().map(as_value))),
    )
}

fn is_in(item: &Value, whole: &Value) -> Option<bool> {
    let is_it = |element: &Value| match item.kind() {
        Kind::Regex(pattern) => match_regex(element, pattern).0,
        Kind::Type(_) if element == item => Some(true),
        Kind::Type(of) if of.title().is_none() => types::is_instance(element, item),
        _ => logic::equal(item, element),
    };
    match (item.kind(), whole.kind()) {
        (Kind::OneOf(options), _) => {
            logic::unanimous(options.iter().map(|item| is_in(item, whole)))
        }
        (_, Kind::OneOf(options)) => {
            logic::unanimous(options.iter().map(|whole| is_in(item, whole)))
        }
        (_, Kind::Array(items)) => logic::any(items.iter().map(is_it)),
        (_, Kind::Hash(entries)) => logic::any(entries.keys().map(is_it)),
        (Kind::Regex(pattern), Kind::String(_)) => match_regex(whole, pattern).0,
        (Kind::String(part), Kind::String(text)) => {
            Some(text.to_lowercase().contains(&part.to_lowercase()))
        }
        (_, Kind::Unknown(..) | Kind::Partial(_))
        | (Kind::Unknown(..) | Kind::Partial(_), Kind::String(_)) => None,
        _ => Some(false),
    }
}

/// Arithmetic, an ordering or a shift.
pub(super) fn compute(
    cx: &mut Compiler,
    symbol: &str,
    left: &Value,
    right: &Value,
    span: Span,
) -> Flow {
    cx.spend_on(left)?;
    cx.spend_on(right)?;
    if let Some(operand) = [left, right].into_iter().find(|it| it.is_undef())
        && !matches!(
            left.kind(),
            Kind::Array(_) | Kind::Hash(_) | Kind::Unknown(..) | Kind::OneOf(_)
        )
    {
        return Ok(cx.refuse(
            operand,
            Cause::Other,
            format!("`{symbol}` is applied to undef"),
            span,
        ));
    }
    let wanted: &[Ordering] = match symbol {
        "<" => &[Ordering::Less],
        "<=" => &[Ordering::Less, Ordering::Equal],
        ">" => &[Ordering::Greater],
        ">=" => &[Ordering::Greater, Ordering::Equal],
        _ => &[],
    };

    Ok(logic::across(
        &[left.clone(), right.clone()],
        &|operands| match operands {
            [left, right] if wanted.is_empty() => combine(symbol, left, right),
            [left, right] => logic::outcome(
                logic::order(left, right).map(|it| wanted.contains(&it)),
                &[left, right],
            ),
            _ => Value::default(),
        },
    ))
}

pub(super) fn combine(symbol: &str, left: &Value, right: &Value) -> Value {
    let result = match left.kind() {
        Kind::Array(_) => on_array(symbol, left, right),
        Kind::Hash(_) => on_hash(symbol, left, right),
        _ => arithmetic::apply(symbol, left, right)
            .map(|it| it.with_origin(Origin::of([left, right]))),
    };
    result.unwrap_or_else(|| {
        let origin = Origin::of([left, right]);
        match (left.kind(), symbol) {
            (Kind::Array(_), "+" | "<<") => Value::unknown(Shape::Array, origin),
            (Kind::Array(_), _) => Value::unknown(Shape::Array, origin.doubted()),
            (Kind::Hash(_), _) => Value::unknown(Shape::Hash, origin.doubted()),
            (Kind::Integer(_) | Kind::Float(_) | Kind::Unknown(Shape::Number, _), _) => {
                Value::unknown(Shape::Number, origin.derived())
            }
            _ => Value::unknown(Shape::Present, origin.doubted()),
        }
    })
}

fn on_array(symbol: &str, left: &Value, right: &Value) -> Option<Value> {
    let mut items = access::elements(left)?;
    let others = match right.kind() {
        _ if symbol == "<<" => vec![right.clone()],
        Kind::Unknown(..) => return None,
        Kind::Array(_) | Kind::Hash(_) => access::elements(right)?,
        _ => vec![right.clone()],
    };
    match symbol {
        "+" | "<<" => items.extend(others),
        "-" if left.is_known() && right.is_known() => {
            let others = indexmap::IndexSet::<Value>::from_iter(others);
            items.retain(|item| !others.contains(item));
        }
        "-" if items.len().saturating_mul(others.len()) <= limits::PIECES => {
            let mut kept = Vec::new();
            for item in items {
                if !logic::any(others.iter().map(|it| logic::identical(&item, it)))? {
                    kept.push(item);
                }
            }
            items = kept;
        }
        _ => return None,
    }
    Some(
        Value::array(items)
            .with_facts(&left.origin.facts, Say::Chose)
            .with_facts(&right.origin.facts, Say::Chose),
    )
}

fn on_hash(symbol: &str, left: &Value, right: &Value) -> Option<Value> {
    let mut entries = entries_or_rest(left)?;
    match (symbol, right.kind()) {
        ("+", _) => entries.extend(entries_or_rest(right)?),
        ("-", _)
            if !right.is_known()
                && !matches!(right.kind(), Kind::Hash(it) if it.keys_are_known()) =>
        {
            return None;
        }
        ("-", Kind::Hash(others)) => entries.retain(|(key, _)| !others.contains_key(key)),
        ("-", Kind::Array(keys)) => {
            let keys = indexmap::IndexSet::<&Value>::from_iter(keys.iter());
            entries.retain(|(key, _)| !keys.contains(key));
        }
        ("-", _) => entries.retain(|(key, _)| key != right),
        _ => return None,
    }
    Some(
        merged(entries)
            .with_facts(&left.origin.facts, Say::Chose)
            .with_facts(&right.origin.facts, Say::Chose),
    )
}

/// A hash's entries, where one with an unknown key stands for those that are not known.
pub(super) fn entries_or_rest(hash: &Value) -> Option<Vec<(Value, Value)>> {
    match hash.kind() {
        Kind::Hash(entries) => Some(
            entries
                .iter()
                .map(|(key, value)| (hash.part(key, None), hash.part(value, Some(key))))
                .collect(),
        ),
        Kind::Unknown(..) => Some(vec![(
            Value::unknown(Shape::Any, Origin::default()),
            hash.unknown_part(None),
        )]),
        _ => None,
    }
}

/// A hash in which later entries win, as those under an unknown key may.
pub(super) fn merged(mut entries: Vec<(Value, Value)>) -> Value {
    if let Some(last_open) = entries.iter().rposition(|(key, _)| key.is_open()) {
        let (earlier, later) = entries.split_at_mut(last_open);
        let rest = later
            .first()
            .map(|(_, value)| value.clone())
            .unwrap_or_default();
        for (_, value) in earlier.iter_mut().filter(|(key, _)| !key.is_open()) {
            *value = logic::one_of([value.clone(), rest.clone()]);
        }
        // With the unknown keys first, each known key has all that it may be.
        entries.sort_by_key(|(key, _)| !key.is_open());
    }
    Value::hash(entries)
}
