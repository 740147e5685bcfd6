//! Builds the tree from events, and enforces the limits on it.

use std::borrow::Cow;
use std::collections::HashMap;

use super::abridged::Cuts;
use super::events::{Event, EventKind, Parser};
use super::{Document, Entry, Error, Kind, Node, NodeId, Problem, Segment, Syntax, json};
use crate::base::limits;
use crate::base::source::{BOM, Encoding, Source, Span};
use crate::sys::fs;

impl Document {
    /// Loads a file exactly as Puppet does, and fails where Puppet fails.
    pub(crate) fn load(source: &Source) -> Result<Self, Error> {
        if source.encoding() != Encoding::Bytes {
            return Err(Error::new(0, Problem::Utf16));
        }
        let document = build(source.bytes(), 0)?;
        document.check_types()?;
        Ok(document)
    }

    /// Loads a file as Puppet's `json_data` does.
    pub(crate) fn load_json(source: &Source) -> Result<Self, Error> {
        if source.encoding() != Encoding::Bytes {
            return Err(Error::new(0, Problem::Utf16));
        }
        if source.text_start() > 0 {
            return Err(Error::new(
                0,
                Problem::Json("the file starts with a byte-order mark"),
            ));
        }
        Self::read_json(source)
    }

    /// Reads a file as its author meant it: a byte-order mark, UTF-16, Latin-1 in a comment
    /// and unquoted dates are all accepted, though they trouble Puppet. A `.json` file is read
    /// as JSON, or failing that as YAML, which is how a decrypting level reads it.
    pub(crate) fn read(source: &Source) -> Result<Self, Error> {
        if fs::is_json(source.path()) {
            Self::read_json(source).or_else(|error| Self::read_yaml(source).or(Err(error)))
        } else {
            Self::read_yaml(source)
        }
    }

    /// As [`Self::read`], but only as JSON, whatever the file's name.
    pub(crate) fn read_json(source: &Source) -> Result<Self, Error> {
        check_lines(source.bytes())?;
        let text = str::from_utf8(source.bytes()).map_err(|error| {
            Error::new(
                error.valid_up_to(),
                Problem::Bytes("JSON must be UTF-8".into()),
            )
        })?;
        let mut builder = Builder::default();
        let nonstandard = json::parse(text, source.text_start(), |event| builder.add(event))?;
        Ok(Self {
            nodes: builder.nodes,
            end: text.len(),
            syntax: Syntax::Json,
            nonstandard,
        })
    }

    fn read_yaml(source: &Source) -> Result<Self, Error> {
        let bytes = source.bytes();
        let text = bytes.strip_prefix(BOM).unwrap_or(bytes);
        let skipped = bytes.len() - text.len();
        let (repaired, invalid) = mask_invalid_utf8(text);
        let document = build(&repaired, skipped)?;
        for (_, node) in document.nodes().filter(|_| !invalid.is_empty()) {
            let next = invalid.partition_point(|at| at + skipped < node.span.start);
            if let (Kind::Scalar { .. }, Some(at)) = (&node.kind, invalid.get(next))
                && at + skipped < node.span.end
            {
                let cause = "a value is in another encoding, such as Latin-1";
                return Err(Error::new(at + skipped, Problem::Bytes(cause.into())));
            }
        }
        Ok(document)
    }
}

/// Replaces each byte that is not UTF-8 with one that is, and says where.
fn mask_invalid_utf8(bytes: &[u8]) -> (Cow<'_, [u8]>, Vec<usize>) {
    if str::from_utf8(bytes).is_ok() {
        return (Cow::Borrowed(bytes), Vec::new());
    }
    let (mut masked, mut places) = (Vec::with_capacity(bytes.len()), Vec::new());
    for chunk in bytes.utf8_chunks() {
        masked.extend_from_slice(chunk.valid().as_bytes());
        if !chunk.invalid().is_empty() {
            places.push(masked.len());
            masked.resize(masked.len() + chunk.invalid().len(), b'_');
        }
    }
    (Cow::Owned(masked), places)
}

fn check_lines(bytes: &[u8]) -> Result<(), Error> {
    let is_past_limit = |ending| memchr::memchr_iter(ending, bytes).count() > limits::LINES;
    if bytes.len() > limits::LINES && (is_past_limit(b'\n') || is_past_limit(b'\r')) {
        return Err(Error::new(0, Problem::TooManyLines));
    }
    Ok(())
}

/// `shift` is where `bytes` start in their file.
fn build(bytes: &[u8], shift: usize) -> Result<Document, Error> {
    check_lines(bytes)?;
    if let Some(document) = build_abridged(bytes, shift) {
        return Ok(document);
    }
    build_whole(bytes, shift)
}

