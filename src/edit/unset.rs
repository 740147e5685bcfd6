//! `eyaml unset`: removes one key, and changes no other line.

use std::path::Path;

use super::target::{self, Target};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::yaml::KeyPath;

pub(crate) fn unset(file: &Path, key: &KeyPath, console: &dyn Console) -> Result<(), Diagnostic> {
    let lock = target::lock(&[file], console)?;
    let target = Target::read_existing(file)?;
    let changed = target.parse()?.without(key)?;
    target.save(&changed.source, &lock, console)
}
