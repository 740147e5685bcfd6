//! The secrets to change after a break-in on one machine.
//!
//! `db1` has `nodes/db1.eyaml` and `common.eyaml` by its certificate. By lying about its role, it
//! also gets `roles/web.eyaml`.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::advice::variables;
use super::data::root_key;
use super::node::Node;
use super::search::{self, Repository};
use super::{Analysis, Exposure, confirm, weakness};
use crate::base::key_path::Segment;
use crate::compile;
use crate::hiera::{Delivered, Hiera, Scope, Session};

#[derive(Debug)]
pub(crate) struct BlastRadius {
    pub(crate) certname: String,
    /// What it gets with no fact of its choosing.
    pub(crate) by_certificate: Vec<Delivered>,
    /// What lying adds, each secret once.
    pub(crate) by_lying: Vec<Exposure>,
    /// Why the lists may be short, a sentence each.
    pub(crate) caveats: Vec<String>,
}

impl BlastRadius {
    /// `known` is what an inventory says of the node. The `given` extensions count before its own.
    pub(crate) fn of(
        analysis: &Analysis,
        certname: &str,
        given: Vec<(String, String)>,
        known: Option<&compile::Node>,
    ) -> Self {
        let mut extensions = known.map(|it| it.extension_texts()).unwrap_or_default();
        extensions.extend(given);
        let node = Node {
            certname: Some(certname.into()),
            extensions,
            facts: known.map(|it| it.facts.clone()).unwrap_or_default(),
            is_settled: true,
        };
        let (repo, hiera) = (analysis.repository(known), analysis.code.hiera);
        let honest = search::reader(&repo, None, Some(&node)).unwrap_or_else(|| node.clone());
        let by_certificate = in_reach(hiera, &repo.compiler.scope(&honest));
        let mut listed = BTreeSet::from_iter(by_certificate.iter().map(|it| it.secret.clone()));
        let mut caveats = caveats(
            &repo,
            &node,
            known.is_some_and(|it| it.other_extensions == compile::Others::Absent),
        );
        let mut by_lying = Vec::new();
        if !hiera.settings.masterless {
            let weaknesses = weakness::all(&repo, search::run(&repo, Some(&node)));
            by_lying = super::merged(&weaknesses);
            by_lying.retain(|it| listed.insert(it.secret.clone()));
            for it in weaknesses
                .iter()
                .filter(|it| it.unproved.iter().any(|it| !listed.contains(it)))
            {
                caveats.extend(match it.level().and_then(|it| hiera.levels.get(it.level)) {
                    Some(level) if it.influence.is_open() => Some(format!(
                        "Level \"{}\" may give it more: no facts were found for some of its files.",
                        level.name
                    )),
                    None if matches!(
                        it.kind,
                        weakness::Kind::Template { .. }
                            | weakness::Kind::FileRead
                            | weakness::Kind::Unread
                    ) =>
                    {
                        Some(format!(
                            "The code at {} may give it more.",
                            it.file.place(it.span.start)
                        ))
                    }
                    _ => None,
                });
            }
        }
        Self {
            certname: certname.into(),
            by_certificate,
            by_lying,
            caveats: caveats.into_iter().collect(),
        }
    }
}

/// The secrets that a node's lookups can deliver, in order.
pub(super) fn in_reach(hiera: &Hiera, scope: &Scope) -> Vec<Delivered> {
    let mut session = Session::new(hiera, scope);
    let levels = hiera.levels.iter().filter(|level| level.decrypts());
    let files = Vec::from_iter(levels.flat_map(|level| session.files(level).unwrap_or_default()));
    let secrets = Vec::from_iter(files.iter().flat_map(|file| file.secrets()));
    let mut given = Vec::new();
    for key in BTreeSet::from_iter(secrets.iter().filter_map(root_key)) {
        if let Ok(Some(found)) = session.lookup(&confirm::written_key(key), None) {
            given.extend(found.secrets);
        }
    }
    given.sort_by(|a, b| a.secret.cmp(&b.secret));
    given.dedup();
    given
}

/// The variables whose values for this node are a guess.
fn caveats(repo: &Repository, node: &Node, has_whole_certificate: bool) -> IndexSet<String> {
    let mut caveats = IndexSet::new();
    let levels = repo.data.hiera.levels.iter().zip(repo.levels);
    for (level, trust) in levels.filter(|(level, _)| level.decrypts()) {
        for (_, variable) in variables(level) {
            let Some(traced) = trust
                .variables
                .iter()
                .find(|it| it.name == variable.written)
            else {
                continue;
            };
            let influence = &traced.influence;
            let extension = match variable.keys.as_slice() {
                [_, Segment::Key(name)] if variable.name == "trusted" => Some(name.as_str()),
                _ => None,
            };
            let is_given = extension.map_or(!node.extensions.is_empty(), |it| {
                node.extensions.contains_key(it)
            });
            let why = match influence.certificate.as_deref() {
                Some("extensions") if !is_given && !has_whole_certificate => {
                    format!(
                        "is taken as absent; give it with --extension {}=VALUE",
                        extension.unwrap_or("NAME")
                    )
                }
                _ if influence.environment => {
                    "is taken as production, though the node can ask for another".into()
                }
                Some("external") => "could not be worked out".into(),
                _ if influence.unknown.is_some() || influence.server.is_some() => {
                    "could not be worked out".into()
                }
                _ => continue,
            };
            caveats.insert(format!(
                "In level \"{}\", %{{{}}} {why}.",
                level.name, variable.written
            ));
        }
    }
    caveats
}
