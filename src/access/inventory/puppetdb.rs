//! PuppetDB's exports: `inventory`, and the less complete `factsets` and `nodes`.

use super::record::{Part, Record, field, map_field, text_field};
use crate::base::value::{Map, Value};

/// One entry, converted as soon as it is parsed, so that a large export is never held twice.
#[derive(serde::Deserialize)]
#[serde(from = "serde_json::Value")]
struct Converted(Option<Result<Record, &'static str>>);

impl From<serde_json::Value> for Converted {
    fn from(json: serde_json::Value) -> Self {
        Self(record(&Value::from(&json)))
    }
}

/// None if the text is not a JSON array.
pub(super) fn json_records(text: &[u8]) -> Option<Result<Vec<Record>, &'static str>> {
    let entries: Vec<Converted> = serde_json::from_slice(text).ok()?;
    Some(entries.into_iter().filter_map(|entry| entry.0).collect())
}

/// Whether a map is one entry of an export, and not facts of which one is called `certname`.
pub(super) fn is_entry(map: &Map) -> bool {
    text_field(map, "certname").is_some() && map_field(map, "facts").is_some()
}

/// None for a node that was deactivated or has expired.
pub(super) fn record(entry: &Value) -> Option<Result<Record, &'static str>> {
    const NO_NAME: &str = "an entry of its list has no `certname`";
    let Value::Map(entry) = entry else {
        return Some(Err(NO_NAME));
    };
    let Some(certname) = text_field(entry, "certname") else {
        return Some(Err(NO_NAME));
    };
    if text_field(entry, "deactivated").is_some() || text_field(entry, "expired").is_some() {
        return None;
    }
    let facts = map_field(entry, "facts").map(|facts| factset(facts).unwrap_or(facts.clone()));
    // PuppetDB's terminus overwrites the `trusted` fact with the certificate's data.
    let trusted = map_field(entry, "trusted").or_else(|| map_field(facts.as_ref()?, "trusted"));
    let extensions = trusted.and_then(|trusted| map_field(trusted, "extensions"));
    let environment = text_field(entry, "environment").or(text_field(entry, "catalog_environment"));

    let mut parts = Vec::new();
    parts.extend(extensions.cloned().map(Part::Trusted));
    parts.extend(environment.map(|name| Part::Environment(name.into())));
    parts.extend(facts.map(Part::facts));
    Some(Ok(Record::new(certname, parts)))
}

/// `factsets` gives `{"href": ..., "data": [{"name": "kernel", "value": "Linux"}]}`.
fn factset(facts: &Map) -> Option<Map> {
    let (Value::List(data), Some(_)) = (field(facts, "data")?, field(facts, "href")) else {
        return None;
    };
    let pair = |fact: &Value| match fact {
        Value::Map(fact) => Some((field(fact, "name")?.clone(), field(fact, "value")?.clone())),
        _ => None,
    };
    data.iter().map(pair).collect()
}
