//! The private keys that this user has for a file. Trying a wrong one does no harm, so all are
//! tried: first those that cost the user nothing, then the key command and locked keys.

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::store::Asking;
use super::subject::Subject;
use super::{Error, ErrorKind, Fingerprint, Half, KeySource, Opened, PrivateKey};
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::pkcs7::{self, OpenError};
use crate::sys::fs;

/// More key files to try, found only if the others fail.
pub(super) type Spares = Box<dyn Fn() -> Vec<PathBuf> + Send + Sync>;

/// Where keys are looked for, in this order. Each place is searched only when it is reached.
#[derive(Clone, Copy)]
enum Place {
    /// Flags and config files.
    Named,
    /// `./keys`, the level's own key, and `keys/` at the repository's root.
    Repository,
    /// `~/.eyaml/keys/`.
    Home,
    Spare,
}

const PLACES: [Place; 4] = [Place::Named, Place::Repository, Place::Home, Place::Spare];

struct Candidate {
    source: KeySource,
    /// For `--verbose`.
    reason: String,
}

#[derive(Default)]
pub(super) struct AtHand {
    pub(super) spares: Option<Spares>,
    candidates: [OnceLock<Vec<Candidate>>; PLACES.len()],
    /// A wrong key costs as much as the right one, so the key that last fitted goes first.
    last_fit: Mutex<Option<PrivateKey>>,
}

impl AtHand {
    /// Calls `open` with each key until one is not the wrong one. `likely` gives the key that the
    /// file should be under.
    pub(super) fn open(
        &self,
        subject: &Subject,
        asking: Asking,
        likely: &dyn Fn() -> Option<Fingerprint>,
        open: &dyn Fn(&pkcs7::PrivateKey) -> Result<Plaintext, OpenError>,
    ) -> Result<Opened, Error> {
        let last_fit = || self.last_fit.lock().unwrap_or_else(PoisonError::into_inner);
        let mut first = last_fit().clone();
        if first.is_none() {
            self.check_named(subject, asking)?;
            // With a key for each host there may be hundreds, so go by the modulus.
            if self.sources(subject, Place::Named).is_empty() && subject.store().in_home().len() > 1
            {
                first = likely().and_then(|wanted| self.find(subject, wanted, Asking::Never));
            }
        }
        let (mut tried, mut problem) = (Vec::<PrivateKey>::new(), None);
        for key in first.map(Ok).into_iter().chain(self.keys(subject, asking)) {
            let key = match key {
                Ok(key) if tried.iter().any(|it| it.fingerprint() == key.fingerprint()) => continue,
                Ok(key) => key,
                Err(error) => {
                    problem.get_or_insert(error);
                    continue;
                }
            };
            match open(&key.key) {
                Err(OpenError::WrongKey) => tried.push(key),
                result => {
                    let (plaintext, fingerprint) = (result?, key.fingerprint());
                    *last_fit() = Some(key);
                    let key = Some(fingerprint);
                    return Ok(Opened { plaintext, key });
                }
            }
        }
        // A key that could not be read may have been the right one.
        Err(problem.unwrap_or_else(|| self.none_fits(subject, &tried)))
    }

    /// Every usable key, no two alike. Fails if there is none, or a named one is unusable.
    pub(super) fn all(&self, subject: &Subject, asking: Asking) -> Result<Vec<PrivateKey>, Error> {
        self.check_named(subject, asking)?;
        let (mut keys, mut problem) = (Vec::<PrivateKey>::new(), None);
        for key in self.keys(subject, asking) {
            match key {
                Ok(key) if keys.iter().any(|it| it.fingerprint() == key.fingerprint()) => {}
                Ok(key) => keys.push(key),
                Err(error) => problem = problem.or(Some(error)),
            }
        }
        if keys.is_empty() {
            return Err(problem.unwrap_or_else(|| self.none_fits(subject, &[])));
        }
        Ok(keys)
    }

    pub(super) fn find(
        &self,
        subject: &Subject,
        wanted: Fingerprint,
        asking: Asking,
    ) -> Option<PrivateKey> {
        let mut keys = self.keys(subject, asking).flatten();
        keys.find(|key| key.fingerprint() == wanted)
    }

