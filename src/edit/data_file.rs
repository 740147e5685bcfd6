//! A parsed data file, and the changes to it that `set`, `unset`, `cp`, `mv` and `seal` are made of.
//!
//! Each change is proposed, parsed back, and kept only if the data is what it should be.

use super::address::{self, Address, Obstacle};
use super::excerpt::comment_place;
use super::placement::{Edits, proposals};
use super::removal::removal;
use super::spelling::NewValue;
use super::style::FileStyle;
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::source::{Source, Span};
use crate::base::value::Value;
use crate::sys::fs;
use crate::token::{self, SecretFile};
use crate::yaml::{self, Document, KeyPath, Kind, NodeId, Role, Syntax};

pub(super) struct DataFile {
    pub(super) source: Source,
    pub(super) document: Document,
    pub(super) secrets: SecretFile,
}

impl DataFile {
    pub(super) fn parse(source: Source) -> Result<Self, Diagnostic> {
        let document =
            Document::read(&source).map(|document| as_json(&source, &document).unwrap_or(document));
        Self::new(source, document)
    }

    fn new(source: Source, document: Result<Document, yaml::Error>) -> Result<Self, Diagnostic> {
        let secrets = SecretFile::with_document(&source, document);
        if let Some(conflict) = token::conflict(&source, &secrets) {
            return Err(Diagnostic::from(&conflict));
        }
        let document = secrets
            .document
            .clone()
            .map_err(|error| error.in_file(&source))?;
        Ok(Self {
            source,
            document,
            secrets,
        })
    }

    pub(super) fn style(&self) -> FileStyle {
        FileStyle::of(&self.source, &self.secrets, &self.document)
    }

    pub(super) fn location(&self, id: NodeId, key: &KeyPath) -> Location {
        let line = self.source.line(self.document.node(id).span.start);
        Location {
            key: Some(key.clone()),
            ..Location::line(self.source.path(), line)
        }
    }

