//! `eyaml edit`.

use std::path::{Path, PathBuf};

use super::{App, Outcome, prompt};
use crate::base::console::{Console, count};
use crate::base::secret::Plaintext;
use crate::edit::{Edited, Opened, Session};
use crate::keys::failures::Failures;
use crate::keys::keyring::Keyring;
use crate::sys::fs;
use crate::token;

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
    let keyring = app.keys.keyring(Some(&args.file));
    let offer_again = |failures: &Failures, is_stuck: bool| {
        app.ui.error(&failures.to_string());
        // A scripted editor with `yes` on stdin would go round for ever.
        (prompt::is_interactive() || !is_stuck)
            && prompt::confirm("Nothing was saved. Edit it again?", true).unwrap_or(false)
    };
    let session = Session {
        file: &args.file,
        keyring: &keyring,
        console: &*app.ui,
        decrypt: !args.no_decrypt,
        preamble: args.preamble || !(args.no_preamble || app.config.flag("no_preamble")),
        resume: args
            .resume
            .as_deref()
            .map(|kept| recover(kept, &keyring, app))
            .transpose()?,
        offer_again: &offer_again,
    };
    match session.run()? {
        Edited::Unchanged => app.ui.note("No changes detected, exiting"),
        Edited::Saved(encrypted) => {
            if encrypted > 0 {
                app.keys.warn_if_unread(&args.file, &*app.ui);
            }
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

fn recover(kept: &Path, keyring: &Keyring, app: &App) -> anyhow::Result<Plaintext> {
    let source = fs::read(kept)?;
    let opened = Opened::new(&source, keyring, |_| true);
    opened.require_all(&*app.ui)?;
    // Decrypting any other file here would put its secrets in the buffer with no markers.
    let first = token::scan(source.bytes()).tokens.into_iter().next();
    let is_one_token =
        first.is_some_and(|only| source.slice(only.span) == source.bytes().trim_ascii());
    Ok(if is_one_token {
        opened.as_plain_text()
    } else {
        opened.as_markers(&*app.ui)
    })
}
