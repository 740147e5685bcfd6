//! A level whose files hold secrets is keyed on something that the node controls.

use super::{
    at_location, at_weakness, count, exposures_of, for_each_level, key_it_on_the_certificate, liar,
    listed, steered, unproved_in, with_proof,
};
use crate::access::Via;
use crate::audit::clear_text::{self, Kind};
use crate::audit::rules::Context;
use crate::audit::{Finding, Severity};
use crate::hiera::{Backend, Level, Placement};

/// The functions and backends that fetch secrets from a store of their own.
const SECRET_STORES: [&str; 8] = [
    "vault", "secret", "ssm", "sops", "gpg", "kms", "crypt", "pass",
];

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    for_each_level(cx, |level| finding(cx, level))
}

pub(super) fn finding(cx: &Context, level: &Level) -> Option<Finding> {
    proved(cx, level)
        .or_else(|| by_environment(cx, level))
        .or_else(|| in_clear(cx, level))
        .or_else(|| kept_elsewhere(cx, level))
}

fn proved(cx: &Context, level: &Level) -> Option<Finding> {
    let (weakness, location, exposures) = exposures_of(cx, level, |it| it.via != Via::Traversal)?;
    let (liar, secrets) = (liar(&exposures), count(exposures.len(), "secret"));
    let message = format!(
        "{liar} can lie to level \"{}\" and obtain {secrets}",
        level.name
    );
    let finding = at_weakness(cx, level, location, weakness, message);
    Some(with_proof(cx, finding, &exposures))
}

fn by_environment(cx: &Context, level: &Level) -> Option<Finding> {
    let (weakness, _, location) =
        steered(cx, level).find(|(it, ..)| !it.influence.is_open() && !it.unproved.is_empty())?;
    let message = format!(
        "a node can ask for any environment, and so for its secrets in level \"{}\"",
        level.name
    );
    let files = listed(weakness.unproved.iter().map(|it| it.file.name()));
    let finding = at_location(cx, level, location, message)
        .note(format!("it holds secrets in {files}"))
        .concerns(weakness.unproved.iter().cloned())
        .undecided(unproved_in(cx, level));
    Some(finding.help(weakness.undecided(&level.name)?.help))
}

/// A password in clear is given away by any steered level that names its file, decrypting or not.
fn in_clear(cx: &Context, level: &Level) -> Option<Finding> {
    let is_real =
        |it: &clear_text::ClearValue| !it.guess.is_placeholder && it.guess.kind != Kind::SlowHash;
    let mut by_facts = steered(cx, level).filter(|(it, ..)| it.influence.fact.is_some());
    let (location, files) = by_facts.find_map(|(_, steered, location)| {
        let files = cx
            .analysis
            .files_opened(steered)
            .filter(|(_, is_named)| *is_named);
        let files = files.filter(|(file, _)| !cx.analysis.is_read_by_all(file, None));
        let files =
            Vec::from_iter(files.filter(|(file, _)| clear_text::in_data(file).iter().any(is_real)));
        (!files.is_empty()).then_some((location, files))
    })?;
    let message = format!(
        "a node can lie to level \"{}\" and pick passwords that are in clear",
        level.name
    );
    let finding = at_location(cx, level, location, message)
        .note(format!(
            "they are in {}",
            listed(files.iter().map(|(it, _)| it.name()))
        ))
        .severity(Severity::Warning);
    let first = key_it_on_the_certificate(cx, level);
    Some(finding.help(format!("{first}; encrypting them is not enough")))
}

/// A steered level over Vault, or over a datadir on the server, whose secrets we can't list.
fn kept_elsewhere(cx: &Context, level: &Level) -> Option<Finding> {
    let is_elsewhere = match &level.backend {
        Backend::Other(name) => SECRET_STORES
            .iter()
            .any(|it| name.to_lowercase().contains(it)),
        _ => level.decrypts() && level.datadir.placement == Placement::Outside,
    };
    let mut variables = cx.analysis.levels[level.index].variables.iter();
    let traced = variables.find(|it| is_elsewhere && it.influence.fact.is_some())?;
    let message = format!(
        "the node steers level \"{}\", whose secrets are kept elsewhere",
        level.name
    );
    let finding = match steered(cx, level).find(|(it, ..)| it.influence.fact.is_some()) {
        Some((_, _, location)) => at_location(cx, level, location, message),
        None => Finding::at_level(level, level.name_span, message)
            .label(format!("`%{{{}}}` is {}", traced.name, traced.source)),
    };
    let finding = finding
        .note("they were not read, so there is no proof")
        .severity(Severity::Warning);
    Some(finding.unsettles(true).help(format!(
        "replace `%{{{}}}` by data from the certificate",
        traced.name
    )))
}
