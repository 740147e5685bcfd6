//! The answer of an external node classifier.

use super::record::{field, text_field};
use crate::base::value::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Classification {
    /// Each class, with the parameters that it is given.
    pub(crate) classes: Vec<(String, Map)>,
    /// Top-scope variables. Even a null one hides a fact of its name.
    pub(crate) parameters: Map,
    pub(super) environment: Option<String>,
}

impl Classification {
    /// An empty map is an answer too: the classifier knows the node, and adds nothing.
    pub(super) fn is_answer(map: &Map) -> bool {
        let is_field = |key: &Value| {
            matches!(
                key.as_str(),
                Some("classes" | "parameters" | "environment" | "name")
            )
        };
        let is_structured = |name| matches!(field(map, name), Some(Value::Map(_) | Value::List(_)));
        map.keys().all(is_field) || is_structured("classes") || is_structured("parameters")
    }

    pub(super) fn parse(answer: &Map) -> Result<Self, &'static str> {
        const CLASSES: &str =
            "`classes` is neither a list of names nor a map of them to parameters";
        let class = |name: &Value, parameters: &Value| -> Result<(String, Map), &str> {
            let name = name.as_str().ok_or(CLASSES)?;
            Ok((name.to_owned(), map_or_null(parameters).ok_or(CLASSES)?))
        };
        let classes = match field(answer, "classes").unwrap_or(&Value::Null) {
            Value::Null => Ok(Vec::new()),
            Value::List(names) => names.iter().map(|name| class(name, &Value::Null)).collect(),
            Value::Map(classes) => classes
                .iter()
                .map(|(name, given)| class(name, given))
                .collect(),
            name => class(name, &Value::Null).map(|class| vec![class]),
        };
        let parameters = map_or_null(field(answer, "parameters").unwrap_or(&Value::Null));
        Ok(Self {
            classes: classes?,
            parameters: parameters.ok_or("`parameters` is not a map")?,
            environment: text_field(answer, "environment").map(String::from),
        })
    }
}

fn map_or_null(value: &Value) -> Option<Map> {
    match value {
        Value::Null => Some(Map::new()),
        Value::Map(map) => Some(map.clone()),
        _ => None,
    }
}
