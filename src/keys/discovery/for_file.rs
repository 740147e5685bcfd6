//! The order in which keys are sought for one file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::repo::{is_readable, varies_by_node};
use super::{KeyFinder, Repo};
use crate::gpg::{Gpg, RECIPIENTS_FILE, Recipients};
use crate::hiera::Level;
use crate::keys::keyring::{Chooser, Chosen, Half, KeySource, Origin, Search};
use crate::sys::fs;
use crate::token::Method;

pub(super) struct ForFile {
    pub(super) finder: KeyFinder,
    /// None for a value on its own, which any level might come to hold.
    pub(super) file: Option<PathBuf>,
}

impl Chooser for ForFile {
    fn keys(&self, half: Half) -> Search {
        let mut search = Search {
            found: self.finder.options().given(half).to_vec(),
            looked: Vec::new(),
        };
        if !search.found.is_empty() {
            return search;
        }
        let default = Path::new("./keys").join(half.file_name());
        if default.exists() {
            search
                .found
                .push(chosen(default, Origin::Default, "it is in ./keys".into()));
        } else {
            search.looked.push(default.display().to_string());
        }
        let is_settled = self.file.is_none() && half == Half::Public && !search.found.is_empty();
        if !is_settled && let Some(repo) = self.finder.repo(self.file.as_deref()) {
            self.search_repo(&repo, half, &mut search);
            if half == Half::Public
                && let Some(doubt) = self.settle_public(&repo, &mut search.found)
            {
                let key = &mut search.found[0];
                key.warning = Some(format!(
                    "using the public key {}, but {doubt}\n\
                     help: name the right one with --pkcs7-public-key",
                    key.source
                ));
            }
        }
        search
    }

    /// With no option, GPG is used where it is all that the level or the repository offers.
    fn method(&self) -> Method {
        if let Some(method) = &self.finder.options().method {
            return method.clone();
        }
        if self.finder.options().public.is_some() {
            return Method::Pkcs7;
        }
        if self.file.is_some()
            && let Some(method) = self.level_option("encrypt_method")
        {
            return method.as_str().into();
        }
        let level_has = |prefix: &str| {
            let has = |level: &&Level| {
                level
                    .options
                    .iter()
                    .any(|option| option.name.starts_with(prefix))
            };
            let repo = self.finder.repo(self.file.as_deref());
            repo.is_some_and(|repo| self.levels(&repo).first().is_some_and(has))
        };
        let is_gpg_level = self.file.is_some() && level_has("gpg_") && !level_has("pkcs7_");
        if is_gpg_level
            || self.keys(Half::Public).found.is_empty()
                && !level_has("pkcs7_")
                && self.recipients().is_ok()
        {
            Method::Gpg
        } else {
            Method::Pkcs7
        }
    }

    /// A GnuPG home can name programs to run, so one that came with a clone is never used.
    fn gpg(&self) -> Gpg {
        let mut gpg = self.finder.options().gpg.clone();
        let from_level = || {
            let home = PathBuf::from(self.level_option("gpg_gnupghome")?);
            let home = home.is_absolute().then(|| home.canonicalize().ok())??;
            (is_own(&home) && fs::repo_root(&home).is_none()).then_some(home)
        };
        gpg.home = gpg.home.or_else(from_level);
        gpg
    }

    fn recipients(&self) -> Result<Recipients, String> {
        let options = self.finder.options();
        let read = |path: &Path| {
            fs::read(path)
                .map(|file| Recipients::from_file(&file))
                .map_err(|error| error.to_string())
        };
        let named_by_level = || {
            let path = self
                .finder
                .repo(self.file.as_deref())?
                .root()
                .join(self.level_option("gpg_recipients_file")?);
            is_readable(&path).then_some(path)
        };
        let recipients = if let Some(list) = &options.gpg_recipients {
            Recipients::from_list(list, "the gpg_recipients option")
        } else if let Some(path) = &options.gpg_recipients_file {
            read(path)?
        } else if let Some(path) = self
            .nearest_recipients_file()
            .or_else(named_by_level)
            .or_else(|| self.datadirs_recipients_file())
        {
            read(&path)?
        } else {
            let list = self
                .level_option("gpg_recipients")
                .ok_or("found no GPG recipients")?;
            Recipients::from_list(&list, "hiera.yaml")
        };
        if recipients.names().len() == 0 {
            return Err(format!("{} names no GPG recipient", recipients.origin));
        }
        Ok(recipients)
    }
}

