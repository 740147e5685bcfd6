//! Chooses the public key to seal with, when the repository and the user may each name one.
//!
//! | The user's key comes from | It contradicts the repository | The repository can't tell |
//! |---|---|---|
//! | a flag | obeyed, with a warning | obeyed |
//! | a config file | see [`Policy`] | obeyed, unless it is another level's |
//! | `./keys` | see [`Policy`]; never beats `keys:` | used if there is only one key |
//!
//! Where neither settles it, the values in the file may: a key that they are all under is no guess.

use super::repository::{self, Answer, Basis, Found};
use super::store::Asking;
use super::subject::Subject;
use super::{Addressing, Error, ErrorKind, Half, KeySource, Origin, PublicKey, Setting};
use super::{FileKeys, level, rivals};
use crate::base::diagnostic::Diagnostic;
use crate::pkcs7::Envelope;
use crate::token::{Ciphertext, Tag};

/// Who wins when a config file or `./keys` contradicts the repository.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Policy {
    /// The repository, with a note.
    Repository,
    /// The user, with a warning, as `encrypt` and `recrypt` must to match hiera-eyaml.
    Obey,
}

#[derive(Clone)]
pub(super) struct Chosen {
    pub(super) key: PublicKey,
    /// None if it was found, and not named by the user.
    pub(super) origin: Option<Origin>,
}

pub(super) struct Choice<'a> {
    keys: &'a FileKeys,
    subject: &'a Subject,
}

impl<'a> Choice<'a> {
    pub(super) fn new(keys: &'a FileKeys) -> Self {
        let subject = &keys.subject;
        Self { keys, subject }
    }

    pub(super) fn public_key(&self) -> Result<Chosen, Error> {
        let named = self.subject.options().public.as_ref();
        if let Some(chosen) = self.without_reading_hiera(named) {
            return Ok(chosen);
        }
        match named {
            Some(named) => self.with_named(named),
            None => self.with_nothing_named(),
        }
    }

    /// The method that the user names, or that the file's level is set up for. GPG also serves
    /// where it is all that the repository offers.
    pub(super) fn method(&self) -> Tag {
        let options = self.subject.options();
        if let Some(method) = &options.method {
            return method.value.clone();
        }
        let is_obeyed = |key: &Setting<_>| key.is_flag() || self.keys.policy == Policy::Obey;
        let has_key = options.public.is_some() || Half::Public.default_path().exists();
        let has_file = self.subject.file.is_some();
        if options.public.as_ref().is_some_and(is_obeyed) || has_key && !has_file {
            return Tag::Pkcs7;
        }
        let level = self.subject.levels().first().copied();
        match level.and_then(level::method_of) {
            Some(method) if has_file || method == Tag::Pkcs7 => method,
            _ if has_key || !matches!(self.keys.answer(), Answer::Missing(_)) => Tag::Pkcs7,
            _ if self.keys.recipients().is_ok() => Tag::Gpg,
            _ => Tag::Pkcs7,
        }
    }

    /// `encrypt` runs in loops, and reading the Hiera configs could double its time. There is no
    /// need if its key is plainly the repository's.
    fn without_reading_hiera(&self, named: Option<&Setting<KeySource>>) -> Option<Chosen> {
        if self.subject.file.is_some() || self.keys.policy != Policy::Obey {
            return None;
        }
        let local = KeySource::File(Half::Public.default_path());
        let source = named.map_or(&local, |named| &named.value);
        let key = self.subject.store().public(source).ok()?;
        if !repository::is_plainly_its_key(&key) {
            return None;
        }
        Some(match named {
            Some(named) => self.named(key, named),
            None => self.chosen(key, None, "it is in ./keys"),
        })
    }

