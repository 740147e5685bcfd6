//! Follows a key path through a document, and checks a change made at its end.

use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::{printable, shell_word};
use crate::base::source::Source;
use crate::base::value::Value;
use crate::yaml::{Document, KeyPath, Kind, NodeId, Segment, Syntax};

/// Why a key path can't be used. The numbers are lines, and a list's length.
pub(super) enum Obstacle {
    Missing,
    DottedName(String),
    UnderScalar(usize),
    NotScalar(usize),
    BadIndex(usize, usize),
    Shared(usize),
    Entangled,
}

/// One step along a path.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) parent: NodeId,
    /// None in a list.
    pub(super) key: Option<NodeId>,
    pub(super) value: NodeId,
    /// The entry is written in the parent, and not merged into it.
    pub(super) is_own: bool,
}

/// As much of a key path as exists in a file.
pub(super) struct Address<'a> {
    pub(super) source: &'a Source,
    pub(super) document: &'a Document,
    /// With each number turned into a name where the file has it as one.
    pub(super) key: KeyPath,
    pub(super) steps: Vec<Step>,
}

impl<'a> Address<'a> {
    pub(super) fn new(
        source: &'a Source,
        document: &'a Document,
        wanted: &KeyPath,
    ) -> Result<Self, Diagnostic> {
        let (mut key, mut steps) = (KeyPath::default(), Vec::new());
        let mut parent = document.root();
        for segment in wanted.segments() {
            let other_spelling = match segment {
                Segment::Index(number) => Some(Segment::Key(number.to_string())),
                Segment::Key(name) => name
                    .parse()
                    .ok()
                    .map(Segment::Index)
                    .filter(|_| steps.is_empty()),
            };
            let is_list = parent.map_or(starts_a_list(segment), |id| document.items(id).is_some());
            let segment = match (segment, &other_spelling) {
                // JSON has only text for keys.
                (Segment::Index(_), Some(name))
                    if document.syntax() != Syntax::Yaml && !is_list =>
                {
                    name
                }
                _ => segment,
            };
            let mut spellings = std::iter::once(segment.clone()).chain(other_spelling.clone());
            let found = spellings
                .find_map(|segment| Some((parent?, document.child(parent?, &segment)?, segment)));
            parent = found.as_ref().map(|(_, (_, value), _)| *value);
            key.push(
                found
                    .as_ref()
                    .map_or(segment, |(_, _, spelling)| spelling)
                    .clone(),
            );
            steps.extend(found.map(|(parent, (key, value), _)| {
                let is_own = match &document.node(parent).kind {
                    Kind::Map { pairs, .. } => pairs.iter().any(|pair| pair.value == value),
                    kind => matches!(kind, Kind::List { .. }),
                };
                Step {
                    parent,
                    key,
                    value,
                    is_own,
                }
            }));
        }
        let address = Self {
            source,
            document,
            key,
            steps,
        };
        let name = wanted.to_string();
        if address.node().is_none()
            && document
                .root()
                .is_some_and(|root| document.get(root, &name).is_some())
        {
            return Err(address.blocked(Obstacle::DottedName(name)));
        }
        Ok(address)
    }

    /// The node at the end of the path, if all of it exists.
    pub(super) fn node(&self) -> Option<NodeId> {
        self.steps
            .last()
            .map(|step| step.value)
            .filter(|_| self.steps.len() == self.key.segments().len())
    }

    pub(super) fn line(&self, id: NodeId) -> usize {
        self.source.line(self.document.node(id).span.start)
    }

    /// The last step, or an error if the path leads nowhere.
    pub(super) fn existing(&self) -> Result<Step, Diagnostic> {
        let step = self.steps.last().filter(|_| self.node().is_some());
        step.copied().ok_or_else(|| self.blocked(Obstacle::Missing))
    }

    /// An error about this key.
    pub(super) fn error(&self, cause: &str) -> Diagnostic {
        let place = format!("{}: {}", self.source.path().display(), self.key);
        Diagnostic::new(format!("{}: {cause}", printable(&place)))
    }

