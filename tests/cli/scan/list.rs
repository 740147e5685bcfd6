//! `eyaml list`.

use serde_json::json;

use crate::support::{Run, Sandbox, token, token_for};

fn repo() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.hierarchy(&[("Common", "common.eyaml", "/srv/keys")]);
    let [one, two, three] = ["hunter2", "sesame", "hunter2\n"].map(token);
    sandbox.write(
        "data/common.eyaml",
        format!("db::password: {one}\n# {one}\napi:\n  db: {two}\nclear: x\n"),
    );
    sandbox.write("data/old.eyaml", format!("mail::password: {three}\n"));
    sandbox
}

#[test]
fn it_needs_no_key_and_takes_a_part_or_a_glob() {
    let sandbox = repo();
    insta::assert_snapshot!(sandbox.transcript(&["list"]));
    let listed = |pattern: &str| {
        let mut list = sandbox.eyaml(&["list", pattern, "--format", "json"]);
        list.current_dir(sandbox.path("data")).run().ok().json()["secrets"].take()
    };
    assert_eq!(
        listed("db::*"),
        json!([{"file": "data/common.eyaml", "line": 1, "key": "db::password",
                "method": "PKCS7", "level": "Common"}])
    );
    assert_eq!(listed("db").as_array().unwrap().len(), 2);
    assert_eq!(listed("mail")[0]["level"], json!(null));
    assert_eq!(listed("none"), json!([]));
}

#[test]
fn reused_values_get_one_number_and_none_is_shown() {
    let sandbox = repo();
    sandbox
        .run(&["list", "--reused"])
        .exits(2)
        .says("private key");
    sandbox.copy_keys("eyaml5", "keys");
    let output = sandbox.run(&["list", "--reused", "--format", "json"]);
    let report = output.ok().hides("hunter2").json();
    let rows = report["secrets"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(rows.map(|row| json!([row["key"], row["group"]]))),
        [json!(["db::password", 1]), json!(["mail::password", 1])]
    );
    sandbox.write(
        "data/team.eyaml",
        format!("a: {}\n", token_for("eyaml3", "x")),
    );
    let partial = sandbox.run(&["list", "--reused"]).exits(2);
    partial.prints("mail::password").says("there may be more");
}
