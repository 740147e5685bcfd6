//! The paths that one level tries for one node.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use indexmap::IndexSet;

use super::stand_in::{self, Piece};
use crate::base::value::Value;
use crate::hiera::checkout::TooManyPatterns;
use crate::hiera::{Checkout, File, Hiera, Level, Resolved, escape_glob};

/// From this many files on, a glob's matches are kept and indexed. The audit opens a session
/// for each proof, and would otherwise walk every match each time.
const MANY: usize = 32;

#[derive(Clone)]
pub(super) struct Place {
    /// Absolute, with the node's values in it.
    pub(super) path: String,
    pub(super) resolved: Resolved,
    /// For a file that a partly unknown path may name: which of the level's paths that is.
    pub(super) guessed_for: Option<usize>,
}

pub(super) struct Places {
    pub(super) all: Vec<Place>,
    /// For each top-level key, the positions of the YAML files that have it.
    by_key: OnceLock<HashMap<String, Vec<usize>>>,
}

/// What all sessions share.
#[derive(Default)]
pub(in crate::hiera) struct PlaceCache {
    /// The matches of large globs, by their patterns.
    globs: Mutex<HashMap<Vec<String>, Arc<Places>>>,
    /// One for each level.
    firsts: OnceLock<Vec<OnceLock<First>>>,
}

/// A level's places for the first node that was compiled. The audit's nodes differ from that one in
/// a fact or two, so for them it holds in nearly every level.
pub(super) struct First {
    /// Those of the level's variables, in the order in which they are written.
    pub(super) values: Vec<Value>,
    pub(super) places: Arc<Places>,
}

impl Hiera {
    pub(super) fn first_places(&self, level: &Level) -> Option<&OnceLock<First>> {
        let empty = || self.levels.iter().map(|_| OnceLock::new()).collect();
        self.places.firsts.get_or_init(empty).get(level.index)
    }
}

impl Places {
    /// A level's locations are all of one kind.
    pub(super) fn resolve(
        checkout: &Checkout,
        cache: &PlaceCache,
        level: &Level,
        paths: Vec<String>,
    ) -> Result<Arc<Self>, TooManyPatterns> {
        if paths.iter().any(|path| stand_in::is_in(path)) {
            return Self::guess(checkout, cache, level, paths);
        }
        if !level.is_glob() {
            let place = |path: String| Place {
                resolved: checkout.resolve(&path),
                path,
                guessed_for: None,
            };
            return Ok(Self::new(paths.into_iter().map(place).collect()));
        }
        let known = || cache.globs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(places) = known().get(&paths) {
            return Ok(places.clone());
        }
        let place = |file: Arc<File>| Place {
            path: file.path().to_string_lossy().into_owned(),
            resolved: Resolved::File(file),
            guessed_for: None,
        };
        let mut all = Vec::new();
        for pattern in &paths {
            all.extend(checkout.glob(pattern)?.into_iter().map(place));
        }
        let places = Self::new(all);
        if places.all.len() >= MANY {
            known().insert(paths, places.clone());
        }
        Ok(places)
    }

    /// Takes each unknown part of a path for any name, or for none.
    fn guess(
        checkout: &Checkout,
        cache: &PlaceCache,
        level: &Level,
        paths: Vec<String>,
    ) -> Result<Arc<Self>, TooManyPatterns> {
        let mut all = Vec::new();
        for (position, path) in paths.into_iter().enumerate() {
            if !stand_in::is_in(&path) {
                all.extend(
                    Self::resolve(checkout, cache, level, vec![path])?
                        .all
                        .iter()
                        .cloned(),
                );
                continue;
            }
            let known = Vec::from_iter(stand_in::pieces(&path).filter_map(|piece| match piece {
                Piece::Text(text) if level.is_glob() => Some(text.to_owned()),
                Piece::Text(text) => Some(escape_glob(text)),
                _ => None,
            }));
            let mut files = IndexSet::<_>::from_iter(checkout.glob(&known.join("*"))?);
            files.extend(checkout.glob(&known.concat())?);
            all.extend(files.into_iter().map(|file| Place {
                path: file.path().to_string_lossy().into_owned(),
                resolved: Resolved::File(file),
                guessed_for: Some(position),
            }));
        }
        Ok(Self::new(all))
    }

    fn new(all: Vec<Place>) -> Arc<Self> {
        let by_key = OnceLock::new();
        Arc::new(Self { all, by_key })
    }

    /// Whether none of the paths exists.
    pub(super) fn are_missing(&self) -> bool {
        self.all
            .iter()
            .all(|it| matches!(it.resolved, Resolved::Missing))
    }

    /// The places to ask for a key. With `may_skip`, most of those that lack it are left out.
    pub(super) fn asked_for(&self, key: &str, may_skip: bool) -> Vec<&Place> {
        if !may_skip || self.all.len() < MANY {
            return self.all.iter().collect();
        }
        let holders = self.by_key.get_or_init(|| self.index()).get(key);
        // Two always stay, since Puppet merges differently when there is only one.
        let later = holders.into_iter().flatten().filter(|&&at| at >= 2);
        [0, 1]
            .iter()
            .chain(later)
            .filter_map(|&at| self.all.get(at))
            .collect()
    }

    fn index(&self) -> HashMap<String, Vec<usize>> {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        for (position, place) in self.all.iter().enumerate() {
            if let Resolved::File(file) = &place.resolved {
                for key in file.data().keys.keys() {
                    by_key.entry(key.clone()).or_default().push(position);
                }
            }
        }
        by_key
    }
}

impl std::fmt::Debug for PlaceCache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("PlaceCache")
    }
}
