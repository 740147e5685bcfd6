//! The deep merge, with the results that Puppet's deep_merge library gives.

use std::cmp::Ordering;
use std::collections::HashSet;

use fancy_regex::Regex;

use super::error::Cause;
use super::merge::union;
use crate::base::ruby_regex;
use crate::base::value::{Map, Value};

#[derive(Clone, Debug, Default)]
pub(crate) struct Deep {
    knockout: Option<Knockout>,
    sort_merged_arrays: bool,
    merge_hash_arrays: bool,
}

/// A prefix that removes a lower level's value. The library reads it as a pattern.
#[derive(Clone, Debug)]
struct Knockout {
    prefix: Value,
    pattern: Box<Regex>,
}

/// What a value is merged into. Where the lower level has nothing, the library merges the
/// value with itself, which removes duplicates and knockouts from its lists.
enum Target {
    Lower(Value),
    /// A shallow copy of the value.
    Copy,
    /// The very same object, so that a change to one side changes the other.
    Itself,
}

impl Deep {
    pub(super) fn parse(options: &Map) -> Result<Self, Cause> {
        let mut deep = Self::default();
        for (name, value) in options {
            let name = name.as_str().unwrap_or_default();
            let invalid = || Cause::Options(format!("a deep merge can't take this `{name}`"));
            match (name, value) {
                ("knockout_prefix" | "sort_merged_arrays" | "merge_hash_arrays", Value::Null)
                | ("merge_debug", Value::Null | Value::Bool(_)) => {}
                ("knockout_prefix", Value::String(prefix)) if !prefix.is_empty() => {
                    let pattern = ruby_regex::compile(&format!("^{}", &**prefix));
                    deep.knockout = Some(Knockout {
                        prefix: value.clone(),
                        pattern: Box::new(pattern.ok_or_else(invalid)?),
                    });
                }
                ("sort_merged_arrays", Value::Bool(on)) => deep.sort_merged_arrays = *on,
                ("merge_hash_arrays", Value::Bool(on)) => deep.merge_hash_arrays = *on,
                _ => return Err(invalid()),
            }
        }
        Ok(deep)
    }

    pub(super) fn merge(&self, higher: Value, lower: Value) -> Result<Value, Cause> {
        self.merge_into(higher, Target::Lower(lower))
    }

    fn merge_into(&self, value: Value, target: Target) -> Result<Value, Cause> {
        Ok(match (value, target) {
            (Value::Null, Target::Lower(lower)) => lower,
            (value, Target::Lower(Value::Null | Value::Bool(false))) => value,
            (Value::Map(map), target) => self.merge_map(map, target)?,
            (Value::List(items), target) => Value::List(self.merge_list(items, target)?),
            (value, _) if self.knocked_out(&value).is_some() => "".into(),
            (value, _) => value,
        })
    }

    fn merge_map(&self, map: Map, target: Target) -> Result<Value, Cause> {
        let untouched = match target {
            Target::Lower(Value::Map(mut lower)) => {
                for (key, value) in map {
                    let slot = lower.entry(key).or_insert(Value::Null);
                    let target = match std::mem::replace(slot, Value::Null) {
                        Value::Null | Value::Bool(false) => Target::Copy,
                        present => Target::Lower(present),
                    };
                    *slot = self.merge_into(value, target)?;
                }
                return Ok(Value::Map(lower));
            }
            Target::Lower(other) if map.is_empty() => return Ok(other),
            // The map replaces the lower value at its first key, and meets itself after that.
            Target::Lower(_) => 1,
            Target::Copy | Target::Itself => 0,
        };
        let entries = map.into_iter().enumerate().map(|(position, (key, value))| {
            if position < untouched {
                return Ok((key, value));
            }
            Ok((key, self.merge_into(value, Target::Itself)?))
        });
        entries.collect::<Result<_, _>>().map(Value::Map)
    }

