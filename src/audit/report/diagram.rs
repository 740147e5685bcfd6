//! Lays out a picture with boxes on the left, files of secrets on the right, and wires between.
//!
//! The level `roles/%{facts.role}.eyaml` is a [`Source`], `data/roles/db.eyaml` is a [`Store`], and
//! a red [`Wire`] joins them if a node can lie its way from the one to the other.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Report;
use super::levels::{self, LevelRow};
use crate::access::Via;
use crate::access::grants::Role;
use crate::base::console::count;

/// The height of a row in pixels, which the style sheet shares.
pub(super) const ROW: usize = 52;
/// There is room for this many stores, or for `SPARE_STORES` more than there are sources.
const MOST_STORES: usize = 14;
const SPARE_STORES: usize = 8;
/// Past this many, those with the fewest secrets are left out.
const MOST_ROLES: usize = 20;
/// With `../`, every level leads to every file. Past this many such wires, each store keeps one.
const MOST_TRAVERSALS: usize = 30;

pub(super) struct Diagram {
    pub(super) sources: Vec<Source>,
    /// What is not drawn, a phrase each.
    pub(super) left_out: Vec<String>,
    pub(super) stores: Vec<Store>,
    pub(super) wires: Vec<Wire>,
    pub(super) height: usize,
}

/// A level, or a group of nodes.
pub(super) struct Source {
    pub(super) name: String,
    pub(super) aside: String,
    pub(super) detail: String,
    pub(super) tag: String,
    pub(super) class: String,
}

/// A file of secrets, or a folder of such files.
#[derive(Default)]
pub(super) struct Store {
    pub(super) name: String,
    pub(super) secrets: usize,
    pub(super) exposed: usize,
    /// From the top of the picture, in pixels.
    pub(super) top: usize,
    /// By the source's index.
    ways: BTreeMap<usize, Way>,
}

/// How a source gets to a store. Of several ways, the last in this order is drawn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    /// Through code that could not be evaluated.
    Possible,
    Honest,
    /// With `../` in a fact.
    Traversal,
    /// With any other false fact.
    Lying,
}

pub(super) struct Wire {
    /// An SVG path, in a box that is 100 wide.
    pub(super) path: String,
    pub(super) class: &'static str,
}

/// A source's index, a file's name, and how the one gets to the other.
type Link<'r> = (usize, &'r str, Way);

impl Diagram {
    /// Which level opens which secrets.
    pub(super) fn of_levels(report: &Report) -> Self {
        let (levels, quiet) = levels::shown(&report.levels);
        let rows = levels.iter().enumerate();
        let rows = rows.flat_map(|(row, level)| level.indexes.iter().map(move |&it| (it, row)));
        let row_of = HashMap::<_, _>::from_iter(rows);
        let mut links = Vec::new();
        let files = report.repo.read_files();
        for data in files.filter(|it| it.secrets().next().is_some()) {
            let readers = report.repo.readers(data).filter(|level| level.decrypts());
            let rows = readers.filter_map(|level| row_of.get(&level.index));
            links.extend(rows.map(|&row| (row, data.file.name(), Way::Honest)));
        }
        for exposure in &report.analysis.exposures {
            let way = if exposure.via == Via::Traversal {
                Way::Traversal
            } else {
                Way::Lying
            };
            let row = row_of.get(&exposure.level);
            links.extend(row.map(|&row| (row, exposure.secret.file.name(), way)));
        }
        let mut diagram = Self::new(
            report,
            levels.iter().map(Source::of_level).collect(),
            &links,
        );
        if quiet > 0 {
            diagram.left_out.push(format!(
                "{} of modules, with no secrets",
                count(quiet, "level")
            ));
        }
        diagram
    }

    /// Which role gets which secrets, with honest facts.
    pub(super) fn of_roles(report: &Report, roles: &[Role]) -> Self {
        let mut drawn = Vec::from_iter(roles);
        drawn.sort_by_key(|role| std::cmp::Reverse(role.delivered.len() + role.possible.len()));
        drawn.truncate(MOST_ROLES);
        drawn.sort_by_key(|role| &role.label);
        let mut links = Vec::new();
        for (row, role) in drawn.iter().enumerate() {
            for (secrets, way) in [
                (&role.delivered, Way::Honest),
                (&role.possible, Way::Possible),
            ] {
                links.extend(secrets.iter().map(|secret| (row, secret.file.name(), way)));
            }
        }
        let mut diagram = Self::new(
            report,
            drawn.into_iter().map(Source::of_role).collect(),
            &links,
        );
        let others = roles.len() - diagram.sources.len();
        diagram
            .left_out
            .extend((others > 0).then(|| count(others, "more role")));
        diagram
    }

