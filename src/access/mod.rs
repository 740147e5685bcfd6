//! Who controls each level of the hierarchy, and which secrets a node can obtain by lying.
//!
//! Take the level `roles/%{role}.eyaml` and `$role = $facts['app']`. `outline` reads the code.
//! `bound` finds that `role` can be any text of the node's, so every `.eyaml` file is in range.
//! `search` proposes `{"app": "db"}`, and `confirm` compiles that node and finds the secret.
//!
//! Each step has its own power. Only the bound can say safe, and only a compiled node can say
//! exposed. A secret that is in range and has no proof is undecided.

pub(crate) mod advice;
mod blast_radius;
mod bound;
mod confirm;
mod cross_check;
mod data;
mod exposure;
pub(crate) mod grants;
pub(crate) mod inventory;
mod limits;
mod node;
mod outline;
mod patch;
mod path_pattern;
mod search;
mod verdict;
pub(crate) mod weakness;

use std::sync::Arc;

use indexmap::IndexMap;

pub(crate) use blast_radius::BlastRadius;
pub(crate) use data::root_key;
pub(crate) use exposure::{Exposure, Via};
pub(crate) use outline::Unreadable;
pub(crate) use patch::Patch;
pub(crate) use verdict::{LevelTrust, Status, Trust, Undecided, VariableTrust, Verdict};

use self::bound::{Bound, Way};
use self::confirm::Compiler;
use self::data::{Data, Interpolation, root_of};
use self::node::Node;
use self::outline::Outline;
use self::outline::scopes::Scopes;
use self::search::Repository;
use self::weakness::{SteeredLevel, Weakness};
use crate::compile::{self, Code};
use crate::hiera::{Delivered, Expression, File, Level, OptionTable, Scope};
use crate::project::Project;

/// How often a secret that several levels give away is proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proofs {
    ForEachLevel,
    /// At least once, and for each level until that gets costly. The verdict is the same.
    Enough,
}

pub(crate) struct Analysis<'r> {
    /// One for each level of the hierarchy, in the same order.
    pub(crate) levels: Vec<LevelTrust>,
    /// Sorted, with one for each secret and each level that gives it away.
    pub(crate) exposures: Vec<Exposure>,
    pub(crate) undecided: Vec<Undecided>,
    pub(crate) weaknesses: Vec<Weakness>,
    pub(crate) code: Code<'r>,
    outline: Outline,
    data: Data<'r>,
    bound: Bound,
    replay_flags: Vec<String>,
    proofs: Proofs,
}

impl<'r> Analysis<'r> {
    pub(crate) fn of(project: &'r Project, proofs: Proofs) -> Self {
        let (code, data) = (Code::new(&project.hiera), Data::of(project));
        let outline = Outline::of(&code);
        let (bound, levels) = Bound::of(&outline, &data);
        let mut analysis = Self {
            levels,
            exposures: Vec::new(),
            undecided: Vec::new(),
            weaknesses: Vec::new(),
            code,
            outline,
            data,
            bound,
            replay_flags: Vec::new(),
            proofs,
        };
        // A node that compiles its own catalog has the key already.
        if !project.settings().masterless {
            let repo = analysis.repository(None);
            let weaknesses = weakness::all(&repo, search::run(&repo, None));
            analysis.exposures = merged(&weaknesses);
            analysis.weaknesses = weaknesses;
            analysis.undecided = analysis
                .open_questions()
                .into_iter()
                .map(|it| it.1)
                .collect();
        }
        analysis
    }

