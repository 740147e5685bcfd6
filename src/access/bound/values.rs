//! Works out the range of each term, over every node and every way through the code.
//!
//! `$facts['big'] ? { true => 'prod', default => 'dev' }` is 'prod' or 'dev', and the fact `big`
//! has a say. A term that depends on itself, or that is too deep to follow, is unknown.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::anchors::Anchors;
use super::deciders::Question;
use super::functions::opaque;
use super::guards::Guards;
use super::range::{Influence, Range, Secrets, Shape};
use super::text::FREE;
use super::views::Views;
use super::{certain, operations, variables};
use crate::access::data::Data;
use crate::access::limits;
use crate::access::outline::scopes::Scopes;
use crate::access::outline::{BodyId, Call, ConditionId, Kind, Op, Outline, Point, TermId};
use crate::base::value::Value;

/// A term, and the number of the call that it is worked out for.
type InFrame = (TermId, usize);

/// One call of a function that is written in Puppet.
struct Frame {
    function: BodyId,
    number: usize,
    arguments: Vec<Rc<Range>>,
}

pub(super) struct Values<'v> {
    pub(super) outline: &'v Outline,
    pub(super) scopes: &'v Scopes<'v>,
    pub(super) data: &'v Data<'v>,
    /// Parts of `$trusted` that are taken to have a certain value.
    pub(super) certificate: Vec<(Vec<Value>, Value)>,
    pub(super) anchors: Anchors<'v>,
    pub(super) guards: Guards,
    /// The question is what an error may show, where a parameter is in no catalog yet.
    pub(super) is_for_errors: bool,
    pub(super) views: Views,
    /// The terms that are only gone through, by `include` or a loop, so that their order is no matter.
    pub(super) unordered: OnceCell<HashSet<TermId>>,
    /// The keys being looked up, outermost first.
    pub(super) asking: RefCell<Vec<(TermId, String)>>,
    /// The bodies that run for every node.
    pub(super) always_run: HashSet<BodyId>,
    /// By term and frame. None while it is being worked out.
    ranges: RefCell<HashMap<InFrame, Option<Rc<Range>>>>,
    /// The keys of `ranges`, in the order in which they were finished.
    finished: RefCell<Vec<InFrame>>,
    /// The terms that were asked for while they were being worked out.
    circular: RefCell<HashSet<TermId>>,
    /// The secrets that each of those has been found to hold.
    carried: RefCell<HashMap<TermId, Secrets>>,
    conditions: RefCell<HashMap<(ConditionId, usize), Option<Influence>>>,
    pub(super) deciders: RefCell<HashMap<(BodyId, Question), Influence>>,
    frames: RefCell<Vec<Frame>>,
    depth: Cell<usize>,
    steps: Cell<usize>,
}

impl<'v> Values<'v> {
    pub(super) fn new(scopes: &'v Scopes<'v>, data: &'v Data<'v>) -> Self {
        let mut unguarded = Self::with(scopes, data, certain::as_written(scopes.outline));
        unguarded.is_for_errors = true;
        let guards = Guards::of(&unguarded, &unguarded.always_run);
        Self {
            guards,
            ..Self::with(scopes, data, unguarded.always_run)
        }
    }

    fn with(scopes: &'v Scopes<'v>, data: &'v Data<'v>, always_run: HashSet<BodyId>) -> Self {
        Self {
            outline: scopes.outline,
            scopes,
            data,
            certificate: Vec::new(),
            anchors: Anchors::of(data),
            guards: Guards::default(),
            is_for_errors: false,
            views: Views::default(),
            unordered: OnceCell::new(),
            asking: RefCell::default(),
            always_run,
            ranges: RefCell::default(),
            finished: RefCell::default(),
            circular: RefCell::default(),
            carried: RefCell::default(),
            conditions: RefCell::default(),
            deciders: RefCell::default(),
            frames: RefCell::default(),
            depth: Cell::new(0),
            steps: Cell::new(0),
        }
    }

    /// The number of the call that a body is being worked out for, or 0 for all its calls.
    fn frame_of(&self, body: BodyId) -> usize {
        let frames = self.frames.borrow();
        let own = frames
            .last()
            .filter(|it| it.function == self.outline.root(body));
        own.map_or(0, |it| it.number)
    }

