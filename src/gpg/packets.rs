//! Reads who an OpenPGP message is for, with nothing decrypted (RFC 9580, sections 4 and 5.1).

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::base::lenient_base64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct KeyId(u64);

impl KeyId {
    /// Stands for a recipient that the sender chose not to name.
    pub(crate) const HIDDEN: Self = Self(0);
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016X}", self.0)
    }
}

impl FromStr for KeyId {
    type Err = std::num::ParseIntError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(hex, 16).map(Self)
    }
}

const SESSION_KEY: u8 = 1;
const PASSWORD_SESSION_KEY: u8 = 3;
const MARKER: u8 = 10;
const ENCRYPTED_DATA: [u8; 3] = [9, 18, 20];

/// None unless the message is whole, and encrypted to at least one public key.
pub(crate) fn addressees(message: &[u8]) -> Option<BTreeSet<KeyId>> {
    let packets = without_armor(message)?;
    let mut rest = &packets[..];
    let mut ids = BTreeSet::new();
    loop {
        match take_packet(&mut rest)? {
            (SESSION_KEY, [3, id @ ..]) => {
                ids.insert(KeyId(u64::from_be_bytes(*id.first_chunk()?)));
            }
            (SESSION_KEY, _) => {
                ids.insert(KeyId::HIDDEN);
            }
            (PASSWORD_SESSION_KEY | MARKER, _) => {}
            (tag, _) => return (ENCRYPTED_DATA.contains(&tag) && !ids.is_empty()).then_some(ids),
        }
    }
}

/// A message's packets. hiera-eyaml-gpg writes them in ASCII armor if gpg.conf says `armor`.
pub(super) fn without_armor(message: &[u8]) -> Option<Cow<'_, [u8]>> {
    let Some(armored) = message.strip_prefix(b"-----BEGIN PGP MESSAGE-----") else {
        return Some(message.into());
    };
    let body = armored.get(..memchr::memmem::find(armored, b"-----END PGP MESSAGE-----")?)?;
    // A header, such as `Comment: x`, has a colon. The checksum's line starts with `=`.
    let lines = body.split(|&byte| byte == b'\n');
    let base64 = lines.filter(|line| !line.contains(&b':') && !line.starts_with(b"="));
    Some(lenient_base64::decode(base64.flatten().copied()).into())
}

/// A packet's tag and its body, or the last piece of a body sent in pieces.
fn take_packet<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let number = |rest: &mut &[u8], bytes: usize| {
        let digits = rest.split_off(..bytes)?;
        Some(
            digits
                .iter()
                .fold(0, |sum, &byte| sum << 8 | usize::from(byte)),
        )
    };
    let first = *rest.split_off_first()?;
    let (tag, length) = match first >> 6 {
        0b10 if first & 3 == 3 => (first >> 2 & 0xF, rest.len()),
        0b10 => (first >> 2 & 0xF, number(rest, 1 << (first & 3))?),
        0b11 => loop {
            let length = match number(rest, 1)? {
                short @ ..192 => short,
                high @ ..224 => ((high - 192) << 8) + number(rest, 1)? + 192,
                255 => number(rest, 4)?,
                piece => {
                    rest.split_off(..1 << (piece & 0x1F))?;
                    continue;
                }
            };
            break (first & 0x3F, length);
        },
        _ => return None,
    };
    Some((tag, rest.split_off(..length)?))
}
