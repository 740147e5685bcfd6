//! Reads any number of objects through one `git cat-file`.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use openssl::sha::{Sha1, Sha256};

use super::{Entry, Error, Repo, lines};
use crate::base::limits;
use crate::base::source::Source;
use crate::sys::fs;

/// The full name of a commit, tree or blob.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId(Box<str>);

impl ObjectId {
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let is_id = matches!(text.len(), 40 | 64) && text.iter().all(u8::is_ascii_hexdigit);
        Some(Self(str::from_utf8(text).ok().filter(|_| is_id)?.into()))
    }

    /// The id that git would give some content, by the hash that made this one.
    pub(crate) fn of_blob(&self, size: u64, content: impl Read) -> io::Result<Self> {
        let header = format!("blob {size}\0");
        let content = header.as_bytes().chain(content);
        // Unlike `Hasher`, these two work under any openssl.cnf.
        let digest = if self.0.len() == 40 {
            let mut hasher = Sha1::new();
            feed(content, |bytes| hasher.update(bytes))?;
            hasher.finish().to_vec()
        } else {
            let mut hasher = Sha256::new();
            feed(content, |bytes| hasher.update(bytes))?;
            hasher.finish().to_vec()
        };
        Ok(Self(digest.iter().map(|it| format!("{it:02x}")).collect()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

fn feed(content: impl Read, mut update: impl FnMut(&[u8])) -> io::Result<()> {
    let mut content = BufReader::new(content);
    while let bytes @ [_, ..] = content.fill_buf()? {
        update(bytes);
        let length = bytes.len();
        content.consume(length);
    }
    Ok(())
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub(crate) struct Objects {
    child: Child,
    answers: BufReader<ChildStdout>,
    root: PathBuf,
}

enum Answer {
    Content(Vec<u8>),
    Missing,
    TooLarge,
}

impl Repo {
    /// The size of each of some objects that the clone has.
    pub(crate) fn sizes<'a>(
        &self,
        ids: impl Iterator<Item = &'a ObjectId>,
    ) -> Result<HashMap<ObjectId, u64>, Error> {
        let format = "--batch-check=%(objectname) %(objectsize)";
        let listing = self.feed(&["cat-file", "--buffer", format], &lines(ids))?;
        let size = |line: &str| {
            let (id, size) = line.split_once(' ')?;
            Some((ObjectId::parse(id.as_bytes())?, size.parse().ok()?))
        };
        Ok(String::from_utf8_lossy(&listing)
            .lines()
            .filter_map(size)
            .collect())
    }

    pub(crate) fn objects(&self) -> Result<Objects, Error> {
        let mut child = (self.command)(&self.root)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(Error::Unavailable)?;
        let answers = child.stdout.take().map(BufReader::new);
        let answers = answers.ok_or(Error::Unavailable(io::ErrorKind::BrokenPipe.into()))?;
        let root = self.root.clone();
        Ok(Objects {
            child,
            answers,
            root,
        })
    }
}

impl Objects {
    /// An object's content, as the file at `path`.
    pub(crate) fn read(&mut self, id: &ObjectId, path: &Path) -> Result<Source, Error> {
        let path = path.to_owned();
        match self.ask(id) {
            Ok(Answer::Content(bytes)) => Ok(Source::new(path, bytes)),
            Ok(Answer::Missing) => Err(Error::Missing { path }),
            Ok(Answer::TooLarge) => Err(Error::TooLarge { path }),
            Err(_) => Err(Error::Corrupt { path }),
        }
    }

    /// A regular file of a snapshot, under its path from the root.
    pub(crate) fn read_entry(&mut self, entry: &Entry, path: &Path) -> Result<Source, Error> {
        if !entry.is_on_disk {
            return self.read(&entry.id, path);
        }
        self.read_on_disk(path)
    }

    /// A file of the work tree, under its path from the root.
    pub(crate) fn read_on_disk(&self, path: &Path) -> Result<Source, Error> {
        match fs::read(&self.root.join(path)) {
            Ok(source) => Ok(Source::new(path, source.encode().into_owned())),
            Err(fs::Error::TooLarge { .. }) => Err(Error::TooLarge { path: path.into() }),
            Err(error) => Err(Error::Unreadable(Box::new(error.into()))),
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
        // Git serves whatever lies under an object's name, and never checks it.
        if id.of_blob(size, &content[..])? != *id {
            return Err(io::ErrorKind::InvalidData.into());
        }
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
