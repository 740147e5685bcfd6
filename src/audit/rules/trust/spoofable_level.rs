//! A level whose files hold secrets is keyed on something that the node controls.

use super::{at_location, count, key_it_on_the_certificate, liar, listed, reaches, with_proof};
use crate::access::Via;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::{Level, SETTINGS_FILE};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let levels = cx.repo.hiera.levels.iter();
    levels.filter_map(|level| finding(cx, level)).collect()
}

pub(super) fn finding(cx: &Context, level: &Level) -> Option<Finding> {
    let finding = proved(cx, level).or_else(|| unproved(cx, level));
    finding.or_else(|| by_environment(cx, level))
}

fn proved(cx: &Context, level: &Level) -> Option<Finding> {
    let all =
        reaches(cx, level).flat_map(|reach| reach.exposures.iter().map(move |each| (reach, each)));
    let (places, exposures): (Vec<_>, Vec<_>) =
        all.filter(|(_, each)| each.via != Via::Traversal).unzip();
    let location = places.first()?.location;
    let (liar, secrets) = (liar(&exposures), count(exposures.len(), "secret"));
    let message = format!(
        "{liar} can lie to level \"{}\" and obtain {secrets}",
        level.name
    );
    let finding = at_location(cx, level, location, message);
    Some(with_proof(finding, &exposures).help(key_it_on_the_certificate(cx, level)))
}

fn unproved(cx: &Context, level: &Level) -> Option<Finding> {
    let reach = reaches(cx, level).find(|reach| !reach.unproved.is_empty())?;
    let message = format!(
        "the node has a say in which secrets level \"{}\" gives it",
        level.name
    );
    let files = listed(reach.unproved.iter().map(|file| file.name()));
    let finding = at_location(cx, level, reach.location, message)
        .note(format!("it holds secrets in {files}"))
        .note(
            "there is no replay: the path also depends on something that could not be worked out",
        );
    Some(finding.help(key_it_on_the_certificate(cx, level)))
}

fn by_environment(cx: &Context, level: &Level) -> Option<Finding> {
    let model = &cx.analysis.model;
    let scope = model.usual_scope();
    let (location, files) = level
        .locations
        .iter()
        .filter(|_| level.decrypts())
        .find_map(|location| {
            let influence = model.joint_influence(model.location_terms(level, location, scope));
            // In another environment, a node still gets only the files that its certificate names.
            influence
                .environment
                .filter(|_| influence.certificate.is_none())?;
            let mut files = model.own_files(level, location, scope);
            files.retain(|target| target.file.secrets().any(|secret| secret.key().is_some()));
            (!files.is_empty()).then_some((location, files))
        })?;
    let message = format!(
        "a node can ask for any environment, and so for its secrets in level \"{}\"",
        level.name
    );
    let files = listed(files.iter().map(|target| &target.name));
    let finding =
        at_location(cx, level, location, message).note(format!("it holds secrets in {files}"));
    Some(finding.help(format!(
        "use `%{{trusted.extensions.pp_environment}}`; or, if a classifier sets every node's \
         environment, declare the variable `environment` in {SETTINGS_FILE}"
    )))
}
