//! Reads Ruby without running it: ERB templates, and the source of functions.
//!
//! A template such as `<% if @port %>port <%= @port %><% end %>` is plain enough to be parsed and
//! followed. Of any other Ruby we know only what it mentions: here, the variable `port`.

mod ast;
mod lexer;
mod mentions;
mod parser;
mod sharing;

pub(super) use ast::{Block, Ruby, Send};
pub(super) use mentions::Mentions;

#[derive(Debug)]
pub(super) struct Erb {
    pub(super) mentions: Mentions,
    /// None if it uses more of Ruby than the parser knows.
    pub(super) body: Option<Vec<Ruby>>,
}

impl Erb {
    pub(super) fn parse(text: &str) -> Self {
        let tags = lexer::stretches(text);
        let code = tags.iter().filter_map(lexer::Stretch::code);
        let mentions = Mentions::of(&Vec::from_iter(code).join("\n"));
        let body = lexer::tokens(&tags)
            .filter(|_| !mentions.reads_any_variable)
            .and_then(parser::parse);
        Self { mentions, body }
    }
}
