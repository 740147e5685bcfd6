//! `eyaml edit`.

use std::path::PathBuf;

use super::{App, Outcome};
use crate::base::console::{Console, count};
use crate::edit::{Edited, KeptWork, Session};

/// Edit a file in $EDITOR, with its secrets decrypted
///
/// Values that you don't touch keep their ciphertext. With only the public key you can add and
/// replace secrets, and the rest stay encrypted.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml edit data/common.eyaml
  EDITOR='code --wait' eyaml edit data/common.eyaml")]
pub(super) struct Args {
    /// The data file, which need not exist yet
    file: PathBuf,
    /// Leave out the lines of advice at the top
    #[arg(long)]
    no_preamble: bool,
    #[arg(long, hide = true, overrides_with = "no_preamble")]
    preamble: bool,
    /// Leave the existing values encrypted
    // hiera-eyaml takes `--decrypt` for the same thing.
    #[arg(short = 'd', long, alias = "decrypt")]
    no_decrypt: bool,
    /// Go on with work that an earlier edit could not save
    #[arg(long, value_name = "UNSAVED_FILE")]
    resume: Option<PathBuf>,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let recover = |kept| KeptWork::read(kept, &app.keys.for_file(&args.file), &*app.ui);
    let session = Session {
        file: &args.file,
        keys: &app.keys,
        console: &*app.ui,
        decrypt: !args.no_decrypt,
        preamble: args.preamble || !(args.no_preamble || app.config.flag("no_preamble")),
        resume: args.resume.as_deref().map(recover).transpose()?,
    };
    match session.run()? {
        Edited::Unchanged => app.ui.note("No changes detected, exiting"),
        Edited::Saved(encrypted) => {
            app.ui.note(&format!(
                "Saved {}; {} encrypted",
                args.file.display(),
                count(encrypted, "value")
            ));
            if let Some(kept) = &args.resume {
                app.ui
                    .note(&format!("{} is no longer needed", kept.display()));
            }
        }
    }
    Ok(Outcome::Done)
}
