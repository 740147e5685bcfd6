//! `eyaml mv`.

use super::cp::{self, Places};
use super::{App, Outcome};

/// Move a value, or a whole hash, to another file or key
///
/// As `cp`, and then the original is removed. A run that is killed may leave two copies, but
/// never none.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml mv data/common.eyaml db::password data/roles/db.eyaml
  eyaml mv data/common.eyaml db::pass data/common.eyaml db::password")]
pub(super) struct Args {
    #[command(flatten)]
    places: Places,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    cp::transfer(&args.places, true, app)
}
