//! Seals envelopes, and tells whether one is addressed to this key.

use std::sync::OnceLock;

use openssl::asn1::Asn1Integer;
use openssl::bn::BigNum;
use openssl::error::ErrorStack;
use openssl::pkcs7::{Pkcs7, Pkcs7Flags};
use openssl::pkey::{PKey, Public};
use openssl::rsa::Rsa;
use openssl::stack::Stack;
use openssl::symm::Cipher;
use openssl::x509::X509;

use super::envelope::RecipientName;
use super::{CryptoError, Envelope, KeyError, check_size, contains, normalise};
use crate::base::secret::Plaintext;
use crate::method::{Addressing, Fingerprint};

pub(crate) struct PublicKey {
    /// One certificate, in the shape that OpenSSL takes.
    recipients: Stack<X509>,
    is_bare: bool,
    modulus: Vec<u8>,
    bits: u32,
    fingerprint: Fingerprint,
    name: OnceLock<Option<RecipientName>>,
}

impl PublicKey {
    /// Reads a certificate or a bare public key, as PEM or DER.
    pub(crate) fn parse(stored: &[u8]) -> Result<Self, KeyError> {
        Self::decode(stored).map_err(KeyError::unless_openssl_is_at_fault)
    }

    fn decode(stored: &[u8]) -> Result<Self, KeyError> {
        if stored.trim_ascii().is_empty() {
            return Err(KeyError::Empty);
        }
        let normal = normalise(stored);
        let bytes = normal.expose();
        let bare = if contains(bytes, "CERTIFICATE-----") {
            let certificate = X509::from_pem(bytes).or(Err(KeyError::Unreadable))?;
            return Self::new(certificate, false);
        } else if contains(bytes, "PRIVATE KEY-----") {
            return Err(KeyError::PrivateAsPublic);
        } else if contains(bytes, "BEGIN RSA PUBLIC KEY") {
            Rsa::public_key_from_pem_pkcs1(bytes).and_then(PKey::from_rsa)
        } else if contains(bytes, "BEGIN PUBLIC KEY") {
            PKey::public_key_from_pem(bytes)
        } else if let Ok(certificate) = X509::from_der(bytes) {
            return Self::new(certificate, false);
        } else if PKey::private_key_from_der(bytes).is_ok() {
            return Err(KeyError::PrivateAsPublic);
        } else {
            PKey::public_key_from_der(bytes)
        };
        let certificate = bare.and_then(|key| nameless_certificate(&key));
        Self::new(certificate.or(Err(KeyError::Unreadable))?, true)
    }

    fn new(certificate: X509, is_bare: bool) -> Result<Self, KeyError> {
        let key = certificate.public_key().or(Err(KeyError::Unreadable))?;
        check_size(&key)?;
        let rsa = key.rsa().or(Err(KeyError::NotRsa))?;
        let mut recipients = Stack::new().or(Err(KeyError::Unreadable))?;
        recipients.push(certificate).or(Err(KeyError::Unreadable))?;
        Ok(Self {
            recipients,
            is_bare,
            modulus: rsa.n().to_vec(),
            bits: key.bits(),
            fingerprint: Fingerprint::of_modulus(&rsa.n().to_vec()),
            name: OnceLock::new(),
        })
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    pub(crate) fn bits(&self) -> u32 {
        self.bits
    }

    /// With no certificate. hiera-eyaml before version 4 can't use such a key.
    pub(crate) fn is_bare(&self) -> bool {
        self.is_bare
    }

    /// The result is parsed and checked, since it is about to replace a secret.
    pub(crate) fn seal(&self, plaintext: &Plaintext) -> Result<Vec<u8>, CryptoError> {
        let (cipher, flags) = (Cipher::aes_256_cbc(), Pkcs7Flags::BINARY);
        let bytes = plaintext.expose();
        let sealed = Pkcs7::encrypt(&self.recipients, bytes, cipher, flags)?.to_der()?;
        let padded = (bytes.len() / cipher.block_size() + 1) * cipher.block_size();
        let is_sound = Envelope::parse(&sealed).is_ok_and(|envelope| {
            let is_ours = matches!(&envelope.recipients[..], [only] if only.fits(&self.modulus));
            is_ours && envelope.content.len() == padded
        });
        if !is_sound {
            return Err(CryptoError(
                "what it returned is not an envelope for this key",
            ));
        }
        Ok(sealed)
    }

    pub(crate) fn addressing(&self, envelope: &Envelope) -> Addressing {
        let mut recipients = envelope.recipients.iter();
        match self.name().filter(|_| !self.is_bare) {
            None if recipients.any(|it| it.fits(&self.modulus)) => Addressing::Unknowable,
            None => Addressing::AnotherKey,
            Some(_) if self.place_in(envelope).is_none() => Addressing::AnotherKey,
            Some(name) if name.is_blank() => Addressing::Unknowable,
            Some(_) => Addressing::ThisKey,
        }
    }

    /// Which of an envelope's recipients, from 0, has this certificate's issuer and serial.
    /// hiera-eyaml 3 needs there to be one, and later versions try only recipient 0.
    pub(crate) fn place_in(&self, envelope: &Envelope) -> Option<usize> {
        let name = self.name()?;
        let mut recipients = envelope.recipients.iter();
        recipients.position(|it| it.name == *name && it.fits(&self.modulus))
    }

    /// Read back from an envelope, so that it is encoded exactly as sealing encodes it.
    fn name(&self) -> Option<&RecipientName> {
        let read = || {
            let sealed = self.seal(&Plaintext::default()).ok()?;
            Some(Envelope::parse(&sealed).ok()?.recipients.pop()?.name)
        };
        self.name.get_or_init(read).as_ref()
    }
}

/// hiera-eyaml addresses a bare key with an empty issuer and serial 0.
fn nameless_certificate(key: &PKey<Public>) -> Result<X509, ErrorStack> {
    let mut builder = X509::builder()?;
    builder.set_serial_number(&*Asn1Integer::from_bn(&*BigNum::new()?)?)?;
    builder.set_pubkey(key)?;
    Ok(builder.build())
}
