//! Where private keys are looked for.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::subject::Subject;
use super::{Half, KeySource};
use crate::sys::fs;

/// More key files to try, found only if the others fail.
pub(super) type Spares = Box<dyn Fn() -> Vec<PathBuf> + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Flags and config files.
    Named,
    /// The level's own key, `./keys`, and `keys/` at the repository's root.
    Repository,
    /// `~/.eyaml/keys/`, which serves all of the user's repositories.
    Home,
    Spare,
}

/// A file, variable or command that should give a private key.
pub(super) struct Candidate {
    pub(super) source: KeySource,
    pub(super) place: Place,
    /// For `--verbose`.
    pub(super) reason: String,
}

impl Place {
    /// In the order in which they are searched.
    pub(super) const ALL: [Self; 4] = [Self::Named, Self::Repository, Self::Home, Self::Spare];

    pub(super) fn search(self, subject: &Subject, spares: Option<&Spares>) -> Vec<Candidate> {
        let is_flagged = subject.options().private.iter().any(|it| it.is_flag());
        let found = match self {
            Self::Named => named(subject),
            Self::Home => {
                let keys = subject.store().in_home().iter();
                Vec::from_iter(keys.map(|key| (key.clone(), "it is in ~/.eyaml/keys".into())))
            }
            // As in hiera-eyaml, a flag replaces the keys that would be found.
            _ if is_flagged => Vec::new(),
            Self::Repository => in_repository(subject),
            Self::Spare => {
                let paths = spares.into_iter().flat_map(|find| find());
                let keys = paths.filter_map(readable);
                let keys = keys.filter(|key| subject.store().is_private_key(key));
                Vec::from_iter(keys.map(|key| (key, "hiera.yaml names it, or once did".into())))
            }
        };
        let candidate = |(source, reason)| Candidate {
            source,
            place: self,
            reason,
        };
        found.into_iter().map(candidate).collect()
    }
}

/// A config file serves every day, so a key that it names may be missing today. One that a flag
/// names must be there.
fn named(subject: &Subject) -> Vec<(KeySource, String)> {
    let options = subject.options();
    if let Some(variable) = options.private.first()
        && options.named_twice.contains(&Half::Private)
    {
        subject.console().warn(&format!(
            "both private_key and private_key_env_var specified, using {}",
            variable.value
        ));
    }
    let present = options.private.iter();
    let present = present.filter(|named| named.is_flag() || !named.value.is_absent());
    Vec::from_iter(present.map(|named| {
        let option = named.origin.describe(&named.value.option(Half::Private));
        (named.value.clone(), format!("{option} names it"))
    }))
}

fn in_repository(subject: &Subject) -> Vec<(KeySource, String)> {
    let mut found = Vec::new();
    let mut add = |source: Option<KeySource>, reason: &str| {
        found.extend(source.map(|source| (source, reason.to_owned())));
    };
    for key in subject.level_keys() {
        if let Some(private) = key.private {
            let reason = format!("hiera.yaml names it for the level \"{}\"", key.level.name);
            let copy = || Some(KeySource::File(private.copy()?.into()));
            add(private.here.clone().or_else(copy), &reason);
        }
    }
    let local = Some(Half::Private.default_path()).filter(|path| path.exists());
    add(local.map(KeySource::File), "it is in ./keys");
    let usual = subject.usual_path(Half::Private).and_then(readable);
    add(usual, "it is in keys/ at the repository's root");
    let beside = || {
        let mapped = subject.project()?.mapped_key(subject.file.as_ref()?)?;
        readable(Half::Private.beside(&mapped.path)?)
    };
    add(beside(), "it is beside the public key that `keys:` names");
    found
}

/// The places that [`Place::Repository`] covers, for a message.
pub(super) fn looked_for(subject: &Subject) -> String {
    let mut places = IndexSet::from([Half::Private.default_path().display().to_string()]);
    let of_levels = subject.level_keys().into_iter().flat_map(|key| key.private);
    places.extend(of_levels.map(|key| format!("{} (from hiera.yaml)", key.written)));
    places.extend(subject.usual_path_elsewhere(Half::Private));
    Vec::from_iter(places).join(", ")
}

fn readable(path: PathBuf) -> Option<KeySource> {
    fs::is_readable(&path).then_some(KeySource::File(path))
}
