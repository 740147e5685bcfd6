//! Checks one file: that Puppet can load it, and that its level opens each value.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::pkcs7::Expected;
use super::{Checked, CheckedFile, Status};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::printable::shell_word;
use crate::base::source::Source;
use crate::git;
use crate::gpg;
use crate::hiera::{Backend, Level};
use crate::keys::{Error, ErrorKind, FileKeys, Keys, missing_option};
use crate::project::Project;
use crate::recrypt::{input, readers};
use crate::sys::fs;
use crate::token::{self, Ciphertext, DefectKind, Place, Secret, SecretFile, Tag};

/// Fails if the file can't be read.
pub(super) fn check(path: &Path, keys: &Keys) -> Result<CheckedFile, Diagnostic> {
    let source = fs::read(path)?;
    let file = SecretFile::of(&source);
    file.check_limits(&source)?;
    let project = keys.projects().holding(path);
    let is_read = |project: &Project| !project.levels_for(path).is_empty();
    if git::is_filtered(source.bytes()) && project.as_deref().is_some_and(is_read) {
        return Err(Diagnostic::from(git::Error::Filtered).at(Location::file(path)));
    }
    let mut checked = CheckedFile::default();
    check_text(&source, &file, project.as_deref(), &mut checked);
    let served = file.secrets.iter().zip(file.served(&source));
    let live = Vec::from_iter(served.filter(|(secret, _)| secret.place != Place::Comment));
    if live.is_empty() {
        return Ok(checked);
    }

    let mut levels = Vec::from_iter(project.iter().flat_map(|it| readers::of_file(it, path)));
    let linked = project.as_ref().filter(|_| levels.is_empty());
    let linked = linked.and_then(|it| readers::by_any_name(it, path).into_iter().next());
    levels.extend(linked.as_ref().map(|(level, ..)| *level));
    let path = linked.as_ref().map_or(path, |(_, name, _)| name);
    let values = Vec::from_iter(
        live.iter()
            .map(|(it, _)| it.token.ciphertext(source.bytes())),
    );
    let file_keys = keys.for_file(path);
    let mut results = check_plugin_values(&values, &file_keys);
    // With variables in their paths several levels may fit, and the one that fails least counts.
    let candidates = levels
        .split_inclusive(|it| readers::is_certain(it))
        .next()
        .unwrap_or_default();
    let as_read_by = |level: Option<&Level>| {
        let has_pkcs7 = values
            .iter()
            .any(|it| *file_keys.method_of(it) == Tag::Pkcs7);
        let reader = project.as_deref().zip(level);
        let expected = has_pkcs7.then(|| Expected::of(path, reader, keys, &file_keys));
        let check = |((secret, _), value): (&(&Secret, bool), &Ciphertext)| {
            check_value(
                secret.location(&source),
                value,
                level,
                expected.as_ref(),
                &file_keys,
            )
        };
        let values: Vec<_> = live.par_iter().zip(&values).map(check).collect();
        (values, expected, level.map(|it| it.name.clone()))
    };
    let failures = |values: &[Checked]| {
        let failed = values
            .iter()
            .filter(|it| matches!(it.status, Status::Failed(_)));
        failed.count()
    };
    let mut best = as_read_by(candidates.first().copied());
    for level in candidates.iter().skip(1) {
        if failures(&best.0) > 0 {
            let other = as_read_by(Some(level));
            best = std::cmp::min_by_key(best, other, |it| failures(&it.0));
        }
    }
    let mut values;
    (values, checked.expected, checked.level) = best;
    checked.has_unsure_level =
        candidates.len() > 1 && project.as_deref().is_some_and(readers::has_several_keys);

    let unlinked = project.as_ref().filter(|_| linked.is_none());
    let undecrypted = unlinked.and_then(|it| it.why_not_decrypted(path));
    let is_plain = levels.is_empty() && unlinked.is_some_and(|it| !it.levels_for(path).is_empty());
    for (value, &(secret, is_served)) in values.iter_mut().zip(&live) {
        if matches!(value.method, Some(Tag::Other(_))) {
            value.status = results.next().unwrap_or(value.status.clone());
        }
        let is_delivered = matches!(
            secret.place,
            Place::Value {
                shadowed: false,
                ..
            }
        );
        let problem = match &undecrypted {
            Some(problem) if is_plain && is_delivered => problem.clone(),
            _ if is_served || !matches!(secret.place, Place::Value { .. } | Place::Key(_)) => {
                continue;
            }
            _ => Diagnostic::new("Puppet does not decrypt a token written this way")
                .help("write it as a value, on one line or in a `>` block"),
        };
        if !is_delivered || checked.level.is_none() && !is_plain {
            checked.warnings.add_at(value.location.clone(), problem);
        } else if !matches!(value.status, Status::Failed(_)) {
            value.status = Status::Failed(problem);
        }
    }
    if let Some(warning) = undecrypted.filter(|_| !is_plain) {
        checked.warnings.add(warning);
    }
    if let Some(expected) = &mut checked.expected {
        checked.warnings.append(expected.take_warnings());
    }
    checked.values.extend(values);
    checked.values.sort_by_key(|value| value.location.line);
    Ok(checked)
}

