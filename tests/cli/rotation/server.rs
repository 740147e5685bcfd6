//! `verify` asks what the server would, and passes only on what it read.

use crate::support::fixtures::recrypt::two_keys;
use crate::support::{PUBLIC, folded, token_for};

#[test]
fn a_value_that_puppet_would_not_decrypt_fails() {
    let sandbox = two_keys();
    let token = token_for("pkcs8", "x");
    sandbox.write("data/dev.eyaml", format!("a: |\n{}\n", folded(&token, 2)));
    sandbox
        .run(&["verify"])
        .exits(1)
        .prints("does not decrypt a token written this way");
    sandbox.write("data/dev.eyaml", format!("a: {token}\nb: [\n"));
    sandbox.run(&["verify"]).exits(1).prints("not valid YAML");

    sandbox.shell("git checkout -q .").ok();
    let plain = "  - {name: Plain, data_hash: yaml_data, path: plain.yaml}\n";
    sandbox.write("hiera.yaml", sandbox.read("hiera.yaml") + plain);
    sandbox.write("data/plain.yaml", format!("a: {token}\n"));
    sandbox.run(&["verify"]).exits(1).prints("as ciphertext");
    sandbox.shell("mv data/plain.yaml data/unread.yaml").ok();
    sandbox
        .run(&["verify"])
        .ok()
        .says("no level of hiera.yaml reads this file");
}

#[test]
fn a_private_key_at_hand_does_not_excuse_another_levels_value() {
    let sandbox = two_keys();
    sandbox.shell("cp data/prod.eyaml data/dev.eyaml").ok();
    for keys in ["", "$PROD", "$PROD $DEV"] {
        let output = sandbox.shell(&format!("eyaml verify {keys}")).exits(1);
        output
            .prints("data/dev.eyaml:1 (a): wrong key")
            .hides("pw-prod");
    }
}

#[test]
fn a_level_whose_two_keys_are_no_pair_fails() {
    let sandbox = two_keys();
    sandbox.hierarchy(&[
        ("Prod", "prod.eyaml", "../prod"),
        ("Dev", "dev.eyaml", "../dev"),
    ]);
    sandbox
        .run(&["verify"])
        .ok()
        .prints("2 opened")
        .hides("warning");
    sandbox.shell(&format!("cp ../prod/{PUBLIC} ../dev")).ok();
    sandbox
        .run(&["verify"])
        .exits(1)
        .prints("is not its public key");
}

#[test]
fn what_was_not_read_is_the_last_line_and_no_pass() {
    for (change, paths, cause) in [
        (
            "mkdir empty",
            "data empty",
            "found no YAML file to check in empty",
        ),
        (
            "mv data/dev.eyaml ..; ln -s ../../dev.eyaml data",
            "",
            "was not followed",
        ),
        ("mv data ..; ln -s ../data", "", "was not followed"),
        ("rm -r keys/dev", "", "is not on this machine"),
        ("mkfifo data/pipe.eyaml", "", "not a regular file"),
        ("git sparse-checkout set keys", "", "sparse checkout"),
        (
            "echo '  - {name: V, lookup_key: eyaml_lookup_key, datadir: /opt/v, path: v}' >> hiera.yaml",
            "",
            "/opt/v",
        ),
    ] {
        let sandbox = two_keys();
        let output = sandbox
            .shell(&format!("{change}; eyaml verify {paths}"))
            .exits(2)
            .says(cause);
        assert!(
            output
                .stdout()
                .lines()
                .last()
                .unwrap()
                .contains("not complete"),
            "{output}"
        );
    }
}

#[test]
fn with_no_public_key_a_named_key_must_open_every_value() {
    let sandbox = two_keys();
    sandbox.hierarchy(&[("All", "%{environment}.eyaml", "/srv/keys")]);
    let output = sandbox.shell("rm -r keys; eyaml verify $DEV").exits(1);
    output.prints("data/prod.eyaml:1 (a): wrong key");
}

#[test]
fn a_plugins_values_are_named_as_unchecked() {
    let sandbox = two_keys();
    sandbox.write("data/dev.eyaml", "a: ENC[KMS,AAAA]\n");
    let output = sandbox.run(&["verify"]).ok().says("--plugins");
    output.prints("Method KMS: the level \"Dev\"; 1 value; not checked");
}

#[test]
fn files_that_fit_two_levels_may_have_either_key() {
    let sandbox = two_keys();
    sandbox.hierarchy(&[
        ("Prod", "%{trusted.certname}.eyaml", "/srv/prod"),
        ("Dev", "%{environment}.eyaml", "/srv/dev"),
    ]);
    sandbox.shell("eyaml verify $PROD $DEV").ok();
}
