//! Finds another file with the same key as the one that was changed, where one hides the other.
//!
//! With the levels `nodes/%{trusted.certname}.yaml` and then `nodes/%{trusted.certname}.eyaml`,
//! a key in `nodes/db1.yaml` hides the same key in `nodes/db1.eyaml` from every node.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use regex::Regex;

use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::printable::shell_word;
use crate::base::value::Value;
use crate::hiera::{File, KeyOptions, Level, Merge, OptionTable, Part, Template, Variable};
use crate::project::{Project, Projects};
use crate::sys::fs;
use crate::yaml::{KeyPath, Segment};

/// The values that a level's variables have when it names a file.
type Bindings = HashMap<(String, Vec<Segment>), String>;

pub(super) fn warn_if_shadowed(
    projects: &Projects,
    file: &Path,
    keys: &[KeyPath],
    console: &dyn Console,
) {
    let Some(project) = projects.holding(file).filter(|_| !keys.is_empty()) else {
        return;
    };
    let neighbours = Neighbours::of(&project, file).unwrap_or_default();
    for key in keys {
        let mut earlier = neighbours.earlier.iter();
        let of = |it: &Arc<File>| shadowing(&project, it, neighbours.peers.contains(it), file, key);
        if let Some(warning) = earlier.find_map(of) {
            console.warn_of(&warning);
        }
    }
}

/// For a new hash or list: Puppet stops at the first file that has its top-level key, so
/// `users.admin.password` here hides all the other `users` in a later file.
pub(super) fn warn_if_hiding(
    projects: &Projects,
    file: &Path,
    key: &KeyPath,
    console: &dyn Console,
) {
    let (Some(project), Some(top)) = (projects.holding(file), key.root_key()) else {
        return;
    };
    let top_path = KeyPath::from_iter([Segment::Key(top.into())]);
    let hidden = |later: &Arc<File>| {
        let document = later.data().document()?;
        let id = document.find(&top_path)?;
        let is_empty = matches!(document.value(id), Value::Map(map) if map.is_empty());
        top_key_location(later, top).filter(|_| document.text(id).is_none() && !is_empty)
    };
    let later = Neighbours::of(&project, file).unwrap_or_default().later;
    if let Some(at) = later
        .iter()
        .find_map(hidden)
        .filter(|_| !merges(&project, top))
    {
        let message = format!(
            "Puppet now finds {top} in {} first, which hides all of this",
            file.display()
        );
        console.warn_of(&Diagnostic::new(message).at(at).help(merge_advice(top)));
    }
}

/// The files that every node which reads a file reads too, in Puppet's order.
#[derive(Default)]
struct Neighbours {
    earlier: Vec<Arc<File>>,
    later: Vec<Arc<File>>,
    /// Those of them that no other node reads.
    peers: Vec<Arc<File>>,
}

impl Neighbours {
    fn of(project: &Project, file: &Path) -> Option<Self> {
        let (own, real) = (*project.levels_for(file).first()?, fs::resolve(file).ok()?);
        let name = project.name_of(file)?;
        let bindings = own
            .locations
            .iter()
            .find_map(|it| bindings(own, &it.template, &name));
        let is_known = bindings.is_some()
            || own
                .locations
                .iter()
                .all(|it| it.template.variables().next().is_none());
        let bindings = bindings.unwrap_or_default();
        let (mut found, mut is_passed) = (Self::default(), false);
        for level in project.hiera.levels.iter() {
            let mut narrow = level.clone();
            narrow.locations.retain(|location| {
                let variables = || {
                    level
                        .datadir
                        .template
                        .variables()
                        .chain(location.template.variables())
                };
                is_known
                    && bindings
                        .keys()
                        .all(|own| variables().any(|it| identity(it) == *own))
            });
            found.peers.extend(files_with(project, narrow, &bindings));
            for other in files_with(project, level.clone(), &bindings) {
                if other.path() == real {
                    is_passed = true;
                } else if is_passed || level.index > own.index {
                    found.later.push(other);
                } else {
                    found.earlier.push(other);
                }
            }
        }
        if !is_passed {
            // The file's own location has a variable that could not be told, so its place
            // within its level is unknown.
            found
                .earlier
                .retain(|other| !project.hiera.names(own, other));
        }
        Some(found)
    }
}

