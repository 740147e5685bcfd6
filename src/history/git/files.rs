//! Lists the files of a commit.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Error, ObjectId, Repo, path_from, records};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Regular,
    Link,
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) kind: FileKind,
    pub(crate) id: ObjectId,
}

impl Repo {
    pub(in crate::history) fn files_of(
        &self,
        tree: &ObjectId,
    ) -> Result<BTreeMap<PathBuf, Entry>, Error> {
        let listing = self.run(&["ls-tree", "-r", "-z", "--full-tree", tree.as_str()])?;
        let entry = |record: &[u8]| {
            let (fields, path) = record.split_at(memchr::memchr(b'\t', record)?);
            let mut fields = fields.split(|&byte| byte == b' ');
            let kind = match fields.next()? {
                b"120000" => FileKind::Link,
                b"160000" => FileKind::Submodule,
                _ => FileKind::Regular,
            };
            let id = ObjectId::parse(fields.nth(1)?)?;
            Some((path_from(&path[1..]), Entry { kind, id }))
        };
        Ok(records(&listing).filter_map(entry).collect())
    }
}
