//! Where a document's comments are. The parser drops them, but it knows what is a scalar's text.

use super::{Document, Kind, Node};
use crate::base::source::{Source, Span};

impl Document {
    /// Each comment, from its `#` to the end of its line, in the order of the text.
    pub(crate) fn comments(&self, source: &Source) -> Vec<Span> {
        let mut texts = self
            .nodes()
            .filter_map(|(_, it)| text_of(source, it))
            .peekable();
        let mut found = Vec::<Span>::new();
        for start in memchr::memchr_iter(b'#', source.bytes()) {
            while texts.next_if(|text| text.end <= start).is_some() {}
            let is_in_a_text = texts.peek().is_some_and(|text| text.start <= start);
            if !is_in_a_text && found.last().is_none_or(|last| last.end <= start) {
                found.push(Span::new(start, source.line_span(start).end));
            }
        }
        found
    }
}

/// A scalar without its anchor, its tag and a block's header, each of which a comment may follow.
fn text_of(source: &Source, node: &Node) -> Option<Span> {
    let Kind::Scalar { style, .. } = node.kind else {
        return None;
    };
    let mut rest = source.slice(node.span);
    loop {
        let (length, is_last) = match rest.first() {
            Some(b'&' | b'!') => (rest.iter().position(u8::is_ascii_whitespace), false),
            Some(b'#') => (memchr::memchr(b'\n', rest), false),
            _ if style.is_block() => (memchr::memchr(b'\n', rest), true),
            _ => (Some(0), true),
        };
        rest = rest.get(length?..)?;
        if is_last {
            return Some(Span::new(node.span.end - rest.len(), node.span.end));
        }
        rest = rest.trim_ascii_start();
    }
}

#[test]
fn a_hash_in_a_scalar_starts_no_comment() {
    let text = "a#b: 'c #d'#1\ne: &x #2\n  f#g\nh: | #3\n  #i\n#4 #5\nj: !!null #6\n";
    let source = Source::new("f", text.as_bytes().to_vec());
    let comments = Document::read(&source)
        .expect("it is YAML")
        .comments(&source);
    let comments = Vec::from_iter(comments.iter().map(|&it| source.slice(it).trim_ascii()));
    assert_eq!(comments.join(&b','), b"#1,#2,#3,#4 #5,#6");
}
