//! The data files, indexed for the bound and the search.
//!
//! For `db::password: "%{alias('vault::db')}"` in `roles/db.yaml`, that file is a setter of
//! `db::password`, and the key leads to `vault::db`, which holds a secret.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Included, Unbounded};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::base::source::Span;
use crate::base::value::Value;
use crate::hiera::{
    Expression, File, Hiera, LOOKUP_OPTIONS, Layer, Level, Location, LocationKind, OptionTable,
    Resolved, SecretRef, Variable, interpolations,
};
use crate::project::Project;
use crate::yaml::KeyPath;

/// A place in [`Data::files`].
pub(super) type FileId = usize;

#[derive(Debug)]
pub(super) struct DataFile<'p> {
    pub(super) file: &'p Arc<File>,
    surveyed: &'p crate::project::DataFile,
    /// Its own name first, then those that symbolic links give it.
    pub(super) names: Vec<String>,
    /// Those that a lookup can deliver.
    pub(super) secrets: Vec<SecretRef>,
    /// Each `%{...}` in a value, after its top-level key.
    pub(super) expressions: Vec<(&'p str, Expression)>,
}

/// A variable in a value of data.
#[derive(Clone, Debug)]
pub(crate) struct Interpolation {
    pub(crate) file: Arc<File>,
    pub(crate) key: String,
    pub(crate) variable: Variable,
}

#[derive(Debug)]
pub(super) struct Data<'p> {
    pub(super) project: &'p Project,
    pub(super) hiera: &'p Hiera,
    pub(super) files: Vec<DataFile<'p>>,
    /// Every folder under every name, the root first.
    pub(super) folders: Vec<String>,
    /// The keys that hold a secret or a `%{...}`, each with the keys that it looks up.
    pub(super) notable: BTreeMap<&'p str, BTreeSet<String>>,
    /// The files that hold a secret under each key.
    pub(super) holders: HashMap<&'p str, Vec<FileId>>,
    pub(super) option_tables: Vec<(FileId, Arc<OptionTable>)>,
    /// For each level, the files that it opens for every node.
    pub(super) fixed: Vec<BTreeSet<FileId>>,
    /// The same for each of a level's locations.
    pub(super) fixed_by_location: Vec<Vec<BTreeSet<FileId>>>,
    setters: OnceLock<HashMap<String, Vec<FileId>>>,
}

impl<'p> Data<'p> {
    pub(super) fn of(project: &'p Project) -> Self {
        let (hiera, links) = (&project.hiera, links(project));
        let files = project.data().par_iter();
        let files = files.filter(|data| !hiera.is_config(&data.file));
        let files = files.map(|data| DataFile {
            file: &data.file,
            surveyed: data,
            names: names(data.file.name(), &links),
            secrets: (data.live_secrets().filter(|it| root_key(it).is_some())).collect(),
            expressions: expressions_of(&data.file),
        });
        let folders = project.contents().folders.iter();
        let folders = folders.flat_map(|folder| names(folder, &links));
        let mut data = Self {
            project,
            hiera,
            files: files.collect(),
            folders: std::iter::once(String::new()).chain(folders).collect(),
            notable: BTreeMap::new(),
            holders: HashMap::new(),
            option_tables: Vec::new(),
            fixed: Vec::new(),
            fixed_by_location: Vec::new(),
            setters: OnceLock::new(),
        };
        let to_folders = links.iter().filter(|(_, to)| hiera.checkout.is_folder(to));
        data.folders.extend(to_folders.map(|it| it.0.to_owned()));
        for (id, DataFile { file, secrets, .. }) in data.files.iter().enumerate() {
            let file: &'p Arc<File> = file;
            let keys = secrets.iter().filter_map(root_key);
            for (key, _) in keys.filter_map(|key| file.data().keys.get_key_value(key)) {
                let holders = data.holders.entry(key).or_default();
                if holders.last() != Some(&id) {
                    holders.push(id);
                }
            }
            let table = hiera.option_table(file).and_then(Result::ok);
            data.option_tables.extend(table.map(|table| (id, table)));
        }
        let holding = data.holders.keys().map(|key| (*key, BTreeSet::new()));
        data.notable = holding.collect();
        for (key, expression) in data.files.iter().flat_map(|it| &it.expressions) {
            let looked_up = data.notable.entry(key).or_default();
            if let Expression::Lookup(other) | Expression::Alias(other) = expression {
                looked_up.extend(root_of(other));
            }
        }
        let of_level = |level: &Level| {
            Vec::from_iter(level.locations.iter().map(|it| data.fixed_files(level, it)))
        };
        data.fixed_by_location = hiera.levels.iter().map(of_level).collect();
        let each = data.fixed_by_location.iter();
        data.fixed = Vec::from_iter(each.map(|it| it.iter().flatten().copied().collect()));
        data
    }

