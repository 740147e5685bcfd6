//! `eyaml encrypt`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::input::{Input, Sources};
use super::prompt::{self, Echo};
use super::{App, Outcome};
use crate::base::console::Console;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::edit::{self, Encoding};
use crate::token::{self, Ciphertext, Method};

/// Encrypt a value and print it, ready to paste
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml encrypt -p -o string -l db::password
  eyaml encrypt -f tls.key -o block -l tls::key
  eyaml encrypt -e draft.yaml > common.eyaml")]
pub(super) struct Args {
    /// Ask for the value
    #[arg(short, long, group = "source")]
    password: bool,
    #[arg(long, hide = true, overrides_with = "password")]
    no_password: bool,
    #[command(flatten)]
    sources: Sources,
    /// Print a data file with each DEC::PKCS7[...]! encrypted
    #[arg(short, long, value_name = "FILE", group = "source", conflicts_with_all = ["literal", "base64"])]
    eyaml: Option<PathBuf>,
    /// examples, block or string [default: examples]
    #[arg(short, long, value_name = "FORM")]
    output: Option<String>,
    /// Put this key before the value
    #[arg(short, long, value_name = "KEY")]
    label: Option<OsString>,
    #[command(flatten)]
    encoding: EncodingArgs,
}

/// Shared with `set`.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct EncodingArgs {
    /// Escape %{...}, so that Puppet does not interpolate it
    #[arg(long)]
    literal: bool,
    /// Store the value in base64, as Puppet needs for bytes that are not UTF-8
    #[arg(long)]
    base64: bool,
}

impl EncodingArgs {
    /// The secret as it will be stored. Warns where Puppet would alter it.
    pub(super) fn apply(&self, secret: Plaintext, app: &App) -> Plaintext {
        let encoding = match self {
            Self { base64: true, .. } => Encoding::Base64,
            Self { literal: true, .. } => Encoding::Literal,
            _ => Encoding::AsGiven,
        };
        let stored = encoding.apply(secret);
        if let Some(pitfall) = edit::pitfall(&stored) {
            app.ui.warn(&pitfall.to_string());
        }
        stored
    }
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let given = args.sources.given().or(args.eyaml.map(Input::Eyaml));
    let input = match given.or(args.password.then_some(Input::Prompt)) {
        Some(input) => input,
        None => Input::from_config(&app.config, "-p, -s, -f, -e or --stdin")?,
    };
    let form = args.output.or_else(|| app.config.text("output"));
    let form = form.as_deref().unwrap_or("examples");

    if !["examples", "block", "string"].contains(&form) {
        app.ui
            .warn("the output form is not examples, block or string, so the bare token is printed");
    }

    if let Input::Eyaml(path) = &input {
        let draft = Source::new(path, input.read()?.unwrap_or_default().expose().to_vec());
        let mut text = edit::encrypt_markers(&draft, &app.keys.keyring(Some(path)), &*app.ui)?;
        app.keys.warn_if_unread(path, &*app.ui);
        if form != "string" && !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        app.ui.output(text)?;
        return Ok(Outcome::Done);
    }

    // hiera-eyaml-gpg looks for the recipients beside the file that is being encrypted.
    let is_gpg = app.keys.options().method == Some(Method::Gpg);
    let beside_input = input
        .path()
        .filter(|_| is_gpg)
        .map(|path| app.keys.keyring(Some(path)));
    let keyring = beside_input
        .filter(|keyring| keyring.recipients().is_ok())
        .unwrap_or_else(|| app.keys.keyring(None));
    let method = keyring.method();
    keyring.check_can_seal(method)?;
    let secret = input.read()?.map_or_else(|| ask(app), Ok)?;
    let ciphertext = keyring.seal(method, &args.encoding.apply(secret, app))?;
    let label = args.label.map(OsString::into_vec);
    let label = label.or_else(|| app.config.text("label").map(String::into_bytes));
    app.ui.output(render(&ciphertext, form, label.as_deref()))?;
    input.mention_shell_history(app);
    Ok(Outcome::Done)
}

/// hiera-eyaml trims what is typed, and takes no answer for an empty one.
fn ask(app: &App) -> anyhow::Result<Plaintext> {
    let typed = prompt::secret("Enter password: ", Echo::Stars)?.unwrap_or_default();
    let trimmed = typed.expose().trim_ascii();
    if trimmed.is_empty() {
        app.ui.warn("the password is empty");
    } else if trimmed != typed.expose() {
        app.ui.warn(
            "spaces round the password were dropped\nhelp: --stdin and `eyaml set` keep them",
        );
    }
    Ok(trimmed.into())
}

fn render(ciphertext: &Ciphertext, form: &str, label: Option<&[u8]>) -> Vec<u8> {
    let line = ciphertext.to_string().into_bytes();
    let block = || [b"  ", &token::wrap(ciphertext, b"\n  ")[..], b"\n"].concat();
    match (form, label) {
        ("string", None) => line,
        ("string", Some(label)) => [label, b": ", &line].concat(),
        ("block", None) => block(),
        ("block", Some(label)) => [label, b": >\n", &block()].concat(),
        ("examples", _) => {
            let (first, second) = (label.unwrap_or(b"string"), label.unwrap_or(b"block"));
            [
                first,
                b": ",
                &line,
                b"\n\nOR\n\n",
                second,
                b": >\n",
                &block(),
            ]
            .concat()
        }
        _ => [&line[..], b"\n"].concat(),
    }
}