impl ForFile {
    fn levels<'a>(&self, repo: &'a Repo) -> Vec<&'a Level> {
        let own = self
            .file
            .as_deref()
            .map(|file| repo.decrypting_levels_for(file));
        own.filter(|levels| !levels.is_empty())
            .unwrap_or_else(|| repo.decrypting_levels())
    }

    fn level_option(&self, name: &str) -> Option<String> {
        let repo = self.finder.repo(self.file.as_deref())?;
        Some(
            self.levels(&repo)
                .first()?
                .option(name)?
                .value
                .as_str()?
                .into(),
        )
    }

    fn has_level(&self, repo: &Repo) -> bool {
        self.file
            .as_deref()
            .is_some_and(|file| !repo.decrypting_levels_for(file).is_empty())
    }

    fn search_repo(&self, repo: &Repo, half: Half, search: &mut Search) {
        let mut levels = self.levels(repo);
        if half == Half::Public && self.has_level(repo) {
            // A later level's key must not stand in for that of the level that answers.
            levels.truncate(1);
        }
        for level in levels {
            let Some(written) = Repo::written(level, half) else {
                continue;
            };
            let name = &level.name;
            match repo.locate(level, half, self.file.as_deref()) {
                Some(key) if key.is_exact => {
                    let reason = format!("hiera.yaml names it for the level \"{name}\"");
                    search.found.push(chosen(key.path, Origin::Level, reason));
                }
                Some(key) if key.path != repo.default_key(half) => {
                    let reason = format!(
                        "it is the repository's copy of {written}, which the level \"{name}\" names"
                    );
                    search.found.push(chosen(key.path, Origin::Level, reason));
                }
                _ => {
                    let place = format!("{written} (from hiera.yaml)");
                    if !search.looked.contains(&place) {
                        search.looked.push(place);
                    }
                }
            }
        }
        let default = repo.default_key(half);
        if is_readable(&default) {
            search.found.push(chosen(
                default,
                Origin::Repository,
                "it is in keys/ at the repository's root".into(),
            ));
        } else {
            search.looked.push(default.display().to_string());
        }
    }

    /// Any private key may be tried, but only one public key is right. Puts it first, and
    /// returns the reason if that is a guess.
    fn settle_public(&self, repo: &Repo, found: &mut [Chosen]) -> Option<String> {
        let key_at =
            |source: &KeySource| Some(self.finder.store().public(source).ok()?.key.fingerprint());
        let first = key_at(&found.first()?.source);
        let written = |level| Repo::written(level, Half::Public);
        let paths = |levels| BTreeSet::from_iter(Vec::into_iter(levels).filter_map(written));
        if !self.has_level(repo) {
            (paths(repo.decrypting_levels()).len() > 1).then_some(())?;
            found.sort_by_key(|chosen| chosen.origin == Origin::Level);
            return Some(
                "hiera.yaml has several keys, and nothing says which this value is for".into(),
            );
        }

        let own_path = written(self.levels(repo).first()?)?;
        let could_be_anothers = repo.decrypting_levels().into_iter().any(|level| {
            let is_another =
                written(level).is_some_and(|path| path != own_path && !varies_by_node(path));
            is_another
                && repo
                    .own_key(level, Half::Public, None)
                    .is_none_or(|source| key_at(&source) == first)
        });
        match found
            .iter()
            .position(|chosen| chosen.origin == Origin::Level)
        {
            None => (could_be_anothers || varies_by_node(own_path)).then(|| {
                format!(
                    "hiera.yaml has several keys, and this file's, {own_path}, is not on \
                     this machine"
                )
            }),
            Some(own) if key_at(&found[own].source) == first => (paths(self.levels(repo)).len()
                > 1)
            .then(|| "levels with different keys could read this file".into()),
            // ./keys holds another level's key, and is not meant for this file.
            Some(own) if could_be_anothers => {
                found.swap(0, own);
                None
            }
            Some(own) => Some(format!(
                "hiera.yaml names another key for this file, {}",
                found[own].source
            )),
        }
    }

    /// For a value with no file: the list in the levels' datadir, if there is just one.
    fn datadirs_recipients_file(&self) -> Option<PathBuf> {
        let repo = self.finder.repo(None).filter(|_| self.file.is_none())?;
        let lists = repo.decrypting_levels().into_iter().map(|level| {
            repo.root()
                .join(&level.datadir.written)
                .join(RECIPIENTS_FILE)
        });
        let mut lists = BTreeSet::from_iter(lists.filter(|list| list.is_file()));
        lists.pop_first().filter(|_| lists.is_empty())
    }

    fn nearest_recipients_file(&self) -> Option<PathBuf> {
        let start = std::path::absolute(self.file.as_deref().unwrap_or(Path::new("."))).ok()?;
        let start = start
            .ancestors()
            .skip(usize::from(self.file.is_some()))
            .find_map(|folder| folder.canonicalize().ok())?;
        fs::trusted_ancestors(&start)
            .map(|folder| folder.join(RECIPIENTS_FILE))
            .find(|path| path.is_file())
    }
}

fn chosen(path: PathBuf, origin: Origin, reason: String) -> Chosen {
    Chosen {
        source: KeySource::File(path),
        origin,
        reason,
        warning: None,
    }
}

fn is_own(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let me = rustix::process::geteuid();
    folder
        .metadata()
        .is_ok_and(|folder| folder.is_dir() && (me.is_root() || folder.uid() == me.as_raw()))
}
