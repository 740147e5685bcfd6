//! `eyaml set`.

use serde_json::json;

use crate::support::{Run, Sandbox};

#[test]
fn puppet_delivers_the_exact_bytes() {
    let sandbox = Sandbox::with_keys();
    sandbox.simple_hierarchy("keys");
    let pem = sandbox.read("keys/public_key.pkcs7.pem");
    let cases: [(&str, &[u8], &[&str], &str); 6] = [
        ("password", b"ab%{xy}cd%{", &["--literal"], "ab%{xy}cd%{"),
        ("pem", pem.as_bytes(), &[], &pem),
        ("keytab", b"\x05\x02\xff\n", &["--base64"], "BQL/Cg=="),
        ("crlf", b"a\r\nb\r\n", &[], "a\r\nb\r\n"),
        ("cr", b"a\r", &[], "a\r"),
        ("blank_lines", b" a\n\n", &[], " a\n\n"),
    ];
    for (key, secret, flags, _) in cases {
        sandbox
            .eyaml(&["set", "data/common.eyaml", &format!("all.{key}"), "--stdin"])
            .args(flags)
            .feed(secret)
            .ok()
            .hides("warning");
    }
    let delivered = sandbox
        .puppet("all", &json!({}))
        .args(["--render-as", "json"])
        .run()
        .ok()
        .json();
    assert_eq!(
        delivered,
        cases
            .iter()
            .map(|&(key, .., expected)| (key, expected))
            .collect::<serde_json::Value>()
    );
}
