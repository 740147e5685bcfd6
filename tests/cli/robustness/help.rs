//! Help and versions.

use crate::support::Sandbox;

#[test]
fn help_shows_only_the_options_that_bear_on_the_command() {
    let sandbox = Sandbox::new();
    for (command, shown, hidden) in [
        ("get", "--pkcs7-private-key ", "--pkcs7-keysize"),
        ("get", "--format", "--pkcs7-public-key"),
        ("encrypt", "--gpg-recipients", "--pkcs7-private-key"),
        ("createkeys", "--pkcs7-keysize", "-env-var"),
        ("rotate", "--pkcs7-keysize", "--gpg-"),
        ("audit", "--verbose", "--pkcs7-"),
        ("access", "--inventory", "--pkcs7-"),
        ("scan", "--plugins", "--encrypt-method"),
    ] {
        sandbox
            .run(&[command, "--help"])
            .ok()
            .prints(shown)
            .hides(hidden);
    }
}

#[test]
fn an_options_value_before_the_command_may_be_a_commands_name() {
    let sandbox = Sandbox::with_keys();
    let arguments = [
        "-l", "access", "-s", "seal", "-q", "ENCRYPT", "-o", "string",
    ];
    let line = sandbox.run(&arguments).ok().stdout();
    assert_eq!(sandbox.decrypt(&line).trim(), "access: seal");
    sandbox.write("get", line);
    sandbox
        .run(&["-q", "get", "get", "access"])
        .ok()
        .prints("seal");
}

#[test]
fn version_is_ours_alone_and_hiera_eyamls_after_a_command() {
    let sandbox = Sandbox::new();
    for flag in ["--version", "-V"] {
        let own = concat!("eyaml ", env!("CARGO_PKG_VERSION"), "\n");
        assert_eq!(sandbox.run(&[flag]).ok().stdout(), own);
    }
    for arguments in [["encrypt", "--version"], ["--version", "encrypt"]] {
        let shown = sandbox.run(&arguments).ok().stdout();
        assert_eq!(shown, "Hiera-eyaml version 5.0.1\n");
    }
}

#[test]
fn key_names_are_offered_where_a_key_goes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a b.yaml",
        "db::users: {admin: x}\ndb::port: 1\nother: 2\n\"\\e[2J\": 3\n",
    );
    let offer = |line: &str| sandbox.run(&["completions", "bash", &format!("--keys-for={line}")]);
    for (line, names) in [
        (
            "eyaml get 'a b.yaml' ",
            "db::port\ndb::users\ndb::users.admin\nother\n",
        ),
        (
            "eyaml get --format json -q a\\ b.yaml db::u",
            "db::users\ndb::users.admin\n",
        ),
        ("eyaml set --generate 'a b.yaml' \"ot", "other\n"),
        ("eyaml unset absent.yaml ", ""),
    ] {
        assert_eq!(offer(line).ok().stdout(), names, "{line}");
    }
    for line in [
        "eyaml ",
        "eyaml get ",
        "eyaml get f -",
        "eyaml get f --format ",
        "eyaml get f k ",
        "eyaml edit f ",
    ] {
        assert_eq!(offer(line).exits(1).stdout(), "", "{line}");
    }
}
