//! Narrows a value by the checks that it has passed.
//!
//! After `unless $facts['zone'] in ['lab', 'dev'] { fail(...) }` in code that every node runs, that
//! fact is 'lab' or 'dev' in every catalog. Inside `if $x == 'a' { ... }`, `$x` is 'a' or 'A'.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::range::{Range, Shape};
use super::text::{self, WORD};
use super::values::Values;
use crate::access::outline::scopes::Meanings;
use crate::access::outline::{BodyId, Op, TermId};
use crate::base::value::Value;
use crate::compile::canonical;

/// The conditions round a term, and the nesting of tests and types, that are looked at.
const DEPTH: usize = 32;

/// What a test is about: a value, and the keys that lead into it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Subject(Root, Vec<Value>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Root {
    Facts,
    Term(TermId),
    /// A variable with several assignments.
    Variable(BTreeSet<TermId>),
}

#[derive(Default)]
pub(super) struct Guards {
    /// The calls of `fail` in the bodies that run for every node.
    failures: Vec<TermId>,
    /// An error may show a secret before top scope has made all its assignments.
    pub(super) may_fail_early: bool,
    subjects: RefCell<HashMap<TermId, Subject>>,
    /// What those calls leave of each subject.
    allowed: RefCell<HashMap<Subject, Option<Rc<Range>>>>,
}

impl Guards {
    /// A check withholds the catalog, but not an error. So it counts only if it comes before all
    /// code that can put a secret in one.
    pub(super) fn of(unguarded: &Values, always_run: &HashSet<BodyId>) -> Self {
        let outline = unguarded.outline;
        let failures = always_run.iter().flat_map(|&it| &outline[it].failures);
        let mut failures = BTreeSet::from_iter(failures.copied());
        let root = |id: TermId| outline.root(outline[id].at.body);
        let is_before = |check: TermId, other: TermId| match root(check) {
            body if body == root(other) => check < other,
            BodyId::TOP => outline[BodyId::TOP].calls.iter().all(|&it| check < it),
            _ => false,
        };
        let bodies = unguarded.scopes.graph.live.iter().map(|&it| &outline[it]);
        let mut may_fail_early = false;
        for body in bodies {
            let shown = body.messages.iter().chain(&body.template_sources);
            for &id in shown.chain(&body.file_paths) {
                if failures.is_empty() && body.is_installed {
                    break;
                }
                let range = unguarded.range(id);
                let is_run = range.influence.key.is_some() || !body.messages.contains(&id);
                if !range.secrets.is_empty() || is_run && range.is_free() {
                    failures.retain(|&check| is_before(check, id));
                    may_fail_early |= !body.file_paths.contains(&id)
                        && (root(id) == BodyId::TOP || !outline[BodyId::TOP].calls.is_empty());
                }
            }
        }
        Self {
            failures: failures.into_iter().collect(),
            may_fail_early,
            ..Self::default()
        }
    }

    pub(super) fn narrowed_fact(&self, values: &Values, keys: Vec<Value>, range: Range) -> Range {
        let subject = Subject(Root::Facts, keys);
        narrowed(range, self.everywhere(values, &subject).as_deref())
    }

    pub(super) fn narrowed_variable(&self, values: &Values, of: &Meanings, range: Range) -> Range {
        if !range.influence.is_open() || of.may_be_unassigned || of.assignments.len() < 2 {
            return range;
        }
        let subject = Subject(Root::Variable(of.assignments.clone()), Vec::new());
        narrowed(range, self.everywhere(values, &subject).as_deref())
    }

    pub(super) fn narrowed_term(&self, values: &Values, id: TermId, mut range: Range) -> Range {
        let term = &values.outline[id];
        let names_a_value = matches!(term.op, Op::Read(..) | Op::Index(..) | Op::Same(_));
        if !names_a_value || !range.influence.is_open() {
            return range;
        }
        let subject = self.subject(values, id, 0);
        if subject.0 != Root::Facts {
            range = narrowed(range, self.everywhere(values, &subject).as_deref());
        }
        for (_, it) in values.outline.conditions(term.at).take(DEPTH) {
            if range.is_free() {
                let allowed = self.allowed(values, (it.test, it.holds), &subject, 0);
                range = narrowed(range, allowed.as_ref());
            }
        }
        range
    }

