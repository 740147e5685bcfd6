//! Seeded properties of the real binary.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{Run, Sandbox, folded, mask, private_key, public_key, seeded, token};

fn secret() -> impl Strategy<Value = Vec<u8>> {
    let pieces = [
        "]!",
        "]",
        "[",
        "!",
        "DEC::PKCS7[",
        "ENC[",
        "\n",
        "\r\n",
        "\r",
        " ",
        "# ",
        "k: v",
        "é",
        "\0",
        "word",
        "%{x}",
    ];
    let awkward = prop::collection::vec(select(pieces.to_vec()), 0..5)
        .prop_map(|pieces| pieces.concat().into_bytes());
    prop_oneof![3 => awkward, 1 => prop::collection::vec(any::<u8>(), 0..100)]
}

/// A file in mixed spellings, and its secrets in order.
fn file() -> impl Strategy<Value = (String, Vec<Vec<u8>>)> {
    let entries = prop::collection::vec(
        (
            secret(),
            0..7_u8,
            select(vec!["", "\n", "# note é\n", "# ENC[PKCS7,xxxx]\n"]),
        ),
        1..6,
    );
    (entries, select(vec!["\n", "\r\n"])).prop_map(|(entries, newline)| {
        let mut text = String::from("---\n");
        for (index, (secret, style, after)) in entries.iter().enumerate() {
            let token = token(secret);
            text += &match style {
                0 => format!("k{index}: {token}\n"),
                1 => format!("k{index}:   '{token}'  # why\n"),
                2 => format!("k{index}: >\n{}", folded(&token, 4)),
                3 => format!("k{index}: >-\n\n{}", folded(&token, 2)),
                4 => format!("k{index}:\n- {{a: \"u:{token}@h\"}}\n"),
                5 => format!("k{index}:\n{}", folded(&token, 3)),
                _ => format!("k{index}: |\n  {token}\n"),
            };
            text += after;
        }
        (
            text.replace('\n', newline),
            entries.into_iter().map(|(secret, ..)| secret).collect(),
        )
    })
}

#[test]
fn any_bytes_round_trip() {
    let sandbox = Sandbox::with_keys();
    for secret in seeded(100, secret()) {
        let token = sandbox
            .eyaml(&["encrypt", "--stdin", "-o", "string"])
            .feed(&secret)
            .ok()
            .stdout();
        assert_eq!(
            sandbox.run(&["decrypt", "-s", &token]).ok().stdout_bytes,
            secret
        );
    }
}

#[test]
fn an_edit_leaves_other_bytes_alone() {
    let sandbox = Sandbox::with_keys();
    let editor = sandbox.script("../editor", "echo 'added: DEC::PKCS7[new]!' >> \"$1\"");
    for (text, _) in seeded(100, file()) {
        sandbox.write("f.eyaml", &text);
        sandbox
            .eyaml(&["edit", "f.eyaml"])
            .env("EDITOR", &editor)
            .run()
            .ok();
        let saved = sandbox.read("f.eyaml");
        assert_eq!(
            saved.strip_prefix(&text).map(mask).as_deref(),
            Some("added: ENC\n"),
            "{text}"
        );
    }
}

#[test]
fn a_recrypt_leaves_other_bytes_and_every_value_alone() {
    let sandbox = Sandbox::with_keys();
    for (text, _) in seeded(60, file()) {
        sandbox.write("f.eyaml", &text);
        let before = sandbox.run(&["get", "f.eyaml"]).ok().stdout_bytes;
        sandbox
            .run(&[
                "recrypt",
                "f.eyaml",
                "--pkcs7-public-key",
                &public_key("openssl-req"),
            ])
            .ok();
        assert_eq!(mask(&sandbox.read("f.eyaml")), mask(&text));
        assert_eq!(
            sandbox
                .run(&[
                    "get",
                    "f.eyaml",
                    "--pkcs7-private-key",
                    &private_key("openssl-req")
                ])
                .ok()
                .stdout_bytes,
            before
        );
    }
}

#[test]
fn set_stores_any_bytes_and_unset_takes_a_new_key_back_out() {
    let sandbox = Sandbox::with_keys();
    for ((text, old), secret, place) in seeded(80, (file(), secret(), any::<Index>())) {
        sandbox.write("f.eyaml", &text);
        sandbox
            .eyaml(&["set", "f.eyaml", "new.inner", "--stdin", "--force"])
            .feed(&secret)
            .ok();
        assert_eq!(
            sandbox
                .run(&["get", "f.eyaml", "new.inner"])
                .ok()
                .stdout_bytes,
            secret
        );
        sandbox.run(&["unset", "f.eyaml", "new"]).ok();
        assert_eq!(sandbox.read("f.eyaml"), text);

        let index = place.index(old.len());
        let is_nested = text
            .lines()
            .skip_while(|line| !line.starts_with(&format!("k{index}:")))
            .nth(1)
            .is_some_and(|line| line.starts_with('-'));
        let key = format!("k{index}{}", if is_nested { ".0.a" } else { "" });
        sandbox
            .eyaml(&["set", "f.eyaml", &key, "--stdin", "--force"])
            .feed(&secret)
            .ok();
        assert_eq!(
            sandbox.run(&["get", "f.eyaml", &key]).ok().stdout_bytes,
            secret,
            "{text}"
        );
    }
}
