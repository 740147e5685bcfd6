//! Every node's hierarchy holds a secret.

use super::{count, listed};
use crate::access::Trust;
use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::Delivered;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    // With no name of its own and no extension, a stranger stands for every node.
    let given = cx.analysis.given_to_a_stranger();
    let files = given.chunk_by(|a, b| a.secret.file == b.secret.file);
    files.filter_map(|secrets| finding(cx, secrets)).collect()
}

fn finding(cx: &Context, secrets: &[Delivered]) -> Option<Finding> {
    let first = secrets.first()?;
    let level = &cx.repo.hiera.levels[first.level];
    let mut variables = cx.analysis.levels[level.index].variables.iter();
    let (whose, help) = if cx
        .analysis
        .is_read_by_all(&first.secret.file, Some(level.index))
    {
        (
            "every node's hierarchy",
            "move each to the level of the roles or nodes that need it",
        )
    } else if variables.all(|it| {
        it.trust == Trust::Trusted && it.influence.certificate.as_deref() == Some("extensions")
    }) {
        (
            "the hierarchy of every node that lacks an extension",
            "an absent extension is empty text: give the path a fixed part that it cannot do without",
        )
    } else {
        return None;
    };
    let message = format!(
        "{whose} holds {} of this file",
        count(secrets.len(), "secret")
    );
    let keys = secrets
        .iter()
        .filter_map(|each| Some(each.secret.key()?.to_string()));
    let finding = Finding::new(&first.secret.file, first.secret.span(), message)
        .label(format!("level \"{}\" decrypts it", level.name))
        .note(format!(
            "a node gets it from any class that asks: {}",
            listed(keys)
        ))
        .concerns(secrets.iter().map(|it| it.secret.clone()))
        .help(help);
    Some(match (secrets, first.secret.key()) {
        ([_], Some(key)) => finding.key(key),
        _ => finding,
    })
}
