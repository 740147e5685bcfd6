//! `eyaml rotate`: the data, hiera.yaml and the public key move to a new pair in one transaction.
//! Every level works afterwards, or nothing is written.

mod absent;
mod copies;
mod levels;
mod old_keys;
mod report;
mod switch;
mod values;

use std::path::{Path, PathBuf};

use self::copies::Copies;
use self::levels::{Levels, Standing};
use self::report::Rotated;
use self::switch::Switch;
use super::input;
use super::journal::Journal;
use super::summary::Summary;
use super::transaction::{self, Change, Digest, Transaction, stop_on_signal};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::hiera::Overrides;
use crate::keys::{Existing, Fingerprint, Half, Keys, NewPair, PrivateKey};
use crate::pkcs7::Recipe;
use crate::project::{Project, Selection};
use crate::sys::fs::{self, Destination, Lock};
use crate::token::Method;

pub(crate) struct Rotation<'a> {
    /// None for the repository round the current folder.
    pub(crate) repo: Option<&'a Path>,
    pub(crate) configs: Overrides,
    /// The folder of the new pair, here.
    pub(crate) to: &'a Path,
    /// The same on the servers, and whether the user said so.
    pub(crate) server_dir: &'a str,
    pub(crate) is_server_dir_named: bool,
    /// The levels to move. With none, it is all that are under the old key.
    pub(crate) levels: &'a [String],
    pub(crate) recipe: Recipe,
    pub(crate) skip_methods: &'a [Method],
    pub(crate) excluded: &'a [PathBuf],
    pub(crate) is_dry_run: bool,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

