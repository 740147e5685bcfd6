//! Takes a PKCS#7 envelope apart, with no key.

use der::asn1::{AnyRef, ObjectIdentifier as Oid};
use der::{Decode, Reader, SliceReader, Tag, Tagged};
use openssl::pkcs7::Pkcs7;
use openssl::symm::Cipher;

use super::OpenError;

const ENVELOPED_DATA: Oid = Oid::new_unwrap("1.2.840.113549.1.7.3");
const RSA_ENCRYPTION: Oid = Oid::new_unwrap("1.2.840.113549.1.1.1");
const AES_128_CBC: Oid = Oid::new_unwrap("2.16.840.1.101.3.4.1.2");
const AES_192_CBC: Oid = Oid::new_unwrap("2.16.840.1.101.3.4.1.22");
const AES_256_CBC: Oid = Oid::new_unwrap("2.16.840.1.101.3.4.1.42");
const DES_CBC: Oid = Oid::new_unwrap("1.3.14.3.2.7");
const TRIPLE_DES_CBC: Oid = Oid::new_unwrap("1.2.840.113549.3.7");

const NOT_AN_ENVELOPE: OpenError = OpenError::Malformed("it is not a PKCS#7 envelope");

/// Each recipient costs an RSA operation to try.
const MOST_RECIPIENTS: usize = 256;

pub(crate) struct Envelope {
    pub(super) recipients: Vec<Recipient>,
    pub(super) cipher: Cipher,
    /// Single DES, which a Terraform provider writes. `cipher` is then 3DES, which is the same
    /// thing when it is given one key three times.
    is_single_des: bool,
    pub(super) iv: Vec<u8>,
    pub(super) content: Vec<u8>,
}

pub(super) struct Recipient {
    pub(super) name: RecipientName,
    pub(super) wrapped_key: Vec<u8>,
}

impl Recipient {
    /// Whether an RSA key with this modulus could have wrapped the key.
    pub(super) fn fits(&self, modulus: &[u8]) -> bool {
        let wrapped = &self.wrapped_key[..];
        // Some libraries drop a leading zero byte, which OpenSSL accepts.
        (wrapped.len(), wrapped) < (modulus.len(), modulus) && wrapped.len() + 4 >= modulus.len()
    }
}

/// A certificate's issuer and serial number, as encoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RecipientName(Vec<u8>);

impl RecipientName {
    /// hiera-eyaml's own certificates all have an empty issuer, so they can't be told apart.
    pub(super) fn is_blank(&self) -> bool {
        self.0.starts_with(&[0x30, 0])
    }
}

impl Envelope {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, OpenError> {
        // Ruby also reads streamed BER and trailing bytes. OpenSSL turns those into DER.
        Self::parse_der(bytes).or_else(|error| {
            let normal = Pkcs7::from_der(bytes).and_then(|envelope| envelope.to_der());
            Self::parse_der(&normal.or(Err(error))?)
        })
    }

    pub(crate) fn recipient_count(&self) -> usize {
        self.recipients.len()
    }

    /// Its 56-bit key can be found by brute force, and OpenSSL 3 no longer reads it by default.
    pub(crate) fn is_single_des(&self) -> bool {
        self.is_single_des
    }

    /// The size of the smallest key that it is sealed for.
    pub(crate) fn key_bits(&self) -> Option<usize> {
        let sizes = self.recipients.iter().map(|it| it.wrapped_key.len() * 8);
        sizes.min()
    }

    /// The length of the content's key, as a recipient holds it.
    pub(super) fn key_length(&self) -> usize {
        if self.is_single_des {
            self.cipher.key_len() / 3
        } else {
            self.cipher.key_len()
        }
    }

