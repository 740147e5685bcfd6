//! The same commands on GPG values, with real `gpg` in the sandbox's own home.

use crate::support::fixtures::history::{FILE, OLD, block, repo, rows, secrets};
use crate::support::{Run, Sandbox, private_key};

const RECIPIENTS: &str = "data/hiera-eyaml-gpg.recipients";

/// A repository whose user holds the keys of ann@example.com and bob@example.com.
struct WithGpg(Sandbox);

impl WithGpg {
    fn new() -> Self {
        let this = Self(repo());
        for name in ["ann@example.com", "bob@example.com"] {
            let arguments = [
                "--batch",
                "--passphrase=",
                "--quick-generate-key",
                name,
                "future-default",
                "default",
            ];
            this.0.command("gpg").args(arguments).run().ok();
        }
        this
    }

    fn token(&self, name: &str, plaintext: &str) -> String {
        let recipient = format!("--recipient={name}@example.com");
        let arguments = [
            "--batch",
            "--disable-dirmngr",
            "--no-auto-key-locate",
            "--encrypt",
            &recipient,
        ];
        let message = self
            .0
            .command("gpg")
            .args(arguments)
            .feed(plaintext)
            .ok()
            .stdout_bytes;
        format!("ENC[GPG,{}]", openssl::base64::encode_block(&message))
    }

    fn file(&self, name: &str, [a, b]: [&str; 2]) -> String {
        format!(
            "a: {}\nb: {}\n",
            self.token(name, a),
            block(&self.token(name, b))
        )
    }

    fn forget(&self, name: &str) {
        let name = format!("{name}@example.com");
        let listing = self
            .0
            .command("gpg")
            .args(["--with-colons", "--list-keys", &name])
            .run()
            .ok()
            .stdout();
        let fingerprint = listing
            .lines()
            .find_map(|line| line.strip_prefix("fpr:"))
            .unwrap()
            .trim_matches(':');
        self.0
            .command("gpg")
            .args(["--batch", "--yes", "--delete-secret-keys", fingerprint])
            .run()
            .ok();
    }
}

impl Drop for WithGpg {
    fn drop(&mut self) {
        // This reaches only the agent of the sandbox's home.
        self.0
            .command("gpgconf")
            .args(["--kill", "gpg-agent"])
            .run();
    }
}

#[test]
fn new_recipients_and_a_changed_secret_merge_for_the_new_recipients() {
    let gpg = WithGpg::new();
    let repo = &gpg.0;
    repo.commit_files(&[
        (FILE, &gpg.file("ann", ["hush-1", "hush-2"])),
        (RECIPIENTS, "ann@example.com\n"),
    ]);
    repo.run(&["git", "install"]).ok();
    repo.git(&["branch", "side"]);
    repo.commit_files(&[
        (FILE, &gpg.file("bob", ["hush-1", "hush-2"])),
        (RECIPIENTS, "bob@example.com\n"),
    ]);
    repo.run(&["diff", "HEAD~", "--check"])
        .ok()
        .prints("2 reencrypted")
        .prints("GPG recipients changed");
    assert_eq!(repo.git(&["diff", "HEAD~", "--", FILE]), "");

    repo.git(&["switch", "--quiet", "side"]);
    repo.commit_files(&[(FILE, &gpg.file("ann", ["hush-1", "hush-3"]))]);
    repo.try_git(&["show"])
        .ok()
        .prints(" a: <secret ")
        .prints("+  <secret ")
        .hides("hush");
    repo.git(&["branch", "rebased"]);
    repo.git(&["merge", "main"]);
    repo.git(&["rebase", "main", "rebased"]);
    gpg.forget("ann");
    for branch in ["side", "rebased"] {
        repo.git(&["switch", "--quiet", branch]);
        assert_eq!(
            repo.run(&["decrypt", "-f", FILE]).ok().stdout(),
            "a: hush-1\nb: hush-3\n"
        );
    }
}

