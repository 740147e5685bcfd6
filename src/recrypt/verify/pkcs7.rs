//! Whether a PKCS7 value is under the key of its level, in a form that every hiera-eyaml opens.
//!
//! hiera-eyaml 3 needs the level's certificate, and opens only a value that names it. Later
//! versions need only the private key, and try only a value's first recipient.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::Status;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::printable::shell_word;
use crate::hiera::Level;
use crate::keys::{Addressing, ErrorKind, FileKeys, Fingerprint, Half, KeyOption, Keys, LevelKey};
use crate::keys::{Error, Origin, PrivateKey, PublicKey};
use crate::pkcs7::Envelope;
use crate::project::Project;
use crate::recrypt::readers;
use crate::sys::fs;
use crate::token::Ciphertext;

/// The key that a file's values should be under.
pub(super) struct Expected {
    /// What to call it.
    pub(super) name: String,
    /// Its public half, or why that is not known.
    public: Result<PublicKey, Status>,
    /// Its private half, if it is at hand.
    pub(super) private: Option<PrivateKey>,
    /// It is only what lies in `keys/`, and may have been forgotten in a change of key.
    pub(super) may_be_stale: bool,
    /// The repository has only one key, or says which is this file's.
    is_sure: bool,
    /// A flag or a config file names a private key.
    has_named_keys: bool,
    /// A flag or a config file names GPG recipients.
    has_named_recipients: bool,
    /// For a file that no level reads: the keys of all levels, any of which will do.
    others: Vec<PublicKey>,
    /// What keeps the level from opening any value.
    problem: Option<Diagnostic>,
    warnings: Mutex<Diagnostics>,
}

impl Expected {
    pub(super) fn of(
        file: &Path,
        reader: Option<(&Project, &Level)>,
        keys: &Keys,
        file_keys: &FileKeys,
    ) -> Self {
        let level = reader.map(|(project, level)| LevelKey::of(project, level, Some(file)));
        let is_flagged = keys
            .settings()
            .public
            .as_ref()
            .is_some_and(|it| it.is_flag());
        let here = |half| {
            let option: &KeyOption = level.as_ref().filter(|_| !is_flagged)?.half(half)?;
            option.here.as_ref()
        };
        let project = keys.projects().holding(file);
        let is_sure = is_flagged
            || file_keys.repository_key().is_ok()
            || !project.as_deref().is_some_and(readers::has_several_keys);
        let public = match (here(Half::Public), is_sure) {
            (Some(source), _) => keys.load_public(source).map_err(Status::of_error),
            (None, true) => file_keys.public_key().cloned().map_err(Status::of_error),
            (None, false) => file_keys
                .repository_key()
                .cloned()
                .map_err(|it| match it.kind {
                    // The server never opens a file that no level reads.
                    ErrorKind::NoKey if level.is_none() => Status::Unknown(it.into()),
                    _ => Status::of_error(it),
                }),
        };
        let servers = here(Half::Private).and_then(|source| keys.load_private(source).ok());
        let of_public = || file_keys.private_key(public.as_ref().ok()?.fingerprint());
        let usual = Path::new("keys").join(Half::Public.file_name());
        let mut expected = Self {
            name: match (&public, level.as_ref().and_then(LevelKey::name)) {
                (Ok(public), _) => name_of(public),
                (Err(_), name) => name.unwrap_or("(not named)").into(),
            },
            may_be_stale: servers.is_none()
                && here(Half::Public).is_none()
                && file_keys.public_key_origin() != Some(&Origin::Flag)
                && (public.as_ref().ok().and_then(|it| it.source().path()))
                    .is_some_and(|it| it.ends_with(&usual)),
            private: servers.or_else(of_public),
            has_named_keys: !keys.settings().private.is_empty(),
            has_named_recipients: keys.settings().names_recipients(),
            is_sure,
            others: Vec::new(),
            problem: None,
            warnings: Mutex::default(),
            public,
        };
        match (&level, project) {
            (Some(level), _) => expected.check_level(level, file_keys),
            (None, Some(project)) if !is_sure => expected.others = keys_of_levels(&project, keys),
            (None, _) => {}
        }
        expected
    }