    fn subject(&self, values: &Values, id: TermId, depth: usize) -> Subject {
        if let Some(known) = self.subjects.borrow().get(&id) {
            return known.clone();
        }
        let (outline, behind) = (values.outline, values.scopes.behind(id));
        let root = |root| Subject(root, Vec::new());
        let subject = match &outline[behind].op {
            Op::Read(name, is_top) => {
                match values.scopes.meanings(name, *is_top, outline[behind].at) {
                    _ if name == "facts" => root(Root::Facts),
                    it if it.is_unread || !it.passed_to.is_empty() => root(Root::Term(behind)),
                    it if !it.may_be_unassigned => root(Root::Variable(it.assignments)),
                    it if it.assignments.is_empty() && is_a_fact(values, name) => {
                        Subject(Root::Facts, vec![name.as_str().into()])
                    }
                    _ => root(Root::Term(behind)),
                }
            }
            Op::Index(base, key)
                if let Some(key) = outline.known(*key)
                    && depth < DEPTH =>
            {
                let mut subject = self.subject(values, *base, depth + 1);
                subject.1.push(key.clone());
                subject
            }
            _ => root(Root::Term(behind)),
        };
        self.subjects.borrow_mut().insert(id, subject.clone());
        subject
    }

    /// What a subject can be in a catalog: for each failure, one of its conditions is not met.
    fn everywhere(&self, values: &Values, subject: &Subject) -> Option<Rc<Range>> {
        if self.failures.is_empty() {
            return None;
        }
        if let Some(known) = self.allowed.borrow().get(subject) {
            return known.clone();
        }
        self.allowed.borrow_mut().insert(subject.clone(), None);
        let left_by = |&failure: &TermId| {
            let conditions = values.outline.conditions(values.outline[failure].at);
            let mut all = Range::default();
            for (_, it) in conditions.filter(|(_, it)| !it.is_forced) {
                all.add(&self.allowed(values, (it.test, !it.holds), subject, 0)?);
            }
            Some(all).filter(|all| !all.shapes.is_empty())
        };
        let allowed = self.failures.iter().find_map(left_by).map(Rc::new);
        (self.allowed.borrow_mut()).insert(subject.clone(), allowed.clone());
        allowed
    }

    /// What a subject can be if a test holds, or if it does not. None if it can be anything.
    fn allowed(
        &self,
        values: &Values,
        (test, holds): (TermId, bool),
        subject: &Subject,
        depth: usize,
    ) -> Option<Range> {
        let is_it = |id| self.subject(values, id, 0) == *subject;
        let inner = |id, holds| self.allowed(values, (id, holds), subject, depth + 1);
        let op = &values.outline[values.scopes.behind(test)].op;
        match *op {
            _ if depth > 8 * DEPTH => None,
            Op::Not(test) => inner(test, !holds),
            Op::And(a, b) | Op::Or(a, b) if holds == matches!(op, Op::And(..)) => {
                inner(a, holds).or_else(|| inner(b, holds))
            }
            Op::And(a, b) | Op::Or(a, b) => {
                let mut either = inner(a, holds)?;
                either.add(&inner(b, holds)?);
                Some(either)
            }
            Op::Matches(a, b) if holds && is_it(a) => allowed_by(values, b, 0),
            Op::Matches(a, b) if holds && is_it(b) => plain(values, a),
            Op::In(item, list) if holds && is_it(item) => {
                let list = values.range(list);
                let is_listed =
                    |it: &Shape| matches!(it, Shape::Known(Value::List(_) | Value::Map(_)));
                let mut members = Range::of(
                    list.shapes
                        .iter()
                        .flat_map(Shape::members)
                        .flat_map(equal_to),
                );
                members.influence = list.influence.clone();
                Some(members).filter(|_| list.shapes.iter().all(is_listed))
            }
            Op::Missing(value) if holds && is_it(value) => Some(Range::known(Value::Null)),
            _ if !holds && is_it(test) => Some(Range::of(
                [Value::Null, Value::Bool(false)].map(Shape::Known),
            )),
            _ => None,
        }
    }
}

