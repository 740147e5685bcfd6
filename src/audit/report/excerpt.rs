//! Quotes one line of a file, with everything hidden that could be a secret.
//!
//! In YAML nothing is shown unless it is known to be safe: keys, punctuation, and the values
//! that describe a hierarchy. Comments are dropped.

use std::collections::HashMap;

use crate::audit::Project;
use crate::audit::clear_text::{self, ClearValue};
use crate::base::printable::printable;
use crate::base::source::{BOM, Span};
use crate::hiera::{
    AUDIT_SETTINGS_FILE, Expression, File, LOOKUP_OPTIONS, SETTINGS_FILE, interpolations,
};
use crate::yaml::{Document, KeyPath, Role, Segment};

const HIDDEN: &str = "…";
/// How much of a long line is shown on each side of the start of a span.
const REACH: usize = 160;

const SAFE_IN_CONFIG: [&str; 19] = [
    "version",
    "name",
    "hierarchy",
    "datadir",
    "path",
    "paths",
    "glob",
    "globs",
    "mapped_paths",
    "data_hash",
    "lookup_key",
    "data_dig",
    "hiera3_backend",
    "backend",
    "backends",
    "extension",
    "merge_behavior",
    "pkcs7_private_key",
    "pkcs7_public_key",
];

/// A line in three parts, of which the middle one is what the finding points at.
#[derive(Default)]
pub(super) struct Excerpt {
    pub(super) before: String,
    pub(super) marked: String,
    pub(super) after: String,
}

/// A stretch of a file that is not mere punctuation.
#[derive(Clone, Copy)]
struct Stretch {
    span: Span,
    is_safe: bool,
}

pub(super) struct Quoter<'r> {
    repo: &'r Project,
    /// Each YAML file's scalars, in order.
    scalars: HashMap<String, Vec<Stretch>>,
    /// What `plaintext-secret` finds in each manifest and template.
    in_clear: HashMap<String, Vec<ClearValue>>,
}

impl<'r> Quoter<'r> {
    pub(super) fn new(repo: &'r Project) -> Self {
        Self {
            repo,
            scalars: HashMap::new(),
            in_clear: HashMap::new(),
        }
    }

    pub(super) fn quote(&mut self, file: &File, span: Span) -> Option<Excerpt> {
        let is_inside = file.path().starts_with(self.repo.hiera.checkout.root());
        if !is_inside || span == Span::default() {
            return None;
        }
        let (bytes, line) = (file.source().bytes(), visible_line(file, span));
        let is_code = clear_text::is_code(file.name()) && self.repo.data_file(file).is_none()
            || file.name().ends_with(".conf");
        let is_ignore = span.of(bytes).starts_with(b"#") && span.of(bytes).ends_with(b"]");
        let stretches = if is_ignore && line.contains(span) {
            let head = Span::new(line.start, span.start);
            let head = (!head.of(bytes).trim_ascii().is_empty()).then_some(head);
            &[head.map(Stretch::hidden), Some(Stretch::safe(span))]
                .into_iter()
                .flatten()
                .collect()
        } else if is_code {
            let values = self.in_clear.entry(file.name().into());
            let values = values.or_insert_with(|| clear_text::in_code(file));
            &without_clear_values(in_code(bytes, line), values, line)
        } else if let Some(document) = self.repo.data_file(file).and(file.data().document()) {
            let is_config = self.repo.hiera.is_config(file);
            let scalars = self.scalars.entry(file.name().into());
            &*scalars.or_insert_with(|| in_yaml(file, document, is_config))
        } else {
            &in_broken_yaml(bytes, line)
        };
        let line = Span::new(
            line.start,
            if is_ignore {
                span.end.min(line.end)
            } else {
                line.end
            },
        );
        Some(assemble(bytes, line, span, stretches)).filter(|it| it.has_text())
    }
}

impl Stretch {
    fn safe(span: Span) -> Self {
        Self {
            span,
            is_safe: true,
        }
    }

