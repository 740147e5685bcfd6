//! Which node gets which secret, with honest facts and no key.
//!
//! Each node of the inventory is compiled. If `role::db` includes `profile::db`, whose `$password`
//! is encrypted in `data/roles/db.eyaml` and goes into a file, then `db1` has one [`Grant`]: that
//! secret, `delivered`, with the uses `Class[Profile::Db] password` and `File[/etc/db] content`.
//! Each use is also a [`Flow`], which the audit's rules judge.

mod changes;
mod file_mode;
mod flow;
mod implied;
mod limits;
mod node;
mod report;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;

pub(crate) use self::file_mode::OpenFile;
use self::flow::Flows;
pub(crate) use self::flow::{Flow, Sink};
use self::node::{Gap, Grant, How, NodeGrants, Subject, Use};
pub(crate) use self::report::{Answer, Question};
use super::inventory::Inventory;
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::compile::Code;
use crate::hiera::{Level, SecretRef};
use crate::project::{GapKind, Project};

#[derive(Debug)]
pub(crate) struct Grants {
    origin: Origin,
    /// Sorted by certname.
    nodes: Vec<NodeGrants>,
    /// The secrets that no node is granted.
    unused: Vec<SecretRef>,
    /// Data or code that is absent, and data that is not understood.
    unread: Vec<Diagnostic>,
    /// Every place that a secret reaches on some node, once.
    pub(crate) flows: Vec<Flow>,
}

/// Where the list of nodes comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    Inventory,
    Repository,
}

/// The nodes to compile.
pub(crate) struct Nodes {
    origin: Origin,
    subjects: Vec<Subject>,
}

impl Nodes {
    pub(crate) fn of_inventory(inventory: &Inventory) -> Self {
        Self {
            origin: Origin::Inventory,
            subjects: inventory.nodes().map(Subject::from).collect(),
        }
    }

    /// Those that any of some revisions implies, and those with the certnames that were named.
    pub(crate) fn implied_by(revisions: &[(&Project, &Code)], named: &[String]) -> Self {
        let implied = revisions
            .iter()
            .flat_map(|(project, code)| implied::nodes(project, code, named));
        let by_name = BTreeMap::from_iter(implied.map(|it| (it.name.clone(), it)));
        Self {
            origin: Origin::Repository,
            subjects: by_name.into_values().collect(),
        }
    }
}

/// Nodes that share a role, and the secrets that any of them gets.
#[derive(Debug, Default)]
pub(crate) struct Role {
    pub(crate) label: String,
    pub(crate) nodes: usize,
    pub(crate) delivered: BTreeSet<SecretRef>,
    pub(crate) possible: BTreeSet<SecretRef>,
}

impl Grants {
    pub(crate) fn of(project: &Project, code: &Code, nodes: &Nodes, console: &dyn Console) -> Self {
        Self {
            unread: unread(project),
            ..Self::compiled(project, code, nodes, console)
        }
    }

    /// With nothing yet in `unread`.
    fn compiled(project: &Project, code: &Code, nodes: &Nodes, console: &dyn Console) -> Self {
        let secrets = project.secrets();
        let flows = Flows::default();
        console.start_progress("Compiling", nodes.subjects.len());
        let compile = |subject: &Subject| {
            let catalog = code.compile(&subject.node);
            flows.add(&catalog);
            console.advance(1);
            let node = NodeGrants::of(subject, &catalog);
            ((node, catalog.collectors), catalog.exports)
        };
        let (collecting, exports): (Vec<_>, Vec<_>) =
            nodes.subjects.par_iter().map(compile).unzip();
        let exports = Vec::from_iter(exports.into_iter().flatten());
        let collect = |(mut node, collectors): (NodeGrants, Vec<_>)| {
            node.collect(&collectors, &exports);
            node
        };
        let compiled: Vec<NodeGrants> = collecting.into_par_iter().map(collect).collect();
        console.end_progress();

        let granted = compiled.iter().flat_map(|node| &node.grants);
        let granted = BTreeSet::from_iter(granted.map(|grant| &grant.secret));
        let unused = secrets.iter().filter(|secret| !granted.contains(secret));
        Self {
            origin: nodes.origin,
            unused: unused.cloned().collect(),
            unread: Vec::new(),
            nodes: compiled,
            flows: flows.into_sorted(),
        }
    }

