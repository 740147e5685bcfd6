//! Runs the `gpg` program, and checks what it returns.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use super::packets::without_armor;
use super::{Comparison, Error, KeyId, Recipients, addressees};
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::sys::fs;

/// The options of gpg.conf that apply when we encrypt: where the keys are, and which to trust.
/// Others, such as `group`, `encrypt-to` and `output`, could add readers or lose the message.
const KEPT_OPTIONS: [&str; 9] = [
    "keyring",
    "primary-keyring",
    "no-default-keyring",
    "use-keyboxd",
    "trustdb-name",
    "trust-model",
    "always-trust",
    "trusted-key",
    "allow-weak-key-signatures",
];

/// Those that also apply when we decrypt: how to reach a secret key, and which old formats to
/// accept. Others, such as `logger-fd 1`, could mix text into the secret, or leave it empty.
const OPENING_OPTIONS: [&str; 16] = [
    "agent-program",
    "no-autostart",
    "pinentry-mode",
    "passphrase-file",
    "display",
    "ttyname",
    "ttytype",
    "default-key",
    "try-secret-key",
    "try-all-secrets",
    "skip-hidden-recipients",
    "lock-never",
    "no-permission-warning",
    "ignore-mdc-error",
    "allow-old-cipher-algos",
    "allow-weak-digest-algos",
];

// Fields of a record in a `--with-colons` listing.
const KEY_ID: usize = 4;
const USER_ID: usize = 9;
const STORAGE: usize = 14;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Gpg {
    pub(crate) home: Option<PathBuf>,
    pub(crate) always_trust: bool,
}

