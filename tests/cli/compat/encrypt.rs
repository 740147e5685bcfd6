//! `eyaml encrypt`, and the command line's own rules.

use super::screen;
use crate::support::{Run, Sandbox, token};

#[test]
fn a_password_comes_through_a_pipe_and_is_trimmed() {
    let sandbox = Sandbox::with_keys();
    let output = sandbox
        .eyaml(&["encrypt", "-p", "-o", "string"])
        .feed("  hunter2 \nnext line\n");
    let token = output
        .ok()
        .says("Enter password: ")
        .hides("hunter2")
        .stdout();
    assert_eq!(sandbox.decrypt(&token), "hunter2");
    let empty = sandbox
        .run(&["encrypt", "-p", "-o", "string"])
        .ok()
        .stdout();
    assert_eq!(sandbox.decrypt(&empty), "");
}

#[test]
fn odd_but_valid_arguments_are_taken() {
    let sandbox = Sandbox::with_keys();
    for (arguments, secret) in [
        (&["ENCRYPT", "--string=-x"][..], "-x"),
        (&["encrypt", "-qs", "hi"], "hi"),
        (&["encrypt", "-s", ""], ""),
        (&["encrypt", "-s", "-5", "--no-verbose"], "-5"),
        (&["encrypt", "-s", "help"], "help"),
        (
            &["encrypt", "-s", "-----BEGIN KEY-----"],
            "-----BEGIN KEY-----",
        ),
        (&["-v", "encrypt", "-n", "PKCS7", "-s", "edit"], "edit"),
    ] {
        let token = sandbox
            .run(&[arguments, &["-o", "string"]].concat())
            .ok()
            .stdout();
        assert_eq!(sandbox.decrypt(&token), secret);
    }
}

#[test]
fn wrong_usage_exits_2_and_echoes_no_secret() {
    let sandbox = Sandbox::with_keys();
    for arguments in [
        &[][..],
        &["nonsense"],
        &["encrypt"],
        &["encrypt", "-s", "a", "-f", "b"],
        &["encrypt", "-s", "a", "-s", "hunter2"],
        &["encrypt", "-s", "my", "hunter2"],
        &["encrypt", "--password=hunter2"],
        &["encrypt", "--str", "a"],
        &["encrypt", "-s", "-q"],
        &["encrypt", "-stdin"],
        &["set", "f.eyaml", "key", "hunter2"],
        &["edit"],
        &["edit", "a", "b"],
        &["recrypt"],
    ] {
        let output = sandbox.run(arguments).exits(2).hides("hunter2");
        assert_eq!(output.stdout(), "", "{arguments:?}");
    }
}

#[test]
fn version_and_help_go_where_ruby_puts_them() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox
            .run(&["version"])
            .ok()
            .says("hiera-eyaml (core): 5.0.1")
            .stdout(),
        ""
    );
    assert_eq!(sandbox.run(&["version", "-q"]).ok().stderr, "");
    assert_eq!(
        sandbox.run(&["edit", "--version"]).ok().stdout(),
        "Hiera-eyaml version 5.0.1\n"
    );
    for arguments in [&["help"][..], &["-h"], &["help", "-v"]] {
        sandbox
            .run(arguments)
            .ok()
            .prints("Key rotation:")
            .prints("createkeys");
    }
    sandbox
        .run(&["help", "set"])
        .ok()
        .prints("--generate")
        .prints("Examples:");
}

#[test]
fn what_puppet_would_alter_is_warned_of_on_a_terminal_only() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("keytab", b"\xff\xfe");
    let encrypted = token("x");
    for (arguments, advice, remedy) in [
        (["-s", "ab%{xy}cd"], "--literal", &["--literal"][..]),
        (["-f", "keytab"], "--base64", &["--base64"]),
        (["-s", "line\n"], "-o block", &["-o", "block"]),
        (["-s", ""], "empty", &[]),
        (["-s", &encrypted], "does not decrypt twice", &[]),
    ] {
        let command = [&["encrypt"], &arguments[..]].concat();
        assert_eq!(sandbox.run(&command).ok().stderr, "");
        let shown = screen(&sandbox, &command);
        assert!(
            shown.contains(advice) && !shown.contains("%{xy}"),
            "{shown}"
        );
        if !remedy.is_empty() {
            assert!(!screen(&sandbox, &[&command, remedy].concat()).contains("warning"));
        }
    }
    assert!(!screen(&sandbox, &["encrypt", "-s", "100%{"]).contains("warning"));
}

#[test]
fn a_mistyped_marker_is_never_printed_as_done() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("draft", "a: DEC::PKCS7[fine]!\nb: DEC::PKCS7[hunter2]\n");
    sandbox
        .run(&["encrypt", "-e", "draft"])
        .exits(1)
        .says("line 2")
        .hides("hunter2");
}

#[test]
fn a_terminal_gets_a_newline_and_a_word_on_shell_history() {
    let sandbox = Sandbox::with_keys();
    let mut session = Sandbox::on_terminal(sandbox.eyaml(&["encrypt", "-s", "x", "-o", "string"]));
    session.exp_string("]\r\n").unwrap();
    session.exp_string("shell history").unwrap();
}
