//! Runs the commands of docs/rotation.md, so that the page can't go stale.

use serde_json::json;

use crate::support::fixtures::recrypt::two_keys;
use crate::support::{GpgHome, Output, PUBLIC, Run, Sandbox, project, public_key, token};

/// Runs each shell block under one heading.
fn follow(sandbox: &Sandbox, heading: &str) -> Output {
    let page = std::fs::read_to_string(project("docs/rotation.md")).unwrap();
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    let script = String::from_iter(
        section
            .split("```sh\n")
            .skip(1)
            .map(|block| block.split("```").next().unwrap()),
    );
    let mut shell = sandbox.command("sh");
    shell.envs(
        [
            ("OLD", "../old"),
            ("NEW", "../new"),
            ("SERVER_DIR", "../server"),
        ]
        .map(|(name, folder)| (name, sandbox.path(folder))),
    );
    shell
        .env("OWNER", rustix::process::geteuid().as_raw().to_string())
        .env("BRANCHES", "staging production")
        .env("LEAVER", "bob@example.com");
    shell.args(["-euc", &script]).run().ok()
}

fn rotated_repo() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml5", "../old");
    sandbox.simple_hierarchy("../old");
    sandbox.write(
        &format!("keys/{PUBLIC}"),
        std::fs::read(public_key("eyaml5")).unwrap(),
    );
    sandbox.write(
        "data/common.eyaml",
        format!("db::password: {}\n", token("hunter2")),
    );
    let set_up = "git init -q --bare ../origin; git init -qb production; git remote add origin ../origin; \
                  git add .; git commit -qm start; git branch staging";
    sandbox.command("sh").args(["-euc", set_up]).run().ok();
    follow(&sandbox, "Planned rotation").hides("hunter2");
    sandbox
}

#[test]
fn rotation_then_rollback() {
    let sandbox = rotated_repo();
    for branch in ["origin/staging", "origin/production"] {
        assert!(
            sandbox
                .git(&["show", &format!("{branch}:hiera.yaml")])
                .contains("/server/")
        );
    }
    assert_eq!(
        sandbox.puppet_values(&["db::password"]),
        json!({"db::password": "hunter2"})
    );
    follow(&sandbox, "Rollback").prints("1 opened");
    assert!(sandbox.read("hiera.yaml").contains("/old/"));
}

#[test]
fn leak_response() {
    let sandbox = rotated_repo();
    follow(&sandbox, "After a leak").prints("some secrets must be changed");
    assert!(sandbox.read("../leak.md").contains("db::password"));
    assert_eq!(
        sandbox
            .run(&["get", "data/common.eyaml", "db::password"])
            .ok()
            .stdout()
            .len(),
        32
    );
}

#[test]
fn several_keys() {
    let sandbox = two_keys();
    sandbox
        .shell("mkdir -p ../home/.eyaml/keys; cp -R ../prod ../dev ../home/.eyaml/keys")
        .ok();
    follow(&sandbox, "Several keys").prints("the level \"Dev\"; 1 value");
    assert_eq!(
        sandbox.git(&["diff", "--name-only", "--", "data"]),
        "data/dev.eyaml\n"
    );
}

#[test]
fn someone_leaves() {
    let sandbox = Sandbox::new();
    let people = ["alice@example.com", "bob@example.com"];
    let gpg = GpgHome::new(&sandbox, &people);
    let level = "{name: All, lookup_key: eyaml_lookup_key, path: common.eyaml, options: {gpg_gnupghome: /srv/gpg}}";
    sandbox.write(
        "hiera.yaml",
        format!("version: 5\nhierarchy:\n  - {level}\n"),
    );
    sandbox.write("data/hiera-eyaml-gpg.recipients", people.join("\n"));
    sandbox.write(
        "data/common.eyaml",
        format!("db::password: {}\n", gpg.token(&people, "hunter2")),
    );
    sandbox.write("data/db/hiera-eyaml-gpg.recipients", people.join("\n"));
    sandbox.write(
        "data/db/more.eyaml",
        format!("db::root: {}\n", gpg.token(&people, "sesame")),
    );
    sandbox
        .shell("git init -q; git add -A; git commit -qm start")
        .ok();
    let output = follow(&sandbox, "When someone leaves").hides("hunter2");
    output
        .prints("db::password")
        .prints("some secrets must be changed");
    let verified = sandbox.run(&["verify"]).ok().prints("alice@").hides("bob@");
    verified.prints("private key at hand");
    let public_only = "mkdir -m 700 ../public; gpg --export | gpg --homedir ../public --import
                       eyaml verify --gpg-gnupghome ../public; gpgconf --homedir ../public --kill all";
    sandbox
        .shell(public_only)
        .ok()
        .prints("private key not at hand");
}
