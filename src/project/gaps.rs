//! What of a repository is not here, not understood, or not its own.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Project;
use super::left_out::{self, absent_submodule};
use super::nested::{Nested, holds_code};
use crate::base::diagnostic::Diagnostic;
use crate::hiera::{Backend, File, Hiera, Layer, Level, Placement, Problem, SETTINGS_FILE};
use crate::tree::Kind;

#[derive(Clone, Debug)]
pub(crate) struct Gap {
    pub(crate) kind: GapKind,
    /// The file or folder, absolute.
    pub(crate) path: PathBuf,
    /// A level reads from it, or for a config, levels may be missing because of it.
    pub(crate) affects_data: bool,
    /// It may hold manifests that Puppet loads.
    pub(crate) affects_code: bool,
    /// Says what it is, and how to close it.
    pub(crate) diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GapKind {
    /// Settings with a mistake, or a hiera.yaml or environment.conf that Puppet refuses.
    BrokenConfig,
    /// No folder here stands for the datadir of the level with this index.
    AbsentDatadir { level: usize },
    /// A submodule that was never fetched.
    AbsentSubmodule,
    /// Tracked files that a sparse checkout leaves out.
    Sparse,
    /// A folder that could not be listed, or a clone that git could not read.
    Unlisted,
    /// A submodule or clone that is part of the project. Its files are here and are read, but
    /// changing them takes a commit of their own.
    Nested,
    /// A worktree or clone that is no part of the project. Its files are left alone.
    Foreign,
}

impl Gap {
    /// Whether data that a level reads may have gone unseen, so that a check must not pass.
    pub(crate) fn hides_data(&self) -> bool {
        self.affects_data && !matches!(self.kind, GapKind::Nested | GapKind::Foreign)
    }

    pub(super) fn of_folder(
        project: &Project,
        kind: GapKind,
        path: PathBuf,
        diagnostic: Diagnostic,
    ) -> Self {
        let is_ours = kind != GapKind::Foreign;
        Self {
            kind,
            affects_data: is_ours && project.hiera.reads_under(&path),
            affects_code: is_ours && holds_code(project, &path),
            path,
            diagnostic,
        }
    }
}

pub(super) fn find(project: &Project) -> Vec<Gap> {
    let checkout = &project.hiera.checkout;
    let mut gaps = Vec::from_iter(broken_configs(&project.hiera));
    gaps.extend(absent_datadirs(&project.hiera));
    for (name, why) in &project.contents().unlisted {
        let (path, why) = (project.root().join(name), Diagnostic::new(why));
        gaps.push(Gap::of_folder(project, GapKind::Unlisted, path, why));
    }
    let repositories = project.contents().repositories.iter();
    gaps.extend(repositories.filter_map(|folder| nested(project, folder)));

    let absent = checkout.tree().absent_submodules().iter();
    let absent = absent.filter(|folder| folder.starts_with(project.root()));
    gaps.extend(absent.map(|folder| absent_submodule(project, folder.clone())));
    let inner = gaps
        .iter()
        .filter(|it| it.kind == GapKind::Nested && it.affects_data);
    let of_inner = Vec::from_iter(inner.flat_map(|it| left_out::find(project, &it.path)));
    let top = project.git_root().into_iter();
    gaps.extend(
        top.flat_map(|top| left_out::find(project, top))
            .chain(of_inner),
    );
    gaps
}

pub(super) fn broken_configs(hiera: &Hiera) -> impl Iterator<Item = Gap> {
    let gap = |file: &File, problem: &Problem, prefix: &str| Gap {
        kind: GapKind::BrokenConfig,
        path: file.path().into(),
        affects_data: true,
        affects_code: true,
        diagnostic: Diagnostic::new(format!("{prefix}{}", problem.message))
            .at(file.location(problem.span.start))
            .help(&problem.help),
    };
    let settings = hiera.settings.mistakes.iter();
    let settings = settings.map(move |(file, problem)| gap(file, problem, ""));
    let configs = hiera.configs.iter().filter_map(move |config| {
        Some(gap(
            &config.file,
            config.rejection()?,
            "Puppet rejects this file: ",
        ))
    });
    let conf = hiera.environment_conf.iter();
    let conf = conf.filter_map(move |conf| Some(gap(&conf.file, conf.problem.as_ref()?, "")));
    settings.chain(configs).chain(conf)
}

/// One for each datadir, under the name of a decrypting level if one reads it.
fn absent_datadirs(hiera: &Hiera) -> Vec<Gap> {
    let mut levels = Vec::from_iter(hiera.levels.iter().filter(|it| reads_elsewhere(hiera, it)));
    levels.sort_by_key(|level| !level.decrypts());
    let mut seen = HashSet::new();
    levels.retain(|level| seen.insert(hiera.fixed_datadir(level)));
    let gap = |level: &Level| {
        let (name, written) = (&level.name, &level.datadir.written);
        let message =
            format!("the level \"{name}\" reads {written}, which is not in this checkout");
        let help = format!(
            "if a folder here is deployed there, say so under `datadirs:` in {SETTINGS_FILE}"
        );
        let at = level.config.file.location(level.name_span.start);
        Gap {
            kind: GapKind::AbsentDatadir { level: level.index },
            path: hiera.fixed_datadir(level),
            affects_data: true,
            affects_code: false,
            diagnostic: Diagnostic::new(message).at(at).help(help),
        }
    };
    levels.into_iter().map(gap).collect()
}

/// Whether the server has a datadir for a level, and this checkout does not. A plain `data/` that
/// does not exist yet is not such a case, since it is just as empty once deployed.
fn reads_elsewhere(hiera: &Hiera, level: &Level) -> bool {
    let checkout = &hiera.checkout;
    let uses_datadir = !matches!(level.backend, Backend::Other(_))
        && level
            .locations
            .iter()
            .any(|it| !it.written.starts_with('/'));
    if !uses_datadir || hiera.has_datadir(level) {
        return false;
    }
    let datadir = hiera.fixed_datadir(level);
    let is_dangling =
        |it: &Path| checkout.tree().kind(it) == Some(Kind::Link) && !checkout.is_folder(it);
    // r10k fills modules/ when it deploys.
    let is_fetched = !matches!(level.config.layer, Layer::Module(_))
        && datadir.starts_with(checkout.root().join(&hiera.environment).join("modules"));
    level.datadir.placement == Placement::Outside
        || is_fetched
        || datadir.ancestors().any(is_dangling)
}

fn nested(project: &Project, folder: &Path) -> Option<Gap> {
    let name = project.hiera.checkout.name_of(folder);
    let what = match Nested::at(project, folder)? {
        Nested::Submodule => "a submodule",
        Nested::Worktree => "another worktree",
        Nested::Clone => "a clone of its own",
    };
    let (kind, consequence) = if project.is_foreign(folder) {
        (GapKind::Foreign, "it was left alone")
    } else {
        (GapKind::Nested, "its files need a commit there")
    };
    let diagnostic = Diagnostic::new(format!("{name} is {what}, so {consequence}"));
    Some(Gap::of_folder(project, kind, folder.into(), diagnostic))
}
