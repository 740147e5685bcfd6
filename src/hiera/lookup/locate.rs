//! Turns a level's locations into files, for one node.

use std::sync::Arc;

use super::error::{Cause, LookupError, Warning};
use super::interpolate::Context;
use super::places::{First, Place, Places};
use super::{Guess, Session, Tolerance};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::hiera::{
    Backend, Effect, Fault, File, Layer, Level, Location, LocationKind, Placement, Resolved,
    Version, escape_glob, join,
};

impl<'s> Session<'s> {
    /// The files that a level opens for this node, in order.
    pub(crate) fn files(&mut self, level: &'s Level) -> Result<Vec<Arc<File>>, LookupError> {
        self.budget = Default::default();
        let places = self.places(level)?;
        let files = places.all.iter().filter_map(|place| match &place.resolved {
            Resolved::File(file) => Some(file.clone()),
            _ => None,
        });
        Ok(files.collect())
    }

    /// The levels of a layer's `hierarchy`, or of its `default_hierarchy`.
    pub(super) fn levels(
        &mut self,
        layer: &Layer,
        is_default: bool,
    ) -> Result<&'s [Level], LookupError> {
        let Some((config, levels)) = self.hiera.layer(layer) else {
            return Ok(&[]);
        };
        let problems = config.problems.iter();
        for problem in problems.filter(|_| self.tolerance == Tolerance::AsPuppet) {
            let place = config.file.location(problem.span.start);
            if problem.effect == Effect::Rejected {
                return Err(failure(&problem.message, &problem.help).at(|| place));
            }
            let misread = Diagnostic::new(&problem.message).at(place);
            self.warnings.insert(Warning::Misread(misread));
        }
        let (usual, defaults) = levels.split_at(levels.partition_point(|it| !it.is_default));
        Ok(if is_default { defaults } else { usual })
    }

    pub(super) fn places(&mut self, level: &'s Level) -> Result<Arc<Places>, LookupError> {
        Ok(self.remembered_places(level)?.clone())
    }

    /// Whether a level has no file for this node, and no explanation needs to say so.
    pub(super) fn passes_over(&mut self, level: &'s Level) -> Result<bool, LookupError> {
        Ok(self.explanation.is_none() && self.remembered_places(level)?.are_missing())
    }

    fn remembered_places(&mut self, level: &'s Level) -> Result<&Arc<Places>, LookupError> {
        let count = self.hiera.levels.len().max(level.index + 1);
        self.memory.places.resize(count, None);
        let places = match self.memory.places[level.index].take() {
            Some(places) => places,
            None => self.shared_places(level)?,
        };
        Ok(self.memory.places[level.index].insert(places))
    }

    /// Takes the [`First`] places if the level's variables are the same. Only a compilation may,
    /// since other sessions warn of what they read.
    fn shared_places(&mut self, level: &'s Level) -> Result<Arc<Places>, LookupError> {
        let is_mapped = |it: &Location| matches!(it.kind, LocationKind::Mapped { .. });
        let may_share = self.trail.is_some()
            && self.memory.extra_level.is_none()
            && !level.locations.iter().any(is_mapped);
        let Some(first) = self.hiera.first_places(level).filter(|_| may_share) else {
            return self.resolve(level);
        };
        let scope = self.scope;
        let in_paths = level
            .locations
            .iter()
            .flat_map(|it| it.template.variables());
        let variables = level.datadir.template.variables().chain(in_paths);
        // Any other value is interpolated in turn, and so may depend on further variables.
        let is_plain =
            |it: &Value| *it == Value::Null || it.as_str().is_some_and(|it| !it.contains('%'));
        let mut values = variables.map(|it| {
            let value = scope.read(it, level.config.version, false);
            value.ok().flatten().filter(is_plain)
        });
        if let Some(first) = first.get() {
            let mut known = first.values.iter();
            return match known.all(|it| values.next().flatten().as_ref() == Some(it)) {
                true => Ok(first.places.clone()),
                false => self.resolve(level),
            };
        }
        let places = self.resolve(level)?;
        if let Some(values) = values.collect() {
            let places = places.clone();
            first.get_or_init(|| First { values, places });
        }
        Ok(places)
    }

    fn resolve(&mut self, level: &'s Level) -> Result<Arc<Places>, LookupError> {
        let at_level =
            |error: LookupError| error.at(|| level.config.file.location(level.name_span.start));
        let paths = self.locate(level).map_err(at_level)?;
        let places = Places::resolve(&self.hiera.checkout, &self.hiera.places, level, paths);
        places.map_err(|error| at_level(error.into()))
    }

    /// Whether files that lack a key can be passed over: no error or explanation needs them.
    pub(super) fn may_skip(&self, level: &Level) -> bool {
        self.tolerance == Tolerance::AsMeant && !level.reads_json()
    }

    /// A level's absolute paths or patterns.
    fn locate(&mut self, level: &'s Level) -> Result<Vec<String>, LookupError> {
        if let Backend::Other(backend) = &level.backend {
            self.warnings.insert(Warning::Skipped {
                level: level.name.clone(),
                backend: backend.clone(),
            });
            return Ok(Vec::new());
        }
        if self.tolerance == Tolerance::AsPuppet && level.lacks_a_path() {
            return Err(failure("the level has no path", "add `path` or `glob`"));
        }
        let datadir = self.render(&level.datadir.template, Context::config(level))?;
        let is_outside = level.datadir.placement == Placement::Outside;
        if is_outside && !self.hiera.checkout.is_folder(&datadir) {
            let written = level.datadir.written.clone();
            self.warnings.insert(Warning::Outside(written));
        }
        let root = self.hiera.checkout.root().to_string_lossy();
        let datadir = match is_outside {
            true => datadir,
            false if level.is_glob() => format!("{}/{datadir}", escape_glob(&root)),
            false => format!("{root}/{datadir}"),
        };
        let mut paths = Vec::from_iter(self.extra_path(level).map(|path| join(&datadir, &path)));
        for location in &level.locations {
            paths.extend(
                self.paths(level, location)?
                    .iter()
                    .map(|path| join(&datadir, path)),
            );
        }
        Ok(paths)
    }

    /// The path of [`super::Memory::extra_level`], for the first level of each backend.
    fn extra_path(&self, level: &Level) -> Option<String> {
        let extra = self.memory.extra_level.as_ref()?;
        let before = level
            .index
            .checked_sub(1)
            .and_then(|index| self.hiera.levels.get(index));
        if level.config.version != Version::V3
            || before.is_some_and(|it| it.backend == level.backend)
        {
            return None;
        }
        let extension = level
            .locations
            .first()?
            .appended
            .as_deref()
            .unwrap_or_default();
        Some(format!(
            "{}{extension}",
            extra.strip_suffix(extension).unwrap_or(extra)
        ))
    }

    /// A location's text for this node: one path, or one for each element that it maps.
    fn paths(&mut self, level: &'s Level, location: &Location) -> Result<Vec<String>, LookupError> {
        let context = Context::path(level);
        match &location.kind {
            LocationKind::Uri => Ok(Vec::new()),
            LocationKind::Path | LocationKind::Glob => {
                let mut path = self.render(&location.template, context)?;
                if let Some(extension) = &location.appended
                    && path.ends_with(&extension.repeat(2))
                {
                    path.truncate(path.len() - extension.len());
                }
                Ok(vec![path])
            }
            LocationKind::Mapped { source, item, .. } => {
                let elements = match self.variable(source, context)? {
                    Value::Null => Vec::new(),
                    Value::String(text) if text.is_empty() => Vec::new(),
                    text @ Value::String(_) => vec![text],
                    Value::List(items) => items,
                    Value::Map(map) => map
                        .into_iter()
                        .map(|(k, v)| Value::List(vec![k, v]))
                        .collect(),
                    _ => return Err(Cause::NotMappable.into()),
                };
                let path =
                    |element| self.render(&location.template, context.with_item(item, element));
                elements.iter().map(path).collect()
            }
        }
    }

    /// The file at a place, if there is one that Puppet can load.
    pub(super) fn open<'p>(
        &mut self,
        level: &Level,
        place: &'p Place,
    ) -> Result<Option<&'p Arc<File>>, LookupError> {
        if let Some(guess) = Guess::at(level, place)
            && !self
                .trail
                .as_ref()
                .is_some_and(|trail| trail.assumes(&guess))
        {
            return Ok(None);
        }
        let at_level = || level.config.file.location(level.name_span.start);
        let file = match (&place.resolved, self.tolerance) {
            (Resolved::File(file), Tolerance::AsMeant) => return Ok(Some(file)),
            (Resolved::File(file), Tolerance::AsPuppet) => file,
            (Resolved::Missing, _) => return Ok(None),
            (Resolved::Folder(path), _) => {
                let problem = format!("{} is a folder", self.hiera.checkout.name_of(path));
                return Err(failure(&problem, "a variable in the path may be empty").at(at_level));
            }
        };
        if level.passes_refused_options() {
            let problem = format!("`{}_data` takes no options", level.backend);
            return Err(failure(&problem, "give the level `options: {}`").at(at_level));
        }
        if let Some(fault) = file.fault(level.reads_json()) {
            let (place, problem) = (file.location(fault.offset()), fault.to_string());
            if fault.is_fatal() {
                return Err(failure(&problem, fault.help()).at(|| place));
            }
            let on_8 = if *fault == Fault::NotAMap {
                "; Puppet 8 fails every lookup that opens it"
            } else {
                ""
            };
            self.warnings
                .insert(Warning::Misread(Diagnostic::new(problem + on_8).at(place)));
        }
        Ok(Some(file))
    }
}

/// What Puppet Server's YAML parser has against a file that Puppet itself loads.
pub(super) fn server_objection(file: &File) -> Option<Warning> {
    let objection = crate::yaml::jruby_objection(file.source(), file.data().document()?)?;
    let at = file.location(objection.offset);
    Some(Warning::Misread(
        Diagnostic::new(objection.to_string()).at(at),
    ))
}

fn failure(problem: &str, help: &str) -> LookupError {
    let (problem, help) = (problem.into(), help.into());
    Cause::File { problem, help }.into()
}
