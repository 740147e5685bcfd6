//! The result of an audit as plain data, which is also its JSON, and one renderer per format.

mod diagram;
mod excerpt;
mod findings;
mod html;
mod sarif;
mod text;

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;
use serde::Serialize;

use self::findings::FindingRow;
use super::{Project, Raised, Severity};
use crate::access::{Analysis, BlastRadius, Exposure, LevelTrust, Trust, Via};
use crate::base::console::count;
use crate::hiera::{Backend, Level, Location, LocationKind, Placement, SecretRef};

#[derive(Serialize)]
pub(crate) struct Report {
    schema_version: u32,
    /// The name of the repository's folder.
    #[serde(skip)]
    title: String,
    summary: Summary,
    levels: Vec<LevelRow>,
    secrets: Vec<SecretRow>,
    exposures: Vec<ExposureRow>,
    findings: Vec<FindingRow>,
    ignored: Vec<FindingRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<NodeRow>,
}

#[derive(Serialize)]
struct Summary {
    /// The files that some level reads.
    data_files: usize,
    /// Secrets, each counted once however many levels give it away.
    exposed: usize,
    errors: usize,
    warnings: usize,
    notes: usize,
}

#[derive(Serialize)]
struct LevelRow {
    name: String,
    config: String,
    line: usize,
    trust: Trust,
    variables: Vec<VariableRow>,
    layer: String,
    backend: String,
    decrypts: bool,
    /// False for a backend or a datadir that we can't read.
    audited: bool,
    /// As it is written, and the folder of the checkout that stands for it if that differs.
    datadir: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mapped_to: Option<String>,
    paths: Vec<String>,
    /// In the files that it names for honest nodes.
    files: usize,
    secrets: usize,
    exposes: usize,
}

#[derive(Serialize)]
struct VariableRow {
    name: String,
    trust: Trust,
    source: String,
}

#[derive(Serialize)]
struct SecretRow {
    file: String,
    line: usize,
    /// None in a file that is not valid YAML.
    key: Option<String>,
    method: String,
    /// The indexes of the levels that decrypt its file for honest nodes.
    #[serde(skip)]
    levels: Vec<usize>,
}

#[derive(Serialize)]
struct ExposureRow {
    file: String,
    line: usize,
    key: String,
    level: String,
    #[serde(skip)]
    level_index: usize,
    via: Via,
    node: Option<String>,
    facts: serde_json::Value,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    extensions: BTreeMap<String, String>,
    replay: String,
}

#[derive(Serialize)]
struct NodeRow {
    certname: String,
    by_certificate: Vec<SecretRow>,
    by_lying: Vec<ExposureRow>,
    caveats: Vec<String>,
}

impl Report {
    pub(super) fn new(repo: &Project, analysis: &Analysis, raised: &[Raised]) -> Self {
        let rows = findings::rows(repo, raised).into_iter();
        let (ignored, findings): (Vec<_>, Vec<_>) = rows.partition(|row| row.reason.is_some());
        let with_severity = |severity| findings.iter().filter(|it| it.severity == severity).count();
        let exposed: HashSet<_> = analysis
            .exposures
            .iter()
            .map(|it| (it.secret.file.name(), it.secret.span()))
            .collect();
        let folder = repo.hiera.checkout.root().file_name().unwrap_or_default();
        Self {
            schema_version: 1,
            title: folder.to_string_lossy().into_owned(),
            summary: Summary {
                data_files: repo.read_files().count(),
                exposed: exposed.len(),
                errors: with_severity(Severity::Error),
                warnings: with_severity(Severity::Warning),
                notes: with_severity(Severity::Note),
            },
            levels: level_rows(repo, analysis),
            secrets: repo
                .secrets()
                .par_iter()
                .map(|it| SecretRow::new(repo, it))
                .collect(),
            exposures: analysis
                .exposures
                .par_iter()
                .map(|it| ExposureRow::new(repo, it))
                .collect(),
            findings,
            ignored,
            node: None,
        }
    }

    pub(crate) fn add_node(&mut self, repo: &Project, radius: BlastRadius) {
        let given = radius.by_certificate.iter();
        self.node = Some(NodeRow {
            by_certificate: given.map(|it| SecretRow::new(repo, &it.secret)).collect(),
            by_lying: radius
                .by_lying
                .iter()
                .map(|it| ExposureRow::new(repo, it))
                .collect(),
            certname: radius.certname,
            caveats: radius.caveats,
        });
    }

