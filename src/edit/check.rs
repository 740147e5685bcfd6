//! What an edit must not do to a file.

use std::collections::HashSet;

use super::decrypted::DecryptedFile;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::keys::{Addressing, FileKeys};
use crate::sys::fs;
use crate::token::{self, Ciphertext, DefectKind, Place, Secret, SecretFile, Tag};
use crate::yaml::{self, Document, Syntax};

const NOT_IN_A_TOKEN: &str = "a new secret goes in DEC::PKCS7[...]!, not in ENC[...]";

/// An edited file, with its markers encrypted. Each finding comes with its offset in that file.
pub(super) struct Check<'a> {
    pub(super) before: &'a DecryptedFile<'a>,
    pub(super) source: &'a Source,
    pub(super) after: &'a SecretFile,
    pub(super) keys: &'a FileKeys,
}

impl Check<'_> {
    /// Why the file must not be saved.
    pub(super) fn errors(&self) -> Vec<(usize, Diagnostic)> {
        if let Some(conflict) = token::conflict(self.source, self.after) {
            let error = Diagnostic::new("a merge conflict marker is still in the file");
            return vec![(
                conflict.span.start,
                error.help("keep the lines that you want, and delete the marker lines"),
            )];
        }
        let broken = self
            .broken_syntax()
            .map(|error| (error.offset, Diagnostic::new(error.to_string())));
        let malformed = self.new_tokens().into_iter().filter_map(|(at, value)| {
            let error = Diagnostic::from(self.keys.check_form(&value).err()?);
            Some((at, error.help(NOT_IN_A_TOKEN)))
        });
        let old = &self.before;
        let old_flaws: HashSet<_> = old
            .file
            .flaws
            .iter()
            .map(|flaw| old.source.slice(flaw.span))
            .collect();
        let defects = token::defects(self.source, self.after).into_iter();
        let damaged = defects
            .filter(|it| {
                it.kind != DefectKind::Marker && !old_flaws.contains(self.source.slice(it.span))
            })
            .map(|it| {
                (
                    it.span.start,
                    Diagnostic::new("this ENC[...] is not a whole token").help(NOT_IN_A_TOKEN),
                )
            });
        broken.into_iter().chain(malformed).chain(damaged).collect()
    }

    /// Tokens that were pasted in, and that the file's key can't open.
    pub(super) fn foreign_tokens(&self, sealed: &HashSet<&Ciphertext>) -> Vec<(usize, Diagnostic)> {
        let is_foreign = |value: &Ciphertext| {
            value.method == Tag::Pkcs7
                && !sealed.contains(value)
                && self.keys.addressing(value) == Ok(Addressing::AnotherKey)
        };
        let doubt = Diagnostic::new("this ENC[...] is for another key than the file's")
            .help("`eyaml cp` encrypts a value anew as it copies it");
        let foreign = self
            .new_tokens()
            .into_iter()
            .filter(|(_, value)| is_foreign(value));
        foreign.map(|(at, _)| (at, doubt.clone())).collect()
    }

    /// Secrets that a second key of the same name now overrides, as when both sides of a conflict are kept.
    pub(super) fn overridden(&self) -> Vec<(usize, Diagnostic)> {
        let is_overridden =
            |secret: &&Secret| matches!(secret.place, Place::Value { shadowed: true, .. });
        let old: HashSet<_> = self
            .before
            .file
            .secrets
            .iter()
            .filter(is_overridden)
            .map(|it| it.place.key())
            .collect();
        let new = self
            .after
            .secrets
            .iter()
            .filter(is_overridden)
            .filter(|it| !old.contains(&it.place.key()));
        let warning = Diagnostic::new("another entry with this key overrides this secret");
        new.map(|secret| (secret.token.span.start, warning.clone()))
            .collect()
    }

    /// Markers that were in the file before, and are too mistyped to encrypt.
    pub(super) fn markers_in_clear(&self) -> Vec<(usize, Diagnostic)> {
        let warning = Diagnostic::new("this looks like a mistyped marker, and stays in clear")
            .help("write it exactly as DEC::PKCS7[secret]!");
        let defects = token::defects(self.source, self.after).into_iter();
        defects
            .filter(|it| it.kind == DefectKind::Marker)
            .map(|it| (it.span.start, warning.clone()))
            .collect()
    }

    /// A file that was broken already may be saved broken, unless a conflict broke it.
    fn broken_syntax(&self) -> Option<yaml::Error> {
        let (old, source) = (self.before, self.source);
        let had_conflict = token::conflict(old.source, &old.file).is_some();
        let old_syntax = old.file.document.as_ref().ok().map(Document::syntax);
        let is_json = fs::is_json(source.path());
        if is_json && (had_conflict || old_syntax.is_some_and(|syntax| syntax != Syntax::Yaml)) {
            let must_be_standard = old
                .file
                .document
                .as_ref()
                .is_ok_and(|it| it.nonstandard_json().is_none());
            let error = Document::read_json(source).map_or_else(Some, |it| {
                it.nonstandard_json().filter(|_| must_be_standard)
            });
            // With no secret in it, no decrypting level needs to read it as YAML.
            if error.is_some() || self.after.secrets.is_empty() {
                return error;
            }
        }
        match &self.after.document {
            Err(error) => {
                let must_parse = old_syntax.is_some()
                    || error.is_limit()
                    || had_conflict && fs::is_yaml(source.path());
                must_parse.then(|| error.clone())
            }
            Ok(_) => Document::load(source)
                .err()
                .filter(|_| Document::load(old.source).is_ok()),
        }
    }

    fn new_tokens(&self) -> Vec<(usize, Ciphertext)> {
        let old = self.before;
        let known: HashSet<_> = old
            .file
            .secrets
            .iter()
            .map(|it| it.token.ciphertext(old.source.bytes()))
            .collect();
        let live = self
            .after
            .secrets
            .iter()
            .filter(|it| it.place != Place::Comment);
        let tokens = live.map(|it| {
            (
                it.token.span.start,
                it.token.ciphertext(self.source.bytes()),
            )
        });
        tokens.filter(|(_, value)| !known.contains(value)).collect()
    }
}
