//! Every secret that a leaked key opens in any commit, and which of them are still in use.

mod exposed;
mod leaked;
pub(crate) mod render;
mod today;

use std::collections::BTreeSet;
use std::path::PathBuf;

use indexmap::IndexSet;

use self::exposed::{Exposed, Exposure};
use self::leaked::Leaked;
use self::today::Today;
use super::{History, file_name};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::git::Commit;
use crate::hiera::{Layer, Level};
use crate::project::{Elsewhere, GapKind};
use crate::yaml::KeyPath;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    /// An exposed plaintext is still a value somewhere.
    InUse,
    /// It could be any of today's values that no key at hand opens.
    Unknown,
    /// The key now has another value.
    Changed,
    /// The key is gone, and so is its value.
    Removed,
}

/// A place where a value stands today.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    /// None for the work tree.
    branch: Option<String>,
    file: PathBuf,
    key: Option<KeyPath>,
}

/// A place in history that held at least one exposed value.
#[derive(Clone, Debug)]
struct Secret {
    file: PathBuf,
    /// None for a value in a comment, or in text that has no keys.
    key: Option<KeyPath>,
    /// In the first commit.
    line: usize,
    status: Status,
    first: Commit,
    /// The last commit that wrote the file with an exposed value here.
    last: Commit,
    /// How many different plaintexts were exposed here.
    values: usize,
    /// The first few places that make it `InUse`.
    uses: Vec<Site>,
    /// How many more such places there are.
    more_uses: usize,
}

/// A reason why the list may be short.
#[derive(Debug)]
enum Gap {
    Shallow,
    /// The clone fetches only some branches from this remote.
    SomeBranches(String),
    /// A partial clone lacks versions of these files.
    Missing(BTreeSet<PathBuf>),
    TooLarge(BTreeSet<PathBuf>),
    /// Git has only what a filter made of these data files.
    Filtered(BTreeSet<PathBuf>),
    /// A level reads secrets in these files, and git ignores them.
    Ignored(BTreeSet<PathBuf>),
    /// A level reads these files of today's, and they are not valid YAML.
    Unparsed(BTreeSet<PathBuf>),
    HiddenRecipients(BTreeSet<PathBuf>),
    Other(Diagnostic),
}

#[derive(Debug)]
pub(crate) struct Report {
    /// Worst first, then by file and key.
    secrets: Vec<Secret>,
    is_about_gpg: bool,
    commits: usize,
    /// Distinct ciphertexts that the leaked key was tried on.
    ciphertexts: usize,
    gaps: Vec<Gap>,
    /// Today's values that no key opens.
    unopened: Vec<Site>,
    needs_plugin: bool,
    /// Other branches whose tip holds an exposed value that the current branch has replaced.
    stale_branches: Vec<String>,
    /// Their history is not part of this repository's.
    submodules: BTreeSet<PathBuf>,
}

impl Report {
    /// Whether some secret has to be changed, or may have to be.
    pub(crate) fn needs_action(&self) -> bool {
        self.secrets.iter().any(|it| it.status <= Status::Unknown)
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }
}

pub(crate) struct Request<'a> {
    /// The private keys that leaked.
    pub(crate) keys: &'a [PathBuf],
    /// The people who should no longer read the GPG values, by any name that gpg takes.
    pub(crate) recipients: &'a [String],
    /// Branches all of whose values are in use, besides the current one and `production`.
    pub(crate) deployed: &'a [String],
    /// Also search commits that only the reflog remembers.
    pub(crate) with_reflog: bool,
}

/// A password shared by a thousand nodes would otherwise list them all, a thousand times.
const USES_SHOWN: usize = 5;

