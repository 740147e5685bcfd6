//! All of a repository's Puppet code, reduced to the few forms that bear on trust.
//!
//! ```text
//! class db {                            a body
//!   if $facts['primary'] {              a condition on Index(Read(facts), 'primary')
//!     $pw = lookup('db::password')      a binding of `pw` to a Lookup
//!     file { '/db': content => $pw }    a sink: Read(pw) goes into the catalog
//!   }
//! }
//! ```
//!
//! Nothing is evaluated here, and nothing depends on which code a node reaches.

mod builder;
mod calls;
mod definitions;
mod expressions;
mod functions;
pub(super) mod graph;
mod lookups;
mod resources;
mod ruby;
pub(super) mod scopes;
mod sources;
mod templates;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Index;
use std::sync::Arc;

pub(super) use expressions::is_a_data_type;
pub(super) use functions::keeps_its_arguments;

use crate::base::source::Span;
use crate::base::value::Value;
use crate::compile::{Code, Pattern, Place};
use crate::hiera::File;

/// Terms are numbered in the order in which their body would evaluate them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TermId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct BodyId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ConditionId(usize);

/// A moment in a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Point {
    pub(super) body: BodyId,
    /// The terms with a lower number have been evaluated.
    order: usize,
    /// The innermost condition under which it is reached.
    pub(super) condition: Option<ConditionId>,
}

#[derive(Debug)]
pub(super) struct Term {
    pub(super) op: Op,
    pub(super) at: Point,
    source: usize,
    span: Span,
}

#[derive(Debug)]
pub(super) enum Op {
    Known(Value),
    Regex(Pattern),
    Type(String, Vec<TermId>),
    /// A variable, and whether it is written with a leading `::`.
    Read(String, bool),
    /// Another term's value, under this term's conditions.
    Same(TermId),
    /// Whichever of these has its conditions met.
    Either(Vec<TermId>),
    Join(Vec<TermId>),
    Array(Vec<TermId>),
    Hash(Vec<(TermId, TermId)>),
    Index(TermId, TermId),
    /// Any one element of an array, or key or value of a hash.
    Element(TermId),
    Not(TermId),
    And(TermId, TermId),
    Or(TermId, TermId),
    /// `==`, `=~`, or an option of a `case`.
    Matches(TermId, TermId),
    In(TermId, TermId),
    /// Whether a parameter or a lookup has no value, so that its default applies.
    Missing(TermId),
    /// Whether there is any title or element to act on.
    HasAny(TermId),
    /// Whether one of these calls of `return`, `next` or `break` has been made.
    Left(Vec<TermId>),
    /// What a fact may put in the place of a `Read` in ERB.
    Overwritten(ErbRead, TermId),
    /// Any variable in view, for code that works out the name as it runs.
    AnyVariable,
    /// `$1`, and the matches that may have set it.
    Capture(Vec<TermId>, usize),
    /// A function or an operator whose result depends on its arguments alone.
    Pure(String, Vec<TermId>),
    /// Code that is not followed, in words, and all that it was given.
    Opaque(String, Vec<TermId>),
    /// What callers pass for a parameter, by its name and position.
    Argument(String, usize),
    /// A parameter's value, and its type.
    Parameter(TermId, Option<TermId>),
    Lookup(Lookup),
    Call(Call),
    Fail,
}

/// ERB makes an instance variable of each fact, with `_` for any odd character in its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ErbRead {
    /// `@a_b`, which the fact `a-b` sets too, or `@a` where a parent class has made `$a` undef.
    Instance,
    /// `scope['a']`, which reads the fact `__scope__` if that is a hash.
    Scope,
}