/// A rotation once it is known what moves from where.
struct Run<'a> {
    job: &'a Rotation<'a>,
    project: &'a Project,
    levels: &'a Levels<'a>,
    new: &'a NewPair,
    /// The keys that are being moved away from.
    retired: Vec<PrivateKey>,
    /// Keys at hand that no level has, and which a stray value may be under.
    spare: Vec<PrivateKey>,
    /// Canonical.
    excluded: &'a [PathBuf],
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
        let (retired, spare) = old_keys::sort(self, &levels, at_hand)?;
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
            if project.gaps().iter().all(|gap| gap.path != real) {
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

impl Run<'_> {
    fn plan(
        &self,
        selection: &Selection,
        excluded: &[PathBuf],
        data: Vec<input::Input>,
        is_resumed: bool,
    ) -> Result<(Rotated, Vec<Change>, Copies), Diagnostics> {
        let (mut summary, mut changes) = (Summary::default(), Vec::new());
        let key = self.new.public.fingerprint().to_string();
        let mut switch = Switch::plan(self)?;
        absent::check(self, selection, excluded, &mut switch)?;
        let others = input::read_others(&selection.others);
        for mut plan in values::plan(self, data, others, &mut summary.warnings)? {
            summary.add(&plan);
            changes.extend(plan.take_change(key.clone())?);
        }
        self.check_has_work(&summary, &switch, is_resumed)?;
        self.add_caveats(&mut switch, &mut summary);

        let mut copies = Copies::plan(self, &selection.others, &mut summary.warnings)?;
        let replaced = Vec::from_iter(copies.replaced.iter().map(|it| it.after.path().to_owned()));
        changes.append(&mut copies.replaced);
        // hiera.yaml goes last: until then it still leads a rerun to the old key.
        for (config, paths) in switch.paths.iter().rev() {
            let mut change = take_or_start(&mut changes, config, &key)?;
            change.after = switch::with_paths(&change.after, paths).ok_or_else(|| {
                Diagnostic::new("its key paths cannot be rewritten safely")
                    .at(Location::file(config))
                    .help("write each as a plain string on one line")
            })?;
            changes.push(change);
        }
        let changed = Vec::from_iter(changes.iter().map(|it| it.destination.real_path()));
        absent::add_caveats(self, selection, &changed, &mut switch);
        let files = selection.data.iter().chain(&selection.others);
        copies::warn_of_mentions(self, files, &mut summary.warnings);

        let root = self.project.root();
        let mut staying = self
            .levels
            .slots
            .iter()
            .filter(|it| it.standing != Standing::Moves);
        let rotated = Rotated {
            summary,
            root: root.into(),
            made_pair: self.new.is_made_here(),
            configs: switch
                .paths
                .keys()
                .map(|it| fs::relative(it, root))
                .collect(),
            replaced,
            added: copies.added.as_ref().map(|it| fs::relative(it, root)),
            left_alone: switch.left_alone,
            caveats: switch.caveats,
            old_keys: self.retired.clone(),
            is_old_key_kept: staying.any(|it| it.under.is_some_and(|key| self.is_retired(key))),
        };
        Ok((rotated, changes, copies))
    }

    fn check_has_work(
        &self,
        summary: &Summary,
        switch: &Switch,
        is_resumed: bool,
    ) -> Result<(), Diagnostic> {
        if self.levels.moving().next().is_none() && summary.resealed() + summary.current == 0 {
            let error = "no level of hiera.yaml and no value is under the old key";
            return Err(Diagnostic::new(error).help("name the key in use with --pkcs7-private-key"));
        }
        let is_done = |slot: &levels::Slot<'_>| slot.under == Some(self.new.public.fingerprint());
        let is_same_key =
            self.retired.is_empty() && summary.resealed() == 0 && self.levels.moving().all(is_done);
        if is_same_key && !switch.paths.is_empty() && !is_resumed {
            let error = "the pair in --to is the one in use, and no other private key is at hand";
            return Err(Diagnostic::new(error).help(
                "give --to a new folder; to finish a rotation, name the old key with --pkcs7-private-key",
            ));
        }
        Ok(())
    }

    fn add_caveats(&self, switch: &mut Switch, summary: &mut Summary) {
        let (server_dir, new) = (self.job.server_dir, self.new.public.fingerprint());
        if switch.caveats.is_empty() && switch.paths.is_empty() && summary.resealed() > 0 {
            if self.levels.moving().next().is_none() {
                switch.caveat(
                    "no level of this repository's hiera.yaml names the key: switch the global \
                     hiera.yaml, or whatever reads the data, as you deploy"
                        .into(),
                );
            } else if self.levels.moving().any(|slot| slot.under != Some(new)) {
                switch.caveat(format!(
                    "hiera.yaml names {server_dir} already, so the key there must be the new one \
                     when this is deployed; a new --server-dir lets both keys stand side by side"
                ));
            }
        }
        let mut private = self.levels.moving().flat_map(|slot| &slot.key.private);
        let on_server = private.find(|it| it.here.is_none() && it.written.starts_with('/'));
        if let Some(old) =
            on_server.filter(|_| !self.job.is_server_dir_named && !switch.paths.is_empty())
        {
            let warning = Diagnostic::new(format!(
                "hiera.yaml named {}, which is not on this machine, and gets {server_dir}, which is",
                old.written
            ));
            summary.warnings.add(warning.help(
                "if the servers will keep the pair elsewhere, run this again with --server-dir DIR, \
                 naming the old key with --pkcs7-private-key",
            ));
        }
        if self.new.public.is_bare() {
            let warning = "the new public key has no certificate, which hiera-eyaml 3 needs";
            summary.warnings.add(Diagnostic::new(warning));
        }
    }

    fn is_retired(&self, key: Fingerprint) -> bool {
        self.retired.iter().any(|it| it.fingerprint() == key)
    }

    fn is_excluded(&self, path: &Path) -> bool {
        is_under(path, self.excluded)
    }
}

fn is_under(path: &Path, folders: &[PathBuf]) -> bool {
    !folders.is_empty()
        && fs::resolve(path).is_ok_and(|real| folders.iter().any(|it| real.starts_with(it)))
}

/// A config may have a change already, for a token in one of its comments.
fn take_or_start(changes: &mut Vec<Change>, config: &Path, key: &str) -> Result<Change, fs::Error> {
    let destination = Destination::new(config)?;
    let is_it = |change: &Change| change.destination.real_path() == destination.real_path();
    if let Some(at) = changes.iter().position(is_it) {
        return Ok(changes.remove(at));
    }
    let after = fs::read(config)?;
    Ok(Change {
        destination,
        before: Digest::of(&after),
        after,
        key: key.into(),
    })
}
