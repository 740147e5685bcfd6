//! `eyaml recrypt`.

use std::fs;

use crate::support::fixtures::recrypt::{NEW, recrypt, two_keys, under_new_key};
use crate::support::{PRIVATE, PUBLIC, Sandbox, mask, project};

#[test]
fn every_spelling_moves_and_puppet_returns_the_same_values() {
    let read = |name: &str| fs::read_to_string(project(&format!("tests/vectors/{name}"))).unwrap();
    let expected: serde_json::Value = serde_json::from_str(&read("spellings.json")).unwrap();
    let keys = Vec::from_iter(expected.as_object().unwrap().keys().map(String::as_str));
    for name in ["spellings.eyaml", "spellings-crlf.eyaml"] {
        let sandbox = Sandbox::with_keys();
        sandbox.write("data/f.eyaml", read(name));
        recrypt(&sandbox, &["data"])
            .ok()
            .says("45 values in 1 file");
        assert_eq!(mask(&sandbox.read("data/f.eyaml")), mask(&read(name)));
        assert!(!under_new_key(&sandbox, "data/f.eyaml").contains("ENC["));
        sandbox.copy_keys(NEW, "new");
        sandbox.simple_hierarchy("new");
        assert_eq!(
            mask(&sandbox.puppet_values(&keys).to_string()),
            mask(&expected.to_string())
        );
    }
}

#[test]
fn an_envelope_that_some_version_cannot_open_is_written_afresh() {
    let des = "openssl smime -encrypt -provider legacy -provider default -binary -des -outform DER";
    let aes = "openssl smime -encrypt -binary -aes256 -outform DER";
    let first = "openssl req -x509 -newkey rsa:1024 -nodes -keyout ../k -out ../c -subj /CN=a -set_serial 1";
    let reissue = format!("openssl req -x509 -key ../dev/{PRIVATE} -subj /CN=b -out ../c");
    for (setup, encrypt, code, cause) in [
        ("true", format!("{des} ../dev/{PUBLIC}"), 0, "single DES"),
        (
            first,
            format!("{aes} ../c ../dev/{PUBLIC}"),
            1,
            "first recipient",
        ),
        (&reissue, format!("{aes} ../c"), 1, "another certificate"),
    ] {
        let sandbox = two_keys();
        sandbox.copy_keys("pkcs8", "../home/.eyaml/keys/dev");
        let script = format!(
            "{setup}; echo \"a: ENC[PKCS7,$(printf x | {encrypt} | openssl base64 -A)]\" > data/dev.eyaml"
        );
        sandbox.shell(&script).ok();
        let output = sandbox.run(&["verify"]).exits(code);
        assert!(output.to_string().contains(cause), "{output}");
        assert!(output.to_string().contains("`eyaml recrypt FILE"));
        sandbox.run(&["recrypt", "data/dev.eyaml"]).ok();
        sandbox.run(&["verify"]).ok().hides("warning");
    }
}
