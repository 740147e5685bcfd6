//! The parser's outer half: blocks, assignments, resources, branches and definitions.

use super::Result;
use super::ast::{
    Attribute, BinaryOp, Branch, Call, Definition, DefinitionKind, Epp, Expr, ExprKind, Parameter,
    UnaryOp,
};
use super::epp::{RENDER, TAG_END};
use super::lexer::{GROUP_START, KEYWORDS, TokenKind};
use super::parser::Parser;

/// The functions that may be called without parentheses.
const STATEMENT_FUNCTIONS: &[&str] = &[
    "break", "contain", "debug", "err", "fail", "import", "include", "info", "next", "notice",
    "realize", "require", "return", "tag", "warning",
];

impl Parser {
    pub(super) fn program(mut self) -> Result<Vec<Expr>> {
        let statements = self.statements()?;
        match self.peek(0) {
            None => Ok(statements),
            Some(_) => Err(self.expected("a statement")),
        }
    }

    pub(super) fn epp(mut self) -> Result<Epp> {
        let parameters = self.eat("|").then(|| self.list("|", Self::parameter));
        Ok(Epp {
            parameters: parameters.transpose()?,
            body: self.program()?,
        })
    }

    fn render(&mut self) -> Result<Expr> {
        let start = self.start();
        self.expect(RENDER)?;
        let rendered = self.assignment()?;
        self.expect(TAG_END)?;
        self.finish(start, ExprKind::Unary(UnaryOp::Render, rendered.into()))
    }

    pub(super) fn block(&mut self) -> Result<Vec<Expr>> {
        self.expect("{")?;
        let statements = self.statements()?;
        self.expect("}")?;
        Ok(statements)
    }

    fn at_block_end(&self) -> bool {
        self.peek(0).is_none() || self.symbol(0) == "}"
    }

    fn statements(&mut self) -> Result<Vec<Expr>> {
        let mut statements = Vec::new();
        while !self.at_block_end() {
            if self.symbol(0) == RENDER {
                statements.push(self.render()?);
                continue;
            }
            let statement = self.assignment()?;
            let takes_arguments = matches!(&statement.kind, ExprKind::Name(name)
                if STATEMENT_FUNCTIONS.contains(&name.as_str()));
            statements.push(if takes_arguments && !self.at_block_end() {
                self.statement_call(statement)?
            } else {
                statement
            });
            self.eat(";");
        }
        Ok(statements)
    }

    fn statement_call(&mut self, function: Expr) -> Result<Expr> {
        let start = function.span.start;
        let mut arguments = vec![self.assignment()?];
        while self.eat(",") {
            arguments.push(self.assignment()?);
        }
        let call = Call {
            function,
            arguments,
            lambda: None,
        };
        self.finish(start, ExprKind::Call(call.into()))
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        let start = self.start();
        let mut left = self.resource()?;
        loop {
            let kind = match self.symbol(0) {
                arrow @ ("->" | "~>" | "<-" | "<~") => {
                    self.advance();
                    let right = self.resource()?;
                    ExprKind::Binary(BinaryOp::Relationship(arrow), left.into(), right.into())
                }
                "=" => {
                    self.advance();
                    ExprKind::Assign(left.into(), self.nested(Self::assignment)?.into())
                }
                _ => return Ok(left),
            };
            left = self.finish(start, kind)?;
        }
    }

    fn resource(&mut self) -> Result<Expr> {
        let start = self.start();
        let form = if self.eat("@") {
            Some(UnaryOp::Virtual)
        } else if self.eat("@@") {
            Some(UnaryOp::Exported)
        } else {
            None
        };
        let left = self.expression()?;
        if self.eat("{") {
            let kind = self.nested(|parser| parser.resource_bodies(left))?;
            let resource = self.finish(start, kind)?;
            match form {
                Some(form) => self.finish(start, ExprKind::Unary(form, resource.into())),
                None => Ok(resource),
            }
        } else if form.is_some() {
            Err(self.expected("{"))
        } else {
            Ok(left)
        }
    }

    fn resource_bodies(&mut self, left: Expr) -> Result<ExprKind> {
        if self.symbol(0) == "}" || matches!(self.symbol(1), "=>" | "+>") {
            let attributes = self.list("}", Self::attribute)?;
            return Ok(ExprKind::Amend(left.into(), attributes));
        }
        let mut bodies = Vec::new();
        while !self.eat("}") {
            let title = self.expression()?;
            self.expect(":")?;
            self.eat(",");
            let mut attributes = Vec::new();
            while !matches!(self.symbol(0), ";" | "}" | ",") {
                attributes.push(self.attribute()?);
                if !self.eat(",") {
                    break;
                }
            }
            self.eat(",");
            bodies.push((title, attributes));
            if !self.eat(";") {
                self.expect("}")?;
                break;
            }
        }
        Ok(ExprKind::Resource(left.into(), bodies))
    }

    fn attribute(&mut self) -> Result<Attribute> {
        let start = self.start();
        let name = if self.eat("*") {
            "*".to_owned()
        } else {
            self.word("an attribute")?
        };
        let appends = self.eat("+>");
        if !appends {
            self.expect("=>")?;
        }
        let value = self.expression()?;
        Ok(Attribute {
            name,
            span: self.span_from(start),
            appends,
            value,
        })
    }

