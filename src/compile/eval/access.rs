//! The `[]` operator, and what a capitalised name stands for.
//!
//! `$keys['shop']` takes one entry, and with it only that entry's secrets. `$keys[$unknown]` is
//! one of all the entries, or undef. `File['/etc/motd']['mode']` reads a resource's attribute.

use super::branch::Flow;
use super::compiler::{Compiler, Frame};
use super::expression::{self, credited};
use super::scopes::Scopes;
use crate::base::source::Span;
use crate::compile::catalog::Cause;
use crate::compile::collection::Entries;
use crate::compile::origin::{Origin, Say};
use crate::compile::types::{Meaning, Type};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{logic, text};

pub(super) fn named_type(cx: &mut Compiler, written: &str) -> Flow {
    if let Some(known) = cx.code.known_type(written) {
        return Ok(known);
    }
    let name = text::canonical(written);
    let meaning = match cx.code.alias(&name) {
        _ if Type::is_data_type(written) => Type::value(written, Meaning::Data, []),
        // Inside its own definition, an alias is a type that we can't check.
        Some(_) if cx.aliases.contains(&name) => {
            return Ok(Type::value(written, Meaning::Resource, []));
        }
        Some(alias) => {
            cx.aliases.push(name);
            let frame = Frame::new(Scopes::TOP, alias.place.clone(), None);
            let meaning = cx.within(frame, |cx| expression::evaluate(cx, &alias.meaning));
            cx.aliases.pop();
            Type::value(written, Meaning::Alias, [meaning?])
        }
        None => Type::value(&text::capitalised(written), Meaning::Resource, []),
    };
    Ok(match cx.aliases.is_empty() {
        true => cx.code.remember_type(written, meaning),
        false => meaning,
    })
}

pub(super) fn access(cx: &mut Compiler, base: &Value, keys: &[Value], span: Span) -> Flow {
    Ok(match (base.kind(), keys) {
        (Kind::Type(of), _) => of_type(cx, of, keys),
        (Kind::Undef, _) => {
            cx.refuse(base, Cause::Other, "`[]` is applied to undef".into(), span);
            keys.iter()
                .fold(base.clone(), |base, key| element(&base, key))
        }
        (Kind::Bool(_) | Kind::Integer(_) | Kind::Float(_) | Kind::Sensitive(_), _)
        | (Kind::String(_) | Kind::Partial(_) | Kind::Array(_), [_])
            if !is_position(base, keys) =>
        {
            cx.refuse(
                base,
                Cause::Other,
                "`[]` is applied to a value that has no such part".into(),
                span,
            )
        }
        (Kind::Hash(_), [key]) => {
            if !key.is_known() {
                cx.spend_on(base)?;
            }
            element(base, key)
        }
        (Kind::Hash(_), _) => Value::array(
            keys.iter()
                .map(|key| element(base, key))
                .filter(|it| !it.is_undef()),
        ),
        (_, [key]) => element(base, key),
        (_, [start, count]) => {
            cx.spend_on(base)?;
            logic::across(std::slice::from_ref(base), &|base| {
                base.iter()
                    .map(|base| slice(base, start, count))
                    .next()
                    .unwrap_or_default()
            })
        }
        _ => base.unknown_part(None),
    })
}

fn is_position(base: &Value, keys: &[Value]) -> bool {
    let is_sequence = matches!(
        base.kind(),
        Kind::String(_) | Kind::Partial(_) | Kind::Array(_)
    );
    is_sequence
        && keys
            .iter()
            .all(|key| key.is_open() || matches!(key.kind(), Kind::Integer(_)))
}

/// An entry of a hash, an element of an array or a character of a string. Otherwise undef.
pub(super) fn element(base: &Value, key: &Value) -> Value {
    let found = match (base.kind(), key.kind()) {
        (Kind::OneOf(_), _) => {
            logic::one_of(base.alternatives().iter().map(|base| element(base, key)))
        }
        (_, Kind::OneOf(_)) => {
            logic::one_of(key.alternatives().iter().map(|key| element(base, key)))
        }
        (Kind::Hash(entries), _) => entry(base, entries, key),
        (Kind::Array(items), Kind::Integer(position)) => {
            let item = window(items, *position, 1).first().cloned();
            base.part(&item.unwrap_or_default(), Some(key))
        }
        (Kind::Array(items), Kind::Unknown(..)) => logic::one_of(
            items
                .iter()
                .map(|item| base.part(item, None))
                .chain([Value::default()]),
        ),
        (Kind::String(_) | Kind::Partial(_), _) => slice(base, key, &1.into()),
        (Kind::Unknown(..) | Kind::Deferred(_), _) => base.unknown_part(Some(key)),
        _ => base.part(&Value::default(), Some(key)),
    };
    credited(found, key)
}

fn entry(base: &Value, entries: &Entries, key: &Value) -> Value {
    if let Some(value) = entries.get(key).filter(|_| entries.keys_are_known()) {
        return base.part(value, Some(key));
    }
    let mut options = vec![base.part(&Value::default(), Some(key))];
    if entries.keys_are_known() && key.is_known() {
        return logic::one_of(options);
    }
    for (name, value) in entries.iter() {
        match (logic::identical(name, key), value.kind()) {
            (Some(false), _) => {}
            (Some(true), _) => options = vec![base.part(value, Some(key))],
            // The rest of a hash of which only some entries are known.
            (None, Kind::Unknown(Shape::Any, _)) if name.is_open() => {
                options.retain(|it| !it.is_undef());
                options.push(base.part(&value.unknown_part(Some(key)), Some(key)));
            }
            (None, _) => options.push(base.part(value, None)),
        }
    }
    logic::one_of(options)
}

