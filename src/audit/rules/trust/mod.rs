//! The rules that rest on who controls what, and the wording that they share.

pub(super) mod autosign;
pub(super) mod fact_classification;
pub(super) mod fragile_level;
pub(super) mod interpolation_injection;
pub(super) mod path_traversal;
pub(super) mod sensitive_mismatch;
pub(super) mod shared_secret;
pub(super) mod spoofable_level;
pub(super) mod unknown_variable;
pub(super) mod widening_merge;

use indexmap::IndexSet;

use super::Context;
use crate::access::advice::{trusted_twin, uses};
use crate::access::model::reference;
use crate::access::reach::Reach;
use crate::access::{Exposure, Trust};
use crate::audit::Finding;
use crate::base::console::count;
use crate::base::source::Span;
use crate::hiera::{Level, Location, Variable};

/// How many names a note lists before it only counts.
const LISTED: usize = 5;

/// `a, b, c and 4 more`
fn listed(names: impl IntoIterator<Item = impl Into<String>>) -> String {
    let names: IndexSet<String> = names.into_iter().map(Into::into).collect();
    let shown: Vec<_> = names.iter().take(LISTED).map(String::as_str).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn reaches<'c>(
    cx: &'c Context,
    level: &Level,
) -> impl Iterator<Item = &'c Reach<'c>> + Clone + use<'c> {
    let index = level.index;
    cx.analysis
        .reaches
        .iter()
        .filter(move |reach| reach.level.index == index)
}

/// The variables of a location in which the node has a say, each with where it is written.
fn steering_variables<'l>(
    cx: &Context,
    level: &'l Level,
    location: &'l Location,
) -> Vec<(&'l Variable, Span)> {
    let own = location
        .template
        .variables()
        .map(|each| (Some(location), each));
    let shared = level.datadir.template.variables().map(|each| (None, each));
    let steers = |&(within, each): &(_, &Variable)| {
        let influence = cx
            .analysis
            .model
            .influence_on(&reference(level, within, each));
        influence.trust() == Trust::Untrusted
    };
    let steering = own.chain(shared).filter(steers).take(LISTED);
    steering
        .map(|(within, each)| (each, span_of(level, within, each)))
        .collect()
}

/// Where a level writes a variable, as nearly as its quoting lets us tell.
fn span_of(level: &Level, location: Option<&Location>, variable: &Variable) -> Span {
    let exact = uses(level, location, variable).into_iter().next();
    exact
        .or(location.map(|location| location.span))
        .unwrap_or(level.name_span)
}

/// A finding at a location that the node steers. It says how, and shows any assignment.
fn at_location(cx: &Context, level: &Level, location: &Location, message: String) -> Finding {
    let (model, variables) = (&cx.analysis.model, steering_variables(cx, level, location));
    let span = variables.first().map_or(location.span, |(_, span)| *span);
    let mut finding = Finding::at_level(level, span, message);
    for (position, (variable, span)) in variables.into_iter().enumerate() {
        let mut traced = cx.analysis.levels[level.index].variables.iter();
        let traced = traced.find(|each| each.name == variable.written);
        let source = traced.map(|each| each.source.clone()).unwrap_or_default();
        finding = match position {
            0 => finding.label(source),
            _ => finding.related(&level.config.file, span, source),
        };
        if let Some(&place) = model.program.assignments.get(&variable.name) {
            finding = finding.related(model.manifests.file(place), place.span, "assigned here");
        }
    }
    finding
}

/// How to take a level out of the node's hands.
fn key_it_on_the_certificate(cx: &Context, level: &Level) -> String {
    let variables = level
        .locations
        .iter()
        .flat_map(|each| steering_variables(cx, level, each));
    let (mut swaps, mut others) = (Vec::new(), Vec::new());
    for (variable, _) in variables {
        let written = format!("`%{{{}}}`", variable.written);
        match trusted_twin(variable) {
            Some(twin) => swaps.push(format!("`%{{{twin}}}` in place of {written}")),
            None => others.push(written),
        }
    }
    let swaps = (!swaps.is_empty()).then(|| format!("use {}", listed(swaps)));
    let others = (!others.is_empty()).then(|| {
        format!(
            "replace {} by data from the certificate, or keep it to a level that does not decrypt",
            listed(others)
        )
    });
    Vec::from_iter(swaps.into_iter().chain(others)).join("; ")
}

/// Adds what some exposures give away, and the command that replays the plainest of them.
fn with_proof(finding: Finding, exposures: &[&Exposure]) -> Finding {
    let effort = |each: &&&Exposure| (!each.proof.is_any_node(), each.proof.facts.len());
    let Some(first) = exposures.iter().min_by_key(effort) else {
        return finding;
    };
    let name = |each: &&Exposure| {
        let key = each
            .secret
            .key()
            .map(ToString::to_string)
            .unwrap_or_default();
        format!("{key} in {}", each.secret.file.name())
    };
    let names = listed(exposures.iter().take(LISTED).map(name));
    let rest = match exposures.len().saturating_sub(LISTED) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    finding
        .note(format!("exposed: {names}{rest}"))
        .note(format!("replay: {}", first.command()))
}

/// Who can use some proofs: `any node`, unless one needs a certain certificate.
fn liar(exposures: &[&Exposure]) -> &'static str {
    let is_open_to_all = exposures.iter().all(|each| each.proof.is_any_node());
    if is_open_to_all { "any node" } else { "a node" }
}
