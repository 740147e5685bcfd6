//! No command, at its most verbose, shows a plaintext or a key on stderr or leaves one in a file.

use std::collections::BTreeSet;

use crate::support::{Output, PRIVATE, Run, Sandbox, private_key, token, token_for};

const SECRET: &str = "correct-horse-battery";

/// The commands whose job is to print plaintext on stdout.
const SHOW_PLAINTEXT: [&str; 3] = ["decrypt", "get", "lookup"];

/// Each command line, with its exit code and a sign of its work when the keys are right.
const COMMANDS: &[(&str, i32, &str)] = &[
    ("decrypt -f data/common.eyaml", 0, SECRET),
    ("decrypt -e data/common.eyaml", 0, SECRET),
    ("get data/common.eyaml", 0, SECRET),
    ("lookup a --node web1 --explain", 0, SECRET),
    ("encrypt -s $SECRET", 0, "ENC[PKCS7,"),
    ("encrypt -s $SECRET $SECRET", 2, "not shown"),
    ("encrypt -p", 0, "ENC[PKCS7,"),
    ("encrypt -e ../draft", 1, "not closed"),
    ("set data/common.eyaml b -s $SECRET", 0, "Added b"),
    (
        "set data/common.eyaml a.under --stdin",
        1,
        "data/common.eyaml",
    ),
    ("set data/common.eyaml c", 0, "Added c"),
    ("edit data/common.eyaml", 0, "Saved"),
    ("edit data/common.eyaml --no-preamble", 1, "not closed"),
    (
        "cp data/common.eyaml a data/other.eyaml",
        0,
        "data/other.eyaml",
    ),
    (
        "mv data/common.eyaml c data/other.eyaml",
        0,
        "data/other.eyaml",
    ),
    ("unset data/common.eyaml b", 0, "Removed b"),
    ("audit", 0, "plaintext-secret"),
    ("audit --format html", 0, "plaintext-secret"),
    ("audit --format sarif --base HEAD", 0, "plaintext-secret"),
    ("seal --dry-run", 0, "db::password"),
    ("seal data/clear.eyaml db::password", 0, "db::password"),
    ("list --reused", 0, "data/other.eyaml"),
    ("access --format csv --node web1", 0, "data/common.eyaml"),
    ("scan ../catalog.json", 1, "catalog.json"),
    ("scan ../catalog.json --format json", 1, "Notify["),
    ("verify --format json", 0, "schema_version"),
    ("diff", 0, "added"),
    ("diff --format json", 0, "same_value"),
    (
        "leak --key ../old/private_key.pkcs7.pem",
        1,
        "data/common.eyaml",
    ),
    ("git install", 0, "info/attributes"),
    ("git textconv data/common.eyaml", 0, "<secret "),
    (
        "git merge ../base ../ours ../theirs 7 data/common.eyaml",
        1,
        "PKCS7 decrypt",
    ),
    (
        "completions bash --keys-for='eyaml get data/common.eyaml '",
        0,
        "a\n",
    ),
    ("recrypt data", 0, "Re-encrypted"),
    ("rotate --to ../new", 0, "Re-encrypted"),
    ("createkeys", 0, "Keys created OK"),
    ("init", 0, "hiera.yaml"),
    ("version", 0, "hiera-eyaml (core)"),
    ("man", 0, ".TH eyaml"),
];

/// The files that hold the secret in clear from the start.
const INPUTS: [&str; 3] = ["draft", "catalog.json", "clear.eyaml"];

fn name(line: &str) -> &str {
    line.split(' ').next().unwrap()
}

/// `trouble` goes at the end of the data file.
fn repository(trouble: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_keys("eyaml5", "../old");
    sandbox.simple_hierarchy("../old");
    sandbox.write(
        "data/common.eyaml",
        format!("a: {}\n{trouble}", token(SECRET)),
    );
    sandbox.write("data/clear.eyaml", format!("db::password: {SECRET}\n"));
    sandbox.write(
        "manifests/site.pp",
        "file { '/a': content => lookup('a') }\n",
    );
    let commit = "git init -q && git add . && git commit -qm start";
    sandbox.command("sh").args(["-c", commit]).run().ok();
    sandbox.write(
        "../draft",
        format!("a: DEC::PKCS7[{SECRET}]!\nb: DEC::PKCS7[{SECRET}"),
    );
    let resource =
        serde_json::json!({"type": "Notify", "title": SECRET, "parameters": {"message": SECRET}});
    sandbox.write(
        "../catalog.json",
        serde_json::json!({"name": "web1", "resources": [resource]}).to_string(),
    );
    for side in ["base", "ours", "theirs"] {
        sandbox.write(
            &format!("../{side}"),
            format!("a: {}\n", token(format!("{SECRET} {side}"))),
        );
    }
    // With the preamble the edit is sound, and without it a marker is left open.
    let edit = "cp \"$1\" \"$1~\"; grep -q '^#' \"$1\" && end=']!'; echo \"new: DEC::PKCS7[$SECRET$end\" >> \"$1\"";
    sandbox.script("../editor", edit);
    sandbox
}

