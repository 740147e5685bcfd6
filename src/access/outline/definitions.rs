//! Turns classes, defined types, functions, templates and node blocks into bodies.
//!
//! In `class db ($port = 5432)`, `$port` is the argument; if that is missing, the lookup of
//! `db::port`; and if that is missing, 5432.

use super::builder::Builder;
use super::expressions::{block, lower, lower_all};
use super::{Kind, Lookup, Op, TermId};
use crate::base::value::Value;
use crate::compile::canonical;
use crate::puppet::{Branch, Definition, DefinitionKind, Epp, Parameter};

pub(super) fn node(b: &mut Builder, node: &Branch) -> TermId {
    b.define(Kind::Node, "", |b| {
        let names = lower_all(b, &node.tests);
        let trusted = b.add(Op::Read("trusted".into(), true));
        let key = b.known("certname");
        let certname = b.add(Op::Index(trusted, key));
        for &name in &names {
            super::expressions::matches(b, certname, name);
        }
        b.current().node_names = names;
        block(b, &node.body)
    });
    b.undef()
}

pub(super) fn definition(b: &mut Builder, definition: &Definition) -> TermId {
    let name = match b.root() {
        outer if outer.kind == Kind::Class => format!("{}::{}", outer.name, definition.name),
        _ => definition.name.clone(),
    };
    let name = canonical(&name);
    let kind = match definition.kind {
        DefinitionKind::Class => Kind::Class,
        DefinitionKind::Define => Kind::Define,
        DefinitionKind::Function => Kind::Function,
    };
    b.define(kind, &name, |b| {
        if let Some(parent) = &definition.parent {
            b.current().parent = Some(canonical(parent));
            let parent = b.known(canonical(parent));
            b.declare(b.call_of(Kind::Class, parent));
        }
        if kind == Kind::Define {
            let titles = b.add(Op::Argument("title".into(), 0));
            let title = b.add(Op::Element(titles));
            let given = b.add(Op::Argument("name".into(), usize::MAX));
            let name = or_else(b, given, |_| title);
            b.bind("title", title);
            b.bind("name", name);
        }
        parameters(b, kind, &name, &definition.parameters);
        b.current().start = b.here().order;
        block(b, &definition.body)
    });
    b.undef()
}

pub(super) fn template(b: &mut Builder, name: &str, template: &Epp) {
    b.define(Kind::Epp, name, |b| {
        match &template.parameters {
            Some(declared) => parameters(b, Kind::Epp, name, declared),
            None => {
                b.current().takes_any = true;
                b.note_binder("*");
            }
        }
        rendered(b, template)
    });
}

/// The text of a template: each piece that it renders, under that piece's conditions.
pub(super) fn rendered(b: &mut Builder, template: &Epp) -> TermId {
    let first = b.here().order;
    block(b, &template.body);
    let is_rendered =
        |id: &TermId| matches!(&b.outline[*id].op, Op::Pure(name, _) if name == "<%=");
    let pieces = Vec::from_iter((first..b.here().order).map(TermId).filter(is_rendered));
    let pieces = pieces.into_iter().map(|it| b.add(Op::Either(vec![it])));
    let pieces = pieces.collect();
    b.add(Op::Pure("epp".into(), pieces))
}

fn parameters(b: &mut Builder, kind: Kind, owner: &str, parameters: &[Parameter]) {
    let outer = b.span;
    // Hiera is asked before any parameter is bound.
    let mut lookups = Vec::new();
    for parameter in parameters.iter().filter(|_| kind == Kind::Class) {
        b.span = parameter.span;
        let key = b.known(format!("{owner}::{}", parameter.name));
        lookups.push(b.add(Op::Lookup(Lookup {
            is_for_a_parameter: true,
            ..Lookup::of(key)
        })));
    }
    let mut typed = Vec::<TermId>::new();
    for (position, parameter) in parameters.iter().enumerate() {
        b.span = parameter.span;
        let before = may_raise(b);
        let default = |b: &mut Builder| match &parameter.default {
            Some(default) => lower(b, default),
            None => b.known(Value::Null),
        };
        let at = if kind == Kind::Function {
            position
        } else {
            usize::MAX
        };
        let mut value = b.add(Op::Argument(parameter.name.clone(), at));
        if parameter.captures_rest {
            let all = b.add(Op::Argument("*".into(), position));
            value = b.add(Op::Array(vec![all]));
        }
        let value = or_else(b, value, |b| match lookups.get(position) {
            Some(&lookup) => {
                let found = b.add(Op::Same(lookup));
                b.sink(found);
                or_else(b, lookup, |b| sunk(b, default))
            }
            None if kind == Kind::Define => sunk(b, default),
            None => default(b),
        });
        // Every default runs before any type is checked, and its error can show a secret.
        for id in typed.drain(
            ..if may_raise(b) > before {
                typed.len()
            } else {
                0
            },
        ) {
            if let Op::Parameter(_, declared) = &mut b.outline.terms[id.0].op {
                *declared = None;
            }
        }
        let declared = parameter.declared_type.as_ref().map(|it| lower(b, it));
        let value = b.add(Op::Parameter(value, declared));
        typed.push(value);
        if kind == Kind::Class {
            let key = format!("{owner}::{}", parameter.name);
            b.outline.class_parameters.push((key, value));
        }
        b.bind(&parameter.name, value);
    }
    b.span = outer;
}

/// How many terms of the present body may raise an error with a text of their own.
fn may_raise(b: &mut Builder) -> usize {
    let body = b.root();
    body.messages.len() + body.template_sources.len() + body.calls.len()
}

/// The parameters of classes and defined types are in the catalog.
fn sunk(b: &mut Builder, value: impl FnOnce(&mut Builder) -> TermId) -> TermId {
    let value = value(b);
    b.sink(value);
    value
}

pub(super) fn or_else(
    b: &mut Builder,
    value: TermId,
    default: impl FnOnce(&mut Builder) -> TermId,
) -> TermId {
    let missing = b.add(Op::Missing(value));
    b.either(missing, default, |_| value)
}
