//! Reads any number of objects through one `git cat-file`.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use super::{Error, Repo};
use crate::source::Source;
use crate::{fs, limits};

/// The full name of a commit, tree or blob.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId(Box<str>);

impl ObjectId {
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let is_id = matches!(text.len(), 40 | 64) && text.iter().all(u8::is_ascii_hexdigit);
        Some(Self(str::from_utf8(text).ok().filter(|_| is_id)?.into()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub(crate) struct Objects {
    child: Child,
    answers: BufReader<ChildStdout>,
}

enum Answer {
    Content(Vec<u8>),
    Missing,
    TooLarge,
}

impl Repo {
    pub(in crate::history) fn objects(&self) -> Result<Objects, Error> {
        let mut child = super::command(&self.root)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(Error::Unavailable)?;
        let answers = child.stdout.take().map(BufReader::new);
        let answers = answers.ok_or(Error::Unavailable(io::ErrorKind::BrokenPipe.into()))?;
        Ok(Objects { child, answers })
    }
}

impl Objects {
    /// An object's content, as the file at `path`.
    pub(crate) fn read(&mut self, id: &ObjectId, path: &Path) -> Result<Source, Error> {
        let path = path.to_owned();
        match self.ask(id) {
            Ok(Answer::Content(bytes)) => Ok(Source::new(path, bytes)),
            Ok(Answer::Missing) => Err(Error::Missing { path }),
            Ok(Answer::TooLarge) => {
                let limit = limits::FILE_BYTES;
                Err(fs::Error::TooLarge { path, limit }.into())
            }
            Err(_) => Err(Error::Failed {
                command: "cat-file".into(),
                message: format!(
                    "it stopped at {}\nhelp: check the clone with `git fsck`",
                    path.display()
                ),
            }),
        }
    }

    fn ask(&mut self, id: &ObjectId) -> io::Result<Answer> {
        let questions = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let size: u64 = match header.trim_end().rsplit(' ').next() {
            Some("missing") => return Ok(Answer::Missing),
            size => size
                .and_then(|size| size.parse().ok())
                .ok_or(io::ErrorKind::InvalidData)?,
        };
        // A newline follows the content.
        if size > limits::FILE_BYTES {
            let mut content = self.answers.by_ref().take(size.saturating_add(1));
            io::copy(&mut content, &mut io::sink())?;
            return Ok(Answer::TooLarge);
        }
        let mut content = vec![0; size as usize + 1];
        self.answers.read_exact(&mut content)?;
        content.pop();
        Ok(Answer::Content(content))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // It only reads, so there is nothing to let it finish.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
