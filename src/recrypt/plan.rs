//! Works out a file's new text, token to token. Nothing is written here.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::transaction::{Change, Digest};
use crate::base::console::Console;
use crate::base::diagnostic::Location;
use crate::base::source::Source;
use crate::keys::failures::Failures;
use crate::keys::keyring;
use crate::sys::fs::{self, Destination};
use crate::token::{self, Ciphertext, Method, marker};
use crate::token::{Place, Secret, SecretFile};
use crate::yaml::Document;

/// Told how many values there are, then of each one that is done.
pub(crate) trait Progress: Sync {
    fn start(&self, total: usize);
    fn advance(&self);
    fn finish(&self);
}

/// A file with at least one token.
pub(super) struct Input {
    pub(super) source: Source,
    pub(super) digest: Digest,
    secrets: Vec<Secret>,
    is_yaml: bool,
}

/// Reads the data files, and fails on any that we could not re-encrypt in full.
pub(super) fn read_data(paths: &[PathBuf], console: &dyn Console) -> Result<Vec<Input>, Failures> {
    let read = |path: &PathBuf| {
        let source = fs::read(path)?;
        let inventory = SecretFile::of(&source);
        inventory.check_limits(&source)?;
        let (mut failures, mut warnings) = (Failures::default(), Vec::new());
        for flaw in inventory
            .flaws
            .iter()
            .filter(|flaw| flaw.place != Place::Comment)
        {
            match flaw.problem() {
                Some(problem) => failures.add(flaw.location(&source), problem),
                None if token::has_tag(source.slice(flaw.span)) => {
                    warnings.push(format!(
                        "{}: a placeholder, not a value; left as it is",
                        flaw.location(&source)
                    ));
                }
                None => {}
            }
        }
        warnings.extend(inventory.yaml_warning(&source));
        warnings.extend(marker::stored(&source).first().map(|&at| {
            format!(
                "{}:{}: a DEC marker holds a secret in clear; `eyaml edit` encrypts it",
                path.display(),
                source.line(at)
            )
        }));
        failures
            .into_result()
            .map(|()| (Input::new(source, inventory), warnings))
    };
    let (mut inputs, mut failures) = (Vec::new(), Failures::default());
    for result in paths.par_iter().map(read).collect::<Vec<_>>() {
        match result {
            Ok((input, warnings)) => {
                warnings.iter().for_each(|warning| console.warn(warning));
                inputs.extend(input);
            }
            Err(own) => failures.append(own),
        }
    }
    failures.into_result().map(|()| inputs)
}

/// Reads whichever of some files that are not data, such as manifests and notes, hold a token.
pub(super) fn read_others(paths: &[PathBuf]) -> Vec<Input> {
    const LARGEST: u64 = 4 * 1024 * 1024;
    let read = |path: &PathBuf| {
        path.metadata()
            .ok()
            .filter(|metadata| metadata.len() <= LARGEST)?;
        let source = fs::read(path).ok()?;
        memchr::memmem::find(source.bytes(), b"ENC[")?;
        let inventory = SecretFile::with_document(&source, Ok(Document::default()));
        Input::new(source, inventory).map(|input| Input {
            is_yaml: false,
            ..input
        })
    };
    paths.par_iter().filter_map(read).collect()
}

/// What is to become of one value.
pub(super) enum Fate {
    Resealed(Ciphertext),
    /// It is under the new key already.
    Current,
    /// Its method is to be left alone.
    Skipped,
}

/// A value that could not be re-encrypted.
pub(super) struct Stuck {
    pub(super) location: Location,
    pub(super) ciphertext: Ciphertext,
    pub(super) error: keyring::Error,
    pub(super) is_comment: bool,
}

pub(super) struct Plan {
    pub(super) path: PathBuf,
    pub(super) before: Digest,
    /// None if no value changes.
    pub(super) after: Option<Source>,
    pub(super) resealed: usize,
    pub(super) current: usize,
    /// Values outside comments that are under the old key or the new.
    pub(super) opened_live: usize,
    pub(super) skipped: Vec<Method>,
    pub(super) stuck: Vec<Stuck>,
    breaks_yaml: bool,
}

