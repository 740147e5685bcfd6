//! `eyaml decrypt`.

use super::screen;
use crate::support::{Run, Sandbox, private_key, project, token, token_for};

#[test]
fn every_vector_opens_or_fails_clearly() {
    let sandbox = Sandbox::new();
    let manifest: serde_json::Value =
        serde_json::from_slice(&std::fs::read(project("tests/vectors/manifest.json")).unwrap())
            .unwrap();
    let vectors = manifest.as_array().unwrap();
    assert_eq!(vectors.len(), 44);
    for vector in vectors {
        let text = |field: &str| vector[field].as_str().unwrap();
        let key = private_key(text("keys").trim_start_matches("testkeys/"));
        let output = sandbox
            .eyaml(&["decrypt", "--stdin", "--pkcs7-private-key", &key])
            .feed(text("enc"));
        let ruby_opens = vector["decrypts_with"]
            .as_object()
            .unwrap()
            .values()
            .any(|opens| opens == true);
        if ruby_opens || output.code == Some(0) {
            let expected = openssl::base64::decode_block(text("plaintext_b64")).unwrap();
            assert!(output.ok().stdout_bytes == expected, "{}", text("name"));
        } else {
            output
                .exits(1)
                .says("which hiera-eyaml does not read either");
        }
    }
}

#[test]
fn text_with_no_whole_token_is_echoed_exactly() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run(&["decrypt", "-s", "plain"]).ok().stdout(),
        "plain"
    );
    let truncated = &token("x")[..300];
    assert_eq!(
        sandbox
            .run(&["decrypt", "-s", truncated])
            .ok()
            .hides("damaged")
            .stdout(),
        truncated
    );
    assert!(screen(&sandbox, &["decrypt", "-s", truncated]).contains("damaged"));
}

/// Through OpenSSL's own calls, about 12 of these would "decrypt".
#[test]
fn a_wrong_key_is_always_a_wrong_key() {
    let sandbox = Sandbox::with_keys();
    let file = String::from_iter(
        (0..3000).map(|index| format!("k{index}: {}\n", token_for("eyaml3", "x"))),
    );
    sandbox.write("f.eyaml", file);
    let output = sandbox
        .run(&["decrypt", "-v", "-f", "f.eyaml"])
        .exits(1)
        .says("f.eyaml:1 (k0): wrong key");
    assert_eq!(output.stderr.matches("error: ").count(), 1);
    assert_eq!(output.stderr.matches("  also f.eyaml:").count(), 2999);
    assert_eq!(output.stdout(), "");
}

#[test]
fn each_value_is_opened_by_the_key_that_fits() {
    let sandbox = Sandbox::new();
    let text = format!("{} {}", token_for("rsa4096", "a"), token_for("eyaml3", "b"));
    let (first, second) = (private_key("eyaml3"), private_key("rsa4096"));
    let output = sandbox.run(&[
        "decrypt",
        "-s",
        &text,
        "--pkcs7-private-key",
        &first,
        "--pkcs7-private-key",
        &second,
    ]);
    assert_eq!(output.ok().stdout(), "a b");
}

#[test]
fn an_unknown_method_is_named_and_passed_only_on_request() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "f.eyaml",
        format!("# ENC[PKCS7,xxxx]\na: ENC[KMS,AAAA]\nb: {}\n", token("x")),
    );
    sandbox
        .run(&["decrypt", "-f", "f.eyaml"])
        .exits(1)
        .says("f.eyaml:2 (a)")
        .says("--skip-method KMS");
    let output = sandbox
        .run(&["decrypt", "-f", "f.eyaml", "--skip-method", "kms"])
        .ok();
    assert_eq!(
        output.stdout(),
        "# ENC[PKCS7,xxxx]\na: ENC[KMS,AAAA]\nb: x\n"
    );
}

#[test]
fn awkward_secrets_survive_decrypt_e_then_encrypt_e() {
    let sandbox = Sandbox::with_keys();
    let secrets: [&[u8]; 9] = [
        b"left]!right",
        b"",
        b"after empty",
        b"ENC[",
        b"DEC::",
        b"end]",
        b"a\r\nb\n",
        b"\xff\x00",
        b"DEC::PKCS7[x",
    ];
    let file = secrets
        .iter()
        .enumerate()
        .map(|(index, secret)| format!("k{index}: {}\n", token(secret)));
    sandbox.write("f.eyaml", String::from_iter(file));
    sandbox.write(
        "draft",
        sandbox.run(&["decrypt", "-e", "f.eyaml"]).ok().stdout_bytes,
    );
    assert!(screen(&sandbox, &["decrypt", "-e", "f.eyaml"]).contains("(k0): left encrypted"));
    let again = sandbox
        .run(&["encrypt", "-e", "draft"])
        .ok()
        .hides("right")
        .stdout();
    assert_eq!(again.lines().count(), secrets.len());
    for (line, secret) in again.lines().zip(secrets) {
        assert_eq!(
            sandbox
                .run(&["decrypt", "-s", &line[4..]])
                .ok()
                .stdout_bytes,
            secret
        );
    }
}
