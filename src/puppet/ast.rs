//! The tree of a manifest. In the Puppet language every statement is an expression.

use crate::base::source::Span;

#[derive(Debug)]
pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    pub(crate) span: Span,
    /// The longest way down to a leaf. The parser bounds it, so no walk can overflow the stack.
    pub(super) height: usize,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    Undef,
    Default,
    Bool(bool),
    Integer(i64),
    Float(f64),
    String(String),
    /// A string with interpolation, as the parts to join.
    Template(Vec<Expr>),
    Regex(String),
    /// A bare word, such as `present` or `profile::db`.
    Name(String),
    /// A capitalised name, such as `String` or `File`.
    Type(String),
    /// A variable, without its `$`.
    Variable(String),
    Array(Vec<Expr>),
    Hash(Vec<(Expr, Expr)>),
    /// `$hash['key']`, `Array[String]` or `File['/a']`.
    Access(Box<Expr>, Vec<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Call(Box<Call>),
    /// `if` and each `elsif`, then `else`. `unless` is `if` with its test negated.
    If(Vec<Branch>, Vec<Expr>),
    /// A `case`, with the value that its branches are matched against.
    Case(Box<Expr>, Vec<Branch>),
    /// A selector. Unlike a `case`, it fails when nothing matches.
    Selector(Box<Expr>, Vec<Branch>),
    /// `file { '/a': mode => '0600'; '/b': }`: the type, then each title with its attributes.
    Resource(Box<Expr>, Vec<(Expr, Vec<Attribute>)>),
    /// Attributes set on other resources: defaults, an override or a collector's block.
    Amend(Box<Expr>, Vec<Attribute>),
    /// A collector, with its query.
    Collect(Box<Expr>, Option<Box<Expr>>),
    /// A node block: its names, and its body.
    Node(Branch),
    Definition(Box<Definition>),
    /// `type Name = Type`.
    TypeAlias(Box<Expr>, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Not,
    Negate,
    Splat,
    /// `@` before a resource.
    Virtual,
    /// `@@` before a resource, or a collector written `<<| |>>`.
    Exported,
    /// An EPP template's text, or its `<%= %>`.
    Render,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    And,
    Or,
    Equal,
    NotEqual,
    Match,
    NotMatch,
    In,
    /// Arithmetic, an ordering or a shift, by its symbol.
    Compute(&'static str),
    /// An arrow between resources, by its symbol.
    Relationship(&'static str),
}

/// A body, and the tests of which one must hold for it to run.
#[derive(Debug)]
pub(crate) struct Branch {
    pub(crate) tests: Vec<Expr>,
    pub(crate) body: Vec<Expr>,
}

/// A function call in any of its spellings. The receiver of `$x.f` is its first argument.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) function: Expr,
    pub(crate) arguments: Vec<Expr>,
    pub(crate) lambda: Option<Lambda>,
}

#[derive(Debug)]
pub(crate) struct Lambda {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Vec<Expr>,
}

/// An EPP template.
#[derive(Debug)]
pub(crate) struct Epp {
    /// None if it declares none, and so takes any.
    pub(crate) parameters: Option<Vec<Parameter>>,
    pub(crate) body: Vec<Expr>,
}

#[derive(Debug)]
pub(crate) struct Attribute {
    /// `*` stands for a hash of attributes.
    pub(crate) name: String,
    pub(crate) span: Span,
    /// It is written with `+>`.
    pub(crate) appends: bool,
    pub(crate) value: Expr,
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) declared_type: Option<Expr>,
    /// It is written `*$name`, and takes the remaining arguments.
    pub(crate) captures_rest: bool,
    pub(crate) default: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DefinitionKind {
    Class,
    Define,
    Function,
}

/// A class, a defined type or a function.
#[derive(Debug)]
pub(crate) struct Definition {
    pub(crate) kind: DefinitionKind,
    pub(crate) name: String,
    /// The class that it inherits.
    pub(crate) parent: Option<String>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) return_type: Option<Expr>,
    pub(crate) body: Vec<Expr>,
}

impl Expr {
    /// The text of a plain string or a bare word.
    pub(crate) fn as_text(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::String(text) | ExprKind::Name(text) => Some(text),
            _ => None,
        }
    }

    /// Visits this expression and everything in it, in the order written.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.kind.each_child(&mut |child| child.walk(visit));
    }
}

impl Call {
    /// The name of the function, or of the type that the call makes a value of.
    pub(crate) fn name(&self) -> Option<&str> {
        let function = match &self.function.kind {
            ExprKind::Access(base, _) => base,
            _ => &self.function,
        };
        match &function.kind {
            ExprKind::Name(name) | ExprKind::Type(name) => Some(name.trim_start_matches("::")),
            _ => None,
        }
    }
}

impl ExprKind {
    /// Visits the expressions directly inside this one, in the order written.
    pub(crate) fn each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Self::Undef
            | Self::Default
            | Self::Bool(_)
            | Self::Integer(_)
            | Self::Float(_)
            | Self::String(_)
            | Self::Regex(_)
            | Self::Name(_)
            | Self::Type(_)
            | Self::Variable(_) => {}
            Self::Template(items) | Self::Array(items) => items.iter().for_each(visit),
            Self::Hash(pairs) => pairs.iter().flat_map(|(k, v)| [k, v]).for_each(visit),
            Self::Access(base, keys) => std::iter::once(&**base).chain(keys).for_each(visit),
            Self::Unary(_, operand) => visit(operand),
            Self::Binary(_, left, right)
            | Self::Assign(left, right)
            | Self::TypeAlias(left, right) => {
                visit(left);
                visit(right);
            }
            Self::Call(call) => {
                visit(&call.function);
                call.arguments.iter().for_each(&mut *visit);
                if let Some(lambda) = &call.lambda {
                    callable_parts(&lambda.parameters, &lambda.body).for_each(visit);
                }
            }
            Self::If(branches, otherwise) => {
                let parts = branches.iter().flat_map(Branch::parts);
                parts.chain(otherwise).for_each(visit);
            }
            Self::Case(subject, branches) | Self::Selector(subject, branches) => {
                visit(subject);
                branches.iter().flat_map(Branch::parts).for_each(visit);
            }
            Self::Resource(kind, bodies) => {
                visit(kind);
                for (title, attributes) in bodies {
                    visit(title);
                    attributes.iter().for_each(|each| visit(&each.value));
                }
            }
            Self::Amend(target, attributes) => {
                visit(target);
                attributes.iter().for_each(|each| visit(&each.value));
            }
            Self::Collect(kind, query) => std::iter::once(kind).chain(query).for_each(|e| visit(e)),
            Self::Node(block) => block.parts().for_each(visit),
            Self::Definition(definition) => {
                callable_parts(&definition.parameters, &definition.body).for_each(visit);
            }
        }
    }
}

impl Branch {
    fn parts(&self) -> impl Iterator<Item = &Expr> {
        self.tests.iter().chain(&self.body)
    }
}

fn callable_parts<'a>(
    parameters: &'a [Parameter],
    body: &'a [Expr],
) -> impl Iterator<Item = &'a Expr> {
    parameters
        .iter()
        .flat_map(|parameter| parameter.declared_type.iter().chain(&parameter.default))
        .chain(body)
}
