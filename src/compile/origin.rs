//! Where a value came from: the secrets in it, and the facts that had a say in it.
//!
//! `"${facts['site']}:${password}"` has the fact `site` as a part, and carries the secret
//! `db::password` in clear. `sha256()` of it carries the same secret, derived.

use std::sync::Arc;

use super::limits;
use super::place::{Chain, Place};
use crate::base::key_path::{KeyPath, Segment};
use crate::hiera::SecretRef;

/// Whether something holds in every catalog that the node could get, or only in some.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Certainty {
    Possible,
    Sure,
}

/// A secret in a value.
#[derive(Clone, Debug)]
pub(crate) struct Carried {
    pub(crate) secret: SecretRef,
    /// The index of the level that decrypts it.
    pub(crate) level: usize,
    pub(crate) form: Form,
    pub(crate) certainty: Certainty,
    /// It is inside a Sensitive, or was when the value was last known.
    pub(crate) is_sensitive: bool,
    /// The way from the data file to this value, in order.
    pub(crate) trail: Arc<[Step]>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Form {
    /// The value holds the secret's text.
    Clear,
    /// The value was computed from it: a hash, an encoding, a length.
    Derived,
    /// The value holds `Sensitive [value redacted]` instead, since the code or data here.
    Redacted(Place),
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// For a class's parameter, the chain starts at the parameter.
    Lookup { key: Arc<str>, at: Chain },
    /// `owner` is `Class[Profile::Db]` or the like, and `at` is where it declares the parameter.
    Parameter {
        owner: Arc<str>,
        name: Arc<str>,
        at: Place,
    },
}

/// A fact that had a say in a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FactUse {
    /// `os.family`, whether it was read through `$facts` or as a top-scope variable.
    /// Empty for all the facts at once.
    pub(crate) fact: Arc<KeyPath>,
    pub(crate) say: Say,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Say {
    /// It chose among values that the repository holds: a branch, an entry or a data file.
    Chose,
    /// The value was computed from it.
    Part,
    /// The value is the fact.
    Whole,
}

/// Facts, sorted, each with its greatest say. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts(Option<Arc<Vec<FactUse>>>);

impl Facts {
    pub(super) fn whole(fact: KeyPath) -> Self {
        let (fact, say) = (Arc::new(fact), Say::Whole);
        Self(Some(Arc::new(vec![FactUse { fact, say }])))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, FactUse> {
        self.0.as_deref().map_or(&[][..], Vec::as_slice).iter()
    }

    /// Whether the node has more than a choice among the repository's values.
    pub(crate) fn supply_text(&self) -> bool {
        self.iter().any(|it| it.say > Say::Chose)
    }

    /// Adds other facts, with no more than a certain say.
    pub(super) fn add(&mut self, others: &Self, most: Say) {
        if self.is_empty() && others.iter().all(|it| it.say <= most) {
            return self.clone_from(others);
        }
        for other in others.iter() {
            self.insert(&other.fact, other.say.min(most));
        }
    }

    /// Adds the facts of a container to those of the element under a key.
    pub(super) fn inherit(&mut self, container: &Self, key: impl Fn() -> Option<Segment>) {
        if container.iter().all(|it| it.say < Say::Whole) {
            return self.add(container, Say::Part);
        }
        for outer in container.iter() {
            if outer.say == Say::Whole
                && let Some(key) = key()
            {
                let mut path = KeyPath::clone(&outer.fact);
                path.push(key);
                self.insert(&Arc::new(path), Say::Whole);
            } else {
                self.insert(&outer.fact, outer.say.min(Say::Part));
            }
        }
    }

    fn insert(&mut self, fact: &Arc<KeyPath>, say: Say) {
        let known = self.iter().as_slice();
        let position = known.binary_search_by(|it| it.fact.cmp(fact));
        let fact = fact.clone();
        match position {
            Ok(at) if known.get(at).is_some_and(|it| it.say >= say) => {}
            Err(_) if known.len() >= limits::FACTS => {}
            Ok(at) => drop(self.list().splice(at..=at, [FactUse { fact, say }])),
            Err(at) => self.list().insert(at, FactUse { fact, say }),
        }
    }

    fn list(&mut self) -> &mut Vec<FactUse> {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

/// Secrets, sorted, each once in each form. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets(Option<Arc<Vec<Carried>>>);

impl Secrets {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Carried> {
        self.0.as_deref().map_or(&[][..], Vec::as_slice).iter()
    }

    pub(super) fn add(&mut self, others: &Self) {
        if self.is_empty() {
            self.clone_from(others);
        } else if !others.is_empty() {
            *self = self.iter().chain(others.iter()).cloned().collect();
        }
    }

    pub(super) fn changed(&self, change: impl Fn(&mut Carried)) -> Self {
        let mut secrets = Vec::from_iter(self.iter().cloned());
        secrets.iter_mut().for_each(change);
        secrets.into_iter().collect()
    }

    /// The same secrets, none of them sure.
    pub(super) fn doubted(&self) -> Self {
        self.changed(|it| it.certainty = Certainty::Possible)
    }

    /// The same secrets, in something computed from them.
    pub(super) fn derived(&self) -> Self {
        self.changed(|it| {
            if it.form == Form::Clear {
                it.form = Form::Derived;
            }
        })
    }

    /// The same secrets, each as sure as `is_sure` finds it.
    pub(super) fn sure_if(&self, is_sure: impl Fn(&Carried) -> bool) -> Self {
        self.changed(|it| {
            if !is_sure(it) {
                it.certainty = Certainty::Possible;
            }
        })
    }
}

impl FromIterator<Carried> for Secrets {
    fn from_iter<I: IntoIterator<Item = Carried>>(secrets: I) -> Self {
        let mut secrets = Vec::from_iter(secrets);
        if secrets.is_empty() {
            return Self(None);
        }
        // The sure copy sorts first, and so is the one that is kept.
        secrets.sort_by(|a, b| (a.identity(), b.certainty).cmp(&(b.identity(), a.certainty)));
        secrets.dedup_by(|a, b| a.identity() == b.identity());
        Self(Some(Arc::new(secrets)))
    }
}

impl Carried {
    pub(super) fn identity(&self) -> (&SecretRef, &Form, bool) {
        (&self.secret, &self.form, self.is_sensitive)
    }

    pub(crate) fn is_redacted(&self) -> bool {
        matches!(self.form, Form::Redacted(_))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Origin {
    pub(super) secrets: Secrets,
    pub(super) facts: Facts,
}

impl Origin {
    /// Adds the origin of something that the value is computed from.
    pub(super) fn add(&mut self, other: &Self) {
        self.secrets.add(&other.secrets);
        self.facts.add(&other.facts, Say::Part);
    }

    pub(super) fn of<'v>(values: impl IntoIterator<Item = &'v super::Value>) -> Self {
        let (mut secrets, mut facts) = (Vec::new(), Facts::default());
        for value in values {
            secrets.extend(value.carried().iter().cloned());
            facts.add(&value.facts(), Say::Part);
        }
        let secrets = secrets.into_iter().collect();
        Self { secrets, facts }
    }

    pub(super) fn doubted(self) -> Self {
        let secrets = self.secrets.doubted();
        Self { secrets, ..self }
    }

    pub(super) fn derived(self) -> Self {
        let secrets = self.secrets.derived();
        Self { secrets, ..self }
    }
}
