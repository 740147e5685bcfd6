//! The public key that the repository says a file is for.
//!
//! The first of these decides: an entry of `keys:` in `.eyaml/repo.yaml`; the file that the level
//! names, if it is on this machine; the repository's copy of that file; and
//! `keys/public_key.pkcs7.pem`. The last two go by a name alone, so they count only if no level
//! with another key could mean the same file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::rivals::{all_levels, beside_private_key, entry_for, is_claimed_by_a_rival};
use super::rivals::{known_key, rivals};
use super::subject::Subject;
use super::{Error, ErrorKind, Half, KeyOption, KeySource, LevelKey, PublicKey};
use crate::base::diagnostic::Diagnostic;
use crate::hiera::{File, Layer, Problem, SETTINGS_FILE};
use crate::project::{Project, Root};
use crate::sys::fs;

#[derive(Clone)]
pub(super) enum Answer {
    Key(Found),
    /// The repository has at most one key, and its public half is not here.
    Missing(Diagnostic),
    /// It has several, and does not say which is this file's. Any of the `candidates` may be.
    Unsure {
        why: Diagnostic,
        candidates: Vec<PublicKey>,
    },
    /// What would say is itself at fault.
    Broken(Error),
}

#[derive(Clone)]
pub(super) struct Found {
    pub(super) key: PublicKey,
    pub(super) basis: Basis,
    /// For `--verbose`.
    pub(super) reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// An entry of `keys:`.
    Entry,
    Level,
    /// It is `keys/public_key.pkcs7.pem`, and nothing says more.
    UsualPath,
}

pub(super) fn answer(subject: &Subject) -> Answer {
    let Some(project) = subject.project() else {
        return Answer::Missing(missing(subject, &[]));
    };
    let answer = || {
        if let Some(found) = from_entry(subject, project)? {
            return Ok(Answer::Key(found));
        }
        check_configs(subject, project)?;
        from_levels(subject)
    };
    answer().unwrap_or_else(Answer::Broken)
}

/// Whether a key is surely the answer for the repository round the current folder, going by a
/// glance that parses no config: it is the one in `keys/`, there is no key map, and no word of
/// hiera.yaml leads to another public key.
pub(super) fn is_plainly_its_key(key: &PublicKey) -> bool {
    let Some(Root { folder: root, .. }) = Root::round(Path::new(".")) else {
        return false;
    };
    let holds_it = |path: &Path| fs::read(path).is_ok_and(|it| *it.encode() == *key.stored());
    let usual = root.join(Half::Public.default_path());
    if root.join(SETTINGS_FILE).exists() || !holds_it(&usual) {
        return false;
    }
    let Ok(config) = fs::read(&root.join("hiera.yaml")) else {
        return true;
    };
    let text = String::from_utf8_lossy(config.bytes());
    let after_option = text.split(Half::Public.option()).skip(1);
    let is_separator = |it: char| it.is_whitespace() || ":,'\"}".contains(it);
    let paths = after_option.flat_map(|rest| rest.split(is_separator).find(|it| !it.is_empty()));
    BTreeSet::from_iter(paths).into_iter().all(|path| {
        let option = KeyOption::at(&root, path);
        let found = option
            .here
            .as_ref()
            .and_then(KeySource::path)
            .or_else(|| option.copy());
        found.is_none_or(|found| found == usual || holds_it(found))
    })
}

fn from_entry(subject: &Subject, project: &Project) -> Result<Option<Found>, Error> {
    // An entry with a mistake is left out, and may have been this file's.
    let mut mistakes = project.settings().mistakes.iter();
    if let Some((file, problem)) = mistakes.find(|(file, _)| file.name() == SETTINGS_FILE) {
        return Err(unreadable(file, problem));
    }
    let settings = project.root().join(SETTINGS_FILE);
    if let Some(gap) = project.gap_over(&settings).filter(|gap| gap.affects_data) {
        let mut error = gap.diagnostic.clone();
        error
            .message
            .insert_str(0, "cannot tell which key to use, since ");
        return Err(Error::new(ErrorKind::UnusableKey, error));
    }
    let Some(mapped) = subject.file.as_ref().and_then(|it| project.mapped_key(it)) else {
        return Ok(None);
    };
    if !fs::is_readable(&mapped.path) {
        let name = fs::relative(&mapped.path, project.root());
        let message = format!(
            "`keys:` at {} gives this file the public key {}, which is not there",
            mapped.entry.at,
            name.display()
        );
        let help = "commit the level's certificate under that name, or correct the entry";
        let error = Diagnostic::new(message).help(help);
        return Err(Error::new(ErrorKind::UnusableKey, error));
    }
    mapped_to(subject, mapped.path).map(Some)
}

