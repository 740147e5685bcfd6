//! Declares resources, and evaluates the bodies of defined types.
//!
//! `file { default: mode => '0600'; ['/a', '/b']: * => $more }` declares two files. Each has the
//! entries of `$more`, the `mode`, and whatever `File { ... }` defaults are in force.

use std::sync::Arc;

use super::branch::{self, Flow, Jump};
use super::compiler::{Compiler, Frame};
use super::expression::{self, evaluate};
use super::resources::Declared;
use super::scopes::Role;
use super::{access, classes, lookup, operators, parameters};
use crate::base::source::Span;
use crate::compile::catalog::{Attribute, Cause, Presence, Resource, UNNAMED};
use crate::compile::code::{Defined, Sought};
use crate::compile::origin::{Facts, Origin, Say};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{builtin, logic, text};
use crate::puppet::{self, DefinitionKind, Expr};

pub(super) fn resources(
    cx: &mut Compiler,
    kind: &Expr,
    bodies: &[(Expr, Vec<puppet::Attribute>)],
    presence: Presence,
) -> Flow {
    let type_name = evaluate(cx, kind)?;
    let (mut shared, mut titled) = (Vec::new(), Vec::new());
    for (title, written) in bodies {
        let (value, attributes) = (evaluate(cx, title)?, attributes(cx, written)?);
        match value.kind() {
            Kind::Default => shared = attributes,
            _ => titled.push((value, attributes, title.span)),
        }
    }
    let mut references = Vec::new();
    for (title, mut attributes, span) in titled {
        fill(&mut attributes, &shared);
        references.push(declare(
            cx,
            &type_name,
            &title,
            &attributes,
            presence,
            span,
        )?);
    }
    Ok(Value::array(references))
}

pub(super) fn attributes(cx: &mut Compiler, written: &[puppet::Attribute]) -> Flow<Vec<Attribute>> {
    let mut attributes = Vec::with_capacity(written.len());
    for attribute in written {
        let value = evaluate(cx, &attribute.value)?;
        match attribute.name.as_str() {
            UNNAMED => attributes.extend(from_hash(cx, &value, attribute.span)),
            name => attributes.push(Attribute {
                name: name.into(),
                value,
                place: cx.place(attribute.span),
            }),
        }
    }
    Ok(attributes)
}

/// The attributes that a hash gives, as with `* =>`.
pub(super) fn from_hash(cx: &Compiler, hash: &Value, span: Span) -> Vec<Attribute> {
    let options = hash.alternatives();
    let entries = options
        .iter()
        .flat_map(|it| operators::entries_or_rest(it).unwrap_or_default());
    let mut attributes = Vec::new();
    let mut named = indexmap::IndexSet::new();
    for (key, value) in entries {
        let (name, value) = match key.as_str() {
            None => (UNNAMED, value.unknown_part(None)),
            Some(_) if !named.insert(key.clone()) => continue,
            Some(name) if options.len() > 1 => (name, access::element(hash, &key)),
            Some(name) => (name, value),
        };
        attributes.push(Attribute {
            name: name.into(),
            value,
            place: cx.place(span),
        });
    }
    attributes
}

/// Adds the defaults whose names are not set. An attribute whose name is unknown may replace any.
pub(super) fn fill(attributes: &mut Vec<Attribute>, defaults: &[Attribute]) {
    if defaults.is_empty() {
        return;
    }
    let unnamed = attributes.iter().find(|it| &*it.name == UNNAMED);
    let unnamed = unnamed.map(|it| it.value.clone());
    for default in defaults {
        if &*default.name == UNNAMED {
            attributes.push(default.clone());
        } else if attributes.iter().all(|it| it.name != default.name) {
            let mut default = default.clone();
            if let Some(other) = &unnamed {
                default.value = logic::one_of([default.value, other.unknown_part(None)]);
            }
            attributes.push(default);
        }
    }
}

/// Declares a resource for each title, and gives the references to them.
pub(super) fn declare(
    cx: &mut Compiler,
    kind: &Value,
    titles: &Value,
    attributes: &[Attribute],
    presence: Presence,
    span: Span,
) -> Flow {
    branch::for_alternatives(cx, kind, span, |cx, kind| {
        let Some(type_name) = access::type_name(kind) else {
            lookup::anything_may_happen(
                cx,
                cx.place(span),
                "the type of this resource is unknown".into(),
            );
            return Ok(Value::unknown(Shape::Array, Origin::default()));
        };
        if type_name == "Class" {
            return classes::declare(cx, titles, Some(attributes.to_vec()), span);
        }
        let mut facts = kind.facts();
        facts.add(&titles.facts(), Say::Chose);
        let declaration = Declaration {
            type_name: type_name.into(),
            attributes,
            presence,
            span,
        };
        cx.chosen_by(&facts, |cx| declaration.for_titles(cx, titles))
    })
}

struct Declaration<'d> {
    type_name: Arc<str>,
    attributes: &'d [Attribute],
    presence: Presence,
    span: Span,
}

