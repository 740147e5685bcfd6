//! The reports and common errors of `diff` and `leak`, word for word.

use crate::support::fixtures::released::{changed_repo, released_repo};

#[test]
fn diff() {
    let repo = changed_repo();
    let shown = repo.transcripts(&[
        "diff",
        "diff $OLD",
        "diff $OLD --format json",
        "diff $OLD --format markdown",
        "diff $OLD --check",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn leak() {
    let repo = changed_repo();
    let shown = repo.transcripts(&[
        "leak --key ../old/private_key.pkcs7.pem",
        "leak --key ../old/private_key.pkcs7.pem --format json",
        "leak --key ../old/private_key.pkcs7.pem --format markdown",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn errors() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "diff no-such-branch",
        "leak --key absent.pem",
        "leak --key keys/public_key.pkcs7.pem",
    ]);
    insta::assert_snapshot!(shown);
}
