//! A level that the node steers can be led into the secrets of other levels.

use super::{at_location, count, key_it_on_the_certificate, liar, reaches, with_proof};
use crate::access::Via;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::Level;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let levels = cx.repo.hiera.levels.iter();
    levels.filter_map(|level| finding(cx, level)).collect()
}

fn finding(cx: &Context, level: &Level) -> Option<Finding> {
    let all =
        reaches(cx, level).flat_map(|reach| reach.exposures.iter().map(move |each| (reach, each)));
    let (places, exposures): (Vec<_>, Vec<_>) =
        all.filter(|(_, each)| each.via == Via::Traversal).unzip();
    let location = places.first()?.location;
    let (liar, secrets) = (liar(&exposures), count(exposures.len(), "secret"));
    let message = format!(
        "{liar} can steer level \"{}\" out of its own files and obtain {secrets}",
        level.name
    );
    let help = match cx.analysis.model.holds_secrets(level) {
        true => key_it_on_the_certificate(cx, level),
        false => {
            "the level holds no secret, so give it `data_hash: yaml_data`, which does not decrypt"
                .into()
        }
    };
    Some(with_proof(at_location(cx, level, location, message), &exposures).help(help))
}
