//! What a scan found. Every name in it is masked already.

use std::fmt::Write;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use super::search::Search;
use crate::base::console::count;
use crate::base::diagnostic::Diagnostics;
use crate::base::printable::printable;
use crate::hiera::SecretRef;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(super) struct SecretName {
    file: String,
    key: Option<String>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub(super) struct Hit {
    pub(super) path: String,
    pub(super) line: u64,
    #[serde(flatten)]
    pub(super) secret: SecretName,
    pub(super) resource: Option<String>,
    pub(super) parameter: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Skipped {
    #[serde(flatten)]
    secret: SecretName,
    reason: String,
    #[serde(skip)]
    is_short: bool,
}

#[derive(Default)]
pub(crate) struct Report {
    pub(super) hits: Vec<Hit>,
    pub(super) skipped: Vec<Skipped>,
    /// How many secrets were sought, and how many files were searched in full.
    pub(super) sought: usize,
    pub(super) files: usize,
    pub(super) unread_paths: usize,
    pub(super) has_unread_data: bool,
    pub(super) has_left_out_git: bool,
    pub(super) has_withheld: bool,
    /// Why there may be more hits.
    pub(crate) problems: Diagnostics,
}

impl SecretName {
    pub(super) fn of(secret: &SecretRef, search: &Search) -> Self {
        Self {
            file: search.mask(secret.file.name().as_bytes()),
            key: secret
                .key()
                .map(|key| search.mask(key.to_string().as_bytes())),
        }
    }
}

impl std::fmt::Display for SecretName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let key = self.key.as_deref().unwrap_or("a value");
        write!(f, "{} in {}", printable(key), printable(&self.file))
    }
}

impl Skipped {
    pub(super) fn too_short(secret: SecretName) -> Self {
        Self {
            secret,
            reason: "it is too short to search for".into(),
            is_short: true,
        }
    }

    pub(super) fn unopened(secret: SecretName, cause: &str) -> Self {
        Self {
            secret,
            reason: format!("it could not be opened: {cause}"),
            is_short: false,
        }
    }
}

impl Report {
    pub(crate) fn has_hits(&self) -> bool {
        !self.hits.is_empty()
    }

    /// Changes the name of each resource, whose title may hold a password that is in clear.
    pub(crate) fn redact(&mut self, redacted: impl Fn(&str) -> String) {
        for name in self.hits.iter_mut().filter_map(|hit| hit.resource.as_mut()) {
            *name = redacted(name);
        }
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        json!({
            "schema_version": 1,
            "hits": self.hits,
            "skipped": self.skipped,
            "complete": self.problems.is_empty(),
        })
    }

    pub(crate) fn text(&self) -> String {
        const SHORT_NAMED: usize = 10;
        let mut text = String::new();
        for of_path in self.hits.chunk_by(|a, b| a.path == b.path) {
            write_hits(&mut text, of_path);
        }
        let short = self.skipped.iter().filter(|it| it.is_short);
        // The closing line counts them all.
        for skipped in short.take(SHORT_NAMED) {
            let _ = writeln!(text, "Too short to search for: {}", skipped.secret);
        }
        text + &self.closing_line() + "\n"
    }

    fn closing_line(&self) -> String {
        let (sought, files) = (count(self.sought, "secret"), count(self.files, "file"));
        let found =
            std::collections::HashSet::<_>::from_iter(self.hits.iter().map(|it| &it.secret));
        let mut line = match self.hits.chunk_by(|a, b| a.path == b.path).count() {
            0 => format!("Found none of {sought} in {files}"),
            paths => format!(
                "Found {} of {sought} in {}",
                found.len(),
                count(paths, "file")
            ),
        };
        let short = self.skipped.iter().filter(|it| it.is_short).count();
        let unopened = self.skipped.len() - short;
        for (number, noun, fate) in [
            (unopened, "secret", "could not be opened"),
            (self.unread_paths, "path", "could not be searched"),
            (short, "secret", "skipped as too short"),
        ] {
            if number > 0 {
                line += &format!("; {} {fate}", count(number, noun));
            }
        }
        if self.has_unread_data {
            line += "; some of the repository's data could not be read";
        }
        if self.has_withheld {
            line += "; titles that could hold an unopened secret are withheld";
        }
        if self.has_left_out_git {
            line += "; .git was left out";
        }
        line
    }
}

/// A log may repeat one secret on every run, so the text gives only its first few lines.
fn write_hits(text: &mut String, hits: &[Hit]) {
    const SHOWN: usize = 3;
    let mut groups = IndexMap::<_, Vec<&Hit>>::new();
    for hit in hits {
        let group = (&hit.secret, &hit.resource, &hit.parameter);
        groups.entry(group).or_default().push(hit);
    }
    for ((secret, resource, parameter), hits) in groups {
        for (shown, hit) in (1..).zip(hits.iter().take(SHOWN)) {
            let _ = write!(text, "{}:{}: {secret}", printable(&hit.path), hit.line);
            if let Some(resource) = resource {
                let _ = write!(text, ", at {}", printable(resource));
            }
            if let Some(parameter) = parameter {
                let _ = write!(text, " {}", printable(parameter));
            }
            if shown == SHOWN && hits.len() > SHOWN {
                let _ = write!(text, ", and on {}", count(hits.len() - SHOWN, "more line"));
            }
            text.push('\n');
        }
    }
}
