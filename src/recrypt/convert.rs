//! `eyaml recrypt`: from the private keys at hand to the public key, or to another method.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::journal::Journal;
use super::plan::{self, Fate, Input, Plan, Progress, Summary};
use super::scope::{self, Scope};
use super::transaction::{Transaction, stop_on_signal};
use crate::base::console::{Console, count};
use crate::keys::discovery::KeyFinder;
use crate::keys::failures::Failures;
use crate::keys::keyring::{self, Half, KeySource, Keyring, Public};
use crate::pkcs7::{Addressing, Envelope, PrivateKey};
use crate::sys::fs::Lock;
use crate::token::{Ciphertext, Method};

pub(crate) struct Recrypt<'a> {
    pub(crate) paths: &'a [PathBuf],
    /// None keeps each value's own method.
    pub(crate) method: Option<Method>,
    pub(crate) skip_methods: &'a [Method],
    pub(crate) is_dry_run: bool,
    pub(crate) keys: &'a KeyFinder,
    pub(crate) console: &'a dyn Console,
    pub(crate) progress: &'a dyn Progress,
}

impl Recrypt<'_> {
    pub(crate) fn run(&self) -> Result<Summary, Failures> {
        let folders = scope::folders(self.paths)?;
        let _lock = Lock::acquire(&folders, || {
            self.console.note("Waiting for another run on these files")
        })?;
        let scope = Scope::gather(self.paths, self.keys, self.console);
        scope.warn_of_outside_links(self.console);
        self.warn_of_other_files(&scope);
        scope.failures.clone().into_result()?;
        let journal = Journal::open(folders.first().map_or(".".as_ref(), PathBuf::as_path))?;
        if !journal.is_empty() {
            self.console.note("Finishing a run that was interrupted");
        }

        let inputs = plan::read_data(&scope.data, self.console)?;
        self.progress.start(inputs.iter().map(Input::len).sum());
        let run = Run {
            job: self,
            journal: &journal,
            twins: Default::default(),
            presumed: AtomicUsize::new(0),
        };
        let plans: Vec<_> = inputs
            .into_par_iter()
            .map(|input| run.plan(input))
            .collect();
        self.progress.finish();

        let (mut summary, mut changes, mut failures) =
            (Summary::default(), Vec::new(), Failures::default());
        for (mut plan, key) in plans {
            summary.add(&plan);
            plan.stuck
                .iter()
                .for_each(|stuck| stuck.report(&mut failures, self.console));
            match plan.take_change(key) {
                Ok(change) => changes.extend(change),
                Err(own) => failures.append(own),
            }
        }
        if !failures.is_empty() {
            failures.advise("no file was changed");
            return Err(failures);
        }
        if changes.is_empty()
            && let presumed @ 1.. = run.presumed.into_inner()
        {
            self.console.warn(&format!(
                "the private key opens nothing here; {} name the new key already",
                count(presumed, "value")
            ));
        }
        if !self.is_dry_run {
            let (covered, leftovers) = (&scope.data, &scope.leftovers);
            Transaction {
                changes: &changes,
                journal: &journal,
                covered,
                leftovers,
                checkpoint: &stop_on_signal,
            }
            .commit()?;
        }
        Ok(summary)
    }

    fn warn_of_other_files(&self, scope: &Scope) {
        for input in plan::read_others(&scope.others) {
            let path = input.source.path();
            let keyring = self.keys.keyring(Some(path));
            if input.ciphertexts().any(|ciphertext| {
                !matches!(ciphertext.method, Method::Other(_))
                    && keyring.check_form(&ciphertext).is_ok()
            }) {
                self.console.warn(&format!(
                    "{} holds an encrypted value, but is not a YAML file and was \
                     skipped\n\
                     help: to include it, name it on the command line",
                    path.display()
                ));
            }
        }
    }
}

struct Run<'a> {
    job: &'a Recrypt<'a>,
    journal: &'a Journal,
    /// The private key that lies beside a new public key, by that key's source.
    twins:
        std::sync::Mutex<std::collections::HashMap<KeySource, Arc<OnceLock<Option<PrivateKey>>>>>,
    /// Values taken to be done on the word of their envelope alone.
    presumed: AtomicUsize,
}

