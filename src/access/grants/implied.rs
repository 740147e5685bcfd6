//! The nodes that a repository implies, for when there is no inventory.
//!
//! `node /^db\d+/` implies the node `/^db\d+/`, `data/nodes/web1.eyaml` the node `web1`, and
//! `data/roles/mail.eyaml` the node `pp_role=mail`. Whatever else a node has is unknown.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use regex::Regex;

use super::{Subject, limits};
use crate::base::key_path::Segment;
use crate::base::value::{Map, Value};
use crate::compile::builtin::EXTENSIONS;
use crate::compile::{Code, Node, NodeName, Options, Others};
use crate::hiera::{File, Layer, Level, Location, LocationKind, Scope, Variable};
use crate::project::Project;

/// A certname that no node block and no file names.
const HOST: &str = "any-node";
const DOMAIN: &str = "example.invalid";

/// What a variable in a path tells of the node that reads the file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trait {
    Certname,
    Hostname,
    Domain,
    Extension(String),
    /// A top-level fact such as `role`.
    Fact(String),
}

type Traits = BTreeMap<Trait, String>;

/// Each implied node, and one for each certname that was `named`.
pub(super) fn nodes(project: &Project, code: &Code, named: &[String]) -> Vec<Subject> {
    let named = named
        .iter()
        .map(|name| Traits::from([(Trait::Certname, name.clone())]));
    let all = of_files(project, code).into_keys().chain(named);
    let mut nodes = of_blocks(project, code);
    nodes.extend(all.map(|traits| subject(project, &traits)));
    nodes
}

