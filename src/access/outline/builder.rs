//! Adds terms to an outline, keeping track of the body, the conditions and what is sure.
//!
//! After `if $a { $x = 1 } else { fail() }`, `$x` is surely assigned, and the condition `$a` is
//! forced: no catalog comes from the other branch.

use std::collections::{HashMap, HashSet};

use super::{Body, BodyId, Call, Condition, ConditionId, Kind, Op, Outline, Point, Term, TermId};
use crate::base::source::Span;
use crate::base::value::Value;
use crate::compile::canonical;

/// What a stretch of code does whenever it runs to its end.
#[derive(Default)]
struct Sure {
    assigned: Vec<String>,
    declared: Vec<(String, TermId)>,
    fails: bool,
}

/// A call of `return`, `next` or `break`.
struct Exit {
    value: TermId,
    /// It is `return`, which also leaves the code round a lambda.
    returns: bool,
}

pub(super) struct Builder {
    pub(super) outline: Outline,
    pub(super) source: usize,
    pub(super) span: Span,
    pub(super) is_installed: bool,
    /// The names of the repository's Ruby functions.
    pub(super) ruby_functions: HashSet<String>,
    /// The names of the functions that are written in Puppet.
    pub(super) puppet_functions: HashSet<String>,
    /// The resources being declared are virtual or exported.
    pub(super) is_virtual: bool,
    /// `default` has been seen as a value, which a variable may hold.
    pub(super) has_default_as_a_value: bool,
    /// The matches whose captures are in view.
    pub(super) matches: Vec<TermId>,
    body: BodyId,
    condition: Option<ConditionId>,
    sure: Sure,
    exits: Vec<Exit>,
}

impl Builder {
    pub(super) fn new() -> Self {
        let mut builder = Self {
            outline: Outline::default(),
            source: 0,
            span: Span::default(),
            is_installed: false,
            ruby_functions: HashSet::new(),
            puppet_functions: HashSet::new(),
            is_virtual: false,
            has_default_as_a_value: false,
            matches: Vec::new(),
            body: BodyId::TOP,
            condition: None,
            sure: Sure::default(),
            exits: Vec::new(),
        };
        builder.add_body(Kind::Top, "");
        builder.add_body(Kind::Classifier, "");
        builder
    }

    /// Whether a function of this name is written in the repository, or in Puppet.
    pub(super) fn has_function(&self, name: &str) -> bool {
        self.puppet_functions.contains(name) || self.ruby_functions.contains(name)
    }

    pub(super) fn here(&self) -> Point {
        Point {
            body: self.body,
            order: self.outline.terms.len(),
            condition: self.condition,
        }
    }

    pub(super) fn add(&mut self, op: Op) -> TermId {
        let (at, source, span) = (self.here(), self.source, self.span);
        let id = TermId(at.order);
        match op {
            Op::Call(_) => self.root().calls.push(id),
            Op::Lookup(_) => self.root().lookups.push(id),
            Op::Fail => {
                self.sure.fails |= self.exits.is_empty();
                self.root().failures.push(id);
            }
            _ => {}
        }
        let term = Term {
            op,
            at,
            source,
            span,
        };
        self.outline.terms.push(term);
        id
    }

    pub(super) fn known(&mut self, value: impl Into<Value>) -> TermId {
        self.add(Op::Known(value.into()))
    }

    pub(super) fn undef(&mut self) -> TermId {
        self.known(Value::Null)
    }

    /// Notes that a value may reach the node. A literal needs no note.
    pub(super) fn sink(&mut self, value: TermId) -> Option<TermId> {
        if self.outline.known(value).is_some() {
            return None;
        }
        let id = self.add(Op::Same(value));
        self.root().sinks.push(id);
        Some(id)
    }

    /// A call with no arguments yet.
    pub(super) fn call_of(&self, kind: Kind, name: TermId) -> Call {
        Call {
            kind,
            name,
            positional: Vec::new(),
            named: Vec::new(),
            splats: Vec::new(),
            made: self.here(),
            amends: false,
            is_virtual: self.is_virtual && kind == Kind::Define,
        }
    }

    pub(super) fn declare(&mut self, call: Call) -> TermId {
        let name = self.outline.text(call.name).map(canonical);
        let is_sure = call.kind == Kind::Class && !call.amends && self.exits.is_empty();
        let id = self.add(Op::Call(call));
        if let Some(name) = name.filter(|_| is_sure) {
            self.sure.declared.push((name, id));
        }
        id
    }

    pub(super) fn current(&mut self) -> &mut Body {
        &mut self.outline.bodies[self.body.0]
    }

    pub(super) fn root(&mut self) -> &mut Body {
        let root = self.outline.root(self.body);
        &mut self.outline.bodies[root.0]
    }

