//! Secrets rest on certificate data, and the repository signs requests unchecked.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::listed;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::base::source::Span;
use crate::hiera::{File, Level};

/// The setting as puppet.conf, a class parameter, Hiera data or an `ini_setting` spells it, and
/// a list of names with a wildcard in it.
static SETTING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r#"(?mx-u) ^ [^\#;\n]*? (
          autosign ['"]? [\ \t]* (?: => | = | : ) [\ \t]* ['"]? true \b
        | setting \s* => \s* ['"]? autosign ['"]? \s* , \s* value \s* => \s* ['"]? true \b
        | autosign\w* ['"]? [\ \t]* (?: => | : ) (?: \s* [-\[,] [\ \t]* ['"]? [\w.-]* ['"]? )+ \*
    )"#;
    Regex::new(pattern).ok()
});

/// A line of autosign.conf that matches many names.
static WILDCARD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?m-u)^[ \t]*(\*\S*)").ok());

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let rests_on_certificates = |level: &&Level| {
        let mut variables = cx.analysis.levels[level.index].variables.iter();
        level.decrypts()
            && variables.any(|it| it.influence.certificate.is_some())
            && cx.analysis.holds_secrets(level)
    };
    let levels: Vec<_> = cx
        .repo
        .hiera
        .levels
        .iter()
        .filter(rests_on_certificates)
        .collect();
    if levels.is_empty() || cx.repo.settings().masterless {
        return Vec::new();
    }
    let names = listed(levels.iter().map(|level| format!("\"{}\"", level.name)));
    let finding = |(file, span)| {
        Finding::new(
            file,
            span,
            "certificates are signed unchecked, and secrets rest on them",
        )
        .label("whoever reaches the CA can ask for an unused name, with any extension")
        .note(format!("levels keyed on the certificate: {names}"))
        .help("sign by hand, or with a policy executable that checks the name and the extensions")
    };
    let files = cx.repo.contents().files.iter();
    files
        .filter_map(|file| Some((file, blind_signing(cx, file)?)))
        .map(finding)
        .collect()
}

fn blind_signing(cx: &Context, file: &Arc<File>) -> Option<Span> {
    let name = file.name().rsplit('/').next()?;
    let is_in_use = || {
        cx.repo.data_file(file).is_some_and(|data| data.is_read())
            || name.ends_with(".pp") && cx.analysis.sources().any(|it| it == file)
    };
    let pattern = match name {
        _ if name.starts_with("autosign.conf") => &WILDCARD,
        _ if name.starts_with("puppet.conf") || is_in_use() => &SETTING,
        _ => return None,
    };
    let text = file.source().bytes();
    if !name.starts_with("autosign") {
        memchr::memmem::find(text, b"autosign")?;
    }
    let found = pattern.as_ref()?.captures(text)?.get(1)?;
    Some(Span::new(found.start(), found.end()))
}
