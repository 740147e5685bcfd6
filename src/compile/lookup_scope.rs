//! The variables with which a node's code looks a key up, for `eyaml lookup`.
//!
//! With the level `zones/%{zone}.yaml` and `class db { $zone = 'pci'  lookup('k') }`, the scope
//! for `k` has that `$zone`. Classes are entered only if the lookup reads a variable that one
//! could set, since that takes far longer than the lookup itself.

use super::catalog::{Catalog, Cause, Extent, Failure, Scope};
use super::code::Code;
use super::node::{Node, Options, Others};
use super::origin::Certainty;
use crate::base::diagnostic::Diagnostic;
use crate::base::key_path::Segment;
use crate::base::value::{Map, Value};
use crate::hiera::{self, Hiera, Merge, Session, Variable};

pub(crate) struct LookupScope<'n> {
    node: &'n Node,
    scope: Scope,
    /// Those that hold whichever variables are read.
    warnings: Vec<Diagnostic>,
}

impl<'n> LookupScope<'n> {
    /// `root` is the top-level part of `key`.
    pub(crate) fn of(
        hiera: &Hiera,
        node: &'n Node,
        key: &str,
        root: &str,
        merge: Option<&Merge>,
    ) -> Self {
        let code = Code::new(hiera);
        let compile = |main_only| {
            let options = Options {
                scope_of: Some(root.into()),
                main_only,
                ..Options::default()
            };
            Self::from_catalog(&code, node, root, code.compile_with(node, &options))
        };
        let (shallow, declares) = compile(true);
        if !declares {
            return shallow;
        }
        let mut session = Session::strict(hiera, shallow.scope(), &|_| Ok(None));
        let _ = session.lookup(key, merge);
        let is_settled = |variable: &Variable| match variable.name.as_str() {
            "facts" | "trusted" | "server_facts" => true,
            name => {
                variable.top_scope && !name.contains("::") && shallow.unknown(variable).is_none()
            }
        };
        if session.variables_read().all(is_settled) {
            drop(session);
            return shallow;
        }
        compile(false).0
    }

    /// Also tells whether the code declares a class or another resource.
    fn from_catalog(code: &Code, node: &'n Node, root: &str, mut catalog: Catalog) -> (Self, bool) {
        let scope = catalog.scope.take().unwrap_or_else(|| Scope {
            known: hiera::Scope::new(&node.certname),
            unknown: Vec::new(),
        });
        let unread = code
            .main()
            .iter()
            .filter_map(|manifest| manifest.error.as_ref());
        let mut warnings = Vec::from_iter(
            unread.map(|(place, why)| Diagnostic::new(format!("{place} was not read: {why}"))),
        );
        let is_main = |failure: &Failure| {
            code.main()
                .iter()
                .any(|it| it.place.file == failure.place.file)
        };
        let mut failures = catalog
            .failures
            .iter()
            .filter(|it| it.certainty == Certainty::Sure);
        warnings.extend(failures.find_map(|failure| no_catalog(failure, is_main(failure), &scope)));

        let mut asks = catalog.lookups.iter().filter(|it| {
            it.key
                .as_str()
                .is_some_and(|key| key.split('.').next() == Some(root))
        });
        if let Some(first) = asks.next()
            && let Some(other) = asks.find(|it| {
                it.variables != first.variables && it.found != first.found && it.key == first.key
            })
        {
            let gets = if first.certainty == Certainty::Sure {
                "gets"
            } else {
                "may get"
            };
            let (first, other) = (first.at.place(), other.at.place());
            warnings.push(Diagnostic::new(format!("this is the value that {first} {gets}; {other} asks with other variables, and gets another")));
        }
        if catalog.is_cut_short {
            warnings.push(Diagnostic::new(
                "evaluating the code passes a limit, so its variables may be missing",
            ));
        }
        let declares = !catalog.resources.is_empty()
            || catalog.gaps.iter().any(|gap| gap.extent == Extent::Catalog);
        (
            Self {
                node,
                scope,
                warnings,
            },
            declares,
        )
    }

    pub(crate) fn scope(&self) -> &hiera::Scope {
        &self.scope.known
    }

    /// Why the answer may not be the real one, given the variables that the lookup read.
    pub(crate) fn warnings<'v>(&self, read: impl Iterator<Item = &'v Variable>) -> Vec<Diagnostic> {
        let doubts = read.filter_map(|variable| match self.unknown(variable) {
            Some((name, place)) => Some(
                Diagnostic::new(format!("cannot work out ${name}, which {place} assigns"))
                    .help("to try a value, send a fact of that name"),
            ),
            None => self.not_in_inventory(variable),
        });
        let doubts = indexmap::IndexSet::<_>::from_iter(doubts);
        doubts
            .into_iter()
            .chain(self.warnings.iter().cloned())
            .collect()
    }

    fn unknown(&self, variable: &Variable) -> Option<&(String, super::Place)> {
        let is_hidden = !variable.top_scope
            && self
                .scope
                .known
                .local
                .contains_key(&Value::from(variable.name.as_str()));
        self.scope
            .unknown
            .iter()
            .rfind(|(name, _)| *name == variable.name && !is_hidden)
    }

    fn not_in_inventory(&self, variable: &Variable) -> Option<Diagnostic> {
        let lacks = |given: &Map, others, name: Option<&Segment>| {
            others == Others::Unknown && name.is_none_or(|it| !given.contains_key(&it.to_value()))
        };
        let (node, keys) = (self.node, &variable.keys);
        let (what, flag) = match variable.name.as_str() {
            "facts" if lacks(&node.facts, node.other_facts, keys.first()) => ("facts", "--facts"),
            "trusted"
                if keys.first() == Some(&Segment::Key("extensions".into()))
                    && lacks(&node.extensions, node.other_extensions, keys.get(1)) =>
            {
                ("certificate", "--extension")
            }
            _ => return None,
        };
        let message = format!(
            "the inventory lacks this node's {what}, so `{}` is empty",
            variable.written
        );
        Some(Diagnostic::new(message).help(format!("add an inventory that has it, or use {flag}")))
    }
}

/// What to say of a failure. A lookup is often tried with few facts, so most that are due to a
/// class's needs are no news.
fn no_catalog(failure: &Failure, is_in_main: bool, scope: &Scope) -> Option<Diagnostic> {
    let message = match &failure.cause {
        // Such a fact is how the user tries a value for that variable.
        Cause::Clash(name) if scope.unknown.iter().any(|(unknown, _)| unknown == name) => {
            return None;
        }
        Cause::Clash(name) if scope.known.top.contains_key(&Value::from(name.as_str())) => {
            format!(
                "the main manifest assigns ${name}, so a node that sends that fact would get no catalog"
            )
        }
        Cause::NoNodeBlock => {
            "no node block matches this certname, so it would get no catalog".into()
        }
        Cause::AbsentFact => return None,
        Cause::Fail | Cause::Type | Cause::Clash(_) | Cause::NotFound | Cause::Other
            if is_in_main =>
        {
            format!(
                "the main manifest fails for this node, so it would get no catalog: {}: {}",
                failure.place, failure.reason
            )
        }
        Cause::Fail | Cause::Type if !failure.facts.is_empty() => {
            format!(
                "with these facts the node would get no catalog: {}: {}",
                failure.place, failure.reason
            )
        }
        _ => return None,
    };
    Some(Diagnostic::new(message))
}
