//! A last check before sealing: do the values that are there already agree with the public key?
//!
//! A repository that commits no public key relies on each user's config. After a rotation such a
//! config names the old pair, and only the data can show that.

use std::path::Path;

use super::limits::SAMPLED_VALUES;
use super::repository::Answer;
use super::store::Asking;
use super::subject::sample_of;
use super::{Addressing, Error, ErrorKind, FileKeys, Half, KeySource, Origin, rivals};
use super::{PrivateKey, PublicKey};
use crate::base::diagnostic::{Diagnostic, Location};
use crate::pkcs7::Envelope;
use crate::token::Ciphertext;

/// A missing public key is left for sealing to report.
pub(super) fn check(keys: &FileKeys) -> Result<(), Error> {
    let Ok(public) = keys.public_key() else {
        return Ok(());
    };
    let subject = &keys.subject;
    let held = keys.at_hand.all(subject, Asking::Never).unwrap_or_default();
    let own = held
        .iter()
        .find(|it| it.fingerprint() == public.fingerprint());
    let values = subject.sample();
    if own.is_none() {
        refuse_odd_pair(keys, public, &held, &values)?;
    }
    refuse_link_to_another_key(keys, public)?;

    let names_another = |value: &Ciphertext| says(value, public) == Addressing::AnotherKey;
    let is_foreign = |value: &Ciphertext| match own {
        Some(own) => own
            .open(value)
            .is_err_and(|it| it.kind == ErrorKind::WrongKey),
        None => names_another(value),
    };
    refuse_wrong_guess(keys, public, &values, &is_foreign)?;
    if let Some(file) = &subject.file
        && !values.is_empty()
        && values.iter().all(|it| names_another(it) || is_foreign(it))
    {
        let message = format!("its other values name a key other than {}", public.source());
        let warning = Diagnostic::new(message).at(Location::file(file));
        let help = "check the key with `eyaml verify -v`";
        subject.console().warn_of(&warning.help(help));
    }
    Ok(())
}

fn says(value: &Ciphertext, public: &PublicKey) -> Addressing {
    Envelope::parse(&value.bytes).map_or(Addressing::Unknowable, |it| public.addressing(&it))
}

/// Fails if a private key at hand should be the other half of `public`, given that none is.
fn refuse_odd_pair(
    keys: &FileKeys,
    public: &PublicKey,
    held: &[PrivateKey],
    values: &[Ciphertext],
) -> Result<(), Error> {
    // After a rotation, a pull replaces the public key and leaves the old private key beside it.
    let is_in_use = || {
        let names_it = |value: &Ciphertext| says(value, public) == Addressing::ThisKey;
        keys.public_key_origin().is_none() && sample_of_all(keys).iter().any(names_it)
    };
    // The file's values may be strays, as after a merge. Setting them again is how they are mended.
    let is_settled = |private: &PrivateKey| match keys.public_key_origin() {
        Some(Origin::Flag) => !keys.subject.readers().is_empty(),
        Some(_) => false,
        None => {
            is_in_use()
                || rivals::another_level_with(&keys.subject, private.fingerprint()).is_some()
        }
    };
    let should_match = |private: &&PrivateKey| {
        let opens_all = || !values.is_empty() && values.iter().all(|it| private.open(it).is_ok());
        came_together(keys, private, public) && !is_in_use() || opens_all() && !is_settled(private)
    };
    let Some(private) = held.iter().find(should_match) else {
        return Ok(());
    };
    let error = Diagnostic::new(format!(
        "the public key {} does not belong to the private key {}, so new values would be under \
         another key than the rest",
        public.source(),
        private.source()
    ));
    let help = "name a matching pair; to move to a new key, use `eyaml rotate` or `eyaml recrypt`";
    Err(Error::new(ErrorKind::WrongKey, error.help(help)))
}

