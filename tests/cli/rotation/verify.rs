//! `eyaml verify`.

use serde_json::json;

use crate::support::{Run, Sandbox, private_key, public_key, token, token_for};

#[test]
fn each_value_must_open_with_its_own_levels_key() {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml5", "../a");
    sandbox.copy_keys("eyaml3", "../b");
    sandbox.hierarchy(&[("a", "a.eyaml", "../a"), ("b", "b.eyaml", "../b")]);
    sandbox.write(
        "data/a.eyaml",
        format!("k: {}\n# {}\n", token("x"), token_for("pkcs8", "x")),
    );
    sandbox.write("data/b.eyaml", format!("k: {}\n", token_for("eyaml3", "x")));
    sandbox
        .run(&["verify"])
        .ok()
        .prints("2 values in 3 files: 2 opened");

    sandbox.write(
        "data/b.eyaml",
        format!("k: {}\nk: {}\n", token("hunter2"), token_for("eyaml3", "x")),
    );
    sandbox
        .run(&["verify"])
        .exits(1)
        .prints("data/b.eyaml:1 (k): wrong key")
        .hides("hunter2");
    let both = [
        "verify",
        "--pkcs7-private-key",
        &private_key("eyaml5"),
        "--pkcs7-private-key",
        &private_key("eyaml3"),
    ];
    sandbox.run(&both).exits(1).prints("its file's key is");
    sandbox
        .run(&[
            "verify",
            "data/a.eyaml",
            "--pkcs7-private-key",
            &private_key("pkcs8"),
        ])
        .exits(1);
}

#[test]
fn a_stray_is_caught_even_where_the_levels_key_is_unknown() {
    let sandbox = Sandbox::new();
    sandbox.hierarchy(&[("a", "a.eyaml", "/srv/a"), ("b", "b.eyaml", "/srv/b")]);
    sandbox.write(
        "keys/public_key.pkcs7.pem",
        std::fs::read(public_key("eyaml5")).unwrap(),
    );
    let theirs = token_for("eyaml3", "x");
    sandbox.write(
        "data/a.eyaml",
        format!("k: {}\nstray: {theirs}\n", token("x")),
    );
    sandbox.write("data/b.eyaml", format!("k: {theirs}\n"));
    let output = sandbox
        .run(&["verify", "--pkcs7-private-key", &private_key("eyaml5")])
        .exits(1);
    output
        .prints("(stray): wrong key")
        .prints("1 opened, 1 of unknown key, 1 failed");
}

#[test]
fn the_public_key_alone_catches_an_old_key_value() {
    let sandbox = Sandbox::new();
    sandbox.hierarchy(&[("common", "common.eyaml", "/srv/keys")]);
    sandbox
        .run(&["createkeys", "--pkcs7-private-key", "../private.pem"])
        .ok();
    sandbox
        .run(&["set", "data/common.eyaml", "a", "-s", "x"])
        .ok();
    sandbox.run(&["verify"]).ok().prints("1 for the right key");

    sandbox.write(
        "data/common.eyaml",
        sandbox.read("data/common.eyaml") + &format!("merged: {}\n", token("x")),
    );
    let report = sandbox
        .eyaml(&["verify", "--format", "json"])
        .current_dir(sandbox.path("data"))
        .run()
        .exits(1)
        .json();
    assert_eq!(report["schema_version"], 1);
    let row = |index: usize| {
        json!(["file", "line", "key", "status"].map(|field| &report["values"][index][field]))
    };
    assert_eq!(
        [row(0), row(1)],
        [
            json!(["data/common.eyaml", 2, "a", "addressed"]),
            json!(["data/common.eyaml", 3, "merged", "failed"])
        ]
    );
}

#[test]
fn it_says_what_it_could_not_know() {
    let sandbox = Sandbox::new();
    sandbox.run(&["verify"]).exits(2).says("found no YAML file");
    sandbox.write("f.eyaml", format!("a: {}\n", token("x")));
    sandbox
        .run(&["verify"])
        .exits(2)
        .says("found no public key");
    sandbox
        .run(&["verify", "missing"])
        .exits(2)
        .says("No such file");
    sandbox
        .run(&["verify", "--pkcs7-public-key", &public_key("eyaml5")])
        .ok()
        .says("nameless certificate")
        .prints("1 of unknown key");
    sandbox
        .run(&["verify", "--pkcs7-public-key", &public_key("rsa4096")])
        .exits(1);
}

#[test]
fn damage_and_leftover_markers_fail_with_no_private_key() {
    let sandbox = Sandbox::new();
    let good = token("x");
    for (value, cause) in [
        (good.replace("MIIB", "MI*B"), "damaged"),
        (format!("{}]", &good[..400]), "damaged"),
        ("DEC::PKCS7[hunter2]!".into(), "in clear"),
    ] {
        sandbox.write(
            "f.eyaml",
            format!("# DEC::PKCS7[example]! ENC[PKCS7,xxxx]\na: {value}\n"),
        );
        let output = sandbox
            .run(&["verify", "--pkcs7-public-key", &public_key("eyaml5")])
            .exits(1);
        output
            .prints("f.eyaml:2")
            .prints(cause)
            .prints("1 failed")
            .hides("hunter2");
    }
}