    /// `known` is what an inventory says of the one node that is to be compiled.
    fn repository(&self, known: Option<&compile::Node>) -> Repository<'_> {
        let facts = known.map(|it| it.facts.clone()).filter(|it| !it.is_empty());
        let stranger = Node::default();
        Repository {
            scopes: Scopes::new(&self.outline, &self.bound.graph),
            data: &self.data,
            bound: &self.bound,
            levels: &self.levels,
            proofs: self.proofs,
            compiler: Compiler::new(&self.code, known, &self.bound.unknown_checks),
            ordinary: stranger.sending(facts.unwrap_or_else(|| stranger.ordinary_facts())),
        }
    }

    /// Sets the words that `lookup` needs to see the repository as this audit does, such as
    /// `--hiera-config` and its file.
    pub(crate) fn with_replay_flags(mut self, words: Vec<String>) -> Self {
        self.replay_flags = words;
        self
    }

    pub(crate) fn verdict(&self) -> Verdict {
        match (self.exposures.is_empty(), self.undecided.is_empty()) {
            (false, _) => Verdict::Exposed,
            (true, false) => Verdict::Undecided,
            (true, true) => Verdict::Safe,
        }
    }

    /// The weaknesses that leave something undecided. The first of a level or a line speaks for the others.
    pub(crate) fn open_questions(&self) -> Vec<(&Weakness, Undecided)> {
        let mut open = IndexMap::<_, (_, Undecided)>::new();
        for weakness in &self.weaknesses {
            let level = (weakness.level()).and_then(|it| self.data.hiera.levels.get(it.level));
            let Some(question) = weakness.undecided(level.map_or("", |it| &it.name)) else {
                continue;
            };
            let line = weakness::line_of(&(question.file.clone(), question.span));
            let kind = (
                std::mem::discriminant(&weakness.kind),
                weakness.exposures.is_empty(),
            );
            let identity = question.level.ok_or((line, kind));
            match open.get_mut(&identity) {
                Some((_, first)) => first.secrets.extend(question.secrets),
                None => drop(open.insert(identity, (weakness, question))),
            }
        }
        open.into_values().collect()
    }

    /// The shell command that replays an exposure.
    pub(crate) fn replay(&self, exposure: &Exposure) -> String {
        let (key, mut flags) = (&*exposure.key, Vec::new());
        let root = root_of(key).unwrap_or_default();
        if let Some(merge) = self
            .merge_of(&root)
            .filter(|_| exposure.status == Status::Delivered)
        {
            flags.extend(["--merge".into(), merge.to_owned()]);
        }
        // A catalog holds a Sensitive value in clear, but `lookup` redacts it.
        let own = root_key(&exposure.secret).filter(|it| *it != root);
        let keys = [Some(root.as_str()), own];
        let converts = |table: &Arc<OptionTable>| {
            let mut options = keys
                .iter()
                .flatten()
                .filter_map(|key| OptionTable::select(std::slice::from_ref(table), key));
            options.any(|it| it.is_sensitive())
        };
        if self
            .data
            .option_tables
            .iter()
            .any(|(_, table)| converts(table))
        {
            flags.push("--unwrap".into());
        }
        flags.extend(self.replay_flags.iter().cloned());
        exposure.command(&flags)
    }

    /// The strategy by which some call asks to have a key merged.
    pub(crate) fn merge_of(&self, key: &str) -> Option<&str> {
        self.outline.merges.get(key).map(String::as_str)
    }

    pub(crate) fn has_merges(&self) -> bool {
        let mut tables = self.data.option_tables.iter();
        !self.outline.merges.is_empty()
            || tables.any(|(_, it)| it.entries().any(|(_, it)| it.merge.is_some()))
    }

    /// The files that a location can be steered to, and whether honest values name each.
    pub(crate) fn files_opened(
        &self,
        steered: &SteeredLevel,
    ) -> impl Iterator<Item = (&'r Arc<File>, bool)> {
        let opened = self.bound.steered.get(steered.index).map(|it| &it.opened);
        let files = self.data.files.iter().enumerate();
        files.filter_map(move |(id, it)| match opened?.way(id) {
            Way::Never | Way::Own => None,
            way => Some((it.file, way == Way::Named)),
        })
    }

    /// Whether a location with no variable names a file, in one level or in any.
    pub(crate) fn is_read_by_all(&self, file: &File, level: Option<usize>) -> bool {
        let mut fixed = self.data.fixed.iter().enumerate();
        let id = self.data.id_of(file);
        fixed.any(|(index, files)| {
            level.is_none_or(|it| it == index) && id.is_some_and(|id| files.contains(&id))
        })
    }

    /// Whether a file that a level reads in honest use holds a secret.
    pub(crate) fn holds_secrets(&self, level: &Level) -> bool {
        let project = self.data.project;
        let mut files = project
            .data()
            .iter()
            .filter(|it| it.secrets().next().is_some());
        files.any(|file| project.readers(file).any(|it| it.index == level.index))
    }

    /// The data files that set a key.
    pub(crate) fn setters(&self, key: &str) -> impl Iterator<Item = &'r Arc<File>> {
        self.data
            .setters(key)
            .iter()
            .map(|&id| self.data.files[id].file)
    }

    /// Each variable in a value of a file that some level reads.
    pub(crate) fn interpolations(&self) -> impl Iterator<Item = Interpolation> {
        let files = self.data.files.iter().enumerate();
        let read = files.filter(|(id, it)| {
            !it.expressions.is_empty() && self.data.readers(*id).next().is_some()
        });
        read.flat_map(|(_, it)| {
            it.expressions
                .iter()
                .filter_map(|(key, expression)| match expression {
                    Expression::Variable(variable) => Some(Interpolation {
                        file: it.file.clone(),
                        key: (*key).to_owned(),
                        variable: variable.clone(),
                    }),
                    _ => None,
                })
        })
    }

    /// The plainest node that reads a file, or else the plainest of all, as Hiera sees it.
    pub(crate) fn scope_of_reader(&self, file: Option<&File>) -> Option<Scope> {
        let repo = self.repository(None);
        let id = file
            .map(|file| self.data.id_of(file).ok_or(()))
            .transpose()
            .ok()?;
        Some(repo.compiler.scope(&search::reader(&repo, id, None)?))
    }

    /// The secrets in reach of a node with no name of its own, no extension and no facts.
    pub(crate) fn given_to_a_stranger(&self) -> Vec<Delivered> {
        let scope = self.repository(None).compiler.scope(&Node::default());
        blast_radius::in_reach(self.data.hiera, &scope)
    }

    /// The keys that fill the parameters of classes.
    pub(crate) fn parameter_keys(&self) -> impl Iterator<Item = &str> {
        self.outline
            .class_parameters
            .iter()
            .map(|(key, _)| key.as_str())
    }

    /// Whether any of the repository's code assigns a variable.
    pub(crate) fn assigns(&self, name: &str) -> bool {
        self.outline.assignment(name).is_some()
    }

    /// The manifests and templates that were read, or could not be.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Arc<File>> {
        self.outline.sources.iter().map(|(file, _)| file)
    }

    pub(crate) fn unreadable(&self) -> &[Unreadable] {
        &self.outline.unreadable
    }
}

/// Where two ways get one secret from one level, the one that a catalog bears out is kept.
fn merged(weaknesses: &[Weakness]) -> Vec<Exposure> {
    let mut all = Vec::from_iter(weaknesses.iter().flat_map(|it| &it.exposures).cloned());
    all.sort_by(|a, b| (&a.secret, a.level, a.status).cmp(&(&b.secret, b.level, b.status)));
    all.dedup_by(|a, b| (&a.secret, a.level) == (&b.secret, b.level));
    all
}
