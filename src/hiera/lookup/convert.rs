//! `convert_to`: Puppet's `new` function, for the types that data is converted to in practice.
//!
//! `convert_to: Integer` makes `"0x1F"` 31, and `convert_to: [Array, true]` wraps a value in a list.

use super::error::Cause;
use super::stand_in;
use crate::base::value::{Map, Value};

/// The type that `convert_to` names, and the arguments after it.
pub(super) fn split(written: &Value) -> (&str, &[Value]) {
    let (name, arguments) = match written {
        Value::List(items) => items.split_first().unwrap_or((&Value::Null, &[])),
        name => (name, &[][..]),
    };
    (name.as_str().unwrap_or_default().trim(), arguments)
}

/// Fails if `convert_to` names no type, whatever the value.
pub(super) fn check_type(written: &Value) -> Result<(), Cause> {
    match split(written).0 {
        name if name.starts_with(char::is_uppercase) => Ok(()),
        name => Err(Cause::Convert(format!(
            "`{name}` is not a type; types start with a capital"
        ))),
    }
}

pub(crate) fn convert(value: Value, written: &Value) -> Result<Value, Cause> {
    check_type(written)?;
    let (name, arguments) = split(written);
    let base = name.split('[').next().unwrap_or_default();
    let is_stand_in = value.as_str().is_some_and(stand_in::is_in);
    let converted = match (base, arguments) {
        ("Sensitive", []) => sensitive(value, name),
        ("Array", [Value::Bool(true)]) => Some(match value {
            Value::List(_) => value,
            _ => Value::List(vec![value]),
        }),
        // What a secret converts to can't be known without opening it.
        _ if is_stand_in => Some(value),
        ("Array", [] | [Value::Bool(false)]) => array(value),
        ("Hash", []) => hash(value),
        ("String", []) if value.scalar_text().is_some() => Some(match value {
            Value::Float(number) => format!("{number:.6}").into(),
            _ => Value::String(value.interpolated_text()),
        }),
        ("String", []) if let Some(code) = as_code(&value) => Some(code.into()),
        ("Integer", []) => integer(&value, None),
        ("Integer", [Value::Integer(radix @ (2 | 8 | 10 | 16))]) => {
            integer(&value, u32::try_from(*radix).ok())
        }
        ("Float", []) => float(&value),
        ("Numeric", []) if value.as_number().is_some() => Some(value),
        ("Numeric", []) => integer(&value, None).or_else(|| float(&value)),
        ("Boolean", []) => boolean(&value).map(Value::Bool),
        _ => {
            let why = format!("eyaml does not convert this value to `{name}`, though Puppet may");
            return Err(Cause::Convert(why));
        }
    };
    converted.ok_or_else(|| Cause::Convert(format!("the value can't become `{name}`")))
}

/// A list or hash as Puppet code. None if it holds text that would need escapes.
fn as_code(value: &Value) -> Option<String> {
    let joined = |parts: Option<Vec<String>>| Some(parts?.join(", "));
    Some(match value {
        Value::Null => "undef".into(),
        Value::String(text) if text.contains(|c: char| c.is_control() || "'\\".contains(c)) => {
            return None;
        }
        Value::String(text) => format!("'{}'", &**text),
        Value::List(items) => format!("[{}]", joined(items.iter().map(as_code).collect())?),
        Value::Map(map) => {
            let entry = |(key, value)| Some(format!("{} => {}", as_code(key)?, as_code(value)?));
            format!("{{{}}}", joined(map.iter().map(entry).collect())?)
        }
        Value::Bool(_) | Value::Integer(_) | Value::Float(_) => value.scalar_text()?.to_string(),
        _ => return None,
    })
}

fn sensitive(value: Value, name: &str) -> Option<Value> {
    let inner = match value {
        Value::Sensitive(inner) => inner,
        other => Box::new(other),
    };
    let fits = !name.starts_with("Sensitive[String") || inner.as_str().is_some();
    fits.then_some(Value::Sensitive(inner))
}

/// Puppet splits text into characters, and counts up to a number.
fn array(value: Value) -> Option<Value> {
    const MOST_COUNTED: i128 = 65_536;
    Some(Value::List(match value {
        Value::List(items) => items,
        Value::Map(map) => Vec::from_iter(map.into_iter().map(|(k, v)| Value::List(vec![k, v]))),
        Value::String(text) if text.len() as i128 <= MOST_COUNTED => {
            text.chars().map(|c| c.to_string().into()).collect()
        }
        Value::Integer(count @ 0..=MOST_COUNTED) => (0..count).map(Value::Integer).collect(),
        _ => return None,
    }))
}

/// From `[[k, v], ...]` or from `[k, v, ...]`.
fn hash(value: Value) -> Option<Value> {
    let items = match value {
        Value::Map(_) => return Some(value),
        Value::List(items) => items,
        _ => return None,
    };
    let pair = |items: &[Value]| match items {
        [key, value] => Some((key.clone(), value.clone())),
        _ => None,
    };
    let nested = items.iter().map(|item| match item {
        Value::List(inner) => pair(inner),
        _ => None,
    });
    let map = nested.collect::<Option<Map>>();
    map.or_else(|| items.chunks(2).map(pair).collect())
        .map(Value::Map)
}

fn integer(value: &Value, radix: Option<u32>) -> Option<Value> {
    Some(Value::Integer(match value {
        Value::Integer(number) => *number,
        Value::Float(number) if number.is_finite() => *number as i128,
        Value::Bool(truth) => (*truth).into(),
        Value::String(text) => {
            let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
            let (digits, radix) = match (digits.split_at_checked(2), radix) {
                (Some(("0x" | "0X", rest)), None | Some(16)) => (rest, 16),
                (Some(("0b" | "0B", rest)), None | Some(2)) => (rest, 2),
                (_, None) if digits.starts_with('0') => (digits, 8),
                (_, radix) => (digits, radix.unwrap_or(10)),
            };
            // Rust would take a second sign here.
            if digits.starts_with('+') {
                return None;
            }
            let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
            if text.starts_with('-') { -size } else { size }
        }
        _ => return None,
    }))
}

fn float(value: &Value) -> Option<Value> {
    let number = match value {
        Value::Bool(truth) => Some(f64::from(u8::from(*truth))),
        Value::String(text) if text.contains(['x', 'X', 'b', 'B']) => {
            integer(value, None)?.as_number()
        }
        Value::String(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
        _ => value.as_number(),
    };
    number.map(Value::Float)
}

fn boolean(value: &Value) -> Option<bool> {
    let is_one_of =
        |text: &str, words: [&str; 3]| words.iter().any(|it| text.eq_ignore_ascii_case(it));
    match value {
        Value::Bool(truth) => Some(*truth),
        Value::String(text) if is_one_of(text, ["true", "yes", "y"]) => Some(true),
        Value::String(text) if is_one_of(text, ["false", "no", "n"]) => Some(false),
        _ => value.as_number().map(|number| number != 0.0),
    }
}
