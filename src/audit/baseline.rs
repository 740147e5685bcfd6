//! What the audit finds at another revision, so that `--base` can tell the new from the old.
//!
//! Nothing is known by its line. A finding is known by its rule, file, level, key and secret, and
//! an exposure by its secret and level. A file keeps its identity if it was moved unchanged, and
//! so does a level that was only renamed.

use std::collections::{HashMap, HashSet};

use super::ignore::Ignores;
use super::keys::History;
use super::{Options, Project, Raised, Severity};
use crate::access::{Exposure, Status, Undecided};
use crate::base::diagnostic::Diagnostic;
use crate::git::{ObjectId, Repo};
use crate::hiera::{File, Level, SecretRef};

pub(super) struct Baseline {
    /// As the user wrote it.
    pub(super) revision: String,
    pub(super) commit: ObjectId,
    /// A sentence on what could not be read there.
    pub(super) unread: Option<String>,
    /// The old name of each file and level that has another today.
    old_files: HashMap<String, String>,
    old_levels: HashMap<String, String>,
    findings: HashMap<FindingId, Vec<OldFinding>>,
    /// For each secret, the ways in which it was given away.
    exposures: HashMap<SecretId, Vec<OldExposure>>,
    undecided: HashSet<UndecidedId>,
    /// The secrets that were exposed or undecided.
    at_risk: HashSet<SecretId>,
    /// The rule and the reason of each ignore.
    ignores: HashSet<(String, String)>,
}

/// A file, and a key in it.
type SecretId = (String, String);
/// A level, and a file.
type UndecidedId = (Option<String>, String);

#[derive(PartialEq, Eq, Hash)]
struct FindingId {
    rule: &'static str,
    file: String,
    level: Option<String>,
    key: Option<String>,
    secret: Option<SecretId>,
}

struct OldExposure {
    level: String,
    status: Status,
    is_for_any_node: bool,
}

struct OldFinding {
    severity: Severity,
    message: String,
    concerns: HashSet<SecretId>,
}

impl Baseline {
    pub(super) fn at(
        revision: &str,
        today: &Project,
        options: &Options,
        has_past_keys: bool,
    ) -> Result<Self, Diagnostic> {
        let clone = Repo::discover(today.root())?;
        let commit = clone.commit(revision)?;
        let old = today.at_commit(&clone, &commit)?;
        let history = has_past_keys.then(|| History::search(&old));
        let past_keys = history.unwrap_or_default().keys;
        let analysis = options.analyse(&old);
        let grants = options.grants(&old, &analysis);
        let (raised, ignores) = super::raise(&old, &analysis, &grants, options, &past_keys);
        let mut baseline = Self {
            unread: grants.unread_at(revision),
            revision: revision.into(),
            commit,
            old_files: HashMap::new(),
            old_levels: HashMap::new(),
            findings: HashMap::new(),
            exposures: HashMap::new(),
            undecided: HashSet::new(),
            at_risk: HashSet::new(),
            ignores: ignores.wordings(),
        };
        for raised in raised {
            let (id, concerns) = (baseline.id(&raised), raised.finding.concerns.iter());
            let finding = OldFinding {
                severity: raised.severity(),
                concerns: concerns.map(|it| baseline.secret_id(it)).collect(),
                message: raised.finding.message,
            };
            baseline.findings.entry(id).or_default().push(finding);
        }
        for exposure in &analysis.exposures {
            let level = old.hiera.levels.get(exposure.level);
            let ways = baseline
                .exposures
                .entry(baseline.secret_id(&exposure.secret));
            ways.or_default().extend(level.map(|it| OldExposure {
                level: it.name.clone(),
                status: exposure.status,
                is_for_any_node: exposure.proof.is_any_node(),
            }));
        }
        for undecided in &analysis.undecided {
            baseline
                .undecided
                .insert(baseline.undecided_id(&old, undecided));
        }
        let undecided = analysis.undecided.iter().flat_map(|it| &it.secrets);
        let undecided = undecided.map(|it| baseline.secret_id(it));
        baseline.at_risk = undecided
            .chain(baseline.exposures.keys().cloned())
            .collect();
        baseline.old_files = moved_files(&old, today);
        baseline.old_levels = renamed_levels(&old, today);
        Ok(baseline)
    }

    /// Says which findings are new. One that leaves something newly undecided loses its old
    /// ignores, since whoever wrote them had not seen it.
    pub(super) fn mark(&self, all: &mut [Raised], ignores: &Ignores) {
        self.pair_off(all);
        for raised in all {
            let finding = &raised.finding;
            if self.has_new_risk(&finding.undecided) {
                raised.is_new = Some(true);
            }
            let is_undecided = finding.unsettles || !finding.undecided.is_empty();
            if is_undecided
                && raised.is_new == Some(true)
                && raised.ignored.is_some()
                && !ignores.cover_anew(raised, &self.ignores)
            {
                raised.ignored = None;
                raised.finding.notes.push(format!(
                    "its ignore dates from {}, and does not cover what has become undecided \
                     since; if that is safe too, say so in the ignore's reason",
                    self.revision
                ));
            }
        }
    }

