//! Reads a file of facts, in YAML or JSON.

use crate::base::diagnostic::Diagnostic;
use crate::base::source::{BOM, Source};
use crate::base::value::{Map, Value};
use crate::yaml::Document;

pub(crate) fn parse_facts(source: &Source) -> Result<Map, Diagnostic> {
    const HELP: &str = "give the facts as one YAML or JSON map, such as {\"role\": \"db\"}";
    match parse_yaml_or_json(source).map_err(|error| error.help(HELP))? {
        Value::Null => Ok(Map::new()),
        Value::Map(map) => Ok(stored_facts(&map).cloned().unwrap_or(map)),
        _ => {
            let message = format!("{} does not hold a map", source.path().display());
            Err(Diagnostic::new(message).help(HELP))
        }
    }
}

pub(crate) fn parse_yaml_or_json(source: &Source) -> Result<Value, Diagnostic> {
    let text = source.bytes().strip_prefix(BOM).unwrap_or(source.bytes());
    // YAML 1.1 refuses some JSON, such as an escaped emoji.
    if let Ok(json) = serde_json::from_slice::<serde_json::Value>(text) {
        return Ok(Value::from(&json));
    }
    let document = Document::read(source).map_err(|error| error.in_file(source))?;
    Ok(document
        .root()
        .map_or(Value::Null, |root| document.value(root)))
}

/// Puppet stores and exports facts under `values`, beside the node's name.
pub(crate) fn stored_facts(map: &Map) -> Option<&Map> {
    let is_of_envelope = |key: &Value| {
        matches!(
            key.as_str(),
            Some("name" | "values" | "timestamp" | "expiration")
        )
    };
    match map.get(&Value::from("values")) {
        Some(Value::Map(values)) if map.len() > 1 && map.keys().all(is_of_envelope) => Some(values),
        _ => None,
    }
}
