//! The functions that call a lambda.
//!
//! `$users.each |$name, $user| { ... }` runs the body once for each entry. If `$users` is unknown,
//! it may run once, with parameters that may hold any secret of `$users`.

use super::{Call, yield_to};
use crate::compile::eval::branch::{self, Flow, Jump};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::{access, operators};
use crate::compile::origin::{Origin, Say};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{limits, logic};
use crate::puppet::Lambda;

pub(super) fn call(cx: &mut Compiler, call: Call) -> Option<Flow> {
    let (lambda, span) = (call.lambda?, call.span);
    Some(match (call.name, call.arguments) {
        ("with", arguments) => yield_to(cx, lambda, arguments.to_vec(), span),
        ("lest", [value]) => branch::or_else(cx, value.clone(), span, |cx| {
            yield_to(cx, lambda, Vec::new(), span)
        }),
        ("then", [value]) => {
            let run = |cx: &mut Compiler| yield_to(cx, lambda, vec![value.clone()], span);
            match logic::is_undef(value) {
                Some(true) => Ok(value.clone()),
                Some(false) => branch::chosen(cx, &value.facts(), run),
                None => branch::perhaps(cx, span, &value.facts(), run),
            }
        }
        (
            "each" | "map" | "filter" | "any" | "all" | "group_by" | "partition" | "index",
            [whole],
        ) => over(cx, call, whole, lambda),
        ("reverse_each" | "slice" | "step", [_, ..]) => {
            let whole = super::pure(
                cx,
                Call {
                    lambda: None,
                    ..call
                },
            )?;
            let spreads = call.name == "slice" && lambda.parameters.len() > 1;
            each(cx, call, &whole, &mut |cx, turn| {
                let arguments = if spreads {
                    access::elements(&turn.value).unwrap_or_default()
                } else {
                    vec![turn.value.clone()]
                };
                let padded = arguments
                    .into_iter()
                    .chain(std::iter::repeat(Value::default()));
                yield_to(
                    cx,
                    lambda,
                    padded.take(lambda.parameters.len()).collect(),
                    span,
                )
            })
            .map(|_| call.arguments.first().cloned().unwrap_or_default())
        }
        ("reduce", [whole, start @ ..]) => reduce(cx, call, whole, start.first().cloned(), lambda),
        _ => return None,
    })
}

/// One element of what is iterated over.
#[derive(Clone)]
pub(super) struct Turn {
    /// Its index, or its key.
    pub(super) key: Value,
    pub(super) value: Value,
    pub(super) is_entry: bool,
    /// It stands for any number of elements, or none.
    pub(super) is_vague: bool,
}

impl Turn {
    /// As a lambda with one parameter gets it.
    pub(super) fn whole(&self) -> Value {
        match self.is_entry {
            true => Value::array([self.key.clone(), self.value.clone()]),
            false => self.value.clone(),
        }
    }

    fn arguments(&self, lambda: &Lambda) -> Vec<Value> {
        match lambda.parameters.len() {
            2 => vec![self.key.clone(), self.value.clone()],
            _ => vec![self.whole()],
        }
    }
}

pub(super) fn turns(whole: &Value) -> Vec<Turn> {
    const LONGEST_RANGE: i64 = limits::PIECES as i64;
    let counted = |values: Vec<Value>| {
        let turn = |(index, value)| Turn {
            key: Value::from(index),
            value,
            is_entry: false,
            is_vague: false,
        };
        (0_i64..).zip(values).map(turn).collect()
    };
    let range = |from: i64, to: i64| {
        (from..=to)
            .map(|it| Value::from(it).with_facts(&whole.facts(), Say::Part))
            .collect()
    };
    match whole.kind() {
        Kind::Array(_) => counted(access::elements(whole).unwrap_or_default()),
        Kind::Hash(_) => {
            let entries = operators::entries_or_rest(whole)
                .unwrap_or_default()
                .into_iter();
            entries
                .map(|(key, value)| Turn {
                    is_vague: key.is_open(),
                    key,
                    value,
                    is_entry: true,
                })
                .collect()
        }
        Kind::String(text) if text.len() < limits::PIECES => counted(
            text.chars()
                .map(|it| Value::from(it.to_string()).with_facts(&whole.facts(), Say::Part))
                .collect(),
        ),
        &Kind::Integer(count @ 0..LONGEST_RANGE) => counted(range(0, count - 1)),
        Kind::Type(of)
            if let [from, to] = &*of.arguments
                && let (&Kind::Integer(from), &Kind::Integer(to)) = (from.kind(), to.kind())
                && to.saturating_sub(from) < LONGEST_RANGE =>
        {
            counted(range(from, to))
        }
        _ => {
            let key = Value::unknown(
                Shape::Present,
                Origin {
                    facts: whole.unknown_part(None).facts(),
                    ..Origin::default()
                },
            );
            vec![Turn {
                key,
                value: whole.unknown_part(None),
                is_entry: false,
                is_vague: true,
            }]
        }
    }
}

