//! Hiera as Puppet runs it: configs, levels, data files and lookups.

mod checkout;
mod config;
mod datadir;
mod environment_conf;
pub(crate) mod facts;
mod fields;
mod layout;
mod level;
mod limits;
pub(crate) mod lookup;
mod readers;
pub(crate) mod scope;
mod settings;
mod template;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) use checkout::{
    Braces, Checkout, Contents, Fault, Fence, File, GlobPiece, Resolved, SecretRef, Wildcard,
    escape_glob, join,
};
pub(crate) use config::{Config, Layer, Version};
pub(crate) use environment_conf::EnvironmentConf;
pub(crate) use facts::parse_facts;
pub(crate) use fields::{Effect, Problem};
pub(crate) use layout::Module;
pub(crate) use level::{Backend, Datadir, Level, LevelOption, Location, LocationKind, Placement};
pub(crate) use lookup::{
    Cause, Delivered, Found, KeyOptions, LOOKUP_OPTIONS, Merge, OptionTable, Request, Session,
};
pub(crate) use readers::in_canonical_folder;
pub(crate) use scope::Scope;
pub(crate) use settings::{AUDIT_SETTINGS_FILE, IgnoreEntry, KeyEntry, SETTINGS_FILE, Settings};
pub(crate) use template::{Expression, Part, Template, Variable, interpolations};

use crate::sys::fs;
use crate::tree::Tree;

/// A repository's Hiera configuration. Data files are read when they are first needed.
#[derive(Debug)]
pub(crate) struct Hiera {
    pub(crate) checkout: Checkout,
    pub(crate) settings: Settings,
    /// The folder with `manifests` and environment.conf, relative to the root: usually `.`.
    pub(crate) environment: String,
    pub(crate) environment_conf: Option<EnvironmentConf>,
    /// Along the module path. No two have the same name.
    pub(crate) modules: Vec<Module>,
    /// With no hiera.yaml at the root and none named: the files that could each be the live one,
    /// if there are several.
    pub(crate) rival_configs: Vec<Arc<File>>,
    /// In lookup order: global, environment, then the modules.
    pub(crate) configs: Vec<Arc<Config>>,
    /// In lookup order.
    pub(crate) levels: Vec<Level>,
    /// Each layer's config, and its stretch of `levels`.
    layers: HashMap<Layer, (Arc<Config>, Range<usize>)>,
    options: lookup::OptionCache,
    places: lookup::PlaceCache,
    patterns: OnceLock<Vec<Vec<Wildcard>>>,
}

/// What the user said about where things are. Relative paths start at the current folder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overrides {
    pub(crate) config: Option<PathBuf>,
    pub(crate) global_config: Option<PathBuf>,
    /// Folders of installed modules, which come after the environment's own.
    pub(crate) modulepath: Vec<PathBuf>,
    pub(crate) fence: Fence,
}

impl Overrides {
    /// The same with every path canonical. Fails if one of them is not there.
    pub(crate) fn canonical(&self) -> Result<Self, fs::Error> {
        let real = |path: &PathBuf| path.canonicalize().map_err(fs::Error::io("read", path));
        let file = |path: &PathBuf| match real(path)? {
            path if path.is_dir() => Err(fs::Error::NotAFile {
                path,
                what: "a folder",
            }),
            file => Ok(file),
        };
        let folder = |path: &PathBuf| {
            path.read_dir().map_err(fs::Error::io("list", path))?;
            real(path)
        };
        Ok(Self {
            config: self.config.as_ref().map(file).transpose()?,
            global_config: self.global_config.as_ref().map(file).transpose()?,
            modulepath: self
                .modulepath
                .iter()
                .map(folder)
                .collect::<Result<_, _>>()?,
            fence: self.fence,
        })
    }

    /// The folders outside the root that hold the installed modules.
    fn module_folders(&self, root: &Path) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for folder in self.modulepath.iter().filter(|it| !it.starts_with(root)) {
            // Distributions install each module as a link.
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let targets = entries.filter_map(|entry| entry.path().canonicalize().ok());
            folders.extend(targets.filter(|it| !it.starts_with(folder) && it.is_dir()));
            folders.push(folder.clone());
        }
        folders
    }
}

impl Hiera {
    /// Reads the configs of the repository at `root`. One that Puppet would reject still loads,
    /// with its [`Config::problems`]. Where there is none, there are no levels.
    ///
    /// Every path is canonical. The main config is the first of: the one in `overrides`, the one
    /// that the settings name, `nearest`, the root's hiera.yaml, and the only likely file.
    pub(crate) fn read(
        tree: Tree,
        root: PathBuf,
        overrides: &Overrides,
        nearest: Option<&Path>,
    ) -> Self {
        // What the user has pointed to may be read, although it is outside.
        let installed = overrides.module_folders(&root);
        let configs = overrides.config.iter().chain(&overrides.global_config);
        let mut outside = Vec::from_iter(configs.filter_map(|it| Some(it.parent()?.to_owned())));
        outside.extend_from_slice(&installed);
        let mut checkout = Checkout::new(tree, root, &outside, overrides.fence);
        checkout.installed = installed;
        let settings = Settings::read(&checkout);
        let named = |path: &Option<PathBuf>| checkout.file(path.as_ref()?);
        let global = named(&overrides.global_config).or_else(|| settings.global_config.clone());
        let mut main = named(&overrides.config)
            .or_else(|| settings.config.clone())
            .or_else(|| checkout.file(nearest?))
            .or_else(|| checkout.file("hiera.yaml"))
            .or_else(|| global.clone());
        let mut rival_configs = Vec::new();
        if main.is_none() {
            rival_configs = layout::config_candidates(&checkout);
            if rival_configs.len() == 1 {
                main = rival_configs.pop();
            }
        }
        let mut hiera = Self {
            checkout,
            settings,
            environment: ".".into(),
            environment_conf: None,
            modules: Vec::new(),
            rival_configs,
            configs: Vec::new(),
            levels: Vec::new(),
            layers: HashMap::new(),
            options: Default::default(),
            places: Default::default(),
            patterns: OnceLock::new(),
        };
        if let Some(main) = main {
            hiera.read_environment(&main, &overrides.modulepath);
            let layers = hiera.find_layers(&main, global);
            hiera.read_layers(&main, layers);
        }
        hiera
    }

