//! A whole repository, read once and on all cores.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::hiera::{Backend, Contents, File, Hiera, Level, OptionTable, Resolved, SecretRef};
use crate::sys::fs;
use crate::token::Place;

#[derive(Debug)]
pub(crate) struct Project {
    pub(crate) hiera: Hiera,
    survey: OnceLock<Survey>,
}

/// What reading the whole repository finds.
#[derive(Debug)]
struct Survey {
    contents: Contents,
    data: Vec<DataFile>,
    secrets: Vec<SecretRef>,
}

#[derive(Debug)]
pub(crate) struct DataFile {
    pub(crate) file: Arc<File>,
    /// The indexes, ascending, of the levels that name it for some honest value of their variables.
    readers: Vec<usize>,
}

impl Survey {
    fn of(hiera: &Hiera) -> Self {
        let contents = hiera.checkout.contents();
        let mut link_names = HashMap::<&str, Vec<PathBuf>>::new();
        for (name, target) in &contents.links {
            if let Resolved::File(file) = target {
                let names = link_names.entry(file.name()).or_default();
                names.push(hiera.checkout.root().join(name));
            }
        }
        let beside_configs = files_outside(hiera);
        let files = contents.files.par_iter().chain(&beside_configs);
        let classify = |file: &Arc<File>| {
            let mut names = vec![file.path().to_owned()];
            names.extend(link_names.get(file.name()).into_iter().flatten().cloned());
            let is_config = hiera.is_config(file);
            let mut levels = hiera.levels_naming(&names);
            levels.retain(|level| !is_config && !matches!(level.backend, Backend::Other(_)));
            let readers = Vec::from_iter(levels.iter().map(|level| level.index));
            let is_data =
                is_config || !readers.is_empty() || names.iter().any(|name| fs::is_yaml(name));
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
            contents,
            data,
            secrets,
        }
    }
}

impl Project {
    pub(crate) fn load(hiera: Hiera) -> Self {
        let survey = OnceLock::new();
        Self { hiera, survey }
    }

    /// The first call reads every file on all cores, so make it outside any parallel loop.
    fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| Survey::of(&self.hiera))
    }

    /// Every file, folder and link.
    pub(crate) fn contents(&self) -> &Contents {
        &self.survey().contents
    }

    /// Every YAML file, and every other file that a level names, sorted by name.
    pub(crate) fn data(&self) -> &[DataFile] {
        &self.survey().data
    }

    /// The encrypted values in those files, sorted. Tokens in comments are not among them.
    pub(crate) fn secrets(&self) -> &[SecretRef] {
        &self.survey().secrets
    }

    pub(crate) fn data_file(&self, file: &File) -> Option<&DataFile> {
        let at = self.data().binary_search_by(|data| (*data.file).cmp(file));
        self.data().get(at.ok()?)
    }

    /// The levels that name a file without any `..` or wildcard in a variable, in lookup order.
    pub(crate) fn readers<'r>(
        &'r self,
        data: &'r DataFile,
    ) -> impl Iterator<Item = &'r Level> + Clone {
        data.readers
            .iter()
            .filter_map(|&at| self.hiera.levels.get(at))
    }

    /// The files that some level names.
    pub(crate) fn read_files(&self) -> impl Iterator<Item = &DataFile> {
        self.data().iter().filter(|data| data.is_read())
    }

    /// The `lookup_options` that every node sees, in lookup order.
    pub(crate) fn shared_options(&self) -> Vec<Arc<OptionTable>> {
        let files = self
            .hiera
            .levels
            .iter()
            .filter(|it| !it.is_default)
            .flat_map(|level| {
                let mut fixed = level.clone();
                fixed
                    .locations
                    .retain(|it| it.template.variables().next().is_none());
                self.hiera.files_of(&fixed)
            });
        files
            .filter_map(|file| self.hiera.option_table(&file)?.ok())
            .collect()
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

/// The data beside a config that the user named outside the repository.
fn files_outside(hiera: &Hiera) -> Vec<Arc<File>> {
    let outside = hiera
        .levels
        .iter()
        .filter(|level| !level.config.file.path().starts_with(hiera.checkout.root()));
    let mut files = Vec::from_iter(outside.flat_map(|level| hiera.files_of(level)));
    files.retain(|file| !file.path().starts_with(hiera.checkout.root()));
    files.sort();
    files.dedup();
    files
}