fn build_whole(bytes: &[u8], shift: usize) -> Result<Document, Error> {
    let (mut parser, mut builder) = (Parser::new(bytes), Builder::default());
    let place = |at: usize| at.min(bytes.len()) + shift;
    loop {
        let mut event = parser.next().map_err(|error| {
            let problem = match (error.problem, bytes.get(error.offset)) {
                (Problem::Syntax(_), Some(b'\t')) => {
                    Problem::Syntax("a tab is used to indent".into())
                }
                (problem, _) => problem,
            };
            Error::new(place(error.offset), problem)
        })?;
        event.span = Span::new(place(event.span.start), place(event.span.end));
        let start = event.span.start;
        if matches!(event.kind, EventKind::End) {
            return Ok(builder.into_yaml(start));
        }
        builder
            .add(event)
            .map_err(|problem| Error::new(start, problem))?;
    }
}

/// What [`build_whole`] gives, but sooner. None if only the whole parse can tell.
fn build_abridged(bytes: &[u8], shift: usize) -> Option<Document> {
    let (text, mut cuts) = Cuts::make(bytes)?;
    let (mut parser, mut builder) = (Parser::new(&text), Builder::default());
    let place = |at: usize| at.min(bytes.len()) + shift;
    loop {
        let mut event = cuts.restore(parser.next().ok()?)?;
        event.span = Span::new(place(event.span.start), place(event.span.end));
        if matches!(event.kind, EventKind::End) {
            return Some(builder.into_yaml(event.span.start));
        }
        builder.add(event).ok()?;
    }
}

/// The size of a node once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Weight {
    nodes: u64,
    bytes: u64,
    depth: usize,
    /// The memory that the key paths of all its nodes would take.
    paths: u64,
}

impl Weight {
    fn add(&mut self, child: Weight) {
        self.nodes += child.nodes;
        self.bytes += child.bytes;
        self.depth = self.depth.max(child.depth + 1);
    }
}

/// A list or map whose end has not come yet.
struct Open {
    id: NodeId,
    anchored: bool,
    weight: Weight,
    /// With the length of its text.
    pending_key: Option<(NodeId, u64)>,
}

#[derive(Default)]
struct Builder {
    nodes: Vec<Node>,
    open: Vec<Open>,
    anchors: HashMap<String, NodeId>,
    /// Of each finished node that has an anchor.
    weights: HashMap<NodeId, Weight>,
    expanded: Weight,
}

impl Builder {
    fn into_yaml(self, end: usize) -> Document {
        Document {
            nodes: self.nodes,
            end,
            syntax: Syntax::Yaml,
            nonstandard: None,
        }
    }

    fn add(&mut self, event: Event) -> Result<(), Problem> {
        let mut weight = Weight {
            nodes: 1,
            ..Weight::default()
        };
        let kind = match event.kind {
            EventKind::Start | EventKind::End => return Ok(()),
            EventKind::CollectionEnd => {
                return self.close(event.span.end);
            }
            EventKind::Alias(name) => {
                let target = *self.anchors.get(&name).ok_or(Problem::UnknownAlias)?;
                weight = *self.weights.get(&target).ok_or(Problem::RecursiveAlias)?;
                self.expanded.add(weight);
                Kind::Alias(target)
            }
            EventKind::Scalar(text, style) => {
                weight.bytes = text.len() as u64;
                let text = text.into_boxed_str();
                Kind::Scalar { text, style }
            }
            EventKind::ListStart { flow } => {
                let items = Vec::new();
                Kind::List { items, flow }
            }
            EventKind::MapStart { flow } => {
                let pairs = Vec::new();
                Kind::Map { pairs, flow }
            }
        };
        self.check_limits(weight)?;

        let id = NodeId(self.nodes.len() as u32);
        let anchored = event.anchor.is_some();
        self.anchors.extend(event.anchor.map(|name| (name, id)));
        let is_collection = matches!(kind, Kind::List { .. } | Kind::Map { .. });
        self.nodes.push(Node {
            span: event.span,
            tag: event.tag.map(String::into_boxed_str),
            kind,
        });
        let node = Open {
            id,
            anchored,
            weight,
            pending_key: None,
        };
        if is_collection {
            self.open.push(node);
        } else {
            self.finish(&node)?;
        }
        Ok(())
    }

    fn check_limits(&self, next: Weight) -> Result<(), Problem> {
        if self.open.len() + next.depth > limits::DEPTH {
            Err(Problem::TooDeep)
        } else if self.nodes.len() >= limits::YAML_NODES {
            Err(Problem::TooManyNodes)
        } else if self.expanded.nodes > limits::ALIAS_NODES
            || self.expanded.bytes > limits::ALIAS_BYTES
        {
            Err(Problem::AliasExpansion)
        } else {
            Ok(())
        }
    }

