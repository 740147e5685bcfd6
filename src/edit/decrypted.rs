//! A file with its values decrypted, and hiera-eyaml's two ways of printing it.

use std::collections::HashMap;

use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};
use crate::keys::{Error, ErrorKind, FileKeys, Opened};
use crate::token::{self, DefectKind, Place, Secret, SecretFile, Tag, marker};

pub(crate) struct DecryptedFile<'a> {
    pub(super) source: &'a Source,
    pub(super) file: SecretFile,
    /// For each secret that was tried, its index and what came of it.
    results: Vec<(usize, Result<Opened, Error>)>,
    /// The methods of those whose tokens have no tag, and are not PKCS7.
    implied_methods: HashMap<Span, Tag>,
}

impl<'a> DecryptedFile<'a> {
    pub(crate) fn new(source: &'a Source, keys: &FileKeys, wanted: impl Fn(&Tag) -> bool) -> Self {
        let file = SecretFile::of(source);
        let tried = file
            .secrets
            .iter()
            .enumerate()
            .filter(|(_, it)| wanted(&it.token.method));
        let (indices, values): (Vec<_>, Vec<_>) = tried
            .map(|(index, it)| (index, it.token.ciphertext(source.bytes())))
            .unzip();
        let mut implied_methods = HashMap::new();
        for (secret, value) in indices
            .iter()
            .filter_map(|&at| file.secrets.get(at))
            .zip(&values)
        {
            let method = keys.method_of(value);
            if *method != secret.token.method {
                implied_methods.insert(secret.token.span, method.clone());
            }
        }
        let results = indices
            .into_iter()
            .zip(keys.open_all(&Vec::from_iter(&values)))
            .collect();
        Self {
            source,
            file,
            results,
            implied_methods,
        }
    }

    /// The method that a secret's marker names.
    pub(super) fn method_of<'s>(&'s self, secret: &'s Secret) -> &'s Tag {
        self.implied_methods
            .get(&secret.token.span)
            .unwrap_or(&secret.token.method)
    }

    /// Fails unless every value opened. What is in a comment, or damaged, earns only a warning.
    pub(crate) fn require_all(&self, console: &dyn Console) -> Result<(), Diagnostics> {
        self.file.check_limits(self.source)?;
        let (mut errors, mut warnings) = (Diagnostics::default(), Diagnostics::default());
        for (secret, error) in self.failures() {
            let location = secret.location(self.source);
            if secret.place != Place::Comment {
                errors.add_at(location, error);
                if error.kind == ErrorKind::UnknownMethod {
                    let method = &secret.token.method;
                    errors.advise(format!(
                        "pass --skip-method {method} to leave such values as they are"
                    ));
                }
            } else if !error.is_malformed() {
                warnings.add_at(
                    location,
                    Diagnostic::new("a value in a comment does not open, and stays encrypted"),
                );
            }
        }
        console.warn_of_all(&warnings);
        self.warn_of_damage(console);
        errors.into_result()
    }

    pub(super) fn warn_of_damage(&self, console: &dyn Console) {
        if !self.file.flaws.is_empty() {
            let defects = token::defects(self.source, &self.file);
            let damaged = defects
                .iter()
                .filter(|it| matches!(it.kind, DefectKind::Broken | DefectKind::Hidden));
            console.warn_of_all(&damaged.collect());
        }
    }

    pub(crate) fn warn_if_not_yaml(&self, console: &dyn Console) {
        if let Some(warning) = self.file.yaml_warning(self.source) {
            console.warn_of(&warning);
        }
    }

    /// Each secret that opened, with its index and plaintext.
    pub(super) fn values(&self) -> impl Iterator<Item = (usize, &Secret, &Plaintext)> {
        self.results.iter().filter_map(|(index, result)| {
            Some((
                *index,
                self.file.secrets.get(*index)?,
                &result.as_ref().ok()?.plaintext,
            ))
        })
    }

    /// Each secret that was tried and did not open.
    pub(super) fn failures(&self) -> impl Iterator<Item = (&Secret, &Error)> {
        self.results.iter().filter_map(|(index, result)| {
            Some((self.file.secrets.get(*index)?, result.as_ref().err()?))
        })
    }

    /// What `decrypt -e` prints.
    pub(crate) fn as_markers(&self, console: &dyn Console) -> Plaintext {
        let (mut shown, mut copied) = (Plaintext::default(), 0);
        for (_, secret, plaintext) in self.values() {
            let Some(marker) = marker::render(None, self.method_of(secret), plaintext) else {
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
        let message = "left encrypted, because a marker cannot hold it: it is binary, or looks like a marker itself";
        let warning = Diagnostic::new(message).at(secret.location(self.source));
        console.warn_of(&warning.help("read it with `eyaml get`, and change it with `eyaml set`"));
    }

    /// What `decrypt -f` prints. Scripts rely on these bytes, though they may not be valid YAML.
    pub(crate) fn as_plain_text(&self) -> Plaintext {
        let (mut shown, mut copied) = (Plaintext::default(), 0);
        for (_, secret, plaintext) in self.values() {
            let before = self
                .source
                .slice(Span::new(copied, secret.token.span.start));
            let before = token::without_block_header(before);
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
