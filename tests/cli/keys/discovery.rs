//! Finding keys with nothing configured.

use crate::support::{Output, PUBLIC, Run, Sandbox, private_key, public_key};

/// Each level is a name, a path and the folder of its keys.
fn repo(levels: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.hierarchy(levels);
    sandbox.write("data/.keep", "");
    sandbox
}

fn put_public(sandbox: &Sandbox, pair: &str, folder: &str) {
    sandbox.write(
        &format!("{folder}/{PUBLIC}"),
        std::fs::read(public_key(pair)).unwrap(),
    );
}

#[track_caller]
fn set_from(sandbox: &Sandbox, folder: &str, file: &str, expected_pair: &str) -> Output {
    let run = |arguments: &[&str]| {
        sandbox
            .eyaml(arguments)
            .current_dir(sandbox.path(folder))
            .run()
            .ok()
    };
    let output = run(&["set", file, "key", "-s", "x", "-v"]);
    assert_eq!(
        run(&[
            "get",
            file,
            "key",
            "--pkcs7-private-key",
            &private_key(expected_pair)
        ])
        .stdout(),
        "x"
    );
    output
}

#[test]
fn a_clone_with_only_the_public_key_works_from_any_folder() {
    let sandbox = repo(&[(
        "roles",
        "roles/%{trusted.extensions.pp_role}.eyaml",
        "/etc/nowhere/eyaml",
    )]);
    put_public(&sandbox, "eyaml5", "keys");
    set_from(&sandbox, "data", "roles/new.eyaml", "eyaml5")
        .says("keys/ at the repository's root")
        .hides("warning");
    set_from(&sandbox, "../home", "../work/data/roles/db.eyaml", "eyaml5");
    sandbox
        .eyaml(&["encrypt", "-s", "x"])
        .current_dir(sandbox.path("data"))
        .run()
        .ok();
}

#[test]
fn the_environment_may_be_a_folder_of_the_clone() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.write("puppet/hiera.yaml", "version: 5\n");
    put_public(&sandbox, "eyaml5", "keys");
    set_from(&sandbox, "puppet", "data/common.yaml", "eyaml5");
}

#[test]
fn each_file_gets_the_key_of_its_level() {
    let sandbox = repo(&[
        ("any", "%{trusted.certname}.eyaml", "/etc/nowhere"),
        ("team", "team.eyaml", "/etc/nowhere/team"),
        (
            "hosts",
            "hosts/%{trusted.certname}.eyaml",
            "pki/%{trusted.certname}",
        ),
    ]);
    put_public(&sandbox, "eyaml5", "keys");
    put_public(&sandbox, "eyaml3", "keys/team");
    put_public(&sandbox, "pkcs8", "pki/db1.example.com");
    for (folder, prefix) in [("data", ""), ("", "data/")] {
        set_from(&sandbox, folder, &format!("{prefix}team.eyaml"), "eyaml3")
            .says("the level \"team\"")
            .hides("warning");
        set_from(
            &sandbox,
            folder,
            &format!("{prefix}hosts/db1.example.com.eyaml"),
            "pkcs8",
        );
        set_from(&sandbox, folder, &format!("{prefix}web1.eyaml"), "eyaml5").hides("warning");
    }
    std::fs::remove_dir_all(sandbox.path("keys/team")).unwrap();
    let set = sandbox.run(&["set", "data/team.eyaml", "key", "-s", "y"]);
    set.exits(1)
        .says("to keys/team/public_key.pkcs7.pem and commit it")
        .says("under `keys:`");
    let entry = "keys: [{files: data/team.eyaml, public_key: pki/team/public_key.pkcs7.pem}]";
    sandbox.write(".eyaml/repo.yaml", entry);
    put_public(&sandbox, "eyaml3", "pki/team");
    set_from(&sandbox, "data", "team.eyaml", "eyaml3").says("`keys:` in .eyaml/repo.yaml");
    set_from(&sandbox, "", "data/web2.eyaml", "eyaml5");
}

#[test]
fn the_levels_own_key_beats_dot_keys_except_in_hiera_eyamls_encrypt() {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml3", "../server");
    sandbox.simple_hierarchy("../server");
    sandbox.write("data/.keep", "");
    put_public(&sandbox, "eyaml5", "keys");
    set_from(&sandbox, "data", "a.eyaml", "eyaml3").says("hiera.yaml names it");
    assert_eq!(
        sandbox.run(&["get", "data/a.eyaml", "key"]).ok().stdout(),
        "x"
    );
    set_from(&sandbox, "", "data/b.eyaml", "eyaml3").says("and not ./keys/");
    sandbox.write("data/c.eyaml", "key: DEC::PKCS7[x]!\n");
    let encrypted = sandbox.run(&["encrypt", "-e", "data/c.eyaml"]).ok();
    sandbox.write(
        "data/c.eyaml",
        encrypted.says("the repository's is another key").stdout(),
    );
    let key = private_key("eyaml5");
    sandbox
        .run(&["get", "data/c.eyaml", "--pkcs7-private-key", &key])
        .ok();
}

#[test]
fn with_no_key_the_places_are_listed() {
    let sandbox = repo(&[("common", "common.eyaml", "/etc/nowhere")]);
    let output = sandbox
        .eyaml(&["set", "common.eyaml", "a"])
        .current_dir(sandbox.path("data"))
        .run()
        .exits(1);
    output
        .says("./keys/public_key")
        .says("/etc/nowhere/public_key")
        .says("work/keys/public_key")
        .hides("Enter password");
}

#[test]
fn a_file_that_no_decrypting_level_reads_is_warned_of() {
    let sandbox = repo(&[("common", "common.eyaml", "keys")]);
    sandbox.write(
        "hiera.yaml",
        sandbox.read("hiera.yaml") + "  - name: plain\n    path: common.yaml\n",
    );
    put_public(&sandbox, "eyaml5", "keys");
    set_from(&sandbox, "", "data/common.yaml", "eyaml5")
        .says("no decrypting level reads this file");
    set_from(&sandbox, "", "data/comon.eyaml", "eyaml5")
        .says("no level of hiera.yaml reads this file");
    sandbox
        .edit("data/common.yaml", "echo 'b: DEC::PKCS7[x]!' >> \"$1\"")
        .run()
        .ok()
        .says("no decrypting level");
    set_from(&sandbox, "", "data/common.eyaml", "eyaml5").hides("warning");
}

#[test]
fn a_link_to_a_file_with_another_key_is_not_written_through() {
    let sandbox = repo(&[("a", "a.eyaml", "/no/a"), ("b", "b.eyaml", "/no/b")]);
    put_public(&sandbox, "eyaml5", "keys/a");
    put_public(&sandbox, "eyaml3", "keys/b");
    sandbox.write("data/a.eyaml", "");
    std::os::unix::fs::symlink("a.eyaml", sandbox.path("data/b.eyaml")).unwrap();
    let set = sandbox.run(&["set", "data/b.eyaml", "key", "-s", "x"]);
    set.exits(1).says("it is a link to data/a.eyaml");
    assert_eq!(sandbox.read("data/a.eyaml"), "");
}