impl Declaration<'_> {
    fn for_titles(&self, cx: &mut Compiler, titles: &Value) -> Flow {
        let mut references = Vec::new();
        for title in titles.flattened() {
            references.push(match title.kind() {
                Kind::OneOf(options) if options.iter().all(|it| it.as_text().is_some()) => {
                    self.one(cx, title.blurred())?
                }
                Kind::OneOf(_) => branch::for_alternatives(cx, &title, self.span, |cx, it| {
                    self.for_titles(cx, it)
                })?,
                // It may be an array of any length.
                Kind::Unknown(..) => branch::perhaps(cx, self.span, &title.facts(), |cx| {
                    self.one(cx, Value::unknown_text(Origin::of([&title])))
                })?,
                Kind::String(_) | Kind::Partial(_) => self.one(cx, title)?,
                _ => cx.refuse(
                    &title,
                    Cause::Other,
                    "a resource's title is not a string".into(),
                    self.span,
                ),
            });
        }
        Ok(Value::array(references))
    }

    fn one(&self, cx: &mut Compiler, title: Value) -> Flow {
        cx.spend(4 * (4 + self.attributes.len()))?;
        let (type_name, span) = (self.type_name.clone(), self.span);
        let reference = access::reference(&type_name, &title);
        cx.spend(cx.resources.titled(&type_name, &title).len() / 8)?;
        let mut earlier = cx
            .resources
            .titled(&type_name, &title)
            .iter()
            .filter_map(|&at| cx.resources.get(at));
        if earlier.any(|it| cx.guards.imply(&it.guards)) {
            cx.fail(
                Cause::Other,
                format!("this {type_name} is declared twice"),
                span,
                &title.facts(),
            );
        }
        let definition = definition_of(cx, &type_name, span);
        let mut attributes = self.attributes.to_vec();
        add_defaults(cx, &type_name, &mut attributes);
        cx.note_guarded(&title);
        attributes.iter().for_each(|it| cx.note_guarded(&it.value));
        let resource = Resource {
            type_name,
            title,
            attributes,
            is_container: definition.is_some(),
            presence: self.presence,
            certainty: cx.guards.certainty(),
            declared: cx.chain(span),
        };
        add(cx, resource, definition);
        Ok(reference)
    }
}

pub(super) fn add(
    cx: &mut Compiler,
    resource: Resource,
    definition: Option<Arc<Defined>>,
) -> usize {
    cx.resources.add(Declared {
        resource,
        scope: cx.scopes.home(cx.frame.scope),
        guards: cx.guards.clone(),
        facts: cx.frame.facts.clone(),
        definition,
    })
}

/// The code of a defined type. None for a type that is written in Ruby, or is not here.
fn definition_of(cx: &mut Compiler, type_name: &str, span: Span) -> Option<Arc<Defined>> {
    let name = text::canonical(type_name);
    if builtin::is_core_type(&name) || cx.options.main_only {
        return None;
    }
    match cx.code.definition(&name) {
        Sought::Found(defined) if defined.definition.kind == DefinitionKind::Define => {
            return Some(defined);
        }
        Sought::Unparsed((place, why)) => {
            lookup::anything_may_happen(cx, place, format!("`{name}` was not read: {why}"))
        }
        Sought::NoModule
            if name.contains("::") || cx.code.missing_modules().any(|it| it == name) =>
        {
            lookup::in_missing_module(cx, &name, span);
        }
        _ if name.contains("::") => drop(cx.fail(
            Cause::NotFound,
            format!("there is no defined type `{name}`"),
            span,
            &Facts::default(),
        )),
        _ => {}
    }
    None
}

/// Defaults come from the scopes that declared this one, as they are now.
pub(super) fn add_defaults(cx: &Compiler, type_name: &str, attributes: &mut Vec<Attribute>) {
    let scopes = Vec::from_iter(cx.scopes.declarers(cx.scopes.home(cx.frame.scope)));
    let all = scopes
        .into_iter()
        .rev()
        .flat_map(|id| &cx.scopes.get(id).defaults);
    let mut defaults: Vec<Attribute> = Vec::new();
    for (_, default, mark) in all.filter(|(of, ..)| **of == *type_name) {
        let mut default = default.clone();
        let outer = defaults.extract_if(.., |it| it.name == default.name).last();
        if !cx.guards.holds(*mark) {
            default.value =
                logic::one_of([default.value, outer.map(|it| it.value).unwrap_or_default()]);
        }
        defaults.push(default);
    }
    fill(attributes, &defaults);
}

/// Evaluates the defined types that are waiting, and tells whether there were any.
pub(super) fn run_defined_types(cx: &mut Compiler) -> Flow<bool> {
    let mut waiting = Vec::new();
    while let Some(declared) = cx.resources.get(cx.resources.evaluated) {
        if let (Some(defined), Presence::Received) =
            (&declared.definition, declared.resource.presence)
        {
            waiting.push((cx.resources.evaluated, defined.clone()));
        }
        cx.resources.evaluated += 1;
    }
    for (position, defined) in &waiting {
        let Some(declared) = cx.resources.get(*position).cloned() else {
            continue;
        };
        let scope = cx.scopes.open_declared(Role::DefinedType, declared.scope);
        cx.frame = Frame::new(
            scope,
            defined.place.clone(),
            Some(declared.resource.declared.clone()),
        );
        (cx.frame.facts, cx.guards) = (declared.facts, declared.guards);
        branch::to_the_end(cx, |cx| {
            parameters::bind_resource(cx, defined, *position, declared.scope)?;
            branch::catch(cx, Jump::Return, defined.place.span, |cx| {
                expression::block(cx, &defined.definition.body)
            })
        })?;
    }
    cx.guards = Default::default();
    Ok(!waiting.is_empty())
}
