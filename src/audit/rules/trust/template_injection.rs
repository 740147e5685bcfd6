//! A fact is part of the source text of `inline_epp` or `inline_template`.

use super::with_proof;
use crate::access::weakness::{Kind, Weakness};
use crate::audit::Finding;
use crate::audit::rules::Context;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let finding = |weakness: &Weakness| {
        let message = "a fact is part of a template's code, which the server runs";
        let finding = Finding::new(&weakness.file, weakness.span, message)
            .label(format!("{} can be `<%= ... %>`", weakness.cause))
            .concerns(weakness.unproved.iter().cloned())
            .undecided(weakness.unproved.iter().cloned())
            .help("put the template in single quotes, and name the variable inside `<%= %>`");
        with_proof(cx, finding, &Vec::from_iter(&weakness.exposures))
    };
    let weaknesses = cx.analysis.weaknesses.iter();
    weaknesses.filter(|it| is_one(it)).map(finding).collect()
}

pub(super) fn is_one(weakness: &Weakness) -> bool {
    matches!(weakness.kind, Kind::Template { is_from_a_fact } if is_from_a_fact)
}
