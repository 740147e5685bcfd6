//! The key that opens the secrets, in the same repository.

use crate::audit::rules::Context;
use crate::audit::{Finding, gitignore};
use crate::base::source::Span;

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let checkout = &cx.repo.hiera.checkout;
    let committed = cx.keys.private.iter().filter(|key| match cx.would_track {
        Some(would_track) => would_track(key.path()),
        None => !gitignore::ignores(checkout, key.name()),
    });
    let finding = |key| {
        Finding::new(
            key,
            Span::default(),
            "an eyaml private key is in the repository",
        )
        .note("whoever has a clone can read every secret that it opens, in every commit")
        .help(
            "move it out and ignore its path; if it was ever pushed, run `eyaml rotate`, \
                 then change the secrets that `eyaml leak` lists",
        )
    };
    committed.map(finding).collect()
}
