//! `eyaml list`: the repository's secrets by name, and which of them share a plaintext.

use std::collections::HashMap;
use std::fmt::Write;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use super::secrets;
use crate::base::console::{Console, count};
use crate::base::diagnostic::Diagnostics;
use crate::base::printable::printable;
use crate::hiera::{SecretRef, Wildcard};
use crate::keys::Keys;
use crate::project::Project;

pub(crate) struct List<'a> {
    /// A part of a key, or a glob for the whole of it.
    pub(crate) pattern: Option<&'a str>,
    pub(crate) only_reused: bool,
    pub(crate) project: &'a Project,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

#[derive(Serialize)]
struct Row {
    file: String,
    line: usize,
    key: Option<String>,
    method: String,
    level: Option<String>,
    /// Values with one plaintext have one number.
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<usize>,
}

pub(crate) struct Listing {
    rows: Vec<Row>,
    only_reused: bool,
    /// Why the list may be too short.
    pub(crate) problems: Diagnostics,
}

impl List<'_> {
    pub(crate) fn run(&self) -> Listing {
        let mut problems = Diagnostics::from_iter(secrets::unread(self.project));
        let all = self.project.secrets();
        let groups = match self.only_reused {
            true => self.groups(all, &mut problems),
            false => HashMap::new(),
        };
        let glob = self.pattern.map(Wildcard::glob);
        let is_wanted = |row: &Row| {
            let key = row.key.as_deref().unwrap_or_default();
            let is_named = self.pattern.is_none_or(|part| key.contains(part))
                || glob.as_ref().is_some_and(|it| it.matches(key, true));
            is_named && row.group.is_some() == self.only_reused
        };
        let rows = all.iter().map(|it| self.row(it, groups.get(it).copied()));
        let mut rows = Vec::from_iter(rows.filter(is_wanted));
        rows.sort_by_key(|row| row.group);
        Listing {
            rows,
            only_reused: self.only_reused,
            problems,
        }
    }

    fn row(&self, secret: &SecretRef, group: Option<usize>) -> Row {
        let data = self.project.data_file(&secret.file);
        let readers = data.into_iter().flat_map(|it| self.project.readers(it));
        let level = readers.min_by_key(|level| !level.decrypts());
        Row {
            file: secret.file.name().into(),
            line: secret.line(),
            key: secret.key().map(ToString::to_string),
            method: secret.secret().token.method.to_string(),
            level: level.map(|level| level.name.clone()),
            group,
        }
    }

    fn groups<'s>(
        &self,
        all: &'s [SecretRef],
        problems: &mut Diagnostics,
    ) -> HashMap<&'s SecretRef, usize> {
        let opened = secrets::open(all, self.keys, self.console);
        let mut by_text = IndexMap::<&[u8], Vec<&SecretRef>>::new();
        for (secret, text) in all.iter().zip(&opened) {
            match text {
                Ok(text) => {
                    // Puppet drops a last line ending, as `echo` leaves.
                    let text = text.expose();
                    let text = text.strip_suffix(b"\n").unwrap_or(text);
                    let text = text.strip_suffix(b"\r").unwrap_or(text);
                    by_text.entry(text).or_default().push(secret);
                }
                Err(error) => problems.add_at(secrets::location(secret), error.clone()),
            }
        }
        let shared = by_text.into_values().filter(|same| same.len() > 1);
        let numbered = |(group, same): (usize, Vec<_>)| same.into_iter().map(move |it| (it, group));
        (1..).zip(shared).flat_map(numbered).collect()
    }
}

impl Listing {
    pub(crate) fn json(&self) -> serde_json::Value {
        json!({"schema_version": 1, "secrets": self.rows, "complete": self.problems.is_empty()})
    }

    /// A line for each secret, in columns.
    pub(crate) fn text(&self) -> String {
        const WIDEST: usize = 60;
        let cells = Vec::from_iter(self.rows.iter().map(|row| {
            let place = printable(&format!("{}:{}", row.file, row.line));
            (place, printable(row.key.as_deref().unwrap_or("-")), row)
        }));
        let width = |text: &String| text.chars().count().min(WIDEST);
        let places = cells.iter().map(|it| width(&it.0)).max().unwrap_or(0);
        let keys = cells.iter().map(|it| width(&it.1)).max().unwrap_or(0);
        let methods = self.rows.iter().map(|row| width(&row.method));
        let methods = methods.max().unwrap_or(0);
        let mut text = String::new();
        for (place, key, row) in cells {
            if let Some(group) = row.group {
                let _ = write!(text, "{group:<3} ");
            }
            let level = printable(row.level.as_deref().unwrap_or("(no level reads it)"));
            let method = printable(&row.method);
            let _ = writeln!(
                text,
                "{place:places$}  {key:keys$}  {method:methods$}  {level}"
            );
        }
        text
    }

    /// For stderr, so that the list can go through `grep` and `wc`.
    pub(crate) fn closing_line(&self) -> String {
        let secrets = count(self.rows.len(), "secret");
        let mut line = match self.only_reused {
            true => {
                let groups = self.rows.chunk_by(|a, b| a.group == b.group).count();
                format!(
                    "{secrets} with a shared value, in {}",
                    count(groups, "group")
                )
            }
            false => {
                let files = self.rows.chunk_by(|a, b| a.file == b.file).count();
                format!("{secrets} in {}", count(files, "file"))
            }
        };
        if !self.problems.is_empty() {
            line += "; there may be more, in what could not be read";
        }
        line
    }
}