    fn read_environment(&mut self, main: &File, installed: &[PathBuf]) {
        self.environment = layout::environment_folder(&self.checkout, main);
        let conf = self
            .checkout
            .file(format!("{}/environment.conf", self.environment));
        self.environment_conf = conf.map(EnvironmentConf::read);
        let conf = self.environment_conf.as_ref();
        self.modules = layout::modules(&self.checkout, &self.environment, conf, installed);
    }

    /// Each config with its layer, in lookup order.
    fn find_layers(
        &mut self,
        main: &Arc<File>,
        global: Option<Arc<File>>,
    ) -> Vec<(Arc<File>, Layer)> {
        let mut layers = Vec::from_iter(global.clone().map(|file| (file, Layer::Global)));
        if global.as_ref() != Some(main) {
            let layer = match layout::layer_of(&self.checkout, &self.environment, main) {
                Layer::Global if global.is_some() => Layer::Environment,
                layer => layer,
            };
            // The repository is one module, and not an environment.
            if let Layer::Module(name) = &layer {
                self.modules
                    .retain(|it| it.is_installed && it.name != *name);
                let module = Module {
                    name: name.clone(),
                    folder: self.environment.clone(),
                    is_installed: false,
                };
                self.modules.insert(0, module);
            }
            layers.push((main.clone(), layer));
        }
        for module in &self.modules {
            let file = self.checkout.file(format!("{}/hiera.yaml", module.folder));
            let file = file.filter(|file| file != main);
            layers.extend(file.map(|file| (file, Layer::Module(module.name.clone()))));
        }
        layers
    }

    fn read_layers(&mut self, main: &File, layers: Vec<(Arc<File>, Layer)>) {
        let mapper = datadir::Mapper {
            checkout: &self.checkout,
            main,
            environment: &self.environment,
            declared: &self.settings.datadirs,
        };
        for (file, layer) in layers {
            let (config, mut own) = Config::read(file, layer.clone());
            let stretch = self.levels.len()..self.levels.len() + own.len();
            self.layers.insert(layer, (config.clone(), stretch));
            mapper.place(&mut own);
            self.configs.push(config);
            self.levels.extend(own);
        }
        for (index, level) in self.levels.iter_mut().enumerate() {
            level.index = index;
        }
    }

    pub(crate) fn has_config(&self) -> bool {
        !self.configs.is_empty()
    }

    /// The main manifest, a file or a folder, relative to the root.
    pub(crate) fn manifest(&self) -> String {
        let conf = self.environment_conf.as_ref();
        let written = conf
            .and_then(|conf| conf.setting("manifest"))
            .unwrap_or("manifests");
        let path = environment_conf::relative_path(written);
        format!(
            "{}/{}",
            self.environment,
            path.as_deref().unwrap_or(written)
        )
    }

    /// Whether `site/a` and `modules/a` both exist, and no environment.conf says which Puppet loads.
    pub(crate) fn has_rival_modules(&self) -> bool {
        let has_a_rival = |module: &Module| {
            let usual = format!("{}/modules/{}", self.environment, module.name);
            usual.trim_start_matches("./") != module.folder
                && !self.checkout.names(&usual).is_empty()
        };
        self.environment_conf.is_none() && self.modules.iter().any(has_a_rival)
    }

    /// The environment.conf, if it puts the main manifest outside the checkout.
    pub(crate) fn conf_with_manifest_elsewhere(&self) -> Option<&Arc<File>> {
        let conf = self.environment_conf.as_ref()?;
        let path = environment_conf::relative_path(conf.setting("manifest")?);
        let is_outside = path.is_none_or(|it| it.starts_with(".."));
        let is_here = self.checkout.is_folder(self.manifest())
            || self.checkout.file(self.manifest()).is_some();
        (is_outside && !is_here).then_some(&conf.file)
    }

    pub(crate) fn is_config(&self, file: &File) -> bool {
        // The global and the main config come first. Each of the others is a module's hiera.yaml.
        let candidates = if file.name().contains("hiera") {
            self.configs.len()
        } else {
            2
        };
        let mut configs = self.configs.iter().take(candidates);
        configs.any(|config| *config.file == *file)
    }

    pub(crate) fn layer(&self, layer: &Layer) -> Option<(&Config, &[Level])> {
        let (config, stretch) = self.layers.get(layer)?;
        Some((config, self.levels.get(stretch.clone())?))
    }
}
