//! A secret that no node can be given.

use super::{each_file, is_fixture, subject};
use crate::audit::rules::Context;
use crate::audit::{DataFile, Finding, Project, Severity};
use crate::base::console::count;
use crate::hiera::{Placement, SETTINGS_FILE, SecretRef};
use crate::token::Place;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let repo = cx.repo;
    // A rejected config's levels are only a guess.
    let knows_levels = repo.hiera.configs.iter().all(|it| it.rejection().is_none());
    each_file(repo, |data| match data.is_read() {
        true => hidden_in_file(repo, data),
        false if knows_levels => Vec::from_iter(unread_file(repo, data)),
        false => Vec::new(),
    })
}

fn unread_file(repo: &Project, data: &DataFile) -> Option<Finding> {
    let (first, name) = (data.secrets().next()?, data.file.name());
    // `unread-data` reports a backend that names the file, and that we can't read.
    let is_named = || {
        !repo
            .hiera
            .levels_naming(&[data.file.path().into()])
            .is_empty()
    };
    if name.split('/').any(|folder| folder == "spec") || is_named() {
        return None;
    }
    let secrets = count(data.secrets().count(), "secret");
    let message = format!("no level was seen to read {name}, which holds {secrets}");
    let finding = Finding::new(&data.file, first.span(), message).concerns(data.secrets());
    if is_fixture(name) {
        let help = "if it is more than a test's or an example, check its name against hiera.yaml";
        return Some(finding.help(help).severity(Severity::Note));
    }
    let mut datadirs = repo.hiera.levels.iter().map(|level| &level.datadir);
    let finding = match datadirs.find(|datadir| datadir.placement != Placement::Inside) {
        Some(server) => finding
            .one_of("datadir", "files hold secrets that no level was seen to read")
            .help(format!(
                "if the file's folder is deployed as {}, say so under `datadirs:` in {SETTINGS_FILE}",
                server.written
            )),
        None => finding.help(format!(
            "check the file's folder and extension against hiera.yaml; \
             if it is deployed elsewhere, say where under `datadirs:` in {SETTINGS_FILE}"
        )),
    };
    Some(finding.unsettles(true))
}

fn hidden_in_file(repo: &Project, data: &DataFile) -> Vec<Finding> {
    let Some(document) = data.file.data().document() else {
        return Vec::new();
    };
    let mut findings = Vec::from_iter(data.secrets().filter_map(|it| hidden(repo, data, &it)));
    findings.dedup_by(|a, b| a.key == b.key);
    if let Some(late) = data.secrets().find(|it| it.span().start >= document.end()) {
        let message =
            "Puppet reads only a file's first YAML document, and this secret is in a later one";
        findings.push(
            Finding::at_secret(&late, message.into()).help("remove the `---` or `...` above it"),
        );
    }
    findings
}

fn hidden(repo: &Project, data: &DataFile, secret: &SecretRef) -> Option<Finding> {
    let Place::Value { key, shadowed, .. } = &secret.secret().place else {
        return None;
    };
    let root = key.root_key()?;
    if *shadowed {
        let message = format!("a duplicate key hides this {}", subject(Some(key)));
        let mut finding = Finding::at_secret(secret, message).label("never delivered");
        let winner = data.file.data().key_span(root);
        if let Some(winner) = winner.filter(|winner| winner.start > secret.span().start) {
            finding = finding.related(&data.file, winner, "the last one wins");
        }
        return Some(finding.help("keep the value that is right, and remove the other"));
    }
    let mut layers = repo.readers(data).map(|level| &level.config.layer);
    let layer = layers
        .clone()
        .next()
        .filter(|_| !layers.any(|it| it.answers(root)))?;
    let message = format!("{layer} is never asked for `{root}`");
    let help =
        "a module's data serves only keys that start with its name; move this to the environment's";
    Some(Finding::at_secret(secret, message).help(help))
}
