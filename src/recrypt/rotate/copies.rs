//! Keeps the repository's public keys true, so that a fresh clone still encrypts for each level.
//!
//! A level that named `/etc/eyaml/prod/public_key.pkcs7.pem` had its copy in `keys/prod/`. Once it
//! names `/etc/eyaml/2027/…`, that copy is replaced, and another is added in `keys/2027/`, where the
//! key map will now look.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::Run;
use super::levels::{Slot, Standing};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::source::Source;
use crate::git::would_track;
use crate::hiera::SETTINGS_FILE;
use crate::keys::{Fingerprint, Half, KeyOption, KeySource};
use crate::recrypt::input::read_if_small;
use crate::recrypt::readers::{self, named};
use crate::recrypt::transaction::{Change, Digest};
use crate::sys::fs::{self, Destination};

#[derive(Default)]
pub(super) struct Copies {
    pub(super) replaced: Vec<Change>,
    pub(super) added: Option<PathBuf>,
}

impl Copies {
    /// `files` are those of the repository that are not data.
    pub(super) fn plan(
        run: &Run<'_>,
        files: &[PathBuf],
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostic> {
        let root = run.project.root();
        let real = |path: &Path| fs::resolve(path).unwrap_or(path.into());
        let usual = real(&root.join("keys").join(Half::Public.file_name()));
        let mapped = |slot: &Slot<'_>| {
            let example = readers::example_file(run.project, slot.key.level);
            let files = slot
                .files
                .iter()
                .chain(example.iter().filter(|_| slot.files.is_empty()));
            Vec::from_iter(files.filter_map(|it| Some(real(&run.project.mapped_key(it)?.path))))
        };
        let of_slot = |slot: &Slot<'_>| {
            let found = slot.committed.as_ref().and_then(|it| it.source().path());
            let by_name = slot.key.public.as_ref().and_then(KeyOption::copy);
            let mut paths = mapped(slot);
            if paths.is_empty() {
                paths.extend(found.into_iter().chain(by_name).map(real));
            }
            paths
        };
        let entries = BTreeSet::from_iter(run.levels.moving().flat_map(mapped));
        let own = BTreeSet::from_iter(run.levels.moving().flat_map(of_slot));
        let on_old_key = |slot: &&Slot<'_>| slot.under.is_some_and(|key| run.is_retired(key));
        let kept = BTreeSet::from_iter(run.levels.keeping().filter(on_old_key).flat_map(of_slot));
        if let Some(path) = entries
            .iter()
            .find(|it| kept.contains(*it) || !it.starts_with(root))
        {
            let error = Diagnostic::new(format!(
                "`keys:` in {SETTINGS_FILE} gives {} the public key {}, which others use too",
                named(run.levels.moving().map(Slot::name)),
                fs::relative(path, root).display()
            ));
            return Err(error
                .help("give the files that move an entry, and a copy of that key, of their own"));
        }

