//! Where a project starts, going by a few file names on the way up from a path.

use std::path::{Path, PathBuf};

use crate::hiera::{AUDIT_SETTINGS_FILE, SETTINGS_FILE};
use crate::sys::fs;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Root {
    /// Canonical.
    pub(crate) folder: PathBuf,
    /// A hiera.yaml that lay on the way up to a `.eyaml/repo.yaml`, as in a repository with one
    /// for each host. It is the live one unless the settings name another.
    pub(super) nearest_config: Option<PathBuf>,
}

impl Root {
    /// The root round a file or folder, which need not exist. Up to the top of its clone, it is
    /// the nearest folder with `.eyaml/repo.yaml`; else the nearest with an environment's
    /// hiera.yaml; else that top. A module's hiera.yaml counts only if there is none of these.
    pub(crate) fn round(path: &Path) -> Option<Self> {
        let absolute = std::path::absolute(path).ok()?;
        let start = absolute.ancestors().find_map(|it| it.canonicalize().ok())?;
        let (mut environment, mut module) = (None, None);
        for folder in fs::trusted_ancestors(&start) {
            let has = |name| folder.join(name).symlink_metadata().is_ok();
            if has(SETTINGS_FILE) {
                return Some(Self {
                    folder: folder.into(),
                    nearest_config: environment.map(|it: &Path| it.join("hiera.yaml")),
                });
            }
            if environment.is_none() && has(AUDIT_SETTINGS_FILE) {
                return Some(Self::at(folder));
            }
            if is_environment(folder) {
                environment = environment.or(Some(folder));
            } else if has("hiera.yaml") {
                module = module.or(Some(folder));
            }
            if has(".git") {
                return Some(Self::at(environment.unwrap_or(folder)));
            }
        }
        environment.or(module).map(Self::at)
    }

    /// A canonical folder that the user named. If it is an environment, settings above it apply.
    pub(super) fn named(folder: PathBuf) -> Self {
        let config = Some(folder.join("hiera.yaml"));
        let above = Self::round(&folder).filter(|root| root.nearest_config == config);
        above.unwrap_or_else(|| Self::at(&folder))
    }

    /// For a canonical config that the user named.
    pub(super) fn beside(config: &Path) -> Self {
        Self::named(config.parent().unwrap_or(config).into())
    }

    pub(super) fn at(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            nearest_config: None,
        }
    }
}

/// The top of the git work tree round a canonical path.
pub(crate) fn git_root(path: &Path) -> Option<&Path> {
    fs::trusted_ancestors(path).find(|folder| folder.join(".git").symlink_metadata().is_ok())
}

/// Whether a folder says that it is a control repository, and is not merely a clone.
pub(super) fn is_control_repo(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    is_environment(folder) || has(SETTINGS_FILE) || has(AUDIT_SETTINGS_FILE)
}

/// Whether a folder has a hiera.yaml, and is not a module.
fn is_environment(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    let is_among = |name| folder.parent().is_some_and(|parent| parent.ends_with(name));
    let mut module_folders = ["modules", "site", "site-modules", "dist"].into_iter();
    has("hiera.yaml") && !has("metadata.json") && !module_folders.any(is_among)
}
