//! Takes one key's value from one file: decrypted if the level decrypts, then interpolated.

use std::sync::Arc;

use super::error::{Cause, LookupError, Warning, location_of_key};
use super::interpolate::Context;
use super::{Delivered, Request, Session};
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::base::value::{Map, Value};
use crate::hiera::{File, Level};
use crate::token::{self, Ciphertext};
use crate::yaml::{Document, NodeId};

/// A YAML file, as one level reads it.
#[derive(Clone, Copy)]
struct Reading<'r> {
    level: &'r Level,
    file: &'r Arc<File>,
    document: &'r Document,
}

impl Session<'_> {
    pub(super) fn value_in(
        &mut self,
        level: &Level,
        file: &Arc<File>,
        key: &str,
    ) -> Result<Option<Value>, LookupError> {
        let value = if level.reads_json() {
            let written = file.json().ok().and_then(|map| map.get(&Value::from(key)));
            written.map(|value| self.interpolate(value.clone(), Context::data(level)))
        } else {
            let data = file.data();
            data.document()
                .zip(data.keys.get(key))
                .map(|(document, entry)| {
                    self.node(
                        Reading {
                            level,
                            file,
                            document,
                        },
                        entry.value,
                    )
                })
        };
        value
            .transpose()
            .map_err(|error| error.at(|| location_of_key(file, key)))
    }

    fn node(&mut self, reading: Reading, id: NodeId) -> Result<Value, LookupError> {
        let (document, context) = (reading.document, Context::data(reading.level));
        if let Some(items) = document.items(id) {
            return self.nested(|session| {
                let items = items.iter().map(|&item| session.node(reading, item));
                items.collect::<Result<_, _>>().map(Value::List)
            });
        }
        if let Some(entries) = document.entries(id) {
            return self.nested(|session| {
                let mut map = Map::with_capacity(entries.len());
                for (key, entry) in entries {
                    if key.as_str().is_none() && key.as_number().is_none() {
                        return Err(Cause::NotData("a key such as `yes`, `on` or `null`").into());
                    }
                    let key = session.interpolate(key, context)?;
                    map.insert(key, session.node(reading, entry.value)?);
                }
                Ok(Value::Map(map))
            });
        }
        if let Some(stand_in) = self.stand_in_for(reading, document.follow(id)) {
            self.budget.spend(1, stand_in.len())?;
            return Ok(stand_in.into());
        }
        let value = match document.value(id) {
            Value::Symbol(_) => return Err(Cause::NotData("a `:symbol`").into()),
            Value::String(text) if reading.level.decrypts() && text.contains("ENC[") => {
                self.decrypted(reading, document.follow(id), &text)?
            }
            other => other,
        };
        let value = self.interpolate(value, context);
        if let Some(trail) = &mut self.trail {
            trail.note_scalar(reading.file, || document.node(id).span);
        }
        value
    }

    /// The answer for a value that is one token and nothing else, in a session with no key. That is
    /// most of what the audit reads, and it needs no decoding.
    fn stand_in_for(&mut self, reading: Reading, id: NodeId) -> Option<String> {
        let (node, level) = (reading.document.node(id), reading.level);
        let is_redacting = self.trail.as_ref().is_some_and(|it| it.is_redacting);
        if self.decrypt.is_some() || !level.decrypts() || node.tag.is_some() || is_redacting {
            return None;
        }
        let text = reading.document.text(id)?;
        let secret = reading.file.secrets_in(node.span).next()?;
        let token = token::sole_token(text)?;
        let is_whole =
            token.span.start == 0 && matches!(text.get(token.span.end..), Some("" | "\n"));
        let is_only = reading.file.secrets_in(node.span).nth(1).is_none();
        let level = level.index;
        (is_whole && is_only).then(|| self.memory.stand_ins.issue(Delivered { secret, level }))
    }

    fn decrypted(
        &mut self,
        reading: Reading,
        id: NodeId,
        text: &str,
    ) -> Result<Value, LookupError> {
        let (file, level) = (reading.file, reading.level.index);
        let mut written = file.secrets_in(reading.document.node(id).span).peekable();
        let delivered = token::deliver(text, |ciphertext| {
            let secret = match written.next() {
                // Only a scalar with several tokens needs the comparison.
                Some(only) if written.peek().is_none() => Some(only),
                first => first
                    .into_iter()
                    .chain(&mut written)
                    .find(|it| it.ciphertext() == *ciphertext),
            };
            Ok::<_, LookupError>(match (self.decrypt(reading, ciphertext)?, secret) {
                (Some(plaintext), _) => plaintext,
                (None, Some(secret)) => self
                    .memory
                    .stand_ins
                    .issue(Delivered { secret, level })
                    .into_bytes()
                    .into(),
                (None, None) => b"<encrypted>"[..].into(),
            })
        })?;
        Ok(Value::String(delivered.to_text().ok_or(Cause::NotText)?))
    }

    fn decrypt(
        &mut self,
        Reading { level, file, .. }: Reading,
        ciphertext: &Ciphertext,
    ) -> Result<Option<Plaintext>, LookupError> {
        let Some(decrypt) = self.decrypt else {
            return Ok(None);
        };
        for missing in level.missing_options(&ciphertext.method) {
            let outcome = if missing.is_fatal() {
                "can't"
            } else {
                "may not be able to"
            };
            let message = format!(
                "level \"{}\" has no `{}`, so the server {outcome} decrypt its values",
                level.name,
                missing.name()
            );
            let at = level.config.file.location(level.name_span.start);
            let help = "set it under the level's `options`";
            self.warnings
                .insert(Warning::Misread(Diagnostic::new(message).at(at).help(help)));
        }
        let mut options = Map::new();
        for option in &level.options {
            let value = self.interpolate(option.value.clone(), Context::config(level))?;
            options.insert(option.name.as_str().into(), value);
        }
        let request = Request {
            file,
            options: &options,
            ciphertext,
        };
        let plaintext = decrypt(&request).map_err(|error| Cause::Decryption(error.into()))?;
        self.has_decrypted |= plaintext.is_some();
        Ok(plaintext)
    }
}
