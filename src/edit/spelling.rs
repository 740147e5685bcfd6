//! The ways in which a new value could be written, best first, wherever it goes.

use super::style::{FileStyle, Form};
use crate::base::secret::Plaintext;
use crate::base::source::{Source, Span};
use crate::base::value::Value;
use crate::token::{self, Ciphertext};
use crate::yaml::{self, Segment};

/// A value's text: what follows `key: `, and the lines below it.
#[derive(Clone)]
pub(super) struct Spelling {
    pub(super) head: Vec<u8>,
    /// Each without its line ending.
    pub(super) lines: Vec<Vec<u8>>,
}

impl Spelling {
    fn on_one_line(head: impl Into<Vec<u8>>) -> Self {
        Self {
            head: head.into(),
            lines: Vec::new(),
        }
    }

    /// From text whose lines after the first stand at any indentation.
    pub(super) fn of_text(text: &[u8]) -> Self {
        let mut lines = text
            .split(|&byte| byte == b'\n')
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let head = lines.next().unwrap_or_default().into();
        let indent = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
        let is_data = |line: &&[u8]| !matches!(line.trim_ascii(), [] | [b'#', ..]);
        let least = lines.clone().filter(is_data).map(indent).min().unwrap_or(0);
        let dedented = |line: &[u8]| {
            line.get(least.min(indent(line))..)
                .unwrap_or_default()
                .into()
        };
        Self {
            head,
            lines: lines.map(dedented).collect(),
        }
    }

    fn indented(mut self, indent: usize) -> Self {
        for line in self.lines.iter_mut().filter(|line| !line.is_empty()) {
            line.splice(0..0, std::iter::repeat_n(b' ', indent));
        }
        self
    }

    /// The lines, each after a line ending.
    pub(super) fn below(&self, newline: &str) -> Vec<u8> {
        Vec::from_iter(
            self.lines
                .iter()
                .flat_map(|line| newline.bytes().chain(line.iter().copied())),
        )
    }
}

/// Where a value goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    /// After a key or a dash at this column.
    Block(usize),
    /// Inside YAML's brackets.
    Flow,
    Json,
}

pub(super) enum NewValue<'a> {
    /// One token, and the line endings that may follow it in the parsed string.
    Token(&'a Ciphertext, Vec<&'static str>),
    /// Any data, with its text where it came from.
    Data(&'a Value, Option<Spelling>),
}

impl<'a> NewValue<'a> {
    /// A token of this secret, from which Puppet is to deliver exactly the secret.
    pub(super) fn secret(ciphertext: &'a Ciphertext, secret: &Plaintext) -> Self {
        let endings = match secret.expose().last() {
            Some(b'\n') => vec!["\n"],
            Some(b'\r') => vec!["\r"],
            _ => vec!["", "\n"],
        };
        Self::Token(ciphertext, endings)
    }

    /// Whether a value that was parsed back is this one.
    pub(super) fn is(&self, value: &Value) -> bool {
        let value = unwrapped(value);
        match self {
            Self::Token(ciphertext, endings) => {
                let token = ciphertext.to_string();
                let ending = value.as_str().and_then(|text| text.strip_prefix(&token));
                ending.is_some_and(|ending| endings.contains(&ending))
            }
            Self::Data(data, _) => value == unwrapped(data),
        }
    }

    /// `own` is the form of the value that this one replaces.
    pub(super) fn spellings(
        &self,
        slot: Slot,
        style: &FileStyle,
        own: Option<Form>,
    ) -> Vec<Spelling> {
        match self {
            Self::Token(ciphertext, endings) => {
                let token = ciphertext.to_string();
                let mut tried = Vec::new();
                for form in style.forms(own) {
                    if endings.contains(&form.ending()) && !tried.contains(&form) {
                        tried.push(form);
                    }
                }
                let spelt = |form| spell_token(&token, form, slot, style);
                tried.into_iter().filter_map(spelt).collect()
            }
            Self::Data(data, original) => spell_data(data, original.as_ref(), slot, style),
        }
    }
}

