//! Finds and parses a repository's Puppet code.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::Place;
use super::classes::{Classes, LookupCall};
use crate::base::limits;
use crate::base::source::Span;
use crate::hiera::{Checkout, File, Hiera, Resolved, conf_setting};
use crate::puppet::{self, Definition, DefinitionKind, Expr, ExprKind};

/// Something that one of the manifests holds.
#[derive(Debug)]
pub(crate) struct Written<T> {
    pub(crate) file: usize,
    pub(crate) item: T,
}

/// A manifest that could not be read.
#[derive(Debug)]
pub(crate) struct Unreadable {
    pub(crate) place: Place,
    pub(crate) reason: String,
    pub(crate) is_main: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Manifests {
    pub(crate) files: Vec<Arc<File>>,
    pub(crate) unreadable: Vec<Unreadable>,
    pub(crate) classes: Classes,
    /// The main manifest's statements, in the order in which they run.
    pub(crate) main: Vec<Written<Expr>>,
    pub(super) functions: HashMap<String, Written<Definition>>,
    /// The keys that some call asks to have merged, with the strategy.
    pub(crate) merges: HashMap<String, String>,
    aliases: HashMap<String, Expr>,
}

impl Manifests {
    /// Reads the main manifest alone.
    pub(crate) fn main_only(hiera: &Hiera) -> Self {
        Self::load(main_manifest(hiera), Vec::new())
    }

    /// Reads the main manifest, and the classes, functions and types of the modules.
    pub(crate) fn with_modules(hiera: &Hiera) -> Self {
        let folders = hiera.modules.iter().flat_map(|module| {
            ["manifests", "functions", "types"].map(|name| format!("{}/{name}", module.folder))
        });
        let modules = folders.flat_map(|folder| manifests_at(&hiera.checkout, &folder));
        let main = main_manifest(hiera);
        let modules = modules.filter(|file| !main.contains(file)).collect();
        Self::load(main, modules)
    }

    fn load(main: Vec<Arc<File>>, modules: Vec<Arc<File>>) -> Self {
        let main_count = main.len();
        let files = [main, modules].concat();
        let parsed: Vec<_> = files.par_iter().with_min_len(8).map(|f| parse(f)).collect();
        let mut manifests = Self {
            files,
            ..Self::default()
        };
        let mut classes = BTreeMap::new();
        for (file, statements) in parsed.into_iter().enumerate() {
            let is_main = file < main_count;
            match statements {
                Ok(statements) => manifests.add(file, is_main, statements, &mut classes),
                Err((span, reason)) => manifests.unreadable.push(Unreadable {
                    place: Place { file, span },
                    reason,
                    is_main,
                }),
            }
        }
        manifests.classes = Classes::new(classes);
        manifests
    }

    fn add(
        &mut self,
        file: usize,
        is_main: bool,
        statements: Vec<Expr>,
        classes: &mut BTreeMap<String, Written<Definition>>,
    ) {
        for statement in statements {
            statement.walk(&mut |expr| {
                if let ExprKind::Call(call) = &expr.kind
                    && let Some(lookup) = LookupCall::read(call)
                    && let Some((key, merge)) = lookup.key.as_text().zip(lookup.merge)
                {
                    self.merges.insert(key.to_owned(), merge.to_owned());
                }
            });
            match statement.kind {
                ExprKind::Definition(definition) => {
                    let (name, item) = (canonical(&definition.name), *definition);
                    match item.kind {
                        DefinitionKind::Class => classes.insert(name, Written { file, item }),
                        DefinitionKind::Function => {
                            self.functions.insert(name, Written { file, item })
                        }
                        DefinitionKind::Define => None,
                    };
                }
                ExprKind::TypeAlias(name, meaning) => {
                    if let ExprKind::Type(name) = &name.kind {
                        self.aliases.insert(canonical(name), *meaning);
                    }
                }
                _ if is_main => self.main.push(Written {
                    file,
                    item: statement,
                }),
                _ => {}
            }
        }
    }

    pub(super) fn give_up_main(&mut self) {
        let first = std::mem::take(&mut self.main).into_iter().next();
        self.unreadable.extend(first.map(|statement| Unreadable {
            place: Place {
                file: statement.file,
                span: Span::default(),
            },
            reason: format!(
                "tracing it takes more than the limit of {} steps",
                limits::TRACE_STEPS
            ),
            is_main: true,
        }));
    }

    /// What a type alias of the repository stands for.
    pub(crate) fn alias(&self, name: &str) -> Option<&Expr> {
        self.aliases.get(&canonical(name))
    }

    pub(crate) fn file(&self, place: Place) -> &Arc<File> {
        &self.files[place.file]
    }

    /// `manifests/site.pp:3`
    pub(crate) fn describe(&self, place: Place) -> String {
        let file = self.file(place);
        format!("{}:{}", file.name(), file.source().line(place.span.start))
    }
}

/// Puppet ignores the case of a class's name, and a leading `::`.
pub(crate) fn canonical(name: &str) -> String {
    name.trim_start_matches("::").to_lowercase()
}

/// The files of the main manifest, in the order in which Puppet reads them.
fn main_manifest(hiera: &Hiera) -> Vec<Arc<File>> {
    let conf = hiera
        .checkout
        .file(format!("{}/environment.conf", hiera.environment));
    let setting = conf.and_then(|conf| conf_setting(&conf, "manifest"));
    let path = format!(
        "{}/{}",
        hiera.environment,
        setting.as_deref().unwrap_or("manifests")
    );
    manifests_at(&hiera.checkout, &path)
}

/// A file, or every manifest under a folder.
fn manifests_at(checkout: &Checkout, path: &str) -> Vec<Arc<File>> {
    let mut files = Vec::from_iter(checkout.file(path));
    let mut seen = HashSet::new();
    let mut waiting = vec![path.to_owned()];
    while let Some(folder) = waiting.pop() {
        for name in checkout.names(&folder) {
            let path = format!("{folder}/{name}");
            match checkout.resolve(&path) {
                _ if name.starts_with('.') => {}
                Resolved::File(file) if name.ends_with(".pp") => files.push(file),
                Resolved::Folder(real) if seen.insert(real.clone()) => waiting.push(path),
                _ => {}
            }
        }
    }
    files.sort();
    files.dedup();
    files
}

fn parse(file: &File) -> Result<Vec<Expr>, (Span, String)> {
    match file.unreadable() {
        Some(why) => Err((Span::default(), why.lines().take(1).collect())),
        None => puppet::parse(&file.source().encode()).map_err(|e| (e.span, e.to_string())),
    }
}
