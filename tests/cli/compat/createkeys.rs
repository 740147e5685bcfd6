//! `eyaml createkeys`.

use std::os::unix::fs::PermissionsExt;

use openssl::x509::X509;

use crate::support::{Run, Sandbox};

fn certificate(sandbox: &Sandbox) -> X509 {
    X509::from_pem(&sandbox.read_bytes("keys/public_key.pkcs7.pem")).unwrap()
}

#[test]
fn the_private_key_is_private_and_the_certificate_named() {
    let serials = [(), ()].map(|()| {
        let sandbox = Sandbox::new();
        let output = sandbox
            .command("sh")
            .args(["-c", "umask 0; eyaml createkeys"])
            .run();
        assert_eq!(
            output
                .ok()
                .says("Created key directory: ./keys")
                .says("Keys created OK")
                .stdout(),
            ""
        );
        let private = sandbox.path("keys/private_key.pkcs7.pem");
        assert_eq!(
            private.metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
        assert!(
            sandbox
                .read("keys/private_key.pkcs7.pem")
                .starts_with("-----BEGIN RSA PRIVATE KEY-----")
        );
        assert_eq!(sandbox.snapshot("keys").len(), 2);
        let certificate = certificate(&sandbox);
        assert_eq!(
            format!("{:?}", certificate.issuer_name()),
            "[commonName = \"eyaml\"]"
        );
        certificate.serial_number().to_bn().unwrap().to_vec()
    });
    assert_ne!(serials[0], serials[1]);
}

#[test]
fn size_subject_and_digest_are_honoured() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&[
            "createkeys",
            "--pkcs7-keysize",
            "1024",
            "--pkcs7-subject",
            "/O=Ops/CN=prod",
            "--pkcs7-digest",
            "SHA512",
        ])
        .ok()
        .says("weak");
    let text = String::from_utf8(certificate(&sandbox).to_text().unwrap()).unwrap();
    assert!(
        ["1024 bit", "Ops", "prod", "sha512"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    for bad in [
        "--pkcs7-keysize=999999",
        "--pkcs7-subject=nonsense",
        "--pkcs7-digest=nonsense",
    ] {
        sandbox
            .run(&["createkeys", bad])
            .exits(1)
            .hides("overwrite");
    }
}

#[test]
fn every_question_comes_before_any_write() {
    let sandbox = Sandbox::with_keys();
    let before = sandbox.snapshot("");
    for answers in ["", "n\n", "y\n", "y\nn\n"] {
        let output = sandbox
            .eyaml(&["createkeys"])
            .feed(answers)
            .exits(1)
            .says("User aborted");
        output.says("Are you sure you want to overwrite \"./keys/private_key.pkcs7.pem\"? (y/N): ");
        assert_eq!(sandbox.snapshot(""), before);
    }
    sandbox.eyaml(&["createkeys"]).feed("Y\nyes\n").ok();
    assert!(
        sandbox
            .snapshot("")
            .iter()
            .all(|(path, bytes)| before[path] != *bytes)
    );

    std::fs::remove_file(sandbox.path("keys/private_key.pkcs7.pem")).unwrap();
    sandbox
        .run(&["createkeys"])
        .exits(1)
        .says("public_key.pkcs7.pem\"?");
    assert_eq!(sandbox.snapshot("").len(), 1);
}

#[test]
fn the_questions_are_asked_on_a_terminal_too() {
    let sandbox = Sandbox::with_keys();
    let before = sandbox.snapshot("");
    let mut session = Sandbox::on_terminal(sandbox.eyaml(&["createkeys"]));
    for (key, answer) in [("private", "y"), ("public", "")] {
        session
            .exp_string(&format!("{key}_key.pkcs7.pem\"? (y/N): "))
            .unwrap();
        session.send_line(answer).unwrap();
    }
    session.exp_string("User aborted").unwrap();
    assert_eq!(sandbox.snapshot(""), before);
}

#[test]
fn a_clone_cannot_choose_where_keys_are_written() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".eyaml/config.yaml",
        "pkcs7_private_key: ../home/.profile\n",
    );
    sandbox
        .run(&["createkeys"])
        .exits(1)
        .says("outside this folder");
    sandbox.write(".eyaml/config.yaml", "");
    std::os::unix::fs::symlink("../home", sandbox.path("keys")).unwrap();
    sandbox
        .run(&["createkeys"])
        .exits(1)
        .says("outside this folder");
    assert!(sandbox.snapshot("../home").is_empty());
}
