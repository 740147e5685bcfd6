//! `eyaml recrypt`.

use std::num::NonZeroU16;
use std::path::PathBuf;

use super::{App, Outcome};
use crate::recrypt::Recrypt;
use crate::token::Tag;

/// Re-encrypt files or folders: all of their values, or none
///
/// Give the old private key and the new public key. If a run is interrupted, every file is still
/// whole, and the same command finishes the job. To change hiera.yaml too, use `eyaml rotate`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml recrypt --pkcs7-private-key old.pem --pkcs7-public-key new.pem data
  eyaml recrypt -d pkcs7 data     moves GPG values to PKCS7")]
pub(super) struct Args {
    /// Files, or folders to search for YAML files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Move every value to this method: pkcs7, gpg or a plugin's [default: each keeps its own]
    #[arg(short = 'd', long, value_name = "METHOD")]
    change_encryption: Option<Tag>,
    #[command(flatten)]
    bulk: BulkArgs,
}

/// Shared with `rotate`.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct BulkArgs {
    /// Do all the work and list the files, but write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// How many cores to use [default: all]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroU16>,
    /// Leave the values of this method as they are
    #[arg(long, value_name = "TAG")]
    pub(super) skip_method: Vec<Tag>,
}

impl BulkArgs {
    pub(super) fn limit_cores(&self) -> anyhow::Result<()> {
        const MOST: u16 = 256;
        let threads = self.jobs.map_or(0, |jobs| jobs.get().min(MOST).into());
        Ok(rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global()?)
    }
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    args.bulk.limit_cores()?;
    let configured = || Some(app.config.text("change_encryption")?.as_str().into());
    let job = Recrypt {
        paths: &args.paths,
        method: args.change_encryption.or_else(configured),
        skip_methods: &args.bulk.skip_method,
        is_dry_run: args.bulk.dry_run,
        keys: &app.keys,
        console: &*app.ui,
    };
    let summary = job.run()?;
    if job.is_dry_run {
        app.ui.output(summary.listing())?;
    }
    summary.tell(job.console, job.is_dry_run);
    Ok(Outcome::Done)
}
