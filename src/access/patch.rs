//! A diff that moves decrypting levels and data values from facts to the certificate.
//!
//! `nodes/%{::fqdn}.eyaml` becomes `nodes/%{trusted.certname}.eyaml`, and every other byte stays.
//! The result is audited in turn, so that the user sees what it closes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::Analysis;
use super::advice::{trusted_equivalent, uses, variables};
use super::data::Interpolation;
use super::weakness::Kind as WeaknessKind;
use crate::base::console::count;
use crate::base::source::{Source, Span};
use crate::hiera::{File, Level, LocationKind, Placement, Variable, Version};
use crate::yaml::{Document, Entry, Kind, NodeId};

#[derive(Debug, Default)]
pub(crate) struct Patch {
    /// A unified diff that `git apply` takes at the repository's root. It may be empty.
    pub(crate) diff: String,
    /// What must be true before the diff is deployed, a sentence each.
    pub(crate) preconditions: Vec<String>,
    /// What the diff leaves to do by hand, a sentence each.
    pub(crate) manual: Vec<String>,
    /// The exposures before and after, in a sentence. Empty if the diff is.
    pub(crate) outcome: String,
}

type Edits = Vec<(Span, String)>;

/// A patch in the making.
#[derive(Default)]
struct Draft {
    edits: BTreeMap<Arc<File>, BTreeMap<Span, String>>,
    preconditions: BTreeSet<String>,
    manual: Vec<String>,
}

impl Patch {
    pub(crate) fn of(analysis: &Analysis) -> Self {
        let (project, mut draft) = (analysis.data.project, Draft::default());
        let levels = project.hiera.levels.iter();
        for level in levels.filter(|it| it.decrypts() && !project.settings().masterless) {
            draft.mend_level(analysis, level);
        }
        for weakness in &analysis.weaknesses {
            if let WeaknessKind::Interpolation {
                values,
                can_fetch_any: true,
            } = &weakness.kind
            {
                draft.mend_values(values);
            }
        }
        let mut patch = Self {
            preconditions: draft.preconditions.into_iter().collect(),
            manual: draft.manual,
            ..Self::default()
        };
        let mut edited = HashMap::new();
        for (file, edits) in draft.edits.into_iter().filter(|(_, it)| !it.is_empty()) {
            let text = |source: &Source| String::from_utf8_lossy(source.bytes()).into_owned();
            let (before, after) = (text(file.source()), text(&file.source().splice(edits)));
            let [old, new] = ["a", "b"].map(|side| format!("{side}/{}", file.name()));
            let diff = similar::TextDiff::from_lines(&before, &after);
            patch.diff += &diff.unified_diff().header(&old, &new).to_string();
            edited.insert(file.path().to_owned(), after.into_bytes());
        }
        if !patch.preconditions.is_empty() {
            patch.preconditions.push(
                "Certificates are not signed blindly: with `autosign = true` or a wildcard in \
                 autosign.conf, a node can ask for any name or extension."
                    .into(),
            );
        }
        if !edited.is_empty() {
            patch.outcome = outcome(
                analysis,
                &Analysis::of(&project.edited(edited), analysis.proofs),
            );
        }
        patch
    }
}

fn outcome(before: &Analysis, after: &Analysis) -> String {
    let exposed =
        |it: &Analysis| HashSet::<_>::from_iter(it.exposures.iter().map(|it| &it.secret)).len();
    let rest = match after.undecided.len() {
        0 => String::new(),
        open => format!(", with {} still undecided", count(open, "question")),
    };
    let (before, after) = (count(exposed(before), "secret"), exposed(after));
    format!("Exposed before this diff: {before}. After it: {after}{rest}.")
}

