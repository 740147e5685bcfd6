//! The arguments that `audit` and `lookup` share.

use std::path::{Path, PathBuf};

use crate::hiera::{Fence, Hiera, Overrides};
use crate::sys::fs;

#[derive(clap::Args)]
pub(super) struct Configs {
    /// The live hiera.yaml, if it is not the one at the repository's root
    #[arg(long, value_name = "FILE")]
    hiera_config: Option<PathBuf>,
    /// The server's global hiera.yaml, which Puppet asks first
    #[arg(long, value_name = "FILE")]
    global_config: Option<PathBuf>,
}

impl Configs {
    /// `repo` is a folder or its hiera.yaml. Without it, the repository is the one round the
    /// config that was named, or round the current folder.
    pub(super) fn load(self, repo: Option<PathBuf>, fence: Fence) -> anyhow::Result<Hiera> {
        let (root, config) = match (repo, self.hiera_config) {
            (Some(file), None) if file.is_file() => (root_of_config(&file), Some(file)),
            (Some(folder), config) => (folder, config),
            (None, config) => {
                let here = fs::repo_root(Path::new("."));
                let holds = |root: &PathBuf, file: &Path| {
                    file.canonicalize().is_ok_and(|file| file.starts_with(root))
                };
                let root = match &config {
                    Some(file) => here
                        .filter(|it| holds(it, file))
                        .unwrap_or_else(|| root_of_config(file)),
                    None => here.unwrap_or_else(|| ".".into()),
                };
                (root, config)
            }
        };
        let overrides = Overrides {
            config,
            global_config: self.global_config,
            fence,
        };
        Ok(Hiera::load(&root, &overrides)?)
    }
}

fn root_of_config(file: &Path) -> PathBuf {
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty());
    folder.unwrap_or(Path::new(".")).into()
}

/// Reads `--extension NAME=VALUE`.
pub(super) fn extension(written: &str) -> Result<(String, String), &'static str> {
    let pair = written.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = pair.ok_or("write it as NAME=VALUE, such as pp_role=web")?;
    Ok((name.into(), value.into()))
}
