//! The files that the paths on a command line stand for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::gaps::broken_configs;
use super::root::is_control_repo;
use super::{Gap, GapKind, Project, Projects};
use crate::base::diagnostic::Diagnostic;
use crate::sys::fs::{self, Link};

/// Paths are spelt as the user gave them. Each file appears once, however many names it has.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// Files that are data, and files that the user named.
    pub(crate) data: Vec<PathBuf>,
    /// The other regular files, which may still hold tokens.
    pub(crate) others: Vec<PathBuf>,
    /// Links to data outside the given folders. A repository must not choose where we write.
    pub(crate) outside: Vec<PathBuf>,
    /// The projects' gaps that bear on the given folders. For a named file, only broken configs.
    pub(crate) gaps: Vec<Gap>,
    /// Paths that are not there, and folders that could not be listed.
    pub(crate) errors: Vec<Diagnostic>,
    /// Pipes and devices that are named like data.
    pub(crate) skipped: Vec<Diagnostic>,
}

impl Selection {
    pub(crate) fn of(paths: &[PathBuf], projects: &Projects) -> Self {
        let mut gatherer = Gatherer {
            selection: Self::default(),
            projects,
            given: Vec::new(),
            seen: HashSet::new(),
            others: Vec::new(),
            links: Vec::new(),
        };
        for path in paths {
            gatherer.add(path);
        }
        gatherer.finish()
    }

    /// A warning for each link that was not followed.
    pub(crate) fn outside_links(&self) -> impl Iterator<Item = Diagnostic> {
        self.outside.iter().map(|link| {
            Diagnostic::new(format!(
                "{} is a link to somewhere outside the given folders, and was not followed",
                link.display()
            ))
            .help("to include it, name it on the command line")
        })
    }
}

struct Gatherer<'a> {
    selection: Selection,
    projects: &'a Projects,
    /// The user's paths, canonical.
    given: Vec<PathBuf>,
    /// The canonical paths of the data.
    seen: HashSet<PathBuf>,
    /// With their canonical paths. A link can still turn one of them into data.
    others: Vec<(PathBuf, PathBuf)>,
    links: Vec<Link>,
}

impl Gatherer<'_> {
    fn add(&mut self, path: &Path) {
        let real = match path.canonicalize().map_err(fs::Error::io("read", path)) {
            Ok(real) => real,
            Err(error) => return self.selection.errors.push(error.into()),
        };
        if real.is_dir() {
            self.add_folder(path, &real);
        } else {
            if let Some(project) = self.projects.holding(path) {
                self.add_gaps(broken_configs(&project.hiera));
            }
            if self.seen.insert(real.clone()) {
                self.selection.data.push(path.into());
            }
        }
        self.given.push(real);
    }

    fn add_folder(&mut self, path: &Path, real: &Path) {
        let project = self.projects.round(path);
        let gaps = Vec::from_iter(project.iter().flat_map(|it| gaps_under(it, real)));
        let is_foreign = |gap: &&Gap| gap.kind == GapKind::Foreign;
        let foreign = BTreeSet::from_iter(gaps.iter().filter(is_foreign).map(|it| it.path.clone()));
        self.add_gaps(gaps);

        let real_of = |file: &Path| real.join(file.strip_prefix(path).unwrap_or(file));
        let is_own = |file: &Path| !real_of(file).ancestors().any(|it| foreign.contains(it));
        let walk = fs::walk(path);
        // A folder can hold several control repositories, each with gaps of its own.
        let mut inner = HashMap::new();
        for file in walk.files.into_iter().filter(|file| is_own(file)) {
            let real = real_of(&file);
            let file = file.strip_prefix(".").map_or(file.clone(), Path::to_owned);
            if !self.projects.is_data(&file) {
                self.others.push((file, real));
            } else if self.seen.insert(real) {
                let holder = self.projects.holding(&file);
                inner.extend(holder.map(|project| (project.opened_as.0.clone(), project)));
                self.selection.data.push(file);
            }
        }
        let mut inner = Vec::from_iter(inner.into_values());
        inner.sort_by(|a, b| a.root().cmp(b.root()));
        // Inside a control repository, another hiera.yaml is a test's or an example's.
        if !project.is_some_and(|it| is_control_repo(it.root())) {
            for project in inner {
                self.add_gaps(gaps_under(&project, real));
            }
        }
        self.links
            .extend(walk.links.into_iter().filter(|link| is_own(&link.path)));
        for error in walk.errors {
            match error {
                fs::Error::NotAFile { .. } => &mut self.selection.skipped,
                _ => &mut self.selection.errors,
            }
            .push(error.into());
        }
    }

    fn add_gaps(&mut self, gaps: impl IntoIterator<Item = Gap>) {
        for gap in gaps {
            let is_same = |known: &Gap| known.path == gap.path && known.kind == gap.kind;
            if !self.selection.gaps.iter().any(is_same) {
                self.selection.gaps.push(gap);
            }
        }
    }

    fn finish(mut self) -> Selection {
        for Link { path, target } in self.links {
            let Some(target) = target else { continue };
            let is_under = |given: &PathBuf| {
                let rest = target.strip_prefix(given);
                rest.is_ok_and(|rest| rest.iter().all(|name| name != ".git"))
            };
            let is_data = self.projects.is_data(&path);
            if !self.given.iter().any(is_under) {
                if is_data || target.is_dir() && !path.ends_with("keys") {
                    self.selection.outside.push(path);
                }
            } else if is_data && target.is_file() && self.seen.insert(target) {
                self.selection.data.push(path);
            }
        }
        for (file, real) in self.others {
            if self.seen.insert(real) {
                self.selection.others.push(file);
            }
        }
        self.selection
    }
}

/// The gaps that bear on a canonical folder. An absent datadir bears only on the whole project.
fn gaps_under(project: &Project, folder: &Path) -> Vec<Gap> {
    let bears = |gap: &&Gap| match gap.kind {
        GapKind::BrokenConfig => true,
        GapKind::AbsentDatadir { .. } => project.root().starts_with(folder),
        GapKind::Foreign => gap.path.starts_with(folder) && gap.path != folder,
        _ => gap.path.starts_with(folder) || folder.starts_with(&gap.path),
    };
    project.gaps().iter().filter(bears).cloned().collect()
}
