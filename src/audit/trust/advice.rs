//! Where a variable is written, and which part of the certificate can take its place.

use super::code::builtin::EXTENSIONS;
use crate::hiera::{File, Variable, interpolations};
use crate::source::Span;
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
pub(crate) fn trusted_twin(variable: &Variable) -> Option<String> {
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

/// Each `%{...}` under a span that names a variable.
pub(crate) fn uses(file: &File, within: Span, variable: &Variable) -> Vec<Span> {
    let text = str::from_utf8(file.source().slice(within)).unwrap_or_default();
    let found = interpolations(text).filter(|(_, inside)| *inside == variable.written);
    let absolute = |span: Span| Span::new(within.start + span.start, within.start + span.end);
    found.map(|(span, _)| absolute(span)).collect()
}
