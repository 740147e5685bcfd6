//! git's diff driver: a file with each token replaced by a short label.
//!
//! A label stays the same when a value is only re-encrypted. It is an HMAC under a random salt
//! that never leaves the clone, so a diff that is passed on gives nothing to test guesses against.

use std::collections::HashMap;

use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::sign::Signer;

use super::sighting::{is_real, sightings};
use super::{History, open_all};
use crate::base::limits;
use crate::base::source::{Source, Span};
use crate::sys::fs;
use crate::token::{self, Secret, SecretFile};
use crate::yaml::{KeyPath, Segment};

/// Among git's own files.
pub(super) const SALT_FILE: &str = "eyaml-diff-salt";
pub(super) const SALT_BYTES: usize = 32;

const LABEL_BYTES: usize = 6;

/// None if there is nothing to label, or no salt to do it with: the file is then shown as it is.
pub(crate) fn convert(history: &History, source: &Source) -> Option<Source> {
    let (mut secrets, file) = (Vec::new(), SecretFile::of(source));
    let names = names(source, &file);
    for secret in file.secrets {
        let value = secret.token.ciphertext(source.bytes());
        secrets.extend(is_real(&value).then_some((secret, value)));
    }
    secrets.first()?;
    let salt = salt(history)?;
    // Git gives us a temporary copy, which does not say where the file was.
    let openings = open_all(
        &history.keys_for(None),
        secrets.iter().map(|(_, value)| value),
    );

    let mut labels = Vec::new();
    for (secret, value) in &secrets {
        let name = names.get(&secret.token.span).map_or("", String::as_str);
        // With the name mixed in, two keys that share a password do not show it.
        let (kind, digest) = match openings.get(value) {
            Some(Ok(opened)) => ("secret", digest(&salt, name, opened.plaintext.expose())),
            _ => (
                "ciphertext",
                digest(&salt, "", value.to_string().as_bytes()),
            ),
        };
        let mut label = format!("<{kind} {}", digest.ok()?);
        if starts_its_line(source, secret.token.span) && !name.is_empty() {
            label += &format!(" of {}", name.escape_debug());
        }
        labels.push((secret.token.span, label + ">"));
    }
    Some(source.splice(labels))
}

fn salt(history: &History) -> Option<PKey<Private>> {
    let file = history.repo.own_file(SALT_FILE).ok()?;
    let salt = fs::read_named(&file, limits::KEY_FILE_BYTES).ok()?;
    PKey::hmac(salt.expose().get(..SALT_BYTES)?).ok()
}

/// The name of the token at each span. A file in conflict is read twice, as each side has it, so
/// that its untouched secrets keep their labels.
fn names(source: &Source, file: &SecretFile) -> HashMap<Span, String> {
    let named = |secret: &Secret| (secret.token.span, name(secret));
    let mut names = HashMap::from_iter(file.secrets.iter().map(named));
    if file.document.is_err() {
        let guessed = sightings(source, file).into_iter();
        names.extend(guessed.filter_map(|seen| Some((seen.span, seen.key?.to_string()))));
    }
    if token::conflict(source, file).is_some() {
        for opening_sign in [b'=', b'<'] {
            let side = SecretFile::of(&one_side(source, opening_sign));
            if side.document.is_ok() {
                names.extend(side.secrets.iter().map(named));
            }
        }
    }
    names
}

/// Blanks the conflict markers, and the lines between them that don't follow a marker made of
/// `opening_sign`: `<` keeps our side and `=` theirs. Every offset stays as it is.
fn one_side(source: &Source, opening_sign: u8) -> Source {
    let (mut text, mut is_kept) = (Vec::new(), true);
    for line in source.bytes().split_inclusive(|&byte| byte == b'\n') {
        let sign = b"<|=>".iter().find(|&&sign| line.starts_with(&[sign; 7]));
        if let Some(&sign) = sign {
            is_kept = sign == opening_sign || sign == b'>';
        }
        if is_kept && sign.is_none() {
            text.extend_from_slice(line);
        } else {
            text.resize(text.len() + line.len(), b'\n');
        }
    }
    source.with_text(text)
}

/// The key path without its places in lists, which shift when an item is added.
fn name(secret: &Secret) -> String {
    let segments = secret.place.key().map_or(&[][..], KeyPath::segments).iter();
    let keys = segments.filter(|segment| matches!(segment, Segment::Key(_)));
    KeyPath::from_iter(keys.cloned()).to_string()
}

fn starts_its_line(source: &Source, span: Span) -> bool {
    let lead = Span::new(source.line_span(span.start).start, span.start);
    source.slice(lead).iter().rev().all(u8::is_ascii_whitespace)
}

fn digest(salt: &PKey<Private>, name: &str, content: &[u8]) -> Result<String, ErrorStack> {
    let mut mac = Signer::new(MessageDigest::sha256(), salt)?;
    mac.update(&name.len().to_be_bytes())?;
    mac.update(name.as_bytes())?;
    mac.update(content)?;
    let bytes = mac.sign_to_vec()?.into_iter().take(LABEL_BYTES);
    Ok(bytes.map(|byte| format!("{byte:02x}")).collect())
}