    pub(super) fn bind(&mut self, name: &str, value: TermId) {
        let value = self.add(Op::Same(value));
        let bindings = self.current().bindings.entry(name.into()).or_default();
        bindings.push(value);
        if bindings.len() == 1 {
            self.note_binder(name);
        }
        self.mark_assigned(name.into());
    }

    pub(super) fn note_match(&mut self, test: TermId) {
        self.matches.push(test);
        if let Kind::Top | Kind::Node | Kind::Class = self.root().kind {
            self.outline.outer_matches.push(test);
        }
    }

    pub(super) fn note_binder(&mut self, name: &str) {
        let binders = self.outline.binders.entry(name.into()).or_default();
        binders.push(self.body);
    }

    fn mark_assigned(&mut self, name: String) {
        let from = self.here().order;
        let stretches = self.current().assigned.entry(name.clone()).or_default();
        stretches.push((from, usize::MAX));
        self.sure.assigned.push(name);
    }

    /// `word` is `return`, `next` or `break`.
    pub(super) fn leave(&mut self, value: TermId, word: &str) -> TermId {
        let (value, returns) = (self.add(Op::Same(value)), word == "return");
        // `break` passes through `then` and the like, out to the nearest loop.
        let mut outer = self.current().enclosing.filter(|_| word == "break");
        while let Some(body) = outer.filter(|&it| self.outline[it].kind == Kind::Lambda) {
            let stop = self.add(Op::Left(vec![value]));
            self.outline.bodies[body.0].stops.push(stop);
            outer = self.outline[body].enclosing;
        }
        let body = if returns { self.root() } else { self.current() };
        body.first_exit = body.first_exit.min(value.0);
        self.exits.push(Exit { value, returns });
        let is_stray = self.current().kind != Kind::Lambda
            || word == "break" && self.root().kind == Kind::Function;
        let is_a_bare_break = word == "break" && self.current().kind == Kind::Function;
        if !returns && is_stray && (!self.is_installed || is_a_bare_break) {
            let stop = self.add(Op::Left(vec![value]));
            self.outline.stray_stops.push(stop);
        }
        value
    }

    /// Runs one expression. What follows it runs only if it has not returned.
    pub(super) fn step(&mut self, run: impl FnOnce(&mut Self) -> TermId) -> TermId {
        let before = self.exits.len();
        let value = run(self);
        let exits = Vec::from_iter(self.exits.iter().skip(before).map(|exit| exit.value));
        if !exits.is_empty() {
            let left = self.add(Op::Left(exits));
            self.assume(left, false);
        }
        value
    }

    fn assume(&mut self, test: TermId, holds: bool) -> ConditionId {
        let id = ConditionId(self.outline.conditions.len());
        self.outline.conditions.push(Condition {
            outer: self.condition.replace(id),
            test,
            holds,
            is_forced: false,
        });
        id
    }

    /// Runs code that may be skipped.
    fn branch(&mut self, run: impl FnOnce(&mut Self) -> TermId) -> (TermId, Sure) {
        let (outer, condition) = (std::mem::take(&mut self.sure), self.condition);
        let value = run(self);
        let value = self.add(Op::Same(value));
        let sure = std::mem::replace(&mut self.sure, outer);
        self.condition = condition;
        for name in &sure.assigned {
            let stretches = self.current().assigned.get_mut(name).into_iter().flatten();
            if let Some(stretch) = stretches.rev().find(|(_, until)| *until == usize::MAX) {
                stretch.1 = value.0;
            }
        }
        (value, sure)
    }

    /// Runs the first arm whose test holds, or else `otherwise`.
    pub(super) fn choose<A>(
        &mut self,
        arms: impl IntoIterator<Item = A>,
        mut test: impl FnMut(&mut Self, &A) -> TermId,
        mut run: impl FnMut(&mut Self, A) -> TermId,
        otherwise: impl FnOnce(&mut Self) -> TermId,
    ) -> TermId {
        let (outer, matches) = (self.condition, self.matches.len());
        let (mut ways, mut conditions) = (Vec::new(), Vec::new());
        for arm in arms {
            let mut tested = TermId(0);
            self.branch(|builder| {
                tested = test(builder, &arm);
                tested
            });
            let test = tested;
            let before = self.condition;
            let taken = self.assume(test, true);
            ways.push(self.branch(|builder| run(builder, arm)));
            self.condition = before;
            conditions.push((taken, self.assume(test, false)));
        }
        ways.push(self.branch(otherwise));
        self.condition = outer;
        self.matches.truncate(matches);

        let last_live = ways.iter().rposition(|(_, sure)| !sure.fails);
        for (position, ((taken, passed), (_, sure))) in conditions.iter().zip(&ways).enumerate() {
            self.outline.conditions[taken.0].is_forced = last_live <= Some(position);
            self.outline.conditions[passed.0].is_forced = sure.fails;
        }
        ways.retain(|(_, sure)| !sure.fails);
        let (values, sure): (Vec<_>, Vec<_>) = ways.into_iter().unzip();
        self.sure.fails |= values.is_empty();
        self.keep_common(&sure);
        self.add(Op::Either(values))
    }

