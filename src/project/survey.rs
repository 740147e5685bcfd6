//! Reads the whole repository, once and on all cores.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use crate::hiera::{Backend, Contents, File, Hiera, Layer, Level, Part, Resolved, SecretRef};
use crate::sys::fs;
use crate::token::Place;

/// The data files, parsed.
#[derive(Debug)]
pub(super) struct Survey {
    pub(super) data: Vec<DataFile>,
    pub(super) secrets: Vec<SecretRef>,
    /// The symbolic links in the datadirs of installed modules.
    pub(super) installed_links: Vec<(String, Resolved)>,
}

#[derive(Debug)]
pub(crate) struct DataFile {
    pub(crate) file: Arc<File>,
    /// The indexes, ascending, of the levels that name it for some honest value of their variables.
    pub(super) readers: Vec<usize>,
}

impl Survey {
    pub(super) fn of(hiera: &Hiera, contents: &Contents) -> Self {
        let mut link_names = HashMap::<&str, Vec<PathBuf>>::new();
        let installed = installed_data(hiera);
        for (name, target) in contents.links.iter().chain(&installed.links) {
            if let Resolved::File(file) = target {
                let names = link_names.entry(file.name()).or_default();
                names.push(hiera.checkout.root().join(name));
            }
        }
        let beside_configs = files_outside(hiera, installed.files);
        let files = contents.files.par_iter().chain(&beside_configs);
        let endings = open_endings(hiera);
        let classify = |file: &Arc<File>| {
            let mut names = vec![file.path().to_owned()];
            names.extend(link_names.get(file.name()).into_iter().flatten().cloned());
            let is_config = hiera.is_config(file);
            let mut levels = hiera.levels_naming(&names);
            levels.retain(|level| !is_config && !matches!(level.backend, Backend::Other(_)));
            let readers = Vec::from_iter(levels.iter().map(|level| level.index));
            let is_data = is_config
                || !readers.is_empty()
                || names.iter().any(|name| fs::is_yaml(name))
                || endings.iter().any(|it| file.name().ends_with(it))
                    && !file.data().keys.is_empty();
            is_data.then(|| {
                file.data();
                let file = file.clone();
                DataFile { file, readers }
            })
        };
        let mut data: Vec<DataFile> = files.filter_map(classify).collect();
        data.sort_by(|a, b| a.file.cmp(&b.file));
        let secrets = data.iter().flat_map(DataFile::secrets).collect();
        Self {
            data,
            secrets,
            installed_links: installed.links,
        }
    }
}

impl DataFile {
    pub(crate) fn is_read(&self) -> bool {
        !self.readers.is_empty()
    }

    /// Its tokens in values that Puppet loads.
    pub(crate) fn live_secrets(&self) -> impl Iterator<Item = SecretRef> {
        let all = self.file.secrets();
        all.filter(|it| {
            matches!(
                it.secret().place,
                Place::Value {
                    shadowed: false,
                    ..
                }
            )
        })
    }

    /// Its tokens outside comments.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = SecretRef> {
        let all = self.file.secrets();
        all.filter(|secret| secret.secret().place != Place::Comment)
    }
}

/// How the paths end that a fact may lead a level to, unless they end as YAML does.
/// `os/%{kernel}` can open a file of any name.
fn open_endings(hiera: &Hiera) -> Vec<&str> {
    let levels = hiera
        .levels
        .iter()
        .filter(|it| !matches!(it.backend, Backend::Other(_)));
    let templates = levels.flat_map(|it| &it.locations).map(|it| &it.template);
    let open = templates.filter(|it| it.variables().any(|it| it.name != "trusted"));
    let ends = open.map(|it| match it.parts.last() {
        Some(Part::Literal(text)) => text.rsplit(['*', '?', ']']).next().unwrap_or_default(),
        _ => "",
    });
    ends.filter(|it| !it.ends_with("yaml") && !it.ends_with("yml"))
        .collect()
}

/// All that is in the datadirs of installed modules, since a fact in a path can lead to any of it.
fn installed_data(hiera: &Hiera) -> Contents {
    let datadir = |level: &Level| {
        let (module, datadir) = (
            level.config.file.path().parent()?,
            hiera.fixed_datadir(level),
        );
        let is_installed = matches!(level.config.layer, Layer::Module(_))
            && !module.starts_with(hiera.checkout.root());
        (is_installed && datadir.starts_with(module)).then_some(datadir)
    };
    let datadirs = BTreeSet::from_iter(hiera.levels.iter().filter_map(datadir));
    hiera
        .checkout
        .contents(&Vec::from_iter(datadirs), |_, _| true)
}

/// Adds to some files the data beside a config that the user named outside the repository.
fn files_outside(hiera: &Hiera, mut files: Vec<Arc<File>>) -> Vec<Arc<File>> {
    let outside = hiera
        .levels
        .iter()
        .filter(|level| !level.config.file.path().starts_with(hiera.checkout.root()));
    files.extend(outside.flat_map(|level| hiera.files_of(level)));
    files.retain(|file| !file.path().starts_with(hiera.checkout.root()));
    files.sort();
    files.dedup();
    files
}
