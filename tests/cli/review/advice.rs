//! Follows the audit's help, in the situation that prints it.

use crate::support::fixtures::review::{NONE, commit, findings, report, text};
use crate::support::{PRIVATE, Sandbox, token};

/// A level that decrypts `my data.eyaml`, and one that does not decrypt `plain.yaml`.
fn repo_with(file: &str, content: &str) -> Sandbox {
    let sandbox = Sandbox::with_keys();
    sandbox.hierarchy(&[("Secrets", "my data.eyaml", "/srv/keys")]);
    let plain = "  - {name: Plain, path: plain.yaml}\n";
    sandbox.write("hiera.yaml", sandbox.read("hiera.yaml") + plain);
    sandbox.write(&format!("data/{file}"), content);
    sandbox
}

/// The commands that the help of the rule's first finding names.
fn advised(sandbox: &Sandbox, rule: &str) -> Vec<String> {
    let report = report(sandbox, &[]);
    let mut all = report["findings"].as_array().unwrap().iter();
    let help = text(&all.find(|it| it["rule"] == rule).unwrap()["help"]);
    let commands = help.split('`').filter(|it| it.starts_with("eyaml "));
    commands.map(str::to_owned).collect()
}

#[track_caller]
fn assert_mended(sandbox: &Sandbox, rule: &str) {
    let mut left = findings(sandbox);
    left.retain(|it| it.starts_with(rule) || it.starts_with("undecrypted-secret"));
    assert_eq!(left, NONE);
}

#[test]
fn a_file_with_a_space_in_its_name_is_sealed() {
    let sandbox = repo_with("my data.eyaml", "db::password: vT7qLw2xRz9pKd4m\n");
    sandbox
        .shell(&advised(&sandbox, "plaintext-secret")[0])
        .ok();
    assert_mended(&sandbox, "plaintext-secret");
}

#[test]
fn an_encoded_value_is_replaced_by_an_encrypted_one() {
    let sandbox = repo_with("my data.eyaml", "a: ENC[PLAINTEXT,aHVudGVyMg==]\n");
    let set = &advised(&sandbox, "malformed-secret")[0];
    let set = set.replace("FILE KEY", "'data/my data.eyaml' a -s new");
    sandbox.shell(&set).ok();
    assert_mended(&sandbox, "malformed-secret");
}

#[test]
fn a_value_is_moved_out_of_a_file_that_no_level_decrypts() {
    for (rule, value) in [
        ("plaintext-secret", "changeme"),
        ("malformed-secret", "ENC[PKCS7,...]"),
        ("decrypted-marker", "DEC::PKCS7[x]!"),
    ] {
        let content = format!("db::password: {value}\n");
        let is_moved =
            |file| advised(&repo_with(file, &content), rule).contains(&"eyaml mv".into());
        assert!(
            is_moved("plain.yaml") && !is_moved("my data.eyaml"),
            "{rule}"
        );
    }
}

#[test]
fn a_committed_key_is_rotated_away_and_its_secrets_are_listed() {
    let sandbox = repo_with("my data.eyaml", &format!("a: {}\n", token("x")));
    commit(&sandbox);
    let commands = advised(&sandbox, "private-key-committed");
    let run = |command: &str| {
        sandbox.shell(
            &command
                .replace("OLD_KEY", "../old.pem")
                .replace("DIR", "../new"),
        )
    };
    run(&format!("mv keys/{PRIVATE} OLD_KEY")).ok();
    run(&commands[0]).ok();
    run(&commands[1]).exits(1).prints("a in ");
}
