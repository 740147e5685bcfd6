//! Core dumps, the terminal's width and folders in memory, on Linux and on macOS.

use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, setrlimit};

pub(crate) const IS_MACOS: bool = cfg!(target_os = "macos");

/// Keeps keys and plaintext out of core dumps, ours and those of the programs that we start.
pub(crate) fn forbid_core_dumps() {
    let none = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    // Lowering a limit can't fail.
    let _ = setrlimit(Resource::Core, none);
    // Linux ignores the limit when dumps are piped to a collector.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}

/// None if stdout is not a terminal, or is one that does not know its size.
pub(crate) fn stdout_columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    Some(usize::from(size.ws_col)).filter(|&columns| columns > 0)
}

/// Folders for short-lived plaintext, best first: those in memory, then the usual one.
pub(crate) fn scratch_folders() -> Vec<PathBuf> {
    let usual = std::env::temp_dir();
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let candidates = [Some(usual.clone()), runtime, Some("/dev/shm".into())];
    let in_memory = candidates
        .into_iter()
        .flatten()
        .filter(|folder| is_in_memory(folder));
    in_memory.chain([usual]).collect()
}

#[cfg(target_os = "linux")]
fn is_in_memory(folder: &Path) -> bool {
    const TMPFS: rustix::fs::FsWord = 0x0102_1994;
    rustix::fs::statfs(folder).is_ok_and(|system| system.f_type == TMPFS)
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}
