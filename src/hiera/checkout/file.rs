//! One file of the checkout, and one secret in it.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::data::{self, Data, Fault};
use crate::base::diagnostic::Location;
use crate::base::source::{Source, Span};
use crate::base::value::Map;
use crate::token::{Ciphertext, Secret};
use crate::tree::Tree;
use crate::yaml::KeyPath;

/// Read and parsed at most once. Files are equal, and sort, by name.
pub(crate) struct File {
    name: String,
    path: PathBuf,
    tree: Tree,
    content: OnceLock<Content>,
    data: OnceLock<Data>,
    json: OnceLock<Result<Map, Fault>>,
}

struct Content {
    source: Source,
    unreadable: Option<String>,
}

impl File {
    pub(super) fn new(name: String, path: PathBuf, tree: Tree) -> Self {
        Self {
            name,
            path,
            tree,
            content: OnceLock::new(),
            data: OnceLock::new(),
            json: OnceLock::new(),
        }
    }

    /// A name to report something under, with nothing behind it: a folder, or a link that
    /// must not be followed.
    pub(crate) fn unopened(name: &str) -> Self {
        Self::new(name.into(), PathBuf::new(), Tree::Disk)
    }

    /// The path from the repository's root.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The canonical path.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The text, which is empty if the file is [unreadable](Self::unreadable).
    pub(crate) fn source(&self) -> &Source {
        &self.content().source
    }

    /// Why the file could not be read.
    pub(crate) fn unreadable(&self) -> Option<&str> {
        self.content().unreadable.as_deref()
    }

    /// The text of a file that may be a key, which is not kept in memory. None if the file is
    /// unreadable, or has more bytes than `limit`.
    pub(crate) fn peek(&self, limit: u64) -> Option<Source> {
        let on_disk = self.tree.commit().is_none().then(|| self.path.metadata());
        if matches!(on_disk, Some(Ok(found)) if found.len() > limit) {
            return None;
        }
        let source = self.tree.read(&self.path).ok()?;
        (source.bytes().len() as u64 <= limit).then_some(source)
    }

    /// The file read as YAML.
    pub(crate) fn data(&self) -> &Data {
        self.data.get_or_init(|| Data::of(self))
    }

    /// The file read as JSON.
    pub(crate) fn json(&self) -> Result<&Map, &Fault> {
        self.json.get_or_init(|| data::read_json(self)).as_ref()
    }

    /// Every token in the file, comments included, in the order of the text.
    pub(crate) fn secrets(self: &Arc<Self>) -> impl Iterator<Item = SecretRef> {
        (0..self.data().inventory.secrets.len()).map(|index| self.secret(index))
    }

    /// The tokens that start inside a span.
    pub(crate) fn secrets_in(self: &Arc<Self>, span: Span) -> impl Iterator<Item = SecretRef> {
        let secrets = &self.data().inventory.secrets;
        let before = |offset| secrets.partition_point(|it| it.token.span.start < offset);
        (before(span.start)..before(span.end)).map(|index| self.secret(index))
    }

    /// What Puppet would hold against the file, read as JSON or as YAML.
    pub(crate) fn fault(&self, as_json: bool) -> Option<&Fault> {
        match as_json {
            true => self.json().err(),
            false => self.data().fault.as_ref(),
        }
    }

    /// The line that holds an offset, for a diagnostic.
    pub(crate) fn location(&self, offset: usize) -> Location {
        Location {
            file: self.name.clone().into(),
            line: self.source().line(offset),
            key: None,
        }
    }

    /// `name:line`, for a message.
    pub(crate) fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.source().line(offset))
    }

    fn secret(self: &Arc<Self>, index: usize) -> SecretRef {
        let file = self.clone();
        SecretRef { file, index }
    }

    fn content(&self) -> &Content {
        self.content
            .get_or_init(|| match self.tree.read(&self.path) {
                Ok(source) => Content {
                    source,
                    unreadable: None,
                },
                Err(error) => {
                    let absolute = self.path.to_string_lossy();
                    Content {
                        source: Source::new(&self.path, Vec::new()),
                        unreadable: Some(error.message.replace(&*absolute, &self.name)),
                    }
                }
            })
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "File({})", self.name)
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for File {}

impl PartialOrd for File {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for File {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.cmp(&other.name)
    }
}

impl Hash for File {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// One token in one file. They sort by file, then in the order of the text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SecretRef {
    pub(crate) file: Arc<File>,
    index: usize,
}

impl SecretRef {
    pub(crate) fn secret(&self) -> &Secret {
        &self.file.data().inventory.secrets[self.index]
    }

    pub(crate) fn ciphertext(&self) -> Ciphertext {
        self.secret().token.ciphertext(self.file.source().bytes())
    }

    pub(crate) fn span(&self) -> Span {
        self.secret().token.span
    }

    pub(crate) fn line(&self) -> usize {
        self.file.source().line(self.span().start)
    }

    pub(crate) fn key(&self) -> Option<&KeyPath> {
        self.secret().place.key()
    }

    /// Empty for a token that has no key, as in a file that is not YAML.
    pub(crate) fn key_text(&self) -> String {
        self.key().map(ToString::to_string).unwrap_or_default()
    }

    /// The top-level keys whose values hold it. There are several only through YAML aliases.
    pub(crate) fn root_keys(&self) -> impl Iterator<Item = &str> {
        self.file.data().keys_holding(&self.secret().place)
    }
}
