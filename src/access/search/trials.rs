//! Compiles the nodes that the search proposes, and mends them until they get a catalog.
//!
//! `{"role": "db"}` fails if site.pp reads `$facts['os']['family']`, so an ordinary `os` is added.
//! If it then fails at `unless $facts['rack'] == 'a1' { fail() }`, that fact is added too.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::goal::Goal;
use super::planner::{Planner, few};
use super::route::Route;
use super::{Repository, conditions};
use crate::access::confirm::{Holdings, Obtained, Outcome};
use crate::access::limits;
use crate::access::node::{Node, OTHER, as_keys};
use crate::access::outline::{BodyId, Op};

use crate::base::value::Value;
use crate::compile::{Cause, Failure, Place};

/// A proof is for any node only if it also works under a name that sites do use.
const USUAL_NAME: &str = "web1.example.com";

type Certificate = (Option<String>, BTreeMap<String, String>);

pub(super) struct Trials<'t> {
    pub(super) repo: &'t Repository<'t>,
    /// The node of `--node`. With none, the search may choose the certificate too.
    given: Option<&'t Node>,
    starts: OnceLock<Vec<Node>>,
    honest: Mutex<HashMap<Certificate, Arc<Vec<Holdings>>>>,
    names_matter: OnceLock<bool>,
}

/// Why a node proves nothing.
#[derive(Clone, Debug)]
pub(in crate::access) enum Obstacle {
    /// A check here could not be computed.
    Check(Place),
    /// Each node that was tried fails, the last of them here.
    Failure(Place),
    /// An ordinary node has the secret without lying.
    NoGain,
    /// The level may have another key pair than the one that the secret is for.
    Keys,
}

impl<'t> Trials<'t> {
    pub(super) fn new(repo: &'t Repository<'t>, given: Option<&'t Node>) -> Self {
        Self {
            repo,
            given,
            starts: OnceLock::new(),
            honest: Mutex::default(),
            names_matter: OnceLock::new(),
        }
    }

    /// The same certificate, with the facts that it would send if it were honest.
    pub(super) fn usual(&self, node: &Node) -> Node {
        let real = self.given.filter(|it| !it.facts.is_empty());
        node.sending(real.map_or_else(|| node.ordinary_facts(), |it| it.facts.clone()))
    }

    /// The nodes that lies are added to: one that could be any node, then a few that compile only
    /// with a certain name or extension.
    pub(super) fn starts(&self) -> &[Node] {
        self.starts.get_or_init(|| {
            let blank = self
                .given
                .map_or_else(Node::default, |it| it.sending(Default::default()));
            let planner = Planner::new(self.repo);
            let blocks = planner.outline.node_blocks.iter().take(8);
            let mut others = Vec::from_iter(
                blocks.flat_map(|&it| conditions::enter_block(&planner, it, &blank)),
            );
            let first = self.mended(blank.clone(), &[]);
            if first.is_err() {
                others.extend(self.certified(&planner, &blank));
            }
            others.retain(|it| *it != blank);
            let others = others
                .into_iter()
                .take(24)
                .filter_map(|it| self.mended(it, &[]).ok());
            let mut starts =
                Vec::from_iter(first.ok().into_iter().chain(others.take(3)).map(|it| it.0));
            // A blank node that fails may yet compile once its lie opens a file with what it lacks.
            if !starts.iter().any(Node::is_any_node) && !starts.contains(&blank) {
                starts.insert(0, blank);
            }
            starts
        })
    }

    /// Nodes whose certificate alone opens some data file. A node may need a role, or a file of its
    /// own, to get a catalog at all.
    fn certified(&self, planner: &Planner, blank: &Node) -> Vec<Node> {
        let (data, mut nodes) = (self.repo.data, Vec::new());
        for (id, file) in data.files.iter().enumerate().take(64) {
            let follow = |route: Route| {
                let opening = route.direct(&file.names).into_iter().next()?;
                route
                    .follow(planner, &opening, BodyId::CLASSIFIER.end(), blank)
                    .pop()
            };
            let routes = Route::of_levels(self.repo, data.readers(id).take(1), blank);
            nodes.extend(routes.filter_map(follow).filter(|it| it.facts.is_empty()));
        }
        nodes
    }

    /// Compiles a node, with whatever further facts it needs for that.
    pub(super) fn mended(
        &self,
        mut node: Node,
        probes: &[&str],
    ) -> Result<(Node, Vec<Obtained>), Obstacle> {
        let mut repairs = 0;
        loop {
            let failure = match self
                .repo
                .compiler
                .confirm(&node, probes, &self.repo.ordinary)
            {
                Outcome::Proved(obtained) => return Ok((node, obtained)),
                Outcome::Undecided(place) => return Err(Obstacle::Check(place)),
                Outcome::Refuted(failure) => failure,
            };
            // An ordinary fact is no guess, so any number of those may be added.
            if let Some(filled) = self.filled(&node, &failure) {
                node = filled;
                continue;
            }
            repairs += 1;
            let mut all = self
                .repairs(&node, &failure)
                .into_iter()
                .filter(|_| repairs <= limits::REPAIRS);
            node = all.next().ok_or(Obstacle::Failure(failure.place))?;
        }
    }

