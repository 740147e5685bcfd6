//! Opens envelopes, and always knows a wrong key for one.
//!
//! OpenSSL's own calls hide bad RSA padding, so about 1 value in 250 "decrypts" to noise under
//! a wrong key. We use raw RSA and check the padding ourselves.

use openssl::pkey::{PKey, Private};
use openssl::rsa::{Padding, Rsa};
use openssl::symm::{Crypter, Mode};
use zeroize::Zeroizing;

use super::{
    Envelope, Fingerprint, KeyError, OpenError, PublicKey, check_size, contains, normalise,
};
use crate::base::secret::Plaintext;

/// OpenSSL wipes the numbers when it frees them.
pub(crate) struct PrivateKey {
    pub(super) rsa: Rsa<Private>,
    fingerprint: Fingerprint,
}

impl PrivateKey {
    /// Reads PKCS#1 or PKCS#8, as PEM or DER. `ask` is called if the key has a passphrase.
    pub(crate) fn parse(
        stored: &[u8],
        ask: impl FnOnce() -> Option<Plaintext>,
    ) -> Result<Self, KeyError> {
        if stored.trim_ascii().is_empty() {
            return Err(KeyError::Empty);
        }
        let normal = normalise(stored);
        let bytes = normal.expose();
        let (mut ask, mut passphrase) = (Some(ask), None::<Plaintext>);
        let mut supply = |buffer: &mut [u8]| {
            // OpenSSL may call once for each format that it tries.
            if let Some(ask) = ask.take() {
                passphrase = ask();
            }
            let given = passphrase.as_ref().map_or(&[][..], Plaintext::expose);
            let length = given.len().min(buffer.len());
            buffer[..length].copy_from_slice(&given[..length]);
            Ok(length)
        };
        let parsed = if contains(bytes, "-----BEGIN ") {
            PKey::private_key_from_pem_callback(bytes, &mut supply)
        } else {
            PKey::private_key_from_der(bytes)
                .or_else(|_| PKey::private_key_from_pkcs8_callback(bytes, &mut supply))
        };
        let key = parsed.map_err(|_| match (ask, passphrase) {
            (None, None) => KeyError::NeedsPassphrase,
            (None, Some(_)) => KeyError::WrongPassphrase,
            _ if PublicKey::parse(stored).is_ok() => KeyError::PublicAsPrivate,
            _ => KeyError::Unreadable,
        })?;
        check_size(&key)?;
        let rsa = key.rsa().or(Err(KeyError::NotRsa))?;
        let fingerprint = Fingerprint::of(&rsa);
        Ok(Self { rsa, fingerprint })
    }

    /// Equal to that of the matching public key.
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// The matching public key, with no certificate.
    pub(crate) fn public_half(&self) -> Option<PublicKey> {
        PublicKey::parse(&self.rsa.public_key_to_der().ok()?).ok()
    }

    /// Costs one RSA operation for each recipient.
    pub(crate) fn open(&self, envelope: &Envelope) -> Result<Plaintext, OpenError> {
        let key_length = envelope.cipher.key_len();
        let mut recipients = envelope.recipients.iter();
        let key = recipients
            .find_map(|recipient| self.unwrap_key(&recipient.wrapped_key, key_length))
            .ok_or(OpenError::WrongKey)?;

        let mut buffer = Zeroizing::new(vec![
            0;
            envelope.content.len() + envelope.cipher.block_size()
        ]);
        let length = Crypter::new(envelope.cipher, Mode::Decrypt, &key, Some(&envelope.iv))
            .and_then(|mut crypter| {
                let most = crypter.update(&envelope.content, &mut buffer)?;
                Ok(most + crypter.finalize(&mut buffer[most..])?)
            })
            .or(Err(OpenError::Malformed(
                "the key fits, but the content does not decrypt",
            )))?;
        Ok(buffer[..length].into())
    }

    /// The block must be `00 02`, filler with no zero, `00`, and a key of the cipher's length.
    /// A wrong key passes about once in 2^24 tries, and then has CBC's padding still to pass.
    fn unwrap_key(&self, wrapped: &[u8], key_length: usize) -> Option<Zeroizing<Vec<u8>>> {
        const SHORTEST_FILLER: usize = 8;
        let size = self.rsa.size() as usize;
        // Some libraries drop a leading zero byte, which OpenSSL accepts.
        if wrapped.len() > size || wrapped.len() + 4 < size {
            return None;
        }
        let mut block = Zeroizing::new(vec![0; size]);
        self.rsa
            .private_decrypt(wrapped, &mut block, Padding::NONE)
            .ok()?;
        let (padding, key) = block.split_at(size.checked_sub(key_length)?);
        let [first, kind, filler @ .., separator] = padding else {
            return None;
        };
        // No early exit, so that the time taken does not say which test failed.
        let zeros = filler
            .iter()
            .fold(0, |zeros, &byte| zeros | u8::from(byte == 0));
        let faults = first | (kind ^ 2) | separator | zeros;
        (faults == 0 && filler.len() >= SHORTEST_FILLER).then(|| Zeroizing::new(key.to_vec()))
    }
}