    fn fixed_files(&self, level: &Level, location: &Location) -> BTreeSet<FileId> {
        let mut variables = location
            .template
            .variables()
            .chain(level.datadir.template.variables());
        if matches!(location.kind, LocationKind::Mapped { .. }) || variables.next().is_some() {
            return BTreeSet::new();
        }
        let mut fixed = level.clone();
        fixed.locations = vec![location.clone()];
        let files = self.hiera.files_of(&fixed).into_iter();
        files.filter_map(|file| self.id_of(&file)).collect()
    }

    /// Whether Puppet surely finds the keys that we do. It may lose some after a byte-order mark.
    /// A file that fails every lookup counts, since no catalog results.
    pub(super) fn is_read_as_written(&self, file: FileId) -> bool {
        self.files[file]
            .file
            .data()
            .fault
            .as_ref()
            .is_none_or(|it| it.is_fatal() && !it.is_ours())
    }

    pub(super) fn id_of(&self, file: &File) -> Option<FileId> {
        self.files.binary_search_by(|it| (**it.file).cmp(file)).ok()
    }

    /// The levels that name a file when their variables have honest values.
    pub(super) fn readers(&self, file: FileId) -> impl Iterator<Item = &'p Level> + use<'p> {
        let project = self.project;
        let data = self.files.get(file).map(|it| it.surveyed);
        data.into_iter().flat_map(|it| project.readers(it))
    }

    /// The files that set a top-level key.
    pub(super) fn setters(&self, key: &str) -> &[FileId] {
        self.all_setters().get(key).map_or(&[], Vec::as_slice)
    }

    pub(super) fn all_setters(&self) -> &HashMap<String, Vec<FileId>> {
        self.setters.get_or_init(|| {
            let mut setters = HashMap::<_, Vec<_>>::new();
            for (id, entry) in self.files.iter().enumerate() {
                for key in entry.file.data().keys.keys() {
                    setters.entry(key.as_str()).or_default().push(id);
                }
            }
            (setters
                .into_iter()
                .map(|(key, files)| (key.to_owned(), files)))
            .collect()
        })
    }

    /// A key's value as it is written in a file.
    pub(super) fn value(&self, file: FileId, key: &str) -> Option<Value> {
        self.files.get(file)?.file.data().value(key)
    }

    /// Those of some keys that are notable, and the notable keys that they look up in turn.
    pub(super) fn leading_from<'k>(
        &'k self,
        keys: impl IntoIterator<Item = &'k str>,
    ) -> BTreeSet<&'p str> {
        let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(keys));
        while let Some(key) = waiting.pop() {
            if let Some((key, next)) = self.notable.get_key_value(key)
                && found.insert(*key)
            {
                waiting.extend(next.iter().map(String::as_str));
            }
        }
        found
    }

    /// The notable keys that start with some text.
    pub(super) fn notable_starting(&self, start: &str) -> impl Iterator<Item = &'p str> {
        let from = self.notable.range::<str, _>((Included(start), Unbounded));
        from.map(|(key, _)| *key)
            .take_while(move |key| key.starts_with(start))
    }

    /// The secrets under a key, each with its file.
    pub(super) fn secrets_under(&self, key: &str) -> impl Iterator<Item = (FileId, &SecretRef)> {
        let holders = self.holders.get(key).into_iter().flatten();
        let all = holders.flat_map(|&id| self.files[id].secrets.iter().map(move |it| (id, it)));
        all.filter(move |(_, secret)| root_key(secret) == Some(key))
    }

    /// The files whose `lookup_options` may have a key's values merged.
    pub(super) fn asking_to_merge(&self, key: &str) -> impl Iterator<Item = FileId> {
        let merges = move |table: &Arc<OptionTable>| {
            let options = OptionTable::select(std::slice::from_ref(table), key);
            table.varies || options.is_some_and(|it| it.merges())
        };
        let tables = self.option_tables.iter();
        tables.filter(move |(_, it)| merges(it)).map(|(id, _)| *id)
    }

    /// Whether a table may change a key's options without naming it. One that is null in the key's
    /// module discards all the others.
    pub(super) fn may_affect(&self, table: &OptionTable, key: &str) -> bool {
        let mut layers = self.hiera.configs.iter().map(|it| &it.layer);
        table.varies
            || table.is_null && layers.any(|it| matches!(it, Layer::Module(_)) && it.answers(key))
    }

    /// The module that a key belongs to, if that module is not here.
    pub(super) fn absent_module<'k>(&self, key: &'k str) -> Option<&'k str> {
        let (module, _) = key.split_once("::").unwrap_or((key, ""));
        let is_here = self.hiera.modules.iter().any(|it| it.name == module);
        Some(module).filter(|_| !is_here)
    }
}

