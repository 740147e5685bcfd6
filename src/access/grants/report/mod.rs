//! The answer of `eyaml access`, narrowed to the question and rendered.

mod audience;
mod csv;
mod groups;
mod json;
mod markdown;
mod text;

use std::collections::BTreeSet;

use super::changes::{self, Change, Direction};
use super::{Grant, Grants, How, Origin};
use crate::base::console::count;
use crate::base::diagnostic::Diagnostic;
use crate::base::nearest::nearest;
use crate::hiera::SecretRef;

/// With neither a key nor a node, it asks for everything.
#[derive(Debug, Default)]
pub(crate) struct Question {
    pub(crate) key: Option<String>,
    pub(crate) nodes: Vec<String>,
}

pub(crate) struct Answer {
    question: Question,
    grants: Grants,
    comparison: Option<Comparison>,
}

struct Comparison {
    revision: String,
    changes: Vec<Change>,
    /// Nodes that the base revision leaves in doubt.
    incomplete: usize,
    /// A sentence on what could not be read there.
    unread: Option<String>,
}

impl Answer {
    /// `base` is a revision's name, and what nodes got there.
    pub(crate) fn new(
        question: Question,
        mut grants: Grants,
        mut base: Option<(String, Grants)>,
    ) -> Result<Self, Diagnostic> {
        let mut sides = Vec::from_iter(base.as_mut().map(|(_, grants)| grants));
        sides.push(&mut grants);
        if let Some(key) = &question.key {
            narrow_to_key(&mut sides, key)?;
        }
        if !question.nodes.is_empty() {
            for side in sides {
                side.nodes
                    .retain(|node| question.nodes.contains(&node.certname));
            }
        }
        let comparison = base.map(|(revision, base)| Comparison {
            unread: base.unread_at(&revision),
            revision,
            changes: changes::between(&base, &grants),
            incomplete: base.incomplete_nodes(),
        });
        Ok(Self {
            question,
            grants,
            comparison,
        })
    }

    pub(crate) fn has_gains(&self) -> bool {
        let mut changes = self.comparison.iter().flat_map(|it| &it.changes);
        changes.any(|change| change.direction == Direction::Gained)
    }

    /// Whether a file of either revision was not read, so that a check can't pass. Code that could
    /// not be evaluated does not count, since all that it might deliver is among the grants.
    pub(crate) fn is_in_doubt(&self) -> bool {
        !self.grants.unread.is_empty() || self.unread_in_base().is_some()
    }

    fn unread_in_base(&self) -> Option<&str> {
        self.comparison.as_ref()?.unread.as_deref()
    }

    /// `width` is in columns, and the text has colours.
    pub(crate) fn text(&self, width: Option<usize>) -> String {
        text::render(self, width)
    }

    pub(crate) fn markdown(&self) -> String {
        markdown::render(self)
    }

    pub(crate) fn json(&self) -> impl serde::Serialize {
        json::of(self)
    }

    pub(crate) fn csv(&self) -> Result<Vec<u8>, Diagnostic> {
        csv::render(self).map_err(|error| Diagnostic::new(format!("cannot write CSV: {error}")))
    }

    /// The first sentence of a report.
    fn headline(&self) -> String {
        let Some(Comparison {
            revision, changes, ..
        }) = &self.comparison
        else {
            return self.totals();
        };
        let moved = |direction, verb: &str| {
            let changes = changes.iter().filter(|it| it.direction == direction);
            let nodes = BTreeSet::from_iter(changes.clone().map(|it| &it.node)).len();
            let secrets = BTreeSet::from_iter(changes.map(|it| &it.secret)).len();
            match nodes {
                0 => format!("no node {verb}s a secret"),
                1 => format!("1 node {verb}s {}", count(secrets, "secret")),
                _ => format!("{nodes} nodes {verb} {}", count(secrets, "secret")),
            }
        };
        let (gained, lost) = (
            moved(Direction::Gained, "gain"),
            moved(Direction::Lost, "lose"),
        );
        format!("Against {revision}, {gained}, and {lost}.")
    }

    fn totals(&self) -> String {
        let secrets = |how| {
            let grants = self.grants.nodes.iter().flat_map(|node| &node.grants);
            BTreeSet::from_iter(grants.filter(|it| it.how == how).map(|it| &it.secret))
        };
        let delivered = secrets(How::Delivered);
        let possible = secrets(How::Possible).difference(&delivered).count();
        let mut sentence = format!(
            "{}: {} delivered",
            count(self.grants.nodes.len(), "node"),
            count(delivered.len(), "secret")
        );
        if possible > 0 {
            sentence += &format!(", {possible} more possible");
        }
        if self.question.nodes.is_empty() {
            sentence += &format!(", {} unused", self.grants.unused.len());
        }
        sentence + "."
    }

    /// What the reader must know before relying on the answer, a sentence each.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.grants.origin == Origin::Repository {
            caveats.push(
                "There is no inventory, so these are the nodes that the repository implies, and \
                 their facts are unknown. Give --inventory for real ones."
                    .to_owned(),
            );
        }
        let incomplete = self.comparison.as_ref().map_or(0, |it| it.incomplete);
        let incomplete = incomplete.max(self.grants.incomplete_nodes());
        if incomplete > 0 {
            caveats.push(format!(
                "The answer is not complete for {}: some code could not be evaluated.",
                count(incomplete, "node")
            ));
        }
        for unread in &self.grants.unread {
            caveats.push(format!("Not read: {}.", unread.message));
        }
        caveats.extend(self.unread_in_base().map(String::from));
        caveats
    }
}

/// Keeps the secrets at or under a key, and those that reach the class parameter of that name,
/// as one does through an alias.
fn narrow_to_key(sides: &mut [&mut Grants], key: &str) -> Result<(), Diagnostic> {
    let is_named = |secret: &SecretRef| {
        let own = secret.key_text();
        own.strip_prefix(key)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let is_passed = |grant: &&Grant| {
        let Some((class, parameter)) = key.rsplit_once("::") else {
            return false;
        };
        let resource = format!("Class[{class}]");
        let mut uses = grant.uses.iter();
        uses.any(|it| *it.parameter == *parameter && it.resource.eq_ignore_ascii_case(&resource))
    };
    let mut wanted = BTreeSet::new();
    let mut all_keys = BTreeSet::new();
    for side in sides.iter() {
        let grants = side.nodes.iter().flat_map(|node| &node.grants);
        let secrets = BTreeSet::from_iter(grants.clone().map(|it| &it.secret).chain(&side.unused));
        all_keys.extend(secrets.iter().map(|secret| secret.key_text()));
        let named = secrets.into_iter().filter(|secret| is_named(secret));
        let matching = named.chain(grants.filter(is_passed).map(|it| &it.secret));
        wanted.extend(matching.map(identity));
    }
    if wanted.is_empty() {
        let error = Diagnostic::new(format!("no secret has the key {key}"));
        return Err(match nearest(key, &all_keys, usize::MAX) {
            Some(nearest) => error.help(format!("the nearest is {nearest}")),
            None => error,
        });
    }
    for side in sides {
        side.unused
            .retain(|secret| wanted.contains(&identity(secret)));
        for node in &mut side.nodes {
            node.grants
                .retain(|grant| wanted.contains(&identity(&grant.secret)));
        }
    }
    Ok(())
}

fn identity(secret: &SecretRef) -> (String, String) {
    (secret.file.name().to_owned(), secret.key_text())
}
