//! Follows each `help:` line that names a command, in the situation that prints it.

use crate::support::fixtures::recrypt::two_keys;
use crate::support::{Output, PRIVATE, PUBLIC, Sandbox, project, public_key, token, token_for};

/// Runs the first command that the help names, with its placeholders filled in.
#[track_caller]
fn follow(sandbox: &Sandbox, output: &Output, filled: &[(&str, &str)]) -> Output {
    let said = output.stdout() + &output.stderr;
    let mut help = said.lines().filter(|line| line.starts_with("help: "));
    let command = help.find_map(|line| line.split('`').nth(1));
    let mut command = command
        .unwrap_or_else(|| panic!("no command in {output}"))
        .to_owned();
    for (placeholder, value) in filled {
        assert!(command.contains(placeholder), "{command}");
        command = command.replace(placeholder, value);
    }
    sandbox.shell(&command).ok()
}

#[test]
fn a_value_under_an_old_key_is_moved_whatever_the_config_says() {
    let sandbox = two_keys();
    sandbox.shell("cp data/dev.eyaml ../merged; eyaml rotate $TO $DEV; sed s/a:/b:/ ../merged >> data/dev.eyaml").ok();
    let config = format!("pkcs7_public_key: {}\n", public_key("pkcs8"));
    sandbox.write("../home/.eyaml/config.yaml", config);
    let output = sandbox.run(&["verify"]).exits(1);
    let key = format!("../dev/{PRIVATE}");
    follow(
        &sandbox,
        &output,
        &[("FILE", "data/dev.eyaml"), ("ITS_KEY", &key)],
    )
    .hides("warning");
    sandbox.shell("eyaml verify $NEW").ok().prints("2 opened");
}

#[test]
fn a_nameless_or_bare_key_is_rotated_away() {
    for pair in ["eyaml5", "bare-public"] {
        let sandbox = Sandbox::new();
        sandbox.hierarchy(&[("Common", "common.eyaml", "/srv/old")]);
        sandbox.copy_keys(pair, "../dev");
        sandbox.write(
            &format!("keys/{PUBLIC}"),
            std::fs::read(public_key(pair)).unwrap(),
        );
        let output = sandbox
            .shell("mkdir data; eyaml set data/common.eyaml a -s x; eyaml verify")
            .ok();
        follow(&sandbox, &output, &[("rotate", "rotate $TO $DEV")]);
        sandbox
            .run(&["verify"])
            .ok()
            .hides("warning")
            .prints("1 for the right key");
    }
}

#[test]
fn a_value_in_a_manifest_is_checked_when_named() {
    let sandbox = two_keys();
    sandbox.write("site.pp", format!("$a = '{}'\n", token_for("pkcs8", "x")));
    sandbox.run(&["verify"]).ok().hides("warning");
    sandbox.write("site.pp", format!("$a = '{}'\n", token("x")));
    sandbox
        .run(&["verify"])
        .ok()
        .says("site.pp:1")
        .says("name the file to `eyaml verify`");
    sandbox
        .run(&["verify", "site.pp"])
        .prints("Checked 1 value in 1 file");
}

#[test]
fn absent_data_is_fetched() {
    let submodule = "mv data ../data; git -C ../data init -q; git -C ../data add .; git -C ../data commit -qm a
        git config --global protocol.file.allow always; git rm -qr data; git submodule -q add ../data data
        git commit -qm b; git submodule -q deinit data";
    for change in ["git sparse-checkout set keys", submodule] {
        let sandbox = two_keys();
        sandbox.shell(change).ok();
        let output = sandbox.refuses("eyaml rotate $TO $DEV");
        follow(&sandbox, &output, &[]);
        sandbox
            .shell("eyaml rotate $TO $DEV; eyaml verify $NEW")
            .ok()
            .prints("1 opened");
    }
}

#[test]
fn one_key_of_a_path_with_a_variable_is_moved_by_recrypt() {
    let sandbox = two_keys();
    let tier = "%{trusted.extensions.pp_environment}";
    sandbox.hierarchy(&[("Tier", &format!("{tier}.eyaml"), &format!("/srv/{tier}"))]);
    sandbox.copy_keys("eyaml3-subject", "../new");
    let output = sandbox.refuses("eyaml rotate $TO $DEV");
    let (key, certificate) = (format!("../dev/{PRIVATE}"), format!("../new/{PUBLIC}"));
    let filled = [
        ("FILE", "data/dev.eyaml"),
        ("OLD_KEY", &key),
        ("CERTIFICATE", &certificate),
    ];
    follow(&sandbox, &output, &filled);
    let script = format!("cp {certificate} keys/dev; eyaml verify $NEW $PROD");
    sandbox.shell(&script).ok().prints("2 opened");
}

#[test]
fn linked_data_is_moved_first() {
    let sandbox = two_keys();
    sandbox
        .shell("mkdir ../vault; mv data/dev.eyaml ../vault; ln -s ../../vault/dev.eyaml data")
        .ok();
    let refusal = sandbox.refuses("eyaml rotate $TO $DEV");
    for command in refusal.stderr.split('`').skip(1).step_by(2) {
        sandbox.shell(command).ok();
    }
    sandbox
        .shell("eyaml rotate $TO $DEV; eyaml verify . data/dev.eyaml $NEW")
        .ok()
        .says("deploy the two together")
        .prints("1 opened");
}

