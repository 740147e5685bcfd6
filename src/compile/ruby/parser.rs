//! Parses the part of Ruby that templates mostly use. Anything else gives None.
//!
//! `@hosts.each do |host| ... end` is the method `each`, sent to `@hosts` with a block. Operators
//! are methods too, and `unless` and `case` become `if`.

use indexmap::IndexSet;

use super::ast::{Block, Ruby, Send};
use super::lexer::Token;
use super::sharing;
use crate::base::limits;
use crate::compile::builtin::is_listed;
use crate::compile::pattern::Pattern;
use crate::compile::value::{Kind, Value};

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 8] = [
    &["and", "or"],
    &["||"],
    &["&&"],
    &["==", "!=", "=~", "!~"],
    &["<", "<=", ">", ">="],
    &["<<"],
    &["+", "-"],
    &["*", "%"],
];

const KEYWORDS: &str = "and begin break case def do else elsif end for if in next not or raise \
    rescue return then unless until when while yield";

/// These change their receiver, which is followed only for `<<` and `push` on a local variable.
const MUTATORS: &str = "append clear concat delete delete_at delete_if each_with_object insert \
    keep_if pop prepend push replace shift store tap unshift update";

pub(super) fn parse(tokens: Vec<Token>) -> Option<Vec<Ruby>> {
    let mut parser = Parser {
        tokens: &tokens,
        depth: 0,
        appended: IndexSet::new(),
    };
    let body = parser.statements().filter(|_| parser.tokens.is_empty())?;
    let appended = Vec::from_iter(parser.appended.iter().map(String::as_str));
    sharing::is_unshared(&body, &appended).then_some(body)
}

struct Parser<'t> {
    tokens: &'t [Token],
    depth: usize,
    /// The variables that are changed in place.
    appended: IndexSet<String>,
}

fn send(receiver: Ruby, method: &str, arguments: Vec<Ruby>) -> Ruby {
    Ruby::Send(Box::new(Send {
        receiver,
        method: method.into(),
        arguments,
        block: None,
    }))
}