pub(crate) fn search(
    mut history: History,
    request: &Request,
    console: &dyn Console,
) -> Result<Report, Diagnostic> {
    history.read_configs_of(&history.repo.present())?;
    let history = &history;
    let leaked = Leaked::load(history, request.keys, request.recipients)?;
    history.keys_for(None).check_named_keys()?;
    let branches = today::branches(&history.repo, request.deployed)?;
    let commits = history.repo.commits(request.with_reflog)?;
    let exposed = Exposed::search(&history.repo, &commits, &leaked, console)?;
    let today = if exposed.places.is_empty() {
        Today::default()
    } else {
        Today::read(history, &exposed, &leaked, &branches)?
    };

    let judge = |exposure| judge(exposure, &exposed, &today, &commits);
    let mut secrets = Vec::from_iter(exposed.places.values().filter_map(judge));
    secrets.sort_by(|a, b| {
        (a.status, &a.file, &a.key, a.line).cmp(&(b.status, &b.file, &b.key, b.line))
    });
    let ciphertexts = exposed.ciphertext_count();
    let (mut gaps, mut submodules) = (Vec::new(), exposed.submodules);
    if history.repo.is_shallow()? {
        gaps.push(Gap::Shallow);
    }
    gaps.extend(history.repo.partly_fetched_remote().map(Gap::SomeBranches));
    let (mut others, repositories) = project_gaps(history);
    submodules.retain(|folder| !repositories.contains(folder));
    let mut ignored = history.ignored_secrets()?;
    ignored.retain(|file| !file.ancestors().any(|it| repositories.contains(it)));
    let mut filtered = exposed.filtered;
    filtered.retain(|file| history.is_data(file));

    let mut add = |files: BTreeSet<PathBuf>, gap: fn(_) -> Gap| {
        if !files.is_empty() {
            gaps.push(gap(files));
        }
    };
    add(exposed.missing, Gap::Missing);
    add(exposed.too_large, Gap::TooLarge);
    add(filtered, Gap::Filtered);
    add(ignored, Gap::Ignored);
    add(today.unparsed, Gap::Unparsed);
    add(exposed.hidden_recipients, Gap::HiddenRecipients);
    others.extend(exposed.failures.into_iter().chain(today.failures));
    gaps.extend(others.into_iter().map(Gap::Other));
    Ok(Report {
        secrets,
        is_about_gpg: request.keys.is_empty(),
        commits: commits.len(),
        ciphertexts,
        gaps,
        unopened: today.unopened,
        needs_plugin: today.needs_plugin,
        stale_branches: today.stale_branches,
        submodules,
    })
}

const ELSEWHERE_HELP: &str = "if that data has a repository of its own, run this there too";

/// What the projects lack, and the folders whose data has its history in another repository.
fn project_gaps(history: &History) -> (IndexSet<Diagnostic>, BTreeSet<PathBuf>) {
    let (mut gaps, mut repositories) = (history.config_errors(), BTreeSet::new());
    // Each module that r10k fetches is a clone, and most have defaults in clear.
    let matters = |it: &Level| it.decrypts() || !matches!(it.config.layer, Layer::Module(_));
    for project in history.all_projects() {
        let hiera = &project.hiera;
        let decrypts = |level: usize| hiera.levels.get(level).is_some_and(Level::decrypts);
        let outside = Elsewhere::all(&project).into_iter();
        for data in outside.filter(|it| it.level.decrypts() && !it.path.starts_with(history.root()))
        {
            gaps.insert(data.diagnostic.help(ELSEWHERE_HELP));
        }
        for gap in project.gaps().iter().filter(|gap| gap.affects_data) {
            match gap.kind {
                GapKind::AbsentDatadir { level } if decrypts(level) => {
                    gaps.insert(gap.diagnostic.clone().help(ELSEWHERE_HELP));
                }
                GapKind::Nested | GapKind::AbsentSubmodule => {
                    if let Ok(folder) = gap.path.strip_prefix(history.root())
                        && gap.path != history.root()
                        && hiera
                            .levels_reading_under(&gap.path)
                            .into_iter()
                            .any(matters)
                    {
                        repositories.insert(folder.to_owned());
                    }
                }
                _ => {}
            }
        }
    }
    for folder in &repositories {
        let name = file_name(folder);
        let message =
            format!("a level reads {name}, a submodule or clone with a history of its own");
        gaps.insert(Diagnostic::new(message).help("check it out, and run this inside it too"));
    }
    (gaps, repositories)
}

fn judge(
    exposure: &Exposure,
    exposed: &Exposed,
    today: &Today,
    commits: &[Commit],
) -> Option<Secret> {
    let lists = || {
        exposure
            .plaintexts
            .iter()
            .map(|&plaintext| today.uses_of(plaintext))
    };
    let uses = Vec::from_iter(lists().flatten().take(USES_SHOWN).cloned());
    Some(Secret {
        file: exposure.file.clone(),
        key: exposure.key.clone(),
        line: exposure.line,
        status: today.status_of(exposure, exposed),
        first: commits.get(exposure.first_commit)?.clone(),
        last: commits.get(exposure.last_commit)?.clone(),
        values: exposure.plaintexts.len(),
        more_uses: lists().map(<[Site]>::len).sum::<usize>() - uses.len(),
        uses,
    })
}
