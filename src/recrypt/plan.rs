//! Works out a file's new text, token to token. Nothing is written here.

use std::path::PathBuf;

use rayon::prelude::*;

use super::input::Input;
use super::transaction::{Change, Digest};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::source::Source;
use crate::keys::{Error, ErrorKind, PublicKey};
use crate::pkcs7::Envelope;
use crate::sys::fs::Destination;
use crate::token::{Ciphertext, Place, Secret, Tag};
use crate::yaml::Document;

/// Enough values to be worth a round trip to a plugin, and few enough to share among the cores.
const BATCH: usize = 32;

/// What is to become of one value.
pub(super) enum Fate {
    Resealed(Ciphertext),
    /// It is under the new key already.
    Current,
    /// Its method is to be left alone.
    Skipped,
    /// It could not be re-encrypted.
    Stuck(Error),
}

pub(super) struct Stuck {
    pub(super) location: Location,
    pub(super) ciphertext: Ciphertext,
    pub(super) error: Error,
    pub(super) is_comment: bool,
}

pub(super) struct Plan {
    pub(super) path: PathBuf,
    pub(super) before: Digest,
    /// None if no value changes.
    after: Option<Source>,
    pub(super) resealed: usize,
    pub(super) current: usize,
    /// The methods of the values outside comments that are left alone.
    pub(super) skipped: Vec<Tag>,
    pub(super) stuck: Vec<Stuck>,
    /// What the user should know about the values that change.
    pub(super) warnings: Diagnostics,
    breaks_yaml: bool,
}

enum Step {
    Replace(Vec<u8>, Option<Diagnostic>),
    Current,
    Skipped(Tag),
    Stuck(Box<Stuck>),
}

impl Plan {
    /// `convert` gives a fate for each value of a batch. The cores share out batches and not
    /// files, since one file may hold most of the values.
    pub(super) fn new(
        input: Input,
        convert: impl Fn(&[Ciphertext]) -> Vec<Fate> + Sync,
        console: &dyn Console,
    ) -> Self {
        let source = &input.source;
        let steps_of = |batch: &[Secret]| {
            let values = Vec::from_iter(batch.iter().map(|it| it.token.ciphertext(source.bytes())));
            let fates = convert(&values);
            console.advance(batch.len());
            let all = batch.iter().zip(values).zip(fates);
            Vec::from_iter(all.map(|((secret, old), fate)| Step::new(source, secret, old, fate)))
        };
        let batches = input.secrets.par_chunks(BATCH).with_max_len(1);
        let steps: Vec<Step> = batches.flat_map_iter(steps_of).collect();

        let mut plan = Self {
            path: source.path().into(),
            before: input.digest,
            after: None,
            resealed: 0,
            current: 0,
            skipped: Vec::new(),
            stuck: Vec::new(),
            warnings: Diagnostics::default(),
            breaks_yaml: false,
        };
        let mut replacements = Vec::new();
        for (secret, step) in input.secrets.iter().zip(steps) {
            match step {
                Step::Replace(text, warning) => {
                    replacements.push((secret.token.span, text));
                    if let Some(warning) = warning {
                        plan.warnings.add_at(secret.location(source), warning);
                    }
                }
                Step::Current => plan.current += 1,
                Step::Skipped(_) if secret.place == Place::Comment => {}
                Step::Skipped(method) => plan.skipped.push(method),
                Step::Stuck(value) => plan.stuck.push(*value),
            }
        }
        plan.resealed = replacements.len();
        if plan.resealed > 0 {
            let after = source.splice(replacements);
            // A token keeps its layout, so only one in a key, whose length YAML bounds, can do harm.
            let mut places = input.secrets.iter().map(|secret| &secret.place);
            plan.breaks_yaml = input.is_yaml
                && places.any(|place| matches!(place, Place::Key(_)))
                && Document::read(&after).is_err();
            plan.after = Some(after);
        }
        plan
    }

    /// `key` names the new key in the journal. Fails if the file can't be replaced faithfully.
    pub(super) fn take_change(&mut self, key: String) -> Result<Option<Change>, Diagnostic> {
        if self.breaks_yaml {
            return Err(Diagnostic::new(
                "a token that is used as a key would grow too long for YAML",
            )
            .at(Location::file(&self.path))
            .help("Puppet never decrypts a key; make it a value"));
        }
        let Some(after) = self.after.take() else {
            return Ok(None);
        };
        Ok(Some(Change {
            destination: Destination::new(&self.path)?,
            before: self.before,
            after,
            key,
        }))
    }
}

impl Step {
    fn new(source: &Source, secret: &Secret, old: Ciphertext, fate: Fate) -> Self {
        match fate {
            Fate::Resealed(new) => Self::Replace(
                secret.token.respell(source.bytes(), &new),
                what_changes(&old),
            ),
            Fate::Current => Self::Current,
            Fate::Skipped => Self::Skipped(old.method),
            Fate::Stuck(error) => Self::Stuck(Box::new(Stuck {
                location: secret.location(source),
                ciphertext: old,
                error,
                is_comment: secret.place == Place::Comment,
            })),
        }
    }
}

/// What re-encrypting does to an envelope that another tool wrote.
fn what_changes(old: &Ciphertext) -> Option<Diagnostic> {
    let envelope = Envelope::parse(&old.bytes).ok()?;
    if envelope.is_single_des() {
        let warning = "the value was in single DES, which can be broken without the key; it moves \
                       to AES";
        let help = "if anyone else may have the old ciphertext, as from git, change the secret too";
        Some(Diagnostic::new(warning).help(help))
    } else if envelope.recipient_count() > 1 {
        let warning = "the value had several recipients, and now has only the new key";
        Some(Diagnostic::new(warning))
    } else {
        None
    }
}

impl Stuck {
    /// A comment holds no live value, so what is stuck there stops nothing.
    pub(super) fn report(&self, errors: &mut Diagnostics, warnings: &mut Diagnostics) {
        let location = self.location.clone();
        if !self.is_comment {
            errors.add_at(location, &self.error);
            let method = &self.ciphertext.method;
            if self.error.kind == ErrorKind::UnknownMethod && matches!(method, Tag::Other(_)) {
                errors.advise(format!(
                    "pass --skip-method {method} to leave such values as they are"
                ));
            }
        } else if !self.error.is_malformed() {
            let warning = "a value in a comment does not open, and was left as it is";
            warnings.add_at(location, Diagnostic::new(warning));
        }
    }
}

/// Whether every version of hiera-eyaml opens a value that is under this key.
pub(super) fn is_sound(value: &Ciphertext, public: &PublicKey) -> bool {
    Envelope::parse(&value.bytes).is_ok_and(|it| {
        !it.is_single_des() && (public.is_bare() || public.place_in(&it) == Some(0))
    })
}