fn mapped_to(subject: &Subject, path: PathBuf) -> Result<Found, Error> {
    Ok(Found {
        key: subject.store().public(&KeySource::File(path))?,
        basis: Basis::Entry,
        reason: format!("`keys:` in {SETTINGS_FILE} names it"),
    })
}

/// A mistake in hiera.yaml may have hidden the file's level, and with it the file's key.
fn check_configs(subject: &Subject, project: &Project) -> Result<(), Error> {
    for config in &project.hiera.configs {
        let Some(problem) = config.rejection() else {
            continue;
        };
        let has_level = match subject.file {
            Some(_) => !subject.readers().is_empty(),
            None => !subject.levels().is_empty(),
        };
        if !has_level && !matches!(config.layer, Layer::Module(_)) {
            return Err(unreadable(&config.file, problem));
        }
    }
    Ok(())
}

fn unreadable(file: &File, problem: &Problem) -> Error {
    let message = format!(
        "cannot tell which key to use, since {} is not valid: {}",
        file.location(problem.span.start),
        problem.message
    );
    let help = "correct that file, or name the key with --pkcs7-public-key";
    Error::new(ErrorKind::UnusableKey, Diagnostic::new(message).help(help))
}

fn from_levels(subject: &Subject) -> Result<Answer, Error> {
    let mut levels = subject.level_keys();
    if levels.is_empty() && !subject.readers().is_empty() {
        // The file's level names no key, so the others are the best evidence.
        levels = all_levels(subject);
    }
    let Some(first) = levels.first() else {
        let found = from_usual_path(subject)?;
        return Ok(found.map_or_else(|| Answer::Missing(missing(subject, &[])), Answer::Key));
    };
    // Levels that name one private key share a public key, even if only one of them gives it.
    let mut keys = Vec::<(&LevelKey<'_>, Option<Found>)>::new();
    for level in &levels {
        match keys.iter_mut().find(|(known, _)| known.is_same_as(level)) {
            Some((_, Some(_))) => {}
            Some((_, found)) => *found = from_level(subject, level)?,
            None => keys.push((level, from_level(subject, level)?)),
        }
    }
    let fingerprint = |found: &Option<Found>| Some(found.as_ref()?.key.fingerprint());
    if let [(_, Some(found)), others @ ..] = &keys[..]
        && (others.iter()).all(|(_, other)| fingerprint(other) == Some(found.key.fingerprint()))
    {
        return Ok(Answer::Key(found.clone()));
    }
    if !first.varies_by_node() && all_levels(subject).iter().all(|it| it.is_same_as(first)) {
        return Ok(Answer::Missing(missing(subject, &levels)));
    }
    let why = unsure(subject, first, keys.len());
    let by_name = levels
        .iter()
        .flat_map(|level| level.public.as_ref()?.copy());
    let by_name = by_name
        .map(PathBuf::from)
        .chain(subject.usual_path(Half::Public));
    let by_name = by_name.flat_map(|path| subject.store().public(&KeySource::File(path)));
    let known = keys.into_iter().flat_map(|(_, found)| Some(found?.key));
    let candidates = known.chain(by_name).collect();
    Ok(Answer::Unsure { why, candidates })
}

fn from_level(subject: &Subject, level: &LevelKey<'_>) -> Result<Option<Found>, Error> {
    let name = &level.level.name;
    let found = |key, reason| {
        let basis = Basis::Level;
        Ok(Some(Found { key, basis, reason }))
    };
    if subject.file.is_none()
        && let Some(path) = entry_for(subject, level)
    {
        return mapped_to(subject, path).map(Some);
    }
    if let Some(here) = level.public.as_ref().and_then(|it| it.here.as_ref()) {
        let reason = format!("hiera.yaml names it for the level \"{name}\"");
        return found(subject.store().public(here)?, reason);
    }
    if let Some(key) = beside_private_key(subject, level) {
        let reason = format!("it belongs to the private key of the level \"{name}\"");
        return found(key, reason);
    }
    let usual = subject.usual_path(Half::Public);
    if let Some(public) = &level.public
        && let Some(copy) = public.copy().filter(|copy| Some(*copy) != usual.as_deref())
    {
        let key = subject.store().public(&KeySource::File(copy.into()))?;
        let is_claimed = |rival: &LevelKey<'_>| {
            let mut copies = rival.public.iter().flat_map(|it| &it.copy_paths);
            copies.any(|path| path == copy)
                && known_key(subject, rival).is_none_or(|own| own == key.fingerprint())
        };
        if rivals(subject, level).iter().any(is_claimed) {
            return Ok(None);
        }
        let written = &public.written;
        let reason =
            format!("it is the repository's copy of {written}, which the level \"{name}\" names");
        return found(key, reason);
    }
    if level.varies_by_node() {
        return Ok(None);
    }
    let usual = from_usual_path(subject)?;
    Ok(usual.filter(|found| !is_claimed_by_a_rival(subject, level, &found.key)))
}

