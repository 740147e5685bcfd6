//! A fact in a data value is expanded again, and so lets the node look up secrets.

use super::{count, listed, with_proof};
use crate::access::advice::trusted_equivalent;
use crate::access::weakness::{Kind, Weakness};
use crate::audit::rules::Context;
use crate::audit::{Finding, Severity};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let weaknesses = cx.analysis.weaknesses.iter();
    weaknesses.filter_map(|it| finding(cx, it)).collect()
}

fn finding(cx: &Context, weakness: &Weakness) -> Option<Finding> {
    let Kind::Interpolation {
        values,
        can_fetch_any,
    } = &weakness.kind
    else {
        return None;
    };
    let (value, others) = values.split_first()?;
    let (written, cause) = (&value.variable.written, &weakness.cause);
    let message =
        format!("`%{{{written}}}` in a data value lets a node look up any key in its hierarchy");
    let mut finding = Finding::new(&weakness.file, weakness.span, message)
        .label(format!(
            "{cause} is expanded again here, so it can be `%{{lookup('...')}}`"
        ))
        .undecided(weakness.unproved.iter().cloned())
        .key(&value.key);
    if !others.is_empty() {
        let files = listed(others.iter().map(|it| it.file.name()));
        let more = count(others.len(), "more value");
        finding = finding.note(format!("the same goes for {more} in {files}"));
    }
    // With secrets in range and no proof, it is `undecided-level`'s.
    let is_harmless_today = weakness.unproved.is_empty() && weakness.influence.fact.is_some();
    finding = match &weakness.exposures[..] {
        [] if is_harmless_today && *can_fetch_any => finding
            .note("it gains a node nothing today, but would fetch any shared secret that is added")
            .severity(Severity::Warning),
        [] => return None,
        exposures => with_proof(cx, finding, &Vec::from_iter(exposures)),
    };
    let first_choice =
        trusted_equivalent(&value.variable).map(|it| format!("use `%{{{it}}}`, or "));
    Some(finding.help(format!(
        "{}add the fact in a manifest, where it stays text; `convert_to: Sensitive` also shields a key",
        first_choice.unwrap_or_default()
    )))
}
