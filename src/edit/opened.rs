//! A file with its values decrypted, and hiera-eyaml's two ways of printing it.

use rayon::prelude::*;

use crate::base::console::Console;
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};
use crate::keys::failures::Failures;
use crate::keys::keyring::{self, Keyring};
use crate::token::{Method, marker};
use crate::token::{Place, Secret, SecretFile};

pub(crate) struct Opened<'a> {
    pub(super) source: &'a Source,
    pub(super) inventory: SecretFile,
    /// One for each secret. None where it was not tried.
    pub(super) results: Vec<Option<Result<Plaintext, keyring::Error>>>,
}

impl<'a> Opened<'a> {
    pub(crate) fn new(
        source: &'a Source,
        keyring: &Keyring,
        wanted: impl Fn(&Method) -> bool + Sync,
    ) -> Self {
        let inventory = SecretFile::of(source);
        let open = |secret: &Secret| {
            wanted(&secret.token.method)
                .then(|| keyring.open(&secret.token.ciphertext(source.bytes())))
        };
        let results = match &inventory.secrets[..] {
            // Starting threads costs more than one value does.
            [only] => vec![open(only)],
            many => many.par_iter().map(open).collect(),
        };
        Self {
            source,
            inventory,
            results,
        }
    }

    /// Fails unless every value opened. What is in a comment, or damaged, earns only a warning.
    pub(crate) fn require_all(&self, console: &dyn Console) -> Result<(), Failures> {
        self.inventory.check_limits(self.source)?;
        let mut failures = Failures::default();
        for (secret, result) in self.inventory.secrets.iter().zip(&self.results) {
            let Some(Err(error)) = result else { continue };
            let location = secret.location(self.source);
            if secret.place != Place::Comment {
                failures.add_key_error(&location, error);
                if matches!(error, keyring::Error::UnknownMethod(_)) {
                    failures.advise(format!(
                        "pass --skip-method {} to leave such values as they are",
                        secret.token.method
                    ));
                }
            } else if !error.is_malformed() {
                console.warn(&format!(
                    "{location}: a value in a comment does not open, and stays encrypted"
                ));
            }
        }
        self.warn_of_flaws(console);
        failures.into_result()
    }

    pub(super) fn warn_of_flaws(&self, console: &dyn Console) {
        for flaw in self
            .inventory
            .flaws
            .iter()
            .filter(|flaw| flaw.place != Place::Comment)
        {
            if let Some(problem) = flaw.problem() {
                console.warn(&format!("{}: {problem}", flaw.location(self.source)));
            }
        }
    }

    pub(crate) fn warn_if_not_yaml(&self, console: &dyn Console) {
        if let Some(warning) = self.inventory.yaml_warning(self.source) {
            console.warn(&warning);
        }
    }

    /// Each secret that opened, with its index and plaintext.
    pub(super) fn values(&self) -> impl Iterator<Item = (usize, &Secret, &Plaintext)> {
        let pairs = self.inventory.secrets.iter().zip(&self.results).enumerate();
        pairs.filter_map(|(index, (secret, result))| {
            Some((index, secret, result.as_ref()?.as_ref().ok()?))
        })
    }

    /// What `decrypt -e` prints.
    pub(crate) fn as_markers(&self, console: &dyn Console) -> Plaintext {
        let (mut shown, mut copied) = (Plaintext::default(), 0);
        for (_, secret, plaintext) in self.values() {
            let Some(marker) = marker::render(None, &secret.token.method, plaintext) else {
                self.warn_no_marker_holds(secret, console);
                continue;
            };
            shown.push(
                self.source
                    .slice(Span::new(copied, secret.token.span.start)),
            );
            shown.push(marker.expose());
            copied = secret.token.span.end;
        }
        shown.push(&self.source.bytes()[copied..]);
        if !shown.expose().ends_with(b"\n") {
            shown.push(b"\n");
        }
        shown
    }

    pub(super) fn warn_no_marker_holds(&self, secret: &Secret, console: &dyn Console) {
        console.warn(&format!(
            "{}: left encrypted, because a marker cannot hold it: it is binary, or looks like a marker itself\n\
             help: read it with `eyaml get`, and change it with `eyaml set`",
            secret.location(self.source)
        ));
    }

    /// What `decrypt -f` prints. Scripts rely on these bytes, though they may not be valid YAML.
    pub(crate) fn as_plain_text(&self) -> Plaintext {
        let (mut shown, mut copied) = (Plaintext::default(), 0);
        for (_, secret, plaintext) in self.values() {
            let before = self
                .source
                .slice(Span::new(copied, secret.token.span.start));
            let before = crate::token::without_block_header(before);
            shown.push(before);
            let is_break = |byte: &u8| b"\r\n".contains(byte);
            if before.is_empty() || !plaintext.expose().iter().any(is_break) {
                shown.push(plaintext.expose());
            } else {
                shown.push(b"|\n  ");
                for run in plaintext
                    .expose()
                    .chunk_by(|a, b| is_break(a) == is_break(b))
                {
                    shown.push(run);
                    shown.push(if run.iter().all(is_break) { b"  " } else { b"" });
                }
            }
            copied = secret.token.span.end;
        }
        shown.push(&self.source.bytes()[copied..]);
        shown
    }
}
