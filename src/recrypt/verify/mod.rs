//! `eyaml verify`: checks that each value is whole, and under the key of its level.

mod pkcs7;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::pkcs7::Expected;
use super::scope::Scope;
use crate::base::console::Console;
use crate::base::diagnostic::Location;
use crate::base::source::Source;
use crate::gpg::{self, KeyId};
use crate::keys::discovery::KeyFinder;
use crate::keys::failures::Failures;
use crate::keys::keyring::Keyring;
use crate::sys::fs;
use crate::token;
use crate::token::{Ciphertext, Method, marker};
use crate::token::{Place, Secret, SecretFile};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// A private key opened it.
    Opens,
    /// It is well formed and names the right key or recipients. Nothing was decrypted.
    Addressed,
    /// It is well formed, and with these keys no more can be known.
    Unknown(String),
    /// A key that the check needs is missing.
    Unchecked(String),
    Failed(String),
}

pub(crate) struct Checked {
    pub(crate) location: Location,
    /// None for text that is not a token.
    pub(crate) method: Option<Method>,
    pub(crate) status: Status,
    /// The keys that can open a GPG value.
    pub(crate) readers: BTreeSet<KeyId>,
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) files: usize,
    pub(crate) values: Vec<Checked>,
    /// Files that could not be read.
    pub(crate) unread: Failures,
}

pub(crate) fn verify(paths: &[PathBuf], keys: &KeyFinder, console: &dyn Console) -> Report {
    let scope = Scope::gather(paths, keys, console);
    scope.warn_of_outside_links(console);
    for journal in &scope.journals {
        console.warn(&format!(
            "{} shows that a recrypt or rotate was interrupted\nhelp: run the same command again",
            journal.display()
        ));
    }
    let mut report = Report {
        files: scope.data.len(),
        values: Vec::new(),
        unread: scope.failures,
    };
    let results: Vec<_> = scope
        .data
        .par_iter()
        .map(|path| check_file(path, keys))
        .collect();
    for result in results {
        match result {
            Ok((values, warnings)) => {
                warnings.iter().for_each(|warning| console.warn(warning));
                report.values.extend(values);
            }
            Err(failures) => report.unread.append(failures),
        }
    }
    // A private key that was named and opens nothing is the wrong one, whatever the levels say.
    let is_pkcs7 = |value: &&mut Checked| {
        value.method == Some(Method::Pkcs7)
            && !matches!(value.status, Status::Failed(_) | Status::Unchecked(_))
    };
    if !keys.options().private.is_empty()
        && report
            .values
            .iter()
            .all(|value| value.status != Status::Opens)
    {
        for value in report.values.iter_mut().filter(is_pkcs7) {
            value.status =
                Status::Failed("wrong key: the private key that was named does not open it".into());
        }
    }
    report
}

fn check_file(path: &Path, keys: &KeyFinder) -> Result<(Vec<Checked>, Vec<String>), Failures> {
    let source = fs::read(path)?;
    let inventory = SecretFile::of(&source);
    inventory.check_limits(&source)?;
    let keyring = keys.keyring(Some(path));
    let expected = std::sync::OnceLock::new();
    let check = |secret: &Secret| {
        let ciphertext = secret.token.ciphertext(source.bytes());
        let method = keyring.method_of(&ciphertext).clone();
        let status = match &method {
            Method::Pkcs7 => expected
                .get_or_init(|| Expected::of(path, keys, &keyring))
                .check(&ciphertext, &keyring),
            Method::Gpg => check_gpg(&ciphertext, &keyring),
            Method::Other(tag) => {
                Status::Unknown(format!("this program does not have the method {tag}"))
            }
        };
        Checked {
            location: secret.location(&source),
            method: Some(method),
            status,
            readers: gpg::addressees(&ciphertext.bytes).unwrap_or_default(),
        }
    };
    let live = inventory
        .secrets
        .par_iter()
        .filter(|secret| secret.place != Place::Comment);
    let mut values: Vec<_> = live.map(check).collect();
    pkcs7::fail_strays(&mut values);
    let warnings = check_text(&source, &inventory, &mut values);
    values.sort_by_key(|value| value.location.line);
    Ok((values, warnings))
}

/// Finds what needs no key: damage, and secrets left in clear. Returns warnings.
fn check_text(source: &Source, inventory: &SecretFile, values: &mut Vec<Checked>) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut fail = |location, problem: &str| {
        values.push(Checked {
            location,
            method: None,
            status: Status::Failed(problem.into()),
            readers: BTreeSet::new(),
        })
    };
    for flaw in inventory
        .flaws
        .iter()
        .filter(|flaw| flaw.place != Place::Comment)
    {
        match flaw.problem() {
            Some(problem) => fail(flaw.location(source), problem),
            None if token::has_tag(source.slice(flaw.span)) => {
                warnings.push(format!(
                    "{}: a placeholder, which Puppet would deliver as it stands",
                    flaw.location(source)
                ));
            }
            None => {}
        }
    }
    for at in marker::stored(source) {
        let location = Location {
            file: source.path().into(),
            line: source.line(at),
            key: None,
        };
        fail(
            location,
            "a DEC marker holds a secret in clear\n\
             help: encrypt it with `eyaml edit`, and change the secret if it was \
             ever pushed",
        );
    }
    warnings.extend(inventory.yaml_warning(source));
    for (secret, is_served) in inventory.secrets.iter().zip(inventory.served(source)) {
        if !is_served && matches!(secret.place, Place::Value { .. } | Place::Key(_)) {
            warnings.push(format!(
                "{}: Puppet does not decrypt a token written this way; see `eyaml audit`",
                secret.location(source)
            ));
        }
    }
    warnings
}

fn check_gpg(ciphertext: &Ciphertext, keyring: &Keyring) -> Status {
    let comparison = match keyring.compare_recipients(ciphertext) {
        Ok(comparison) => comparison,
        Err(error) if error.is_malformed() => return Status::Failed(error.to_string()),
        Err(error) => return Status::Unchecked(error.to_string()),
    };
    let origin = keyring
        .recipients()
        .map_or("", |recipients| &recipients.origin);
    let missing = comparison
        .missing
        .iter()
        .map(|name| format!("{name} cannot read it"));
    let extra = comparison
        .extra
        .iter()
        .map(|id| format!("the key {id} can read it, and is not listed"));
    let differences = Vec::from_iter(missing.chain(extra));
    if !differences.is_empty() {
        let differences = differences.join("; ");
        Status::Failed(format!(
            "its recipients differ from {origin}: {differences}\n\
             help: `eyaml recrypt` encrypts it for the listed recipients"
        ))
    } else if comparison.unknown.is_empty() {
        Status::Addressed
    } else {
        Status::Unchecked(format!(
            "gpg has no public key for {}, listed in {origin}\nhelp: import it with `gpg --import`",
            comparison.unknown.join(", ")
        ))
    }
}
