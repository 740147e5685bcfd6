//! Tokens that no key can open, or that hide nothing.

use super::{each_file, flaws, severity_in, skipped_spelling, subject, then_move};
use crate::audit::rules::Context;
use crate::audit::{DataFile, Finding};
use crate::gpg;
use crate::hiera::SecretRef;
use crate::pkcs7::Envelope;
use crate::token::FlawKind;
use crate::token::{Damage, Tag};

const RESTORE: &str = "restore it from git's history, or store it again with `eyaml set`";

/// Plugins that only encode.
const NOT_ENCRYPTION: [&str; 6] = ["PLAINTEXT", "PLAIN", "CLEARTEXT", "BASE64", "NONE", "NOOP"];

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    each_file(cx.repo, |data| {
        let tokens = data.secrets().filter_map(|secret| unsound(&secret));
        let all = tokens.chain(damaged(data));
        all.map(|it| then_move(cx.repo, data, it).severity(severity_in(data)))
            .collect()
    })
}

fn unsound(secret: &SecretRef) -> Option<Finding> {
    let ciphertext = secret.ciphertext();
    let is_gpg = || gpg::addressees(&ciphertext.bytes).is_some();
    let (problem, label, help) = match &ciphertext.method {
        Tag::Other(tag) if NOT_ENCRYPTION.contains(&tag.as_str()) => (
            "is not encrypted",
            format!("the method {tag} only encodes it"),
            // Unless it is told another, `set` keeps the method of the value that it replaces.
            "change the secret, and store the new one with `eyaml set FILE KEY -n pkcs7`, or `-n gpg`",
        ),
        Tag::Other(_) => return None,
        Tag::Gpg if is_gpg() => return None,
        Tag::Gpg => ("is damaged", "not a whole GPG message".into(), RESTORE),
        // A token with no tag may belong to either method.
        Tag::Pkcs7 => {
            let error = Envelope::parse(&ciphertext.bytes)
                .err()
                .filter(|_| !is_gpg())?;
            ("can't be decrypted", error.to_string(), RESTORE)
        }
    };
    let message = format!("{} {problem}", subject(secret.key()));
    Some(Finding::at_secret(secret, message).label(label).help(help))
}

fn damaged(data: &DataFile) -> impl Iterator<Item = Finding> {
    flaws(data).filter_map(|flaw| {
        let (problem, help) = match flaw.kind {
            _ if skipped_spelling(data.file.source().slice(flaw.span)).is_some() => return None,
            FlawKind::Damaged(Damage::Broken) => ("is a damaged token", RESTORE),
            FlawKind::Damaged(Damage::Placeholder) if data.is_read() => (
                "is a placeholder, which Puppet delivers as it is",
                "store the real value with `eyaml set`, or remove the key",
            ),
            FlawKind::Damaged(Damage::Placeholder) | FlawKind::Hidden(_) => return None,
        };
        let message = format!("{} {problem}", subject(flaw.place.key()));
        let finding = Finding::new(&data.file, flaw.span, message).key_path(flaw.place.key());
        Some(finding.label("not a whole ENC[...]").help(help))
    })
}