    /// Adds the ordinary facts that a failure turns on, if the node lacks any.
    fn filled(&self, node: &Node, failure: &Failure) -> Option<Node> {
        let (usual, mut filled) = (self.usual(node), node.clone());
        for used in failure.facts.iter() {
            let keys = as_keys(used.fact.segments());
            if *filled.fact(&keys) == Value::Null && *usual.fact(&keys) != Value::Null {
                filled = filled.with_fact(&keys, usual.fact(&keys).clone())?;
            }
        }
        let is_larger = filled.facts_json().to_string().len() > node.facts_json().to_string().len();
        is_larger.then_some(filled)
    }

    /// Changes that may get a node past a failure. Those that keep its facts come first.
    fn repairs(&self, node: &Node, failure: &Failure) -> Vec<Node> {
        let planner = Planner::new(self.repo);
        let outline = planner.outline;
        let mut found = Vec::new();
        for id in outline.written_at(&failure.place) {
            found.extend(match &outline[id].op {
                Op::Fail => conditions::avoid(&planner, outline[id].at, node),
                Op::Parameter(value, Some(declared)) => {
                    let wants = conditions::wants(&planner, *declared, true, node).into_iter();
                    few(wants.flat_map(|it| planner.wish(*value, &it.into(), node)))
                }
                Op::Call(call) => {
                    let targets = self.repo.scopes.graph.targets(id).iter();
                    few(targets.flat_map(|&it| {
                        planner.wish(call.name, &Goal::text(&outline[it].name), node)
                    }))
                }
                _ => Vec::new(),
            });
        }
        if failure.cause == Cause::NoNodeBlock {
            let blocks = outline.node_blocks.iter().take(limits::ALTERNATIVES);
            found.extend(blocks.flat_map(|&it| conditions::enter_block(&planner, it, node)));
        }
        for used in failure.facts.iter() {
            let keys = as_keys(used.fact.segments());
            let values = match node.fact(&keys) {
                Value::Null => vec![OTHER.into()],
                Value::String(text) if failure.cause != Cause::Fail && &**text == OTHER => {
                    vec![Value::Map(Default::default())]
                }
                _ => Vec::new(),
            };
            found.extend(
                values
                    .into_iter()
                    .filter_map(|it| node.with_fact(&keys, it)),
            );
        }
        found.retain(|it| it != node);
        found.sort_by_key(|it| {
            let changed = node
                .facts
                .iter()
                .filter(|(name, value)| it.facts.get(*name) != Some(value));
            (changed.count(), it.extensions != node.extensions)
        });
        found
    }

    /// What a node's certificate gets it with honest facts. Where the code needs a fact of the
    /// site's own, there is one answer for each of a few values.
    pub(super) fn honest(&self, node: &Node) -> Arc<Vec<Holdings>> {
        let known = || self.honest.lock().unwrap_or_else(PoisonError::into_inner);
        let certificate = (node.certname.clone(), node.extensions.clone());
        if let Some(holdings) = known().get(&certificate) {
            return holdings.clone();
        }
        let usual = self.usual(node);
        let mut nodes = match self.repo.compiler.confirm(&usual, &[], &usual) {
            Outcome::Refuted(failure) => {
                let repaired = self.repairs(&usual, &failure).into_iter();
                repaired
                    .filter_map(|it| Some(self.mended(it, &[]).ok()?.0))
                    .collect()
            }
            _ => Vec::new(),
        };
        if nodes.is_empty() {
            nodes.push(usual);
        }
        let holdings = Vec::from_iter(nodes.iter().map(|it| self.repo.compiler.holdings(it)));
        known()
            .entry(certificate)
            .or_insert(holdings.into())
            .clone()
    }

    /// A proof with no certname claims to work for any node. If it does not work under a second
    /// name, this pins it to the one that it was compiled with.
    pub(super) fn named(
        &self,
        node: Node,
        probes: &[&str],
        works: impl Fn(&[Obtained]) -> bool,
    ) -> Node {
        let names_matter = || {
            let (outline, mut files) = (self.repo.scopes.outline, self.repo.data.files.iter());
            let host = USUAL_NAME.split('.').next().unwrap_or_default();
            let code = self.repo.compiler.code;
            let block = |name| code.node_block(name).map(Arc::as_ptr);
            block(USUAL_NAME) != block(node.name())
                || outline.reads_trusted()
                || files.any(|it| it.file.name().contains(host))
        };
        if node.certname.is_some() || !*self.names_matter.get_or_init(names_matter) {
            return node;
        }
        let renamed = |name: &str| Node {
            certname: Some(name.into()),
            ..node.clone()
        };
        match self
            .repo
            .compiler
            .confirm(&renamed(USUAL_NAME), probes, &self.repo.ordinary)
        {
            Outcome::Proved(obtained) if works(&obtained) => node,
            _ => renamed(node.name()),
        }
    }
}
