//! An environment's Puppet code, found by Puppet's autoload rules and parsed when first needed.
//!
//! The class `profile::db::backup` is sought in the main manifest, then in the `profile` module's
//! `manifests/db/backup.pp`, `manifests/db.pp` and `manifests/init.pp`.

mod cache;
mod hierarchy;
mod manifest;
mod puppetfile;

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use self::cache::Cache;
pub(super) use self::hierarchy::variables_of;
pub(crate) use self::manifest::{Alias, Defined, Manifest, NodeBlock, NodeName};
use super::catalog::Catalog;
use super::node::{Node, Options};
use super::pattern::Pattern;
use super::place::Place;
use super::ruby::{Erb, Mentions};
use super::value::Value;
use crate::hiera::{File, Hiera, Module, Variable};
use crate::puppet::{self, DefinitionKind, Epp};

/// Where and why a file could not be parsed.
pub(crate) type Unparsed = (Place, String);

/// Shared by all the nodes and threads that compile it.
pub(crate) struct Code<'h> {
    pub(crate) hiera: &'h Hiera,
    main: Vec<Arc<Manifest>>,
    nodes: Vec<Arc<NodeBlock>>,
    modules: HashMap<&'h str, &'h Module>,
    /// The modules that the Puppetfile names.
    fetched: Vec<String>,
    /// Those of all the levels' paths.
    variables: IndexSet<Variable>,
    /// The strategy that `hiera_hash` uses. None if it is one that is not modelled.
    pub(super) hiera_hash_merge: Option<&'static str>,
    manifests: Cache<Arc<Manifest>>,
    definitions: Cache<Sought>,
    functions: Cache<Sought>,
    aliases: Cache<Option<Arc<Alias>>>,
    types: Cache<Value>,
    regex_literals: Cache<Pattern>,
    patterns: Cache<Pattern, { super::limits::COMPUTED_PATTERNS }>,
    templates: Cache<Option<Place>>,
    epps: Cache<Arc<Result<Epp, Unparsed>>>,
    erbs: Cache<Arc<Erb>>,
    ruby_functions: Cache<Option<Arc<Mentions>>>,
    node_blocks: Cache<Option<usize>>,
}

/// What the autoloader finds for a name.
#[derive(Clone, Debug)]
pub(crate) enum Sought {
    Found(Arc<Defined>),
    /// The file that should define it could not be parsed.
    Unparsed(Unparsed),
    /// Its module is here and lacks it.
    NotInModule,
    NoModule,
}

impl<'h> Code<'h> {
    /// Parses the main manifest, and nothing else yet.
    pub(crate) fn new(hiera: &'h Hiera) -> Self {
        let puppetfile = hiera
            .checkout
            .file(format!("{}/Puppetfile", hiera.environment));
        let fetched = puppetfile
            .map(|file| puppetfile::modules(&String::from_utf8_lossy(file.source().bytes())));
        let mut code = Self {
            hiera,
            main: Vec::new(),
            nodes: Vec::new(),
            modules: hiera
                .modules
                .iter()
                .map(|it| (it.name.as_str(), it))
                .collect(),
            fetched: fetched.unwrap_or_default(),
            variables: hiera
                .levels
                .iter()
                .flat_map(variables_of)
                .cloned()
                .collect(),
            hiera_hash_merge: hierarchy::hiera_hash_merge(hiera),
            manifests: Cache::default(),
            definitions: Cache::default(),
            functions: Cache::default(),
            aliases: Cache::default(),
            types: Cache::default(),
            regex_literals: Cache::default(),
            patterns: Cache::default(),
            templates: Cache::default(),
            epps: Cache::default(),
            erbs: Cache::default(),
            ruby_functions: Cache::default(),
            node_blocks: Cache::default(),
        };
        let files = manifest::files_at(&hiera.checkout, &hiera.manifest()).into_iter();
        let files = IndexSet::<_>::from_iter(files.map(|(_, file)| file));
        code.main = files.iter().map(|file| code.manifest(file, true)).collect();
        code.nodes = code.main.iter().flat_map(|it| it.nodes.clone()).collect();
        code
    }

    pub(crate) fn compile(&self, node: &Node) -> Catalog {
        self.compile_with(node, &Options::default())
    }