    fn close(&mut self, event_end: usize) -> Result<(), Problem> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        let index = open.id.0 as usize;
        let last = match &self.nodes[index].kind {
            Kind::List { items, flow: false } => items.last().copied(),
            Kind::Map { pairs, flow: false } => pairs.last().map(|pair| pair.value),
            _ => None,
        };
        // libyaml ends a block at the next token, past comments that belong to that token.
        self.nodes[index].span.end =
            last.map_or(event_end, |id| self.nodes[id.0 as usize].span.end);
        self.finish(&open)
    }

    fn finish(&mut self, child: &Open) -> Result<(), Problem> {
        if child.anchored {
            self.weights.insert(child.id, child.weight);
        }
        let Some(parent) = self.open.last_mut() else {
            return Ok(());
        };
        parent.weight.add(child.weight);
        let segment =
            size_of::<Segment>() as u64 + parent.pending_key.map_or(0, |(_, bytes)| bytes);
        parent.weight.paths += child.weight.paths + child.weight.nodes * segment;
        if parent.weight.paths > limits::KEY_PATH_BYTES as u64 {
            return Err(Problem::LongKeyPaths);
        }
        match &mut self.nodes[parent.id.0 as usize].kind {
            Kind::List { items, .. } => items.push(child.id),
            Kind::Map { pairs, .. } => match parent.pending_key.take() {
                Some((key, _)) => pairs.push(Entry {
                    key,
                    value: child.id,
                }),
                None => parent.pending_key = Some((child.id, child.weight.bytes)),
            },
            Kind::Scalar { .. } | Kind::Alias(_) => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(bytes: impl Into<Vec<u8>>) -> Source {
        Source::new("f", bytes.into())
    }

    fn problem(text: &str) -> Problem {
        Document::load(&source(text)).unwrap_err().problem
    }

    #[test]
    fn bombs_are_refused_before_they_expand() {
        let mut bomb = String::from("a0: &a0 [x, x]\n");
        for level in 1..40 {
            bomb += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
        }
        assert_eq!(problem(&bomb), Problem::AliasExpansion);
        assert_eq!(problem(&"[".repeat(100_000)), Problem::TooDeep);
        assert_eq!(
            problem(&"\n".repeat(limits::LINES + 1)),
            Problem::TooManyLines
        );
        let long_key = format!("? {}\n: [{}]", "k".repeat(1 << 20), "1,".repeat(1000));
        assert_eq!(problem(&long_key), Problem::LongKeyPaths);
        assert_eq!(problem("a: &a [*a]"), Problem::RecursiveAlias);
    }

    #[test]
    fn abridging_changes_no_document() {
        let run = "MIIBeQYJKoZIhvcNAQcDoIIBajCC+/".repeat(2);
        let (token, long_key) = (format!("ENC[PKCS7,{run}==]"), run.repeat(18));
        #[rustfmt::skip]
let pieces = [
    &run, &run, &token, &token, &long_key, "\n", "\n", "\n  ", "\r\n", "\r", "\na: ", "\nb: ",
    "\nc: >\n  ", "\nd: |\n  ", "\n- ", "\n? ", "\n: ", ": ", "\"", "'", "[", "]", "{", "}", ",",
    " ", "\t", " #", "^", "\\x5E", "\\", "\\U", "\\x", "&", "*", "!", "!!binary ", "&a ", "%",
    "\n---\n", "\n...\n", "é", "\u{85}", "\u{7}",
];
        let (mut random, mut abridged) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let count = random.usize(1..9);
            let text = String::from_iter((0..count).map(|_| pieces[random.usize(..pieces.len())]));
            if let Some(document) = build_abridged(text.as_bytes(), 3) {
                let whole = build_whole(text.as_bytes(), 3).map(|it| format!("{it:?}"));
                assert_eq!(Ok(format!("{document:?}")), whole, "{text:?}");
                abridged += 1;
            }
        }
        assert!(abridged > 1000, "{abridged}");
    }

    #[test]
    fn depth_counts_through_aliases() {
        let mut chain = String::from("a0: &a0 x\n");
        for level in 1..300 {
            chain += &format!("a{level}: &a{level} [*a{}]\n", level - 1);
        }
        assert_eq!(problem(&chain), Problem::TooDeep);
    }

    #[test]
    fn reading_forgives_what_loading_does_not() {
        for bytes in [&b"\xEF\xBB\xBF---\na: b\n"[..], b"# caf\xE9\na: b\n"] {
            let source = source(bytes);
            assert!(Document::load(&source).is_err());
            let document = Document::read(&source).unwrap();
            let value = document.get(document.root().unwrap(), "a").unwrap().value;
            assert_eq!(source.slice(document.node(value).span), b"b");
        }
        assert!(Document::read(&source(&b"a: caf\xE9\n"[..])).is_err());
    }
}