/// A write goes through a symbolic link, so the file that it leads to gets the value too.
fn refuse_link_to_another_key(keys: &FileKeys, public: &PublicKey) -> Result<(), Error> {
    let (Some(file), Some(project)) = (&keys.subject.file, keys.subject.project()) else {
        return Ok(());
    };
    let real = file.canonicalize().ok().filter(|_| file.is_symlink());
    let Some(real) = real.filter(|_| keys.public_key_origin() != Some(&Origin::Flag)) else {
        return Ok(());
    };
    let target = keys.subject.keys.for_file(&real);
    let differs = |own: &PublicKey| own.fingerprint() != public.fingerprint();
    if target.subject.readers().is_empty() || !target.repository_key().is_ok_and(differs) {
        return Ok(());
    }
    let name = project.name_of(&real).unwrap_or(real.display().to_string());
    let error = Diagnostic::new(format!("it is a link to {name}, which is for another key"));
    let help = "no value can serve both, so replace the link with a file of its own";
    let error = error.at(Location::file(file)).help(help);
    Err(Error::new(ErrorKind::WrongKey, error))
}

/// For a key that neither a flag nor the repository vouches for.
fn refuse_wrong_guess(
    keys: &FileKeys,
    public: &PublicKey,
    values: &[Ciphertext],
    is_foreign: &dyn Fn(&Ciphertext) -> bool,
) -> Result<(), Error> {
    let subject = &keys.subject;
    let is_vouched_for = matches!(
        keys.public_key_origin(),
        Some(Origin::Flag | Origin::Clone(_))
    );
    if is_vouched_for || subject.readers().is_empty() {
        return Ok(());
    }
    let all_foreign = |values: &[Ciphertext]| !values.is_empty() && values.iter().all(is_foreign);
    let (why, objection) = match keys.answer() {
        // There is one key, so every level's values bear on it.
        Answer::Missing(why)
            if values.iter().all(is_foreign) && all_foreign(&sample_of_all(keys)) =>
        {
            (
                why,
                "not the one that the repository's values are under".into(),
            )
        }
        Answer::Unsure { why, .. } if all_foreign(values) => {
            (why, "not the one that this file's values are under".into())
        }
        Answer::Unsure { why, .. } => match rivals::another_file_with(subject, public) {
            Some(file) => (why, format!("that of {file}, and not this file's")),
            None => return Ok(()),
        },
        _ => return Ok(()),
    };
    let mut error = why.clone();
    error.message = format!("the public key {} is {objection}", public.source());
    Err(Error::new(ErrorKind::WrongKey, error))
}

/// Some values from each of the first files that the decrypting levels read.
fn sample_of_all(keys: &FileKeys) -> Vec<Ciphertext> {
    let Some(hiera) = keys.subject.project().map(|it| &it.hiera) else {
        return Vec::new();
    };
    let levels = hiera.levels.iter().filter(|level| level.decrypts());
    let files = levels.flat_map(|level| hiera.files_of(level));
    let values = files.flat_map(|file| sample_of(file.path()).into_iter().take(2));
    values.take(SAMPLED_VALUES).collect()
}

/// Both were named by the user, or both lie in one folder under hiera-eyaml's names.
fn came_together(keys: &FileKeys, private: &PrivateKey, public: &PublicKey) -> bool {
    let mut named = keys.subject.options().private.iter();
    let private_origin = named
        .find(|it| it.value == *private.source())
        .map(|it| &it.origin);
    let in_folder = |source: &KeySource, half: Half| {
        let path = source.path().filter(|it| it.ends_with(half.file_name()))?;
        path.parent().map(Path::canonicalize)?.ok()
    };
    match (private_origin, keys.public_key_origin()) {
        (Some(private), Some(public)) => (*private == Origin::Flag) == (*public == Origin::Flag),
        (None, None) => {
            let folder = in_folder(private.source(), Half::Private);
            folder.is_some() && folder == in_folder(public.source(), Half::Public)
        }
        _ => false,
    }
}
