//! A key that both sides added, at different places of one hash.
//!
//! By lines that is a clean merge, but Puppet would use only the later entry. So the two are
//! brought together: as one entry if their values are the same, and otherwise as a conflict.

use std::collections::{HashMap, HashSet};

use super::expected::by_meaning;
use super::values::Values;
use super::{Merged, Request, Three};
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::base::source::{Source, Span};
use crate::yaml::{Document, Entry, KeyPath, Kind, NodeId, Segment};

/// Two entries of one hash with one key, the earlier first.
struct Duplicate {
    key: KeyPath,
    entries: [Entry; 2],
    is_in_brackets: bool,
}

/// For a merge that has no conflict so far.
pub(super) fn settle(
    merged: Source,
    sides: &Three<Source>,
    values: &Values,
    request: &Request,
    console: &dyn Console,
) -> (Source, Merged) {
    let Ok(document) = Document::read(&merged) else {
        return (merged, Merged::Clean);
    };
    let mut found = duplicates(&document);
    if found.is_empty() {
        return (merged, Merged::Clean);
    }
    let [ours, theirs] =
        [&sides.ours, &sides.theirs].map(|it| Document::read(it).unwrap_or_default());
    let inherited = [&ours, &theirs].into_iter().flat_map(duplicates);
    let inherited = HashSet::<KeyPath>::from_iter(inherited.map(|it| it.key));
    found.retain(|it| !inherited.contains(&it.key));

    let (mut edits, mut conflicts) = (Vec::new(), Diagnostics::default());
    for duplicate in found {
        let meaning = |document: &Document, id| by_meaning(document.value(id), values);
        let [first, second] = duplicate.entries.map(|it| meaning(&document, it.value));
        let lines = duplicate.lines(&merged, &document);
        let mut differing = "values";
        if first == second {
            let Some(lines) = lines else {
                continue;
            };
            if let Some(spare) = spare_entry(&merged, lines) {
                edits.push((spare, Vec::new()));
                continue;
            }
            differing = "comments";
        }
        if let Some([earlier, later]) = lines {
            let own = ours.find(&duplicate.key).map(|id| meaning(&ours, id));
            let in_order = if own == Some(second) {
                [later, earlier]
            } else {
                [earlier, later]
            };
            edits.push((earlier, conflict(&merged, in_order, request)));
            edits.push((later, Vec::new()));
        }
        let at = Location {
            key: Some(duplicate.key),
            ..Location::file(request.path)
        };
        let problem = Diagnostic::new(format!(
            "both sides added this key, with {differing} that may differ"
        ))
        .help("keep one of the two with `eyaml edit`, then `git add` the file");
        conflicts.add_at(at, problem);
    }
    edits.sort_by_key(|(span, _)| *span);
    edits.dedup_by(|(later, _), (earlier, _)| later.start < earlier.end);
    let settled = merged.splice(edits);
    if !conflicts.is_empty() {
        console.warn_of_all(&conflicts);
        return (settled, Merged::Conflicted);
    }
    // If the removed entry had an anchor that others use, both entries stay.
    let data = |it: &Document| it.root().map(|root| by_meaning(it.value(root), values));
    let is_sound = Document::read(&settled).is_ok_and(|it| data(&it) == data(&document));
    (if is_sound { settled } else { merged }, Merged::Clean)
}

/// Of two entries with one value, the one whose comments the other has too. A comment may hold a secret.
fn spare_entry(source: &Source, [earlier, later]: [Span; 2]) -> Option<Span> {
    let comments = |entry: Span| {
        let lines = source.slice(entry).split(|&byte| byte == b'\n');
        HashSet::<&[u8]>::from_iter(lines.filter_map(|line| {
            let starts_one = |&at: &usize| at == 0 || line[at - 1].is_ascii_whitespace();
            let start = memchr::memchr_iter(b'#', line).find(starts_one)?;
            Some(line[start..].trim_ascii())
        }))
    };
    let (first, second) = (comments(earlier), comments(later));
    match second.is_subset(&first) {
        true => Some(later),
        false => first.is_subset(&second).then_some(earlier),
    }
}

impl Duplicate {
    /// None unless each entry has its lines to itself.
    fn lines(&self, source: &Source, document: &Document) -> Option<[Span; 2]> {
        let ends_in_blank_lines = |mut id: NodeId| loop {
            let last = match &document.node(id).kind {
                Kind::Map { pairs, .. } => pairs.last().map(|it| it.value),
                Kind::List { items, .. } => items.last().copied(),
                _ => None,
            };
            match last {
                Some(last) => id = last,
                None => {
                    break document
                        .text(id)
                        .is_some_and(|it| it == "\n" || it.ends_with("\n\n"));
                }
            }
        };
        let lines = |entry: Entry| {
            let start = document.node(entry.key).span.start;
            let text = source.slice(Span::new(start, document.node(entry.value).span.end));
            // Blank lines after a `|+` block are part of its value.
            let text = if ends_in_blank_lines(entry.value) {
                text
            } else {
                text.trim_ascii_end()
            };
            let last = start + text.len().saturating_sub(1);
            let line = source.line_span(start).start.max(source.text_start());
            let starts_line = source.slice(Span::new(line, start)).trim_ascii().is_empty();
            (starts_line && !self.is_in_brackets)
                .then(|| Span::new(line, source.line_span(last).end))
        };
        let [first, second] = self.entries.map(lines);
        Some([first?, second?])
    }
}

fn conflict(source: &Source, [ours, theirs]: [Span; 2], request: &Request) -> Vec<u8> {
    let (mut text, newline) = (Vec::new(), source.newline());
    request.push_marker(&mut text, '<', newline);
    text.extend(source.slice(ours));
    request.push_marker(&mut text, '=', newline);
    text.extend(source.slice(theirs));
    request.push_marker(&mut text, '>', newline);
    text
}

fn duplicates(document: &Document) -> Vec<Duplicate> {
    let mut found = Vec::new();
    if let Some(root) = document.root() {
        search(document, root, &mut KeyPath::default(), &mut found);
    }
    found
}

/// The depth of a document is bounded, so this may recurse.
fn search(document: &Document, id: NodeId, path: &mut KeyPath, found: &mut Vec<Duplicate>) {
    match &document.node(id).kind {
        Kind::Map { pairs, flow } => {
            let mut seen = HashMap::new();
            for &pair in pairs
                .iter()
                .filter(|it| document.merged_maps(**it).is_none())
            {
                let name = document.key(pair.key);
                path.push(Segment::from_key(&name));
                match seen.insert(name, pair) {
                    Some(earlier) => found.push(Duplicate {
                        key: path.clone(),
                        entries: [earlier, pair],
                        is_in_brackets: *flow,
                    }),
                    None => search(document, pair.value, path, found),
                }
                path.pop();
            }
        }
        Kind::List { items, .. } => {
            for (index, &item) in (0..).zip(items) {
                path.push(Segment::Index(index));
                search(document, item, path, found);
                path.pop();
            }
        }
        _ => {}
    }
}
