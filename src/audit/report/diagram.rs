//! Lays out the picture of the hierarchy: levels on the left, files of secrets on the right.

use std::collections::{BTreeMap, BTreeSet};

use super::{LevelRow, Report};
use crate::access::Via;

/// The height of a row in pixels, which the style sheet shares.
pub(super) const ROW: usize = 60;
/// Past this many, files are drawn as their folders, and then the least exposed are left out.
const MOST_BOXES: usize = 12;

pub(super) struct Diagram<'r> {
    pub(super) levels: Vec<&'r LevelRow>,
    /// Levels of modules that have nothing to do with secrets.
    pub(super) other_levels: usize,
    pub(super) stores: Vec<Store>,
    pub(super) other_stores: usize,
    pub(super) wires: Vec<Wire>,
    pub(super) height: usize,
}

/// A file of secrets, or a folder of such files.
#[derive(Default)]
pub(super) struct Store {
    pub(super) name: String,
    pub(super) secrets: usize,
    exposed: BTreeSet<(String, usize, String)>,
    /// By the level's index.
    ways: BTreeMap<usize, Way>,
}

/// Ordered so that the most telling way between a level and a store is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    Honest,
    Climbing,
    Lying,
}

pub(super) struct Wire {
    /// An SVG path, in a box that is 100 wide.
    pub(super) path: String,
    pub(super) class: &'static str,
}

impl Store {
    pub(super) fn exposed(&self) -> usize {
        self.exposed.len()
    }
}

impl<'r> Diagram<'r> {
    pub(super) fn of(report: &'r Report) -> Self {
        let matters = |level: &LevelRow| !level.layer.starts_with("module") || level.decrypts;
        let levels = report.levels.iter().enumerate();
        let (indexes, levels): (Vec<_>, Vec<_>) = levels.filter(|(_, it)| matters(it)).unzip();

        let mut stores = stores(report, str::to_owned);
        if stores.len() > MOST_BOXES {
            let folder = |file: &str| format!("{}/*", file.rsplit_once('/').map_or(".", |it| it.0));
            stores = self::stores(report, folder);
        }
        stores.sort_by_key(|store| std::cmp::Reverse(store.exposed()));
        let other_stores = stores.len().saturating_sub(MOST_BOXES);
        stores.truncate(MOST_BOXES);
        // Beside the level that owns them, so that few wires cross.
        stores.sort_by_cached_key(|store| {
            let own = store
                .ways
                .iter()
                .min_by_key(|(_, way)| **way == Way::Climbing);
            (
                own.map_or(usize::MAX, |(&level, _)| level),
                store.name.clone(),
            )
        });

        let mut wires = Vec::new();
        for (to, store) in stores.iter().enumerate() {
            for (level, &way) in &store.ways {
                wires.extend(
                    indexes
                        .binary_search(level)
                        .ok()
                        .map(|from| (way, from, to)),
                );
            }
        }
        wires.sort();
        Self {
            height: ROW * levels.len().max(stores.len()),
            other_levels: report.levels.len() - levels.len(),
            wires: wires.into_iter().map(wire).collect(),
            levels,
            stores,
            other_stores,
        }
    }
}

fn stores(report: &Report, name_of: impl Fn(&str) -> String) -> Vec<Store> {
    let mut stores = BTreeMap::<String, Store>::new();
    for secret in &report.secrets {
        let store = stores.entry(name_of(&secret.file)).or_default();
        store.secrets += 1;
        store
            .ways
            .extend(secret.levels.iter().map(|&level| (level, Way::Honest)));
    }
    for exposure in &report.exposures {
        let store = stores.entry(name_of(&exposure.file)).or_default();
        store
            .exposed
            .insert((exposure.file.clone(), exposure.line, exposure.key.clone()));
        let way = store
            .ways
            .entry(exposure.level_index)
            .or_insert(Way::Climbing);
        *way = (*way).max(match exposure.via {
            Via::Traversal => Way::Climbing,
            _ => Way::Lying,
        });
    }
    stores
        .into_iter()
        .map(|(name, store)| Store { name, ..store })
        .collect()
}

fn wire((way, from, to): (Way, usize, usize)) -> Wire {
    let [start, end] = [from, to].map(|row| row * ROW + ROW / 2);
    Wire {
        path: format!("M0 {start}C50 {start} 50 {end} 100 {end}"),
        class: match way {
            Way::Honest => "honest",
            Way::Climbing => "climbing",
            Way::Lying => "lying",
        },
    }
}
