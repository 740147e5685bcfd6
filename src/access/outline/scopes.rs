//! Which assignments a variable's name may stand for at a point, by Puppet's rules of scope.
//!
//! With `include db` at top scope and `node default { $role = 'web' }`, `$role` in the class `db`
//! is not that assignment. Nothing else binds it there, so it is a fact.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use super::graph::{Graph, literal_names};
use super::{BodyId, Kind, Op, Outline, Point, TermId};

/// A class or a defined type that is given one of these has it as a variable.
const METAPARAMETERS: [&str; 12] = [
    "alias",
    "audit",
    "before",
    "loglevel",
    "name",
    "noop",
    "notify",
    "require",
    "schedule",
    "stage",
    "subscribe",
    "tag",
];

/// All that a name may stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::access) struct Meanings {
    pub(in crate::access) assignments: BTreeSet<TermId>,
    /// Bodies to which it may have been passed, though they have no such parameter.
    pub(in crate::access) passed_to: BTreeSet<BodyId>,
    /// No code may have assigned it, so it is a built-in variable, a fact or undefined.
    pub(in crate::access) may_be_unassigned: bool,
    /// The node blocks under which that can be so.
    pub(in crate::access) unassigned_under: BTreeSet<BodyId>,
    /// The bodies that see another value if they are started sooner.
    pub(in crate::access) order_of: BTreeSet<BodyId>,
    /// It belongs to a class that has run, but whose code is not here.
    pub(in crate::access) is_unread: bool,
}

pub(in crate::access) struct Scopes<'o> {
    pub(in crate::access) outline: &'o Outline,
    pub(in crate::access) graph: &'o Graph,
    outer: Mutex<HashMap<(BodyId, String), Arc<Meanings>>>,
}

impl<'o> Scopes<'o> {
    pub(in crate::access) fn new(outline: &'o Outline, graph: &'o Graph) -> Self {
        Self {
            outline,
            graph,
            outer: Mutex::default(),
        }
    }

    pub(in crate::access) fn meanings(&self, name: &str, is_top: bool, at: Point) -> Meanings {
        let (outline, mut found) = (self.outline, Meanings::default());
        if let Some((class, name)) = name.rsplit_once("::") {
            self.qualified(class, name, at, &mut found);
        } else if !outline.binds(name) || ["facts", "trusted", "server_facts"].contains(&name) {
            found.may_be_unassigned = true;
        } else if is_top {
            let is_sure = match outline.root(at.body) {
                BodyId::TOP => self.local(
                    name,
                    Point {
                        body: BodyId::TOP,
                        ..at
                    },
                    true,
                    &mut found,
                ),
                root => self.top_from(name, root, &mut found),
            };
            found.may_be_unassigned = !is_sure;
        } else if !self.nested(name, at, true, &mut found) {
            let root = outline.root(at.body);
            merge(&mut found, &self.outside(name, root));
        }
        found
    }

    /// Whether top scope assigns a name for every node. One that sends such a fact gets no catalog.
    pub(in crate::access) fn is_taken(&self, name: &str) -> bool {
        self.is_assigned(name, BodyId::TOP.end())
    }

    fn is_assigned(&self, name: &str, at: Point) -> bool {
        let body = &self.outline[at.body];
        let order = match at.order {
            usize::MAX => body.first_exit,
            order => order,
        };
        let mut stretches = body.assigned.get(name).into_iter().flatten();
        stretches.any(|&(from, until)| {
            from <= order && order <= until && (at.order != usize::MAX || until == usize::MAX)
        })
    }

    /// Adds one body's assignments, and says whether one has surely been made. Code that is only
    /// started at the point, and is not written there, may also see later ones.
    fn local(&self, name: &str, at: Point, is_there: bool, found: &mut Meanings) -> bool {
        let body = &self.outline[at.body];
        // An inline template that is passed a computed hash binds `*`, which stands for any name.
        let all = [name, "*"]
            .into_iter()
            .filter_map(|it| body.bindings.get(it));
        let all = all.flatten();
        let visible = all.filter(|id| !is_there || id.0 < at.order);
        found.assignments.extend(visible);
        let passes_it = |id| {
            let call = self.outline.call(id);
            call.is_some_and(|it| !it.splats.is_empty() || it.named.iter().any(|it| it.0 == name))
        };
        let is_a_metaparameter = METAPARAMETERS.contains(&name)
            && matches!(body.kind, Kind::Class | Kind::Define)
            && !body.bindings.contains_key(name)
            && self.graph.callers(at.body).any(passes_it);
        if body.takes_any || is_a_metaparameter {
            found.passed_to.insert(at.body);
        }
        self.is_assigned(name, at)
    }

    /// Goes through the lambdas round a point, out to the body that they are written in.
    fn nested(&self, name: &str, mut at: Point, is_there: bool, found: &mut Meanings) -> bool {
        loop {
            if self.local(name, at, is_there, found) {
                return true;
            }
            match self.outline[at.body].enclosing {
                Some(body) => at.body = body,
                None => return false,
            }
        }
    }

