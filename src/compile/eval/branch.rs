//! Takes a branch on an unknown every way, and joins what comes of it.
//!
//! After `if $unknown { $a = 1 } else { $a = 2 }`, `$a` is one of 1 and 2. After
//! `if $unknown { return() }`, the rest of the body is only possible. A way that ends in `fail`
//! gives no catalog, so after `if $unknown { fail() }` the rest is as sure as before.

use indexmap::IndexMap;

use super::compiler::Compiler;
use super::scopes::Binding;
use crate::base::source::Span;
use crate::compile::catalog::Extent;
use crate::compile::logic;
use crate::compile::origin::{Certainty, Facts, Say};
use crate::compile::value::{Kind, Value};

/// Why evaluation does not go on with the next statement.
#[derive(Debug)]
pub(super) enum Exit {
    /// A `fail` under a guard. With none, the failure is recorded and evaluation goes on.
    Failed,
    Jump(Jump, Value),
    /// A limit is reached, which ends the compilation.
    Exhausted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Jump {
    Return,
    Next,
    Break,
}

pub(super) type Flow<T = Value> = Result<T, Exit>;

/// Runs each way, of which Puppet takes one. Ways that are bound to fail should come first, since
/// the last needs no guard if all the others have failed.
pub(super) fn either<W>(
    cx: &mut Compiler,
    span: Span,
    facts: &Facts,
    ways: &[W],
    mut run: impl FnMut(&mut Compiler, &W) -> Flow,
) -> Flow {
    let scope = cx.frame.scope;
    let (assigned, exits, guards) = (cx.scopes.count(scope), cx.exits.len(), cx.guards.len());
    let (mut values, mut bindings, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
    let rendered = cx.output.len();
    for (position, way) in ways.iter().enumerate() {
        if position + 1 == ways.len() && values.is_empty() && cx.exits.len() == exits {
            return chosen(cx, facts, |cx| run(cx, way));
        }
        cx.guards.push(cx.place(span));
        let result = chosen(cx, facts, |cx| cx.deeper(|cx| run(cx, way)));
        if let Err(Exit::Exhausted) = result {
            return result;
        }
        cx.guards.truncate(guards);
        let made = cx.scopes.take_since(scope, assigned);
        let output = cx.output.split_off(rendered.min(cx.output.len()));
        match result {
            Ok(value) => {
                values.push(value);
                bindings.push(made);
            }
            Err(Exit::Failed) => continue,
            Err(exit) => cx.exits.push(exit),
        }
        outputs.push(output);
    }
    join_outputs(cx, outputs, span);
    if values.is_empty() {
        let last = (cx.exits.len() > exits).then(|| cx.exits.pop());
        return last.flatten().map_or_else(|| Ok(Value::default()), Err);
    }
    join_variables(cx, &bindings, span);
    if cx.exits.len() > exits {
        cx.guards.push(cx.place(span));
    }
    Ok(join(cx, values, span))
}

/// Runs code that may run or not.
pub(super) fn perhaps(
    cx: &mut Compiler,
    span: Span,
    facts: &Facts,
    mut run: impl FnMut(&mut Compiler) -> Flow,
) -> Flow {
    either(cx, span, facts, &[true, false], |cx, runs| match runs {
        true => run(cx),
        false => Ok(Value::default()),
    })
}

/// Runs code for a value, or for each that it may be.
pub(super) fn for_alternatives(
    cx: &mut Compiler,
    value: &Value,
    span: Span,
    mut run: impl FnMut(&mut Compiler, &Value) -> Flow,
) -> Flow {
    match value.kind() {
        Kind::OneOf(_) => either(cx, span, &value.facts(), &value.alternatives(), run),
        _ => run(cx, value),
    }
}

/// Runs the way that some facts chose. They have a say in its value and in all that it assigns.
pub(super) fn chosen(
    cx: &mut Compiler,
    facts: &Facts,
    run: impl FnOnce(&mut Compiler) -> Flow,
) -> Flow {
    if facts.is_empty() {
        return run(cx);
    }
    let (scope, assigned) = (cx.frame.scope, cx.scopes.count(cx.frame.scope));
    let result = cx.chosen_by(facts, run);
    cx.scopes.credit_since(scope, assigned, facts);
    match result {
        Ok(value) => Ok(value.with_facts(facts, Say::Chose)),
        Err(Exit::Jump(jump, value)) => Err(Exit::Jump(jump, value.with_facts(facts, Say::Chose))),
        other => other,
    }
}

/// The value, or what `fallback` gives where it is undef.
pub(super) fn or_else(
    cx: &mut Compiler,
    value: Value,
    span: Span,
    mut fallback: impl FnMut(&mut Compiler) -> Flow,
) -> Flow {
    match logic::is_undef(&value) {
        Some(false) => Ok(value),
        Some(true) => chosen(cx, &value.facts(), fallback),
        None => either(
            cx,
            span,
            &value.facts(),
            &[true, false],
            |cx, is_undef| match is_undef {
                true => fallback(cx),
                false => Ok(without_undef(&value)),
            },
        ),
    }
}

pub(super) fn without_undef(value: &Value) -> Value {
    logic::one_of(value.alternatives().into_iter().filter(|it| !it.is_undef()))
}

/// Runs a body that one kind of jump leaves.
pub(super) fn catch(
    cx: &mut Compiler,
    jump: Jump,
    span: Span,
    run: impl FnOnce(&mut Compiler) -> Flow,
) -> Flow {
    let (exits, guards) = (cx.exits.len(), cx.guards.len());
    let result = run(cx);
    if let Err(Exit::Exhausted) = result {
        return result;
    }
    cx.guards.truncate(guards);
    let is_caught = |exit: &mut Exit| matches!(exit, Exit::Jump(kind, _) if *kind == jump);
    let caught = cx.exits.extract_if(exits.min(cx.exits.len()).., is_caught);
    let mut values = Vec::from_iter(caught.filter_map(|exit| match exit {
        Exit::Jump(_, value) => Some(value),
        _ => None,
    }));
    match result {
        Ok(value) if values.is_empty() && cx.exits.len() == exits => return Ok(value),
        Ok(value) => values.push(value),
        Err(Exit::Jump(kind, value)) if kind == jump => values.push(value),
        Err(exit) if values.is_empty() => return Err(exit),
        Err(Exit::Failed) => {}
        Err(exit) => cx.exits.push(exit),
    }
    if cx.exits.len() > exits {
        cx.guards.push(cx.place(span));
    }
    Ok(join(cx, values, span))
}

/// Runs a body that nothing outside it waits for, such as a defined type's.
pub(super) fn to_the_end(cx: &mut Compiler, run: impl FnOnce(&mut Compiler) -> Flow) -> Flow<()> {
    let (exits, guards) = (cx.exits.len(), cx.guards.len());
    if let Err(Exit::Exhausted) = run(cx) {
        return Err(Exit::Exhausted);
    }
    cx.exits.truncate(exits);
    cx.guards.truncate(guards);
    Ok(())
}

/// One of several values. It is a gap if that leaves a secret merely possible.
pub(super) fn join(cx: &mut Compiler, values: Vec<Value>, span: Span) -> Value {
    let is_choice = values.len() > 1;
    let joined = logic::one_of(values);
    if is_choice
        && joined
            .carried()
            .iter()
            .any(|it| it.certainty == Certainty::Possible)
    {
        let reason = "which value this gives depends on something unknown".into();
        cx.gap(cx.place(span), Extent::Value, reason);
    }
    joined
}

fn join_variables(cx: &mut Compiler, ways: &[IndexMap<String, Binding>], span: Span) {
    let scope = cx.frame.scope;
    let names = IndexMap::<_, _>::from_iter(ways.iter().flatten());
    for (name, latest) in names {
        let set = Vec::from_iter(ways.iter().filter_map(|way| way.get(name)));
        let is_sure = set.len() == ways.len() && set.iter().all(|it| it.is_sure);
        let mut values = Vec::from_iter(set.iter().map(|it| it.value.clone()));
        if set.len() < ways.len() {
            values.push(cx.scopes.read(scope, name, &cx.guards).value);
        }
        let value = join(cx, values, span);
        let place = latest.place.clone().or_else(|| Some(cx.place(span)));
        cx.scopes
            .bind(scope, name, Binding::new(value, is_sure, place));
    }
}

/// What a template rendered on the several ways, as one stretch of text.
fn join_outputs(cx: &mut Compiler, outputs: Vec<Vec<Value>>, span: Span) {
    if outputs.iter().all(Vec::is_empty) {
        return;
    }
    let texts = Vec::from_iter(
        outputs
            .iter()
            .map(|parts| super::functions::rendered(cx, parts, span)),
    );
    let is_sensitive = texts.iter().any(Value::is_sensitive);
    let text = join(cx, texts.iter().map(Value::unwrapped).collect(), span);
    cx.output.push(if is_sensitive {
        Value::sensitive(text)
    } else {
        text
    });
}
