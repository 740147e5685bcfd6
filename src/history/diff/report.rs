//! What a comparison found, and whether that proves a pure rotation.

use std::path::{Path, PathBuf};

use super::{KeySwitch, Switched};
use crate::base::console::count;
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::first_few;
use crate::base::value::Value;
use crate::history::{PLUGINS_HELP, file_name};
use crate::yaml::KeyPath;

/// In rising order of concern, so that the greatest of a value's parts speaks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Reencrypted,
    Unknown,
    Added,
    Removed,
    Changed,
}

/// What the key path and the verdict leave unsaid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Note {
    NowEncrypted,
    NowInClear,
    Damaged,
    Surroundings,
    Style,
    Order,
    Shadowed,
    InComment,
    Unparsed,
    Reading,
    Link,
    Submodule,
}

impl Note {
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::NowEncrypted => "was in clear, now encrypted",
            Self::NowInClear => "was encrypted, now in clear",
            Self::Damaged => "the ciphertext is damaged",
            Self::Surroundings => "the text round the secret differs",
            Self::Style => "the new spelling can alter what Puppet delivers",
            Self::Order => "the keys are in another order",
            Self::Shadowed => "overridden by a later key",
            Self::InComment => "in a comment",
            Self::Unparsed => "compared as text, since Puppet does not read it as YAML",
            Self::Reading => "the encoding or syntax alters how Puppet reads the file",
            Self::Link => "a symbolic link",
            Self::Submodule => "a submodule; run this inside it",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Change {
    /// None for the file as a whole, and for a value that has no key.
    pub(super) key: Option<KeyPath>,
    pub(super) verdict: Verdict,
    /// Either side is encrypted.
    pub(super) is_secret: bool,
    pub(super) note: Option<Note>,
    /// What was added or removed, as it is written. It is never shown.
    pub(super) value: Option<Value>,
    /// The file and key of the removed value that this added one is.
    pub(super) moved_from: Option<(PathBuf, Option<KeyPath>)>,
    /// It only went into encryption.
    pub(super) is_same_value: bool,
}

impl Change {
    pub(super) fn new(
        key: Option<KeyPath>,
        verdict: Verdict,
        is_secret: bool,
        note: Option<Note>,
    ) -> Self {
        Self {
            key,
            verdict,
            is_secret,
            note,
            value: None,
            moved_from: None,
            is_same_value: false,
        }
    }

    pub(super) fn of_file(verdict: Verdict, note: Note) -> Self {
        Self::new(None, verdict, false, Some(note))
    }
}

#[derive(Debug)]
pub(super) struct FileChanges {
    pub(super) file: PathBuf,
    pub(super) changes: Vec<Change>,
}

#[derive(Debug, Default)]
pub(crate) struct Report {
    /// Sorted by path; none is empty.
    pub(super) files: Vec<FileChanges>,
    /// What a rotation changes besides ciphertext.
    pub(super) key_switches: Vec<KeySwitch>,
    /// Changed files that hold neither data nor secrets.
    pub(super) other_files: Vec<PathBuf>,
    /// Untracked YAML and JSON files that no level reads and that hold no secret.
    pub(super) untracked: Vec<PathBuf>,
    /// Files that could bear on the answer, and were not compared.
    pub(super) skipped: Vec<PathBuf>,
    /// Why those were not, and whatever else kept the comparison from being whole.
    pub(super) failures: Vec<Diagnostic>,
    /// One of the failures kept a value from opening, so a missing key may not be the cause.
    pub(super) has_key_failure: bool,
    /// A value that did not open is a plugin's.
    pub(super) needs_plugin: bool,
    /// The merge conflicts on the new side.
    pub(super) conflicts: Vec<Diagnostic>,
}

/// Whether it is proved that only ciphertext and keys changed.
pub(crate) enum Check {
    Passed,
    Failed(Diagnostic),
    /// Nothing else was seen to change, but not everything was seen.
    Incomplete(Diagnostic),
}

impl Report {
    pub(crate) fn check(&self) -> Check {
        let failed = |why| Check::Failed(Diagnostic::new(format!("check failed: {why}")));
        let worst = self.changes().map(|(_, change)| change.verdict).max();
        let is_for_a_stranger = |switch: &KeySwitch| switch.what == Switched::UnmatchedPublicKey;
        if !self.conflicts.is_empty() {
            failed("a merge conflict is not resolved")
        } else if worst > Some(Verdict::Unknown) {
            failed("this is more than a re-encryption")
        } else if !self.failures.is_empty() {
            let message = "check incomplete: not everything was compared, for the reasons above";
            Check::Incomplete(Diagnostic::new(message))
        } else if worst == Some(Verdict::Unknown) || self.key_switches.iter().any(is_for_a_stranger)
        {
            failed("the keys at hand cannot show that this is only a re-encryption")
        } else {
            Check::Passed
        }
    }

    /// How to learn more, if some verdicts are unknown for want of a key.
    pub(crate) fn missing_keys(&self) -> Option<Diagnostic> {
        let is_unknown = |change: &Change| change.is_secret && change.verdict == Verdict::Unknown;
        let unknown = self.changes().filter(|(_, it)| is_unknown(it)).count();
        if unknown == 0 || self.has_key_failure {
            return None;
        }
        let message = format!(
            "No key at hand opens both sides of {}.",
            count(unknown, "secret")
        );
        let advice = Diagnostic::new(message)
            .help("give the old and the new private key, each with --pkcs7-private-key");
        Some(if self.needs_plugin {
            advice.help(PLUGINS_HELP)
        } else {
            advice
        })
    }

    /// What the list of changes leaves out.
    pub(crate) fn warnings(&self, request: &super::Request, is_check: bool) -> Vec<Diagnostic> {
        let mut warnings = [&self.conflicts[..], &self.failures].concat();
        if !self.untracked.is_empty() {
            warnings.push(untracked(&self.untracked));
        }
        if is_check && !self.other_files.is_empty() {
            let message = format!(
                "the check covers Hiera data and secrets, and these files changed too: {}",
                names(&self.other_files)
            );
            let help = format!("review them with `{}`", request.git_command());
            warnings.push(Diagnostic::new(message).help(help));
        }
        warnings
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = (&Path, &Change)> {
        self.files
            .iter()
            .flat_map(|of| of.changes.iter().map(|change| (of.file.as_path(), change)))
    }

    pub(super) fn add(&mut self, file: &Path, changes: Vec<Change>) {
        if !changes.is_empty() {
            let file = file.into();
            self.files.push(FileChanges { file, changes });
        }
    }

    pub(super) fn fail(&mut self, failure: Diagnostic) {
        if !self.failures.contains(&failure) {
            self.failures.push(failure);
        }
    }

    pub(super) fn append(&mut self, other: Report) {
        self.files.extend(other.files);
        self.key_switches.extend(other.key_switches);
        self.other_files.extend(other.other_files);
        self.has_key_failure |= !other.failures.is_empty();
        self.needs_plugin |= other.needs_plugin;
        self.conflicts.extend(other.conflicts);
        other.failures.into_iter().for_each(|it| self.fail(it));
    }
}

pub(super) fn untracked(files: &[PathBuf]) -> Diagnostic {
    let message = format!(
        "not compared, since git does not track them: {}",
        names(files)
    );
    Diagnostic::new(message)
        .help("`git add` them first, and compare with a commit, as `eyaml diff HEAD` does")
}

pub(super) fn names(files: &[PathBuf]) -> String {
    first_few(files.iter().map(|file| file_name(file)))
}
