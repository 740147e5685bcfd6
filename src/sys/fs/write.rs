//! Replaces a file in one step, synced, keeping its mode, owner, attributes and symlinks.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use tempfile::NamedTempFile;

use super::own_name::OwnName;
use super::read::not_a_file;
use super::{Error, Lock};

const PREPARED: OwnName = OwnName {
    prefix: ".eyaml-",
    suffix: ".tmp",
};

/// Who may read what is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Whoever could read the old file; for a new one, whoever the umask allows.
    Kept,
    /// The owner alone, from the first byte.
    Private,
}

/// A file that we have checked we can replace faithfully, or a place for a new one.
#[derive(Debug)]
pub(crate) struct Destination {
    /// As the user named it.
    named: PathBuf,
    /// Absolute, with symlinks resolved.
    real: PathBuf,
    old: Option<Metadata>,
}

impl Destination {
    pub(crate) fn new(path: &Path) -> Result<Self, Error> {
        let failed = Error::io("write", path);
        let real = super::resolve(path)?;
        let old = match real.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other.map_err(&failed)?),
        };
        let named = path.to_owned();
        let destination = Self { named, real, old };
        if let Some(old) = &destination.old {
            if !old.is_file() {
                return Err(not_a_file(path, old.file_type()));
            }
            if old.nlink() > 1 {
                let (path, count) = (path.into(), old.nlink());
                return Err(Error::HardLinked { path, count });
            }
            let me = rustix::process::geteuid();
            if !me.is_root() && me.as_raw() != old.uid() {
                return Err(Error::Owner { path: path.into() });
            }
            // A rename would get past a read-only mode.
            rustix::fs::access(&destination.real, Access::WRITE_OK)
                .map_err(Error::io("write", path))?;
        }
        let folder = destination.folder();
        rustix::fs::access(folder, Access::WRITE_OK).map_err(Error::io("write in", folder))?;
        Ok(destination)
    }

    pub(crate) fn real_path(&self) -> &Path {
        &self.real
    }

    pub(crate) fn folder(&self) -> &Path {
        self.real.parent().unwrap_or(&self.real)
    }

    /// Replaces the file if it still holds `expected`; None expects no file.
    pub(crate) fn replace(&self, expected: Option<&[u8]>, bytes: &[u8]) -> Result<(), Error> {
        // Of two runs that replace one file, the second must see the first one's work.
        let lock = Lock::acquire(&[self.folder().into()], || {})?;
        self.replace_under(&lock, expected, bytes)
    }

    /// As [`Self::replace`], for a caller that has locked the folder.
    pub(crate) fn replace_under(
        &self,
        _lock: &Lock,
        expected: Option<&[u8]>,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let staged = self.prepare(bytes, Mode::Kept)?;
        let current = super::read_if_present(&self.real)?;
        if current.as_ref().map(|source| source.encode()).as_deref() != expected {
            let path = self.named.clone();
            return Err(Error::Changed { path });
        }
        self.commit(staged)
    }

    /// Writes and syncs the next content beside the file. It is removed unless committed.
    pub(crate) fn prepare(&self, bytes: &[u8], mode: Mode) -> Result<NamedTempFile, Error> {
        let staged = tempfile::Builder::new()
            .prefix(&PREPARED.random())
            .rand_bytes(0)
            .make_in(self.folder(), |path| self.create(path, mode))
            .map_err(Error::io("write", &self.named))?;
        // Tells `remove_prepared` in another run that this one is alive.
        let _ = staged.as_file().try_lock();
        self.fill(staged.as_file(), bytes, mode)?;
        Ok(staged)
    }

    /// Writes a file that must not exist yet. It takes no lock, so the caller may hold one.
    pub(crate) fn write_new(&self, bytes: &[u8]) -> Result<(), Error> {
        self.commit_new(self.prepare(bytes, Mode::Kept)?)
    }

    /// Fails if the file has come to exist meanwhile.
    pub(crate) fn commit_new(&self, staged: NamedTempFile) -> Result<(), Error> {
        staged
            .persist_noclobber(&self.real)
            .map_err(|failure| Error::io("create", &self.named)(failure.error))?;
        sync_folder(self.folder())
    }

    pub(crate) fn commit(&self, staged: NamedTempFile) -> Result<(), Error> {
        staged
            .persist(&self.real)
            .map_err(|failure| Error::io("replace", &self.named)(failure.error))?;
        sync_folder(self.folder())
    }

    /// Writes and syncs the file's next content at `staged`, a new name in its folder.
    pub(crate) fn stage(&self, staged: &Path, bytes: &[u8], mode: Mode) -> Result<(), Error> {
        let file = self
            .create(staged, mode)
            .map_err(Error::io("write", &self.named))?;
        self.fill(&file, bytes, mode)
    }

    fn create(&self, path: &Path, mode: Mode) -> io::Result<File> {
        let is_public = mode == Mode::Kept && self.old.is_none();
        File::options()
            .write(true)
            .create_new(true)
            .mode(if is_public { 0o666 } else { 0o600 })
            .open(path)
    }

    fn fill(&self, mut file: &File, bytes: &[u8], mode: Mode) -> Result<(), Error> {
        let failed = Error::io("write", &self.named);
        file.write_all(bytes).map_err(&failed)?;
        if let Some(old) = &self.old {
            let new = file.metadata().map_err(&failed)?;
            // A group that we are not in can't be kept. That is harmless if the mode treats the
            // group like everyone else.
            let group_matters = (old.mode() >> 3) & 0o7 != old.mode() & 0o7;
            if (new.uid(), new.gid()) != (old.uid(), old.gid())
                && std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid())).is_err()
                && (new.uid() != old.uid() || group_matters)
            {
                return Err(Error::Owner {
                    path: self.named.clone(),
                });
            }
            if mode == Mode::Kept {
                copy_attributes(&self.real, file);
                let permissions = Permissions::from_mode(old.mode());
                file.set_permissions(permissions).map_err(&failed)?;
            }
        }
        file.sync_all().map_err(&failed)
    }
}

