//! `template` and `inline_template`, whose templates are Ruby and are never run.
//!
//! `<% if @port %>pw=<%= @password.unwrap %><% end %>` is followed like Puppet code, so it holds
//! the secret only if `$port` is set. A template that the parser does not know may hold any
//! secret that it mentions.

use super::{Call, epp, ruby_function, ruby_template};
use crate::compile::catalog::Extent;
use crate::compile::eval::branch::Flow;
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::expression::{self};
use crate::compile::origin::{Certainty, Origin, Say};
use crate::compile::ruby::Erb;
use crate::compile::text;
use crate::compile::value::Value;

pub(super) fn call(cx: &mut Compiler, call: Call) -> Option<Flow> {
    let render = match call.name {
        "template" => from_file,
        "inline_template" => inline,
        _ => return None,
    };
    let parts = call
        .arguments
        .iter()
        .flat_map(Value::flattened)
        .map(|it| render(cx, &it, call));
    Some(
        parts
            .collect::<Flow<Vec<_>>>()
            .map(|parts| text::concatenated(&parts, &|| cx.place(call.span))),
    )
}

fn from_file(cx: &mut Compiler, name: &Value, call: Call) -> Flow {
    let Some(template) = name.as_str().and_then(|name| cx.code.template(name)) else {
        return Ok(epp::not_found(cx, name, call));
    };
    let erb = cx.code.erb(&template);
    let mentions = &erb.mentions;
    let named = Vec::from_iter(
        mentions
            .instance_variables
            .iter()
            .chain(&mentions.variables)
            .map(|it| cx.scopes.read(cx.frame.scope, it, &cx.guards).value),
    );
    cx.spend(named.len())?;
    // Most templates hold no secret, and their text bears on nothing.
    let is_idle = !mentions.reads_any_variable
        && mentions.calls.is_empty()
        && !named.iter().any(|it| it.summary().has_secrets);
    let text = match is_idle && cx.options.scope_of.is_none() {
        true => Value::unknown_text(Origin::of(&named)),
        false => render(cx, &erb, call)?,
    };
    Ok(text.with_facts(&name.facts(), Say::Chose))
}

fn inline(cx: &mut Compiler, source: &Value, call: Call) -> Flow {
    cx.spend(source.summary().weight)?;
    let Some(written) = epp::text_of(source) else {
        return Ok(epp::unread(
            cx,
            cx.place(call.span),
            "the text of this template is not known".into(),
            call,
        ));
    };
    let text = cx.chosen_by(&source.facts(), |cx| render(cx, &Erb::parse(written), call))?;
    Ok(epp::with_source(text, source))
}

fn render(cx: &mut Compiler, erb: &Erb, call: Call) -> Flow {
    let Some(body) = &erb.body else {
        return from_mentions(cx, erb, call);
    };
    let outer = std::mem::take(&mut cx.output);
    let result = ruby_template::run(cx, body, call);
    let parts = std::mem::replace(&mut cx.output, outer);
    result?;
    parts.iter().try_for_each(|part| cx.spend_on(part))?;
    let text = text::concatenated(&parts, &|| cx.place(call.span));
    if text
        .secrets()
        .iter()
        .any(|it| it.certainty == Certainty::Possible)
    {
        cx.gap(
            cx.place(call.span),
            Extent::Value,
            "what this template renders is not wholly known".into(),
        );
    }
    Ok(text)
}

fn from_mentions(cx: &mut Compiler, erb: &Erb, call: Call) -> Flow {
    cx.gap(
        cx.place(call.span),
        Extent::Value,
        "this template's Ruby is not evaluated".into(),
    );
    let mut inputs = ruby_function::mentioned(cx, &erb.mentions, call)?;
    inputs.extend(
        erb.mentions
            .instance_variables
            .iter()
            .map(|name| expression::variable(cx, name)),
    );
    let place = || cx.place(call.span);
    let shown =
        inputs.iter().map(
            |input| match erb.mentions.unwraps || erb.mentions.reads_any_variable {
                true => input.blurred().unwrapped(),
                false => text::redacted(input, &place),
            },
        );
    Ok(Value::unknown_text(
        Origin::of(&Vec::from_iter(shown)).doubted(),
    ))
}
