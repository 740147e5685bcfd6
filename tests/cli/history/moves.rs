//! What `diff` says of values that moved, or only went into encryption.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::fixtures::history::{FILE, OLD, block, old, repo};

/// Each change's key, with one of its fields.
fn field(repo: &Sandbox, pairs: &[&str], name: &str) -> Value {
    let output = repo.run_holding(pairs, &["diff", "HEAD~", "--format=json"]);
    let report = output.ok().json();
    let changes = report["changes"].as_array().unwrap().iter();
    let with_it = changes.filter(|change| change.get(name).is_some());
    with_it
        .map(|change| (change["key"].as_str().unwrap(), change[name].clone()))
        .collect()
}

#[test]
fn an_added_value_names_the_removed_one_that_it_is() {
    let (repo, kept) = (repo(), old("one"));
    let before = format!(
        "kept: {kept}\nsealed: {}\nport: 80\nflag: true\ngone: {}\n",
        old("two"),
        old("x")
    );
    repo.commit_files(&[(FILE, &before)]);
    let after = format!(
        "renamed: {}\nagain: {}\nport: 80\nother: true\nnew: {}\n",
        block(&kept),
        old("two"),
        old("y")
    );
    repo.commit_files(&[(FILE, ""), ("data/db.eyaml", &after)]);

    let from = |key| json!({"file": FILE, "key": key});
    let keyless = json!({"renamed": from("kept"), "port": from("port")});
    assert_eq!(field(&repo, &[], "moved_from"), keyless);
    let all = json!({"renamed": from("kept"), "again": from("sealed"), "port": from("port")});
    assert_eq!(field(&repo, &[OLD], "moved_from"), all);
    let text = repo.run(&["diff", "HEAD~"]).ok();
    text.prints("renamed  (moved from kept in data/common.eyaml)");
}

#[test]
fn a_value_that_only_went_into_encryption_is_the_same() {
    let repo = repo();
    repo.commit_files(&[(
        FILE,
        "same: hunter2\nother: hunter2\nnumber: 5\nblock: sesame\n",
    )]);
    let [same, other, number, last] = ["hunter2", "hunter3", "5", "sesame"].map(old);
    let last = block(&last);
    let after = format!("same: {same}\nother: {other}\nnumber: {number}\nblock: {last}\n");
    repo.commit_files(&[(FILE, &after)]);

    assert_eq!(
        field(&repo, &[OLD], "same_value"),
        json!({"same": true, "block": true})
    );
    assert_eq!(field(&repo, &[], "same_value"), json!({}));
    let check = repo.run_holding(&[OLD], &["diff", "HEAD~", "--check"]);
    check.exits(1).hides("hunter2");
}
