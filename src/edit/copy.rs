//! `eyaml cp` and `eyaml mv`: one value, or a whole list or hash, goes to another key or file.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexSet;

use super::address::Step;
use super::data_file::DataFile;
use super::placement::line_end;
use super::set::check_can_seal;
use super::shadow;
use super::spelling::{NewValue, Spelling, replace_tokens};
use super::target::{self, Target};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::keys::{Addressing, FileKeys, Keys, LevelKey};
use crate::sys::fs;
use crate::token::{self, Ciphertext, Damage, Method, Place};
use crate::yaml::{KeyPath, Kind};

pub(crate) struct Transfer<'a> {
    pub(crate) from: (&'a Path, &'a KeyPath),
    pub(crate) to: (&'a Path, &'a KeyPath),
    pub(crate) removes_original: bool,
    pub(crate) may_replace: bool,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

/// The new ciphertext for each value that needs one.
type Resealed = HashMap<Ciphertext, Ciphertext>;

impl Transfer<'_> {
    /// Returns how many values were encrypted anew. Both files are worked out before either is
    /// written, and the copy is written first.
    pub(crate) fn run(&self) -> Result<usize, Diagnostic> {
        let ((from, from_key), (to, to_key)) = (self.from, self.to);
        // A wrong key must not leave a new folder behind.
        DataFile::parse(&fs::read(from)?)?
            .address(from_key)?
            .existing()?;
        let changing = if self.removes_original {
            &[to, from][..]
        } else {
            &[to]
        };
        let lock = target::lock(changing, self.console)?;
        self.keys.projects().reload();
        let is_one_file = fs::resolve(from)? == fs::resolve(to)?;

        let original = self
            .removes_original
            .then(|| Target::read_existing(from))
            .transpose()?;
        let source = match &original {
            Some(original) => DataFile::parse(&original.source)?,
            None => DataFile::parse(&fs::read(from)?)?,
        };
        let target = Target::read(to)?;
        let destination = self.cleared(DataFile::parse(&target.source)?, &source, is_one_file)?;
        let address = source.address(from_key)?;
        let step = address.existing()?;
        let data = source.document.value(step.value);
        if holds_unserved_token(&data) {
            let cause = "it holds a token that is damaged, or that Puppet does not decrypt";
            return Err(address
                .error(cause)
                .help("`eyaml audit` says how to mend it"));
        }
        let rest = original
            .as_ref()
            .map(|_| source.without(from_key))
            .transpose()?;

        let resealed = if is_one_file {
            Resealed::new()
        } else {
            self.reseal(&data)?
        };
        let data = replace_tokens(&data, &mut |old| resealed.get(&old).cloned().unwrap_or(old));
        let mut style = destination.style();
        style.usual = style.usual.or(source.style().usual);
        let sole = data
            .as_str()
            .and_then(|text| token::sole_token(text).map(|token| (text, token)));
        let sole = sole.and_then(|(text, token)| {
            let ending = ["", "\n", "\r"]
                .into_iter()
                .find(|&it| text.get(token.span.end..) == Some(it))?;
            (token.span.start == 0).then(|| (token.ciphertext(text.as_bytes()), ending))
        });
        let value = match &sole {
            Some((ciphertext, ending)) => NewValue::Token(ciphertext, vec![ending]),
            None => NewValue::Data(&data, original_text(&source, step, &resealed)),
        };
        let mut changed = destination.with(to_key, &value, &style)?;
        let key = changed.address(to_key)?.key;
        if is_one_file && self.removes_original {
            changed = changed.without(from_key)?;
        }

        target.save(&changed.source, &lock, self.console)?;
        if let Some((original, rest)) = original.zip(rest).filter(|_| !is_one_file) {
            let both = format!(
                "the copy in {} was made, so both files have the value",
                to.display()
            );
            original
                .save(&rest.source, &lock, self.console)
                .map_err(|error| error.help(both))?;
        }
        changed.warn_if_unloadable(self.console);
        shadow::warn_if_shadowed(self.keys.projects(), to, &[key], self.console);
        Ok(resealed.len())
    }

    /// The destination, with nothing at the key but a single value that may be replaced.
    fn cleared(
        &self,
        file: DataFile,
        source: &DataFile,
        is_one_file: bool,
    ) -> Result<DataFile, Diagnostic> {
        let (address, from) = (file.address(self.to.1)?, source.address(self.from.1)?.key);
        if is_one_file && (address.key.starts_with(&from) || from.starts_with(&address.key)) {
            return Err(address
                .error("the original is at this key, or one lies inside the other")
                .help("name another file or key"));
        }
        let Some(id) = address.node() else {
            return Ok(file);
        };
        if !self.may_replace {
            let cause = format!("line {} holds a value already", address.line(id));
            return Err(address.error(&cause).help("pass --force to replace it"));
        }
        if address.is_aliased() {
            self.console.warn(&format!(
                "{} has an anchor, so the keys that alias it change too",
                address.key
            ));
        }
        if file.document.text(id).is_some() {
            Ok(file)
        } else {
            file.emptied(self.to.1)
        }
    }

    fn reseal(&self, data: &Value) -> Result<Resealed, Diagnostic> {
        let (from, to) = (
            self.keys.for_file(self.from.0),
            self.keys.for_file(self.to.0),
        );
        let mut values = IndexSet::new();
        replace_tokens(data, &mut |value| {
            values.insert(value.clone());
            value
        });
        let mut batches = indexmap::IndexMap::<Method, Vec<&Ciphertext>>::new();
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
                // A value may still be under an earlier key than its file's.
                batch.retain(|value| {
                    old == Method::Pkcs7 && to.addressing(value) == Ok(Addressing::AnotherKey)
                });
            }
            if batch.is_empty() {
                continue;
            }
            check_can_seal(&to, &new)?;
            let opened: Result<Vec<_>, _> = from.open_all(&batch).into_iter().collect();
            let opened = opened.map_err(|error| {
                let mut error = Diagnostic::from(error);
                error.message = format!(
                    "{} must be encrypted anew for {}: {}",
                    self.from.1,
                    self.to.0.display(),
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
        own: &Method,
        from: &FileKeys,
        to: &FileKeys,
    ) -> Result<Method, Diagnostic> {
        let flag = self
            .keys
            .settings()
            .method
            .as_ref()
            .filter(|named| named.is_flag());
        let choices = flag.map_or(vec![own, to.default_method()], |named| vec![&named.value]);
        let method = choices
            .iter()
            .find(|method| to.why_puppet_cannot_open(method).is_none());
        let method = method.or(choices.first()).copied().unwrap_or(own);
        if let Some(problem) = to.why_puppet_cannot_open(method) {
            let project = self.keys.projects().holding(self.to.0);
            let is_read = project.is_some_and(|it| !it.levels_for(self.to.0).is_empty());
            if is_read && from.why_puppet_cannot_open(own).is_none() {
                return Err(problem);
            }
            self.console.warn_of(&problem);
        }
        Ok(method.clone())
    }

    /// The repository's word comes first, since a key in the user's settings serves both files alike.
    fn have_one_key(&self, method: &Method, from: &FileKeys, to: &FileKeys) -> bool {
        if *method == Method::Pkcs7 {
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
        let (files, projects) = ([self.from.0, self.to.0], self.keys.projects());
        let (project, other) = (projects.holding(self.from.0)?, projects.holding(self.to.0)?);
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

fn holds_unserved_token(data: &Value) -> bool {
    let mut found = false;
    data.visit_strings(&mut |text| {
        let scan = token::scan(text.as_bytes());
        found |= scan.tokens.len() > token::served(text).unwrap_or_default().len()
            || scan.damaged.iter().any(|it| it.damage == Damage::Broken);
    });
    found
}

/// A value as it is written, comments included, with its new ciphertexts.
fn original_text(file: &DataFile, step: Step, resealed: &Resealed) -> Option<Spelling> {
    let (source, document) = (&file.source, &file.document);
    let mut span = document.content_span(step.value, source.bytes());
    span.end = span.start + source.slice(span).trim_ascii_end().len();
    let mut lead = String::new();
    if let Kind::Map { flow: false, .. } | Kind::List { flow: false, .. } =
        document.node(step.value).kind
    {
        span.end = line_end(source, span.end);
        match step.key {
            Some(key) => span.start = line_end(source, document.node(key).span.end).min(span.start),
            None => lead = format!("\n{}", " ".repeat(source.position(span.start).column - 1)),
        }
    }
    let mut edits = vec![(Span::new(0, span.start), lead.into_bytes())];
    for secret in file
        .secrets
        .secrets
        .iter()
        .filter(|it| span.contains(it.token.span))
    {
        match resealed.get(&secret.token.ciphertext(source.bytes())) {
            Some(new) => edits.push((secret.token.span, secret.token.respell(source.bytes(), new))),
            // A value that a duplicate key overrides must not bring its old key along.
            None if !resealed.is_empty()
                && matches!(secret.place, Place::Value { shadowed: true, .. }) =>
            {
                return None;
            }
            None => {}
        }
    }
    edits.push((Span::new(span.end, source.bytes().len()), Vec::new()));
    Some(Spelling::of_text(source.splice(edits).bytes()))
}
