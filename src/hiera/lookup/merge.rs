//! Hiera's merge strategies.

use std::fmt;

use indexmap::IndexSet;

use super::deep::Deep;
use super::error::Cause;
use crate::base::value::{Map, Value};

#[derive(Clone, Debug)]
pub(crate) enum Merge {
    First,
    Unique,
    Hash,
    Deep(Deep),
}

impl Merge {
    /// Reads a strategy's name, or a hash of `strategy` and options.
    pub(crate) fn parse(written: &Value) -> Result<Self, Cause> {
        let invalid = |why: &str| Err(Cause::Options(why.into()));
        let (name, mut options) = match written {
            Value::Null | Value::Bool(false) => return Ok(Self::First),
            Value::Map(map) => (map.get(&Value::from("strategy")), map.clone()),
            name => (Some(name), Map::new()),
        };
        options.shift_remove(&Value::from("strategy"));
        match name.and_then(Value::as_str) {
            Some("deep") => Deep::parse(&options).map(Self::Deep),
            Some("first" | "default" | "unique" | "hash") if !options.is_empty() => {
                invalid("only a deep merge takes options")
            }
            Some("first" | "default") => Ok(Self::First),
            Some("unique") => Ok(Self::Unique),
            Some("hash") => Ok(Self::Hash),
            _ => invalid("the merge strategy must be first, unique, hash or deep"),
        }
    }

    /// Asks each candidate in turn and merges the answers. Puppet does this three times over:
    /// for a level's files, a layer's levels, and the layers.
    pub(super) fn over<'c, T, E: From<Cause>>(
        &self,
        candidates: &'c [T],
        mut ask: impl FnMut(&'c T) -> Result<Option<Value>, E>,
    ) -> Result<Option<Value>, E> {
        if let [only] = candidates {
            return Ok(ask(only)?.map(|value| match (self, value) {
                (Self::Unique, Value::List(items)) => Value::List(union(items, Vec::new())),
                (_, value) => value,
            }));
        }
        let mut answers = Vec::new();
        for candidate in candidates {
            match (self, ask(candidate)?) {
                (Self::First, Some(value)) => return Ok(Some(value)),
                (_, answer) => answers.extend(answer),
            }
        }
        let mut answers = answers.into_iter();
        let Some(first) = answers.next() else {
            return Ok(None);
        };
        Ok(Some(match self {
            Self::First => first,
            Self::Unique => unique(first, answers)?,
            Self::Hash => hash(first, answers)?,
            Self::Deep(deep) => answers.try_fold(first, |high, low| deep.merge(high, low))?,
        }))
    }
}

fn unique(first: Value, rest: std::vec::IntoIter<Value>) -> Result<Value, Cause> {
    let mut items = Vec::new();
    flatten(first, &mut items);
    if rest.len() == 0 {
        return Ok(Value::List(items));
    }
    let unfit = Cause::Merge("a unique merge takes only scalars and lists");
    for value in rest {
        if matches!(value, Value::Null | Value::Map(_)) {
            return Err(unfit);
        }
        flatten(value, &mut items);
    }
    if !items.iter().all(Value::is_data) {
        return Err(unfit);
    }
    Ok(Value::List(union(items, Vec::new())))
}

/// Later hashes give the order of the keys, and earlier ones their values.
fn hash(first: Value, rest: std::vec::IntoIter<Value>) -> Result<Value, Cause> {
    if rest.len() == 0 {
        return Ok(first);
    }
    let mut merged = Map::new();
    for value in rest.rev().chain([first]) {
        match (value.is_data(), value) {
            (true, Value::Map(map)) => merged.extend(map),
            _ => {
                return Err(Cause::Merge(
                    "a hash merge takes only hashes with text keys",
                ));
            }
        }
    }
    Ok(Value::Map(merged))
}

fn flatten(value: Value, into: &mut Vec<Value>) {
    match value {
        Value::List(items) => items.into_iter().for_each(|item| flatten(item, into)),
        other => into.push(other),
    }
}

/// Ruby's `first | second`.
pub(super) fn union(first: Vec<Value>, second: Vec<Value>) -> Vec<Value> {
    Vec::from_iter(IndexSet::<Value>::from_iter(
        first.into_iter().chain(second),
    ))
}

impl fmt::Display for Merge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::First => "first",
            Self::Unique => "unique",
            Self::Hash => "hash",
            Self::Deep(_) => "deep",
        })
    }
}