/// Removes the files that a killed run had prepared in a folder and not committed. Returns
/// those that only look like such files, which it leaves.
pub(crate) fn remove_prepared(folder: &Path) -> Vec<PathBuf> {
    let mut doubtful = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        if !PREPARED.resembles(&name) || !entry.file_type().is_ok_and(|kind| kind.is_file()) {
            continue;
        }
        let is_in_use = || {
            let locked = File::open(&path).map(|file| file.try_lock());
            matches!(locked, Ok(Err(std::fs::TryLockError::WouldBlock)))
        };
        if !PREPARED.matches(&name) {
            doubtful.push(path);
        } else if !is_in_use() {
            let _ = std::fs::remove_file(path);
        }
    }
    doubtful
}

/// Creates the folder that a file is to be in, and names it if it was missing.
pub(crate) fn create_parent(file: &Path) -> Result<Option<&Path>, Error> {
    let missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
    let Some(folder) = file.parent().filter(missing) else {
        return Ok(None);
    };
    std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    Ok(Some(folder))
}

/// Makes the renames in a folder survive a power cut.
pub(crate) fn sync_folder(folder: &Path) -> Result<(), Error> {
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Some network file systems have no such operation.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        other => other.map_err(Error::io("sync", folder)),
    }
}

/// Extended attributes carry access lists and SELinux labels. Not all can be set by everyone.
fn copy_attributes(from: &Path, to: &File) {
    const LONGEST: usize = 64 * 1024;
    // A new file inherits its folder's default access list, which the old one may not have had.
    let _ = rustix::fs::fremovexattr(to, "system.posix_acl_access");
    let mut names = vec![0_u8; LONGEST];
    let length = rustix::fs::listxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length]
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty())
    {
        let mut value = vec![0_u8; LONGEST];
        if let Ok(length) = rustix::fs::getxattr(from, name, &mut value[..]) {
            let _ =
                rustix::fs::fsetxattr(to, name, &value[..length], rustix::fs::XattrFlags::empty());
        }
    }
}