#[test]
fn a_ciphertext_alone_cannot_choose_who_reads_the_result() {
    let gpg = WithGpg::new();
    let (repo, base) = (&gpg.0, gpg.file("ann", ["1", "2"]));
    repo.commit_files(&[(FILE, &base), (RECIPIENTS, "ann@example.com\n")]);
    repo.run(&["git", "install"]).ok();
    repo.git(&["branch", "side"]);
    repo.commit_files(&[(FILE, &gpg.file("bob", ["1", "2"]))]);
    repo.git(&["switch", "--quiet", "side"]);
    let added = format!("c: {}\n", gpg.token("ann", "not for bob"));
    repo.commit_files(&[(FILE, &(base + &added))]);
    repo.try_git(&["merge", "main"])
        .exits(1)
        .says("were not found");
    assert!(repo.read(FILE).ends_with(&added));
}

#[test]
fn a_move_to_gpg_is_a_reencryption_and_cures_no_leak() {
    let gpg = WithGpg::new();
    let repo = &gpg.0;
    repo.commit_files(&[(FILE, &secrets(OLD, &[("a", "1"), ("b", "2")]))]);
    repo.commit_files(&[(FILE, &gpg.file("ann", ["1", "3"]))]);
    let diff = repo
        .run_holding(&[OLD], &["diff", "HEAD~", "--format=json"])
        .json();
    assert_eq!(
        rows(&diff["changes"], &["key", "change"]),
        ["a reencrypted", "b changed"]
    );
    let leak = repo
        .run(&["leak", "--key", &private_key(OLD), "--format=json"])
        .json();
    assert_eq!(
        rows(&leak["secrets"], &["key", "status"]),
        ["a in_use", "b changed"]
    );
}

#[test]
fn a_recipients_values_are_listed_with_or_without_a_secret_key() {
    let gpg = WithGpg::new();
    let repo = &gpg.0;
    let kept = format!("kept: {}\n", gpg.token("bob", "three"));
    let never = format!("never: {}\n", gpg.token("ann", "five"));
    let gone = format!("gone: {}\n", gpg.token("bob", "four"));
    let before = gpg.file("bob", ["one", "two"]);
    repo.commit_files(&[(FILE, &format!("{before}{kept}{gone}{never}"))]);
    let after = gpg.file("ann", ["one", "changed"]);
    repo.commit_files(&[(FILE, &format!("{after}{kept}{never}"))]);
    let statuses = || {
        let output = repo.run(&["leak", "--recipient=bob@example.com", "--format=json"]);
        rows(&output.exits(1).json()["secrets"], &["key", "status"])
    };
    assert_eq!(
        statuses(),
        ["a in_use", "kept in_use", "b changed", "gone removed"]
    );

    // What Bob read is now unknown, so a new ciphertext proves nothing.
    let unknown = ["kept in_use", "a unknown", "b unknown", "gone unknown"];
    gpg.forget("bob");
    assert_eq!(statuses(), unknown);
    gpg.forget("ann");
    assert_eq!(statuses(), unknown);
    repo.run(&["leak", "--recipient=nobody"])
        .exits(2)
        .says("no key for nobody");
}

#[test]
fn a_hidden_recipient_could_be_anyone() {
    let gpg = WithGpg::new();
    let repo = &gpg.0;
    repo.commit_files(&[(FILE, &gpg.file("ann", ["one", "two"]))]);
    repo.run(&["leak", "--recipient=bob"])
        .ok()
        .prints("opens nothing");

    let mut encrypt = repo.command("gpg");
    encrypt.args([
        "--batch",
        "--disable-dirmngr",
        "--encrypt",
        "--hidden-recipient=bob",
    ]);
    let message = openssl::base64::encode_block(&encrypt.feed("one").ok().stdout_bytes);
    repo.commit_files(&[(FILE, &format!("a: ENC[GPG,{message}]\n"))]);
    repo.run(&["leak", "--recipient=bob"]).exits(2).says(FILE);
}
