//! The files in tests/released still open.

use serde_json::json;

use crate::support::fixtures::released::{DB_FILE, NEW_KEY, OLD_KEY, released_repo};
use crate::support::{Run, Sandbox, mask, project};

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(project("tests/released").join(name)).unwrap()
}

#[track_caller]
fn assert_values_open(repo: &Sandbox, key: &str) {
    let get = |file| repo.run(&["get", file, "--format=json", key]).ok().json();
    assert_eq!(
        get(DB_FILE),
        json!({"db::password": "first-password", "db::users": {"admin": "pässword]!"}})
    );
    assert_eq!(
        get("data/nodes/db1.example.com.eyaml"),
        json!({"db::licence": "line one\nline two\n"})
    );
}

#[test]
fn its_values_open_and_its_keys_serve() {
    let repo = released_repo();
    assert_values_open(&repo, OLD_KEY);
    repo.run(&["set", DB_FILE, "later", "-s", "new"]).ok();
    repo.run(&["get", DB_FILE, "later", OLD_KEY])
        .ok()
        .prints("new");
    repo.run(&["verify"]).ok();
}

#[test]
fn its_config_files_are_read_with_no_warning() {
    let repo = released_repo();
    repo.write("../home/.eyaml/config.yaml", stored("config.yaml"));
    assert_values_open(&repo, "--no-quiet");
    let encrypted = repo.run(&["encrypt", "-s", "text"]).ok();
    assert_eq!(mask(&encrypted.stdout()), "labelled: ENC");
    assert_eq!(encrypted.stderr, "");

    let fires = |flag| {
        let report = repo.run(&["audit", "--format=json", flag]).json();
        let mut findings = report["findings"].as_array().unwrap().iter();
        findings.any(|finding| finding["rule"] == "plaintext-secret")
    };
    assert!(fires("--no-ignores") && !fires("--quiet"));
}

#[test]
fn the_work_that_it_could_not_save_is_resumed() {
    let repo = released_repo();
    repo.write("../unsaved", stored("unsaved"));
    let close_marker =
        "text=$(sed 's/unsaved-work$/&]!/' \"$1\"); printf '%s\\n' \"$text\" > \"$1\"";
    repo.edit(DB_FILE, close_marker)
        .args(["--resume", "../unsaved", OLD_KEY])
        .run()
        .ok();
    let values = repo.run(&["get", DB_FILE, "--format=json", OLD_KEY]).json();
    assert_eq!(values["db::new"], "unsaved-work");
    assert_eq!(values["db::password"], "first-password");
}

#[test]
fn the_rotation_that_it_left_half_done_is_finished() {
    let repo = released_repo();
    repo.copy_tree(&project("tests/released/interrupted"));
    assert!(repo.path(".eyaml-journal").exists());
    repo.run(&["verify"]).exits(1);
    repo.run(&[
        "rotate",
        "--to=../new",
        "--server-dir=/srv/eyaml/new",
        OLD_KEY,
    ])
    .ok();
    assert_values_open(&repo, NEW_KEY);
    repo.run(&["verify"]).ok();
    assert_eq!(repo.git(&["ls-files", "--others"]), "");
}

/// With only the new certificate, the journal says which files are done.
#[test]
fn its_journal_serves_a_run_that_lacks_the_new_private_key() {
    let repo = released_repo();
    repo.copy_tree(&project("tests/released/interrupted"));
    std::fs::rename(
        repo.path("../new/private_key.pkcs7.pem"),
        repo.path("../away.pem"),
    )
    .unwrap();
    let public = "--pkcs7-public-key=../new/public_key.pkcs7.pem";
    repo.run(&["recrypt", ".", OLD_KEY, public]).ok();
    assert_values_open(&repo, "--pkcs7-private-key=../away.pem");
}
