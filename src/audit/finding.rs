//! What a rule reports. Every format renders these same findings.

use std::fmt;
use std::sync::Arc;

use crate::base::source::Span;
use crate::hiera::{File, Level, SecretRef};

/// Ordered from least to most severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Note,
    Warning,
    Error,
}

/// None of its text may hold a value from a data file: names, keys and paths only.
/// The reports hide the values in the lines that they quote.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    /// One line, in lower case and without a full stop.
    pub(super) message: String,
    pub(super) primary: Label,
    pub(super) related: Vec<Label>,
    /// The way that a secret takes to the main place, in order.
    pub(super) trail: Vec<Label>,
    pub(super) notes: Vec<String>,
    /// A shell command that shows the finding to be true.
    pub(super) replay: Option<String>,
    pub(super) help: String,
    /// In place of the rule's usual one.
    pub(super) severity: Option<Severity>,
    /// With the file, these two identify the finding to ignores and across runs.
    pub(super) level: Option<String>,
    pub(super) key: Option<String>,
    /// The one secret whose whereabouts the finding is about.
    pub(super) secret: Option<SecretRef>,
    /// The secrets that a node can obtain through this cause.
    pub(super) exposes: Vec<SecretRef>,
    /// The secrets that it sums up. With `--base`, one more makes the finding new.
    pub(super) concerns: Vec<SecretRef>,
    /// The secrets in range of its cause that were neither proved nor ruled out.
    pub(super) undecided: Vec<SecretRef>,
    /// While it stands, the verdict can't be `safe`.
    pub(super) unsettles: bool,
    pub(super) cause: Option<SharedCause>,
}

/// Findings with the same one are ignored one by one, and then reported as one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct SharedCause {
    /// Tells it from the rule's other causes.
    pub(super) name: String,
    /// What follows their number in the message, such as "keys have no `convert_to`".
    pub(super) plural: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub(super) file: Arc<File>,
    pub(super) span: Span,
    pub(super) text: String,
}

impl Finding {
    /// More related places than this would bury the main one.
    pub(super) const MOST_RELATED: usize = 4;

    pub(super) fn new(file: &Arc<File>, span: Span, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            primary: Label::new(file, span, String::new()),
            related: Vec::new(),
            trail: Vec::new(),
            notes: Vec::new(),
            replay: None,
            help: String::new(),
            severity: None,
            level: None,
            key: None,
            secret: None,
            exposes: Vec::new(),
            concerns: Vec::new(),
            undecided: Vec::new(),
            unsettles: false,
            cause: None,
        }
    }

    /// A finding about a level, at a span of its config.
    pub(super) fn at_level(level: &Level, span: Span, message: impl Into<String>) -> Self {
        Self {
            level: Some(level.name.clone()),
            ..Self::new(&level.config.file, span, message)
        }
    }

    /// A few words under the main span.
    pub(super) fn label(mut self, text: impl Into<String>) -> Self {
        self.primary.text = text.into();
        self
    }

    /// Another place that is part of the cause.
    pub(super) fn related(mut self, file: &Arc<File>, span: Span, text: impl Into<String>) -> Self {
        self.related.push(Label::new(file, span, text.into()));
        self
    }

    /// The next place on a secret's way from its data file to the main place.
    pub(super) fn step(mut self, file: &Arc<File>, span: Span, text: impl Into<String>) -> Self {
        self.trail.push(Label::new(file, span, text.into()));
        self
    }

    /// Says which secret the finding follows. That is part of its identity.
    pub(super) fn secret(mut self, secret: &SecretRef) -> Self {
        self.secret = Some(secret.clone());
        self
    }

    /// Reports rank the changes to make by how many exposed secrets each one protects.
    pub(super) fn exposes(mut self, secrets: impl IntoIterator<Item = SecretRef>) -> Self {
        self.exposes.extend(secrets);
        self
    }

    pub(super) fn concerns(mut self, secrets: impl IntoIterator<Item = SecretRef>) -> Self {
        self.concerns.extend(secrets);
        self
    }

    pub(super) fn undecided(mut self, secrets: impl IntoIterator<Item = SecretRef>) -> Self {
        self.undecided.extend(secrets);
        self
    }

    /// Says whether what was not read could change the verdict.
    pub(super) fn unsettles(mut self, unsettles: bool) -> Self {
        self.unsettles = unsettles;
        self
    }

    pub(super) fn one_of(mut self, name: impl ToString, plural: impl Into<String>) -> Self {
        self.cause = Some(SharedCause {
            name: name.to_string(),
            plural: plural.into(),
        });
        self
    }

    /// Unlike a note, it is never wrapped, so that it can be pasted.
    pub(super) fn replay(mut self, command: impl Into<String>) -> Self {
        self.replay = Some(command.into());
        self
    }

    /// It may have several lines.
    pub(super) fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    /// What to change.
    pub(super) fn help(mut self, text: impl Into<String>) -> Self {
        self.help = text.into();
        self
    }

    pub(super) fn severity(mut self, severity: Severity) -> Self {
        self.severity = Some(severity);
        self
    }

    /// The Hiera key, or the variable, that the finding is about.
    pub(super) fn key(mut self, key: impl ToString) -> Self {
        self.key = Some(key.to_string());
        self
    }
}

impl Label {
    fn new(file: &Arc<File>, span: Span, text: String) -> Self {
        let file = file.clone();
        Self { file, span, text }
    }

    /// A finding about a whole file, such as a key, gives no cause to read it.
    pub(super) fn line(&self) -> usize {
        match self.span.start {
            0 => 1,
            start => self.file.source().line(start),
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}
