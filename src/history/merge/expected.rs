//! What a merge should give, worked out key by key on the parsed files.

use super::Three;
use super::values::Values;
use crate::base::source::Source;
use crate::base::value::{Map, Value};
use crate::token;
use crate::yaml::{Document, Role};

pub(super) struct Expected {
    root: Value,
    /// A side may have had keys that are set twice, but the merge must not add any.
    most_shadowed: usize,
}

/// The sides changed one value in different ways.
struct Conflict;

impl Expected {
    /// None if a side is not a hash, or if the sides conflict.
    pub(super) fn of(sides: &Three<Source>, values: &Values) -> Option<Self> {
        let (base, _) = parse(&sides.base, values)?;
        let (ours, our_shadowed) = parse(&sides.ours, values)?;
        let (theirs, their_shadowed) = parse(&sides.theirs, values)?;
        Some(Self {
            root: merge(Some(&base), Some(&ours), Some(&theirs)).ok()??,
            most_shadowed: our_shadowed.max(their_shadowed),
        })
    }

    pub(super) fn is_met_by(&self, merged: &Source, values: &Values) -> bool {
        parse(merged, values)
            .is_some_and(|(root, shadowed)| root == self.root && shadowed <= self.most_shadowed)
    }
}

/// A file's hash, with each token replaced by a stand-in for its plaintext, and how many of its
/// values a later key overrides.
fn parse(source: &Source, values: &Values) -> Option<(Value, usize)> {
    let document = Document::read(source).ok()?;
    let later_documents = source.bytes().get(document.end()..).unwrap_or_default();
    if !matches!(later_documents.trim_ascii(), b"" | b"...") {
        return None;
    }
    let (is_live, mut shadowed) = (document.liveness(), 0);
    document
        .visit_scalars(|id, _, role| shadowed += usize::from(role == Role::Value && !is_live(id)));
    match document.root().map(|root| document.value(root)) {
        None | Some(Value::Null) => Some((Value::Map(Map::new()), 0)),
        Some(root @ Value::Map(_)) => Some((by_meaning(root, values), shadowed)),
        Some(_) => None,
    }
}

/// The depth of a document is bounded, so this and [`merge`] may recurse.
pub(super) fn by_meaning(value: Value, values: &Values) -> Value {
    let inner = |value| by_meaning(value, values);
    match value {
        Value::Map(map) => Value::Map(map.into_iter().map(|(key, it)| (key, inner(it))).collect()),
        Value::List(items) => Value::List(items.into_iter().map(inner).collect()),
        Value::String(ref text) => {
            let stand_in = token::deliver(text, |it| {
                // Only where a secret may end in a newline does it matter whether it is in a block.
                let is_one_line = values.opened(it).is_some_and(|opened| {
                    !matches!(opened.plaintext.expose().last(), None | Some(b'\r' | b'\n'))
                });
                let end = if is_one_line { "" } else { "\n" };
                let meaning = values.meaning(it).ok_or(())?;
                Ok::<_, ()>(format!("ENC[{meaning:?}]{end}").as_bytes().into())
            });
            stand_in.map_or(value.clone(), Value::from_bytes)
        }
        other => other,
    }
}

/// None stands for a key that is absent. A list is one value, since its order matters.
fn merge(
    base: Option<&Value>,
    ours: Option<&Value>,
    theirs: Option<&Value>,
) -> Result<Option<Value>, Conflict> {
    if ours == theirs || theirs == base {
        return Ok(ours.cloned());
    }
    if ours == base {
        return Ok(theirs.cloned());
    }
    let empty = Map::new();
    let (base, ours, theirs) = match (base, ours, theirs) {
        (Some(Value::Map(base)), Some(Value::Map(ours)), Some(Value::Map(theirs))) => {
            (base, ours, theirs)
        }
        (None, Some(Value::Map(ours)), Some(Value::Map(theirs))) => (&empty, ours, theirs),
        _ => return Err(Conflict),
    };
    let mut merged = Map::new();
    for key in ours
        .keys()
        .chain(theirs.keys().filter(|key| !ours.contains_key(*key)))
    {
        if let Some(value) = merge(base.get(key), ours.get(key), theirs.get(key))? {
            merged.insert(key.clone(), value);
        }
    }
    Ok(Some(Value::Map(merged)))
}
