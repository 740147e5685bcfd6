//! A Pratt parser for expressions. Blocks, resources and definitions are in `statements`.

use super::ast::{BinaryOp, Branch, Call, Expr, ExprKind, Lambda, UnaryOp};
use super::lexer::{GROUP_START, LIST_START, Token, TokenKind};
use super::{Problem, Result, SyntaxError};
use crate::base::limits;
use crate::base::source::Span;

/// How tightly an operator binds.
type Power = u8;
const SELECTOR: Power = 3;
const PREFIX: Power = 11;

fn infix(symbol: &'static str) -> Option<(BinaryOp, Power)> {
    Some(match symbol {
        "or" => (BinaryOp::Or, 1),
        "and" => (BinaryOp::And, 2),
        "<" | "<=" | ">" | ">=" => (BinaryOp::Compute(symbol), 4),
        "==" => (BinaryOp::Equal, 5),
        "!=" => (BinaryOp::NotEqual, 5),
        "<<" | ">>" => (BinaryOp::Compute(symbol), 6),
        "+" | "-" => (BinaryOp::Compute(symbol), 7),
        "*" | "/" | "%" => (BinaryOp::Compute(symbol), 8),
        "=~" => (BinaryOp::Match, 9),
        "!~" => (BinaryOp::NotMatch, 9),
        "in" => (BinaryOp::In, 10),
        _ => return None,
    })
}

pub(super) struct Parser {
    /// The unread tokens, the next one last.
    tokens: Vec<Token>,
    /// Where the latest token ended.
    end: usize,
    depth: usize,
}

impl Parser {
    pub(super) fn new(mut tokens: Vec<Token>, depth: usize) -> Self {
        tokens.reverse();
        let end = tokens.last().map_or(0, |token| token.span.start);
        Self { tokens, end, depth }
    }

    pub(super) fn peek(&self, ahead: usize) -> Option<&TokenKind> {
        self.tokens.iter().rev().nth(ahead).map(|token| &token.kind)
    }

