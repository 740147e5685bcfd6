//! What becomes of a secret's ciphertext on its way from one file to another.

use std::collections::HashMap;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use super::readers;
use super::set::check_can_seal;
use super::spelling::replace_tokens;
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::value::Value;
use crate::keys::{Addressing, FileKeys, Keys, LevelKey};
use crate::token::{Ciphertext, Tag};

/// The new ciphertext for each value that needs one.
pub(super) type Resealed = HashMap<Ciphertext, Ciphertext>;

pub(super) struct Route<'a> {
    pub(super) from: &'a Path,
    pub(super) to: &'a Path,
    pub(super) keys: &'a Keys,
    pub(super) console: &'a dyn Console,
}

impl Route<'_> {
    /// Opens only the values that can't be copied as they are.
    pub(super) fn reseal(&self, data: &Value) -> Result<Resealed, Diagnostic> {
        let (from, to) = (self.keys.for_file(self.from), self.keys.for_file(self.to));
        let mut values = IndexSet::new();
        replace_tokens(data, &mut |value| {
            values.insert(value.clone());
            value
        });
        let mut batches = IndexMap::<Tag, Vec<&Ciphertext>>::new();
        for value in &values {
            batches
                .entry(from.method_of(value).clone())
                .or_default()
                .push(value);
        }
        let mut resealed = Resealed::new();
        for (old, mut batch) in batches {
            let new = self.method_in_destination(&old, &from, &to)?;
            if new == old && self.have_one_key(&old, &from, &to) {
                let unasked = self.keys.for_file(self.from).without_asking();
                batch.retain(|value| is_for_another_key(value, &old, &unasked, &to));
            }
            if batch.is_empty() {
                continue;
            }
            check_can_seal(&to, &new)?;
            let opened: Result<Vec<_>, _> = from.open_all(&batch).into_iter().collect();
            let opened = opened.map_err(|error| {
                let mut error = Diagnostic::from(error);
                error.message = format!(
                    "values from {} must be encrypted anew for {}: {}",
                    self.from.display(),
                    self.to.display(),
                    error.message
                );
                error
            })?;
            let sealed =
                to.seal_all(&new, &Vec::from_iter(opened.iter().map(|it| &it.plaintext)))?;
            resealed.extend(batch.into_iter().cloned().zip(sealed));
        }
        Ok(resealed)
    }

    /// A value keeps its method, unless a flag or the destination's level calls for another.
    fn method_in_destination(
        &self,
        own: &Tag,
        from: &FileKeys,
        to: &FileKeys,
    ) -> Result<Tag, Diagnostic> {
        let flag = self
            .keys
            .settings()
            .method
            .as_ref()
            .filter(|named| named.is_flag());
        let choices = flag.map_or(vec![own, to.default_method()], |named| vec![&named.value]);
        let obstacle = |method: &Tag| {
            readers::why_not_opened(self.keys, to, self.to, method)
                .or_else(|| self.other_plugin_options(method).filter(|_| method == own))
        };
        if let Some(&method) = choices.iter().find(|method| obstacle(method).is_none()) {
            return Ok(method.clone());
        }
        let method = choices.first().copied().unwrap_or(own);
        // The caller has spoken already of a file that no level reads.
        let is_read = readers::is_read(self.keys.projects(), self.to);
        if let Some(problem) = obstacle(method).filter(|_| is_read != Some(false)) {
            if is_read == Some(true) && from.why_puppet_cannot_open(own).is_none() {
                return Err(problem);
            }
            self.console.warn_of(&problem);
        }
        Ok(method.clone())
    }

    /// A plugin's key is whatever its options say, such as `kms_key_id`. We run it only with the
    /// user's own options, so we can't take a value from one level's to another's.
    fn other_plugin_options(&self, method: &Tag) -> Option<Diagnostic> {
        let Tag::Other(tag) = method else {
            return None;
        };
        let name = tag.as_str().to_lowercase();
        let options = |file: &Path| {
            let project = self.keys.projects().holding(file)?;
            let level = project
                .levels_for(file)
                .into_iter()
                .find(|it| it.decrypts())?;
            let own = level
                .options
                .iter()
                .filter(|it| it.name.starts_with(&format!("{name}_")));
            Some(HashMap::<_, _>::from_iter(
                own.map(|it| (it.name.clone(), it.value.clone())),
            ))
        };
        if options(self.from)? == options(self.to)? {
            return None;
        }
        let message = format!(
            "this file's level has other {name}_ options than that of {}, so it may not open the value",
            self.from.display()
        );
        let help = format!(
            "give each side its own --{name}-... flags: `eyaml get FILE KEY | eyaml set TO_FILE KEY --stdin -n {name}`"
        );
        Some(
            Diagnostic::new(message)
                .at(Location::file(self.to))
                .help(help),
        )
    }

    /// The repository's word comes first, since a key in the user's settings serves both files alike.
    fn have_one_key(&self, method: &Tag, from: &FileKeys, to: &FileKeys) -> bool {
        if *method == Tag::Pkcs7 {
            if let (Ok(from), Ok(to)) = (from.repository_key(), to.repository_key()) {
                return from.fingerprint() == to.fingerprint();
            }
            if let Some(are_same) = self.levels_name_one_key() {
                return are_same;
            }
        }
        matches!((from.readers(method), to.readers(method)), (Ok(from), Ok(to)) if from == to)
    }

    /// None unless a decrypting level reads each file.
    fn levels_name_one_key(&self) -> Option<bool> {
        let (files, projects) = ([self.from, self.to], self.keys.projects());
        let (project, other) = (projects.holding(self.from)?, projects.holding(self.to)?);
        let [from_entry, to_entry] = files.map(|file| project.mapped_key(file).map(|it| it.path));
        if project.root() != other.root() || from_entry != to_entry {
            return Some(false);
        }
        let [from, to] = files.map(|file| {
            let level = project
                .levels_for(file)
                .into_iter()
                .find(|it| it.decrypts())?;
            Some(LevelKey::of(&project, level, Some(file)))
        });
        let (from, to) = (from?, to?);
        Some(from.is_same_as(&to) && !from.varies_by_node())
    }
}

/// A value may be under another key than its file's, as one from before a rotation is. An
/// envelope need not name its key, so a private key that is at hand has the last word.
fn is_for_another_key(value: &Ciphertext, method: &Tag, from: &FileKeys, to: &FileKeys) -> bool {
    if matches!(method, Tag::Other(_)) {
        return false;
    }
    match to.addressing(value) {
        Ok(Addressing::AnotherKey) => true,
        Ok(Addressing::Unknowable) if *method == Tag::Pkcs7 => {
            let own = from.open(value).ok().and_then(|it| it.key);
            own.is_some_and(|own| to.public_key().is_ok_and(|key| key.fingerprint() != own))
        }
        _ => false,
    }
}
