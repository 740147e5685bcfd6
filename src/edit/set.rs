//! `eyaml set`: stores one secret, and changes no other byte.

use std::path::Path;

use super::data_file::DataFile;
use super::placement::proposals;
use super::spelling::NewValue;
use super::style::{FileStyle, Output};
use super::target::{self, Target};
use super::{readers, shadow, slips};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::keys::{Addressing, FileKeys, Keys};
use crate::token::{self, Ciphertext, Place, SecretFile, Tag};
use crate::yaml::{KeyPath, Kind, NodeId};

/// The least that a new value adds to a file: no RSA key gives a shorter token.
const SHORTEST_TOKEN: usize = 200;

pub(crate) struct Assignment<'a> {
    pub(crate) file: &'a Path,
    pub(crate) key: &'a KeyPath,
    /// None follows the value's own style, or else the file's.
    pub(crate) output: Option<Output>,
    pub(crate) keys: &'a Keys,
    pub(crate) console: &'a dyn Console,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stored {
    Added,
    Replaced,
    /// The file held this secret already.
    Unchanged,
}

impl Assignment<'_> {
    /// Finds what would stop [`Self::store`], before the user is asked for the secret. Says
    /// whether the key has a value now.
    pub(crate) fn check(&self) -> Result<bool, Diagnostic> {
        target::check_place(self.file, self.keys.projects())?;
        let file = Target::read(self.file)?.parse()?;
        let address = &file.writable(self.key)?;
        if address.node().is_none() {
            target::check_size(self.file, file.source.bytes().len() + SHORTEST_TOKEN)?;
        }
        let blank = Ciphertext::new(Tag::Pkcs7, Vec::new());
        proposals(address, &NewValue::Token(&blank, Vec::new()), &file.style())?;

        let keys = self.file_keys();
        let method = choose_method(
            &file.source,
            &file.secrets,
            Some(&address.key),
            self.keys,
            &keys,
        );
        check_can_seal(&keys, &method)?;
        address.warn_if_aliased(self.console);
        if address.node().is_none()
            && let Some(other) = slips::misspelt_key(address)
        {
            self.console.note(&format!(
                "note: {} is a new key, and the file also has {other}",
                self.key
            ));
        }
        file.warn_if_unloadable(self.console);
        if let Some(warning) = readers::why_not_opened(self.keys, &keys, self.file, &method) {
            self.console.warn_of(&warning);
        }
        Ok(address.node().is_some())
    }

    /// The file and its key are read again under the lock, as a rotation may have run meanwhile.
    pub(crate) fn store(&self, secret: &Plaintext) -> Result<Stored, Diagnostic> {
        let lock = target::lock(&[self.file], self.console)?;
        let keys = self.file_keys().reloaded();
        let target = Target::read(self.file)?;
        let file = target.parse()?;
        let address = file.writable(self.key)?;
        let key = address.key.clone();
        let method = choose_method(&file.source, &file.secrets, Some(&key), self.keys, &keys);
        check_can_seal(&keys, &method)?;

        let is_stored =
            |id| self.has_asked_style(&file, id) && holds(&file, id, secret, &method, &keys);
        let stored = if address.node().is_some_and(is_stored) {
            Stored::Unchanged
        } else {
            let ciphertext = keys.seal(&method, secret)?;
            let style = FileStyle {
                asked: self.output,
                ..file.style()
            };
            let changed = file.with(&key, &NewValue::secret(&ciphertext, secret), &style)?;
            target.save(&changed.source, &lock, self.console)?;
            if changed
                .document
                .find(&key)
                .is_some_and(|id| !self.has_asked_style(&changed, id))
            {
                self.console.warn(&format!(
                    "a block can't hold {key} here, so it is on one line"
                ));
            }
            changed.warn_of_duplicates(std::slice::from_ref(&key), self.console);
            file.document
                .find(&key)
                .map_or(Stored::Added, |_| Stored::Replaced)
        };
        if address.starts_a_hash() {
            shadow::warn_if_hiding(self.keys.projects(), self.file, &key, self.console);
        }
        shadow::warn_if_shadowed(self.keys.projects(), self.file, &[key], self.console);
        Ok(stored)
    }

    /// `set` needs no private key, and a prompt for its passphrase could read the secret from stdin.
    fn file_keys(&self) -> FileKeys {
        self.keys.for_file(self.file).without_asking()
    }

    fn has_asked_style(&self, file: &DataFile, id: NodeId) -> bool {
        let is_block =
            matches!(file.document.node(id).kind, Kind::Scalar { style, .. } if style.is_block());
        self.output
            .is_none_or(|output| (output == Output::Block) == is_block)
    }
}

/// A flag decides. Otherwise a value that is replaced keeps its method, and a new one takes the
/// config's, or that of a file which has no other.
pub(super) fn choose_method(
    source: &Source,
    file: &SecretFile,
    key: Option<&KeyPath>,
    keys: &Keys,
    file_keys: &FileKeys,
) -> Tag {
    let named = keys.settings().method.as_ref();
    if let Some(named) = named.filter(|named| named.is_flag()) {
        return named.value.clone();
    }
    let secrets = file.secrets.iter().filter(|it| it.place != Place::Comment);
    if let Some(own) = secrets
        .clone()
        .rfind(|it| key.is_some() && it.place.key() == key)
    {
        return file_keys
            .method_of(&own.token.ciphertext(source.bytes()))
            .clone();
    }
    let mut methods = secrets.map(|secret| &secret.token.method);
    match methods.next() {
        Some(first) if named.is_none() && *first != Tag::Pkcs7 && methods.all(|it| it == first) => {
            first.clone()
        }
        _ => file_keys.default_method().clone(),
    }
}

pub(super) fn check_can_seal(keys: &FileKeys, method: &Tag) -> Result<(), Diagnostic> {
    keys.check_can_seal(method)?;
    if *method == Tag::Pkcs7 {
        keys.check_pair()?;
    }
    Ok(())
}

/// Whether a stored string is this secret, wholly encrypted, for the readers that we would choose.
fn holds(file: &DataFile, id: NodeId, secret: &Plaintext, method: &Tag, keys: &FileKeys) -> bool {
    let open_if_current = |value: &Ciphertext| {
        // A plugin can't say whom a value is for, and opening it may cost a call to a service.
        let is_current = keys.method_of(value) == method
            && !matches!(method, Tag::Other(_))
            && keys.addressing(value) == Ok(Addressing::ThisKey);
        if is_current {
            keys.open(value)
                .map(|opened| opened.plaintext)
                .map_err(drop)
        } else {
            Err(())
        }
    };
    let text = file.document.text(id).unwrap_or_default();
    token::sole_token(text).is_some()
        && token::deliver(text, open_if_current).is_ok_and(|delivered| delivered == *secret)
}
