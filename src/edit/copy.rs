//! `eyaml cp` and `eyaml mv`: one value, or a whole list or hash, goes to another key or file.

use std::path::Path;

use super::address::Step;
use super::data_file::DataFile;
use super::placement::line_end;
use super::route::{Resealed, Route};
use super::shadow;
use super::spelling::{NewValue, Spelling, replace_tokens};
use super::target::{self, Target};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::hiera::OptionTable;
use crate::keys::Keys;
use crate::sys::fs;
use crate::token::{self, Damage, Place};
use crate::yaml::{KeyPath, Kind, Syntax};

pub(crate) struct Transfer<'a> {
    pub(crate) from: (&'a Path, &'a KeyPath),
    pub(crate) to: (&'a Path, &'a KeyPath),
    pub(crate) removes_original: bool,
    pub(crate) may_replace: bool,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

impl Transfer<'_> {
    /// Returns how many values were encrypted anew. Both files are worked out before either is
    /// written, and the copy is written first.
    pub(crate) fn run(&self) -> Result<usize, Diagnostic> {
        let ((from, from_key), (to, to_key)) = (self.from, self.to);
        if !to.exists() && !fs::is_json(to) && !self.keys.projects().is_data(to) {
            let error = Diagnostic::new(format!(
                "{} does not exist, and is not named like a data file",
                to.display()
            ));
            return Err(error.help("to rename a key, give its file twice: FILE KEY FILE NEW_KEY"));
        }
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
            Some(original) => DataFile::parse(original.source.clone())?,
            None => DataFile::parse(fs::read(from)?)?,
        };
        let target = Target::read(to)?;
        let destination = self.cleared(
            DataFile::parse(target.source.clone())?,
            &source,
            is_one_file,
        )?;
        let address = source.address(from_key)?;
        let step = address.existing()?;
        let data = source.document.value(step.value);
        if holds_unserved_token(&data) {
            let cause = "it holds a token that is damaged, or that Puppet does not decrypt";
            return Err(address
                .error(cause)
                .help("`eyaml audit` says how to mend it"));
        }
        if destination.document.syntax() == Syntax::Json && data.expose_json().is_none() {
            return Err(address
                .error("JSON can't hold this value")
                .help("name a YAML file"));
        }
        let rest = original
            .as_ref()
            .map(|_| source.without(from_key))
            .transpose()?;

        let resealed = if is_one_file {
            Resealed::new()
        } else {
            {
                let (keys, console) = (self.keys, self.console);
                Route {
                    from,
                    to,
                    keys,
                    console,
                }
                .reseal(&data)?
            }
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
        if let Some(warning) = self.lost_options() {
            self.console.warn_of(&warning);
        }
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

    /// `convert_to: Sensitive` and merges go by a key's name, so they don't follow a value.
    fn lost_options(&self) -> Option<Diagnostic> {
        let (old, new) = (self.from.1.root_key()?, self.to.1.root_key()?);
        let project = self
            .keys
            .projects()
            .holding(self.to.0)
            .filter(|_| old != new)?;
        let tables = project.shared_options();
        let options = OptionTable::select(&tables, old)?;
        if OptionTable::select(&tables, new).is_some() {
            return None;
        }
        let warning = Diagnostic::new(format!("{old} has lookup_options here, and {new} has none"));
        Some(
            warning
                .at(options.file.location(options.span.start))
                .help("add an entry for the new key, if it needs the same"),
        )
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
            Some(key) => {
                let key_end = document.node(key).span.end;
                let rest = Span::new(key_end, line_end(source, key_end).min(span.start));
                let comment = memchr::memchr(b'#', source.slice(rest));
                span.start = comment.map_or(rest.end, |at| rest.start + at);
            }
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
