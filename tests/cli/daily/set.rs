//! `eyaml set`.

use crate::support::{Run, Sandbox, mask, private_key, public_key, token};

/// The file after setting a key, with each token as `ENC`.
#[track_caller]
fn after_set(before: &str, key: &str, secret: &str) -> String {
    let sandbox = Sandbox::with_keys();
    sandbox.write("f.eyaml", before.replace("ENC", &token("old")));
    sandbox
        .eyaml(&["set", "f.eyaml", key, "--stdin"])
        .feed(secret)
        .ok();
    assert_eq!(sandbox.run(&["get", "f.eyaml", key]).ok().stdout(), secret);
    mask(&sandbox.read("f.eyaml"))
}

#[test]
fn a_value_is_replaced_in_its_own_style() {
    for (before, key, after) in [
        ("a: old # why\nb: 1\n", "a", "a: ENC # why\nb: 1\n"),
        ("a: 'old'\n", "a", "a: 'ENC'\n"),
        ("a: >-\n    ENC\n\nb: 1\n", "a", "a: >-\n    ENC\n\nb: 1\n"),
        (
            "a: | # why\n  some\n  text\n\nb: 1",
            "a",
            "a: > # why\n  ENC\n\nb: 1",
        ),
        ("a: \"user:ENC\"\n", "a", "a: \"ENC\"\n"),
        ("a:\nb: 1\n", "a", "a: ENC\nb: 1\n"),
        ("a: &x old\nb: *x\n", "a", "a: &x ENC\nb: *x\n"),
        ("a: &x old\nb: *x\n", "b", "a: &x old\nb: ENC\n"),
        ("a: !!binary aGk=\n", "a", "a: ENC\n"),
        ("a: 1\na: 2\n", "a", "a: 1\na: ENC\n"),
        ("a: [x, {b: y}]\n", "a.1.b", "a: [x, {b: \"ENC\"}]\n"),
        (":a:\n  '80': x\n", "a.80", ":a:\n  '80': ENC\n"),
        ("a.b: x\n", "\"a.b\"", "a.b: ENC\n"),
    ] {
        assert_eq!(after_set(before, key, "new"), after);
    }
}

#[test]
fn a_new_key_is_added_where_it_belongs() {
    for (before, key, after) in [
        ("", "a", "a: ENC\n"),
        ("# only a comment", "a", "# only a comment\na: ENC\n"),
        (
            "---\n# none yet\n",
            "a::b.c.0",
            "---\n# none yet\na::b:\n  c:\n    - ENC\n",
        ),
        ("a: 1", "b", "a: 1\nb: ENC\n"),
        ("a: 1\r\n", "b.c", "a: 1\r\nb:\r\n  c: ENC\r\n"),
        (
            "a:\n    x: 1 # why\n\n# about b\nb: 2\n",
            "a.y",
            "a:\n    x: 1 # why\n    y: ENC\n\n# about b\nb: 2\n",
        ),
        (
            "a:\n  x: |+\n    kept\n\nb: 2\n",
            "a.y",
            "a:\n  x: |+\n    kept\n\n  y: ENC\nb: 2\n",
        ),
        ("a: |\n  no newline", "b", "b: ENC\na: |\n  no newline"),
        ("a:\n- x\nb: 2\n", "a.1", "a:\n- x\n- ENC\nb: 2\n"),
        ("a:\n  - n: 1\n", "a.0.p", "a:\n  - n: 1\n    p: ENC\n"),
        ("a: ~ # soon\nb: 2\n", "a.x", "a: # soon\n  x: ENC\nb: 2\n"),
        ("a: {}\n", "a.x.y", "a: {x: {y: \"ENC\"}}\n"),
        ("a: [1]\n", "a.1", "a: [1, \"ENC\"]\n"),
        (
            "a: 1\n...\n---\nb: 2\n",
            "c",
            "a: 1\nc: ENC\n...\n---\nb: 2\n",
        ),
        (
            "d: &d {p: x}\na:\n  <<: *d\n",
            "a.p",
            "d: &d {p: x}\na:\n  <<: *d\n  p: ENC\n",
        ),
        ("a: 1\n", "no", "a: 1\n\"no\": ENC\n"),
    ] {
        assert_eq!(after_set(before, key, "new"), after);
    }
}