    pub(super) fn range(&self, id: TermId) -> Rc<Range> {
        let key = (id, self.frame_of(self.outline[id].at.body));
        match self.ranges.borrow().get(&key) {
            Some(Some(known)) => return known.clone(),
            Some(None) => {
                self.circular.borrow_mut().insert(id);
                let mut range = Range::unknown("code that depends on itself", Some(id));
                range.secrets = self.carried.borrow().get(&id).cloned().unwrap_or_default();
                return range.into();
            }
            None => {}
        }
        self.ranges.borrow_mut().insert(key, None);
        let before = self.finished.borrow().len();
        let run = || self.deeper(id, || self.work_out(id));
        let range = Rc::new(match key.1 {
            0 => self.for_all_calls(run).settled(),
            _ => run().settled(),
        });
        self.steps
            .set(self.steps.get() + range.shapes.len() / limits::SHAPES_PER_STEP);
        // What was worked out meanwhile lacks this term's secrets, so it is done again.
        if self.circular.borrow_mut().remove(&id) && self.carries_more(id, &range) {
            for key in self.finished.borrow_mut().drain(before..) {
                self.ranges.borrow_mut().remove(&key);
            }
        }
        self.finished.borrow_mut().push(key);
        self.ranges.borrow_mut().insert(key, Some(range.clone()));
        range
    }

    /// Notes the secrets of a term that depends on itself. True if one is new.
    fn carries_more(&self, id: TermId, range: &Range) -> bool {
        let mut carried = self.carried.borrow_mut();
        let known = carried.entry(id).or_default();
        let before = known.len();
        known.extend(range.secrets.clone());
        known.len() > before
    }

    /// Works out something that is kept for every call, so that the present one must not show in it.
    pub(super) fn for_all_calls<T>(&self, run: impl FnOnce() -> T) -> T {
        if self.frames.borrow().is_empty() {
            return run();
        }
        self.frames.borrow_mut().push(Frame {
            function: BodyId::CLASSIFIER,
            number: 0,
            arguments: Vec::new(),
        });
        let result = run();
        self.frames.borrow_mut().pop();
        result
    }

    /// Works something out, unless that would pass a limit.
    pub(super) fn deeper(&self, id: TermId, run: impl FnOnce() -> Range) -> Range {
        self.steps.set(self.steps.get() + 1);
        if self.depth.get() >= limits::DERIVATION_DEPTH || self.steps.get() > limits::BOUND_STEPS {
            let what = "more code than the audit follows";
            return match self.is_exhausted() {
                true => Range::unknown(what, Some(id)),
                false => self.any_secret(what, id),
            };
        }
        self.depth.set(self.depth.get() + 1);
        let range = run();
        self.depth.set(self.depth.get() - 1);
        range
    }

    /// The result of code that is not followed, and that may make any lookup.
    pub(super) fn any_secret(&self, what: &str, id: TermId) -> Range {
        self.with_every_secret(Range::unknown(what, Some(id)))
    }

    fn with_every_secret(&self, mut range: Range) -> Range {
        let keys = self.data.holders.keys();
        range.secrets = keys.map(|&key| (key.into(), None)).collect();
        range.picked_by(&range.influence.clone());
        range
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.steps.get() > limits::BOUND_STEPS
    }

    fn work_out(&self, id: TermId) -> Range {
        let term = &self.outline[id];
        let range = match &term.op {
            Op::Known(value) => return Range::known(value.clone()),
            Op::Fail => return Range::default(),
            Op::Read(name, is_top) => variables::read(self, name, *is_top, term.at),
            Op::Same(inner) => Range::clone(&self.range(*inner)),
            Op::Either(arms) => return self.either(arms.iter().copied()),
            Op::Argument(name, position) => return self.argument(term.at.body, name, *position),
            Op::Lookup(lookup) => return super::lookups::range(self, id, lookup),
            Op::Call(call) => return self.result(id, call),
            op => operations::range(self, id, op),
        };
        self.guards.narrowed_term(self, id, range)
    }