impl Interpolation {
    /// A fact answers for `%{class::name}` only until the class has run, which it usually has.
    pub(crate) fn is_a_class_variable(&self) -> bool {
        self.variable.name.contains("::")
    }

    /// The `%{...}` if it is written plainly, or else the value's key.
    pub(crate) fn span(&self) -> Span {
        let key = self.file.data().key_span(&self.key);
        self.spans().first().copied().or(key).unwrap_or_default()
    }

    /// Each place in the value where the `%{...}` is written plainly.
    pub(super) fn spans(&self) -> Vec<Span> {
        let data = self.file.data();
        let Some((document, entry)) = data.document().zip(data.keys.get(&self.key)) else {
            return Vec::new();
        };
        let value = document.node(entry.value).span;
        let written = format!("%{{{}}}", self.variable.written);
        let found = memchr::memmem::find_iter(self.file.source().slice(value), &written);
        let span = |at| Span::new(value.start + at, value.start + at + written.len());
        found.map(span).collect()
    }
}

/// The top-level key under which a secret lies.
pub(crate) fn root_key(secret: &SecretRef) -> Option<&str> {
    secret.root_keys().next()
}

/// The top-level part of a dotted key.
pub(super) fn root_of(key: &str) -> Option<String> {
    Some(key.parse::<KeyPath>().ok()?.root_key()?.to_owned())
}

/// Each `%{...}` in a value of data.
pub(super) fn expressions(value: &Value) -> Vec<Expression> {
    let mut found = Vec::new();
    value.visit_strings(&mut |text| {
        found.extend(interpolations(text).filter_map(|(_, inside)| Expression::parse(inside).ok()));
    });
    found
}

fn expressions_of(file: &File) -> Vec<(&str, Expression)> {
    let (data, bytes) = (file.data(), file.source().bytes());
    // An escape in a quoted string, or a `!!binary` tag, can spell the `%`.
    if memchr::memchr3(b'%', b'\\', b'!', bytes).is_none() {
        return Vec::new();
    }
    let keys = data.keys.keys().filter(|key| *key != LOOKUP_OPTIONS);
    let mut found = Vec::new();
    for key in keys {
        let inside = data.value(key).as_ref().map(expressions);
        found.extend(inside.into_iter().flatten().map(|it| (key.as_str(), it)));
    }
    found
}

/// Each symbolic link, and the name of what it leads to.
fn links(project: &Project) -> Vec<(&str, String)> {
    let checkout = &project.hiera.checkout;
    let all = project.links_to_data();
    all.filter_map(|(name, to)| match to {
        Resolved::File(file) => Some((name.as_str(), file.name().to_owned())),
        Resolved::Folder(path) => Some((name.as_str(), checkout.name_of(path))),
        Resolved::Missing => None,
    })
    .collect()
}

/// A path, and the others that lead to the same place through one or two links.
fn names(path: &str, links: &[(&str, String)]) -> Vec<String> {
    let through = |path: &str| {
        let renamed = links
            .iter()
            .filter_map(|(link, to)| match path.strip_prefix(to.as_str()) {
                _ if to == "." || to.is_empty() => Some(format!("{link}/{path}")),
                Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                    Some(format!("{link}{rest}"))
                }
                _ => None,
            });
        Vec::from_iter(renamed)
    };
    let once = through(path);
    let twice = once.iter().take(8).flat_map(|name| through(name));
    let names = [path.to_owned()].into_iter().chain(once.clone());
    names.chain(twice).collect()
}
