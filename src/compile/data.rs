//! Turns Hiera's values into the evaluator's, and back.
//!
//! Hiera gives `{ "user": "shop", "password": <stand-in 0> }`. That becomes a hash in which
//! `password` alone carries the secret that the stand-in numbers.

use std::sync::Arc;

use super::origin::{Carried, Certainty, Form, Origin, Secrets, Step};
use super::place::Place;
use super::text;
use super::value::{Kind, Shape, Value};
use crate::base::value as data;
use crate::hiera::lookup::stand_in::{self, CLOSE, OPEN, Piece, StandIns};

/// A value that holds no stand-in, such as a fact.
pub(super) fn plain(value: &data::Value) -> Value {
    convert(value, &|text| Value::from(text))
}

/// How to read the stand-ins in one answer from Hiera.
pub(super) struct Answered<'a> {
    pub(super) stand_ins: &'a StandIns,
    /// Called only if there is a secret.
    pub(super) trail: &'a dyn Fn() -> Arc<[Step]>,
    pub(super) redacted_at: &'a dyn Fn() -> Place,
    /// What the unknown variables that were interpolated carry.
    pub(super) in_unknowns: Secrets,
}

impl Answered<'_> {
    pub(super) fn value(&self, value: &data::Value) -> Value {
        convert(value, &|text| self.text(text))
    }

    fn text(&self, text: &str) -> Value {
        if !stand_in::is_in(text) {
            return text.into();
        }
        let (mut kept, mut secrets) = (String::new(), Vec::new());
        for piece in stand_in::pieces(text) {
            match piece {
                Piece::Text(text) => kept.push_str(text),
                Piece::Secret(number) => {
                    kept.push_str(&format!("{OPEN}{number}{CLOSE}"));
                    secrets.extend(self.carried(number, Form::Clear));
                }
                Piece::Redacted(number) => {
                    secrets.extend(self.carried(number, Form::Redacted((self.redacted_at)())));
                }
                Piece::Unknown => {
                    kept.push_str(&text::fresh_hole());
                    secrets.extend(self.in_unknowns.iter().cloned());
                }
            }
        }
        Value::from(kept).with_origin(Origin {
            secrets: secrets.into_iter().collect(),
            ..Origin::default()
        })
    }

    fn carried(&self, number: usize, form: Form) -> Option<Carried> {
        let delivered = self.stand_ins.get(number)?;
        Some(Carried {
            secret: delivered.secret.clone(),
            level: delivered.level,
            form,
            certainty: Certainty::Sure,
            is_sensitive: false,
            trail: (self.trail)(),
        })
    }
}

fn convert(value: &data::Value, text: &dyn Fn(&str) -> Value) -> Value {
    let inner = |value| convert(value, text);
    match value {
        data::Value::Null => Value::default(),
        data::Value::Bool(truth) => (*truth).into(),
        data::Value::Integer(number) => match i64::try_from(*number) {
            Ok(number) => number.into(),
            Err(_) => Value::unknown(Shape::Number, Origin::default()),
        },
        data::Value::Float(number) => Value::new(Kind::Float(*number)),
        data::Value::String(written) | data::Value::Symbol(written) => text(written),
        data::Value::Binary(_) => Value::unknown(Shape::Present, Origin::default()),
        data::Value::List(items) => Value::array(items.iter().map(inner)),
        data::Value::Map(map) => Value::hash(map.iter().map(|(k, v)| (inner(k), inner(v)))),
        data::Value::Sensitive(value) => Value::sensitive(inner(value)),
    }
}

/// The value as Hiera holds one, with a hole for each part that is unknown.
pub(crate) fn to_data(value: &Value) -> data::Value {
    match value.kind() {
        Kind::Undef => data::Value::Null,
        Kind::Bool(truth) => data::Value::Bool(*truth),
        Kind::Integer(number) => data::Value::Integer((*number).into()),
        Kind::Float(number) => data::Value::Float(*number),
        Kind::Array(items) => data::Value::List(items.iter().map(to_data).collect()),
        Kind::Hash(entries) => data::Value::Map(
            entries
                .iter()
                .map(|(k, v)| (to_data(k), to_data(v)))
                .collect(),
        ),
        Kind::Sensitive(_) => data::Value::Sensitive(Box::new(to_data(&value.unwrapped()))),
        _ => text::written(value).into(),
    }
}
