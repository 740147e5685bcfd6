//! All that a term can be, who has a say in that, and which secrets it may hold.
//!
//! `"${facts['site']}-prod"` has one shape, the text `<anything>-prod`, and the fact `site` has a
//! say in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;

pub(super) use super::shape::Shape;
use super::text::is_hole;
use crate::access::outline::TermId;
use crate::access::{Trust, limits};
use crate::base::value::Value;

/// Who has a say. Each field holds one instance of its kind, for messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Influence {
    /// A dotted name, which is empty for all the facts at once.
    pub(crate) fact: Option<Arc<str>>,
    /// The key through whose data the fact has its say.
    pub(crate) key: Option<Arc<str>>,
    /// The node asks for its environment by name.
    pub(crate) environment: bool,
    /// Code that is not followed, in words, and where it is.
    pub(crate) unknown: Option<(Arc<str>, Option<TermId>)>,
    /// How to write that code so that it is followed, if there is a way.
    pub(crate) remedy: Option<&'static str>,
    /// Some of that code was given no secret, so it may give a flag and not just a password's hash.
    pub(crate) is_unknown_a_flag: bool,
    /// A key of `$trusted`.
    pub(crate) certificate: Option<Arc<str>>,
    /// A variable that the server or a classifier sets.
    pub(crate) server: Option<Arc<str>>,
    /// The test, name or key at which the fact or the unknown code decides something.
    pub(crate) decides_at: Option<TermId>,
    /// A check has left the node no more than the case of the letters: `== 'lab'` lets `LAB` through.
    pub(crate) is_only_case: bool,
    /// It is computed from a file or from text with a `{`, so it may hold a `%{...}`.
    pub(crate) may_interpolate: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Range {
    /// None for a term that always fails.
    pub(super) shapes: IndexSet<Shape>,
    pub(super) influence: Influence,
    pub(super) secrets: Secrets,
}

/// The keys whose secrets a value may hold, each with what may decide whether it does.
pub(super) type Secrets = BTreeMap<Arc<str>, Option<Arc<Influence>>>;

impl Influence {
    pub(crate) fn trust(&self) -> Trust {
        match self {
            _ if self.fact.is_some() || self.environment => Trust::Untrusted,
            _ if self.unknown.is_some() => Trust::Unknown,
            _ => Trust::Trusted,
        }
    }

    /// Whether facts may have a say. Unknown code may read them.
    pub(crate) fn is_open(&self) -> bool {
        self.fact.is_some() || self.unknown.is_some()
    }

    pub(super) fn add(&mut self, other: &Self) {
        fn keep<T: Clone>(mine: &mut Option<T>, other: &Option<T>) {
            if mine.is_none() {
                mine.clone_from(other);
            }
        }
        if other.is_open() {
            self.is_only_case = other.is_only_case && (self.is_only_case || !self.is_open());
        }
        if self.fact.is_none() && other.fact.is_some() {
            self.decides_at = other.decides_at;
        }
        if self.unknown.is_none() {
            self.remedy = other.remedy;
        }
        keep(&mut self.fact, &other.fact);
        keep(&mut self.key, &other.key);
        keep(&mut self.unknown, &other.unknown);
        keep(&mut self.certificate, &other.certificate);
        keep(&mut self.server, &other.server);
        keep(&mut self.decides_at, &other.decides_at);
        self.environment |= other.environment;
        self.may_interpolate |= other.may_interpolate;
        self.is_unknown_a_flag |= other.is_unknown_a_flag;
    }

    pub(super) fn unknown(what: &str, at: Option<TermId>, remedy: Option<&'static str>) -> Self {
        Self {
            unknown: Some((what.into(), at)),
            is_unknown_a_flag: true,
            remedy,
            ..Self::default()
        }
    }

    pub(super) fn deciding_at(mut self, term: TermId) -> Self {
        self.decides_at = self.is_open().then_some(term);
        self.is_only_case = false;
        self
    }

    /// Who may choose among the parts of a value. Code that only transformed a secret does not.
    pub(super) fn choosing(self) -> Self {
        match self.fact.is_some() || self.is_unknown_a_flag {
            true => self,
            false => Self::default(),
        }
    }

    /// Who has a say for code that ignores case, as `==` and `include` do.
    pub(super) fn ignoring_case(&self) -> Self {
        match self.is_only_case {
            true => Self {
                certificate: self.certificate.clone(),
                server: self.server.clone(),
                environment: self.environment,
                ..Self::default()
            },
            false => self.clone(),
        }
    }
}

impl Range {
    pub(super) fn of(shapes: impl IntoIterator<Item = Shape>) -> Self {
        Self {
            shapes: shapes.into_iter().collect(),
            ..Self::default()
        }
    }

    pub(super) fn known(value: Value) -> Self {
        Self::of([Shape::Known(value)])
    }

    pub(super) fn unknown(what: &str, at: Option<TermId>) -> Self {
        Self::any_text(Influence::unknown(what, at, None))
    }

    pub(super) fn any_text(influence: Influence) -> Self {
        Self {
            influence,
            ..Self::of([Shape::Free])
        }
    }

    /// The one value that it always has.
    pub(super) fn only(&self) -> Option<&Value> {
        match self.shapes.first()? {
            Shape::Known(value) if self.shapes.len() == 1 => Some(value),
            _ => None,
        }
    }

    /// Whether it is never undef.
    pub(super) fn is_always_set(&self) -> bool {
        self.shapes.iter().all(|it| match it {
            Shape::Known(value) => *value != Value::Null,
            _ => matches!(it, Shape::Text(_) | Shape::Many(_) | Shape::ServerFacts),
        })
    }

