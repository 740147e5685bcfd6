//! A collector's query, and whether a resource meets it.
//!
//! `User <| groups == 'ops' and title != 'root' |>` selects each other user that has `ops` among
//! its groups. Of one whose groups are unknown it can't tell.

use super::catalog::{Resource, UNNAMED};
use super::logic;
use super::value::Value;

#[derive(Debug)]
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

/// `inherited` gives the tags of all that the resource was declared from.
pub(super) fn is_selected(
    resource: &Resource,
    inherited: &dyn Fn() -> Vec<Value>,
    query: &Query,
) -> Option<bool> {
    let each = |queries: &[Query; 2]| {
        queries
            .each_ref()
            .map(|it| is_selected(resource, inherited, it))
    };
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
        Query::Has(name, wanted) if name == "tag" => is_tagged(resource, &inherited(), wanted),
        Query::Has(name, wanted) => match resource.attribute(name) {
            Some(attribute) => logic::any(
                attribute
                    .value
                    .flattened()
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
        _ if resource.attribute(UNNAMED).is_some() => None,
        "name" => logic::equal(&resource.title, wanted),
        _ => logic::is_undef(wanted),
    }
}

/// A reference also finds a resource by an alias, a file by its path, and some types by name.
fn is_referred_to(resource: &Resource, title: &Value) -> Option<bool> {
    let has = |name| {
        let attribute = resource.attribute(name);
        attribute.is_some_and(|it| it.value.flattened().contains(title))
    };
    match logic::identical(&resource.title, title) {
        Some(false) if has("alias") || &*resource.type_name == "File" && has("path") => Some(true),
        Some(false) if !resource.is_container && has("name") => None,
        by_title => by_title,
    }
}

/// A resource's type and title are among its tags, and so is each segment of `a::b`.
fn is_tagged(resource: &Resource, inherited: &[Value], wanted: &Value) -> Option<bool> {
    let own = [Value::from(&*resource.type_name), resource.title.clone()];
    let tags = own
        .iter()
        .chain(resource.attribute("tag").map(|it| &it.value))
        .chain(inherited);
    logic::any(tags.flat_map(Value::flattened).flat_map(|tag| {
        let segments = Vec::from_iter(
            tag.as_str()
                .unwrap_or_default()
                .split("::")
                .map(Value::from),
        );
        segments.into_iter().chain([tag]).flat_map(|tag| {
            wanted
                .flattened()
                .into_iter()
                .map(move |it| logic::equal(&tag, &it))
        })
    }))
}
