//! `eyaml version`.

use super::{App, Outcome};
use crate::base::console::Console;

/// Editor plugins read hiera-eyaml's version lines to learn which flags they may use.
pub(super) const COMPATIBLE_WITH: &str = "5.0.1";

/// Show the version
#[derive(clap::Args)]
#[command(after_help = "Example:\n  eyaml version")]
pub(super) struct Args {}

pub(super) fn run(Args {}: Args, app: &App) -> anyhow::Result<Outcome> {
    app.ui
        .note(&format!("hiera-eyaml (core): {COMPATIBLE_WITH}"));
    let (own, openssl) = (env!("CARGO_PKG_VERSION"), openssl::version::version());
    app.ui
        .note(&format!("provided by eyaml {own}, with {openssl}"));
    Ok(Outcome::Done)
}
