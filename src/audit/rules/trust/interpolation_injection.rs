//! A fact in a data value is expanded again, and so lets the node look up secrets.

use super::{count, listed, with_proof};
use crate::access::advice::trusted_twin;
use crate::access::model::plain_reference;
use crate::access::reach::injection::Injection;
use crate::audit::rules::Context;
use crate::audit::{Finding, Severity};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let injections = cx.analysis.injections.iter();
    injections
        .filter_map(|injection| finding(cx, injection))
        .collect()
}

fn finding(cx: &Context, injection: &Injection) -> Option<Finding> {
    let (carrier, others) = injection.carriers.split_first()?;
    let (model, written) = (&cx.analysis.model, &carrier.variable.written);
    let cause = model.cause(&model.influence_on(&plain_reference(&carrier.variable)));
    let message =
        format!("`%{{{written}}}` in a data value lets a node look up any key in its hierarchy");
    let mut finding = Finding::new(&carrier.target.file, carrier.span(), message)
        .label(format!(
            "{cause} is expanded again here, so it can be `%{{lookup('...')}}`"
        ))
        .key(&carrier.key);
    if !others.is_empty() {
        let files = listed(others.iter().map(|other| &other.target.name));
        finding = finding.note(format!(
            "the same goes for {} in {files}",
            count(others.len(), "more value")
        ));
    }
    finding = match &injection.example {
        Some(example) => with_proof(finding, &[example]),
        None if injection.can_fetch_own_secrets => finding
            .note("only a node's own secrets are in view, but it gets them whether or not a class asks")
            .severity(Severity::Warning),
        None => return None,
    };
    if carrier.is_a_class_variable() {
        let doubt =
            "this works only where the value is looked up before the variable's class has run";
        finding = finding.note(doubt).severity(Severity::Warning);
    }
    let first_choice =
        trusted_twin(&carrier.variable).map(|twin| format!("use `%{{{twin}}}`, or "));
    Some(finding.help(format!(
        "{}add the fact in a manifest, where it stays text; `convert_to: Sensitive` also shields a key",
        first_choice.unwrap_or_default()
    )))
}