    fn with_named(&self, named: &Setting<KeySource>) -> Result<Chosen, Error> {
        let option = named.origin.describe(&named.value.option(Half::Public));
        let key = self.subject.store().public(&named.value);
        let may_give_way = self.keys.policy == Policy::Repository && !named.is_flag();
        let is_from_clone = matches!(named.origin, Origin::Clone(_));
        let is_from_another_clone = is_from_clone && self.subject.is_in_another_project();
        match self.keys.answer() {
            _ if self.is_outside_project() => {}
            // Its own clone's config says more than a file that merely lies in keys/.
            Answer::Key(found)
                if found.basis == Basis::UsualPath && is_from_clone && !is_from_another_clone => {}
            Answer::Missing(_) | Answer::Unsure { .. } if may_give_way && is_from_another_clone => {
                return self.with_nothing_named();
            }
            Answer::Key(found) if may_give_way => {
                if key.is_ok_and(|key| key.fingerprint() != found.key.fingerprint()) {
                    self.note_giving_way(found, &format!("{} ({option})", named.value));
                }
                return Ok(self.found(found));
            }
            Answer::Key(found) => self.warn_if_other(key.as_ref().map_err(Clone::clone)?, found),
            Answer::Broken(error) if may_give_way => return Err(error.clone()),
            Answer::Broken(error) => self.warn_if_in_a_file(error.into()),
            Answer::Unsure { why, .. } => {
                let key = key.as_ref().map_err(Clone::clone)?;
                self.check_among_several(key, why, may_give_way)?;
            }
            Answer::Missing(_) => {}
        }
        Ok(self.named(key?, named))
    }

    /// For a key that the user named, where the repository does not say which is the file's.
    fn check_among_several(
        &self,
        key: &PublicKey,
        why: &Diagnostic,
        may_give_way: bool,
    ) -> Result<(), Error> {
        let source = key.source();
        let objection = match rivals::another_level_with(self.subject, key.fingerprint()) {
            Some(level) => Some(format!(
                "that of the level \"{level}\", which does not read this file"
            )),
            None if rivals::is_known_to_be_wrong(self.subject, key) => {
                Some("not that of any level that could read the value".into())
            }
            None => None,
        };
        if let Some(objection) = objection {
            let mut error = why.clone();
            error.message = format!("the public key {source} is {objection}");
            if may_give_way {
                return Err(Error::new(ErrorKind::NoKey, error));
            }
            self.subject.console().warn(&error.message);
        } else if may_give_way && !self.is_under(&self.subject.sample(), key) {
            self.warn_of_guess(key, why);
        }
        Ok(())
    }

    fn with_nothing_named(&self) -> Result<Chosen, Error> {
        let path = Half::Public.default_path();
        let exists = path.exists();
        let local = exists.then(|| self.subject.store().public(&KeySource::File(path)));
        let use_local = |key| Ok(self.chosen(key, None, "it is in ./keys"));
        let is_obeyed = self.keys.policy == Policy::Obey || self.is_outside_project();
        match (self.keys.answer(), local) {
            (Answer::Key(found), None) => Ok(self.found(found)),
            (Answer::Key(found), Some(_)) if found.basis == Basis::Entry => Ok(self.found(found)),
            (Answer::Key(found), Some(local)) => {
                let local = local?;
                if local.fingerprint() == found.key.fingerprint() {
                    return if local.stored() == found.key.stored() || is_obeyed {
                        use_local(local)
                    } else {
                        Ok(self.found(found))
                    };
                }
                if rivals::could_be_another_levels(self.subject, &local) {
                    return Ok(self.found(found));
                }
                if is_obeyed {
                    self.warn_if_other(&local, found);
                    return use_local(local);
                }
                self.note_giving_way(found, &local.source().to_string());
                Ok(self.found(found))
            }
            (Answer::Broken(_), Some(local)) if self.subject.file.is_none() => use_local(local?),
            (Answer::Broken(error), _) => Err(error.clone()),
            (Answer::Missing(_), Some(local))
                if is_obeyed || !self.subject.is_in_another_project() =>
            {
                use_local(local?)
            }
            (Answer::Missing(why), local) => {
                let key = self.proven(local.into_iter().flatten().collect());
                let key = key.or_else(|| self.beside_flagged_private_key());
                key.ok_or_else(|| Error::new(ErrorKind::NoKey, why.clone()))
            }
            (Answer::Unsure { why, .. }, Some(local))
                if is_obeyed && self.subject.sample().is_empty() =>
            {
                let local = local?;
                self.warn_of_guess(&local, why);
                use_local(local)
            }
            (Answer::Unsure { why, candidates }, local) => {
                let candidates = candidates
                    .iter()
                    .cloned()
                    .chain(local.into_iter().flatten());
                let key = self.proven(candidates.collect());
                key.ok_or_else(|| Error::new(ErrorKind::NoKey, why.clone()))
            }
        }
    }

