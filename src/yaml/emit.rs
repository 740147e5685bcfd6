//! Writes values as YAML that Ruby reads back unchanged.
//!
//! A YAML 1.2 library would leave `no` and `1:30` unquoted, and Puppet would change them.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use zeroize::Zeroizing;

use super::{Style, scalar};
use crate::base::secret::{Plaintext, Text};
use crate::base::value::{REDACTED, Value};

/// A whole document, which shows every string in the value.
pub(crate) fn emit(value: &Value) -> Plaintext {
    let mut out = Plaintext::from(&b"---"[..]);
    nested(&mut out, value, 0, false);
    out
}

/// A value on one line, with lists and hashes in brackets.
pub(crate) fn emit_inline(value: &Value) -> Plaintext {
    let mut out = Plaintext::default();
    inline(&mut out, value);
    out
}

/// A string on one line, quoted only where it must be.
pub(crate) fn inline_text(text: &str) -> Text {
    if is_plain(text) {
        return text.into();
    }
    // The longest escape takes six bytes, so the buffer never moves.
    let mut quoted = String::with_capacity(text.len() * 6 + 2);
    quoted.push('"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(quoted, "\\{c}"),
            '\n' => quoted.write_str("\\n"),
            '\r' => quoted.write_str("\\r"),
            '\t' => quoted.write_str("\\t"),
            _ if needs_escape(c) => write!(quoted, "\\u{:04X}", u32::from(c)),
            _ => quoted.write_char(c),
        };
    }
    quoted.push('"');
    quoted.into()
}

fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}'
        )
}

fn is_plain(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '/')
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
        && matches!(
            scalar::resolve(text, Style::Plain, None),
            Ok(Value::String(_))
        )
}

/// Writes what follows `key:` or `-`, through the end of its last line.
fn nested(out: &mut Plaintext, value: &Value, indent: usize, after_dash: bool) {
    let start_line = |out: &mut Plaintext, position: usize| match position {
        0 if after_dash => out.push(b" "),
        0 => out.push(format!("\n{:indent$}", "").as_bytes()),
        _ => out.push(" ".repeat(indent).as_bytes()),
    };
    match value {
        Value::List(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                start_line(out, position);
                out.push(b"-");
                nested(out, item, indent + 2, true);
            }
        }
        Value::Map(map) if !map.is_empty() => {
            for (position, (key, value)) in map.iter().enumerate() {
                start_line(out, position);
                write_key(out, key, indent);
                nested(out, value, indent + 2, false);
            }
        }
        Value::String(text) if fits_a_block(text) => block(out, text, indent.max(2)),
        _ => {
            out.push(b" ");
            inline(out, value);
            out.push(b"\n");
        }
    }
}

fn write_key(out: &mut Plaintext, key: &Value, indent: usize) {
    /// YAML allows 1,024 characters in a key that has no `?` before it.
    const SIMPLE_KEY_BYTES: usize = 1000;
    let mut text = Plaintext::default();
    match key {
        Value::String(name) if &**name == "<<" => text.push(b"!!str \"<<\""),
        Value::Null => text.push(b"~"),
        _ => inline(&mut text, key),
    }
    if text.expose().len() > SIMPLE_KEY_BYTES {
        out.push(b"? ");
        text.push(format!("\n{:indent$}", "").as_bytes());
    }
    out.push(text.expose());
    out.push(b":");
}

fn fits_a_block(text: &str) -> bool {
    text.trim_end_matches('\n').contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.contains(|c| c != '\n' && needs_escape(c))
}

fn block(out: &mut Plaintext, text: &str, indent: usize) {
    out.push(if text.ends_with('\n') {
        b" |\n"
    } else {
        b" |-\n"
    });
    for line in text.split_terminator('\n') {
        if !line.is_empty() {
            out.push(" ".repeat(indent).as_bytes());
            out.push(line.as_bytes());
        }
        out.push(b"\n");
    }
}

fn inline(out: &mut Plaintext, value: &Value) {
    // Inside brackets a comma would end a plain scalar.
    let item = |out: &mut Plaintext, position: usize, value: &Value| {
        out.push(if position == 0 { b"" } else { b", " });
        match value {
            Value::String(text) if is_plain(text) => {
                let escaped = Zeroizing::new(text.replace('\'', "''"));
                for part in ["'", &escaped, "'"] {
                    out.push(part.as_bytes());
                }
            }
            _ => inline(out, value),
        }
    };
    match value {
        Value::Null => out.push(b"null"),
        Value::Float(number) if number.is_nan() => out.push(b".nan"),
        Value::Float(number) if number.is_infinite() => {
            out.push(if *number < 0.0 { b"-.inf" } else { b".inf" });
        }
        Value::Bool(_) | Value::Integer(_) | Value::Float(_) => {
            out.push(value.scalar_text().unwrap_or_default().as_bytes());
        }
        Value::String(text) => out.push(inline_text(text).as_bytes()),
        Value::Sensitive(_) => out.push(REDACTED.as_bytes()),
        Value::Symbol(name) => {
            out.push(b"!ruby/symbol ");
            item(out, 0, &Value::String(name.clone()));
        }
        Value::Binary(bytes) => {
            out.push(b"!!binary ");
            out.push(Zeroizing::new(BASE64_STANDARD.encode(bytes.expose())).as_bytes());
        }
        Value::List(items) => {
            out.push(b"[");
            for (position, value) in items.iter().enumerate() {
                item(out, position, value);
            }
            out.push(b"]");
        }
        Value::Map(map) => {
            out.push(b"{");
            for (position, (key, value)) in map.iter().enumerate() {
                item(out, position, key);
                out.push(b": ");
                item(out, 0, value);
            }
            out.push(b"}");
        }
    }
}
