//! `lookup_options`: which merge and conversion each key gets.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;

use super::error::{Cause, LookupError, location_of_key};
use super::{Merge, Session, Tolerance, convert};
use crate::base::diagnostic::Location;
use crate::base::ruby_regex::KeyPattern;
use crate::base::source::Span;
use crate::base::value::{Map, Value};
use crate::hiera::{File, Hiera, Layer, Level};

pub(crate) const LOOKUP_OPTIONS: &str = "lookup_options";

/// One entry of a `lookup_options` hash.
#[derive(Clone, Debug)]
pub(crate) struct KeyOptions {
    pub(crate) merge: Option<Value>,
    pub(crate) convert_to: Option<Value>,
    pub(crate) file: Arc<File>,
    /// Of the entry's key or pattern.
    pub(crate) span: Span,
}

/// The `lookup_options` of one file.
#[derive(Debug, Default)]
pub(crate) struct OptionTable {
    /// By key or pattern. An entry that is null hides those of later levels.
    entries: IndexMap<String, Option<KeyOptions>>,
    patterns: Vec<(String, Arc<KeyPattern>)>,
    /// It holds `%{`, so each node has its own version of it.
    pub(crate) varies: bool,
    /// The key has nothing under it.
    pub(crate) is_null: bool,
}

/// What all sessions share, since the audit opens thousands over the same files.
#[derive(Debug, Default)]
pub(in crate::hiera) struct OptionCache {
    tables: Mutex<HashMap<Arc<File>, Arc<OptionTable>>>,
    patterns: Mutex<HashMap<String, Option<Arc<KeyPattern>>>>,
}

impl KeyOptions {
    pub(crate) fn is_sensitive(&self) -> bool {
        let written = self.convert_to.as_ref();
        written.is_some_and(|written| convert::split(written).0.starts_with("Sensitive"))
    }

    /// Whether later levels can add to the value.
    pub(crate) fn merges(&self) -> bool {
        let merge = self.merge.as_ref().map(Merge::parse);
        matches!(
            merge,
            Some(Ok(Merge::Unique | Merge::Hash | Merge::Deep(_)))
        )
    }

    /// Fails if every lookup that uses the entry would.
    pub(crate) fn check(&self) -> Result<(), Cause> {
        self.merge.as_ref().map(Merge::parse).transpose()?;
        self.convert_to.iter().try_for_each(convert::check_type)
    }

    pub(super) fn place(&self) -> Location {
        self.file.location(self.span.start)
    }
}

impl OptionTable {
    fn build(cache: &OptionCache, file: &Arc<File>, written: &Value) -> Result<Self, Cause> {
        let invalid = |why: &str| Cause::Options(why.into());
        let map = match written {
            Value::Null => &Map::new(),
            Value::String(text) if text.starts_with("%{") => &Map::new(),
            Value::Map(map) => map,
            _ => return Err(invalid("it must be a hash")),
        };
        let data = file.data();
        let nodes = data.document().zip(data.keys.get(LOOKUP_OPTIONS));
        let nodes =
            nodes.and_then(|(document, entry)| Some((document, document.entries(entry.value)?)));
        let mut table = Self {
            is_null: *written == Value::Null,
            ..Self::default()
        };
        written.visit_strings(&mut |text| table.varies |= text.contains("%{"));
        for (key, options) in map {
            let name = key
                .as_str()
                .ok_or_else(|| invalid("its keys must be text"))?;
            if name.starts_with('^') && !name.contains("%{") {
                let regex = cache.pattern(name);
                let regex =
                    regex.ok_or_else(|| invalid("a pattern is not a regular expression"))?;
                table.patterns.push((name.into(), regex));
            }
            let option = |name: &str| match options {
                Value::Map(map) => map.get(&Value::from(name)).filter(|it| **it != Value::Null),
                _ => None,
            };
            let span = nodes
                .as_ref()
                .and_then(|(document, entries)| Some(document.node(entries.get(key)?.key).span));
            let entry = (*options != Value::Null).then(|| KeyOptions {
                merge: option("merge").cloned(),
                convert_to: option("convert_to").cloned(),
                file: file.clone(),
                span: span.unwrap_or_default(),
            });
            table.entries.insert(name.into(), entry);
        }
        Ok(table)
    }

