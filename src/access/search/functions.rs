//! Guesses at the input that gives a function a certain result.
//!
//! For `sprintf('%s-prod', $x)` to be 'db-prod', `$x` is 'db'. For a function with no rule here,
//! the guess is that it passes an argument through.

use super::conditions;
use super::goal::{Goal, Want};
use super::planner::{Planner, few, then};
use crate::access::node::{ANY_ELEMENT, Node, OTHER};
use crate::access::outline::{Op, TermId, keeps_its_arguments};
use crate::base::value::Value;
use crate::compile::{Pattern, canonical};

/// For a function whose result depends on its inputs alone. An arm that returns has the only
/// guesses worth trying; after the others, passing an input through is tried too.
pub(super) fn pure(
    planner: &Planner,
    name: &str,
    inputs: &[TermId],
    goal: &Goal,
    node: &Node,
) -> Vec<Node> {
    let outline = planner.outline;
    let known = |id: &TermId| planner.constants(*id, node).into_iter().next();
    let pattern = |id: &TermId| match &outline[planner.repo.scopes.behind(*id)].op {
        Op::Regex(pattern) => Some(pattern.clone()),
        _ => known(id)?.as_str().map(Pattern::new),
    };
    let wish_one = |id: &TermId, wants| planner.wish_one_of(*id, wants, node);
    let inner = goal.split().map(|(key, inner)| (key, inner.examples()));
    let holds = match goal.want {
        Want::Holds(holds) => Some(holds),
        _ => None,
    };
    let guessed = match (name, inputs) {
        _ if let Want::Carries(..) = goal.want => match keeps_its_arguments(name) {
            true => Vec::new(),
            false => picking(planner, inputs, goal, node),
        },
        ("collected", _) => {
            let collectors = outline.collectors.iter();
            few(collectors.flat_map(|&it| conditions::reach(planner, outline[it].at, node)))
        }
        ("keys", [hash]) if goal.keys.is_empty() => {
            planner.wish(*hash, &goal.under(&[ANY_ELEMENT]), node)
        }
        ("split", [text, separator])
            if let (Some(separator), Some((key, parts))) = (pattern(separator), inner.clone()) =>
        {
            let want = |part| Want::Part(separator.clone(), key.clone(), part);
            return wish_one(text, parts.into_iter().map(want).collect());
        }
        ("match", [text, regex]) if let Some(regex) = pattern(regex) => match (inner, holds) {
            (Some((&Value::Integer(group @ 0..100), parts)), _) => {
                let want = |part| Want::Group(regex.clone(), group as usize, part);
                return wish_one(text, parts.into_iter().map(want).collect());
            }
            (_, holds) => return wish_one(text, vec![Want::Matches(regex, holds != Some(false))]),
        },
        ("regsubst", [text, regex, with, ..]) if let Some(regex) = pattern(regex) => {
            let with = known(with);
            let group = with
                .as_ref()
                .and_then(|it| it.as_str()?.split('\\').nth(1)?.get(..1)?.parse().ok());
            let wants = goal
                .examples()
                .into_iter()
                .flat_map(|it| Some(Want::Group(regex.clone(), group?, it)));
            wish_one(text, wants.collect())
        }
        ("sprintf", [format, values @ ..]) if let Some(Value::String(format)) = known(format) => {
            let mut parts = Vec::new();
            for (position, part) in format.split('%').enumerate() {
                let text = part
                    .split_once(char::is_alphabetic)
                    .map_or("", |(_, rest)| rest);
                parts.extend((position > 0).then_some(None));
                parts.push(Some(if position > 0 { text } else { part }.to_owned()));
            }
            planner.spell(&parts, goal, node, |at, goal, node| {
                planner.wish_any(values.get(at / 2..=at / 2).unwrap_or_default(), goal, node)
            })
        }
        ("[]", [text, start, _]) if let Some(Value::Integer(start @ 0..64)) = known(start) => {
            let padded = |it| Want::Is(format!("{}{it}", "x".repeat(start as usize)).into());
            wish_one(text, goal.examples().into_iter().map(padded).collect())
        }
        ("join", [list, separator @ ..]) => {
            let separator = separator.first().and_then(known).unwrap_or("".into());
            let split = |text: &str| match separator.as_str().filter(|it| !it.is_empty()) {
                Some(separator) => Want::Is(Value::List(
                    text.split(separator).map(Value::from).collect(),
                )),
                None => Want::Is(Value::List(vec![text.into()])),
            };
            match &outline[planner.repo.scopes.behind(*list)].op {
                Op::Array(items) => {
                    let between = separator.as_str().map(str::to_owned);
                    let literal = |id| Some(outline.known(id)?.interpolated_text().to_string());
                    let parts = items.iter().flat_map(|&it| [between.clone(), literal(it)]);
                    planner.spell(
                        &Vec::from_iter(parts.skip(1)),
                        goal,
                        node,
                        |at, goal, node| {
                            planner.wish_any(
                                items.get(at / 2..=at / 2).unwrap_or_default(),
                                goal,
                                node,
                            )
                        },
                    )
                }
                _ => wish_one(list, goal.examples().iter().map(|it| split(it)).collect()),
            }
        }
        ("map", [collection, result]) => {
            let inner = goal.split().map_or(goal.clone(), |(_, inner)| inner);
            let filled = planner.wish(*collection, &Want::NotEmpty.into(), node);
            return then(filled, |it| planner.wish(*result, &inner, it));
        }
        ("filter" | "any", [collection, test]) => {
            let kept = planner.wish(*test, &Want::Holds(true).into(), node);
            return then(kept, |it| planner.wish(*collection, goal, it));
        }
        ("reduce", _) => planner.wish_any(inputs, &goal.under(&[ANY_ELEMENT]), node),
        ("<" | "<=" | ">" | ">=", [a, b]) => match (known(a), known(b)) {
            (_, Some(Value::Integer(bound))) => {
                return wish_one(
                    a,
                    beyond(bound, name.starts_with('>') == (holds == Some(true))),
                );
            }
            (Some(Value::Integer(bound)), _) => {
                return wish_one(
                    b,
                    beyond(bound, name.starts_with('<') == (holds == Some(true))),
                );
            }
            _ => Vec::new(),
        },
        ("versioncmp", [a, _]) if let Want::Is(Value::Integer(order)) = goal.want => {
            return wish_one(
                a,
                vec![Want::Is(if order > 0 { "9999" } else { "0" }.into())],
            );
        }
        ("start_with" | "end_with", [text, part]) => match (holds, known(part)) {
            (Some(true), Some(Value::List(parts))) => {
                return wish_one(text, parts.into_iter().map(Want::Is).collect());
            }
            (Some(true), Some(part)) => return wish_one(text, vec![Want::Is(part)]),
            _ => return wish_one(text, vec![Want::Is(OTHER.into())]),
        },
        ("empty", [value]) if holds == Some(true) => {
            return wish_one(value, vec![Want::Is("".into())]);
        }
        ("empty", [value]) => {
            return wish_one(value, vec![Want::Unlike(vec![Value::Null, "".into()])]);
        }
        ("defined", _) if holds == Some(false) => return vec![node.clone()],
        ("defined", [value]) => return wish_one(value, vec![Want::Unlike(vec![Value::Null])]),
        ("reverse", [text]) => {
            let reversed = |it: String| Want::Is(String::from_iter(it.chars().rev()).into());
            wish_one(text, goal.examples().into_iter().map(reversed).collect())
        }
        _ => Vec::new(),
    };
    let computed = Vec::from_iter(
        inputs
            .iter()
            .copied()
            .filter(|&it| outline.known(it).is_none()),
    );
    few(guessed
        .into_iter()
        .chain(planner.wish_any(&computed, goal, node)))
}

