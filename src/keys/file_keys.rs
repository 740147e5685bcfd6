//! Opens and seals the values of one file, with whichever method each needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use super::at_hand::{AtHand, Attempt};
use super::choice::{Choice, Chosen, Policy};
use super::repository::{self, Answer};
use super::store::Asking;
use super::subject::Subject;
use super::{Addressing, Error, ErrorKind, Fingerprint, Opened, Origin, PERMIT};
use super::{PrivateKey, PublicKey, for_gpg, missing_option, pairing};
use crate::base::diagnostic::Diagnostic;
use crate::base::secret::Plaintext;
use crate::gpg::{self, Gpg, GpgMethod, Recipients};
use crate::method::Method;
use crate::pkcs7::{self, Envelope, OpenError, Pkcs7};
use crate::token::{Ciphertext, Tag};

/// Each key is found on first use, so work that needs only one half never touches the other.
pub(crate) struct FileKeys {
    pub(super) subject: Subject,
    pub(super) at_hand: AtHand,
    pub(super) policy: Policy,
    asking: Asking,
    answer: OnceLock<Answer>,
    chosen: OnceLock<Result<Chosen, Error>>,
    default_method: OnceLock<Tag>,
    gpg: OnceLock<Gpg>,
    recipients: OnceLock<Result<Recipients, Error>>,
}

/// Who can open what is sealed for a file. A value can be copied between files with equal ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Readers {
    Pkcs7(Fingerprint),
    Gpg(BTreeSet<String>),
    /// A plugin's options are the user's, and so the same for every file.
    Plugin(Tag),
}

impl FileKeys {
    pub(super) fn new(subject: Subject) -> Self {
        Self {
            subject,
            at_hand: AtHand::default(),
            policy: Policy::Repository,
            asking: Asking::Allowed,
            answer: OnceLock::new(),
            chosen: OnceLock::new(),
            default_method: OnceLock::new(),
            gpg: OnceLock::new(),
            recipients: OnceLock::new(),
        }
    }

    /// Lets the user's config and `./keys` beat the repository's key, with a warning.
    pub(crate) fn obeying_config(mut self) -> Self {
        self.policy = Policy::Obey;
        self
    }

    /// Leaves out private keys that need a passphrase or the key command.
    pub(crate) fn without_asking(mut self) -> Self {
        self.asking = Asking::Never;
        self
    }

    /// Adds private key files, such as those of other revisions. `find` is called only if no
    /// other key fits, and not at all if a flag names the keys.
    pub(crate) fn also_trying(
        mut self,
        find: impl Fn() -> Vec<PathBuf> + Send + Sync + 'static,
    ) -> Self {
        self.at_hand.spares = Some(Box::new(find));
        self
    }

    /// The same file's keys as the repository gives them now. A write asks again once it holds
    /// the lock, since a rotation may have run meanwhile.
    pub(crate) fn reloaded(&self) -> Self {
        let keys = &self.subject.keys;
        keys.projects().reload();
        let file = self.subject.file.as_deref();
        Self {
            policy: self.policy,
            asking: self.asking,
            ..file.map_or_else(|| keys.for_value(), |file| keys.for_file(file))
        }
    }

    pub(crate) fn settings(&self) -> &super::Options {
        self.subject.options()
    }

