//! Declares classes and evaluates them, each once.
//!
//! `include profile::db` loads `profile/manifests/db.pp`, evaluates the class that it inherits,
//! asks Hiera for its parameters and runs its body. A class that has been evaluated only under a
//! guard is evaluated again when it is declared for sure.

use std::sync::Arc;

use super::branch::{self, Flow, Jump};
use super::compiler::{Compiler, Frame};
use super::expression::{self};
use super::guards::Mark;
use super::scopes::{Role, ScopeId};
use super::{access, declare as resources, lookup, parameters};
use crate::base::source::Span;
use crate::compile::catalog::{Attribute, Cause, Extent, Presence, Resource};
use crate::compile::code::{Defined, Sought};
use crate::compile::origin::{Facts, Origin};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{limits, logic, text};
use crate::puppet::DefinitionKind;

pub(super) struct Class {
    /// The guards under which it has been declared.
    marks: Vec<Mark>,
    /// What any of those declarations passed to it.
    passed: Vec<Attribute>,
}

/// Declares each class that a value names. `passed` is None for `include` and its like.
pub(super) fn declare(
    cx: &mut Compiler,
    names: &Value,
    passed: Option<Vec<Attribute>>,
    span: Span,
) -> Flow {
    let (names, awaited) = (names.flattened(), cx.awaited.len());
    if passed.is_none() && names.len() > 1 {
        let known = names.iter().filter_map(Value::as_str);
        cx.awaited.extend(known.map(text::capitalised));
    }
    let references = each_in_turn(cx, names, passed, span);
    cx.awaited.truncate(awaited);
    references
}

fn each_in_turn(
    cx: &mut Compiler,
    names: Vec<Value>,
    passed: Option<Vec<Attribute>>,
    span: Span,
) -> Flow {
    let mut references = Vec::new();
    for name in names {
        references.push(branch::chosen(cx, &name.facts(), |cx| match name.kind() {
            Kind::String(written) => by_name(cx, &text::canonical(written), passed.clone(), span),
            Kind::Type(class) if let Some(title) = class.title() => {
                declare(cx, title, passed.clone(), span)
            }
            Kind::OneOf(_) => branch::for_alternatives(cx, &name, span, |cx, name| {
                declare(cx, name, passed.clone(), span)
            }),
            Kind::Partial(_) | Kind::Unknown(..) => by_guess(cx, &name, passed.as_ref(), span),
            _ => Ok(cx.refuse(
                &name,
                Cause::Other,
                "a class's name is not a string".into(),
                span,
            )),
        })?);
    }
    Ok(Value::array(references))
}

/// Tries a partly unknown name as each class that it could be.
fn by_guess(cx: &mut Compiler, name: &Value, passed: Option<&Vec<Attribute>>, span: Span) -> Flow {
    let reason = format!("the name of this class is not known: `{name}`");
    let partial = text::canonical(name.as_text().unwrap_or_default());
    let start = text::stretches(&partial)
        .first()
        .copied()
        .unwrap_or_default();
    let module = start.split_once("::").map(|(module, _)| module);
    let mut names = module
        .and_then(|it| cx.code.class_names(it))
        .unwrap_or_default();
    names.retain(|it| text::could_be(&partial, it));
    if names.is_empty() || names.len() > limits::CLASS_CANDIDATES {
        lookup::anything_may_happen(cx, cx.place(span), reason);
        return Ok(Value::unknown(Shape::Present, Origin::default()));
    }
    cx.gap(cx.place(span), Extent::Catalog, reason);
    for candidate in &names {
        branch::perhaps(cx, span, &Facts::default(), |cx| {
            by_name(cx, candidate, passed.cloned(), span)
        })?;
    }
    Ok(Value::unknown(Shape::Present, Origin::default()))
}

fn by_name(cx: &mut Compiler, name: &str, passed: Option<Vec<Attribute>>, span: Span) -> Flow {
    let reference = access::reference("Class", &name.into());
    let (mark, is_resource_like) = (cx.guards.mark(), passed.is_some());
    let mut passed = passed.unwrap_or_default();
    let mut marks = vec![mark];
    if let Some(class) = cx.classes.get_mut(name) {
        if class.marks.iter().any(|&mark| cx.guards.holds(mark)) {
            if is_resource_like {
                cx.fail(
                    Cause::Other,
                    format!("the class `{name}` is declared twice"),
                    span,
                    &Facts::default(),
                );
            }
            return Ok(reference);
        }
        if !cx.guards.is_sure() && passed.is_empty() && class.passed.is_empty() {
            class.marks.push(mark);
            return Ok(reference);
        }
        // An `include` leaves the class as an earlier declaration may have made it.
        passed = either_passed(
            &class.passed,
            passed,
            is_resource_like && cx.guards.is_sure(),
        );
        marks.extend(&class.marks);
    }
    cx.classes.insert(
        name.to_owned(),
        Class {
            marks,
            passed: passed.clone(),
        },
    );
    let scope = cx.scopes.open_declared(Role::Class, cx.frame.scope);
    let result = evaluate(cx, name, scope, passed, span);
    cx.scopes.end_class(scope);
    if result.is_err() {
        // It failed part of the way through, which says nothing of a declaration elsewhere.
        cx.classes.remove(name);
    }
    result.map(|()| reference)
}

