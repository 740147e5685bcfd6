//! Re-encrypts the values of one file.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::Recrypt;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::secret::Plaintext;
use crate::keys::{Addressing, Error, ErrorKind, FileKeys, Fingerprint, Half, KeySource};
use crate::keys::{LevelKey, Opened, Origin, PrivateKey, PublicKey, missing_option};
use crate::pkcs7::Envelope;
use crate::recrypt::input::Input;
use crate::recrypt::journal::Journal;
use crate::recrypt::plan::{Fate, Plan, is_sound};
use crate::recrypt::readers;
use crate::token::{Ciphertext, Tag};

pub(super) struct Conversion<'a> {
    job: &'a Recrypt<'a>,
    path: PathBuf,
    keys: FileKeys,
    /// The private keys that flags or config files name, apart from the key command.
    named: Vec<PrivateKey>,
    /// The private key that lies beside the public one.
    beside_public: OnceLock<Option<PrivateKey>>,
    /// The methods that values were sealed with, and the keys that opened PKCS7 values.
    seen: Mutex<(BTreeSet<Tag>, BTreeSet<Fingerprint>)>,
}

pub(super) struct Outcome {
    pub(super) plan: Plan,
    /// The name of the file's new PKCS7 key, for the journal.
    pub(super) key: String,
    /// That key is the one that the repository gives the file. Set only with a `doubt`.
    pub(super) is_repositorys_key: bool,
    /// Some value moves to that key from another.
    pub(super) has_changed_key: bool,
    /// Some value was under that key, and is encrypted afresh.
    pub(super) has_kept_key: bool,
    /// Why the change of key may not be what the user meant.
    pub(super) doubt: Option<Diagnostic>,
    /// The values that did not open, but look as if they are under the new key.
    finished: HashSet<Ciphertext>,
}

impl Outcome {
    /// Counts the `finished` values as done and not as stuck. Returns how many there were.
    pub(super) fn accept_finished_values(&mut self) -> usize {
        let stuck = &mut self.plan.stuck;
        let before = stuck.len();
        stuck.retain(|it| !self.finished.contains(&it.ciphertext));
        self.plan.current += before - stuck.len();
        before - stuck.len()
    }
}

impl<'a> Conversion<'a> {
    pub(super) fn run(job: &'a Recrypt<'a>, journal: &Journal, input: Input) -> Outcome {
        let path = input.source.path().to_owned();
        let files = job.keys.settings().private.iter().map(|named| &named.value);
        let files = files.filter(|source| !matches!(source, KeySource::Command(_)));
        let has_pkcs7 = (input.secrets.iter()).any(|it| it.token.method == Tag::Pkcs7);
        let named = files.filter(|_| has_pkcs7);
        let conversion = Self {
            job,
            keys: job.keys.for_file(&path).obeying_config(),
            path,
            named: named.flat_map(|it| job.keys.load_private(it)).collect(),
            beside_public: OnceLock::new(),
            seen: Mutex::default(),
        };
        let plan = Plan::new(input, |batch| conversion.batch(batch), job.console);
        conversion.outcome(plan, journal)
    }

    fn target<'v>(&'v self, value: &'v Ciphertext) -> &'v Tag {
        (self.job.method.as_ref()).unwrap_or_else(|| self.keys.method_of(value))
    }

    fn batch(&self, values: &[Ciphertext]) -> Vec<Fate> {
        let mut fates = BTreeMap::new();
        let mut wanted = Vec::new();
        for (place, value) in values.iter().enumerate() {
            if self.job.skip_methods.contains(self.keys.method_of(value)) {
                fates.insert(place, Fate::Skipped);
            } else if let Err(error) = self.check_before_opening(value) {
                fates.insert(place, Fate::Stuck(error));
            } else {
                wanted.push((place, value));
            }
        }
        let opened = (self.keys).open_all(&Vec::from_iter(wanted.iter().map(|(_, value)| *value)));
        let mut to_seal = BTreeMap::<&Tag, (Vec<usize>, Vec<Plaintext>)>::new();
        for ((place, value), opened) in wanted.into_iter().zip(opened) {
            match opened.and_then(|opened| self.text_to_seal(value, opened)) {
                Ok(Some(text)) => {
                    let (places, texts) = to_seal.entry(self.target(value)).or_default();
                    places.push(place);
                    texts.push(text);
                }
                Ok(None) => _ = fates.insert(place, Fate::Current),
                Err(error) => _ = fates.insert(place, Fate::Stuck(error)),
            }
        }
        for (method, (places, texts)) in to_seal {
            let places = places.into_iter();
            match self.keys.seal_all(method, &Vec::from_iter(&texts)) {
                Ok(sealed) => {
                    self.seen().0.insert(method.clone());
                    fates.extend(places.zip(sealed.into_iter().map(Fate::Resealed)));
                }
                Err(error) => fates.extend(places.map(|it| (it, Fate::Stuck(error.clone())))),
            }
        }
        fates.into_values().collect()
    }

    fn check_before_opening(&self, value: &Ciphertext) -> Result<(), Error> {
        self.keys.check_form(value)?;
        match self.target(value) {
            Tag::Pkcs7 => self.keys.public_key().map(drop),
            Tag::Gpg => self.keys.recipients().map(drop),
            Tag::Other(_) => Ok(()),
        }
    }

