//! Reads that end: no file, pipe or device can hang them or fill the memory.

use std::fs::{File, FileType};
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use zeroize::Zeroizing;

use super::Error;
use crate::base::limits;
use crate::base::secret::Plaintext;
use crate::base::source::Source;

/// Reads a regular file.
pub(crate) fn read(path: &Path) -> Result<Source, Error> {
    let failed = Error::io("read", path);
    // Merely opening a device can have effects, so look first.
    let metadata = path.metadata().map_err(&failed)?;
    if !metadata.is_file() {
        return Err(not_a_file(path, metadata.file_type()));
    }
    check_size(path, metadata.len(), limits::FILE_BYTES)?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    let mut file = open(path)?.take(limits::FILE_BYTES + 1);
    file.read_to_end(&mut bytes).map_err(&failed)?;
    check_size(path, bytes.len() as u64, limits::FILE_BYTES)?;
    Ok(Source::new(path, bytes))
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<Source>, Error> {
    match read(path) {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}

/// Reads a path that the user named, which may be a pipe such as `<(command)`.
pub(crate) fn read_named(path: &Path, limit: u64) -> Result<Plaintext, Error> {
    /// How long a named pipe's writer may take to turn up.
    const PATIENCE: (u32, Duration) = (20, Duration::from_millis(50));
    let file = open(path)?;
    let metadata = file.metadata().map_err(Error::io("read", path))?;
    if metadata.is_dir() {
        return Err(not_a_file(path, metadata.file_type()));
    }
    check_size(path, metadata.len(), limit)?;
    rustix::fs::fcntl_setfl(&file, OFlags::empty()).map_err(Error::io("read", path))?;
    for _ in 0..PATIENCE.0 {
        let bytes = read_all(&file, path, limit)?;
        if !metadata.file_type().is_fifo() || !bytes.expose().is_empty() {
            return Ok(bytes);
        }
        std::thread::sleep(PATIENCE.1);
    }
    Err(Error::NotAFile {
        path: path.into(),
        what: "a pipe that nothing writes to",
    })
}

/// Reads a stream that may hold a secret. `name` is for messages.
pub(crate) fn read_all(mut input: impl Read, name: &Path, limit: u64) -> Result<Plaintext, Error> {
    let mut all = Plaintext::default();
    let mut buffer = Zeroizing::new([0; 16 * 1024]);
    loop {
        match input.read(&mut *buffer) {
            Ok(0) => return Ok(all),
            Ok(count) => {
                check_size(name, (all.expose().len() + count) as u64, limit)?;
                all.push(&buffer[..count]);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::io("read", name)(error)),
        }
    }
}

/// Opening a pipe would otherwise wait for a writer.
fn open(path: &Path) -> Result<File, Error> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    let opened = rustix::fs::open(path, flags, Mode::empty());
    opened.map(File::from).map_err(Error::io("read", path))
}

fn check_size(path: &Path, size: u64, limit: u64) -> Result<(), Error> {
    if size > limit {
        let path = path.into();
        return Err(Error::TooLarge { path, limit });
    }
    Ok(())
}

pub(super) fn not_a_file(path: &Path, kind: FileType) -> Error {
    let what = if kind.is_dir() {
        "a folder"
    } else if kind.is_fifo() {
        "a pipe"
    } else {
        "a device or socket"
    };
    let path = path.into();
    Error::NotAFile { path, what }
}
