//! Hostile files get a refusal that names them, within 2 GB, and never a hang or a panic.

use std::os::unix::fs::symlink;

use crate::support::{EYAML, Output, Run, Sandbox, token};

const COMMANDS: [&str; 8] = [
    "get f.eyaml",
    "decrypt -e f.eyaml",
    "edit f.eyaml",
    "set f.eyaml a -s x",
    "unset f.eyaml a",
    "recrypt f.eyaml",
    "verify f.eyaml",
    "decrypt -f f.eyaml",
];

fn capped(sandbox: &Sandbox, command: &str) -> Output {
    let cap = if cfg!(target_os = "linux") {
        "ulimit -v 2097152;"
    } else {
        ""
    };
    sandbox
        .command("sh")
        .args(["-c", &format!("{cap} EDITOR=true exec eyaml {command}")])
        .run()
        .hides("panicked")
}

fn assert_all_refuse(sandbox: &Sandbox, cause: &str) {
    for command in COMMANDS {
        let code = if command.starts_with("verify") { 2 } else { 1 };
        capped(sandbox, command)
            .exits(code)
            .says("f.eyaml")
            .says(cause);
    }
}

#[test]
fn each_limit_is_named() {
    let sandbox = Sandbox::with_keys();
    let bomb = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    sandbox.write(
        "f.eyaml",
        format!("a0: &a0 {}\n{}", token("x"), String::from_iter(bomb)),
    );
    assert_all_refuse(&sandbox, "aliases expand past the limit");
    sandbox.write("f.eyaml", "[".repeat(1_000_000));
    assert_all_refuse(&sandbox, "limit of 256 levels");
    let long_keys = format!(
        "? {}\n: {}",
        "k".repeat(1 << 20),
        "ENC[AAAA]".repeat(100_000)
    );
    for text in [long_keys, "ENC[A]".repeat(500_001)] {
        sandbox.write("f.eyaml", text);
        for command in ["get f.eyaml", "edit f.eyaml", "recrypt ."] {
            capped(&sandbox, command)
                .exits(1)
                .says("f.eyaml:1: the file is past the limit of 500000 tokens");
        }
    }
    std::fs::File::create(sandbox.path("f.eyaml"))
        .unwrap()
        .set_len(3 << 30)
        .unwrap();
    assert_all_refuse(&sandbox, "limit of 128 MiB");
    capped(&sandbox, "encrypt -s x --pkcs7-public-key /dev/zero")
        .exits(1)
        .says("limit of 1 MiB");
}

#[test]
fn an_oversized_key_is_refused_before_it_is_used() {
    use openssl::bn::BigNum;
    let sandbox = Sandbox::new();
    let key = openssl::rsa::Rsa::from_public_components(
        BigNum::from_slice(&[0xFF; 4096]).unwrap(),
        BigNum::from_u32(65537).unwrap(),
    );
    sandbox.write("huge.pem", key.unwrap().public_key_to_pem().unwrap());
    sandbox
        .run(&["encrypt", "-s", "x", "--pkcs7-public-key", "huge.pem"])
        .exits(1)
        .says("huge.pem")
        .says("limit of 16384");
}

#[test]
fn pipes_loops_and_folders_cause_no_hang() {
    let sandbox = Sandbox::with_keys();
    sandbox.command("mkfifo").arg("f.eyaml").run().ok();
    assert_all_refuse(&sandbox, "a pipe");
    symlink(".", sandbox.path("loop")).unwrap();
    symlink("self.eyaml", sandbox.path("self.eyaml")).unwrap();
    capped(&sandbox, "recrypt .").ok().says("f.eyaml is a pipe");

    std::fs::rename(sandbox.path("self.eyaml"), sandbox.path("f.eyaml")).unwrap();
    symlink("f.eyaml", sandbox.path("self.eyaml")).unwrap();
    assert_all_refuse(&sandbox, "symbolic links");
    capped(&sandbox, "get keys")
        .exits(1)
        .says("keys is a folder");
}

