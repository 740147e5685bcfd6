//! The data file that a command is about to change.

use std::path::Path;

use super::data_file::DataFile;
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::limits;
use crate::base::source::Source;
use crate::hiera::{Backend, Level};
use crate::project::{Projects, check_links};
use crate::sys::fs::{self, Destination, Lock};
use crate::sys::signals::Deferred;

pub(super) struct Target {
    /// What the file holds now, or what a new one starts with.
    pub(super) source: Source,
    stored: Stored,
}

enum Stored {
    Nothing,
    Source,
    /// A blank JSON file, which starts as a new one does.
    Blank(Source),
}

impl Target {
    /// Fails now if the file could not be replaced later.
    pub(super) fn read(path: &Path) -> Result<Self, Diagnostic> {
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(fs::Error::NotAFile {
                path: path.into(),
                what: "a folder",
            }
            .into());
        }
        check_links(path)?;
        let found = fs::read_if_present(path)?;
        match Destination::new(path) {
            Err(error) if !error.is_not_found() => return Err(error.into()),
            _ => {}
        }
        let is_json = fs::is_json(path);
        let new = || Source::new(path, if is_json { "{}\n" } else { "---\n" }.into());
        let (source, stored) = match found {
            None => (new(), Stored::Nothing),
            Some(found) if is_json && found.bytes().trim_ascii().is_empty() => {
                (new(), Stored::Blank(found))
            }
            Some(found) => (found, Stored::Source),
        };
        Ok(Self { source, stored })
    }

    /// For a file that must exist.
    pub(super) fn read_existing(path: &Path) -> Result<Self, Diagnostic> {
        path.metadata().map_err(fs::Error::io("read", path))?;
        Self::read(path)
    }

    pub(super) fn parse(&self) -> Result<DataFile, Diagnostic> {
        DataFile::parse(self.source.clone())
    }

    pub(super) fn exists(&self) -> bool {
        !matches!(self.stored, Stored::Nothing)
    }

    /// Fails if the file is no longer as it was read.
    pub(super) fn save(
        &self,
        new: &Source,
        lock: &Lock,
        console: &dyn Console,
    ) -> Result<(), Diagnostic> {
        let (path, bytes) = (self.source.path(), new.encode());
        check_size(path, bytes.len())?;
        let expected = match &self.stored {
            Stored::Nothing => None,
            Stored::Source => Some(self.source.encode()),
            Stored::Blank(blank) => Some(blank.encode()),
        };
        let _held_back = Deferred::new();
        check_links(path)?;
        fs::create_parent(path)?;
        let destination = Destination::new(path)?;
        for leftover in fs::remove_prepared(destination.folder()) {
            let message = "this may be left from a run that was killed";
            console.warn_of(
                &Diagnostic::new(message)
                    .at(Location::file(leftover))
                    .help("delete it, unless it is yours"),
            );
        }
        Ok(destination.replace_under(lock, expected.as_deref(), &bytes)?)
    }
}

/// No command could read a file that is larger.
pub(super) fn check_size(path: &Path, size: usize) -> Result<(), Diagnostic> {
    if size as u64 <= limits::FILE_BYTES {
        return Ok(());
    }
    let message = format!(
        "the file would be larger than the limit of {} MiB",
        limits::FILE_BYTES >> 20
    );
    Err(Diagnostic::new(message)
        .at(Location::file(path))
        .help("keep some of its values in another file"))
}

/// Keeps other runs, a rotation among them, out of these files' folders.
pub(super) fn lock(files: &[&Path], console: &dyn Console) -> Result<Lock, Diagnostic> {
    let mut folders = Vec::new();
    for file in files {
        let real = fs::resolve(file)?;
        let nearest = real.ancestors().skip(1).find(|folder| folder.is_dir());
        folders.extend(nearest.map(Path::to_owned));
    }
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(Lock::acquire(&folders, || {
        console.note("Waiting for another eyaml run to end")
    })?)
}

/// Fails if a file is no place for data, though it could be written.
pub(super) fn check_place(path: &Path, projects: &Projects) -> Result<(), Diagnostic> {
    let Some(project) = projects.holding(path) else {
        return Ok(());
    };
    let refusal = |message: String| Diagnostic::new(message).at(Location::file(path));
    let is_hocon = |level: &&Level| matches!(&level.backend, Backend::Other(name) if name.starts_with("hocon"));
    if !fs::is_yaml(path) && project.levels_for(path).iter().any(is_hocon) {
        let error = refusal("a level reads this file as HOCON, which YAML would break".into());
        return Err(error.help("use a file of a level with `lookup_key: eyaml_lookup_key`"));
    }
    if let Ok(real) = path.canonicalize() {
        if project
            .hiera
            .configs
            .iter()
            .any(|it| it.file.path() == real)
        {
            let error = refusal("this is Hiera's config, and not a data file".into());
            return Err(error.help("name a file that one of its levels reads"));
        }
    } else if let Some(gap) = project.gap_over(path) {
        // Once committed, a new file would replace the one that git has, with all of its values.
        let Diagnostic { message, help, .. } = gap.diagnostic.clone();
        return Err(Diagnostic {
            help,
            ..refusal(format!("{message}, so nothing was written"))
        });
    }
    Ok(())
}
