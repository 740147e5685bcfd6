//! The escapes of JSON, YAML and URLs, however often they were applied.
//!
//! `\n`, `\\n` and `%0A` all stand for a line feed, and `%2521` for `!`. An escape that only puts a
//! backslash before the character, such as `\"`, needs no decoding: a skeleton has no backslash.

use std::ops::Range;

/// Which kinds of escape to decode.
#[derive(Clone, Copy)]
pub(super) struct Kinds {
    pub(super) backslash: bool,
    pub(super) percent: bool,
}

impl Kinds {
    pub(super) const ALL: Self = Self {
        backslash: true,
        percent: true,
    };
}

pub(super) struct Escape {
    pub(super) range: Range<usize>,
    decoded: [u8; 4],
    length: usize,
}

impl Escape {
    pub(super) fn decoded(&self) -> &[u8] {
        self.decoded.get(..self.length).unwrap_or_default()
    }
}

enum Meaning {
    Byte(u8),
    Character(char),
}

/// `\n`, `\r` and `\t`.
pub(super) fn is_blank_escape(pair: [u8; 2]) -> bool {
    matches!(pair, [b'\\', b'n' | b'r' | b't'])
}

/// The escapes that start in part of a text.
pub(super) fn escapes(
    text: &[u8],
    part: Range<usize>,
    kinds: Kinds,
) -> impl Iterator<Item = Escape> {
    let mut at = part.start;
    std::iter::from_fn(move || {
        loop {
            let start = at + memchr::memchr2(b'\\', b'%', text.get(at..part.end)?)?;
            let (found, rest) = match text.get(start..)? {
                [b'%', rest @ ..] => (kinds.percent.then(|| percent(rest)).flatten(), rest),
                run => {
                    let rest = after_backslashes(run);
                    (kinds.backslash.then(|| backslash(rest)).flatten(), rest)
                }
            };
            let Some((meaning, rest)) = found else {
                at = text.len() - rest.len();
                continue;
            };
            at = text.len() - rest.len();
            let mut decoded = [0; 4];
            let length = match meaning {
                Meaning::Character(character) => character.encode_utf8(&mut decoded).len(),
                Meaning::Byte(byte) => {
                    decoded = [byte; 4];
                    1
                }
            };
            return Some(Escape {
                range: start..at,
                decoded,
                length,
            });
        }
    })
}

pub(super) fn decode(text: &[u8], kinds: Kinds) -> Vec<u8> {
    let (mut decoded, mut copied) = (Vec::with_capacity(text.len()), 0);
    for escape in escapes(text, 0..text.len(), kinds) {
        decoded.extend(text.get(copied..escape.range.start).unwrap_or_default());
        decoded.extend(escape.decoded());
        copied = escape.range.end;
    }
    decoded.extend(text.get(copied..).unwrap_or_default());
    decoded
}

fn after_backslashes(text: &[u8]) -> &[u8] {
    let run = text.iter().take_while(|&&byte| byte == b'\\').count();
    text.get(run..).unwrap_or_default()
}

/// `text` follows a `%`.
fn percent(text: &[u8]) -> Option<(Meaning, &[u8])> {
    let (mut code, mut rest) = hex(text, 2)?;
    while code == u32::from(b'%')
        && let Some(inner) = hex(rest, 2)
    {
        (code, rest) = inner;
    }
    Some((Meaning::Byte(u8::try_from(code).ok()?), rest))
}

/// `text` follows one or more backslashes.
fn backslash(text: &[u8]) -> Option<(Meaning, &[u8])> {
    let character = |(code, rest)| Some((Meaning::Character(char::from_u32(code)?), rest));
    let (letter, rest) = text.split_first()?;
    let code = match letter {
        b'n' => 0x0A,
        b'r' => 0x0D,
        b't' => 0x09,
        b'0' => 0x00,
        b'a' => 0x07,
        b'b' => 0x08,
        b'v' => 0x0B,
        b'f' => 0x0C,
        b'e' => 0x1B,
        b'N' => 0x85,
        b'_' => 0xA0,
        b'L' => 0x2028,
        b'P' => 0x2029,
        // YAML means a character by this, and Ruby a byte. The patterns have both forms.
        b'x' => {
            let (code, rest) = hex(rest, 2)?;
            return Some((Meaning::Byte(u8::try_from(code).ok()?), rest));
        }
        b'U' => return character(hex(rest, 8)?),
        b'u' => return character(utf16(rest)?),
        _ => return None,
    };
    character((code, rest))
}

/// `text` follows `\u`. JSON writes a character past U+FFFF as two such escapes.
fn utf16(text: &[u8]) -> Option<(u32, &[u8])> {
    let (high, rest) = hex(text, 4)?;
    if !(0xD800..0xDC00).contains(&high) {
        return Some((high, rest));
    }
    let (low, rest) = hex(after_backslashes(rest).strip_prefix(b"u")?, 4)?;
    let low = low.checked_sub(0xDC00)?;
    Some((0x10000 + ((high - 0xD800) << 10) + low, rest))
}

/// A wrapped line may break between the digits.
fn hex(mut text: &[u8], digits: usize) -> Option<(u32, &[u8])> {
    let mut code = 0;
    for _ in 0..digits {
        if let [b'\n' | b'\r', ..] = text {
            text = text.trim_ascii_start();
        }
        let (&digit, rest) = text.split_first()?;
        code = code << 4 | char::from(digit).to_digit(16)?;
        text = rest;
    }
    Some((code, text))
}
