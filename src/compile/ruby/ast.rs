//! The tree of a template's Ruby.
//!
//! `<%= @a.join(',') %>` renders the method `join`, sent to the instance variable `a`.

use crate::compile::value::Value;

#[derive(Clone, Debug)]
pub(in crate::compile) enum Ruby {
    Literal(Value),
    Interpolated(Vec<Ruby>),
    Array(Vec<Ruby>),
    Instance(String),
    Local(String),
    /// The last part of a constant's name, or a symbol.
    Name(String),
    Assign(String, Box<Ruby>),
    Send(Box<Send>),
    If(Box<Ruby>, Vec<Ruby>, Vec<Ruby>),
    /// `||` if it is true, and `&&` if not.
    Connective(bool, Box<[Ruby; 2]>),
    Render(Box<Ruby>),
    Next,
}

#[derive(Clone, Debug)]
pub(in crate::compile) struct Send {
    pub(in crate::compile) receiver: Ruby,
    pub(in crate::compile) method: String,
    pub(in crate::compile) arguments: Vec<Ruby>,
    pub(in crate::compile) block: Option<Block>,
}

#[derive(Clone, Debug)]
pub(in crate::compile) struct Block {
    pub(in crate::compile) parameters: Vec<String>,
    pub(in crate::compile) body: Vec<Ruby>,
}
