//! `rotate` with several keys: one key at a time, and every level works afterwards.

use crate::support::fixtures::recrypt::two_keys;
use crate::support::{PUBLIC, Sandbox, token_for};

/// As [`two_keys`], but both levels have production's key.
fn shared_key() -> Sandbox {
    let sandbox = two_keys();
    sandbox.write(
        "data/dev.eyaml",
        format!("a: {}\n", token_for("openssl-req", "pw-dev")),
    );
    let script = "sed -i.bak s,/srv/dev,/srv/prod, hiera.yaml; rm -r hiera.yaml.bak keys/dev; git commit -qam share";
    sandbox.shell(script).ok();
    sandbox
}

/// Checks a fresh clone with no private key, then that `set` there uses each level's key.
#[track_caller]
fn assert_keys(sandbox: &Sandbox, prod: &str, dev: &str) {
    let script = format!(
        "git add -A; git commit -qm rotate; rm -rf ../clone; git clone -q . ../clone; cd ../clone
         eyaml verify; eyaml set data/prod.eyaml b -s x; eyaml set data/dev.eyaml c -s y
         eyaml decrypt -f data/prod.eyaml ${prod}; eyaml decrypt -f data/dev.eyaml ${dev}"
    );
    let output = sandbox.shell(&script).ok().hides("warning");
    output
        .prints("2 for the right key")
        .prints("a: pw-prod\nb: x\na: pw-dev\nc: y\n");
}

#[test]
fn two_keys_at_hand_need_a_level() {
    let sandbox = two_keys();
    sandbox.shell("mkdir ../home/.eyaml; mkdir ../home/.eyaml/keys; cp -R ../prod ../dev ../home/.eyaml/keys").ok();
    for keys in ["", "$PROD $DEV"] {
        let refusal = sandbox.refuses(&format!("eyaml rotate $TO {keys}"));
        refusal.says("serve different levels").says("--level NAME");
    }
    let unknown = sandbox.refuses("eyaml rotate $TO --level dev");
    unknown.says("choose among the levels \"Prod\", \"Dev\"");
    let lacking = sandbox.refuses("eyaml rotate $TO --level Dev $PROD");
    lacking.says("no private key at hand is that of the level \"Dev\"");
    insta::assert_snapshot!(sandbox.transcripts(&[
        "rotate --to ../new --server-dir /srv/new --level Dev",
        "verify"
    ]));
    sandbox.shell("rm -r ../home/.eyaml").ok();
    assert_keys(&sandbox, "PROD", "NEW");
}

#[test]
fn a_second_level_does_not_join_the_new_key_unasked() {
    let sandbox = two_keys();
    sandbox.shell("eyaml rotate $TO $DEV").ok();
    for line in [
        "$TO $PROD",
        "$TO $PROD --level Prod",
        "--to ../dev2 --server-dir /srv/new $PROD",
    ] {
        sandbox
            .refuses(&format!("eyaml rotate {line}"))
            .says("the level \"Dev\"");
    }
    sandbox
        .shell("eyaml rotate $TO $PROD --level Prod --level Dev")
        .ok();
    assert_keys(&sandbox, "NEW", "NEW");
}

#[test]
fn a_level_can_leave_a_key_that_it_shared() {
    for usual in [false, true] {
        let sandbox = shared_key();
        if usual {
            sandbox
                .shell(&format!("git mv keys/prod/{PUBLIC} keys"))
                .ok();
        }
        sandbox.write("notes.txt", token_for("openssl-req", "note"));
        let output = sandbox
            .shell("eyaml rotate $TO $PROD --level Dev; rm notes.txt")
            .ok();
        let output = output
            .says("\"Prod\" stays on the old key")
            .says("notes.txt: no level that moves");
        output.prints("Leave the old pair on the servers");
        assert_keys(&sandbox, "PROD", "NEW");
    }
}

#[test]
fn an_entry_of_the_key_map_stays_true() {
    let sandbox = shared_key();
    let entry = |files: &str, key: &str| format!("  - {{files: '{files}', public_key: {key}}}\n");
    sandbox
        .shell(&format!("git mv keys/prod/{PUBLIC} certificate"))
        .ok();
    let shared = entry("data/*", "certificate");
    sandbox.write(".eyaml/repo.yaml", format!("keys:\n{shared}"));
    let refusal = sandbox.refuses("eyaml rotate $TO $PROD --level Dev");
    refusal.says("an entry, and a copy of that key, of their own");
    let own = entry("data/dev.eyaml", "dev");
    sandbox.write(".eyaml/repo.yaml", format!("keys:\n{own}{shared}"));
    sandbox
        .shell("cp certificate dev; eyaml rotate $TO $PROD --level Dev")
        .ok();
    assert_keys(&sandbox, "PROD", "NEW");
}

#[test]
fn a_level_that_stays_is_not_dragged_along() {
    let sandbox = shared_key();
    let config = |more: &str| {
        format!(
            "version: 5\ndefaults:\n  lookup_key: eyaml_lookup_key\n  options: {{pkcs7_private_key: /srv/prod/k, \
             pkcs7_public_key: /srv/prod/{PUBLIC}}}\nhierarchy:\n  - {{name: Prod, path: prod.eyaml}}\n  \
             - {{name: Dev, path: dev.eyaml}}\n{more}"
        )
    };
    sandbox.write(
        "hiera.yaml",
        config("  - {name: Vault, datadir: /opt/vault, path: v.eyaml}\n"),
    );
    sandbox
        .refuses("eyaml rotate $TO $PROD")
        .says("in /opt/vault, is not here");
    let excluded = sandbox.shell("eyaml rotate $TO $PROD --exclude /opt/vault --dry-run");
    excluded.ok().says("deploy the two together");
    sandbox.write("hiera.yaml", config(""));
    sandbox
        .refuses("eyaml rotate $TO $PROD --level Dev")
        .says("move it too with --level");
    sandbox
        .shell("eyaml rotate $TO $PROD --level Dev --level Prod")
        .ok();
    assert_keys(&sandbox, "NEW", "NEW");
}