#[test]
fn a_value_in_the_wrong_level_is_set_again() {
    let sandbox = two_keys();
    sandbox.shell("cp data/dev.eyaml data/prod.eyaml").ok();
    let output = sandbox
        .refuses("eyaml rotate $TO $DEV")
        .says("data/prod.eyaml:1 (a)");
    follow(&sandbox, &output, &[("set", "set data/prod.eyaml a -s x")]);
    sandbox
        .shell("eyaml rotate $TO $DEV; eyaml verify $NEW $PROD")
        .ok()
        .prints("2 opened");
}

#[test]
fn a_laptops_path_is_put_right_by_a_second_run() {
    let sandbox = two_keys();
    sandbox
        .shell("eyaml rotate --to ../new $DEV")
        .ok()
        .says("run this again with --server-dir");
    sandbox
        .shell("eyaml rotate --to ../new --server-dir /srv/2027 $DEV")
        .ok()
        .hides("warning");
    assert_eq!(sandbox.read("hiera.yaml").matches("/srv/2027/").count(), 2);
    sandbox.run(&["verify"]).ok().prints("2 for the right key");
}

#[test]
fn a_damaged_journal_is_deleted() {
    let sandbox = two_keys();
    let new = project("testkeys/eyaml5").display().to_string();
    sandbox.write(
        "data/dev.eyaml",
        sandbox.read("data/dev.eyaml") + &format!("b: {}\n", token("x")),
    );
    sandbox.write(
        &format!("../{PUBLIC}"),
        std::fs::read(public_key("eyaml5")).unwrap(),
    );
    sandbox.write("data/.eyaml-journal", "{");
    let line = format!("eyaml recrypt data/dev.eyaml $DEV --pkcs7-public-key ../{PUBLIC}");
    sandbox
        .refuses(&line)
        .says("delete it, and give the new private key too");
    let script = format!("rm data/.eyaml-journal; {line} --pkcs7-private-key {new}/{PRIVATE}");
    sandbox
        .shell(&script)
        .ok()
        .says("1 already under the new key");
}

#[test]
fn the_steps_that_rotate_prints_can_be_run() {
    let sandbox = two_keys();
    let steps = sandbox
        .shell("eyaml rotate $TO $DEV; git add -A; git commit -qm rotate")
        .ok()
        .stdout();
    let diff = steps
        .lines()
        .find(|line| line.contains("eyaml diff"))
        .unwrap();
    sandbox.shell(diff).ok();
    let leak = steps.lines().find(|line| line.contains("eyaml leak"));
    sandbox
        .shell(leak.unwrap())
        .exits(1)
        .prints("data/dev.eyaml");
}

#[test]
fn a_stray_value_can_be_set_again() {
    let sandbox = two_keys();
    let stray =
        "mkdir -p ~/.eyaml/keys; cp -r ../dev ~/.eyaml/keys; cp data/dev.eyaml data/prod.eyaml";
    sandbox.shell(stray).ok();
    sandbox
        .run(&["verify"])
        .exits(1)
        .prints("set the value again");
    sandbox
        .shell("eyaml set data/prod.eyaml a -s x; eyaml verify $PROD $DEV")
        .ok();
}

#[test]
fn a_stale_config_does_not_choose_the_key_of_a_value_that_is_encrypted_afresh() {
    let sandbox = two_keys();
    // `init` makes a new certificate for a private key that has none.
    let reissue = format!(
        "mkdir -p ~/.eyaml/keys ../new; cp ../dev/{PRIVATE} ../new; cp -r ../dev ~/.eyaml/keys
         (git init -q ../scratch; cd ../scratch; eyaml init --key-dir ../new)
         cp ../new/{PUBLIC} keys/dev
         echo \"pkcs7_public_key: $PWD/../prod/{PUBLIC}\" >~/.eyaml/config.yaml"
    );
    sandbox.shell(&reissue).ok();
    let output = sandbox
        .run(&["verify"])
        .exits(1)
        .prints("another certificate");
    follow(&sandbox, &output, &[("FILE", "data/dev.eyaml")]).hides("warning");
    sandbox
        .shell("eyaml verify $PROD $DEV")
        .ok()
        .prints("2 opened");
}

#[test]
fn data_on_the_servers_is_moved_to_the_new_key() {
    let sandbox = two_keys();
    let level = "  - {name: Vault, lookup_key: eyaml_lookup_key, datadir: /absent, path: v.eyaml, \
                 options: {pkcs7_private_key: /srv/vault/k}}\n";
    sandbox.write("hiera.yaml", sandbox.read("hiera.yaml") + level);
    sandbox
        .shell("mkdir ../vault; cp data/dev.eyaml ../vault")
        .ok();
    let output = sandbox.shell("eyaml rotate $TO $DEV").ok();
    let command = (output.stderr.split('`').nth(1).unwrap())
        .replace("DIR", "../vault")
        .replace("OLD_KEY", &format!("../dev/{PRIVATE}"))
        .replace("NEW_CERTIFICATE", &format!("../new/{PUBLIC}"));
    sandbox.shell(&command).ok();
    sandbox.shell("eyaml get ../vault/dev.eyaml a $NEW").ok();
}
