//! The key that opens the secrets, in the same repository or in its history.

use std::sync::Arc;

use super::is_fixture;
use crate::audit::keys::{KeyFile, PastKey};
use crate::audit::rules::Context;
use crate::audit::{Finding, Severity};
use crate::base::source::Span;
use crate::git;
use crate::hiera::File;

const RISK: &str = "whoever has a clone can read every secret that it opens, in every commit";

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let is_tracked = |key: &&KeyFile| match cx.repo.git_root() {
        Some(_) => git::would_track(key.file.path()),
        None => !cx.repo.is_ignored(key.file.name()),
    };
    let present = Vec::from_iter(cx.keys.private.iter().filter(is_tracked));
    let is_present = |past: &&PastKey| {
        let mut keys = present.iter().map(|it| &it.key);
        keys.any(|key| key.digest == past.key.digest)
    };
    // In a monorepo, a key outside the root may well be another project's.
    let is_ours = |past: &&PastKey| {
        let may_be_ours = cx.keys.public.is_empty() || cx.keys.is_live(&past.key);
        !past.name.starts_with("../") || may_be_ours && !is_fixture(&past.name)
    };
    let past = cx
        .past_keys
        .iter()
        .filter(is_ours)
        .filter(|past| !is_present(past));
    let findings = present.iter().map(|key| in_work_tree(cx, key));
    findings
        .chain(past.map(|key| in_history(cx, key)))
        .collect()
}

fn in_work_tree(cx: &Context, found: &KeyFile) -> Finding {
    let message = format!("{} is in the repository", found.key);
    let finding = Finding::new(&found.file, Span::default(), message).note(RISK);
    let finding = finding.help(format!(
        "move it out and ignore its path; if it was ever pushed, {}",
        found.key.remedy()
    ));
    match is_fixture(found.file.name()) && !cx.keys.is_live(&found.key) {
        true => finding
            .note("it seems to be a test's")
            .severity(Severity::Warning),
        false => finding,
    }
}

fn in_history(cx: &Context, past: &PastKey) -> Finding {
    let message = format!("{} is in git's history", past.key);
    let (id, date) = (&past.commit.id, &past.commit.date);
    let finding = Finding::new(
        &Arc::new(File::unopened(&past.name)),
        Span::default(),
        message,
    )
    .note(format!("commit {id:.10} added it on {date}"))
    .note(RISK);
    let is_live = cx.keys.is_live(&past.key);
    if !is_live && past.had_public_half && !cx.keys.public.is_empty() {
        let help =
            "change the secrets that `eyaml leak --key OLD_KEY` lists, then ignore this finding";
        let finding = finding.note("its public half has been replaced since");
        return finding.help(help).severity(Severity::Warning);
    }
    let finding = finding.help(format!("{}; then ignore this finding", past.key.remedy()));
    match is_fixture(&past.name) && !is_live {
        true => finding
            .note("it seems to be a test's")
            .severity(Severity::Note),
        false => finding,
    }
}
