//! Data that a level reads outside the repository, although its datadir is inside: by an absolute
//! `path`, by one with `..`, or through a link such as `data/db.eyaml -> /srv/private/db.eyaml`.

use std::path::PathBuf;

use super::{GapKind, Project};
use crate::base::diagnostic::Diagnostic;
use crate::hiera::{Level, Location, LocationKind, Placement, Resolved};
use crate::sys::fs;

pub(crate) struct Elsewhere<'p> {
    pub(crate) level: &'p Level,
    /// Absolute. It may hold variables, and need not be on this machine.
    pub(crate) path: PathBuf,
    /// The link that leads there, if one does.
    pub(crate) link: Option<PathBuf>,
    pub(crate) diagnostic: Diagnostic,
}

impl<'p> Elsewhere<'p> {
    pub(crate) fn all(project: &'p Project) -> Vec<Self> {
        let mut all = Vec::new();
        for level in &project.hiera.levels {
            let locations = level.locations.iter();
            all.extend(locations.filter_map(|it| Self::by_path(project, level, it)));
        }
        for (name, target) in &project.contents().links {
            // `keys` is often a link to the server's key folder.
            if matches!(target, Resolved::Missing) && name != "keys" {
                all.extend(Self::by_link(project, name));
            }
        }
        all.retain(|it| !it.path.starts_with(project.root()));
        all
    }

    fn by_path(project: &Project, level: &'p Level, location: &Location) -> Option<Self> {
        let (name, path) = (&level.name, location.template.to_string());
        let climbs = path.contains("../") && level.datadir.placement != Placement::Outside;
        let is_own = level.config.file.path().starts_with(project.root());
        if location.kind == LocationKind::Uri || !is_own || !(climbs || path.starts_with('/')) {
            return None;
        }
        let datadir = project.root().join(level.datadir.template.to_string());
        let message =
            format!("the level \"{name}\" reads {path}, which is outside this repository");
        Some(Self {
            level,
            path: fs::resolve(&datadir.join(path)).ok()?,
            link: None,
            diagnostic: Diagnostic::new(message)
                .at(level.config.file.location(location.span.start)),
        })
    }

    fn by_link(project: &'p Project, name: &str) -> Vec<Self> {
        let link = project.root().join(name);
        let mut datadirs = project.gaps().iter();
        let hides_a_datadir = datadirs.any(|it| {
            matches!(it.kind, GapKind::AbsentDatadir { .. }) && it.path.starts_with(&link)
        });
        let (Ok(path), false) = (fs::resolve(&link), hides_a_datadir) else {
            return Vec::new();
        };
        let mut levels = project.hiera.levels_naming(std::slice::from_ref(&link));
        if !path.is_file() && !fs::is_yaml(&link) {
            levels.extend(project.hiera.levels_reading_under(&link));
        }
        let through_link = |level| Self {
            level,
            path: path.clone(),
            link: Some(link.clone()),
            diagnostic: Diagnostic::new(format!("{name} links to data outside this repository")),
        };
        levels.into_iter().map(through_link).collect()
    }
}