/// Code that picks among its inputs may do so by a fact that is true, or that equals one of its
/// literals, or that is the key of the wanted entry.
fn picking(planner: &Planner, inputs: &[TermId], goal: &Goal, node: &Node) -> Vec<Node> {
    let mut wants = Vec::new();
    for value in inputs.iter().flat_map(|&it| planner.constants(it, node)) {
        match value {
            Value::Map(map) => {
                let entries = map.into_iter().filter(|(_, it)| goal.is_met_by(it));
                wants.extend(entries.map(|(key, _)| Want::Is(key)));
            }
            Value::String(_) if !goal.is_met_by(&value) => wants.push(Want::Is(value)),
            _ => {}
        }
    }
    wants.push(Want::Holds(true));
    let nodes = (wants.into_iter()).flat_map(|it| {
        let goal = it.into();
        Vec::from_iter(inputs.iter().flat_map(|&it| planner.wish(it, &goal, node)))
    });
    few(nodes.filter(|it| it.facts != node.facts))
}

fn beyond(bound: i128, is_above: bool) -> Vec<Want> {
    let step = if is_above { 1 } else { -1 };
    vec![Want::Is(Value::Integer(bound.saturating_add(step)))]
}

/// For `$1` and the like, which come from the latest of some matches.
pub(super) fn capture(
    planner: &Planner,
    tests: &[TermId],
    group: usize,
    goal: &Goal,
    node: &Node,
) -> Vec<Node> {
    let outline = planner.outline;
    let from = |&test: &TermId| match outline[test].op {
        Op::Matches(subject, option) if let Op::Regex(pattern) = &outline[option].op => {
            let wants = goal
                .examples()
                .into_iter()
                .map(|it| Want::Group(pattern.clone(), group, it));
            Vec::from_iter(wants.flat_map(|it| planner.wish(subject, &it.into(), node)))
        }
        _ => Vec::new(),
    };
    match goal.is_a_test() {
        true => Vec::new(),
        false => few(tests.iter().rev().flat_map(from)),
    }
}

/// `Class['name']['parameter']` is that parameter. Anything else may pass an input through.
pub(super) fn opaque(planner: &Planner, inputs: &[TermId], goal: &Goal, node: &Node) -> Vec<Node> {
    let outline = planner.outline;
    if let ([class], Some((Value::String(name), inner))) = (inputs, goal.split())
        && let Some(class) = outline.text(*class)
    {
        let wanted = format!("{}::{}", canonical(class), &**name);
        let parameters = outline
            .class_parameters
            .iter()
            .filter(|(key, _)| *key == wanted);
        return few(parameters.flat_map(|(_, value)| planner.wish(*value, &inner, node)));
    }
    planner.wish_any(inputs, goal, node)
}