    /// One of some values, picked by the conditions under which each is reached.
    pub(super) fn either(&self, arms: impl Iterator<Item = TermId>) -> Range {
        let mut range = Range::default();
        for arm in arms {
            if let Some(conditions) = self.conditions(self.outline[arm].at) {
                let mut value = Range::clone(&self.range(arm));
                value.picked_by(&conditions);
                if !value.secrets.is_empty() {
                    value.picked_by(&self.leavers(self.outline[arm].at));
                }
                range.add(&value);
            }
        }
        range
    }

    /// Who has a say in whether a body gets to a point. None if it is a default that never applies.
    pub(super) fn conditions(&self, at: Point) -> Option<Influence> {
        let frame = self.frame_of(at.body);
        let (mut influence, mut fresh) = (Some(Influence::default()), Vec::new());
        for (id, condition) in self.outline.conditions(at) {
            if let Some(known) = self.conditions.borrow().get(&(id, frame)) {
                influence.clone_from(known);
                break;
            }
            fresh.push((id, condition));
        }
        for (id, condition) in fresh.into_iter().rev() {
            if let Some(so_far) = influence.as_mut().filter(|_| !condition.is_forced) {
                let test = self.range(condition.test);
                let inner =
                    std::mem::replace(so_far, test.influence.clone().deciding_at(condition.test));
                so_far.add(&inner);
                let is_a_default = matches!(self.outline[condition.test].op, Op::Missing(_));
                if is_a_default && test.only() == Some(&Value::Bool(!condition.holds)) {
                    influence = None;
                }
            }
            (self.conditions.borrow_mut()).insert((id, frame), influence.clone());
        }
        influence
    }

    /// What the callers of a body pass for a parameter. It is undef if one may pass nothing.
    pub(super) fn argument(&self, body: BodyId, name: &str, position: usize) -> Range {
        let undef = || Range::known(Value::Null);
        let rest = if name == "*" { usize::MAX } else { 1 };
        if self.frame_of(body) != 0
            && let Some(frame) = self.frames.borrow().last()
        {
            let mut given = frame.arguments.iter().skip(position).take(rest);
            let Some(mut range) = given.next().map(|it| Range::clone(it)) else {
                return undef();
            };
            given.for_each(|it| range.add(it));
            range.mark_as_given();
            return range;
        }
        let (graph, kind) = (self.scopes.graph, self.outline[body].kind);
        let mut range = Range::default();
        for (id, call) in graph
            .callers(body)
            .filter_map(|id| Some((id, self.outline.call(id)?)))
        {
            let mut given = Range::default();
            let named = call
                .named
                .iter()
                .filter(|(it, _)| it == name)
                .map(|it| &it.1);
            let direct = named.chain(call.positional.iter().skip(position).take(rest));
            direct.for_each(|&value| given.add(&self.range(value)));
            // A name may be a default, which a hash of attributes replaces.
            let is_given = !given.shapes.is_empty();
            for &hash in &call.splats {
                let entry = operations::entry(self, hash, &name.into());
                if !is_given || entry.only() != Some(&Value::Null) {
                    given.add(&entry);
                }
            }
            let may_be_passed = match kind {
                Kind::Class | Kind::Define => false,
                _ => is_given || call.splats.iter().any(|&it| self.may_have_entry(it, name)),
            };
            if may_be_passed {
                given.mark_as_given();
            }
            if given.shapes.is_empty() {
                given.add(&undef());
            }
            // A class has one value for all who read it, so it matters which declaration wins.
            // So it does whether a default or an override applies.
            if (kind == Kind::Class || call.amends) && given.only() != Some(&Value::Null) {
                given.picked_by(&self.deciders(self.outline[id].at));
                if call.amends {
                    given.picked_by(&self.declarers_of(body));
                }
                let overrides = self.outline.overrides.iter().filter(|(it, _)| *it == id);
                for &selector in overrides.flat_map(|(_, selectors)| selectors) {
                    given.picked_by(&self.range(selector).influence.clone().deciding_at(id));
                }
            }
            range.add(&given);
        }
        if range.shapes.is_empty() || graph.is_root(body) {
            range.add(&undef());
        }
        // A classifier may pass anything to a class that it declares.
        if kind == Kind::Class
            && !self.outline[body].is_installed
            && graph.callers(body).next().is_none()
        {
            range.shapes.insert(Shape::Given);
        }
        range
    }