#[derive(Debug)]
pub(super) struct Lookup {
    pub(super) key: TermId,
    /// A strategy other than `first`.
    pub(super) merge: Option<String>,
    /// Arguments that can change the answer in ways that are not followed.
    pub(super) extras: Vec<TermId>,
    /// The third argument of `hiera()`, which puts a level on top of a version 3 hierarchy.
    pub(super) extra_level: Option<TermId>,
    /// Puppet makes it for a class's parameter.
    pub(super) is_for_a_parameter: bool,
    /// It is one of the `hiera` functions, which can pass over modules and version 4.
    pub(super) is_legacy: bool,
}

impl Lookup {
    fn of(key: TermId) -> Self {
        Self {
            key,
            merge: None,
            extras: Vec::new(),
            extra_level: None,
            is_for_a_parameter: false,
            is_legacy: false,
        }
    }
}

/// The declaration of a class or a resource, or the call of a function or a template.
#[derive(Debug)]
pub(super) struct Call {
    pub(super) kind: Kind,
    pub(super) name: TermId,
    pub(super) positional: Vec<TermId>,
    pub(super) named: Vec<(String, TermId)>,
    /// Hashes of further named arguments.
    pub(super) splats: Vec<TermId>,
    /// When it is made. Where each branch declares a class, this is the end of the branches.
    pub(super) made: Point,
    /// It only sets attributes of resources that are declared elsewhere.
    pub(super) amends: bool,
    /// It is declared with `@` or `@@`.
    pub(super) is_virtual: bool,
}

/// A parameter of `each` and the like: `|$only|`, or `|$key, $value|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LoopVariable {
    Only,
    Key,
    Value,
}

/// What a sink is to the resource that it belongs to.
#[derive(Debug)]
pub(super) struct Attribute {
    pub(super) declaration: TermId,
    /// `*` for a hash of attributes.
    pub(super) name: String,
    /// It applies only if the resource does not set the attribute itself.
    pub(super) is_default: bool,
}

#[derive(Debug)]
pub(super) struct Condition {
    outer: Option<ConditionId>,
    pub(super) test: TermId,
    pub(super) holds: bool,
    /// The other way ends in `fail`, so every catalog has come this way.
    pub(super) is_forced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Top,
    Node,
    /// Stands for whatever classes a classifier adds once the node block has run.
    Classifier,
    Class,
    Define,
    Function,
    Epp,
    /// An ERB template or a Ruby function, which sees its caller's variables.
    Ruby,
    Lambda,
}

#[derive(Debug)]
pub(super) struct Body {
    pub(super) kind: Kind,
    pub(super) name: String,
    /// For a lambda, the body that it is written in.
    enclosing: Option<BodyId>,
    /// The class that it inherits from.
    parent: Option<String>,
    /// The names and patterns of a node block.
    pub(super) node_names: Vec<TermId>,
    bindings: HashMap<String, Vec<TermId>>,
    /// For each variable, the stretches of the body over which it is surely assigned.
    assigned: HashMap<String, Vec<(usize, usize)>>,
    /// The moment at which its parameters have their values.
    start: usize,
    /// The first moment at which it may have returned.
    first_exit: usize,
    /// For a lambda, the tests that may end its loop early.
    stops: Vec<TermId>,
    /// An EPP template with no list of parameters takes any.
    takes_any: bool,
    pub(super) result: Option<TermId>,
    pub(super) is_installed: bool,
    /// The terms written in it, those of its lambdas included.
    pub(super) calls: Vec<TermId>,
    pub(super) lookups: Vec<TermId>,
    /// Values that may end up in the catalog, or in an error that the node is sent.
    pub(super) sinks: Vec<TermId>,
    pub(super) failures: Vec<TermId>,
    /// What those failures tell the node.
    pub(super) messages: Vec<TermId>,
    /// The computed source text of each `inline_epp` and `inline_template`.
    pub(super) template_sources: Vec<TermId>,
    /// The paths of the files that it reads on the server.
    pub(super) file_paths: Vec<TermId>,
    /// Its reads of the server's environment variables.
    pub(super) environment_reads: Vec<TermId>,
}

