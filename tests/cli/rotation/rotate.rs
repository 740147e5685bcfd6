//! `eyaml rotate`.

use crate::support::{
    Output, PRIVATE, PUBLIC, Run, Sandbox, private_key, public_key, token, token_for,
};

/// A clone as an operator has it: hiera.yaml names server paths, and keys/ has the public key.
fn clone(levels: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.hierarchy(levels);
    sandbox.write(
        &format!("keys/{PUBLIC}"),
        std::fs::read(public_key("eyaml5")).unwrap(),
    );
    sandbox.write("data/common.eyaml", format!("a: {}\n", token("one")));
    sandbox
}

const COMMON: (&str, &str, &str) = ("common", "common.eyaml", "/srv/old");

fn rotate(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    let usual = [
        "rotate",
        "--to",
        "../new",
        "--server-dir",
        "/srv/new",
        "--pkcs7-private-key",
        &private_key("eyaml5"),
    ];
    sandbox.eyaml(&usual).args(arguments).run()
}

#[test]
fn a_dry_run_writes_nothing_not_even_the_keys() {
    let sandbox = clone(&[COMMON]);
    let before = sandbox.snapshot("../");
    rotate(&sandbox, &["--dry-run"])
        .ok()
        .prints("data/common.eyaml: 1 value")
        .says("Would switch the key paths in hiera.yaml");
    assert_eq!(sandbox.snapshot("../"), before);
}

#[test]
fn levels_under_other_keys_are_left_alone_and_listed() {
    let sandbox = clone(&[
        ("team", "team.eyaml", "/srv/team"),
        ("empty", "none.eyaml", "/srv/unknown"),
        COMMON,
    ]);
    let theirs = format!("t: {}\ng: ENC[GPG,AAAA]\n", token_for("eyaml3", "x"));
    sandbox.write("data/team.eyaml", &theirs);
    let config = sandbox.read("hiera.yaml");
    sandbox.copy_keys("pkcs8", "../new");
    rotate(&sandbox, &[])
        .ok()
        .says("\"team\" is under another key")
        .says("\"empty\" has no value yet")
        .says("1 value of GPG");
    assert_eq!(sandbox.read("data/team.eyaml"), theirs);
    assert_eq!(
        sandbox.read("hiera.yaml"),
        config.replace("/srv/old", "/srv/new")
    );
    assert_eq!(
        sandbox
            .run(&[
                "get",
                "data/common.eyaml",
                "a",
                "--pkcs7-private-key",
                &private_key("pkcs8")
            ])
            .ok()
            .stdout(),
        "one"
    );
}

#[test]
fn a_value_that_no_key_accounts_for_stops_it() {
    for file in ["data/common.eyaml", "spec/fixture.yaml"] {
        let sandbox = clone(&[COMMON]);
        sandbox.write(
            file,
            format!("a: {}\nstray: {}\n", token("one"), token_for("eyaml3", "x")),
        );
        let before = sandbox.snapshot("../");
        rotate(&sandbox, &[])
            .exits(1)
            .says(&format!("{file}:2 (stray): the old key does not open it"));
        assert_eq!(sandbox.snapshot("../"), before);
        rotate(&sandbox, &["--exclude", file]).ok();
    }
}

#[test]
fn a_wrong_old_key_or_a_broken_new_pair_stops_it() {
    let sandbox = clone(&[COMMON]);
    let before = sandbox.snapshot("");
    sandbox
        .run(&["rotate", "--to", "../new"])
        .exits(1)
        .says("found no old private key");
    sandbox
        .run(&[
            "rotate",
            "--to",
            "../new",
            "--pkcs7-private-key",
            &private_key("eyaml3"),
        ])
        .exits(1)
        .says("old key");
    sandbox.copy_keys("eyaml5", "../new");
    rotate(&sandbox, &[]).exits(1).says("the one in use");
    sandbox.write(
        &format!("../new/{PUBLIC}"),
        std::fs::read(public_key("eyaml3")).unwrap(),
    );
    rotate(&sandbox, &[]).exits(1).says("not a pair");
    std::fs::remove_file(sandbox.path(&format!("../new/{PRIVATE}"))).unwrap();
    rotate(&sandbox, &[]).exits(1).says("is missing");
    assert_eq!(sandbox.snapshot(""), before);
}

#[test]
fn a_private_key_never_goes_where_git_would_track_it() {
    let sandbox = clone(&[COMMON]);
    sandbox.git(&["init", "-q"]);
    let arguments = [
        "rotate",
        "--to",
        "keys/next",
        "--pkcs7-private-key",
        &private_key("eyaml5"),
    ];
    sandbox.run(&arguments).exits(1).says("git would track");
    assert!(!sandbox.path("keys/next").exists());
    sandbox.write(".gitignore", "private_key*\n");
    sandbox.run(&arguments).ok();
}

#[test]
fn an_ignored_pair_that_hiera_yaml_names_stays_whole_for_older_branches() {
    let sandbox = clone(&[("common", "common.eyaml", "./keys")]);
    sandbox.copy_keys("eyaml5", "keys");
    sandbox.git(&["init", "-q"]);
    sandbox.write(".gitignore", "/keys\n");
    let before = sandbox.snapshot("keys");
    rotate(&sandbox, &[])
        .ok()
        .says("keys/public_key.pkcs7.pem stays");
    assert_eq!(sandbox.snapshot("keys"), before);
}

#[test]
fn a_half_made_pair_inside_the_repository_is_completed() {
    let sandbox = clone(&[COMMON]);
    sandbox.copy_keys("eyaml5", "keys");
    sandbox.write(
        &format!("keys/next/{PRIVATE}"),
        std::fs::read(private_key("eyaml3")).unwrap(),
    );
    sandbox
        .run(&["rotate", "--to", "keys/next"])
        .ok()
        .says("Kept the old certificate");
    let kept = Vec::from_iter(sandbox.snapshot("keys/next").into_keys());
    let names = ["previous_certificate.pem", PRIVATE, PUBLIC];
    assert_eq!(kept, names.map(|name| sandbox.path("keys/next").join(name)));
    sandbox.run(&["verify"]).ok().prints("1 opened");
}

#[test]
fn it_says_when_one_commit_cannot_do_it() {
    let sandbox = clone(&[COMMON]);
    let level = "  - {name: vault, datadir: /opt/secrets, path: all.eyaml, lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: /srv/old/private_key.pkcs7.pem}}\n";
    sandbox.write("hiera.yaml", sandbox.read("hiera.yaml") + level);
    rotate(&sandbox, &[])
        .ok()
        .says("one commit cannot do this rotation")
        .says("/opt/secrets");
    assert!(sandbox.read("hiera.yaml").ends_with(level));

    let sandbox = clone(&[]);
    let version_3 = ":backends: [eyaml]\n:hierarchy: [common]\n:eyaml:\n  :datadir: /etc/puppetlabs/code/environments/%{environment}/data\n  :pkcs7_private_key: /srv/old/private_key.pkcs7.pem\n";
    sandbox.write("hiera.yaml", version_3);
    rotate(&sandbox, &[])
        .ok()
        .says("hiera.yaml is a global hiera.yaml");
    assert_eq!(
        sandbox.read("hiera.yaml"),
        version_3.replace("/srv/old", "/srv/new")
    );
}
