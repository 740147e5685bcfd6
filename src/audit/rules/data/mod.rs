//! Rules about what the files hold, which need no analysis of trust.

pub(super) mod decrypted_marker;
pub(super) mod global_override;
pub(super) mod invalid_config;
pub(super) mod invalid_data;
pub(super) mod key_hygiene;
pub(super) mod malformed_secret;
pub(super) mod not_sensitive;
pub(in crate::audit) mod plaintext_secret;
pub(super) mod private_key_committed;
pub(super) mod served_secret;
pub(super) mod undecrypted_secret;
pub(super) mod unreachable_secret;
pub(super) mod unread_data;
pub(super) mod unusable_key;

use rayon::prelude::*;

use std::sync::Arc;

use crate::audit::{DataFile, Finding, Project, Severity, is_fixture};
use crate::base::source::Span;
use crate::hiera::{File, SecretRef};
use crate::token;
use crate::token::{Flaw, Place};
use crate::yaml::{self, KeyPath};

const MOVE: &str = "move it with `eyaml mv` to a file that an eyaml level reads";

/// Runs a check over every data file, on all cores.
fn each_file(
    repo: &Project,
    check: impl Fn(&DataFile) -> Vec<Finding> + Sync + Send,
) -> Vec<Finding> {
    repo.data().par_iter().flat_map_iter(check).collect()
}

/// Extends advice that encrypts a value in place, where Puppet would then deliver the ciphertext.
fn then_move(repo: &Project, data: &DataFile, finding: Finding) -> Finding {
    if !data.is_read() || repo.readers(data).any(|level| level.decrypts()) {
        return finding;
    }
    let help = format!(
        "{}; no level decrypts this file, so also {MOVE}",
        finding.help
    );
    finding.help(help)
}

/// "`db::password`", or "a value" where the file gives no key.
fn subject(key: Option<&KeyPath>) -> String {
    let key = key.filter(|key| !key.segments().is_empty());
    key.map_or("a value".into(), |key| format!("`{key}`"))
}

/// How much a fault of a file matters, that would be an error in live data.
fn severity_in(data: &DataFile) -> Severity {
    if data.is_read() {
        Severity::Error
    } else if is_fixture(data.file.name()) {
        Severity::Note
    } else {
        Severity::Warning
    }
}

/// YAML that Puppet loads on plain Ruby, and Puppet Server does not.
fn refused_by_server(repo: &Project, file: &Arc<File>) -> Option<Finding> {
    let data = file.data();
    if repo.settings().masterless || data.fault.is_some() {
        return None;
    }
    let objection = yaml::jruby_objection(file.source(), data.document()?)?;
    let at = Span::new(objection.offset, objection.offset);
    let finding = Finding::new(file, at, objection.to_string())
        .note("`puppet lookup` loads the file, but the server's JRuby 9.3 has another parser")
        .help("use spaces for tabs, write `\\/` as `/`, and quote a value with `?` in brackets");
    Some(finding.severity(Severity::Warning))
}

impl Finding {
    fn at_secret(secret: &SecretRef, message: String) -> Self {
        Self::new(&secret.file, secret.span(), message).key_path(secret.key())
    }

    fn key_path(self, key: Option<&KeyPath>) -> Self {
        key.into_iter().fold(self, Self::key)
    }
}

/// The flaws outside comments.
fn flaws(data: &DataFile) -> impl Iterator<Item = &Flaw> {
    let flaws = data.file.data().inventory.flaws.iter();
    flaws.filter(|flaw| flaw.place != Place::Comment)
}

/// Why Puppet passes over text that is whole ciphertext, or None if the text is damaged.
fn skipped_spelling(text: &[u8]) -> Option<&'static str> {
    if memchr::memmem::find(text, b",data:").is_some() {
        return Some("this is the format of SOPS, which hiera-eyaml does not read");
    }
    let mut tidy = Vec::from_iter(text.iter().copied().filter(|it| !it.is_ascii_whitespace()));
    tidy.get_mut(..3)?.make_ascii_uppercase();
    let is_whole = !token::scan(&tidy).tokens.is_empty();
    is_whole.then_some("Puppet wants `ENC[` in capitals, with no space before the comma")
}