    /// The punctuation or keyword some tokens ahead, or "" if something else stands there.
    pub(super) fn symbol(&self, ahead: usize) -> &'static str {
        match self.peek(ahead) {
            Some(TokenKind::Symbol(symbol)) => symbol,
            _ => "",
        }
    }

    pub(super) fn advance(&mut self) -> Option<TokenKind> {
        let token = self.tokens.pop()?;
        self.end = token.span.end;
        Some(token.kind)
    }

    pub(super) fn eat(&mut self, symbol: &str) -> bool {
        self.symbol(0) == symbol && self.advance().is_some()
    }

    pub(super) fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.eat(symbol) {
            return Ok(());
        }
        Err(self.expected(symbol))
    }

    pub(super) fn expected(&self, what: &'static str) -> SyntaxError {
        Problem::Expected(what).at(Span::new(self.start(), self.start()))
    }

    /// Where the next token starts.
    pub(super) fn start(&self) -> usize {
        self.tokens.last().map_or(self.end, |next| next.span.start)
    }

    pub(super) fn span_from(&self, start: usize) -> Span {
        Span::new(start, self.end.max(start))
    }

    /// Completes an expression that began at `start` and ends with the latest token.
    pub(super) fn finish(&self, start: usize, kind: ExprKind) -> Result<Expr> {
        let span = self.span_from(start);
        let mut height = 1;
        kind.each_child(&mut |child| height = height.max(child.height + 1));
        if height > limits::DEPTH {
            return Err(Problem::TooLong.at(span));
        }
        Ok(Expr { kind, span, height })
    }

    /// Every recursion of the parser passes through here.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::MANIFEST_NESTING {
            return Err(Problem::TooDeep.at(Span::new(self.start(), self.start())));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Items up to a closing symbol, with commas between them and perhaps after the last.
    pub(super) fn list<T>(
        &mut self,
        close: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.binding_above(0)
    }

    fn binding_above(&mut self, floor: Power) -> Result<Expr> {
        self.nested(|parser| parser.operations(floor))
    }

    fn operations(&mut self, floor: Power) -> Result<Expr> {
        let start = self.start();
        let mut left = self.operand()?;
        loop {
            let kind = match self.symbol(0) {
                "[" | "(" | "." | "<|" | "<<|" => self.postfix(left)?,
                "?" if SELECTOR > floor => self.selector(left)?,
                symbol => match infix(symbol) {
                    Some((operator, power)) if power > floor => {
                        self.advance();
                        let right = self.binding_above(power)?;
                        ExprKind::Binary(operator, left.into(), right.into())
                    }
                    _ => return Ok(left),
                },
            };
            left = self.finish(start, kind)?;
        }
    }

    fn operand(&mut self) -> Result<Expr> {
        let start = self.start();
        let missing = self.expected("a value");
        let kind = match self.advance().ok_or(missing.clone())? {
            TokenKind::Name(name) => ExprKind::Name(name),
            TokenKind::Type(name) => ExprKind::Type(name),
            TokenKind::Variable(name) => ExprKind::Variable(name),
            TokenKind::String(text) => ExprKind::String(text),
            TokenKind::Regex(pattern) => ExprKind::Regex(pattern),
            TokenKind::Number(digits) => number(&digits).ok_or(missing)?,
            TokenKind::Template(parts) => self.template(parts)?,
            TokenKind::Symbol("(" | GROUP_START) => {
                let inner = self.assignment()?;
                self.expect(")")?;
                return Ok(inner);
            }
            TokenKind::Symbol(symbol) => self.opened_by(symbol)?.ok_or(missing)?,
        };
        self.finish(start, kind)
    }

    fn opened_by(&mut self, symbol: &'static str) -> Result<Option<ExprKind>> {
        let kind = match symbol {
            "undef" => Ok(ExprKind::Undef),
            "default" => Ok(ExprKind::Default),
            "true" | "false" => Ok(ExprKind::Bool(symbol == "true")),
            "!" => self.prefixed(UnaryOp::Not),
            "-" => self.prefixed(UnaryOp::Negate),
            "*" => self.prefixed(UnaryOp::Splat),
            "[" | LIST_START => self.arguments("]").map(ExprKind::Array),
            "{" => self.list("}", Self::pair).map(ExprKind::Hash),
            keyword => return self.keyword_construct(keyword),
        };
        kind.map(Some)
    }

    fn prefixed(&mut self, operator: UnaryOp) -> Result<ExprKind> {
        let operand = self.binding_above(PREFIX)?;
        Ok(ExprKind::Unary(operator, operand.into()))
    }

    fn template(&self, parts: Vec<Vec<Token>>) -> Result<ExprKind> {
        let parse = |tokens| {
            let mut parser = Self::new(tokens, self.depth);
            parser.end = parser.end.max(self.end);
            let part = parser.assignment()?;
            match parser.peek(0) {
                None => Ok(part),
                Some(_) => Err(parser.expected("}")),
            }
        };
        let parts: Result<_> = parts.into_iter().map(parse).collect();
        parts.map(ExprKind::Template)
    }

    fn pair(&mut self) -> Result<(Expr, Expr)> {
        let key = self.assignment()?;
        self.expect("=>")?;
        Ok((key, self.assignment()?))
    }

    /// A list in which a run of `key => value` without braces makes one hash.
    pub(super) fn arguments(&mut self, close: &'static str) -> Result<Vec<Expr>> {
        let items = self.list(close, |parser| {
            let item = parser.assignment()?;
            let value = parser.eat("=>").then(|| parser.assignment());
            Ok((item, value.transpose()?))
        })?;
        let mut arguments = Vec::new();
        let mut items = items.into_iter().peekable();
        while let Some((item, value)) = items.next() {
            let Some(value) = value else {
                arguments.push(item);
                continue;
            };
            let start = item.span.start;
            let mut pairs = vec![(item, value)];
            while let Some((key, Some(value))) = items.next_if(|(_, value)| value.is_some()) {
                pairs.push((key, value));
            }
            arguments.push(self.finish(start, ExprKind::Hash(pairs))?);
        }
        Ok(arguments)
    }

    fn postfix(&mut self, left: Expr) -> Result<ExprKind> {
        let symbol = self.symbol(0);
        self.advance();
        match symbol {
            "[" => Ok(ExprKind::Access(left.into(), self.arguments("]")?)),
            "(" => {
                let arguments = self.arguments(")")?;
                self.call(left, arguments)
            }
            "." => self.method_call(left),
            "<|" => self.collector(left, "|>"),
            _ => {
                let start = left.span.start;
                let collector = self.collector(left, "|>>")?;
                let collector = self.finish(start, collector)?;
                Ok(ExprKind::Unary(UnaryOp::Exported, collector.into()))
            }
        }
    }

    fn method_call(&mut self, receiver: Expr) -> Result<ExprKind> {
        let start = self.start();
        let name = self.word("a function's name")?;
        let function = self.finish(start, ExprKind::Name(name))?;
        let mut arguments = vec![receiver];
        if self.eat("(") {
            arguments.extend(self.arguments(")")?);
        }
        self.call(function, arguments)
    }

    fn call(&mut self, function: Expr, arguments: Vec<Expr>) -> Result<ExprKind> {
        let lambda = self.eat("|").then(|| self.lambda()).transpose()?;
        Ok(ExprKind::Call(Box::new(Call {
            function,
            arguments,
            lambda,
        })))
    }

    fn lambda(&mut self) -> Result<Lambda> {
        let parameters = self.list("|", Self::parameter)?;
        self.return_type()?;
        let body = self.block()?;
        Ok(Lambda { parameters, body })
    }

    fn collector(&mut self, kind: Expr, close: &'static str) -> Result<ExprKind> {
        let query = (self.symbol(0) != close).then(|| self.expression());
        let query = query.transpose()?.map(Box::new);
        self.expect(close)?;
        Ok(ExprKind::Collect(kind.into(), query))
    }

    fn selector(&mut self, subject: Expr) -> Result<ExprKind> {
        let entry = |parser: &mut Self| {
            let tests = vec![parser.expression()?];
            parser.expect("=>")?;
            let body = vec![parser.expression()?];
            Ok(Branch { tests, body })
        };
        self.advance();
        let branches = if self.eat("{") {
            self.list("}", entry)?
        } else {
            vec![entry(self)?]
        };
        Ok(ExprKind::Selector(subject.into(), branches))
    }
}

fn number(digits: &str) -> Option<ExprKind> {
    let integer = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => i64::from_str_radix(digits.get(2..)?, 16),
        _ if digits.contains(['.', 'e', 'E']) => return digits.parse().ok().map(ExprKind::Float),
        [b'0', ..] => i64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    integer.ok().map(ExprKind::Integer)
}