    fn hidden(span: Span) -> Self {
        Self {
            span,
            is_safe: false,
        }
    }
}

impl Excerpt {
    fn has_text(&self) -> bool {
        let parts = [&self.before, &self.marked, &self.after];
        parts
            .iter()
            .any(|part| !["", HIDDEN].contains(&part.trim()))
    }

    /// Adds text that stands for `from`, to the part or parts in which it falls.
    fn push(&mut self, from: Span, text: &str, marked: Span) {
        let part = match from {
            _ if from.end <= marked.start => &mut self.before,
            _ if from.start >= marked.end && from.start > marked.start => &mut self.after,
            _ => &mut self.marked,
        };
        part.push_str(&printable(&text.replace('\t', " ")));
    }

    fn push_verbatim(&mut self, bytes: &[u8], from: Span, marked: Span) {
        let clamp = |at: usize| at.clamp(from.start, from.end);
        for [start, end] in
            [from.start, clamp(marked.start), clamp(marked.end), from.end].array_windows()
        {
            let piece = Span::new(*start, *end);
            self.push(piece, &String::from_utf8_lossy(piece.of(bytes)), marked);
        }
    }
}

fn visible_line(file: &File, span: Span) -> Span {
    let line = file.source().line_span(span.start);
    let text = file.source().slice(line);
    let start = line.start + if text.starts_with(BOM) { BOM.len() } else { 0 };
    let end = line.start + text.trim_ascii_end().len();
    Span::new(start.min(end), end.min(span.start + REACH))
}

fn assemble(bytes: &[u8], line: Span, marked: Span, stretches: &[Stretch]) -> Excerpt {
    let mut excerpt = Excerpt::default();
    let mut at = line.start;
    let first = stretches.partition_point(|it| it.span.end <= line.start);
    let on_line = stretches[first..]
        .iter()
        .take_while(|it| it.span.start < line.end);
    for stretch in on_line
        .copied()
        .chain([Stretch::safe(Span::new(line.end, line.end))])
    {
        let span = Span::new(
            stretch.span.start.max(at),
            stretch.span.end.clamp(at, line.end),
        );
        let gap = Span::new(at, span.start).of(bytes);
        if let Some(comment) = memchr::memchr(b'#', gap) {
            let kept = Span::new(at, at + gap[..comment].trim_ascii_end().len());
            excerpt.push_verbatim(bytes, kept, marked);
            break;
        }
        excerpt.push_verbatim(bytes, Span::new(at, span.start), marked);
        match stretch.is_safe {
            true => excerpt.push_verbatim(bytes, span, marked),
            false => {
                let value = Span::new(span.end - span.of(bytes).trim_ascii_start().len(), span.end);
                excerpt.push_verbatim(bytes, Span::new(span.start, value.start), marked);
                excerpt.push(value, &outline(value.of(bytes)), marked);
            }
        }
        at = span.end;
    }
    let cut = excerpt.before.len().saturating_sub(REACH);
    excerpt
        .before
        .drain(..excerpt.before.ceil_char_boundary(cut));
    excerpt
}

/// What may be said of a value without showing it.
fn outline(written: &[u8]) -> String {
    let text = String::from_utf8_lossy(written);
    let bare = text.trim_start_matches(|c: char| c.is_whitespace() || "\"'".contains(c));
    let mut tokens = ["ENC[PKCS7,", "ENC[GPG,", "ENC[", "enc["].into_iter();
    if let Some(opening) = tokens.find(|it| bare.starts_with(it)) {
        format!("{opening}{HIDDEN}]")
    } else if clear_text::has_marker(bare) {
        format!("DEC::{HIDDEN}]!")
    } else if bare.len() <= 2 && bare.starts_with(['|', '>']) && text == bare {
        bare.into()
    } else {
        let is_plain = |name: &str| {
            name.chars()
                .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_' | ':' | '.'))
        };
        let variables =
            interpolations(bare).filter_map(|(_, inside)| match Expression::parse(inside) {
                Ok(Expression::Variable(it)) if is_plain(&it.written) => {
                    Some(format!("%{{{inside}}}{HIDDEN}"))
                }
                _ => None,
            });
        format!("{HIDDEN}{}", String::from_iter(variables))
    }
}

