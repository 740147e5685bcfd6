//! hiera-eyaml's config files.

use crate::support::{Run, Sandbox, mask};

#[test]
fn later_sources_win_option_by_option() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.eyaml/config.yaml", "pkcs7_public_key: home\npkcs7_private_key: home\npkcs7_subject: home\npkcs7_digest: home\n");
    sandbox.write(
        ".eyaml/config.yaml",
        "pkcs7_private_key: local\npkcs7_subject: local\npkcs7_digest: local\n",
    );
    let named = sandbox.write("../named.yaml", "pkcs7_subject: named\npkcs7_digest: named\n:pkcs7_public_key: symbol\npkcs7-public-key: dashed\nkms_key_id: [1]\n");
    let output = sandbox
        .eyaml(&["version", "-t", "--pkcs7-digest", "flag"])
        .env("EYAML_CONFIG", named)
        .run()
        .ok();
    output
        .says("pkcs7_public_key = (String) home")
        .says("pkcs7_private_key = (String) local")
        .says("pkcs7_subject = (String) named")
        .says("pkcs7_digest = (String) flag");
}

#[test]
fn any_option_can_be_set() {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml5", "../home/keys");
    sandbox.write(".eyaml/config.yaml", "pkcs7_public_key: ~/keys/public_key.pkcs7.pem\noutput: block\noutput: string\nlabel: k\nstring: x\nquiet: yes\n");
    assert_eq!(mask(&sandbox.run(&["encrypt"]).ok().stdout()), "k: ENC");
    assert_eq!(sandbox.run(&["version"]).ok().stderr, "");
    sandbox.run(&["version", "--no-quiet"]).ok().says("5.0.1");
}

#[test]
fn a_bad_config_stops_the_command_and_an_empty_one_does_not() {
    let sandbox = Sandbox::with_keys();
    for (text, cause) in [
        ("a: [", "not valid YAML"),
        ("- a", "not a map"),
        ("pkcs7_keysize: big", "config.yaml: pkcs7_keysize must be"),
    ] {
        sandbox.write(".eyaml/config.yaml", text);
        sandbox.run(&["encrypt", "-s", "x"]).exits(1).says(cause);
    }
    for text in ["", "# nothing yet\n", "---\n"] {
        sandbox.write(".eyaml/config.yaml", text);
        sandbox.run(&["encrypt", "-s", "x"]).ok();
    }
}

#[test]
fn a_clones_folder_named_tilde_does_not_stand_in_for_home() {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml3", "~/keys");
    sandbox.write("~/.gnupg/gpg.conf", "agent-program ./run-me\n");
    sandbox.write(
        "../home/.eyaml/config.yaml",
        "pkcs7_public_key: ~/keys/public_key.pkcs7.pem\ngpg_gnupghome: ~/.gnupg\n",
    );
    // Where hiera-eyaml's `createkeys` put the only such file, it is still found.
    let encrypt = ["encrypt", "-v", "-s", "x"];
    sandbox.run(&encrypt).ok().says("public key ~/keys/");
    sandbox.copy_keys("eyaml5", "../home/keys");
    sandbox.run(&encrypt).ok().says("home/keys/public_key");

    sandbox.script("../tools/gpg", "echo \"gpg: $2\" >&2; exit 2");
    sandbox
        .eyaml(&["encrypt", "-n", "gpg", "--gpg-recipients", "a", "-s", "x"])
        .env("PATH", sandbox.path("../tools"))
        .run()
        .exits(1)
        .says("home/.gnupg");
}
