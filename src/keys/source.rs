//! Where a key is read from.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::base::{lenient_base64, limits};
use crate::sys::{fs, process};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum KeySource {
    File(PathBuf),
    /// The name of an environment variable that holds the key.
    Variable(String),
    Base64Variable(String),
    /// A shell command that prints a private key, such as `pass show puppet/eyaml`.
    Command(String),
}

impl KeySource {
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            _ => None,
        }
    }

    /// The option that names a source of this kind.
    pub(crate) fn option(&self, half: Half) -> String {
        match self {
            Self::File(_) => half.option().into(),
            Self::Variable(_) => format!("pkcs7_{half}_key_env_var"),
            Self::Base64Variable(_) => format!("pkcs7_b64_{half}_key_env_var"),
            Self::Command(_) => format!("pkcs7_{half}_key_command"),
        }
    }

    /// Whether it is a file that does not exist, or a variable that is not set.
    pub(crate) fn is_absent(&self) -> bool {
        match self {
            Self::File(path) => !path.exists(),
            Self::Variable(name) | Self::Base64Variable(name) => variable(name).is_err(),
            Self::Command(_) => false,
        }
    }

    /// A slip such as `--pkcs7-private-key-env-var "$KEY"` must not print the key.
    pub(crate) fn is_pasted_key(&self) -> bool {
        let name = match self {
            Self::File(path) => path.to_string_lossy(),
            Self::Variable(name) | Self::Base64Variable(name) => name.into(),
            // A command may well mention a PEM header, as in `sed -n '/-----BEGIN/,$p'`.
            Self::Command(text) if text.len() <= 400 => return text.starts_with("-----"),
            Self::Command(text) => text.into(),
        };
        name.contains("-----") || name.len() > 400 && !name.contains(['.', ' '])
    }

    pub(super) fn read(&self) -> Result<Plaintext, Diagnostic> {
        match self {
            Self::File(_) | Self::Command(_) if self.is_pasted_key() => {
                Err(Diagnostic::new("that is the key itself")
                    .help("give the path of a file that holds it"))
            }
            Self::File(path) => Ok(fs::read_named(path, limits::KEY_FILE_BYTES)?),
            Self::Variable(name) => variable(name),
            Self::Base64Variable(name) => {
                Ok(lenient_base64::decode(variable(name)?.expose().iter().copied()).into())
            }
            Self::Command(command) => output_of(command),
        }
    }
}

fn variable(name: &str) -> Result<Plaintext, Diagnostic> {
    let is_valid = !name.is_empty() && !name.contains(['=', '\0']);
    match is_valid.then(|| std::env::var_os(name)).flatten() {
        Some(value) => Ok(value.into_encoded_bytes().into()),
        None => {
            Err(Diagnostic::new("it is not set")
                .help("export it, or drop the option that names it"))
        }
    }
}

/// The command gets no stdin, which may carry our data. It can prompt through the terminal.
fn output_of(command: &str) -> Result<Plaintext, Diagnostic> {
    let failed = |cause| Diagnostic::new(format!("cannot run it: {cause}"));
    let mut child = Command::new(process::SHELL)
        .args(["-c", command])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let read = |stdout| fs::read_all(stdout, Path::new("its output"), limits::KEY_FILE_BYTES);
    let output = child.stdout.take().map(read).transpose();
    let status = child.wait().map_err(failed)?;
    let output = output?.unwrap_or_default();
    if !status.success() {
        return Err(Diagnostic::new(format!("it failed ({status})"))
            .help("check that the command prints the key when you run it yourself"));
    }
    Ok(output)
}

impl fmt::Display for KeySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // The command's text may hold a token for the password manager.
            Self::Command(_) => f.write_str("(from the key command)"),
            _ if self.is_pasted_key() => {
                f.write_str("(not shown: it looks like a key, not a name)")
            }
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Variable(name) | Self::Base64Variable(name) => write!(f, "${name}"),
        }
    }
}

/// One half of a key pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Half {
    Private,
    Public,
}

impl Half {
    pub(crate) const BOTH: [Self; 2] = [Self::Private, Self::Public];

    /// hiera-eyaml's name for the file.
    pub(crate) fn file_name(self) -> &'static str {
        match self {
            Self::Private => "private_key.pkcs7.pem",
            Self::Public => "public_key.pkcs7.pem",
        }
    }

    /// Where hiera-eyaml looks when nothing names a key.
    pub(crate) fn default_path(self) -> PathBuf {
        Path::new("./keys").join(self.file_name())
    }

    /// Its file, going by the other half's: `a/public.pem` for `a/private.pem`.
    pub(super) fn beside(self, other_half: &Path) -> Option<PathBuf> {
        let other = if self == Self::Public {
            Self::Private
        } else {
            Self::Public
        };
        let name = other_half.file_name()?.to_str()?;
        let own = name.replace(&other.to_string(), &self.to_string());
        (own != name).then(|| other_half.with_file_name(own))
    }

    /// The option that gives its path, in config files and in hiera.yaml.
    pub(crate) fn option(self) -> &'static str {
        match self {
            Self::Private => "pkcs7_private_key",
            Self::Public => "pkcs7_public_key",
        }
    }
}

impl fmt::Display for Half {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Private => "private",
            Self::Public => "public",
        })
    }
}
