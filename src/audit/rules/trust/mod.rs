//! The rules that rest on who controls what, and the wording that they share.

pub(super) mod autosign;
pub(super) mod fact_classification;
pub(super) mod fragile_level;
pub(super) mod interpolation_injection;
pub(super) mod legacy_fact;
pub(super) mod path_traversal;
pub(super) mod sensitive_mismatch;
pub(super) mod shared_secret;
pub(super) mod spoofable_level;
pub(super) mod template_injection;
pub(super) mod undecided_level;
pub(super) mod unknown_variable;
pub(super) mod widening_merge;

use std::collections::HashSet;

use indexmap::IndexSet;

use super::Context;
use crate::access::advice::{trusted_equivalent, uses};
use crate::access::weakness::{SteeredLevel, Weakness};
use crate::access::{Exposure, Trust};
use crate::audit::Finding;
use crate::base::console::count;
use crate::base::printable::first_few;
use crate::base::source::Span;
use crate::hiera::{Level, Location, SecretRef, Variable, Version};

/// How many of a location's variables a finding points at.
const MOST_VARIABLES: usize = 5;

/// `a, b, c and 4 more`, with each name once.
fn listed(names: impl IntoIterator<Item = impl Into<String>>) -> String {
    first_few(IndexSet::<String>::from_iter(names.into_iter().map(Into::into)).into_iter())
}

/// At most one finding for each line of a hierarchy. In version 3 a line is one level for each
/// backend, and the one that decrypts is asked first.
fn for_each_level(cx: &Context, mut find: impl FnMut(&Level) -> Option<Finding>) -> Vec<Finding> {
    if cx.repo.settings().masterless {
        return Vec::new();
    }
    let mut levels = Vec::from_iter(&cx.repo.hiera.levels);
    levels.sort_by_key(|level| !level.decrypts());
    let (mut findings, mut seen) = (Vec::new(), HashSet::new());
    for level in levels {
        let line = (&level.config.file, level.name_span);
        if !seen.contains(&line)
            && let Some(finding) = find(level)
        {
            seen.insert(line);
            findings.push(finding);
        }
    }
    findings
}

/// Each of a level's locations that the node may steer.
fn steered<'c>(
    cx: &'c Context,
    level: &'c Level,
) -> impl Iterator<Item = (&'c Weakness, &'c SteeredLevel, &'c Location)> + Clone {
    cx.analysis.weaknesses.iter().filter_map(|weakness| {
        let steered = weakness.level().filter(|it| it.level == level.index)?;
        Some((weakness, steered, level.locations.get(steered.location)?))
    })
}

/// The secrets in a level's range that were proved nowhere.
fn unproved_in<'c>(cx: &'c Context, level: &'c Level) -> impl Iterator<Item = SecretRef> {
    steered(cx, level).flat_map(|(it, ..)| it.unproved.iter().cloned())
}

/// Some of a level's exposures, and the first location that has one.
fn exposures_of<'c>(
    cx: &'c Context,
    level: &'c Level,
    keep: impl Fn(&Exposure) -> bool,
) -> Option<(&'c Weakness, &'c Location, Vec<&'c Exposure>)> {
    let mut all = steered(cx, level);
    let exposures = all.clone().flat_map(|(it, ..)| &it.exposures);
    let (weakness, _, location) = all.find(|(it, ..)| it.exposures.iter().any(&keep))?;
    Some((
        weakness,
        location,
        exposures.filter(|it| keep(it)).collect(),
    ))
}

/// The variables of a location in which the node may have a say, each with where it is written.
fn steering_variables<'l>(
    cx: &Context,
    level: &'l Level,
    location: &'l Location,
) -> Vec<(&'l Variable, Span)> {
    let own = location.template.variables().map(|it| (Some(location), it));
    let shared = level.datadir.template.variables().map(|it| (None, it));
    let steers = |&(_, variable): &(_, &Variable)| {
        let traced = cx.analysis.levels[level.index].of(variable);
        traced.is_some_and(|it| it.trust > Trust::Trusted)
    };
    let steering = own.chain(shared).filter(steers).take(MOST_VARIABLES);
    steering
        .map(|(within, it)| (it, span_of(level, within, it)))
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
    let variables = steering_variables(cx, level, location);
    let span = variables.first().map_or(location.span, |(_, span)| *span);
    let mut finding = Finding::at_level(level, span, message);
    for (position, (variable, span)) in variables.into_iter().enumerate() {
        let Some(traced) = cx.analysis.levels[level.index].of(variable) else {
            continue;
        };
        finding = match position {
            0 => finding.label(&traced.source),
            _ => finding.related(&level.config.file, span, &traced.source),
        };
        if let Some(place) = &traced.assignment {
            finding = finding.related(&place.file, place.span, "assigned here");
        }
    }
    finding
}

/// A finding about a level's exposures, with the fix. If the weakness is not in hiera.yaml, it is
/// the third argument of a `hiera()` call, which adds a level.
fn at_weakness(
    cx: &Context,
    level: &Level,
    location: &Location,
    weakness: &Weakness,
    message: String,
) -> Finding {
    let finding = at_location(cx, level, location, message).undecided(unproved_in(cx, level));
    if weakness.file == level.config.file {
        return finding.help(key_it_on_the_certificate(cx, level));
    }
    let label = format!("{} names a level of its own here", weakness.cause);
    let finding = finding.related(&weakness.file, weakness.span, label);
    finding.help("drop the third argument of `hiera()`, or build it from `$trusted`")
}

/// The fix for a steered level, such as "use `%{trusted.certname}` in place of `%{::fqdn}`".
fn key_it_on_the_certificate(cx: &Context, level: &Level) -> String {
    let locations = level.locations.iter();
    let variables = locations.flat_map(|it| steering_variables(cx, level, it));
    let (mut swaps, mut others) = (Vec::new(), Vec::new());
    for (variable, _) in variables {
        let written = format!("`%{{{}}}`", variable.written);
        match trusted_equivalent(variable) {
            Some(trusted) => swaps.push(format!("`%{{{trusted}}}` in place of {written}")),
            None => others.push(written),
        }
    }
    let otherwise = match level.config.version {
        _ if !level.decrypts() => "",
        Version::V3 => ", or move to version 5, where a level need not decrypt",
        _ => ", or keep it to a level that does not decrypt",
    };
    let swaps = (!swaps.is_empty()).then(|| format!("use {}", listed(swaps)));
    let others = (!others.is_empty()).then(|| {
        format!(
            "replace {} by data from the certificate{otherwise}",
            listed(others)
        )
    });
    Vec::from_iter(swaps.into_iter().chain(others)).join("; ")
}

/// Adds what some exposures give away, and the command that replays the plainest of them.
fn with_proof(cx: &Context, finding: Finding, exposures: &[&Exposure]) -> Finding {
    let effort = |it: &&&Exposure| (it.status, !it.proof.is_any_node(), it.proof.facts.len());
    let Some(first) = exposures.iter().min_by_key(effort) else {
        return finding;
    };
    let name = |it: &&Exposure| {
        let key = it.secret.key_text();
        format!("{key} in {}", it.secret.file.name())
    };
    let names = first_few(exposures.iter().map(name));
    finding
        .note(format!("exposed: {names}"))
        .replay(cx.analysis.replay(first))
        .exposes(exposures.iter().map(|it| it.secret.clone()))
}

/// Who can use some proofs: `any node`, unless one needs a certain certificate.
fn liar(exposures: &[&Exposure]) -> &'static str {
    let is_open_to_all = exposures.iter().all(|each| each.proof.is_any_node());
    if is_open_to_all { "any node" } else { "a node" }
}
