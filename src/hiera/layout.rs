//! Where a repository keeps its configs and modules.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use super::checkout::Wildcard;
use super::environment_conf::relative_path;
use super::limits::CONFIG_SEARCH_FOLDERS;
use super::{Checkout, EnvironmentConf, File, Layer, Version};
use crate::base::value::Value;
use crate::sys::fs;

#[derive(Clone, Debug)]
pub(crate) struct Module {
    pub(crate) name: String,
    /// Relative to the repository's root, or absolute if it is installed outside.
    pub(crate) folder: String,
    /// It comes from `--modulepath`, and is not the repository's own code.
    pub(crate) is_installed: bool,
}

/// The files that may be the live config of a repository with no hiera.yaml at its root, such as
/// `puppet/hiera.yaml` or `site/profile/files/hiera.yml`.
pub(super) fn config_candidates(checkout: &Checkout) -> Vec<Arc<File>> {
    const NOT_LIVE: [&str; 9] = [
        ".git",
        "examples",
        "fixtures",
        "node_modules",
        "spec",
        "test",
        "tests",
        "vagrant",
        "vendor",
    ];
    let (mut waiting, mut found) = (VecDeque::from([checkout.root().to_owned()]), Vec::new());
    // The clone may be a whole home folder, so the search is bounded, and takes the top first.
    for _ in 0..CONFIG_SEARCH_FOLDERS {
        let Some(folder) = waiting.pop_front() else {
            break;
        };
        let (names, is_root) = (checkout.names(&folder), folder == checkout.root());
        let is_hidden = || checkout.name_of(&folder).starts_with('.');
        // Such as `.worktrees/feature`.
        if !is_root && names.contains(&".git") && is_hidden() {
            continue;
        }
        let is_among = |name| folder.parent().is_some_and(|parent| parent.ends_with(name));
        let is_module = names.contains(&"metadata.json") || MODULE_FOLDERS.iter().any(is_among);
        if is_root || !is_module {
            let named = names.iter().filter(|name| name.contains("hiera"));
            let paths = named
                .map(|name| folder.join(name))
                .filter(|it| fs::is_yaml(it));
            let files = paths.filter_map(|path| checkout.file(path));
            found.extend(files.filter(|file| may_be_config(file)));
        }
        let subfolders = checkout.subfolders(&folder).into_iter();
        waiting.extend(subfolders.filter(|it| !NOT_LIVE.iter().any(|name| it.ends_with(name))));
    }
    found.sort();
    found.dedup();
    found
}

/// A hiera.yaml that does not parse counts too, so that it is reported and not taken for none.
fn may_be_config(file: &File) -> bool {
    let is_template = file.name().split('/').any(|name| name == "templates");
    let is_broken = file.path().ends_with("hiera.yaml") && file.data().fault.is_some();
    file.data().keys.contains_key("hierarchy") || is_broken && !is_template
}

const MODULE_FOLDERS: [&str; 3] = ["site-modules", "site", "modules"];

/// The folder with the code that goes with a config: its own if that is an environment.
pub(super) fn environment_folder(checkout: &Checkout, config: &File) -> String {
    let folder = config.name().rsplit_once('/').map(|(folder, _)| folder);
    let has = |folder: &str, name| checkout.names(folder).contains(&name);
    let is_environment = |folder: &&str| {
        !folder.starts_with("..") && (has(folder, "environment.conf") || has(folder, "manifests"))
    };
    folder.filter(is_environment).unwrap_or(".").into()
}

/// The layer in which Puppet would use a repository's main config.
pub(super) fn layer_of(checkout: &Checkout, environment: &str, config: &File) -> Layer {
    let beside = |name: &str| checkout.file(format!("{environment}/{name}"));
    let is_at_top = config.path().parent() == Some(&checkout.root().join(environment));
    match Version::of(config) {
        _ if is_at_top
            && beside("environment.conf").is_none()
            && beside("manifests/site.pp").is_none()
            && let Some(name) = beside("metadata.json").and_then(|file| module_name(&file)) =>
        {
            Layer::Module(name)
        }
        Some(Version::V3) => Layer::Global,
        Some(Version::V5) if !is_at_top => Layer::Global,
        _ => Layer::Environment,
    }
}

/// The name in a metadata.json, without its author.
fn module_name(metadata: &File) -> Option<String> {
    let name = metadata.json().ok()?.get(&Value::from("name"))?.as_str()?;
    name.rsplit(['-', '/']).next().map(str::to_owned)
}

/// The modules along the environment's module path. The `installed` folders stand for its first
/// entry outside the checkout, such as `$basemodulepath`. The first of a name wins.
pub(super) fn modules(
    checkout: &Checkout,
    environment: &str,
    conf: Option<&EnvironmentConf>,
    installed: &[PathBuf],
) -> Vec<Module> {
    let entries = match conf {
        Some(conf) => Vec::from_iter(conf.setting("modulepath").unwrap_or("modules").split(':')),
        // The server's own settings may name any of the usual folders.
        None => MODULE_FOLDERS.into(),
    };
    let paths = Vec::from_iter(entries.into_iter().map(relative_path));
    let (before, after) = paths.split_at(
        paths
            .iter()
            .position(Option::is_none)
            .unwrap_or(paths.len()),
    );
    let own = |paths: &[Option<String>]| {
        let each = paths
            .iter()
            .flatten()
            .flat_map(|it| folders(checkout, environment, it));
        Vec::from_iter(each.map(|parent| (parent, false)))
    };
    let installed = Vec::from_iter(installed.iter().map(|it| (checkout.name_of(it), true)));
    let mut seen = HashSet::new();
    let mut modules = Vec::new();
    for (parent, is_installed) in [own(before), installed, own(after)].concat() {
        for name in checkout.names(&parent) {
            let folder = format!("{parent}/{name}");
            if is_module_name(name) && checkout.is_folder(&folder) && seen.insert(name) {
                modules.push(Module {
                    name: name.into(),
                    folder: folder.trim_start_matches("./").into(),
                    is_installed,
                });
            }
        }
    }
    modules
}

/// The folders that an entry of the module path names. It may hold wildcards.
fn folders(checkout: &Checkout, environment: &str, entry: &str) -> Vec<String> {
    let mut found = vec![environment.to_owned()];
    let most = crate::base::limits::GLOB_PATTERNS;
    let mut steps = entry
        .split('/')
        .filter(|step| !["", "."].contains(step))
        .peekable();
    while let Some(step) = steps.next() {
        // `**/` stands for any number of folders.
        if step == "**" && steps.peek().is_some() {
            let mut next = 0;
            while let Some(folder) = found.get(next).filter(|_| next < most) {
                let names = checkout
                    .names(folder)
                    .into_iter()
                    .filter(|it| !it.starts_with('.'));
                let paths = names.map(|name| format!("{folder}/{name}"));
                found.extend(Vec::from_iter(paths.filter(|it| checkout.is_folder(it))));
                next += 1;
            }
            continue;
        }
        if step == ".." {
            found.iter_mut().for_each(|folder| folder.push_str("/.."));
            continue;
        }
        let patterns = Wildcard::globs(step);
        let children = found.iter().flat_map(|folder| {
            let names = checkout.names(folder).into_iter();
            let names = names.filter(|name| patterns.iter().any(|it| it.matches_name(name)));
            names.map(move |name| format!("{folder}/{name}"))
        });
        found = children.take(most).collect();
    }
    found
}

fn is_module_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
}
