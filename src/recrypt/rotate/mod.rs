//! `eyaml rotate`: the data, hiera.yaml and the public key move to a new pair in one transaction.

mod error;
mod levels;
mod pair;
mod switch;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::error::RotateError;
use self::levels::Levels;
use self::pair::NewKeys;
use self::switch::Switch;
use super::journal::Journal;
use super::plan::{self, Fate, Input, Plan, Progress, Summary};
use super::scope::Scope;
use super::transaction::{Change, Digest, Transaction, stop_on_signal};
use crate::base::console::Console;
use crate::hiera::{Hiera, Overrides};
use crate::keys::discovery::{KeyFinder, Repo};
use crate::keys::failures::Failures;
use crate::keys::keyring::{self, Half, Private};
use crate::pkcs7::{Envelope, OpenError, Recipe};
use crate::sys::fs::{self, Destination, Lock};
use crate::token::{Ciphertext, Method};

pub(crate) struct Rotation<'a> {
    pub(crate) root: &'a Path,
    pub(crate) configs: Overrides,
    /// The folder of the new pair, here.
    pub(crate) to: &'a Path,
    /// The same on the servers.
    pub(crate) server_dir: &'a str,
    pub(crate) recipe: Recipe,
    pub(crate) skip_methods: &'a [Method],
    pub(crate) excluded: &'a [PathBuf],
    pub(crate) is_dry_run: bool,
    pub(crate) would_track: &'a dyn Fn(&Path) -> bool,
    pub(crate) keys: &'a KeyFinder,
    pub(crate) console: &'a dyn Console,
    pub(crate) progress: &'a dyn Progress,
}

pub(crate) struct Rotated {
    pub(crate) summary: Summary,
    pub(crate) made_pair: bool,
    pub(crate) configs: Vec<PathBuf>,
    pub(crate) public_copies: Vec<PathBuf>,
    pub(crate) left_alone: Vec<String>,
    /// Why one commit can't do it all.
    pub(crate) caveats: Vec<String>,
    pub(crate) old_keys: Vec<Private>,
}

