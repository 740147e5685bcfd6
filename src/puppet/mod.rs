//! A reader for the Puppet language. It builds a tree with byte spans and evaluates nothing.
//!
//! `$a = lookup('k')` is an [`ExprKind::Assign`] of an [`ExprKind::Call`] to the variable `a`.

mod ast;
mod epp;
mod lexer;
mod parser;
mod statements;
mod strings;
#[cfg(test)]
mod tests;

pub(crate) use ast::{
    Attribute, BinaryOp, Branch, Call, Definition, DefinitionKind, Epp, Expr, ExprKind, Lambda,
    Parameter, UnaryOp,
};

use crate::base::limits;
use crate::base::source::{BOM, Span};

/// Why a manifest could not be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub(crate) struct SyntaxError {
    pub(crate) span: Span,
    problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("{0} is never closed")]
    Unclosed(&'static str),
    #[error("the file starts with a byte-order mark, which Puppet refuses")]
    ByteOrderMark,
    #[error("nesting is deeper than the limit of {}", limits::MANIFEST_NESTING)]
    TooDeep,
    #[error("a chain of operations is longer than the limit of {}", limits::DEPTH)]
    TooLong,
    #[error(
        "the file is larger than the limit of {} bytes",
        limits::MANIFEST_BYTES
    )]
    TooLarge,
}

impl Problem {
    fn at(self, span: Span) -> SyntaxError {
        SyntaxError {
            span,
            problem: self,
        }
    }
}

type Result<T> = std::result::Result<T, SyntaxError>;

/// The statements of a manifest. Their tree is no deeper than [`limits::DEPTH`].
pub(crate) fn parse(text: &[u8]) -> Result<Vec<Expr>> {
    if text.starts_with(BOM) {
        return Err(Problem::ByteOrderMark.at(Span::default()));
    }
    check_size(text)?;
    let tokens = lexer::Lexer::new(text).tokens()?;
    parser::Parser::new(tokens, 0).program()
}

/// An EPP template, in which each stretch of text and each `<%= %>` is a [`UnaryOp::Render`].
pub(crate) fn parse_epp(text: &[u8]) -> Result<Epp> {
    check_size(text)?;
    parser::Parser::new(epp::tokens(text)?, 0).epp()
}

fn check_size(text: &[u8]) -> Result<()> {
    if text.len() > limits::MANIFEST_BYTES {
        return Err(Problem::TooLarge.at(Span::default()));
    }
    Ok(())
}