#[test]
fn the_style_changes_when_a_last_newline_needs_it() {
    assert_eq!(
        after_set("a: ENC # why\nb: 1\n", "a", "x\n"),
        "a: > # why\n  ENC\nb: 1\n"
    );
    assert_eq!(after_set("a: ENC", "a", "x\n"), "a: >\n  ENC\n");
    assert_eq!(after_set("a: [x]\n", "a.0", "x\n"), "a: [\"ENC\\n\"]\n");
    assert_eq!(after_set("a: x\n", "a", "x\r"), "a: \"ENC\\r\"\n");
}

#[test]
fn what_would_lose_data_is_refused_before_any_prompt() {
    let sandbox = Sandbox::with_keys();
    let original = "map: &m {a: 1}\nlist: [1]\ntext: x\nalias: *m\nx.y: 1\n";
    sandbox.write("f.eyaml", original);
    for (key, cause) in [
        ("map", "would destroy"),
        ("alias", "would destroy"),
        ("list.5", "from 0 to 1"),
        ("text.a", "single value"),
        ("alias.b", "anchor on line 1"),
        ("x.y", "in quotes"),
    ] {
        sandbox
            .run(&["set", "f.eyaml", key])
            .exits(1)
            .says(cause)
            .hides("Enter password");
    }
    assert_eq!(sandbox.read("f.eyaml"), original);
    sandbox.write("f.eyaml", "a: [\n");
    sandbox
        .run(&["set", "f.eyaml", "b", "-s", "x"])
        .exits(1)
        .says("not valid YAML");
    sandbox
        .run(&[
            "set",
            "g.eyaml",
            "b",
            "-s",
            "x",
            "--pkcs7-public-key",
            &public_key("eyaml3"),
            "--pkcs7-private-key",
            &private_key("eyaml5"),
        ])
        .exits(1)
        .says("does not belong");
}

#[test]
fn the_same_value_changes_nothing_unless_it_is_in_clear() {
    let sandbox = Sandbox::with_keys();
    let original = format!("a: {}\nb: same\n", token("same"));
    sandbox.write("f.eyaml", &original);
    sandbox
        .run(&["set", "f.eyaml", "a", "-s", "same"])
        .ok()
        .says("nothing changed");
    assert_eq!(sandbox.read("f.eyaml"), original);
    sandbox
        .run(&["set", "f.eyaml", "b", "-s", "same"])
        .ok()
        .says("Replaced");
    assert_eq!(mask(&sandbox.read("f.eyaml")), "a: ENC\nb: ENC\n");
}

#[test]
fn a_generated_password_is_random_and_never_shown() {
    let sandbox = Sandbox::with_keys();
    let passwords = [
        ("--generate", 32),
        ("--generate", 32),
        ("--generate=500", 500),
    ]
    .map(|(flag, length)| {
        let output = sandbox.run(&["set", "f.eyaml", "a", flag, "-t"]).ok();
        let password = sandbox.run(&["get", "f.eyaml", "a"]).ok().stdout();
        output.hides(&password);
        assert!(password.len() == length && password.chars().all(|c| c.is_ascii_alphanumeric()));
        password
    });
    assert_ne!(passwords[0], passwords[1]);
}

