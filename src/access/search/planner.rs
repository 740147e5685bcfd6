//! Works backwards from the value that a term should have to a node that may give it that value.
//!
//! For `$zone = $facts['kernel'] ? { 'AIX' => 'pci', default => 'lab' }` to be 'pci', the first arm
//! must be taken, so the fact must be 'AIX'. These are guesses: compiling the node tells.

use std::cell::Cell;

use super::goal::{Goal, Want};
use super::{Repository, conditions, data, functions};
use crate::access::bound::RESERVED;
use crate::access::limits;
use crate::access::node::{ANY_ELEMENT, Node, OTHER, element};
use crate::access::outline::{BodyId, Op, Outline, Point, TermId};
use crate::access::path_pattern::{PathPattern, Piece, characters};
use crate::base::value::Value;

pub(super) struct Planner<'p> {
    pub(super) repo: &'p Repository<'p>,
    pub(super) outline: &'p Outline,
    steps: Cell<usize>,
    depth: Cell<usize>,
}

/// The first few distinct nodes, those that need no certain certificate first.
pub(super) fn few(nodes: impl IntoIterator<Item = Node>) -> Vec<Node> {
    let mut kept = Vec::new();
    for node in nodes.into_iter().take(2 * limits::ALTERNATIVES) {
        if !kept.contains(&node) {
            kept.push(node);
        }
    }
    kept.sort_by_key(|it| (it.extensions.len(), it.certname.is_some()));
    kept.truncate(limits::ALTERNATIVES);
    kept
}

/// Takes each of some nodes a step further.
pub(super) fn then(nodes: Vec<Node>, step: impl Fn(&Node) -> Vec<Node>) -> Vec<Node> {
    few(nodes.iter().flat_map(step))
}

impl<'p> Planner<'p> {
    pub(super) fn new(repo: &'p Repository<'p>) -> Self {
        Self {
            repo,
            outline: repo.scopes.outline,
            steps: Cell::new(0),
            depth: Cell::new(0),
        }
    }

