//! Turns calls of `epp`, `template` and their inline forms into terms.
//!
//! `epp('app/a.epp', $h)` is a `Call` of that template. An inline template's text is read where it
//! stands, unless it is computed.

use super::builder::Builder;
use super::definitions::{or_else, rendered};
use super::lookups::options;
use super::{Kind, Op, TermId, expressions, ruby};
use crate::base::value::Value;
use crate::puppet;

pub(super) fn from_file(b: &mut Builder, function: &str, arguments: &[TermId]) -> TermId {
    let (kind, count) = match function {
        "epp" => (Kind::Epp, 1),
        _ => (Kind::Ruby, arguments.len()),
    };
    let mut texts = Vec::new();
    for &name in arguments.iter().take(count) {
        b.root().file_paths.push(name);
        let mut call = b.call_of(kind, name);
        call.splats.extend(arguments.iter().skip(count));
        texts.push(b.declare(call));
    }
    b.add(Op::Join(texts))
}

pub(super) fn inline(b: &mut Builder, function: &str, arguments: &[TermId]) -> TermId {
    let text = |id: &TermId| b.outline.text(*id).map(str::to_owned);
    let source: Option<String> = match function {
        "inline_epp" => arguments.first().and_then(text),
        _ => arguments.iter().map(text).collect(),
    };
    match (function, source) {
        ("inline_template", Some(source)) => return ruby::template(b, &source),
        (_, Some(source)) if let Ok(template) = puppet::parse_epp(source.as_bytes()) => {
            let (first, span) = (b.here().order, b.span);
            let text = b.lambda(|b| {
                bind_passed(b, &template, arguments.get(1).copied());
                rendered(b, &template)
            });
            // The spans are within the string, so the call stands for them all.
            (b.outline.terms.iter_mut().skip(first)).for_each(|term| term.span = span);
            return text;
        }
        _ => {}
    }
    let sources = match function {
        "inline_epp" => arguments.iter().take(1).copied().collect(),
        _ => arguments.to_vec(),
    };
    let source = b.add(Op::Pure(function.into(), sources));
    b.root().template_sources.push(source);
    let passed = b.add(Op::Array(arguments.to_vec()));
    let in_view = b.add(Op::AnyVariable);
    let what = "a template whose text is computed".to_owned();
    let text = b.add(Op::Opaque(what, vec![source, passed, in_view]));
    // It may fail with what it sees, or declare resources.
    b.sink(text);
    text
}

fn bind_passed(b: &mut Builder, template: &puppet::Epp, passed: Option<TermId>) {
    let passed = passed.unwrap_or_else(|| b.known(Value::Map(Default::default())));
    let Some(parameters) = &template.parameters else {
        for (name, value) in options(b, passed, false) {
            match name.as_str() {
                // Any name may be among those passed.
                "" => {
                    let any = b.add(Op::Element(value));
                    b.bind("*", any);
                }
                _ => b.bind(&name, value),
            }
        }
        return;
    };
    for parameter in parameters {
        let name = b.known(parameter.name.as_str());
        let value = b.add(Op::Index(passed, name));
        let value = match &parameter.default {
            // An undef that is passed keeps the default away.
            Some(default) => {
                let otherwise = or_else(b, value, |b| expressions::lower(b, default));
                b.add(Op::Either(vec![otherwise, value]))
            }
            None => value,
        };
        b.bind(&parameter.name, value);
    }
}
