//! Which decrypting levels read a file, and which file stands for a level.

use std::path::{Path, PathBuf};

use crate::hiera::{
    Backend, GlobPiece, Level, LocationKind, Part, Resolved, Template, Wildcard, join,
};
use crate::keys::{Half, LevelKey};
use crate::project::Project;

/// A function of the site's own counts if it is given files and a private key, as a wrapper round
/// `eyaml_lookup_key` is.
pub(super) fn decrypts(level: &Level) -> bool {
    let has_files = level
        .locations
        .iter()
        .any(|it| it.kind != LocationKind::Uri);
    match level.backend {
        Backend::Other(_) => has_files && level.option(Half::Private.option()).is_some(),
        _ => level.decrypts(),
    }
}

/// The decrypting levels that read a file, in lookup order.
pub(super) fn of_file<'p>(project: &'p Project, file: &Path) -> Vec<&'p Level> {
    let mut levels = project.levels_for(file);
    levels.retain(|level| decrypts(level));
    levels
}

/// The other names that links in the repository give a file. A level may read it by one of those
/// alone. The first call lists every folder.
fn link_names(project: &Project, file: &Path) -> Vec<PathBuf> {
    let links = &project.contents().links;
    let Some(real) = links.first().and_then(|_| file.canonicalize().ok()) else {
        return Vec::new();
    };
    let name_by = |(name, target): &(String, Resolved)| match target {
        Resolved::File(target) if target.path() == real => Some(project.root().join(name)),
        Resolved::Folder(target) => Some(
            project
                .root()
                .join(name)
                .join(real.strip_prefix(target).ok()?),
        ),
        _ => None,
    };
    links.iter().filter_map(name_by).collect()
}

/// The decrypting levels that read a file by any of its names. Each comes with the name that it
/// reads, and with whether it is the first level to read that name.
pub(super) fn by_any_name<'p>(
    project: &'p Project,
    file: &Path,
) -> Vec<(&'p Level, PathBuf, bool)> {
    let through_link = |name: PathBuf| {
        let mut levels = of_file(project, &name);
        if levels.is_empty() {
            levels = project.hiera.levels_naming(std::slice::from_ref(&name));
            levels.retain(|level| decrypts(level));
        }
        (name, levels)
    };
    let links = link_names(project, file).into_iter().map(through_link);
    let mut readers = Vec::new();
    for (name, levels) in [(file.into(), of_file(project, file))]
        .into_iter()
        .chain(links)
    {
        let ranked = levels.into_iter().enumerate();
        readers.extend(ranked.map(|(rank, level)| (level, name.clone(), rank == 0)));
    }
    readers
}

/// The levels that name a PKCS7 key, with its variables left open.
pub(super) fn level_keys(project: &Project) -> impl Iterator<Item = LevelKey<'_>> {
    let levels = project.hiera.levels.iter().filter(|level| decrypts(level));
    let keys = levels.map(|level| LevelKey::of(project, level, None));
    keys.filter(|key| key.name().is_some())
}

pub(super) fn has_several_keys(project: &Project) -> bool {
    let keys = Vec::from_iter(level_keys(project));
    let is_first = |key: &LevelKey<'_>| keys.first().is_some_and(|first| key.is_same_as(first));
    keys.iter()
        .any(|key| key.varies_by_node() || !is_first(key))
}

/// A file that a level would read, so that the key map can be asked about a level with no data.
pub(super) fn example_file(project: &Project, level: &Level) -> Option<PathBuf> {
    let filled = |template: &Template| {
        String::from_iter(template.parts.iter().map(|part| match part {
            Part::Literal(text) => text,
            Part::Variable(_) => "example",
        }))
    };
    let location = level.locations.first()?;
    let mut path = filled(&location.template);
    if location.kind == LocationKind::Glob {
        path = String::from_iter(Wildcard::globs(&path).first()?.pieces().iter().map(
            |it| match it {
                GlobPiece::Text(text) => text,
                GlobPiece::Folders => "",
                _ => "example",
            },
        ));
    }
    let file = (project.root()).join(join(&filled(&level.datadir.template), &path));
    let is_own = of_file(project, &file)
        .iter()
        .any(|it| it.index == level.index);
    is_own.then_some(file)
}

/// `the level "A"`, or `the levels "A", "B"`.
pub(super) fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names = indexmap::IndexSet::<_>::from_iter(names);
    let quoted = Vec::from_iter(names.iter().map(|name| format!("\"{name}\"")));
    let plural = if quoted.len() == 1 { "" } else { "s" };
    format!("the level{plural} {}", quoted.join(", "))
}

/// Whether a level reads its files for every node. With variables in their paths, several levels
/// may name one file that only one of them is meant to read.
pub(super) fn is_certain(level: &Level) -> bool {
    let mut templates = level.locations.iter().map(|it| &it.template);
    templates.all(|it| it.variables().next().is_none())
}
