//! `eyaml encrypt`, and the command line's own rules.

use serde_json::json;

use crate::support::{Run, Sandbox, mask};

#[test]
fn each_output_form_has_the_shape_of_rubys() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "draft",
        "a: DEC::PKCS7[x]!\nb: >\n    DEC(3)::PKCS7[y]!\nc: \"u:DEC::PKCS7[z]!@h\"",
    );
    let shape =
        |text: String| text.replace(|c: char| c.is_ascii_alphanumeric() || "+/".contains(c), "x");
    for arguments in [
        &["-s", "x"][..],
        &["-s", "x", "-l", "key"],
        &["-s", "x", "-o", "block"],
        &["-s", "x", "-o", "block", "-l", "key"],
        &["-s", "x", "-o", "other", "-l", "key"],
        &["-e", "draft"],
    ] {
        let arguments = [&["encrypt"], arguments].concat();
        let ruby = sandbox.ruby_eyaml(&arguments).run().ok().stdout();
        assert_eq!(
            shape(sandbox.run(&arguments).ok().stdout()),
            shape(ruby),
            "{arguments:?}"
        );
    }
    // Version 5 ends these with no newline.
    assert_eq!(
        mask(
            &sandbox
                .run(&["encrypt", "-s", "x", "-o", "string", "-l", "k"])
                .stdout()
        ),
        "k: ENC"
    );
    assert!(
        sandbox
            .run(&["encrypt", "-e", "draft", "-o", "string"])
            .stdout()
            .ends_with("@h\"")
    );
}

#[test]
fn ciphertext_crosses_both_ways_with_ruby() {
    let secret = "pä ss]!\nword";
    for maker in ["ours", "ruby"] {
        let sandbox = Sandbox::new();
        let mut createkeys = if maker == "ours" {
            sandbox.eyaml(&["createkeys"])
        } else {
            sandbox.ruby_eyaml(&["createkeys"])
        };
        createkeys.run().ok();
        let encrypt = ["encrypt", "-o", "string", "-s", secret];
        let ours = sandbox.run(&encrypt).ok().stdout();
        assert_eq!(
            sandbox
                .ruby_eyaml(&["decrypt", "-s", &ours])
                .run()
                .ok()
                .stdout(),
            format!("{secret}\n")
        );
        let rubys = sandbox.ruby_eyaml(&encrypt).run().ok().stdout();
        assert_eq!(
            sandbox.run(&["decrypt", "-s", rubys.trim()]).ok().stdout(),
            secret
        );
    }
}

#[test]
fn puppet_reads_what_encrypt_edit_and_recrypt_wrote() {
    let sandbox = Sandbox::new();
    sandbox.run(&["createkeys"]).ok();
    sandbox.simple_hierarchy("keys");
    let block = sandbox
        .run(&["encrypt", "-s", "one", "-o", "block", "-l", "a"])
        .ok()
        .stdout();
    sandbox.write("data/common.eyaml", block);
    assert_eq!(sandbox.puppet_values(&["a"]), json!({"a": "one"}));

    sandbox
        .edit(
            "data/common.eyaml",
            "sed -i.bak 's/\\[one/[two/' \"$1\"; echo 'b: DEC::PKCS7[new]!' >> \"$1\"",
        )
        .run()
        .ok();
    assert_eq!(
        sandbox.puppet_values(&["a", "b"]),
        json!({"a": "two", "b": "new"})
    );

    sandbox.copy_keys("eyaml3", "next");
    sandbox
        .run(&[
            "recrypt",
            "data",
            "--pkcs7-public-key",
            "next/public_key.pkcs7.pem",
        ])
        .ok();
    sandbox.simple_hierarchy("next");
    assert_eq!(
        sandbox.puppet_values(&["a", "b"]),
        json!({"a": "two", "b": "new"})
    );
}
