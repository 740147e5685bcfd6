//! `eyaml unset`.

use std::path::PathBuf;

use super::{App, Outcome};
use crate::base::console::Console;
use crate::edit;
use crate::yaml::KeyPath;

/// Remove one key and its value; needs no key
#[derive(clap::Args)]
#[command(after_help = "Example:\n  eyaml unset data/common.eyaml db::password")]
pub(super) struct Args {
    /// The data file
    file: PathBuf,
    /// A dotted key path, such as db::users.admin.password
    key: KeyPath,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    edit::check_order(&args.file, &args.key, &app.projects)?;
    edit::unset(&args.file, &args.key, &*app.ui)?;
    app.ui.note(&format!(
        "Removed {} from {}",
        args.key,
        args.file.display()
    ));
    Ok(Outcome::Done)
}