/// The files that a level reads, where its variables have these values.
fn files_with(project: &Project, mut level: Level, bindings: &Bindings) -> Vec<Arc<File>> {
    level
        .locations
        .retain_mut(|it| fill(&mut it.template, bindings));
    if !fill(&mut level.datadir.template, bindings) {
        return Vec::new();
    }
    project.hiera.files_of(&level)
}

/// `nodes/%{trusted.certname}.yaml` and the name `data/nodes/db1.yaml` give `db1`.
fn bindings(level: &Level, location: &Template, name: &str) -> Option<Bindings> {
    let pattern = |template: &Template| {
        String::from_iter(template.parts.iter().map(|part| match part {
            Part::Literal(text) => regex::escape(text),
            Part::Variable(_) => "([^/]+)".into(),
        }))
    };
    let datadir = &level.datadir.template;
    let whole = format!("^(?:{}/)?{}$", pattern(datadir), pattern(location));
    let found = Regex::new(&whole).ok()?.captures(name)?;
    let variables = datadir.variables().chain(location.variables());
    let values = variables.zip(found.iter().skip(1));
    Some(
        values
            .filter_map(|(variable, value)| Some((identity(variable), value?.as_str().into())))
            .collect(),
    )
}

fn identity(variable: &Variable) -> (String, Vec<Segment>) {
    (variable.name.clone(), variable.keys.clone())
}

/// Puts the values in place of a template's variables. False if one has no value.
fn fill(template: &mut Template, bindings: &Bindings) -> bool {
    let text = template.parts.iter().map(|part| match part {
        Part::Literal(text) => Some(text.as_str()),
        Part::Variable(variable) => bindings.get(&identity(variable)).map(String::as_str),
    });
    let Some(text) = text.collect::<Option<String>>() else {
        return false;
    };
    template.parts = vec![Part::Literal(text)];
    true
}

/// Removing the earlier value is advised only where each node that has it then gets the new one.
fn shadowing(
    project: &Project,
    earlier: &File,
    is_peer: bool,
    file: &Path,
    key: &KeyPath,
) -> Option<Diagnostic> {
    let (document, top) = (earlier.data().document()?, key.root_key()?);
    let at = top_key_location(earlier, top)?;
    let is_single = document
        .find(key)
        .is_some_and(|id| document.text(id).is_some());
    let joined_depth = joined_depth(project, top);
    let help = match (is_single, key.segments().len() <= joined_depth) {
        (true, true) if is_peer => format!(
            "if it is the old value, remove it: `eyaml unset {} {}`",
            shell_word(at.file.display()),
            shell_word(key)
        ),
        (true, true) => {
            "other nodes get that value too, so leave it, and put this file's level above its own"
                .into()
        }
        // A merge joins lists and hashes, and is the usual way to split one over two files.
        (false, _) if merges(project, top) => return None,
        _ => merge_advice(top),
    };
    let message = format!(
        "Puppet finds this first, so the value in {} reaches no node",
        file.display()
    );
    Some(Diagnostic::new(message).at(at).help(help))
}

/// With a path from the current folder, as the user would type it.
fn top_key_location(file: &File, top: &str) -> Option<Location> {
    let line = file.source().line(file.data().key_span(top)?.start);
    let path = fs::relative(file.path(), &fs::resolve(Path::new(".")).ok()?);
    Some(Location {
        key: Some(KeyPath::from_iter([Segment::Key(top.into())])),
        ..Location::line(path, line)
    })
}

fn merges(project: &Project, top: &str) -> bool {
    OptionTable::select(&project.shared_options(), top).is_some_and(KeyOptions::merges)
}

/// How many segments of a key path Puppet follows before one file's value hides another's.
fn joined_depth(project: &Project, top: &str) -> usize {
    let tables = project.shared_options();
    let merge = OptionTable::select(&tables, top).and_then(|it| it.merge.as_ref());
    match merge.map(Merge::parse) {
        Some(Ok(Merge::Deep(_))) => usize::MAX,
        Some(Ok(Merge::Hash)) => 2,
        _ => 1,
    }
}

fn merge_advice(top: &str) -> String {
    format!(
        "unless its lookup merges, give {top} a deep merge in lookup_options, or keep all of it in one file"
    )
}
