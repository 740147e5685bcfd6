//! What `--patch` says beside its diff.

use crate::access::Patch;
use crate::base::console::Console;

/// It goes to stderr, so that the diff can be piped to `git apply`.
pub(crate) fn patch_advice(patch: &Patch, console: &dyn Console) {
    if patch.diff.is_empty() && patch.manual.is_empty() {
        console.note("No level that decrypts is keyed on a fact, so there is nothing to patch.");
    }
    if !patch.outcome.is_empty() {
        console.note(&patch.outcome);
    }
    let first = "before you deploy this diff, make sure of the following";
    for (heading, items) in [
        (first, &patch.preconditions),
        ("left to do by hand", &patch.manual),
    ] {
        if !items.is_empty() {
            console.warn(&format!("{heading}:\n  - {}", items.join("\n  - ")));
        }
    }
}