impl Rotation<'_> {
    pub(crate) fn run(&self) -> Result<Rotated, RotateError> {
        let new_private = self.to.join(Half::Private.file_name());
        if (self.would_track)(&new_private) {
            return Err(RotateError::Tracked(new_private));
        }
        let root = self
            .root
            .canonicalize()
            .map_err(fs::Error::io("read", self.root))?;
        let _lock = Lock::acquire(std::slice::from_ref(&root), || {
            self.console.note("Waiting for another run on these files")
        })?;
        let repo = self.keys.adopt(self.load(&root)?);
        let new = NewKeys::take_or_make(self.to, &self.recipe, self.keys)?;
        let old = pair::old_keys(&repo, new.public.fingerprint(), self.keys, self.console)?;
        let old_prints = Vec::from_iter(old.iter().map(|loaded| loaded.key.fingerprint()));

        let scope = self.scope()?;
        let journal = Journal::open(&root)?;
        let (mut plans, data_files) = self.plan(&scope, &old, &new)?;
        let ours = [&old_prints[..], &[new.public.fingerprint()]].concat();
        let levels = Levels::judge(&repo, self.keys, &ours, &plans[..data_files]);
        self.check_values(&plans[..data_files], &levels)?;
        let mut switch = Switch::plan(&repo, &levels, self.server_dir)?;
        if !switch.has_rotating_level && plans.iter().all(|plan| plan.resealed + plan.current == 0)
        {
            return Err(RotateError::NothingToRotate);
        }
        if old.is_empty() && !switch.paths.is_empty() && journal.is_empty() {
            return Err(RotateError::SameKey);
        }

        let mut summary = Summary::default();
        let mut changes = Vec::new();
        for plan in &mut plans {
            summary.add(plan);
            changes.extend(plan.take_change(new.public.fingerprint().to_string())?);
        }
        self.add_caveats(&mut switch, &scope, &summary);
        let mut copies = switch::public_copies(&repo, &scope.others, &old_prints, &new)?;
        copies.retain(|copy| !self.is_live_key(&repo, copy.destination.real_path()));
        let public_copies =
            Vec::from_iter(copies.iter().map(|change| change.after.path().to_owned()));
        changes.extend(copies);
        // hiera.yaml goes last: until then it still leads a rerun to the old key.
        for (config, paths) in switch.paths.iter().rev() {
            let mut change = take_or_start(&mut changes, config, &new)?;
            change.after = switch::with_paths(&change.after, paths)
                .ok_or_else(|| RotateError::Unswitchable(config.clone()))?;
            changes.push(change);
        }

        if !self.is_dry_run {
            new.store(self.console)?;
            self.keep_old_certificates(&public_copies)?;
            let covered = [&scope.data[..], &scope.others].concat();
            let leftovers = &scope.leftovers;
            Transaction {
                changes: &changes,
                journal: &journal,
                covered: &covered,
                leftovers,
                checkpoint: &stop_on_signal,
            }
            .commit()?;
        }
        Ok(Rotated {
            summary,
            made_pair: new.is_made_here(),
            configs: switch
                .paths
                .into_keys()
                .map(|config| fs::relative(&config, &root))
                .collect(),
            public_copies,
            left_alone: switch.left_alone,
            caveats: switch.caveats,
            old_keys: old,
        })
    }

    fn load(&self, root: &Path) -> Result<Repo, RotateError> {
        let hiera = Hiera::load(root, &self.configs).map_err(RotateError::NoConfig)?;
        if let Some(config) = hiera
            .configs
            .iter()
            .find(|config| config.rejection().is_some())
        {
            return Err(RotateError::InvalidConfig(fs::relative(
                config.file.path(),
                root,
            )));
        }
        Ok(Repo::with_hiera(root.into(), hiera))
    }

    fn scope(&self) -> Result<Scope, Failures> {
        let mut scope = Scope::gather(&[self.root.into()], self.keys, self.console);
        let excluded = self
            .excluded
            .iter()
            .map(|path| path.canonicalize().map_err(fs::Error::io("read", path)));
        let excluded = excluded.collect::<Result<Vec<_>, _>>()?;
        let is_included = |file: &PathBuf| {
            excluded.is_empty()
                || !file
                    .canonicalize()
                    .is_ok_and(|real| excluded.iter().any(|path| real.starts_with(path)))
        };
        scope.data.retain(is_included);
        scope.others.retain(is_included);
        scope.failures.clone().into_result().map(|()| scope)
    }

    /// A plan for each data file, then one for each other file, and how many are of the first kind.
    fn plan(
        &self,
        scope: &Scope,
        old: &[Private],
        new: &NewKeys,
    ) -> Result<(Vec<Plan>, usize), Failures> {
        let mut inputs = plan::read_data(&scope.data, self.console)?;
        let data_files = inputs.len();
        inputs.extend(plan::read_others(&scope.others));
        self.progress.start(inputs.iter().map(Input::len).sum());
        let (skip_methods, progress) = (self.skip_methods, self.progress);
        let convert = |ciphertext: &Ciphertext| match &ciphertext.method {
            method if *method == Method::Gpg || skip_methods.contains(method) => Ok(Fate::Skipped),
            Method::Pkcs7 => convert(ciphertext, old, new),
            method => Err(keyring::Error::UnknownMethod(method.clone())),
        };
        let plans = inputs
            .into_par_iter()
            .map(|input| input.plan(convert, progress))
            .collect();
        self.progress.finish();
        Ok((plans, data_files))
    }

    /// Every live value must be under its own level's key.
    fn check_values(&self, plans: &[Plan], levels: &Levels<'_>) -> Result<(), Failures> {
        let mut failures = Failures::default();
        for plan in plans {
            if let Some(level) = levels
                .other_key_for(&plan.path)
                .filter(|_| plan.opened_live > 0)
            {
                failures.add(
                    plan.path.display(),
                    format!(
                        "it holds a value under the key being rotated, but its level, \
                         \"{}\", has another key\n\
                         help: `eyaml verify` names such values",
                        level.name
                    ),
                );
            }
            for stuck in &plan.stuck {
                let is_foreign = matches!(stuck.error, keyring::Error::WrongKey(_));
                if is_foreign && levels.accounts_for(&plan.path, &stuck.ciphertext) {
                    continue;
                } else if is_foreign && !stuck.is_comment {
                    failures.add(
                        &stuck.location,
                        "the old key does not open it, and no level's key accounts for it",
                    );
                    failures.advise(
                        "give its key too, with another --pkcs7-private-key; set the value \
                         again; or leave its file out with --exclude",
                    );
                } else {
                    stuck.report(&mut failures, self.console);
                }
            }
        }
        if !failures.is_empty() {
            failures.advise("no file was changed");
        }
        failures.into_result()
    }

    fn add_caveats(&self, switch: &mut Switch, scope: &Scope, summary: &Summary) {
        for link in &scope.outside {
            switch.caveats.push(format!(
                "{} links to data outside this repository: run `eyaml recrypt` on it if it \
                 holds secrets, and deploy the two together",
                link.display()
            ));
        }
        if switch.caveats.is_empty() && switch.paths.is_empty() && summary.resealed() > 0 {
            switch.caveats.push(if switch.has_rotating_level {
                format!(
                    "hiera.yaml names {} already, so the key there must be the new one \
                     when this is deployed; a new --server-dir lets both keys stand side \
                     by side",
                    self.server_dir
                )
            } else {
                "no level of this repository's hiera.yaml names the key: switch the \
                 global hiera.yaml, or whatever reads the data, as you deploy"
                    .into()
            });
        }
    }

    /// A key file that hiera.yaml names and git ignores is no copy: every branch uses that very
    /// file, and those still on the old key need it as it is.
    fn is_live_key(&self, repo: &Repo, file: &Path) -> bool {
        let names_it = |level| {
            let key = repo
                .locate(level, Half::Public, None)
                .filter(|key| key.is_exact);
            key.is_some_and(|key| key.path.canonicalize().is_ok_and(|path| path == file))
        };
        let is_ignored =
            || (self.would_track)(&repo.root().join("hiera.yaml")) && !(self.would_track)(file);
        let is_live = repo.decrypting_levels().into_iter().any(names_it) && is_ignored();
        if is_live {
            self.console.warn(&format!(
                "{} stays, since git ignores it and older branches need it\n\
                 help: until you move it away, name the new public key when you encrypt",
                fs::relative(file, repo.root()).display()
            ));
        }
        is_live
    }

    /// hiera-eyaml 3 needs the old certificate to use the old key, and git may not have it.
    fn keep_old_certificates(&self, replaced: &[PathBuf]) -> Result<(), fs::Error> {
        for file in replaced
            .iter()
            .filter(|file| switch::has_private_twin(file) && !(self.would_track)(file))
        {
            let (old, backup) = (fs::read(file)?, self.to.join("previous_certificate.pem"));
            if !backup.exists() {
                Destination::new(&backup)?.write_new(&old.encode())?;
                self.console
                    .note(&format!("Kept the old certificate as {}", backup.display()));
            }
        }
        Ok(())
    }
}