#[test]
fn a_file_of_a_moving_level_is_not_left_behind() {
    let sandbox = two_keys();
    let excluded = sandbox.refuses("eyaml rotate $TO $DEV --exclude data/dev.eyaml");
    excluded.says("could no longer open it");
    sandbox.write(
        "data/dev.eyaml",
        sandbox.read("data/dev.eyaml") + "<<<<<<< HEAD\n",
    );
    sandbox
        .refuses("eyaml rotate $TO $DEV")
        .says("conflict marker");
    sandbox
        .refuses("eyaml recrypt data $DEV $PROD")
        .says("conflict marker");
}

#[test]
fn what_other_tools_read_is_named() {
    let sandbox = two_keys();
    let value = format!("a: {}\n", token_for("pkcs8", "x"));
    sandbox.write("inventory.yaml", &value);
    sandbox.write(
        "bolt-project.yaml",
        "private_key: /srv/dev/private_key.pkcs7.pem\n",
    );
    sandbox.write("edge/data/dev.eyaml", &value);
    sandbox.write("edge/hiera.yaml", sandbox.read("hiera.yaml"));
    let output = sandbox.shell("eyaml rotate $TO $DEV").ok();
    output
        .says("inventory.yaml: no level decrypts this file")
        .says("edge/data/dev.eyaml: no level that moves reads this file")
        .says("bolt-project.yaml:1: this still names the path");
    assert_eq!(sandbox.read("edge/data/dev.eyaml"), value);
    sandbox.shell("eyaml get inventory.yaml a $NEW").ok();
}

#[test]
fn recrypt_moves_only_the_keys_that_were_named() {
    let sandbox = two_keys();
    sandbox.copy_keys("openssl-req", "../home/.eyaml/keys/prod");
    sandbox.copy_keys("eyaml5", "../new");
    let refusal = sandbox.refuses(&format!(
        "eyaml recrypt data $DEV --pkcs7-public-key ../new/{PUBLIC}"
    ));
    refusal
        .says("data/prod.eyaml:1 (a): wrong key")
        .says("which was not named");
}

#[test]
fn recrypt_never_goes_back_to_an_old_key_in_silence() {
    let sandbox = two_keys();
    sandbox.shell("git rm -qr keys; eyaml rotate $TO $DEV").ok();
    let stale = sandbox.path(&format!("../dev/{PUBLIC}"));
    sandbox.write(
        "../home/.eyaml/config.yaml",
        format!("pkcs7_public_key: {}\n", stale.display()),
    );
    let output = sandbox.shell("eyaml recrypt data/dev.eyaml $NEW").ok();
    output.says("warning: data/dev.eyaml: its values move from the key ../new/");
}

#[test]
fn a_file_that_a_level_reads_through_a_link_moves_with_it() {
    let sandbox = shared_key();
    let link = "mv data/dev.eyaml real.yaml; ln -s ../real.yaml data/dev.eyaml";
    sandbox
        .shell(&format!("{link}; eyaml rotate $TO $PROD --level Dev"))
        .ok()
        .hides("warning");
    assert_keys(&sandbox, "PROD", "NEW");

    let sandbox = shared_key();
    sandbox.shell("ln -sf prod.eyaml data/dev.eyaml").ok();
    sandbox
        .refuses("eyaml rotate $TO $PROD --level Prod")
        .says("\"Dev\" may read it too");
}

#[test]
fn two_keys_at_one_path_are_not_folded_into_one_unasked() {
    let sandbox = two_keys();
    sandbox.hierarchy(&[("All", "%{environment}.eyaml", "/srv/keys")]);
    let at_home =
        "rm -r keys; mkdir -p ../home/.eyaml/keys; cp -R ../prod ../dev ../home/.eyaml/keys";
    sandbox.shell(at_home).ok();
    sandbox
        .refuses("eyaml rotate $TO")
        .says("if the new key is meant to open it");
    sandbox.shell("eyaml rotate $TO $PROD $DEV").ok();
}

#[test]
fn pkcs7_values_cannot_be_skipped() {
    let sandbox = two_keys();
    let output = sandbox.shell("eyaml rotate $TO $DEV --skip-method pkcs7");
    output.exits(2).says("--level");
    assert_eq!(sandbox.git(&["status", "--short"]), "");
}

#[test]
fn a_file_that_the_key_map_gives_another_key_does_not_stop_a_rotation() {
    let sandbox = two_keys();
    sandbox.copy_keys("eyaml3", "../bolt");
    let script = "mkdir .eyaml; cp ../bolt/public_key.pkcs7.pem bolt.pem
        echo 'keys: [{files: bolt.yaml, public_key: bolt.pem}]' >.eyaml/repo.yaml
        eyaml set bolt.yaml a -s x; cp bolt.yaml ../before
        eyaml rotate $TO $DEV; cmp bolt.yaml ../before";
    sandbox.shell(script).ok();
}

#[test]
fn a_copy_of_the_public_key_is_replaced_whatever_its_name() {
    let script =
        "cp keys/dev/*.pem pubkey; (echo Our key:; cat pubkey) >README; cp README ../before
        eyaml rotate $TO $DEV; cmp pubkey ../new/public_key.pkcs7.pem; cmp README ../before";
    two_keys().shell(script).ok();
}
