//! Reads a file of facts, in YAML or JSON.

use crate::base::source::{BOM, Source};
use crate::base::value::{Map, Value};
use crate::yaml::Document;

#[derive(Debug, thiserror::Error)]
#[error("{0}\nhelp: give the facts as one YAML or JSON map, such as {{\"role\": \"db\"}}")]
pub(crate) struct FactsError(String);

pub(crate) fn parse_facts(source: &Source) -> Result<Map, FactsError> {
    let text = source.bytes().strip_prefix(BOM).unwrap_or(source.bytes());
    // YAML 1.1 refuses some JSON, such as an escaped emoji.
    let value = match serde_json::from_slice::<serde_json::Value>(text) {
        Ok(json) => Value::from(&json),
        Err(_) => {
            let document =
                Document::read(source).map_err(|error| FactsError(error.located(source)))?;
            document
                .root()
                .map_or(Value::Null, |root| document.value(root))
        }
    };
    match value {
        Value::Null => Ok(Map::new()),
        Value::Map(map) => Ok(without_envelope(map)),
        _ => Err(FactsError(format!(
            "{} does not hold a map",
            source.path().display()
        ))),
    }
}

/// Puppet stores and exports facts under `values`, beside the node's name.
fn without_envelope(map: Map) -> Map {
    let is_of_envelope = |key: &Value| {
        matches!(
            key.as_str(),
            Some("name" | "values" | "timestamp" | "expiration")
        )
    };
    match map.get(&Value::from("values")) {
        Some(Value::Map(values)) if map.len() > 1 && map.keys().all(is_of_envelope) => {
            values.clone()
        }
        _ => map,
    }
}