    pub(super) fn either(
        &mut self,
        test: TermId,
        then: impl FnOnce(&mut Self) -> TermId,
        otherwise: impl FnOnce(&mut Self) -> TermId,
    ) -> TermId {
        self.choose([then], |_, _| test, |it, then| then(it), otherwise)
    }

    pub(super) fn only_if(&mut self, test: TermId, then: impl FnOnce(&mut Self) -> TermId) {
        self.either(test, then, Self::undef);
    }

    /// What every way does is sure once they have joined.
    fn keep_common(&mut self, ways: &[Sure]) {
        let Some(first) = ways.first() else {
            return;
        };
        let (mut assigned, mut declared) = (HashMap::new(), HashMap::new());
        for way in ways {
            for name in HashSet::<_>::from_iter(&way.assigned) {
                *assigned.entry(name).or_insert(0) += 1;
            }
            for name in HashSet::<_>::from_iter(way.declared.iter().map(|(name, _)| name)) {
                *declared.entry(name).or_insert(0) += 1;
            }
        }
        for name in &first.assigned {
            if assigned.remove(name) == Some(ways.len()) {
                self.mark_assigned(name.clone());
            }
        }
        let here = self.here();
        for (name, id) in ways.iter().flat_map(|way| &way.declared) {
            if declared.get(name) == Some(&ways.len())
                && let Op::Call(call) = &mut self.outline.terms[id.0].op
            {
                call.made = here;
                self.sure.declared.push((name.clone(), *id));
            }
        }
    }

    fn add_body(&mut self, kind: Kind, name: &str) -> BodyId {
        let id = BodyId(self.outline.bodies.len());
        self.outline.bodies.push(Body {
            kind,
            name: name.into(),
            enclosing: (kind == Kind::Lambda).then_some(self.body),
            parent: None,
            node_names: Vec::new(),
            bindings: HashMap::new(),
            assigned: HashMap::new(),
            start: 0,
            first_exit: usize::MAX,
            stops: Vec::new(),
            takes_any: false,
            result: None,
            is_installed: self.is_installed,
            calls: Vec::new(),
            lookups: Vec::new(),
            sinks: Vec::new(),
            failures: Vec::new(),
            messages: Vec::new(),
            template_sources: Vec::new(),
            file_paths: Vec::new(),
            environment_reads: Vec::new(),
        });
        id
    }

    /// Adds a class, a node block or the like, which owes nothing to where it is written.
    pub(super) fn define(&mut self, kind: Kind, name: &str, run: impl FnOnce(&mut Self) -> TermId) {
        let body = self.add_body(kind, name);
        match kind {
            Kind::Node => self.outline.node_blocks.push(body),
            _ => (self.outline.named.entry((kind, name.into())).or_default()).push(body),
        }
        let outer = (
            std::mem::replace(&mut self.body, body),
            self.condition.take(),
            std::mem::take(&mut self.sure),
            std::mem::take(&mut self.exits),
            std::mem::take(&mut self.matches),
        );
        let last = run(self);
        let mut results = vec![self.add(Op::Same(last))];
        results.extend(self.exits.iter().map(|exit| exit.value));
        self.condition = None;
        self.current().result = Some(self.add(Op::Either(results)));
        (
            self.body,
            self.condition,
            self.sure,
            self.exits,
            self.matches,
        ) = outer;
    }

    /// Runs code in a scope of its own inside the present one, and gives its result.
    pub(super) fn lambda(&mut self, run: impl FnOnce(&mut Self) -> TermId) -> TermId {
        let body = self.add_body(Kind::Lambda, "");
        let (outer, exits) = (std::mem::replace(&mut self.body, body), self.exits.len());
        let (last, _) = self.branch(run);
        self.body = outer;
        let left = Vec::from_iter(self.exits.iter().skip(exits).map(|exit| exit.value));
        if !left.is_empty() {
            let stop = self.add(Op::Left(left));
            self.outline.bodies[body.0].stops.push(stop);
        }
        let local = self.exits.extract_if(exits.., |exit| !exit.returns);
        let results = local.map(|exit| exit.value).chain([last]).collect();
        self.add(Op::Either(results))
    }
}
