//! `eyaml recrypt`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::support::fixtures::recrypt::{recrypt, under_new_key};
use crate::support::{Run, Sandbox, folded, token, token_for};

#[test]
fn every_named_file_and_awkward_secret_is_converted() {
    let sandbox = Sandbox::with_keys();
    let first = format!(
        "# DEC::PKCS7[]! ENC[PKCS7,xxxx] ENC[PKCS7,...]\na: {}\nb: {}\nc: {}\n",
        token("l]!r"),
        token(""),
        token("next")
    );
    let commented = folded(&token("old"), 2).replace("  ", "#   ");
    sandbox.write("one", &first);
    sandbox.write(
        "sub folder/é.yml",
        [
            b"# caf\xe9\n",
            commented.as_bytes(),
            b"a: ",
            token(b"\xff").as_bytes(),
        ]
        .concat(),
    );
    sandbox.write("sub folder/notes.md", token("x"));
    let output = recrypt(&sandbox, &["one", "sub folder", "./one"])
        .ok()
        .says("5 values in 2 files")
        .says("notes.md holds an encrypted value");
    assert_eq!(output.stdout(), "");
    assert_eq!(
        under_new_key(&sandbox, "one"),
        "# DEC::PKCS7[]! ENC[PKCS7,xxxx] ENC[PKCS7,...]\na: l]!r\nb: \nc: next\n"
    );
    assert_eq!(
        under_new_key(&sandbox, "sub folder/é.yml"),
        "# caf\u{fffd}\n#   old\na: \u{fffd}"
    );
}

#[test]
fn if_any_value_fails_no_file_changes_and_each_is_named() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("data/a.eyaml", format!("good: {}\n", token("x")));
    sandbox.write(
        "data/b.eyaml",
        format!(
            "foreign: {}\nshort: ENC[PKCS7,AAAA]\ncloud: ENC[KMS,AAAA]\n",
            token_for("eyaml3", "x")
        ),
    );
    let before = sandbox.snapshot("");
    let output = recrypt(&sandbox, &["data"])
        .exits(1)
        .says("no file was changed")
        .says("--skip-method KMS");
    output
        .says("b.eyaml:1 (foreign): wrong key")
        .says("b.eyaml:2 (short): the ciphertext is damaged")
        .says("b.eyaml:3 (cloud)");
    recrypt(&sandbox, &["data/a.eyaml", "missing"])
        .exits(1)
        .says("missing: No such file");
    assert_eq!(sandbox.snapshot(""), before);

    sandbox.write(
        "data/b.eyaml",
        format!(
            "star: {}\nhidden: !!binary RU5DW0FBQUFd\n",
            token("x").replace("MIIB", "MI*B")
        ),
    );
    recrypt(&sandbox, &["data"])
        .exits(1)
        .says("(star): the token is damaged")
        .says("(hidden)");
    sandbox.write(
        "data/b.eyaml",
        "cloud: ENC[KMS,AAAA]\nexample: ENC[PKCS7,...]\nslip: DEC::PKCS7[x]!\n",
    );
    recrypt(&sandbox, &["data", "--skip-method", "kms"])
        .ok()
        .says("Left alone: 1 value of KMS")
        .says("(example): a placeholder")
        .says("b.eyaml:3: a DEC marker");
}

#[test]
fn a_dry_run_lists_the_files_and_a_second_run_finds_nothing_to_do() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("data/a.eyaml", format!("a: {}\n", token("x")));
    let before = sandbox.snapshot("");
    assert_eq!(
        recrypt(&sandbox, &["data", "--dry-run", "--jobs", "1"])
            .ok()
            .stdout(),
        "data/a.eyaml: 1 value\n"
    );
    assert_eq!(sandbox.snapshot(""), before);
    recrypt(&sandbox, &["data"]).ok();
    let after = sandbox.snapshot("");
    recrypt(&sandbox, &["data"])
        .ok()
        .says("1 already under the new key");
    assert_eq!(sandbox.snapshot(""), after);
    sandbox.run(&["recrypt", "data"]).exits(1).says("wrong key");
}

#[test]
fn mode_owner_and_symlinks_are_kept_by_every_write() {
    for arguments in [
        &["recrypt", "data"][..],
        &["set", "data/link.eyaml", "b", "-s", "x"],
        &["edit", "data/link.eyaml"],
    ] {
        let sandbox = Sandbox::with_keys();
        let real = sandbox.write("data/real", format!("a: {}\n", token("x")));
        symlink("real", sandbox.path("data/link.eyaml")).unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&real, Some(1234), Some(4321)).unwrap();
        }
        let facts = || {
            real.metadata()
                .map(|file| (file.mode(), file.uid(), file.gid()))
                .unwrap()
        };
        let (before, text) = (facts(), sandbox.read("data/real"));
        sandbox
            .eyaml(arguments)
            .env(
                "EDITOR",
                sandbox.script("../editor", "echo 'b: 1' >> \"$1\""),
            )
            .run()
            .ok();
        assert_ne!(sandbox.read("data/real"), text);
        assert_eq!(facts(), before);
        assert!(sandbox.path("data/link.eyaml").is_symlink());

        fs::hard_link(&real, sandbox.path("other")).unwrap();
        let before = sandbox.snapshot("");
        let arguments = Vec::from_iter(
            arguments
                .iter()
                .map(|&word| if word == "x" { "y" } else { word }),
        );
        sandbox.run(&arguments).exits(1).says("2 hard links");
        assert_eq!(sandbox.snapshot(""), before);
    }
}

#[test]
fn a_link_out_of_the_folder_is_reported_and_not_written_through() {
    let sandbox = Sandbox::with_keys();
    let original = format!("a: {}\n", token("x"));
    sandbox.write("data/a.eyaml", &original);
    symlink(
        sandbox.write("../elsewhere/b.eyaml", &original),
        sandbox.path("data/b.eyaml"),
    )
    .unwrap();
    symlink(
        "../../elsewhere/b.eyaml",
        sandbox.path("data/.eyaml-journal"),
    )
    .unwrap();
    recrypt(&sandbox, &["data"])
        .exits(1)
        .says(".eyaml-journal: it is damaged");
    fs::remove_file(sandbox.path("data/.eyaml-journal")).unwrap();
    recrypt(&sandbox, &["data"])
        .ok()
        .says("data/b.eyaml is a link");
    assert_eq!(sandbox.read("../elsewhere/b.eyaml"), original);
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("f.eyaml", format!("- {}\n", token("x")).repeat(500));
    let mut session = Sandbox::on_terminal(sandbox.eyaml(&["recrypt", "f.eyaml"]));
    session.exp_string("/500").unwrap();
    session.exp_string("Re-encrypted 500 values").unwrap();
}
