//! `eyaml recrypt`.

use std::fs::{self};

use crate::support::fixtures::recrypt::{NEW, recrypt, under_new_key};
use crate::support::{Sandbox, mask, project};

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
