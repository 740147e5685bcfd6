//! Reads a token's text through whatever YAML spelling surrounds it.

use crate::base::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    /// A character, written as it is or as an escape.
    Character(u8),
    /// White space, written as it is or as an escape.
    Gap,
    /// A backslash that ends a line, with the next line's indentation.
    Join,
}

impl Unit {
    pub(super) fn character(self) -> Option<u8> {
        match self {
            Self::Character(byte) => Some(byte),
            Self::Gap | Self::Join => None,
        }
    }
}

pub(super) fn units(text: &[u8]) -> impl Iterator<Item = (Unit, Span)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (unit, length) = first(text.get(at..)?)?;
        at += length;
        Some((unit, Span::new(at - length, at)))
    })
}

/// The first unit of the text, and its length.
#[inline]
pub(super) fn first(text: &[u8]) -> Option<(Unit, usize)> {
    let classify = |byte: u8| match byte {
        b' ' | b'\t' | b'\n' | b'\r' => Unit::Gap,
        _ => Unit::Character(byte),
    };
    Some(match text {
        [] => return None,
        [b'\\', b'\r', b'\n', rest @ ..] => (Unit::Join, 3 + indentation(rest)),
        [b'\\', b'\n' | b'\r', rest @ ..] => (Unit::Join, 2 + indentation(rest)),
        [b'\\', b'n' | b'r' | b't' | b' ', ..] => (Unit::Gap, 2),
        [b'\\', b'/', ..] => (Unit::Character(b'/'), 2),
        [b'\\', rest @ ..] => match hex_escape(rest) {
            Some((byte, length)) => (classify(byte), length + 1),
            None => (Unit::Character(b'\\'), 1),
        },
        // YAML counts these as line breaks too.
        [0xC2, 0x85, ..] => (Unit::Gap, 2),
        [byte, ..] => (classify(*byte), 1),
    })
}

fn indentation(text: &[u8]) -> usize {
    text.iter().take_while(|byte| b" \t".contains(byte)).count()
}

fn hex_escape(text: &[u8]) -> Option<(u8, usize)> {
    let count = match text.first()? {
        b'x' => 2,
        b'u' => 4,
        b'U' => 8,
        _ => return None,
    };
    let digits = str::from_utf8(text.get(1..=count)?).ok()?;
    Some((u8::from_str_radix(digits, 16).ok()?, count + 1))
}
