//! The repository's secrets in clear, and what of its data could not be read.

use rayon::prelude::*;

use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::secret::Plaintext;
use crate::hiera::SecretRef;
use crate::keys::Keys;
use crate::project::{Elsewhere, Gap, GapKind, Project};
use crate::token::{self, DefectKind};

/// One result for each secret, in order. An error has no place yet.
pub(super) fn open(
    secrets: &[SecretRef],
    keys: &Keys,
    console: &dyn Console,
) -> Vec<Result<Plaintext, Diagnostic>> {
    console.start_progress("Decrypting", secrets.len());
    let open = |of_file: &[SecretRef]| {
        let values = Vec::from_iter(of_file.iter().map(SecretRef::ciphertext));
        let file_keys = of_file.first().map(|it| keys.for_file(it.file.path()));
        let opened = file_keys.map(|it| it.open_all(&Vec::from_iter(&values)));
        let opened = opened.into_iter().flatten();
        let opened = Vec::from_iter(opened.map(|it| Ok(it?.plaintext)));
        console.advance(opened.len());
        opened
    };
    let files = secrets.par_chunk_by(|a, b| a.file == b.file);
    let opened = files.flat_map_iter(open).collect();
    console.end_progress();
    opened
}

pub(super) fn location(secret: &SecretRef) -> Location {
    Location {
        key: secret.key().cloned(),
        ..secret.file.location(secret.span().start)
    }
}

/// Why the repository may have secrets that [`Project::secrets`] lacks.
pub(super) fn unread(project: &Project) -> Vec<Diagnostic> {
    let is_plain = |gap: &Gap| match gap.kind {
        GapKind::AbsentDatadir { level } => {
            (project.hiera.levels.get(level)).is_some_and(|it| !it.decrypts())
        }
        _ => false,
    };
    let gaps = project.gaps().iter();
    let gaps = gaps.filter(|gap| gap.hides_data() && !is_plain(gap));
    let mut unread = Vec::from_iter(gaps.map(|gap| gap.diagnostic.clone()));
    let outside = Elsewhere::all(project).into_iter();
    unread.extend(
        outside
            .filter(|it| it.level.decrypts())
            .map(|it| it.diagnostic),
    );
    for file in project.data().iter().map(|data| &data.file) {
        if let Some(fault) = file.fault(false).filter(|fault| fault.is_ours()) {
            let problem = Diagnostic::new(fault.to_string()).help(fault.help());
            unread.push(problem.at(Location::file(file.name())));
        }
        for defect in token::defects(file.source(), &file.data().inventory) {
            if matches!(defect.kind, DefectKind::Broken | DefectKind::Hidden) {
                let (file, at) = (file.name().into(), defect.at.clone());
                unread.push(Diagnostic::from(&defect).at(Location { file, ..at }));
            }
        }
    }
    unread
}
