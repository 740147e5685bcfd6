//! Who has a say in whether code runs, and in who runs it first.
//!
//! With `if $facts['primary'] { include db }`, the fact `primary` decides whether `db` runs. If
//! every node includes `db` later anyway, it still decides whose tags and defaults `db` inherits.

use std::collections::BTreeSet;

use super::attributes;
use super::range::Influence;
use super::values::Values;
use crate::access::outline::{BodyId, Call, Kind, Op, Point, TermId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Whether,
    ByWhom,
}

impl Values<'_> {
    /// Who has a say in whether a point is reached at all.
    pub(super) fn deciders(&self, at: Point) -> Influence {
        let mut influence = self.deciders_within(at);
        influence.add(&self.deciders_of(self.outline.root(at.body)));
        influence
    }

    /// Who has a say in whether a body gets to a point, and how often.
    pub(super) fn deciders_within(&self, at: Point) -> Influence {
        let mut influence = self.conditions(at).unwrap_or_default();
        for stop in self.outline.stops(at) {
            influence.add(&self.range(stop).influence.clone().deciding_at(stop));
        }
        influence
    }

    /// Who has a say in whether an earlier turn of a loop round a point has left it.
    pub(super) fn leavers(&self, at: Point) -> Influence {
        let (mut influence, stops) = (Influence::default(), self.outline.stops(at));
        for stop in stops.filter(|&it| matches!(self.outline[it].op, Op::Left(_))) {
            influence.add(&self.range(stop).influence.clone().deciding_at(stop));
        }
        influence
    }

    /// Who has a say in what a call names.
    pub(super) fn naming(&self, id: TermId, call: &Call) -> Influence {
        let name = self.range(call.name);
        match call.kind {
            Kind::Class => name.influence.ignoring_case().deciding_at(id),
            _ => name.influence.clone().deciding_at(id),
        }
    }

    /// Who has a say in whether a body runs.
    pub(super) fn deciders_of(&self, body: BodyId) -> Influence {
        self.for_all_calls(|| self.ask(body, Question::Whether))
    }

    /// Who has a say in which declarations lead to a body, in what order and with what titles.
    pub(super) fn declarers_of(&self, body: BodyId) -> Influence {
        self.for_all_calls(|| self.ask(body, Question::ByWhom))
    }

    fn ask(&self, body: BodyId, question: Question) -> Influence {
        if let Some(known) = self.deciders.borrow().get(&(body, question)) {
            return known.clone();
        }
        let mut influence = Influence::default();
        let (mut seen, mut waiting) = (BTreeSet::from([body]), vec![body]);
        while let Some(body) = waiting.pop().filter(|_| influence.fact.is_none()) {
            let callers = self.scopes.graph.callers(body);
            let is_settled = question == Question::Whether && self.always_run.contains(&body);
            for id in callers.filter(|_| !is_settled) {
                let Some(call) = self.outline.call(id).filter(|call| !call.amends) else {
                    continue;
                };
                influence.add(&self.naming(id, call));
                let mut deciding = Vec::new();
                // Where a computed type is `class`, the titles name the classes.
                if call.is_virtual
                    || question == Question::ByWhom && call.kind == Kind::Define
                    || call.kind != self.outline[body].kind && call.kind == Kind::Define
                {
                    deciding.extend(&call.positional);
                }
                if question == Question::ByWhom {
                    let tags = call.named.iter().filter(|(name, _)| name == "tag");
                    deciding.extend(tags.map(|it| &it.1).chain(&call.splats));
                    influence.add(&self.deciders_within(self.outline[id].at));
                }
                // A collector's query may test any attribute.
                if call.is_virtual && !self.outline.collectors.is_empty() {
                    deciding.extend(call.named.iter().map(|it| &it.1).chain(&call.splats));
                }
                for &term in deciding {
                    influence.add(&self.range(term).influence.clone().deciding_at(id));
                }
                if attributes::may_be_virtual(self, call) {
                    let collectors = self.outline.collectors.iter();
                    for &collector in collectors {
                        let at = self.outline[collector].at;
                        influence.add(&self.range(collector).influence);
                        influence.add(&self.deciders_within(at));
                        let root = self.outline.root(at.body);
                        waiting.extend(seen.insert(root).then_some(root));
                    }
                }
                influence.add(&self.deciders_within(call.made));
                let caller = self.outline.root(call.made.body);
                waiting.extend(seen.insert(caller).then_some(caller));
            }
        }
        self.deciders
            .borrow_mut()
            .insert((body, question), influence.clone());
        influence
    }
}
