//! Base64 as Ruby decodes it.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

const ENGINE: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A table, since comparisons on random base64 defeat the processor's branch prediction.
static DIGITS: [bool; 256] = {
    let (mut table, mut at) = ([false; 256], 0);
    while at < table.len() {
        let byte = at as u8;
        table[at] = byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
        at += 1;
    }
    table
};

#[inline]
pub(crate) fn is_digit(byte: u8) -> bool {
    DIGITS[usize::from(byte)]
}

/// It has no branch and no table, so the compiler tests the whole block at once.
#[inline]
pub(crate) fn are_digits(block: &[u8; 16]) -> bool {
    let is_digit = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'/') < 11) | (byte == b'+')
    };
    block.iter().fold(true, |all, &byte| all & is_digit(byte))
}

/// How many digits a text starts with.
pub(crate) fn digits_at_start(text: &[u8]) -> usize {
    let blocks = text.as_chunks().0.iter();
    let whole = 16 * blocks.take_while(|block| are_digits(block)).count();
    let rest = text.iter().skip(whole);
    whole + rest.take_while(|&&byte| is_digit(byte)).count()
}

/// As [`decode`], and faster where the text is nothing but base64.
pub(crate) fn decode_slice(text: &[u8]) -> Vec<u8> {
    ENGINE
        .decode(text)
        .unwrap_or_else(|_| decode(text.iter().copied()))
}

/// Never fails: other characters are skipped, and padding, which is optional, ends the data.
pub(crate) fn decode(text: impl Iterator<Item = u8>) -> Vec<u8> {
    let mut digits = Vec::with_capacity(text.size_hint().0);
    for byte in text {
        if is_digit(byte) {
            digits.push(byte);
        } else if byte == b'=' && digits.len() % 4 >= 2 {
            break;
        }
    }
    if digits.len() % 4 == 1 {
        digits.pop();
    }
    ENGINE.decode(digits).unwrap_or_default()
}
