//! `eyaml init`.

use std::path::PathBuf;

use super::{App, Outcome, usage};
use crate::base::diagnostic::Diagnostic;
use crate::keys::Init;

/// Give a repository its first key pair and encrypted levels
///
/// The levels are chosen by the node's certificate, so no fact can reach another node's secrets.
/// The public key goes into keys/, to be committed. It prints what to do on the servers, and
/// changes nothing in a repository that has an encrypted level.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml init
  eyaml init --key-dir /media/vault/puppet --server-dir /etc/eyaml/2026")]
pub(super) struct Args {
    /// Folder for the private key [default: a new one under ~/.eyaml/keys]
    #[arg(long, value_name = "DIR")]
    key_dir: Option<PathBuf>,
    /// Folder that will hold the pair on the servers
    #[arg(
        long,
        value_name = "DIR",
        default_value = "/etc/puppetlabs/puppet/eyaml"
    )]
    server_dir: String,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    if !args.server_dir.starts_with('/') || args.server_dir.contains("%{") {
        let error =
            Diagnostic::new("--server-dir must be an absolute path, with no variable in it");
        return Err(usage(error));
    }
    let init = Init {
        key_dir: args.key_dir.as_deref(),
        server_dir: args.server_dir.trim_end_matches('/'),
        recipe: app.options.recipe(&app.config)?,
        keys: &app.keys,
    };
    app.ui.output(init.run()?)?;
    Ok(Outcome::Done)
}
