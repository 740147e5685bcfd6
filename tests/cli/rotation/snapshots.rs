//! The reports and common errors of `verify`, `recrypt` and `rotate`, word for word.

use crate::support::fixtures::released::{DB_FILE, released_repo};

#[test]
fn verify() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "verify",
        "verify $OLD",
        "verify --format json",
        "verify --pkcs7-public-key=../new/public_key.pkcs7.pem",
        "verify --pkcs7-public-key=../new/public_key.pkcs7.pem --format json",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn verify_damaged() {
    let repo = released_repo();
    repo.write(DB_FILE, repo.read(DB_FILE).replacen("MII", "M*I", 1));
    repo.write("data/roles/broken.eyaml", "a: [\n");
    let shown = repo.transcripts(&["verify"]);
    insta::assert_snapshot!(shown);
}

#[test]
fn recrypt() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "recrypt data $OLD --pkcs7-public-key=../new/public_key.pkcs7.pem --dry-run",
        "recrypt data",
        "recrypt data $NEW",
        "recrypt absent $OLD",
        "recrypt data $OLD",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn rotate() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "rotate --to ../new",
        "rotate --to ../new --server-dir /srv/eyaml/new $OLD --dry-run",
        "rotate --to ../new --server-dir /srv/eyaml/new $OLD",
    ]);
    insta::assert_snapshot!(shown);
}