/// A manifest or a template that could not be read.
#[derive(Debug)]
pub(crate) struct Unreadable {
    pub(crate) place: Place,
    pub(crate) reason: String,
    pub(crate) is_main: bool,
}

#[derive(Debug, Default)]
pub(super) struct Outline {
    terms: Vec<Term>,
    bodies: Vec<Body>,
    conditions: Vec<Condition>,
    /// Each file, and whether it is the repository's own.
    pub(super) sources: Vec<(Arc<File>, bool)>,
    pub(super) unreadable: Vec<Unreadable>,
    /// Every definition of a name, since a stale copy may be the one that Puppet loads.
    named: HashMap<(Kind, String), Vec<BodyId>>,
    pub(super) type_aliases: HashMap<String, Vec<TermId>>,
    /// Each class parameter, by the key that fills it.
    pub(super) class_parameters: Vec<(String, TermId)>,
    /// What each `realize` and collector asks for.
    pub(super) collectors: Vec<TermId>,
    /// The collectors among those that test an attribute or a tag.
    pub(super) queries: Vec<TermId>,
    /// The words in those queries, among which are the attributes that they test.
    pub(super) queried: HashSet<String>,
    /// The matches at top scope, in node blocks and in classes, whose captures other code may see.
    outer_matches: Vec<TermId>,
    /// The `Element` terms that a loop binds.
    pub(super) loop_variables: HashMap<TermId, LoopVariable>,
    /// The `HasAny` terms that start a loop, and not a declaration.
    pub(super) loops: HashSet<TermId>,
    /// Tags that the resources within a class or a defined type inherit.
    pub(super) tags: Vec<TermId>,
    /// Tests for a `break` outside any lambda, which ends whichever loop called its function.
    stray_stops: Vec<TermId>,
    /// By sink.
    pub(super) attributes: BTreeMap<TermId, Attribute>,
    /// Each override, with the titles or the query that say what it applies to.
    pub(super) overrides: Vec<(TermId, Vec<TermId>)>,
    /// The bodies that bind each name.
    binders: HashMap<String, Vec<BodyId>>,
    pub(super) node_blocks: Vec<BodyId>,
    /// The keys that some call asks to have merged, with the strategy.
    pub(super) merges: HashMap<String, String>,
    /// The modules that the Puppetfile names and that are not here.
    missing_modules: HashSet<String>,
    /// The repository's Ruby that may set a variable of its caller's, or end its loop.
    pub(super) steering_ruby: Vec<TermId>,
    /// Some code takes a value out of a Sensitive.
    pub(super) unwraps: bool,
}

impl BodyId {
    pub(super) const TOP: Self = Self(0);
    pub(super) const CLASSIFIER: Self = Self(1);

    pub(super) fn end(self) -> Point {
        Point {
            body: self,
            order: usize::MAX,
            condition: None,
        }
    }
}

impl Outline {
    pub(super) fn of(code: &Code) -> Self {
        sources::outline(code)
    }

    pub(super) fn bodies(&self) -> impl Iterator<Item = BodyId> + use<> {
        (0..self.bodies.len()).map(BodyId)
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter()
    }

    pub(super) fn named(&self, kind: Kind, name: &str) -> &[BodyId] {
        let found = self.named.get(&(kind, name.to_owned()));
        found.map_or(&[], Vec::as_slice)
    }

    /// A body, and then each one that it is written in.
    fn outward(&self, body: BodyId) -> impl Iterator<Item = BodyId> {
        std::iter::successors(Some(body), |&body| self[body].enclosing)
    }

    /// The class, defined type, function or template that a body is or is written in.
    pub(super) fn root(&self, body: BodyId) -> BodyId {
        let outward = self.outward(body);
        outward.last().unwrap_or(body)
    }

    /// From the innermost outwards.
    pub(super) fn conditions(&self, at: Point) -> impl Iterator<Item = (ConditionId, &Condition)> {
        let get = |id: ConditionId| Some((id, self.conditions.get(id.0)?));
        std::iter::successors(at.condition.and_then(get), move |(_, it)| get(it.outer?))
    }