/// Finds what needs no key: damage, secrets left in clear, and a file that Puppet can't load.
fn check_text(
    source: &Source,
    file: &SecretFile,
    project: Option<&Project>,
    all: &mut CheckedFile,
) {
    let failed = |location, problem| Checked {
        location,
        method: None,
        status: Status::Failed(problem),
        opener: None,
        readers: BTreeSet::new(),
    };
    let defects = token::defects(source, file);
    for defect in &defects {
        match defect.kind {
            DefectKind::Placeholder => all.warnings.add(defect),
            _ => all.values.push(failed(defect.at.clone(), defect.into())),
        }
    }
    if defects.iter().any(|it| it.kind == DefectKind::Conflict) {
        return;
    }
    let fault = || {
        let (project, path) = (project?, source.path());
        let levels = project.levels_for(path);
        let level = levels
            .iter()
            .find(|it| !matches!(it.backend, Backend::Other(_)))?;
        let file = project
            .hiera
            .checkout
            .file(std::path::absolute(path).ok()?)?;
        let fault = file
            .fault(level.reads_json())
            .filter(|_| !project.hiera.is_config(&file))?;
        Some(fault.clone())
    };
    let has_values = file.secrets.iter().any(|it| it.place != Place::Comment);
    if let Some(fault) = fault() {
        let at = Location::line(source.path(), source.line(fault.offset()));
        let problem = Diagnostic::new(fault.to_string()).help(fault.help());
        if fault.is_fatal() {
            all.values.push(failed(at, problem));
        } else if has_values {
            all.warnings.add_at(at, problem);
        }
    } else if let (Err(error), true) = (&file.document, has_values) {
        all.warnings.add(error.in_file(source));
    }
}

fn check_value(
    location: Location,
    value: &Ciphertext,
    level: Option<&Level>,
    expected: Option<&Expected>,
    keys: &FileKeys,
) -> Checked {
    let method = keys.method_of(value).clone();
    let (mut status, opener) = match (&method, expected) {
        (Tag::Pkcs7, Some(expected)) => expected.check(value, &location, keys),
        (Tag::Gpg, _) => (check_gpg(value, keys), None),
        _ => (Status::Addressed, None),
    };
    if let Some(missing) = level.and_then(|level| missing_option(level, &method)) {
        status = Status::Failed(missing);
    }
    Checked {
        location,
        method: Some(method),
        status,
        opener,
        readers: gpg::addressees(&value.bytes).unwrap_or_default(),
    }
}

