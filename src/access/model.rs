//! A repository as the search for proofs sees it: its data files, its code, and who has a say
//! in each term of that code.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexSet;

use super::influence::{Answers, Influence, Question};
use super::reach::injection::Carrier;
use crate::base::limits;
use crate::base::value::{Map, Value};
use crate::compile::trace::claims::{Claims, STRANGER};
use crate::compile::trace::manifests::Manifests;
use crate::compile::trace::references::hierarchy_references;
pub(crate) use crate::compile::trace::references::{plain_reference, reference, variables};
use crate::compile::trace::scope::ScopeId;
use crate::compile::trace::term::{Term, TermId};
use crate::compile::trace::{Block, Program};
use crate::hiera::{File, Hiera, LOOKUP_OPTIONS, Level, Location, Resolved};
use crate::project::Project;

/// A data file under one of its names. A symbolic link gives it a second.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) file: Arc<File>,
}

/// A moment of some node's compilation at which a lookup can happen.
#[derive(Clone, Debug)]
pub(super) struct Stance {
    pub(super) scope: ScopeId,
    /// The node block, if the moment belongs to one.
    pub(super) block: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Model<'h> {
    pub(crate) repo: &'h Project,
    pub(crate) hiera: &'h Hiera,
    pub(crate) manifests: Manifests,
    pub(crate) program: Program,
    pub(crate) targets: Vec<Target>,
    /// Every folder of the repository, the root first.
    pub(super) folders: Vec<String>,
    pub(super) carriers: Vec<Carrier>,
    /// One for each distinct scope, those that any node has first.
    pub(super) stances: Vec<Stance>,
    /// For each term, by its index.
    pub(super) influences: Vec<Influence>,
    pub(super) known_answers: Mutex<HashMap<Question, Arc<Answers>>>,
    setters: OnceLock<HashMap<String, Vec<usize>>>,
}

impl<'h> Model<'h> {
    pub(super) fn new(repo: &'h Project) -> Self {
        let hiera = &repo.hiera;
        let targets = targets(repo);
        let carriers = Carrier::all(&targets);
        let mut manifests = Manifests::with_modules(hiera);
        let in_data = carriers
            .iter()
            .map(|carrier| plain_reference(&carrier.variable));
        let references: IndexSet<_> = hierarchy_references(hiera).chain(in_data).collect();
        let references = Vec::from_iter(references);
        let program = Program::trace(&mut manifests, &references, &classifier_variables(hiera));
        let mut model = Self {
            repo,
            hiera,
            stances: stances(&program),
            folders: std::iter::once(String::new())
                .chain(repo.contents().folders.clone())
                .collect(),
            influences: Vec::new(),
            known_answers: Mutex::default(),
            setters: OnceLock::new(),
            manifests,
            program,
            targets,
            carriers,
        };
        for id in model.program.terms.ids() {
            let influence = model.work_out_influence(id);
            model.influences.push(influence);
        }
        model
    }

    pub(crate) fn term(&self, id: TermId) -> &Term {
        &self.program.terms[id]
    }

    pub(crate) fn influence(&self, id: TermId) -> &Influence {
        &self.influences[id.index()]
    }

    /// Whether a node can change a term by choosing its facts.
    pub(crate) fn follows_facts(&self, id: TermId) -> bool {
        self.influence(id).fact.is_some()
    }

