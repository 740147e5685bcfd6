//! The tree of a template's Ruby.
//!
//! `<%= @a.join(',') %>` renders the method `join`, sent to the instance variable `a`.

use crate::compile::value::Value;

#[derive(Clone, Debug)]
pub(in crate::compile) enum Ruby {
    Literal(Value),
    Interpolated(Vec<Ruby>),
    Array(Vec<Ruby>),
    /// Keys and values in turn.
    Hash(Vec<Ruby>),
    Instance(String),
    Local(String),
    /// The last part of a constant's name, or a symbol.
    Name(String),
    Assign(String, Box<Ruby>),
    /// `name << value`, which changes the array or the string in place.
    Append(String, Box<Ruby>),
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

impl Ruby {
    /// Whether a test holds of this or of anything in it.
    pub(super) fn has(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        let any = |all: &[Self]| all.iter().any(|it| it.has(test));
        test(self)
            || match self {
                Self::Interpolated(all) | Self::Array(all) | Self::Hash(all) => any(all),
                Self::Assign(_, inner) | Self::Append(_, inner) | Self::Render(inner) => {
                    inner.has(test)
                }
                Self::Send(send) => {
                    send.receiver.has(test)
                        || any(&send.arguments)
                        || send.block.as_ref().is_some_and(|it| any(&it.body))
                }
                Self::If(test_of_if, then, otherwise) => {
                    test_of_if.has(test) || any(then) || any(otherwise)
                }
                Self::Connective(_, operands) => any(&**operands),
                Self::Literal(_)
                | Self::Instance(_)
                | Self::Local(_)
                | Self::Name(_)
                | Self::Next => false,
            }
    }
}
