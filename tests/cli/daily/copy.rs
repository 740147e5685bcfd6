//! `eyaml cp` and `eyaml mv`.

use crate::support::{Sandbox, folded, mask, private_key, token, token_for};

/// `a.eyaml` and `b.eyaml` are for one key, and `other.eyaml` for another. No private key is here.
fn repo() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.hierarchy(&[
        ("A", "a.eyaml", "/srv/one"),
        ("B", "b.eyaml", "/srv/one"),
        ("Other", "other.eyaml", "/srv/two"),
    ]);
    for (pair, folder) in [("eyaml5", "keys/one"), ("eyaml3", "keys/two")] {
        sandbox.copy_keys(pair, folder);
        std::fs::remove_file(sandbox.path(&format!("{folder}/private_key.pkcs7.pem"))).unwrap();
    }
    sandbox
}

#[test]
fn under_one_key_the_text_moves_as_it_is_with_no_private_key() {
    let sandbox = repo();
    let users = format!(
        "users: # all\n  # the first\n  admin: >\n    {}\n  port: 0644 # octal\n",
        folded(&token("x"), 4).trim()
    );
    sandbox.write("data/a.eyaml", format!("kept: 1\n{users}"));
    sandbox
        .run(&["mv", "data/a.eyaml", "users", "data/b.eyaml"])
        .ok()
        .hides("anew");
    assert_eq!(sandbox.read("data/a.eyaml"), "kept: 1\n");
    assert_eq!(sandbox.read("data/b.eyaml"), format!("---\n{users}"));

    std::fs::remove_dir_all(sandbox.path("keys")).unwrap();
    sandbox
        .run(&["cp", "data/b.eyaml", "users.admin", "data/a.eyaml", "again"])
        .ok();
    assert_eq!(
        mask(&sandbox.read("data/a.eyaml")),
        "kept: 1\nagain: >\n  ENC\n"
    );
}

#[test]
fn for_another_key_each_secret_is_encrypted_anew() {
    let sandbox = repo();
    sandbox.write(
        "data/a.eyaml",
        format!("db:\n  url: pg://u:{}@h\n", token("x")),
    );
    let before = sandbox.snapshot("data");
    let arguments = ["mv", "data/a.eyaml", "db", "data/other.eyaml"];
    sandbox.run(&arguments).exits(1).says("encrypted anew");
    assert_eq!(sandbox.snapshot("data"), before);

    let [one, two] =
        ["eyaml5", "eyaml3"].map(|pair| format!("--pkcs7-private-key={}", private_key(pair)));
    sandbox
        .run(&[&arguments[..], &[&one]].concat())
        .ok()
        .says("1 value encrypted anew");
    let url = sandbox.run(&["get", "data/other.eyaml", "db.url", &two]);
    assert_eq!(url.ok().stdout(), "pg://u:x@h");
    assert_eq!(sandbox.read("data/a.eyaml"), "{}\n");
}

#[test]
fn a_value_is_replaced_only_with_force() {
    let sandbox = repo();
    sandbox.write(
        "data/a.eyaml",
        format!("a: {}\nlist:\n- x\n- y: 1\n", token("x")),
    );
    sandbox.write("data/b.eyaml", "a:\n  old: 1\nlist: old\nz: 1\n");
    sandbox
        .run(&["cp", "data/a.eyaml", "a", "data/b.eyaml"])
        .exits(1)
        .says("--force");
    for key in ["a", "list"] {
        sandbox
            .run(&["cp", "data/a.eyaml", key, "data/b.eyaml", "--force"])
            .ok();
    }
    assert_eq!(
        mask(&sandbox.read("data/b.eyaml")),
        "a: ENC\nlist:\n  - x\n  - y: 1\nz: 1\n"
    );
}

#[test]
fn within_one_file_it_renames() {
    let sandbox = repo();
    sandbox.write(
        "data/a.eyaml",
        format!("old:\n  x: {}\n", token_for("eyaml5", "x")),
    );
    std::os::unix::fs::symlink("a.eyaml", sandbox.path("data/b.eyaml")).unwrap();
    for to_key in ["old", "old.x", "old.y"] {
        sandbox
            .run(&[
                "mv",
                "data/a.eyaml",
                "old",
                "data/b.eyaml",
                to_key,
                "--force",
            ])
            .exits(1);
    }
    sandbox
        .run(&["mv", "data/a.eyaml", "old", "data/b.eyaml", "new"])
        .ok();
    assert_eq!(mask(&sandbox.read("data/a.eyaml")), "new:\n  x: ENC\n");
}

