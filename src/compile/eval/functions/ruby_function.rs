//! A function in Ruby, of which only the arguments and the source text are known.
//!
//! `site::choose($a, $b)` possibly holds either, and also whatever its source reads or looks up.

use indexmap::IndexSet;

use super::{Call, select};
use crate::compile::builtin::is_listed;
use crate::compile::catalog::{Cause, Extent};
use crate::compile::code::Sought;
use crate::compile::eval::branch::{self, Flow};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::{expression, lookup};
use crate::compile::origin::{Facts, Origin};
use crate::compile::ruby::Mentions;
use crate::compile::value::{Shape, Value};

pub(super) fn call(cx: &mut Compiler, call: Call, mut inputs: Vec<Value>) -> Flow {
    let (name, span) = (call.name, call.span);
    let source = cx
        .code
        .ruby_function(name)
        .or_else(|| cx.code.ruby_function(&format!("stdlib::{name}")));
    let reason = match source {
        Some(_) => format!("`{name}` is written in Ruby, and is not run"),
        None => format!("the function `{name}` is not here"),
    };
    cx.gap(cx.place(span), Extent::Value, reason);
    let given = Origin::of(&inputs);
    if source.as_ref().is_none_or(|it| it.raises) && given.facts.supply_text() {
        cx.may_fail(
            Cause::Other,
            || format!("`{name}` may refuse the value"),
            span,
            &given.facts,
        );
    }
    match &source {
        Some(mentions) => inputs.extend(mentioned(cx, mentions, call)?),
        None if call.name == "call" => lookup::anything_may_happen(
            cx,
            cx.place(span),
            "which function this calls is unknown".into(),
        ),
        None => {}
    }
    Ok(Value::unknown(Shape::Any, Origin::of(&inputs).doubted()))
}

/// What some Ruby may read besides its arguments, itself or through modules' Ruby functions.
pub(super) fn mentioned(cx: &mut Compiler, mentions: &Mentions, call: Call) -> Flow<Vec<Value>> {
    let callees = |mentions: &Mentions| {
        let names = mentions.calls.iter().filter_map(|(name, _)| name.clone());
        Vec::from_iter(names.filter(|it| it.contains("::") && !it.starts_with("stdlib::")))
    };
    let mut inputs = mentioned_directly(cx, mentions, call)?;
    let (mut names, mut followed) = (IndexSet::<String>::from_iter(callees(mentions)), 0);
    while let Some(name) = names.get_index(followed) {
        followed += 1;
        cx.spend(1)?;
        if let Some(source) = cx.code.ruby_function(name) {
            inputs.extend(mentioned_directly(cx, &source, call)?);
            names.extend(callees(&source));
        }
    }
    Ok(inputs)
}

/// What it may declare is declared, as possible.
fn mentioned_directly(cx: &mut Compiler, mentions: &Mentions, call: Call) -> Flow<Vec<Value>> {
    const DECLARING: &str =
        "contain create_resources ensure_resource ensure_resources hiera_include include require";
    const READING: &str =
        "epp fact getvar hiera hiera_array hiera_hash inline_epp inline_template lookup template";
    let mut inputs = Vec::from_iter(
        mentions
            .variables
            .iter()
            .map(|name| expression::variable(cx, name)),
    );
    if mentions.reads_any_variable {
        inputs.push(select::any_variable(cx));
    }
    for (function, first) in &mentions.calls {
        let unknown = || Value::unknown(Shape::Any, Origin::of(call.arguments).doubted());
        let first = first.as_deref().map_or_else(unknown, Value::from);
        let (name, arguments) = match function.as_deref() {
            Some("include" | "contain" | "require") => ("include", vec![first]),
            Some(name @ ("create_resources" | "ensure_resources")) => {
                (name, vec![first, unknown()])
            }
            Some(name) if is_listed(DECLARING, name) => (name, vec![first, unknown(), unknown()]),
            // It may ask for any merge, and a deep one gives the most.
            Some("lookup") => (
                "lookup",
                vec![first, Value::default(), "deep".into(), Value::default()],
            ),
            Some(name) if name.starts_with("hiera") => (name, vec![first, Value::default()]),
            Some(name) if is_listed(READING, name) => (name, vec![first]),
            Some(name) => match cx.code.function(name) {
                Sought::Found(defined) => {
                    let parameters = defined.definition.parameters.iter();
                    (name, parameters.map(|_| unknown()).collect())
                }
                _ => continue,
            },
            None => ("call", vec![unknown()]),
        };
        let inner = Call {
            name,
            arguments: &arguments,
            lambda: None,
            span: call.span,
        };
        inputs.push(branch::perhaps(cx, call.span, &Facts::default(), |cx| {
            super::run(cx, inner)
        })?);
    }
    Ok(inputs)
}
