//! Ciphertext that Puppet hands to the node as it is.

use super::{each_file, flaws, skipped_spelling, subject};
use crate::audit::rules::Context;
use crate::audit::{DataFile, Finding, Project};
use crate::base::console::count;
use crate::hiera::{Level, Location, Version};
use crate::token::Place;
use crate::yaml::Style;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    each_file(cx.repo, |data| match wrong_backend(cx.repo, data) {
        Some(finding) => vec![finding],
        None if data.is_read() => unserved(data).chain(misspelt(data)).collect(),
        None => Vec::new(),
    })
}

fn wrong_backend(repo: &Project, data: &DataFile) -> Option<Finding> {
    let first = data.live_secrets().next()?;
    let mut plain = repo.readers(data).take_while(|level| !level.decrypts());
    let (level, help) = match repo.readers(data).find(|level| level.decrypts()) {
        None => (
            plain.next()?,
            how_to_decrypt(repo.readers(data).next()?).to_owned(),
        ),
        Some(later) if later.config.version == Version::V3 => (
            plain.find(|level| comes_first(repo, level, later, data))?,
            "put `eyaml` first under `:backends:`".to_owned(),
        ),
        Some(later) => (
            plain.find(|level| comes_first(repo, level, later, data))?,
            format!("put level \"{}\", which decrypts, before it", later.name),
        ),
    };
    let secrets = count(data.live_secrets().count(), "secret");
    let message = format!(
        "level \"{}\" does not decrypt, so nodes get {secrets} as ciphertext",
        level.name
    );
    let reason = format!("this level reads the file as plain {}", level.backend);
    let finding = Finding::at_secret(&first, message).label("delivered as it is");
    Some(
        finding
            .concerns(data.live_secrets())
            .related(&level.config.file, level.name_span, reason)
            .help(help),
    )
}

fn how_to_decrypt(level: &Level) -> &'static str {
    match level.config.version {
        Version::V5 => {
            "move the secrets to a file that an eyaml level reads, \
             or give this level `lookup_key: eyaml_lookup_key` and the key paths"
        }
        Version::V4 => "convert the config to version 5, since version 4 can't decrypt",
        Version::V3 => {
            "list `eyaml` under `:backends:` with its key paths, \
             and move the secrets to a file with that backend's extension"
        }
    }
}

/// Whether a node that reads the file at `later` has read it at `plain` already. A wildcard
/// that merely could match the file's name is not enough.
fn comes_first(repo: &Project, plain: &Level, later: &Level, data: &DataFile) -> bool {
    let is_shared = |own: &Location| later.locations.iter().any(|it| it.template == own.template);
    let mut certain = plain.clone();
    certain
        .locations
        .retain(|own| is_shared(own) || own.template.variables().next().is_none());
    repo.hiera.names(&certain, &data.file)
}

fn unserved(data: &DataFile) -> impl Iterator<Item = Finding> {
    let served = data.file.data().inventory.served(data.file.source());
    let unserved = data
        .file
        .secrets()
        .zip(served)
        .filter(|(_, served)| !served);
    unserved.filter_map(|(secret, _)| {
        let (why, help) = match secret.secret().place {
            Place::Key(_) => ("it is used as a key", "make it a value"),
            Place::Value { shadowed: true, .. } | Place::Comment | Place::Text => return None,
            Place::Value {
                style: Style::Literal,
                ..
            } => (
                "it is wrapped inside a `|` block",
                "change `|` to `>`, or put the token on one line",
            ),
            Place::Value { .. } => (
                "it holds a blank line, a tab or extra indentation",
                "put the token on one line",
            ),
        };
        let message = format!(
            "Puppet delivers {} as ciphertext: {why}",
            subject(secret.key())
        );
        Some(
            Finding::at_secret(&secret, message)
                .label("not decrypted")
                .help(help),
        )
    })
}

fn misspelt(data: &DataFile) -> impl Iterator<Item = Finding> {
    flaws(data).filter_map(|flaw| {
        let why = skipped_spelling(data.file.source().slice(flaw.span))?;
        let message = format!(
            "Puppet delivers {} as ciphertext",
            subject(flaw.place.key())
        );
        let finding = Finding::new(&data.file, flaw.span, message).key_path(flaw.place.key());
        Some(
            finding
                .label(why)
                .help("write it as ENC[PKCS7,...], as `eyaml set` does"),
        )
    })
}
