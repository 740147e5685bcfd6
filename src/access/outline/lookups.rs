//! Turns calls of `lookup` and the `hiera` functions into terms.
//!
//! `lookup('port', Integer, 'first', 80)` is a `Lookup` of `port`, or else 80.

use super::builder::Builder;
use super::calls::run;
use super::definitions::or_else;
use super::{Kind, Lookup, Op, TermId};
use crate::base::value::Value;
use crate::puppet::Lambda;

/// A lookup that unknown code may make, of any key and with any merge.
pub(super) fn of_any_key(b: &mut Builder, key: TermId) -> TermId {
    b.add(Op::Lookup(Lookup {
        merge: Some("deep".into()),
        is_legacy: true,
        ..Lookup::of(key)
    }))
}

pub(super) fn lower(
    b: &mut Builder,
    name: &str,
    given: &[TermId],
    lambda: Option<&Lambda>,
) -> Option<TermId> {
    let argument = |position: usize| given.get(position).copied();
    let (mut key, mut default, mut merge) = (argument(0)?, argument(1), None);
    let (mut extras, mut extra_level) = (Vec::new(), argument(2));
    match name {
        "hiera" => {}
        "hiera_array" | "hiera_include" => merge = Some("unique".to_owned()),
        "hiera_hash" => merge = Some("hash".to_owned()),
        "lookup" => {
            (default, extra_level) = (argument(3), None);
            let mut strategy = argument(2);
            for (position, &argument) in given.iter().take(2).enumerate() {
                for (option, value) in options(b, argument, position == 0) {
                    match option.as_str() {
                        "name" => key = value,
                        "merge" => strategy = Some(value),
                        "default_value" => default = Some(value),
                        "value_type" => {}
                        _ => extras.push(value),
                    }
                }
            }
            merge = strategy.and_then(|it| match b.outline.known(it) {
                Some(Value::Map(map)) => Some(map.get(&Value::from("strategy"))?.as_str()?.into()),
                Some(value) => value.as_str().filter(|it| *it != "first").map(String::from),
                None => {
                    extras.push(it);
                    Some("deep".into())
                }
            });
        }
        _ => return None,
    }
    if let Some((key, merge)) = b.outline.text(key).map(String::from).zip(merge.clone()) {
        b.outline.merges.insert(key, merge);
    }
    let mut value = b.add(Op::Lookup(Lookup {
        merge,
        extras,
        extra_level,
        is_legacy: name != "lookup",
        ..Lookup::of(key)
    }));
    if let Some(default) = default {
        value = or_else(b, value, |_| default);
    }
    if let Some(lambda) = lambda {
        value = or_else(b, value, |b| run(b, lambda, |_| Some(key)));
    }
    if name == "hiera_include" {
        b.declare(b.call_of(Kind::Class, value));
    }
    Some(value)
}

/// The entries of `lookup`'s hash of options. One that can't be read is given with no name.
pub(super) fn options(
    b: &mut Builder,
    argument: TermId,
    may_be_the_key: bool,
) -> Vec<(String, TermId)> {
    let named = |name: Option<&str>| name.unwrap_or_default().to_owned();
    match &b.outline[argument].op {
        Op::Hash(pairs) => {
            let entry = |(key, value): &(TermId, TermId)| (named(b.outline.text(*key)), *value);
            pairs.iter().map(entry).collect()
        }
        Op::Known(Value::Map(map)) => {
            let entries = map.clone().into_iter();
            let entry = |(key, value): (Value, Value)| (named(key.as_str()), b.known(value));
            entries.map(entry).collect()
        }
        Op::Known(_) | Op::Type(..) => Vec::new(),
        _ if may_be_the_key => Vec::new(),
        _ => vec![(String::new(), argument)],
    }
}