    fn parse_der(bytes: &[u8]) -> Result<Self, OpenError> {
        let whole = AnyRef::from_der(bytes).or(Err(NOT_AN_ENVELOPE))?;
        let [content_type, wrapper] = fields(whole)?;
        if oid(content_type)? != ENVELOPED_DATA {
            return Err(OpenError::Unsupported(
                "another content type, such as AES-GCM's",
            ));
        }
        let [enveloped] = fields(wrapper)?;
        let [version, recipients, encrypted] = match children(enveloped)?[..] {
            [version, recipients, encrypted] => [version, recipients, encrypted],
            [_, _, _, _, ..] => return Err(OpenError::Unsupported("the optional fields of CMS")),
            _ => return Err(NOT_AN_ENVELOPE),
        };
        let [inner_type, algorithm, content] = fields(encrypted)?;
        oid(inner_type)?;
        let tags = [whole, enveloped, encrypted, algorithm].map(|part| part.tag());
        if tags != [Tag::Sequence; 4]
            || [version.tag(), recipients.tag()] != [Tag::Integer, Tag::Set]
            || !is_field_zero(wrapper, true)
            || !is_field_zero(content, false)
        {
            return Err(NOT_AN_ENVELOPE);
        }
        // Another cipher has other parameters, and is no sign of damage.
        let name = first_oid(algorithm)?;
        let cipher = match name {
            AES_128_CBC => Cipher::aes_128_cbc(),
            AES_192_CBC => Cipher::aes_192_cbc(),
            AES_256_CBC => Cipher::aes_256_cbc(),
            DES_CBC | TRIPLE_DES_CBC => Cipher::des_ede3_cbc(),
            _ => {
                return Err(OpenError::Unsupported(
                    "a cipher other than AES or DES in CBC mode",
                ));
            }
        };
        let [_, iv] = fields(algorithm)?;
        if iv.tag() != Tag::OctetString {
            return Err(NOT_AN_ENVELOPE);
        }
        let (iv, content) = (iv.value().to_vec(), content.value().to_vec());
        let whole_blocks = !content.is_empty() && content.len() % cipher.block_size() == 0;
        if Some(iv.len()) != cipher.iv_len() || !whole_blocks {
            return Err(OpenError::Malformed("its content has the wrong length"));
        }
        let recipients = children(recipients)?;
        if !(1..=MOST_RECIPIENTS).contains(&recipients.len()) {
            return Err(OpenError::Malformed(
                "it must have from 1 to 256 recipients",
            ));
        }
        Ok(Self {
            recipients: recipients
                .into_iter()
                .map(recipient)
                .collect::<Result<_, _>>()?,
            cipher,
            is_single_des: name == DES_CBC,
            iv,
            content,
        })
    }
}

fn recipient(info: AnyRef<'_>) -> Result<Recipient, OpenError> {
    if matches!(info.tag(), Tag::ContextSpecific { .. }) {
        return Err(OpenError::Unsupported("a recipient with no RSA key"));
    }
    let [_version, name, algorithm, wrapped_key] = fields(info)?;
    if name.tag() != Tag::Sequence {
        return Err(OpenError::Unsupported(
            "a recipient named by key identifier",
        ));
    }
    if first_oid(algorithm)? != RSA_ENCRYPTION {
        return Err(OpenError::Unsupported("a key transport such as RSA-OAEP"));
    }
    Ok(Recipient {
        name: RecipientName(name.value().to_vec()),
        wrapped_key: wrapped_key.value().to_vec(),
    })
}

/// The fields of a DER sequence or set. None if they are damaged.
pub(crate) fn der_children(parent: AnyRef<'_>) -> Option<Vec<AnyRef<'_>>> {
    let mut reader = SliceReader::new(parent.value()).ok()?;
    let mut children = Vec::new();
    while !reader.is_finished() {
        children.push(reader.decode().ok()?);
    }
    Some(children)
}

fn children(parent: AnyRef<'_>) -> Result<Vec<AnyRef<'_>>, OpenError> {
    der_children(parent).ok_or(NOT_AN_ENVELOPE)
}

/// The children, if there are just so many. It allocates nothing, as the audit parses every token.
fn fields<const N: usize>(parent: AnyRef<'_>) -> Result<[AnyRef<'_>; N], OpenError> {
    let mut reader = SliceReader::new(parent.value()).or(Err(NOT_AN_ENVELOPE))?;
    let mut fields = [AnyRef::NULL; N];
    for field in &mut fields {
        *field = reader.decode().or(Err(NOT_AN_ENVELOPE))?;
    }
    reader
        .is_finished()
        .then_some(fields)
        .ok_or(NOT_AN_ENVELOPE)
}

fn oid(field: AnyRef<'_>) -> Result<Oid, OpenError> {
    field.decode_as().or(Err(NOT_AN_ENVELOPE))
}

/// The name of an algorithm, which comes before its parameters.
fn first_oid(algorithm: AnyRef<'_>) -> Result<Oid, OpenError> {
    match fields(algorithm) {
        Ok([name, _]) => oid(name),
        Err(_) => oid(*children(algorithm)?.first().ok_or(NOT_AN_ENVELOPE)?),
    }
}

fn is_field_zero(field: AnyRef<'_>, constructed: bool) -> bool {
    let number = der::TagNumber(0);
    field.tag()
        == Tag::ContextSpecific {
            constructed,
            number,
        }
}