struct Run {
    /// None if a signal ended it.
    exit_code: Option<i32>,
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
        let kept = self.options(|name| KEPT_OPTIONS.contains(&name));
        let mut arguments = vec!["--no-options"];
        arguments.extend(kept.iter().map(String::as_str));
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
        if run.exit_code != Some(0) {
            return Err(run.failure());
        }
        let message = run.output.expose().to_vec();
        if !self.compare(&message, to).is_ok_and(|found| found.agrees()) {
            return Err(Error::Failed(
                "what it returned is not a message for just the listed recipients".into(),
            ));
        }
        Ok(message)
    }

    pub(super) fn open(&self, message: &[u8]) -> Result<Plaintext, Error> {
        // gpg would also "decrypt" a message that was never encrypted.
        let readers = addressees(message).ok_or(Error::Malformed)?;
        let packets = without_armor(message).ok_or(Error::Malformed)?;
        let kept =
            self.options(|name| KEPT_OPTIONS.contains(&name) || OPENING_OPTIONS.contains(&name));
        let mut arguments = vec!["--no-options"];
        arguments.extend(kept.iter().map(String::as_str));
        // As a flag, a passphrase would show in the list of processes. So it precedes the message.
        let mut input = Plaintext::default();
        if let Some(passphrase) = self.passphrase() {
            arguments.push("--passphrase-fd=0");
            input.push(passphrase.expose());
            input.push(b"\n");
        }
        input.push(&packets);
        arguments.extend(["--no-use-embedded-filename", "--max-output=0", "--output=-"]);
        arguments.extend(["--skip-verify", "--decrypt"]);
        let run = self.run(&arguments, input.expose())?;
        let said = |keyword| run.status(keyword).is_some();
        // For a hidden recipient gpg tries each secret key, and exits 2 if it tried a wrong one.
        let has_ended_well = run.exit_code == Some(0)
            || run.exit_code == Some(2) && readers.contains(&KeyId::HIDDEN);
        if has_ended_well
            && said("DECRYPTION_OKAY")
            && said("PLAINTEXT ")
            && !said("DECRYPTION_FAILED")
        {
            Ok(run.output)
        } else if said("NO_SECKEY") && !said("DECRYPTION_KEY") {
            Err(Error::NoSecretKey)
        } else {
            Err(run.failure())
        }
    }

    /// Compares who can open a message with who should, without decrypting it.
    pub(crate) fn compare(&self, message: &[u8], to: &Recipients) -> Result<Comparison, Error> {
        let actual = addressees(message).ok_or(Error::Malformed)?;
        let with_ids = |name: &str| Ok((name.to_owned(), self.key_ids(name)?));
        let wanted: Result<Vec<_>, Error> = to.names().map(with_ids).collect();
        Ok(Comparison::new(&actual, &wanted?))
    }

    /// The ids of every key and subkey that a recipient's name matches; empty if none does.
    pub(crate) fn key_ids(&self, name: &str) -> Result<BTreeSet<KeyId>, Error> {
        type HomeAndName = (Option<PathBuf>, String);
        static KNOWN: Mutex<BTreeMap<HomeAndName, BTreeSet<KeyId>>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let question = (self.home.clone(), name.to_owned());
        if let Some(ids) = known.get(&question) {
            return Ok(ids.clone());
        }
        let keys = self.list(&["--list-keys", "--", name], &["pub", "sub"])?;
        let ids = keys.iter().filter_map(|key| key.get(KEY_ID)?.parse().ok());
        Ok(known.entry(question).or_insert(ids.collect()).clone())
    }

    /// The ids of the keys and subkeys whose secret half gpg has, on disk or on a card.
    pub(crate) fn secret_key_ids(&self) -> BTreeSet<KeyId> {
        let keys = self
            .list(&["--list-secret-keys"], &["sec", "ssb"])
            .unwrap_or_default();
        // A `#` marks a stub, whose secret half is kept elsewhere.
        let held = keys
            .iter()
            .filter(|key| key.get(STORAGE).is_none_or(|it| it != "#"));
        held.filter_map(|key| key.get(KEY_ID)?.parse().ok())
            .collect()
    }

    /// A key's id, with its owner's name if gpg knows it.
    pub(crate) fn describe(&self, id: KeyId) -> String {
        let users = self.list(&["--list-keys", "--", &id.to_string()], &["uid"]);
        match users
            .unwrap_or_default()
            .first()
            .and_then(|user| user.get(USER_ID))
        {
            Some(owner) => format!("{owner} (key {id})"),
            None => format!("the key {id}"),
        }
    }

    /// The fields of a listing's records that are of some types.
    fn list(&self, arguments: &[&str], types: &[&str]) -> Result<Vec<Vec<String>>, Error> {
        let run = self.run(&[&["--with-colons"], arguments].concat(), b"")?;
        let listing = String::from_utf8_lossy(run.output.expose());
        let records = listing
            .lines()
            .map(|line| Vec::from_iter(line.split(':').map(String::from)));
        let is_wanted =
            |record: &Vec<String>| record.first().is_some_and(|it| types.contains(&&**it));
        Ok(records.filter(is_wanted).collect())
    }

    /// gpg prefers a file to a passphrase that is written out.
    fn passphrase(&self) -> Option<Plaintext> {
        let mut lines = self.conf_lines(|name| matches!(name, "passphrase" | "passphrase-file"));
        let has_a_file = lines.iter().any(|(name, _)| name == "passphrase-file");
        lines.pop().map(|(_, value)| value).filter(|_| !has_a_file)
    }

    /// Some options of gpg.conf, as flags.
    fn options(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let flag = |(name, value): (String, Plaintext)| match value.expose() {
            b"" => format!("--{name}"),
            value => format!("--{name}={}", String::from_utf8_lossy(value)),
        };
        self.conf_lines(is_wanted).into_iter().map(flag).collect()
    }

    /// The name and the value in each line of gpg.conf that sets a wanted option.
    fn conf_lines(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, Plaintext)> {
        let variable = std::env::var_os("GNUPGHOME").filter(|home| !home.is_empty());
        let home = self.home.clone().or(variable.map(PathBuf::from));
        let home = home.or_else(|| Some(std::env::home_dir()?.join(".gnupg")));
        let Some(Ok(conf)) = home.map(|home| fs::read(&home.join("gpg.conf"))) else {
            return Vec::new();
        };
        let split = |line: &[u8]| {
            let mut parts = line.trim_ascii().splitn(2, u8::is_ascii_whitespace);
            let name = str::from_utf8(parts.next()?).ok()?;
            let value = parts.next().unwrap_or_default().trim_ascii();
            // gpg drops one pair of quotes.
            let value = match value.strip_prefix(b"\"") {
                Some(quoted) => quoted.strip_suffix(b"\"").unwrap_or(quoted),
                None => value,
            };
            is_wanted(name).then(|| (name.to_owned(), value.into()))
        };
        let lines = conf.bytes().split(|&byte| byte == b'\n');
        lines.filter_map(split).collect()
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
            exit_code: status.code(),
            output: output
                .transpose()
                .map_err(|cause| failed(&cause))?
                .unwrap_or_default(),
            log: String::from_utf8_lossy(&log).into_owned(),
        })
    }
}