/// Runs every command, and asserts that each started its work and kept the secret and the key.
fn run_all(sandbox: &Sandbox, flags: &str) -> Vec<Output> {
    let key = std::fs::read_to_string(private_key("eyaml5")).unwrap();
    let key_line = key.lines().nth(12).unwrap();
    let encoded = openssl::base64::encode_block(SECRET.as_bytes());
    let holds_secret = |text: &str| text.contains(SECRET) || text.contains(&encoded);
    let run = |&(line, code, _): &(&str, i32, &str)| {
        let mut shell = sandbox.command("sh");
        shell
            .args(["-c", &format!("eyaml {line} -v -t {flags}")])
            .env("SECRET", SECRET)
            .env("EDITOR", sandbox.path("../editor"))
            .env("RUST_BACKTRACE", "full");
        let output = shell.feed(format!("{SECRET}\n{SECRET}\n"));
        let output = output.hides(key_line).hides("panicked");
        assert!(!holds_secret(&output.stderr), "{output}");
        assert!(
            SHOW_PLAINTEXT.contains(&name(line)) || !holds_secret(&output.stdout()),
            "{output}"
        );
        // The options are traced only once the command line has been accepted.
        assert!(code == 2 || output.stderr.contains("trace: "), "{output}");
        output
    };
    let outputs = COMMANDS.iter().map(run).collect();
    for (path, bytes) in sandbox.snapshot("../") {
        let text = String::from_utf8_lossy(&bytes);
        let is_input = INPUTS.iter().any(|input| path.ends_with(input));
        assert!(!holds_secret(&text) || is_input, "{}", path.display());
        assert!(
            !text.contains(key_line) || path.ends_with(PRIVATE),
            "{}",
            path.display()
        );
    }
    outputs
}

#[test]
fn every_command_is_tried() {
    let overview = Sandbox::new().run(&["help"]).ok().stdout();
    let listed = overview.lines().filter_map(|line| line.strip_prefix("  "));
    assert_eq!(
        BTreeSet::from_iter(listed.map(name).filter(|name| !name.is_empty())),
        BTreeSet::from_iter(COMMANDS.iter().map(|(line, ..)| name(line)))
    );
}

#[test]
fn nothing_secret_is_said_or_left_behind_when_all_goes_well() {
    let sandbox = repository("");
    let outputs = run_all(&sandbox, "");
    let idle = COMMANDS
        .iter()
        .zip(outputs)
        .filter(|((_, code, sign), output)| {
            output.code != Some(*code) || !(output.stdout() + &output.stderr).contains(sign)
        });
    let idle = Vec::from_iter(idle.map(|(_, output)| output.to_string()));
    assert!(idle.is_empty(), "{}", idle.join("\n"));
    assert!(!sandbox.read("data/clear.eyaml").contains(SECRET));
}

#[test]
fn nor_with_broken_data_or_wrong_keys() {
    let broken = format!("x: {}\ny: [\n", token_for("eyaml3", SECRET));
    // Copies, since `createkeys` is given them too.
    let swapped = "--pkcs7-public-key ../swapped/private_key.pkcs7.pem --pkcs7-private-key ../swapped/public_key.pkcs7.pem";
    let wrong = "--pkcs7-private-key ../wrong/private_key.pkcs7.pem";
    for (flags, trouble) in [("", &*broken), (swapped, ""), (wrong, "")] {
        let sandbox = repository(trouble);
        sandbox.copy_keys("eyaml5", "../swapped");
        sandbox.copy_keys("pkcs8", "../wrong");
        assert_eq!(run_all(&sandbox, flags)[0].code, Some(1), "{flags}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn core_dumps_are_off_while_a_key_is_held() {
    use std::process::Stdio;
    let sandbox = Sandbox::with_keys();
    let mut shell = sandbox.command("sh");
    shell
        .args(["-c", "ulimit -c $(ulimit -Hc); exec eyaml set f.eyaml a"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = shell.spawn().unwrap();
    std::io::Read::read_exact(child.stderr.as_mut().unwrap(), &mut [0; 5]).unwrap();
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", child.id())).unwrap();
    child.wait().unwrap();
    let core = limits.lines().find(|line| line.contains("core")).unwrap();
    assert_eq!(Vec::from_iter(core.split_whitespace())[4..6], ["0", "0"]);
}
