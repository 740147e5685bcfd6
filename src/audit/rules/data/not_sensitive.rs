//! A secret that Puppet will treat as an ordinary string.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use crate::audit::rules::Context;
use crate::audit::{DataFile, Finding, Project};
use crate::hiera::{KeyOptions, OptionTable, SecretRef};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let repo = cx.repo;
    // The options may well be in the file that does not parse, which is reported as that.
    if repo
        .read_files()
        .any(|data| data.file.data().document().is_none())
    {
        return Vec::new();
    }
    let shared = repo.shared_options();
    let decrypted = repo
        .data()
        .par_iter()
        .filter(|data| repo.readers(data).any(|it| it.decrypts()));
    let undecided: Vec<_> = decrypted
        .map_init(Conversions::new, |known, data| {
            unconverted(repo, data, &shared, known)
        })
        .flatten_iter()
        .collect();

    let mut by_key = BTreeMap::<&str, (&SecretRef, bool, usize)>::new();
    for (secret, has_entry) in &undecided {
        let key = secret
            .key()
            .and_then(|key| key.root_key())
            .unwrap_or_default();
        by_key.entry(key).or_insert((secret, *has_entry, 0)).2 += 1;
    }
    let elsewhere = Elsewhere::new(repo);
    by_key.retain(|key, (_, has_entry, _)| *has_entry || !elsewhere.converts(key));
    let finding = |(key, (first, _, total)): (&str, (&SecretRef, bool, usize))| {
        let message = format!("`{key}` has no `convert_to: Sensitive`");
        let label = match total {
            1 => String::new(),
            _ => format!("the first of {total} secrets under this key"),
        };
        // Each layer has its own `lookup_options`, where one pattern can convert all its keys.
        let data = repo.data_file(&first.file);
        let level = data.and_then(|data| repo.readers(data).next());
        let layer = level
            .map(|it| it.config.layer.to_string())
            .unwrap_or_default();
        Finding::new(&first.file, first.span(), message)
            .key(key)
            .one_of(layer, "keys of secrets have no `convert_to: Sensitive`")
            .label(label)
            .help("convert secrets under `lookup_options`, and give their class parameters a `Sensitive` type")
    };
    by_key.into_iter().map(finding).collect()
}

/// For each key, whether its entry in the shared options converts it, if it has one. Thousands of
/// hosts' files have the same keys, and each would be tried against every pattern.
type Conversions = HashMap<String, Option<bool>>;

/// The secrets that the options seen by every reader of their file leave as they are, each
/// with whether those options have an entry for it.
fn unconverted(
    repo: &Project,
    data: &DataFile,
    shared: &[Arc<OptionTable>],
    known: &mut Conversions,
) -> Vec<(SecretRef, bool)> {
    let own = repo.hiera.option_table(&data.file).and_then(Result::ok);
    let has_own = own.is_some();
    let tables = Vec::from_iter(own.into_iter().chain(shared.iter().cloned()));
    let judge = |secret: SecretRef| {
        let key = secret.key()?.root_key()?;
        repo.readers(data)
            .find(|level| level.config.layer.answers(key))?;
        let select = || OptionTable::select(&tables, key).map(KeyOptions::is_sensitive);
        let converts = match known.get(key).copied() {
            _ if has_own => select(),
            Some(converts) => converts,
            None => *known.entry(key.into()).or_insert(select()),
        };
        (converts != Some(true)).then_some((secret, converts.is_some()))
    };
    data.live_secrets().filter_map(judge).collect()
}

/// The conversions in files that only some nodes read. They get the benefit of the doubt.
struct Elsewhere {
    keys: HashSet<String>,
    with_patterns: Vec<Arc<OptionTable>>,
}

impl Elsewhere {
    fn new(repo: &Project) -> Self {
        let (mut keys, mut with_patterns) = (HashSet::new(), Vec::new());
        for data in repo.read_files() {
            let Some(Ok(table)) = repo.hiera.option_table(&data.file) else {
                continue;
            };
            let mut has_new_pattern = false;
            for (name, _) in table.entries().filter(|(_, entry)| entry.is_sensitive()) {
                has_new_pattern |= keys.insert(name.to_owned()) && name.starts_with('^');
            }
            with_patterns.extend(has_new_pattern.then_some(table));
        }
        Self {
            keys,
            with_patterns,
        }
    }

    fn converts(&self, key: &str) -> bool {
        let converts =
            |table| OptionTable::select(table, key).is_some_and(KeyOptions::is_sensitive);
        self.keys.contains(key) || self.with_patterns.chunks(1).any(converts)
    }
}
