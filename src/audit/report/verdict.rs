//! The audit's answer in words, and what keeps it from being `safe`.

use serde::Serialize;

use super::{Report, exposures};
use crate::access::{Analysis, Verdict};
use crate::audit::baseline::Baseline;
use crate::audit::{Project, Raised, Severity};
use crate::base::console::count;

/// An error of one of these says that a lie may work.
const ABOUT_LIES: [&str; 6] = [
    "spoofable-level",
    "path-traversal",
    "interpolation-injection",
    "template-injection",
    "fact-classification",
    "undecided-level",
];

/// Ways to a secret that need no lie, worst first. An all-clear never stands alone beside one.
const WITHOUT_A_LIE: [(&str, &str); 5] = [
    (
        "private-key-committed",
        "a private key is in git, so anyone with a clone may read them",
    ),
    (
        "served-secret",
        "any node can fetch a private key from the file server",
    ),
    (
        "autosign",
        "certificates are signed unchecked, so a node may claim another's name",
    ),
    ("decrypted-marker", "some secrets were saved in clear"),
    ("plaintext-secret", "some secrets are in clear"),
];

/// Something that was neither proved nor ruled out.
#[derive(Serialize)]
pub(super) struct UndecidedRow {
    level: Option<String>,
    pub(super) file: String,
    pub(super) line: usize,
    pub(super) reason: String,
    pub(super) help: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) new: Option<bool>,
    /// An ignore covers its finding, so it does not fail the run.
    #[serde(skip)]
    pub(super) is_accepted: bool,
    /// A finding says the same, with the help.
    #[serde(skip)]
    pub(super) has_finding: bool,
}

/// The analysis's own doubts, and then the findings about what was not read.
pub(super) fn undecided(
    repo: &Project,
    analysis: &Analysis,
    raised: &[Raised],
    baseline: Option<&Baseline>,
) -> Vec<UndecidedRow> {
    let about_lies = Vec::from_iter(raised.iter().filter(|it| ABOUT_LIES.contains(&it.rule.id)));
    let mut rows = Vec::from_iter(analysis.undecided.iter().map(|doubt| {
        let level = doubt.level.and_then(|at| repo.hiera.levels.get(at));
        let level = level.map(|it| it.name.clone());
        let is_same = |it: &&&Raised| {
            let at = &it.finding.primary;
            at.file == doubt.file && at.span == doubt.span
                || level.is_some() && it.finding.level == level
        };
        let mut findings = about_lies.iter().filter(is_same).peekable();
        let has_finding = findings.peek().is_some();
        UndecidedRow {
            is_accepted: has_finding && findings.all(|it| it.ignored.is_some()),
            has_finding,
            file: doubt.file.name().into(),
            line: doubt.line(),
            reason: doubt.reason.clone(),
            help: doubt.help.clone(),
            new: baseline.map(|it| it.is_new_undecided(repo, doubt)),
            level,
        }
    }));
    let seems_safe = analysis.verdict() == Verdict::Safe;
    for it in raised {
        let contradicts =
            seems_safe && it.severity() == Severity::Error && ABOUT_LIES.contains(&it.rule.id);
        let findings = [&it.finding].into_iter().chain(&it.others);
        let findings = findings.filter(|finding| finding.unsettles || contradicts);
        rows.extend(findings.map(|finding| UndecidedRow {
            level: finding.level.clone(),
            file: finding.primary.file.name().into(),
            line: finding.primary.line(),
            reason: finding.message.clone(),
            help: finding.help.clone(),
            new: it.is_new,
            is_accepted: it.ignored.is_some(),
            has_finding: true,
        }));
    }
    rows
}

