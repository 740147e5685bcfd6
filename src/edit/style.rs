//! How a file writes its long values, so that a new one looks like the rest.

use crate::base::source::Source;
use crate::token::{Place, SecretFile};
use crate::yaml::{Document, Kind, Style};

/// The column at which yamllint starts to complain.
const MARGIN: usize = 80;

/// What `set -o` asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    String,
    Block,
}

/// One way to write a token as a whole value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    SingleQuoted,
    /// With this line ending after the token, as an escape.
    DoubleQuoted(&'static str),
    /// `>`
    Folded,
    /// `>-`
    Stripped,
}

impl Form {
    pub(super) fn of(style: Style, text: &str) -> Self {
        match style {
            Style::Plain => Self::Plain,
            Style::SingleQuoted => Self::SingleQuoted,
            Style::DoubleQuoted => Self::DoubleQuoted(""),
            Style::Folded if !text.ends_with('\n') => Self::Stripped,
            Style::Folded | Style::Literal => Self::Folded,
        }
    }

    /// What follows the token in the parsed string. Puppet drops one line ending after it
    /// decrypts, so a secret that ends in one needs another here.
    pub(super) fn ending(self) -> &'static str {
        match self {
            Self::DoubleQuoted(ending) => ending,
            Self::Folded => "\n",
            Self::Plain | Self::SingleQuoted | Self::Stripped => "",
        }
    }

    pub(super) fn is_block(self) -> bool {
        matches!(self, Self::Folded | Self::Stripped)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct FileStyle {
    /// The form of most of its long values. None if it has none.
    pub(super) usual: Option<Form>,
    pub(super) asked: Option<Output>,
    /// The indentation of each level of nesting.
    pub(super) step: usize,
    /// The indentation and the length of a block's lines, under a top-level key.
    pub(super) block: Option<(usize, usize)>,
}

impl FileStyle {
    pub(super) fn of(source: &Source, file: &SecretFile, document: &Document) -> Self {
        let (mut forms, mut block) = (Vec::new(), None);
        for secret in &file.secrets {
            let Place::Value {
                key, node, style, ..
            } = &secret.place
            else {
                continue;
            };
            let text = document.text(*node).unwrap_or_default();
            if !text.starts_with("ENC[") {
                continue;
            }
            let (span, line) = (secret.token.span, source.line_span(secret.token.span.start));
            // Inside brackets there is no choice of form.
            let before = source
                .slice(line)
                .get(..span.start - line.start)
                .unwrap_or_default();
            if before.iter().take(MARGIN).any(|byte| b"[{".contains(byte)) {
                continue;
            }
            forms.push(Form::of(*style, text));
            if block.is_none()
                && style.is_block()
                && span.end > line.end
                && key.segments().len() == 1
            {
                block = Some((before.len(), source.slice(line).trim_ascii().len()));
            }
        }
        Self {
            usual: commonest(&forms).or_else(|| folds_clear_text(source, document)),
            asked: None,
            step: step(source, document).unwrap_or(2),
            block,
        }
    }

    /// The forms to try, best first. `own` is that of the value that is being replaced.
    pub(super) fn forms(&self, own: Option<Form>) -> Vec<Form> {
        let mut forms = Vec::from_iter(own.filter(|&form| form != Form::Plain));
        forms.extend(self.usual);
        forms.extend([Form::Plain, Form::Folded]);
        forms.extend(["", "\n", "\r"].map(Form::DoubleQuoted));
        forms.push(Form::Stripped);
        match self.asked {
            Some(Output::String) => forms.retain(|form| !form.is_block()),
            None if !self.usual.is_some_and(Form::is_block) => {}
            Some(Output::Block) | None => forms.sort_by_key(|form| !form.is_block()),
        }
        forms
    }

    /// The indentation and the length of a block's lines, under a key at this column.
    pub(super) fn block_at(&self, column: usize) -> (usize, usize) {
        /// Where hiera-eyaml cuts its lines.
        const USUAL_WIDTH: usize = 60;
        const NARROWEST: usize = 16;
        let (indent, width) = self.block.unwrap_or((self.step, USUAL_WIDTH));
        let room = MARGIN.max(indent + width).saturating_sub(column + indent);
        (column + indent, width.min(room).max(NARROWEST))
    }
}

/// Blocks win a tie, since no linter objects to them.
fn commonest(forms: &[Form]) -> Option<Form> {
    let blocks = forms.iter().filter(|form| form.is_block()).count();
    let candidates: &[Form] = if blocks * 2 >= forms.len() {
        &[Form::Stripped, Form::Folded]
    } else {
        &[Form::DoubleQuoted(""), Form::SingleQuoted, Form::Plain]
    };
    let uses = |candidate: &Form| forms.iter().filter(|form| *form == candidate).count();
    candidates
        .iter()
        .copied()
        .max_by_key(uses)
        .filter(|form| uses(form) > 0)
}

/// A file with no secrets yet shows its style by folding other text to stay inside the margin.
fn folds_clear_text(source: &Source, document: &Document) -> Option<Form> {
    let folded = document.nodes().find_map(|(_, node)| match &node.kind {
        Kind::Scalar {
            text,
            style: Style::Folded,
        } => Some(Form::of(Style::Folded, text)),
        _ => None,
    })?;
    let mut lines = source.bytes().split(|&byte| byte == b'\n');
    lines
        .all(|line| line.trim_ascii_end().len() <= MARGIN)
        .then_some(folded)
}

/// How far the first nested hash is indented.
fn step(source: &Source, document: &Document) -> Option<usize> {
    let first_pairs = |id| match &document.node(id).kind {
        Kind::Map { pairs, flow: false } => Some(pairs),
        _ => None,
    };
    let column = |id| source.position(document.node(id).span.start).column;
    first_pairs(document.root()?)?.iter().find_map(|pair| {
        let inner = first_pairs(pair.value)?.first()?;
        column(inner.key)
            .checked_sub(column(pair.key))
            .filter(|step| (1..=8).contains(step))
    })
}
