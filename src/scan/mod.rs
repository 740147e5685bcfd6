//! `eyaml scan`: finds the repository's secrets in catalogs, reports and logs. And `eyaml list`.

pub(crate) mod catalog;
mod limits;
mod list;
mod report;
mod search;
mod secrets;
mod stream;
mod targets;
mod titles;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

pub(crate) use self::list::List;
use self::report::{Hit, Report, SecretName, Skipped};
use self::search::Search;
use self::stream::Searched;
use self::targets::{STDIN, Targets};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::secret::Plaintext;
use crate::hiera::SecretRef;
use crate::keys::Keys;
use crate::project::Project;

/// The progress bar counts in these.
const PROGRESS_BYTES: u64 = 1024;

pub(crate) struct Scan<'a> {
    pub(crate) paths: &'a [PathBuf],
    pub(crate) project: &'a Project,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

/// The search, and for each text that it seeks, the values that have it.
struct Sought {
    search: Search,
    names: Vec<Vec<SecretName>>,
}

impl Scan<'_> {
    pub(crate) fn run(&self) -> Report {
        let secrets = self.project.secrets();
        let opened = secrets::open(secrets, self.keys, self.console);
        let mut by_text = IndexMap::<&Plaintext, Vec<&SecretRef>>::new();
        for (secret, text) in secrets.iter().zip(&opened) {
            if let Ok(text) = text {
                by_text.entry(text).or_default().push(secret);
            }
        }
        let search = Search::new(&Vec::from_iter(by_text.keys().copied()));
        let name = |secret: &&SecretRef| SecretName::of(secret, &search);
        let mut report = Report::default();
        let mut problems = secrets::unread(self.project);
        report.has_unread_data = !problems.is_empty();
        if secrets.is_empty() {
            let root = self.project.root().display();
            let problem = Diagnostic::new(format!("{root} has no encrypted value to look for"));
            problems.push(problem.help("name the control repository with --repo"));
        }
        for (secret, text) in secrets.iter().zip(&opened) {
            match text {
                Ok(text) if Search::can_find(text) => report.sought += 1,
                Ok(_) => report.skipped.push(Skipped::too_short(name(&secret))),
                Err(error) => {
                    let name = name(&secret);
                    report.skipped.push(Skipped::unopened(name, &error.message));
                    problems.push(error.clone().at(secrets::location(secret)));
                }
            }
        }
        let names = by_text.values().map(|same| same.iter().map(name).collect());
        let names = names.collect();
        let sought = Sought { search, names };

        let mut targets = Targets::gather(self.paths);
        let bytes: u64 = targets.files.iter().filter_map(|(_, size)| *size).sum();
        let steps = usize::try_from(bytes / PROGRESS_BYTES).unwrap_or(usize::MAX);
        self.console.start_progress("Searching (KiB)", steps);
        let files = targets.files.par_iter();
        let results: Vec<_> = files
            .map(|(path, size)| self.search(path, *size, &sought))
            .collect();
        self.console.end_progress();
        for (hits, problem) in results {
            report.files += usize::from(problem.is_none());
            report.hits.extend(hits);
            targets.unread.extend(problem);
        }
        if report.has_unread_data || opened.iter().any(Result::is_err) {
            report.has_withheld = titles::withhold(&mut report.hits, self.project);
        }
        report.unread_paths = targets.unread.len();
        report.has_left_out_git = targets.has_left_out_git;
        problems.extend(targets.unread);
        report.problems = Diagnostics::from_iter(problems.into_iter().map(|it| sought.mask(it)));
        report
    }

    /// A file's hits, and why it may have more.
    fn search(
        &self,
        path: &Path,
        size: Option<u64>,
        sought: &Sought,
    ) -> (IndexSet<Hit>, Option<Diagnostic>) {
        let on_read = |bytes: u64| self.console.advance((bytes / PROGRESS_BYTES) as usize);
        let input: Box<dyn Read + Send> = if path == Path::new(STDIN) {
            Box::new(io::stdin())
        } else {
            match File::open(path) {
                Ok(file) => Box::new(file),
                Err(cause) => return (IndexSet::new(), Some(targets::unreadable(path, &cause))),
            }
        };
        let is_file = size.is_some();
        let mut input = catalog::Recording::new(input, !is_file);
        let searched = stream::search(&mut input, size, &sought.search, &on_read);
        let problem = match &searched.error {
            Some(cause) => Some(targets::unreadable(path, cause)),
            None if !is_file && searched.head.is_empty() => Some(targets::empty(path)),
            None => targets::compressed(path, &searched.head),
        };
        let whole = || match input.into_copy() {
            None if is_file => Some(crate::sys::fs::read(path).ok()?.encode().into_owned()),
            copy => copy,
        };
        (sought.hits(path, searched, whole), problem)
    }
}

impl Sought {
    /// `whole` gives the file's text again.
    fn hits(
        &self,
        path: &Path,
        searched: Searched,
        whole: impl FnOnce() -> Option<Vec<u8>>,
    ) -> IndexSet<Hit> {
        let (found, mut hits) = (searched.occurrences, IndexSet::new());
        if found.is_empty() {
            return hits;
        }
        let text = if !catalog::may_be_catalog(&searched.head) {
            None
        } else if searched.is_head_whole {
            Some(searched.head)
        } else {
            whole()
        };
        let offsets = found.iter().map(|it| it.offset as usize);
        let attributes = text.map(|text| catalog::attributes(&text, &Vec::from_iter(offsets)));
        let mut attributes = attributes.into_iter().flatten();
        let mask = |text: &str| self.search.mask(text.as_bytes());
        let path = self.search.mask(path.as_os_str().as_encoded_bytes());
        for occurrence in found {
            let attribute = attributes.next().flatten();
            let resource = attribute.as_ref().map(|it| mask(&it.resource));
            let parameter = attribute.and_then(|it| it.parameter).map(|it| mask(&it));
            let names = self.names.get(occurrence.secret).into_iter().flatten();
            hits.extend(names.map(|secret| Hit {
                path: path.clone(),
                line: occurrence.line,
                secret: secret.clone(),
                resource: resource.clone(),
                parameter: parameter.clone(),
            }));
        }
        hits
    }

    fn mask(&self, mut problem: Diagnostic) -> Diagnostic {
        if let Some(at) = &mut problem.at {
            at.file = self
                .search
                .mask(at.file.as_os_str().as_encoded_bytes())
                .into();
            let is_safe = |key: &String| self.search.mask(key.as_bytes()) == *key;
            at.key.take_if(|key| !is_safe(&key.to_string()));
        }
        problem
    }
}