/// The elements of an array, or the pairs of a hash. None if their number is unknown.
pub(super) fn elements(value: &Value) -> Option<Vec<Value>> {
    match value.kind() {
        Kind::Array(items) => {
            let each = (0..).zip(items.iter());
            Some(
                each.map(|(position, item)| value.part(item, Some(&Value::from(position))))
                    .collect(),
            )
        }
        Kind::Hash(_) => Some(
            pairs(value)?
                .into_iter()
                .map(|(key, value)| Value::array([key, value]))
                .collect(),
        ),
        _ => None,
    }
}

/// The entries of a hash. None if it is not one, or their number is unknown.
pub(super) fn pairs(value: &Value) -> Option<Vec<(Value, Value)>> {
    match value.kind() {
        Kind::Hash(entries) if !entries.is_open() => Some(
            entries
                .iter()
                .map(|(key, inner)| (value.part(key, None), value.part(inner, Some(key))))
                .collect(),
        ),
        _ => None,
    }
}

fn slice(base: &Value, start: &Value, count: &Value) -> Value {
    let part = match (base.kind(), start.kind(), count.kind()) {
        (Kind::Array(items), Kind::Integer(start), Kind::Integer(count)) => {
            Value::array(window(items, *start, *count).to_vec())
        }
        (Kind::String(text), Kind::Integer(start), Kind::Integer(count)) => {
            String::from_iter(window(&Vec::from_iter(text.chars()), *start, *count)).into()
        }
        (Kind::String(_) | Kind::Partial(_), ..) => {
            Value::unknown_text(Origin::of([base]).derived().doubted())
        }
        _ => base.unknown_part(None),
    };
    credited(
        credited(part.with_facts(&base.origin.facts, Say::Part), start),
        count,
    )
}

/// `items[start, count]`, where a negative number counts from the end.
fn window<T>(items: &[T], start: i64, count: i64) -> &[T] {
    let length = i64::try_from(items.len()).unwrap_or(i64::MAX);
    let start = if start < 0 { start + length } else { start };
    let end = if count < 0 {
        length + count + 1
    } else {
        start.saturating_add(count)
    };
    let clamp = |at: i64| usize::try_from(at.clamp(0, length)).unwrap_or_default();
    items.get(clamp(start)..clamp(end)).unwrap_or_default()
}

fn of_type(cx: &mut Compiler, of: &Type, keys: &[Value]) -> Value {
    match (of.meaning, of.title(), keys) {
        (Meaning::Resource, Some(title), [name]) => attribute(cx, &of.name, title, name),
        (Meaning::Resource, None, [kind, titles @ ..]) if &*of.name == "Resource" => {
            let Some(name) = type_name(kind) else {
                return Value::unknown(Shape::Present, Origin::of(keys));
            };
            match titles {
                [] => Type::value(&name, Meaning::Resource, []),
                _ => references(&name, titles),
            }
        }
        (Meaning::Resource, None, _) => references(&of.name, keys),
        (Meaning::Data, ..) if matches!(&*of.name, "Enum" | "Pattern" | "Variant") => {
            let arguments = keys
                .iter()
                .flat_map(Value::flattened)
                .map(|key| match key.as_str() {
                    Some(source) if &*of.name == "Pattern" => {
                        Value::new(Kind::Regex(cx.code.pattern(source)))
                    }
                    _ => key,
                });
            Type::value(&of.name, Meaning::Data, arguments)
        }
        (Meaning::Data, ..) => Type::value(&of.name, Meaning::Data, keys.to_vec()),
        _ => Value::unknown(Shape::Any, Origin::of(keys).doubted()),
    }
}

/// The resource type that a string or a type names, as Puppet prints it.
pub(super) fn type_name(value: &Value) -> Option<String> {
    match value.kind() {
        Kind::String(name) => Some(text::capitalised(name)),
        Kind::Type(of) => Some(text::capitalised(&of.name)),
        _ => None,
    }
}

fn references(type_name: &str, titles: &[Value]) -> Value {
    let mut all = titles
        .iter()
        .flat_map(Value::flattened)
        .map(|title| reference(type_name, &title));
    match titles {
        [one] if !matches!(one.kind(), Kind::Array(_)) => all.next().unwrap_or_default(),
        _ => Value::array(all),
    }
}

pub(super) fn reference(type_name: &str, title: &Value) -> Value {
    let title = match title.as_str() {
        Some(name) if type_name == "Class" => {
            Value::from(text::capitalised(name)).with_origin(title.origin.clone())
        }
        _ => title.clone(),
    };
    Type::value(type_name, Meaning::Resource, [title])
}

/// An attribute of a resource that has been declared.
pub(super) fn attribute(cx: &Compiler, type_name: &str, title: &Value, name: &Value) -> Value {
    let mut options = Vec::new();
    let mut is_sure = false;
    for (declared, is_it) in cx.resources.matching(type_name, title) {
        is_sure |= is_it && cx.guards.imply(&declared.guards);
        let all = declared.resource.attributes.iter();
        let mut named =
            Vec::from_iter(all.filter(|it| {
                &*it.name == "*" || name.as_str().is_none_or(|name| *it.name == *name)
            }));
        if name.as_str().is_none() || named.is_empty() {
            options.push(Value::default());
        }
        options.extend(named.drain(..).map(|it| it.value.clone()));
    }
    logic::one_of(options.into_iter().chain((!is_sure).then(Value::default)))
}