    pub(super) fn key(&self) -> Option<Fingerprint> {
        let public = || self.public.as_ref().ok().map(PublicKey::fingerprint);
        self.private
            .as_ref()
            .map(PrivateKey::fingerprint)
            .or_else(public)
    }

    fn check_level(&mut self, key: &LevelKey<'_>, file_keys: &FileKeys) {
        let (level, name) = (key.level, &key.level.name);
        let at = level.config.file.location(level.name_span.start);
        let is_named = key.public.as_ref().is_some_and(|it| it.here.is_some());
        match (&self.public, &self.private) {
            (Ok(public), Some(private)) if public.fingerprint() != private.fingerprint() => {
                let problem = Diagnostic::new(format!(
                    "the level \"{name}\" has the private key {}, and {} is not its public key",
                    private.source(),
                    self.name
                ));
                let problem = problem.help("put that private key's own certificate there");
                match is_named {
                    true => self.problem = Some(problem),
                    false => self.warn(problem),
                }
            }
            (Ok(public), _) if public.is_bare() => self.warn(
                Diagnostic::new(format!(
                    "{} is a bare key, and hiera-eyaml 3 opens nothing without a certificate",
                    self.name
                ))
                .help("if a server has that version, `eyaml rotate` moves to a pair that has one"),
            ),
            _ => {}
        }
        if let (Some(own), Ok(copy)) = (self.key().filter(|_| is_named), file_keys.repository_key())
            && copy.fingerprint() != own
        {
            self.warn(stale_copy(&name_of(copy)));
        }
        if key.public.is_none() && key.private.is_some() {
            let warning = Diagnostic::new(format!(
                "the level \"{name}\" has no pkcs7_public_key option, without which hiera-eyaml 3 \
                 opens nothing"
            ));
            self.warn(warning.at(at).help("add it; later versions ignore it"));
        }
    }

    /// The value's status, and the key that opened it.
    pub(super) fn check(
        &self,
        value: &Ciphertext,
        at: &Location,
        keys: &FileKeys,
    ) -> (Status, Option<Fingerprint>) {
        let envelope = match Envelope::parse(&value.bytes) {
            Ok(envelope) => envelope,
            Err(error) => {
                let problem = Diagnostic::from(Error::from(error));
                let help = "restore it from git, or set the value again";
                return (Status::Failed(problem.help(help)), None);
            }
        };
        if envelope.is_single_des() {
            let warning = Diagnostic::new(
                "the value is in single DES, which can be broken, and which OpenSSL 3 does not open",
            );
            self.warn(
                warning
                    .at(at.clone())
                    .help(format!("`{}` moves it to AES", self.recrypt(""))),
            );
        }
        // Trying each of the user's other keys on each value would be slow, and could teach nothing.
        if self.private.is_none()
            && !self.has_named_keys
            && (self.public.as_ref())
                .is_ok_and(|it| it.addressing(&envelope) == Addressing::ThisKey)
        {
            return (self.check_address(&envelope), None);
        }
        // A key that merely lay about, and can't be read, is as good as none.
        let is_lacking = |error: &Error| {
            error.is_not_ours() || error.kind == ErrorKind::UnusableKey && !self.has_named_keys
        };
        let opened = match self.private.as_ref().map(|key| (key, key.open(value))) {
            Some((key, Ok(_))) => keys.check_named_keys().map(|()| Some(key.fingerprint())),
            _ => keys.open(value).map(|opened| opened.key),
        };
        let opener = opened.clone().ok().flatten();
        let status = match (opened, &self.problem) {
            (Err(error), _) if !is_lacking(&error) => Status::of_error(error),
            (_, Some(problem)) => Status::Failed(problem.clone()),
            (Ok(_), None) if self.key().is_none() => Status::Opens,
            (Ok(_), None) if self.key() == opener => self.check_recipient(&envelope, Status::Opens),
            (Ok(_), None) => {
                let key = opener.and_then(|it| keys.private_key(it));
                let key = key.map_or("another key".into(), |it| it.source().to_string());
                self.wrong_key(format!(
                    "it opens with {key}, but its file's key is {}",
                    self.name
                ))
            }
            (Err(error), None)
                if self.key().is_none()
                    && self.is_sure
                    && self.has_named_keys
                    && error.kind == ErrorKind::WrongKey =>
            {
                Status::Failed(error.into())
            }
            (Err(_), None) => match &self.private {
                Some(key) => self.wrong_key(format!("it was not encrypted for {}", key.source())),
                None => self.check_address(&envelope),
            },
        };
        (status, opener)
    }

