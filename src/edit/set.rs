//! `eyaml set`: stores one secret, and changes no other byte.

use std::convert::Infallible;
use std::path::Path;

use super::address::{self, Address, Obstacle, PathError};
use super::spelling::Speller;
use super::target::{self, Target};
use crate::base::console::Console;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::keys::keyring::{Half, Keyring};
use crate::sys::fs;
use crate::token::{self, Ciphertext, Method};
use crate::token::{Place, SecretFile};
use crate::yaml::{Document, KeyPath};

/// A place that has been checked, before the user is asked for the secret.
pub(crate) struct Assignment<'a> {
    target: Target,
    document: Document,
    key: &'a KeyPath,
    keyring: &'a Keyring,
    method: Method,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stored {
    Added,
    Replaced,
    /// The file held this secret already.
    Unchanged,
}

impl<'a> Assignment<'a> {
    /// With no `method` given, a value that is replaced keeps its own.
    pub(crate) fn new(
        file: &Path,
        key: &'a KeyPath,
        method: Option<Method>,
        keyring: &'a Keyring,
        console: &dyn Console,
    ) -> Result<Self, PathError> {
        let target = Target::read(file)?;
        let source = &target.source;
        let inventory = SecretFile::of(source);
        let document = inventory
            .document
            .clone()
            .map_err(|error| error.in_file(source))?;
        let address = writable(source, &document, key)?;
        let blank = Ciphertext {
            method: Method::Pkcs7,
            bytes: Vec::new(),
        };
        Speller {
            address: &address,
            ciphertext: &blank,
        }
        .proposals()?;

        let values = Vec::from_iter(
            inventory
                .secrets
                .iter()
                .filter(|secret| secret.place != Place::Comment),
        );
        let own = values
            .iter()
            .find(|secret| secret.place.key() == Some(&address.key));
        let all_gpg = !values.is_empty()
            && values
                .iter()
                .all(|secret| secret.token.method == Method::Gpg);
        let method = method
            .or(own
                .map(|secret| secret.token.method.clone())
                .filter(|method| !matches!(method, Method::Other(_))))
            .unwrap_or_else(|| {
                if all_gpg {
                    Method::Gpg
                } else {
                    keyring.method().clone()
                }
            });
        keyring.check_can_seal(&method)?;
        if method == Method::Pkcs7 {
            let mut pkcs7 = values
                .iter()
                .filter(|secret| secret.token.method == Method::Pkcs7);
            target::check_pair(keyring, || {
                pkcs7.any(|secret| {
                    keyring
                        .open(&secret.token.ciphertext(source.bytes()))
                        .is_ok()
                })
            })?;
            target::warn_if_foreign(source, &inventory, keyring, console);
        }
        if address.is_aliased() {
            console.warn(&format!(
                "{key} has an anchor, so the keys that alias it change too"
            ));
        }
        if let Err(error) = Document::load(source) {
            console.warn(&format!(
                "Puppet cannot load this file: {}",
                error.located(source)
            ));
        }
        Ok(Self {
            target,
            document,
            key,
            keyring,
            method,
        })
    }

    /// If the file has changed since it was read, the secret goes into its new content.
    pub(crate) fn store(mut self, secret: &Plaintext) -> Result<Stored, PathError> {
        const RETRIES: usize = 100;
        for _ in 0..RETRIES {
            match self.attempt(secret) {
                Err(PathError::File(fs::Error::Changed { .. })) => {
                    self.target = Target::read(self.target.source.path())?;
                    let source = &self.target.source;
                    self.document =
                        Document::read(source).map_err(|error| error.in_file(source))?;
                }
                settled => return settled,
            }
        }
        self.attempt(secret)
    }

    fn attempt(&self, secret: &Plaintext) -> Result<Stored, PathError> {
        let source = &self.target.source;
        let address = writable(source, &self.document, self.key)?;
        if address
            .node()
            .and_then(|id| self.document.text(id))
            .is_some_and(|text| self.holds(text, secret))
        {
            return Ok(Stored::Unchanged);
        }
        let ciphertext = self.keyring.seal(&self.method, secret)?;
        let proposals = Speller {
            address: &address,
            ciphertext: &ciphertext,
        }
        .proposals()?;
        let mut files = proposals.into_iter().map(|edits| source.splice(edits));
        let file = files.find(|file| is_right(file, &address, secret));
        self.target
            .save(&file.ok_or_else(|| address.blocked(Obstacle::Entangled))?)?;
        let existed = self.document.find(&address.key).is_some();
        Ok(if existed {
            Stored::Replaced
        } else {
            Stored::Added
        })
    }

    /// Whether a stored string is this secret, wholly encrypted, under the key that we would use.
    fn holds(&self, text: &str, secret: &Plaintext) -> bool {
        let is_current = |ciphertext: &Ciphertext| match &self.method {
            Method::Pkcs7 if self.keyring.search(Half::Private).found.is_empty() => None,
            Method::Pkcs7 => {
                let envelope = crate::pkcs7::Envelope::parse(&ciphertext.bytes).ok()?;
                let (plaintext, key) = self.keyring.open_envelope(&envelope).ok()?;
                (key.key.fingerprint() == self.keyring.public_key().ok()?.key.fingerprint())
                    .then_some(plaintext)
            }
            method
                if *method == ciphertext.method
                    && self
                        .keyring
                        .compare_recipients(ciphertext)
                        .is_ok_and(|found| found.agrees()) =>
            {
                self.keyring.open(ciphertext).ok()
            }
            _ => None,
        };
        let tokens = token::served(text).unwrap_or_default();
        matches!(&tokens[..], [only] if only.span.range().len() == text.trim().len())
            && token::deliver(text, |ciphertext| is_current(ciphertext).ok_or(()))
                .is_ok_and(|delivered| delivered == *secret)
    }
}

/// A key that only a merge supplies is overridden by a new one, not changed at its anchor.
fn writable<'a>(
    source: &'a Source,
    document: &'a Document,
    key: &KeyPath,
) -> Result<Address<'a>, PathError> {
    let mut address = Address::new(source, document, key)?;
    if let Some(id) = address.node() {
        if document.text(id).is_none() && document.follow(id) != id {
            return Err(address.blocked(Obstacle::NotScalar(address.line(id))));
        }
        address
            .steps
            .pop_if(|step| !step.is_own && document.text(id).is_some());
    }
    address.check_own()?;
    Ok(address)
}

/// Whether Puppet would deliver exactly the secret at the path, and all else as before.
fn is_right(file: &Source, before: &Address<'_>, secret: &Plaintext) -> bool {
    let Ok(document) = Document::read(file) else {
        return false;
    };
    let Some(value) = document.find(&before.key).map(|id| document.value(id)) else {
        return false;
    };
    let text = value.as_str().unwrap_or_default();
    let Ok(delivered) = token::deliver(text, |_| Ok::<_, Infallible>(secret.clone()));
    let is_served = token::served(text).is_some_and(|tokens| tokens.len() == 1);
    if !is_served || delivered != *secret {
        return false;
    }
    let others = |document: &Document| {
        let mut scalars = Vec::new();
        document.visit_scalars(|id, path, role| {
            if role == crate::yaml::Role::Value
                && !before.key.segments().starts_with(path.segments())
            {
                scalars.push((path.clone(), document.value(id)));
            }
        });
        scalars
    };
    if before.is_aliased() {
        others(&document) == others(before.document)
    } else {
        address::data(&document) == before.data_with(Some(value))
    }
}