    fn merge_list(&self, mut items: Vec<Value>, target: Target) -> Result<Vec<Value>, Cause> {
        let is_prefix = |item: &Value| self.knockout.as_ref().is_some_and(|it| it.prefix == *item);
        let clears = items.iter().any(is_prefix);
        let meets_itself = !matches!(target, Target::Lower(_));
        let mut lower = match target {
            Target::Itself if clears => return Ok(Vec::new()),
            Target::Lower(Value::List(_)) | Target::Copy if clears => Vec::new(),
            Target::Lower(Value::List(lower)) => lower,
            Target::Lower(_) => {
                items.retain(|item| self.knocked_out(item).is_none());
                return Ok(items);
            }
            Target::Copy => items.clone(),
            Target::Itself => {
                items = self.knock_out_in_place(items);
                items.clone()
            }
        };
        let mut gone = HashSet::new();
        items.retain(|item| {
            let victim = self.knocked_out(item);
            gone.extend(victim.iter().flat_map(|victim| [victim, item]).cloned());
            victim.is_none()
        });
        lower.retain(|item| !gone.contains(item));

        let is_map = |item: &Value| matches!(item, Value::Map(_));
        let mut merged = if self.merge_hash_arrays && items.iter().chain(&lower).all(is_map) {
            let (mut items, mut merged) = (items.into_iter(), Vec::new());
            for lower in lower {
                merged.push(match items.next() {
                    Some(item) if meets_itself => self.merge_into(item, Target::Itself)?,
                    Some(item) => self.merge(item, lower)?,
                    None => lower,
                });
            }
            merged.into_iter().chain(items).collect()
        } else {
            union(lower, items)
        };
        if self.sort_merged_arrays {
            merged = sorted(merged)?;
        }
        Ok(merged)
    }

    /// The library deletes from a list while it walks that list, so each knockout takes a
    /// neighbour with it. Nodes really get that result.
    fn knock_out_in_place(&self, mut items: Vec<Value>) -> Vec<Value> {
        let (mut read, mut kept) = (0, 0);
        while let Some(item) = items.get(read).cloned() {
            if let Some(victim) = self.knocked_out(&item) {
                items.retain(|other| *other != victim && *other != item);
            } else {
                items[kept] = item;
                kept += 1;
            }
            read += 1;
        }
        items.truncate(kept);
        items
    }

    /// The value that a knockout removes. None for anything that is not one.
    fn knocked_out(&self, item: &Value) -> Option<Value> {
        let (text, knockout) = (item.as_str()?, self.knockout.as_ref()?);
        let victim = knockout.pattern.try_replacen(text, 0, "").ok()?;
        (victim != text).then(|| victim.into_owned().into())
    }
}

fn sorted(mut items: Vec<Value>) -> Result<Vec<Value>, Cause> {
    items.sort_by(compare);
    if items.array_windows().all(|[a, b]| are_comparable(a, b)) {
        return Ok(items);
    }
    Err(Cause::Merge(
        "`sort_merged_arrays` met values that have no order",
    ))
}

/// A total order that agrees with Ruby's wherever Ruby has one.
fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::List(a), Value::List(b)) => {
            let mut orders = a.iter().zip(b).map(|(a, b)| compare(a, b));
            let first = orders.find(|order| order.is_ne());
            first.unwrap_or(a.len().cmp(&b.len()))
        }
        _ => match (a.as_number(), b.as_number()) {
            (Some(a), Some(b)) => a.total_cmp(&b),
            _ => kind(a).cmp(&kind(b)),
        },
    }
}

fn are_comparable(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::List(a), Value::List(b)) => {
            let differing = a.iter().zip(b).find(|(a, b)| a != b);
            differing.is_none_or(|(a, b)| are_comparable(a, b))
        }
        _ => a == b || kind(a).is_some() && kind(a) == kind(b),
    }
}

/// Ruby orders values only within one of these kinds.
fn kind(value: &Value) -> Option<u8> {
    match value {
        Value::Integer(_) | Value::Float(_) => Some(0),
        Value::String(_) => Some(1),
        Value::List(_) => Some(2),
        _ => None,
    }
}
