//! What `encrypt` and `decrypt` show, and the common errors about keys, word for word.

use crate::support::fixtures::released::released_repo;

#[test]
fn encrypt_and_decrypt() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "encrypt -s example",
        "encrypt -s example -l db::token -o block",
        "decrypt -f data/roles/db.eyaml $OLD",
        "decrypt -e data/roles/db.eyaml $OLD",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn errors() {
    let repo = released_repo();
    let shown = repo.transcripts(&[
        "encrypt",
        "encrypt -s example -n absent",
        "encrypt -s example --pkcs7-public-key absent.pem",
        "encrypt -s example --pkcs7-public-key hiera.yaml",
        "decrypt -f data/roles/db.eyaml",
        "decrypt -f data/roles/db.eyaml $NEW",
        "decrypt -f data/roles/db.eyaml --pkcs7-private-key keys/public_key.pkcs7.pem",
        "decrypt -s ENC[ABSENT,AAAA]",
        "decrypt -s ENC[PKCS7,AAAA] $OLD",
    ]);
    insta::assert_snapshot!(shown);
}
