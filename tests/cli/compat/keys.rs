//! The forms that a key comes in, and the places that it comes from.

use openssl::pkey::{PKey, Private};
use openssl::symm::Cipher;
use openssl::x509::X509;

use crate::support::{Run, Sandbox, private_key, public_key, token, utf16};

fn pair() -> (PKey<Private>, X509, String, String) {
    let [private, public] = [private_key("eyaml5"), public_key("eyaml5")]
        .map(|path| std::fs::read_to_string(path).unwrap());
    (
        PKey::private_key_from_pem(private.as_bytes()).unwrap(),
        X509::from_pem(public.as_bytes()).unwrap(),
        private,
        public,
    )
}

fn as_people_save(pem: &str) -> [Vec<u8>; 5] {
    [
        pem.replace('\n', "\r\n").into(),
        format!("\u{feff}{pem}").into(),
        [b"Bag Attributes: caf\xe9\n", pem.as_bytes()].concat(),
        pem.trim_end().into(),
        utf16(&format!("\u{feff}{pem}")),
    ]
}

#[test]
fn every_private_key_form_is_read() {
    let (sandbox, (key, _, pem, _)) = (Sandbox::new(), pair());
    let forms = [
        key.private_key_to_pem_pkcs8(),
        key.private_key_to_pkcs8(),
        key.rsa().unwrap().private_key_to_der(),
    ];
    for form in forms
        .map(Result::unwrap)
        .into_iter()
        .chain(as_people_save(&pem))
    {
        sandbox.write("key", form);
        assert_eq!(
            sandbox
                .run(&["decrypt", "-s", &token("x"), "--pkcs7-private-key", "key"])
                .ok()
                .stdout(),
            "x"
        );
    }
}

#[test]
fn every_public_key_form_is_read() {
    let (sandbox, (key, certificate, _, pem)) = (Sandbox::with_keys(), pair());
    let forms = [
        certificate.to_der(),
        key.public_key_to_pem(),
        key.public_key_to_der(),
        key.rsa().unwrap().public_key_to_pem_pkcs1(),
    ];
    for form in forms
        .map(Result::unwrap)
        .into_iter()
        .chain(as_people_save(&pem))
    {
        sandbox.write("key", form);
        let token = sandbox
            .run(&[
                "encrypt",
                "-s",
                "x",
                "-o",
                "string",
                "--pkcs7-public-key",
                "key",
            ])
            .ok()
            .stdout();
        assert_eq!(sandbox.decrypt(&token), "x");
    }
}

#[test]
fn a_passphrase_is_asked_for_once_on_the_terminal() {
    let (sandbox, (key, ..)) = (Sandbox::new(), pair());
    let cipher = Cipher::aes_256_cbc();
    for form in [
        key.private_key_to_pem_pkcs8_passphrase(cipher, b"open sesame"),
        key.private_key_to_pkcs8_passphrase(cipher, b"open sesame"),
        key.rsa()
            .unwrap()
            .private_key_to_pem_passphrase(cipher, b"open sesame"),
    ] {
        sandbox.write("key", form.unwrap());
        for (answer, outcome) in [
            ("open sesame", "one two"),
            ("wrong", "the passphrase is wrong"),
        ] {
            let text = format!("{} {}", token("one"), token("two"));
            let mut session = Sandbox::on_terminal(sandbox.eyaml(&[
                "decrypt",
                "-s",
                &text,
                "--pkcs7-private-key",
                "key",
            ]));
            session.exp_string("pass phrase for key: ").unwrap();
            session.send_line(answer).unwrap();
            assert!(!session.exp_string(outcome).unwrap().contains("sesame"));
        }
    }
}

#[test]
fn set_never_takes_its_secret_for_a_passphrase() {
    let (sandbox, (key, ..)) = (Sandbox::with_keys(), pair());
    let locked = key.private_key_to_pem_pkcs8_passphrase(Cipher::aes_256_cbc(), b"open sesame");
    sandbox.write("keys/private_key.pkcs7.pem", locked.unwrap());
    sandbox.write("f.eyaml", format!("a: {}\n", token("old")));
    sandbox
        .eyaml(&["set", "f.eyaml", "a", "--stdin"])
        .feed("one\ntwo")
        .ok()
        .hides("pass phrase");
    sandbox.copy_keys("eyaml5", "keys");
    assert_eq!(
        sandbox.run(&["get", "f.eyaml", "a"]).ok().stdout(),
        "one\ntwo"
    );
}

#[test]
fn keys_come_from_named_variables() {
    let (sandbox, (_, _, private, public)) = (Sandbox::new(), pair());
    let encoded = |pem: &str| openssl::base64::encode_block(pem.as_bytes());
    for (prefix, private, public) in [
        ("", private.clone(), public.clone()),
        ("b64-", encoded(&private), encoded(&public)),
    ] {
        let flag = |half| format!("--pkcs7-{prefix}{half}-key-env-var=KEY");
        let token = sandbox
            .eyaml(&["encrypt", "-s", "x", "-o", "string", &flag("public")])
            .env("KEY", public)
            .run()
            .ok()
            .stdout();
        let decrypt = ["decrypt", "-s", &token, &flag("private")];
        assert_eq!(
            sandbox
                .eyaml(&decrypt)
                .env("KEY", private)
                .run()
                .ok()
                .stdout(),
            "x"
        );
        sandbox.run(&decrypt).exits(1).says("$KEY: it is not set");
    }
}

#[test]
fn a_key_in_the_wrong_place_is_named_and_never_shown() {
    let (sandbox, (_, _, private, _)) = (Sandbox::with_keys(), pair());
    let line = private.lines().nth(3).unwrap();
    let encrypt = |option: &str| {
        sandbox
            .run(&["encrypt", "-t", "-s", "hunter2", option])
            .exits(1)
            .hides(line)
            .hides("hunter2")
    };
    encrypt("--pkcs7-public-key=keys/private_key.pkcs7.pem").says("it is a private key");
    encrypt(&format!("--pkcs7-public-key={private}")).says("that is the key itself");
    encrypt(&format!("--pkcs7-public-key-env-var={private}")).says("not shown");
    let swapped = [
        "decrypt",
        "-s",
        &token("x"),
        "--pkcs7-private-key",
        "keys/public_key.pkcs7.pem",
    ];
    sandbox.run(&swapped).exits(1).says("it is a public key");
}