    fn has_new_risk(&self, secrets: &[SecretRef]) -> bool {
        secrets
            .iter()
            .any(|it| !self.at_risk.contains(&self.secret_id(it)))
    }

    /// Each old finding answers for one of today's, if that is no worse.
    fn pair_off(&self, all: &mut [Raised]) {
        let mut unclaimed = HashMap::<_, Vec<_>>::from_iter(
            (self.findings.iter()).map(|(id, old)| (id, Vec::from_iter(old))),
        );
        // Where several share an identity, those with the same words pair off first.
        for same_words in [true, false] {
            for raised in all.iter_mut().filter(|it| it.is_new != Some(false)) {
                let answers = |old: &&OldFinding| {
                    let mut concerns = raised.finding.concerns.iter();
                    old.severity >= raised.severity()
                        && (!same_words || old.message == raised.finding.message)
                        && concerns.all(|it| old.concerns.contains(&self.secret_id(it)))
                };
                let claimed = unclaimed.get_mut(&self.id(raised)).and_then(|candidates| {
                    Some(candidates.swap_remove(candidates.iter().position(answers)?))
                });
                raised.is_new = Some(claimed.is_none());
            }
        }
    }

    /// An exposure is also new if it was only in reach and is now delivered, or if it needed a
    /// certain certificate and now works for any node.
    pub(super) fn is_new_exposure(&self, today: &Project, exposure: &Exposure) -> bool {
        let level = today.hiera.levels.get(exposure.level);
        let level = level.map(|it| self.level_name(&it.name));
        let ways = self.exposures.get(&self.secret_id(&exposure.secret));
        !ways.into_iter().flatten().any(|old| {
            let is_worse = (old.status, exposure.status) == (Status::InReach, Status::Delivered);
            // Only like is compared with like, since a catalog may need more than a lookup does.
            let is_wider = old.status == exposure.status
                && !old.is_for_any_node
                && exposure.proof.is_any_node();
            Some(old.level.as_str()) == level && !is_worse && !is_wider
        })
    }

    pub(super) fn is_new_undecided(&self, today: &Project, undecided: &Undecided) -> bool {
        !self
            .undecided
            .contains(&self.undecided_id(today, undecided))
            || self.has_new_risk(&undecided.secrets)
    }

    fn undecided_id(&self, repo: &Project, undecided: &Undecided) -> UndecidedId {
        let level = undecided.level.and_then(|at| repo.hiera.levels.get(at));
        let level = level.map(|it| self.level_name(&it.name).into());
        (level, self.file_name(&undecided.file))
    }

    fn id(&self, raised: &Raised) -> FindingId {
        let finding = &raised.finding;
        FindingId {
            rule: raised.rule.id,
            file: self.file_name(&finding.primary.file),
            level: finding.level.as_ref().map(|it| self.level_name(it).into()),
            key: finding.key.clone(),
            secret: finding.secret.as_ref().map(|it| self.secret_id(it)),
        }
    }

    fn secret_id(&self, secret: &SecretRef) -> SecretId {
        let key = secret.key().map(ToString::to_string);
        (self.file_name(&secret.file), key.unwrap_or_default())
    }

    fn file_name(&self, file: &File) -> String {
        let old = self.old_files.get(file.name());
        old.map_or(file.name(), String::as_str).into()
    }

    fn level_name<'n>(&'n self, name: &'n str) -> &'n str {
        self.old_levels.get(name).map_or(name, String::as_str)
    }
}

fn moved_files(old: &Project, today: &Project) -> HashMap<String, String> {
    fn only_in<'p>(one: &'p Project, other: &Project) -> Vec<&'p File> {
        let files = one.data().iter().map(|data| &*data.file);
        files
            .filter(|file| other.data_file(file).is_none())
            .collect()
    }
    let gone = only_in(old, today).into_iter();
    let mut gone = HashMap::<_, _>::from_iter(gone.map(|it| (it.source().bytes(), it.name())));
    let pair = |file: &File| {
        Some((
            file.name().into(),
            gone.remove(file.source().bytes())?.into(),
        ))
    };
    only_in(today, old).into_iter().filter_map(pair).collect()
}

fn renamed_levels(old: &Project, today: &Project) -> HashMap<String, String> {
    fn only_in<'p>(one: &'p Project, other: &Project) -> Vec<&'p Level> {
        let names = HashSet::<_>::from_iter(other.hiera.levels.iter().map(|it| &it.name));
        let levels = one.hiera.levels.iter();
        levels.filter(|it| !names.contains(&it.name)).collect()
    }
    let reads = |level: &Level| {
        let paths = Vec::from_iter(level.locations.iter().map(|it| it.template.clone()));
        (level.decrypts(), level.datadir.template.clone(), paths)
    };
    let gone = only_in(old, today).into_iter();
    let mut gone = HashMap::<_, _>::from_iter(gone.map(|it| (reads(it), it.name.clone())));
    let pair = |level: &Level| Some((level.name.clone(), gone.remove(&reads(level))?));
    only_in(today, old).into_iter().filter_map(pair).collect()
}
