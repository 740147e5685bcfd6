//! Tells which kind of inventory a file is, by its content.

use std::path::Path;

use super::{Classification, FORMS, certificate, puppetdb};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::value::{Map, Value};
use crate::hiera::facts;

/// What one file says of one node.
pub(super) struct Record {
    pub(super) certname: String,
    pub(super) parts: Vec<Part>,
}

pub(super) enum Part {
    /// The extensions of a signed certificate.
    Certificate(Map),
    /// The extensions that PuppetDB saw on the node's last run.
    Trusted(Map),
    Facts(Map),
    Classification(Classification),
    Environment(String),
}

impl Record {
    pub(super) fn new(certname: &str, parts: Vec<Part>) -> Self {
        let certname = certname.to_lowercase();
        Self { certname, parts }
    }
}

impl Part {
    /// `$trusted` is the certificate's, whatever a fact of that name says.
    pub(super) fn facts(mut facts: Map) -> Self {
        facts.shift_remove(&Value::from("trusted"));
        Self::Facts(facts)
    }
}

const EXTENSIONS: [&str; 5] = ["json", "yaml", "yml", "pem", "crt"];

pub(super) fn has_known_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

pub(super) fn parse(source: &Source) -> Result<Vec<Record>, Diagnostic> {
    let path = source.path();
    let refuse = |why: &str| Diagnostic::new(format!("{}: {why}", path.display())).help(FORMS);
    let text = source
        .bytes()
        .get(source.text_start()..)
        .unwrap_or_default();
    if certificate::is_pem(text) {
        return certificate::records(text).map_err(refuse);
    }
    if let Some(records) = puppetdb::json_records(text) {
        return records.map_err(refuse);
    }
    let records = match facts::parse_yaml_or_json(source).map_err(|error| error.help(FORMS))? {
        Value::List(entries) => entries.iter().filter_map(puppetdb::record).collect(),
        Value::Map(map) => of_map(map, path),
        _ => Err("it holds neither a map nor a list"),
    };
    records.map_err(refuse)
}

fn of_map(map: Map, path: &Path) -> Result<Vec<Record>, &'static str> {
    let has = |name| field(&map, name).is_some();
    if has("catalog_format") || has("resources") && has("edges") {
        return Err("it is a catalog");
    }
    if has("fingerprints") && has("state") {
        return Err("it is a certificate's status, which lacks the extensions");
    }
    if puppetdb::is_entry(&map) {
        return puppetdb::record(&Value::Map(map)).into_iter().collect();
    }
    let own_name = text_field(&map, "name").map(String::from);
    let (name, part) = if let Some(values) = facts::stored_facts(&map) {
        (own_name, Part::facts(values.clone()))
    } else if Classification::is_answer(&map) {
        (own_name, Part::Classification(Classification::parse(&map)?))
    } else if map.keys().any(is_hiera_key) {
        return Err("it is Hiera data");
    } else {
        (None, Part::facts(map))
    };
    let name = name.or_else(|| certname_of(path));
    let name = name.ok_or("it names no node, so its own name must be CERTNAME.yaml")?;
    Ok(vec![Record::new(&name, vec![part])])
}

fn is_hiera_key(key: &Value) -> bool {
    key.as_str()
        .is_some_and(|key| key.contains("::") || key == "lookup_options")
}

/// `web1.example.com` for `web1.example.com.yaml`.
fn certname_of(path: &Path) -> Option<String> {
    if !has_known_extension(path) {
        return None;
    }
    Some(path.file_stem()?.to_str()?.to_owned())
}

pub(super) fn field<'m>(map: &'m Map, name: &str) -> Option<&'m Value> {
    map.get(&Value::from(name))
}

pub(super) fn text_field<'m>(map: &'m Map, name: &str) -> Option<&'m str> {
    field(map, name)?.as_str().filter(|text| !text.is_empty())
}

pub(super) fn map_field<'m>(map: &'m Map, name: &str) -> Option<&'m Map> {
    match field(map, name)? {
        Value::Map(inner) => Some(inner),
        _ => None,
    }
}