/// Runs a body for each turn, and gives its results. None if it is not known how many there are.
pub(super) fn each(
    cx: &mut Compiler,
    call: Call,
    whole: &Value,
    body: &mut dyn FnMut(&mut Compiler, &Turn) -> Flow,
) -> Flow<(Vec<(Turn, Value)>, bool)> {
    if matches!(whole.kind(), Kind::Undef | Kind::Bool(_)) {
        cx.refuse(
            whole,
            crate::compile::Cause::Other,
            format!("`{}` is given nothing to iterate over", call.name),
            call.span,
        );
        return Ok((Vec::new(), true));
    }
    let (mut results, mut is_exact, guards) = (Vec::new(), true, cx.guards.len());
    let (turns, facts) = (turns(whole), whole.origin.facts.clone());
    cx.spend(turns.len())?;
    branch::catch(cx, Jump::Break, call.span, |cx| {
        for turn in turns {
            is_exact &= !turn.is_vague;
            let result = match turn.is_vague {
                true => branch::perhaps(cx, call.span, &facts, |cx| body(cx, &turn)),
                false => cx.chosen_by(&facts, |cx| body(cx, &turn)),
            };
            is_exact &= cx.guards.len() == guards;
            results.push((turn, result?));
        }
        Ok(Value::default())
    })?;
    Ok((results, is_exact))
}

fn over(cx: &mut Compiler, call: Call, whole: &Value, lambda: &Lambda) -> Flow {
    let (results, is_exact) = each(cx, call, whole, &mut |cx, turn| {
        yield_to(cx, lambda, turn.arguments(lambda), call.span)
    })?;
    let answers = || results.iter().map(|(_, result)| result);
    let truths = || {
        answers()
            .map(Value::truth)
            .chain((!is_exact).then_some(None))
    };
    let is_decided = truths().all(|truth| truth.is_some());
    let kept = |wanted: bool| {
        let turns = results
            .iter()
            .filter(|(_, result)| result.truth() == Some(wanted))
            .map(|(turn, _)| turn);
        turns.cloned().collect::<Vec<_>>()
    };
    let result = match call.name {
        "each" => return Ok(whole.clone()),
        "map" if is_exact => {
            return Ok(Value::array(answers().cloned()).with_facts(&whole.origin.facts, Say::Chose));
        }
        "map" => {
            return Ok(
                Value::unknown(Shape::Array, Origin::of(answers()).doubted())
                    .with_facts(&whole.origin.facts, Say::Part),
            );
        }
        "any" => logic::outcome(logic::any(truths()), &[]),
        "all" => logic::outcome(logic::all(truths()), &[]),
        "filter" if is_decided && matches!(whole.kind(), Kind::Hash(_)) => {
            Value::hash(kept(true).into_iter().map(|it| (it.key, it.value)))
        }
        "filter" if is_decided => Value::array(kept(true).iter().map(Turn::whole)),
        "filter" if matches!(whole.kind(), Kind::Hash(_)) => Value::hash(
            results
                .iter()
                .filter_map(|(turn, result)| match result.truth() {
                    Some(true) if is_exact => Some((turn.key.clone(), turn.value.clone())),
                    Some(false) if !turn.is_vague => None,
                    _ => Some((
                        Value::unknown(Shape::Present, Origin::of([&turn.key])),
                        turn.value.doubted(),
                    )),
                }),
        ),
        "partition" if is_decided => Value::array(
            [true, false].map(|wanted| Value::array(kept(wanted).iter().map(Turn::whole))),
        ),
        "index" if is_decided => kept(true)
            .first()
            .map(|turn| turn.key.clone())
            .unwrap_or_default(),
        "group_by" if is_exact && answers().all(Value::is_known) => {
            let mut groups = indexmap::IndexMap::<Value, Vec<Value>>::new();
            results
                .iter()
                .for_each(|(turn, key)| groups.entry(key.clone()).or_default().push(turn.whole()));
            Value::hash(
                groups
                    .into_iter()
                    .map(|(key, members)| (key, Value::array(members))),
            )
        }
        _ => Value::unknown(
            if call.name == "index" {
                Shape::Any
            } else {
                Shape::Present
            },
            Origin::of(answers().chain([whole])).doubted(),
        ),
    };
    Ok(result
        .with_facts(&Origin::of(answers()).facts, Say::Chose)
        .with_facts(&whole.origin.facts, Say::Chose))
}

fn reduce(
    cx: &mut Compiler,
    call: Call,
    whole: &Value,
    mut memo: Option<Value>,
    lambda: &Lambda,
) -> Flow {
    let guards = cx.guards.len();
    each(cx, call, whole, &mut |cx, turn| {
        // A turn that stands for many starts from what any of the others may have left.
        let before = match memo.clone() {
            Some(before) if turn.is_vague => {
                Value::unknown(Shape::Any, Origin::of([&before, &turn.value]).doubted())
            }
            None if turn.is_vague => turn.value.clone(),
            Some(before) => before,
            None => return Ok(memo.insert(turn.whole()).clone()),
        };
        let after = yield_to(cx, lambda, vec![before.clone(), turn.whole()], call.span)?;
        memo = Some(if cx.guards.len() > guards {
            logic::one_of([before, after])
        } else {
            after
        });
        Ok(Value::default())
    })?;
    Ok(memo
        .unwrap_or_default()
        .with_facts(&whole.origin.facts, Say::Chose))
}