    /// Every location, in lookup order.
    pub(crate) fn locations(&self) -> impl Iterator<Item = (&'h Level, &'h Location)> + use<'h> {
        let levels = self.hiera.levels.iter();
        levels.flat_map(|level| {
            level
                .locations
                .iter()
                .map(move |location| (level, location))
        })
    }

    /// The levels that read a file when their variables have honest values.
    pub(crate) fn homes(&self, file: &File) -> Vec<&'h Level> {
        let data = self.repo.data_file(file).into_iter();
        data.flat_map(|data| self.repo.readers(data)).collect()
    }

    /// The scopes in which a location's variables differ, and at most [`limits::STANCES`].
    pub(super) fn stances_of(
        &self,
        level: &Level,
        location: &Location,
        keep: impl Fn(&Influence) -> bool,
    ) -> Vec<&Stance> {
        let mut seen = HashSet::new();
        let differs = |stance: &&Stance| {
            let terms: Vec<_> = self.location_terms(level, location, stance.scope).collect();
            keep(&self.joint_influence(terms.iter().copied())) && seen.insert(terms)
        };
        self.stances
            .iter()
            .filter(differs)
            .take(limits::STANCES)
            .collect()
    }

    /// Each entry of `lookup_options` in the data: its file, its key or pattern, and its options.
    pub(crate) fn lookup_options(&self) -> impl Iterator<Item = (&Target, String, Map)> {
        self.setters(LOOKUP_OPTIONS).flat_map(|target| {
            let entries = match target.file.data().value(LOOKUP_OPTIONS) {
                Some(Value::Map(entries)) => entries,
                _ => Map::new(),
            };
            entries.into_iter().filter_map(move |entry| match entry {
                (Value::String(name), Value::Map(options)) => {
                    Some((target, name.to_string(), options))
                }
                _ => None,
            })
        })
    }

    /// The data files that set a key.
    pub(crate) fn setters(&self, key: &str) -> impl Iterator<Item = &Target> + Clone + use<'_> {
        let setters = self.setters.get_or_init(|| {
            let mut setters = HashMap::<String, Vec<usize>>::new();
            for (index, target) in self.targets.iter().enumerate() {
                for key in target.file.data().keys.keys() {
                    setters.entry(key.clone()).or_default().push(index);
                }
            }
            setters
        });
        let indices = setters.get(key).into_iter().flatten();
        indices.map(|&index| &self.targets[index])
    }

    /// A node that gets to a stance: any node if that will do, or else one that its block names.
    pub(super) fn node_at(&self, stance: &Stance) -> Option<Claims> {
        let nodes = &self.program.nodes;
        let block = stance.block.or(nodes.matching(STRANGER));
        let block = block.or((!nodes.blocks.is_empty()).then_some(0));
        if nodes.matching(STRANGER) == block {
            return Some(Claims::default());
        }
        let named = nodes.by_name.iter().filter(|(_, at)| Some(**at) == block);
        let patterns = nodes.by_pattern.iter().filter(|(_, at)| Some(*at) == block);
        let samples = patterns.flat_map(|(pattern, _)| pattern.samples(None));
        let mut names = named.map(|(name, _)| name.clone()).chain(samples);
        Some(Claims {
            node: Some(names.find(|name| nodes.matching(name) == block)?),
            ..Claims::default()
        })
    }

    /// The scope in which the least particular node's classes look their keys up.
    pub(crate) fn usual_scope(&self) -> ScopeId {
        self.stances
            .first()
            .map_or(self.program.top.end, |stance| stance.scope)
    }

    /// Whether a file that a level reads in honest use holds a secret.
    pub(crate) fn holds_secrets(&self, level: &Level) -> bool {
        let mut files = self
            .repo
            .data()
            .iter()
            .filter(|data| data.secrets().next().is_some());
        files.any(|data| {
            self.repo
                .readers(data)
                .any(|reader| reader.index == level.index)
        })
    }

    /// The least particular node that gets a catalog.
    pub(crate) fn any_node(&self) -> Claims {
        let mut nodes = self
            .stances
            .iter()
            .filter_map(|stance| self.node_at(stance));
        nodes.next().unwrap_or_default()
    }
}

fn stances(program: &Program) -> Vec<Stance> {
    let nodes = &program.nodes;
    let gives_a_catalog = |block: &Block| !block.failures.contains(&TermId::TRUE);
    let mut order: Vec<_> = (0..nodes.blocks.len()).collect();
    let strangers = nodes.matching(STRANGER);
    order.sort_by_key(|&index| Some(index) != strangers);
    order.retain(|&index| gives_a_catalog(&nodes.blocks[index]));

    let blocks = order
        .iter()
        .map(|&index| (Some(index), &nodes.blocks[index]));
    let ends = blocks.clone().map(|(index, block)| (index, block.end));
    let top_end = order.is_empty().then_some((None, program.top.end));
    let sites = blocks.chain([(order.first().copied(), &program.top)]);
    let sites = sites.flat_map(|(index, block)| block.sites.iter().map(move |s| (index, s.scope)));
    let mut seen = HashSet::new();
    (ends.chain(top_end).chain(sites))
        .filter(|(_, scope)| seen.insert(*scope))
        .map(|(block, scope)| Stance { scope, block })
        .collect()
}

fn targets(repo: &Project) -> Vec<Target> {
    let files = repo
        .data()
        .iter()
        .map(|data| (data.file.name(), &data.file));
    let links = repo.contents().links.iter();
    let links = links.filter_map(|(name, leads_to)| match leads_to {
        Resolved::File(file) if repo.data_file(file).is_some() => Some((name.as_str(), file)),
        _ => None,
    });
    (files.chain(links))
        .filter(|(_, file)| !repo.hiera.is_config(file))
        .map(|(name, file)| Target {
            name: name.to_owned(),
            file: file.clone(),
        })
        .collect()
}

fn classifier_variables(hiera: &Hiera) -> HashMap<String, Term> {
    let names = hiera.settings.variables.iter().map(|each| &each.name);
    (names.map(|name| (name.clone(), Term::Server(name.clone())))).collect()
}
