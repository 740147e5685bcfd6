//! Decides which levels of hiera.yaml move to the new key.
//!
//! Say `Prod` and `Dev` name different keys, and both private keys are at hand. Each level gets a
//! [`Slot`], which finds out the key that it is under now. Moving both would let whoever gets the
//! new key read both, so that takes `--level`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Rotation;
use crate::base::diagnostic::Diagnostic;
use crate::hiera::{Layer, Level, Placement};
use crate::keys::{Fingerprint, Half, LevelKey, PrivateKey, PublicKey};
use crate::project::{GapKind, Project};
use crate::recrypt::input::Input;
use crate::recrypt::readers::{self, named};
use crate::token::Ciphertext;

/// A level with one of its keys. A key path with a variable in it gives a level several.
pub(super) struct Slot<'p> {
    pub(super) key: LevelKey<'p>,
    /// The data files that it may read.
    pub(super) files: BTreeSet<PathBuf>,
    /// Some values of the files that it surely reads, or is the first to.
    sample: Vec<Ciphertext>,
    /// The public key that the repository gives it.
    pub(super) committed: Option<PublicKey>,
    /// The key that it is under now, if that can be told.
    pub(super) under: Option<Fingerprint>,
    pub(super) standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Moves,
    Keeps,
    /// Its data is not in this checkout.
    DataElsewhere,
    /// It belongs to a module that is fetched on deploy, so a change here would not last.
    Fetched,
}

pub(super) struct Levels<'p> {
    pub(super) slots: Vec<Slot<'p>>,
}

impl Slot<'_> {
    pub(super) fn name(&self) -> &str {
        &self.key.level.name
    }

    pub(super) fn key_name(&self) -> &str {
        self.key.name().unwrap_or_default()
    }

    pub(super) fn has_values(&self) -> bool {
        !self.sample.is_empty()
    }

    /// The key that opens most of its values. None if most open with no key at hand.
    fn opener(&self, keys: &[&PrivateKey]) -> Option<Fingerprint> {
        let opens = |key: &&&PrivateKey| {
            let opened = self.sample.iter().filter(|value| key.open(value).is_ok());
            2 * opened.count() >= self.sample.len()
        };
        let key = keys.iter().filter(|_| self.has_values()).find(opens)?;
        Some(key.fingerprint())
    }
}

