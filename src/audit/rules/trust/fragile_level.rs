//! A decrypting level is the node's to steer, and reaches no secret only as things stand.

use super::{at_location, key_it_on_the_certificate, reaches, spoofable_level, steering_variables};
use crate::access::Trust;
use crate::access::model::plain_reference;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::{Level, Location, LocationKind, Part, Placement};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let levels = cx.repo.hiera.levels.iter().filter(|level| level.decrypts());
    let is_reported = |level| {
        reaches(cx, level).any(|reach| !reach.exposures.is_empty())
            || spoofable_level::finding(cx, level).is_some()
    };
    let quiet = levels.filter(|level| !is_reported(level));
    quiet
        .filter_map(|level| {
            steered(cx, level)
                .or_else(|| key_choice(cx, level))
                .or_else(|| loose_glob(level))
        })
        .collect()
}

fn steered(cx: &Context, level: &Level) -> Option<Finding> {
    let mut locations = level
        .locations
        .iter()
        .filter(|each| !is_named_after_the_node(each));
    let location = locations.find(|each| !steering_variables(cx, level, each).is_empty())?;
    let reach = reaches(cx, level).find(|reach| reach.location.span == location.span);
    let why = match reach {
        _ if level.datadir.placement == Placement::Outside => "its data is not in this repository",
        Some(reach) if reach.meets_other_keys => {
            "the secrets that it can open have other key paths"
        }
        Some(reach) if reach.can_climb => {
            "`../` leads out of it, but no file that fits its pattern gives up a secret"
        }
        Some(reach) if reach.is_free_text => {
            "`../` needs a folder to start from, and the repository has none; the server may"
        }
        _ => "none of the files that it can name gives up a secret",
    };
    let message = format!(
        "the node steers level \"{}\", which decrypts whatever it opens",
        level.name
    );
    let help = key_it_on_the_certificate(cx, level);
    Some(
        at_location(cx, level, location, message)
            .note(format!("no secret was reached today: {why}"))
            .help(help),
    )
}

/// Wherever such a path is steered, it ends in a file of the node's own.
fn is_named_after_the_node(location: &Location) -> bool {
    match location.template.parts.as_slice() {
        [
            ..,
            Part::Literal(before),
            Part::Variable(last),
            Part::Literal(_),
        ] => before.ends_with('/') && last.written.trim_start_matches(':') == "trusted.certname",
        _ => false,
    }
}

fn key_choice(cx: &Context, level: &Level) -> Option<Finding> {
    let is_the_nodes = |variable| {
        let influence = cx.analysis.model.influence_on(&plain_reference(variable));
        influence.trust() == Trust::Untrusted && influence.fact.is_some()
    };
    let option = level
        .options
        .iter()
        .find(|option| option.variables.iter().any(is_the_nodes))?;
    let message = format!(
        "the node picks the key with which level \"{}\" decrypts",
        level.name
    );
    let finding =
        Finding::at_level(level, option.span, message).label("a fact is part of this option");
    Some(finding.help("choose the key by the certificate, or use one level for each key"))
}

fn loose_glob(level: &Level) -> Option<Finding> {
    let mut globs = level
        .locations
        .iter()
        .filter(|each| each.kind == LocationKind::Glob);
    let (location, variable) = globs.find_map(|location| {
        location
            .template
            .parts
            .windows(2)
            .find_map(|pair| match pair {
                [Part::Variable(variable), Part::Literal(text)] if text.starts_with('*') => {
                    Some((location, variable))
                }
                [Part::Literal(text), Part::Variable(variable)] if text.ends_with('*') => {
                    Some((location, variable))
                }
                _ => None,
            })
    })?;
    let message = format!(
        "level \"{}\" also gives a node the files of longer names",
        level.name
    );
    let finding = Finding::at_level(level, location.span, message).label(format!(
        "`*` touches `%{{{}}}`, so `web1` matches `web10`",
        variable.written
    ));
    Some(finding.help("put a separator between the two, or give each name a folder"))
}
