//! A value of the Puppet language, which may be wholly or partly unknown.
//!
//! With `$password` encrypted, `{ 'url' => "db://${password}@h", 'port' => 5432 }` is a hash
//! whose `url` is [`Kind::Partial`] and carries the secret, and whose `port` is known and
//! carries nothing.

mod kind;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;

pub(crate) use self::kind::{Kind, Shape};
use super::collection::{Items, Summary};
use super::origin::{Carried, Certainty, Facts, Origin, Say, Secrets};
use super::{limits, text};
use crate::base::key_path::Segment;

/// Cheap to clone. Two are equal as hash keys are, whatever their origins.
#[derive(Clone, Debug, Default)]
pub(crate) struct Value {
    kind: Kind,
    /// That of the value as a whole. Its elements have their own besides.
    pub(super) origin: Origin,
}

impl Value {
    pub(super) fn new(kind: Kind) -> Self {
        let value = Self {
            kind,
            origin: Origin::default(),
        };
        let summary = value.summary();
        if summary.weight > limits::VALUE_WEIGHT || summary.depth > limits::VALUE_DEPTH {
            return value.blurred();
        }
        value
    }

    pub(super) fn unknown(shape: Shape, origin: Origin) -> Self {
        let kind = Kind::Unknown(shape, text::fresh_number());
        Self { kind, origin }
    }

    /// Text of which nothing is known.
    pub(super) fn unknown_text(origin: Origin) -> Self {
        let kind = Kind::Partial(text::fresh_hole().into());
        Self { kind, origin }
    }

