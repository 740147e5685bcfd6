//! `eyaml verify`: checks that each value is whole, and under the key of its level.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::scope::Scope;
use crate::console::Console;
use crate::discovery::KeyFinder;
use crate::failures::Failures;
use crate::gpg::{self, KeyId};
use crate::inventory::{Inventory, Location, Place, Secret};
use crate::keyring::{self, Half, KeySource, Keyring, Origin, Public};
use crate::pkcs7::{Addressing, Envelope, Fingerprint};
use crate::source::Source;
use crate::token::{Ciphertext, Method, marker};
use crate::{fs, token};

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
    let inventory = Inventory::of(&source);
    inventory.check_limits(&source)?;
    let keyring = keys.keyring(Some(path));
    let expected = std::sync::OnceLock::new();
    let check = |secret: &Secret| {
        let ciphertext = secret.token.ciphertext(source.bytes());
        let method = keyring.method_of(&ciphertext).clone();
        let status = match &method {
            Method::Pkcs7 => check_pkcs7(
                &ciphertext,
                &keyring,
                expected.get_or_init(|| Expected::of(path, keys, &keyring)),
            ),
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
    let warnings = check_text(&source, &inventory, &mut values);
    values.sort_by_key(|value| value.location.line);
    Ok((values, warnings))
}

/// Finds what needs no key: damage, and secrets left in clear. Returns warnings.
fn check_text(source: &Source, inventory: &Inventory, values: &mut Vec<Checked>) -> Vec<String> {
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
    if memchr::memmem::find(source.bytes(), b"DEC").is_some() {
        for found in marker::scan(source.bytes(), |at| source.is_in_comment(at)) {
            let at = match found {
                Ok(marker) => marker.span.start,
                Err(fault) if source.bytes()[fault.offset..].starts_with(b"DEC") => fault.offset,
                Err(_) => continue,
            };
            let location = Location {
                file: source.path().into(),
                line: source.line(at),
                key: None,
            };
            fail(
                location,
                "a DEC marker holds a secret in clear\nhelp: encrypt it with `eyaml edit`, and change the secret if it was ever pushed",
            );
        }
    }
    if let (Err(error), [_, ..]) = (&inventory.document, &inventory.secrets[..]) {
        warnings.push(format!(
            "{}; treating the file as plain text",
            error.located(source)
        ));
    }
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

/// The key that a file's values should be under.
struct Expected {
    /// With the key's name, where we know it for sure.
    key: Option<(Fingerprint, String)>,
    /// It is the level's own, so a private key that is not its twin may just be another level's.
    is_of_level: bool,
    /// The key to look for in envelopes, or why there is none.
    public: Result<Public, Status>,
}

impl Expected {
    fn of(file: &Path, keys: &KeyFinder, keyring: &Keyring) -> Self {
        let of_level = |half| {
            let repo = keys
                .repo(Some(file))
                .filter(|_| keys.options().public.is_none())?;
            let located =
                repo.locate(repo.decrypting_levels_for(file).first()?, half, Some(file))?;
            (located.is_exact || located.path != repo.default_key(half))
                .then_some(KeySource::File(located.path))
        };
        let chosen = keyring.search(Half::Public).found.into_iter().next();
        let public = match (of_level(Half::Public), &chosen) {
            (Some(source), _) => keys.store().public(&source).map_err(keyring::Error::from),
            (None, Some(guess)) if guess.warning.is_some() && guess.origin != Origin::Given => {
                let status = Status::Unknown("hiera.yaml has several keys, and the one for these files is not on this machine".into());
                let key =
                    of_level(Half::Private).and_then(|source| keys.store().private(&source).ok());
                return Self {
                    key: key.map(|loaded| (loaded.key.fingerprint(), loaded.source.to_string())),
                    is_of_level: true,
                    public: Err(status),
                };
            }
            (None, _) => keyring.public_key().cloned(),
        };
        let level_private =
            of_level(Half::Private).and_then(|source| keys.store().private(&source).ok());
        let is_of_level = level_private.is_some() || of_level(Half::Public).is_some();
        // A public key that merely lay in keys/ does not overrule a private key that was named.
        let is_binding =
            is_of_level || keys.options().public.is_some() || keys.options().private.is_empty();
        let from_public = || {
            public
                .as_ref()
                .ok()
                .filter(|_| is_binding)
                .map(|loaded| (loaded.key.fingerprint(), loaded.source.to_string()))
        };
        Self {
            key: level_private
                .map(|loaded| (loaded.key.fingerprint(), loaded.source.to_string()))
                .or_else(from_public),
            is_of_level,
            public: public.map_err(|error| Status::Unchecked(error.to_string())),
        }
    }
}

fn check_pkcs7(ciphertext: &Ciphertext, keyring: &Keyring, expected: &Expected) -> Status {
    let envelope = match Envelope::parse(&ciphertext.bytes) {
        Ok(envelope) => envelope,
        Err(error) => {
            return Status::Failed(format!(
                "{error}\nhelp: restore it from git, or set the value again"
            ));
        }
    };
    const MOVE_IT: &str = "help: move it with `eyaml recrypt`, giving the private key that it is under, or set the value again";
    let lacks_level_key = || {
        let held = keyring.private_keys().unwrap_or_default();
        expected.is_of_level
            && !held.iter().any(|loaded| {
                expected
                    .key
                    .as_ref()
                    .is_some_and(|(key, _)| *key == loaded.key.fingerprint())
            })
    };
    match (keyring.open_envelope(&envelope), &expected.key) {
        (Ok((_, opener)), Some((key, name))) if opener.key.fingerprint() != *key => {
            Status::Failed(format!(
                "wrong key: it opens with {}, but its file's key is {name}\n{MOVE_IT}",
                opener.source
            ))
        }
        (Ok(_), _) => Status::Opens,
        (Err(keyring::Error::NoKey { .. }), _) => check_address(&envelope, expected, MOVE_IT),
        (Err(keyring::Error::WrongKey(_)), _) if lacks_level_key() => {
            check_address(&envelope, expected, MOVE_IT)
        }
        (Err(keyring::Error::WrongKey(tried)), _) => Status::Failed(format!(
            "wrong key: it was not encrypted for {tried}\n{MOVE_IT}"
        )),
        (Err(error @ keyring::Error::Load(_)), _) => Status::Unchecked(error.to_string()),
        (Err(error), _) => Status::Failed(error.to_string()),
    }
}

fn check_address(envelope: &Envelope, expected: &Expected, help: &str) -> Status {
    let public = match &expected.public {
        Ok(public) => public,
        Err(status) => return status.clone(),
    };
    match public.key.addressing(envelope) {
        Addressing::ThisKey => Status::Addressed,
        Addressing::AnotherKey => Status::Failed(format!(
            "wrong key: it names a key other than {}\n{help}",
            public.source
        )),
        Addressing::Unknowable => Status::Unknown(format!(
            "{} is a nameless {}, so which key a value is under cannot be known without the private key\n\
             help: `eyaml rotate` makes a certificate that each value names",
            public.source,
            if public.key.is_bare() {
                "key"
            } else {
                "certificate"
            }
        )),
    }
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
            "its recipients differ from {origin}: {differences}\nhelp: `eyaml recrypt` encrypts it for the listed recipients"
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
