//! Makes a key pair whose certificate has a name, so that each ciphertext names its key.

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::x509::{X509, X509Name};

use super::{CryptoError, Fingerprint, PrivateKey};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::base::secret::Plaintext;

const LIFETIME_DAYS: u32 = 50 * 365;

/// Checked choices for a new pair.
pub(crate) struct Recipe {
    bits: u32,
    subject: X509Name,
    digest: MessageDigest,
}

/// Both halves as PEM, in the forms that hiera-eyaml writes.
pub(crate) struct NewPair {
    pub(crate) private: Plaintext,
    pub(crate) certificate: Vec<u8>,
}

impl Recipe {
    pub(crate) const DEFAULT_BITS: u32 = 2048;

    pub(crate) fn new(
        bits: u32,
        subject: Option<&str>,
        digest: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        if !(512..=limits::KEY_BITS).contains(&bits) {
            return Err(Diagnostic::new(format!(
                "the key size must be from 512 to the limit of {} bits",
                limits::KEY_BITS
            )));
        }
        // "/" was hiera-eyaml's way to ask for no name, which newer Java libraries refuse.
        let subject = subject.filter(|subject| !matches!(subject.trim(), "" | "/"));
        let digest = digest.filter(|name| !name.contains('\0'));
        Ok(Self {
            bits,
            subject: parse_name(subject.unwrap_or("/CN=eyaml")).ok_or_else(|| {
                Diagnostic::new("the subject is not a valid name")
                    .help("write it as /O=Example/CN=eyaml")
            })?,
            digest: MessageDigest::from_name(digest.unwrap_or("SHA256")).ok_or_else(|| {
                Diagnostic::new("the digest is unknown").help("use SHA256, SHA384 or SHA512")
            })?,
        })
    }

    pub(crate) fn generate(&self) -> Result<NewPair, CryptoError> {
        Ok(self.build(Rsa::generate(self.bits)?)?)
    }

    /// Completes a pair that has only its private half.
    pub(crate) fn certify(&self, key: &PrivateKey) -> Result<Vec<u8>, CryptoError> {
        Ok(self.build(key.rsa.clone())?.certificate)
    }

    fn build(&self, rsa: Rsa<Private>) -> Result<NewPair, ErrorStack> {
        let private = rsa.private_key_to_pem()?.into();
        let mut serial = Fingerprint::of_modulus(&rsa.n().to_vec()).0;
        // Positive, and always of one length.
        serial[0] = serial[0] & 0x7F | 0x40;
        let key = PKey::from_rsa(rsa)?;

        let mut builder = X509::builder()?;
        builder.set_version(2)?;
        builder.set_serial_number(&*BigNum::from_slice(&serial[..12])?.to_asn1_integer()?)?;
        builder.set_subject_name(&self.subject)?;
        builder.set_issuer_name(&self.subject)?;
        builder.set_not_before(&*Asn1Time::days_from_now(0)?)?;
        builder.set_not_after(&*Asn1Time::days_from_now(LIFETIME_DAYS)?)?;
        builder.set_pubkey(&key)?;
        builder.sign(&key, self.digest)?;
        let certificate = builder.build().to_pem()?;
        Ok(NewPair {
            private,
            certificate,
        })
    }
}

/// `/O=a/CN=b` or `O=a, CN=b`.
fn parse_name(text: &str) -> Option<X509Name> {
    let separator = if text.starts_with('/') { '/' } else { ',' };
    let mut name = X509Name::builder().ok()?;
    for part in text.split(separator).filter(|part| !part.trim().is_empty()) {
        let (field, value) = part.split_once('=').filter(|_| !part.contains('\0'))?;
        name.append_entry_by_text(field.trim(), value.trim()).ok()?;
    }
    Some(name.build())
}