/// Enough of them to show each way that a secret goes: thousands of hosts' files are mostly alike.
pub(super) fn sample(project: &Project, code: &Code) -> Vec<Subject> {
    if project.secrets().is_empty() {
        return Vec::new();
    }
    let mut alike = HashMap::<BTreeSet<&str>, usize>::new();
    let by_traits = of_files(project, code);
    let mut ranked = Vec::new();
    for (traits, files) in &by_traits {
        let mut rank = 0;
        if traits.contains_key(&Trait::Certname) || traits.contains_key(&Trait::Hostname) {
            let keys = files.iter().flat_map(|file| file.data().keys.keys());
            let seen = alike.entry(keys.map(String::as_str).collect()).or_default();
            *seen += 1;
            rank = *seen;
        }
        if rank <= limits::ALIKE_NODES {
            ranked.push((rank, traits));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut nodes = of_blocks(project, code);
    nodes.extend(
        ranked
            .iter()
            .take(limits::IMPLIED_NODES)
            .map(|(_, traits)| subject(project, traits)),
    );
    nodes.truncate(limits::IMPLIED_NODES);
    nodes.sort_by(|a, b| a.name.cmp(&b.name));
    nodes.dedup_by(|a, b| a.name == b.name);
    nodes
}

fn of_blocks(project: &Project, code: &Code) -> Vec<Subject> {
    let named =
        |certname: &str| subject(project, &Traits::from([(Trait::Certname, certname.into())]));
    // It stands for every node that the block matches, so its own name decides nothing else.
    let anonymous = |name: String, sample: &str| {
        let mut node = named(sample).node;
        node.facts.clear();
        node.is_anonymous = true;
        Subject { name, node }
    };
    let default = || anonymous("default".into(), &format!("{HOST}.{DOMAIN}"));
    let mut nodes = Vec::new();
    for block in code.node_blocks() {
        let runs_it = |name: &&String| {
            code.node_block(name)
                .is_some_and(|it| Arc::ptr_eq(it, block))
        };
        for name in &block.names {
            nodes.extend(match name {
                NodeName::Name(certname) => Some(named(certname)),
                NodeName::Default => Some(default()),
                NodeName::Pattern(pattern) => {
                    let samples = pattern.samples(None);
                    let sample = samples.iter().find(runs_it).or(samples.first());
                    sample.map(|sample| anonymous(format!("/{}/", pattern.source()), sample))
                }
            });
        }
    }
    if nodes.is_empty() {
        nodes.push(default());
    }
    nodes
}

/// Each set of traits that makes a level name a file, with those files.
fn of_files(project: &Project, code: &Code) -> BTreeMap<Traits, Vec<Arc<File>>> {
    let scope = marked_scope(code);
    let mut found = BTreeMap::<Traits, Vec<Arc<File>>>::new();
    let is_own = |level: &&Level| !matches!(level.config.layer, Layer::Module(_));
    for level in project.hiera.levels.iter().filter(is_own) {
        for location in &level.locations {
            let Some((pattern, traits)) = path_pattern(level, location, &scope) else {
                continue;
            };
            let is_read = |data: &&_| project.readers(data).any(|it| it.index == level.index);
            for data in project.data().iter().filter(is_read) {
                let Some(captures) = pattern.captures(data.file.name()) else {
                    continue;
                };
                let values = captures
                    .iter()
                    .skip(1)
                    .flatten()
                    .map(|it| it.as_str().to_owned());
                let traits = traits.iter().cloned().zip(values).collect();
                found.entry(traits).or_default().push(data.file.clone());
            }
        }
    }
    found
}

/// The variables of a node whose every extension holds its own name, so that
/// `$role = $trusted['extensions']['pp_role']` shows as `role` being `extension-pp_role`.
fn marked_scope(code: &Code) -> Scope {
    let marked = |name: &&str| (Value::from(*name), format!("extension-{name}").into());
    let node = Node {
        extensions: EXTENSIONS.iter().map(marked).collect(),
        ..Node::new(&format!("{HOST}.{DOMAIN}"))
    };
    let options = Options {
        scope_of: Some(String::new()),
        main_only: true,
        ..Options::default()
    };
    let scope = code.compile_with(&node, &options).scope;
    scope.map(|scope| scope.known).unwrap_or_default()
}

/// Matches the end of a file's name, with a group for each trait. None if there is no trait.
fn path_pattern(level: &Level, location: &Location, scope: &Scope) -> Option<(Regex, Vec<Trait>)> {
    let mut traits = Vec::new();
    let mut hole = |variable: &Variable| match trait_of(variable, scope) {
        // Each value of every fact would be too many nodes, and few hold a secret.
        Some(Trait::Fact(_)) if !level.decrypts() => "[^/]*",
        Some(known) => {
            traits.push(known);
            "([^/]+)"
        }
        None => "[^/]*",
    };
    let (datadir, is_glob) = (&level.datadir.template, location.kind == LocationKind::Glob);
    let mut pattern = match datadir.to_string().as_str() {
        "." => String::new(),
        _ => datadir.as_regex(is_glob, &mut hole) + "/",
    };
    pattern += &location.template.as_regex(is_glob, hole);
    if traits.is_empty() {
        return None;
    }
    Some((Regex::new(&format!("(?:^|/){pattern}$")).ok()?, traits))
}

fn trait_of(variable: &Variable, scope: &Scope) -> Option<Trait> {
    let name = Value::from(variable.name.as_str());
    if let Some(assigned) = scope.local.get(&name).or_else(|| scope.top.get(&name)) {
        return match assigned.as_str()? {
            HOST => Some(Trait::Hostname),
            DOMAIN => Some(Trait::Domain),
            text if text == scope.certname => Some(Trait::Certname),
            text => Some(Trait::Extension(text.strip_prefix("extension-")?.into())),
        };
    }
    let mut path = vec![variable.name.as_str()];
    for key in &variable.keys {
        let Segment::Key(key) = key else {
            return None;
        };
        path.push(key);
    }
    let fact = path.strip_prefix(&["facts"]).unwrap_or(&path);
    Some(match (path.as_slice(), fact) {
        (["trusted", "certname"], _) | (_, ["clientcert" | "fqdn"] | ["networking", "fqdn"]) => {
            Trait::Certname
        }
        (["trusted", "hostname"], _) | (_, ["hostname"] | ["networking", "hostname"]) => {
            Trait::Hostname
        }
        (["trusted", "domain"], _) | (_, ["domain"] | ["networking", "domain"]) => Trait::Domain,
        (["trusted", "extensions", name], _) => Trait::Extension((*name).into()),
        (["environment" | "module_name"], _) => return None,
        (_, [name]) if !name.contains("::") && !name.starts_with("calling_") => {
            Trait::Fact((*name).into())
        }
        _ => return None,
    })
}

fn subject(project: &Project, traits: &Traits) -> Subject {
    let given = |wanted: Trait| traits.get(&wanted).map(String::as_str);
    let host = given(Trait::Hostname).unwrap_or(HOST);
    let certname = match given(Trait::Certname) {
        Some(certname) => certname.to_owned(),
        None => format!("{host}.{}", given(Trait::Domain).unwrap_or(DOMAIN)),
    };
    let declared = project.settings().variables.iter();
    let mut node = Node {
        facts: naming_facts(project, &certname),
        other_facts: Others::Unknown,
        other_extensions: Others::Unknown,
        unknown_variables: declared.map(|variable| variable.name.clone()).collect(),
        ..Node::new(&certname)
    };
    let mut words = Vec::new();
    for (known, value) in traits {
        words.push(match known {
            Trait::Certname => value.clone(),
            Trait::Hostname => format!("hostname={value}"),
            Trait::Domain => format!("domain={value}"),
            Trait::Extension(name) => {
                node.extensions
                    .insert(name.as_str().into(), value.as_str().into());
                format!("{name}={value}")
            }
            Trait::Fact(name) => {
                let is_declared = node.unknown_variables.contains(name);
                node.unknown_variables.retain(|it| it != name);
                let home = if is_declared {
                    &mut node.variables
                } else {
                    &mut node.facts
                };
                home.insert(name.as_str().into(), value.as_str().into());
                format!("{name}={value}")
            }
        });
    }
    let name = words.join(",");
    Subject { name, node }
}

/// The facts that an honest node derives from its name, where the hierarchy uses them. Left
/// unknown, they would make every host's file possible for every node.
fn naming_facts(project: &Project, certname: &str) -> Map {
    let (host, domain) = certname.split_once('.').unwrap_or((certname, ""));
    let names = [("fqdn", certname), ("hostname", host), ("domain", domain)];
    let names = Map::from(names.map(|(name, value)| (name.into(), value.into())));
    let mut facts = names.clone();
    facts.insert("clientcert".into(), certname.into());
    facts.insert("networking".into(), Value::Map(names));

    let locations = project
        .hiera
        .levels
        .iter()
        .flat_map(|level| &level.locations);
    let variables = Vec::from_iter(locations.flat_map(|it| it.template.variables()));
    let is_used = |fact: &str| {
        variables.iter().any(|it| {
            it.written
                .trim_start_matches("::")
                .split('.')
                .take(2)
                .any(|name| name == fact)
        })
    };
    facts.retain(|name, _| name.as_str().is_some_and(is_used));
    facts
}