    /// Takes one step, unless that would pass a limit.
    pub(super) fn step<T>(&self, run: impl FnOnce() -> Vec<T>) -> Vec<T> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > limits::SEARCH_STEPS || self.depth.get() > limits::SEARCH_DEPTH {
            return Vec::new();
        }
        self.depth.set(self.depth.get() + 1);
        let found = run();
        self.depth.set(self.depth.get() - 1);
        found
    }

    /// Changes to a node that should make a term meet a goal.
    pub(super) fn wish(&self, id: TermId, goal: &Goal, node: &Node) -> Vec<Node> {
        self.step(|| self.propose(id, goal, node))
    }

    /// The same for any one of several wants.
    pub(super) fn wish_one_of(&self, id: TermId, wants: Vec<Want>, node: &Node) -> Vec<Node> {
        few(wants
            .into_iter()
            .flat_map(|it| self.wish(id, &it.into(), node)))
    }

    /// The same for any one of several terms.
    pub(super) fn wish_any(&self, terms: &[TermId], goal: &Goal, node: &Node) -> Vec<Node> {
        few(terms.iter().flat_map(|&it| self.wish(it, goal, node)))
    }

    fn propose(&self, id: TermId, goal: &Goal, node: &Node) -> Vec<Node> {
        let term = &self.outline[id];
        let found = match &term.op {
            Op::Known(value) => return Vec::from_iter(goal.is_met_by(value).then(|| node.clone())),
            Op::Same(inner) | Op::Parameter(inner, _) => return self.wish(*inner, goal, node),
            Op::Read(name, is_top) => return self.variable(name, *is_top, term.at, goal, node),
            Op::Either(arms) => {
                return few(arms
                    .iter()
                    .flat_map(|&it| self.arm(it, term.at, goal, node)));
            }
            Op::Index(base, key) if let Some(key) = self.outline.known(*key) => {
                return self.wish(*base, &goal.under(std::slice::from_ref(key)), node);
            }
            Op::Index(base, key) => self.index(*base, *key, goal, node),
            Op::Element(collection) => self.wish(*collection, &goal.under(&[ANY_ELEMENT]), node),
            Op::Join(parts) => self.join(parts, goal, node),
            Op::Array(items) => match goal.split() {
                Some((&Value::Integer(at), inner)) => {
                    let item = usize::try_from(at).ok().and_then(|at| items.get(at..=at));
                    self.wish_any(item.unwrap_or_default(), &inner, node)
                }
                Some((_, inner)) => self.wish_any(items, &inner, node),
                None => self.wish_any(items, goal, node),
            },
            Op::Hash(pairs) => {
                let (wanted, inner) = goal.split().unwrap_or((&ANY_ELEMENT, goal.clone()));
                let is_it = |key| *wanted == ANY_ELEMENT || self.outline.known(key) == Some(wanted);
                let fitting = pairs.iter().filter(|(key, _)| is_it(*key));
                few(fitting.flat_map(|(_, value)| self.wish(*value, &inner, node)))
            }
            Op::Argument(name, position) => {
                self.argument(term.at.body, (name, *position), goal, node)
            }
            Op::Lookup(lookup) => data::lookup(self, id, lookup, goal, node),
            Op::Call(call) => {
                let targets = self.repo.scopes.graph.targets(id).iter();
                let mut found = few(targets.flat_map(|&body| {
                    let named = self.wish(call.name, &Goal::text(&self.outline[body].name), node);
                    then(named, |it| {
                        self.wish_any(self.outline[body].result.as_slice(), goal, it)
                    })
                }));
                if found.is_empty() {
                    found = self.wish_any(&call.positional, goal, node);
                }
                found
            }
            Op::Capture(tests, group) => functions::capture(self, tests, *group, goal, node),
            Op::Pure(name, inputs) => functions::pure(self, name, inputs, goal, node),
            Op::Opaque(_, inputs) => functions::opaque(self, inputs, goal, node),
            op if let Want::Holds(holds) = goal.want => {
                return conditions::test(self, op, holds, node);
            }
            _ => Vec::new(),
        };
        match found.is_empty() && goal.is_a_test() {
            true => vec![node.clone()],
            false => found,
        }
    }

    /// Makes one arm of a conditional be taken, and its value meet a goal. The conditions round
    /// `from` are met already.
    fn arm(&self, arm: TermId, from: Point, goal: &Goal, node: &Node) -> Vec<Node> {
        let known = self.outline.known(self.repo.scopes.behind(arm));
        if known.is_some_and(|value| !goal.is_met_by(value)) {
            return Vec::new();
        }
        let entered = conditions::meet(self, self.outline[arm].at, from.condition, node);
        then(entered, |it| self.wish(arm, goal, it))
    }

    /// For `$name` as it is read at a point: tries a fact, each assignment, and each caller.
    pub(super) fn variable(
        &self,
        name: &str,
        is_top: bool,
        at: Point,
        goal: &Goal,
        node: &Node,
    ) -> Vec<Node> {
        let meanings = self.repo.scopes.meanings(name, is_top, at);
        let assigned = meanings.assignments.iter().flat_map(|&id| {
            let block = self.outline.root(self.outline[id].at.body);
            let nodes = self.arm(id, at, goal, node);
            then(nodes, |it| conditions::enter_block(self, block, it))
        });
        let passed = meanings.passed_to.iter();
        let passed = passed.flat_map(|&body| self.argument(body, (name, usize::MAX), goal, node));
        let mut unassigned = Vec::new();
        if meanings.may_be_unassigned {
            unassigned = self.unassigned(name, goal, node);
            let blocks = meanings.unassigned_under.iter().take(2);
            let blocks = blocks.filter(|_| !meanings.assignments.is_empty());
            let each = |&block| {
                then(unassigned.clone(), |it| {
                    conditions::enter_block(self, block, it)
                })
            };
            let in_blocks = Vec::from_iter(blocks.flat_map(each));
            unassigned.extend(in_blocks);
        }
        few(unassigned.into_iter().chain(assigned).chain(passed))
    }

    /// For a variable that no code assigns, which is then a fact or part of the certificate.
    fn unassigned(&self, name: &str, goal: &Goal, node: &Node) -> Vec<Node> {
        let keys = match name {
            "facts" => goal.keys.clone(),
            "trusted" => return certificate(goal, node),
            _ => [&[name.into()], &goal.keys[..]].concat(),
        };
        let fact = keys.first().and_then(Value::as_str).unwrap_or_default();
        let mut declared = self.repo.data.hiera.settings.variables.iter();
        let is_the_servers = name == "environment" || declared.any(|it| it.name == name);
        if is_the_servers || RESERVED.contains(&fact) || self.repo.scopes.is_taken(fact) {
            return Vec::from_iter((is_the_servers || goal.is_a_test()).then(|| node.clone()));
        }
        // A fact that is left out has some other value on a real node, so a proof gives it one.
        let now = node.fact(&keys);
        let is_spelt_alike = !matches!(&goal.want, Want::Is(wanted) if wanted != now);
        let needs_a_value = self.is_usual(&keys) || matches!(goal.want, Want::Unlike(_));
        if goal.want.is_met_by(now) && is_spelt_alike && (*now != Value::Null || !needs_a_value) {
            return vec![node.clone()];
        }
        let values = goal.want.values(now).into_iter();
        few(values.filter_map(|value| node.with_fact(&keys, value)))
    }

    fn is_usual(&self, keys: &[Value]) -> bool {
        *self.repo.ordinary.fact(keys) != Value::Null
    }

    /// For a parameter: wishes for what one of the callers passes, by name or by position.
    fn argument(
        &self,
        body: BodyId,
        (name, position): (&str, usize),
        goal: &Goal,
        node: &Node,
    ) -> Vec<Node> {
        let callers = self.repo.scopes.graph.callers(body);
        let calls = callers.filter_map(|id| Some((id, self.outline.call(id)?)));
        few(calls.flat_map(|(id, call)| {
            let named = call
                .named
                .iter()
                .filter(|(it, _)| it == name)
                .map(|it| it.1);
            let direct = Vec::from_iter(named.chain(call.positional.get(position).copied()));
            let in_hash = goal.under(&[name.into()]);
            then(
                conditions::meet(self, self.outline[id].at, None, node),
                |it| {
                    [
                        self.wish_any(&direct, goal, it),
                        self.wish_any(&call.splats, &in_hash, it),
                    ]
                    .concat()
                },
            )
        }))
    }

    /// For `$table[$key]` with a computed key: picks an entry that would do, and wishes for its key.
    fn index(&self, base: TermId, key: TermId, goal: &Goal, node: &Node) -> Vec<Node> {
        let mut keys = Vec::new();
        for table in self.constants(base, node) {
            if let Value::Map(map) = table {
                keys.extend(
                    map.into_iter()
                        .filter(|(_, it)| goal.is_met_by(it))
                        .map(|it| it.0),
                );
            }
        }
        if let Op::Hash(pairs) = &self.outline[self.repo.scopes.behind(base)].op {
            keys.extend(
                pairs
                    .iter()
                    .filter_map(|(key, _)| self.outline.known(*key).cloned()),
            );
        }
        keys.extend(self.constants(key, node));
        few(keys.into_iter().flat_map(|picked| {
            let nodes = self.wish(base, &goal.under(std::slice::from_ref(&picked)), node);
            then(nodes, |it| {
                self.wish(key, &Want::Is(picked.clone()).into(), it)
            })
        }))
    }

    /// For a string with interpolations.
    fn join(&self, parts: &[TermId], goal: &Goal, node: &Node) -> Vec<Node> {
        if let Want::Has(_) | Want::Carries(..) = goal.want {
            return self.wish_any(parts, goal, node);
        }
        let literal = |&it: &TermId| {
            self.outline
                .known(self.repo.scopes.behind(it))
                .map(|it| it.interpolated_text().to_string())
        };
        let literals = Vec::from_iter(parts.iter().map(literal));
        self.spell(&literals, goal, node, |at, goal, node| {
            self.wish_any(parts.get(at..=at).unwrap_or_default(), goal, node)
        })
    }

    /// Makes some parts, joined, meet a goal. `fill` is asked about each part that is no literal.
    pub(super) fn spell(
        &self,
        parts: &[Option<String>],
        goal: &Goal,
        node: &Node,
        fill: impl Fn(usize, &Goal, &Node) -> Vec<Node>,
    ) -> Vec<Node> {
        let holes = Vec::from_iter((0..parts.len()).filter(|&at| parts[at].is_none()));
        if let [only] = holes[..]
            && parts.iter().flatten().all(|it| it.trim().is_empty())
        {
            return fill(only, goal, node);
        }
        let pieces = parts.iter().enumerate().flat_map(|(at, part)| match part {
            Some(text) if at == 0 => characters(text.trim_start_matches("::")),
            Some(text) => characters(text),
            None => vec![Piece::Free(at)],
        });
        let pattern = PathPattern::exact(pieces.collect());
        let fillings = goal
            .examples()
            .into_iter()
            .flat_map(|text| pattern.spelling(&text));
        few(fillings.flat_map(|filling| {
            let texts = holes.iter().filter_map(|&at| Some((at, filling.get(at)?)));
            texts.fold(vec![node.clone()], |nodes, (at, text)| {
                then(nodes, |it| fill(at, &Goal::text(text), it))
            })
        }))
    }

    /// Values that a term is seen to have, which no fact supplies.
    pub(super) fn constants(&self, id: TermId, node: &Node) -> Vec<Value> {
        let any = |terms: &mut dyn Iterator<Item = TermId>| {
            Vec::from_iter(
                terms
                    .flat_map(|it| self.constants(it, node))
                    .take(limits::SHAPES),
            )
        };
        let term = &self.outline[id];
        self.step(|| match &term.op {
            Op::Known(value) => vec![value.clone()],
            Op::Same(inner) | Op::Parameter(inner, _) => self.constants(*inner, node),
            Op::Either(arms) => any(&mut arms.iter().copied()),
            Op::Array(items) => vec![Value::List(any(&mut items.iter().copied()))],
            Op::Read(name, _) if name == "trusted" => vec![node.trusted(&[])],
            Op::Read(name, is_top) => any(&mut self
                .repo
                .scopes
                .meanings(name, *is_top, term.at)
                .assignments
                .into_iter()),
            Op::Index(base, key) if let Some(key) = self.outline.known(*key) => {
                let bases = self.constants(*base, node);
                bases.iter().map(|it| element(it, key).clone()).collect()
            }
            Op::Lookup(lookup) => data::written(self, lookup),
            Op::Pure(name, inputs) if ["*", "unwrap", "Sensitive"].contains(&&**name) => {
                any(&mut inputs.iter().copied())
            }
            _ => Vec::new(),
        })
    }
}

/// Changes the name or an extension, so that `$trusted` meets a goal.
fn certificate(goal: &Goal, node: &Node) -> Vec<Node> {
    let now = node.trusted(&goal.keys);
    if goal.want.is_met_by(&now) {
        return vec![node.clone()];
    }
    let values = match goal.want {
        Want::Holds(true) | Want::NotEmpty => vec![OTHER.into()],
        Want::Has(_) => Vec::new(),
        _ => goal.want.values(&Value::Null),
    };
    few(values
        .iter()
        .filter_map(|value| node.with_trusted(&goal.keys, value.as_str()?)))
}
