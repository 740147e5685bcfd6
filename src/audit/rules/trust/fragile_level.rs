//! A node can steer a decrypting level. No secret is in reach today, but a new file may change that.

use super::{at_location, for_each_level, key_it_on_the_certificate, spoofable_level, steered};
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::{Level, Location, LocationKind, Part, Variable};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let is_reported = |level: &Level| {
        steered(cx, level).any(|(it, ..)| !it.exposures.is_empty() || !it.unproved.is_empty())
            || spoofable_level::finding(cx, level).is_some()
    };
    for_each_level(cx, |level| {
        if !level.decrypts() || is_reported(level) {
            return None;
        }
        by_the_node(cx, level)
            .or_else(|| key_choice(cx, level))
            .or_else(|| loose_glob(level))
    })
}

fn by_the_node(cx: &Context, level: &Level) -> Option<Finding> {
    let (_, steered, location) = steered(cx, level).find(|(it, _, location)| {
        (it.influence.fact.is_some() || it.influence.environment)
            && !is_named_after_the_node(location)
    })?;
    let why = if steered.can_climb {
        "`../` leads out of it, but no file that fits its pattern gives up a secret"
    } else if steered.is_free_text {
        "`../` needs a folder to start from, and the repository has none; the server may"
    } else {
        "none of the files that it can name gives up a secret"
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

/// `%{facts.site}/%{trusted.certname}.eyaml` ends in the node's own file, whatever the fact is.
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
    let is_the_nodes = |variable: &Variable| {
        let traced = cx.analysis.levels[level.index].of(variable);
        traced.is_some_and(|it| it.influence.fact.is_some())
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
