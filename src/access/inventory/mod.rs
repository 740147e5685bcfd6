//! The nodes of a real estate: their certificates, facts and classification.
//!
//! Each file is recognised by its content, and gives records that are joined by certname:
//!
//! ```text
//! certs/web1.pem    CN=web1, pp_role=web          \
//! facts/web1.json   {"name": "web1", "values": ...} > the node web1
//! enc/web1.yaml     classes: [profile::vpn]       /
//! ```
//!
//! Nothing is run, and no server is asked.

mod certificate;
mod classifier;
mod limits;
mod puppetdb;
mod record;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub(crate) use self::classifier::Classification;
use self::record::{Part, Record};
use crate::base::console::{Console, count};
use crate::base::diagnostic::Diagnostic;
use crate::base::nearest::nearest;
use crate::base::source::Source;
use crate::base::value::Map;
use crate::compile::{Node, Others};
use crate::sys::fs;

#[derive(Debug, Default)]
pub(crate) struct Inventory {
    nodes: BTreeMap<String, Entry>,
}

/// What the inventory says of one node. A part is None if no file gave it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub(crate) certname: String,
    /// From a certificate or PuppetDB, and never from a facts file, which the node wrote.
    pub(crate) extensions: Option<Map>,
    pub(crate) facts: Option<Map>,
    pub(crate) classification: Option<Classification>,
    /// The environment of its last run.
    last_environment: Option<String>,
    has_certificate: bool,
}

const FORMS: &str = "an inventory is PuppetDB's `inventory` export, or a folder of facts files, \
                     of signed certificates, or of a classifier's answers (CERTNAME.yaml)";

impl Inventory {
    /// None if no path was given.
    pub(crate) fn read(
        paths: &[PathBuf],
        console: &dyn Console,
    ) -> Result<Option<Self>, Diagnostic> {
        if paths.is_empty() {
            return Ok(None);
        }
        let mut inventory = Self::default();
        let mut disputed = Vec::new();
        for path in paths {
            let records = read_path(path, console)?;
            if records.is_empty() {
                let message = format!("{} holds no node", path.display());
                return Err(Diagnostic::new(message).help(FORMS));
            }
            for Record { certname, parts } in records {
                let entry = inventory.nodes.entry(certname.clone()).or_default();
                entry.certname = certname;
                for part in parts {
                    if entry.take(part) == Agreement::Differs {
                        disputed.push(entry.certname.clone());
                    }
                }
            }
            if inventory.nodes.len() > limits::INVENTORY_NODES {
                let limit = limits::INVENTORY_NODES;
                let message = format!("the inventory holds more than the limit of {limit} nodes");
                return Err(Diagnostic::new(message).help("split it, and run once for each part"));
            }
        }
        disputed.sort();
        disputed.dedup();
        if let Some(first) = disputed.first() {
            console.warn(&format!(
                "the inventory's files disagree about {}, such as {first}; \
                 a certificate counts before PuppetDB, and otherwise the last file counts",
                count(disputed.len(), "node")
            ));
        }
        Ok(Some(inventory))
    }

    /// In the order of their certnames.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Entry> {
        self.nodes.values()
    }

    /// Fails, with the nearest name, if the inventory lacks the node.
    pub(crate) fn node(&self, certname: &str) -> Result<&Entry, Diagnostic> {
        if let Some(entry) = self.nodes.get(&certname.to_lowercase()) {
            return Ok(entry);
        }
        let error = Diagnostic::new(format!("the inventory has no node {certname}"));
        Err(match nearest(certname, self.nodes.keys(), usize::MAX) {
            Some(nearest) => error.help(format!("the nearest certname is {nearest}")),
            None => error,
        })
    }
}

#[derive(PartialEq, Eq)]
enum Agreement {
    Agrees,
    Differs,
}

impl Entry {
    /// Facts or extensions that no file gave are unknown, not absent.
    pub(crate) fn node(&self) -> Node {
        let others = |given: &Option<Map>| match given {
            Some(_) => Others::Absent,
            None => Others::Unknown,
        };
        let answer = self.classification.clone().unwrap_or_default();
        let mut node = Node {
            extensions: self.extensions.clone().unwrap_or_default(),
            other_extensions: others(&self.extensions),
            facts: self.facts.clone().unwrap_or_default(),
            other_facts: others(&self.facts),
            classes: answer.classes,
            variables: answer.parameters,
            ..Node::new(&self.certname)
        };
        if let Some(environment) = self.environment() {
            node.environment = environment.into();
        }
        node
    }

    /// A classifier's choice beats the node's own.
    pub(crate) fn environment(&self) -> Option<&str> {
        let classified = self.classification.as_ref();
        let classified = classified.and_then(|answer| answer.environment.as_deref());
        classified.or(self.last_environment.as_deref())
    }

    fn take(&mut self, part: Part) -> Agreement {
        fn replace<T: PartialEq>(slot: &mut Option<T>, new: T, wins: bool) -> Agreement {
            let differs = slot.as_ref().is_some_and(|old| *old != new);
            if wins {
                *slot = Some(new);
            }
            if differs {
                Agreement::Differs
            } else {
                Agreement::Agrees
            }
        }
        match part {
            Part::Certificate(extensions) => {
                self.has_certificate = true;
                replace(&mut self.extensions, extensions, true)
            }
            Part::Trusted(extensions) => {
                replace(&mut self.extensions, extensions, !self.has_certificate)
            }
            // Facts such as uptime differ between any two copies, so that is no news.
            Part::Facts(facts) => {
                self.facts = Some(facts);
                Agreement::Agrees
            }
            Part::Classification(answer) => replace(&mut self.classification, answer, true),
            Part::Environment(name) => replace(&mut self.last_environment, name, true),
        }
    }
}

fn read_path(path: &Path, console: &dyn Console) -> Result<Vec<Record>, Diagnostic> {
    if !path.is_dir() {
        let bytes = fs::read_named(path, limits::INVENTORY_BYTES)?;
        return record::parse(&Source::new(path, bytes.expose().to_vec()));
    }
    let walk = fs::walk(path);
    if let Some(error) = walk.errors.into_iter().next() {
        return Err(error.into());
    }
    let mut files = walk.files;
    files.extend(walk.links.into_iter().map(|link| link.path));
    files.retain(|file| !is_hidden(file.strip_prefix(path).unwrap_or(file)));
    files.sort();
    let read = |file: &PathBuf| record::parse(&fs::read(file)?);
    let results: Vec<_> = files.par_iter().map(read).collect();

    let mut records = Vec::new();
    for (file, result) in files.iter().zip(results) {
        match result {
            Ok(found) => records.extend(found),
            Err(error) if record::has_known_extension(file) => return Err(error),
            Err(_) => console.warn(&format!(
                "{} is not part of an inventory, and was passed over",
                file.display()
            )),
        }
    }
    Ok(records)
}

/// Such as `.DS_Store`, or an editor's `web1.yaml~`.
fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| {
        let name = name.as_encoded_bytes();
        name.starts_with(b".") || name.ends_with(b"~")
    })
}

/// For the fuzz target: any bytes give records or an error.
#[cfg(any(test, fuzzing))]
pub(crate) fn certnames_in(source: &Source) -> Result<Vec<String>, Diagnostic> {
    let records = record::parse(source)?;
    Ok(records.into_iter().map(|record| record.certname).collect())
}
