//! What `get`, `set` and `unset` show, word for word.

use crate::support::fixtures::released::released_repo;

#[test]
fn get() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "get data/roles/db.eyaml $OLD",
        "get data/roles/db.eyaml $OLD --format json",
        "get data/roles/db.eyaml db::password $OLD",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn set_and_unset() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "set data/roles/db.eyaml db::token -s example",
        "set data/roles/db.eyaml db::token -s other",
        "unset data/roles/db.eyaml db::token",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn errors() {
    let repo = released_repo();
    repo.write("data/roles/broken.eyaml", "a: [\n");
    let shown = repo.transcripts(&[
        "get data/roles/db.eyaml",
        "get data/roles/db.eyaml $NEW",
        "get data/roles/db.eyaml absent $OLD",
        "get absent.eyaml $OLD",
        "get data/roles/broken.eyaml $OLD",
        "set data/roles/db.eyaml db::password.under -s example",
        "set data/roles/db.eyaml db::users -s example",
        "unset data/roles/db.eyaml absent",
    ]);
    insta::assert_snapshot!(shown);
}
