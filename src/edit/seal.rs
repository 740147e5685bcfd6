//! `eyaml seal`: encrypts values that are in clear, where they stand.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::Path;

use super::address::Obstacle;
use super::data_file::DataFile;
use super::readers::check_decrypted;
use super::set::{check_can_seal, choose_method};
use super::spelling::NewValue;
use super::target::{self, Target};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::secret::Plaintext;
use crate::base::value::Value;
use crate::keys::Keys;
use crate::token::{self, Damage};
use crate::yaml::{Document, KeyPath, NodeId, Segment};

pub(crate) struct Sealing<'a> {
    pub(crate) is_dry_run: bool,
    /// Whether one value that can't be sealed keeps the others in clear too.
    pub(crate) is_all_or_none: bool,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

/// What became of one file's values.
#[derive(Default)]
pub(crate) struct Sealed {
    pub(crate) done: Vec<Location>,
    pub(crate) refused: Diagnostics,
}

impl Sealing<'_> {
    pub(crate) fn run(&self, path: &Path, wanted: &[KeyPath]) -> Result<Sealed, Diagnostic> {
        let lock = target::lock(&[path], self.console)?;
        let keys = self.keys.for_file(path).without_asking().reloaded();
        let target = Target::read_existing(path)?;
        let file = target.parse()?;
        let is_in_list = |key: &KeyPath| {
            key.segments()
                .iter()
                .any(|it| matches!(it, Segment::Index(_)))
        };
        let is_merged = wanted.iter().any(is_in_list);
        if let Err(problem) = check_decrypted(self.keys.projects(), path, is_merged) {
            return refuse_all(&file, wanted, problem);
        }
        Document::load(&file.source).map_err(|error| {
            error
                .in_file(&file.source)
                .help("Puppet cannot load the file either; correct that first")
        })?;

        let (mut sealed, mut clear) = (Sealed::default(), BTreeMap::new());
        for key in wanted {
            match clear_value(&file, key) {
                Ok(Some((id, secret))) => _ = clear.insert(id, secret),
                Ok(None) => self
                    .console
                    .note(&format!("{key} in {} is encrypted already", path.display())),
                Err(refusal) => sealed.refused.add(refusal),
            }
        }
        if clear.is_empty() || self.is_all_or_none && !sealed.refused.is_empty() {
            return Ok(sealed);
        }

        // An alias is sealed at its anchor, where the text is.
        let mut places = Vec::new();
        file.document.visit_scalars(|id, key, _| {
            if clear.contains_key(&id) {
                places.push(key.clone());
                sealed.done.push(file.location(id, key));
            }
        });
        let method = choose_method(&file.source, &file.secrets, None, self.keys, &keys);
        keys.why_puppet_cannot_open(&method).map_or(Ok(()), Err)?;
        check_can_seal(&keys, &method)?;
        if self.is_dry_run {
            return Ok(sealed);
        }
        let ciphertexts = keys.seal_all(&method, &Vec::from_iter(clear.values()))?;
        let values = ciphertexts.iter().zip(clear.values());
        let values = values.map(|(ciphertext, secret)| NewValue::secret(ciphertext, secret));
        let changed = file.with_each(
            &Vec::from_iter(places.iter().cloned().zip(values)),
            &file.style(),
        )?;
        target.save(&changed.source, &lock, self.console)?;
        changed.warn_of_duplicates(&places, self.console);
        Ok(sealed)
    }
}

/// A problem with the whole file, reported at each value that it keeps in clear.
fn refuse_all(
    file: &DataFile,
    wanted: &[KeyPath],
    problem: Diagnostic,
) -> Result<Sealed, Diagnostic> {
    if problem.at != Some(Location::file(file.source.path())) {
        return Err(problem);
    }
    let mut sealed = Sealed::default();
    for key in wanted {
        let id = file.address(key)?.existing()?.value;
        sealed
            .refused
            .add_at(file.location(id, key), problem.clone());
    }
    Ok(sealed)
}

/// Where a string is written, and what Puppet makes of it. None if it is encrypted.
fn clear_value(file: &DataFile, key: &KeyPath) -> Result<Option<(NodeId, Plaintext)>, Diagnostic> {
    let address = file.address(key)?;
    let written = address.existing()?.value;
    let refused = |cause: &str, help: &str| {
        Err(Diagnostic::new(cause)
            .at(file.location(written, &address.key))
            .help(help))
    };
    if address.key.root_key() == Some("lookup_options") {
        return refused(
            "this is a setting of Hiera's, and no secret",
            "name the key that it is about",
        );
    }
    let id = file.document.follow(written);
    let value = file.document.value(id);
    let text = match &value {
        Value::String(text) => text,
        Value::List(_) | Value::Map(_) => {
            return refused(
                "this is a list or hash, and only a string can be encrypted",
                "name each string under it, as in users.admin.password",
            );
        }
        _ => {
            return refused(
                "this is not a string, and Puppet would deliver it as one once it is encrypted",
                "if the manifests accept a string, put it in quotes and seal it again",
            );
        }
    };
    if token::served(text).is_some_and(|tokens| !tokens.is_empty()) {
        return Ok(None);
    }
    let scan = token::scan(text.as_bytes());
    if !scan.tokens.is_empty() || scan.damaged.iter().any(|it| it.damage == Damage::Broken) {
        return refused(
            "this holds a token that Puppet does not decrypt",
            "`eyaml audit` says how to mend it",
        );
    }
    if token::marker::scan(text.as_bytes(), |_| false)
        .iter()
        .any(Result::is_ok)
    {
        return refused(
            "this holds a DEC marker, which would become part of the secret",
            "`eyaml edit` encrypts it",
        );
    }
    // An alias is sealed at its anchor's key path. If a duplicate key has taken that path, the
    // wrong value would be replaced.
    let mut is_in_place = id == written && address.check_own().is_ok();
    if !is_in_place {
        file.document.visit_scalars(|other, place, _| {
            is_in_place |= other == id && file.document.find(place) == Some(id)
        });
    }
    if !is_in_place {
        return Err(address.blocked(Obstacle::Shared(address.line(id))));
    }
    let Ok(delivered) = token::deliver(text, |_| Ok::<_, Infallible>(Plaintext::default()));
    Ok(Some((id, delivered)))
}