    pub(super) fn blocked(&self, obstacle: Obstacle) -> Diagnostic {
        match obstacle {
            Obstacle::Missing => {
                let mut error = self.error("there is no such key");
                let nearest = super::slips::nearest_key(self);
                error
                    .help
                    .extend(nearest.map(|key| format!("did you mean {}?", shell_word(key))));
                error
            }
            Obstacle::DottedName(name) => self
                .error("the file has a key with dots in its name")
                .help(format!(
                    "put that name in quotes: '\"{}\"'",
                    printable(&name)
                )),
            Obstacle::UnderScalar(line) => self
                .error(&format!(
                    "line {line} holds a single value, so there can be nothing under it"
                ))
                .help(format!(
                    "if that value is no longer needed, {}",
                    self.removal()
                )),
            Obstacle::NotScalar(line) => self
                .error(&format!(
                    "line {line} holds a list or hash, which this would destroy"
                ))
                .help(format!(
                    "name a key under it; or, if none of it is needed, {}",
                    self.removal()
                )),
            Obstacle::BadIndex(line, length) => self
                .error(&format!("line {line} holds a list of {length}"))
                .help(format!(
                    "give an index from 0 to {length}; the last one appends"
                )),
            Obstacle::Shared(line) => self
                .error(&format!(
                    "it comes from the anchor on line {line}, which other keys may share"
                ))
                .help("change it there, or use `eyaml edit`"),
            Obstacle::Entangled => self
                .error("this change would alter other values in the file, so it was not made")
                .help("use `eyaml edit`"),
        }
    }

    /// How to remove as much of the path as exists.
    fn removal(&self) -> String {
        let existing = self.key.segments().iter().take(self.steps.len());
        let key = KeyPath::from_iter(existing.cloned());
        if self.steps.is_empty() || self.is_aliased() {
            return "remove it with `eyaml edit`".into();
        }
        let (file, key) = (shell_word(self.source.path().display()), shell_word(key));
        format!("remove it with `eyaml unset {file} {key}`")
    }

    /// Fails if the steps pass through an alias or a merge, whose text belongs to other keys.
    pub(super) fn check_own(&self) -> Result<(), Diagnostic> {
        match self.steps.iter().find(|step| !step.is_own) {
            Some(step) => Err(self.blocked(Obstacle::Shared(self.line(step.value)))),
            None => Ok(()),
        }
    }

    /// Whether an alias elsewhere names a node on the path, and so changes with it.
    pub(super) fn is_aliased(&self) -> bool {
        let on_path = |id: NodeId| self.steps.iter().any(|step| step.value == id);
        self.document
            .nodes()
            .any(|(_, node)| matches!(node.kind, Kind::Alias(target) if on_path(target)))
    }

    pub(super) fn warn_if_aliased(&self, console: &dyn Console) {
        if self.is_aliased() {
            let key = &self.key;
            console.warn(&format!(
                "{key} has an anchor, so the keys that alias it change too"
            ));
        }
    }

    /// Whether the path goes below a top-level key that the file does not have yet.
    pub(super) fn starts_a_hash(&self) -> bool {
        self.steps.is_empty() && self.key.segments().len() > 1
    }

    /// The file's data with the value at the path replaced, or with None removed.
    pub(super) fn data_with(&self, new: Option<Value>) -> Value {
        let mut data = data(self.document);
        assign(&mut data, self.key.segments(), new);
        data
    }
}

pub(super) fn data(document: &Document) -> Value {
    match document.root().map(|root| document.value(root)) {
        None | Some(Value::Null) => Value::Map(Default::default()),
        Some(value) => value,
    }
}

fn assign(data: &mut Value, path: &[Segment], new: Option<Value>) {
    let Some((segment, rest)) = path.split_first() else {
        *data = new.unwrap_or(Value::Null);
        return;
    };
    let removes = rest.is_empty() && new.is_none();
    if !matches!(data, Value::Map(_) | Value::List(_)) {
        *data = if starts_a_list(segment) {
            Value::List(Vec::new())
        } else {
            Value::Map(Default::default())
        };
    }
    match (data, segment) {
        (Value::Map(map), _) if removes => drop(map.shift_remove(&segment.to_value())),
        (Value::Map(map), _) => assign(
            map.entry(segment.to_value()).or_insert(Value::Null),
            rest,
            new,
        ),
        (Value::List(items), Segment::Index(index)) => {
            let index = usize::try_from(*index)
                .unwrap_or(usize::MAX)
                .min(items.len());
            if index == items.len() {
                items.push(Value::Null);
            }
            if removes {
                items.remove(index);
            } else {
                assign(&mut items[index], rest, new);
            }
        }
        _ => {}
    }
}

/// Under a new key, `0` is a list's first item; any other number is a hash key, such as a port.
pub(super) fn starts_a_list(segment: &Segment) -> bool {
    *segment == Segment::Index(0)
}