impl<'p> Levels<'p> {
    pub(super) fn survey(job: &Rotation<'_>, project: &'p Project, inputs: &[Input]) -> Self {
        const SAMPLE: usize = 32;
        let mut slots = indexmap::IndexMap::new();
        let empty = |key: LevelKey<'p>| Slot {
            standing: place_of(project, key.level),
            key,
            files: BTreeSet::new(),
            sample: Vec::new(),
            committed: None,
            under: None,
        };
        for input in inputs {
            let path = input.source.path();
            for (level, link, is_first) in readers::by_any_name(project, path) {
                let key = LevelKey::of(project, level, Some(&link));
                let Some(name) = key.name().map(String::from) else {
                    continue;
                };
                let slot = slots
                    .entry((level.index, name))
                    .or_insert_with(|| empty(key));
                slot.files.insert(path.into());
                if slot.files.len() == 1 {
                    slot.committed = job.keys.for_file(&link).repository_key().ok().cloned();
                }
                if (is_first || readers::is_certain(level)) && slot.sample.len() < SAMPLE {
                    slot.sample.extend(input.live_pkcs7().take(SAMPLE / 4));
                }
            }
        }
        for key in readers::level_keys(project) {
            if !slots.keys().any(|(index, _)| *index == key.level.index) {
                slots.insert((key.level.index, String::new()), empty(key));
            }
        }
        slots.sort_keys();
        let mut slots = Vec::from_iter(slots.into_values());
        for slot in slots.iter_mut().filter(|slot| slot.files.is_empty()) {
            let file = readers::example_file(project, slot.key.level);
            slot.committed =
                file.and_then(|it| job.keys.for_file(&it).repository_key().ok().cloned());
        }
        Self { slots }
    }

    /// Finds each level's key, among those at hand and the new one. The best evidence is the very
    /// file that the level names. Where there are several keys, the committed copy comes next: a
    /// value under another level's key must not pull its level along.
    pub(super) fn identify(&mut self, job: &Rotation<'_>, project: &Project, keys: &[&PrivateKey]) {
        let has_several = readers::has_several_keys(project);
        for slot in &mut self.slots {
            let here = |half| slot.key.half(half)?.here.as_ref();
            let private = || {
                Some(
                    job.keys
                        .load_private(here(Half::Private)?)
                        .ok()?
                        .fingerprint(),
                )
            };
            let public = || {
                Some(
                    job.keys
                        .load_public(here(Half::Public)?)
                        .ok()?
                        .fingerprint(),
                )
            };
            let committed = slot.committed.as_ref().map(PublicKey::fingerprint);
            slot.under = (private().or_else(public))
                .or(committed.filter(|_| has_several))
                .or_else(|| slot.opener(keys))
                .or(committed);
        }
        // Levels that name one file have one key, whether or not each has a value to show it.
        let known = self
            .slots
            .iter()
            .filter_map(|it| Some((it.key.clone(), it.under?, it.has_values())));
        let mut known = Vec::from_iter(known);
        known.sort_by_key(|(_, _, has_values)| !has_values);
        for slot in &mut self.slots {
            let same = known.iter().find(|(key, ..)| key.is_same_as(&slot.key));
            slot.under = same.map(|&(_, under, _)| under);
        }
        // With one key and no value, the private key that the user named must be it.
        if let (false, true, [only, _new]) = (has_several, job.names_old_key(), keys) {
            for slot in self.slots.iter_mut().filter(|it| it.under.is_none()) {
                slot.under = Some(only.fingerprint());
            }
        }
    }

    /// Marks the levels that move. `at_hand` are the old keys. A level that is under the `new` one already moves too, since its
    /// key paths may not have been switched yet.
    pub(super) fn choose(
        &mut self,
        job: &Rotation<'_>,
        at_hand: &[PrivateKey],
        new: Fingerprint,
        is_resumed: bool,
    ) -> Result<(), Diagnostic> {
        self.check_names(job.levels)?;
        let is_old = |key| at_hand.iter().any(|it| Some(it.fingerprint()) == key);
        for slot in &mut self.slots {
            let is_named = job.levels.iter().any(|name| name == slot.name());
            let can_move = is_old(slot.under) || slot.under == Some(new);
            if is_named && slot.standing != Standing::Keeps {
                let error = format!(
                    "the data of {} is not in this repository",
                    named([slot.name()])
                );
                return Err(Diagnostic::new(error).help("run this where that data is kept"));
            } else if is_named && !can_move && slot.has_values() {
                let (level, key) = (named([slot.name()]), slot.key_name());
                let error = format!("no private key at hand is that of {level}, {key}");
                return Err(Diagnostic::new(error).help("name it with --pkcs7-private-key"));
            } else if is_named
                || job.levels.is_empty() && can_move && slot.standing == Standing::Keeps
            {
                slot.standing = Standing::Moves;
            }
        }

        let old = BTreeSet::from_iter(
            self.moving()
                .filter_map(|it| it.under)
                .filter(|&it| it != new),
        );
        if old.len() > 1 {
            let groups = old.iter().map(|&key| named(self.names_under(key)));
            let groups = Vec::from_iter(groups).join("; ");
            if job.levels.is_empty() {
                let error = format!("the private keys at hand serve different levels: {groups}");
                return Err(Diagnostic::new(error).help(
                    "rotate one key at a time, each to a pair of its own: name its levels with \
                     --level NAME",
                ));
            }
            job.console.warn(&format!(
                "these had different keys, and will share one: {groups}"
            ));
        }
        let is_unnamed = |slot: &&Slot<'_>| job.levels.iter().all(|name| name != slot.name());
        let done = self
            .slots
            .iter()
            .filter(|it| it.under == Some(new))
            .filter(is_unnamed);
        let done = Vec::from_iter(done.map(Slot::name));
        let joining = Vec::from_iter(
            self.moving()
                .filter(|it| it.under != Some(new))
                .map(Slot::name),
        );
        if !done.is_empty() && !joining.is_empty() && !is_resumed {
            let error = Diagnostic::new(format!(
                "the pair in --to is already that of {}, and would open {} too",
                named(done),
                named(joining)
            ));
            return Err(error.help(
                "give --to a new folder; if they are meant to share a key, name them all with --level",
            ));
        }
        Ok(())
    }

    fn check_names(&self, names: &[String]) -> Result<(), Diagnostic> {
        let is_known = |name: &&String| self.slots.iter().any(|slot| slot.name() == *name);
        let Some(unknown) = names.iter().find(|name| !is_known(name)) else {
            return Ok(());
        };
        let error = Diagnostic::new(format!("no level with a PKCS7 key is named \"{unknown}\""));
        Err(match self.slots.is_empty() {
            true => error,
            false => error.help(format!(
                "choose among {}",
                named(self.slots.iter().map(Slot::name))
            )),
        })
    }

    fn names_under(&self, key: Fingerprint) -> impl Iterator<Item = &str> {
        self.moving()
            .filter(move |it| it.under == Some(key))
            .map(Slot::name)
    }

    pub(super) fn moving(&self) -> impl Iterator<Item = &Slot<'p>> + Clone {
        self.slots
            .iter()
            .filter(|it| it.standing == Standing::Moves)
    }

    pub(super) fn keeping(&self) -> impl Iterator<Item = &Slot<'p>> + Clone {
        self.slots
            .iter()
            .filter(|it| it.standing == Standing::Keeps)
    }

    pub(super) fn moves(&self, level: &Level) -> bool {
        self.moving()
            .any(|slot| slot.key.level.index == level.index)
    }

    pub(super) fn reading(&self, file: &Path) -> Vec<&Slot<'p>> {
        Vec::from_iter(self.slots.iter().filter(|slot| slot.files.contains(file)))
    }

    /// Whether a level that keeps its key has this one.
    pub(super) fn is_kept(&self, key: Fingerprint) -> bool {
        self.keeping().any(|slot| slot.under == Some(key))
    }

    /// Whether `--level` takes some levels off a key, and leaves others on it.
    pub(super) fn splits_a_key(&self) -> bool {
        self.moving()
            .filter_map(|it| it.under)
            .any(|key| self.is_kept(key))
    }
}

fn place_of(project: &Project, level: &Level) -> Standing {
    let datadir = project.hiera.fixed_datadir(level);
    let mut gaps = project.gaps().iter();
    let is_absent =
        gaps.any(|it| matches!(it.kind, GapKind::AbsentDatadir { .. }) && it.path == datadir);
    let config = &level.config.file;
    if matches!(level.config.layer, Layer::Module(_))
        && project.is_ignored(config.name())
        && !crate::git::would_track(config.path())
    {
        Standing::Fetched
    } else if is_absent || level.datadir.placement == Placement::Outside {
        Standing::DataElsewhere
    } else {
        Standing::Keeps
    }
}