    pub(super) fn is_free(&self) -> bool {
        self.shapes.iter().any(Shape::is_free)
    }

    /// Whether it is one text that the node does not supply, though its case may vary.
    pub(super) fn is_one_text(&self) -> bool {
        let is_text = |it: &Shape| matches!(it, Shape::Text(_) | Shape::Trusted(_));
        self.shapes.len() == 1 && self.shapes.iter().all(is_text) && !self.is_free()
    }

    /// Whether a fact's own text may be in it. Installed code counts only one that comes by no data.
    pub(super) fn is_from_a_fact(&self, is_installed: bool) -> bool {
        self.influence.fact.is_some() && !(is_installed && self.influence.key.is_some())
    }

    /// Whether it may be text whose case is not known.
    pub(super) fn has_any_case(&self) -> bool {
        self.shapes.iter().any(Shape::has_any_case)
    }

    /// Adds another alternative.
    pub(super) fn add(&mut self, other: &Self) {
        self.shapes.extend(other.shapes.iter().cloned());
        self.add_origin(other);
    }

    /// Adds the influence and the secrets of something that it is made from.
    pub(super) fn add_origin(&mut self, other: &Self) {
        self.influence.add(&other.influence);
        for (key, decider) in &other.secrets {
            let mine = self.secrets.entry(key.clone()).or_default();
            if mine.is_none() {
                mine.clone_from(decider);
            }
        }
    }

    /// Notes that something picks this value, and so decides whether its secrets are there.
    pub(super) fn picked_by(&mut self, picker: &Influence) {
        self.influence.add(picker);
        self.influence.is_only_case &= !picker.is_open();
        if picker.is_open() && !self.secrets.is_empty() {
            let picker = Arc::new(picker.clone());
            for decider in self.secrets.values_mut() {
                decider.get_or_insert_with(|| picker.clone());
            }
        }
    }

    /// Makes an undef that is given differ from none, since it keeps a default away.
    pub(super) fn mark_as_given(&mut self) {
        if self.only() == Some(&Value::Null) {
            self.shapes.insert(Shape::Text(String::new()));
        }
    }

    /// Keeps it within the limits. Nobody has a say in a value that is always the same.
    pub(super) fn settled(mut self) -> Self {
        let is_long =
            |it: &Shape| matches!(it, Shape::Text(text) if text.len() > limits::TEXT_BYTES);
        if self.shapes.len() > limits::SHAPES || self.shapes.iter().any(is_long) {
            self.shapes = IndexSet::from([self.anything()]);
        }
        if self.only().is_some() {
            self.influence = Influence::default();
        }
        self.influence.is_only_case &= self.is_one_text();
        self
    }

    /// The shape of whatever is computed from it.
    pub(super) fn anything(&self) -> Shape {
        match self.is_free() {
            true => Shape::Free,
            false => Shape::Given,
        }
    }

    pub(super) fn texts(&self) -> IndexSet<String> {
        self.shapes.iter().map(Shape::text).collect()
    }

    /// The text of each scalar in it, at any depth.
    pub(super) fn leaves(&self) -> IndexSet<String> {
        let (mut leaves, mut seen) = (IndexSet::new(), IndexSet::new());
        let mut waiting = Vec::from_iter(self.shapes.iter().rev().cloned());
        while let Some(shape) = waiting.pop() {
            match shape {
                Shape::Known(Value::Null) => {}
                _ if !shape.is_collection() => drop(leaves.insert(shape.text())),
                _ if seen.insert(shape.clone()) => {
                    waiting.extend(shape.members().into_iter().rev())
                }
                _ => {}
            }
        }
        leaves
    }

    /// A collection of values that are among these.
    pub(super) fn collected(mut self) -> Self {
        self = self.bounded();
        self.shapes = [Shape::many(self.shapes)].into();
        self
    }

    /// A hash with some of these keys and values.
    pub(super) fn hash_of(id: TermId, pairs: impl Iterator<Item = (Self, Self)>) -> Self {
        let (mut range, mut entries, mut keys) =
            (Self::default(), Vec::new(), Influence::default());
        for (key, value) in pairs {
            keys.add(&key.influence);
            let [key, value] = [key, value].map(|it| {
                range.add_origin(&it);
                Vec::from_iter(it.bounded().shapes)
            });
            entries.push((key, value));
        }
        // An entry under a computed key can take the place of another.
        range.picked_by(&keys.deciding_at(id));
        range.shapes.insert(Shape::hash_of(entries));
        range
    }

    /// What merging some of these gives, if all are hashes.
    pub(super) fn merged_hashes(&self) -> Option<Self> {
        let mut merged = Self::of(
            self.shapes
                .iter()
                .map(|it| it.is_a_hash().then(|| it.loosened()))
                .collect::<Option<Vec<_>>>()?,
        );
        merged.add_origin(self);
        Some(merged)
    }

    fn bounded(self) -> Self {
        let influence = self.influence.clone();
        Self {
            influence,
            ..self.settled()
        }
    }

    /// The text of one value after that of another.
    pub(super) fn joined(mut self, next: &Self) -> Self {
        let (starts, mut ends) = (self.texts(), next.texts());
        if starts.len() * ends.len() > limits::SHAPES {
            ends = IndexSet::from([next.anything().text()]);
        }
        let has_any_case = self.has_any_case() || next.has_any_case();
        let shape = |text: String| match has_any_case || text.contains(is_hole) {
            false if text.len() <= limits::TEXT_BYTES => Shape::Known(text.into()),
            _ => Shape::Text(text),
        };
        let each = |start| ends.iter().map(move |end| format!("{start}{end}"));
        self.shapes = starts.iter().flat_map(each).map(shape).collect();
        self.add_origin(next);
        self.bounded()
    }
}
