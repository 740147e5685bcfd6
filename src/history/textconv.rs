//! git's diff driver: a file with each token replaced by a short label.
//!
//! A label stays the same when a value is only re-encrypted. It is an HMAC under a random salt
//! that never leaves the clone, so a diff that is passed on gives nothing to test guesses against.

use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;

use super::Workspace;
use super::opener::{Opener, Openings};
use super::sighting::is_real;
use crate::inventory::{Inventory, Secret};
use crate::secret::Plaintext;
use crate::source::{Source, Span};
use crate::token::Ciphertext;
use crate::yaml::{KeyPath, Segment};
use crate::{fs, limits};

/// Among git's own files.
pub(super) const SALT_FILE: &str = "eyaml-diff-salt";
pub(super) const SALT_BYTES: usize = 32;

const LABEL_BYTES: usize = 6;

/// Never fails, since git would abandon the whole diff. With no workspace, nothing is opened.
pub(crate) fn convert(workspace: Option<&Workspace>, source: &Source) -> Source {
    let inventory = Inventory::of(source);
    let values = inventory
        .secrets
        .iter()
        .map(|secret| (secret, secret.token.ciphertext(source.bytes())));
    let secrets = Vec::from_iter(values.filter(|(_, value)| is_real(value)));
    let keyed = workspace
        .filter(|_| !secrets.is_empty())
        .and_then(|workspace| Some((workspace, salt(workspace)?)));
    let (openings, salt) = keyed.map_or_else(Default::default, |(workspace, salt)| {
        // Git gives us a temporary copy, which does not say where the file was.
        let opener = Opener::new(workspace, None);
        (
            opener.open_all(secrets.iter().map(|(_, value)| value)),
            salt,
        )
    });
    source.splice(secrets.iter().map(|(secret, value)| {
        let start = secret.token.span.start;
        let name = name(secret);
        let lead = source.slice(Span::new(source.line_span(start).start, start));
        let starts_its_line = lead.iter().rev().all(u8::is_ascii_whitespace);
        let shown_name = if starts_its_line && !name.is_empty() {
            format!(" of {}", name.escape_debug())
        } else {
            String::new()
        };
        (
            secret.token.span,
            format!("<{}{shown_name}>", label(value, &name, &openings, &salt)),
        )
    }))
}

fn salt(workspace: &Workspace) -> Option<Plaintext> {
    let file = workspace
        .repo
        .own_file(SALT_FILE)
        .ok()
        .filter(|file| file.is_file())?;
    fs::read_named(&file, limits::KEY_FILE_BYTES)
        .ok()
        .filter(|salt| salt.expose().len() >= SALT_BYTES)
}

/// The key path without its places in lists, which shift when an item is added.
fn name(secret: &Secret) -> String {
    let segments = secret.place.key().map_or(&[][..], KeyPath::segments).iter();
    KeyPath::from_iter(
        segments
            .filter(|segment| matches!(segment, Segment::Key(_)))
            .cloned(),
    )
    .to_string()
}

fn label(value: &Ciphertext, name: &str, openings: &Openings, salt: &Plaintext) -> String {
    let of_plaintext = || {
        let plaintext = &openings.get(value)?.as_ref().ok()?.plaintext;
        let key = PKey::hmac(salt.expose()).ok()?;
        let mut mac = Signer::new(MessageDigest::sha256(), &key).ok()?;
        // With the name mixed in, two keys that share a password do not show it.
        mac.update(&openssl::sha::sha256(name.as_bytes())).ok()?;
        mac.sign_oneshot_to_vec(plaintext.expose()).ok()
    };
    let (kind, digest) = match of_plaintext() {
        Some(digest) => ("secret", digest),
        None => ("ciphertext", openssl::sha::sha256(&value.bytes).into()),
    };
    let digits = digest
        .iter()
        .take(LABEL_BYTES)
        .map(|byte| format!("{byte:02x}"));
    format!("{kind} {}", String::from_iter(digits))
}
