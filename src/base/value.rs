//! A value of Hiera data, as Puppet holds it.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;

use crate::base::secret::{Plaintext, Text};

pub(crate) type Map = IndexMap<Value, Value>;

/// Its strings may have been decrypted, so they wipe themselves and do not print.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    String(Text),
    /// A string that is not UTF-8.
    Binary(Plaintext),
    /// `:name`. Hiera turns one into a string where it is a key, and refuses it as a value.
    Symbol(Text),
    List(Vec<Value>),
    Map(Map),
    /// The result of `convert_to: Sensitive`.
    Sensitive(Box<Value>),
}

/// What Puppet prints in place of a sensitive value.
pub(crate) const REDACTED: &str = "Sensitive [value redacted]";

impl Value {
    pub(crate) fn from_bytes(bytes: Plaintext) -> Self {
        bytes.to_text().map_or(Self::Binary(bytes), Self::String)
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_number(&self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// Whether it has Puppet's type `Data`: nothing sensitive, and only text as keys.
    pub(crate) fn is_data(&self) -> bool {
        match self {
            Self::Symbol(_) | Self::Sensitive(_) => false,
            Self::List(items) => items.iter().all(Self::is_data),
            Self::Map(map) => map
                .iter()
                .all(|(key, value)| key.as_str().is_some() && value.is_data()),
            _ => true,
        }
    }

    /// A scalar as Ruby's `to_s` writes it. None for the other values.
    pub(crate) fn scalar_text(&self) -> Option<Text> {
        Some(match self {
            Self::Null => Text::default(),
            Self::Bool(truth) => truth.to_string().into(),
            Self::Integer(number) => number.to_string().into(),
            Self::Float(number) => float_text(*number).into(),
            Self::String(text) | Self::Symbol(text) => text.clone(),
            Self::Sensitive(_) => REDACTED.into(),
            Self::Binary(_) | Self::List(_) | Self::Map(_) => return None,
        })
    }

    /// The text that `%{...}` puts in a string: Ruby's `to_s`.
    pub(crate) fn interpolated_text(&self) -> Text {
        self.scalar_text().unwrap_or_else(|| {
            let mut out = Plaintext::default();
            self.inspect(&mut out);
            String::from_utf8_lossy(out.expose()).as_ref().into()
        })
    }

    /// Ruby's `inspect`, which `to_s` uses inside lists and maps.
    fn inspect(&self, out: &mut Plaintext) {
        match self {
            Self::Null => out.push(b"nil"),
            Self::String(text) => inspect_text(text, out),
            Self::Binary(bytes) => out.push(bytes.expose()),
            Self::Sensitive(_) => out.push(format!("#<{REDACTED}>").as_bytes()),
            Self::List(items) => {
                out.push(b"[");
                for (position, item) in items.iter().enumerate() {
                    out.push(if position > 0 { b", " } else { b"" });
                    item.inspect(out);
                }
                out.push(b"]");
            }
            Self::Map(map) => {
                out.push(b"{");
                for (position, (key, value)) in map.iter().enumerate() {
                    out.push(if position > 0 { b", " } else { b"" });
                    key.inspect(out);
                    out.push(b"=>");
                    value.inspect(out);
                }
                out.push(b"}");
            }
            _ => out.push(self.scalar_text().unwrap_or_default().as_bytes()),
        }
    }

    /// The value with nothing in it marked as sensitive.
    pub(crate) fn unwrapped(self) -> Self {
        match self {
            Self::Sensitive(inner) => inner.unwrapped(),
            Self::List(items) => Self::List(items.into_iter().map(Self::unwrapped).collect()),
            Self::Map(map) => Self::Map(map.into_iter().map(|(k, v)| (k, v.unwrapped())).collect()),
            other => other,
        }
    }

    /// Visits every string, hash keys and sensitive ones included.
    pub(crate) fn visit_strings(&self, visit: &mut impl FnMut(&str)) {
        match self {
            Self::String(text) => visit(text),
            Self::List(items) => items.iter().for_each(|item| item.visit_strings(visit)),
            Self::Map(map) => map.iter().for_each(|(key, value)| {
                key.visit_strings(visit);
                value.visit_strings(visit);
            }),
            Self::Sensitive(inner) => inner.visit_strings(visit),
            _ => {}
        }
    }

    /// Shows the content as JSON. None where JSON can't hold it: bytes that are not UTF-8,
    /// infinity, or a list or map as a key.
    pub(crate) fn expose_json(&self) -> Option<serde_json::Value> {
        use serde_json::{Number, Value as Json};
        Some(match self {
            Self::Null => Json::Null,
            Self::Bool(truth) => Json::Bool(*truth),
            Self::Integer(number) => Json::Number(Number::from_i128(*number)?),
            Self::Float(number) => Json::Number(Number::from_f64(*number)?),
            Self::List(items) => items.iter().map(Self::expose_json).collect::<Option<_>>()?,
            Self::Map(map) => Json::Object(
                map.iter()
                    .map(|(key, value)| {
                        Some((key.scalar_text()?.to_string(), value.expose_json()?))
                    })
                    .collect::<Option<_>>()?,
            ),
            _ => Json::String(self.scalar_text()?.to_string()),
        })
    }
}

fn inspect_text(text: &str, out: &mut Plaintext) {
    out.push(b"\"");
    for (at, c) in text.char_indices() {
        let rest = &text[at + c.len_utf8()..];
        match "\"\\\n\r\t\x0c\x0b\x08\x07\x1b".find(c) {
            Some(escape) => out.push(&[b'\\', b"\"\\nrtfvbae"[escape]]),
            None if c == '#' && rest.starts_with(['{', '$', '@']) => out.push(b"\\#"),
            None if c == '\x7f' => out.push(b"\\x7F"),
            None if c.is_control() => out.push(format!("\\u{:04X}", u32::from(c)).as_bytes()),
            None => out.push(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    out.push(b"\"");
}

fn float_text(number: f64) -> String {
    if number.is_nan() {
        return "NaN".into();
    }
    if number.is_infinite() {
        return if number < 0.0 {
            "-Infinity"
        } else {
            "Infinity"
        }
        .into();
    }
    let with_point = |digits: &str| {
        let point = if digits.contains('.') { "" } else { ".0" };
        format!("{digits}{point}")
    };
    if number == 0.0 || number.abs() >= 1e-4 && (number.abs() < 1e15 || number.fract() != 0.0) {
        return with_point(&number.to_string());
    }
    let scientific = format!("{number:e}");
    let (digits, power) = scientific.split_once('e').unwrap_or_default();
    let power: i32 = power.parse().unwrap_or_default();
    format!("{}e{power:+03}", with_point(digits))
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => match number.as_i128() {
                Some(whole) => Self::Integer(whole),
                None => Self::Float(number.as_f64().unwrap_or(f64::NAN)),
            },
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Json::Object(fields) => {
                let entries = fields.iter();
                let entries = entries.map(|(name, value)| (name.as_str().into(), value.into()));
                Self::Map(entries.collect())
            }
        }
    }
}

/// Ruby's `eql?`, which hashes use: `1` and `1.0` differ.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::String(a), Self::String(b)) | (Self::Symbol(a), Self::Symbol(b)) => a == b,
            (Self::Binary(a), Self::Binary(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Sensitive(a), Self::Sensitive(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Bool(truth) => truth.hash(state),
            Self::Integer(number) => number.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            Self::String(text) | Self::Symbol(text) => text.hash(state),
            Self::Binary(bytes) => bytes.hash(state),
            Self::List(items) => items.hash(state),
            Self::Sensitive(inner) => inner.hash(state),
            // Equal maps may differ in order, so the entries' hashes are summed.
            Self::Map(map) => {
                let sum = map.iter().fold(0, |sum: u64, entry| {
                    let mut hasher = std::hash::DefaultHasher::new();
                    entry.hash(&mut hasher);
                    sum.wrapping_add(hasher.finish())
                });
                sum.hash(state);
            }
        }
    }
}