/// All that `==` takes for a value: text in any case, and a number of either type.
fn equal_to(shape: Shape) -> Vec<Shape> {
    match &shape {
        Shape::Known(Value::String(text)) => vec![Shape::Text(text.to_string())],
        Shape::Known(Value::Integer(number)) => {
            vec![Shape::Known(Value::Float(*number as f64)), shape]
        }
        Shape::Known(Value::Float(number)) => {
            vec![Shape::Known(Value::Integer(*number as i128)), shape]
        }
        _ if shape.is_collection() => vec![Range::of([shape]).anything()],
        _ => vec![shape],
    }
}

/// Whether a bare name that no code assigns is the fact of that name.
fn is_a_fact(values: &Values, name: &str) -> bool {
    let mut declared = values.data.hiera.settings.variables.iter();
    !["trusted", "environment", "server_facts"].contains(&name)
        && !name.starts_with("settings::")
        && !declared.any(|it| it.name == name)
}

fn narrowed(mut range: Range, allowed: Option<&Range>) -> Range {
    if let Some(allowed) = allowed.filter(|_| range.is_free()) {
        range.shapes.clone_from(&allowed.shapes);
        range.influence.is_only_case = allowed.is_one_text();
        range.influence.add(&allowed.influence);
    }
    range
}

/// What matches an option of a `case`, a regular expression or a type.
pub(super) fn allowed_by(values: &Values, option: TermId, depth: usize) -> Option<Range> {
    let outline = values.outline;
    let any_of = |options: &[TermId], mut all: Range| {
        for &option in options {
            all.add(&allowed_by(values, option, depth + 1)?);
        }
        Some(all)
    };
    let option = values.scopes.behind(option);
    let (name, arguments) = match &outline[option].op {
        _ if depth > DEPTH / 4 => return None,
        Op::Regex(pattern) => {
            let texts = text::accepted_by(pattern.source())?;
            return Some(Range::of(texts.into_iter().map(Shape::Text)));
        }
        Op::Type(name, arguments) => (name.as_str(), arguments.as_slice()),
        _ => return plain(values, option),
    };
    let are_regexes = || (arguments.iter()).all(|&it| matches!(outline[it].op, Op::Regex(_)));
    let texts = || arguments.iter().map(|&it| outline.text(it));
    match name {
        "Undef" => Some(Range::known(Value::Null)),
        "Boolean" | "Integer" => Some(Range::of([Shape::Text(WORD.into())])),
        "Enum" | "Variant" | "Optional" | "Pattern" if arguments.is_empty() => None,
        // Unlike `==`, a plain `Enum` goes by case.
        "Enum" if let Some(texts) = texts().collect::<Option<Vec<_>>>() => Some(Range::of(
            texts.into_iter().map(|it| Shape::Known(it.into())),
        )),
        "Enum" | "Variant" => any_of(arguments, Range::default()),
        "Pattern" if are_regexes() => any_of(arguments, Range::default()),
        "Optional" => any_of(arguments, Range::known(Value::Null)),
        "Array" => Some(allowed_by(values, *arguments.first()?, depth + 1)?.collected()),
        _ => any_of(
            outline.type_aliases.get(&canonical(name))?,
            Range::default(),
        ),
    }
}

/// What equals a value that is no pattern, and that the node does not supply.
fn plain(values: &Values, option: TermId) -> Option<Range> {
    let range = values.range(option);
    let is_plain = |shape: &Shape| match shape {
        Shape::Known(_) => !shape.is_collection(),
        Shape::Text(_) | Shape::Trusted(_) => !shape.is_free(),
        _ => false,
    };
    let mut allowed = Range::of(range.shapes.iter().cloned().flat_map(equal_to));
    allowed.influence = range.influence.clone();
    Some(allowed).filter(|_| range.shapes.iter().all(is_plain))
}
