//! `audit --base`: what counts as new.

use serde_json::Value;

use crate::support::fixtures::reports::exposed;
use crate::support::fixtures::review::{
    FORMATS, NODE_FILE, NONE, clean_with, commit, listed, report, text,
};
use crate::support::{PRIVATE, Sandbox, token};

const ROLE_FILE: &str = "data/roles/db.eyaml";

fn committed(sandbox: Sandbox) -> Sandbox {
    commit(&sandbox);
    sandbox
}

/// The new findings, and then the keys of the new exposures.
fn news(sandbox: &Sandbox, base: &str) -> Vec<String> {
    let report = report(sandbox, &["--base", base]);
    let new = |list: &str| {
        let all = report[list].as_array().unwrap().iter();
        Vec::from_iter(all.filter(|it| it["new"].as_bool().unwrap()).cloned())
    };
    let mut all = listed(&Value::Array(new("findings")));
    all.extend(
        new("exposures")
            .iter()
            .map(|it| text(&it["key"]).to_owned()),
    );
    all
}

fn append(sandbox: &Sandbox, file: &str, line: &str) {
    let line = line.replace("@ENC", &token("later"));
    sandbox.write(file, format!("{}{line}\n", sandbox.read(file)));
}

#[test]
fn moving_lines_and_files_renaming_a_level_and_changing_a_value_add_nothing() {
    let sandbox = committed(exposed());
    let config = sandbox.read("hiera.yaml").replace("Roles", "By role");
    sandbox.write("hiera.yaml", format!("# Moves every line.\n{config}"));
    sandbox.write(NODE_FILE, format!("a: 1\ndb::password: {}\n", token("new")));
    sandbox.git(&["mv", ROLE_FILE, "data/roles/database.eyaml"]);
    assert_eq!(news(&sandbox, "HEAD"), NONE);
    for format in FORMATS {
        sandbox
            .run(&[
                "audit",
                "--base",
                "HEAD",
                "--fail-on",
                "note",
                "--format",
                format,
            ])
            .ok();
    }
    sandbox
        .run(&["audit", "--base", "HEAD"])
        .prints("Nothing is new since HEAD")
        .hides("error[");
    sandbox.run(&["audit"]).exits(1);
}

#[test]
fn a_new_exposure_shows_in_every_format_though_its_findings_are_ignored() {
    let sandbox = exposed();
    let ignores =
        "ignore: [{rule: spoofable-level, reason: old}, {rule: path-traversal, reason: old}]";
    sandbox.write(".eyaml/repo.yaml", ignores);
    commit(&sandbox);
    append(&sandbox, ROLE_FILE, "db::added: @ENC");
    assert_eq!(news(&sandbox, "HEAD"), ["db::added"]);
    for format in FORMATS {
        let output = sandbox.run(&["audit", "--base", "HEAD", "--format", format]);
        output.exits(1).prints("db::added");
    }
}

#[test]
fn an_old_ignore_does_not_accept_a_newly_undecided_secret() {
    const ZONE_FILE: &str = "data/zones/pci.eyaml";
    let sandbox = clean_with(&[
        (
            "manifests/zone.pp",
            "$zone = inventory::zone($trusted['certname'])\n",
        ),
        (ZONE_FILE, "pci::key: @ENC\n"),
    ]);
    let level = "  - {name: Zones, lookup_key: eyaml_lookup_key, options: *keys, path: 'zones/%{zone}.eyaml'}";
    append(&sandbox, "hiera.yaml", level);
    let ignore = |reason: &str| {
        let ignores = format!("ignore: [{{rule: undecided-level, reason: {reason}}}]");
        sandbox.write(".eyaml/repo.yaml", ignores);
    };
    ignore("read in May");
    commit(&sandbox);
    let review = || sandbox.run(&["audit", "--base", "HEAD"]);
    review().ok().prints("Undecided");

    append(&sandbox, ZONE_FILE, "pci::added: @ENC");
    review()
        .exits(1)
        .prints("error[undecided-level]")
        .prints("its ignore dates from HEAD");
    assert_eq!(
        report(&sandbox, &["--base", "HEAD"])["undecided"][0]["new"],
        true
    );
    sandbox.run(&["audit"]).ok();

    ignore("read again in June");
    review().ok();
}

#[test]
fn a_second_way_to_an_exposed_secret_is_new() {
    let sandbox = committed(exposed());
    let level = "  - {name: Too, lookup_key: eyaml_lookup_key, options: *keys, path: 'roles/%{facts.x}.eyaml'}";
    append(&sandbox, "hiera.yaml", level);
    assert!(news(&sandbox, "HEAD").contains(&"db::users.0".into()));
}

