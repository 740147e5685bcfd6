//! The variables that a hierarchy interpolates.

use super::scope::{Reference, Step};
use crate::base::value::Value;
use crate::hiera::{Hiera, Level, Location, LocationKind, Variable, Version};

pub(crate) fn plain_reference(variable: &Variable) -> Reference {
    Reference {
        name: variable.name.clone(),
        top_scope: variable.top_scope,
        steps: (variable.keys.iter().map(|key| Step::Key(key.to_value()))).collect(),
    }
}

/// What a variable means in a level, or in one of its locations.
pub(crate) fn reference(
    level: &Level,
    location: Option<&Location>,
    variable: &Variable,
) -> Reference {
    let mut reference = plain_reference(variable);
    match location.map(|location| &location.kind) {
        _ if variable.top_scope => {}
        Some(LocationKind::Mapped { source, item, .. }) if *item == variable.name => {
            let keys = std::mem::replace(&mut reference, plain_reference(source)).steps;
            reference.steps.push(Step::Elements);
            // The keys dig into each element, and one element is enough for a proof.
            let first = Step::Key(Value::Integer(0));
            reference.steps.extend((!keys.is_empty()).then_some(first));
            reference.steps.extend(keys);
        }
        // Version 3 fills these from the class that is asking, as it does `module_name`.
        _ if level.config.version == Version::V3
            && ["calling_class", "calling_class_path", "calling_module"]
                .contains(&variable.name.as_str()) =>
        {
            reference.name = "module_name".into();
        }
        _ => {}
    }
    reference
}

/// Each variable of a level, with the location that it stands in, if any.
pub(crate) fn variables(level: &Level) -> impl Iterator<Item = (Option<&Location>, &Variable)> {
    let in_locations = level.locations.iter().flat_map(|location| {
        let source = match &location.kind {
            LocationKind::Mapped { source, .. } => Some((None, source)),
            _ => None,
        };
        let own = location.template.variables();
        source
            .into_iter()
            .chain(own.map(move |each| (Some(location), each)))
    });
    let in_options = level.options.iter().flat_map(|option| &option.variables);
    let shared = level.datadir.template.variables().chain(in_options);
    in_locations.chain(shared.map(|variable| (None, variable)))
}

pub(crate) fn hierarchy_references(hiera: &Hiera) -> impl Iterator<Item = Reference> {
    hiera.levels.iter().flat_map(|level| {
        variables(level).map(move |(location, variable)| reference(level, location, variable))
    })
}
