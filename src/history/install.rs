//! Points one clone's git at our drivers. Nothing that is committed changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::textconv::{SALT_BYTES, SALT_FILE};
use super::{History, sighting};
use crate::base::diagnostic::Diagnostic;
use crate::git::FileKind;
use crate::hiera::Placement;
use crate::sys::fs::{self, Destination, Mode};

const ATTRIBUTES: &str = " diff=eyaml merge=eyaml";
const HEADING: &str = "# Added by `eyaml git install`";

/// Shell commands, to which git adds or in which it fills in the files.
pub(crate) struct Drivers {
    pub(crate) textconv: String,
    pub(crate) merge: String,
}

pub(crate) struct Installed {
    pub(crate) attributes_file: PathBuf,
    pub(crate) patterns: BTreeSet<String>,
}

pub(crate) fn install(history: &History, drivers: &Drivers) -> Result<Installed, Diagnostic> {
    let repo = &history.repo;
    writable(history, "config")?;
    writable(history, "info")?;
    let attributes_file = writable(history, "info/attributes")?;
    let salt_file = writable(history, SALT_FILE)?;
    let patterns = patterns(history)?;
    create_salt(&salt_file)?;
    repo.set("diff.eyaml.textconv", &drivers.textconv)?;
    repo.set("merge.eyaml.name", "eyaml: compare secrets by plaintext")?;
    repo.set("merge.eyaml.driver", &drivers.merge)?;
    add_attributes(&attributes_file, &patterns)?;
    Ok(Installed {
        attributes_file,
        patterns,
    })
}

/// A repository that came as an archive can have links among git's own files.
fn writable(history: &History, name: &str) -> Result<PathBuf, Diagnostic> {
    let file = history.repo.own_file(name)?;
    if file.is_symlink() {
        let message = format!(
            "{} is a symbolic link, and writing through it could change a file outside this clone",
            file.display()
        );
        return Err(Diagnostic::new(message).help("replace it with a copy, then try again"));
    }
    Ok(file)
}

fn create_salt(file: &Path) -> Result<(), Diagnostic> {
    if file
        .metadata()
        .is_ok_and(|found| found.len() >= SALT_BYTES as u64)
    {
        return Ok(());
    }
    let mut salt = zeroize::Zeroizing::new([0; SALT_BYTES]);
    openssl::rand::rand_priv_bytes(&mut *salt).map_err(fs::Error::io("create", file))?;
    let destination = Destination::new(file)?;
    Ok(destination.commit(destination.prepare(&*salt, Mode::Private)?)?)
}

/// Adds the lines that are missing, and keeps all that are there.
fn add_attributes(file: &Path, patterns: &BTreeSet<String>) -> Result<(), Diagnostic> {
    let old = fs::read_if_present(file)?.map(|source| source.encode().into_owned());
    let mut new = old.clone().unwrap_or_default();
    let present = BTreeSet::from_iter(
        new.split(|&byte| byte == b'\n')
            .map(|line| line.trim_ascii().to_vec()),
    );
    let wanted = [HEADING.into()].into_iter().chain(
        patterns
            .iter()
            .map(|pattern| format!("{pattern}{ATTRIBUTES}")),
    );
    for line in wanted.filter(|line| !present.contains(line.as_bytes())) {
        if new.last().is_some_and(|&last| last != b'\n') {
            new.push(b'\n');
        }
        new.extend_from_slice(format!("{line}\n").as_bytes());
    }
    if old.as_ref() != Some(&new) {
        fs::create_parent(file)?;
        Destination::new(file)?.replace(old.as_deref(), &new)?;
    }
    Ok(())
}

/// Covers the files that hold secrets now, and those beside them that are likely to.
fn patterns(history: &History) -> Result<BTreeSet<String>, Diagnostic> {
    let mut patterns = BTreeSet::from(["*.eyaml".to_owned()]);
    let mut cover = |file: &Path| {
        if file
            .extension()
            .is_none_or(|extension| extension != "eyaml")
        {
            patterns.insert(pattern_for(file));
        }
    };
    let repo = &history.repo;
    let mut objects = repo.objects()?;
    for (path, entry) in repo.files(&repo.present())? {
        if entry.kind == FileKind::Regular
            && objects
                .read_entry(&entry, &path)
                .is_ok_and(|source| sighting::holds_secrets(&source))
        {
            cover(&path);
        }
    }
    for path in repo.untracked()? {
        if objects
            .read_on_disk(&path)
            .is_ok_and(|source| sighting::holds_secrets(&source))
        {
            cover(&path);
        }
    }
    for project in history.projects() {
        let levels = project.hiera.levels.iter();
        for level in levels.filter(|it| it.decrypts() && it.datadir.placement != Placement::Outside)
        {
            let datadir = project.root().join(level.datadir.template.to_string());
            for location in &level.locations {
                let example = datadir.join(location.template.to_string());
                if let Ok(example) = example.strip_prefix(repo.root())
                    && fs::is_yaml(example)
                    && top_folder(example).is_some_and(|top| !top.contains(&b'%'))
                {
                    cover(example);
                }
            }
        }
    }
    Ok(patterns)
}

fn top_folder(file: &Path) -> Option<&[u8]> {
    let top = file.parent()?.components().next()?;
    matches!(top, std::path::Component::Normal(_)).then(|| top.as_os_str().as_encoded_bytes())
}

/// A YAML file stands for all that share its top folder and extension; any other, for itself.
fn pattern_for(file: &Path) -> String {
    let literal = |text: &[u8]| {
        let escaped = |&byte: &u8| {
            b"*?[\\"
                .contains(&byte)
                .then_some(b'\\')
                .into_iter()
                .chain([byte])
        };
        Vec::from_iter(text.iter().flat_map(escaped))
    };
    let pattern = match (top_folder(file), file.extension()) {
        (Some(top), Some(extension)) if fs::is_yaml(file) => [
            b"/",
            &literal(top)[..],
            b"/**/*.",
            extension.as_encoded_bytes(),
        ]
        .concat(),
        _ => [b"/", &literal(file.as_os_str().as_encoded_bytes())[..]].concat(),
    };
    if pattern
        .iter()
        .all(|byte| byte.is_ascii_graphic() && *byte != b'"')
    {
        return String::from_utf8_lossy(&pattern).into();
    }
    // Git reads a quoted pattern as a C string.
    let quoted = pattern.iter().map(|&byte| match byte {
        b'"' | b'\\' | ..b' ' | 0x7F.. => format!("\\{byte:03o}"),
        _ => char::from(byte).into(),
    });
    format!("\"{}\"", String::from_iter(quoted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_escaped_as_git_reads_them() {
        let pattern = |file: &str| pattern_for(Path::new(file));
        assert_eq!(pattern("data/nodes/a.yaml"), "/data/**/*.yaml");
        assert_eq!(pattern("common.yml"), "/common.yml");
        assert_eq!(pattern("files/a[1].conf"), "/files/a\\[1].conf");
        assert_eq!(pattern("my é\n*"), "\"/my \\303\\251\\012\\134*\"");
    }
}
