//! What a run did, or in a dry run would do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::plan::Plan;
use crate::base::console::{Console, count};
use crate::base::diagnostic::Diagnostics;
use crate::base::printable::printable;
use crate::token::Tag;

#[derive(Debug, Default)]
pub(crate) struct Summary {
    /// Each file that changes, with its number of re-encrypted values.
    files: Vec<(PathBuf, usize)>,
    pub(super) current: usize,
    /// Values that were left alone, counted by file and method.
    skipped: BTreeMap<(PathBuf, Tag), usize>,
    pub(super) warnings: Diagnostics,
}

impl Summary {
    pub(super) fn add(&mut self, plan: &Plan) {
        if plan.resealed > 0 {
            self.files.push((plan.path.clone(), plan.resealed));
        }
        self.current += plan.current;
        for method in &plan.skipped {
            let place = (plan.path.clone(), method.clone());
            *self.skipped.entry(place).or_default() += 1;
        }
        self.warnings.append(plan.warnings.clone());
    }

    pub(super) fn resealed(&self) -> usize {
        self.files.iter().map(|(_, values)| values).sum()
    }

    /// A line for each file that changes, which is a dry run's result.
    pub(crate) fn listing(&self) -> String {
        let line = |(path, values): &(PathBuf, usize)| {
            let path = printable(&path.to_string_lossy());
            format!("{path}: {}\n", count(*values, "value"))
        };
        self.files.iter().map(line).collect()
    }

    /// The warnings, and the closing count.
    pub(crate) fn tell(&self, console: &dyn Console, is_dry_run: bool) {
        console.warn_of_all(&self.warnings);
        if !is_dry_run {
            self.listing().lines().for_each(|line| console.debug(line));
        }
        for ((path, method), values) in &self.skipped {
            let (values, path) = (count(*values, "value"), path.display());
            console.note(&format!("Left alone: {values} of {method} in {path}"));
        }
        let verb = match is_dry_run {
            true => "Would re-encrypt",
            false => "Re-encrypted",
        };
        let (values, files) = (
            count(self.resealed(), "value"),
            count(self.files.len(), "file"),
        );
        let mut closing = format!("{verb} {values} in {files}");
        if self.current > 0 {
            closing += &format!("; {} already under the new key", self.current);
        }
        console.note(&closing);
    }
}
