//! The files that the user's pathspecs select.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Report;
use crate::base::diagnostic::Diagnostic;
use crate::git::{self, Pathspecs, Repo, Snapshot};
use crate::history::file_name;

pub(super) enum Selected {
    All,
    Only {
        matches: BTreeSet<PathBuf>,
        /// See [`Pathspecs::within_reach`].
        within_reach: BTreeSet<PathBuf>,
    },
}

impl Selected {
    /// A pathspec that matches nothing is a failure in the report.
    pub(super) fn by(
        pathspecs: Option<&Pathspecs>,
        repo: &Repo,
        sides: &[Snapshot],
        report: &mut Report,
    ) -> Result<Self, git::Error> {
        let Some(pathspecs) = pathspecs else {
            return Ok(Self::All);
        };
        let matches = pathspecs.matches(sides)?;
        for spec in pathspecs.unmatched(repo, sides, &matches)? {
            let message = format!("{} matches no file on either side", file_name(spec));
            let help = "check its spelling: it starts at the current folder, as in `git diff`";
            report.fail(Diagnostic::new(message).help(help));
        }
        Ok(Self::Only {
            matches,
            within_reach: pathspecs.within_reach(sides)?,
        })
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        match self {
            Self::All => true,
            Self::Only { matches, .. } => matches.contains(path),
        }
    }

    /// Whether the user may have meant what is in a submodule, another clone or an ignored file.
    pub(super) fn reaches(&self, path: &Path) -> bool {
        match self {
            Self::All => true,
            Self::Only { within_reach, .. } => path.ancestors().any(|it| within_reach.contains(it)),
        }
    }
}
