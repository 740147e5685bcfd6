//! Whether a key could belong to another level than the one that reads the file.
//!
//! With one level at `/etc/prod/` and one at `/etc/dev/`, `keys/public_key.pkcs7.pem` could be
//! either's. Once `keys/dev/` holds a different key, it can only be production's.

use std::path::PathBuf;

use super::store::Asking;
use super::subject::Subject;
use super::{Fingerprint, Half, KeySource, LevelKey, PublicKey};

pub(super) fn beside_private_key(subject: &Subject, level: &LevelKey<'_>) -> Option<PublicKey> {
    let source = level.private.as_ref()?.here.as_ref()?;
    let private = subject.store().private(source, Asking::Never).ok()?;
    subject.store().certificate_of(&private)
}

/// Every level with a PKCS7 key, whichever files it reads.
pub(super) fn all_levels(subject: &Subject) -> Vec<LevelKey<'_>> {
    let Some(project) = subject.project() else {
        return Vec::new();
    };
    let levels = project.hiera.levels.iter().filter(|level| level.decrypts());
    let keys = levels.map(|level| LevelKey::of(project, level, None));
    keys.filter(|key| key.name().is_some()).collect()
}

/// The levels with another key, apart from those with one for each node.
pub(super) fn rivals<'s>(subject: &'s Subject, own: &LevelKey<'_>) -> Vec<LevelKey<'s>> {
    let mut levels = all_levels(subject);
    levels.retain(|level| !level.is_same_as(own) && !level.varies_by_node());
    levels
}

/// The public key that `keys:` gives a level, if it gives the same to each of the level's files.
pub(super) fn entry_for(subject: &Subject, level: &LevelKey<'_>) -> Option<PathBuf> {
    let project = subject
        .project()
        .filter(|it| !it.settings().keys.is_empty())?;
    let files = project.hiera.files_of(level.level);
    let mut paths = files
        .iter()
        .map(|file| Some(project.mapped_key(file.path())?.path));
    let first = paths.next()??;
    paths
        .all(|path| path.as_ref() == Some(&first))
        .then_some(first)
}

/// A level's key where no guess is involved: the very file, or the entry of `keys:` for its data.
fn sure_key(subject: &Subject, level: &LevelKey<'_>) -> Option<Fingerprint> {
    let entry = entry_for(subject, level).map(KeySource::File);
    let source = entry.or_else(|| level.public.as_ref()?.here.clone());
    let key = source.and_then(|source| subject.store().public(&source).ok());
    let key = key.or_else(|| beside_private_key(subject, level))?;
    Some(key.fingerprint())
}

/// As [`sure_key`], or else its copy under a name of its own.
pub(super) fn known_key(subject: &Subject, level: &LevelKey<'_>) -> Option<Fingerprint> {
    sure_key(subject, level).or_else(|| {
        let copy = level.public.as_ref()?.copy()?;
        if Some(copy) == subject.usual_path(Half::Public).as_deref() {
            return None;
        }
        let key = subject.store().public(&KeySource::File(copy.into()));
        Some(key.ok()?.fingerprint())
    })
}

/// Whether another level has this key, or may have since its own is not known.
pub(super) fn is_claimed_by_a_rival(
    subject: &Subject,
    own: &LevelKey<'_>,
    key: &PublicKey,
) -> bool {
    let claims =
        |rival: &LevelKey<'_>| known_key(subject, rival).is_none_or(|own| own == key.fingerprint());
    rivals(subject, own).iter().any(claims)
}

/// As [`is_claimed_by_a_rival`], for the level that reads the file.
pub(super) fn could_be_another_levels(subject: &Subject, key: &PublicKey) -> bool {
    let own = subject.level_keys().into_iter().next();
    own.is_some_and(|own| own.varies_by_node() || is_claimed_by_a_rival(subject, &own, key))
}

/// The name of a level that does not read the file, and is known to have this key.
pub(super) fn another_level_with(subject: &Subject, key: Fingerprint) -> Option<String> {
    let own = subject.level_keys();
    let mut others = all_levels(subject).into_iter();
    let has_it = |other: &LevelKey<'_>| {
        !own.iter().any(|level| level.is_same_as(other)) && known_key(subject, other) == Some(key)
    };
    Some(others.find(has_it)?.level.name.clone())
}

/// Where a level has a key for each node, the name of another node's file that has this key.
pub(super) fn another_file_with(subject: &Subject, key: &PublicKey) -> Option<String> {
    let project = subject.project()?;
    let own = subject.level_keys().into_iter().next()?;
    let mut files = project.hiera.files_of(own.level).into_iter();
    let other = files.find(|file| {
        let keys = subject.keys.for_file(file.path());
        !LevelKey::of(project, own.level, Some(file.path())).is_same_as(&own)
            && keys
                .repository_key()
                .is_ok_and(|it| it.fingerprint() == key.fingerprint())
    })?;
    Some(other.name().into())
}

/// Whether the key of every level that could read the file is known, and none is this one.
pub(super) fn is_known_to_be_wrong(subject: &Subject, key: &PublicKey) -> bool {
    let differs = |level: &LevelKey<'_>| {
        known_key(subject, level).is_some_and(|own| own != key.fingerprint())
    };
    subject.level_keys().iter().all(differs)
}
