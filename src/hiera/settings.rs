//! `.eyaml/audit.yaml`: what a repository says about itself.

use std::sync::Arc;

use super::fields::{Fields, Problem, Reader, Spanned};
use super::{Checkout, File, Variable};
use crate::yaml::NodeId;

pub(crate) const SETTINGS_FILE: &str = ".eyaml/audit.yaml";

/// An entry with a mistake is left out, and the mistake is among the `problems`.
#[derive(Debug, Default)]
pub(crate) struct Settings {
    pub(crate) file: Option<Arc<File>>,
    pub(super) config: Option<Arc<File>>,
    pub(super) global_config: Option<Arc<File>>,
    /// Each datadir on the server, and the folder of the checkout that stands for it.
    pub(super) datadirs: Vec<(String, String)>,
    pub(crate) variables: Vec<Declared>,
    pub(crate) ignores: Vec<IgnoreEntry>,
    pub(crate) problems: Vec<Problem>,
}

/// A variable that a classifier sets for every node, so that no fact can.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    /// Without any leading `::`.
    pub(crate) name: String,
    pub(crate) reason: String,
}

/// Ignores the findings of a rule that match every field that is given.
#[derive(Clone, Debug)]
pub(crate) struct IgnoreEntry {
    pub(crate) rule: Spanned,
    /// A glob, relative to the repository's root.
    pub(crate) file: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) level: Option<String>,
    pub(crate) reason: String,
}

impl Settings {
    pub(super) fn read(checkout: &Checkout) -> Self {
        let Some(file) = checkout.file(SETTINGS_FILE) else {
            return Self::default();
        };
        let mut settings = Self::default();
        let data = file.data();
        if let Some(document) = data
            .document()
            .filter(|_| data.fault.is_none() || !data.keys.is_empty())
        {
            let mut reader = Reader::new(document);
            settings.fill(&mut reader, data.keys.clone(), checkout);
            settings.problems = reader.problems;
        } else {
            settings
                .problems
                .extend(data.fault.iter().map(Problem::from));
        }
        settings.file = Some(file.clone());
        settings
    }

    fn fill(&mut self, reader: &mut Reader, mut top: Fields, checkout: &Checkout) {
        let known = ["config", "global_config", "datadirs", "variables", "ignore"];
        reader.refuse_others(&top, SETTINGS_FILE, &known);
        reader.drop_unset(&mut top, &known);
        self.config = config_file(reader, &top, "config", checkout);
        self.global_config = config_file(reader, &top, "global_config", checkout);
        if let Some(entry) = top.get("datadirs") {
            for (server, entry) in reader.map(entry.value, "`datadirs`") {
                let folder = folder(reader, entry.value, checkout);
                self.datadirs.extend(folder.map(|folder| (server, folder)));
            }
        }
        let items = |reader: &mut Reader, name| {
            let entry = top.get(name);
            entry.map_or(Vec::new(), |entry| reader.list(entry.value, name).to_vec())
        };
        for id in items(reader, "variables") {
            self.variables.extend(declared(reader, id));
        }
        for id in items(reader, "ignore") {
            self.ignores.extend(ignore(reader, id));
        }
    }
}

const INSIDE_HELP: &str = "give its path from the repository's root";

fn config_file(
    reader: &mut Reader,
    top: &Fields,
    name: &str,
    checkout: &Checkout,
) -> Option<Arc<File>> {
    let path = reader.field(top, name)?;
    let file = checkout.file(&path.text);
    let file = file.filter(|file| file.path().starts_with(checkout.root()));
    if file.is_none() {
        let message = format!("`{}` is not a file in the repository", path.text);
        reader.reject(path.span, message, INSIDE_HELP);
    }
    file
}

fn folder(reader: &mut Reader, id: NodeId, checkout: &Checkout) -> Option<String> {
    let path = reader.string(id, "a datadir's folder")?;
    let fixed = match path.text.split_once("%{") {
        Some((before, _)) => before.rsplit_once('/').unwrap_or_default().0,
        None => &path.text,
    };
    let stays_inside = !path.text.starts_with('/') && path.text.split('/').all(|name| name != "..");
    if !stays_inside || !checkout.is_folder(fixed) {
        let message = format!("`{}` is not a folder in the repository", path.text);
        reader.reject(path.span, message, INSIDE_HELP);
        return None;
    }
    Some(path.text)
}

fn declared(reader: &mut Reader, id: NodeId) -> Option<Declared> {
    let entry = (id, "a declared variable");
    let fields = reader.record(id, entry.1, &["name", "reason"]);
    let name = reader.required(entry, &fields, "name");
    let reason = reader.required(entry, &fields, "reason");
    let (name, reason) = (name?, reason?);
    match Variable::parse(name.text.trim_start_matches('$')) {
        Ok(variable) if variable.keys.is_empty() && variable.name != "facts" => Some(Declared {
            name: variable.name,
            reason: reason.text,
        }),
        _ => {
            let message = format!("a classifier can't set `{}`", name.text);
            let help =
                "name a whole top-scope variable, such as `role`; `facts` is always the node's";
            reader.reject(name.span, message, help);
            None
        }
    }
}

fn ignore(reader: &mut Reader, id: NodeId) -> Option<IgnoreEntry> {
    let (entry, before) = ((id, "an ignore"), reader.problems.len());
    let fields = reader.record(id, entry.1, &["rule", "file", "key", "level", "reason"]);
    let rule = reader.required(entry, &fields, "rule");
    let reason = reader.required(entry, &fields, "reason");
    let mut text = |name| reader.field(&fields, name).map(|field| field.text);
    let ignore = IgnoreEntry {
        file: text("file"),
        key: text("key"),
        level: text("level"),
        rule: rule?,
        reason: reason?.text,
    };
    // With a misspelt field left out, it would ignore more than was meant.
    (reader.problems.len() == before).then_some(ignore)
}
