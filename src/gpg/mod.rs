//! `ENC[GPG,...]` through the `gpg` program, so that agents and smart cards keep working.

mod packets;
mod recipients;

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub(crate) use packets::{KeyId, addressees};
pub(crate) use recipients::{Comparison, RECIPIENTS_FILE, Recipients};

use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::sys::fs;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot run gpg: {0}\nhelp: install GnuPG, and put it on the PATH")]
    Unavailable(String),
    #[error("wrong key: gpg holds no secret key for it")]
    NoSecretKey,
    #[error("the ciphertext is damaged: it is not an OpenPGP message to a public key")]
    Malformed,
    #[error("gpg does not trust the key of {0}\nhelp: sign that key, or pass --gpg-always-trust")]
    Untrusted(String),
    #[error("gpg has no usable public key for {0}\nhelp: import it with `gpg --import`")]
    UnknownRecipient(String),
    #[error("gpg failed: {0}")]
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Gpg {
    pub(crate) home: Option<PathBuf>,
    pub(crate) always_trust: bool,
}

struct Run {
    succeeded: bool,
    output: Plaintext,
    /// Status lines mixed with messages.
    log: String,
}

impl Run {
    fn status(&self, keyword: &str) -> Option<&str> {
        let mut lines = self.log.lines();
        lines.find_map(|line| line.strip_prefix("[GNUPG:] ")?.strip_prefix(keyword))
    }

    fn failure(&self) -> Error {
        let mut messages = self
            .log
            .lines()
            .filter_map(|line| line.strip_prefix("gpg: "));
        Error::Failed(messages.next_back().unwrap_or("it gave no reason").into())
    }
}

impl Gpg {
    pub(crate) fn seal(&self, plaintext: &Plaintext, to: &Recipients) -> Result<Vec<u8>, Error> {
        // A gpg.conf must not add readers or change the format.
        let mut arguments = vec![
            "--no-armor",
            "--no-encrypt-to",
            "--no-throw-keyids",
            "--no-textmode",
        ];
        if self.always_trust {
            arguments.extend(["--trust-model", "always"]);
        }
        arguments.extend(to.names().flat_map(|name| ["--recipient", name]));
        arguments.push("--encrypt");
        let run = self.run(&arguments, plaintext.expose())?;
        if let Some((reason, name)) = run
            .status("INV_RECP ")
            .and_then(|rest| rest.split_once(' '))
        {
            const NOT_TRUSTED: &str = "10";
            return Err(if reason == NOT_TRUSTED {
                Error::Untrusted(name.into())
            } else {
                Error::UnknownRecipient(name.into())
            });
        }
        if !run.succeeded {
            return Err(run.failure());
        }
        Ok(run.output.expose().to_vec())
    }

    pub(crate) fn open(&self, message: &[u8]) -> Result<Plaintext, Error> {
        // gpg would also "decrypt" a message that was never encrypted.
        addressees(message).ok_or(Error::Malformed)?;
        let run = self.run(&["--skip-verify", "--output", "-", "--decrypt"], message)?;
        if run.succeeded && run.status("DECRYPTION_OKAY").is_some() {
            Ok(run.output)
        } else if run.status("NO_SECKEY").is_some() && run.status("DECRYPTION_KEY").is_none() {
            Err(Error::NoSecretKey)
        } else {
            Err(run.failure())
        }
    }

    /// The ids of every key and subkey that a recipient's name matches; empty if none does.
    pub(crate) fn key_ids(&self, name: &str) -> Result<BTreeSet<KeyId>, Error> {
        let run = self.run(&["--with-colons", "--list-keys", "--", name], b"")?;
        let listing = String::from_utf8_lossy(run.output.expose());
        let keys = listing
            .lines()
            .filter(|line| line.starts_with("pub:") || line.starts_with("sub:"));
        Ok(keys
            .filter_map(|line| line.split(':').nth(4)?.parse().ok())
            .collect())
    }

    /// A key's id, with its owner's name if gpg knows it.
    pub(crate) fn describe(&self, id: KeyId) -> String {
        let run = self.run(
            &["--with-colons", "--list-keys", "--", &id.to_string()],
            b"",
        );
        let listing = run
            .map(|run| String::from_utf8_lossy(run.output.expose()).into_owned())
            .unwrap_or_default();
        let owner = listing
            .lines()
            .find(|line| line.starts_with("uid:"))
            .and_then(|line| line.split(':').nth(9));
        owner.map_or(format!("the key {id}"), |owner| {
            format!("{owner} (key {id})")
        })
    }

    fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Run, Error> {
        let mut command = Command::new("gpg");
        if let Some(home) = &self.home {
            command.arg("--homedir").arg(home);
        }
        // Without the key servers' daemon, no name in a repository can cause a network request.
        let mut child = command
            .args(["--batch", "--status-fd", "2", "--disable-dirmngr"])
            .args(["--no-auto-key-locate", "--no-auto-key-retrieve"])
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|cause| Error::Unavailable(cause.to_string()))?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let mut log = Vec::new();
        let output = std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            scope.spawn(|| {
                stderr.map(|stderr| stderr.take(limits::KEY_FILE_BYTES).read_to_end(&mut log))
            });
            stdout.map(|stdout| fs::read_all(stdout, Path::new("its output"), limits::FILE_BYTES))
        });
        let failed = |cause: &dyn std::error::Error| Error::Failed(cause.to_string());
        let status = child.wait().map_err(|cause: io::Error| failed(&cause))?;
        Ok(Run {
            succeeded: status.success(),
            output: output
                .transpose()
                .map_err(|cause| failed(&cause))?
                .unwrap_or_default(),
            log: String::from_utf8_lossy(&log).into_owned(),
        })
    }
}
