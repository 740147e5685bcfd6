//! The private keys that this user has for a file. Trying a wrong one does no harm, so all are
//! tried: first those that cost the user nothing, then the key command and locked keys.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::places::{self, Candidate, Place, Spares};
use super::store::Asking;
use super::subject::Subject;
use super::{Addressing, Error, ErrorKind, Fingerprint, Half, KeySource, Opened};
use super::{PrivateKey, PublicKey};
use crate::base::console::count;
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::pkcs7::{self, Envelope, OpenError};

#[derive(Default)]
pub(super) struct AtHand {
    pub(super) spares: Option<Spares>,
    /// Each place is searched only when it is reached.
    candidates: [OnceLock<Vec<Candidate>>; Place::ALL.len()],
    /// A wrong key costs as much as the right one, so the key that last fitted goes first.
    last_fit: Mutex<Option<PrivateKey>>,
}

/// One value to open.
pub(super) struct Attempt<'a> {
    pub(super) envelope: &'a Envelope,
    pub(super) open: &'a dyn Fn(&pkcs7::PrivateKey) -> Result<Plaintext, OpenError>,
    /// The key that the repository gives the value's file.
    pub(super) expected: &'a dyn Fn() -> Option<Fingerprint>,
}

/// What a search through the candidates has met so far.
#[derive(Default)]
struct Met {
    /// No two alike.
    keys: Vec<(PrivateKey, Place)>,
    problem: Option<Error>,
}

impl AtHand {
    pub(super) fn open(
        &self,
        subject: &Subject,
        asking: Asking,
        attempt: &Attempt<'_>,
    ) -> Result<Opened, Error> {
        let last_fit = || self.last_fit.lock().unwrap_or_else(PoisonError::into_inner);
        let open_with = |key: &PrivateKey| match (attempt.open)(&key.key) {
            Err(OpenError::WrongKey) => None,
            Err(error) => Some(Err(error.into())),
            Ok(plaintext) => {
                *last_fit() = Some(key.clone());
                let key = Some(key.fingerprint());
                Some(Ok(Opened { plaintext, key }))
            }
        };
        let mut first = last_fit().clone();
        if first.is_none() {
            self.check_named(subject, asking)?;
            first = self.expected_among_many(subject, attempt);
        }
        if let Some(result) = first.as_ref().and_then(open_with) {
            return result;
        }
        let is_untried = |key: &&PrivateKey| {
            first
                .as_ref()
                .is_none_or(|it| it.fingerprint() != key.fingerprint())
        };
        let may_fit =
            |public: &PublicKey| public.addressing(attempt.envelope) != Addressing::AnotherKey;
        let mut met = Met::default();
        for candidate in self.in_order(subject, asking, &may_fit) {
            let key = met.load(subject, candidate, asking);
            if let Some(result) = key.filter(is_untried).and_then(open_with) {
                return result;
            }
        }
        Err(met.into_error(subject, attempt.expected))
    }

    /// Every usable key, no two alike. Fails if there is none, or a named one is unusable.
    pub(super) fn all(&self, subject: &Subject, asking: Asking) -> Result<Vec<PrivateKey>, Error> {
        self.check_named(subject, asking)?;
        let mut met = Met::default();
        for candidate in self.in_order(subject, asking, &|_| true) {
            met.load(subject, candidate, asking);
        }
        if met.keys.is_empty() {
            return Err(met.into_error(subject, &|| None));
        }
        Ok(met.keys.into_iter().map(|(key, _)| key).collect())
    }

    pub(super) fn find(
        &self,
        subject: &Subject,
        wanted: Fingerprint,
        asking: Asking,
    ) -> Option<PrivateKey> {
        let may_fit = |public: &PublicKey| public.fingerprint() == wanted;
        let candidates = self.in_order(subject, asking, &may_fit);
        let mut keys = candidates.flat_map(|it| subject.store().private(&it.source, asking));
        keys.find(|key| key.fingerprint() == wanted)
    }

