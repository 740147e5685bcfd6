//! What can be told about a key without loading it.

use super::{Envelope, Fingerprint};

impl Envelope {
    /// The size of the smallest key that it is sealed for.
    pub(crate) fn key_bits(&self) -> Option<usize> {
        let sizes = self.recipients.iter().map(|it| it.wrapped_key.len() * 8);
        sizes.min()
    }
}

impl Fingerprint {
    /// That of a private key in PKCS#1 or unencrypted PKCS#8 form. Only its modulus, which is
    /// public, is read.
    pub(crate) fn of_private_der(der: &[u8]) -> Option<Self> {
        // In both forms the modulus is the first long integer after a version of 0.
        memchr::memmem::find_iter(der, &[2, 1, 0, 2]).find_map(|at| {
            let (length, rest) = match der.get(at + 4..)? {
                [0x81, low, rest @ ..] => (usize::from(*low), rest),
                [0x82, high, low, rest @ ..] => (u16::from_be_bytes([*high, *low]).into(), rest),
                _ => return None,
            };
            let modulus = rest.get(..length)?;
            let modulus = modulus.strip_prefix(&[0]).unwrap_or(modulus);
            Some(Self(openssl::sha::sha256(modulus)))
        })
    }
}
