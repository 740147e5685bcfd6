//! The functions that declare classes and resources, or ask what is declared.
//!
//! `create_resources('app::worker', $workers, { 'threads' => 2 })` declares one worker for each
//! entry, each with that entry's secrets only.

use super::{Call, iterate, outcome};
use crate::compile::catalog::{Attribute, Presence};
use crate::compile::code::Sought;
use crate::compile::eval::branch::{self, Flow};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::expression::credited;
use crate::compile::eval::{access, classes, collect, declare};
use crate::compile::origin::Origin;
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{builtin, logic, text};

pub(super) fn call(cx: &mut Compiler, call: Call) -> Option<Flow> {
    let span = call.span;
    let attributes = |cx: &Compiler, hashes: &[Value]| {
        hashes
            .first()
            .map(|it| declare::from_hash(cx, it, span))
            .unwrap_or_default()
    };
    Some(match (call.name, call.arguments) {
        ("include" | "contain" | "require", names) => {
            classes::declare(cx, &Value::array(names.to_vec()), None, span)
        }
        ("realize", references) => collect::realize(cx, references, span),
        ("create_resources", [kind, resources, defaults @ ..]) => {
            let defaults = attributes(cx, defaults);
            let (kind, presence) = match kind.as_str() {
                Some(name) if let Some(name) = name.strip_prefix("@@") => {
                    (name.into(), Presence::Exported)
                }
                Some(name) if let Some(name) = name.strip_prefix('@') => {
                    (name.into(), Presence::Virtual)
                }
                _ => (kind.clone(), Presence::Received),
            };
            for_each_entry(cx, call, resources, &defaults, &mut |cx, title, all| {
                declare::declare(cx, &kind, title, all, presence, span)
            })
        }
        ("create_ini_settings" | "inifile::create_ini_settings", [sections, defaults]) => {
            let (kind, settings) = (
                "ini_setting".into(),
                ini_settings(cx, sections, defaults, call)?,
            );
            let defaults = declare::from_hash(cx, defaults, span);
            for_each_entry(cx, call, &settings, &defaults, &mut |cx, title, all| {
                declare::declare(cx, &kind, title, all, Presence::Received, span)
            })
        }
        ("ensure_resource", [kind, titles, given @ ..]) => {
            ensure(cx, kind, titles, &attributes(cx, given), call)
        }
        ("ensure_resources", [kind, resources, defaults @ ..]) => {
            let defaults = attributes(cx, defaults);
            for_each_entry(cx, call, resources, &defaults, &mut |cx, title, all| {
                ensure(cx, kind, title, all, call)
            })
        }
        ("ensure_packages", [packages, defaults @ ..]) => {
            let (kind, mut defaults) = (Value::from("package"), attributes(cx, defaults));
            declare::fill(
                &mut defaults,
                &[Attribute {
                    name: "ensure".into(),
                    value: "installed".into(),
                    place: cx.place(span),
                }],
            );
            // stdlib has written `present` both ways, which mean the same.
            for default in defaults
                .iter_mut()
                .filter(|it| it.value.as_str() == Some("present"))
            {
                default.value = logic::one_of([default.value.clone(), "installed".into()]);
            }
            match packages.kind() {
                Kind::Hash(_) => {
                    for_each_entry(cx, call, packages, &defaults, &mut |cx, title, all| {
                        ensure(cx, &kind, title, all, call)
                    })
                }
                Kind::Undef => Ok(Value::default()),
                _ => ensure(cx, &kind, packages, &defaults, call),
            }
        }
        ("defined", things) => {
            let tests = Vec::from_iter(things.iter().map(|it| is_defined(cx, it)));
            let truth = outcome(logic::any(tests.iter().map(Value::truth)), call);
            Ok(tests.iter().fold(truth, credited))
        }
        ("defined_with_params", [reference, given]) => {
            let is_declared = is_defined(cx, reference)
                .truth()
                .filter(|_| matches!(reference.kind(), Kind::Type(_)));
            Ok(outcome(
                is_declared.filter(|&it| !it || logic::is_empty(given) == Some(true)),
                call,
            ))
        }
        ("getparam", [reference, name]) => Ok(match reference.kind() {
            Kind::Type(of) if let Some(title) = of.title() => {
                access::attribute(cx, &of.name, title, name)
            }
            _ => super::select::any_variable(cx),
        }),
        ("tag", tags) => {
            let home = cx.scopes.home(cx.frame.scope);
            cx.scopes.get_mut(home).tags.extend_from_slice(tags);
            Ok(Value::default())
        }
        ("tagged", _) => Ok(Value::unknown(Shape::Boolean, Origin::default())),
        _ => return None,
    })
}

