//! Compares the two sides of one file: as data where both load, and otherwise as text.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::data::Walk;
use super::strings::{Judge, Template};
use super::{Change, KeySwitch, Note, Pair, Report, Switched, Verdict, key_switch};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{BOM, Source};
use crate::base::value::Value;
use crate::history::History;
use crate::history::sighting::{Sighting, is_real, sightings};
use crate::sys::fs;
use crate::token::{self, Ciphertext, SecretFile};
use crate::yaml::{Document, KeyPath, Role};

/// One side of a file. An absent one is like an empty one.
#[derive(Default)]
struct Side<'a> {
    root: Option<Value>,
    shadowed: IndexMap<KeyPath, Vec<Value>>,
    /// False if the file has to be compared as text.
    is_parsed: bool,
    /// Later documents; or the whole file, if it is not parsed.
    unparsed: &'a [u8],
    /// How many top-level keys Puppet misses, as after a byte-order mark. None if it refuses the file.
    keys_missed: Option<usize>,
    sightings: Vec<Sighting>,
    conflict: Option<Diagnostic>,
    /// The sightings from this line on are in the unparsed text.
    first_unparsed_line: usize,
}

impl<'a> Side<'a> {
    fn read(source: &'a Source, is_data: bool) -> Result<Self, Diagnostic> {
        let loaded = if fs::is_json(source.path()) {
            Document::load_json(source).or_else(|_| Document::load(source))
        } else {
            Document::load(source)
        };
        let keys_loaded = loaded.as_ref().ok().map(top_level_keys);
        let document = match loaded {
            Ok(document) if !source.bytes().starts_with(BOM) => Ok(document),
            _ => Document::read(source),
        };
        let secret_file = SecretFile::with_document(source, document);
        if is_data || token::scan(source.bytes()).is_past_limit() {
            secret_file.check_limits(source)?;
        }
        let mut side = Self {
            sightings: sightings(source, &secret_file),
            unparsed: source.bytes(),
            conflict: token::conflict(source, &secret_file)
                .as_ref()
                .map(Diagnostic::from),
            ..Self::default()
        };
        // Prose is valid YAML as often as not, so other files must at least be a hash.
        let parsed = secret_file
            .document
            .ok()
            .filter(|document| is_data || top_level_keys(document) > 0);
        if let Some(document) = parsed {
            side.root = document.root().map(|root| document.value(root));
            side.shadowed = shadowed(&document);
            side.is_parsed = true;
            side.unparsed = later_documents(source, &document);
            side.keys_missed = keys_loaded.map(|loaded| top_level_keys(&document).abs_diff(loaded));
            side.first_unparsed_line = match side.unparsed {
                [] => usize::MAX,
                _ => source.line(document.end()),
            };
        }
        // `---` or `{}` alone is an empty file too.
        side.root
            .take_if(|root| *root == Value::Null || *root == Value::Map(Default::default()));
        Ok(side)
    }

    /// Gives up the parsed form, since the other side has none.
    fn fall_back_to_text(&mut self, source: &'a Source) {
        (self.root, self.unparsed, self.first_unparsed_line) = (None, source.bytes(), 0);
        self.shadowed.clear();
    }

    fn values(&self) -> HashSet<&Ciphertext> {
        self.sightings.iter().map(|seen| &seen.ciphertext).collect()
    }

    /// The values that the walk over the data does not reach.
    fn strays(&self) -> Vec<&Sighting> {
        let is_stray = |seen: &&Sighting| match seen.is_in_comment {
            true => is_real(&seen.ciphertext),
            false => seen.line >= self.first_unparsed_line,
        };
        self.sightings.iter().filter(is_stray).collect()
    }
}

/// The text after the first document, unless it is only markers and comments.
fn later_documents<'a>(source: &'a Source, document: &Document) -> &'a [u8] {
    let rest = source.bytes().get(document.end()..).unwrap_or_default();
    let is_idle = |line: &[u8]| matches!(line.trim_ascii(), b"" | b"---" | b"..." | [b'#', ..]);
    if rest.split(|byte| b"\r\n".contains(byte)).all(is_idle) {
        b""
    } else {
        rest
    }
}

fn top_level_keys(document: &Document) -> usize {
    let entries = document.root().and_then(|root| document.entries(root));
    entries.map_or(0, |entries| entries.len())
}

fn shadowed(document: &Document) -> IndexMap<KeyPath, Vec<Value>> {
    let (is_live, mut found) = (document.liveness(), IndexMap::<_, Vec<_>>::new());
    document.visit_scalars(|id, path, role| {
        if role == Role::Value && !is_live(id) {
            found
                .entry(path.clone())
                .or_default()
                .push(document.value(id));
        }
    });
    found
}

