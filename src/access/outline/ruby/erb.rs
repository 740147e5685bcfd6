//! Splits an ERB template into its text and its tags, and finds the tags that always run.
//!
//! In `<%= @a %><% if @b %><%= @c %><% end %>`, the tag with `@c` is inside a block.

use super::lexer::Token::{self, Mark, Word};
use super::lexer::{self, ends_a_value};
use crate::compile::builtin::is_listed;

pub(super) enum Piece<'t> {
    Text(&'t str),
    Tag(Tag<'t>),
}

pub(super) struct Tag<'t> {
    /// None if the code could not be read.
    pub(super) tokens: Option<Vec<Token<'t>>>,
    /// It is `<%= ... %>`, and no other tag can skip it or drop its text.
    pub(super) is_always_shown: bool,
}

pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest, mut open) = (Vec::new(), text, Some(0));
    while let Some((literal, after)) = rest.split_once("<%") {
        pieces.push(Piece::Text(literal));
        // `<%%` starts no tag, and `%%>` ends none.
        if after.starts_with('%') {
            rest = after;
            continue;
        }
        let mut ends = after.match_indices("%>").map(|(at, _)| at);
        let end = ends.find(|&at| !after[..at].ends_with('%'));
        let (tag, next) = after.split_at(end.unwrap_or(after.len()));
        rest = next.strip_prefix("%>").unwrap_or(next);
        if tag.starts_with('#') {
            continue;
        }
        let code = tag.trim_start_matches(['=', '-']).trim_end_matches('-');
        let tokens = lexer::tokens(code.trim()).filter(|_| !code.contains("%%>"));
        let is_always_shown = tag.starts_with('=') && open == Some(0);
        open = open.zip(tokens.as_deref()).and_then(open_after);
        pieces.push(Piece::Tag(Tag {
            tokens,
            is_always_shown,
        }));
    }
    pieces.push(Piece::Text(rest));
    for piece in pieces.iter_mut().filter(|_| open != Some(0)) {
        if let Piece::Tag(tag) = piece {
            tag.is_always_shown = false;
        }
    }
    pieces
}

/// The number of blocks that are open after a tag. None if it may drop text, or the count is off.
fn open_after((mut open, tokens): (usize, &[Token])) -> Option<usize> {
    let (mut last, mut is_a_loop_head) = (None, false);
    for token in tokens {
        match token {
            Word("return" | "_erbout") => return None,
            Word("end") | Mark(")" | "]" | "}") => open = open.checked_sub(1)?,
            Word("do") if is_a_loop_head => is_a_loop_head = false,
            Word("if" | "unless" | "while" | "until") if ends_a_value(last) => {}
            Word("while" | "until" | "for") => (open, is_a_loop_head) = (open + 1, true),
            Word(word) if is_listed("begin case class def do if module unless", word) => open += 1,
            Mark("(" | "[" | "{") => open += 1,
            Mark(";") => is_a_loop_head = false,
            _ => {}
        }
        last = Some(token);
    }
    // After `@a and`, the next tag is part of the same expression.
    let end = tokens.iter().rfind(|it| **it != Mark(";"));
    (open > 0 || end.is_none() || ends_a_value(end)).then_some(open)
}
