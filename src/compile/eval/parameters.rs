//! Gives parameters their values, and checks their types.
//!
//! For `class db (String $password = 'none')`, the value is the one passed, else Hiera's for
//! `db::password`, else the default. Undef falls through from each to the next.

use std::sync::Arc;

use super::branch::{self, Flow};
use super::compiler::Compiler;
use super::expression::evaluate;
use super::lookup;
use super::scopes::{Binding, ScopeId};
use crate::base::source::Span;
use crate::compile::catalog::UNNAMED;
use crate::compile::catalog::{Attribute, Cause, Resource};
use crate::compile::code::{Defined, module_of};
use crate::compile::origin::{Facts, Origin, Say, Step};
use crate::compile::value::{Shape, Value};
use crate::compile::{builtin, logic, types};
use crate::puppet::{DefinitionKind, Parameter};

/// Binds the parameters of a class or a defined type in the current scope, and makes them the
/// attributes of its resource.
pub(super) fn bind_resource(
    cx: &mut Compiler,
    defined: &Defined,
    position: usize,
    declarer: ScopeId,
) -> Flow<()> {
    let Some(resource) = cx.resources.get(position).map(|it| it.resource.clone()) else {
        return Ok(());
    };
    let parameters = &defined.definition.parameters;
    cx.spend(4 * parameters.len() + parameters.len() * resource.attributes.len() / 32)?;
    bind_names(cx, defined, &resource, declarer);
    let mut others = resource.attributes.clone();
    others.retain(|it| {
        parameters
            .iter()
            .all(|parameter| *parameter.name != *it.name)
    });
    if let Some(extra) = others
        .iter()
        .find(|it| !matches!(&*it.name, "name" | UNNAMED) && !builtin::is_metaparameter(&it.name))
    {
        let reason = format!("`{}` has no parameter `{}`", defined.name, extra.name);
        cx.fail(Cause::Other, reason, defined.place.span, &Facts::default());
    }
    let unnamed = Origin::of(
        others
            .iter()
            .filter(|it| &*it.name == UNNAMED)
            .map(|it| &it.value),
    );
    let unnamed = resource.attribute(UNNAMED).map(|_| unnamed);

    // Hiera is asked for all the parameters before any of them is set.
    let mut given = Vec::with_capacity(parameters.len());
    for parameter in parameters {
        let passed = resource
            .attribute(&parameter.name)
            .map(|it| it.value.clone());
        let passed = passed.or_else(|| Some(Value::unknown(Shape::Any, unnamed.clone()?)));
        given.push(match defined.definition.kind {
            DefinitionKind::Class => from_hiera(cx, defined, parameter, passed)?,
            _ => (passed, Facts::default()),
        });
    }
    let mut attributes = Vec::with_capacity(parameters.len() + others.len());
    for (parameter, (value, facts)) in parameters.iter().zip(given) {
        let value = match (value, &parameter.default) {
            (Some(value), None) => value,
            (value, Some(default)) => {
                let value = value.unwrap_or_default().with_facts(&facts, Say::Chose);
                branch::or_else(cx, value, parameter.span, |cx| evaluate(cx, default))?
            }
            (None, None) => {
                let reason = format!(
                    "`{}` gets no value for its parameter ${}",
                    defined.name, parameter.name
                );
                cx.fail(Cause::Lookup, reason, parameter.span, &facts)
            }
        };
        let name = Arc::<str>::from(parameter.name.as_str());
        if value.summary().has_secrets {
            cx.spend_on(&value)?;
        }
        let value = with_step(cx, value, &resource, &name, parameter.span);
        bind(cx, parameter, value.clone())?;
        let place = resource
            .attribute(&name)
            .map_or_else(|| cx.place(parameter.span), |it| it.place.clone());
        attributes.push(Attribute { name, value, place });
    }
    attributes.extend(others);
    if let Some(declared) = cx.resources.get_mut(position) {
        declared.resource.attributes = attributes;
    }
    Ok(())
}

/// `$title`, `$name`, the modules' names and the metaparameters.
fn bind_names(cx: &mut Compiler, defined: &Defined, resource: &Resource, declarer: ScopeId) {
    let title = match defined.definition.kind {
        DefinitionKind::Class => defined.name.as_str().into(),
        _ => resource.title.clone(),
    };
    let name = resource
        .attribute("name")
        .map(|it| it.value.clone())
        .filter(|it| !it.is_undef());
    let module = module_of(&defined.name);
    let caller = cx
        .scopes
        .own(declarer, "module_name")
        .map(|it| it.value.clone())
        .filter(|it| it.as_str() != Some(""));
    let scope = cx.frame.scope;
    let mut bind = |name: &str, value: Value| cx.scopes.bind(scope, name, value.into());
    bind("name", name.unwrap_or_else(|| title.clone()));
    bind("title", title);
    bind(
        "module_name",
        if cx.code.has_module(module) {
            module.into()
        } else {
            "".into()
        },
    );
    bind("caller_module_name", caller.unwrap_or_default());
    for attribute in resource
        .attributes
        .iter()
        .filter(|it| builtin::is_metaparameter(&it.name))
    {
        bind(&attribute.name, attribute.value.clone());
    }
    let tags = &mut cx.scopes.get_mut(scope).tags;
    tags.extend([defined.name.as_str().into(), resource.title.clone()]);
    tags.extend(resource.attribute("tag").map(|it| it.value.clone()));
}

