//! The levels of the hierarchy as the reports show them.

use std::collections::HashMap;

use serde::Serialize;

use crate::access::{Analysis, LevelTrust, Trust};
use crate::audit::Project;
use crate::hiera::{Backend, Layer, Level, Location, LocationKind, Placement};

#[derive(Clone, Serialize)]
pub(super) struct LevelRow {
    pub(super) name: String,
    pub(super) config: String,
    pub(super) line: usize,
    pub(super) trust: Trust,
    pub(super) variables: Vec<VariableRow>,
    pub(super) layer: String,
    pub(super) backend: String,
    pub(super) decrypts: bool,
    /// False for a backend or a datadir that we can't read.
    pub(super) audited: bool,
    /// As it is written, and the folder of the checkout that stands for it if that differs.
    pub(super) datadir: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mapped_to: Option<String>,
    pub(super) paths: Vec<String>,
    /// In the files that it names for honest nodes.
    pub(super) files: usize,
    pub(super) secrets: usize,
    pub(super) exposes: usize,
    /// The levels that it stands for.
    #[serde(skip)]
    pub(super) indexes: Vec<usize>,
    #[serde(skip)]
    is_modules: bool,
}

#[derive(Clone, Serialize)]
pub(super) struct VariableRow {
    pub(super) name: String,
    trust: Trust,
    pub(super) source: String,
}

pub(super) fn rows(repo: &Project, analysis: &Analysis) -> Vec<LevelRow> {
    let levels = repo.hiera.levels.iter().zip(&analysis.levels);
    let mut rows = Vec::from_iter(levels.map(|(level, trust)| LevelRow::new(repo, level, trust)));
    for data in repo.read_files() {
        let secrets = data.secrets().count();
        for level in repo.readers(data) {
            if let Some(row) = rows.get_mut(level.index) {
                row.files += 1;
                row.secrets += secrets;
            }
        }
    }
    for exposure in &analysis.exposures {
        if let Some(row) = rows.get_mut(exposure.level) {
            row.exposes += 1;
        }
    }
    rows
}

/// The rows that a person is shown, and how many levels of modules are left out since they have
/// nothing to do with secrets. A line of a version 3 hierarchy is one row, whatever its backends.
pub(super) fn shown(all: &[LevelRow]) -> (Vec<LevelRow>, usize) {
    let has_own = all.iter().any(|row| !row.is_modules);
    let is_quiet = |row: &LevelRow| has_own && row.is_modules && !row.decrypts && row.secrets == 0;
    let (mut shown, mut by_line) = (Vec::<LevelRow>::new(), HashMap::new());
    for row in all.iter().filter(|row| !is_quiet(row)) {
        let at = *by_line
            .entry((&row.config, row.line, &row.name))
            .or_insert(shown.len());
        match shown.get_mut(at) {
            Some(first) => first.absorb(row),
            None => shown.push(row.clone()),
        }
    }
    (shown, all.iter().filter(|row| is_quiet(row)).count())
}

impl LevelRow {
    fn new(repo: &Project, level: &Level, trust: &LevelTrust) -> Self {
        let variables = trust.variables.iter().map(|it| VariableRow {
            name: it.name.clone(),
            trust: it.trust,
            source: it.source.clone(),
        });
        let datadir = &level.datadir;
        let is_missing = datadir.placement == Placement::Outside && !repo.hiera.has_datadir(level);
        Self {
            name: level.name.clone(),
            config: level.config.file.name().into(),
            line: level.line(),
            trust: trust.trust,
            variables: variables.collect(),
            layer: level.config.layer.to_string(),
            backend: level.backend.to_string(),
            decrypts: level.decrypts(),
            audited: !is_missing && !matches!(level.backend, Backend::Other(_)),
            datadir: datadir.written.clone(),
            mapped_to: (datadir.placement == Placement::Mapped)
                .then(|| datadir.template.to_string()),
            paths: level.locations.iter().map(shown_path).collect(),
            files: 0,
            secrets: 0,
            exposes: 0,
            indexes: vec![level.index],
            is_modules: matches!(level.config.layer, Layer::Module(_)),
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.backend = format!("{}, {}", self.backend, other.backend);
        self.trust = self.trust.max(other.trust);
        self.audited |= other.audited;
        self.exposes += other.exposes;
        self.indexes.extend(&other.indexes);
        match other.paths == self.paths {
            true => self.secrets = self.secrets.max(other.secrets),
            false => {
                self.secrets += other.secrets;
                self.paths.extend(other.paths.iter().cloned());
            }
        }
    }

    /// The first path, and how many more there are.
    pub(super) fn short_paths(&self) -> String {
        match self.paths.as_slice() {
            [] => "(no path)".into(),
            [only] => only.clone(),
            [first, rest @ ..] => format!("{first} and {} more", rest.len()),
        }
    }
}

/// A URI may carry a password, or a token in its query.
fn shown_path(location: &Location) -> String {
    if location.kind != LocationKind::Uri {
        return location.template.to_string();
    }
    let uri = location.written.split('?').next().unwrap_or_default();
    match uri.split_once("://").zip(uri.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("{scheme}://…@{host}"),
        None => uri.into(),
    }
}
