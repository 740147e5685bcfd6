//! `eyaml get`.

use std::path::PathBuf;

use super::{App, Outcome};
use crate::base::diagnostic::Diagnostic;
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
    if let Some(key) = &args.key {
        edit::check_order(&args.file, key, &app.projects)?;
    }
    let source = Source::new(
        &args.file,
        fs::read_named(&args.file, limits::FILE_BYTES)
            .map_err(Diagnostic::from)?
            .expose()
            .to_vec(),
    );
    let keys = app.keys.for_file(&args.file);
    let value = edit::get(&source, args.key.as_ref(), &keys, &*app.ui)?;
    let is_bare = args.key.is_some() && args.format.is_none();
    match (&value, value.scalar_text(), args.format) {
        (Value::Binary(bytes), ..) if is_bare => app.ui.output(bytes.expose())?,
        (_, Some(text), _) if is_bare => app.ui.output(text.as_bytes())?,
        (.., Some(Format::Json)) => {
            let json = value.expose_json().ok_or_else(|| {
                let file = args.file.display();
                Diagnostic::new(format!(
                    "{file} holds a value that JSON cannot, such as bytes that are not UTF-8"
                ))
                .help("use --format yaml, or ask for one key")
            })?;
            app.ui.output_json(&json)?
        }
        _ => app.ui.output(yaml::emit(&value).expose())?,
    }
    Ok(Outcome::Done)
}
