//! Every ciphertext in a file, with the best name that can be given to its place.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::base::lenient_base64;
use crate::base::limits;
use crate::base::source::{Source, Span};
use crate::token::{self, Ciphertext, Damage, FlawKind, Place, SecretFile, Tag};
use crate::yaml::{KeyPath, Segment};

/// A shorter value in clear, such as `true` or `admin`, can equal another by chance.
pub(super) const TELLING_LENGTH: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Sighting {
    pub(super) ciphertext: Ciphertext,
    pub(super) span: Span,
    pub(super) line: usize,
    pub(super) key: Option<KeyPath>,
    pub(super) is_in_comment: bool,
}

/// Whether a file could have any, at much less than the cost of finding them.
pub(super) fn may_hold_secrets(source: &Source) -> bool {
    let scan = token::scan(source.bytes());
    let has_binary = || memchr::memmem::find(source.bytes(), b"!binary").is_some();
    !scan.tokens.is_empty()
        || scan.damaged.iter().any(|bad| bad.damage == Damage::Broken)
        || has_binary()
}

/// Whether a file has a real ciphertext, and not just an example of one.
pub(super) fn holds_secrets(source: &Source) -> bool {
    let tokens = token::scan(source.bytes()).tokens;
    tokens
        .iter()
        .any(|token| is_real(&token.ciphertext(source.bytes())))
}

/// No method makes anything as short as the examples in comments and manuals.
pub(super) fn is_real(ciphertext: &Ciphertext) -> bool {
    const SHORTEST: usize = 32;
    ciphertext.bytes.len() >= SHORTEST
}

/// In the order of the text. It includes what a thief could still use: tokens hidden in
/// `!!binary` values, and the base64 of damaged ones.
pub(super) fn sightings(source: &Source, secret_file: &SecretFile) -> Vec<Sighting> {
    let whole = secret_file.secrets.iter().map(|secret| {
        (
            secret.token.span,
            &secret.place,
            secret.token.ciphertext(source.bytes()),
        )
    });
    let mut found = Vec::from_iter(whole);
    for flaw in &secret_file.flaws {
        let values = match flaw.kind {
            FlawKind::Damaged(Damage::Placeholder) => Vec::new(),
            FlawKind::Damaged(Damage::Broken) => vec![salvage(source.slice(flaw.span))],
            FlawKind::Hidden(_) => hidden_in(secret_file, &flaw.place).unwrap_or_default(),
        };
        found.extend(
            values
                .into_iter()
                .map(|value| (flaw.span, &flaw.place, value)),
        );
    }
    found.sort_by_key(|(span, ..)| *span);

    let mut outline = Outline::new(source);
    let sighting = |(span, place, ciphertext): (Span, &Place, Ciphertext)| Sighting {
        ciphertext,
        span,
        line: source.line(span.start),
        key: match place {
            Place::Text => outline.key_at(span.start),
            _ => place
                .key()
                .filter(|key| !key.segments().is_empty())
                .cloned(),
        },
        is_in_comment: *place == Place::Comment,
    };
    found.into_iter().map(sighting).collect()
}

fn salvage(damaged: &[u8]) -> Ciphertext {
    let head = memchr::memchr(b',', damaged).or(memchr::memchr(b'[', damaged));
    let body = damaged.iter().skip(head.unwrap_or(0));
    Ciphertext::new(Tag::Pkcs7, lenient_base64::decode(body.copied()))
}

fn hidden_in(secret_file: &SecretFile, place: &Place) -> Option<Vec<Ciphertext>> {
    let Place::Value { node, .. } = place else {
        return None;
    };
    let value = secret_file.document.as_ref().ok()?.value(*node);
    let text = value.as_str()?;
    let tokens = token::served(text)?.into_iter();
    Some(
        tokens
            .map(|token| token.ciphertext(text.as_bytes()))
            .collect(),
    )
}

/// Follows `key:` lines by their indentation, in a file that does not parse.
struct Outline<'a> {
    source: &'a Source,
    read: usize,
    /// Each enclosing line's indentation and key; None for an item of a list.
    open: Vec<(usize, Option<String>)>,
}

static KEY_LINE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)^([ \t]*)(?:-|([\w:./-]{1,200}):)(?:\s|$)").ok());

impl<'a> Outline<'a> {
    fn new(source: &'a Source) -> Self {
        Self {
            source,
            read: 0,
            open: Vec::new(),
        }
    }

    /// Offsets must come in order.
    fn key_at(&mut self, offset: usize) -> Option<KeyPath> {
        while self.read <= offset {
            let span = self.source.line_span(self.read);
            self.read = span.end.max(self.read + 1);
            self.take(self.source.slice(span));
        }
        let keys = self
            .open
            .iter()
            .map(|(_, key)| key.clone().map(Segment::Key));
        keys.collect::<Option<KeyPath>>()
            .filter(|_| !self.open.is_empty())
    }

    fn take(&mut self, line: &[u8]) {
        let Some(parts) = KEY_LINE.as_ref().and_then(|pattern| pattern.captures(line)) else {
            if line.first().is_some_and(u8::is_ascii_alphanumeric) {
                self.open.clear();
            }
            return;
        };
        let indentation = parts.get(1).map_or(0, |spaces| spaces.len());
        let key = parts
            .get(2)
            .map(|key| String::from_utf8_lossy(key.as_bytes()).into());
        self.open.retain(|(outer, _)| *outer < indentation);
        if self.open.len() < limits::DEPTH {
            self.open.push((indentation, key));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_named_by_indentation_where_the_yaml_is_broken() {
        let text = "db:\n\tuser: x\n\tpass: >\n\t\tENC[AAAA]\n# ENC[AAAA]\nlist:\n- ENC[AAAA]\nb: ENC[AAAA]\nTEXT=ENC[AAAA]";
        let source = Source::new("f", text.into());
        let found = sightings(&source, &SecretFile::of(&source));
        let keys = found
            .iter()
            .map(|seen| seen.key.as_ref().map_or("-".into(), KeyPath::to_string));
        assert_eq!(Vec::from_iter(keys), ["db.pass", "-", "-", "b", "-"]);
    }
}