fn spell_token(token: &str, form: Form, slot: Slot, style: &FileStyle) -> Option<Spelling> {
    Some(match (form, slot) {
        (Form::DoubleQuoted(ending), _) => {
            Spelling::on_one_line(format!("\"{token}{}\"", ending.escape_default()))
        }
        (_, Slot::Json) => return None,
        (Form::SingleQuoted, _) => Spelling::on_one_line(format!("'{token}'")),
        (_, Slot::Flow) => return None,
        (Form::Plain, _) => Spelling::on_one_line(token),
        (Form::Folded | Form::Stripped, Slot::Block(column)) => {
            let (indent, width) = style.block_at(column);
            let head = if form == Form::Folded { ">" } else { ">-" }.into();
            let lines = token.as_bytes().chunks(width).map(Vec::from).collect();
            Spelling { head, lines }.indented(indent)
        }
    })
}

fn spell_data(
    data: &Value,
    original: Option<&Spelling>,
    slot: Slot,
    style: &FileStyle,
) -> Vec<Spelling> {
    match slot {
        Slot::Json => Vec::from_iter(
            data.expose_json()
                .map(|json| Spelling::on_one_line(json.to_string())),
        ),
        Slot::Flow => {
            // As a list's item, a string gets the quotes that it needs inside brackets.
            let list = yaml::emit_inline(&Value::List(vec![data.clone()]));
            let item = Span::new(1, list.expose().len() - 1).of(list.expose());
            vec![Spelling::on_one_line(item)]
        }
        Slot::Block(column) => {
            let document = yaml::emit(data);
            let text = document.expose().strip_prefix(b"---").unwrap_or_default();
            let text = text.strip_prefix(b" ").unwrap_or(text);
            let emitted = Spelling::of_text(text.strip_suffix(b"\n").unwrap_or(text));
            let inline = Spelling::on_one_line(yaml::emit_inline(data).expose());
            let all = original.cloned().into_iter().chain([emitted, inline]);
            all.map(|spelling| spelling.indented(column + style.step))
                .collect()
        }
    }
}

pub(super) fn spell_key(segment: &Segment, slot: Slot) -> String {
    match segment {
        Segment::Index(number) => number.to_string(),
        Segment::Key(name) => {
            let needs_quotes = match slot {
                Slot::Block(_) => false,
                Slot::Flow => name.contains([',', '[', ']', '{', '}', '?']),
                Slot::Json => true,
            };
            if needs_quotes {
                serde_json::Value::from(name.as_str()).to_string()
            } else {
                yaml::inline_text(name).to_string()
            }
        }
    }
}

/// The data with each token that Puppet decrypts on one line, so that wrapping makes no difference.
fn unwrapped(data: &Value) -> Value {
    replace_tokens(data, &mut |ciphertext| ciphertext)
}

/// The data with another ciphertext for each token that Puppet decrypts.
pub(super) fn replace_tokens(
    data: &Value,
    new: &mut impl FnMut(Ciphertext) -> Ciphertext,
) -> Value {
    match data {
        Value::List(items) => {
            Value::List(items.iter().map(|item| replace_tokens(item, new)).collect())
        }
        Value::Map(map) => Value::Map(
            map.iter()
                .map(|(key, item)| (key.clone(), replace_tokens(item, new)))
                .collect(),
        ),
        Value::String(text) => {
            let tokens = token::served(text).unwrap_or_default().into_iter();
            let edits = tokens.map(|token| {
                (
                    token.span,
                    new(token.ciphertext(text.as_bytes())).to_string(),
                )
            });
            let spliced = Source::default()
                .with_text(text.as_bytes().into())
                .splice(edits);
            Value::from_bytes(spliced.bytes().into())
        }
        other => other.clone(),
    }
}
