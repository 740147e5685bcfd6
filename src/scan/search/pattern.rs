//! The forms in which one secret is sought.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use memchr::memmem;

use super::escape::{Kinds, decode};
use super::squeeze::is_kept;
use crate::base::secret::Plaintext;
use crate::hiera::interpolations;

pub(super) struct Pattern {
    /// The number of its secret.
    pub(super) secret: usize,
    pub(super) skeleton: Plaintext,
    form: Form,
}

enum Form {
    Text(Plaintext),
    /// The skeleton has the digits that the secret fixes. Those on either side hold a few more of
    /// its bits.
    Base64 {
        before: Bits,
        after: Bits,
    },
}

/// Some of the six bits of a base64 digit.
#[derive(Clone, Copy, Default)]
struct Bits {
    mask: u8,
    value: u8,
}

impl Pattern {
    pub(super) fn all(secret: usize, plaintext: &[u8]) -> Vec<Self> {
        let mut whole = vec![plaintext.to_vec()];
        if let Ok(text) = str::from_utf8(plaintext) {
            whole.extend(as_delivered(text));
            // Base64 or a URL may wrap a JSON or YAML document that holds the secret.
            whole.extend(in_json(text));
            whole.push(text.replace('\'', "''").into());
        }
        whole.sort();
        whole.dedup();

        let mut texts = Vec::from_iter(private_key_line(plaintext));
        for text in &whole {
            let in_form = text.iter().map(|&it| if it == b' ' { b'+' } else { it });
            texts.extend([text.clone(), in_form.collect()]);
            texts.extend(latin1(text));
        }
        // The secret may itself hold what looks like an escape, which is decoded with the rest.
        for text in texts.clone() {
            for (backslash, percent) in [(true, false), (false, true), (true, true)] {
                texts.push(decode(&text, Kinds { backslash, percent }));
            }
        }
        texts.sort();
        texts.dedup();

        let of_text = |text: Vec<u8>| Self {
            secret,
            skeleton: Vec::from_iter(text.iter().copied().filter(|&byte| is_kept(byte))).into(),
            form: Form::Text(text.into()),
        };
        let mut patterns = Vec::from_iter(texts.into_iter().map(of_text));
        for text in &whole {
            patterns.extend((0..3).flat_map(|offset| Self::in_base64(secret, text, offset)));
        }
        patterns
    }

    /// For a secret that starts `offset` bytes into one of base64's groups of three.
    fn in_base64(secret: usize, text: &[u8], offset: usize) -> Vec<Self> {
        let padded = [&vec![0; offset], text].concat();
        let (start, end) = (offset * 8, padded.len() * 8);
        let mut alphabets = vec![
            BASE64_STANDARD_NO_PAD.encode(&padded),
            BASE64_URL_SAFE_NO_PAD.encode(&padded),
        ];
        alphabets.dedup();
        let pattern = |digits: String| {
            let bits = |at: usize, mask: u8| {
                let digit = digits.as_bytes().get(at).copied().and_then(digit_value);
                digit.map_or_else(Bits::default, |digit| Bits {
                    mask,
                    value: digit & mask,
                })
            };
            let before = bits(start / 6, (1 << ((6 - start % 6) % 6)) - 1);
            let after = bits(end / 6, 0x3F & !(0x3F >> (end % 6)));
            let fixed = digits.as_bytes().get(start.div_ceil(6)..end / 6)?;
            Some(Self {
                secret,
                skeleton: fixed.into(),
                form: Form::Base64 { before, after },
            })
        };
        alphabets.into_iter().filter_map(pattern).collect()
    }

    pub(super) fn is_base64(&self) -> bool {
        matches!(self.form, Form::Base64 { .. })
    }

    /// Whether `found`, which has this pattern's skeleton, is the pattern and no mere look-alike,
    /// as `change me` is of `changeme`. `sides` are its neighbours in the text's skeleton.
    pub(super) fn confirms(&self, found: &[u8], sides: [Option<u8>; 2]) -> bool {
        match &self.form {
            Form::Base64 { before, after } => {
                let [previous, next] = sides;
                before.fit(previous) && after.fit(next)
            }
            Form::Text(text) => gaps(text.expose())
                .zip(gaps(found))
                .all(|(wanted, found)| gap_fits(wanted, found)),
        }
    }
}

impl Bits {
    /// A text that was cut off here still gives the rest of the secret away.
    fn fit(self, digit: Option<u8>) -> bool {
        let digit = digit.and_then(digit_value);
        digit.is_none_or(|digit| digit & self.mask == self.value)
    }
}

fn digit_value(digit: u8) -> Option<u8> {
    match digit {
        b'A'..=b'Z' => Some(digit - b'A'),
        b'a'..=b'z' => Some(digit - b'a' + 26),
        b'0'..=b'9' => Some(digit - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    }
}

/// What lies between each kept byte and the next.
fn gaps(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut gaps = text.split(|&byte| is_kept(byte));
    gaps.next();
    gaps.next_back();
    gaps
}

/// Quoting may add to what the secret has at some place, and a line may break anywhere.
fn gap_fits(wanted: &[u8], found: &[u8]) -> bool {
    if wanted.is_empty() {
        return found.iter().any(|byte| b"\r\n".contains(byte))
            || found.iter().all(|byte| b"\\\0".contains(byte));
    }
    wanted.iter().all(|byte| match byte.is_ascii_whitespace() {
        true => found.iter().any(u8::is_ascii_whitespace),
        false => found.contains(byte),
    })
}

/// Puppet interpolates a decrypted text. Where that needs the node, a long fixed part stands for it.
fn as_delivered(text: &str) -> Option<Vec<u8>> {
    const LONG: usize = 16;
    let mut parts = vec![String::new()];
    let mut copied = 0;
    for (span, inside) in interpolations(text) {
        let part = parts.last_mut()?;
        part.push_str(text.get(copied..span.start)?);
        copied = span.end;
        let literal = inside.trim().strip_prefix("literal(");
        match literal.and_then(|rest| rest.strip_suffix(')')) {
            Some(quoted) => part.push_str(quoted.trim_matches(['\'', '"'])),
            None if inside.trim().is_empty() => {}
            None => parts.push(String::new()),
        }
    }
    parts.last_mut()?.push_str(text.get(copied..)?);
    let is_whole = parts.len() == 1;
    let longest = parts.into_iter().max_by_key(String::len)?;
    (is_whole || longest.len() >= LONG).then(|| longest.into())
}

fn in_json(text: &str) -> Option<Vec<u8>> {
    let quoted = serde_json::to_string(text).ok()?;
    Some(quoted.strip_prefix('"')?.strip_suffix('"')?.into())
}

/// YAML writes `é` as `\xE9`, and a Windows log as that byte.
fn latin1(text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for character in str::from_utf8(text).ok()?.chars() {
        match u8::try_from(character) {
            Ok(byte) => bytes.push(byte),
            Err(_) => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Some(bytes)
}

/// A log puts a time or a `+` before each line of a key, so its last full line stands for it.
fn private_key_line(text: &[u8]) -> Option<Vec<u8>> {
    const FULL: usize = 64;
    let start = memmem::find(text, b"PRIVATE KEY")?;
    let lines = text.get(start..)?.split(|&byte| byte == b'\n').skip(1);
    let body = lines
        .map(<[u8]>::trim_ascii)
        .take_while(|line| !line.starts_with(b"-----"));
    body.filter(|line| line.len() >= FULL).last().map(Vec::from)
}