    /// What a name means in a body that does not assign it.
    fn outside(&self, name: &str, body: BodyId) -> Arc<Meanings> {
        let cache = || self.outer.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (body, name.to_owned());
        if let Some(known) = cache().get(&key) {
            return known.clone();
        }
        let (outline, mut found) = (self.outline, Meanings::default());
        let mut seen = HashSet::new();
        // Each body whose outer scope is wanted, and the node block that it was reached under.
        let mut waiting = vec![(body, None)];
        let (mut is_early, mut is_late) = (false, false);
        while let Some((body, block)) = waiting.pop() {
            if !seen.insert((body, block)) {
                continue;
            }
            let mut starts = Vec::new();
            match (outline[body].kind, &outline[body].parent) {
                (Kind::Top, _) => {
                    found.may_be_unassigned = true;
                    found.unassigned_under.extend(block);
                }
                (Kind::Node, _) => starts.push((BodyId::TOP.end(), Some(body))),
                (Kind::Classifier, _) if outline.node_blocks.is_empty() => {
                    starts.push((BodyId::TOP.end(), None));
                }
                (Kind::Classifier, _) => {
                    starts.extend(outline.node_blocks.iter().map(|it| (it.end(), None)));
                }
                (Kind::Class, Some(parent)) if !outline.named(Kind::Class, parent).is_empty() => {
                    // The parent is still running if it is what declares the child.
                    for &parent in outline.named(Kind::Class, parent) {
                        let starts_it = self.starts_within(body, parent).into_iter();
                        starts.extend(starts_it.chain([parent.end()]).map(|at| (at, None)));
                    }
                }
                (Kind::Ruby, _) => {
                    // A function may use top scope in place of its caller's.
                    if !outline[body].name.contains('/') {
                        starts.push((BodyId::TOP.end(), None));
                    }
                    starts.extend(
                        self.graph
                            .starts(outline, body)
                            .iter()
                            .map(|at| (*at, None)),
                    );
                }
                (kind, parent) => {
                    found.is_unread |= parent.is_some();
                    starts.extend(self.entries(body).into_iter().map(|at| (at, None)));
                    // A template from a file does not see the variables of the lambdas round its call.
                    if kind == Kind::Epp {
                        for (at, _) in starts.clone() {
                            let body = outline.root(at.body);
                            starts.push(match outline[body].kind {
                                Kind::Function | Kind::Epp => (BodyId::TOP.end(), None),
                                _ => (Point { body, ..at }, None),
                            });
                        }
                    }
                    if kind == Kind::Function {
                        starts.push((BodyId::TOP.end(), None));
                    }
                }
            }
            for (at, under) in starts {
                let (root, before) = (outline.root(at.body), found.assignments.len());
                let is_sure = self.nested(name, at, false, &mut found);
                let is_main = matches!(outline[root].kind, Kind::Top | Kind::Node);
                is_early |= is_main && at.order != usize::MAX && (root == BodyId::TOP || !is_sure);
                is_late |= is_main && found.assignments.len() > before && !is_sure;
                is_late |= outline[root].kind == Kind::Node && is_sure;
                if !is_sure {
                    waiting.push((root, under));
                }
            }
        }
        if is_early && is_late {
            found.order_of.insert(body);
        }
        cache().entry(key).or_insert(found.into()).clone()
    }

    /// The points from which a body takes its outer scope. A class does not see the variables of
    /// the class that declares it, but does see those of a function or a template that does.
    fn entries(&self, body: BodyId) -> Vec<Point> {
        let (mut entries, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![body]);
        while let Some(body) = waiting.pop() {
            if !seen.insert(body) {
                continue;
            }
            for at in self.graph.starts(self.outline, body) {
                let root = self.outline.root(at.body);
                match self.outline[root].kind {
                    Kind::Class | Kind::Define | Kind::Ruby => waiting.push(root),
                    _ => entries.push(at),
                }
            }
        }
        entries
    }

    /// The points of one body from which it may start another, directly or not.
    fn starts_within(&self, body: BodyId, within: BodyId) -> Vec<Point> {
        let (mut points, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![body]);
        while let Some(body) = waiting.pop() {
            for at in self.graph.starts(self.outline, body) {
                match self.outline.root(at.body) {
                    root if root == within => points.push(at),
                    root if root != BodyId::CLASSIFIER && seen.insert(root) => waiting.push(root),
                    _ => {}
                }
            }
        }
        points
    }

    /// `$::name` from outside top scope.
    fn top_from(&self, name: &str, body: BodyId, found: &mut Meanings) -> bool {
        let early = match self.outline[BodyId::TOP].bindings.contains_key(name) {
            true => self.starts_within(body, BodyId::TOP),
            false => Vec::new(),
        };
        let is_assigned = |at: &Point| {
            self.is_assigned(
                name,
                Point {
                    body: BodyId::TOP,
                    ..*at
                },
            )
        };
        let is_never_early = early.iter().all(is_assigned);
        if !is_never_early {
            found.order_of.insert(body);
        }
        self.local(name, BodyId::TOP.end(), false, found) && is_never_early
    }

