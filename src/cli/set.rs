//! `eyaml set`.

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::encrypt::EncodingArgs;
use super::input::Sources;
use super::prompt::{self, Echo};
use super::{App, Outcome};
use crate::base::console::Console;
use crate::base::secret::Plaintext;
use crate::edit::{Assignment, Stored};
use crate::yaml::KeyPath;

/// Add or replace one secret; needs only the public key
///
/// The key is found through hiera.yaml or in keys/ at the repository's root. Every other byte of
/// the file stays, and Puppet delivers exactly the bytes that you give, last newline included.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml set data/common.eyaml db::password
  eyaml set data/common.eyaml db::users.admin.password --generate
  eyaml set data/common.eyaml tls::key -f tls.key
  eyaml set data/common.eyaml krb5::keytab -f host.keytab --base64")]
pub(super) struct Args {
    /// The data file, which need not exist yet
    #[arg(id = "data_file", value_name = "FILE")]
    file: PathBuf,
    /// A dotted key path, such as db::users.admin.password
    key: KeyPath,
    /// Ask for the value, twice and without echo [the default]
    #[arg(short, long, group = "source")]
    password: bool,
    #[command(flatten)]
    sources: Sources,
    /// Make a random password of letters and digits [default length: 32]
    #[arg(
        long,
        value_name = "LENGTH",
        group = "source",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "32",
        value_parser = clap::value_parser!(u32).range(1..=1_000_000)
    )]
    generate: Option<u32>,
    #[command(flatten)]
    encoding: EncodingArgs,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    // The private key is a bonus here, and a question about it could eat the secret on stdin.
    app.keys.store().never_ask();
    let keyring = app.keys.keyring(Some(&args.file));
    let method = app.keys.options().method.clone();
    let assignment = Assignment::new(&args.file, &args.key, method, &keyring, &*app.ui)?;
    app.keys.warn_if_unread(&args.file, &*app.ui);

    let input = args.sources.given();
    let secret = match (&input, args.generate) {
        (Some(input), _) => input.read()?.unwrap_or_default(),
        (None, Some(length)) => generate(length as usize)?,
        (None, None) => ask_twice(&args.key)?,
    };
    if secret.expose().is_empty() {
        app.ui.warn("the secret is empty");
    } else if looks_echoed(&secret) {
        app.ui.note(
            "note: the secret ends in a newline, which Puppet will deliver; `printf %s` adds none",
        );
    }
    let (key, file) = (&args.key, args.file.display());
    app.ui.note(
        &match assignment.store(&args.encoding.apply(secret, app))? {
            Stored::Added => format!("Added {key} to {file}"),
            Stored::Replaced => format!("Replaced {key} in {file}"),
            Stored::Unchanged => format!("{key} in {file} has this value already; nothing changed"),
        },
    );
    input.inspect(|input| input.mention_shell_history(app));
    Ok(Outcome::Done)
}

/// One short line with its newline, as `echo` gives.
fn looks_echoed(secret: &Plaintext) -> bool {
    let line = secret.expose().strip_suffix(b"\n");
    line.is_some_and(|line| line.len() < 200 && !line.contains(&b'\n'))
}

fn ask_twice(key: &KeyPath) -> anyhow::Result<Plaintext> {
    const NO_ANSWER: &str = "no answer was given, so nothing changed\n\
                             help: pass --stdin to read the secret from a pipe";
    let question = format!(
        "Enter password for {}: ",
        crate::base::printable::printable(&key.to_string())
    );
    let first = prompt::secret(&question, Echo::Nothing)?.context(NO_ANSWER)?;
    if first.expose().is_empty() {
        bail!("nothing was typed, so nothing changed\nhelp: pass -s '' to store an empty secret");
    }
    if first != prompt::secret("Enter password again: ", Echo::Nothing)?.context(NO_ANSWER)? {
        bail!("the two answers do not match, so nothing changed");
    }
    Ok(first)
}

/// Letters and digits survive every shell, URL and config format.
fn generate(length: usize) -> anyhow::Result<Plaintext> {
    let (mut password, mut random) = (Plaintext::default(), zeroize::Zeroizing::new([0; 256]));
    while password.expose().len() < length {
        openssl::rand::rand_priv_bytes(&mut *random)?;
        // Dropping the other bytes, and not folding them in, keeps every character equally likely.
        for byte in random.iter().filter(|byte| byte.is_ascii_alphanumeric()) {
            password.push(&[*byte]);
        }
    }
    password.truncate(length);
    Ok(password)
}
