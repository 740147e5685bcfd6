//! Text that stands for a secret while no key opens it, or for something unknown.
//!
//! It goes through interpolation and merging just as the plaintext would, so the stand-ins left
//! in the answer are exactly the secrets that the node receives. `db://ENC[...]@h` becomes
//! `db://`, the stand-in numbered 0, and `@h`.

use indexmap::IndexSet;

use super::{Delivered, Found};
use crate::base::secret::Plaintext;
use crate::base::value::Value;

/// Unicode never gives these two a meaning, and YAML can't hold them unescaped.
pub(crate) const OPEN: char = '\u{FFFE}';
pub(crate) const CLOSE: char = '\u{FFFF}';

/// What comes before the number of a stand-in for unknown text. No change of case alters it.
pub(crate) const UNKNOWN: char = '?';
/// Likewise for a redacted secret, which stands for no text at all.
const REDACTED: char = '!';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece<'t> {
    Text(&'t str),
    /// With its number among the [`StandIns`].
    Secret(usize),
    Redacted(usize),
    Unknown,
}

#[derive(Debug, Default)]
pub(crate) struct StandIns(IndexSet<Delivered>);

pub(crate) fn is_in(text: &str) -> bool {
    !text.is_ascii() && text.contains(OPEN)
}

/// Text and stand-ins in turn. The first and the last are text, which may be empty.
pub(crate) fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut parts = text.split(OPEN);
    let first = parts.next().map(Piece::Text);
    first.into_iter().chain(parts.flat_map(|part| {
        let (inside, rest) = part.split_once(CLOSE).unwrap_or(("", part));
        let stand_in = match inside.strip_prefix(REDACTED) {
            Some(number) => number.parse().map(Piece::Redacted),
            None => inside.parse().map(Piece::Secret),
        };
        [stand_in.unwrap_or(Piece::Unknown), Piece::Text(rest)]
    }))
}

/// Marks for the secrets that are lost when a value with Sensitive parts becomes text.
pub(super) fn redactions(value: &Value) -> String {
    let mut marks = String::new();
    match value {
        Value::Sensitive(inner) => inner.visit_strings(&mut |text| {
            for piece in pieces(text) {
                if let Piece::Secret(number) = piece {
                    marks.push_str(&format!("{OPEN}{REDACTED}{number}{CLOSE}"));
                }
            }
        }),
        Value::List(items) => marks.extend(items.iter().map(redactions)),
        Value::Map(map) => marks.extend(map.values().map(redactions)),
        _ => {}
    }
    marks
}

impl StandIns {
    pub(crate) fn issue(&mut self, delivered: Delivered) -> String {
        let (number, _) = self.0.insert_full(delivered);
        format!("{OPEN}{number}{CLOSE}")
    }

    pub(crate) fn get(&self, number: usize) -> Option<&Delivered> {
        self.0.get_index(number)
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
        let mut out = Plaintext::default();
        for piece in pieces(text) {
            match piece {
                Piece::Text(text) => out.push(text.as_bytes()),
                Piece::Secret(number) if let Some(delivered) = self.get(number) => {
                    met.insert(delivered);
                    let (file, line) = (delivered.secret.file.name(), delivered.secret.line());
                    out.push(format!("<encrypted {file}:{line}>").as_bytes());
                }
                Piece::Redacted(_) => {}
                Piece::Secret(_) | Piece::Unknown => out.push(OPEN.to_string().as_bytes()),
            }
        }
        Value::from_bytes(out)
    }
}