#[test]
fn a_finding_is_new_beside_its_like_and_when_it_grows_worse() {
    let old = "a_password: vT7qLw2x\nb_password: changeme\nother: @ENC\n";
    let sandbox = committed(clean_with(&[(NODE_FILE, old)]));
    let today = sandbox.read(NODE_FILE).replace("changeme", "hN5cYb8s");
    sandbox.write(NODE_FILE, format!("c_password: Gj3wEu6a\n{today}"));
    append(&sandbox, NODE_FILE, "another: @ENC");
    let expected = [
        ("plaintext-secret", 1),
        ("plaintext-secret", 3),
        ("not-sensitive", 5),
    ];
    assert_eq!(
        news(&sandbox, "HEAD"),
        expected.map(|(rule, line)| format!("{rule} {NODE_FILE}:{line}"))
    );
    sandbox.run(&["audit", "--base", "HEAD"]).ok();
    sandbox
        .run(&["audit", "--base", "HEAD", "--fail-on", "warning"])
        .exits(1);
}

#[test]
fn a_finding_that_sums_up_secrets_is_new_when_one_joins_it() {
    let file = "data/elsewhere.eyaml";
    let sandbox = committed(clean_with(&[(file, "db::a: @ENC\n")]));
    sandbox.run(&["audit", "--base", "HEAD"]).ok();
    append(&sandbox, file, "db::b: @ENC");
    assert_eq!(
        news(&sandbox, "HEAD"),
        [format!("unreachable-secret {file}:1")]
    );
    sandbox.run(&["audit", "--base", "HEAD"]).exits(1);
}

#[test]
fn a_key_that_the_change_committed_and_deleted_is_new_only_once() {
    let sandbox = committed(clean_with(&[]));
    sandbox.copy_keys("eyaml5", "keys");
    commit(&sandbox);
    sandbox.git(&["rm", "-r", "keys"]);
    commit(&sandbox);
    assert_eq!(
        news(&sandbox, "HEAD~2"),
        [format!("private-key-committed keys/{PRIVATE}:1")]
    );
    assert_eq!(news(&sandbox, "HEAD~1"), NONE);
    assert_eq!(news(&sandbox, "HEAD"), NONE);
}

#[test]
fn all_is_new_beside_a_revision_with_no_config_and_no_revision_is_an_error() {
    let sandbox = exposed();
    sandbox
        .run(&["audit", "--base", "HEAD"])
        .exits(2)
        .says("not in a git repository");
    sandbox.git(&["init", "-q"]);
    sandbox.git(&["commit", "-qm", "empty", "--allow-empty"]);
    assert!(news(&sandbox, "HEAD").contains(&"db::password".into()));
    sandbox
        .run(&["audit", "--base", "absent"])
        .exits(2)
        .says("absent");
    assert_eq!(report(&sandbox, &[])["findings"][0].get("new"), None);
}

#[test]
fn a_file_that_the_base_lacks_is_named_and_fails_a_check() {
    for file in ["manifests/site.pp", "data/common.yaml"] {
        let sandbox = committed(clean_with(&[("manifests/site.pp", "node default { }\n")]));
        let id = sandbox.git(&["rev-parse", &format!("HEAD:{file}")]);
        let (folder, name) = id.trim().split_at(2);
        std::fs::remove_file(sandbox.path(&format!(".git/objects/{folder}/{name}"))).unwrap();
        for format in FORMATS {
            let output = sandbox.run(&["audit", "--base", "HEAD", "--format", format]);
            output.prints("Not read at HEAD");
        }
        let output = sandbox.run(&["access", "--base", "HEAD", "--check"]);
        output.exits(2).prints("Not read at HEAD").prints(file);
    }
}

#[test]
fn an_exposure_that_no_longer_takes_a_certain_certificate_is_new() {
    let sandbox = exposed();
    let config = sandbox.read("hiera.yaml").replace("facts.role", "role");
    sandbox.write("hiera.yaml", config);
    let for_one = "$role = $trusted['certname'] ? { 'ci' => $facts['app'], default => 'none' }\n";
    sandbox.write("manifests/site.pp", for_one);
    commit(&sandbox);
    sandbox.write("manifests/site.pp", "$role = $facts['app']\n");
    assert!(news(&sandbox, "HEAD").contains(&"db::users.0".into()));
}