fn in_yaml(file: &File, document: &Document, is_config: bool) -> Vec<Stretch> {
    let describes_hierarchy = |path: &KeyPath| {
        let is_name = |it: &&Segment| matches!(it, Segment::Key(_));
        let name = path.segments().iter().rfind(is_name);
        matches!(name, Some(Segment::Key(name)) if is_config && SAFE_IN_CONFIG.contains(&name.as_str()))
    };
    let mut stretches = Vec::new();
    document.visit_scalars(|id, path, role| {
        let text = document.text(id).unwrap_or_default();
        let is_safe = role == Role::Key
            || [SETTINGS_FILE, AUDIT_SETTINGS_FILE].contains(&file.name())
            || path.root_key() == Some(LOOKUP_OPTIONS)
            || describes_hierarchy(path);
        // With no space after the colon, `{password:vT7qLw2x}` is all one key.
        let is_run_together = role == Role::Key
            && text
                .replace("::", "")
                .split_once(':')
                .is_some_and(|it| clear_text::is_mentioned(it.0));
        let is_suspect = is_run_together
            || clear_text::has_marker(text)
            || text.contains("ENC[")
            || clear_text::has_shape(text);
        stretches.push(Stretch {
            span: document.node(id).span,
            is_safe: is_safe && !is_suspect,
        });
    });
    stretches.push(Stretch::hidden(Span::new(document.end(), usize::MAX)));
    stretches.sort_by_key(|it| it.span);
    stretches
}

/// With no parse to go by, only what is plainly a key at the start of the line is shown.
fn in_broken_yaml(bytes: &[u8], line: Span) -> Vec<Stretch> {
    let text = line.of(bytes);
    let indent = text
        .iter()
        .take_while(|byte| b" \t-".contains(byte))
        .count();
    let is_of_key = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_:.-".contains(byte);
    let end = indent + text[indent..].iter().take_while(is_of_key).count();
    let is_key = text[..end].ends_with(b":") && matches!(text.get(end), None | Some(b' '));
    let shown = if is_key { end + 1 } else { 0 };
    vec![Stretch::hidden(Span::new(
        (line.start + shown).min(line.end),
        usize::MAX,
    ))]
}

/// Code is shown, but for the strings on a line that speaks of something secret.
fn in_code(bytes: &[u8], line: Span) -> Vec<Stretch> {
    let text = line.of(bytes);
    let is_delicate = clear_text::is_mentioned(&String::from_utf8_lossy(text));
    let (mut strings, mut at) = (Vec::new(), 0);
    while let Some(start) = memchr::memchr2(b'\'', b'"', &text[at..]).map(|it| at + it) {
        at = start + 1;
        while at < text.len() && text[at] != text[start] {
            at += 1 + usize::from(text[at] == b'\\');
        }
        at = text.len().min(at + 1);
        let before = text[..start].trim_ascii_end();
        let is_name =
            before.ends_with(b"[") && !before.ends_with(b" [") || before.ends_with(b"lookup(");
        strings.push(Stretch {
            span: Span::new(line.start + start, line.start + at),
            is_safe: is_name || !is_delicate,
        });
    }
    strings
}

/// Hides a line of code from its first value in clear, which needs no quotes in a template.
fn without_clear_values(
    mut strings: Vec<Stretch>,
    values: &[ClearValue],
    line: Span,
) -> Vec<Stretch> {
    let next = values.get(values.partition_point(|it| it.span.end <= line.start));
    let Some(value) = next.filter(|it| it.span.start < line.end) else {
        return strings;
    };
    let mut start = value.span.start.max(line.start);
    while let Some(string) = strings.pop_if(|it| it.span.end > start) {
        start = start.min(string.span.start);
    }
    strings.push(Stretch::hidden(Span::new(start, usize::MAX)));
    strings
}
