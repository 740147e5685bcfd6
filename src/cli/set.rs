//! `eyaml set`.

use std::path::PathBuf;

use super::encrypt::EncodingArgs;
use super::input::{Input, Sources};
use super::prompt::{self, Echo};
use super::{App, Outcome};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::printable;
use crate::base::secret::Plaintext;
use crate::edit::{self, Assignment, Stored};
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
    /// Write the token on one line, or as a block of short lines [default: as the file does]
    #[arg(short, long, value_name = "FORM")]
    output: Option<Output>,
    /// Store even an empty input, or a secret that is itself an ENC[...] token
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    String,
    Block,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    edit::check_order(&args.file, &args.key, &app.projects)?;
    let assignment = Assignment {
        file: &args.file,
        key: &args.key,
        output: args.output.map(|output| match output {
            Output::String => edit::Output::String,
            Output::Block => edit::Output::Block,
        }),
        keys: &app.keys,
        console: &*app.ui,
    };
    let replaces = assignment.check()?;

    let input = args.sources.given();
    let secret = match (&input, args.generate) {
        (Some(input), _) => input.read().map_err(Diagnostic::from)?.unwrap_or_default(),
        (None, Some(length)) => generate(length as usize)?,
        (None, None) => ask_twice(&args.key)?,
    };
    if !args.force {
        let is_piped = matches!(input, Some(Input::Stdin | Input::File(_)));
        edit::check_secret(&secret, is_piped, replaces)?;
    }
    if secret.expose().is_empty() {
        app.ui.warn("the secret is empty");
    } else if secret.expose().trim_ascii().is_empty() {
        app.ui
            .warn("the secret is only white space, as from `echo` of an empty variable");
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

fn ask_twice(key: &KeyPath) -> Result<Plaintext, Diagnostic> {
    let ask = |question: &str| match prompt::secret(question, Echo::Nothing) {
        Ok(Some(answer)) => Ok(answer),
        Ok(None) => Err(Diagnostic::new("no answer was given, so nothing changed")
            .help("pass --stdin to read the secret from a pipe")),
        Err(error) => Err(Diagnostic::new(format!("{error}, so nothing changed"))
            .help("give a long secret in a file with -f FILE, or through a pipe with --stdin")),
    };
    let first = ask(&format!(
        "Enter password for {}: ",
        printable(&key.to_string())
    ))?;
    if first.expose().is_empty() {
        return Err(Diagnostic::new("nothing was typed, so nothing changed")
            .help("pass -s '' to store an empty secret"));
    }
    if first != ask("Enter password again: ")? {
        return Err(Diagnostic::new(
            "the two answers do not match, so nothing changed",
        ));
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
