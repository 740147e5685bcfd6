//! `eyaml edit`: what is shown, and what is saved.

use crate::support::{Run, Sandbox, folded, mask, project, token, token_for};

const APPEND: &str = "echo 'added: 1' >> \"$1\"";

fn sed(script: &str) -> String {
    format!("sed -i.bak '{script}' \"$1\"")
}

#[test]
fn untouched_bytes_stay_in_every_spelling() {
    for name in ["spellings.eyaml", "spellings-crlf.eyaml"] {
        let sandbox = Sandbox::with_keys();
        let original = std::fs::read_to_string(project(&format!("tests/vectors/{name}"))).unwrap();
        sandbox.write("f.eyaml", &original);
        sandbox
            .edit("f.eyaml", &format!("grep -c 'ENC\\[' \"$1\"; {APPEND}"))
            .arg("-t")
            .run()
            .ok()
            .prints("1\n")
            .hides("PKCS7 encrypt");
        assert_eq!(sandbox.read("f.eyaml"), original + "added: 1\n");
    }
}

#[test]
fn a_changed_value_keeps_its_style_in_every_spelling() {
    for name in ["spellings.eyaml", "spellings-crlf.eyaml"] {
        let sandbox = Sandbox::with_keys();
        let original = std::fs::read_to_string(project(&format!("tests/vectors/{name}"))).unwrap();
        sandbox.write("f.eyaml", &original);
        let before = sandbox
            .run(&["get", "f.eyaml", "--format", "json"])
            .ok()
            .json();
        sandbox
            .edit(
                "f.eyaml",
                &sed("s/\\[secret-/[a much longer one than before-/"),
            )
            .run()
            .ok();
        assert_eq!(mask(&sandbox.read("f.eyaml")), mask(&original));
        let after = sandbox
            .run(&["get", "f.eyaml", "--format", "json"])
            .ok()
            .json();
        for (key, old) in before
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, old)| old.to_string().contains("secret-"))
        {
            assert_eq!(
                after[key].to_string(),
                old.to_string()
                    .replace("secret-", "a much longer one than before-")
            );
        }
    }
}

#[test]
fn a_block_can_be_moved_under_a_parent() {
    let sandbox = Sandbox::with_keys();
    let secret = token("x");
    sandbox.write("f.eyaml", format!("a: >\n{}", folded(&secret, 2)));
    sandbox.edit("f.eyaml", "(echo 'parent:'; grep -v '^#' \"$1\" | sed 's/^/    /') > \"$1.new\"; mv \"$1.new\" \"$1\"").run().ok();
    assert_eq!(
        sandbox.read("f.eyaml"),
        format!("parent:\n    a: >\n{}", folded(&secret, 6))
    );
}

#[test]
fn copied_and_invented_numbers_are_new_values() {
    let sandbox = Sandbox::with_keys();
    let secret = token("x");
    sandbox.write("f.eyaml", format!("a: {secret}\n"));
    sandbox.edit("f.eyaml", "printf 'z: DEC(1)::PKCS7[x]!\\na: DEC(1)::PKCS7[x]!\\nb: DEC(1)::PKCS7[y]!\\nc: DEC(9)::PKCS7[w]!\\n' > \"$1\"").run().ok();
    let saved = sandbox.read("f.eyaml");
    assert!(saved.contains(&format!("\na: {secret}\n")) && saved.matches(&secret).count() == 1);
    assert_eq!(sandbox.decrypt(&saved), "z: x\na: x\nb: y\nc: w\n");
}

#[test]
fn values_that_no_marker_holds_or_no_key_opens_stay_as_they_are() {
    let sandbox = Sandbox::with_keys();
    let original = format!(
        "a: {}\nb: {}\nc: {}\nd: {}\ne: {}\nf: ENC[KMS,AAAA]\n# ENC[PKCS7,xxxx]\n",
        token("ab]!TAIL"),
        token(""),
        token("next"),
        token(b"\xff\xfe"),
        token_for("eyaml3", "x"),
    );
    sandbox.write("f.eyaml", &original);
    let output = sandbox.edit("f.eyaml", APPEND).run().ok().hides("TAIL");
    output
        .says("(a): left encrypted")
        .says("(d): left encrypted")
        .says("(e): left encrypted: wrong key")
        .says("(f): left encrypted");
    assert_eq!(sandbox.read("f.eyaml"), original + "added: 1\n");
}

#[test]
fn examples_in_comments_and_the_files_own_bars_are_kept() {
    let sandbox = Sandbox::with_keys();
    let original = format!(
        "# | mine\n# write DEC::PKCS7[]! or DEC::PKCS7[example]! or DEC::PKCS7[\na: {}\n",
        token("x")
    );
    sandbox.write("f.eyaml", &original);
    sandbox
        .edit(
            "f.eyaml",
            "(printf '\\357\\273\\277top: 1\\n'; cat \"$1\") > \"$1.new\"; mv \"$1.new\" \"$1\"",
        )
        .run()
        .ok();
    assert_eq!(sandbox.read("f.eyaml"), format!("top: 1\n{original}"));
}

