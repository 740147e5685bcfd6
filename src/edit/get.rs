//! `eyaml get`: a file's data as Puppet would decrypt it, before any interpolation.

use std::collections::{HashMap, HashSet};

use super::address::{self, Address};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::source::Source;
use crate::base::value::Value;
use crate::keys::{Error, FileKeys, Opened};
use crate::token::{self, Ciphertext, DefectKind, SecretFile};
use crate::yaml::KeyPath;

/// Only the values under `key` are decrypted, so the rest may be under other keys.
pub(crate) fn get(
    source: &Source,
    key: Option<&KeyPath>,
    keys: &FileKeys,
    console: &dyn Console,
) -> Result<Value, Diagnostics> {
    let file = SecretFile::of(source);
    if let Some(conflict) = token::conflict(source, &file) {
        return Err((&conflict).into());
    }
    let document = file
        .document
        .as_ref()
        .map_err(|error| error.in_file(source))?;
    let mut value = match key {
        None => address::data(document),
        Some(key) => document.value(Address::new(source, document, key)?.existing()?.value),
    };
    let mut strings = Vec::new();
    collect_strings(&mut value, &mut strings);
    let tokens_of = |string: &&mut Value| {
        let text = string.as_str().unwrap_or_default();
        let tokens = token::served(text).unwrap_or_default();
        Vec::from_iter(tokens.iter().map(|token| token.ciphertext(text.as_bytes())))
    };
    let wanted: HashSet<Ciphertext> = strings.iter().flat_map(tokens_of).collect();
    let wanted = Vec::from_iter(&wanted);
    let results: Results<'_> = wanted.iter().copied().zip(keys.open_all(&wanted)).collect();

    report(source, &file, key, &results, console)?;
    for string in strings {
        let text = string.as_str().unwrap_or_default();
        let plaintext = |ciphertext: &Ciphertext| {
            let result = results.get(ciphertext).cloned();
            result
                .unwrap_or_else(|| keys.open(ciphertext))
                .map(|opened| opened.plaintext)
        };
        let mut delivered = token::deliver(text, plaintext)?;
        // Puppet can't deliver bytes that are not text, and they must not lose a final 0x0A.
        if delivered.to_text().is_none()
            && let Some(only) = token::sole_token(text)
        {
            delivered = plaintext(&only.ciphertext(text.as_bytes()))?;
        }
        *string = Value::from_bytes(delivered);
    }
    Ok(value)
}

type Results<'a> = HashMap<&'a Ciphertext, Result<Opened, Error>>;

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
    file: &SecretFile,
    key: Option<&KeyPath>,
    results: &Results<'_>,
    console: &dyn Console,
) -> Result<(), Diagnostics> {
    let is_wanted = |location: &Location| {
        location
            .key
            .as_ref()
            .is_some_and(|own| key.is_none_or(|key| own.starts_with(key)))
    };
    let (mut errors, mut warnings) = (Diagnostics::default(), Diagnostics::default());
    for (secret, is_served) in file.secrets.iter().zip(file.served(source)) {
        let location = secret.location(source);
        match results.get(&secret.token.ciphertext(source.bytes())) {
            Some(Err(error)) => errors.add_at(location, error),
            None if !is_served && is_wanted(&location) => warnings.add_at(
                location,
                Diagnostic::new(
                    "Puppet does not decrypt a token written this way, so it is shown encrypted",
                )
                .help("`eyaml decrypt -e` shows it, and `eyaml audit` says how to mend it"),
            ),
            _ => {}
        }
    }
    console.warn_of_all(&warnings);
    let defects = token::defects(source, file);
    errors.append(
        defects
            .iter()
            .filter(|it| it.kind == DefectKind::Broken && is_wanted(&it.at))
            .collect(),
    );
    errors.into_result()
}
