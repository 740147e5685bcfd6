//! `if`, `unless`, `case` and selectors.
//!
//! `case $facts['os']['family'] { 'Debian': { ... } default: { fail() } }` runs one branch if the
//! fact is known. If it is unknown, both are run, and the first is as sure as the `case` itself,
//! since the other gives no catalog.

use super::branch::{self, Exit, Flow};
use super::compiler::Compiler;
use super::expression::{block, evaluate, list};
use super::operators;
use crate::compile::catalog::Cause;
use crate::compile::origin::{Facts, Say};
use crate::compile::value::{Kind, Value};
use crate::compile::{logic, types};
use crate::puppet::{Branch, Expr, ExprKind};

pub(super) fn if_else(cx: &mut Compiler, branches: &[Branch], otherwise: &[Expr]) -> Flow {
    let outer = cx.frame.captures.clone();
    let result = from_branch(cx, branches, otherwise);
    cx.frame.captures = outer;
    result
}

fn from_branch(cx: &mut Compiler, branches: &[Branch], otherwise: &[Expr]) -> Flow {
    let Some((Branch { tests, body }, rest)) = branches.split_first() else {
        return block(cx, otherwise);
    };
    let Some(condition) = tests.first() else {
        return block(cx, otherwise);
    };
    let tested = evaluate(cx, condition)?;
    let run = |cx: &mut Compiler, is_true: &bool| match is_true {
        true => block(cx, body),
        false => cx.deeper(|cx| from_branch(cx, rest, otherwise)),
    };
    match tested.truth() {
        Some(truth) => branch::chosen(cx, &tested.facts(), |cx| run(cx, &truth)),
        None => {
            let first = !(rest.is_empty() && is_doomed(otherwise));
            branch::either(cx, condition.span, &tested.facts(), &[first, !first], run)
        }
    }
}

/// Whether a body calls `fail` whenever it runs.
fn is_doomed(body: &[Expr]) -> bool {
    body.iter()
        .any(|it| matches!(&it.kind, ExprKind::Call(call) if call.name() == Some("fail")))
}

/// A branch that may be taken, with the groups that its match captured. None is for no branch.
type Way<'e> = (Option<&'e Branch>, Option<Value>);

/// A selector `must_match`, where a `case` need not.
pub(super) fn case(
    cx: &mut Compiler,
    subject: &Expr,
    branches: &[Branch],
    must_match: bool,
) -> Flow {
    let (span, outer) = (subject.span, cx.frame.captures.clone());
    let value = evaluate(cx, subject)?;
    let (mut ways, facts) = ways(cx, &value, branches)?;
    ways.sort_by_key(|(branch, _)| !branch.map_or(must_match, |it| is_doomed(&it.body)));
    let result = branch::either(cx, span, &facts, &ways, |cx, (branch, captures)| {
        cx.frame.captures = captures.clone().or_else(|| outer.clone());
        match branch {
            Some(branch) => block(cx, &branch.body),
            None if must_match => {
                cx.refuse(
                    &value,
                    Cause::Other,
                    "no entry of the selector matches".into(),
                    span,
                );
                if cx.guards.is_sure() {
                    Ok(Value::default())
                } else {
                    Err(Exit::Failed)
                }
            }
            None => Ok(Value::default()),
        }
    });
    cx.frame.captures = outer;
    result
}

fn ways<'e>(
    cx: &mut Compiler,
    value: &Value,
    branches: &'e [Branch],
) -> Flow<(Vec<Way<'e>>, Facts)> {
    let mut facts = value.facts();

    let (mut ways, mut default) = (Vec::new(), None);
    // The alternatives of the value that no branch has surely taken.
    let mut left = value.alternatives();
    for branch in branches {
        if left.is_empty() {
            break;
        }
        let mut taken = None;
        for option in list(cx, &branch.tests)? {
            if *option.kind() == Kind::Default {
                default = Some(branch);
                continue;
            }
            facts.add(&option.facts(), Say::Chose);
            left.retain(|value| {
                let (is_match, captures) = matches(value, &option);
                if is_match != Some(false) {
                    taken = Some(match taken.take().flatten() {
                        Some(earlier) => Some(logic::one_of([earlier].into_iter().chain(captures))),
                        None => captures,
                    });
                }
                is_match != Some(true)
            });
        }
        ways.extend(taken.map(|captures| (Some(branch), captures)));
    }
    if !left.is_empty() {
        ways.push((default, None));
    }
    Ok((ways, facts))
}

/// Whether a value matches an option of a `case`, and the groups if that is a regular expression.
fn matches(value: &Value, option: &Value) -> (Option<bool>, Option<Value>) {
    let is_match = match (value.kind(), option.kind()) {
        (_, Kind::Default) => Some(true),
        (_, Kind::Regex(pattern)) => return operators::match_regex(value, pattern),
        (Kind::Type(_), Kind::Type(_)) if value == option => Some(true),
        (_, Kind::Type(_)) => types::is_instance(value, option),
        (Kind::Array(values), Kind::Array(options)) if values.len() == options.len() => logic::all(
            values
                .iter()
                .zip(options.iter())
                .map(|(value, option)| matches(value, option).0),
        ),
        (Kind::Hash(_), Kind::Hash(options)) => logic::all(
            options
                .iter()
                .map(|(key, option)| matches(&super::access::element(value, key), option).0),
        ),
        _ => logic::equal(value, option),
    };
    (is_match, None)
}