    pub(crate) fn compile_with(&self, node: &Node, options: &Options) -> Catalog {
        super::eval::compile(self, node, options)
    }

    /// The files of the main manifest, in the order in which they run.
    pub(crate) fn main(&self) -> &[Arc<Manifest>] {
        &self.main
    }

    pub(crate) fn node_blocks(&self) -> &[Arc<NodeBlock>] {
        &self.nodes
    }

    /// The block that Puppet runs for a certname.
    pub(crate) fn node_block(&self, certname: &str) -> Option<&Arc<NodeBlock>> {
        let find = || {
            let lower = certname.to_lowercase();
            let first = |test: &dyn Fn(&NodeName) -> bool| {
                self.nodes
                    .iter()
                    .position(|block| block.names.iter().any(test))
            };
            first(&|name| matches!(name, NodeName::Name(name) if *name == lower))
                .or_else(|| first(&|name| matches!(name, NodeName::Pattern(it) if it.is_match(&lower) == Some(true))))
                .or_else(|| first(&|name| matches!(name, NodeName::Default)))
        };
        self.nodes.get(self.node_blocks.get(certname, find)?)
    }

    /// The modules that the Puppetfile names and that are not here.
    pub(crate) fn missing_modules(&self) -> impl Iterator<Item = &str> {
        self.fetched
            .iter()
            .map(String::as_str)
            .filter(|name| !self.has_module(name))
    }

    pub(crate) fn has_module(&self, name: &str) -> bool {
        self.modules.contains_key(name)
    }

    pub(crate) fn is_own(&self, module: &Module) -> bool {
        !module.is_installed && !self.fetched.contains(&module.name)
    }

    pub(super) fn hierarchy_variables(&self) -> &IndexSet<Variable> {
        &self.variables
    }

    pub(crate) fn manifest(&self, file: &Arc<File>, is_own: bool) -> Arc<Manifest> {
        let parse = || Arc::new(Manifest::parse(start_of(file.clone(), is_own)));
        self.manifests.get(file.name(), parse)
    }

    /// Every manifest in a module's `manifests`, `functions` and `types`.
    pub(crate) fn module_manifests(&self, module: &Module) -> Vec<Arc<Manifest>> {
        let folders =
            ["manifests", "functions", "types"].map(|name| format!("{}/{name}", module.folder));
        let files = folders
            .iter()
            .flat_map(|folder| manifest::files_at(&self.hiera.checkout, folder));
        files
            .map(|(_, file)| self.manifest(&file, self.is_own(module)))
            .collect()
    }

    /// The classes that a module and the main manifest define. None if the module is not here,
    /// or has a manifest that can't be parsed.
    pub(super) fn class_names(&self, module: &str) -> Option<IndexSet<String>> {
        let manifests = [
            self.module_manifests(self.modules.get(module)?),
            self.main.clone(),
        ]
        .concat();
        if manifests.iter().any(|it| it.error.is_some()) {
            return None;
        }
        let all = manifests.iter().flat_map(|it| &it.definitions);
        let classes = all.filter(|it| it.definition.kind == DefinitionKind::Class);
        Some(classes.map(|it| it.name.clone()).collect())
    }

    /// A class or a defined type, by its [canonical](super::canonical) name.
    pub(crate) fn definition(&self, name: &str) -> Sought {
        self.definitions
            .get(name, || self.autoload(name, "manifests"))
    }

    /// A function in the Puppet language.
    pub(crate) fn function(&self, name: &str) -> Sought {
        self.functions
            .get(name, || self.autoload(name, "functions"))
    }

    pub(crate) fn alias(&self, name: &str) -> Option<Arc<Alias>> {
        self.aliases.get(name, || {
            let mut manifests = self
                .main
                .iter()
                .cloned()
                .chain(self.candidates(name, "types"));
            manifests
                .find_map(|manifest| manifest.aliases.iter().find(|it| it.name == name).cloned())
        })
    }

    fn autoload(&self, name: &str, folder: &str) -> Sought {
        let is_wanted = |it: &&Arc<Defined>| {
            it.name == name
                && (it.definition.kind == DefinitionKind::Function) == (folder == "functions")
        };
        let mut unparsed = None;
        for manifest in self
            .main
            .iter()
            .cloned()
            .chain(self.candidates(name, folder))
        {
            if let Some(defined) = manifest.definitions.iter().find(is_wanted) {
                return Sought::Found(defined.clone());
            }
            unparsed = manifest.error.clone().or(unparsed);
        }
        match unparsed {
            Some(unparsed) => Sought::Unparsed(unparsed),
            None if self.has_module(module_of(name)) => Sought::NotInModule,
            None => Sought::NoModule,
        }
    }

