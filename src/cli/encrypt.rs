//! `eyaml encrypt`.

use std::ffi::OsString;
use std::path::PathBuf;

use super::input::{Input, Sources};
use super::prompt::{self, Echo};
use super::{App, Outcome};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::edit::{self, Encoding};
use crate::token::{self, Ciphertext, Tag};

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
        self.encode(secret, &*app.ui)
    }

    fn encode(&self, secret: Plaintext, console: &dyn Console) -> Plaintext {
        let encoding = match self {
            Self { base64: true, .. } => Encoding::Base64,
            Self { literal: true, .. } => Encoding::Literal,
            _ => Encoding::AsGiven,
        };
        let stored = encoding.apply(secret);
        if let Some(pitfall) = edit::pitfall(&stored) {
            console.warn_of(&pitfall);
        }
        stored
    }
}

/// Turns warnings about a value into advice, which only a terminal gets. An editor that filters
/// its buffer through `encrypt` or `decrypt` would paste them in.
pub(super) struct Advising<'a>(pub(super) &'a dyn Console);

impl Console for Advising<'_> {
    fn warn_of(&self, warning: &Diagnostic) {
        self.0.advise(warning);
    }

    fn warn_of_all(&self, warnings: &Diagnostics) {
        for cause in warnings.causes(Diagnostics::PLACES_SHOWN) {
            self.0.advise(
                &warnings
                    .help()
                    .fold(Diagnostic::new(cause), Diagnostic::help),
            );
        }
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

    let advising = Advising(&*app.ui);
    if !["examples", "block", "string"].contains(&form) {
        advising
            .warn("the output form is not examples, block or string, so the bare token is printed");
    }

    if let Input::Eyaml(path) = &input {
        let draft = Source::new(path, input.read()?.unwrap_or_default().expose().to_vec());
        let keys = app.keys.for_file(path).obeying_config();
        let mut text = edit::encrypt_markers(&draft, &keys, &advising)?;
        if let Some(problem) = keys.why_puppet_cannot_open(keys.default_method()) {
            advising.warn_of(&problem);
        }
        if form != "string" && !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        app.ui.output(text)?;
        return Ok(Outcome::Done);
    }

    // hiera-eyaml-gpg looks for the recipients beside the file that is being encrypted.
    let is_gpg = app
        .options
        .method(&app.config)
        .is_some_and(|it| it.value == Tag::Gpg);
    let keys = (input.path().filter(|_| is_gpg))
        .map(|path| app.keys.for_file(path).obeying_config())
        .filter(|keys| keys.recipients().is_ok())
        .unwrap_or_else(|| app.keys.for_value().obeying_config());
    let method = keys.default_method();
    keys.check_can_seal(method).map_err(Diagnostic::from)?;
    let secret = input.read()?.map_or_else(|| ask(&advising), Ok)?;
    let secret = args.encoding.encode(secret, &advising);
    if let Some(slip) = slip(secret.expose(), form) {
        advising.warn_of(&slip);
    }
    let ciphertext = keys.seal(method, &secret).map_err(Diagnostic::from)?;
    let label = args.label.map(OsString::into_encoded_bytes);
    let label = label.or_else(|| app.config.text("label").map(String::into_bytes));
    app.ui.output(render(&ciphertext, form, label.as_deref()))?;
    input.mention_shell_history(app);
    Ok(Outcome::Done)
}

/// hiera-eyaml trims what is typed, and takes no answer for an empty one.
fn ask(console: &dyn Console) -> anyhow::Result<Plaintext> {
    let typed = prompt::secret("Enter password: ", Echo::Stars)?.unwrap_or_default();
    let trimmed = typed.expose().trim_ascii();
    if trimmed != typed.expose() {
        let warning = Diagnostic::new("spaces round the password were dropped");
        console.warn_of(&warning.help("--stdin and `eyaml set` keep them"));
    }
    Ok(trimmed.into())
}

/// A sign that Puppet will not deliver what the user had in mind.
fn slip(secret: &[u8], form: &str) -> Option<Diagnostic> {
    if secret.is_empty() {
        Some(Diagnostic::new("the secret is empty"))
    } else if form != "block" && matches!(secret.last(), Some(b'\n' | b'\r')) {
        let message = "the secret ends in a newline, which Puppet drops from a one-line value";
        Some(Diagnostic::new(message).help("to keep it, use `-o block` or `eyaml set`"))
    } else {
        None
    }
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
