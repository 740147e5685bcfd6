//! Who has a say in a key's `lookup_options`.
//!
//! If `roles/%{facts.role}.yaml` turns a merge on or off, the fact `role` decides whether the later
//! values are given. If it makes the value Sensitive, it decides whether text holds the redaction.

use std::sync::Arc;

use super::paths::Way;
use super::range::Influence;
use super::values::Values;
use super::variables;
use super::views::{points_of_view, variables_of, view};
use crate::access::data::{FileId, expressions};
use crate::access::outline::{Point, TermId};
use crate::hiera::{Expression, KeyOptions, LOOKUP_OPTIONS, OptionTable};

#[derive(Default)]
pub(super) struct Options {
    pub(super) may_convert: bool,
    /// Who has a say in the conversion.
    pub(super) conversion: Influence,
    /// Who has a say in the merge.
    pub(super) merge: Influence,
}

impl Options {
    pub(super) fn of(values: &Values, key: &str, id: TermId, at: Point) -> Self {
        let (data, mut options) = (values.data, Self::default());
        let setters = data.setters(key).len();
        let mut tables = Vec::from_iter(data.option_tables.iter().filter(|_| setters > 0));
        tables.retain(|(_, it)| data.may_affect(it, key) || it.entries_for(key).next().is_some());
        let any_sets = |is_set: fn(&KeyOptions) -> bool| {
            let sets = |table: &OptionTable| table.entries_for(key).flatten().any(is_set);
            tables.iter().any(|(_, it)| it.varies || sets(it))
        };
        options.may_convert = any_sets(|it| it.convert_to.is_some());
        let may_merge = setters > 1 && any_sets(|it| it.merge.is_some());
        // Any entry takes the place of a later one, even if it sets nothing.
        for (file, table) in &tables {
            if options.may_convert {
                let converts = |it: Option<&KeyOptions>| it.is_some_and(KeyOptions::is_sensitive);
                // A lie that only adds a redaction gains nothing.
                let least =
                    match !data.may_affect(table, key) && table.entries_for(key).all(converts) {
                        true => Way::Named,
                        false => Way::Own,
                    };
                options
                    .conversion
                    .add(&choosers(values, (*file, least), key, at));
            }
            if may_merge {
                options
                    .merge
                    .add(&choosers(values, (*file, Way::Own), key, at));
            }
        }
        options.conversion = options.conversion.deciding_at(id);
        options.merge = options.merge.deciding_at(id);
        options
    }
}

/// Who has a say in whether a file's options apply. `least` is the oddest way to it that counts.
fn choosers(values: &Values, (file, least): (FileId, Way), key: &str, at: Point) -> Influence {
    let (data, mut influence) = (values.data, Influence::default());
    // A variable in `lookup_options` can name the key or the option.
    let varies = |(it, table): &(FileId, Arc<OptionTable>)| *it == file && table.varies;
    let written = data
        .option_tables
        .iter()
        .any(varies)
        .then(|| data.value(file, LOOKUP_OPTIONS))
        .flatten();
    for expression in written.iter().flat_map(expressions) {
        if let Expression::Variable(variable) = expression {
            influence.add(&variables::interpolated(values, &variable, at).influence);
            if values.outline.binds(&variable.name) {
                influence.add(&first_lookup());
            }
        }
    }
    let is_fixed = data.fixed.iter().any(|it| it.contains(&file));
    let levels = data.hiera.levels.iter();
    for level in levels.filter(|it| !is_fixed && it.config.layer.answers(key)) {
        for position in 0..level.locations.len() {
            // Puppet keeps the options that it finds at the first lookup of any key.
            let others = points_of_view(values, level, position);
            let each = |&at: &Point| view(values, level, position, at);
            let views = Vec::from_iter(others.iter().chain([&at]).map(each));
            let mut variables = variables_of(level, &level.locations[position]);
            let goes_by_scope = views
                .windows(2)
                .any(|it| !Arc::ptr_eq(&it[0].opened, &it[1].opened))
                || variables
                    .any(|(_, it)| !it.top_scope && values.outline.varies_by_scope(&it.name));
            for view in views.iter().filter(|it| it.opened.way(file) >= least) {
                influence.add(&view.or_none);
                if goes_by_scope {
                    influence.add(&first_lookup());
                }
            }
        }
    }
    influence.key = influence.fact.as_ref().map(|_| key.into());
    influence
}

/// A fact may decide which class makes the first lookup, and so which variables it sees.
fn first_lookup() -> Influence {
    let what = "the order of lookups (Puppet keeps the `lookup_options` that the first one finds)";
    let remedy = "move the key's `lookup_options` to a file whose path has no variable";
    Influence::unknown(what, None, Some(remedy))
}
