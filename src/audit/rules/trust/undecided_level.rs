//! Secrets are in range of a lie, and there is neither a proof nor a refutation.

use super::{listed, steered, template_injection};
use crate::access::Undecided;
use crate::access::weakness::{Kind, Weakness};
use crate::audit::Finding;
use crate::audit::rules::Context;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let open = cx.analysis.open_questions().into_iter();
    open.filter_map(|(weakness, it)| finding(cx, weakness, it))
        .collect()
}

fn finding(cx: &Context, weakness: &Weakness, undecided: Undecided) -> Option<Finding> {
    let level = undecided.level.and_then(|it| cx.repo.hiera.levels.get(it));
    // A cause that has a proof, or a rule of its own, is one finding already.
    let is_reported = match level {
        Some(level) => {
            !weakness.influence.is_open()
                || steered(cx, level).any(|(it, ..)| !it.exposures.is_empty())
        }
        None => !weakness.exposures.is_empty() || template_injection::is_one(weakness),
    };
    if is_reported {
        return None;
    }
    let mut finding = match level {
        Some(level) if weakness.file == level.config.file => {
            Finding::at_level(level, weakness.span, undecided.reason)
        }
        _ => Finding::new(&weakness.file, weakness.span, undecided.reason),
    };
    if (&undecided.file, undecided.span) != (&weakness.file, weakness.span) {
        finding = finding.related(
            &undecided.file,
            undecided.span,
            "this could not be followed",
        );
    }
    if let Kind::Interpolation { values, .. } = &weakness.kind {
        finding = finding.key(&values.first()?.key);
    }
    let files = listed(weakness.unproved.iter().map(|it| it.file.name()));
    let finding = finding
        .note(format!("in range: {files}"))
        .help(undecided.help);
    Some(
        finding
            .concerns(weakness.unproved.iter().cloned())
            .undecided(undecided.secrets),
    )
}
