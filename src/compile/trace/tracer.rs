//! Walks the main manifest once, down every branch, and builds a term for each value.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::declarations::classes_to_enter;
use super::manifests::Manifests;
use super::operation::Operation;
use super::pattern::Pattern;
use super::scope::{Home, Reference, Scope, ScopeId, Variables, View};
use super::term::{Term, TermId, Terms};
use super::{Block, Nodes, Place, Program, Request, Site};
use crate::base::limits;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::puppet::{BinaryOp, Branch, Expr, ExprKind, UnaryOp};

/// Where the code being traced stands. A branch, a lambda or a class changes it for a while.
#[derive(Clone)]
pub(super) struct Context {
    pub(super) file: usize,
    /// Whether the code gets here.
    pub(super) guard: TermId,
    /// The homes in view, the innermost last.
    pub(super) homes: Vec<Home>,
    pub(super) class: Option<String>,
    /// The matches that `$1` may refer to, the latest last.
    pub(super) matches: Vec<TermId>,
}

pub(super) struct Tracer<'a> {
    pub(super) manifests: &'a Manifests,
    pub(super) terms: Terms,
    pub(super) variables: Variables,
    pub(super) context: Context,
    /// The classes worth entering: they set a traced variable, or choose other classes.
    pub(super) entered_classes: HashSet<&'a str>,
    pub(super) local_homes: usize,
    /// Expressions traced so far, and how many are open.
    pub(super) steps: usize,
    pub(super) depth: usize,
    pub(super) given: &'a HashMap<String, Term>,
    pub(super) unassigned: IndexMap<Reference, TermId>,
    /// The positions in `unassigned` of the references to each name that nothing has bound yet.
    pub(super) positions: HashMap<String, Vec<usize>>,
    /// The other positions: only those can differ from one scope to another.
    pub(super) bound: Vec<usize>,
    pub(super) assignments: HashMap<String, Place>,
    pub(super) scopes: IndexSet<Scope>,
    sites: Vec<Site>,
    failures: Vec<TermId>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(
        manifests: &'a Manifests,
        references: &[Reference],
        given: &'a HashMap<String, Term>,
    ) -> Self {
        let mut tracer = Self {
            manifests,
            terms: Terms::default(),
            variables: Variables::default(),
            context: Context {
                file: 0,
                guard: TermId::TRUE,
                homes: vec![Home::Top],
                class: None,
                matches: Vec::new(),
            },
            entered_classes: HashSet::new(),
            local_homes: 0,
            steps: 0,
            depth: 0,
            given,
            unassigned: IndexMap::new(),
            positions: HashMap::new(),
            bound: Vec::new(),
            assignments: HashMap::new(),
            scopes: IndexSet::new(),
            sites: Vec::new(),
            failures: Vec::new(),
        };
        for reference in references {
            let wholes = [true, false].map(|top| Reference::whole(&reference.name, top));
            for reference in wholes.into_iter().chain([reference.clone()]) {
                let (name, term) = (
                    reference.name.clone(),
                    tracer.resolve(&reference, View::Parameters),
                );
                if let (position, None) = tracer.unassigned.insert_full(reference, term) {
                    tracer.positions.entry(name).or_default().push(position);
                }
            }
        }
        tracer.entered_classes = classes_to_enter(manifests, tracer.positions.keys());
        for name in given.keys() {
            tracer
                .bound
                .extend(tracer.positions.remove(name).into_iter().flatten());
        }
        tracer.bound.sort_unstable();
        tracer
    }

    /// Also tells whether the work stayed within its limit.
    pub(super) fn into_program(mut self) -> (Program, bool) {
        let mut node_blocks = Vec::new();
        for statement in &self.manifests.main {
            self.context.file = statement.file;
            match &statement.item.kind {
                ExprKind::Node(block) => node_blocks.push((statement.file, block)),
                _ => _ = self.trace(&statement.item),
            }
        }
        let top = self.end_block();
        let barred_facts = self.variables.always_assigned(Home::Top).cloned().collect();
        let mut nodes = Nodes::default();
        for (file, block) in node_blocks {
            self.context.file = file;
            self.node_block(block, &mut nodes);
        }
        let is_complete = !self.is_exhausted();
        let program = Program {
            terms: self.terms,
            top,
            nodes,
            barred_facts,
            assignments: self.assignments,
            unassigned: self.unassigned,
            scopes: self.scopes,
        };
        (program, is_complete)
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.steps + self.terms.size > limits::TRACE_STEPS
    }

    fn node_block(&mut self, block: &Branch, nodes: &mut Nodes) {
        let index = nodes.blocks.len();
        self.context.homes = vec![Home::Top, Home::Node];
        self.context.matches.clear();
        for name in &block.tests {
            match (&name.kind, name.as_text()) {
                (ExprKind::Regex(source), _) => {
                    let pattern = Pattern::new(source);
                    let certname = self.terms.add(Term::Certificate(vec!["certname".into()]));
                    self.match_pattern(certname, pattern.clone());
                    nodes.by_pattern.push((pattern, index));
                }
                (_, name) => {
                    let name = name.unwrap_or("default").to_lowercase();
                    nodes.by_name.entry(name).or_insert(index);
                }
            }
        }
        self.variables.enter_branch();
        if self.block(&block.body) == TermId::NEVER {
            // No catalog comes of this block, so what it leaves unassigned does not matter.
            self.sites.clear();
        }
        nodes.blocks.push(self.end_block());
        self.variables.leave_branch();
    }

    fn end_block(&mut self) -> Block {
        Block {
            end: self.scope(View::Parameters).0,
            sites: std::mem::take(&mut self.sites),
            failures: std::mem::take(&mut self.failures),
        }
    }

    /// The value of the last statement, or [`TermId::NEVER`] if the block always fails.
    pub(super) fn block(&mut self, statements: &[Expr]) -> TermId {
        let mut value = TermId::UNDEF;
        for statement in statements {
            value = self.trace(statement);
            if value == TermId::NEVER {
                break;
            }
        }
        value
    }

    pub(super) fn trace_all(&mut self, expressions: &[Expr]) -> Vec<TermId> {
        expressions.iter().map(|expr| self.trace(expr)).collect()
    }

    pub(super) fn trace(&mut self, expr: &Expr) -> TermId {
        if self.is_exhausted() {
            return TermId::UNDEF;
        }
        self.steps += 1;
        self.depth += 1;
        let term = match &expr.kind {
            ExprKind::Variable(name) => self.read(name),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right),
            ExprKind::Assign(target, value) => {
                let value = self.trace(value);
                self.assign(target, value, expr.span);
                value
            }
            ExprKind::Call(call) => self.call(call, expr.span),
            ExprKind::If(branches, otherwise) => self.conditional(branches, otherwise),
            ExprKind::Case(subject, branches) => self.case(subject, branches, false),
            ExprKind::Selector(subject, branches) => self.case(subject, branches, true),
            ExprKind::Resource(kind, bodies) => self.resource(kind, bodies),
            ExprKind::Definition(_) | ExprKind::TypeAlias(..) | ExprKind::Node(_) => TermId::UNDEF,
            _ => self.value(expr),
        };
        self.depth -= 1;
        term
    }

    /// A literal, or a value made of those inside it.
    fn value(&mut self, expr: &Expr) -> TermId {
        let mut inputs = Vec::new();
        expr.kind
            .each_child(&mut |child| inputs.push(self.trace(child)));
        let terms = &mut self.terms;
        match (&expr.kind, inputs.as_slice()) {
            (ExprKind::Undef, _) => TermId::UNDEF,
            (ExprKind::Bool(truth), _) => terms.literal(Value::Bool(*truth)),
            (ExprKind::Integer(number), _) => terms.literal(Value::Integer((*number).into())),
            (ExprKind::Float(number), _) => terms.literal(Value::Float(*number)),
            (ExprKind::String(text) | ExprKind::Name(text), _) => terms.literal(text.as_str()),
            (ExprKind::Template(_), _) => terms.apply(Operation::Concat, inputs),
            (ExprKind::Array(_), _) => terms.apply(Operation::Array, inputs),
            (ExprKind::Hash(_), _) => terms.apply(Operation::Hash, inputs),
            (ExprKind::Access(..), &[base, key]) => terms.index(base, key),
            (ExprKind::Access(..), _) => terms.apply(Operation::Index, inputs),
            (ExprKind::Unary(UnaryOp::Not, _), &[test]) => terms.not(test),
            (ExprKind::Unary(UnaryOp::Negate, _), &[number]) => {
                let zero = terms.literal(Value::Integer(0));
                terms.apply(Operation::Subtract, vec![zero, number])
            }
            _ => terms.apply(Operation::Uncomputed, inputs),
        }
    }

    fn binary(&mut self, operator: BinaryOp, left: &Expr, right: &Expr) -> TermId {
        let left = self.trace(left);
        if matches!(operator, BinaryOp::Match | BinaryOp::NotMatch) {
            let test = self.matches(left, right);
            return self.negate_if(operator == BinaryOp::NotMatch, test);
        }
        let right = match operator {
            BinaryOp::And => self.only_if(left, |tracer| tracer.trace(right)),
            BinaryOp::Or => {
                let needed = self.terms.not(left);
                self.only_if(needed, |tracer| tracer.trace(right))
            }
            _ => self.trace(right),
        };
        let (operation, negated) = match operator {
            BinaryOp::And => return self.terms.all_of(vec![left, right]),
            BinaryOp::Or => return self.terms.any_of(vec![left, right]),
            BinaryOp::Equal => (Operation::Equal, false),
            BinaryOp::NotEqual => (Operation::Equal, true),
            BinaryOp::In => (Operation::In, false),
            BinaryOp::Compute("<") => (Operation::Ordered(Ordering::Less), false),
            BinaryOp::Compute(">=") => (Operation::Ordered(Ordering::Less), true),
            BinaryOp::Compute(">") => (Operation::Ordered(Ordering::Greater), false),
            BinaryOp::Compute("<=") => (Operation::Ordered(Ordering::Greater), true),
            BinaryOp::Compute("+") => (Operation::Add, false),
            BinaryOp::Compute("-") => (Operation::Subtract, false),
            _ => (Operation::Uncomputed, false),
        };
        let result = self.terms.apply(operation, vec![left, right]);
        self.negate_if(negated, result)
    }

    pub(super) fn negate_if(&mut self, negated: bool, test: TermId) -> TermId {
        if negated { self.terms.not(test) } else { test }
    }

    pub(super) fn place(&self, span: Span) -> Place {
        let file = self.context.file;
        Place { file, span }
    }

    /// Notes that compilation fails here if the test holds. A class's own checks are left out:
    /// they want the usual facts, which real nodes send and a proof does not spell out.
    pub(super) fn fail_if(&mut self, test: TermId) {
        let failure = self.terms.all_of(vec![self.context.guard, test]);
        if self.context.class.is_none() && failure != TermId::FALSE {
            self.failures.push(failure);
        }
    }

    /// Notes that Hiera is consulted here, and gives what it sees.
    pub(super) fn consult(&mut self, request: Request, span: Span) -> (ScopeId, Vec<TermId>) {
        let (scope, terms) = self.scope(match request {
            Request::Key(_) => View::Call,
            Request::Classes(_) | Request::Parameters(_) => View::Parameters,
        });
        self.sites.push(Site {
            request,
            guard: self.context.guard,
            scope,
            place: self.place(span),
            in_class: self.context.class.is_some(),
        });
        (scope, terms)
    }
}