fn from_usual_path(subject: &Subject) -> Result<Option<Found>, Error> {
    let path = subject.usual_path(Half::Public);
    let Some(path) = path.filter(|path| fs::is_readable(path)) else {
        return Ok(None);
    };
    Ok(Some(Found {
        key: subject.store().public(&KeySource::File(path))?,
        basis: Basis::UsualPath,
        reason: "it is in keys/ at the repository's root".into(),
    }))
}

fn missing(subject: &Subject, levels: &[LevelKey<'_>]) -> Diagnostic {
    let named = levels.iter().find_map(|level| level.public.as_ref());
    let usual = subject.usual_path(Half::Public);
    let mut looked = vec![Half::Public.default_path().display().to_string()];
    looked.extend(named.map(|named| format!("{} (from hiera.yaml)", named.written)));
    looked.extend(subject.usual_path_elsewhere(Half::Public));
    let error = Diagnostic::new(format!(
        "found no public key; looked for {}",
        looked.join(", ")
    ));
    let error = match (named, usual) {
        (Some(named), Some(usual)) => error.help(format!(
            "copy the server's {} to {} and commit it; a public key is no secret",
            named.filled,
            subject.shown(&usual).display()
        )),
        (None, Some(_)) if levels.is_empty() => {
            error.help("if this repository has no key yet, `eyaml init` sets one up")
        }
        _ => error,
    };
    error.help("name one with --pkcs7-public-key FILE")
}

fn unsure(subject: &Subject, first: &LevelKey<'_>, keys: usize) -> Diagnostic {
    let add_entry = format!("give the file its key under `keys:` in {SETTINGS_FILE}");
    let several = "hiera.yaml has several keys, and";
    let is_read = !subject.readers().is_empty();
    let error = match &first.public {
        _ if !is_read => Diagnostic::new(format!("{several} nothing says which this value is for"))
            .help("use `eyaml set` on a file that a level reads, which picks that level's key"),
        _ if keys > 1 => {
            Diagnostic::new("levels with different keys could read this file").help(add_entry)
        }
        Some(public) => {
            let filled = &public.filled;
            let error = format!("{several} this file's, {filled}, is not on this machine");
            match place_for_copy(subject, first) {
                Some(place) => Diagnostic::new(error).help(format!(
                    "copy the server's {filled} to {} and commit it, or {add_entry}",
                    subject.shown(&place).display()
                )),
                None => Diagnostic::new(error).help(add_entry),
            }
        }
        None => Diagnostic::new(format!("{several} this file's level names no public key"))
            .help(add_entry),
    };
    error.help("or name the key with --pkcs7-public-key FILE")
}

/// The shortest path under `keys/` at which a copy would be this level's and no other's.
fn place_for_copy(subject: &Subject, level: &LevelKey<'_>) -> Option<PathBuf> {
    let folder = subject.project()?.root().join("keys");
    let (rivals, usual) = (rivals(subject, level), subject.usual_path(Half::Public));
    let is_free = |path: &&Path| {
        let mut taken = rivals
            .iter()
            .flat_map(|it| &it.public)
            .flat_map(|it| &it.copy_paths);
        path.starts_with(&folder) && Some(*path) != usual.as_deref() && taken.all(|it| it != path)
    };
    let paths = level.public.as_ref()?.copy_paths.iter().rev();
    paths.map(PathBuf::as_path).find(is_free).map(PathBuf::from)
}