/// A status for each value of a plugin's method, in order. They are opened as one batch.
fn check_plugin_values(values: &[Ciphertext], keys: &FileKeys) -> std::vec::IntoIter<Status> {
    let values = Vec::from_iter(
        values
            .iter()
            .filter(|it| matches!(it.method, Tag::Other(_))),
    );
    let status = |opened| match opened {
        Ok(_) => Status::Opens,
        Err(
            error @ Error {
                kind: ErrorKind::UnknownMethod,
                ..
            },
        ) => Status::Unknown(error.into()),
        Err(error) => Status::of_error(error),
    };
    Vec::from_iter(keys.open_all(&values).into_iter().map(status)).into_iter()
}

impl Status {
    /// Only the value's own faults fail it. A key or a program that is missing leaves it unchecked.
    pub(super) fn of_error(error: Error) -> Self {
        match error.kind {
            ErrorKind::Malformed | ErrorKind::Unsupported | ErrorKind::WrongKey => {
                Self::Failed(error.into())
            }
            _ => Self::Unchecked(error.into()),
        }
    }
}

/// `recrypt` obeys the user's config, which may name a former colleague, or an old PKCS7 key.
fn flags_against_config(keys: &FileKeys) -> String {
    let (settings, mut flags) = (keys.settings(), String::new());
    if let Some(listed) = keys
        .recipients()
        .ok()
        .filter(|_| settings.names_recipients())
    {
        let names = Vec::from_iter(listed.names()).join(",");
        flags += &format!(" --gpg-recipients {}", shell_word(names));
    }
    if settings.public.is_some() {
        flags += " --skip-method pkcs7";
    }
    flags
}

fn check_gpg(value: &Ciphertext, keys: &FileKeys) -> Status {
    let comparison = match keys.compare_recipients(value) {
        Ok(comparison) => comparison,
        Err(error) => return Status::of_error(error),
    };
    let origin = keys.recipients().map_or("", |it| &it.origin);
    let missing = (comparison.missing.iter()).map(|name| format!("{name} cannot read it"));
    let extra =
        (comparison.extra.iter()).map(|id| format!("the key {id} can read it, and is not listed"));
    let differences = Vec::from_iter(missing.chain(extra)).join("; ");
    if !differences.is_empty() {
        let problem = Diagnostic::new(format!(
            "its recipients differ from {origin}: {differences}"
        ));
        let command = format!("eyaml recrypt FILE{}", flags_against_config(keys));
        Status::Failed(problem.help(format!("`{command}` encrypts it for the listed recipients")))
    } else if comparison.unknown.is_empty() {
        Status::Addressed
    } else {
        let names = comparison.unknown.join(", ");
        let problem = Diagnostic::new(format!(
            "gpg has no public key for {names}, listed in {origin}"
        ));
        Status::Unchecked(problem.help("import it with `gpg --import`"))
    }
}

/// `rotate` moves the tokens in manifests and notes too. They may be mere examples, so one that is
/// not known to be under the repository's key earns only a warning.
pub(super) fn check_others(paths: &[PathBuf], keys: &Keys) -> Diagnostics {
    let mut warnings = Diagnostics::default();
    for input in input::read_others(paths) {
        let path = input.source.path();
        let file_keys = keys.for_file(path).without_asking();
        let expected = Expected::of(path, None, keys, &file_keys);
        for (secret, value) in input.secrets.iter().zip(input.ciphertexts()) {
            if value.method != Tag::Pkcs7 || file_keys.check_form(&value).is_err() {
                continue;
            }
            if input.source.is_in_comment(secret.token.span.start) {
                continue;
            }
            let at = secret.location(&input.source);
            if !matches!(
                expected.check(&value, &at, &file_keys).0,
                Status::Opens | Status::Addressed
            ) {
                let warning = Diagnostic::new(
                    "this file is not data, but holds a value that may not be under the \
                     repository's key",
                );
                warnings.add_at(
                    at,
                    warning.help("to check it in full, name the file to `eyaml verify`"),
                );
            }
        }
    }
    warnings
}
