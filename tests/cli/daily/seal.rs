//! `eyaml seal`.

use crate::support::{Sandbox, mask};

fn repo() -> Sandbox {
    let sandbox = Sandbox::with_keys();
    sandbox.simple_hierarchy("keys");
    let config = sandbox.read("hiera.yaml") + "  - {name: Plain, path: common.yaml}\n";
    sandbox.write("hiera.yaml", config);
    sandbox
}

#[test]
fn with_no_key_it_takes_what_the_audit_reports() {
    let sandbox = repo();
    let clear = "db::user: app\ndb::password: 'x7Gq2mVt9z' # why\n";
    sandbox.write("data/a.eyaml", clear);
    let listed = sandbox.run(&["seal", "--dry-run"]).ok().hides("x7Gq2mVt9z");
    assert_eq!(listed.stdout(), "data/a.eyaml:2 (db::password)\n");
    assert_eq!(sandbox.read("data/a.eyaml"), clear);

    sandbox.run(&["seal"]).ok().says("Encrypted 1 value");
    let sealed = sandbox.read("data/a.eyaml");
    assert_eq!(mask(&sealed), "db::user: app\ndb::password: 'ENC' # why\n");
    sandbox.run(&["audit"]).hides("plaintext-secret");
    sandbox.run(&["seal", "data/a.eyaml"]).ok();
    sandbox
        .run(&["seal", "data/a.eyaml", "db::password"])
        .ok()
        .says("already");
    assert_eq!(sandbox.read("data/a.eyaml"), sealed);
}

#[test]
fn one_value_that_would_change_stops_the_named_ones() {
    let sandbox = repo();
    let text = "a: x\npin: 1234\nhash: {k: v}\nmarker: DEC::PKCS7[x]!\n";
    sandbox.write("data/a.eyaml", text);
    for (key, cause) in [
        ("pin", "not a string"),
        ("hash", "list or hash"),
        ("marker", "DEC marker"),
        ("hsah", "did you mean hash?"),
    ] {
        sandbox
            .run(&["seal", "data/a.eyaml", "a", key])
            .exits(1)
            .says(cause);
    }
    assert_eq!(sandbox.read("data/a.eyaml"), text);
}

#[test]
fn a_file_that_no_level_decrypts_is_refused_and_the_help_works() {
    let sandbox = repo();
    let clear = "db::password: x7Gq2mVt9z\n";
    for file in ["data/common.yaml", "data/unread.yaml"] {
        sandbox.write(file, clear);
        sandbox.run(&["seal", file, "db::password"]).exits(1);
        sandbox.run(&["seal", file]).exits(1);
        assert_eq!(sandbox.read(file), clear);
    }
    sandbox
        .run(&["seal"])
        .exits(1)
        .says("data/common.yaml:1 (db::password)")
        .says("eyaml mv");
    sandbox
        .run(&["mv", "data/common.yaml", "db::password", "data/a.eyaml"])
        .ok();
    sandbox.run(&["seal"]).ok();
    assert_eq!(
        mask(&sandbox.read("data/a.eyaml")),
        "---\ndb::password: ENC\n"
    );
}

#[test]
fn no_clear_copy_goes_unmentioned() {
    let sandbox = repo();
    sandbox.write("data/a.eyaml", "a: &a x\nb: *a\nc: first\nc: second\n");
    sandbox
        .run(&["seal", "data/a.eyaml", "b", "c"])
        .ok()
        .says("a.eyaml:3 (c): the key is written here too");
    assert_eq!(
        mask(&sandbox.read("data/a.eyaml")),
        "a: &a ENC\nb: *a\nc: first\nc: ENC\n"
    );
    sandbox.write("data/b.eyaml", "a: [\n");
    sandbox.run(&["seal"]).exits(1).says("not searched");
}

/// A decrypting level for `common.yaml`, with other levels above and below it.
fn between(above: &str, below: &str) -> Sandbox {
    let sandbox = Sandbox::with_keys();
    sandbox.hierarchy(&[("Secrets", "common.yaml", "keys")]);
    let config = sandbox
        .read("hiera.yaml")
        .replace("hierarchy:\n", &format!("hierarchy:\n{above}"));
    sandbox.write("hiera.yaml", config + below);
    sandbox.write("data/common.yaml", "a: x\nlist: [y]\n");
    sandbox
}

#[test]
fn a_plain_level_that_reads_the_file_by_a_glob_or_a_link_is_noticed() {
    let by_glob = between("  - {name: Plain, glob: '*.yaml'}\n", "");
    let by_link = between(
        "  - {name: Plain, path: 'nodes/%{trusted.certname}.yaml'}\n",
        "",
    );
    by_link.write("data/nodes/other.yaml", "{}");
    std::os::unix::fs::symlink("../common.yaml", by_link.path("data/nodes/db.yaml")).unwrap();
    for sandbox in [by_glob, by_link] {
        let before = sandbox.read("data/common.yaml");
        sandbox
            .run(&["seal", "data/common.yaml", "a"])
            .exits(1)
            .says("\"Plain\" reads this file");
        assert_eq!(sandbox.read("data/common.yaml"), before);
        sandbox
            .run(&["set", "data/common.yaml", "b", "-s", "x"])
            .ok()
            .says("\"Plain\" reads this file");
    }
}

#[test]
fn a_plain_level_below_matters_only_to_a_list() {
    let sandbox = between("", "  - {name: Plain, path: common.yaml}\n");
    sandbox
        .run(&["seal", "data/common.yaml", "list.0"])
        .exits(1);
    sandbox.run(&["seal", "data/common.yaml", "a"]).ok();
    assert_eq!(
        mask(&sandbox.read("data/common.yaml")),
        "a: ENC\nlist: [y]\n"
    );
}
