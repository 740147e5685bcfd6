//! `eyaml recrypt`.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::ui::Ui;
use super::{App, Outcome};
use crate::base::console::{Console, count};
use crate::base::printable::printable;
use crate::recrypt::{Progress, Recrypt, Summary};
use crate::token::Method;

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
    /// Move every value to this method: pkcs7 or gpg [default: each keeps its own]
    #[arg(short = 'd', long, value_name = "METHOD")]
    change_encryption: Option<Method>,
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
    pub(super) skip_method: Vec<Method>,
}

impl BulkArgs {
    pub(super) fn limit_cores(&self) -> anyhow::Result<()> {
        const MOST: u16 = 256;
        let threads = self.jobs.map_or(0, |jobs| jobs.get().min(MOST).into());
        Ok(rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global()?)
    }

    /// The closing count. A dry run lists the files too, as its result.
    pub(super) fn report(&self, summary: &Summary, ui: &Ui) -> anyhow::Result<()> {
        let line = |(path, values): &(PathBuf, usize)| {
            format!(
                "{}: {}",
                printable(&path.to_string_lossy()),
                count(*values, "value")
            )
        };
        if self.dry_run {
            ui.output(String::from_iter(
                summary.files.iter().map(|file| line(file) + "\n"),
            ))?;
        } else {
            summary.files.iter().for_each(|file| ui.debug(&line(file)));
        }
        for ((path, method), values) in &summary.skipped {
            ui.note(&format!(
                "Left alone: {} of {method} in {}",
                count(*values, "value"),
                path.display()
            ));
        }
        let verb = if self.dry_run {
            "Would re-encrypt"
        } else {
            "Re-encrypted"
        };
        let mut closing = format!(
            "{verb} {} in {}",
            count(summary.resealed(), "value"),
            count(summary.files.len(), "file")
        );
        if summary.current > 0 {
            closing += &format!("; {} already under the new key", summary.current);
        }
        ui.note(&closing);
        Ok(())
    }
}

pub(super) struct Bar<'a> {
    ui: &'a Ui,
    bar: OnceLock<indicatif::ProgressBar>,
}

impl<'a> Bar<'a> {
    pub(super) fn new(ui: &'a Ui) -> Self {
        Self {
            ui,
            bar: OnceLock::new(),
        }
    }
}

impl Progress for Bar<'_> {
    fn start(&self, total: usize) {
        self.bar
            .get_or_init(|| self.ui.progress("Re-encrypting", total as u64));
    }

    fn advance(&self) {
        self.bar.get().inspect(|bar| bar.inc(1));
    }

    fn finish(&self) {
        self.ui.end_progress();
    }
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    args.bulk.limit_cores()?;
    let method = args
        .change_encryption
        .or_else(|| Some(app.config.text("change_encryption")?.as_str().into()));
    if let Some(unknown @ Method::Other(_)) = method {
        anyhow::bail!(crate::keys::keyring::Error::UnknownMethod(unknown));
    }
    let job = Recrypt {
        paths: &args.paths,
        method,
        skip_methods: &args.bulk.skip_method,
        is_dry_run: args.bulk.dry_run,
        keys: &app.keys,
        console: &*app.ui,
        progress: &Bar::new(&app.ui),
    };
    args.bulk.report(&job.run()?, &app.ui)?;
    Ok(Outcome::Done)
}
