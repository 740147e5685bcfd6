//! The private folder that holds the editor's buffer, and goes on every exit.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::fs::own_name::OwnName;
use super::{fs, platform};

const PREFIX: &str = "eyaml_edit";
const FOLDER: OwnName = OwnName {
    prefix: PREFIX,
    suffix: "",
};

/// Editors keep swap and backup files beside the buffer, so those go with the folder.
pub(crate) struct Scratch {
    folder: TempDir,
    buffer: PathBuf,
    /// Tells a later run that this folder is still in use.
    _lock: File,
    sweeper: Child,
}

impl Scratch {
    /// `name` is the data file's, for the editor's title bar.
    pub(crate) fn new(name: &Path) -> io::Result<Self> {
        let parents = platform::scratch_folders();
        parents.iter().for_each(|parent| remove_abandoned(parent));
        let own_name = FOLDER.random();
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(&own_name)
            .rand_bytes(0)
            .permissions(Permissions::from_mode(0o700));
        let mut attempts = parents.iter().map(|parent| builder.tempdir_in(parent));
        let folder = attempts
            .find_map(Result::ok)
            .ok_or(io::Error::other("no temporary folder is writable"))?;
        let lock = File::open(folder.path())?;
        let _ = lock.lock_shared();

        let stem = name.file_stem().unwrap_or_default().to_string_lossy();
        let tame = stem
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c));
        let buffer = folder.path().join(format!(
            "{PREFIX}-{}.yaml",
            String::from_iter(tame.take(64))
        ));
        let sweeper = start_sweeper(folder.path())?;
        Ok(Self {
            folder,
            buffer,
            _lock: lock,
            sweeper,
        })
    }

    pub(crate) fn buffer(&self) -> &Path {
        &self.buffer
    }

    pub(crate) fn fill(&self, text: &[u8]) -> io::Result<()> {
        File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&self.buffer)?
            .write_all(text)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        overwrite_files(self.folder.path());
        // Waiting closes the pipe, so the sweeper removes the folder.
        let _ = self.sweeper.wait();
    }
}

/// No handler runs on SIGKILL. This process outlives us, and acts when our end of its pipe closes.
fn start_sweeper(folder: &Path) -> io::Result<Child> {
    Command::new(super::process::SHELL)
        .args([
            "-c",
            "trap '' HUP INT QUIT TERM; read _; rm -rf -- \"$SWEEP\"",
        ])
        .env_clear()
        .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
        .env("SWEEP", folder)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// For a folder on a disk, where removing a file leaves its bytes.
fn overwrite_files(folder: &Path) {
    for path in fs::walk(folder).files {
        let _ = File::options().write(true).open(path).and_then(|mut file| {
            let metadata = file.metadata()?;
            // A file with another name is one that the user chose to keep.
            let length = if metadata.nlink() == 1 {
                metadata.len()
            } else {
                0
            };
            io::copy(&mut io::Read::take(io::repeat(0), length), &mut file)?;
            file.sync_data()
        });
    }
}

/// Removes what a power cut, or a kill of both us and the sweeper, left behind.
fn remove_abandoned(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let is_ours = FOLDER.matches(&entry.file_name())
            && entry
                .metadata()
                .is_ok_and(|found| found.is_dir() && fs::access::is_own(&found));
        // A folder is locked before anything is written in it.
        let is_abandoned = |path: &Path| {
            path.read_dir()
                .is_ok_and(|mut entries| entries.next().is_some())
                && File::open(path).is_ok_and(|folder| folder.try_lock().is_ok())
        };
        if is_ours && is_abandoned(&entry.path()) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