#[test]
fn an_unreadable_file_or_folder_is_an_error_and_never_skipped() {
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::with_keys();
    let original = format!("a: {}\n", token("x"));
    for file in ["data/fine.eyaml", "data/closed.eyaml", "data/shut/a.eyaml"] {
        sandbox.write(file, &original);
    }
    // Root can read anything, so the program runs as another user, from a copy that it can reach.
    let is_root = rustix::process::geteuid().is_root();
    let owner = if is_root {
        format!("chown -R {NOBODY} ..")
    } else {
        ":".into()
    };
    let set_up = format!("cp \"$0\" ../eyaml; {owner}; chmod 0 data/closed.eyaml data/shut");
    sandbox
        .command("sh")
        .args(["-ec", &set_up, EYAML])
        .run()
        .ok();
    let unprivileged = || {
        let mut command = sandbox.command(sandbox.path("../eyaml"));
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };
    for (arguments, code, name) in [
        (["recrypt", "data"], 1, "data/shut"),
        (["verify", "data"], 2, "closed.eyaml"),
        (["edit", "data/closed.eyaml"], 1, "closed.eyaml"),
    ] {
        unprivileged()
            .args(arguments)
            .run()
            .exits(code)
            .says(&format!("{name}: Permission denied"));
    }
    assert_eq!(sandbox.read("data/fine.eyaml"), original);
    // Under root, the file's group is still root's, which that user can't give to a new file.
    for (mode, code) in [("644", 0), ("640", i32::from(is_root))] {
        let group = if is_root {
            "chgrp 0 data/fine.eyaml"
        } else {
            ":"
        };
        let set_up = format!("{group}; chmod {mode} data/fine.eyaml");
        sandbox.command("sh").args(["-ec", &set_up]).run().ok();
        unprivileged()
            .args(["recrypt", "data/fine.eyaml"])
            .run()
            .exits(code);
    }
    sandbox
        .command("chmod")
        .args(["700", "data/shut"])
        .run()
        .ok();
}

#[test]
fn a_pipe_that_the_user_names_is_read() {
    let sandbox = Sandbox::with_keys();
    let token = sandbox
        .eyaml(&["encrypt", "-f", "/dev/stdin", "-o", "string"])
        .feed("piped")
        .ok()
        .stdout();
    let key = sandbox.read("keys/private_key.pkcs7.pem");
    assert_eq!(
        sandbox
            .eyaml(&["decrypt", "-s", &token, "--pkcs7-private-key", "/dev/stdin"])
            .feed(key)
            .ok()
            .stdout(),
        "piped"
    );
}

#[test]
fn a_reader_that_leaves_is_no_failure_and_a_full_disk_is() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("f.eyaml", format!("a: {}\n", token("x")));
    for arguments in [
        &["get", "f.eyaml"][..],
        &["verify"],
        &["man"],
        &["completions", "zsh"],
        &["help"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.eyaml(arguments).stdout(writer).output().unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(0), &b""[..]),
            "{arguments:?}"
        );
    }
    capped(&sandbox, "get f.eyaml >&- 2>&-").ok();
    if cfg!(target_os = "linux") {
        capped(&sandbox, "get f.eyaml > /dev/full")
            .exits(1)
            .says("cannot write to stdout");
    }
}

#[test]
fn names_from_a_file_cannot_drive_the_terminal() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "\u{1b}[2J.eyaml",
        "\"\\e]0;title\\a\\nhelp: forged\": ENC[PKCS7,AAAA]\n",
    );
    for command in ["recrypt .", "verify"] {
        let output = sandbox
            .command("sh")
            .args(["-c", &format!("CLICOLOR_FORCE=1 eyaml {command}")])
            .run()
            .exits(1);
        let output = output.hides("\u{1b}]0").hides("\u{1b}[2J");
        assert!(
            !(output.stdout() + &output.stderr)
                .lines()
                .any(|line| line.contains("forged") && !line.contains("title"))
        );
    }
}

#[test]
fn a_shared_folder_above_is_never_taken_for_the_repository() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with_keys();
    sandbox.simple_hierarchy("keys");
    sandbox.write("mine/.keep", "");
    std::fs::set_permissions(sandbox.path(""), std::fs::Permissions::from_mode(0o1777)).unwrap();
    sandbox
        .eyaml(&["set", "f.eyaml", "a", "-s", "x"])
        .current_dir(sandbox.path("mine"))
        .run()
        .exits(1)
        .says("found no public key");
}
