//! `eyaml unset`: removes one key, and changes no other line.

use std::path::Path;

use super::data_file::DataFile;
use super::target::{self, Target};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::sys::fs;
use crate::yaml::KeyPath;

pub(crate) fn unset(file: &Path, key: &KeyPath, console: &dyn Console) -> Result<(), Diagnostic> {
    // Locking would create a missing folder.
    file.metadata().map_err(fs::Error::io("read", file))?;
    let lock = target::lock(&[file], console)?;
    let target = Target::read_existing(file)?;
    let changed = DataFile::parse(&target.source)?.without(key)?;
    target.save(&changed.source, &lock, console)
}