    /// The key that the file's values are under, among some candidates and the certificates
    /// beside the private keys at hand.
    fn proven(&self, candidates: Vec<PublicKey>) -> Option<Chosen> {
        let values = self.subject.sample();
        if values.is_empty() {
            return None;
        }
        let beside = self.keys.at_hand.certificates(self.subject);
        let key = candidates.into_iter().chain(beside).find(|key| {
            self.is_under(&values, key)
                && rivals::another_level_with(self.subject, key.fingerprint()).is_none()
        })?;
        Some(self.chosen(key, None, "the file's values are encrypted for it"))
    }

    fn is_under(&self, values: &[Ciphertext], key: &PublicKey) -> bool {
        let at_hand = &self.keys.at_hand;
        let private = || at_hand.find(self.subject, key.fingerprint(), Asking::Never);
        let is_under = |value: &Ciphertext| match Envelope::parse(&value.bytes)
            .map(|it| key.addressing(&it))
        {
            Ok(Addressing::ThisKey) => true,
            Ok(Addressing::Unknowable) => private().is_some_and(|it| it.open(value).is_ok()),
            Ok(Addressing::AnotherKey) | Err(_) => false,
        };
        !values.is_empty() && values.iter().all(is_under)
    }

    /// A file with no values yet takes the pair that the command line points to.
    fn beside_flagged_private_key(&self) -> Option<Chosen> {
        let [named] = &self.subject.options().private[..] else {
            return None;
        };
        if !named.is_flag() || !self.subject.sample().is_empty() {
            return None;
        }
        let store = self.subject.store();
        let key = store.certificate_of(&store.private(&named.value, Asking::Never).ok()?)?;
        Some(self.chosen(key, None, "it belongs to the private key that was named"))
    }

    /// Such a file borrows the keys of the current folder's repository, which has no say over it.
    fn is_outside_project(&self) -> bool {
        self.subject.file.is_some() && self.subject.own_project().is_none()
    }

    fn named(&self, key: PublicKey, named: &Setting<KeySource>) -> Chosen {
        let (source, origin) = (&named.value, &named.origin);
        if self.subject.options().named_twice.contains(&Half::Public) {
            let warning =
                format!("both public_key and public_key_env_var specified, using {source}");
            self.subject.console().warn(&warning);
        }
        let option = origin.describe(&source.option(Half::Public));
        self.chosen(key, Some(origin.clone()), &format!("{option} names it"))
    }

    fn found(&self, found: &Found) -> Chosen {
        self.chosen(found.key.clone(), None, &found.reason)
    }

    fn chosen(&self, key: PublicKey, origin: Option<Origin>, reason: &str) -> Chosen {
        let message = format!("Using the public key {}: {reason}", key.source());
        self.subject.console().debug(&message);
        Chosen { key, origin }
    }

    fn note_giving_way(&self, found: &Found, passed_over: &str) {
        self.subject.keys.note_once(format!(
            "note: using the repository's public key {}, and not {passed_over}",
            self.name_of(found)
        ));
    }

    fn warn_if_other(&self, key: &PublicKey, found: &Found) {
        if key.fingerprint() == found.key.fingerprint() || self.is_outside_project() {
            return;
        }
        let (used, own) = (key.source(), self.name_of(found));
        let warning = Diagnostic::new(format!(
            "using the public key {used}, but the repository's is another key, {own}, so Puppet \
             may not be able to open the result"
        ));
        let named = self.subject.options().public.as_ref();
        self.subject.console().warn_of(&match own {
            _ if named.is_some_and(Setting::is_flag) => warning.help(format!(
                "if this is a change of key, replace {own} and the servers' pair too"
            )),
            KeySource::File(_) => warning.help(format!(
                "to use the repository's key, pass --pkcs7-public-key {own}"
            )),
            _ => warning,
        });
    }

    fn name_of(&self, found: &Found) -> KeySource {
        match found.key.source() {
            KeySource::File(path) => KeySource::File(self.subject.shown(path)),
            other => other.clone(),
        }
    }

    fn warn_of_guess(&self, key: &PublicKey, why: &Diagnostic) {
        let mut warning = why.clone();
        warning.message = format!("using the public key {}, but {}", key.source(), why.message);
        self.warn_if_in_a_file(warning);
    }

    /// A value on its own may be pasted anywhere, so no key is the wrong one for it.
    fn warn_if_in_a_file(&self, warning: Diagnostic) {
        if self.subject.file.is_some() {
            self.subject.console().warn_of(&warning);
        }
    }
}