    /// The entry for a top-level key among some tables, which come in lookup order.
    pub(crate) fn select<'t>(tables: &'t [Arc<Self>], key: &str) -> Option<&'t KeyOptions> {
        let entry = |name: &str| tables.iter().find_map(|it| it.entries.get(name))?.as_ref();
        entry(key).or_else(|| {
            // Merging hashes puts the keys of later levels first.
            let mut patterns = tables.iter().rev().flat_map(|table| &table.patterns);
            entry(&patterns.find(|(_, regex)| regex.is_match(key))?.0)
        })
    }

    /// The entries that may apply to a key, or take the place of another table's. One may be null.
    pub(crate) fn entries_for<'t>(
        &'t self,
        key: &'t str,
    ) -> impl Iterator<Item = Option<&'t KeyOptions>> {
        let patterns = self.patterns.iter().filter(move |(_, it)| it.is_match(key));
        let names = patterns.map(|(name, _)| name.as_str()).chain([key]);
        names.filter_map(|name| Some(self.entries.get(name)?.as_ref()))
    }

    /// Each entry, with its key or pattern.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &KeyOptions)> {
        let entries = self.entries.iter();
        entries.filter_map(|(name, entry)| Some((name.as_str(), entry.as_ref()?)))
    }

    /// Puppet merges the tables of a layer's files, and can't merge one that is null.
    pub(crate) fn check_mergeable(&self) -> Result<(), Cause> {
        if self.is_null {
            return Err(Cause::EmptyOptions);
        }
        Ok(())
    }

    /// A module may set options only for its own keys.
    pub(crate) fn check_namespace(&self, module: &str) -> Result<(), Cause> {
        let prefix = format!("{module}::");
        let is_own = |name: &String| name.strip_prefix('^').unwrap_or(name).starts_with(&prefix);
        if self.entries.keys().all(is_own) {
            return Ok(());
        }
        Err(Cause::Options(format!(
            "in this module, each entry must start with `{prefix}`"
        )))
    }
}

impl OptionCache {
    fn pattern(&self, pattern: &str) -> Option<Arc<KeyPattern>> {
        let mut patterns = self.patterns.lock().unwrap_or_else(PoisonError::into_inner);
        let compile = || KeyPattern::new(pattern).map(Arc::new);
        patterns
            .entry(pattern.into())
            .or_insert_with(compile)
            .clone()
    }
}

impl Hiera {
    /// A YAML file's `lookup_options` as they are written, without interpolation.
    pub(crate) fn option_table(&self, file: &Arc<File>) -> Option<Result<Arc<OptionTable>, Cause>> {
        file.data().keys.get(LOOKUP_OPTIONS)?;
        let tables = || {
            self.options
                .tables
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some(table) = tables().get(file) {
            return Some(Ok(table.clone()));
        }
        let written = file.data().value(LOOKUP_OPTIONS)?;
        let table = OptionTable::build(&self.options, file, &written).map(Arc::new);
        Some(table.inspect(|table| drop(tables().insert(file.clone(), table.clone()))))
    }
}

impl<'s> Session<'s> {
    /// The options for a top-level key, as this node's levels set them.
    pub(crate) fn options_for(&mut self, key: &str) -> Result<Option<KeyOptions>, LookupError> {
        let mut tables = Vec::new();
        for layer in Layer::answering(key) {
            let of_layer = self.tables(&layer, false)?;
            // A module's empty `lookup_options:` discards those of the other layers.
            if matches!((&layer, &of_layer[..]), (Layer::Module(_), [only]) if only.is_null) {
                return Ok(None);
            }
            tables.extend(of_layer);
        }
        Ok(OptionTable::select(&tables, key).cloned())
    }

    /// Puppet gathers these from every file of a layer before it looks up any key.
    pub(super) fn tables(
        &mut self,
        layer: &Layer,
        is_default: bool,
    ) -> Result<Vec<Arc<OptionTable>>, LookupError> {
        let id = (layer.clone(), is_default);
        if let Some(tables) = self.memory.tables.get(&id) {
            return Ok(tables.clone());
        }
        let mut tables = Vec::new();
        for level in self.levels(layer, is_default)? {
            if self.passes_over(level)? {
                continue;
            }
            for place in self
                .places(level)?
                .asked_for(LOOKUP_OPTIONS, self.may_skip(level))
            {
                let Some(file) = self.open(level, place)? else {
                    continue;
                };
                if self.tolerance == Tolerance::AsPuppet && !level.reads_json() {
                    self.warnings.extend(super::locate::server_objection(file));
                }
                match self.table(level, file) {
                    Ok(table) => tables.extend(table.map(|table| (table, file.clone()))),
                    Err(error)
                        if self.tolerance == Tolerance::AsMeant
                            && matches!(error.cause, Cause::Options(_)) => {}
                    Err(error) => return Err(error.at(|| location_of_key(file, LOOKUP_OPTIONS))),
                }
            }
        }
        if self.tolerance == Tolerance::AsPuppet && tables.len() > 1 {
            for (table, file) in &tables {
                let at_file =
                    |cause| LookupError::from(cause).at(|| location_of_key(file, LOOKUP_OPTIONS));
                table.check_mergeable().map_err(at_file)?;
            }
        }
        let tables = Vec::from_iter(tables.into_iter().map(|(table, _)| table));
        self.memory.tables.insert(id, tables.clone());
        Ok(tables)
    }

    fn table(
        &mut self,
        level: &'s Level,
        file: &Arc<File>,
    ) -> Result<Option<Arc<OptionTable>>, LookupError> {
        let mut table = match level.reads_json() {
            true => None,
            false => self.hiera.option_table(file).transpose()?,
        };
        if level.reads_json() || table.as_ref().is_some_and(|table| table.varies) {
            let written = self.inside(LOOKUP_OPTIONS, |it| {
                it.value_in(level, file, LOOKUP_OPTIONS)
            })?;
            let build = |written| OptionTable::build(&self.hiera.options, file, &written);
            table = written.map(build).transpose()?.map(Arc::new);
        }
        if let (Some(table), Layer::Module(name)) = (&table, &level.config.layer) {
            table.check_namespace(name)?;
        }
        Ok(table)
    }
}
