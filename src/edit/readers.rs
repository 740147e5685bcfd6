//! Whether the levels that read a file would open a secret in it.

use std::path::Path;

use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::printable::shell_word;
use crate::hiera::{Backend, Level};
use crate::keys::{FileKeys, Keys, LevelKey};
use crate::project::{Project, Projects};
use crate::sys::fs;
use crate::token::Tag;

/// Why some node that reads a file would not get a secret of this method from it.
pub(super) fn why_not_opened(
    keys: &Keys,
    file_keys: &FileKeys,
    file: &Path,
    method: &Tag,
) -> Option<Diagnostic> {
    file_keys
        .why_puppet_cannot_open(method)
        .or_else(|| other_reader(&*keys.projects().holding(file)?, file, false))
}

/// Whether a level reads a file. None if there is no sound hiera.yaml to say.
pub(super) fn is_read(projects: &Projects, file: &Path) -> Option<bool> {
    let project = projects.holding(file)?;
    check_config(&project).ok()?;
    Some(!project.levels_for(file).is_empty())
}

/// Fails unless the project has a hiera.yaml, and Puppet accepts it.
pub(crate) fn check_config(project: &Project) -> Result<(), Diagnostic> {
    let mut errors = project
        .missing_config()
        .into_iter()
        .chain(project.config_errors());
    errors.next().map_or(Ok(()), Err)
}

/// Fails unless a level is known to decrypt a file. `is_merged` says that a lookup may add what
/// later levels hold, as it does with the items of a list.
pub(crate) fn check_decrypted(
    projects: &Projects,
    file: &Path,
    is_merged: bool,
) -> Result<(), Diagnostic> {
    let refusal = |message| Diagnostic::new(message).at(Location::file(file));
    let Some(project) = projects.holding(file) else {
        return Err(refusal(
            "found no hiera.yaml round this file, so no level is known to decrypt it",
        )
        .help("`eyaml set` encrypts a value in any file"));
    };
    check_config(&project)?;
    let problem = match project.levels_for(file).first() {
        None => Some(refusal(
            "no level of hiera.yaml reads this file, so none would decrypt it",
        )),
        Some(first) if !first.decrypts() => Some(does_not_decrypt(first, file)),
        Some(_) => other_reader(&project, file, is_merged),
    };
    problem.map_or(Ok(()), |problem| {
        Err(problem.help(move_advice(&project, file)))
    })
}

/// Where `common.eyaml` is decrypted for the very nodes that read `common.yaml`, it is named.
fn move_advice(project: &Project, file: &Path) -> String {
    let twin = file.with_extension("eyaml");
    let first = |path: &Path| project.levels_for(path).first().copied();
    let is_alike = first(file).zip(first(&twin)).is_some_and(|(own, other)| {
        let stems = |level: &Level| {
            Vec::from_iter(
                level
                    .locations
                    .iter()
                    .map(|it| Path::new(&it.written).with_extension("")),
            )
        };
        other.decrypts()
            && other.index < own.index
            && stems(other).iter().any(|it| stems(own).contains(it))
    });
    let to = match is_alike {
        true => shell_word(twin.display()),
        false => "TO_FILE".into(),
    };
    format!(
        "or move the value to a file that only a decrypting level reads, and seal it there: \
         `eyaml mv {} KEY {to} && eyaml seal {to} KEY`",
        shell_word(file.display())
    )
}

/// Finds a level, apart from the file's own, that reads it and can't open its secrets. One with
/// `glob: "*.yaml"` above it does, and so does one whose `nodes/db1.yaml` is a link to the file.
fn other_reader(project: &Project, file: &Path, is_merged: bool) -> Option<Diagnostic> {
    let (hiera, real) = (&project.hiera, fs::resolve(file).ok()?);
    let own = project
        .levels_for(file)
        .into_iter()
        .find(|it| it.decrypts())?;
    let own_key = LevelKey::of(project, own, Some(file));
    let is_plain = |level: &Level| matches!(level.backend, Backend::Yaml | Backend::Json);
    let has_other_key = |level: &Level| {
        let key = LevelKey::of(project, level, Some(file));
        level.decrypts()
            && key.name().is_some()
            && own_key.name().is_some()
            && !key.is_same_as(&own_key)
    };
    let naming = hiera.levels_reading(file);
    for level in &hiera.levels {
        let names_it = naming.iter().any(|it| it.index == level.index);
        let finds_it = |level: &Level| hiera.files_of(level).iter().any(|it| it.path() == real);
        if names_it {
            // Only a location with no variable is sure to be read.
            let mut fixed = level.clone();
            fixed
                .locations
                .retain(|it| it.template.variables().next().is_none());
            let is_sure = fixed.locations.len() == level.locations.len() || finds_it(&fixed);
            if is_sure && is_plain(level) {
                return Some(does_not_decrypt(level, file));
            }
            if is_sure && level.decrypts() && !is_merged {
                return None;
            }
        } else if is_plain(level) && finds_it(level) {
            return Some(does_not_decrypt(level, file));
        } else if has_other_key(level) && finds_it(level) {
            let message = format!(
                "the level \"{}\" reads this file through a link, and has another key",
                level.name
            );
            let problem = Diagnostic::new(message).at(Location::file(file));
            return Some(problem.help("give that level a file of its own, in place of the link"));
        }
    }
    None
}

fn does_not_decrypt(level: &Level, file: &Path) -> Diagnostic {
    let message = format!(
        "the level \"{}\" reads this file and does not decrypt, so Puppet would deliver ciphertext",
        level.name
    );
    Diagnostic::new(message)
        .at(Location::file(file))
        .help("give this level `lookup_key: eyaml_lookup_key`, with its key options")
}
