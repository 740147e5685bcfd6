//! `eyaml decrypt`.

use std::path::PathBuf;

use super::encrypt::Advising;
use super::input::{Input, Sources};
use super::{App, Outcome, usage};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::edit::DecryptedFile;
use crate::token::Tag;

/// Print text or a file with its values decrypted
///
/// The output of -f is hiera-eyaml's, which is not always valid YAML; that of `eyaml get` is.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml decrypt -s 'ENC[PKCS7,...]'
  eyaml decrypt -e data/common.eyaml")]
pub(super) struct Args {
    #[command(flatten)]
    sources: Sources,
    /// Print a data file with each value as DEC::PKCS7[...]!
    #[arg(short, long, value_name = "FILE", group = "source")]
    eyaml: Option<PathBuf>,
    /// Leave the values of this method encrypted
    #[arg(long, value_name = "TAG")]
    skip_method: Vec<Tag>,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    const CHOICES: &str = "-s, -f, -e or --stdin";
    let input = match args.sources.given().or(args.eyaml.map(Input::Eyaml)) {
        Some(input) => input,
        None => Input::from_config(&app.config, CHOICES)?,
    };
    let Some(text) = input.read()? else {
        let error = Diagnostic::new("You must specify a source");
        return Err(usage(error.help(format!("give one of {CHOICES}"))));
    };
    let source = Source::new(input.name(), text.expose().to_vec());
    let keys = input
        .path()
        .map_or_else(|| app.keys.for_value(), |path| app.keys.for_file(path));
    let opened = DecryptedFile::new(&source, &keys.obeying_config(), |method| {
        !args.skip_method.contains(method)
    });
    let advising = Advising(&*app.ui);
    opened.require_all(&advising)?;
    if input.path().is_some() {
        opened.warn_if_not_yaml(&advising);
    }
    let shown = match input {
        Input::Eyaml(_) => opened.as_markers(&advising),
        _ => opened.as_plain_text(),
    };
    app.ui.output(shown.expose())?;
    Ok(Outcome::Done)
}
