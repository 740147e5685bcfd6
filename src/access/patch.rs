//! A diff that moves decrypting levels from facts to the certificate, keeping every other byte.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Analysis;
use super::advice::{trusted_twin, uses};
use super::model::{reference, variables};
use crate::base::source::{Source, Span};
use crate::compile::trace::scope::Step;
use crate::hiera::{File, Level, Variable, Version};
use crate::yaml::{Document, Entry, Kind, NodeId};

#[derive(Debug, Default)]
pub(crate) struct Patch {
    /// A unified diff that `git apply` takes at the repository's root. It may be empty.
    pub(crate) diff: String,
    /// What must be true before the diff is deployed, a sentence each.
    pub(crate) preconditions: Vec<String>,
    /// What the diff leaves to do by hand, a sentence each.
    pub(crate) manual: Vec<String>,
}

type Edits = Vec<(Span, String)>;

impl Analysis<'_> {
    pub(crate) fn patch(&self) -> Patch {
        let mut patch = Patch::default();
        let mut by_file = BTreeMap::<&Arc<File>, BTreeMap<Span, String>>::new();
        let mut preconditions = BTreeSet::new();
        for level in self
            .model
            .hiera
            .levels
            .iter()
            .filter(|level| level.decrypts())
        {
            let edits = self.edits(level, &mut preconditions, &mut patch.manual);
            by_file.entry(&level.config.file).or_default().extend(edits);
        }
        patch
            .manual
            .extend(self.injections.iter().filter_map(|injection| {
                let variable = &injection.carriers.first()?.variable.written;
                Some(format!(
                    "Take %{{{variable}}} out of the data: see interpolation-injection."
                ))
            }));
        for (file, edits) in by_file {
            let text = |source: &Source| String::from_utf8_lossy(source.bytes()).into_owned();
            let (before, after) = (text(file.source()), text(&file.source().splice(edits)));
            let names = ["a", "b"].map(|side| format!("{side}/{}", file.name()));
            let diff = similar::TextDiff::from_lines(&before, &after);
            patch.diff += &diff.unified_diff().header(&names[0], &names[1]).to_string();
        }
        patch.preconditions = preconditions.into_iter().collect();
        if !patch.preconditions.is_empty() {
            patch.preconditions.push(
                "Certificates are not signed blindly: with `autosign = true` or a wildcard in \
                 autosign.conf, a node can ask for any name or extension."
                    .into(),
            );
        }
        patch
    }

    /// The edits that keep facts from steering a level. Notes what they need, and what they leave.
    fn edits(
        &self,
        level: &Level,
        preconditions: &mut BTreeSet<String>,
        manual: &mut Vec<String>,
    ) -> Edits {
        let (mut edits, mut needs, mut left) = (Edits::new(), Vec::new(), BTreeSet::new());
        for (location, variable) in variables(level) {
            let reference = reference(level, location, variable);
            if self.model.influence_on(&reference).fact.is_none() {
                continue;
            }
            // An extension holds one text, so it cannot be the list of `mapped_paths`.
            let twin =
                trusted_twin(variable).filter(|_| !reference.steps.contains(&Step::Elements));
            match (twin, uses(level, location, variable)) {
                (Some(twin), spans) if !spans.is_empty() => {
                    edits.extend(spans.into_iter().map(|span| (span, format!("%{{{twin}}}"))));
                    needs.push(precondition(variable, &twin));
                }
                _ => drop(left.insert(format!("%{{{}}}", variable.written))),
            }
        }
        if !left.is_empty() {
            // A level that holds no secret has no need of a key, and without one it is harmless.
            let holds_secrets = self.model.holds_secrets(level);
            if let Some(edits) = as_plain_yaml(level).filter(|_| !holds_secrets) {
                return edits;
            }
            let (name, left) = (&level.name, Vec::from_iter(left).join(", "));
            manual.push(format!(
                "Level \"{name}\": move the paths with {left} to a level that does not decrypt, \
                 and any secrets in their files to a level keyed on the certificate."
            ));
        }
        preconditions.extend(needs);
        edits
    }
}

fn precondition(variable: &Variable, twin: &str) -> String {
    let written = &variable.written;
    match twin.strip_prefix("trusted.extensions.") {
        Some(extension) => format!(
            "Every node's certificate has {extension}, with the value that %{{{written}}} has \
             today. Set it under extension_requests in csr_attributes.yaml, and reissue the \
             certificates that lack it."
        ),
        None => format!(
            "For every node, %{{{twin}}} equals what %{{{written}}} is today, in lower case."
        ),
    }
}

/// The edits that give a version 5 level `yaml_data`, where it is written plainly enough.
fn as_plain_yaml(level: &Level) -> Option<Edits> {
    let (source, data) = (level.config.file.source(), level.config.file.data());
    let document = data
        .document()
        .filter(|_| level.config.version == Version::V5)?;
    let pairs = own_pairs(document, level)?;
    let pair = |name| {
        pairs
            .iter()
            .find(|pair| document.text(pair.key) == Some(name))
    };
    let span = |id: NodeId| document.node(id).span;
    let whole = |pair: &Entry| Span::new(span(pair.key).start, span(pair.value).end);
    let defaults = data.keys.get("defaults");
    let inherits_options = defaults.is_some_and(|all| document.get(all.value, "options").is_some());
    // Other levels may refer to an anchor here.
    let has_anchor = |pair: &&Entry| source.slice(whole(pair)).contains(&b'&');
    if pair("<<").is_some()
        || [pair("options"), pair("lookup_key")]
            .iter()
            .flatten()
            .any(has_anchor)
    {
        return None;
    }

    let (mut edits, mut added) = (Edits::new(), Vec::new());
    match pair("lookup_key") {
        Some(function) => edits.push((whole(function), "data_hash: yaml_data".into())),
        None => added.push("data_hash: yaml_data"),
    }
    match pair("options") {
        Some(options) => edits.push((whole(options), "options: {}".into())),
        None => added.extend(inherits_options.then_some("options: {}")),
    }
    let last_key = span(pairs.last()?.key).start;
    let indent = " ".repeat(source.position(last_key).column - 1);
    let lines = added
        .iter()
        .map(|line| format!("{indent}{line}{}", source.newline()));
    let line_start = source.line_span(last_key).start;
    edits.push((Span::new(line_start, line_start), lines.collect()));
    Some(edits)
}

fn own_pairs<'d>(document: &'d Document, level: &Level) -> Option<&'d [Entry]> {
    let mut maps = document.nodes().filter_map(|(_, node)| match &node.kind {
        Kind::Map { pairs, flow: false } if pairs.len() > 1 => Some(pairs.as_slice()),
        _ => None,
    });
    let names_it = |pair: &Entry| document.node(pair.value).span == level.name_span;
    maps.find(|pairs| pairs.iter().any(names_it))
}