type Declare<'d> = dyn FnMut(&mut Compiler, &Value, &[Attribute]) -> Flow + 'd;

/// For a hash of titles, each with its attributes.
fn for_each_entry(
    cx: &mut Compiler,
    call: Call,
    resources: &Value,
    defaults: &[Attribute],
    declare: &mut Declare,
) -> Flow {
    iterate::each(cx, call, resources, &mut |cx, turn| {
        let mut attributes = declare::from_hash(cx, &turn.value, call.span);
        let title = if turn.is_vague {
            Value::unknown_text(Origin::of([&turn.key]))
        } else {
            as_title(turn.key.clone())
        };
        declare::fill(&mut attributes, defaults);
        declare(cx, &title, &attributes)
    })?;
    Ok(Value::default())
}

/// The resources that inifile makes of `{ section => { setting => value } }`. None if their shape
/// is unknown.
fn ini_settings(cx: &Compiler, sections: &Value, defaults: &Value, call: Call) -> Option<Value> {
    let path = access::element(defaults, &"path".into());
    path.as_text()?;
    let mut resources = Vec::new();
    for (section, settings) in access::pairs(sections)? {
        for (setting, value) in access::pairs(&settings)? {
            let parts = [&path, &" [".into(), &section, &"] ".into(), &setting];
            let title = text::concatenated(parts, &|| cx.place(call.span));
            let given = match value.kind() {
                Kind::Hash(_) => access::pairs(&value)?,
                _ if value.is_open() => return None,
                _ => vec![("value".into(), value)],
            };
            let named = [
                ("ensure".into(), "present".into()),
                ("section".into(), section.clone()),
                ("setting".into(), setting),
            ];
            resources.push((title, Value::hash(named.into_iter().chain(given))));
        }
    }
    Some(Value::hash(resources))
}

/// Declares those that are not declared yet. One that is has the same attributes, or Puppet fails.
fn ensure(
    cx: &mut Compiler,
    kind: &Value,
    titles: &Value,
    attributes: &[Attribute],
    call: Call,
) -> Flow {
    let type_name = access::type_name(kind).unwrap_or_default();
    for title in titles.flattened().into_iter().map(as_title) {
        let shown = title
            .as_str()
            .filter(|_| type_name == "Class")
            .map(|it| text::capitalised(it).into());
        if cx.resources.is_declared(
            &type_name,
            &shown.unwrap_or_else(|| title.clone()),
            &cx.guards,
        ) != Some(true)
        {
            branch::for_alternatives(cx, &title, call.span, |cx, title| {
                declare::declare(cx, kind, title, attributes, Presence::Received, call.span)
            })?;
        }
    }
    Ok(Value::default())
}

/// These functions take a number for a title, which a resource expression refuses.
fn as_title(title: Value) -> Value {
    logic::one_of(title.alternatives().into_iter().map(|it| match it.kind() {
        Kind::Integer(number) => Value::from(number.to_string()).with_origin(Origin::of([&it])),
        _ => it,
    }))
}

fn is_defined(cx: &mut Compiler, thing: &Value) -> Value {
    let exists = |name: &str| match cx.code.definition(name) {
        Sought::Found(_) => Some(true),
        _ if builtin::is_core_type(name) => Some(true),
        Sought::NotInModule if name.contains("::") => Some(false),
        _ => None,
    };
    let test = match thing.kind() {
        Kind::String(name) if let Some(name) = name.strip_prefix('$') => {
            let read = cx.scopes.read(cx.frame.scope, name, &cx.guards);
            let is_vague = logic::is_undef(&read.value).is_none();
            return logic::outcome((!is_vague).then_some(read.is_defined), &[&read.value]);
        }
        Kind::String(name) => exists(&text::canonical(name)),
        Kind::Type(of) => match of.title() {
            Some(title)
                if &*of.name == "Class"
                    && cx
                        .awaited
                        .iter()
                        .any(|it| title.as_str() == Some(it.as_str())) =>
            {
                Some(true)
            }
            // Code that was not read may have declared it.
            Some(title) => cx
                .resources
                .is_declared(&of.name, title, &cx.guards)
                .filter(|&it| it || !cx.lookups.has_unread_code),
            None => exists(&text::canonical(&of.name)),
        },
        _ => None,
    };
    logic::outcome(test, &[])
}