/// Opens with an old key, seals for the new one, and reads the result back.
fn convert(
    ciphertext: &Ciphertext,
    old: &[Private],
    new: &NewKeys,
) -> Result<Fate, keyring::Error> {
    let envelope = Envelope::parse(&ciphertext.bytes).map_err(keyring::Error::Envelope)?;
    let mut attempts = old
        .iter()
        .chain([&new.private])
        .enumerate()
        .map(|(index, loaded)| (index, loaded.key.open(&envelope)));
    let plaintext = match attempts.find(|(_, opened)| !matches!(opened, Err(OpenError::WrongKey))) {
        None => return Err(keyring::Error::WrongKey("the old key".into())),
        Some((index, Ok(_))) if index == old.len() => return Ok(Fate::Current),
        Some((_, opened)) => opened.map_err(keyring::Error::Envelope)?,
    };
    let bytes = new.public.seal(&plaintext)?;
    if Envelope::parse(&bytes).and_then(|sealed| new.private.key.open(&sealed)) != Ok(plaintext) {
        return Err(keyring::Error::Envelope(OpenError::Malformed(
            "the new key did not read it back",
        )));
    }
    Ok(Fate::Resealed(Ciphertext {
        method: Method::Pkcs7,
        bytes,
    }))
}

/// A config may have a change already, for a token in one of its comments.
fn take_or_start(
    changes: &mut Vec<Change>,
    config: &Path,
    new: &NewKeys,
) -> Result<Change, fs::Error> {
    let destination = Destination::new(config)?;
    if let Some(at) = changes
        .iter()
        .position(|change| change.destination.real_path() == destination.real_path())
    {
        return Ok(changes.remove(at));
    }
    let after = fs::read(config)?;
    Ok(Change {
        destination,
        before: Digest::of(&after),
        after,
        key: new.public.fingerprint().to_string(),
    })
}
