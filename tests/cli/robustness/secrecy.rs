//! No command, at its most verbose, shows a plaintext or a key on stderr or leaves one in a file.

use crate::support::{PRIVATE, Run, Sandbox, private_key, public_key, token, token_for};

const SECRET: &str = "correct-horse-battery";

/// The first four are the commands whose job is to print plaintext on stdout.
const COMMANDS: [&str; 22] = [
    "decrypt -f data/common.eyaml",
    "decrypt -e data/common.eyaml",
    "get data/common.eyaml",
    "lookup a --node web1 --explain",
    "encrypt -s $SECRET",
    "encrypt -s $SECRET $SECRET",
    "encrypt -p",
    "encrypt -e ../draft",
    "set data/common.eyaml b -s $SECRET",
    "set data/common.eyaml a.under --stdin",
    "set data/common.eyaml c",
    "edit data/common.eyaml",
    "edit data/common.eyaml --no-preamble",
    "unset data/common.eyaml b",
    "verify --format json",
    "diff",
    "leak --key ../old/private_key.pkcs7.pem",
    "audit --format html",
    "git install",
    "recrypt data",
    "rotate --to ../new",
    "version",
];

#[test]
fn nothing_secret_is_said_or_left_behind() {
    let key_line = std::fs::read_to_string(private_key("eyaml5"))
        .unwrap()
        .lines()
        .nth(12)
        .unwrap()
        .to_owned();
    let swapped = format!(
        "--pkcs7-public-key {} --pkcs7-private-key {}",
        private_key("eyaml5"),
        public_key("eyaml5")
    );
    let wrong = format!("--pkcs7-private-key {}", private_key("pkcs8"));
    let broken = format!("x: {}\ny: [\n", token_for("eyaml3", SECRET));
    for (flags, trouble) in [("", ""), ("", &broken), (&swapped, ""), (&wrong, "")] {
        let sandbox = Sandbox::new();
        sandbox.copy_keys("eyaml5", "../old");
        sandbox.simple_hierarchy("../old");
        sandbox.write(
            "data/common.eyaml",
            format!("a: {}\n{trouble}", token(SECRET)),
        );
        sandbox
            .command("sh")
            .args(["-c", "git init -q && git add . && git commit -qm start"])
            .run()
            .ok();
        let draft = sandbox.write(
            "../draft",
            format!("a: DEC::PKCS7[{SECRET}]!\nb: DEC::PKCS7[{SECRET}"),
        );
        // The first edit is sound, and the second leaves a marker open.
        let editor = sandbox.script("../editor", "cp \"$1\" \"$1~\"; grep -q '^#' \"$1\" && end=']!'; echo \"new: DEC::PKCS7[$SECRET$end\" >> \"$1\"");
        let mut outcomes = Vec::new();
        for (index, command) in COMMANDS.iter().enumerate() {
            let mut shell = sandbox.command("sh");
            shell
                .args(["-c", &format!("eyaml {command} -v -t {flags}")])
                .env("SECRET", SECRET)
                .env("EDITOR", &editor);
            let output = shell
                .env("RUST_BACKTRACE", "full")
                .feed(format!("{SECRET}\n{SECRET}\n"))
                .hides(&key_line)
                .hides("panicked");
            assert!(
                !output.stderr.contains(SECRET) && (index < 4 || !output.stdout().contains(SECRET)),
                "{output}"
            );
            outcomes.push(output.code);
        }
        assert!(outcomes.contains(&Some(0)) && outcomes.contains(&Some(1)));
        for (path, bytes) in sandbox.snapshot("../") {
            let text = String::from_utf8_lossy(&bytes);
            assert!(
                !text.contains(SECRET) || path == draft,
                "{}",
                path.display()
            );
            assert!(
                !text.contains(&key_line) || path.ends_with(PRIVATE),
                "{}",
                path.display()
            );
        }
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
