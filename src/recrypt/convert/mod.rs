//! `eyaml recrypt`: from the private keys at hand to each file's public key, or to another method.

mod file;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::file::{Conversion, Outcome};
use super::input::{self, Input};
use super::journal::Journal;
use super::summary::Summary;
use super::transaction::{self, Transaction, stop_on_signal};
use crate::base::console::{Console, count};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::keys::Keys;
use crate::project::{GapKind, Selection, check_links};
use crate::sys::fs::{self, Lock};
use crate::token::Tag;

pub(crate) struct Recrypt<'a> {
    pub(crate) paths: &'a [PathBuf],
    /// None keeps each value's own method.
    pub(crate) method: Option<Tag>,
    pub(crate) skip_methods: &'a [Tag],
    pub(crate) is_dry_run: bool,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

impl Recrypt<'_> {
    pub(crate) fn run(&self) -> Result<Summary, Diagnostics> {
        // A clone must not choose both the file that is rewritten and its new key.
        let public = self.keys.settings().public.as_ref();
        if !public.is_some_and(|it| it.is_flag()) {
            let refusals = self.paths.iter().filter_map(|path| check_links(path).err());
            Diagnostics::from_iter(refusals).into_result()?;
        }
        let folders = folders(self.paths)?;
        let on_wait = || self.console.note("Waiting for another run on these files");
        let _lock = Lock::acquire(&folders, on_wait)?;
        self.keys.projects().reload();
        let mut selection = Selection::of(self.paths, self.keys.projects());
        let leftovers = transaction::take_own_files(&mut selection).staged;
        self.warn_of_what_is_left_out(&selection);
        input::check(&selection, self.console)?;
        let journal = Journal::open(folders.first().map_or(Path::new("."), PathBuf::as_path))?;
        if !journal.is_empty() {
            self.console.note("Finishing a run that was interrupted");
        }

        let inputs = input::read_data(&selection.data, self.console)?;
        if let Some((method, first)) = self.method.as_ref().zip(inputs.first()) {
            let keys = self.keys.for_file(first.source.path()).obeying_config();
            keys.check_can_seal(method)?;
        }
        let values = inputs.iter().map(|input| input.secrets.len()).sum();
        self.console.start_progress("Re-encrypting", values);
        let convert = |input| Conversion::run(self, &journal, input);
        let mut outcomes: Vec<_> = inputs.into_par_iter().map(convert).collect();
        self.console.end_progress();

        let mut summary = self.summarise(&mut outcomes);
        let (mut changes, mut errors) = (Vec::new(), Diagnostics::default());
        for mut outcome in outcomes {
            for stuck in &outcome.plan.stuck {
                stuck.report(&mut errors, &mut summary.warnings);
            }
            match outcome.plan.take_change(outcome.key) {
                Ok(change) => changes.extend(change),
                Err(error) => errors.add(error),
            }
        }
        if !errors.is_empty() {
            errors.advise("no file was changed");
            return Err(errors);
        }
        if !self.is_dry_run {
            let transaction = Transaction {
                changes: &changes,
                journal: &journal,
                covered: &selection.data,
                leftovers: &leftovers,
                checkpoint: &stop_on_signal,
            };
            transaction.commit()?;
        }
        Ok(summary)
    }

    /// Settles what only the whole run can tell.
    fn summarise(&self, outcomes: &mut [Outcome]) -> Summary {
        let has_moved = outcomes.iter().any(|it| it.has_changed_key);
        let is_move = has_moved || self.method.is_some() || self.keys.settings().public.is_some();
        let (mut summary, mut presumed) = (Summary::default(), 0);
        for outcome in outcomes.iter_mut() {
            // With only the old private key, the values that an earlier run finished don't open.
            if is_move {
                presumed += outcome.accept_finished_values();
            }
            summary.add(&outcome.plan);
        }
        if presumed > 0 && summary.resealed() == 0 && self.method.is_none() {
            summary.warnings.add(Diagnostic::new(format!(
                "the private key opens nothing here; {} name the new key already",
                count(presumed, "value")
            )));
        }
        // Values that join the rest of the data under its key are being mended, and not moved off.
        let is_in_use = |key: &str| {
            let mut same = outcomes.iter().filter(|it| it.key == key);
            same.any(|it| it.plan.current > 0 || it.has_kept_key)
        };
        for outcome in outcomes.iter() {
            if let Some(doubt) = &outcome.doubt
                && !(outcome.is_repositorys_key && is_in_use(&outcome.key))
            {
                let at = Location::file(&outcome.plan.path);
                summary.warnings.add_at(at, doubt.clone());
            }
        }
        summary
    }

    fn warn_of_what_is_left_out(&self, selection: &Selection) {
        let mut warnings = Diagnostics::from_iter(selection.outside_links());
        for gap in &selection.gaps {
            match gap.kind {
                GapKind::Foreign => self.console.note(&gap.diagnostic.to_string()),
                GapKind::AbsentDatadir { .. } => {}
                _ if gap.affects_data => warnings.add(gap.diagnostic.clone()),
                _ => {}
            }
        }
        let has_real_value = |input: &Input| {
            let keys = self.keys.for_file(input.source.path());
            let mut known = input
                .ciphertexts()
                .filter(|it| !matches!(it.method, Tag::Other(_)));
            known.any(|value| keys.check_form(&value).is_ok())
        };
        for input in input::read_others(&selection.others) {
            if has_real_value(&input) {
                let path = input.source.path().display();
                let warning = Diagnostic::new(format!(
                    "{path} holds an encrypted value, but is not a YAML file and was skipped"
                ));
                warnings.add(warning.help("to include it, name it on the command line"));
            }
        }
        self.console.warn_of_all(&warnings);
    }
}

/// The canonical folder of each path, sorted: the path itself, or the one that holds it.
fn folders(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Diagnostics> {
    let (mut folders, mut errors) = (Vec::new(), Diagnostics::default());
    for path in paths {
        match path.canonicalize() {
            Ok(real) if real.is_dir() => folders.push(real),
            Ok(real) => folders.extend(real.parent().map(Path::to_owned)),
            Err(cause) => errors.add(fs::Error::io("read", path)(cause)),
        }
    }
    folders.sort();
    folders.dedup_by(|later, earlier| later.starts_with(earlier));
    errors.into_result().map(|()| folders)
}