    /// A name, in a place where keywords are names too.
    pub(super) fn word(&mut self, what: &'static str) -> Result<String> {
        let missing = self.expected(what);
        match self.advance() {
            Some(TokenKind::Name(name) | TokenKind::Type(name)) => Ok(name),
            Some(TokenKind::Symbol(word)) if KEYWORDS.contains(&word) => Ok(word.to_owned()),
            _ => Err(missing),
        }
    }

    /// What follows a keyword that has just been read, if it can start an expression.
    pub(super) fn keyword_construct(&mut self, keyword: &'static str) -> Result<Option<ExprKind>> {
        let names_something = matches!(self.peek(0), Some(TokenKind::Name(_) | TokenKind::Type(_)));
        let kind = match keyword {
            "if" => self.conditional(false),
            "unless" => self.conditional(true),
            "case" => self.case(),
            "node" => self.node(),
            "class" if names_something => self.definition(DefinitionKind::Class),
            "define" => self.definition(DefinitionKind::Define),
            "function" if names_something => self.definition(DefinitionKind::Function),
            "type" if names_something => self.type_alias(),
            "class" | "function" | "type" => Ok(ExprKind::Name(keyword.to_owned())),
            _ => return Ok(None),
        };
        kind.map(Some)
    }

    fn conditional(&mut self, negated: bool) -> Result<ExprKind> {
        let mut branches = Vec::new();
        loop {
            let mut test = self.expression()?;
            if negated {
                test = self.finish(test.span.start, ExprKind::Unary(UnaryOp::Not, test.into()))?;
            }
            let tests = vec![test];
            let body = self.block()?;
            branches.push(Branch { tests, body });
            if negated || !self.eat("elsif") {
                break;
            }
        }
        let otherwise = self.eat("else").then(|| self.block()).transpose()?;
        Ok(ExprKind::If(branches, otherwise.unwrap_or_default()))
    }

    fn case(&mut self) -> Result<ExprKind> {
        let subject = self.expression()?;
        self.expect("{")?;
        let mut branches = Vec::new();
        while !self.eat("}") {
            let tests = self.list(":", Self::expression)?;
            let body = self.block()?;
            branches.push(Branch { tests, body });
        }
        Ok(ExprKind::Case(subject.into(), branches))
    }

    fn node(&mut self) -> Result<ExprKind> {
        let mut tests = vec![self.node_name()?];
        while self.eat(",") && self.symbol(0) != "{" {
            tests.push(self.node_name()?);
        }
        let body = self.block()?;
        Ok(ExprKind::Node(Branch { tests, body }))
    }

    fn node_name(&mut self) -> Result<Expr> {
        let start = self.start();
        let mut labels = Vec::new();
        while let Some(TokenKind::Name(label) | TokenKind::Number(label)) = self.peek(0) {
            labels.push(label.clone());
            self.advance();
            if !self.eat(".") {
                return self.finish(start, ExprKind::String(labels.join(".")));
            }
        }
        self.expression()
    }

    fn definition(&mut self, kind: DefinitionKind) -> Result<ExprKind> {
        let name = self.word("a name")?;
        let has_parameters = self.eat("(") || self.eat(GROUP_START);
        let parameters = has_parameters.then(|| self.list(")", Self::parameter));
        let parameters = parameters.transpose()?.unwrap_or_default();
        let parent = self.eat("inherits").then(|| self.word("a class"));
        let parent = parent.transpose()?;
        let return_type = self.return_type()?;
        Ok(ExprKind::Definition(Box::new(Definition {
            kind,
            name,
            parent,
            parameters,
            return_type,
            body: self.block()?,
        })))
    }

    pub(super) fn parameter(&mut self) -> Result<Parameter> {
        let start = self.start();
        let is_typed = matches!(self.peek(0), Some(TokenKind::Type(_)));
        let declared_type = is_typed.then(|| self.type_name()).transpose()?;
        let captures_rest = self.eat("*");
        let missing = self.expected("a parameter");
        let Some(TokenKind::Variable(name)) = self.advance() else {
            return Err(missing);
        };
        Ok(Parameter {
            name,
            span: self.span_from(start),
            declared_type,
            captures_rest,
            default: self.eat("=").then(|| self.expression()).transpose()?,
        })
    }

    pub(super) fn return_type(&mut self) -> Result<Option<Expr>> {
        self.eat(">>").then(|| self.type_name()).transpose()
    }

    /// A type with its arguments, read apart from expressions since `*$rest` may follow it.
    fn type_name(&mut self) -> Result<Expr> {
        let start = self.start();
        let name = self.word("a type")?;
        let base = self.finish(start, ExprKind::Type(name))?;
        if !self.eat("[") {
            return Ok(base);
        }
        let arguments = self.arguments("]")?;
        self.finish(start, ExprKind::Access(base.into(), arguments))
    }

    fn type_alias(&mut self) -> Result<ExprKind> {
        let name = self.type_name()?;
        self.expect("=")?;
        let mut meaning = self.expression()?;
        if self.symbol(0) == "{" {
            let start = meaning.span.start;
            let members = vec![self.expression()?];
            meaning = self.finish(start, ExprKind::Access(meaning.into(), members))?;
        }
        Ok(ExprKind::TypeAlias(name.into(), meaning.into()))
    }
}
