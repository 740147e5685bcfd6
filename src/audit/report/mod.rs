//! The result of an audit, and one renderer for each format.

mod changes;
mod commit;
mod diagram;
mod excerpt;
mod exposures;
mod findings;
mod html;
mod json;
mod levels;
mod outline;
mod sarif;
mod text;
mod verdict;

use serde::Serialize;

pub(crate) use text::Layout;

use self::exposures::Exposed;
use self::findings::FindingRow;
use self::levels::LevelRow;
use self::verdict::UndecidedRow;
use super::baseline::Baseline;
use super::{Project, Raised, Severity};
use crate::access::grants::Grants;
use crate::access::{Analysis, BlastRadius, Status, Verdict};
use crate::git::ObjectId;

pub(crate) struct Report<'r> {
    repo: &'r Project,
    analysis: &'r Analysis<'r>,
    grants: Grants,
    base: Option<Base>,
    summary: Summary,
    /// How many secrets are in files that some level reads.
    secrets_read: usize,
    /// One for each level of the hierarchy, in the same order.
    levels: Vec<LevelRow>,
    /// Sorted by secret, and then by level.
    exposures: Vec<Exposed<'r>>,
    undecided: Vec<UndecidedRow>,
    /// Worst first.
    findings: Vec<FindingRow>,
    ignored: Vec<FindingRow>,
    node: Option<BlastRadius>,
    /// What could not be searched for private keys.
    unsearched: Option<String>,
}

#[derive(Serialize)]
struct Base {
    revision: String,
    #[serde(serialize_with = "json::as_text")]
    commit: ObjectId,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_read: Option<String>,
}

#[derive(Serialize)]
struct Summary {
    verdict: Verdict,
    /// The files that some level reads.
    data_files: usize,
    /// Secrets, each counted once however many levels give it away.
    exposed: usize,
    /// Those of them that some proof's catalog holds, and the rest.
    delivered: usize,
    in_reach: usize,
    errors: usize,
    warnings: usize,
    notes: usize,
}

impl<'r> Report<'r> {
    pub(super) fn new(
        repo: &'r Project,
        analysis: &'r Analysis<'r>,
        grants: Grants,
        raised: &[Raised],
        baseline: Option<&Baseline>,
        unsearched: Option<String>,
    ) -> Self {
        let rows = findings::rows(repo, raised).into_iter();
        let (ignored, findings): (Vec<_>, Vec<_>) = rows.partition(|row| row.reason.is_some());
        let with_severity = |severity| findings.iter().filter(|it| it.severity == severity).count();
        let undecided = verdict::undecided(repo, analysis, raised, baseline);
        let by_secret = || analysis.exposures.chunk_by(|a, b| a.secret == b.secret);
        let delivered =
            by_secret().filter(|ways| ways.iter().any(|it| it.status == Status::Delivered));
        let (exposed, delivered) = (by_secret().count(), delivered.count());
        Self {
            repo,
            analysis,
            grants,
            base: baseline.map(|it| Base {
                revision: it.revision.clone(),
                commit: it.commit.clone(),
                not_read: it.unread.clone(),
            }),
            summary: Summary {
                verdict: match analysis.verdict() {
                    Verdict::Safe if !undecided.is_empty() => Verdict::Undecided,
                    verdict => verdict,
                },
                data_files: repo.read_files().count(),
                exposed,
                delivered,
                in_reach: exposed - delivered,
                errors: with_severity(Severity::Error),
                warnings: with_severity(Severity::Warning),
                notes: with_severity(Severity::Note),
            },
            secrets_read: repo.read_files().map(|data| data.secrets().count()).sum(),
            levels: levels::rows(repo, analysis),
            exposures: exposures::marked(repo, &analysis.exposures, baseline),
            undecided,
            findings,
            ignored,
            node: None,
            unsearched,
        }
    }

    pub(crate) fn add_node(&mut self, radius: BlastRadius) {
        self.node = Some(radius);
    }

    /// Whether the exit code is 1. With a base, only what is new counts, and no ignore excuses a
    /// new exposure.
    pub(crate) fn fails(&self, threshold: Severity) -> bool {
        self.current_findings().any(|row| row.severity >= threshold)
            || self.new_exposures().next().is_some()
            || self.open_questions().next().is_some()
    }

    /// The findings that are neither ignored nor old.
    fn current_findings(&self) -> impl Iterator<Item = &FindingRow> {
        self.findings.iter().filter(|row| row.new != Some(false))
    }

    fn new_exposures(&self) -> impl Iterator<Item = &Exposed<'r>> {
        self.exposures.iter().filter(|it| it.is_new == Some(true))
    }

    /// What is undecided, and neither accepted by an ignore nor old.
    fn open_questions(&self) -> impl Iterator<Item = &UndecidedRow> {
        let all = self.undecided.iter();
        all.filter(|row| !row.is_accepted && row.new != Some(false))
    }

    fn level_name(&self, index: usize) -> &str {
        self.levels.get(index).map_or("", |level| &level.name)
    }
}
