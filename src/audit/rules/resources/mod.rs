//! Rules about where a secret's plaintext goes once a node's code has it.

pub(super) mod redacted_secret;
pub(super) mod secret_exported;
pub(super) mod secret_in_command;
pub(super) mod secret_in_log;
pub(super) mod secret_in_open_file;

use std::collections::BTreeMap;

use super::Context;
use crate::access::grants::{Flow, Sink};
use crate::audit::{Finding, Severity};
use crate::compile::{Certainty, Form, Place, Step};

/// The flows that a rule fires on, one for each secret and each declaration in the repository's
/// own code. An `exec` with a password in both `command` and `unless` is one cause.
fn causes<'c>(cx: &'c Context, fires: impl Fn(&Flow) -> bool) -> Vec<&'c Flow> {
    let mut by_cause = BTreeMap::new();
    for flow in cx.grants.flows.iter().filter(|flow| fires(flow)) {
        let declaration = own_redaction(flow).or(flow.chain.own_place());
        let known = by_cause
            .entry((&flow.carried.secret, declaration))
            .or_insert(flow);
        if doubt(flow) < doubt(known) {
            *known = flow;
        }
    }
    by_cause.into_values().collect()
}

/// Where the repository's own code or data turns the Sensitive value into text.
fn own_redaction(flow: &Flow) -> Option<&Place> {
    match &flow.carried.form {
        Form::Redacted(place) if place.is_own => Some(place),
        _ => None,
    }
}

fn doubt(flow: &Flow) -> (bool, bool) {
    let carried = &flow.carried;
    (
        carried.form == Form::Derived,
        carried.certainty == Certainty::Possible,
    )
}

/// `goes` completes "the secret X ...", as in "is in the command line of Exec[backup]".
fn finding(cx: &Context, flow: &Flow, goes: &str) -> Finding {
    let secret = &flow.carried.secret;
    let key = secret.key_text();
    let is_derived = flow.carried.form == Form::Derived;
    let message = match is_derived {
        true => format!("something computed from `{key}` {goes}"),
        false => format!("`{key}` {goes}"),
    };
    // A classifier may put an installed module's class on a node, with no code of ours between.
    let mut finding = match own_redaction(flow).or(flow.own_place()) {
        Some(place) => with_trail(
            cx,
            Finding::new(&place.file, place.span, message),
            flow,
            place,
        ),
        None => Finding::new(&secret.file, secret.span(), message),
    };
    if !flow.place.is_own {
        finding = finding.note(format!(
            "an installed module puts it there, at {}",
            flow.place
        ));
    }
    if is_derived {
        finding = finding.severity(Severity::Note);
    }
    finding.secret(secret).key(sink_name(flow))
}

fn with_trail(cx: &Context, finding: Finding, flow: &Flow, end: &Place) -> Finding {
    let secret = &flow.carried.secret;
    let mut finding = finding.step(&secret.file, secret.span(), "it is encrypted here");
    let mut shown = vec![end];
    for step in flow.carried.trail.iter() {
        let (place, text) = match step {
            Step::Lookup { key, at } => (at.place(), format!("`{key}` is looked up")),
            Step::Parameter { owner, name, at } => (
                at,
                format!("it is `${name}` of {}", cx.redactor.resource(owner)),
            ),
        };
        if place.is_own && !shown.contains(&place) {
            finding = finding.step(&place.file, place.span, text);
            shown.push(place);
        }
    }
    finding
}

/// `Exec.command` or `notice`. A title may hold a node's name, so it is no part of this.
fn sink_name(flow: &Flow) -> String {
    match &flow.sink {
        Sink::Resource {
            type_name,
            attribute,
            ..
        } => {
            format!("{type_name}.{}", attribute.as_deref().unwrap_or("title"))
        }
        Sink::Log { function } => function.to_string(),
    }
}

/// The type and attribute of a resource that the node receives. A title's attribute is `title`.
fn received(flow: &Flow) -> Option<(&str, &str)> {
    match &flow.sink {
        Sink::Resource {
            type_name,
            attribute,
            presence: crate::compile::Presence::Received,
            ..
        } => Some((type_name, attribute.as_deref().unwrap_or("title"))),
        _ => None,
    }
}

/// `Exec[backup]`, or `notice()`.
fn sink(cx: &Context, flow: &Flow) -> String {
    match &flow.sink {
        Sink::Resource { name, .. } => cx.redactor.resource(name),
        Sink::Log { function } => format!("{function}()"),
    }
}
