//! A password, token or private key that is not encrypted.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::{MOVE, is_fixture, subject};
use crate::audit::clear_text::{self, ClearValue, Kind, Redactor};
use crate::audit::rules::Context;
use crate::audit::{Finding, Project, Severity};
use crate::base::printable::shell_word;
use crate::hiera::File;

/// What kind of file a value is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    /// Data that a level reads, and whether one that decrypts does.
    Data {
        is_decrypted: bool,
    },
    Config,
    Code,
    /// A test's, or data that no level reads.
    Unused,
}

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    cx.in_clear.clone()
}

/// The findings, and what hides their values from other rules' messages.
pub(in crate::audit) fn find(repo: &Project) -> (Vec<Finding>, Redactor) {
    let all = in_data(repo).into_iter().chain(in_code(repo));
    let (findings, values): (Vec<_>, Vec<_>) = all.unzip();
    (findings, Redactor::new(values.iter()))
}

/// The findings in data files and configs, each with its value.
pub(in crate::audit) fn in_data(repo: &Project) -> Vec<(Finding, ClearValue)> {
    let levels = repo.hiera.levels.iter();
    let datadirs = BTreeSet::from_iter(levels.map(|it| format!("{}/", it.datadir.template)));
    let files = repo.data().par_iter().filter_map(|data| {
        let name = data.file.name();
        let setting = if data.is_read() {
            let is_decrypted = repo.readers(data).any(|level| level.decrypts());
            Setting::Data { is_decrypted }
        } else if repo.hiera.is_config(&data.file) {
            Setting::Config
        } else if name.ends_with(".eyaml") || datadirs.iter().any(|it| name.starts_with(it)) {
            Setting::Unused
        } else {
            // Other YAML, such as a CI file, is not Hiera's.
            return None;
        };
        Some((&data.file, setting))
    });
    let found = files.flat_map_iter(|(file, setting)| {
        let values = clear_text::in_data(file).into_iter();
        values.filter_map(move |value| Some((finding(file, setting, &value)?, value)))
    });
    found.collect()
}

fn in_code(repo: &Project) -> Vec<(Finding, ClearValue)> {
    let files = repo.contents().files.par_iter();
    let code = files.filter(|file| {
        clear_text::is_code(file.name()) && !repo.data_file(file).is_some_and(|it| it.is_read())
    });
    let found = code.flat_map_iter(|file| {
        let mut values = clear_text::in_code(file);
        // A module that r10k put here is not the repository's own.
        if !values.is_empty() && repo.is_ignored(file.name()) {
            values.clear();
        }
        let setting = match is_fixture(file.name()) {
            true => Setting::Unused,
            false => Setting::Code,
        };
        (values.into_iter()).filter_map(move |value| Some((finding(file, setting, &value)?, value)))
    });
    found.collect()
}

fn finding(file: &Arc<File>, setting: Setting, value: &ClearValue) -> Option<Finding> {
    let (kind, subject) = (value.guess.kind, subject(Some(&value.key)));
    let at = |message: String| {
        let finding = Finding::new(file, value.span, message).help(help(file, setting));
        match value.key.segments() {
            [] => finding,
            _ => finding.key(&value.key),
        }
    };
    if value.guess.is_placeholder {
        let finding = at(format!("{subject} looks like a placeholder for {kind}"))
            .help(placeholder_help(setting))
            .one_of(file.name(), "values look like placeholders for secrets")
            .severity(Severity::Note);
        return (setting != Setting::Unused).then_some(finding);
    }
    let severity = match (kind, setting) {
        (Kind::PrivateKey, Setting::Unused) => Severity::Warning,
        (Kind::PrivateKey, _) => Severity::Error,
        (Kind::SlowHash, _) | (_, Setting::Unused) => Severity::Note,
        _ => Severity::Warning,
    };
    let label = match kind {
        Kind::FastHash | Kind::SlowHash => "anyone with a clone can try to crack it",
        _ => "anyone with a clone can read it",
    };
    let finding = at(format!("{subject} looks like {kind}, and is not encrypted"));
    Some(finding.label(label).severity(severity))
}

fn placeholder_help(setting: Setting) -> String {
    let first = match setting {
        Setting::Data {
            is_decrypted: false,
        } => &format!("{MOVE}, and "),
        Setting::Code => "take it as a class parameter, and ",
        Setting::Config => {
            return "have the backend read the real one from a file on the server".into();
        }
        Setting::Data { .. } | Setting::Unused => "",
    };
    format!("if a node is given one, {first}store the real secret with `eyaml set`")
}

fn help(file: &File, setting: Setting) -> String {
    let first = match setting {
        Setting::Data { is_decrypted: true } => {
            &format!("encrypt it with `eyaml seal {}`", shell_word(file.name()))
        }
        Setting::Data { .. } => &format!("{MOVE}, and run `eyaml seal`"),
        Setting::Config => "have the backend read it from a file on the server",
        Setting::Code => "store it with `eyaml set`, and take it as a class parameter",
        Setting::Unused => "if it is real, move it to data and encrypt it with `eyaml seal`",
    };
    format!("{first}; then change it, since git's history keeps this one")
}
