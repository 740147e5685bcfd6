//! Finds a file that Puppet reads before the one that was changed, and that has the same key.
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
use crate::hiera::{File, KeyOptions, Level, OptionTable, Part, Template, Variable};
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
    let earlier = files_read_before(&project, file).unwrap_or_default();
    for key in keys {
        if let Some(warning) = earlier
            .iter()
            .find_map(|earlier| shadowing(&project, earlier, file, key))
        {
            console.warn_of(&warning);
        }
    }
}

/// The files that every node which reads this one reads first.
fn files_read_before(project: &Project, file: &Path) -> Option<Vec<Arc<File>>> {
    let (own, real) = (*project.levels_for(file).first()?, fs::resolve(file).ok()?);
    let name = project.name_of(file)?;
    let bindings = own
        .locations
        .iter()
        .find_map(|location| bindings(own, &location.template, &name));
    let bindings = bindings.unwrap_or_default();
    let mut earlier = Vec::new();
    for level in project.hiera.levels.iter().take(own.index + 1) {
        for location in &level.locations {
            let mut fixed = Level {
                locations: vec![location.clone()],
                ..level.clone()
            };
            let locations = fixed
                .locations
                .iter_mut()
                .map(|location| &mut location.template);
            if !locations
                .chain([&mut fixed.datadir.template])
                .all(|template| fill(template, &bindings))
            {
                continue;
            }
            for found in project.hiera.files_of(&fixed) {
                if found.path() == real {
                    return Some(earlier);
                }
                earlier.push(found);
            }
        }
    }
    // The file's own location has a variable that could not be told, so its order is unknown.
    earlier.retain(|found| !project.hiera.names(own, found));
    Some(earlier)
}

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

/// False if a variable is left.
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

fn shadowing(project: &Project, earlier: &File, file: &Path, key: &KeyPath) -> Option<Diagnostic> {
    let (data, top) = (earlier.data(), key.root_key()?);
    let line = earlier.source().line(data.key_span(top)?.start);
    let path = fs::relative(earlier.path(), &fs::resolve(Path::new(".")).ok()?);
    let at = Location {
        key: Some(KeyPath::from_iter([Segment::Key(top.into())])),
        ..Location::line(&path, line)
    };
    let message = format!(
        "Puppet finds this first, so the value in {} reaches no node",
        file.display()
    );
    let warning = Diagnostic::new(message).at(at);
    let document = data.document()?;
    let merges =
        || OptionTable::select(&project.shared_options(), top).is_some_and(KeyOptions::merges);
    match document.find(key) {
        // A merge joins lists and hashes, and is the usual way to split one over a clear and an encrypted file.
        Some(id) if document.text(id).is_some() || !merges() => {
            let unset = format!("eyaml unset {} {}", shell_word(path.display()), shell_word(key));
            Some(warning.help(format!("if it is the old value, remove it: `{unset}`")))
        }
        None if !merges() => Some(warning.help(format!("unless its lookup merges, give {top} a deep merge in lookup_options, or keep all of it in one file"))),
        _ => None,
    }
}