fn either_passed(earlier: &[Attribute], now: Vec<Attribute>, is_only_way: bool) -> Vec<Attribute> {
    if is_only_way {
        return now;
    }
    let value_in = |all: &[Attribute], name: &Arc<str>| {
        all.iter()
            .find(|it| it.name == *name)
            .map(|it| it.value.clone())
            .unwrap_or_default()
    };
    let mut all = now.clone();
    resources::fill(&mut all, earlier);
    for attribute in &mut all {
        attribute.value = logic::one_of([
            value_in(&now, &attribute.name),
            value_in(earlier, &attribute.name),
        ]);
    }
    all
}

fn evaluate(
    cx: &mut Compiler,
    name: &str,
    scope: ScopeId,
    mut attributes: Vec<Attribute>,
    span: Span,
) -> Flow<()> {
    cx.spend(16)?;
    let sought = if cx.options.main_only {
        Sought::NoModule
    } else {
        cx.code.definition(name)
    };
    let declarer = cx.scopes.home(cx.frame.scope);

    cx.scopes.get_mut(scope).mark = cx.guards.mark();
    cx.scopes.classes.insert(name.to_owned(), scope);
    let defined = match sought {
        Sought::Found(defined) if defined.definition.kind == DefinitionKind::Class => Some(defined),
        Sought::Found(_) | Sought::NotInModule => {
            cx.fail(
                Cause::NotFound,
                format!("there is no class `{name}`"),
                span,
                &Facts::default(),
            );
            return Ok(());
        }
        Sought::Unparsed((place, why)) => {
            lookup::anything_may_happen(cx, place, format!("`{name}` was not read: {why}"));
            None
        }
        Sought::NoModule if cx.options.main_only => None,
        Sought::NoModule => {
            lookup::in_missing_module(cx, name, span);
            None
        }
    };
    resources::add_defaults(cx, "Class", &mut attributes);
    if defined.is_none() {
        leave_unread(cx, scope, &attributes);
    }
    attributes.iter().for_each(|it| cx.note_guarded(&it.value));
    let declared = cx.chain(span);
    let resource = Resource {
        type_name: "Class".into(),
        title: text::capitalised(name).into(),
        attributes,
        is_container: defined.is_some(),
        presence: Presence::Received,
        certainty: cx.guards.certainty(),
        declared: declared.clone(),
    };
    let position = resources::add(cx, resource, None);
    let Some(defined) = defined else {
        return Ok(());
    };
    inherit(cx, &defined, scope, span)?;
    cx.within(
        Frame::new(scope, defined.place.clone(), Some(declared)),
        |cx| {
            parameters::bind_resource(cx, &defined, position, declarer)?;
            let body = |cx: &mut Compiler| expression::block(cx, &defined.definition.body);
            branch::catch(cx, Jump::Return, defined.place.span, body).map(drop)
        },
    )
}

/// The variables of a class that was not evaluated are what was passed to it, or unknown.
fn leave_unread(cx: &mut Compiler, scope: ScopeId, passed: &[Attribute]) {
    let mut origin = Origin::of(passed.iter().map(|it| &it.value));
    origin.secrets.add(&cx.catalog.loose);
    cx.scopes.get_mut(scope).unread = Some(Value::unknown(Shape::Hash, origin));
    cx.lookups.has_unread_code = true;
    for attribute in passed
        .iter()
        .filter(|it| logic::is_undef(&it.value) == Some(false))
    {
        cx.scopes
            .bind(scope, &attribute.name, attribute.value.clone().into());
    }
}

fn inherit(cx: &mut Compiler, defined: &Defined, scope: ScopeId, span: Span) -> Flow<()> {
    let Some(parent) = defined.definition.parent.as_deref().map(text::canonical) else {
        return Ok(());
    };
    cx.deeper(|cx| by_name(cx, &parent, None, span))?;
    if let Some(&parent) = cx.scopes.classes.get(&parent) {
        cx.scopes.inherit(scope, parent);
    }
    Ok(())
}
