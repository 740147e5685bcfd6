//! Opens envelopes, and always knows a wrong key for one.
//!
//! OpenSSL's own calls hide bad RSA padding, so about 1 value in 250 "decrypts" to noise under
//! a wrong key. We use raw RSA and check the padding ourselves.

use openssl::pkey::{PKey, Private};
use openssl::rsa::{Padding, Rsa};
use openssl::symm::{Crypter, Mode};
use zeroize::Zeroizing;

use super::envelope::Recipient;
use super::{CryptoError, Envelope, KeyError, OpenError, PublicKey};
use super::{check_size, contains, normalise};
use crate::base::secret::Plaintext;
use crate::method::{Fingerprint, Permit};

/// OpenSSL wipes the numbers when it frees them.
pub(crate) struct PrivateKey {
    pub(super) rsa: Rsa<Private>,
    modulus: Vec<u8>,
    fingerprint: Fingerprint,
}

impl PrivateKey {
    /// Reads PKCS#1 or PKCS#8, as PEM or DER. `ask` is called if the key has a passphrase.
    pub(crate) fn parse(
        stored: &[u8],
        ask: impl FnOnce() -> Option<Plaintext>,
    ) -> Result<Self, KeyError> {
        Self::decode(stored, ask).map_err(KeyError::unless_openssl_is_at_fault)
    }

    fn decode(stored: &[u8], ask: impl FnOnce() -> Option<Plaintext>) -> Result<Self, KeyError> {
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
        let modulus = rsa.n().to_vec();
        let fingerprint = Fingerprint::of_modulus(&modulus);
        Ok(Self {
            rsa,
            modulus,
            fingerprint,
        })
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
    pub(crate) fn open(&self, envelope: &Envelope, _: &Permit) -> Result<Plaintext, OpenError> {
        self.decrypt(envelope)
    }

    pub(super) fn decrypt(&self, envelope: &Envelope) -> Result<Plaintext, OpenError> {
        for recipient in &envelope.recipients {
            if let Some(key) = self.unwrap_key(recipient, envelope.key_length())? {
                return decrypt_content(envelope, &key);
            }
        }
        Err(OpenError::WrongKey)
    }

    /// The block must be `00 02`, filler with no zero, `00`, and a key of the cipher's length.
    /// A wrong key passes about once in 2^24 tries, and then has CBC's padding still to pass.
    fn unwrap_key(
        &self,
        recipient: &Recipient,
        key_length: usize,
    ) -> Result<Option<Plaintext>, CryptoError> {
        const SHORTEST_FILLER: usize = 8;
        // Raw RSA takes any number below the modulus, so after this a failure is OpenSSL's own.
        if !recipient.fits(&self.modulus) {
            return Ok(None);
        }
        let mut block = Zeroizing::new(vec![0; self.modulus.len()]);
        self.rsa
            .private_decrypt(&recipient.wrapped_key, &mut block, Padding::NONE)?;
        let (padding, key) = block.split_at(block.len().saturating_sub(key_length));
        let [first, kind, filler @ .., separator] = padding else {
            return Ok(None);
        };
        // No early exit, so that the time taken does not say which test failed.
        let zeros = filler
            .iter()
            .fold(0, |zeros, &byte| zeros | u8::from(byte == 0));
        let faults = first | (kind ^ 2) | separator | zeros;
        Ok((faults == 0 && filler.len() >= SHORTEST_FILLER).then(|| key.into()))
    }
}

fn decrypt_content(envelope: &Envelope, key: &Plaintext) -> Result<Plaintext, OpenError> {
    const DAMAGED: OpenError =
        OpenError::Malformed("the key fits, but the content does not decrypt");
    let cipher = envelope.cipher;
    let key = Zeroizing::new(
        key.expose()
            .repeat(cipher.key_len() / envelope.key_length()),
    );
    let mut buffer = Zeroizing::new(vec![0; envelope.content.len() + cipher.block_size()]);
    let mut crypter =
        Crypter::new(cipher, Mode::Decrypt, &key, Some(&envelope.iv)).map_err(CryptoError::from)?;
    let most = crypter
        .update(&envelope.content, &mut buffer)
        .map_err(CryptoError::from)?;
    let rest = crypter.finalize(&mut buffer[most..]).or(Err(DAMAGED))?;
    Ok(buffer[..most + rest].into())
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
            Some(Self::of_modulus(modulus))
        })
    }
}
