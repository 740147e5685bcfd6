//! `eyaml rotate`: the data, hiera.yaml and the public key move to a new pair in one transaction.
//! Every level works afterwards, or nothing is written.

mod absent;
mod copies;
mod levels;
mod old_keys;
mod report;
mod run;
mod switch;
mod values;

use std::path::{Path, PathBuf};

use self::levels::Levels;
use self::report::Rotated;
use self::run::Run;
use super::input;
use super::journal::Journal;
use super::transaction::{self, Transaction, stop_on_signal};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::hiera::Overrides;
use crate::keys::{Existing, Half, Keys, NewPair};
use crate::pkcs7::Recipe;
use crate::project::{Elsewhere, Project, Selection};
use crate::sys::fs::{self, Lock};
use crate::token::Tag;

pub(crate) struct Rotation<'a> {
    /// None for the repository round the current folder.
    pub(crate) repo: Option<&'a Path>,
    pub(crate) configs: Overrides,
    /// The folder of the new pair, here.
    pub(crate) to: &'a Path,
    /// The folder of the new pair on the servers.
    pub(crate) server_dir: &'a str,
    /// It came from `--server-dir`, and is not just the path of `to`.
    pub(crate) is_server_dir_named: bool,
    /// The levels to move. With none, it is all that are under the old key.
    pub(crate) levels: &'a [String],
    pub(crate) recipe: Recipe,
    pub(crate) skip_methods: &'a [Tag],
    pub(crate) excluded: &'a [PathBuf],
    pub(crate) is_dry_run: bool,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

impl Rotation<'_> {
    pub(crate) fn run(&self) -> Result<Rotated, Diagnostics> {
        let new_private = self.to.join(Half::Private.file_name());
        if crate::git::would_track(&new_private) {
            let error = format!(
                "git would track the new private key, {}",
                new_private.display()
            );
            let help = "give --to a folder outside the repository, or one that .gitignore covers";
            return Err(Diagnostic::new(error).help(help).into());
        }
        let root = self.open()?.root().to_owned();
        let on_wait = || self.console.note("Waiting for another run on these files");
        let _lock = Lock::acquire(std::slice::from_ref(&root), on_wait)?;
        let project = self.keys.projects().adopt(self.open()?);
        let new = NewPair::in_folder(self.to, &self.recipe, self.keys)?;
        let journal = Journal::open(&root)?;

        let here = Path::new(".")
            .canonicalize()
            .map_err(fs::Error::io("read", Path::new(".")))?;
        let way = if here.starts_with(&root) || root.starts_with(&here) {
            fs::relative(&root, &here)
        } else {
            root.clone()
        };
        let mut selection = Selection::of(&[way], self.keys.projects());
        let leftovers = transaction::take_own_files(&mut selection).staged;
        input::check(&selection, self.console)?;
        let excluded = self.resolve_excluded(&project)?;
        let is_excluded = |file: &mut PathBuf| is_under(file, &excluded);
        let left_out = Vec::from_iter(selection.data.extract_if(.., is_excluded));
        selection.others.retain(|file| !is_under(file, &excluded));
        let data = input::read_data(&selection.data, self.console)?;

        let mut levels = Levels::survey(self, &project, &data);
        let at_hand = old_keys::at_hand(self, &project, &levels, &new)?;
        levels.identify(
            self,
            &project,
            &Vec::from_iter(at_hand.iter().chain([&new.private])),
        );
        let new_key = new.public.fingerprint();
        let is_resumed = journal.is_for(&new_key.to_string());
        levels.choose(self, &at_hand, new_key, is_resumed)?;
        let (retired, spare) = old_keys::sort(self, &levels, at_hand, new_key)?;
        let run = Run {
            job: self,
            project: &project,
            levels: &levels,
            new: &new,
            retired,
            spare,
            excluded: &excluded,
        };
        let planned = run.plan(&selection, &left_out, data, is_resumed);
        let (rotated, changes, copies) = planned.map_err(|mut errors| {
            errors.advise("no file was changed");
            errors
        })?;
        if !self.is_dry_run {
            fs::remove_prepared(self.to);
            new.store(Existing::Refuse, self.console)?;
            copies.prepare(&run, &rotated.replaced)?;
            let transaction = Transaction {
                changes: &changes,
                journal: &journal,
                covered: &[selection.data, selection.others].concat(),
                leftovers: &leftovers,
                checkpoint: &stop_on_signal,
            };
            transaction.commit()?;
        }
        Ok(rotated)
    }

    fn open(&self) -> Result<Project, Diagnostics> {
        let project = Project::open(self.repo, &self.configs).map_err(|error| {
            error.help(
                "with only a global hiera.yaml, one commit cannot do it: name that file with \
                 --global-config, or use `eyaml recrypt`",
            )
        })?;
        Diagnostics::from_iter(project.config_errors()).into_result()?;
        Ok(project)
    }

    /// A path must exist, unless it is what the checkout is known to lack.
    fn resolve_excluded(&self, project: &Project) -> Result<Vec<PathBuf>, fs::Error> {
        let resolve = |path: &PathBuf| {
            let real = fs::resolve(path)?;
            let is_lacking = project.gaps().iter().any(|gap| gap.path == real)
                || (Elsewhere::all(project).iter()).any(|it| it.path.starts_with(&real));
            if !is_lacking {
                path.metadata().map_err(fs::Error::io("read", path))?;
            }
            Ok(real)
        };
        self.excluded.iter().map(resolve).collect()
    }

    fn server_path(&self, half: Half) -> String {
        format!(
            "{}/{}",
            self.server_dir.trim_end_matches('/'),
            half.file_name()
        )
    }

    fn names_old_key(&self) -> bool {
        !self.keys.settings().private.is_empty()
    }
}

fn is_under(path: &Path, folders: &[PathBuf]) -> bool {
    !folders.is_empty()
        && fs::resolve(path).is_ok_and(|real| folders.iter().any(|it| real.starts_with(it)))
}
