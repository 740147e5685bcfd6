//! The private keys on a laptop: `~/.eyaml/keys/`, the key command, and what a clone may set.

use crate::support::{Run, Sandbox, private_key, public_key, token, token_for};

/// A clone with two values and no private key.
fn clone() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.simple_hierarchy("/etc/nowhere");
    let public = std::fs::read(public_key("eyaml5")).unwrap();
    sandbox.write("keys/public_key.pkcs7.pem", public);
    let data = format!("a: {}\nb: {}\n", token("one"), token("two"));
    sandbox.write("data/common.eyaml", data);
    sandbox
}

/// A key command that adds a line to `../runs` each time.
fn counting_command(sandbox: &Sandbox) -> String {
    let runs = sandbox.write("../runs", "");
    format!("echo >> {}; cat {}", runs.display(), private_key("eyaml5"))
}

const GET: [&str; 3] = ["get", "data/common.eyaml", "a"];

#[test]
fn any_key_under_the_home_folder_is_at_hand_whatever_its_name() {
    let sandbox = clone();
    sandbox
        .run(&GET)
        .exits(1)
        .says("keep it under ~/.eyaml/keys/");
    sandbox.copy_keys("eyaml3", "../home/.eyaml/keys/another");
    sandbox.write("../home/.eyaml/keys/README", "notes");
    sandbox.run(&GET).exits(1).says("tried 1 key under");
    let key = std::fs::read(private_key("eyaml5")).unwrap();
    sandbox.write("../home/.eyaml/keys/x/y/z", key);
    assert_eq!(sandbox.run(&GET).ok().stdout(), "one");
}

#[test]
fn a_locked_key_is_not_asked_for_while_another_fits() {
    let sandbox = clone();
    let key = std::fs::read(private_key("eyaml3")).unwrap();
    let key = openssl::pkey::PKey::private_key_from_pem(&key).unwrap();
    let cipher = openssl::symm::Cipher::aes_256_cbc();
    let locked = key.private_key_to_pem_pkcs8_passphrase(cipher, b"sesame");
    sandbox.write("../home/.eyaml/keys/a.pem", locked.unwrap());
    sandbox.copy_keys("eyaml5", "../home/.eyaml/keys/z");
    sandbox.run(&GET).ok().hides("pass phrase");
}

#[test]
fn the_key_command_runs_once_and_only_when_a_private_key_is_needed() {
    let sandbox = clone();
    let config = format!(
        "pkcs7_private_key_command: {}\n",
        counting_command(&sandbox)
    );
    sandbox.write("../home/.eyaml/config.yaml", config);
    sandbox.run(&["encrypt", "-s", "x"]).ok();
    sandbox
        .run(&["set", "data/common.eyaml", "b", "-s", "2"])
        .ok();
    sandbox.run(&["list"]).ok();
    sandbox.run(&["audit"]).ok();
    assert_eq!(sandbox.read("../runs"), "");
    sandbox
        .run(&["get", "data/common.eyaml"])
        .ok()
        .prints("one");
    assert_eq!(sandbox.read("../runs"), "\n");
    sandbox.copy_keys("eyaml5", "../home/.eyaml/keys");
    sandbox.run(&GET).ok();
    assert_eq!(sandbox.read("../runs"), "\n");
}

#[test]
fn the_key_command_does_not_take_our_input() {
    let sandbox = clone();
    let command = format!("cat; cat {}", private_key("eyaml5"));
    let mut decrypt = sandbox.eyaml(&[
        "decrypt",
        "--stdin",
        "--pkcs7-private-key-command",
        &command,
    ]);
    assert_eq!(decrypt.feed(token("x")).ok().stdout(), "x");
}

#[test]
fn a_failed_key_command_is_no_wrong_key_and_is_not_quoted() {
    let sandbox = clone();
    sandbox.copy_keys("eyaml3", "../home/.eyaml/keys");
    for (command, cause) in [
        ("TOKEN=hunter2; exit 3", "it failed"),
        ("echo hunter2", "not a key"),
        ("yes hunter2", "limit"),
    ] {
        let flags = ["-t", "--pkcs7-private-key-command", command];
        let output = sandbox.run(&[&GET[..], &flags].concat()).exits(1);
        output
            .says("key command")
            .says(cause)
            .hides("hunter2")
            .hides("wrong key");
    }
}

#[test]
fn a_clone_sets_only_what_is_on_the_allow_list() {
    let sandbox = clone();
    let config = format!(
        "pkcs7_private_key_command: {}\ngpg_gnupghome: home\nage_binary_path: ./age\n",
        counting_command(&sandbox)
    );
    sandbox.write(".eyaml/config.yaml", &config);
    sandbox
        .run(&GET)
        .exits(1)
        .says("ignoring pkcs7_private_key_command")
        .says("ignoring gpg_gnupghome")
        .says("ignoring age_binary_path");
    assert_eq!(sandbox.read("../runs"), "");
    // As the help says.
    sandbox.write("../home/.eyaml/config.yaml", config);
    assert_eq!(sandbox.run(&GET).ok().stdout(), "one");
}

#[test]
fn a_clone_cannot_unset_the_users_command() {
    let sandbox = clone();
    let config = format!(
        "pkcs7_private_key_command: {}\n",
        counting_command(&sandbox)
    );
    sandbox.write("../home/.eyaml/config.yaml", config);
    sandbox.write(".eyaml/config.yaml", "pkcs7_private_key_command:\n");
    assert_eq!(sandbox.run(&GET).ok().stdout(), "one");
}

