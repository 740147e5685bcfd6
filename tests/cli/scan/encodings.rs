//! The forms in which a secret is found, and the look-alikes that are not hits.

use std::collections::BTreeSet;

use openssl::base64::encode_block;

use super::{hits, repo};

const SECRETS: [&str; 9] = [
    "hunter2",
    r#"w1nter "sale" & 50%/off\now"#,
    "it's a long pass phrase, of short words",
    "pässwörd-€-😀",
    "line one\n  line two\n\tline three",
    "!@#$%^&*()<>?",
    r"100%41\u0042\\n+x",
    "new-secret%4",
    "~~~???>>>~~~",
];

fn json(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

fn ascii_json(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(b'/') => r"\/".into(),
        Ok(byte) if byte.is_ascii() && !b"<>&'".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json(text).encode_utf16().map(unit).collect()
}

fn url(text: &str) -> String {
    let byte = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(byte).collect()
}

fn base64(before: &str, text: &str) -> String {
    encode_block(format!("{before}{text} and more").as_bytes())
}

fn wrapped(text: &str, width: usize, ending: &str) -> String {
    let characters = Vec::from_iter(text.chars());
    Vec::from_iter(characters.chunks(width).map(String::from_iter)).join(ending)
}

#[test]
fn each_secret_is_found_in_each_encoding() {
    let forms: [fn(&str) -> String; 21] = [
        |it| it.into(),
        |it| format!(r"DOMAIN\{it}1"),
        json,
        ascii_json,
        |it| json(&ascii_json(it)),
        |it| format!("'{}'", it.replace('\'', "''")),
        |it| format!("|\n    {}", it.replace('\n', "\n    ")),
        |it| format!(">-\n  {}", it.replace('\n', "\n\n").replace(' ', "\n  ")),
        |it| json(it).replace(' ', "\\\n  \\ "),
        url,
        |it| url(it).replace("%20", "+").replace("%2F", "%2f"),
        |it| url(&url(it)),
        |it| wrapped(&url(it), 7, "\r\n"),
        |it| base64("", it),
        |it| base64("u", it),
        |it| base64("u:", it),
        |it| base64("u", it).replace('+', "-").replace('/', "_"),
        |it| wrapped(&base64("u:", it), 5, "\n    "),
        |it| ascii_json(&wrapped(&base64("u", it), 9, "\n")),
        |it| url(&base64("u:", it)),
        |it| base64("{\"password\":", &json(it)),
    ];
    let sandbox = repo(&SECRETS);
    let mut expected = BTreeSet::new();
    for (number, secret) in SECRETS.iter().enumerate() {
        for (form, encode) in forms.iter().enumerate() {
            let path = format!("../logs/{number}-{form}");
            sandbox.write(&path, format!("first\nvalue: {}\nlast\n", encode(secret)));
            expected.insert(format!("{path} k{number}"));
        }
    }
    let found = hits(&sandbox, "../logs", &["path", "key"]);
    assert_eq!(found.len(), BTreeSet::from_iter(&found).len());
    let found = BTreeSet::from_iter(found);
    assert_eq!(
        Vec::from_iter(found.symmetric_difference(&expected)),
        [""; 0]
    );
}

#[test]
fn a_look_alike_is_no_hit() {
    let sandbox = repo(&["changeme", "pass'word", "secret-10", "two words"]);
    let encoded = ["", "u", "u:"]
        .map(|before| base64(before, "secret-11") + " " + &base64(before, "cecret-10"));
    let text = format!(
        "change me, change\"me, password, twowords\n{}",
        encoded.join("\n")
    );
    sandbox.write("../log", text);
    let output = sandbox.run(&["scan", "../log"]).ok();
    assert_eq!(output.stdout(), "Found none of 4 secrets in 1 file\n");
}

#[test]
fn what_puppet_and_loggers_make_of_a_secret_is_found() {
    let key = std::fs::read_to_string(crate::support::private_key("eyaml3")).unwrap();
    let secrets = [
        key.as_bytes(),
        b"fifty%{literal('%')}{off}\n",
        b"\xff\xfe\0binary",
    ];
    let sandbox = repo(&secrets);
    sandbox.write("../logs/a", key.replace('\n', "\n12:00:01 +"));
    sandbox.write("../logs/b", json(&key));
    let utf16 = "pw: fifty%{off}".encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.write("../logs/c", Vec::from_iter(utf16));
    sandbox.write("../logs/d", encode_block(secrets[2]));
    assert_eq!(
        hits(&sandbox, "../logs", &["key"]),
        ["k0", "k0", "k1", "k2"]
    );
}

#[test]
fn a_large_file_has_each_hit_once_and_on_its_line() {
    let sandbox = repo(&["a \"quoted\" secret"]);
    // The lines differ in length, so the borders of chunks fall at different places in them.
    let line = |number: usize| "x".repeat(number % 7) + "a+%22quoted%22+secret\n";
    sandbox.write("../log", String::from_iter((0..45_000).map(line)));
    let expected = Vec::from_iter((1..=45_000).map(|line| line.to_string()));
    assert!(hits(&sandbox, "../log", &["line"]) == expected);
}