#[test]
fn what_would_break_a_value_writes_neither_file() {
    let sandbox = repo();
    let config = sandbox.read("hiera.yaml") + "  - {name: Plain, path: plain.yaml}\n";
    sandbox.write("hiera.yaml", config);
    let text = format!("a: &a {}\nb: *a\nc: ENC[PKCS7,MII*B]\n", token("x"));
    sandbox.write("data/a.eyaml", text);
    let before = sandbox.snapshot("data");
    for (key, to, cause) in [
        ("a", "data/b.eyaml", "other values"),
        ("b", "data/plain.yaml", "ciphertext"),
        ("c", "data/b.eyaml", "damaged"),
        ("b", "renamed", "FILE KEY FILE NEW_KEY"),
        ("d", "data/new/b.eyaml", "no such key"),
    ] {
        sandbox
            .run(&["mv", "data/a.eyaml", key, to])
            .exits(1)
            .says(cause);
    }
    assert_eq!(sandbox.snapshot("data"), before);
    assert!(!sandbox.path("data/new").exists());
}

#[test]
fn a_mistyped_file_name_takes_no_value_from_the_nodes() {
    let sandbox = repo();
    sandbox.write("data/a.eyaml", "a: 1\nb: 2\n");
    let moving = ["mv", "data/a.eyaml", "a", "data/bb.eyaml"];
    sandbox
        .run(&moving)
        .exits(1)
        .says("no level")
        .says("--force");
    assert!(!sandbox.path("data/bb.eyaml").exists());
    sandbox.run(&[&moving[..], &["--force"]].concat()).ok();
    sandbox
        .run(&["cp", "data/a.eyaml", "b", "data/bb.eyaml"])
        .ok()
        .says("no level");
    assert_eq!(sandbox.read("data/bb.eyaml"), "---\na: 1\nb: 2\n");
}

#[test]
fn copied_text_leaves_the_destination_fit_for_the_server() {
    let sandbox = repo();
    sandbox.write("old.json", r#"{"url": {"a": "x\/y"}}"#);
    sandbox.write("old.yaml", "expires:\n  on_day: 2026-01-02\n");
    for (file, key) in [("old.json", "url"), ("old.yaml", "expires")] {
        sandbox
            .run(&["cp", file, key, "data/a.eyaml"])
            .ok()
            .hides("warning");
    }
    assert_eq!(
        sandbox.read("data/a.eyaml"),
        "---\nurl:\n  a: x/y\nexpires:\n  on_day: \"2026-01-02\"\n"
    );
}

#[test]
fn a_comment_beside_a_value_goes_with_it() {
    let sandbox = repo();
    let text = format!(
        "a: {0}  # one\nb: > # two\n  {0}\nc: [1] # three\n",
        token("x")
    );
    sandbox.write("data/a.eyaml", &text);
    for key in ["a", "b", "c"] {
        sandbox
            .run(&["mv", "data/a.eyaml", key, "data/b.eyaml"])
            .ok();
    }
    let moved = sandbox.read("data/b.eyaml");
    for comment in ["  # one\n", "> # two\n", "c: [1] # three\n"] {
        assert_eq!(moved.matches(comment).count(), 1, "{moved}");
    }
}

#[test]
fn what_a_move_leaves_behind_is_named() {
    let sandbox = repo();
    let text = "lookup_options:\n  old: {convert_to: Sensitive}\nold: x\nurl: \"u:%{lookup('old')}\"\n\
                other: \"%{lookup('older')}\"\nusers: {a: 1, b: 2}\n";
    sandbox.write("data/b.eyaml", text);
    sandbox
        .run(&["mv", "data/b.eyaml", "old", "data/b.eyaml", "new"])
        .ok()
        .says("old has lookup_options here")
        .says("data/b.eyaml:3: this value still asks for old")
        .hides("also");
    sandbox
        .run(&["mv", "data/b.eyaml", "users.a", "data/a.eyaml"])
        .ok()
        .says("data/b.eyaml:5 (users): Puppet now finds users in data/a.eyaml first");

    sandbox.write("data/a.eyaml", "lookup_options:\n  users: {merge: deep}\n");
    sandbox
        .run(&["mv", "data/b.eyaml", "users.b", "data/a.eyaml"])
        .ok()
        .hides("warning");
}

#[test]
fn a_plugins_value_goes_only_to_a_level_with_the_same_options() {
    let sandbox = Sandbox::new();
    let level = |name, mask| {
        format!(
            "  - {{name: {name}, path: {name}.eyaml, lookup_key: eyaml_lookup_key, options: {{toy_mask: {mask}}}}}\n"
        )
    };
    let levels = [level("a", 1), level("b", 1), level("c", 2)].concat();
    sandbox.write("hiera.yaml", format!("version: 5\nhierarchy:\n{levels}"));
    sandbox.write("data/a.eyaml", "a: ENC[ToY,01ab]\n");
    sandbox
        .run(&["mv", "data/a.eyaml", "a", "data/c.eyaml"])
        .exits(1)
        .says("other toy_ options");
    sandbox
        .run(&["mv", "data/a.eyaml", "a", "data/b.eyaml"])
        .ok();
    assert_eq!(sandbox.read("data/b.eyaml"), "---\na: ENC[ToY,01ab]\n");
}
