//! `epp` and `inline_epp`, whose templates are Puppet code.
//!
//! `epp('db/conf.epp', { 'password' => $sensitive })` with `pw=<%= $password %>` gives text that
//! holds the secret and is Sensitive as a whole. A parameter that is not rendered leaves no trace.

use super::{Call, select};
use crate::base::source::Span;
use crate::compile::catalog::{Cause, Extent};
use crate::compile::code::module_of;
use crate::compile::eval::branch::{self, Flow, Jump};
use crate::compile::eval::compiler::{Compiler, Frame};
use crate::compile::eval::expression::{self, evaluate};
use crate::compile::eval::scopes::{Role, Scopes};
use crate::compile::eval::{access, lookup, parameters};
use crate::compile::origin::{Facts, Origin, Say};
use crate::compile::place::Place;
use crate::compile::text;
use crate::compile::value::{Kind, Value};
use crate::puppet::{self, Epp};

pub(super) fn call(cx: &mut Compiler, call: Call) -> Option<Flow> {
    let (first, rest) = call.arguments.split_first()?;
    let arguments = rest.first().filter(|it| !it.is_undef());
    Some(match call.name {
        "epp" => from_file(cx, first, arguments, call),
        "inline_epp" => inline(cx, first, arguments, call),
        _ => return None,
    })
}

fn from_file(cx: &mut Compiler, name: &Value, arguments: Option<&Value>, call: Call) -> Flow {
    let with_suffix = |name: &str| {
        cx.code
            .template(name)
            .or_else(|| cx.code.template(&format!("{name}.epp")))
    };
    let Some(template) = name.as_str().and_then(with_suffix) else {
        return Ok(not_found(cx, name, call));
    };
    let parsed = cx.code.epp(&template);
    let epp = match &*parsed {
        Ok(epp) => epp,
        Err((place, why)) => {
            return Ok(unread(
                cx,
                place.clone(),
                format!("the template was not read: {why}"),
                call,
            ));
        }
    };
    let global = cx.scopes.global(cx.frame.scope);
    let scope = cx.scopes.open(Role::Local, global, Scopes::TOP);
    let frame = Frame::new(scope, template, Some(cx.chain(call.span)));
    let result = cx.chosen_by(&name.facts(), |cx| {
        cx.within(frame, |cx| render(cx, epp, arguments))
    });
    cx.scopes.close(scope);
    Ok(result?.with_facts(&name.facts(), Say::Chose))
}

fn inline(cx: &mut Compiler, source: &Value, arguments: Option<&Value>, call: Call) -> Flow {
    cx.spend(source.summary().weight)?;
    let Some(written) = text_of(source) else {
        return Ok(unread(
            cx,
            cx.place(call.span),
            "the text of this template is not known".into(),
            call,
        ));
    };
    let epp = match puppet::parse_epp(written.as_bytes()) {
        Ok(epp) => epp,
        Err(_) if !source.is_known() => {
            return Ok(unread(
                cx,
                cx.place(call.span),
                "the text of this template is not known".into(),
                call,
            ));
        }
        Err(error) => {
            return Ok(cx.fail(
                Cause::Other,
                format!("the template is not valid: {error}"),
                call.span,
                &source.facts(),
            ));
        }
    };
    let outer = cx.frame.scope;
    let scope = cx.scopes.open(Role::Local, outer, outer);
    let frame = Frame {
        is_inline: true,
        ..Frame::new(scope, cx.place(call.span), cx.frame.caller.clone())
    };
    let result = cx.chosen_by(&source.facts(), |cx| {
        cx.within(frame, |cx| render(cx, &epp, arguments))
    });
    cx.scopes.close(scope);
    Ok(with_source(result?, source))
}

/// The text of an inline template. A hole is taken for plain text, as a password or an honest
/// node's fact is, unless the tags must all be in holes, as with `inline_epp(file($path))`.
pub(super) fn text_of(source: &Value) -> Option<&str> {
    let shows_its_tags = |written: &&str| {
        written.contains("<%") || !text::has_unknowns(written) || source.facts().supply_text()
    };
    source.as_text().filter(shows_its_tags)
}

