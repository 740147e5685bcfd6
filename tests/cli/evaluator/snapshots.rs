//! What `lookup` shows, word for word.

use crate::support::fixtures::released::released_repo;

#[test]
fn formats() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "lookup db::licence --node db1.example.com $OLD",
        "lookup db::licence --node db1.example.com $OLD --render-as json",
        "lookup db::port --node db1.example.com --render-as s",
        "lookup db::port --node db1.example.com --explain",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn errors() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "lookup absent --node db1.example.com",
        "lookup db::licence --node db1.example.com",
        "lookup db::port --node db1.example.com --facts absent.json",
    ]);
    insta::assert_snapshot!(shown);
}
