//! `eyaml completions` and `eyaml man`.

use std::path::PathBuf;

use anyhow::Context;
use clap_mangen::Man;

use super::{App, Outcome, argv};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  eyaml completions bash > /etc/bash_completion.d/eyaml")]
pub(super) struct CompletionsArgs {
    shell: clap_complete::Shell,
}

pub(super) fn completions(args: CompletionsArgs, app: &App) -> anyhow::Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut argv::definition(), "eyaml", &mut script);
    app.ui.output(script)?;
    Ok(Outcome::Done)
}

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  eyaml man | man -l -\n  eyaml man --out-dir /usr/local/share/man/man1"
)]
pub(super) struct ManArgs {
    /// Write eyaml.1 and a page for each command into this folder
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
}

pub(super) fn man(args: ManArgs, app: &App) -> anyhow::Result<Outcome> {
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
