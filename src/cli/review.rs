//! The arguments that `audit`, `access` and `lookup` share.

use std::path::{Path, PathBuf};

use crate::base::diagnostic::Diagnostic;
use crate::hiera::{Fence, Overrides};
use crate::project::Project;

#[derive(Clone, clap::Args)]
pub(super) struct Configs {
    /// The live hiera.yaml, if it is not the one at the repository's root
    #[arg(long, value_name = "FILE")]
    hiera_config: Option<PathBuf>,
    /// The server's global hiera.yaml, which Puppet asks first
    #[arg(long, value_name = "FILE")]
    global_config: Option<PathBuf>,
    /// Folders of installed modules, such as those that a Puppetfile fetches
    #[arg(long, value_name = "DIR[:DIR]", value_delimiter = ':')]
    modulepath: Vec<PathBuf>,
}

impl Configs {
    /// `repo` is a folder or its hiera.yaml. Without it, the repository is the one round the
    /// config that was named, or round the current folder.
    pub(super) fn open(self, repo: Option<PathBuf>, fence: Fence) -> Result<Project, Diagnostic> {
        let overrides = Overrides {
            config: self.hiera_config,
            global_config: self.global_config,
            modulepath: self.modulepath,
            fence,
        };
        Project::open(repo.as_deref(), &overrides)
    }

    /// The flags with which `lookup` sees the same repository, run in this folder or at `root`.
    pub(super) fn words(&self, repo: Option<&Path>, root: &Path) -> Vec<String> {
        let is_at_root = Path::new(".").canonicalize().is_ok_and(|here| here == root);
        let from_both = |path: &Path| match std::path::absolute(path) {
            Ok(absolute) if !is_at_root => absolute.to_string_lossy().into_owned(),
            _ => path.to_string_lossy().into_owned(),
        };
        let paths = [
            ("--repo", repo),
            ("--hiera-config", self.hiera_config.as_deref()),
            ("--global-config", self.global_config.as_deref()),
        ];
        let modules = self
            .modulepath
            .iter()
            .map(|it| ("--modulepath", Some(&**it)));
        let given = paths.into_iter().chain(modules);
        let words = given.filter_map(|(flag, path)| Some([flag.into(), from_both(path?)]));
        words.flatten().collect()
    }
}

/// Reads `--extension NAME=VALUE`.
pub(super) fn extension(written: &str) -> Result<(String, String), &'static str> {
    let pair = written.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = pair.ok_or("write it as NAME=VALUE, such as pp_role=web")?;
    Ok((name.into(), value.into()))
}