impl Run<'_> {
    /// The plan, and the name of the file's new key for the journal.
    fn plan(&self, input: Input) -> (Plan, String) {
        let path = input.source.path().to_owned();
        let keyring = self.job.keys.keyring(Some(&path));
        let key = OnceLock::new();
        let key_name = |public: &Public| key.get_or_init(|| public.key.fingerprint().to_string());
        let digest = input.digest;
        let was_done = OnceLock::new();
        let in_journal = |public: &Public| {
            *was_done.get_or_init(|| {
                self.journal
                    .has(&self.journal.entry(&path, digest, key_name(public)))
            })
        };
        let convert = |ciphertext: &Ciphertext| {
            let from = keyring.method_of(ciphertext);
            let to = self.job.method.as_ref().unwrap_or(from);
            if self.job.skip_methods.contains(from) {
                return Ok(Fate::Skipped);
            }
            keyring
                .check_form(ciphertext)
                .and_then(|()| keyring.check_can_seal(to))?;
            let public = (*to == Method::Pkcs7)
                .then(|| keyring.public_key())
                .transpose()?;
            public.map(key_name);
            match public.filter(|_| *from == Method::Pkcs7) {
                Some(public) => self.between_keys(ciphertext, &keyring, public, &in_journal),
                None => keyring
                    .seal(to, &keyring.open(ciphertext)?)
                    .map(Fate::Resealed),
            }
        };
        (
            input.plan(convert, self.job.progress),
            key.into_inner().unwrap_or_default(),
        )
    }

    fn between_keys(
        &self,
        ciphertext: &Ciphertext,
        keyring: &Keyring,
        public: &Public,
        in_journal: &dyn Fn(&Public) -> bool,
    ) -> Result<Fate, keyring::Error> {
        let envelope = Envelope::parse(&ciphertext.bytes).map_err(keyring::Error::Envelope)?;
        let options = self.job.keys.options();
        let error = match keyring.open_envelope(&envelope) {
            Ok((plaintext, opener)) => {
                // Given only the matching pair, the user wants fresh ciphertext under the same key.
                let is_done = keyring.private_keys()?.len() > 1
                    && options.private.len() > 1
                    && opener.key.fingerprint() == public.key.fingerprint()
                    && public.key.addressing(&envelope) != Addressing::AnotherKey;
                if is_done {
                    return Ok(Fate::Current);
                }
                if envelope.recipient_count() > 1 {
                    self.job
                        .console
                        .warn("a value had several recipients, and now has only the new key");
                }
                return keyring.seal(&Method::Pkcs7, &plaintext).map(Fate::Resealed);
            }
            Err(error) => error,
        };
        // A value that does not open may be one that an earlier run finished.
        let is_a_move = match error {
            keyring::Error::WrongKey(_) => options.public.is_some() || self.job.method.is_some(),
            keyring::Error::NoKey { .. } => self.job.method.is_some(),
            _ => return Err(error),
        };
        let addressing = public.key.addressing(&envelope);
        if in_journal(public)
            || is_a_move
                && addressing == Addressing::Unknowable
                && self.twin_opens(public, &envelope)
        {
            Ok(Fate::Current)
        } else if is_a_move && addressing == Addressing::ThisKey {
            self.presumed
                .fetch_add(usize::from(self.job.method.is_none()), Ordering::Relaxed);
            Ok(Fate::Current)
        } else {
            Err(error)
        }
    }

    /// A nameless certificate can't claim a value, but the private key beside it can.
    fn twin_opens(&self, public: &Public, envelope: &Envelope) -> bool {
        let load = || {
            let KeySource::File(path) = &public.source else {
                return None;
            };
            let twin = Some(path.with_file_name(Half::Private.file_name()))
                .filter(|twin| twin.is_file())?;
            let key =
                PrivateKey::parse(KeySource::File(twin).read().ok()?.expose(), || None).ok()?;
            (key.fingerprint() == public.key.fingerprint()).then_some(key)
        };
        let twin = self
            .twins
            .lock()
            .map(|mut twins| Arc::clone(twins.entry(public.source.clone()).or_default()));
        twin.is_ok_and(|twin| {
            twin.get_or_init(load)
                .as_ref()
                .is_some_and(|key| key.open(envelope).is_ok())
        })
    }
}
