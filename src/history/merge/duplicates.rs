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

    let base_lines = HashSet::from_iter(sides.base.bytes().split_inclusive(|&it| it == b'\n'));
    let comments = document.comments(&merged);
    let aliased =
        HashSet::<_>::from_iter(document.nodes().filter_map(|(_, node)| match node.kind {
            Kind::Alias(target) => Some(target),
            _ => None,
        }));
    let (mut edits, mut conflicts) = (Vec::new(), Diagnostics::default());
    for duplicate in found {
        let meaning = |document: &Document, id| by_meaning(document.value(id), values);
        let [first, second] = duplicate.entries.map(|it| meaning(&document, it.value));
        let lines = duplicate.lines(&merged, &document);
        let lines =
            lines.map(|it| it.map(|it| with_new_comments(&merged, it, &comments, &base_lines)));
        let nodes = duplicate.entries.map(|it| nodes_of(&document, it));
        let is_aliased = (nodes.each_ref()).map(|it| it.iter().any(|id| aliased.contains(id)));
        let (differing, is_ours_later) = match lines {
            _ if first != second => {
                let own = ours.find(&duplicate.key).map(|id| meaning(&ours, id));
                ("values", own == Some(second))
            }
            None => continue,
            Some(lines) => match to_remove(&merged, lines, &comments, is_aliased) {
                Some(spare) => {
                    edits.push((spare, Vec::new()));
                    continue;
                }
                None => {
                    let is_ours =
                        |it| memchr::memmem::find(sides.ours.bytes(), merged.slice(it)).is_some();
                    (
                        "comments or anchors",
                        !is_ours(lines[0]) && is_ours(lines[1]),
                    )
                }
            },
        };
        if let Some([earlier, later]) = lines {
            let in_order = match is_ours_later {
                true => [later, earlier],
                false => [earlier, later],
            };
            // An alias must stay below its anchor.
            let is_an_alias = |id: &NodeId| matches!(document.node(*id).kind, Kind::Alias(_));
            let (kept, emptied) = match nodes[1].iter().any(is_an_alias) && !is_aliased[0] {
                true => (later, earlier),
                false => (earlier, later),
            };
            edits.push((kept, conflict(&merged, in_order, request)));
            edits.push((emptied, Vec::new()));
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
    // If a removal would change the data after all, both entries stay.
    let data = |it: &Document| it.root().map(|root| by_meaning(it.value(root), values));
    let is_sound = Document::read(&settled).is_ok_and(|it| data(&it) == data(&document));
    (if is_sound { settled } else { merged }, Merged::Clean)
}

/// An entry's lines, and the comments that were added just above it.
fn with_new_comments(
    source: &Source,
    mut entry: Span,
    comments: &[Span],
    base_lines: &HashSet<&[u8]>,
) -> Span {
    let above = comments.partition_point(|it| it.start < entry.start);
    for comment in comments[..above].iter().rev() {
        let start = source
            .line_span(comment.start)
            .start
            .max(source.text_start());
        let line = source.slice(Span::new(start, comment.end));
        let is_alone = source
            .slice(Span::new(start, comment.start))
            .trim_ascii()
            .is_empty();
        if comment.end != entry.start || !is_alone || base_lines.contains(line) {
            break;
        }
        entry.start = start;
    }
    entry
}

/// An entry's key and value, and all that is inside them.
fn nodes_of(document: &Document, entry: Entry) -> Vec<NodeId> {
    let (mut nodes, mut waiting) = (Vec::new(), vec![entry.key, entry.value]);
    while let Some(id) = waiting.pop() {
        nodes.push(id);
        match &document.node(id).kind {
            Kind::Map { pairs, .. } => {
                waiting.extend(pairs.iter().flat_map(|it| [it.key, it.value]))
            }
            Kind::List { items, .. } => waiting.extend(items),
            Kind::Scalar { .. } | Kind::Alias(_) => {}
        }
    }
    nodes
}

/// Of two entries with one value, the lines that can go with no loss. A comment may hold a secret.
fn to_remove(
    source: &Source,
    lines: [Span; 2],
    comments: &[Span],
    is_aliased: [bool; 2],
) -> Option<Span> {
    let own = lines.map(|lines| {
        let [first, last] =
            [lines.start, lines.end].map(|at| comments.partition_point(|it| it.start < at));
        HashSet::<_>::from_iter(
            comments[first..last]
                .iter()
                .map(|&it| source.slice(it).trim_ascii()),
        )
    });
    let can_go = |&it: &usize| own[it].is_subset(&own[1 - it]) && !is_aliased[it];
    [1, 0].into_iter().find(can_go).map(|it| lines[it])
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