impl Draft {
    /// Keeps facts from steering a level. Notes what that needs, and what it leaves.
    fn mend_level(&mut self, analysis: &Analysis, level: &Level) {
        let (mut edits, mut needs, mut left) = (Edits::new(), Vec::new(), BTreeSet::new());
        let trust = &analysis.levels[level.index];
        for (location, variable) in variables(level) {
            if trust
                .of(variable)
                .is_none_or(|it| it.influence.fact.is_none())
            {
                continue;
            }
            // An extension holds one text, so it cannot be the list of `mapped_paths`.
            let is_mapped = level.locations.iter().any(|it| {
                matches!(&it.kind, LocationKind::Mapped { source, item, .. } if source == variable || *item == variable.name)
            });
            let equivalent = trusted_equivalent(variable).filter(|_| !is_mapped);
            match (equivalent, uses(level, location, variable)) {
                (Some(trusted), spans) if !spans.is_empty() => {
                    edits.extend(spans.into_iter().map(|it| (it, format!("%{{{trusted}}}"))));
                    needs.push(precondition(variable, &trusted));
                }
                _ => drop(left.insert(format!("%{{{}}}", variable.written))),
            }
        }
        // A level that holds no secret has no need of a key, and without one it is harmless.
        if !left.is_empty()
            && needs_no_key(analysis, level)
            && let Some(plain) = as_plain_yaml(level)
        {
            (edits, needs) = (plain, Vec::new());
        } else if !left.is_empty() {
            let (name, left) = (&level.name, Vec::from_iter(left).join(", "));
            self.manual.push(format!(
                "Level \"{name}\": move the paths with {left} to a level that does not decrypt, \
                 and any secrets in their files to a level keyed on the certificate."
            ));
        }
        self.preconditions.extend(needs);
        self.edits
            .entry(level.config.file.clone())
            .or_default()
            .extend(edits);
    }

    /// Mends the uses of one variable in data, if it is a name that every certificate holds, as
    /// `fqdn` is. An extension may be missing, and would silently change the value.
    fn mend_values(&mut self, values: &[Interpolation]) {
        let mut left = BTreeSet::new();
        for value in values {
            let is_a_name =
                |it: &String| !it.contains("extensions") && !value.is_a_class_variable();
            match (
                trusted_equivalent(&value.variable).filter(is_a_name),
                value.spans(),
            ) {
                (Some(trusted), spans) if !spans.is_empty() => {
                    let edits = self.edits.entry(value.file.clone()).or_default();
                    edits.extend(spans.into_iter().map(|it| (it, format!("%{{{trusted}}}"))));
                    self.preconditions
                        .insert(precondition(&value.variable, &trusted));
                }
                _ => drop(left.insert(&value.variable.written)),
            }
        }
        let advice = |written| {
            format!("Take %{{{written}}} out of the data, and add it in a manifest instead.")
        };
        self.manual.extend(left.into_iter().map(advice));
    }
}

/// Whether all of a level's data was read, and none of it is encrypted.
fn needs_no_key(analysis: &Analysis, level: &Level) -> bool {
    let project = analysis.data.project;
    let is_unread = |file: Arc<File>| file.data().fault.is_some();
    level.datadir.placement == Placement::Inside
        && project.hiera.has_datadir(level)
        && !level
            .locations
            .iter()
            .any(|it| it.written.starts_with('/') || it.written.contains(".."))
        && !project.gaps().iter().any(|gap| gap.hides_data())
        && !project.hiera.files_of(level).into_iter().any(is_unread)
        && !analysis.holds_secrets(level)
}

fn precondition(variable: &Variable, trusted: &str) -> String {
    let written = &variable.written;
    match trusted.strip_prefix("trusted.extensions.") {
        Some(extension) => format!(
            "Every node's certificate has {extension}, with the value that %{{{written}}} has \
             today. Set it under extension_requests in csr_attributes.yaml, and reissue the \
             certificates that lack it."
        ),
        None => format!(
            "For every node, %{{{trusted}}} equals what %{{{written}}} is today, in lower case."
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

/// The entries of a level's own hash, if that is in block style.
fn own_pairs<'d>(document: &'d Document, level: &Level) -> Option<&'d [Entry]> {
    let mut maps = document.nodes().filter_map(|(_, node)| match &node.kind {
        Kind::Map { pairs, flow: false } if pairs.len() > 1 => Some(pairs.as_slice()),
        _ => None,
    });
    let names_it = |pair: &Entry| document.node(pair.value).span == level.name_span;
    maps.find(|pairs| pairs.iter().any(names_it))
}
