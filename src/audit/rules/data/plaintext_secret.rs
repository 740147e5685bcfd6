//! A password, token or private key that is not encrypted.

use std::sync::Arc;

use super::{each_file, subject};
use crate::audit::rules::Context;
use crate::audit::{Finding, clear_text};
use crate::hiera::{File, LOOKUP_OPTIONS};
use crate::yaml::Role;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let hiera = &cx.repo.hiera;
    let datadirs = hiera
        .levels
        .iter()
        .map(|level| format!("{}/", level.datadir.template));
    let datadirs = std::collections::BTreeSet::from_iter(datadirs);
    each_file(cx.repo, |data| {
        // Other YAML, such as a CI file or a module's fixtures, is not Hiera's.
        let name = data.file.name();
        let is_hieras = data.is_read()
            || name.ends_with(".eyaml")
            || datadirs.iter().any(|folder| name.starts_with(folder))
            || hiera.is_config(&data.file);
        if is_hieras {
            in_clear(&data.file)
        } else {
            Vec::new()
        }
    })
}

fn in_clear(file: &Arc<File>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let Some(document) = file
        .data()
        .document()
        .filter(|it| clear_text::may_be_in(it))
    else {
        return findings;
    };
    document.visit_scalars(|id, path, role| {
        if role == Role::Value
            && path.root_key() != Some(LOOKUP_OPTIONS)
            && let Some(what) = clear_text::kind_of(path, document.text(id).unwrap_or_default())
        {
            let message = format!("{} looks like {what}, and is not encrypted", subject(Some(path)));
            let finding = Finding::new(file, document.node(id).span, message).key(path);
            findings.push(finding.label("anyone with a clone can read it").help(
                "change it, since git's history keeps this one, and store the new one with `eyaml set`",
            ));
        }
    });
    findings
}
