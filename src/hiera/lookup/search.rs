//! The walk for one key: layers, then levels, then files.

use std::sync::Arc;

use indexmap::IndexSet;

use super::error::{Cause, LookupError};
use super::places::Place;
use super::{Explanation, KeyOptions, LOOKUP_OPTIONS, Merge, OptionTable, Session, convert};
use crate::base::value::Value;
use crate::hiera::scope::dig;
use crate::hiera::{Backend, File, Layer, Level, Resolved, Version};
use crate::yaml::KeyPath;

type Answer = Result<Option<Value>, LookupError>;

impl<'s> Session<'s> {
    pub(super) fn find(&mut self, key: &str, merge: Option<&Merge>) -> Answer {
        let path: KeyPath = key.parse().map_err(|_| Cause::Key)?;
        let root = path.root_key().ok_or(Cause::Key)?;
        if root == LOOKUP_OPTIONS {
            return Ok(None);
        }
        let options = self.options_for(root)?;
        let (merge, origin) = match merge {
            Some(merge) => (merge, None),
            None => (&merge_in(options.as_ref())?, options.as_ref()),
        };
        let origin = origin.filter(|options| options.merge.is_some());
        let conversion = options
            .as_ref()
            .and_then(|it| Some((it, it.convert_to.as_ref()?)));
        let heading = || {
            let mut text = format!("Looking up \"{key}\" (merge: {merge}");
            text.extend(origin.map(|options| format!(", set at {}", options.place())));
            text.extend(
                conversion.map(|(_, to)| format!("; convert_to: {}", convert::split(to).0)),
            );
            text + ")"
        };
        self.explanation
            .iter_mut()
            .for_each(Explanation::begin_lookup);
        let value = self.step(heading, ("", ""), |session| {
            session.inside(key, |session| session.in_layers(&path, root, merge))
        })?;
        self.explanation
            .iter_mut()
            .for_each(Explanation::end_lookup);
        match (value, conversion) {
            (Some(value), Some((options, to))) => convert::convert(value, to)
                .map(Some)
                .map_err(|cause| LookupError::from(cause).at(|| options.place())),
            (value, _) => Ok(value),
        }
    }

    /// Each top-level key that `is_wanted`, in every file that the node does or may open.
    pub(crate) fn keys(&mut self, is_wanted: &dyn Fn(&str) -> bool) -> IndexSet<String> {
        let mut keys = IndexSet::new();
        for (level, file) in self.every_file() {
            keys.extend(
                keys_of(level, &file)
                    .filter(|key| is_wanted(key))
                    .map(String::from),
            );
        }
        keys
    }

    /// Every value in those files that could hold a secret, even one that another hides.
    pub(crate) fn every_value(&mut self) -> Vec<Value> {
        let mut values = Vec::new();
        for (level, file) in self.every_file() {
            for key in keys_of(level, &file).filter(|_| level.decrypts()) {
                self.budget = Default::default();
                values.extend(self.value_in(level, &file, key).ok().flatten());
            }
        }
        values
    }

    fn every_file(&mut self) -> Vec<(&'s Level, Arc<File>)> {
        let levels = self.hiera.levels.iter();
        let files = levels.flat_map(|level| {
            let files = self.files(level).unwrap_or_default();
            files.into_iter().map(move |file| (level, file))
        });
        files.collect()
    }

    fn in_layers(&mut self, path: &KeyPath, root: &str, merge: &Merge) -> Answer {
        let keys = path.segments().get(1..).unwrap_or_default();
        let dug = |value: Option<Value>| match value {
            Some(value) if !keys.is_empty() => Ok::<_, LookupError>(dig(&value, keys)?.cloned()),
            whole => Ok(whole),
        };
        let layers = Layer::answering(root);
        let value = merge.over(&layers, |layer| self.in_layer(layer, false, root, merge))?;
        match (dug(value)?, layers.last()) {
            (None, Some(module @ Layer::Module(_))) => {
                let tables = self.tables(module, true)?;
                let merge = merge_in(OptionTable::select(&tables, root))?;
                dug(self.in_layer(module, true, root, &merge)?)
            }
            (value, _) => Ok(value),
        }
    }

