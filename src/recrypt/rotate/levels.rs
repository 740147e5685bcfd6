//! Decides which levels of hiera.yaml are under the key that is being rotated.

use std::collections::BTreeMap;
use std::path::Path;

use crate::hiera::Level;
use crate::keys::discovery::{KeyFinder, Repo};
use crate::keys::keyring::Half;
use crate::pkcs7::{Addressing, Envelope, Fingerprint};
use crate::recrypt::plan::Plan;
use crate::token::{Ciphertext, Method};

/// Levels that name the same private key stand or fall together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct KeyName(pub(super) String);

impl KeyName {
    /// None for a level that has no PKCS7 key, such as a GPG one.
    pub(super) fn of(level: &Level) -> Option<Self> {
        let variables = ["pkcs7_private_key_env_var", "pkcs7_b64_private_key_env_var"];
        let variable = variables
            .into_iter()
            .find_map(|option| level.option(option)?.value.as_str());
        let path = Half::BOTH
            .into_iter()
            .find_map(|half| Repo::written(level, half));
        variable
            .map(|name| format!("${name}"))
            .or(path.map(String::from))
            .map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// Under the old key, or the new one already.
    Rotating,
    OtherKey,
    /// Its key is not on this machine, and it has no value to go by.
    Unknown,
}

pub(super) struct Levels<'a> {
    repo: &'a Repo,
    keys: &'a KeyFinder,
    standings: BTreeMap<KeyName, Standing>,
}

impl<'a> Levels<'a> {
    /// `ours` are the old keys and the new one.
    pub(super) fn judge(
        repo: &'a Repo,
        keys: &'a KeyFinder,
        ours: &[Fingerprint],
        plans: &[Plan],
    ) -> Self {
        let mut levels = Self {
            repo,
            keys,
            standings: BTreeMap::new(),
        };
        let mut opens: BTreeMap<KeyName, bool> = BTreeMap::new();
        for plan in plans {
            let has_live_value = plan
                .stuck
                .iter()
                .any(|stuck| !stuck.is_comment && stuck.ciphertext.method == Method::Pkcs7);
            if let Some(name) = levels
                .name_for(&plan.path)
                .filter(|_| has_live_value || plan.opened_live > 0)
            {
                *opens.entry(name).or_default() |= plan.opened_live > 0;
            }
        }
        let named = Vec::from_iter(
            repo.decrypting_levels()
                .into_iter()
                .filter_map(|level| Some((KeyName::of(level)?, level))),
        );
        let is_only_key = named.windows(2).all(|pair| pair[0].0 == pair[1].0);
        for (name, level) in named {
            let is_ours = |is_exact| {
                levels
                    .fingerprint(level, is_exact)
                    .map(|key| ours.contains(&key))
            };
            // The key itself is the best evidence, then the values, then a copy of the key.
            let verdict = is_ours(true)
                .or(opens.get(&name).copied())
                .or(is_only_key.then_some(true))
                .or_else(|| is_ours(false));
            let standing = match verdict {
                Some(true) => Standing::Rotating,
                Some(false) => Standing::OtherKey,
                None => Standing::Unknown,
            };
            levels.standings.entry(name).or_insert(standing);
        }
        levels
    }

    pub(super) fn standing(&self, level: &Level) -> Option<Standing> {
        self.standings.get(&KeyName::of(level)?).copied()
    }

    /// The key of the level that answers from a file, if it is not the one being rotated.
    pub(super) fn other_key_for(&self, file: &Path) -> Option<&'a Level> {
        let level = *self.repo.decrypting_levels_for(file).first()?;
        (self.standing(level) == Some(Standing::OtherKey)).then_some(level)
    }

    /// Whether a value that the old key does not open belongs to a level under another key.
    pub(super) fn accounts_for(&self, file: &Path, ciphertext: &Ciphertext) -> bool {
        let Ok(envelope) = Envelope::parse(&ciphertext.bytes) else {
            return false;
        };
        let under_other_key = |level: &&Level| {
            self.standing(level)
                .is_some_and(|standing| standing != Standing::Rotating)
        };
        let readers = self.repo.decrypting_levels_for(file);
        // Where no key is at hand, the level that reads the file gets the benefit of the doubt.
        let presumed = readers.first().copied();
        let candidates = if readers.is_empty() {
            self.repo.decrypting_levels()
        } else {
            readers
        };
        candidates.into_iter().filter(under_other_key).any(|level| {
            let fits = self.fits(level, file, &envelope);
            fits.unwrap_or(presumed.is_some_and(|presumed| presumed.index == level.index))
        })
    }

    fn fits(&self, level: &Level, file: &Path, envelope: &Envelope) -> Option<bool> {
        let source = |half| self.repo.own_key(level, half, Some(file));
        if let Some(private) =
            source(Half::Private).and_then(|source| self.keys.store().private(&source).ok())
        {
            return Some(private.key.open(envelope).is_ok());
        }
        match self
            .keys
            .store()
            .public(&source(Half::Public)?)
            .ok()?
            .key
            .addressing(envelope)
        {
            Addressing::ThisKey => Some(true),
            Addressing::AnotherKey => Some(false),
            Addressing::Unknowable => None,
        }
    }

    fn name_for(&self, file: &Path) -> Option<KeyName> {
        KeyName::of(self.repo.decrypting_levels_for(file).first()?)
    }

    fn fingerprint(&self, level: &Level, is_exact: bool) -> Option<Fingerprint> {
        let source = |half| {
            let is_wanted = self.repo.locate(level, half, None)?.is_exact == is_exact;
            self.repo.own_key(level, half, None).filter(|_| is_wanted)
        };
        let private = || {
            Some(
                self.keys
                    .store()
                    .private(&source(Half::Private)?)
                    .ok()?
                    .key
                    .fingerprint(),
            )
        };
        private().or_else(|| {
            Some(
                self.keys
                    .store()
                    .public(&source(Half::Public)?)
                    .ok()?
                    .key
                    .fingerprint(),
            )
        })
    }
}
