//! A node's signed certificate: its certname, and the extensions that `$trusted` holds.

use der::Decode;
use der::asn1::{AnyRef, ObjectIdentifier};
use openssl::nid::Nid;
use openssl::x509::X509;

use super::record::{Part, Record};
use crate::base::value::{Map, Value};
use crate::compile::builtin::EXTENSIONS;
use crate::pkcs7::der_children as children;

/// Puppet's registered (1), private (2) and authorisation (3) extensions are under this.
const PUPPET_ARC: &str = "1.3.6.1.4.1.34380.1.";
const REGISTERED: usize = 26;
const BASIC_CONSTRAINTS: &str = "2.5.29.19";

const DAMAGED: &str = "it is not a whole certificate";

pub(super) fn is_pem(text: &[u8]) -> bool {
    let mut lines = text.split(|&byte| byte == b'\n');
    lines.any(|line| line.starts_with(b"-----BEGIN "))
}

/// One for each certificate in the text that is not a certificate authority's.
pub(super) fn records(pem: &[u8]) -> Result<Vec<Record>, &'static str> {
    let certificates = X509::stack_from_pem(pem).or(Err(DAMAGED))?;
    if certificates.is_empty() {
        return Err("it holds no signed certificate");
    }
    let mut records = Vec::new();
    for certificate in certificates {
        let der = certificate.to_der().or(Err(DAMAGED))?;
        let extensions = extensions(&der).ok_or(DAMAGED)?;
        if extensions.iter().any(is_authority) {
            continue;
        }
        let mut names = certificate.subject_name().entries_by_nid(Nid::COMMONNAME);
        let name = names
            .next()
            .and_then(|name| str::from_utf8(name.data().as_slice()).ok());
        let trusted: Map = extensions.iter().filter_map(trusted_entry).collect();
        let name = name.ok_or("its certificate has no common name")?;
        records.push(Record::new(name, vec![Part::Certificate(trusted)]));
    }
    Ok(records)
}

struct Extension<'d> {
    oid: String,
    value: &'d [u8],
}

fn extensions(der: &[u8]) -> Option<Vec<Extension<'_>>> {
    let signed_part = *children(AnyRef::from_der(der).ok()?)?.first()?;
    // They are its last field, tagged [3]. A version 1 certificate has none.
    let last = *children(signed_part)?.last()?;
    let tag = der::Tagged::tag(&last);
    if !tag.is_context_specific() || tag.number().value() != 3 {
        return Some(Vec::new());
    }
    let mut extensions = Vec::new();
    for extension in children(*children(last)?.first()?)? {
        let fields = children(extension)?;
        let oid = ObjectIdentifier::from_bytes(fields.first()?.value()).ok()?;
        extensions.push(Extension {
            oid: oid.to_string(),
            value: fields.last()?.value(),
        });
    }
    Some(extensions)
}

/// The basic constraints start with `cA: TRUE`.
fn is_authority(extension: &Extension) -> bool {
    extension.oid == BASIC_CONSTRAINTS && matches!(extension.value, [0x30, _, 1, 1, 1..=255, ..])
}

/// Puppet names an extension that it does not know by its OID.
fn trusted_entry(extension: &Extension) -> Option<(Value, Value)> {
    let arc = extension.oid.strip_prefix(PUPPET_ARC)?;
    // The table lists the registered ones first, in the order of their numbers.
    let registered = EXTENSIONS.get(..REGISTERED)?;
    let named = |number: &str| registered.get(number.parse::<usize>().ok()?.checked_sub(1)?);
    let name = match arc.split_once('.')? {
        ("1", number) => named(number).copied().unwrap_or(&extension.oid),
        ("3", "1") => "pp_authorization",
        ("3", "13") => "pp_auth_role",
        ("2" | "3", _) => &extension.oid,
        _ => return None,
    };
    // Puppet 3 stored the text bare, and later versions as a DER string.
    let text = AnyRef::from_der(extension.value).map_or(extension.value, |string| string.value());
    Some((name.into(), String::from_utf8_lossy(text).as_ref().into()))
}