    /// The tests that may end a loop round a point before it has gone through every element.
    pub(super) fn stops(&self, at: Point) -> impl Iterator<Item = TermId> {
        let outward = self.outward(at.body);
        let in_a_lambda = self[at.body].kind == Kind::Lambda;
        let stray = self.stray_stops.iter().filter(move |_| in_a_lambda);
        outward
            .flat_map(|body| &self[body].stops)
            .chain(stray)
            .copied()
    }

    /// The matches whose captures a body sees from outside: the main manifest's, and its parents'.
    pub(super) fn outer_matches(&self, body: BodyId) -> impl Iterator<Item = TermId> {
        let (mut parents, mut waiting) = (HashSet::new(), vec![self.root(body)]);
        while let Some(child) = waiting.pop() {
            let named = self[child]
                .parent
                .iter()
                .flat_map(|it| self.named(Kind::Class, it));
            waiting.extend(named.filter(|&&it| parents.insert(it)));
        }
        self.outer_matches.iter().copied().filter(move |&id| {
            let root = self.root(self[id].at.body);
            self[root].kind != Kind::Class || parents.contains(&root)
        })
    }

    /// A key's module, if the Puppetfile names it and it is not here.
    pub(super) fn missing_module<'k>(&self, key: &'k str) -> Option<&'k str> {
        let module = key.split_once("::").map_or("", |it| it.0);
        self.missing_modules.contains(module).then_some(module)
    }

    /// Whether some class inherits from a body.
    pub(super) fn is_a_parent(&self, body: BodyId) -> bool {
        let mut parents = self.bodies.iter().filter_map(|it| it.parent.as_ref());
        self[body].kind == Kind::Class && parents.any(|it| *it == self[body].name)
    }

    /// Whether a class or a defined type is in a file that Puppet does not load for its name.
    pub(super) fn is_misplaced(&self, name: &str) -> bool {
        let (module, rest) = name.split_once("::").unwrap_or((name, "init"));
        let path = format!("{module}/manifests/{}.pp", rest.replace("::", "/"));
        let bodies = [Kind::Class, Kind::Define].map(|kind| self.named(kind, name));
        let mut places =
            (bodies.into_iter().flatten()).filter_map(|&it| self.place(self[it].result?));
        places
            .any(|it| !it.file.name().ends_with(&path) && !it.file.name().starts_with("manifests/"))
    }

    pub(super) fn place(&self, id: TermId) -> Option<Place> {
        let (file, is_own) = self.sources.get(self[id].source)?.clone();
        let span = self[id].span;
        Some(Place { file, span, is_own })
    }

    pub(super) fn known(&self, id: TermId) -> Option<&Value> {
        match &self[id].op {
            Op::Known(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn text(&self, id: TermId) -> Option<&str> {
        self.known(id)?.as_str()
    }

    /// Whether a hash's keys are all written out, and none twice.
    pub(super) fn has_distinct_keys(&self, pairs: &[(TermId, TermId)]) -> bool {
        let keys = pairs.iter().filter_map(|(key, _)| self.known(*key));
        HashSet::<_>::from_iter(keys).len() == pairs.len()
    }

    pub(super) fn call(&self, id: TermId) -> Option<&Call> {
        match &self[id].op {
            Op::Call(call) => Some(call),
            _ => None,
        }
    }

    pub(super) fn lookup(&self, id: TermId) -> Option<&Lookup> {
        match &self[id].op {
            Op::Lookup(lookup) => Some(lookup),
            _ => None,
        }
    }

    /// Whether the repository's own code reads the certificate, outside the names of node blocks.
    pub(super) fn reads_trusted(&self) -> bool {
        let reads = self.terms.iter().filter(|term| {
            matches!(&term.op, Op::Read(name, _) if name == "trusted")
                && !self[term.at.body].is_installed
        });
        reads.count() > self.node_blocks.len()
    }

    /// The terms that are written at a place.
    pub(super) fn written_at(&self, place: &Place) -> impl Iterator<Item = TermId> {
        let source = self
            .sources
            .iter()
            .position(|(file, _)| *file == place.file);
        let is_there =
            move |term: &Term| Some(term.source) == source && term.span.start == place.span.start;
        let terms = self.terms.iter().enumerate();
        terms
            .filter(move |(_, term)| is_there(term))
            .map(|(id, _)| TermId(id))
    }

    pub(super) fn has_classes(&self) -> bool {
        (self.bodies.iter()).any(|it| it.kind == Kind::Class && !it.is_installed)
    }

    /// The assignments that a body has made by a point, and those that it can reach by name.
    pub(super) fn assigned_by(&self, at: Point) -> Vec<TermId> {
        let outward = self.outward(at.body);
        // An installed module is taken not to read the variables of the repository's classes.
        let is_shared = |body: &BodyId| match self[*body].kind {
            Kind::Top | Kind::Node => true,
            Kind::Class => !self[*body].is_installed && !self[at.body].is_installed,
            _ => false,
        };
        let bodies = outward.chain(self.bodies().filter(is_shared));
        let all = bodies.flat_map(|body| self[body].bindings.values().flatten());
        let is_made =
            |id: &&TermId| id.0 < at.order || self.root(at.body) != self.root(self[**id].at.body);
        std::collections::BTreeSet::from_iter(all.filter(is_made).copied())
            .into_iter()
            .collect()
    }

    /// Whether any code binds a variable, or may do so.
    pub(super) fn binds(&self, name: &str) -> bool {
        name.contains("::") || self.binders.contains_key(name) || self.binders.contains_key("*")
    }

    /// Whether an assignment stands for each entry of a computed hash that a template is passed.
    pub(super) fn binds_any_name(&self, id: TermId) -> bool {
        let all = self[self[id].at.body].bindings.get("*");
        all.is_some_and(|it| it.contains(&id))
    }

    /// Whether a variable may differ from one lookup to the next on the same node.
    pub(super) fn varies_by_scope(&self, name: &str) -> bool {
        let is_local = |body: &BodyId| !matches!(self[*body].kind, Kind::Top | Kind::Node);
        let mut binders = self.binders.get(name).into_iter().flatten();
        ["module_name", "caller_module_name", "title", "name"].contains(&name)
            || name.starts_with("calling_")
            || binders.any(is_local)
    }

    /// The assignments that a class or the like has made itself by a point.
    pub(super) fn own_assignments(&self, at: Point) -> impl Iterator<Item = TermId> {
        let outward = self.outward(at.body);
        let all = outward.flat_map(|body| self[body].bindings.values().flatten());
        all.copied().filter(move |id| id.0 < at.order)
    }

    /// Every assignment of a variable, in any scope.
    pub(super) fn assignments(&self, name: &str) -> impl Iterator<Item = TermId> {
        let binders = self.binders.get(name).into_iter().flatten();
        binders
            .filter_map(move |&body| self[body].bindings.get(name))
            .flatten()
            .copied()
    }

    /// Where the main manifest first assigns a variable, or else any other code of the repository.
    pub(super) fn assignment(&self, name: &str) -> Option<TermId> {
        let (bodies, name) = match name.rsplit_once("::") {
            Some((class, name)) => (self.named(Kind::Class, class), name),
            None => (self.binders.get(name)?.as_slice(), name),
        };
        let mut own = bodies.iter().filter(|&&body| !self[body].is_installed);
        own.find_map(|&body| self[body].bindings.get(name)?.first().copied())
    }
}

// Ids are made only by this module, each for an entry that it has just added.
impl Index<TermId> for Outline {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.0]
    }
}

impl Index<BodyId> for Outline {
    type Output = Body;

    fn index(&self, id: BodyId) -> &Body {
        &self.bodies[id.0]
    }
}
