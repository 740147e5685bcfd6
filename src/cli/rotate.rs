//! `eyaml rotate`.

use std::path::{Component, Path, PathBuf};

use super::recrypt::BulkArgs;
use super::{App, Outcome, usage};
use crate::base::diagnostic::Diagnostic;
use crate::git::Repo;
use crate::hiera::Overrides;
use crate::history::branches_holding;
use crate::recrypt::Rotation;
use crate::token::Tag;

/// Move a repository to a new key: its data and hiera.yaml, in one commit
///
/// Re-encrypts every secret that the old key opens and reads it back, switches the key paths in
/// hiera.yaml, and replaces the repository's copy of the public key. Every level works afterwards, or
/// nothing is written. If a run is interrupted, the same command finishes it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml rotate --to ~/keys/2027 --server-dir /etc/puppetlabs/puppet/eyaml/2027
  eyaml rotate --to ~/keys/2027 --pkcs7-private-key ~/keys/old.pem --dry-run
  eyaml rotate --to ~/keys/dev27 --server-dir /etc/eyaml/dev27 --level Development")]
pub(super) struct Args {
    /// The control repository [default: the one round the current folder]
    repo: Option<PathBuf>,
    /// The folder of the new key pair, which is made if it is absent
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// Where the servers will have that pair [default: the absolute path of --to]
    #[arg(long, value_name = "DIR")]
    server_dir: Option<String>,
    /// Move only this level of hiera.yaml; repeat it for more [default: all under the old key]
    #[arg(long, value_name = "NAME")]
    level: Vec<String>,
    /// Leave this file or folder out, such as test fixtures under a key of their own
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// The environment's config, if it is not hiera.yaml at the root
    #[arg(long, value_name = "FILE")]
    hiera_config: Option<PathBuf>,
    /// The servers' global hiera.yaml, if it has levels that decrypt
    #[arg(long, value_name = "FILE")]
    global_config: Option<PathBuf>,
    #[command(flatten)]
    bulk: BulkArgs,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    args.bulk.limit_cores()?;
    if args.bulk.skip_method.contains(&Tag::Pkcs7) {
        let error = "rotate cannot skip PKCS7 values: the new key would open none of them";
        let help = "to move only some levels, name them with --level";
        return Err(usage(Diagnostic::new(error).help(help)));
    }
    let server_dir = match args.server_dir.clone() {
        Some(folder) if folder.is_empty() => {
            return Err(usage(Diagnostic::new("--server-dir must not be empty")));
        }
        Some(folder) => folder,
        None => absolute(&args.to)?,
    };
    let job = Rotation {
        repo: args.repo.as_deref(),
        configs: Overrides {
            config: args.hiera_config,
            global_config: args.global_config,
            ..Overrides::default()
        },
        to: &args.to,
        server_dir: &server_dir,
        is_server_dir_named: args.server_dir.is_some(),
        levels: &args.level,
        recipe: app.options.recipe(&app.config)?,
        skip_methods: &args.bulk.skip_method,
        excluded: &args.exclude,
        is_dry_run: args.bulk.dry_run,
        keys: &app.keys,
        console: &*app.ui,
    };
    let rotated = job.run()?;
    rotated.tell(&job);
    if job.is_dry_run {
        app.ui.output(rotated.summary.listing())?;
        return Ok(Outcome::Done);
    }
    let repo = Repo::discover(&rotated.root).ok();
    let repo = repo.filter(|_| rotated.can_tell_branches());
    let branches = repo.and_then(|it| branches_holding(&it, |value| rotated.is_old(value)).ok());
    app.ui.output(rotated.steps(&job, branches.as_deref()))?;
    Ok(Outcome::Done)
}

/// With `..` resolved, since the folder before it need not exist on a server.
fn absolute(folder: &Path) -> anyhow::Result<String> {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(folder)?.components() {
        if part == Component::ParentDir {
            whole = whole.canonicalize().unwrap_or(whole);
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    let error = Diagnostic::new("--to is not UTF-8, so hiera.yaml cannot name it");
    Ok(whole
        .to_str()
        .ok_or(error.help("pass --server-dir"))?
        .into())
}
