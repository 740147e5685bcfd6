//! Hiera as Puppet runs it: configs, levels, data files and lookups.

mod checkout;
mod config;
mod datadir;
mod facts;
mod fields;
mod layout;
mod level;
mod lookup;
mod readers;
mod scope;
mod settings;
mod template;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) use checkout::{
    Checkout, Contents, Fault, Fence, File, Resolved, SecretRef, Wildcard, escape_glob, join,
};
pub(crate) use config::{Config, Layer, Version};
pub(crate) use facts::parse_facts;
pub(crate) use fields::{Effect, Problem};
pub(crate) use layout::{Module, conf_setting};
pub(crate) use level::{Backend, Datadir, Level, LevelOption, Location, LocationKind, Placement};
pub(crate) use lookup::{
    Cause, Delivered, Found, KeyOptions, LOOKUP_OPTIONS, Merge, OptionTable, Request, Session,
};
pub(crate) use scope::Scope;
pub(crate) use settings::{IgnoreEntry, SETTINGS_FILE, Settings};
pub(crate) use template::{Expression, Part, Template, Variable, interpolations};

use crate::sys::fs;

/// A repository's Hiera configuration. Data files are read when they are first needed.
#[derive(Debug)]
pub(crate) struct Hiera {
    pub(crate) checkout: Checkout,
    pub(crate) settings: Settings,
    /// The folder with `manifests` and environment.conf, relative to the root: usually `.`.
    pub(crate) environment: String,
    pub(crate) modules: Vec<Module>,
    /// In lookup order: global, environment, then the modules.
    pub(crate) configs: Vec<Arc<Config>>,
    /// In lookup order.
    pub(crate) levels: Vec<Level>,
    /// Each layer's config, and its stretch of `levels`.
    layers: HashMap<Layer, (Arc<Config>, Range<usize>)>,
    options: lookup::OptionCache,
    globs: lookup::GlobCache,
    patterns: OnceLock<Vec<Vec<Wildcard>>>,
}

/// What the user said about where things are. Relative paths start at the current folder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overrides {
    pub(crate) config: Option<PathBuf>,
    pub(crate) global_config: Option<PathBuf>,
    pub(crate) fence: Fence,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error(transparent)]
    Fs(#[from] fs::Error),
    #[error(
        "found no hiera.yaml in {}\n\
         help: run this in a control repository, or name the file with --hiera-config",
        root.display()
    )]
    NoConfig { root: PathBuf },
    #[error(
        "there is no hiera.yaml at the root of {}, and these could each be the live one: {}\n\
         help: name it with --hiera-config, or under `config:` in {SETTINGS_FILE}",
        root.display(),
        candidates.join(", ")
    )]
    Ambiguous {
        root: PathBuf,
        candidates: Vec<String>,
    },
}

impl Hiera {
    /// Loads the configs of the repository at `root`. One that Puppet would reject still
    /// loads, with its [`Config::problems`].
    pub(crate) fn load(root: &Path, overrides: &Overrides) -> Result<Self, LoadError> {
        let canonical = |path: &Path| path.canonicalize().map_err(fs::Error::io("read", path));
        let config = overrides.config.as_deref().map(canonical).transpose()?;
        let global = overrides
            .global_config
            .as_deref()
            .map(canonical)
            .transpose()?;
        let named = config.iter().chain(&global);
        let homes = Vec::from_iter(named.filter_map(|path| Some(path.parent()?.to_owned())));
        let checkout = Checkout::new(canonical(root)?, &homes, overrides.fence);
        let settings = Settings::read(&checkout);

        let open = |path: PathBuf| {
            let what = "a folder";
            checkout
                .file(&path)
                .ok_or(fs::Error::NotAFile { path, what })
        };
        let global = global.map(open).transpose()?;
        let global = global.or_else(|| settings.global_config.clone());
        let config = config.map(open).transpose()?;
        let main = match config.or_else(|| settings.config.clone()) {
            Some(file) => file,
            None => find_config(&checkout, global.as_ref())?,
        };

        let environment = layout::environment_folder(&checkout, &main);
        let mut layers = Vec::from_iter(global.clone().map(|file| (file, Layer::Global)));
        let mut modules = layout::modules(&checkout, &environment);
        if global.as_ref() != Some(&main) {
            let layer = match layout::layer_of(&checkout, &environment, &main) {
                Layer::Global if global.is_some() => Layer::Environment,
                layer => layer,
            };
            if let Layer::Module(name) = &layer {
                let (name, folder) = (name.clone(), environment.clone());
                modules = vec![Module { name, folder }];
            }
            layers.push((main.clone(), layer));
        }
        for module in &modules {
            let file = checkout.file(format!("{}/hiera.yaml", module.folder));
            let file = file.filter(|file| *file != main);
            layers.extend(file.map(|file| (file, Layer::Module(module.name.clone()))));
        }

        let mapper = datadir::Mapper {
            checkout: &checkout,
            main: &main,
            environment: &environment,
            declared: &settings.datadirs,
        };
        let (mut configs, mut levels) = (Vec::new(), Vec::new());
        let mut by_layer = HashMap::new();
        for (file, layer) in layers {
            let (config, mut own) = Config::read(file, layer.clone());
            let stretch = levels.len()..levels.len() + own.len();
            by_layer.insert(layer, (config.clone(), stretch));
            mapper.place(&mut own);
            configs.push(config);
            levels.extend(own);
        }
        for (index, level) in levels.iter_mut().enumerate() {
            level.index = index;
        }
        Ok(Self {
            checkout,
            settings,
            environment,
            modules,
            configs,
            levels,
            layers: by_layer,
            options: Default::default(),
            globs: Default::default(),
            patterns: OnceLock::new(),
        })
    }

    pub(crate) fn is_config(&self, file: &File) -> bool {
        // Spares most files the walk through every module's config.
        file.name().contains("hiera") && self.configs.iter().any(|config| *config.file == *file)
            || self
                .configs
                .iter()
                .take(2)
                .any(|config| *config.file == *file)
    }

    pub(crate) fn layer(&self, layer: &Layer) -> Option<(&Config, &[Level])> {
        let (config, stretch) = self.layers.get(layer)?;
        Some((config, self.levels.get(stretch.clone())?))
    }
}

fn find_config(checkout: &Checkout, global: Option<&Arc<File>>) -> Result<Arc<File>, LoadError> {
    if let Some(file) = checkout.file("hiera.yaml").or_else(|| global.cloned()) {
        return Ok(file);
    }
    let root = checkout.root().to_owned();
    match layout::config_candidates(checkout).as_slice() {
        [] => Err(LoadError::NoConfig { root }),
        [only] => Ok(only.clone()),
        several => {
            let candidates = several.iter().map(|file| file.name().into()).collect();
            Err(LoadError::Ambiguous { root, candidates })
        }
    }
}
