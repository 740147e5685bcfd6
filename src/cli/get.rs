//! `eyaml get`.

use std::path::PathBuf;

use anyhow::Context;

use super::{App, Outcome};
use crate::base::limits;
use crate::base::source::Source;
use crate::base::value::Value;
use crate::edit;
use crate::sys::fs;
use crate::yaml::{self, KeyPath};

/// Print one value's exact bytes, or a file as valid YAML or JSON
///
/// Values are decrypted as Puppet decrypts them, but %{...} is not interpolated.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml get data/common.eyaml db::password
  eyaml get data/common.eyaml tls::key > tls.key
  eyaml get data/common.eyaml --format json")]
pub(super) struct Args {
    /// The data file
    file: PathBuf,
    /// A dotted key path, such as db::users.admin.password
    key: Option<KeyPath>,
    /// Print even a single value in this form [default: yaml for a list or hash]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let source = Source::new(
        &args.file,
        fs::read_named(&args.file, limits::FILE_BYTES)?
            .expose()
            .to_vec(),
    );
    let keyring = app.keys.keyring(Some(&args.file));
    let value = edit::get(&source, args.key.as_ref(), &keyring, &*app.ui)?;
    let is_bare = args.key.is_some() && args.format.is_none();
    match (&value, value.scalar_text(), args.format) {
        (Value::Binary(bytes), ..) if is_bare => app.ui.output(bytes.expose())?,
        (_, Some(text), _) if is_bare => app.ui.output(text.as_bytes())?,
        (.., Some(Format::Json)) => {
            app.ui.output_json(&value.expose_json().with_context(|| {
                format!(
                    "{} holds a value that JSON cannot, such as bytes that are not UTF-8\n\
                     help: use --format yaml, or ask for one key",
                    args.file.display()
                )
            })?)?
        }
        _ => app.ui.output(yaml::emit(&value).expose())?,
    }
    Ok(Outcome::Done)
}