impl<'t> Parser<'t> {
    /// The next token if it is a word or punctuation, and otherwise "".
    fn peek(&self) -> &'t str {
        match self.tokens.first() {
            Some(Token::Word(word)) => word,
            Some(Token::Punctuation(mark)) => mark,
            _ => "",
        }
    }

    fn advance(&mut self) -> Option<&'t Token> {
        self.tokens.split_off_first()
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.peek() == wanted && self.advance().is_some()
    }

    fn expect(&mut self, wanted: &str) -> Option<()> {
        if self.eat(wanted) { Some(()) } else { None }
    }

    fn skip_line_ends(&mut self) {
        while self.tokens.first() == Some(&Token::EndOfLine) {
            self.advance();
        }
    }

    /// Counts a level of the tree, until the statement that it is in ends.
    fn descend(&mut self) -> Option<()> {
        self.depth += 1;
        if self.depth > limits::MANIFEST_NESTING {
            None
        } else {
            Some(())
        }
    }

    fn statements(&mut self) -> Option<Vec<Ruby>> {
        let (mut statements, depth) = (Vec::new(), self.depth);
        loop {
            self.skip_line_ends();
            if self.tokens.is_empty()
                || matches!(self.peek(), "end" | "else" | "elsif" | "when" | "}" | ")")
            {
                return Some(statements);
            }
            statements.push(self.statement()?);
            self.depth = depth;
            if !matches!(self.tokens.first(), None | Some(Token::EndOfLine))
                && !matches!(self.peek(), "end" | "else" | "}" | ")")
            {
                return None;
            }
        }
    }

    fn statement(&mut self) -> Option<Ruby> {
        self.descend()?;
        match self.tokens.first()? {
            Token::Text(text) => {
                self.advance();
                return Some(Ruby::Render(Ruby::Literal(text.as_str().into()).into()));
            }
            Token::Render => {
                self.advance();
                self.skip_line_ends();
                return Some(Ruby::Render(self.statement()?.into()));
            }
            // It only loads a library.
            Token::Word(word)
                if word == "require"
                    && let [_, Token::Literal(_), rest @ ..] = self.tokens =>
            {
                self.tokens = rest;
                return Some(Ruby::Literal(true.into()));
            }
            _ => {}
        }
        let statement = self.operation(0)?;
        Some(match self.peek() {
            "if" | "unless" => Ruby::If(self.condition()?.into(), vec![statement], Vec::new()),
            _ => statement,
        })
    }

    /// Reads `if`, `elsif` or `unless`, and the test after it.
    fn condition(&mut self) -> Option<Ruby> {
        let is_negated = self.peek() == "unless";
        self.advance();
        let test = self.operation(0)?;
        self.eat("then");
        Some(if is_negated {
            send(test, "!", Vec::new())
        } else {
            test
        })
    }

    fn operation(&mut self, level: usize) -> Option<Ruby> {
        let Some(operators) = OPERATORS.get(level) else {
            return self.postfix();
        };
        let operand = |parser: &mut Self| match level {
            0 if parser.eat("not") => Some(send(parser.expression()?, "!", Vec::new())),
            0 => parser.expression(),
            _ => parser.operation(level + 1),
        };
        let mut left = operand(self)?;
        while let Some(&operator) = operators.iter().find(|it| **it == self.peek()) {
            self.descend()?;
            self.advance();
            self.skip_line_ends();
            let right = operand(self)?;
            left = match operator {
                "or" | "||" | "and" | "&&" => {
                    Ruby::Connective(matches!(operator, "or" | "||"), [left, right].into())
                }
                "<<" => self.append(left, right)?,
                _ => send(left, operator, vec![right]),
            };
        }
        Some(left)
    }

    fn append(&mut self, receiver: Ruby, value: Ruby) -> Option<Ruby> {
        let Ruby::Local(name) = receiver else {
            return None;
        };
        self.appended.insert(name.clone());
        Some(Ruby::Append(name, value.into()))
    }

    fn expression(&mut self) -> Option<Ruby> {
        self.descend()?;
        if let [
            Token::Word(name),
            Token::Punctuation(mark @ ("=" | "+=" | "||=")),
            rest @ ..,
        ] = self.tokens
        {
            self.tokens = rest;
            let (old, value) = (Ruby::Local(name.clone()), self.expression()?);
            let value = match *mark {
                "+=" => send(old, "+", vec![value]),
                "||=" => Ruby::Connective(true, [old, value].into()),
                _ => value,
            };
            return Some(Ruby::Assign(name.clone(), value.into()));
        }
        let test = self.operation(1)?;
        if !self.eat("?") {
            return Some(test);
        }
        let then = self.expression()?;
        self.expect(":")?;
        Some(Ruby::If(test.into(), vec![then], vec![self.expression()?]))
    }

    fn postfix(&mut self) -> Option<Ruby> {
        if self.eat("!") {
            self.descend()?;
            return Some(send(self.postfix()?, "!", Vec::new()));
        }
        let mut left = self.primary()?;
        loop {
            left = if self.eat("[") {
                send(left, "[]", self.list("]")?)
            } else if self.eat(".") || self.eat("&.") {
                self.method(left)?
            } else {
                return Some(left);
            };
            self.descend()?;
        }
    }

    fn method(&mut self, receiver: Ruby) -> Option<Ruby> {
        let Token::Word(method) = self.advance()? else {
            return None;
        };
        if method == "push" && self.eat("(") {
            let [value] = self.list(")")?.try_into().ok()?;
            return self.append(receiver, value);
        }
        if method.ends_with('!') || is_listed(MUTATORS, method) {
            return None;
        }
        let mut block = None;
        let arguments = match self.tokens {
            [
                Token::Punctuation("("),
                Token::Punctuation("&:"),
                Token::Word(inner),
                Token::Punctuation(")"),
                rest @ ..,
            ] => {
                self.tokens = rest;
                let body = vec![send(Ruby::Local("_".into()), inner, Vec::new())];
                block = Some(Block {
                    parameters: vec!["_".into()],
                    body,
                });
                Vec::new()
            }
            [
                Token::Literal(_) | Token::Instance(_) | Token::Symbol(_),
                ..,
            ] => vec![self.operation(1)?],
            [Token::Word(word), ..] if !is_listed(KEYWORDS, word) => vec![self.operation(1)?],
            [Token::Punctuation("("), rest @ ..] => {
                self.tokens = rest;
                self.list(")")?
            }
            _ => Vec::new(),
        };
        if let opening @ ("do" | "{") = self.peek() {
            self.advance();
            block = Some(self.block(if opening == "do" { "end" } else { "}" })?);
        }
        Some(Ruby::Send(Box::new(Send {
            receiver,
            method: method.clone(),
            arguments,
            block,
        })))
    }

    fn block(&mut self, closing: &str) -> Option<Block> {
        let mut parameters = Vec::new();
        if self.eat("|") {
            while let Token::Word(name) = self.advance()? {
                parameters.push(name.clone());
                if !self.eat(",") {
                    break;
                }
            }
            self.expect("|")?;
        }
        let body = self.statements()?;
        self.expect(closing)?;
        Some(Block { parameters, body })
    }

    fn list(&mut self, closing: &str) -> Option<Vec<Ruby>> {
        let (mut items, depth) = (Vec::new(), self.depth);
        loop {
            self.skip_line_ends();
            if self.eat(closing) {
                return Some(items);
            }
            items.push(self.expression()?);
            self.depth = depth;
            self.skip_line_ends();
            if !self.eat(",") {
                return self.expect(closing).map(|()| items);
            }
        }
    }

    /// Starts after the opening brace. Keys that are written `name:` are not known.
    fn hash(&mut self) -> Option<Ruby> {
        let (mut items, depth) = (Vec::new(), self.depth);
        loop {
            self.skip_line_ends();
            if self.eat("}") {
                return Some(Ruby::Hash(items));
            }
            items.push(self.expression()?);
            self.expect("=>")?;
            self.skip_line_ends();
            items.push(self.expression()?);
            self.depth = depth;
            self.skip_line_ends();
            if !self.eat(",") {
                return self.expect("}").map(|()| Ruby::Hash(items));
            }
        }
    }

    fn primary(&mut self) -> Option<Ruby> {
        if matches!(self.peek(), "if" | "unless") {
            return self.if_else();
        }
        Some(match self.advance()? {
            Token::Instance(name) => Ruby::Instance(name.clone()),
            Token::Integer(number) => Ruby::Literal((*number).into()),
            Token::Literal(text) => Ruby::Literal(text.as_str().into()),
            Token::Symbol(name) => Ruby::Name(name.clone()),
            Token::Regex(source) => Ruby::Literal(Value::new(Kind::Regex(Pattern::new(source)))),
            Token::String(parts) => {
                let part = |tokens: &'t Vec<Token>| {
                    let mut parser = Parser {
                        tokens,
                        depth: self.depth,
                        appended: IndexSet::new(),
                    };
                    let part = parser.statement()?;
                    (parser.tokens.is_empty() && parser.appended.is_empty()).then_some(part)
                };
                Ruby::Interpolated(parts.iter().map(part).collect::<Option<_>>()?)
            }
            Token::Punctuation("[") => Ruby::Array(self.list("]")?),
            Token::Punctuation("{") => self.hash()?,
            Token::Words(words) => {
                Ruby::Literal(Value::array(words.iter().map(|it| it.as_str().into())))
            }
            Token::Punctuation("(") => {
                let inner = self.statement()?;
                self.expect(")").map(|()| inner)?
            }
            Token::Word(word) => self.word(word)?,
            _ => return None,
        })
    }

    fn word(&mut self, mut word: &'t str) -> Option<Ruby> {
        Some(match word {
            "nil" => Ruby::Literal(Value::default()),
            "true" | "false" => Ruby::Literal((word == "true").into()),
            "case" => self.case()?,
            "next" => Ruby::Next,
            "Array" | "defined?" if self.eat("(") => send(self.list(")")?.pop()?, word, Vec::new()),
            "sprintf" | "format" if self.eat("(") => {
                let mut arguments = self.list(")")?.into_iter();
                send(
                    arguments.next()?,
                    "%",
                    vec![Ruby::Array(arguments.collect())],
                )
            }
            _ if is_listed(KEYWORDS, word) || self.peek() == "(" => return None,
            _ if word.starts_with(|c: char| c.is_ascii_uppercase()) => {
                while self.eat("::") {
                    word = self.peek();
                    self.advance();
                }
                Ruby::Name(word.into())
            }
            _ => Ruby::Local(word.into()),
        })
    }

    fn if_else(&mut self) -> Option<Ruby> {
        self.descend()?;
        let (test, then) = (self.condition()?, self.statements()?);
        let otherwise = match self.peek() {
            "elsif" => vec![self.if_else()?],
            _ => self.else_to_end()?,
        };
        Some(Ruby::If(test.into(), then, otherwise))
    }

    fn else_to_end(&mut self) -> Option<Vec<Ruby>> {
        let otherwise = if self.eat("else") {
            self.statements()?
        } else {
            Vec::new()
        };
        self.expect("end").map(|()| otherwise)
    }

    fn case(&mut self) -> Option<Ruby> {
        // Each option has a copy of the subject, so only a small one will do.
        let subject @ (Ruby::Instance(_) | Ruby::Local(_)) = self.expression()? else {
            return None;
        };
        self.skip_line_ends();
        let mut branches = Vec::new();
        while self.eat("when") {
            self.descend()?;
            let mut test = send(subject.clone(), "===", vec![self.expression()?]);
            while self.eat(",") {
                test = Ruby::Connective(
                    true,
                    [test, send(subject.clone(), "===", vec![self.expression()?])].into(),
                );
            }
            self.eat("then");
            branches.push((test, self.statements()?));
        }
        let otherwise = self.else_to_end()?;
        branches
            .into_iter()
            .rfold(otherwise, |rest, (test, body)| {
                vec![Ruby::If(test.into(), body, rest)]
            })
            .pop()
    }
}