impl Input {
    fn new(source: Source, inventory: SecretFile) -> Option<Self> {
        (!inventory.secrets.is_empty()).then(|| Self {
            digest: Digest::of(&source),
            source,
            secrets: inventory.secrets,
            is_yaml: inventory.document.is_ok(),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.secrets.len()
    }

    pub(super) fn ciphertexts(&self) -> impl Iterator<Item = Ciphertext> {
        self.secrets
            .iter()
            .map(|secret| secret.token.ciphertext(self.source.bytes()))
    }

    /// Runs over values, not files, since one file may hold most of them.
    pub(super) fn plan(
        self,
        convert: impl Fn(&Ciphertext) -> Result<Fate, keyring::Error> + Sync,
        progress: &dyn Progress,
    ) -> Plan {
        enum Step {
            Replace(Vec<u8>),
            Current,
            Skipped(Method),
            Stuck(Box<Stuck>),
        }
        let source = &self.source;
        let step = |secret: &Secret| {
            let ciphertext = secret.token.ciphertext(source.bytes());
            let fate = convert(&ciphertext);
            progress.advance();
            match fate {
                Ok(Fate::Resealed(new)) => {
                    Step::Replace(secret.token.respell(source.bytes(), &new))
                }
                Ok(Fate::Current) => Step::Current,
                Ok(Fate::Skipped) => Step::Skipped(ciphertext.method),
                Err(error) => Step::Stuck(Box::new(Stuck {
                    location: secret.location(source),
                    ciphertext,
                    error,
                    is_comment: secret.place == Place::Comment,
                })),
            }
        };
        let steps: Vec<Step> = self.secrets.par_iter().with_max_len(32).map(step).collect();

        let (mut replacements, mut current, mut skipped, mut stuck) =
            (Vec::new(), 0, Vec::new(), Vec::new());
        let mut opened_live = 0;
        for (secret, step) in self.secrets.iter().zip(steps) {
            let is_opened = matches!(step, Step::Replace(_) | Step::Current);
            opened_live += usize::from(is_opened && secret.place != Place::Comment);
            match step {
                Step::Replace(text) => replacements.push((secret.token.span, text)),
                Step::Current => current += 1,
                Step::Skipped(method) => {
                    skipped.extend((secret.place != Place::Comment).then_some(method))
                }
                Step::Stuck(value) => stuck.push(*value),
            }
        }
        let resealed = replacements.len();
        let after = (resealed > 0).then(|| source.splice(replacements));
        // A token keeps its layout, so only one in a key, whose length YAML bounds, can do harm.
        let has_token_in_key = self
            .secrets
            .iter()
            .any(|secret| matches!(secret.place, Place::Key(_)));
        let breaks_yaml = self.is_yaml
            && has_token_in_key
            && after
                .as_ref()
                .is_some_and(|after| Document::read(after).is_err());
        Plan {
            path: source.path().into(),
            before: self.digest,
            after,
            resealed,
            current,
            opened_live,
            skipped,
            stuck,
            breaks_yaml,
        }
    }
}

impl Plan {
    /// Fails if the file can't be replaced faithfully.
    pub(super) fn take_change(&mut self, key: String) -> Result<Option<Change>, Failures> {
        if self.breaks_yaml {
            return Err(Failures::of(format!(
                "{}: a token that is used as a key would grow too long for YAML\n\
                 help: Puppet never decrypts a key; make it a value",
                self.path.display()
            )));
        }
        let Some(after) = self.after.take() else {
            return Ok(None);
        };
        let (destination, before) = (Destination::new(&self.path)?, self.before);
        Ok(Some(Change {
            destination,
            before,
            after,
            key,
        }))
    }
}

impl Stuck {
    /// A comment holds no live value, so what is stuck there stops nothing.
    pub(super) fn report(&self, failures: &mut Failures, console: &dyn Console) {
        if !self.is_comment {
            failures.add_key_error(&self.location, &self.error);
            if let keyring::Error::UnknownMethod(method) = &self.error {
                failures.advise(format!(
                    "pass --skip-method {method} to leave such values as they are"
                ));
            }
        } else if !self.error.is_malformed() {
            console.warn(&format!(
                "{}: a value in a comment does not open, and was left as it is",
                self.location
            ));
        }
    }
}

/// What a run did, or in a dry run would do.
#[derive(Debug, Default)]
pub(crate) struct Summary {
    /// Each file that changes, with its number of re-encrypted values.
    pub(crate) files: Vec<(PathBuf, usize)>,
    pub(crate) current: usize,
    /// Values that were left alone, counted by file and method.
    pub(crate) skipped: std::collections::BTreeMap<(PathBuf, Method), usize>,
}

impl Summary {
    pub(super) fn add(&mut self, plan: &Plan) {
        let path: &Path = &plan.path;
        self.files
            .extend((plan.resealed > 0).then(|| (path.into(), plan.resealed)));
        self.current += plan.current;
        for method in &plan.skipped {
            *self
                .skipped
                .entry((path.into(), method.clone()))
                .or_default() += 1;
        }
    }

    pub(crate) fn resealed(&self) -> usize {
        self.files.iter().map(|(_, count)| count).sum()
    }
}
