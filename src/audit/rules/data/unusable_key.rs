//! A level whose options don't let the server open its values.

use std::collections::BTreeMap;

use crate::audit::rules::Context;
use crate::audit::{Finding, Severity};
use crate::base::nearest::nearest;
use crate::gpg;
use crate::hiera::{Level, SecretRef, Version};
use crate::token::Tag;

const KEY_FOLDER: &str = "/etc/puppetlabs/puppet/eyaml";

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    // One secret of each method, for each level that is the first to decrypt its file.
    let mut opened = BTreeMap::<(usize, Tag), (&Level, SecretRef)>::new();
    for data in cx.repo.read_files() {
        let Some(level) = cx.repo.readers(data).find(|level| level.decrypts()) else {
            continue;
        };
        for secret in data.live_secrets() {
            let method = method_of(level, &secret);
            // No option would open it, and `malformed-secret` says so.
            if method == Tag::Gpg && gpg::addressees(&secret.ciphertext().bytes).is_none() {
                continue;
            }
            opened
                .entry((level.index, method))
                .or_insert((level, secret));
        }
    }
    let findings = opened.iter().filter_map(|((_, method), (level, secret))| {
        let finding = match method {
            Tag::Pkcs7 => wrong_path(cx, level),
            _ => None,
        };
        let finding = finding.or_else(|| missing(level, method))?;
        Some(finding.related(&secret.file, secret.span(), "such as this one"))
    });
    findings.collect()
}

/// A token with no tag is of the level's `encrypt_method`.
fn method_of(level: &Level, secret: &SecretRef) -> Tag {
    let usual = level
        .option("encrypt_method")
        .and_then(|it| it.value.as_str());
    match usual {
        Some(tag) if !secret.file.source().slice(secret.span()).contains(&b',') => tag.into(),
        _ => secret.secret().token.method.clone(),
    }
}

fn missing(level: &Level, method: &Tag) -> Option<Finding> {
    let options = level.missing_options(method);
    let (first, name) = (options.first()?, options.first()?.name());
    let (effect, why) = match method {
        _ if first.is_fatal() => ("can't", "under Puppet the key options have no defaults"),
        Tag::Gpg => (
            "may fail to",
            "it can only if GNUPGHOME is set in its environment",
        ),
        _ => (
            "may fail to",
            "hiera-eyaml needs the public key to decrypt before version 4.1",
        ),
    };
    let lack = format!("no `{name}`, so the server {effect} open");
    let message = format!("level \"{}\" has {lack} its secrets", level.name);
    let (place, colon) = match level.config.version {
        Version::V3 => ("the `:eyaml:` section", ":"),
        _ => (
            "the level's `options:`, which replace those of `defaults`",
            "",
        ),
    };
    let lines = options.iter().map(|option| {
        let file = match option.name().strip_prefix("pkcs7_") {
            Some(half) => format!("{half}.pkcs7.pem"),
            None => "gnupg".into(),
        };
        format!("\n  {colon}{}: {KEY_FOLDER}/{file}", option.name())
    });
    let mut finding = Finding::at_level(level, level.name_span, message)
        .one_of(
            format!("{} {name}", level.config.file.name()),
            format!("levels have {lack} their secrets"),
        )
        .note(why)
        .help(format!(
            "give the server's paths in {place}:{}",
            String::from_iter(lines)
        ));
    let others = level.options.iter().map(|it| &it.name);
    let near = nearest(name, others.filter(|it| *it != name), 3);
    if let Some(near) = level.options.iter().find(|it| Some(&it.name) == near) {
        finding = finding.related(
            &level.config.file,
            near.span,
            format!("`{}` is no option", near.name),
        );
    }
    Some(match first.is_fatal() {
        true => finding,
        false => finding.severity(Severity::Warning),
    })
}

fn wrong_path(cx: &Context, level: &Level) -> Option<Finding> {
    let halves = [
        ("pkcs7_private_key", "public"),
        ("pkcs7_public_key", "private"),
    ];
    let found = halves.into_iter().filter_map(|(name, other_half)| {
        let option = level.option(name)?;
        let path = option.value.as_str().filter(|path| !path.is_empty())?;
        let file = path.rsplit('/').next()?;
        let absolute = format!("give its absolute path on the server, such as under {KEY_FOLDER}");
        let (problem, help, severity) = if file.starts_with(&format!("{other_half}_key")) {
            let help = "name the other file of the pair".into();
            (format!("names the {other_half} key"), help, Severity::Error)
        } else if path.starts_with('~') {
            (
                "starts with `~`, which Puppet does not expand".into(),
                absolute,
                Severity::Error,
            )
        } else if is_relative(path) && !cx.repo.settings().masterless {
            let problem = "is relative, and so starts at the server's working directory";
            (problem.into(), absolute, Severity::Warning)
        } else {
            return None;
        };
        let finding = Finding::at_level(level, option.span, format!("`{name}` {problem}"));
        Some(finding.key(name).help(help).severity(severity))
    });
    let worst = found.min_by_key(|it| std::cmp::Reverse(it.severity))?;
    let lacks_worse = level
        .missing_options(&Tag::Pkcs7)
        .iter()
        .any(|it| it.is_fatal());
    (!lacks_worse).then_some(worst)
}

/// A variable may stand for an absolute folder, as `%{settings::confdir}` does.
fn is_relative(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    !path.starts_with(['/', '%', '\\']) && !has_drive
}