#[test]
fn a_secret_that_is_commented_out_stays_encrypted() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "f.eyaml",
        format!("a: >\n{}b: 1\n", folded(&token("hunter2"), 2)),
    );
    sandbox.edit("f.eyaml", &sed("/^[a ]/s/^/# /")).run().ok();
    assert_eq!(mask(&sandbox.read("f.eyaml")), "# a: >\n#   ENC\nb: 1\n");
    assert!(
        sandbox
            .decrypt(&sandbox.read("f.eyaml"))
            .contains("hunter2")
    );
}

#[test]
fn a_file_that_was_never_valid_yaml_is_handled_with_a_warning() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("f.conf", format!("a: >\n\t{}\n[section]\n", token("old")));
    sandbox
        .edit("f.conf", &sed("s/old/new/"))
        .run()
        .ok()
        .says("not valid YAML");
    sandbox
        .run(&["recrypt", "f.conf"])
        .ok()
        .says("not valid YAML");
    assert_eq!(
        sandbox.run(&["decrypt", "-e", "f.conf"]).ok().stdout(),
        "a: >\n\tDEC::PKCS7[new]!\n[section]\n"
    );
}

#[test]
fn a_missing_file_starts_as_a_document_marker() {
    let sandbox = Sandbox::with_keys();
    sandbox.edit("empty.eyaml", "true").run().ok();
    assert_eq!(sandbox.read("empty.eyaml"), "---\n");
    sandbox
        .edit("new/folder/f.eyaml", "echo 'a: DEC::PKCS7[x]!' >> \"$1\"")
        .run()
        .ok();
    assert_eq!(
        sandbox.decrypt(&sandbox.read("new/folder/f.eyaml")),
        "---\na: x\n"
    );
}

#[test]
fn the_public_key_alone_adds_and_replaces() {
    let sandbox = Sandbox::with_keys();
    let kept = token("kept");
    sandbox.write("f.eyaml", format!("a: {kept}\nb: {}\n", token("old")));
    std::fs::remove_file(sandbox.path("keys/private_key.pkcs7.pem")).unwrap();
    let editor = format!(
        "{}; echo 'c: DEC::PKCS7[added]!' >> \"$1\"",
        sed("s/^b: .*/b: DEC::PKCS7[new]!/")
    );
    sandbox
        .edit("f.eyaml", &editor)
        .run()
        .ok()
        .says("2 values will stay encrypted");
    assert!(sandbox.read("f.eyaml").contains(&kept));
    sandbox.copy_keys("eyaml5", "keys");
    assert_eq!(
        sandbox.decrypt(&sandbox.read("f.eyaml")),
        "a: kept\nb: new\nc: added\n"
    );
}

#[test]
fn the_editor_may_have_arguments_and_spaces() {
    let sandbox = Sandbox::with_keys();
    let path = sandbox
        .script("../my tools/an editor", "echo \"got <$1> <$2> $#\"")
        .display()
        .to_string();
    for editor in [
        format!("{path} -w 'a b'"),
        format!("\"{path}\" -w a\\ b"),
        format!("{} -w \"a b\"", path.replace(' ', "\\ ")),
        format!("LC_ALL=C '{path}' -w \"a${{SPACE}}b\""),
    ] {
        sandbox
            .eyaml(&["edit", "f.eyaml"])
            .env("EDITOR", editor)
            .env("SPACE", " ")
            .run()
            .ok()
            .prints("got <-w> <a b> 3");
    }
    sandbox
        .eyaml(&["edit", "f.eyaml"])
        .env("EDITOR", "no-such-editor")
        .run()
        .exits(1)
        .says("no-such-editor");
}

#[test]
fn slips_that_puppet_would_deliver_are_warned_of() {
    let sandbox = Sandbox::with_keys();
    sandbox.write("f.eyaml", format!("a: {}\n", token("hunter2")));
    let editor = "printf 'a: hunter2\\nb: DEC::PKCS7[x%%{y}]!\\nc: >\\n  DEC::PKCS7[one\\n  two]!\\n' > \"$1\"";
    let output = sandbox
        .edit("f.eyaml", editor)
        .feed("y\n")
        .ok()
        .hides("hunter2");
    output
        .says("(a): this secret's marker is gone")
        .says("line 2: the secret holds %{")
        .says("line 4: the lines of this marker are indented");
}

#[test]
fn ten_thousand_values_are_edited_and_recrypted() {
    let sandbox = Sandbox::with_keys();
    let secret = token("x");
    sandbox.write(
        "f.eyaml",
        String::from_iter((0..10_000).map(|index| format!("k{index}: {secret}\n"))),
    );
    sandbox
        .edit("f.eyaml", &sed("/^k9999:/s/\\[x/[y/"))
        .run()
        .ok()
        .says("1 value encrypted");
    sandbox
        .run(&["recrypt", "f.eyaml"])
        .ok()
        .says("10000 values");
    assert_eq!(sandbox.run(&["get", "f.eyaml", "k9999"]).ok().stdout(), "y");
}
