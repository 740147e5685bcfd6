//! The trust of each level and variable, with its source in words.
//!
//! A variable is trusted only if it is at every lookup. If one defined type has a parameter `$zone`
//! that a fact fills, and calls `lookup`, then `%{zone}` is untrusted whatever site.pp assigns.

use std::collections::{HashMap, HashSet};

use super::range::Influence;
use super::text::FREE;
use super::values::Values;
use super::{live, variables};
use crate::access::advice::variables as variables_of;
use crate::access::outline::{BodyId, Outline, Point};
use crate::access::{LevelTrust, Trust, VariableTrust};
use crate::hiera::{Hiera, LocationKind, Variable};

/// Settings that Puppet 8 has and 7.23 lacks.
const SETTINGS_OF_8: [&str; 5] = [
    "settings::allow_pson_serialization",
    "settings::ca_refresh_interval",
    "settings::hostcert_renewal_interval",
    "settings::report_configured_environmentpath",
    "settings::skip_logging_catalog_request_destination",
];

/// Also gives the variables, as written, that can hold any text of the node's.
pub(super) fn of_levels(values: &Values) -> (Vec<LevelTrust>, HashSet<String>) {
    let outline = values.outline;
    let lookups = live(values, |body| &outline[body].lookups);
    let (mut levels, mut free) = (Vec::new(), HashSet::new());
    let mut points = HashMap::<(String, bool), Vec<Point>>::new();
    for level in &values.data.hiera.levels {
        let (mut traced, mut seen) = (Vec::new(), HashSet::new());
        for (location, variable) in variables_of(level).filter(|(_, it)| seen.insert(&it.written)) {
            let source = match location.map(|it| &it.kind) {
                Some(LocationKind::Mapped { source, item, .. })
                    if *item == variable.name && !variable.top_scope =>
                {
                    source
                }
                _ => variable,
            };
            let distinct = points
                .entry((source.name.clone(), source.top_scope))
                .or_insert_with(|| {
                    let mut seen = HashSet::new();
                    let all = lookups.iter().filter(|_| outline.binds(&source.name));
                    let all = [BodyId::CLASSIFIER.end()]
                        .into_iter()
                        .chain(all.map(|&id| outline[id].at));
                    let meanings = |at| values.scopes.meanings(&source.name, source.top_scope, at);
                    all.filter(|at| seen.insert(meanings(*at))).collect()
                });
            let (mut influence, mut is_checked) = (Influence::default(), false);
            for &at in distinct.iter() {
                let range = variables::of_level(values, (level, location), variable, at);
                influence.add(&range.influence.ignoring_case());
                is_checked |= range.influence.is_only_case;
                if range.texts().iter().any(|text| text.contains(FREE)) {
                    free.insert(variable.written.clone());
                }
            }
            let assignment = outline.assignment(&source.name);
            let assignment = assignment.and_then(|id| outline.place(id));
            traced.push(VariableTrust {
                name: variable.written.clone(),
                trust: influence.trust(),
                source: describe(values, variable, source, &influence),
                cause: cause(outline, values.data.hiera, &influence),
                assignment: assignment.filter(|_| influence.trust() != Trust::Trusted),
                influence,
                is_checked,
            });
        }
        let trust = traced.iter().map(|it| it.trust).max();
        levels.push(LevelTrust {
            trust: trust.unwrap_or(Trust::Static),
            variables: traced,
        });
    }
    (levels, free)
}

/// Where a variable gets its value, as a phrase that can follow "is". In `mapped_paths`, `source`
/// is the list that it is an element of.
fn describe(
    values: &Values,
    variable: &Variable,
    source: &Variable,
    influence: &Influence,
) -> String {
    let (outline, name) = (values.outline, source.name.as_str());
    let cause = cause(outline, values.data.hiera, influence);
    let assignment = outline.assignment(name);
    let Some(place) = assignment.and_then(|id| outline.place(id)) else {
        let fact = source.keys.first().map(|key| key.to_value());
        let is_barred = fact
            .as_ref()
            .and_then(|it| it.as_str())
            .is_some_and(|it| values.scopes.is_taken(it) || variables::RESERVED.contains(&it));
        return match &influence.fact {
            None if name == "facts" && is_barred => {
                "empty: a node that sends this fact fails to compile".into()
            }
            None if name == "facts" => format!("a fact that must agree with {cause}"),
            Some(_) if SETTINGS_OF_8.contains(&name) => {
                "the server's setting in Puppet 8, but a fact in Puppet 7".into()
            }
            Some(_) if name == "facts" => "a fact, which the node can set to anything".into(),
            Some(_) if source != variable => format!("taken from {cause}"),
            Some(_) => "a fact, as nothing on the server assigns the name".into(),
            None if influence.unknown.is_some() => format!("perhaps assigned in {cause}"),
            None => cause,
        };
    };
    let meanings = (values.scopes).meanings(name, source.top_scope, BodyId::CLASSIFIER.end());
    let is_own_name = influence
        .fact
        .as_deref()
        .is_some_and(|it| it == variables::dotted(&[name.into()]));
    let is_copied = meanings
        .only()
        .is_some_and(|it| values.range(it).influence.fact.is_some());
    if !is_own_name || is_copied {
        let cause = cause.trim_end_matches(&format!(" at {place}"));
        format!("assigned at {place} from {cause}")
    } else if source.top_scope && !name.contains("::") && meanings.assignments.is_empty() {
        format!("{cause}: `::` skips the node scope in which {place} assigns it")
    } else {
        format!("{cause}, which the assignment at {place} does not always replace")
    }
}

/// The least trusted input, in words.
pub(in crate::access) fn cause(outline: &Outline, hiera: &Hiera, influence: &Influence) -> String {
    let declared = |name: &str| match hiera.settings.variables.iter().find(|it| it.name == name) {
        Some(it) => format!("set by a classifier, as declared: {}", it.reason),
        None if ["module_name", "title", "name"].contains(&name) => {
            "set by the code that asks".into()
        }
        None => "set by the server".into(),
    };
    if let Some(fact) = &influence.fact {
        let fact = match &**fact {
            "" => "the node's facts".into(),
            name => format!("the fact `{name}`"),
        };
        return match &influence.key {
            Some(key) => format!("the key `{key}` (which {fact} can steer)"),
            None => fact,
        };
    }
    match (
        &influence.unknown,
        influence.certificate.as_deref(),
        &influence.server,
    ) {
        _ if influence.environment => "the environment that the node asks for".into(),
        (Some((what, at)), ..) => match at.and_then(|id| outline.place(id)) {
            Some(place) => format!("{what} at {place}"),
            None => what.to_string(),
        },
        (_, Some("external"), _) => "the server's trusted external command".into(),
        (_, Some("hostname"), _) => {
            "the certname's first label, which two domains can share".into()
        }
        (_, Some("extensions"), _) => "an extension of the certificate".into(),
        (_, Some("" | "certname" | "domain" | "authenticated"), _) => "the certificate".into(),
        (_, Some(_), _) => "always empty: `trusted` has no such key".into(),
        (.., Some(name)) => declared(name),
        _ => "a literal".into(),
    }
}