    pub(super) fn all_sources<'a>(
        &'a self,
        subject: &'a Subject,
    ) -> impl Iterator<Item = &'a KeySource> {
        self.all_candidates(subject).map(|it| &it.source)
    }

    /// A key that the user named must be usable, even if another would do.
    pub(super) fn check_named(&self, subject: &Subject, asking: Asking) -> Result<(), Error> {
        for Candidate { source, .. } in self.sources(subject, Place::Named) {
            let is_command = matches!(source, KeySource::Command(_));
            if !is_command && (asking == Asking::Allowed || !subject.store().needs_asking(source)) {
                subject.store().private(source, asking)?;
            }
        }
        Ok(())
    }

    fn keys<'a>(
        &'a self,
        subject: &'a Subject,
        asking: Asking,
    ) -> impl Iterator<Item = Result<PrivateKey, Error>> {
        let store = subject.store();
        let load = move |candidate: &Candidate| {
            let Candidate { source, reason } = candidate;
            let message = format!("Using the private key {source}: {reason}");
            subject.console().debug(&message);
            store.private(source, asking)
        };
        let free = self.all_candidates(subject);
        let free = free.filter(|it| !store.needs_asking(&it.source));
        let costly = self.all_candidates(subject);
        let costly = costly.filter(|it| store.needs_asking(&it.source));
        // Without asking, only a command that has run already gives a key.
        let costly = costly.map(load);
        let costly = costly.filter(move |key| asking == Asking::Allowed || key.is_ok());
        free.map(load).chain(costly)
    }

    fn all_candidates<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = &'a Candidate> {
        let places = PLACES.into_iter();
        places.flat_map(|place| self.sources(subject, place))
    }

    fn sources(&self, subject: &Subject, place: Place) -> &[Candidate] {
        self.candidates[place as usize].get_or_init(|| {
            let is_flagged = subject.options().private.iter().any(|it| it.is_flag());
            let each = |sources: &[KeySource], reason: &str| {
                Vec::from_iter(sources.iter().map(|it| Candidate::new(it.clone(), reason)))
            };
            match place {
                Place::Named => named(subject),
                Place::Home => each(subject.store().in_home(), "it is in ~/.eyaml/keys"),
                // As in hiera-eyaml, a flag replaces the keys that would be found.
                _ if is_flagged => Vec::new(),
                Place::Repository => in_repository(subject),
                Place::Spare => {
                    let mut paths = self.spares.as_ref().map(|find| find()).unwrap_or_default();
                    paths.retain(|path| fs::is_readable(path));
                    let mut sources = Vec::from_iter(paths.into_iter().map(KeySource::File));
                    sources.retain(|source| subject.store().is_private_key(source));
                    each(&sources, "hiera.yaml names it, or once did")
                }
            }
        })
    }

    fn none_fits(&self, subject: &Subject, tried: &[PrivateKey]) -> Error {
        const MOST_NAMED: usize = 4;
        let home = "or keep it under ~/.eyaml/keys/";
        if !tried.is_empty() {
            let names = match tried.len() {
                ..=MOST_NAMED => {
                    Vec::from_iter(tried.iter().map(|key| key.source.to_string())).join(" or ")
                }
                count => format!("any of the {count} private keys at hand"),
            };
            let error = Diagnostic::new(format!(
                "wrong key: the value was not encrypted for {names}"
            ));
            let help = "give its private key with --pkcs7-private-key, which may be repeated,";
            return Error::new(ErrorKind::WrongKey, error.help(format!("{help} {home}")));
        }
        let absent = subject.options().private.iter().map(|named| &named.value);
        let mut absent = absent.filter(|source| source.is_absent());
        if let Some(Err(error)) = absent
            .next()
            .map(|it| subject.store().private(it, Asking::Never))
        {
            return Error::new(ErrorKind::NoKey, error);
        }
        let mut looked =
            indexmap::IndexSet::from([Half::Private.default_path().display().to_string()]);
        for level in subject.level_keys() {
            looked.extend(
                level
                    .private
                    .map(|it| format!("{} (from hiera.yaml)", it.written)),
            );
        }
        looked.extend(
            subject
                .usual_path(Half::Private)
                .map(|it| it.display().to_string()),
        );
        let looked = Vec::from_iter(looked).join(", ");
        let error = Diagnostic::new(format!("found no private key; looked for {looked}"));
        let help = format!("name one with --pkcs7-private-key FILE, {home}");
        Error::new(ErrorKind::NoKey, error.help(help))
    }
}

impl Candidate {
    fn new(source: KeySource, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self { source, reason }
    }
}

/// A config file serves every day, so a key that it names may be missing today. One that a flag
/// names must be there.
fn named(subject: &Subject) -> Vec<Candidate> {
    let options = subject.options();
    if let Some(variable) = options.private.first()
        && options.named_twice.contains(&Half::Private)
    {
        subject.console().warn(&format!(
            "both private_key and private_key_env_var specified, using {}",
            variable.value
        ));
    }
    let present = options.private.iter();
    let present = present.filter(|named| named.is_flag() || !named.value.is_absent());
    Vec::from_iter(present.map(|named| {
        let option = named.origin.describe(&named.value.option(Half::Private));
        Candidate::new(named.value.clone(), format!("{option} names it"))
    }))
}

fn in_repository(subject: &Subject) -> Vec<Candidate> {
    let file = |path: PathBuf| Some(KeySource::File(path));
    let mut found = Vec::new();
    let mut add = |source: Option<KeySource>, reason: &str| {
        found.extend(source.map(|source| Candidate::new(source, reason)));
    };
    for level in subject.level_keys() {
        let Some(private) = level.private else {
            continue;
        };
        let reason = format!("hiera.yaml names it for the level \"{}\"", level.level.name);
        let copy = || private.copy().map(PathBuf::from).and_then(file);
        add(private.here.clone().or_else(copy), &reason);
    }
    let local = Some(Half::Private.default_path()).filter(|path| path.exists());
    add(local.and_then(file), "it is in ./keys");
    let usual = subject
        .usual_path(Half::Private)
        .filter(|it| fs::is_readable(it));
    add(
        usual.and_then(file),
        "it is in keys/ at the repository's root",
    );
    let mapped = (subject.project().zip(subject.file.as_ref()))
        .and_then(|(project, file)| project.mapped_key(file));
    let beside = mapped.and_then(|mapped| {
        let name = mapped
            .path
            .file_name()?
            .to_str()?
            .replace("public", "private");
        Some(mapped.path.with_file_name(name))
            .filter(|it| *it != mapped.path && fs::is_readable(it))
    });
    add(
        beside.and_then(file),
        "it is beside the public key that `keys:` names",
    );
    found
}