    /// For the audit, which needs each way that a secret goes more than it needs each node.
    pub(crate) fn for_audit(
        project: &Project,
        code: &Code,
        inventory: Option<&Inventory>,
        console: &dyn Console,
    ) -> Self {
        let sample = Nodes {
            origin: Origin::Repository,
            subjects: implied::sample(project, code),
        };
        let Some(inventory) = inventory else {
            return Self::of(project, code, &sample, console);
        };
        let implied = Self::compiled(project, code, &sample, console);
        // A node of the inventory never reaches `fail()`, or it would have no catalog. An implied
        // node, whose facts are unknown, takes both ways of each guard.
        let mut real = Self::of(project, code, &Nodes::of_inventory(inventory), console);
        let is_granted = |flow: &Flow| real.unused.binary_search(&flow.carried.secret).is_err();
        let failures = implied
            .flows
            .into_iter()
            .filter(|flow| flow.is_failure() && is_granted(flow));
        let failures = Vec::from_iter(failures);
        real.flows.extend(failures);
        real
    }

    /// Changes the name of each resource, whose title may hold a password that is in clear.
    pub(crate) fn redact(&mut self, redacted: impl Fn(&str) -> String) {
        let grants = self.nodes.iter_mut().flat_map(|node| &mut node.grants);
        let mut known = HashMap::new();
        for used in grants.flat_map(|grant| &mut grant.uses) {
            let name = known.entry(std::mem::take(&mut used.resource));
            used.resource = name.or_insert_with_key(|name| redacted(name)).clone();
        }
    }

    pub(crate) fn origin(&self) -> Origin {
        self.origin
    }

    /// By `pp_role`. Nodes with none are grouped by their names without the digits.
    pub(crate) fn roles(&self) -> Vec<Role> {
        let mut roles = BTreeMap::<String, Role>::new();
        for node in &self.nodes {
            let label = match (node.extensions.get("pp_role"), self.origin) {
                (Some(role), _) => role.clone(),
                (None, Origin::Repository) if node.certname.contains(['=', '/']) => {
                    node.certname.clone()
                }
                (None, _) => {
                    let host = node.certname.split('.').next().unwrap_or_default();
                    host.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
                        .into()
                }
            };
            let role = roles.entry(label.clone()).or_default();
            role.label = label;
            role.nodes += 1;
            for grant in &node.grants {
                match grant.how {
                    How::Delivered => role.delivered.insert(grant.secret.clone()),
                    How::Possible => role.possible.insert(grant.secret.clone()),
                };
            }
        }
        for role in roles.values_mut() {
            role.possible
                .retain(|secret| !role.delivered.contains(secret));
        }
        roles.into_values().collect()
    }

    /// A sentence on what could not be read, where these are the grants of another revision.
    pub(crate) fn unread_at(&self, revision: &str) -> Option<String> {
        let (first, others) = self.unread.split_first()?;
        let more = match others.len() {
            0 => String::new(),
            more => format!("; and {more} more"),
        };
        Some(format!(
            "Not read at {revision}, so the comparison may be wrong: {}{more}.",
            first.message
        ))
    }

    fn incomplete_nodes(&self) -> usize {
        self.nodes
            .iter()
            .filter(|node| !node.gaps.is_empty())
            .count()
    }
}

fn unread(project: &Project) -> Vec<Diagnostic> {
    let gaps = project.gaps().iter();
    let gaps = gaps.filter(|gap| gap.hides_data() || hides_code(gap));
    let faults = project.read_files().filter_map(|data| {
        let as_json = project.readers(data).all(Level::reads_json);
        let fault = data.file.fault(as_json).filter(|it| it.is_fatal())?;
        Some(Diagnostic::new(match data.file.unreadable() {
            Some(why) => why.into(),
            None => format!("{}: {fault}", data.file.name()),
        }))
    });
    gaps.map(|gap| gap.diagnostic.clone())
        .chain(faults)
        .chain(unfetched_manifests(project))
        .collect()
}

/// Whether the repository's own manifests are missing. A submodule that was not fetched is left
/// out, since it is like any other module that is absent.
pub(crate) fn hides_code(gap: &crate::project::Gap) -> bool {
    gap.affects_code && matches!(gap.kind, GapKind::Sparse | GapKind::Unlisted)
}

/// A partial clone lists a commit's files, and may lack their content.
fn unfetched_manifests(project: &Project) -> Vec<Diagnostic> {
    if project.hiera.checkout.tree().commit().is_none() {
        return Vec::new();
    }
    let files = project.contents().files.iter();
    let manifests = files.filter(|file| file.name().ends_with(".pp"));
    Vec::from_iter(manifests.filter_map(|file| Some(Diagnostic::new(file.unreadable()?))))
}

/// Enough of the nodes that a repository implies to show each way that a secret goes.
pub(super) fn sample_nodes(project: &Project, code: &Code) -> Vec<crate::compile::Node> {
    Vec::from_iter(implied::sample(project, code).into_iter().map(|it| it.node))
}
