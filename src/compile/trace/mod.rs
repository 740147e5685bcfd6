//! Turns a repository's Puppet code into terms: what each variable is, as a function of a
//! node's facts and certificate, wherever a lookup can happen.

mod branches;
pub(crate) mod builtin;
mod calls;
pub(crate) mod claims;
mod classes;
mod declarations;
pub(crate) mod evaluate;
pub(crate) mod lookup_scope;
pub(crate) mod manifests;
pub(crate) mod operation;
pub(crate) mod pattern;
pub(crate) mod references;
pub(crate) mod scope;
pub(crate) mod term;
mod tracer;
mod variables;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use indexmap::{IndexMap, IndexSet};

pub(crate) use self::branches::as_type;
pub(crate) use self::classes::bound_names;
use self::manifests::Manifests;
use self::pattern::Pattern;
use self::scope::{Reference, Scope, ScopeId};
use self::term::{Term, TermId, Terms};
use self::tracer::Tracer;
use crate::base::source::Span;

/// A span in one of the [`Manifests`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub(crate) file: usize,
    pub(crate) span: Span,
}

/// A point at which the code makes Puppet consult Hiera.
#[derive(Debug)]
pub(crate) struct Site {
    pub(crate) request: Request,
    /// Whether the code gets here.
    pub(crate) guard: TermId,
    pub(crate) scope: ScopeId,
    pub(crate) place: Place,
    pub(crate) in_class: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Request {
    Key(TermId),
    /// The parameters and lookups of the classes with these names.
    Classes(TermId),
    /// The parameters of a class whose body is traced, and so has sites of its own.
    Parameters(TermId),
}

/// The top scope, or one node block.
#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) sites: Vec<Site>,
    /// Compilation fails if any of these holds.
    pub(crate) failures: Vec<TermId>,
    /// The scope once the block has run, which a classifier's classes see.
    pub(crate) end: ScopeId,
}

#[derive(Debug, Default)]
pub(crate) struct Nodes {
    pub(crate) blocks: Vec<Block>,
    pub(crate) by_name: IndexMap<String, usize>,
    pub(crate) by_pattern: Vec<(Pattern, usize)>,
    /// Each replay asks again, mostly about one name, and there can be hundreds of patterns.
    matched: Mutex<HashMap<String, Option<usize>>>,
}

impl Nodes {
    /// The block that Puppet runs for a certname.
    pub(crate) fn matching(&self, certname: &str) -> Option<usize> {
        let mut matched = self.matched.lock().unwrap_or_else(PoisonError::into_inner);
        *matched
            .entry(certname.to_owned())
            .or_insert_with(|| self.find(certname))
    }

    fn find(&self, certname: &str) -> Option<usize> {
        let by_pattern = || {
            let mut patterns = self.by_pattern.iter();
            let found = patterns.find(|(pattern, _)| pattern.is_match(certname) == Some(true));
            found.map(|(_, block)| block)
        };
        let by_name = self.by_name.get(&certname.to_lowercase());
        let block = by_name.or_else(by_pattern).or(self.by_name.get("default"));
        block.copied()
    }
}

#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) terms: Terms,
    pub(crate) top: Block,
    pub(crate) nodes: Nodes,
    /// The names that the top scope always assigns. Sending such a fact fails the compilation.
    pub(crate) barred_facts: HashSet<String>,
    /// Where each name is first assigned outside a lambda or function.
    pub(crate) assignments: HashMap<String, Place>,
    /// What each reference is while no code has assigned it.
    unassigned: IndexMap<Reference, TermId>,
    scopes: IndexSet<Scope>,
}

impl Program {
    /// Traces `references` through the main manifest. `given` are a classifier's variables.
    /// A main manifest that takes too much work is marked as unreadable.
    pub(crate) fn trace(
        manifests: &mut Manifests,
        references: &[Reference],
        given: &HashMap<String, Term>,
    ) -> Self {
        let attempt =
            |manifests: &Manifests| Tracer::new(manifests, references, given).into_program();
        let (program, is_complete) = attempt(manifests);
        if is_complete {
            return program;
        }
        manifests.give_up_main();
        attempt(manifests).0
    }

    /// What a traced reference is in a scope.
    pub(crate) fn term(&self, scope: ScopeId, reference: &Reference) -> TermId {
        let Some((position, _, &unassigned)) = self.unassigned.get_full(reference) else {
            return TermId::UNDEF;
        };
        let assigned = self.scopes[scope.0].get(&position);
        assigned.copied().unwrap_or(unassigned)
    }

    /// What a traced reference is while no code has assigned it.
    pub(crate) fn unassigned(&self, reference: &Reference) -> TermId {
        self.unassigned
            .get(reference)
            .copied()
            .unwrap_or(TermId::UNDEF)
    }

    /// The whole variables that code has assigned in a scope.
    pub(crate) fn assigned(&self, scope: ScopeId) -> impl Iterator<Item = (&Reference, TermId)> {
        let entries = self.scopes[scope.0].iter();
        entries
            .filter_map(|(&position, &term)| Some((self.unassigned.get_index(position)?.0, term)))
            .filter(|(reference, _)| reference.steps.is_empty())
    }

    /// The top scope, then the node block that runs for a certname.
    pub(crate) fn blocks_for(&self, certname: &str) -> impl Iterator<Item = &Block> + Clone {
        let node = self.nodes.matching(certname);
        std::iter::once(&self.top).chain(node.map(|index| &self.nodes.blocks[index]))
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block> {
        std::iter::once(&self.top).chain(&self.nodes.blocks)
    }
}
