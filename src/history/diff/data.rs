//! Compares two loaded documents, key by key.

use indexmap::{IndexMap, IndexSet};

use super::strings::Judge;
use super::{Change, Note, Verdict};
use crate::base::value::{Map, Value};
use crate::token::{self, Damage};
use crate::yaml::{KeyPath, Segment};

/// Collects the changes under one key path after another.
pub(super) struct Walk<'a, 'j> {
    judge: &'a mut Judge<'j>,
    /// Says whether a plain value's change is reported elsewhere.
    excuse: &'a mut dyn FnMut(&KeyPath, Option<&Value>, &Value) -> bool,
    path: KeyPath,
    pub(super) changes: Vec<Change>,
}

impl<'a, 'j> Walk<'a, 'j> {
    pub(super) fn new(
        judge: &'a mut Judge<'j>,
        excuse: &'a mut dyn FnMut(&KeyPath, Option<&Value>, &Value) -> bool,
    ) -> Self {
        Self {
            judge,
            excuse,
            path: KeyPath::default(),
            changes: Vec::new(),
        }
    }

    /// The values that a duplicate key or a merge overrides. They come back to life when the
    /// other key goes, so a change to one is a change.
    pub(super) fn shadowed(
        &mut self,
        old: &IndexMap<KeyPath, Vec<Value>>,
        new: &IndexMap<KeyPath, Vec<Value>>,
    ) {
        let first = self.changes.len();
        for path in IndexSet::<&KeyPath>::from_iter(new.keys().chain(old.keys())) {
            let [old, new] = [old, new].map(|side| side.get(path).map_or(&[][..], Vec::as_slice));
            self.path = path.clone();
            for at in 0..old.len().max(new.len()) {
                self.compare(old.get(at), new.get(at));
            }
        }
        self.path = KeyPath::default();
        for change in self.changes.iter_mut().skip(first) {
            change.note = Some(Note::Shadowed);
        }
    }

    /// The depth of a document is bounded, so this may recurse.
    pub(super) fn compare(&mut self, old: Option<&Value>, new: Option<&Value>) {
        match (old, new) {
            (None, None) => {}
            (Some(Value::Map(old)), Some(Value::Map(new))) => self.maps(old, new),
            (Some(Value::List(old)), Some(Value::List(new))) => self.lists(old, new),
            (None, Some(Value::Map(new))) if !new.is_empty() => self.maps(&Map::new(), new),
            (Some(Value::Map(old)), None) if !old.is_empty() => self.maps(old, &Map::new()),
            (None, Some(Value::List(new))) if !new.is_empty() => self.lists(&[], new),
            (Some(Value::List(old)), None) if !old.is_empty() => self.lists(old, &[]),
            (Some(old), Some(new)) if has_children(old) || has_children(new) => {
                self.compare(Some(old), None);
                self.compare(None, Some(new));
            }
            (Some(old), Some(new)) if old == new => {}
            (Some(old), None) => self.report_only(Verdict::Removed, old),
            (old, Some(new)) if !is_secret(new) && (self.excuse)(&self.path, old, new) => {}
            (None, Some(new)) => self.report_only(Verdict::Added, new),
            (Some(old), Some(new)) => self.scalars(old, new),
        }
    }

    fn maps(&mut self, old: &Map, new: &Map) {
        // Puppet keeps a hash's order, and templates and lookup_options follow it. That of the
        // top level reaches nobody.
        let shared = |key: &&Value| old.contains_key(*key) && new.contains_key(*key);
        if !self.path.segments().is_empty()
            && old.keys().filter(shared).ne(new.keys().filter(shared))
        {
            self.report(Verdict::Changed, false, Some(Note::Order));
        }
        // Puppet leaves a token in a key as it is, but a rotation re-encrypts it all the same.
        let gone = old.iter().filter(|(key, _)| !new.contains_key(*key));
        let (tokens, gone): (Vec<_>, Vec<_>) = gone.partition(|(key, _)| is_secret(key));
        let mut tokens = tokens.into_iter();
        for (key, value) in new {
            let mut before = old.get(key);
            if before.is_none()
                && is_secret(key)
                && let Some((old_key, old_value)) = tokens.next()
            {
                self.scalars(old_key, key);
                before = Some(old_value);
            }
            self.child(Segment::from_key(key), before, Some(value));
        }
        for (key, value) in gone.into_iter().chain(tokens) {
            self.child(Segment::from_key(key), Some(value), None);
        }
    }

    fn lists(&mut self, old: &[Value], new: &[Value]) {
        for (index, at) in (0..).zip(0..old.len().max(new.len())) {
            self.child(Segment::Index(index), old.get(at), new.get(at));
        }
    }

    fn child(&mut self, segment: Segment, old: Option<&Value>, new: Option<&Value>) {
        self.path.push(segment);
        self.compare(old, new);
        self.path.pop();
    }

    fn scalars(&mut self, old: &Value, new: &Value) {
        let changed = |note| Some((Verdict::Changed, note));
        let difference = match (is_secret(old), is_secret(new)) {
            (false, false) => return self.report(Verdict::Changed, false, None),
            (false, true) => {
                let key = self.key();
                let mut change = Change::new(key, Verdict::Changed, true, Some(Note::NowEncrypted));
                change.is_same_value = self.judge.delivers(new, old);
                return self.changes.push(change);
            }
            (true, false) if is_damaged(new) => changed(Some(Note::Damaged)),
            (true, false) => changed(Some(Note::NowInClear)),
            (true, true) => {
                let [old, new] = [old, new].map(|value| value.as_str().unwrap_or_default());
                self.judge.strings(old, new)
            }
        };
        if let Some((verdict, note)) = difference {
            self.report(verdict, true, note);
        }
    }

    fn report(&mut self, verdict: Verdict, is_secret: bool, note: Option<Note>) {
        self.changes
            .push(Change::new(self.key(), verdict, is_secret, note));
    }

    /// For a value that only one side has.
    fn report_only(&mut self, verdict: Verdict, value: &Value) {
        let mut change = Change::new(self.key(), verdict, is_secret(value), None);
        change.value = Some(value.clone());
        self.changes.push(change);
    }

    fn key(&self) -> Option<KeyPath> {
        Some(self.path.clone()).filter(|key| !key.segments().is_empty())
    }
}

fn has_children(value: &Value) -> bool {
    match value {
        Value::Map(map) => !map.is_empty(),
        Value::List(items) => !items.is_empty(),
        _ => false,
    }
}

fn scan(value: &Value) -> token::Scan {
    token::scan(value.as_str().unwrap_or_default().as_bytes())
}

fn is_secret(value: &Value) -> bool {
    !scan(value).tokens.is_empty()
}

fn is_damaged(value: &Value) -> bool {
    scan(value)
        .damaged
        .iter()
        .any(|damaged| damaged.damage == Damage::Broken)
}