        let mut copies = Self::default();
        let (mut has_copy, mut current, mut seen) = (false, BTreeSet::new(), BTreeSet::new());
        let candidates = files.iter().chain(&entries);
        for file in candidates {
            let Some((source, key)) = read_key(run, file, entries.contains(file)) else {
                continue;
            };
            let path = real(file);
            if !seen.insert(path.clone()) {
                continue;
            }
            if key == run.new.public.fingerprint() {
                current.insert(path);
                continue;
            } else if !run.is_retired(key) {
                continue;
            }
            has_copy = true;
            // Beside its private key it is half of a local pair, which older branches still need.
            // The pair in keys/ itself gives way, since new values would otherwise be for it.
            let is_local_pair = is_beside_private_key(file) && path != usual;
            let is_shared = run.levels.splits_a_key()
                && (!own.contains(&path) || kept.contains(&path) || path == usual);
            if !entries.contains(&path)
                && (is_local_pair || is_shared || is_live(run, &path, warnings))
            {
                continue;
            }
            copies.replaced.push(Change {
                destination: Destination::new(file)?,
                before: Digest::of(&source),
                after: Source::new(file, run.new.public.stored().into()),
                key: run.new.public.fingerprint().to_string(),
            });
            current.insert(path);
        }
        let top = run.project.git_root().unwrap_or(root);
        let lacks_entry = |slot: &Slot<'_>| mapped(slot).is_empty();
        if (has_copy || own.iter().any(|it| it.starts_with(top)))
            && run.levels.moving().any(lacks_entry)
        {
            copies.added = place_for_copy(run, &current, &usual).unwrap_or_else(|warning| {
                warnings.add(warning);
                None
            });
            let is_ignored =
                |path: &mut PathBuf| run.project.git_root().is_some() && !would_track(path);
            copies.added.take_if(is_ignored);
        }
        Ok(copies)
    }

    /// An added copy harms nothing if the rest then fails, so it needs no transaction.
    pub(super) fn prepare(&self, run: &Run<'_>, replaced: &[PathBuf]) -> Result<(), fs::Error> {
        // hiera-eyaml 3 needs the old certificate to use the old key, and git may not have it.
        let mut replaced = replaced.iter();
        let backup = run.job.to.join("previous_certificate.pem");
        if let Some(file) = replaced.find(|file| is_beside_private_key(file) && !would_track(file))
            && !backup.exists()
        {
            Destination::new(&backup)?.write_new(&fs::read(file)?.encode())?;
            let note = format!("Kept the old certificate as {}", backup.display());
            run.job.console.note(&note);
        }
        if let Some(path) = &self.added {
            fs::create_parent(path)?;
            Destination::new(path)?.write_new(run.new.public.stored())?;
        }
        Ok(())
    }
}

/// Where a copy must be added for a clone to find the new key. None if it finds one of `current`.
fn place_for_copy(
    run: &Run<'_>,
    current: &BTreeSet<PathBuf>,
    usual: &Path,
) -> Result<Option<PathBuf>, Diagnostic> {
    let root = run.project.root();
    let option = KeyOption::at(root, &run.job.server_path(Half::Public));
    let rivals = || run.levels.keeping().filter(|it| !it.key.varies_by_node());
    let is_rivals = |path: &Path| {
        let mut others = rivals().flat_map(|slot| &slot.key.public);
        others.any(|other| {
            let mut reached = other.copy_paths.split_inclusive(|it| fs::is_readable(it));
            reached
                .next()
                .is_some_and(|paths| paths.iter().any(|it| it == path))
        })
    };
    let is_usual = |path: &Path| fs::resolve(path).is_ok_and(|it| it == usual);
    // Among several keys, the usual path counts only if each of the others has a place of its own.
    let is_claimed = |path: &Path| {
        is_rivals(path) || is_usual(path) && rivals().any(|it| it.committed.is_none())
    };
    let mut free = Vec::new();
    for path in &option.copy_paths {
        let is_current = fs::resolve(path).is_ok_and(|it| current.contains(&it));
        if is_current && !is_claimed(path) {
            return Ok(None);
        } else if path.symlink_metadata().is_ok() {
            break;
        } else if path.starts_with(root.join("keys"))
            && fs::is_inside(path, root)
            && !is_claimed(path)
        {
            free.push(path);
        }
    }
    let new_pair = fs::resolve(&run.job.to.join(Half::Public.file_name())).ok();
    if free.iter().any(|path| fs::resolve(path).ok() == new_pair) {
        return Ok(None);
    }
    let is_alone = rivals().next().is_none();
    let place = free.into_iter().rfind(|path| is_alone || !is_usual(path));
    place.map(|path| Some(path.clone())).ok_or_else(|| {
        let warning =
            "a clone will not find the new public key by the name that hiera.yaml gives it";
        Diagnostic::new(warning).help(format!(
            "commit it, and name it under `keys:` in {SETTINGS_FILE}"
        ))
    })
}

