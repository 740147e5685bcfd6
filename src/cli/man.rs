//! `eyaml man`.

use std::path::PathBuf;

use anyhow::Context;
use clap_mangen::Man;

use super::{App, Outcome, argv};

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  eyaml man | man -l -\n  eyaml man --out-dir /usr/local/share/man/man1"
)]
pub(super) struct Args {
    /// Write eyaml.1 and a page for each command into this folder
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let own_version = |command: clap::Command| command.version(env!("CARGO_PKG_VERSION"));
    let root = argv::definition()
        .mut_subcommands(own_version)
        .disable_help_subcommand(true);
    if let Some(folder) = args.out_dir {
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(root, &folder))
            .with_context(|| format!("cannot write in {}", folder.display()))?;
    } else {
        let mut page = Vec::new();
        Man::new(root).render(&mut page)?;
        app.ui.output(page)?;
    }
    Ok(Outcome::Done)
}