    pub(super) fn address(&self, key: &KeyPath) -> Result<Address<'_>, Diagnostic> {
        Address::new(&self.source, &self.document, key)
    }

    /// A key that only a merge supplies is overridden by a new one, not changed at its anchor.
    pub(super) fn writable(&self, key: &KeyPath) -> Result<Address<'_>, Diagnostic> {
        let mut address = self.address(key)?;
        if let Some(id) = address.node() {
            let is_scalar = self.document.text(id).is_some();
            if !is_scalar && self.document.follow(id) != id {
                return Err(address.blocked(Obstacle::NotScalar(address.line(id))));
            }
            address.steps.pop_if(|step| !step.is_own && is_scalar);
        }
        address.check_own()?;
        Ok(address)
    }

    /// The file with a value added, or put in place of a single one.
    pub(super) fn with(
        &self,
        key: &KeyPath,
        value: &NewValue<'_>,
        style: &FileStyle,
    ) -> Result<Self, Diagnostic> {
        let address = &self.writable(key)?;
        let is_right = |source: &Source, after: &Document| {
            // Copied text may hold an unquoted date, or the `\/` of JSON, which would stop the
            // server from loading any of the file.
            if matches!(value, NewValue::Data(..))
                && !after.is_fit_for_server(source)
                && self.document.is_fit_for_server(&self.source)
            {
                return false;
            }
            let Some(found) = after.find(&address.key).map(|id| after.value(id)) else {
                return false;
            };
            if !value.is(&found) {
                return false;
            }
            if address.is_aliased() {
                let changed = std::slice::from_ref(&address.key);
                other_scalars(after, changed) == other_scalars(&self.document, changed)
            } else {
                address::data(after) == address.data_with(Some(found))
            }
        };
        self.first_right(proposals(address, value, style)?, is_right)?
            .ok_or_else(|| address.blocked(Obstacle::Entangled))
    }

    /// The file with many single values replaced. One try at them all saves a parse for each.
    pub(super) fn with_each(
        &self,
        values: &[(KeyPath, NewValue<'_>)],
        style: &FileStyle,
    ) -> Result<Self, Diagnostic> {
        let (mut edits, mut keys) = (Edits::new(), Vec::new());
        for (key, value) in values {
            let address = &self.writable(key)?;
            let best = proposals(address, value, style)?.into_iter().next();
            edits.extend(best.unwrap_or_default());
            keys.push(address.key.clone());
        }
        edits.sort_by_key(|(span, _)| *span);
        let overlap = edits
            .array_windows()
            .any(|[(first, _), (next, _)]| first.end > next.start);
        let is_right = |_: &Source, after: &Document| {
            let mut new = keys.iter().zip(values);
            new.all(|(key, (_, value))| {
                after.find(key).is_some_and(|id| value.is(&after.value(id)))
            }) && other_scalars(after, &keys) == other_scalars(&self.document, &keys)
        };
        if !overlap && let Some(file) = self.first_right(vec![edits], is_right)? {
            return Ok(file);
        }
        let unchanged = Self::parse(self.source.clone())?;
        values
            .iter()
            .try_fold(unchanged, |file, (key, value)| file.with(key, value, style))
    }

    /// The file with a comment beside a value, if it has none and there is room for one.
    pub(super) fn with_comment(self, key: &KeyPath, comment: &[u8]) -> Result<Self, Diagnostic> {
        let place = self
            .address(key)?
            .node()
            .and_then(|id| comment_place(&self, id));
        let is_blank = |text: &[u8]| text.trim_ascii().is_empty();
        let Some(place) = place.filter(|&it| is_blank(self.source.slice(it)) && !is_blank(comment))
        else {
            return Ok(self);
        };
        let is_right =
            |_: &Source, after: &Document| address::data(after) == address::data(&self.document);
        let commented = self.first_right(vec![vec![(place, comment.into())]], is_right)?;
        Ok(commented.unwrap_or(self))
    }

    pub(super) fn without(&self, key: &KeyPath) -> Result<Self, Diagnostic> {
        let address = self.address(key)?;
        let step = address.existing()?;
        address.check_own()?;
        let is_right =
            |_: &Source, after: &Document| address::data(after) == address.data_with(None);
        let edits = removal(&self.source, &self.document, step);
        self.first_right(vec![edits], is_right)?
            .ok_or_else(|| address.blocked(Obstacle::Entangled))
    }

    /// The file with null in place of a list or hash, so that [`Self::with`] may replace it.
    pub(super) fn emptied(&self, key: &KeyPath) -> Result<Self, Diagnostic> {
        let address = self.address(key)?;
        let step = address.existing()?;
        address.check_own()?;
        let content = self.document.content_span(step.value, self.source.bytes());
        let end = content.start + self.source.slice(content).trim_ascii_end().len();
        let after_key = step
            .key
            .map(|key| (Span::new(self.document.node(key).span.end, end), ": null"));
        let places = after_key
            .into_iter()
            .chain([(Span::new(content.start, end), "null")]);
        let proposals = places
            .map(|(span, text)| vec![(span, text.into())])
            .collect();
        let is_right = |_: &Source, after: &Document| {
            address::data(after) == address.data_with(Some(Value::Null))
        };
        self.first_right(proposals, is_right)?
            .ok_or_else(|| address.blocked(Obstacle::Entangled))
    }

    fn first_right(
        &self,
        proposals: Vec<Edits>,
        is_right: impl Fn(&Source, &Document) -> bool,
    ) -> Result<Option<Self>, Diagnostic> {
        for edits in proposals {
            let source = self.source.splice(edits);
            let document = match self.document.syntax() {
                Syntax::Yaml => Document::read(&source),
                Syntax::Json => Document::read_json(&source),
            };
            let is_last = match &document {
                Ok(after) => is_right(&source, after),
                // No other spelling would do better, so this is the error to report.
                Err(error) => error.is_limit(),
            };
            if is_last {
                return Self::new(source, document).map(Some);
            }
        }
        Ok(None)
    }

    /// Only a decrypting level can use a secret, and it reads every file as YAML.
    pub(super) fn warn_if_unloadable(&self, console: &dyn Console) {
        if let Err(error) = Document::load(&self.source) {
            console.warn(&format!(
                "Puppet cannot load this file: {}",
                error.in_file(&self.source)
            ));
        }
    }

    /// A key that is written twice keeps its earlier value, which Puppet ignores and people can read.
    pub(super) fn warn_of_duplicates(&self, keys: &[KeyPath], console: &dyn Console) {
        let is_live = self.document.liveness();
        self.document.visit_scalars(|id, path, role| {
            let is_clear = || {
                self.document
                    .text(id)
                    .is_some_and(|text| !text.is_empty() && token::served(text).is_none())
            };
            if role == Role::Value && !is_live(id) && keys.contains(path) && is_clear() {
                let at = self.location(id, path);
                let message = "the key is written here too, and this value is still in clear";
                console.warn_of(
                    &Diagnostic::new(message)
                        .at(at)
                        .help("delete this entry with `eyaml edit`"),
                );
            }
        });
    }
}

/// A file of any name that is written as JSON stays JSON. A bare `{}` is as likely to be YAML.
fn as_json(source: &Source, document: &Document) -> Option<Document> {
    let root = &document.node(document.root()?).kind;
    if fs::is_json(source.path())
        || !matches!(root, Kind::Map { pairs, flow: true } if !pairs.is_empty())
    {
        return None;
    }
    Document::read_json(source).ok()
}

/// Each value where it is written, apart from those on or under the way to some keys.
fn other_scalars(document: &Document, keys: &[KeyPath]) -> Vec<(KeyPath, Value)> {
    let mut scalars = Vec::new();
    document.visit_scalars(|id, path, role| {
        if role == Role::Value
            && !keys
                .iter()
                .any(|key| key.starts_with(path) || path.starts_with(key))
        {
            scalars.push((path.clone(), document.value(id)));
        }
    });
    scalars
}