/// Adds what a template's own text carries to its result.
pub(super) fn with_source(result: Value, source: &Value) -> Value {
    let with_source = |mut text: Value| {
        text.origin.add(&Origin::of([source]));
        text
    };
    match result.kind() {
        Kind::Sensitive(_) => Value::sensitive(with_source(result.unwrapped())),
        _ => with_source(result),
    }
}

/// The result of a template whose file is not here, or whose name is unknown.
pub(super) fn not_found(cx: &mut Compiler, name: &Value, call: Call) -> Value {
    match name.as_str().and_then(|it| it.split_once('/')) {
        Some((module, _)) if cx.code.has_module(module_of(module)) => {
            cx.fail(
                Cause::NotFound,
                format!("there is no template `{name}`"),
                call.span,
                &name.facts(),
            );
            Value::unknown_text(Origin::of(call.arguments).doubted())
        }
        _ if name.as_text().is_none() && !name.is_open() => cx.refuse(
            name,
            Cause::Other,
            "a template's name is not a string".into(),
            call.span,
        ),
        _ => unread(
            cx,
            cx.place(call.span),
            format!("the template `{name}` is not here"),
            call,
        ),
    }
}

/// A template that is not followed may read any variable and look up any key.
pub(super) fn unread(cx: &mut Compiler, place: Place, reason: String, call: Call) -> Value {
    cx.gap(place, Extent::Catalog, reason);
    let mut origin = Origin::of(call.arguments.iter().chain([&select::any_variable(cx)])).doubted();
    origin
        .secrets
        .add(&lookup::every_secret(cx, &cx.chain(call.span)));
    Value::unknown_text(origin)
}

fn render(cx: &mut Compiler, epp: &Epp, arguments: Option<&Value>) -> Flow {
    let span = Span::default();
    let outer = std::mem::take(&mut cx.output);
    let result = bind(cx, epp, arguments)
        .and_then(|()| branch::catch(cx, Jump::Next, span, |cx| expression::block(cx, &epp.body)));
    let parts = std::mem::replace(&mut cx.output, outer);
    result?;
    parts.iter().try_for_each(|part| cx.spend_on(part))?;
    Ok(rendered(cx, &parts, span))
}

fn bind(cx: &mut Compiler, epp: &Epp, arguments: Option<&Value>) -> Flow<()> {
    let (scope, empty) = (cx.frame.scope, Value::hash([]));
    let arguments = arguments.unwrap_or(&empty);
    let Some(parameters) = &epp.parameters else {
        let entries =
            crate::compile::eval::operators::entries_or_rest(arguments).unwrap_or_default();
        for (name, value) in entries {
            match name.as_str() {
                Some(name) => cx.scopes.bind(scope, name, value.into()),
                None => cx.scopes.get_mut(scope).unread = Some(arguments.blurred()),
            }
        }
        return Ok(());
    };
    for parameter in parameters {
        let name = Value::from(parameter.name.as_str());
        let passed = access::element(arguments, &name);
        let value = match &parameter.default {
            Some(default) => {
                branch::or_else(cx, passed, parameter.span, |cx| evaluate(cx, default))?
            }
            None if matches!(arguments.kind(), Kind::Hash(it) if it.keys_are_known() && !it.contains_key(&name)) => {
                cx.fail(
                    Cause::Other,
                    format!("nothing is passed for ${}", parameter.name),
                    parameter.span,
                    &Facts::default(),
                )
            }
            None => passed,
        };
        parameters::bind(cx, parameter, value)?;
    }
    Ok(())
}

/// Joins what a template rendered. It is Sensitive if any part was.
pub(in crate::compile::eval) fn rendered(cx: &Compiler, parts: &[Value], span: Span) -> Value {
    let is_sensitive = |part: &Value| part.alternatives().iter().any(Value::is_sensitive);
    let open = |part: &Value| {
        crate::compile::logic::one_of(part.alternatives().iter().map(Value::unwrapped))
    };
    let text = text::concatenated(&Vec::from_iter(parts.iter().map(open)), &|| cx.place(span));
    match parts
        .iter()
        .any(|it| is_sensitive(it) || it.is_open() && it.secrets().iter().any(|it| it.is_sensitive))
    {
        true => Value::sensitive(text),
        false => text,
    }
}