pub(super) fn compare(history: &History, pair: &Pair) -> Result<Report, Diagnostic> {
    let is_data = history.is_data(&pair.path);
    let [old, new] = [&pair.old, &pair.new].map(|source| {
        source
            .as_ref()
            .map(|source| Side::read(source, is_data))
            .transpose()
    });
    let (mut old, mut new) = (old?.unwrap_or_default(), new?.unwrap_or_default());
    let mut changes = Vec::new();
    if let (Some(old_source), Some(new_source)) = (&pair.old, &pair.new) {
        if old.is_parsed != new.is_parsed || old.keys_missed != new.keys_missed {
            changes.push(Change::of_file(Verdict::Changed, Note::Reading));
        }
        if old.is_parsed != new.is_parsed {
            old.fall_back_to_text(old_source);
            new.fall_back_to_text(new_source);
        }
    }
    if changes.is_empty() && outline(old.unparsed) != outline(new.unparsed) {
        let verdict = match (&pair.old, &pair.new) {
            (None, _) => Verdict::Added,
            (_, None) => Verdict::Removed,
            _ => Verdict::Changed,
        };
        changes.push(Change::of_file(verdict, Note::Unparsed));
    }

    let keys = history.keys_for(Some(&pair.path));
    let mut judge = Judge::new(&keys, &old.values(), &new.values());
    let is_config = key_switch::is_config(history, &pair.path, old.root.as_ref());
    let mut key_switches = Vec::new();
    let mut excuse = |key: &KeyPath, old: Option<&Value>, new: &Value| {
        let is_switch = is_config && key_switch::is_new_key_path(key, old, new);
        key_switches.extend(is_switch.then(|| KeySwitch {
            file: pair.path.clone(),
            what: Switched::KeyPath(key.clone()),
        }));
        is_switch
    };
    let mut walk = Walk::new(&mut judge, &mut excuse);
    walk.compare(old.root.as_ref(), new.root.as_ref());
    walk.shadowed(&old.shadowed, &new.shadowed);
    changes.extend(walk.changes);
    changes.extend(compare_strays(&mut judge, old.strays(), new.strays()));
    let mut report = Report {
        key_switches,
        conflicts: Vec::from_iter(new.conflict),
        failures: judge.failures(),
        needs_plugin: judge.needs_plugin(),
        ..Report::default()
    };
    report.add(&pair.path, changes);
    Ok(report)
}

/// The text round the tokens, whatever its line endings.
fn outline(text: &[u8]) -> Vec<Vec<u8>> {
    let gaps = Template::new(text.trim_ascii_end()).gaps.into_iter();
    gaps.map(|gap| gap.iter().copied().filter(|&byte| byte != b'\r').collect())
        .collect()
}

/// Values with no sure key are paired by the key that they seem to have, and then by order.
fn compare_strays(judge: &mut Judge, old: Vec<&Sighting>, new: Vec<&Sighting>) -> Vec<Change> {
    let mut groups = IndexMap::<_, [Vec<&Ciphertext>; 2]>::new();
    for (side, sightings) in [old, new].into_iter().enumerate() {
        for seen in sightings {
            groups.entry((&seen.key, seen.is_in_comment)).or_default()[side].push(&seen.ciphertext);
        }
    }
    let mut changes = Vec::new();
    for ((key, is_in_comment), [mut old, mut new]) in groups {
        if old.len() != new.len() {
            drop_shared(&mut old, &mut new);
        }
        for at in 0..old.len().max(new.len()) {
            let difference = match (old.get(at), new.get(at)) {
                (Some(old), Some(new)) => judge.values(old, new),
                (None, _) => Some((Verdict::Added, None)),
                (_, None) => Some((Verdict::Removed, None)),
            };
            let Some((verdict, note)) = difference else {
                continue;
            };
            let note = if is_in_comment {
                Some(Note::InComment)
            } else {
                note
            };
            let mut change = Change::new(key.clone(), verdict, true, note);
            let only = old.get(at).xor(new.get(at)).filter(|_| !is_in_comment);
            change.value = only.map(|value| Value::from(value.to_string().as_str()));
            changes.push(change);
        }
    }
    changes
}

/// So that one value put in or taken out does not shift the pairing of all that follow.
fn drop_shared(old: &mut Vec<&Ciphertext>, new: &mut Vec<&Ciphertext>) {
    let [in_old, in_new] =
        [&*old, &*new].map(|side| HashSet::<&Ciphertext>::from_iter(side.iter().copied()));
    old.retain(|value| !in_new.contains(value));
    new.retain(|value| !in_old.contains(value));
}
