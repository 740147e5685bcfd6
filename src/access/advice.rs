//! Where a variable is written, and which part of the certificate can take its place.

use crate::base::source::Span;
use crate::compile::builtin::EXTENSIONS;
use crate::hiera::{Level, Location, LocationKind, Variable, interpolations};
use crate::yaml::Segment;

/// Usual names of facts, and the extension that Puppet has for the same idea.
const SYNONYMS: &[(&str, &str)] = &[
    ("app", "pp_application"),
    ("customer", "pp_project"),
    ("dc", "pp_datacenter"),
    ("env", "pp_environment"),
    ("group", "pp_department"),
    ("location", "pp_region"),
    ("site", "pp_datacenter"),
    ("stage", "pp_environment"),
    ("team", "pp_department"),
    ("tenant", "pp_project"),
    ("tier", "pp_apptier"),
];

/// The trusted variable that means what a variable's name suggests.
pub(crate) fn trusted_equivalent(variable: &Variable) -> Option<String> {
    let name = match variable.keys.last() {
        Some(Segment::Key(key)) => key,
        Some(_) => return None,
        None => &variable.name,
    };
    let name = name.trim_end_matches(']').rsplit(['.', ':', '[']).next()?;
    match name {
        "clientcert" | "certname" | "fqdn" => return Some("trusted.certname".into()),
        "hostname" | "domain" => return Some(format!("trusted.{name}")),
        _ => {}
    }
    let extension = |word: &str| {
        let named = EXTENSIONS
            .iter()
            .find(|each| each.strip_prefix("pp_") == Some(word));
        named.or(SYNONYMS
            .iter()
            .find(|(known, _)| *known == word)
            .map(|(_, extension)| extension))
    };
    let last_word = name.rsplit('_').next()?;
    let extension = extension(name).or_else(|| extension(last_word))?;
    Some(format!("trusted.extensions.{extension}"))
}

/// Where a level writes a variable: in a location, or else in its datadir and options. One
/// that is spelt with YAML escapes is not found.
pub(crate) fn uses(level: &Level, location: Option<&Location>, variable: &Variable) -> Vec<Span> {
    let options = level.options.iter().map(|option| option.span);
    let places = match location {
        Some(location) => vec![location.span],
        None => level.datadir.span.into_iter().chain(options).collect(),
    };
    let source = level.config.file.source();
    let uses_in = |place: Span| {
        let text = str::from_utf8(source.slice(place)).unwrap_or_default();
        let found = interpolations(text).filter(|(_, inside)| *inside == variable.written);
        found.map(move |(span, _)| Span::new(place.start + span.start, place.start + span.end))
    };
    places.into_iter().flat_map(uses_in).collect()
}

/// Each variable of a level, with the location that it stands in, if any.
pub(crate) fn variables(level: &Level) -> impl Iterator<Item = (Option<&Location>, &Variable)> {
    let in_locations = level.locations.iter().flat_map(|location| {
        let source = match &location.kind {
            LocationKind::Mapped { source, .. } => Some((None, source)),
            _ => None,
        };
        let own = location.template.variables();
        let own = own.map(move |each| (Some(location), each));
        source.into_iter().chain(own)
    });
    let in_options = level.options.iter().flat_map(|option| &option.variables);
    let shared = level.datadir.template.variables().chain(in_options);
    in_locations.chain(shared.map(|variable| (None, variable)))
}