    /// The severity of the worst finding that is not ignored.
    pub(crate) fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|row| row.severity).max()
    }

    pub(crate) fn json(&self) -> serde_json::Result<String> {
        json_text(self)
    }

    /// The answer in one sentence. It never says "none" of what was not analysed.
    fn verdict(&self) -> String {
        let (total, exposed) = (self.secrets.len(), self.summary.exposed);
        let is_blind = |level: &LevelRow| {
            !level.audited && !level.layer.starts_with("module")
                || level.decrypts && level.trust == Trust::Unknown
        };
        let is_doubt = |row: &FindingRow| ["invalid-config", "invalid-data"].contains(&row.rule);
        let is_partial = self.levels.iter().any(is_blind) || self.findings.iter().any(is_doubt);
        let secrets = count(total, "secret");
        match (self.summary.data_files, total, exposed) {
            (0, ..) => "No data was found, so nothing was audited.".into(),
            (_, 0, _) if is_partial => {
                "Found no secrets, but not everything could be analysed.".into()
            }
            (_, 0, _) => "Found no encrypted values.".into(),
            (.., 0) if is_partial => {
                format!(
                    "Found no exposure ({secrets} checked), but not everything could be analysed."
                )
            }
            (.., 0) => {
                format!("No node can obtain a secret by lying about its facts ({secrets} checked).")
            }
            _ => format!("A node can obtain {exposed} of {secrets} by lying about its facts."),
        }
    }

    /// `2 errors, 1 warning, 0 notes`, and how many findings are ignored.
    fn tally(&self) -> String {
        let Summary {
            errors,
            warnings,
            notes,
            ..
        } = self.summary;
        let counts = [(errors, "error"), (warnings, "warning"), (notes, "note")];
        let tally = counts.map(|(number, noun)| count(number, noun)).join(", ");
        match self.ignored.len() {
            0 => tally,
            ignored => format!("{tally}; {ignored} ignored"),
        }
    }
}

fn level_rows(repo: &Project, analysis: &Analysis) -> Vec<LevelRow> {
    let levels = repo.hiera.levels.iter().zip(&analysis.levels);
    let mut rows = Vec::from_iter(levels.map(|(level, trust)| LevelRow::new(repo, level, trust)));
    for data in repo.read_files() {
        let secrets = data.secrets().count();
        for level in repo.readers(data) {
            rows[level.index].files += 1;
            rows[level.index].secrets += secrets;
        }
    }
    for exposure in &analysis.exposures {
        rows[exposure.level].exposes += 1;
    }
    rows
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
        }
    }

    /// The first path, and how many more there are.
    fn short_paths(&self) -> String {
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

impl SecretRow {
    fn new(repo: &Project, secret: &SecretRef) -> Self {
        let readers = repo
            .data_file(&secret.file)
            .into_iter()
            .flat_map(|data| repo.readers(data));
        Self {
            file: secret.file.name().into(),
            line: secret.line(),
            key: secret.key().map(ToString::to_string),
            method: secret.secret().token.method.to_string(),
            levels: readers
                .filter(|level| level.decrypts())
                .map(|level| level.index)
                .collect(),
        }
    }
}

impl ExposureRow {
    fn new(repo: &Project, exposure: &Exposure) -> Self {
        let Exposure { secret, proof, .. } = exposure;
        Self {
            file: secret.file.name().into(),
            line: secret.line(),
            key: secret.key().map(ToString::to_string).unwrap_or_default(),
            level: repo.hiera.levels[exposure.level].name.clone(),
            level_index: exposure.level,
            via: exposure.via,
            node: proof.node.clone(),
            facts: proof.facts_json(),
            extensions: proof.extensions.clone(),
            replay: exposure.command(),
        }
    }
}

/// JSON that is safe on a terminal too: serde leaves some control characters as they are.
fn json_text(value: &impl Serialize) -> serde_json::Result<String> {
    let text = serde_json::to_string_pretty(value)? + "\n";
    if text.is_ascii() && !text.contains('\x7f') {
        return Ok(text);
    }
    let escape = |c: char| match c != '\n' && crate::base::printable::is_unprintable(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.to_string(),
    };
    Ok(text.chars().map(escape).collect())
}
