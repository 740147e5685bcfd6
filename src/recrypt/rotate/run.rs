//! Plans every change of a rotation, once it is known which levels move.

use std::path::{Path, PathBuf};

use super::copies::{self, Copies};
use super::levels::{self, Levels, Standing};
use super::report::Rotated;
use super::switch::{self, Switch};
use super::{Rotation, absent, is_under, values};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::keys::{Fingerprint, NewPair, PrivateKey};
use crate::project::{Project, Selection};
use crate::recrypt::input;
use crate::recrypt::summary::Summary;
use crate::recrypt::transaction::{Change, Digest};
use crate::sys::fs::{self, Destination};

pub(super) struct Run<'a> {
    pub(super) job: &'a Rotation<'a>,
    pub(super) project: &'a Project,
    pub(super) levels: &'a Levels<'a>,
    pub(super) new: &'a NewPair,
    /// The keys that are being moved away from.
    pub(super) retired: Vec<PrivateKey>,
    /// Keys at hand that no level has any more, and that a merged value may still be under.
    pub(super) spare: Vec<PrivateKey>,
    /// Canonical.
    pub(super) excluded: &'a [PathBuf],
}

impl Run<'_> {
    pub(super) fn plan(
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
        copies::warn_of_mentions(self, files, &changes, &mut summary.warnings);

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

    pub(super) fn is_retired(&self, key: Fingerprint) -> bool {
        self.retired.iter().any(|it| it.fingerprint() == key)
    }

    pub(super) fn is_excluded(&self, path: &Path) -> bool {
        is_under(path, self.excluded)
    }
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