    fn in_layer(&mut self, layer: &Layer, is_default: bool, key: &str, merge: &Merge) -> Answer {
        let levels = self.levels(layer, is_default)?;
        let Some(config) = levels.first().map(|level| &level.config) else {
            return Ok(None);
        };
        let part = if is_default {
            ", default_hierarchy"
        } else {
            ""
        };
        let heading = || format!("Layer: {layer} ({}{part})", config.file.name());
        self.step(heading, ("", ""), |session| {
            if config.version != Version::V3 {
                return merge.over(levels, |level| session.in_level(level, key, merge));
            }
            // The levels of one backend merge as the paths of one level do.
            let backends = Vec::from_iter(levels.chunk_by(|a, b| a.backend == b.backend));
            merge.over(&backends, |&paths| {
                merge.over(paths, |path| session.in_level(path, key, &Merge::First))
            })
        })
    }

    fn in_level(&mut self, level: &'s Level, key: &str, merge: &Merge) -> Answer {
        if let Some(trail) = &mut self.trail {
            trail.note_level(level);
        }
        if self.passes_over(level)? {
            self.budget.spend(1, 0)?;
            return Ok(None);
        }
        let places = self.places(level)?;
        if let Some(trail) = &mut self.trail {
            trail.note_guesses(self.hiera, level, &places, key);
        }
        let places = places.asked_for(key, self.may_skip(level));
        let heading = || format!("Level \"{}\" ({})", level.name, level.backend);
        let outcome = match level.backend {
            Backend::Other(_) => ": skipped, as eyaml can't read it",
            _ if places.is_empty() => ": no file matches",
            _ => "",
        };
        self.step(heading, ("", outcome), |session| {
            merge.over(&places, |place| session.in_place(level, place, key))
        })
    }

    fn in_place(&mut self, level: &Level, place: &Place, key: &str) -> Answer {
        let root = self.hiera.checkout.root();
        let heading = || {
            let inside = place.path.strip_prefix(&format!("{}/", root.display()));
            inside
                .map_or(&*place.path, |it| it.trim_start_matches("./"))
                .to_owned()
        };
        let absent = match place.resolved {
            Resolved::Missing => ": no such file",
            _ => ": no such key",
        };
        self.budget.spend(1, 0)?;
        self.step(heading, (": found", absent), |session| {
            let Some(file) = session.open(level, place)? else {
                return Ok(None);
            };
            let value = session.value_in(level, file, key)?;
            if let (Some(explanation), Some(_)) = (&mut session.explanation, &value) {
                explanation.note_answer(file.name(), &level.name);
            }
            Ok(value)
        })
    }

    /// Runs part of a lookup under a line of the explanation, which ends in one of two outcomes.
    fn step(
        &mut self,
        heading: impl FnOnce() -> String,
        (found, absent): (&str, &str),
        run: impl FnOnce(&mut Self) -> Answer,
    ) -> Answer {
        let Some(explanation) = &mut self.explanation else {
            return run(self);
        };
        let heading = heading();
        self.budget
            .spend(0, heading.len() + 8 * self.active.len())?;
        let line = explanation.open(&heading);
        let answer = run(self);
        if let Some(explanation) = &mut self.explanation {
            let outcome = match answer {
                Ok(Some(_)) => found,
                Ok(None) => absent,
                Err(_) => "",
            };
            explanation.close(line, outcome);
        }
        answer
    }
}

fn keys_of<'f>(level: &Level, file: &'f File) -> impl Iterator<Item = &'f str> + use<'f> {
    let keys: Vec<_> = match level.reads_json() {
        true => file
            .json()
            .into_iter()
            .flat_map(|map| map.keys().filter_map(Value::as_str))
            .collect(),
        false => file.data().keys.keys().map(String::as_str).collect(),
    };
    keys.into_iter().filter(|key| *key != LOOKUP_OPTIONS)
}

fn merge_in(options: Option<&KeyOptions>) -> Result<Merge, LookupError> {
    let Some((options, written)) = options.and_then(|it| Some((it, it.merge.as_ref()?))) else {
        return Ok(Merge::First);
    };
    Merge::parse(written).map_err(|cause| LookupError::from(cause).at(|| options.place()))
}