    /// The certificates in the folders of the private keys.
    pub(super) fn certificates<'a>(
        &'a self,
        subject: &'a Subject,
    ) -> impl Iterator<Item = PublicKey> {
        let candidates = self.everywhere(subject);
        candidates.flat_map(|it| subject.store().certificates_beside(&it.source))
    }

    /// A key that the user named must be usable, even if another would do.
    pub(super) fn check_named(&self, subject: &Subject, asking: Asking) -> Result<(), Error> {
        for Candidate { source, .. } in self.at(subject, Place::Named) {
            let is_command = matches!(source, KeySource::Command(_));
            if !is_command && (asking == Asking::Allowed || !subject.store().needs_asking(source)) {
                subject.store().private(source, asking)?;
            }
        }
        Ok(())
    }

    /// With a key for each host there may be hundreds at home, so go by the modulus.
    fn expected_among_many(&self, subject: &Subject, attempt: &Attempt<'_>) -> Option<PrivateKey> {
        let holds = |place| self.at(subject, place).len();
        if holds(Place::Named) > 0 || holds(Place::Repository) > 0 || holds(Place::Home) < 2 {
            return None;
        }
        self.find(subject, (attempt.expected)()?, Asking::Never)
    }

    /// A locked key is left out if the certificate beside it shows that it is not the one.
    fn in_order<'a>(
        &'a self,
        subject: &'a Subject,
        asking: Asking,
        may_fit: &'a dyn Fn(&PublicKey) -> bool,
    ) -> impl Iterator<Item = &'a Candidate> {
        let store = subject.store();
        let is_worth_asking = move |candidate: &&Candidate| {
            let public = || {
                let path = Half::Public.beside(candidate.source.path()?)?;
                store.public(&KeySource::File(path)).ok()
            };
            match asking {
                Asking::Never => store.private(&candidate.source, asking).is_ok(),
                Asking::Allowed if candidate.place != Place::Home => true,
                Asking::Allowed => public().is_none_or(|public| may_fit(&public)),
            }
        };
        let free = self
            .everywhere(subject)
            .filter(|it| !store.needs_asking(&it.source));
        let costly = self
            .everywhere(subject)
            .filter(|it| store.needs_asking(&it.source));
        free.chain(costly.filter(is_worth_asking))
    }

    fn everywhere<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = &'a Candidate> {
        Place::ALL
            .into_iter()
            .flat_map(|place| self.at(subject, place))
    }

    fn at(&self, subject: &Subject, place: Place) -> &[Candidate] {
        self.candidates[place as usize].get_or_init(|| place.search(subject, self.spares.as_ref()))
    }
}

impl Met {
    /// The candidate's key, if it is usable and new.
    fn load(
        &mut self,
        subject: &Subject,
        candidate: &Candidate,
        asking: Asking,
    ) -> Option<&PrivateKey> {
        let Candidate {
            source,
            place,
            reason,
        } = candidate;
        subject
            .console()
            .debug(&format!("Using the private key {source}: {reason}"));
        match subject.store().private(source, asking) {
            Ok(key)
                if self
                    .keys
                    .iter()
                    .any(|(it, _)| it.fingerprint() == key.fingerprint()) => {}
            Ok(key) => {
                self.keys.push((key, *place));
                return self.keys.last().map(|(key, _)| key);
            }
            // It may be another repository's key, and must not stop work in this one.
            Err(error)
                if matches!(place, Place::Home | Place::Spare)
                    && error.kind != ErrorKind::Failed =>
            {
                subject.console().warn_of(&error.into());
            }
            Err(error) => drop(self.problem.get_or_insert(error)),
        }
        None
    }

    fn into_error(self, subject: &Subject, expected: &dyn Fn() -> Option<Fingerprint>) -> Error {
        const MOST_NAMED: usize = 4;
        const AT_HOME: &str = "or keep it under ~/.eyaml/keys/";
        // A key that could not be read may have been the right one.
        if let Some(problem) = self.problem {
            return problem;
        }
        // Keys at home that are for other repositories are the same as none.
        let is_for_here = |(key, place): &(PrivateKey, Place)| {
            *place != Place::Home || Some(key.fingerprint()) == expected()
        };
        if self.keys.iter().any(is_for_here) {
            let sources = self.keys.iter().map(|(key, _)| key.source.to_string());
            let names = match self.keys.len() {
                ..=MOST_NAMED => Vec::from_iter(sources).join(" or "),
                number => format!("any of the {number} private keys at hand"),
            };
            let error = Diagnostic::new(format!(
                "wrong key: the value was not encrypted for {names}"
            ));
            let help = "give its private key with --pkcs7-private-key, which may be repeated";
            return Error::new(
                ErrorKind::WrongKey,
                error.help(format!("{help}, {AT_HOME}")),
            );
        }
        let mut named = subject.options().private.iter().map(|named| &named.value);
        if let Some(absent) = named.find(|source| source.is_absent())
            && let Err(error) = subject.store().private(absent, Asking::Never)
        {
            return Error::new(ErrorKind::NoKey, error);
        }
        let mut message = format!(
            "found no private key; looked for {}",
            places::looked_for(subject)
        );
        if !self.keys.is_empty() {
            message += &format!(
                ", and tried {} under ~/.eyaml/keys",
                count(self.keys.len(), "key")
            );
        }
        let help = format!("name one with --pkcs7-private-key FILE, {AT_HOME}");
        Error::new(ErrorKind::NoKey, Diagnostic::new(message).help(help))
    }
}