    /// The files that may define a name, in the order in which Puppet tries them.
    fn candidates(&self, name: &str, folder: &str) -> impl Iterator<Item = Arc<Manifest>> {
        let segments = Vec::from_iter(name.split("::"));
        let is_valid = |it: &&str| {
            !it.is_empty()
                && it
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
        };
        let (root, is_own, inside) =
            match (segments.split_first(), self.modules.get(module_of(name))) {
                (Some((_, inside)), Some(module)) => (&module.folder, self.is_own(module), inside),
                (Some((&"environment", inside)), None) => (&self.hiera.environment, true, inside),
                _ => (&self.hiera.environment, true, &segments[..]),
            };
        let mut paths = Vec::from_iter(
            (1..=inside.len())
                .rev()
                .filter_map(|count| Some(inside.get(..count)?.join("/"))),
        );
        match folder {
            _ if !segments.iter().all(is_valid) => paths.clear(),
            "manifests" if self.has_module(module_of(name)) => paths.push("init".into()),
            "manifests" => paths.clear(),
            _ => paths.truncate(1),
        }
        let files = paths.into_iter().filter_map(move |path| {
            self.hiera
                .checkout
                .file(format!("{root}/{folder}/{path}.pp"))
        });
        files.map(move |file| self.manifest(&file, is_own))
    }

    /// The start of the file that `module/path` names in a module's `templates`.
    pub(crate) fn template(&self, name: &str) -> Option<Place> {
        self.templates
            .get(name, || self.module_file(name, "templates"))
    }

    pub(super) fn module_file(&self, name: &str, folder: &str) -> Option<Place> {
        let (module, path) = name.split_once('/')?;
        let module = self.modules.get(module)?;
        let file = self
            .hiera
            .checkout
            .file(format!("{}/{folder}/{path}", module.folder))?;
        Some(start_of(file, self.is_own(module)))
    }

    pub(crate) fn epp(&self, template: &Place) -> Arc<Result<Epp, Unparsed>> {
        let parse = || Arc::new(manifest::read(template, puppet::parse_epp));
        self.epps.get(template.file.name(), parse)
    }

    pub(super) fn erb(&self, template: &Place) -> Arc<Erb> {
        let parse = || {
            Arc::new(Erb::parse(&String::from_utf8_lossy(
                template.file.source().bytes(),
            )))
        };
        self.erbs.get(template.file.name(), parse)
    }

    /// What the source of a Ruby function names, if the source is here.
    pub(super) fn ruby_function(&self, name: &str) -> Option<Arc<Mentions>> {
        self.ruby_functions.get(name, || {
            let path = name.replace("::", "/");
            let roots = self.hiera.modules.iter().map(|module| &module.folder);
            let file = roots.chain([&self.hiera.environment]).find_map(|root| {
                let at = |folder| {
                    self.hiera
                        .checkout
                        .file(format!("{root}/lib/puppet/{folder}/{path}.rb"))
                };
                at("functions").or_else(|| at("parser/functions"))
            })?;
            Some(Arc::new(Mentions::of(&String::from_utf8_lossy(
                file.source().bytes(),
            ))))
        })
    }

    pub(super) fn regex_literal(&self, source: &str) -> Pattern {
        self.regex_literals.get(source, || Pattern::new(source))
    }

    pub(super) fn pattern(&self, source: &str) -> Pattern {
        self.patterns.get(source, || Pattern::new(source))
    }

    /// What a type's name stands for, once some compilation has worked it out.
    pub(super) fn known_type(&self, name: &str) -> Option<Value> {
        self.types.peek(name)
    }

    pub(super) fn remember_type(&self, name: &str, meaning: Value) -> Value {
        self.types.get(name, || meaning)
    }
}

pub(super) fn module_of(name: &str) -> &str {
    name.split_once("::").map_or(name, |(module, _)| module)
}

fn start_of(file: Arc<File>, is_own: bool) -> Place {
    let span = Default::default();
    Place { file, span, is_own }
}
