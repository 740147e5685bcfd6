//! A scratch folder to run the program in, and the oracles to judge it by.

pub mod fixtures;
mod gpg;
mod oracle;
mod output;
mod snapshot;
mod terminal;
mod text;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use gpg::GpgHome;
pub use output::{Output, Run};
pub use text::{folded, mask, seeded, utf16};

pub const EYAML: &str = env!("CARGO_BIN_EXE_eyaml");
pub const PRIVATE: &str = "private_key.pkcs7.pem";
pub const PUBLIC: &str = "public_key.pkcs7.pem";

const ORACLES: [&str; 5] = ["ruby", "gpg", "chromium", "openssl", "jq"];

/// Keeps the quick suite free of programs that a new machine lacks.
fn require_oracle_suite() {
    assert_eq!(
        module_path!(),
        "oracle::support",
        "this test belongs in tests/oracle"
    );
}

/// A path in the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The private key of a pair in testkeys/.
pub fn private_key(pair: &str) -> String {
    project(&format!("testkeys/{pair}/{PRIVATE}"))
        .display()
        .to_string()
}

pub fn public_key(pair: &str) -> String {
    project(&format!("testkeys/{pair}/{PUBLIC}"))
        .display()
        .to_string()
}

/// A token for a pair in testkeys/, made by OpenSSL and not by the program under test.
pub fn token_for(pair: &str, plaintext: impl AsRef<[u8]>) -> String {
    use openssl::pkcs7::{Pkcs7, Pkcs7Flags};
    let certificate = openssl::x509::X509::from_pem(&fs::read(public_key(pair)).unwrap()).unwrap();
    let mut recipients = openssl::stack::Stack::new().unwrap();
    recipients.push(certificate).unwrap();
    let cipher = openssl::symm::Cipher::aes_256_cbc();
    let envelope =
        Pkcs7::encrypt(&recipients, plaintext.as_ref(), cipher, Pkcs7Flags::BINARY).unwrap();
    format!(
        "ENC[PKCS7,{}]",
        openssl::base64::encode_block(&envelope.to_der().unwrap())
    )
}

/// A token for the usual pair, `eyaml5`.
pub fn token(plaintext: impl AsRef<[u8]>) -> String {
    token_for("eyaml5", plaintext)
}

/// Waits for another process. The limit bounds only a failing test.
#[track_caller]
pub fn wait_for(condition: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        std::thread::yield_now();
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
}

/// Every command runs in `work/`, with its own home and temporary folder beside it.
pub struct Sandbox {
    _folder: tempfile::TempDir,
    base: PathBuf,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        for name in ["work", "home", "tmp"] {
            fs::create_dir(base.join(name)).unwrap();
        }
        Self {
            _folder: folder,
            base,
        }
    }

    /// With the `eyaml5` pair in ./keys.
    pub fn with_keys() -> Self {
        let sandbox = Self::new();
        sandbox.copy_keys("eyaml5", "keys");
        sandbox
    }

    pub fn copy_keys(&self, pair: &str, folder: &str) {
        self.write(
            &format!("{folder}/{PUBLIC}"),
            fs::read(public_key(pair)).unwrap(),
        );
        let private = self.write(
            &format!("{folder}/{PRIVATE}"),
            fs::read(private_key(pair)).unwrap(),
        );
        fs::set_permissions(private, fs::Permissions::from_mode(0o600)).unwrap();
    }

    /// The absolute form of a path under `work/`. `../name` is outside the repository.
    pub fn path(&self, path: &str) -> PathBuf {
        match path.strip_prefix("../") {
            Some(outside) => self.base.join(outside),
            None => self.base.join("work").join(path).components().collect(),
        }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A shell script. A child writes it: a file that this process held open while another
    /// test forked would be "busy" to run.
    pub fn script(&self, path: &str, body: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut write = self.command("sh");
        write
            .args(["-c", "cat > \"$0\" && chmod +x \"$0\""])
            .arg(&path);
        write.feed(format!("#!/bin/sh\n{body}\n")).ok();
        path
    }

    pub fn read(&self, path: &str) -> String {
        String::from_utf8(self.read_bytes(path)).unwrap()
    }

    pub fn read_bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Copies a folder's content into `work/`.
    pub fn copy_tree(&self, from: &Path) {
        self.command("cp")
            .arg("-R")
            .arg(from.join("."))
            .arg(".")
            .run()
            .ok();
    }

    /// Every regular file under a folder, with its content.
    pub fn snapshot(&self, folder: &str) -> std::collections::BTreeMap<PathBuf, Vec<u8>> {
        let entries = walkdir::WalkDir::new(self.path(folder))
            .into_iter()
            .map(Result::unwrap);
        let files = entries.filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap()))
            .collect()
    }

    /// Any program, with nothing of the developer's own settings. Our binary is first on the PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        if ORACLES.iter().any(|oracle| program.as_ref() == *oracle) {
            require_oracle_suite();
        }
        let ours = Path::new(EYAML).parent().unwrap().display();
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_clear()
            .env("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap()))
            .env("HOME", self.base.join("home"))
            .env("TMPDIR", self.base.join("tmp"))
            .env("LANG", "C.UTF-8")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "test");
            command.env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    /// The program under test, for when its environment or input must be set.
    pub fn eyaml(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(EYAML);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.eyaml(arguments).run()
    }

    /// `eyaml edit`, with a shell script as the editor.
    pub fn edit(&self, file: &str, editor: &str) -> Command {
        let mut command = self.eyaml(&["edit", file]);
        command.env("EDITOR", self.script("../editor", editor));
        command
    }

    /// The text with its tokens decrypted by the keys that the program finds.
    #[track_caller]
    pub fn decrypt(&self, text: &str) -> String {
        self.eyaml(&["decrypt", "--stdin"]).feed(text).ok().stdout()
    }

    /// Runs git, which must succeed, and returns its stdout.
    pub fn git(&self, arguments: &[&str]) -> String {
        self.command("git").args(arguments).run().ok().stdout()
    }
}
