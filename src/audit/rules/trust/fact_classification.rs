//! A fact decides whether a node asks for secrets that its hierarchy holds.

use super::{count, liar, with_proof};
use crate::access::weakness::{Kind, Weakness};
use crate::audit::Finding;
use crate::audit::rules::Context;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let is_proved = |it: &&Weakness| matches!(it.kind, Kind::Request) && !it.exposures.is_empty();
    let finding = |weakness: &Weakness| {
        let exposures = Vec::from_iter(&weakness.exposures);
        let (liar, secrets) = (liar(&exposures), count(exposures.len(), "secret"));
        let message = format!("a fact decides what is asked for, so {liar} can obtain {secrets}");
        let help = match weakness.influence.key {
            Some(ref key) => format!(
                "set `{key}` only in files that no fact can open, or move the secrets to a level \
                 keyed on the certificate"
            ),
            None => "decide by `$trusted['extensions']['pp_role']` or by node blocks, or move \
                     the secrets to a level keyed on the certificate"
                .into(),
        };
        let finding = Finding::new(&weakness.file, weakness.span, message)
            .label(format!("this depends on {}", weakness.cause))
            .undecided(weakness.unproved.iter().cloned())
            .help(help);
        with_proof(cx, finding, &exposures)
    };
    let weaknesses = cx.analysis.weaknesses.iter();
    weaknesses.filter(is_proved).map(finding).collect()
}
