//! Wrong usage, word for word.

use crate::support::fixtures::released::released_repo;

#[test]
fn usage() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "rotat",
        "get",
        "encrypt -s two words",
        "verify --format xml",
        "decrypt --no-such-flag",
    ]);
    insta::assert_snapshot!(shown);
}
