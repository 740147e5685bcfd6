//! `eyaml cp`.

use std::path::PathBuf;

use super::{App, Outcome};
use crate::base::console::{Console, count};
use crate::edit::{self, Transfer};
use crate::yaml::KeyPath;

/// Copy a value, or a whole hash, to another file or key
///
/// Puppet delivers the same bytes from the copy. No private key is needed while both files are
/// for one key; otherwise each secret is encrypted anew for the file that it goes to.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml cp data/staging.eyaml db::password data/production.eyaml
  eyaml cp data/common.eyaml db::users data/common.eyaml replica::users")]
pub(super) struct Args {
    #[command(flatten)]
    places: Places,
}

/// What `cp` and `mv` share.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Places {
    /// The data file that has the value
    file: PathBuf,
    /// A dotted key path, such as db::users.admin.password
    key: KeyPath,
    /// The file that it goes to, which need not exist yet
    to_file: PathBuf,
    /// Its key path there [default: KEY]
    to_key: Option<KeyPath>,
    /// Replace a value that is there already, or move one to a file that no level reads
    #[arg(long)]
    force: bool,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    transfer(&args.places, false, app)
}

pub(super) fn transfer(
    places: &Places,
    removes_original: bool,
    app: &App,
) -> anyhow::Result<Outcome> {
    let Places {
        file, key, to_file, ..
    } = places;
    let to_key = places.to_key.as_ref().unwrap_or(key);
    edit::check_order(file, key, &app.projects)?;
    let transfer = Transfer {
        from: (file, key),
        to: (to_file, to_key),
        removes_original,
        is_forced: places.force,
        keys: &app.keys,
        console: &*app.ui,
    };
    let resealed = transfer.run()?;
    let verb = if removes_original { "Moved" } else { "Copied" };
    let mut message = format!("{verb} {key} to {}", to_file.display());
    if to_key != key {
        message += &format!(" as {to_key}");
    }
    if resealed > 0 {
        message += &format!("; {} encrypted anew", count(resealed, "value"));
    }
    app.ui.note(&message);
    Ok(Outcome::Done)
}