    fn check_address(&self, envelope: &Envelope) -> Status {
        let name = &self.name;
        let public = match &self.public {
            Ok(public) => public,
            Err(_)
                if self
                    .others
                    .iter()
                    .any(|it| it.addressing(envelope) == Addressing::ThisKey) =>
            {
                return Status::Addressed;
            }
            Err(status) => return status.clone(),
        };
        let status = match public.addressing(envelope) {
            Addressing::ThisKey => Status::Addressed,
            Addressing::AnotherKey => {
                return self.wrong_key(format!("it names a key other than {name}"));
            }
            Addressing::Unknowable => {
                let kind = if public.is_bare() {
                    "key"
                } else {
                    "certificate"
                };
                let reason = Diagnostic::new(format!(
                    "{name} is a nameless {kind}, so which key a value is under cannot be known \
                     without the private key"
                ));
                Status::Unknown(
                    reason.help("`eyaml rotate` makes a certificate that each value names"),
                )
            }
        };
        self.check_recipient(envelope, status)
    }

    /// For a value that is under the right key. `sound` is its status if all is well.
    fn check_recipient(&self, envelope: &Envelope, sound: Status) -> Status {
        let is_own = |it: &&PublicKey| !it.is_bare() && Some(it.fingerprint()) == self.key();
        let problem = match self
            .public
            .as_ref()
            .ok()
            .filter(is_own)
            .map(|it| it.place_in(envelope))
        {
            Some(None) => format!(
                "it is under the right key, but names another certificate than {}, so hiera-eyaml \
                 3 does not open it",
                self.name
            ),
            Some(Some(1..)) => "the level's key is not its first recipient, the only one that \
                                hiera-eyaml 4 and later try"
                .into(),
            Some(Some(0)) | None => return sound,
        };
        let help = format!(
            "`{}` encrypts it afresh, for the level's certificate alone",
            self.recrypt("")
        );
        Status::Failed(Diagnostic::new(problem).help(help))
    }

    fn wrong_key(&self, cause: String) -> Status {
        let command = self.recrypt(" --pkcs7-private-key ITS_KEY");
        let help = format!("set the value again, or move it with `{command}`");
        Status::Failed(Diagnostic::new(format!("wrong key: {cause}")).help(help))
    }

    /// A command for a help line. `recrypt` obeys a stale config file, so this leaves it no choice.
    fn recrypt(&self, private: &str) -> String {
        let public = self.public.as_ref().ok();
        let public = public.filter(|it| Some(it.fingerprint()) == self.key());
        let public = match public.filter(|it| it.source().path().is_some()) {
            Some(_) => shell_word(&self.name),
            None => "CERTIFICATE".into(),
        };
        let skip = if self.has_named_recipients {
            " --skip-method gpg"
        } else {
            ""
        };
        format!("eyaml recrypt FILE{private} --pkcs7-public-key {public}{skip}")
    }

    fn warn(&self, warning: Diagnostic) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.add(warning);
    }

    pub(super) fn take_warnings(&mut self) -> Diagnostics {
        std::mem::take(
            self.warnings
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }
}

pub(super) fn stale_copy(name: &str) -> Diagnostic {
    let warning =
        format!("{name} is not the key that the values are under, but new ones would be for it");
    Diagnostic::new(warning).help("replace it with the certificate that the servers have")
}

/// A file below the current folder goes by its way from there.
fn name_of(public: &PublicKey) -> String {
    let from_here = || {
        let (path, here) = (public.source().path()?, Path::new(".").canonicalize().ok()?);
        let way = fs::relative(&std::path::absolute(path).ok()?, &here);
        (path.is_absolute() && path.starts_with(here) || path.starts_with(".")).then_some(way)
    };
    from_here().map_or_else(
        || public.source().to_string(),
        |it| it.display().to_string(),
    )
}

fn keys_of_levels(project: &Project, keys: &Keys) -> Vec<PublicKey> {
    let files =
        readers::level_keys(project).filter_map(|it| readers::example_file(project, it.level));
    Vec::from_iter(files.flat_map(|file| keys.for_file(&file).repository_key().cloned()))
}
