//! A level that the node steers can be led into the secrets of other levels.

use super::{at_weakness, count, exposures_of, for_each_level, liar, with_proof};
use crate::access::Via;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::{Level, Version};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    for_each_level(cx, |level| finding(cx, level))
}

fn finding(cx: &Context, level: &Level) -> Option<Finding> {
    let (weakness, location, exposures) = exposures_of(cx, level, |it| it.via == Via::Traversal)?;
    let (liar, secrets) = (liar(&exposures), count(exposures.len(), "secret"));
    let at_least = if weakness.is_sample { "at least " } else { "" };
    let message = format!(
        "{liar} can steer level \"{}\" out of its own files and obtain {at_least}{secrets}",
        level.name
    );
    let mut finding = at_weakness(cx, level, location, weakness, message);
    if weakness.is_sample {
        let note =
            "other levels give the rest away already; `--format json` tries each one here too";
        finding = finding.note(note);
    }
    // In version 3, each backend reads every line of the hierarchy.
    if level.config.version != Version::V3 && !cx.analysis.holds_secrets(level) {
        let help =
            "the level holds no secret, so give it `data_hash: yaml_data`, which does not decrypt";
        finding = finding.help(help);
    }
    Some(with_proof(cx, finding, &exposures))
}
