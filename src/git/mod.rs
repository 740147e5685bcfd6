//! The only place that starts `git`.
//!
//! A repository's own config can name programs: a file monitor, filters, a pager, hooks, a way
//! to fetch what a partial clone lacks. So we use only plumbing that converts no content, read
//! the work tree ourselves, and turn the rest off in [`command`].

mod error;
mod files;
mod filters;
mod log;
mod objects;
mod pathspec;
mod revisions;
mod tracking;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub(crate) use error::Error;
pub(crate) use files::{Entry, FileKind, Files, Snapshot};
pub(crate) use filters::{is_filtered, is_filtered_file};
pub(crate) use log::{Commit, Version};
pub(crate) use objects::{ObjectId, Objects};
pub(crate) use pathspec::Pathspecs;
pub(crate) use revisions::Branch;
pub(crate) use tracking::would_track;

use crate::base::limits;
use crate::sys::{bytes, fs};

/// A clone, with or without a work tree.
#[derive(Clone, Debug)]
pub(crate) struct Repo {
    /// The top of the work tree, or else git's own folder.
    root: PathBuf,
    has_work_tree: bool,
    /// How to start git in a folder.
    command: fn(&Path) -> Command,
}

impl Repo {
    /// The repository round a folder.
    pub(crate) fn discover(folder: &Path) -> Result<Self, Error> {
        Self::find(folder, command)
    }

    /// The repository whose work tree starts at exactly this folder, such as a submodule.
    pub(crate) fn at_top(top: &Path) -> Result<Self, Error> {
        match Self::find(top, command_outside_hook)? {
            repo if repo.root == top => Ok(repo),
            _ => Err(Error::NotARepository),
        }
    }

    fn find(folder: &Path, command: fn(&Path) -> Command) -> Result<Self, Error> {
        let ask = |folder: &Path, question| {
            let answer = run(command(folder), &["rev-parse", question], b"")?;
            Ok(bytes::path(without_newline(&answer)))
        };
        let own_folder = match ask(folder, "--absolute-git-dir") {
            Err(Error::Failed { message, .. }) if message.contains("not a git repository") => {
                return Err(Error::NotARepository);
            }
            other => other?,
        };
        let top = ask(folder, "--show-toplevel")
            .ok()
            .filter(|top| top.is_absolute());
        let leads_back = |top: &Path| {
            own_folder == top.join(".git")
                || ask(top, "--absolute-git-dir").is_ok_and(|found| found == own_folder)
        };
        match top {
            Some(top) if !leads_back(&top) => Err(Error::ForeignWorkTree(top)),
            top => Ok(Self {
                has_work_tree: top.is_some(),
                root: top.unwrap_or(own_folder),
                command,
            }),
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A file among git's own, such as `info/attributes`. All work trees of a clone share it.
    pub(crate) fn own_file(&self, name: &str) -> Result<PathBuf, Error> {
        let folder = self.run(&["rev-parse", "--git-common-dir"])?;
        Ok(self
            .root
            .join(bytes::path(without_newline(&folder)))
            .join(name))
    }

    pub(crate) fn setting(&self, name: &str) -> Option<String> {
        let value = self.run(&["config", "--get", name]).ok()?;
        Some(String::from_utf8_lossy(without_newline(&value)).into())
    }

    pub(crate) fn set(&self, name: &str, value: &str) -> Result<(), Error> {
        self.run(&["config", "--local", "--replace-all", name, value])
            .map(drop)
    }

    /// Git's own merge of three files, and whether it is free of conflicts.
    pub(crate) fn merge_file(
        &self,
        options: &[&str],
        files: [&Path; 3],
    ) -> Result<(Vec<u8>, bool), Error> {
        let mut git = command(Path::new("."));
        git.args(["merge-file", "--stdout"])
            .args(options)
            .arg("--")
            .args(files);
        let output = attempt(git, &[], b"")?;
        match output.status.code() {
            Some(conflicts @ 0..128) => Ok((output.stdout, conflicts == 0)),
            _ => Err(failure("merge-file", &output)),
        }
    }

    /// As [`Self::feed`], for a command that fails where a partial clone lacks a tree.
    fn walk_trees(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        let names = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        let is_partial = || self.run(&["config", "--get-regexp", names]).is_ok();
        match self.feed(arguments, input) {
            Err(Error::Failed { .. }) if is_partial() => Err(Error::MissingTrees),
            other => other,
        }
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        self.feed(arguments, b"")
    }

    fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        run((self.command)(&self.root), arguments, input)
    }
}

/// `git`, with everything off that would run another program, reach a network or hide a commit.
fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder)
        .args(["--no-pager", "--no-replace-objects", "--no-optional-locks"])
        .args(["-c", "core.fsmonitor=", "-c"])
        .arg(format!("core.hooksPath={}", fs::NULL_DEVICE))
        .env("GIT_NO_LAZY_FETCH", "1")
        // For a git too old to know the line above. Unlike protocol.allow, no config overrides it.
        .env("GIT_ALLOW_PROTOCOL", "")
        .env("GIT_GRAFT_FILE", "")
        .env("LC_ALL", "C");
    git
}

/// A hook's environment describes the hook's repository, which may be another one.
fn command_outside_hook(folder: &Path) -> Command {
    let mut git = command(folder);
    for variable in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
    ] {
        git.env_remove(variable);
    }
    git
}

/// The output of a command that must succeed.
fn run(git: Command, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
    let output = attempt(git, arguments, input)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(failure(arguments.first().unwrap_or(&""), &output))
}

fn failure(command: &str, output: &Output) -> Error {
    let log = String::from_utf8_lossy(&output.stderr);
    let fatal = log.lines().find_map(|line| line.strip_prefix("fatal: "));
    let message = fatal.or(log.lines().next()).unwrap_or("it gave no reason");
    let mut hints = log
        .lines()
        .filter_map(|line| line.split_once("--add safe.directory "));
    if let Some((_, folder)) = hints.next() {
        let unquoted = shlex::split(folder).and_then(|mut words| words.pop());
        return Error::NotOwned(unquoted.unwrap_or(folder.into()));
    }
    Error::Failed {
        command: command.into(),
        message: message.into(),
    }
}

/// Runs a command whose exit code is an answer.
fn attempt(mut git: Command, arguments: &[&str], input: &[u8]) -> Result<Output, Error> {
    let piped = git
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.args(arguments).spawn().map_err(Error::Unavailable)?;
    let (stdin, listing, log) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let most = limits::GIT_LISTING_BYTES;
    // Each pipe closes when its reader has had enough, and that ends git.
    let read = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        scope.spawn(|| log.map(|log| log.take(most).read_to_end(&mut stderr)));
        listing.map(|listing| listing.take(most).read_to_end(&mut stdout))
    });
    let status = read
        .transpose()
        .and(child.wait())
        .map_err(Error::Unavailable)?;
    if stdout.len() as u64 == most {
        return Err(Error::ListingTooLong);
    }
    Ok(Output {
        status,
        stdout,
        stderr,
    })
}

fn without_newline(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}

/// The records of output made with `-z`.
fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|&byte| byte == 0)
        .filter(|record| !record.is_empty())
}

/// The ids in output that has one on each line.
fn ids(output: &[u8]) -> impl Iterator<Item = ObjectId> {
    output
        .split(|&byte| byte == b'\n')
        .filter_map(ObjectId::parse)
}

/// Input for a command that takes `--stdin`.
fn lines(items: impl IntoIterator<Item = impl std::fmt::Display>) -> Vec<u8> {
    String::from_iter(items.into_iter().map(|item| format!("{item}\n"))).into()
}