    fn may_have_entry(&self, hash: TermId, name: &str) -> bool {
        match &self.outline[self.scopes.behind(hash)].op {
            Op::Known(Value::Map(map)) => map.contains_key(&Value::from(name)),
            Op::Hash(pairs) => {
                let mut keys = pairs.iter().map(|(key, _)| self.outline.text(*key));
                keys.any(|key| key.is_none_or(|it| it == name))
            }
            _ => true,
        }
    }

    /// A template that is not here may test facts. It sees what it is passed, and ERB sees its
    /// caller's variables.
    fn shown_by_absent_template(&self, id: TermId, call: &Call, what: &str) -> Range {
        let (at, mut range) = (self.outline[id].at, Range::default());
        let in_view = self
            .outline
            .own_assignments(at)
            .filter(|_| call.kind == Kind::Ruby);
        let seen = in_view.chain(call.splats.iter().copied());
        for term in seen.filter(|_| !self.outline[at.body].is_installed) {
            range.secrets.extend(self.range(term).secrets.clone());
        }
        range.picked_by(
            &Influence::unknown(what, Some(id), Some(super::READ_MODULES)).deciding_at(id),
        );
        range.influence = Influence::default();
        range
    }

    /// What a function or a template gives.
    fn result(&self, id: TermId, call: &Call) -> Range {
        if matches!(call.kind, Kind::Class | Kind::Define) {
            return Range::unknown("a parameter of a resource", Some(id));
        }
        let targets = self.scopes.graph.targets(id);
        let mut range = Range::default();
        if targets.is_empty() {
            let name = self.outline.text(call.name).unwrap_or_default();
            let what = match call.kind {
                Kind::Function => format!("the function {name}()"),
                _ => "a template that is not in the repository".into(),
            };
            let inputs = [&call.positional[..], &call.splats].concat();
            range = opaque(self, id, &what, &inputs);
            if call.kind != Kind::Function {
                range.add_origin(&self.shown_by_absent_template(id, call, &what));
            }
            // Such a path can lead to a file of the repository that was not read as a template.
            let is_near = name.contains('/')
                && (name.starts_with('/') || name.contains("..") || {
                    let module = name.split('/').next().unwrap_or_default();
                    self.data.absent_module(module).is_none()
                });
            if is_near && !self.outline[self.outline[id].at.body].is_installed {
                range.add(&self.any_secret(&what, id));
            }
        }
        for &body in targets {
            let Some(result) = self.outline[body].result else {
                continue;
            };
            if call.kind != Kind::Function {
                range.add(&self.range(result));
            } else if self.frames.borrow().iter().any(|it| it.function == body) {
                let what = "a function that calls itself";
                range.add(&opaque(self, id, what, &call.positional));
                let goes_elsewhere =
                    |&it: &TermId| self.scopes.graph.targets(it).iter().any(|&it| it != body);
                let function = &self.outline[body];
                if !function.lookups.is_empty() || function.calls.iter().any(goes_elsewhere) {
                    range.add(&self.any_secret(what, id));
                }
            } else {
                let frame = Frame {
                    function: body,
                    arguments: call.positional.iter().map(|&it| self.range(it)).collect(),
                    number: self.steps.replace(self.steps.get() + 1) + 1,
                };
                self.frames.borrow_mut().push(frame);
                range.add(&self.range(result));
                self.frames.borrow_mut().pop();
            }
        }
        // With `..`, the node's text can name any file on the server as the template.
        if call.kind != Kind::Function
            && self
                .range(call.name)
                .texts()
                .iter()
                .any(|it| it.contains(FREE))
            && self
                .range(call.name)
                .is_from_a_fact(self.outline[self.outline[id].at.body].is_installed)
        {
            let remedy = "choose among literal template names, as with a selector";
            let what = "a template with a fact in its name";
            let influence = Influence::unknown(what, Some(id), Some(remedy));
            range.add(&self.with_every_secret(Range::any_text(influence)));
        }
        // Ruby has no lines of ours, so its caller is the place that could not be followed.
        if let Some((_, at)) = &mut range.influence.unknown
            && targets
                .iter()
                .any(|&it| self.outline[it].kind == Kind::Ruby)
        {
            *at = Some(id);
        }
        range.picked_by(&self.naming(id, call));
        range
    }
}
