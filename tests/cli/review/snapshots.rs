//! The audit's reports and common errors, word for word.

use crate::support::Run;
use crate::support::fixtures::released::{changed_repo, released_repo};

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
    // The rules are the manual's pages, which would change this with every edit.
    let (head, rules) = shown.split_once("\"rules\": [").unwrap();
    let (_, tail) = rules.split_once("\n          ]").unwrap();
    let shown = format!("{head}\"rules\": [...]{tail}");
    insta::assert_snapshot!(shown);
}

#[test]
fn html() {
    let repo = released_repo();
    let shown = repo.transcripts(&["audit --format html"]);
    insta::assert_snapshot!(shown);
}

#[test]
fn text_of_a_node_on_a_narrow_terminal() {
    let repo = released_repo();
    let mut audit = repo.eyaml(&["audit", "--node", "web1.example.com"]);
    insta::assert_snapshot!(audit.env("COLUMNS", "72").run().stdout());
}

#[test]
fn text_of_a_change() {
    insta::assert_snapshot!(changed_repo().transcripts(&["audit --base HEAD"]));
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
        "audit --base no-such-revision",
    ]);
    insta::assert_snapshot!(shown);
}