/// What is passed, else what Hiera has, with the facts that had a say in there being none.
fn from_hiera(
    cx: &mut Compiler,
    class: &Defined,
    parameter: &Parameter,
    passed: Option<Value>,
) -> Flow<(Option<Value>, Facts)> {
    let ask = |cx: &mut Compiler| {
        let key = Value::from(format!("{}::{}", class.name, parameter.name));
        let answer = lookup::ask(cx, &key, None, &cx.chain(parameter.span));
        let value = match answer.value {
            Some(value) if answer.may_be_absent && parameter.default.is_some() => {
                Some(logic::one_of([value, Value::default()]))
            }
            // With no default, a catalog has it from somewhere.
            None if answer.may_be_absent && parameter.default.is_none() => {
                Some(Value::unknown(Shape::Any, Origin::default()))
            }
            value => value,
        };
        (value, answer.facts)
    };
    let Some(passed) = passed else {
        return Ok(ask(cx));
    };
    let value = branch::or_else(cx, passed, parameter.span, |cx| {
        let (value, facts) = ask(cx);
        Ok(value.unwrap_or_default().with_facts(&facts, Say::Chose))
    })?;
    Ok((Some(value), Facts::default()))
}

fn with_step(cx: &Compiler, value: Value, owner: &Resource, name: &Arc<str>, span: Span) -> Value {
    const LONGEST_TRAIL: usize = 16;
    if !value.summary().has_secrets {
        return value;
    }
    let step = Step::Parameter {
        owner: owner.name().into(),
        name: name.clone(),
        at: cx.place(span),
    };
    value.with_secrets(&|carried| {
        if carried.trail.len() < LONGEST_TRAIL {
            carried.trail = carried.trail.iter().chain([&step]).cloned().collect();
        }
    })
}

/// Binds the parameters of a function or a lambda in the current scope.
pub(super) fn bind_arguments(
    cx: &mut Compiler,
    parameters: &[Parameter],
    arguments: Vec<Value>,
) -> Flow<()> {
    let mut arguments = arguments.into_iter();
    for parameter in parameters {
        if parameter.captures_rest && (arguments.len() > 0 || parameter.default.is_none()) {
            let rest = Value::array(arguments.by_ref());
            cx.scopes.bind(cx.frame.scope, &parameter.name, rest.into());
            continue;
        }
        let value = match (arguments.next(), &parameter.default) {
            (Some(value), _) => value,
            (None, Some(default)) => evaluate(cx, default)?,
            (None, None) => cx.fail(
                Cause::Other,
                format!("nothing is passed for ${}", parameter.name),
                parameter.span,
                &Facts::default(),
            ),
        };
        bind(cx, parameter, value)?;
    }
    Ok(())
}

pub(super) fn bind(cx: &mut Compiler, parameter: &Parameter, mut value: Value) -> Flow<()> {
    if let Some(written) = &parameter.declared_type {
        let wanted = evaluate(cx, written)?;
        value = checked(
            cx,
            value,
            &wanted,
            &|| format!("${}", parameter.name),
            parameter.span,
        )?;
    }
    let place = (!value.is_known()).then(|| cx.place(parameter.span));
    cx.scopes.bind(
        cx.frame.scope,
        &parameter.name,
        Binding {
            value,
            is_sure: true,
            place,
        },
    );
    Ok(())
}

/// The value as far as it can be of a type. It is a failure if it is not.
pub(super) fn checked(
    cx: &mut Compiler,
    value: Value,
    wanted: &Value,
    what: &dyn Fn() -> String,
    span: Span,
) -> Flow {
    cx.spend_on(&value)?;
    match types::is_instance(&value, wanted) {
        Some(true) => {}
        Some(false) => drop(cx.refuse(
            &value,
            Cause::Type,
            format!("{} does not have its declared type", what()),
            span,
        )),
        None => {
            let reason = || format!("{} may not have its declared type", what());
            // What the repository itself holds is taken to fit.
            if value.facts().supply_text() {
                cx.may_fail(Cause::Type, reason, span, &value.facts());
            }
            return Ok(types::narrowed(&value, wanted));
        }
    }
    Ok(value)
}
