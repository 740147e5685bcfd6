//! `eyaml cp` and `eyaml mv`: one value, or a whole list or hash, goes to another key or file.

use std::path::Path;

use super::address::{Address, Step};
use super::data_file::DataFile;
use super::route::{Resealed, Route};
use super::spelling::{NewValue, replace_tokens};
use super::target::{self, Target};
use super::{excerpt, readers, rename, shadow};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::value::Value;
use crate::keys::Keys;
use crate::sys::fs;
use crate::token::{self, Ciphertext, Damage};
use crate::yaml::{KeyPath, Syntax};

pub(crate) struct Transfer<'a> {
    pub(crate) from: (&'a Path, &'a KeyPath),
    pub(crate) to: (&'a Path, &'a KeyPath),
    pub(crate) removes_original: bool,
    /// A value may be replaced, and may move to where Puppet does not look.
    pub(crate) is_forced: bool,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

impl Transfer<'_> {
    /// Returns how many values were encrypted anew. Both files are worked out before either is
    /// written, and the copy is written first.
    pub(crate) fn run(&self) -> Result<usize, Diagnostic> {
        let ((from, from_key), (to, to_key)) = (self.from, self.to);
        let (keys, console) = (self.keys, self.console);
        if !to.exists() && !keys.projects().may_be_data(to) {
            let error = Diagnostic::new(format!(
                "{} does not exist, and is not named like a data file",
                to.display()
            ));
            return Err(error.help(
                "the order is FILE KEY TO_FILE; to rename a key, give FILE KEY FILE NEW_KEY",
            ));
        }
        target::check_place(to, keys.projects())?;
        let changing = if self.removes_original {
            &[to, from][..]
        } else {
            &[to]
        };
        let lock = target::lock(changing, console)?;
        keys.projects().reload();
        let is_one_file = fs::resolve(from)? == fs::resolve(to)?;

        let (source, original) = if self.removes_original {
            let original = Target::read_existing(from)?;
            (original.parse()?, Some(original))
        } else {
            (DataFile::parse(fs::read(from)?)?, None)
        };
        let address = source.address(from_key)?;
        let step = address.existing()?;
        let target = Target::read(to)?;
        let destination = self.cleared(target.parse()?, &address.key, is_one_file)?;
        let is_new_hash = destination.address(to_key)?.starts_a_hash();
        let data = source.document.value(step.value);
        check_data(&data, &address, &destination)?;

        let (mut resealed, mut rest) = (Resealed::new(), None);
        if !is_one_file {
            self.check_destination()?;
            if let Some(original) = original {
                rest = Some((original, source.without(from_key)?));
            }
            resealed = Route {
                from,
                to,
                keys,
                console,
            }
            .reseal(&data)?;
        }
        let mut changed = with_copy(&destination, to_key, &source, step, &resealed)?;
        let key = changed.address(to_key)?.key;
        if is_one_file && self.removes_original {
            changed = changed.without(from_key)?;
        }

        target.save(&changed.source, &lock, console)?;
        if let Some((original, rest)) = rest {
            let both = format!(
                "the copy in {} was made, so both files have the value",
                to.display()
            );
            original
                .save(&rest.source, &lock, console)
                .map_err(|error| error.help(both))?;
        }
        keys.projects().reload();
        changed.warn_if_unloadable(console);
        if is_new_hash {
            shadow::warn_if_hiding(keys.projects(), to, &key, console);
        }
        shadow::warn_if_shadowed(keys.projects(), to, &[key], console);
        self.warn_of_what_stays();
        Ok(resealed.len())
    }

    /// A mistyped file name must not take a value away from the nodes.
    fn check_destination(&self) -> Result<(), Diagnostic> {
        let is_read = |file| readers::is_read(self.keys.projects(), file);
        if is_read(self.to.0) != Some(false) {
            return Ok(());
        }
        let problem = Diagnostic::new(
            "no level of hiera.yaml reads this file, so Puppet will not find the value",
        )
        .at(Location::file(self.to.0))
        .help("check the file's name and folder against the levels that `eyaml audit` lists");
        if self.removes_original && !self.is_forced && is_read(self.from.0) == Some(true) {
            return Err(problem.help("pass --force to move it there all the same"));
        }
        self.console.warn_of(&problem);
        Ok(())
    }

    /// The destination, with nothing at the key but a single value that may be replaced.
    fn cleared(
        &self,
        file: DataFile,
        from: &KeyPath,
        is_one_file: bool,
    ) -> Result<DataFile, Diagnostic> {
        let address = file.address(self.to.1)?;
        if is_one_file && (address.key.starts_with(from) || from.starts_with(&address.key)) {
            return Err(address
                .error("the original is at this key, or one lies inside the other")
                .help("name another file or key"));
        }
        let Some(id) = address.node() else {
            return Ok(file);
        };
        if !self.is_forced {
            let cause = format!("line {} holds a value already", address.line(id));
            return Err(address.error(&cause).help("pass --force to replace it"));
        }
        address.warn_if_aliased(self.console);
        if file.document.text(id).is_some() {
            Ok(file)
        } else {
            file.emptied(self.to.1)
        }
    }

    fn warn_of_what_stays(&self) {
        let (Some(old), Some(new)) = (self.from.1.root_key(), self.to.1.root_key()) else {
            return;
        };
        let Some(project) = self.keys.projects().holding(self.to.0) else {
            return;
        };
        if let Some(warning) = rename::lost_options(&project, (self.from.0, old), (self.to.0, new))
        {
            self.console.warn_of(&warning);
        }
        if self.removes_original && old != new && self.from.1.segments().len() == 1 {
            self.console
                .warn_of_all(&rename::stale_references(&project, old));
        }
    }
}

/// Fails if the data can't arrive as it is.
fn check_data(
    data: &Value,
    address: &Address<'_>,
    destination: &DataFile,
) -> Result<(), Diagnostic> {
    let mut has_unserved_token = false;
    data.visit_strings(&mut |text| {
        let scan = token::scan(text.as_bytes());
        has_unserved_token |= scan.tokens.len() > token::served(text).unwrap_or_default().len()
            || scan.damaged.iter().any(|it| it.damage == Damage::Broken);
    });
    if has_unserved_token {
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
    Ok(())
}

/// The destination with a copy of the value that `step` leads to in `source`.
fn with_copy(
    destination: &DataFile,
    key: &KeyPath,
    source: &DataFile,
    step: Step,
    resealed: &Resealed,
) -> Result<DataFile, Diagnostic> {
    let data = source.document.value(step.value);
    let data = replace_tokens(&data, &mut |old| resealed.get(&old).cloned().unwrap_or(old));
    let mut style = destination.style();
    style.usual = style.usual.or(source.style().usual);
    let token = data.as_str().and_then(bare_token);
    let value = match &token {
        Some((ciphertext, ending)) => NewValue::Token(ciphertext, vec![ending]),
        None => NewValue::Data(&data, excerpt::original_text(source, step, resealed)),
    };
    let changed = destination.with(key, &value, &style)?;
    match excerpt::comment_place(source, step.value) {
        Some(comment) => changed.with_comment(key, source.source.slice(comment)),
        None => Ok(changed),
    }
}

/// The token that is all of a string, and the line ending after it, if any. Such a value can
/// take the destination's style.
fn bare_token(text: &str) -> Option<(Ciphertext, &'static str)> {
    let token = token::sole_token(text).filter(|token| token.span.start == 0)?;
    let rest = text.get(token.span.end..)?;
    let ending = ["", "\n", "\r"].into_iter().find(|&it| it == rest)?;
    Some((token.ciphertext(text.as_bytes()), ending))
}