    /// None if the value can stay as it is.
    fn text_to_seal(&self, value: &Ciphertext, opened: Opened) -> Result<Option<Plaintext>, Error> {
        let Some(opener) = opened.key.filter(|_| *self.target(value) == Tag::Pkcs7) else {
            return Ok(Some(opened.plaintext));
        };
        let public = self.keys.public_key()?;
        let settings = &self.job.keys.settings().private;
        let is_flagged = settings.iter().any(|it| it.is_flag());
        if opener == public.fingerprint() {
            // Given only the matching pair, the user wants fresh ciphertext under the same key.
            let names_an_old_key = (is_flagged || settings.len() > 1)
                && self.named.iter().any(|it| it.fingerprint() != opener);
            if names_an_old_key && is_sound(value, public) {
                return Ok(None);
            }
        } else if is_flagged
            && settings.len() == self.named.len()
            && self.named.iter().all(|it| it.fingerprint() != opener)
        {
            // ~/.eyaml/keys may hold production's key, which nobody asked to move.
            let message = format!(
                "wrong key: the value is under {}, which was not named",
                self.name_of(opener)
            );
            let help = "to move it too, name that key with another --pkcs7-private-key";
            return Err(Error::new(
                ErrorKind::WrongKey,
                Diagnostic::new(message).help(help),
            ));
        }
        self.seen().1.insert(opener);
        Ok(Some(opened.plaintext))
    }

    fn outcome(&self, mut plan: Plan, journal: &Journal) -> Outcome {
        let (methods, openers) = std::mem::take(&mut *self.seen());
        let project = self.job.keys.projects().holding(&self.path);
        let level =
            (project.as_ref()).and_then(|it| readers::of_file(it, &self.path).first().copied());
        if let Some((level, method)) = level.zip(self.job.method.as_ref())
            && methods.contains(method)
            && let Some(warning) = missing_option(level, method)
        {
            plan.warnings.add(warning);
        }
        let is_pkcs7 = |value: &Ciphertext| {
            *self.keys.method_of(value) == Tag::Pkcs7 && *self.target(value) == Tag::Pkcs7
        };
        let mut unopened = Vec::from_iter(plan.stuck.iter().filter(|it| is_pkcs7(&it.ciphertext)));
        unopened.retain(|it| match it.error.kind {
            ErrorKind::NoKey => self.job.method.is_some(),
            kind => kind == ErrorKind::WrongKey,
        });
        let has_key = methods.contains(&Tag::Pkcs7) || plan.current > 0 || !unopened.is_empty();
        let public = has_key.then(|| self.keys.public_key().ok()).flatten();
        let target = public.map(PublicKey::fingerprint);
        let key = target.map(|it| it.to_string()).unwrap_or_default();

        let was_done =
            !unopened.is_empty() && journal.has(&journal.entry(&self.path, plan.before, &key));
        let unopened = unopened.into_iter().map(|it| &it.ciphertext);
        let finished =
            unopened.filter(|value| was_done || public.is_some_and(|it| self.is_under(value, it)));
        let finished = finished.cloned().collect();
        let old = openers.iter().find(|&&opener| Some(opener) != target);
        let is_servers = |public: &PublicKey| {
            let key = (project.as_ref().zip(level))
                .map(|(it, level)| LevelKey::of(it, level, Some(&self.path)));
            let private = key.and_then(|key| self.job.keys.load_private(&key.private?.here?).ok());
            private.is_some_and(|it| it.fingerprint() == public.fingerprint())
        };
        let is_flagged = || self.keys.public_key_origin() == Some(&Origin::Flag);
        let doubt = old
            .zip(public)
            .filter(|(_, public)| !is_flagged() && !is_servers(public));
        let mut outcome = Outcome {
            is_repositorys_key: doubt.is_some()
                && self
                    .keys
                    .repository_key()
                    .is_ok_and(|it| Some(it.fingerprint()) == target),
            doubt: doubt.map(|(&old, public)| self.unasked_move(old, public)),
            has_changed_key: old.is_some(),
            has_kept_key: target.is_some_and(|it| openers.contains(&it)),
            plan,
            key,
            finished,
        };
        if was_done {
            outcome.accept_finished_values();
        }
        outcome
    }

    fn unasked_move(&self, old: Fingerprint, public: &PublicKey) -> Diagnostic {
        let (old, new) = (self.name_of(old), public.source());
        let warning =
            format!("its values move from the key {old} to another, {new}, which no flag named");
        let help = "if the servers don't have that key, restore the files from git, and correct \
                    the public key or the config that names it";
        Diagnostic::new(warning)
            .at(Location::file(&self.path))
            .help(help)
    }

    /// Whether a value that no private key at hand opens is under `public` already.
    fn is_under(&self, value: &Ciphertext, public: &PublicKey) -> bool {
        // A nameless certificate can't claim a value, but the private key beside it can.
        let find = || {
            let path = public
                .source()
                .path()?
                .with_file_name(Half::Private.file_name());
            let source = KeySource::File(Some(path).filter(|it| it.is_file())?);
            let key = self.job.keys.load_private(&source).ok()?;
            (key.fingerprint() == public.fingerprint()).then_some(key)
        };
        match Envelope::parse(&value.bytes).map(|envelope| public.addressing(&envelope)) {
            Ok(Addressing::AnotherKey) | Err(_) => false,
            Ok(Addressing::ThisKey) => self.keys.private_key(public.fingerprint()).is_none(),
            Ok(Addressing::Unknowable) => {
                let private = self.beside_public.get_or_init(find).as_ref();
                private.is_some_and(|key| key.open(value).is_ok())
            }
        }
    }

    fn name_of(&self, key: Fingerprint) -> String {
        let private = self.keys.private_key(key);
        private.map_or_else(|| key.to_string(), |it| it.source().to_string())
    }

    fn seen(&self) -> std::sync::MutexGuard<'_, (BTreeSet<Tag>, BTreeSet<Fingerprint>)> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