#[test]
fn a_flag_beats_a_variable_that_the_config_names() {
    let sandbox = clone();
    sandbox.write(
        "../home/.eyaml/config.yaml",
        "pkcs7_private_key_env_var: KEY\n",
    );
    sandbox.run(&GET).exits(1).says("$KEY: it is not set");
    let flags = ["--pkcs7-private-key", &private_key("eyaml5")];
    let mut get = sandbox.eyaml(&[&GET[..], &flags].concat());
    let other = std::fs::read_to_string(private_key("eyaml3")).unwrap();
    assert_eq!(get.env("KEY", other).run().ok().stdout(), "one");
}

#[test]
fn a_misspelt_option_is_named_but_not_into_an_editors_buffer() {
    let sandbox = clone();
    let config = "pkcs7_privat_key: a\n:verbose: true\nkms_key_id: b\n";
    sandbox.write("../home/.eyaml/config.yaml", config);
    let output = sandbox.run(&["list"]).ok().hides("kms");
    output
        .says("write it as pkcs7_private_key")
        .says("write it as verbose");
    assert_eq!(sandbox.run(&["encrypt", "-s", "%{x}\n"]).ok().stderr, "");
}

#[test]
fn encrypt_obeys_a_key_that_is_not_the_repositorys_and_always_warns() {
    let sandbox = clone();
    let config = format!("pkcs7_public_key: {}\n", public_key("eyaml3"));
    sandbox.write("../home/.eyaml/config.yaml", config);
    let opens_with = |pair, token: &str| {
        let key = private_key(pair);
        sandbox
            .run(&["decrypt", "-s", token, "--pkcs7-private-key", &key])
            .ok();
    };
    let encrypt = ["encrypt", "-q", "-s", "x", "-o", "string"];
    let output = sandbox
        .run(&encrypt)
        .ok()
        .says("the repository's is another key");
    opens_with("eyaml3", &output.stdout());
    let (_, advice) = output.stderr.split_once("pass ").unwrap();
    let advice = Vec::from_iter(advice.split_whitespace());
    let output = sandbox.run(&[&encrypt[..], &advice].concat()).ok();
    opens_with("eyaml5", &output.hides("warning").stdout());
}

#[test]
fn a_pair_at_home_serves_a_repository_that_commits_no_key() {
    let sandbox = clone();
    std::fs::remove_dir_all(sandbox.path("keys")).unwrap();
    sandbox.copy_keys("eyaml3", "../home/.eyaml/keys/a");
    let set = |file| sandbox.run(&["set", file, "c", "-s", "3"]);
    set("data/common.eyaml").exits(1).says("and commit it");
    sandbox.copy_keys("eyaml5", "../home/.eyaml/keys/b");
    set("data/common.eyaml").ok();
    sandbox.write(
        "data/mixed.eyaml",
        format!("a: {}\nb: {}\n", token("1"), token_for("eyaml3", "2")),
    );
    set("data/mixed.eyaml").exits(1);
    std::fs::remove_dir_all(sandbox.path("../home/.eyaml/keys/a")).unwrap();
    let get = sandbox.run(&["get", "data/common.eyaml", "c"]);
    assert_eq!(get.ok().stdout(), "3");
}

#[test]
fn either_way_that_createkeys_offers_keeps_the_private_key_out_of_git() {
    for remedy in [
        "echo private_key.pkcs7.pem >> .gitignore",
        "mkdir -p ~/.eyaml/keys/x && mv keys/private_key.pkcs7.pem ~/.eyaml/keys/x",
    ] {
        let sandbox = Sandbox::new();
        sandbox.git(&["init", "-q"]);
        sandbox
            .run(&["createkeys"])
            .ok()
            .says("git would commit the private key");
        sandbox.command("sh").args(["-ec", remedy]).run().ok();
        assert!(!sandbox.git(&["add", "-An"]).contains("private"));
        let token = sandbox
            .run(&["encrypt", "-s", "x", "-o", "string"])
            .ok()
            .stdout();
        assert_eq!(sandbox.decrypt(&token), "x");
    }
}

#[test]
fn a_locked_key_for_another_repository_does_not_stop_work_in_this_one() {
    let sandbox = clone();
    sandbox.copy_keys("openssl-req", "../home/.eyaml/keys");
    let key = std::fs::read(private_key("openssl-req")).unwrap();
    let key = openssl::pkey::PKey::private_key_from_pem(&key).unwrap();
    let cipher = openssl::symm::Cipher::aes_256_cbc();
    let locked = key.private_key_to_pem_pkcs8_passphrase(cipher, b"sesame");
    sandbox.write("../home/.eyaml/keys/private_key.pkcs7.pem", locked.unwrap());
    let mut edit = sandbox.edit("data/common.eyaml", "echo 'c: DEC::PKCS7[3]!' >> \"$1\"");
    edit.run().ok().hides("pass phrase");
    assert_eq!(sandbox.read("data/common.eyaml").matches("ENC[").count(), 3);
}

#[test]
fn a_key_command_may_mention_a_pem_header() {
    let command = format!("sed -n '/-----BEGIN/,$p' {}", private_key("eyaml5"));
    let get = [&GET[..], &["--pkcs7-private-key-command", &command]].concat();
    clone().run(&get).ok().prints("one");
}

/// From `openssl cms -encrypt`: with `-rc2-128`, and with a password as a second recipient.
#[test]
fn a_sound_envelope_that_we_cannot_read_is_not_called_damaged() {
    for token in include_str!("foreign_envelopes.txt").lines() {
        let decrypt = clone().run(&["decrypt", "-s", token]);
        decrypt.exits(1).says("the envelope uses").hides("damaged");
    }
}
