//! How the tracer follows `if`, `case` and selectors, and the tests that they make.

use super::operation::{Kind, Operation};
use super::pattern::Pattern;
use super::term::{Term, TermId};
use super::tracer::Tracer;
use crate::base::limits;
use crate::puppet::{Branch, Expr, ExprKind, UnaryOp};

/// A body, and the matches that its `$1` may refer to.
struct Arm<'e> {
    /// None stands for the failure of a selector that nothing matches.
    body: Option<&'e [Expr]>,
    matches: Vec<TermId>,
}

impl Tracer<'_> {
    pub(super) fn conditional(&mut self, branches: &[Branch], otherwise: &[Expr]) -> TermId {
        let (tests, mut arms) = self.arms(branches.iter(), Self::trace);
        // `unless $x =~ /(a)/ { } else { $1 }` sees the match of its test.
        let matches = arms.last().map(|arm| arm.matches.clone());
        arms.push(Arm {
            body: Some(otherwise),
            matches: matches.unwrap_or_default(),
        });
        self.take_one(tests, arms)
    }

    pub(super) fn case(&mut self, subject: &Expr, branches: &[Branch], must_match: bool) -> TermId {
        let subject = self.trace(subject);
        let is_default = |test: &Expr| matches!(test.kind, ExprKind::Default);
        let default = branches
            .iter()
            .find(|each| each.tests.iter().any(is_default));
        let tested = branches
            .iter()
            .filter(|each| !each.tests.iter().all(is_default));
        let (tests, mut arms) = self.arms(tested, |tracer, test| tracer.option(subject, test));
        let fallback = (!must_match).then_some(&[][..]);
        arms.push(Arm {
            body: default.map(|branch| &branch.body[..]).or(fallback),
            matches: self.context.matches.clone(),
        });
        self.take_one(tests, arms)
    }

    fn arms<'e>(
        &mut self,
        branches: impl Iterator<Item = &'e Branch>,
        mut test: impl FnMut(&mut Self, &Expr) -> TermId,
    ) -> (Vec<TermId>, Vec<Arm<'e>>) {
        let outer_matches = self.context.matches.clone();
        let arm = |branch: &'e Branch| {
            let options = branch.tests.iter().map(|each| test(self, each)).collect();
            let matches = std::mem::replace(&mut self.context.matches, outer_matches.clone());
            let body = Some(&branch.body[..]);
            (self.terms.any_of(options), Arm { body, matches })
        };
        branches.map(arm).unzip()
    }

    /// Traces every arm from the same state, then joins what they assigned.
    fn take_one(&mut self, tests: Vec<TermId>, arms: Vec<Arm>) -> TermId {
        let first = self.terms.add(Term::First(tests));
        let outer = self.context.clone();
        let (mut values, mut frames) = (Vec::new(), Vec::new());
        for (position, arm) in arms.into_iter().enumerate() {
            let taken = self.terms.add(Term::Taken(first, position));
            self.context.guard = self.terms.all_of(vec![outer.guard, taken]);
            self.context.matches = arm.matches;
            self.variables.enter_branch();
            let value = match arm.body {
                Some(body) => self.block(body),
                None => self.fail(),
            };
            let frame = self.variables.leave_branch();
            frames.push((value != TermId::NEVER).then_some(frame));
            values.push(value);
        }
        self.context = outer;
        self.variables.join(&mut self.terms, first, &frames);
        self.terms.choice(first, values)
    }

    /// Traces code that runs only if a test holds, and gives its value for that case.
    pub(super) fn only_if(
        &mut self,
        test: TermId,
        code: impl FnOnce(&mut Self) -> TermId,
    ) -> TermId {
        if test == TermId::TRUE {
            return code(self);
        }
        let outer_guard = self.context.guard;
        self.context.guard = self.terms.all_of(vec![outer_guard, test]);
        self.variables.enter_branch();
        let value = code(self);
        let frames = [
            Some(self.variables.leave_branch()),
            Some(Default::default()),
        ];
        self.context.guard = outer_guard;
        let first = self.terms.add(Term::First(vec![test]));
        self.variables.join(&mut self.terms, first, &frames);
        value
    }

    pub(super) fn fail(&mut self) -> TermId {
        self.fail_if(TermId::TRUE);
        TermId::NEVER
    }

    /// Whether one option of a `case` or a selector matches.
    fn option(&mut self, subject: TermId, option: &Expr) -> TermId {
        let (operation, value) = match &option.kind {
            ExprKind::Default => return TermId::FALSE,
            ExprKind::Regex(_) => return self.matches(subject, option),
            _ if as_type(option).is_some() => return self.matches(subject, option),
            ExprKind::Unary(UnaryOp::Splat, list) => (Operation::In, self.trace(list)),
            _ => (Operation::Equal, self.trace(option)),
        };
        self.terms.apply(operation, vec![subject, value])
    }

    /// `subject =~ pattern`
    pub(super) fn matches(&mut self, subject: TermId, pattern: &Expr) -> TermId {
        if let Some((name, arguments)) = as_type(pattern) {
            return self.has_type(subject, name, arguments);
        }
        match self.pattern(pattern) {
            Ok(pattern) => self.match_pattern(subject, pattern),
            Err(computed) => {
                let test = self
                    .terms
                    .apply(Operation::Uncomputed, vec![subject, computed]);
                self.note_match(test)
            }
        }
    }

    /// A regular expression or a constant string, or else the term that stands in its place.
    pub(super) fn pattern(&mut self, expr: &Expr) -> Result<Pattern, TermId> {
        if let ExprKind::Regex(source) = &expr.kind {
            return Ok(Pattern::new(source));
        }
        let term = self.trace(expr);
        self.terms.text(term).map(Pattern::new).ok_or(term)
    }

    pub(super) fn match_pattern(&mut self, subject: TermId, pattern: Pattern) -> TermId {
        let test = self.terms.add(Term::Matches(subject, pattern));
        self.note_match(test)
    }

    fn note_match(&mut self, test: TermId) -> TermId {
        let matches = &mut self.context.matches;
        if matches.len() >= limits::DERIVATION_STEPS {
            let older = std::mem::take(matches);
            matches.push(self.terms.apply(Operation::Uncomputed, older));
        }
        matches.push(test);
        test
    }

    /// `$1` and its like: a group of the latest match that succeeded.
    pub(super) fn capture(&mut self, group: usize) -> TermId {
        let mut value = TermId::UNDEF;
        for test in self.context.matches.clone() {
            let captured = match self.terms[test].clone() {
                Term::Matches(subject, pattern) => Term::Capture(subject, pattern, group),
                _ => Term::Apply(Operation::Uncomputed, vec![test]),
            };
            let captured = self.terms.add(captured);
            value = match value {
                TermId::UNDEF => captured,
                older => self.terms.either(test, captured, older),
            };
        }
        value
    }

    fn has_type(&mut self, subject: TermId, name: &str, arguments: &[Expr]) -> TermId {
        let mut is_a = |kind| self.terms.apply(Operation::IsA(kind), vec![subject]);
        let (mut options, each_argument_is_a_test) = match (name, arguments) {
            ("Any", []) => return TermId::TRUE,
            ("Undef", []) => return is_a(Kind::Undef),
            ("Boolean", []) => return is_a(Kind::Boolean),
            ("Integer", []) => return is_a(Kind::Integer),
            ("String", []) => return is_a(Kind::String),
            ("Array", _) => return is_a(Kind::Array),
            ("Hash", _) => return is_a(Kind::Hash),
            ("NotUndef", []) => {
                let undefined = is_a(Kind::Undef);
                return self.terms.not(undefined);
            }
            ("String", [least]) if matches!(least.kind, ExprKind::Integer(1)) => {
                return self.terms.add(Term::Matches(subject, Pattern::new(".")));
            }
            ("Optional", [_]) => (vec![is_a(Kind::Undef)], true),
            ("Variant" | "Pattern", _) => (Vec::new(), true),
            ("Enum", _) => (Vec::new(), false),
            _ => return self.has_other_type(subject, name, arguments),
        };
        for argument in arguments {
            options.push(if each_argument_is_a_test {
                self.matches(subject, argument)
            } else {
                let member = self.trace(argument);
                self.terms
                    .apply(Operation::Identical, vec![subject, member])
            });
        }
        self.terms.any_of(options)
    }

    fn has_other_type(&mut self, subject: TermId, name: &str, arguments: &[Expr]) -> TermId {
        let meaning = self.manifests.alias(name);
        let test =
            meaning.and_then(|meaning| self.enter(|tracer| tracer.matches(subject, meaning)));
        test.unwrap_or_else(|| {
            let inputs = [vec![subject], self.trace_all(arguments)].concat();
            self.terms.apply(Operation::Uncomputed, inputs)
        })
    }
}

/// A type's name and its arguments.
pub(crate) fn as_type(expr: &Expr) -> Option<(&str, &[Expr])> {
    match &expr.kind {
        ExprKind::Type(name) => Some((name, &[])),
        ExprKind::Access(base, arguments) => match &base.kind {
            ExprKind::Type(name) => Some((name, arguments)),
            _ => None,
        },
        _ => None,
    }
}
