//! Text with holes, and the text that a value becomes.
//!
//! `"db://${password}@${host}"`, with the password encrypted and the host unknown, is `db://`,
//! a hole, `@` and another hole. Equal holes stand for equal text, so such a string still serves
//! as a title or a hash key. The holes are those that Hiera leaves for secrets.

use std::sync::atomic::{AtomicU64, Ordering};

use super::origin::{Form, Origin, Say};
use super::place::Place;
use super::value::{Kind, Value};
use crate::base::value::{self as data, REDACTED};
use crate::hiera::lookup::stand_in::{self, CLOSE, OPEN, Piece, UNKNOWN};

pub(super) fn fresh_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(super) fn fresh_hole() -> String {
    hole(fresh_number())
}

fn hole(number: u64) -> String {
    format!("{OPEN}{UNKNOWN}{number}{CLOSE}")
}

pub(super) fn has_holes(text: &str) -> bool {
    stand_in::is_in(text)
}

/// The known stretches, of which the first and the last are empty where a hole is at that end.
pub(super) fn stretches(text: &str) -> Vec<&str> {
    let known = stand_in::pieces(text).filter_map(|piece| match piece {
        Piece::Text(text) => Some(text),
        _ => None,
    });
    known.collect()
}

/// The fewest characters that it can have. A secret is taken not to be empty.
pub(super) fn least_length(partial: &str) -> usize {
    let lengths = stand_in::pieces(partial).map(|piece| match piece {
        Piece::Text(text) => text.chars().count(),
        Piece::Secret(_) => 1,
        Piece::Redacted(_) | Piece::Unknown => 0,
    });
    lengths.sum()
}

/// Whether it has a hole that is not a secret's.
pub(super) fn has_unknowns(text: &str) -> bool {
    stand_in::pieces(text).any(|piece| piece == Piece::Unknown)
}

/// Whether the holes in `partial` can be filled so that it is `text`.
pub(super) fn could_be(partial: &str, text: &str) -> bool {
    if text.is_empty() {
        return least_length(partial) == 0;
    }
    let stretches = stretches(partial);
    let [first, middle @ .., last] = stretches.as_slice() else {
        return partial == text;
    };
    let inside = text
        .strip_prefix(first)
        .and_then(|it| it.strip_suffix(last));
    let rest = inside.and_then(|inside| {
        let mut middle = middle.iter();
        middle.try_fold(inside, |rest, stretch| Some(rest.split_once(stretch)?.1))
    });
    rest.is_some()
}

/// A value for a message.
pub(super) fn masked(value: &Value) -> String {
    let written = written(value);
    let shown = stand_in::pieces(&written).map(|piece| match piece {
        Piece::Text(text) => text,
        Piece::Secret(_) => "<secret>",
        Piece::Redacted(_) => "",
        Piece::Unknown if value.secrets().is_empty() => "<unknown>",
        Piece::Unknown => "<secret>",
    });
    shown.collect()
}

/// The text that interpolation gives, with its holes.
pub(super) fn written(value: &Value) -> String {
    let mut text = String::new();
    write(value, &mut text);
    text
}

/// Joins the text of values, as a string at a place does.
pub(super) fn concatenated<'v>(
    parts: impl IntoIterator<Item = &'v Value>,
    place: &dyn Fn() -> Place,
) -> Value {
    let (mut text, mut origin) = (String::new(), Origin::default());
    let mut secrets = Vec::new();
    for part in parts {
        if text.len() <= super::limits::VALUE_WEIGHT {
            write(part, &mut text);
        }
        let summary = part.summary();
        if summary.has_secrets {
            secrets.extend(redacted(part, place).carried().iter().cloned());
        }
        if summary.has_facts {
            origin.facts.add(&part.facts(), Say::Part);
        }
    }
    origin.secrets = secrets.into_iter().collect();
    Value::from(text).with_origin(origin)
}

/// The value with the redaction text for each Sensitive in it.
pub(super) fn redacted(value: &Value, place: &dyn Fn() -> Place) -> Value {
    let each = |inner: &Value| redacted(inner, place);
    let changed = match value.kind() {
        _ if !value.summary().has_secrets => return value.clone(),
        Kind::Sensitive(_) => {
            let mut origin = Origin::of([value]);
            origin.secrets = origin.secrets.changed(|it| {
                if !it.is_redacted() {
                    it.form = Form::Redacted(place());
                }
            });
            return Value::from(REDACTED).with_origin(origin);
        }
        // It may still be Sensitive, or may not.
        Kind::Unknown(..) => {
            let secrets = value.origin.secrets.sure_if(|it| !it.is_sensitive);
            let facts = value.origin.facts.clone();
            return value.clone().with_origin(Origin { secrets, facts });
        }
        Kind::Array(items) => Value::array(items.iter().map(each)),
        Kind::OneOf(items) => Value::new(Kind::OneOf(items.iter().map(each).collect())),
        Kind::Hash(entries) => Value::hash(entries.iter().map(|(k, v)| (each(k), each(v)))),
        _ => return value.clone(),
    };
    changed.with_facts(&value.origin.facts, Say::Whole)
}

fn write(value: &Value, out: &mut String) {
    match value.kind() {
        Kind::Undef => {}
        Kind::Default => out.push_str("default"),
        Kind::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
        Kind::Integer(number) => out.push_str(&number.to_string()),
        Kind::Float(number) => out.push_str(&data::Value::Float(*number).interpolated_text()),
        Kind::String(text) | Kind::Partial(text) => out.push_str(text),
        Kind::Regex(pattern) => out.extend(["/", pattern.source(), "/"]),
        Kind::Sensitive(_) => out.push_str(REDACTED),
        Kind::Type(of) => {
            out.push_str(&of.name);
            if !of.arguments.is_empty() {
                list(
                    of.arguments.iter(),
                    ["[", "]"],
                    out,
                    |argument, out| match argument.as_text() {
                        Some(text) => out.extend(["'", text, "'"]),
                        None => write(argument, out),
                    },
                );
            }
        }
        Kind::Array(items) => list(items.iter(), ["[", "]"], out, write),
        Kind::Hash(entries) => list(entries.iter(), ["{", "}"], out, |(key, value), out| {
            write(key, out);
            out.push_str(" => ");
            write(value, out);
        }),
        Kind::Unknown(_, number) => out.push_str(&hole(*number)),
        Kind::OneOf(_) | Kind::Deferred(_) => out.push_str(&fresh_hole()),
    }
}

fn list<T>(
    items: impl Iterator<Item = T>,
    [open, close]: [&str; 2],
    out: &mut String,
    write: impl Fn(T, &mut String),
) {
    out.push_str(open);
    for (position, item) in items.enumerate() {
        if position > 0 {
            out.push_str(", ");
        }
        write(item, out);
    }
    out.push_str(close);
}

/// `profile::db` as a resource's type or a class's title has it: `Profile::Db`.
pub(super) fn capitalised(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    for character in name.trim_start_matches("::").chars() {
        text.push(match text.is_empty() || text.ends_with("::") {
            true => character.to_ascii_uppercase(),
            false => character.to_ascii_lowercase(),
        });
    }
    text
}

/// Puppet ignores the case of a class's name, and a leading `::`.
pub(crate) fn canonical(name: &str) -> String {
    name.trim_start_matches("::").to_ascii_lowercase()
}
