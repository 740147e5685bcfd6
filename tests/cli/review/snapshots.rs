//! The audit's reports and common errors, word for word.

use crate::support::fixtures::released::released_repo;

#[test]
fn text() {
    let repo = released_repo();
    let shown = repo.transcripts(&["audit"]);
    insta::assert_snapshot!(shown);
}

#[test]
fn json() {
    let repo = released_repo();
    let shown = repo.transcripts(&["audit --format json"]);
    insta::assert_snapshot!(shown);
}

#[test]
fn sarif() {
    let repo = released_repo();
    let shown = repo.transcripts(&["audit --format sarif"]);
    insta::assert_snapshot!(shown);
}

#[test]
fn html() {
    let repo = released_repo();
    let shown = repo.transcripts(&["audit --format html"]);
    insta::assert_snapshot!(shown);
}

#[test]
fn patch() {
    let repo = released_repo();
    let shown = repo.transcripts(&["audit --patch"]);
    insta::assert_snapshot!(shown);
}

#[test]
fn errors() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "audit no-such-folder",
        "audit --explain no-such-rule",
        "audit --hiera-config absent.yaml",
        "audit --extension pp_role",
    ]);
    insta::assert_snapshot!(shown);
}