/// Whether a file may be a key and nothing else. A manifest with a certificate in it is not.
pub(super) fn looks_like_a_key(file: &Source) -> bool {
    let extension = file.path().extension().and_then(|it| it.to_str());
    let text = file.bytes().trim_ascii();
    matches!(
        extension,
        Some("pem" | "crt" | "cer" | "cert" | "pub" | "der")
    ) || text.starts_with(b"-----BEGIN") && text.ends_with(b"-----")
}

/// A file that holds one public key and nothing else. `is_named` says that `keys:` calls it a key.
fn read_key(run: &Run<'_>, file: &Path, is_named: bool) -> Option<(Source, Fingerprint)> {
    const LARGEST: u64 = 16 * 1024;
    file.metadata().ok().filter(|it| it.len() < LARGEST)?;
    let source = fs::read(file)
        .ok()
        .filter(|it| is_named || looks_like_a_key(it))?;
    let count = |text: &str| memchr::memmem::find_iter(source.bytes(), text).count();
    if count("PRIVATE KEY") > 0 || count("-----BEGIN") > 1 {
        return None;
    }
    let key = run.job.keys.parse_public(file, &source.encode()).ok()?;
    Some((source, key.fingerprint()))
}

fn is_beside_private_key(public: &Path) -> bool {
    public.with_file_name(Half::Private.file_name()).exists()
}

/// A key file that hiera.yaml names and git ignores is no copy: every branch uses that very file,
/// and those still on the old key need it as it is.
fn is_live(run: &Run<'_>, file: &Path, warnings: &mut Diagnostics) -> bool {
    let root = run.project.root();
    let mut named = run
        .levels
        .slots
        .iter()
        .flat_map(|it| it.key.public.as_ref()?.here.as_ref());
    let is_it = |source: &KeySource| {
        source
            .path()
            .is_some_and(|it| it.canonicalize().is_ok_and(|it| it == file))
    };
    let is_live = named.any(is_it) && would_track(&root.join("hiera.yaml")) && !would_track(file);
    if is_live {
        let name = fs::relative(file, root);
        let warning = format!(
            "{} stays, since git ignores it and older branches need it",
            name.display()
        );
        let help = "until you move it away, name the new public key to `encrypt` and `recrypt`";
        warnings.add(Diagnostic::new(warning).help(help));
    }
    is_live
}

/// Warns of files that will still name an old key's path, such as the manifest that installs it, or
/// Bolt's `plan_hierarchy` in hiera.yaml.
pub(super) fn warn_of_mentions<'f>(
    run: &Run<'_>,
    files: impl Iterator<Item = &'f PathBuf>,
    changes: &[Change],
    warnings: &mut Diagnostics,
) {
    let new = run.job.server_path(Half::Private);
    let staying = || (run.levels.slots.iter()).filter(|it| it.standing != Standing::Moves);
    let is_old = |path: &&str| *path != new && staying().all(|it| it.key_name() != *path);
    let paths = run.levels.moving().map(Slot::key_name);
    let paths = BTreeSet::from_iter(paths.filter(|it| it.starts_with('/')).filter(is_old));
    let changed = changes
        .iter()
        .map(|it| (it.destination.real_path(), &it.after));
    let changed = HashMap::<_, _>::from_iter(changed);
    for file in files.filter(|_| !paths.is_empty()) {
        let after = file.canonicalize().ok().and_then(|it| changed.get(&*it));
        let Some(source) = after.map(|&it| it.clone()).or_else(|| read_if_small(file)) else {
            continue;
        };
        let find = |path: &&str| memchr::memmem::find(source.bytes(), path.as_bytes());
        if let Some(at) = paths.iter().find_map(find) {
            let warning = Diagnostic::new("this still names the path of the old private key");
            let help = "if it installs the key or reads the data, give it the new path too";
            warnings.add_at(Location::line(file, source.line(at)), warning.help(help));
        }
    }
}
