//! Text that stands for a secret while no key opens it.
//!
//! It goes through interpolation, merging and redaction just as the plaintext would, so the
//! stand-ins left in the answer are exactly the secrets that the node receives.

use indexmap::IndexSet;

use super::{Delivered, Found};
use crate::base::secret::Plaintext;
use crate::base::value::Value;

/// Unicode never gives these two a meaning, and YAML can't hold them unescaped.
const OPEN: char = '\u{FFFE}';
const CLOSE: char = '\u{FFFF}';

#[derive(Default)]
pub(super) struct StandIns(IndexSet<Delivered>);

pub(super) fn is_in(text: &str) -> bool {
    text.contains(OPEN)
}

impl StandIns {
    pub(super) fn issue(&mut self, delivered: Delivered) -> Plaintext {
        let (number, _) = self.0.insert_full(delivered);
        format!("{OPEN}{number}{CLOSE}").into_bytes().into()
    }

    /// Lists the secrets in an answer, and writes each as `<encrypted FILE:LINE>`.
    pub(super) fn reveal(&self, mut value: Value) -> Found {
        let mut secrets = IndexSet::new();
        if !self.0.is_empty() {
            value = self.describe(value, &mut secrets);
        }
        let secrets = secrets.into_iter().cloned().collect();
        Found { value, secrets }
    }

    fn describe<'s>(&'s self, value: Value, met: &mut IndexSet<&'s Delivered>) -> Value {
        match value {
            Value::String(text) if is_in(&text) => self.describe_text(&text, met),
            Value::List(items) => {
                Value::List(items.into_iter().map(|it| self.describe(it, met)).collect())
            }
            Value::Map(map) => {
                let entries = map.into_iter();
                let entries = entries.map(|(k, v)| (self.describe(k, met), self.describe(v, met)));
                Value::Map(entries.collect())
            }
            Value::Sensitive(inner) => Value::Sensitive(Box::new(self.describe(*inner, met))),
            other => other,
        }
    }

    fn describe_text<'s>(&'s self, text: &str, met: &mut IndexSet<&'s Delivered>) -> Value {
        let mut pieces = text.split(OPEN);
        let mut out = Plaintext::from(pieces.next().unwrap_or_default().as_bytes());
        for piece in pieces {
            let issued = piece
                .split_once(CLOSE)
                .and_then(|(number, rest)| Some((self.0.get_index(number.parse().ok()?)?, rest)));
            let (shown, rest) = match issued {
                Some((delivered, rest)) => {
                    met.insert(delivered);
                    let (file, line) = (delivered.secret.file.name(), delivered.secret.line());
                    (format!("<encrypted {file}:{line}>"), rest)
                }
                None => (OPEN.to_string(), piece),
            };
            out.push(shown.as_bytes());
            out.push(rest.as_bytes());
        }
        Value::from_bytes(out)
    }
}
