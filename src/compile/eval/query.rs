//! A collector's query, and whether a resource meets it.
//!
//! `User <| groups == 'ops' and title != 'root' |>` selects each other user that has `ops` among
//! its groups. Of one whose groups are unknown it can't tell.

use super::branch::Flow;
use super::compiler::Compiler;
use super::declare;
use super::expression::{evaluate, flattened};
use super::resources::Declared;
use crate::compile::catalog::Resource;
use crate::compile::logic;
use crate::compile::value::Value;
use crate::puppet::{BinaryOp, Expr, ExprKind};

pub(super) enum Query {
    All,
    Title(Value),
    Has(String, Value),
    /// `!=`, which compares an array as a whole, and knows only the tags that are set with `tag`.
    Differs(String, Value),
    Both(Box<[Query; 2]>),
    Either(Box<[Query; 2]>),
    Unknown,
}

pub(super) fn query(cx: &mut Compiler, written: &Expr) -> Flow<Query> {
    let ExprKind::Binary(operator, left, right) = &written.kind else {
        return Ok(Query::Unknown);
    };
    cx.deeper(|cx| {
        Ok(match (operator, left.as_text()) {
            (BinaryOp::And, _) => Query::Both(Box::new([query(cx, left)?, query(cx, right)?])),
            (BinaryOp::Or, _) => Query::Either(Box::new([query(cx, left)?, query(cx, right)?])),
            (BinaryOp::Equal, Some(name)) => Query::Has(name.into(), evaluate(cx, right)?),
            (BinaryOp::NotEqual, Some(name)) => Query::Differs(name.into(), evaluate(cx, right)?),
            _ => Query::Unknown,
        })
    })
}

pub(super) fn is_selected(cx: &Compiler, declared: &Declared, query: &Query) -> Option<bool> {
    let resource = &declared.resource;
    let each = |queries: &[Query; 2]| queries.each_ref().map(|it| is_selected(cx, declared, it));
    match query {
        Query::All => Some(true),
        Query::Unknown => None,
        Query::Differs(name, unwanted) => logic::not(match resource.attribute(name) {
            Some(attribute) => logic::equal(&attribute.value, unwanted),
            None => is_by_default(resource, name, unwanted),
        }),
        Query::Both(queries) => logic::all(each(queries)),
        Query::Either(queries) => logic::any(each(queries)),
        Query::Title(title) => is_referred_to(resource, title),
        Query::Has(name, wanted) if name == "tag" => is_tagged(cx, declared, wanted),
        Query::Has(name, wanted) => match resource.attribute(name) {
            Some(attribute) => logic::any(
                flattened(&attribute.value)
                    .iter()
                    .map(|it| logic::equal(it, wanted)),
            ),
            None => is_by_default(resource, name, wanted),
        },
    }
}

/// Whether an attribute that is not written has a value all the same.
fn is_by_default(resource: &Resource, name: &str, wanted: &Value) -> Option<bool> {
    match name {
        "title" => logic::equal(&resource.title, wanted),
        _ if resource.attribute(declare::UNNAMED).is_some() => None,
        "name" => logic::equal(&resource.title, wanted),
        _ => logic::is_undef(wanted),
    }
}

/// A reference also finds a resource by an alias, a file by its path, and some types by name.
fn is_referred_to(resource: &Resource, title: &Value) -> Option<bool> {
    let has = |name| {
        let attribute = resource.attribute(name);
        attribute.is_some_and(|it| flattened(&it.value).contains(title))
    };
    match logic::identical(&resource.title, title) {
        Some(false) if has("alias") || &*resource.type_name == "File" && has("path") => Some(true),
        Some(false) if !resource.is_container && has("name") => None,
        by_title => by_title,
    }
}

/// A resource has its own tags, its type, and the tags of all that it was declared from.
fn is_tagged(cx: &Compiler, declared: &Declared, wanted: &Value) -> Option<bool> {
    let resource = &declared.resource;
    let inherited = cx
        .scopes
        .declarers(declared.scope)
        .flat_map(|id| &cx.scopes.get(id).tags);
    let own = [Value::from(&*resource.type_name), resource.title.clone()];
    let tags = own
        .iter()
        .chain(resource.attribute("tag").map(|it| &it.value))
        .chain(inherited);
    logic::any(tags.flat_map(flattened).flat_map(|tag| {
        let segments = Vec::from_iter(
            tag.as_str()
                .unwrap_or_default()
                .split("::")
                .map(Value::from),
        );
        segments.into_iter().chain([tag]).flat_map(|tag| {
            flattened(wanted)
                .into_iter()
                .map(move |it| logic::equal(&tag, &it))
        })
    }))
}
