//! YAML that libyaml accepts and Puppet Server does not. The server runs on JRuby, whose parser
//! is SnakeYAML. These rules were measured with its version 1.33.

use super::{Document, Error, Kind, Problem, Style, Syntax};
use crate::base::source::{Source, Span};

const MOST_CHARACTERS: usize = 3 * 1024 * 1024;

const BLOCK_HEADER: &[u8] = b"|>+-123456789";

const TAB: &str = "a tab outside a value; use spaces";

/// The first thing in a YAML file that SnakeYAML would refuse.
pub(crate) fn jruby_objection(source: &Source, document: &Document) -> Option<Error> {
    if document.syntax() != Syntax::Yaml {
        return None;
    }
    let text = source.bytes();
    if text.len() > MOST_CHARACTERS
        && let Some(at) = (0..document.end())
            .zip(text)
            .filter(|(_, byte)| *byte & 0xC0 != 0x80)
            .nth(MOST_CHARACTERS)
    {
        return refused(
            at.0,
            "a document of more than 3 Mi characters; split the file",
        );
    }
    // Each objection below is to one of these, and most files have none.
    if memchr::memchr3(b'\t', b'\\', b'?', text).is_none() && !has_comment_after_header(text) {
        return None;
    }
    let (mut read, mut flow_end, mut follows_plain) = (0, 0, false);
    for (id, node) in document.nodes() {
        let style = match node.kind {
            Kind::Scalar { style, .. } => style,
            Kind::List { flow: true, .. } | Kind::Map { flow: true, .. } => {
                flow_end = flow_end.max(node.span.end);
                continue;
            }
            _ => continue,
        };
        let span = document.content_span(id, text);
        if span.range().is_empty() {
            continue;
        }
        let found = between_values(text, Span::new(read, span.start), follows_plain)
            .or_else(|| in_scalar(source, span, style, span.start < flow_end));
        if found.is_some() {
            return found;
        }
        (read, follows_plain) = (span.end, style == Style::Plain);
    }
    between_values(text, Span::new(read, document.end()), follows_plain)
}

/// Whether a `#` follows what may be the header of a block, as in `|#` or `>-#`.
fn has_comment_after_header(text: &[u8]) -> bool {
    let mut before = memchr::memchr_iter(b'#', text).filter_map(|at| text.get(at.checked_sub(1)?));
    before.any(|byte| BLOCK_HEADER.contains(byte))
}

fn refused(offset: usize, what: &'static str) -> Option<Error> {
    Some(Error::new(offset, Problem::Jruby(what)))
}

/// A tab is accepted in a comment, and in the blanks straight after a plain scalar.
fn between_values(text: &[u8], span: Span, mut follows_plain: bool) -> Option<Error> {
    let mut is_comment = false;
    for (at, byte) in (span.start..).zip(span.of(text)) {
        match byte {
            b'\t' if !is_comment && !follows_plain => return refused(at, TAB),
            b'\t' | b' ' => continue,
            b'#' => is_comment = true,
            b'\n' | b'\r' => is_comment = false,
            _ => {}
        }
        follows_plain = false;
    }
    None
}

fn in_scalar(source: &Source, span: Span, style: Style, is_in_flow: bool) -> Option<Error> {
    let mut bytes = (span.start..).zip(source.slice(span));
    match style {
        Style::SingleQuoted => {}
        Style::DoubleQuoted => {
            while bytes.any(|(_, &byte)| byte == b'\\') {
                match bytes.next()? {
                    (at, b'/') => return refused(at, "the escape \\/; write / alone"),
                    (at, b'\t') => return refused(at, "a backslash before a tab; write \\t"),
                    _ => {}
                }
            }
        }
        Style::Plain => {
            let mut is_indentation = false;
            for (at, byte) in bytes {
                match byte {
                    b'?' if is_in_flow => {
                        return refused(
                            at,
                            "an unquoted ? inside brackets; put the value in quotes",
                        );
                    }
                    b'\t' if is_indentation => return refused(at, TAB),
                    b' ' => {}
                    _ => is_indentation = b"\r\n".contains(byte),
                }
            }
        }
        Style::Literal | Style::Folded => {
            let (at, after) = bytes.find(|(_, byte)| !BLOCK_HEADER.contains(byte))?;
            if *after == b'#' {
                return refused(
                    at,
                    "a comment straight after | or >; put a space before the #",
                );
            }
            return between_values(
                source.bytes(),
                Span::new(at, source.line_span(at).end),
                false,
            );
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(text: &str) -> bool {
        let source = Source::new("f", text.into());
        jruby_objection(&source, &Document::load(&source).unwrap()).is_some()
    }

    /// Each verdict is JRuby's own.
    #[test]
    fn it_objects_where_snakeyaml_does() {
        for text in [
            "---\t\nk: v\n",
            "\"k\"\t: v\n",
            "k: !!str\tv\n",
            "k: &a v\nb: *a\t\n",
            "k: 'a' \t# c\n",
            "k: [a,\tb]\n",
            "k: [http://a/x?y]\n",
            "k: [a]\t\n",
            "k: \"a\\/b\"\n",
            "k: \"a\\\tb\"\n",
            "k: a\n  \tb\n",
            "k: v\n \t# c\n",
            "k: {a?: b}\n",
            "k: |#c\n  a\n",
            "k: |\t\n  a\n",
            "k:\t\n  a: 1\n",
            "k:\tv\n",
        ] {
            assert!(is_refused(text), "{text:?}");
        }
        for text in [
            "# a\tb\nk: v\n",
            "k: 'a\\/b'\n",
            "k: >-  # c\n  a\n",
            "k: [a\t, b]\n",
            "k: \"a\\\\/b\"\n",
            "k: \"a\n\tb\"\n",
            "k: v \t# c\n",
            "k: v\tw\t\n",
            "k: |\n  a\tb\n  \tc\n",
            "k\t: v\n",
            "c: [\"x?y\"]\nd: x?y\n",
        ] {
            assert!(!is_refused(text), "{text:?}");
        }
    }
}
