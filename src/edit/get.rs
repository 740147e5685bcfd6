//! `eyaml get`: a file's data as Puppet would decrypt it, before any interpolation.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::address::{self, Address, Obstacle, PathError};
use crate::base::console::Console;
use crate::base::diagnostic::Location;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::base::value::Value;
use crate::keys::failures::Failures;
use crate::keys::keyring::{self, Keyring};
use crate::token::SecretFile;
use crate::token::{self, Ciphertext};
use crate::yaml::KeyPath;

/// Only the values under `key` are decrypted, so the rest may be under other keys.
pub(crate) fn get(
    source: &Source,
    key: Option<&KeyPath>,
    keyring: &Keyring,
    console: &dyn Console,
) -> Result<Value, PathError> {
    let inventory = SecretFile::of(source);
    let document = inventory
        .document
        .as_ref()
        .map_err(|error| error.in_file(source))?;
    let mut value = match key {
        None => address::data(document),
        Some(key) => {
            let address = Address::new(source, document, key)?;
            document.value(
                address
                    .node()
                    .ok_or_else(|| address.blocked(Obstacle::Missing))?,
            )
        }
    };
    let mut strings = Vec::new();
    collect_strings(&mut value, &mut strings);
    let tokens_of = |string: &&mut Value| {
        let text = string.as_str().unwrap_or_default();
        let tokens = token::served(text).unwrap_or_default();
        Vec::from_iter(tokens.iter().map(|token| token.ciphertext(text.as_bytes())))
    };
    let wanted: HashSet<Ciphertext> = strings.iter().flat_map(tokens_of).collect();
    let open = |ciphertext| (ciphertext, keyring.open(ciphertext));
    let opened: Opened<'_> = wanted.par_iter().map(open).collect();

    report(source, &inventory, key, &opened, console)?;
    for string in strings {
        let text = string.as_str().unwrap_or_default();
        let plaintext = |ciphertext: &Ciphertext| {
            opened
                .get(ciphertext)
                .cloned()
                .unwrap_or_else(|| keyring.open(ciphertext))
        };
        let mut delivered = token::deliver(text, plaintext)?;
        // Puppet can't deliver bytes that are not text, and they must not lose a final 0x0A.
        if delivered.to_text().is_none()
            && let Some([only]) = token::served(text).as_deref()
            && only.span.range().len() == text.trim().len()
        {
            delivered = plaintext(&only.ciphertext(text.as_bytes()))?;
        }
        *string = Value::from_bytes(delivered);
    }
    Ok(value)
}

type Opened<'a> = HashMap<&'a Ciphertext, Result<Plaintext, keyring::Error>>;

fn collect_strings<'a>(value: &'a mut Value, strings: &mut Vec<&'a mut Value>) {
    match value {
        Value::List(items) => items
            .iter_mut()
            .for_each(|item| collect_strings(item, strings)),
        Value::Map(map) => map
            .values_mut()
            .for_each(|item| collect_strings(item, strings)),
        Value::String(_) => strings.push(value),
        _ => {}
    }
}

/// Names the values that did not open, and those that Puppet would pass on as ciphertext.
fn report(
    source: &Source,
    inventory: &SecretFile,
    key: Option<&KeyPath>,
    opened: &Opened<'_>,
    console: &dyn Console,
) -> Result<(), Failures> {
    let is_wanted = |location: &Location| {
        location
            .key
            .as_ref()
            .is_some_and(|own| key.is_none_or(|key| own.segments().starts_with(key.segments())))
    };
    let mut failures = Failures::default();
    for (secret, is_served) in inventory.secrets.iter().zip(inventory.served(source)) {
        let location = secret.location(source);
        match opened.get(&secret.token.ciphertext(source.bytes())) {
            Some(Err(error)) => failures.add_key_error(location, error),
            None if !is_served && is_wanted(&location) => console.warn(&format!(
                "{location}: Puppet does not decrypt a token written this way, so it is shown encrypted\n\
                 help: `eyaml decrypt -e` shows it, and `eyaml audit` says how to mend it"
            )),
            _ => {}
        }
    }
    for flaw in &inventory.flaws {
        let location = flaw.location(source);
        if let Some(problem) = flaw.problem().filter(|_| {
            is_wanted(&location) && matches!(flaw.kind, crate::token::FlawKind::Damaged(_))
        }) {
            failures.add(location, problem);
        }
    }
    failures.into_result()
}