    pub(super) fn array(items: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Kind::Array(items.into_iter().collect()))
    }

    pub(super) fn hash(entries: impl IntoIterator<Item = (Self, Self)>) -> Self {
        Self::new(Kind::Hash(entries.into_iter().collect()))
    }

    pub(super) fn sensitive(inner: Self) -> Self {
        match inner.kind {
            Kind::Sensitive(_) => inner,
            _ => Self::new(Kind::Sensitive(Items::from_iter([inner]))),
        }
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The text of a string that is wholly known.
    pub(crate) fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::String(text) => Some(text),
            _ => None,
        }
    }

    /// The text of a string, with any holes.
    pub(super) fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::String(text) | Kind::Partial(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn is_undef(&self) -> bool {
        matches!(self.kind, Kind::Undef)
    }

    /// Whether no part of it is unknown or secret.
    pub(crate) fn is_known(&self) -> bool {
        self.summary().is_known
    }

    /// Whether not even its type is known.
    pub(super) fn is_open(&self) -> bool {
        matches!(self.kind, Kind::Unknown(..) | Kind::OneOf(_))
    }

    pub(crate) fn is_sensitive(&self) -> bool {
        match &self.kind {
            Kind::OneOf(options) => options.iter().all(Self::is_sensitive),
            kind => matches!(kind, Kind::Sensitive(_)),
        }
    }

    /// The values that it may be: itself, unless it is one of several.
    pub(crate) fn alternatives(&self) -> Vec<Self> {
        match &self.kind {
            Kind::OneOf(options) => options.iter().map(|it| self.part(it, None)).collect(),
            _ => vec![self.clone()],
        }
    }

    /// The strings and other scalars in it, with nested arrays opened.
    pub(super) fn flattened(&self) -> Vec<Self> {
        let Kind::Array(items) = &self.kind else {
            return vec![self.clone()];
        };
        let each = (0..).zip(items.iter());
        each.flat_map(|(position, item)| self.part(item, Some(&Self::from(position))).flattened())
            .collect()
    }

    /// The secrets that it holds or was computed from, at any depth.
    pub(crate) fn secrets(&self) -> Vec<Carried> {
        let carried = self.carried();
        Vec::from_iter(carried.iter().filter(|it| !it.is_redacted()).cloned())
    }

    /// The secrets for which it holds the redaction text, at any depth.
    pub(crate) fn redactions(&self) -> Vec<Carried> {
        Vec::from_iter(self.carried().iter().filter(|it| it.is_redacted()).cloned())
    }

    pub(super) fn carried(&self) -> Secrets {
        let Some(origins) = self
            .kind
            .origins()
            .filter(|_| self.kind.inside().has_secrets)
        else {
            return self.origin.secrets.clone();
        };
        let mut secrets = origins.secrets.get_or_init(|| self.in_children()).clone();
        secrets.add(&self.origin.secrets);
        secrets
    }

    fn in_children(&self) -> Secrets {
        let each = Vec::from_iter(self.kind.children().map(Self::carried));
        let inner = Secrets::from_iter(each.iter().flat_map(Secrets::iter).cloned());
        let is_in = |secrets: &Secrets, wanted: &Carried| {
            let mut sure = secrets.iter().filter(|it| it.certainty == Certainty::Sure);
            sure.any(|it| it.secret == wanted.secret && it.is_redacted() == wanted.is_redacted())
        };
        match self.kind {
            Kind::Sensitive(_) => inner.changed(|it| it.is_sensitive = true),
            Kind::OneOf(_) => inner.sure_if(|wanted| each.iter().all(|it| is_in(it, wanted))),
            _ => inner,
        }
    }

    /// The facts with a say in it, at any depth.
    pub(crate) fn facts(&self) -> Facts {
        let mut facts = self.origin.facts.clone();
        if let Some(origins) = self.kind.origins().filter(|_| self.kind.inside().has_facts) {
            let inner = origins.facts.get_or_init(|| {
                let mut inner = Facts::default();
                for child in self.kind.children() {
                    inner.add(&child.facts(), Say::Part);
                }
                inner
            });
            facts.add(inner, Say::Part);
        }
        facts
    }

    pub(super) fn summary(&self) -> Summary {
        let mut summary = self.kind.inside();
        summary.is_known &= !self.is_open() && !matches!(self.kind, Kind::Partial(_));
        summary.has_secrets |= !self.origin.secrets.is_empty();
        summary.has_facts |= !self.origin.facts.is_empty();
        summary
    }

    /// An unknown value that carries all that this one does.
    pub(super) fn blurred(&self) -> Self {
        let origin = Origin::of([self]);
        let all = |test: fn(&Self) -> bool| match &self.kind {
            Kind::OneOf(options) => options.iter().all(test),
            _ => test(self),
        };
        let shape = match self.kind {
            Kind::Unknown(..) => return self.clone(),
            _ if all(|it| it.as_text().is_some()) => return Self::unknown_text(origin),
            _ if all(|it| matches!(it.kind, Kind::Array(_))) => Shape::Array,
            _ if all(|it| matches!(it.kind, Kind::Hash(_))) => Shape::Hash,
            _ if all(|it| it.truth() == Some(true)) => Shape::Present,
            _ => Shape::Any,
        };
        Self::unknown(shape, origin)
    }

    /// An element of this value, with the facts that chose or supplied the whole.
    pub(super) fn part(&self, element: &Self, key: Option<&Self>) -> Self {
        let mut element = element.clone();
        let segment = || match &key?.kind {
            Kind::String(name) => Some(Segment::Key(name.to_string())),
            Kind::Integer(index) => Some(Segment::Index(*index)),
            _ => None,
        };
        element.origin.facts.inherit(&self.origin.facts, segment);
        element
    }

    /// Some element of an unknown value, which may be any of the secrets in it.
    pub(super) fn unknown_part(&self, key: Option<&Self>) -> Self {
        let origin = Origin {
            secrets: self.carried().doubted(),
            facts: Facts::default(),
        };
        // The same key of the same unknown is the same value each time.
        let number = match key.filter(|_| matches!(self.kind, Kind::Unknown(..))) {
            Some(key) => BuildHasherDefault::<DefaultHasher>::default().hash_one((self, key)),
            None => text::fresh_number(),
        };
        let kind = Kind::Unknown(Shape::Any, number);
        let mut part = self.part(&Self { kind, origin }, key.filter(|key| key.is_known()));
        if self.kind.inside().has_facts {
            part.origin.facts.add(&self.facts(), Say::Part);
        }
        part
    }

    /// What is inside a Sensitive. Any other value is its own.
    pub(crate) fn unwrapped(&self) -> Self {
        match &self.kind {
            Kind::Sensitive(inner) => inner
                .first()
                .map(|it| self.part(it, None))
                .unwrap_or_default(),
            Kind::Unknown(..) if !self.origin.secrets.is_empty() => {
                self.with_secrets(&|it| it.is_sensitive = false)
            }
            _ => self.clone(),
        }
    }

    pub(super) fn with_facts(mut self, facts: &Facts, most: Say) -> Self {
        self.origin.facts.add(facts, most);
        self
    }

    pub(super) fn with_origin(mut self, origin: Origin) -> Self {
        self.origin = origin;
        self
    }

    /// The same value with each secret in it changed.
    pub(super) fn with_secrets(&self, change: &dyn Fn(&mut Carried)) -> Self {
        let changed = |value: &Self| value.with_secrets(change);
        let each = |items: &Items| items.iter().map(changed).collect();
        let kind = match &self.kind {
            kind if !self.kind.inside().has_secrets => kind.clone(),
            Kind::Array(items) => Kind::Array(each(items)),
            Kind::Sensitive(items) => Kind::Sensitive(each(items)),
            Kind::Deferred(items) => Kind::Deferred(each(items)),
            Kind::OneOf(items) => Kind::OneOf(each(items)),
            Kind::Hash(entries) => Kind::Hash(
                entries
                    .iter()
                    .map(|(k, v)| (changed(k), changed(v)))
                    .collect(),
            ),
            Kind::Type(of) => Kind::Type(Arc::new(of.with_arguments(each(&of.arguments)))),
            kind => kind.clone(),
        };
        let origin = Origin {
            secrets: self.origin.secrets.changed(change),
            facts: self.origin.facts.clone(),
        };
        Self { kind, origin }
    }

    /// The same value, with none of its secrets sure.
    pub(super) fn doubted(&self) -> Self {
        self.with_secrets(&|it| it.certainty = Certainty::Possible)
    }

    /// Whether an `if` takes it for true. None if that is unknown.
    pub(crate) fn truth(&self) -> Option<bool> {
        match &self.kind {
            Kind::Undef | Kind::Bool(false) => Some(false),
            Kind::Unknown(Shape::Any | Shape::Boolean, _) => None,
            Kind::OneOf(options) => super::logic::unanimous(options.iter().map(Self::truth)),
            _ => Some(true),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::new(match text::has_holes(text) {
            true => Kind::Partial(text.into()),
            false => Kind::String(text.into()),
        })
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::new(Kind::Bool(truth))
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::new(Kind::Integer(number))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.kind {
            Kind::String(text) | Kind::Partial(text) => text.hash(state),
            Kind::Integer(number) => number.hash(state),
            Kind::Unknown(_, number) => number.hash(state),
            Kind::Array(items) => items.iter().for_each(|item| item.hash(state)),
            _ => self.kind.inside().weight.hash(state),
        }
    }
}

/// As it would be interpolated, with `<secret>` and `<unknown>` for such parts.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&text::masked(self))
    }
}
