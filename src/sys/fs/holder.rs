//! Tells another eyaml run's lock on a folder from a script's, as in `flock REPO eyaml set ...`.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

/// Whether only other programs hold a lock on this open folder. False when unsure.
pub(super) fn is_foreign(folder: &File) -> bool {
    let Ok(metadata) = folder.metadata() else {
        return false;
    };
    let before = holders(metadata.ino());
    if before.is_empty() {
        return is_inherited(folder, &metadata);
    }
    // An eyaml run that has just ended looks foreign too, but its lock has gone with it.
    before.iter().all(|&pid| is_another_program(pid)) && holders(metadata.ino()) == before
}

/// Linux lists each lock: `1: FLOCK ADVISORY WRITE 4242 fe:00:1001 0 EOF`.
fn holders(inode: u64) -> Vec<i32> {
    let (locks, ending) = (fs::read_to_string("/proc/locks"), format!(":{inode}"));
    let holder = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [_, "FLOCK", _, _, pid, file, ..] if file.ends_with(&ending) => pid.parse().ok(),
        _ => None,
    };
    locks
        .unwrap_or_default()
        .lines()
        .filter_map(holder)
        .collect()
}

/// A lock outlives `flock 9`, so a process that is gone counts.
fn is_another_program(pid: i32) -> bool {
    match fs::read(format!("/proc/{pid}/comm")) {
        Ok(name) => {
            !name.starts_with(b"eyaml") && fs::read("/proc/self/comm").is_ok_and(|own| own != name)
        }
        Err(_) => {
            Pid::from_raw(pid.max(0)).is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
        }
    }
}

/// `flock` leaves its descriptor open in the command that it runs.
fn is_inherited(folder: &File, metadata: &fs::Metadata) -> bool {
    let own = folder.as_raw_fd().to_string();
    let descriptors = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    descriptors
        .filter(|entry| entry.file_name() != *own)
        .filter_map(|entry| entry.path().metadata().ok())
        .any(|open| open.is_dir() && (open.dev(), open.ino()) == (metadata.dev(), metadata.ino()))
}