    fn new(report: &Report, sources: Vec<Source>, links: &[Link]) -> Self {
        let most = MOST_STORES.max(sources.len() + SPARE_STORES);
        let mut stores = stores(report, links, most);
        stores.sort_by_key(|store| std::cmp::Reverse((store.exposed, store.secrets)));
        let others = stores.len().saturating_sub(most);
        stores.truncate(most);
        // Each store goes near the middle of its own sources, so that few wires cross.
        stores.sort_by_cached_key(|store| {
            let own = store.ways.iter().filter(|(_, way)| **way != Way::Traversal);
            let own = Vec::from_iter(own.map(|(&source, _)| source * ROW));
            let middle = own.iter().sum::<usize>().checked_div(own.len());
            (middle.unwrap_or(usize::MAX), store.name.clone())
        });
        let height = ROW * sources.len().max(stores.len()).max(1);
        let step = height / stores.len().max(1);
        let all_ways = stores.iter().flat_map(|store| store.ways.values());
        let is_tangled = all_ways.filter(|way| **way == Way::Traversal).count() > MOST_TRAVERSALS;
        let mut left_out = Vec::from_iter((others > 0).then(|| count(others, "more folder")));
        left_out.extend(is_tangled.then(|| "all but one `../` way to each".into()));
        let mut wires = Vec::new();
        for (row, store) in stores.iter_mut().enumerate() {
            store.top = row * step + (step - ROW) / 2;
            if is_tangled {
                store.keep_nearest_traversal();
            }
            wires.extend(
                store
                    .ways
                    .iter()
                    .map(|(&source, &way)| (way, source * ROW, store.top)),
            );
        }
        wires.sort();
        Self {
            sources,
            left_out,
            stores,
            wires: wires.into_iter().map(wire).collect(),
            height,
        }
    }
}

impl Store {
    fn keep_nearest_traversal(&mut self) {
        let traversals = self.ways.iter().filter(|(_, way)| **way == Way::Traversal);
        let nearest = traversals
            .map(|(&source, _)| source)
            .min_by_key(|it| (it * ROW).abs_diff(self.top));
        self.ways
            .retain(|&source, way| *way != Way::Traversal || Some(source) == nearest);
    }
}

impl Source {
    fn of_role(role: &Role) -> Self {
        let possible = match role.possible.len() {
            0 => String::new(),
            number => format!(", {number} possible"),
        };
        Self {
            name: role.label.clone(),
            aside: count(role.nodes, "node"),
            detail: format!("{} delivered{possible}", role.delivered.len()),
            tag: count(role.delivered.len() + role.possible.len(), "secret"),
            class: "role".into(),
        }
    }

    fn of_level(level: &LevelRow) -> Self {
        let idle = if level.exposes == 0 { " idle" } else { "" };
        let unread = if level.audited { "" } else { ", not read" };
        Self {
            name: level.name.clone(),
            aside: format!("{}{unread}", level.backend),
            detail: level.short_paths(),
            tag: level.trust.to_string(),
            class: format!("level {}{idle}", level.trust),
        }
    }
}

fn stores(report: &Report, links: &[Link], most: usize) -> Vec<Store> {
    let merged = merged_folders(report, most);
    let name_of = |file: &str| match merged.contains(folder(file)) {
        true => format!("{}/*", folder(file)),
        false => file.to_owned(),
    };
    let mut stores = BTreeMap::<String, Store>::new();
    for secret in report.repo.secrets() {
        let store = stores.entry(name_of(secret.file.name())).or_default();
        store.secrets += 1;
    }
    let exposed = report
        .analysis
        .exposures
        .chunk_by(|a, b| a.secret == b.secret);
    for exposure in exposed.filter_map(<[_]>::first) {
        let store = stores
            .entry(name_of(exposure.secret.file.name()))
            .or_default();
        store.exposed += 1;
    }
    for &(source, file, way) in links {
        let store = stores.entry(name_of(file)).or_default();
        let known = store.ways.entry(source).or_insert(way);
        *known = way.max(*known);
    }
    let named = stores
        .into_iter()
        .map(|(name, store)| Store { name, ..store });
    named.collect()
}

/// The fullest folders are drawn as one box each, until there are no more than `most` boxes.
fn merged_folders<'r>(report: &Report<'r>, most: usize) -> HashSet<&'r str> {
    let mut sizes = BTreeMap::<&str, usize>::new();
    let files = report.repo.data().iter();
    for data in files.filter(|it| it.secrets().next().is_some()) {
        *sizes.entry(folder(data.file.name())).or_default() += 1;
    }
    let mut boxes: usize = sizes.values().sum();
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|(_, files)| *files);
    let mut merged = HashSet::new();
    while boxes > most
        && let Some((name, files @ 2..)) = sizes.pop()
    {
        merged.insert(name);
        boxes -= files - 1;
    }
    merged
}

fn folder(file: &str) -> &str {
    file.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

fn wire((way, from, to): (Way, usize, usize)) -> Wire {
    let [start, end] = [from, to].map(|top| top + ROW / 2);
    Wire {
        path: format!("M0 {start}C50 {start} 50 {end} 100 {end}"),
        class: match way {
            Way::Possible => "possible",
            Way::Honest => "honest",
            Way::Traversal => "climbing",
            Way::Lying => "lying",
        },
    }
}