#[test]
fn the_prompt_asks_twice_without_echo() {
    let sandbox = Sandbox::with_keys();
    for (second, outcome) in [("hunter3", "do not match"), (" hunter2 ", "Added a")] {
        assert!(!sandbox.path("f.eyaml").exists());
        let mut session = Sandbox::on_terminal(
            sandbox
                .command("sh")
                .args(["-c", "stty echo; exec eyaml set f.eyaml a"]),
        );
        session.exp_string("Enter password for a: ").unwrap();
        session.send_line(" hunter2 ").unwrap();
        let mut shown = session.exp_string("again: ").unwrap();
        session.send_line(second).unwrap();
        shown += &session.exp_string(outcome).unwrap();
        assert!(!shown.contains("hunter") && !shown.contains('*'), "{shown}");
    }
    assert_eq!(
        sandbox.run(&["get", "f.eyaml", "a"]).ok().stdout(),
        " hunter2 "
    );
    sandbox
        .eyaml(&["set", "f.eyaml", "a"])
        .feed("piped\n")
        .exits(1)
        .says("--stdin");
}

#[test]
fn runs_at_the_same_time_lose_no_key() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("f.eyaml", "---\n");
    let added = std::thread::scope(|scope| {
        let sandbox = &sandbox;
        let runs = Vec::from_iter((0..8).map(|index| {
            scope.spawn(move || sandbox.run(&["set", "f.eyaml", &format!("k{index}"), "-s", "x"]))
        }));
        runs.into_iter()
            .map(|run| run.join().unwrap())
            .filter(|output| output.code == Some(0))
            .count()
    });
    assert_eq!(
        (added, sandbox.read("f.eyaml").matches("ENC[").count()),
        (8, 8)
    );
}

#[test]
fn the_prompt_stores_what_was_typed_or_nothing() {
    let sandbox = Sandbox::with_keys();
    let start = || {
        let mut session = Sandbox::on_terminal(sandbox.eyaml(&["set", "f.eyaml", "a"]));
        session.exp_string("Enter password for a: ").unwrap();
        session
    };
    for (typed, cause) in [
        ("one\x1atwo", "control"),
        ("one\x01two", "control"),
        ("one\x1btwo", "control"),
        ("one\x1b", "control"),
        ("one\x1b[", "control"),
        ("one\u{85}two", "control"),
        ("one\u{fdd0}two", "control"),
        ("one\ntwo", "several lines"),
    ] {
        let mut session = start();
        session.send_line(typed).unwrap();
        session.exp_string(cause).unwrap();
    }
    assert!(!sandbox.path("f.eyaml").exists());

    let mut session = start();
    session
        .send_line("no\x15p\x1b[D\x1b[[A\x1b[2$wx\x7f\x01\x7f")
        .unwrap();
    session.exp_string("again: ").unwrap();
    session.send_line("pw").unwrap();
    session.exp_string("Added a").unwrap();
    assert_eq!(sandbox.run(&["get", "f.eyaml", "a"]).ok().stdout(), "pw");
}

#[test]
fn half_a_character_at_a_prompt_does_not_swallow_enter() {
    use std::io::Write;

    let sandbox = Sandbox::with_keys();
    let mut session = Sandbox::on_terminal(sandbox.eyaml(&["set", "f.eyaml", "a"]));
    session.exp_string("Enter password for a: ").unwrap();
    let mut keyboard = session.process().get_file_handle().unwrap();
    keyboard.write_all(b"caf\xe9\n").unwrap();
    session.exp_string("not UTF-8").unwrap();
}

#[test]
fn a_tab_at_a_prompt_is_part_of_the_secret() {
    let sandbox = Sandbox::with_keys();
    let mut session = Sandbox::on_terminal(sandbox.eyaml(&["encrypt", "-p", "-o", "string"]));
    session.exp_string("Enter password: ").unwrap();
    session.send_line("a\tb\u{e9}\x7f c\x17d").unwrap();
    let (shown, token) = session.exp_regex(r"ENC\[[^\]]*\]").unwrap();
    assert!(shown.starts_with("****\x08 \x08"), "{shown:?}");
    assert_eq!(sandbox.decrypt(&token), "a\tb d");
}