    /// A fact named `class::name` answers until the class itself has assigned the variable.
    fn qualified(&self, class: &str, name: &str, at: Point, found: &mut Meanings) {
        let (outline, root) = (self.outline, self.outline.root(at.body));
        let bodies = outline.named(Kind::Class, class);
        let mut is_sure = self.has_run(class, name, at);
        found.is_unread = bodies.is_empty() && is_sure;
        let mut waiting = bodies.to_vec();
        let mut seen = HashSet::new();
        while let Some(body) = waiting.pop() {
            if !seen.insert(body) {
                continue;
            }
            let here = if body == root {
                Point { body, ..at }
            } else {
                body.end()
            };
            let is_assigned = self.local(name, here, body == root, found);
            is_sure &= is_assigned || !bodies.contains(&body);
            let parent = outline[body].parent.iter().filter(|_| !is_assigned);
            waiting.extend(parent.flat_map(|it| outline.named(Kind::Class, it)));
        }
        found.may_be_unassigned = !is_sure;
    }

    /// Whether a class has surely got past an assignment, on every way to a point.
    fn has_run(&self, class: &str, name: &str, at: Point) -> bool {
        let outline = self.outline;
        let (mut seen, mut waiting) = (HashSet::new(), vec![at]);
        while let Some(at) = waiting.pop() {
            let root = outline.root(at.body);
            let body = &outline[root];
            if body.kind == Kind::Class && body.name == class {
                // In a default, the fact `class::name` still wins over an earlier parameter.
                if at.order < body.start || !self.is_assigned(name, Point { body: root, ..at }) {
                    return false;
                }
                continue;
            }
            if self.declares_before(at, class) {
                // Declaring a class that is still running does nothing.
                let running = outline.named(Kind::Class, class).iter();
                waiting.extend(running.flat_map(|&it| self.starts_within(root, it)));
                continue;
            }
            match body.kind {
                _ if !seen.insert(root) => {}
                Kind::Top => return false,
                Kind::Classifier if !outline.node_blocks.is_empty() => {
                    waiting.extend(outline.node_blocks.iter().map(|it| it.end()));
                }
                Kind::Node | Kind::Classifier => waiting.push(BodyId::TOP.end()),
                _ => waiting.extend(self.graph.starts(outline, root)),
            }
        }
        true
    }

    /// Whether a body has surely declared a class by some point, itself or through other classes.
    fn declares_before(&self, at: Point, class: &str) -> bool {
        let outline = self.outline;
        let (mut seen, mut waiting) = (HashSet::new(), vec![at]);
        while let Some(at) = waiting.pop() {
            let passed = HashSet::<_>::from_iter(outline.conditions(at).map(|(id, _)| id));
            for &id in &outline[outline.root(at.body)].calls {
                let Some(call) = outline.call(id).filter(|it| it.kind == Kind::Class) else {
                    continue;
                };
                let mut conditions = outline.conditions(call.made);
                if call.made.order >= at.order
                    || !conditions.all(|(id, it)| it.is_forced || passed.contains(&id))
                {
                    continue;
                }
                for name in literal_names(outline, id).into_iter().flatten() {
                    let name = crate::compile::canonical(&name);
                    match outline.named(Kind::Class, &name) {
                        _ if name == class => return true,
                        &[only] if seen.insert(only) => waiting.push(only.end()),
                        _ => {}
                    }
                }
            }
        }
        false
    }

    /// The expression behind a term, through variables that have just one assignment.
    pub(in crate::access) fn behind(&self, mut id: TermId) -> TermId {
        for _ in 0..super::super::limits::SEARCH_DEPTH {
            id = match &self.outline[id].op {
                Op::Same(inner) => *inner,
                Op::Read(name, is_top) => {
                    let meanings = self.meanings(name, *is_top, self.outline[id].at);
                    match meanings.only() {
                        Some(assignment) => assignment,
                        None => break,
                    }
                }
                _ => break,
            };
        }
        id
    }
}

impl Meanings {
    /// The one assignment that the name surely stands for.
    pub(in crate::access) fn only(&self) -> Option<TermId> {
        let is_plain = !self.may_be_unassigned && !self.is_unread && self.passed_to.is_empty();
        let first = self.assignments.first().copied();
        first.filter(|_| is_plain && self.assignments.len() == 1)
    }
}

fn merge(found: &mut Meanings, more: &Meanings) {
    found.assignments.extend(&more.assignments);
    found.passed_to.extend(&more.passed_to);
    found.unassigned_under.extend(&more.unassigned_under);
    found.order_of.extend(&more.order_of);
    found.may_be_unassigned |= more.may_be_unassigned;
    found.is_unread |= more.is_unread;
}