    /// The one place that knows which methods there are.
    fn method(&self, tag: &Tag) -> Result<Box<dyn Method + '_>, Error> {
        match (tag, &self.subject.options().plugins) {
            (Tag::Pkcs7, _) => Ok(Box::new(Pkcs7(self))),
            (Tag::Gpg, _) => Ok(Box::new(GpgMethod {
                gpg: self.gpg(),
                supply: self,
            })),
            (Tag::Other(_), Some(plugins)) => plugins.method(tag),
            (Tag::Other(name), None) => Err(Error::unknown_method(name)),
        }
    }

    pub(crate) fn open(&self, value: &Ciphertext) -> Result<Opened, Error> {
        self.open_all(&[value])
            .pop()
            .unwrap_or_else(|| Err(no_result()))
    }

    /// One result for each value, in order. PKCS7 and GPG values are opened on all cores.
    pub(crate) fn open_all(&self, values: &[&Ciphertext]) -> Vec<Result<Opened, Error>> {
        let mut batches = BTreeMap::<&Tag, (Vec<usize>, Vec<&Ciphertext>)>::new();
        for (place, value) in values.iter().enumerate() {
            let (places, batch) = batches.entry(self.method_of(value)).or_default();
            places.push(place);
            batch.push(value);
        }
        let mut results = BTreeMap::new();
        for (tag, (places, batch)) in batches {
            self.subject.console().trace(&format!("{tag} decrypt"));
            let opened = match self.method(tag) {
                Ok(method) => method.open(&batch, PERMIT),
                Err(error) => vec![Err(error); batch.len()],
            };
            results.extend(places.into_iter().zip(opened));
        }
        let result = |place| results.remove(&place).unwrap_or_else(|| Err(no_result()));
        (0..values.len()).map(result).collect()
    }

    pub(crate) fn seal(&self, tag: &Tag, value: &Plaintext) -> Result<Ciphertext, Error> {
        self.seal_all(tag, &[value])?.pop().ok_or_else(no_result)
    }

    pub(crate) fn seal_all(
        &self,
        tag: &Tag,
        values: &[&Plaintext],
    ) -> Result<Vec<Ciphertext>, Error> {
        if !values.is_empty() {
            self.subject.console().trace(&format!("{tag} encrypt"));
        }
        let sealed = self.method(tag)?.seal(values)?;
        if sealed.len() != values.len() {
            return Err(no_result());
        }
        Ok(sealed)
    }

    /// Fails now, and not after the user has typed a secret.
    pub(crate) fn check_can_seal(&self, tag: &Tag) -> Result<(), Error> {
        self.seal_all(tag, &[]).map(drop)
    }

    /// Seals unsaved work for a key that this user can open, which the file's may not be.
    pub(crate) fn seal_for_self(&self, value: &Plaintext) -> Option<Ciphertext> {
        let held = self
            .at_hand
            .all(&self.subject, Asking::Never)
            .unwrap_or_default();
        let is_held =
            |key: &&PublicKey| held.iter().any(|it| it.fingerprint() == key.fingerprint());
        let to_own_key = || {
            let bytes = held.first()?.key.public_half()?.seal(value).ok()?;
            let method = Tag::Pkcs7;
            Some(Ciphertext::new(method, bytes))
        };
        let to_pair = self.public_key().ok().filter(is_held);
        let usual = [self.default_method(), &Tag::Pkcs7, &Tag::Gpg];
        (to_pair.and_then(|key| key.seal(value).ok()))
            .or_else(to_own_key)
            .or_else(|| usual.into_iter().find_map(|tag| self.seal(tag, value).ok()))
    }

    /// Checks what can be checked of a value with no key, and with no plugin.
    pub(crate) fn check_form(&self, value: &Ciphertext) -> Result<(), Error> {
        match self.method_of(value) {
            Tag::Pkcs7 => Ok(Envelope::parse(&value.bytes).map(drop)?),
            Tag::Gpg if gpg::addressees(&value.bytes).is_none() => {
                Err(gpg::Error::Malformed.into())
            }
            Tag::Gpg | Tag::Other(_) => Ok(()),
        }
    }

    /// Whether a value is for the readers that a new one would have. It needs no private key,
    /// but is exact where the right one is at hand.
    pub(crate) fn addressing(&self, value: &Ciphertext) -> Result<Addressing, Error> {
        let tag = self.method_of(value);
        let said = self.method(tag)?.inspect(value)?;
        if *tag != Tag::Pkcs7 || said == Addressing::AnotherKey {
            return Ok(said);
        }
        let wanted = self.public_key()?.fingerprint();
        let private = self.at_hand.find(&self.subject, wanted, Asking::Never);
        match private.map(|private| private.open(value)) {
            None => Ok(said),
            Some(Ok(_)) => Ok(Addressing::ThisKey),
            Some(Err(error)) if error.kind == ErrorKind::WrongKey => Ok(Addressing::AnotherKey),
            Some(Err(error)) => Err(error),
        }
    }

    pub(crate) fn readers(&self, tag: &Tag) -> Result<Readers, Error> {
        Ok(match tag {
            Tag::Pkcs7 => Readers::Pkcs7(self.public_key()?.fingerprint()),
            Tag::Gpg => Readers::Gpg(self.recipients()?.names().map(String::from).collect()),
            Tag::Other(_) => Readers::Plugin(tag.clone()),
        })
    }

    /// The method for new values.
    pub(crate) fn default_method(&self) -> &Tag {
        self.default_method
            .get_or_init(|| Choice::new(self).method())
    }

    /// A token with no tag is scanned as PKCS7, but belongs to the default method.
    pub(crate) fn method_of<'a>(&'a self, value: &'a Ciphertext) -> &'a Tag {
        if !value.is_untagged() {
            return &value.method;
        }
        match self.default_method() {
            Tag::Gpg if gpg::addressees(&value.bytes).is_none() => &value.method,
            default => default,
        }
    }

    /// Why Puppet would not open a value of this method in this file, if it would not.
    pub(crate) fn why_puppet_cannot_open(&self, tag: &Tag) -> Option<Diagnostic> {
        let (project, file) = (self.subject.own_project()?, self.subject.file.as_ref()?);
        let lacks_option = || missing_option(self.subject.readers().first()?, tag);
        let broken_config = project.config_errors().into_iter().next();
        broken_config
            .or_else(|| project.why_not_decrypted(file))
            .or_else(lacks_option)
    }

    /// The public key that new values are sealed for.
    pub(crate) fn public_key(&self) -> Result<&PublicKey, Error> {
        Ok(&self.chosen()?.key)
    }

    /// Who named that key. None if it was found in the repository, or there is none.
    pub(crate) fn public_key_origin(&self) -> Option<&Origin> {
        self.chosen().ok()?.origin.as_ref()
    }

    /// The public key that the repository gives the file, whatever the user's settings say.
    /// The error's kind is `NoKey` if the repository does not have it or does not say which.
    pub(crate) fn repository_key(&self) -> Result<&PublicKey, Error> {
        match self.answer() {
            Answer::Key(found) => Ok(&found.key),
            Answer::Missing(why) | Answer::Unsure { why, .. } => {
                Err(Error::new(ErrorKind::NoKey, why.clone()))
            }
            Answer::Broken(error) => Err(error.clone()),
        }
    }

    /// Every private key at hand: at least one, and no two alike.
    pub(crate) fn private_keys(&self) -> Result<Vec<PrivateKey>, Error> {
        self.at_hand.all(&self.subject, self.asking)
    }

    /// The private key with this modulus, if it is at hand.
    pub(crate) fn private_key(&self, wanted: Fingerprint) -> Option<PrivateKey> {
        self.at_hand.find(&self.subject, wanted, self.asking)
    }

    /// Fails if the user named a private key that can't be read, which is not the same as none.
    pub(crate) fn check_named_keys(&self) -> Result<(), Error> {
        self.at_hand.check_named(&self.subject, self.asking)
    }

    /// The certificates on this machine for a key: the file's own, and those beside private keys.
    pub(crate) fn certificates(&self, wanted: Fingerprint) -> Vec<PublicKey> {
        let store = self.subject.store();
        let named = self.subject.options().public.iter();
        let named = named.flat_map(|named| store.public(&named.value));
        let beside = self.at_hand.certificates(&self.subject);
        let all = named.chain(self.repository_key().cloned()).chain(beside);
        all.filter(|key| key.fingerprint() == wanted).collect()
    }

    /// Fails, or warns, if the values that are there already show the public key to be wrong.
    pub(crate) fn check_pair(&self) -> Result<(), Error> {
        pairing::check(self)
    }

    pub(crate) fn gpg(&self) -> &Gpg {
        self.gpg.get_or_init(|| for_gpg::gpg(&self.subject))
    }

    pub(crate) fn recipients(&self) -> Result<&Recipients, Error> {
        let find = || for_gpg::recipients(&self.subject, self.policy);
        self.recipients
            .get_or_init(find)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Compares who can open a GPG value with who should, without decrypting it.
    pub(crate) fn compare_recipients(&self, value: &Ciphertext) -> Result<gpg::Comparison, Error> {
        self.check_form(value)?;
        Ok(self.gpg().compare(&value.bytes, self.recipients()?)?)
    }

    pub(super) fn answer(&self) -> &Answer {
        self.answer
            .get_or_init(|| repository::answer(&self.subject))
    }

    fn chosen(&self) -> Result<&Chosen, Error> {
        self.chosen
            .get_or_init(|| Choice::new(self).public_key())
            .as_ref()
            .map_err(Clone::clone)
    }
}

impl pkcs7::KeySupply for FileKeys {
    fn public(&self) -> Result<&pkcs7::PublicKey, Error> {
        Ok(&self.public_key()?.key)
    }

    fn try_private(
        &self,
        envelope: &Envelope,
        open: &dyn Fn(&pkcs7::PrivateKey) -> Result<Plaintext, OpenError>,
    ) -> Result<Opened, Error> {
        let expected = &|| Some(self.repository_key().ok()?.fingerprint());
        let attempt = Attempt {
            envelope,
            open,
            expected,
        };
        self.at_hand.open(&self.subject, self.asking, &attempt)
    }
}

impl gpg::RecipientSupply for FileKeys {
    fn recipients(&self) -> Result<&Recipients, Error> {
        FileKeys::recipients(self)
    }
}

fn no_result() -> Error {
    let message = "the method did not give one result for each value";
    Error::new(ErrorKind::Failed, Diagnostic::new(message))
}
