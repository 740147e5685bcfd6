//! Merges changes that git calls a conflict only because they touch.
//!
//! Alice appends `a: 1` and Bob appends `b: 2`. Git can't tell which line goes first, but for a
//! hash that does not matter. So both sides' edits are applied, and the text is kept only if it
//! parses to just what a merge [key by key](super::expected) gives.

use std::cmp::Reverse;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Three;
use super::expected::Expected;
use super::lines::{self, Line, within};
use super::values::Values;
use crate::base::source::Source;
use crate::sys::fs;

/// One side put these lines in place of a range of the base's, which may be empty.
struct Edit<'l, 'a> {
    replaced: Range<usize>,
    lines: &'l [Line<'a>],
}

/// None if the sides really conflict, or no safe way to join them was found.
pub(super) fn merge(sides: &Three<Source>, values: &Values) -> Option<Source> {
    let expected = Expected::of(sides, values)?;
    let ended = sides.map(with_last_newline);
    let lines = lines::split_all(&ended, values);
    let mut kept = Vec::from_iter(lines.base.iter().map(|line| line.text));
    let (mut edits, mut rewritten) = (Vec::new(), Vec::new());
    for side in [&lines.ours, &lines.theirs] {
        let (changed, same) = compare(&lines.base, side);
        edits.extend(changed);
        rewritten.extend(same);
    }
    // A value that a side only re-encrypted must not go back to its old key. Our text wins.
    for (at, text) in rewritten.into_iter().rev() {
        *kept.get_mut(at)? = text;
    }
    let base = lines.base.iter().zip(kept);
    let base = Vec::from_iter(base.map(|(line, text)| Line { text, ..*line }));
    // At one place, lines that go on with the hash above must come before those that end it.
    edits.sort_by_key(|edit| {
        let indentation = edit
            .lines
            .first()
            .map(|it| it.text.len() - it.text.trim_ascii_start().len());
        (
            edit.replaced.start,
            !edit.replaced.is_empty(),
            Reverse(indentation),
        )
    });
    let merged = sides
        .ours
        .with_text(apply(&base, &edits, fs::is_json(sides.ours.path()))?);
    expected.is_met_by(&merged, values).then_some(merged)
}

fn with_last_newline(source: &Source) -> Source {
    match source.bytes().last() {
        None | Some(b'\n') => source.clone(),
        Some(_) => source.with_text([source.bytes(), source.newline().as_bytes()].concat()),
    }
}

/// A side's edits; and the lines that it spells anew with the same meaning, by their places in the base.
fn compare<'l, 'a>(
    base: &[Line],
    side: &'l [Line<'a>],
) -> (Vec<Edit<'l, 'a>>, Vec<(usize, &'a [u8])>) {
    let numbers = |lines: &[Line]| Vec::from_iter(lines.iter().map(|line| line.number));
    let (mut edits, mut rewritten) = (Vec::new(), Vec::new());
    for step in capture_diff_slices(Algorithm::Myers, &numbers(base), &numbers(side)) {
        let (replaced, lines) = (step.old_range(), within(side, step.new_range()));
        if step.tag() != DiffTag::Equal {
            edits.push(Edit { replaced, lines });
            continue;
        }
        for (at, line) in replaced.zip(lines) {
            if base.get(at).is_some_and(|old| old.text != line.text) {
                rewritten.push((at, line.text));
            }
        }
    }
    (edits, rewritten)
}

/// `edits` are in the order of the base.
fn apply(base: &[Line], edits: &[Edit], is_json: bool) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    let push =
        |text: &mut Vec<u8>, lines: &[Line]| text.extend(lines.iter().flat_map(|it| it.text));
    let (mut done, mut previous) = (0, None::<&Edit>);
    for edit in edits {
        push(&mut text, within(base, done..edit.replaced.start));
        let mut lines = edit.lines;
        if let Some(other) = previous.filter(|other| other.replaced == edit.replaced) {
            // What both wrote, such as the name of a new hash, is written once.
            let pairs = other.lines.iter().zip(edit.lines);
            let shared = pairs.take_while(|(a, b)| a.number == b.number).count();
            lines = within(edit.lines, shared..edit.lines.len());
            let differ = !lines.is_empty() || shared < other.lines.len();
            if differ && has_comment(within(base, edit.replaced.clone())) {
                return None;
            }
            if is_json && !lines.is_empty() && !text.trim_ascii_end().ends_with(b",") {
                text.insert(text.trim_ascii_end().len(), b',');
            }
        } else if edit.replaced.start < done {
            return None;
        }
        push(&mut text, lines);
        (done, previous) = (edit.replaced.end, Some(edit));
    }
    push(&mut text, within(base, done..base.len()));
    Some(text)
}

/// Parsing can't tell whether two rewrites of one comment agree.
fn has_comment(lines: &[Line]) -> bool {
    lines.iter().any(|line| line.text.contains(&b'#'))
}
