//! Reads a config file's fields by type, noting each mistake with its span and going on.

use indexmap::IndexMap;

use super::Template;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::yaml::{Document, Entry, NodeId};

/// A mistake in a config file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub(crate) span: Span,
    pub(crate) message: String,
    pub(crate) help: String,
    pub(crate) effect: Effect,
}

/// What Puppet does about a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It refuses the file, and every lookup in that layer fails.
    Rejected,
    /// It loads the file, and then fails or does something that can't have been meant.
    Misread,
}

/// A string and where it is written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spanned {
    pub(crate) text: String,
    pub(crate) span: Span,
}

/// A map's entries, by name.
pub(super) type Fields = IndexMap<String, Entry>;

pub(super) struct Reader<'d> {
    pub(super) document: &'d Document,
    pub(super) problems: Vec<Problem>,
}

impl<'d> Reader<'d> {
    pub(super) fn new(document: &'d Document) -> Self {
        let problems = Vec::new();
        Self { document, problems }
    }

    /// Where a node is written, aliases followed.
    pub(super) fn span(&self, id: NodeId) -> Span {
        self.document.node(self.document.follow(id)).span
    }

    pub(super) fn reject(&mut self, span: Span, message: impl Into<String>, help: &str) {
        self.note(Effect::Rejected, span, message.into(), help);
    }

    pub(super) fn misread(&mut self, span: Span, message: impl Into<String>, help: &str) {
        self.note(Effect::Misread, span, message.into(), help);
    }

    fn note(&mut self, effect: Effect, span: Span, message: String, help: &str) {
        self.problems.push(Problem {
            span,
            message,
            help: help.into(),
            effect,
        });
    }

    /// Drops the fields that are null or false, where Puppet takes its default for them.
    pub(super) fn drop_unset(&self, fields: &mut Fields, names: &[&str]) {
        fields.retain(|name, entry| {
            !names.contains(&name.as_str())
                || !matches!(
                    self.document.value(entry.value),
                    Value::Null | Value::Bool(false)
                )
        });
    }

    /// A map with any names.
    pub(super) fn map(&mut self, id: NodeId, what: &str) -> Fields {
        let Some(entries) = self.document.entries(id) else {
            let help = "write it as indented `key: value` lines";
            self.reject(self.span(id), format!("{what} must be a map"), help);
            return Fields::new();
        };
        let mut fields = Fields::new();
        for (key, entry) in entries {
            match key.as_str().filter(|name| !name.is_empty()) {
                Some(name) => drop(fields.insert(name.into(), entry)),
                None => {
                    let message = format!("the keys of {what} must be names");
                    self.reject(self.span(entry.key), message, "put the key in quotes");
                }
            }
        }
        fields
    }

    /// A map with only the `known` names.
    pub(super) fn record(&mut self, id: NodeId, what: &str, known: &[&str]) -> Fields {
        let fields = self.map(id, what);
        self.refuse_others(&fields, what, known);
        fields
    }

    pub(super) fn refuse_others(&mut self, fields: &Fields, what: &str, known: &[&str]) {
        for (name, entry) in fields {
            if !known.contains(&name.as_str()) {
                let message = format!("`{name}` is not a key of {what}");
                let help = format!(
                    "check its spelling and indentation; the keys are {}",
                    known.join(", ")
                );
                self.reject(self.span(entry.key), message, &help);
            }
        }
    }

    pub(super) fn list(&mut self, id: NodeId, what: &str) -> &'d [NodeId] {
        self.document.items(id).unwrap_or_else(|| {
            let help = "start each item with `- `";
            self.reject(self.span(id), format!("`{what}` must be a list"), help);
            &[]
        })
    }

    pub(super) fn string(&mut self, id: NodeId, what: &str) -> Option<Spanned> {
        let (span, value) = (self.span(id), self.document.value(id));
        if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
            let text = text.into();
            return Some(Spanned { text, span });
        }
        let help = match value {
            Value::List(_) if ["path", "glob", "uri"].contains(&what) => {
                &format!("use `{what}s` for a list")
            }
            _ => "give it one value, in quotes",
        };
        self.reject(span, format!("`{what}` must be a non-empty string"), help);
        None
    }

    pub(super) fn field(&mut self, fields: &Fields, name: &str) -> Option<Spanned> {
        self.string(fields.get(name)?.value, name)
    }

    /// A field that `what`, the map at `id`, must have.
    pub(super) fn required(
        &mut self,
        (id, what): (NodeId, &str),
        fields: &Fields,
        name: &str,
    ) -> Option<Spanned> {
        if !fields.contains_key(name) && self.document.entries(id).is_some() {
            let help = format!("add `{name}: ...`");
            self.reject(self.span(id), format!("{what} has no `{name}`"), &help);
        }
        self.field(fields, name)
    }

    pub(super) fn strings(&mut self, id: NodeId, what: &str) -> Vec<Spanned> {
        let items = self.list(id, what).iter();
        items.filter_map(|&id| self.string(id, what)).collect()
    }

    /// A string, or a list of them.
    pub(super) fn one_or_more(&mut self, id: NodeId, what: &str) -> Vec<Spanned> {
        match self.document.items(id) {
            Some(_) => self.strings(id, what),
            None => Vec::from_iter(self.string(id, what)),
        }
    }

    pub(super) fn template(&mut self, written: &Spanned) -> Template {
        Template::parse(&written.text).unwrap_or_else(|error| {
            let help = "name a variable with dots, as in `%{trusted.extensions.pp_role}`";
            self.reject(written.span, error.to_string(), help);
            Template::literal(&written.text)
        })
    }
}