impl Report<'_> {
    /// The answer in one sentence.
    pub(super) fn headline(&self) -> String {
        let (all, read) = (self.repo.secrets().len(), self.secrets_read);
        let (summary, checked) = (&self.summary, count(read, "secret"));
        let is_partial = self.not_read().is_some();
        match (summary.verdict, self.way_without_a_lie()) {
            (Verdict::Exposed, _) => format!(
                "A node can obtain {} of {} by lying about its facts.",
                summary.exposed,
                count(all, "secret")
            ),
            _ if summary.data_files == 0 => "No data was found, so nothing was audited.".into(),
            (Verdict::Undecided, _) if all == 0 => {
                "Undecided: found no encrypted values, but not everything could be analysed.".into()
            }
            (Verdict::Undecided, _) => format!(
                "Undecided: found no exposure among {}, but not everything could be analysed.",
                count(all, "secret")
            ),
            (Verdict::Safe, Some(way)) if all == 0 => {
                format!("Found no encrypted values, but {way}.")
            }
            (Verdict::Safe, Some(way)) => {
                format!("Lying about facts gains a node nothing ({checked} checked), but {way}.")
            }
            (Verdict::Safe, None) if is_partial => {
                format!(
                    "Found no exposure ({checked} checked), but not everything could be analysed."
                )
            }
            (Verdict::Safe, None) if all == 0 => "Found no encrypted values.".into(),
            (Verdict::Safe, None) if self.repo.settings().masterless => format!(
                "Nodes compile their own catalogs, so lying gains them nothing ({checked})."
            ),
            (Verdict::Safe, None) => {
                format!("No node can obtain a secret by lying about its facts ({checked} checked).")
            }
        }
    }

    /// The sentences that follow the headline.
    pub(super) fn details(&self) -> Vec<String> {
        let (summary, mut sentences) = (&self.summary, Vec::new());
        if summary.verdict == Verdict::Exposed {
            sentences.push(format!(
                "Delivered in its catalog: {}. In reach, though no class was seen to ask: {}.",
                summary.delivered, summary.in_reach
            ));
        }
        if summary.verdict != Verdict::Safe
            && let Some(way) = self.way_without_a_lie()
        {
            sentences.push(format!("Also, {way}."));
        }
        sentences
    }

    /// With a base, what the change adds.
    pub(super) fn news(&self) -> Option<String> {
        let base = self.base.as_ref()?;
        let exposed = exposures::by_secret(&self.exposures).filter(|it| it.is_new);
        let counts = [
            (exposed.count(), "exposed secret"),
            (self.open_questions().count(), "undecided question"),
            (self.current_findings().count(), "finding"),
        ];
        let counts = counts.into_iter().filter(|(number, _)| *number > 0);
        let counts = Vec::from_iter(counts.map(|(number, noun)| count(number, noun)));
        let news = match counts.is_empty() {
            true => format!("Nothing is new since {}.", base.revision),
            false => format!("New since {}: {}.", base.revision, counts.join(", ")),
        };
        Some(match &base.not_read {
            Some(sentence) => format!("{news} {sentence}"),
            None => news,
        })
    }

    /// What bears on the answer and was passed over, though it leaves nothing undecided.
    pub(super) fn not_read(&self) -> Option<String> {
        let mut parts = Vec::new();
        let unaudited = self.levels.iter().filter(|level| !level.audited).count();
        if unaudited > 0 {
            parts.push(format!("the data of {}", count(unaudited, "level")));
        }
        let unread = self.repo.secrets().len() - self.secrets_read;
        if unread > 0 && self.secrets_read == 0 {
            parts.push(format!(
                "{} in files that no level reads",
                count(unread, "secret")
            ));
        }
        let is_gap = |rule| self.findings.iter().any(|row| row.rule == rule);
        if parts.is_empty() && is_gap("unread-data") {
            parts.push("what unread-data names".into());
        }
        (!parts.is_empty()).then(|| parts.join(", and "))
    }

    /// A sentence on everything that was skipped.
    pub(super) fn skipped(&self) -> Option<String> {
        let parts = Vec::from_iter(self.not_read().into_iter().chain(self.unsearched.clone()));
        (!parts.is_empty()).then(|| format!("Not read: {}.", parts.join(", and ")))
    }

    /// `2 errors, 1 warning, 0 notes`, and how many findings are ignored.
    pub(super) fn tally(&self) -> String {
        let summary = &self.summary;
        let counts = [
            (summary.errors, "error"),
            (summary.warnings, "warning"),
            (summary.notes, "note"),
        ];
        let tally = counts.map(|(number, noun)| count(number, noun)).join(", ");
        match self.ignored.len() {
            0 => tally,
            ignored => format!("{tally}; {ignored} ignored"),
        }
    }

    /// Whether a `safe` verdict needs no word of caution.
    pub(super) fn is_all_clear(&self) -> bool {
        self.way_without_a_lie().is_none() && self.not_read().is_none()
    }

    pub(super) fn way_without_a_lie(&self) -> Option<&'static str> {
        let fires = |rule| {
            let mut findings = self.findings.iter();
            findings.any(|row| row.rule == rule && row.severity > Severity::Note)
        };
        let mut ways = WITHOUT_A_LIE.into_iter();
        ways.find(|(rule, _)| fires(*rule)).map(|(_, words)| words)
    }
}
