//! Text with holes. Each hole is a character that Unicode never gives a meaning.
//!
//! `roles/<FREE>.eyaml` matches `roles/db.eyaml`. Case never matters, since Puppet's `==` ignores
//! it: a check that lets `pci` through lets `PCI` through too.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::access::limits;

/// Any text of the node's.
pub(super) const FREE: char = '\u{FDD0}';
/// Any text of the certificate's, the server's or the repository's. It never holds `..`.
pub(super) const GIVEN: char = '\u{FDD1}';
/// Any text that is part of one plain name.
pub(super) const WORD: char = '\u{FDD2}';
/// The node's own certname.
pub(super) const CERTNAME: char = '\u{FDD3}';

pub(super) fn is_hole(c: char) -> bool {
    (FREE..=CERTNAME).contains(&c)
}

pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let text = text.as_bytes();
    let is_at = |at: usize, part: &str| {
        let found = text.get(at..at.saturating_add(part.len()));
        found.is_some_and(|it| it.eq_ignore_ascii_case(part.as_bytes()))
    };
    let mut parts = pattern.split(is_hole);
    let first = parts.next().unwrap_or_default();
    let last = pattern.rsplit(is_hole).next().unwrap_or_default();
    if !is_at(0, first) || !is_at(text.len().saturating_sub(last.len()), last) {
        return false;
    }
    // Every offset, ascending, at which the pattern so far can end.
    let mut ends = vec![first.len()];
    for (hole, part) in pattern.chars().filter(|c| is_hole(*c)).zip(parts) {
        let (mut next, mut covered) = (Vec::new(), 0);
        for &start in &ends {
            let rest = text.get(start..).unwrap_or_default();
            let slash = memchr::memchr(b'/', rest).filter(|_| hole != FREE && hole != GIVEN);
            let limit = start + slash.unwrap_or(rest.len());
            let fitting = (start.max(covered)..=limit).filter(|&at| is_at(at, part));
            next.extend(fitting.map(|at| at + part.len()));
            covered = limit + 1;
        }
        ends = next;
    }
    ends.last() == Some(&text.len())
}

/// All the text that a regular expression lets through, if it is anchored at both ends.
/// In Ruby `^` and `$` match at any line, so only `\A` and `\z` will do.
pub(super) fn accepted_by(source: &str) -> Option<Vec<String>> {
    let tree = parse(source)?;
    let (first, last) = (
        tree.properties().look_set_prefix(),
        tree.properties().look_set_suffix(),
    );
    if !first.contains(Look::Start) || !last.contains(Look::End) {
        return None;
    }
    texts(&tree)
}

/// All the text that one group of a regular expression can capture.
pub(super) fn captured_by(source: &str, group: usize) -> Option<Vec<String>> {
    let tree = parse(source)?;
    let mut waiting = vec![&tree];
    while let Some(part) = waiting.pop() {
        match part.kind() {
            _ if group == 0 => return texts(part),
            HirKind::Capture(it) if it.index as usize == group => return texts(&it.sub),
            kind => waiting.extend(kind.subs()),
        }
    }
    Some(Vec::new())
}

fn parse(source: &str) -> Option<Hir> {
    // Ruby has its own meaning for flags, for groups beside one with a name, and for `\<` and `&&`.
    let is_plain = |group: &str| [":", "i:", "i)"].iter().any(|it| group.starts_with(it));
    let is_read_alike = source.split("(?").skip(1).all(is_plain)
        && !["\\<", "\\>", "&&", "--", "~~"]
            .iter()
            .any(|it| source.contains(it));
    if !is_read_alike || source.len() > limits::TEXT_BYTES {
        return None;
    }
    let mut parser = regex_syntax::ParserBuilder::new().multi_line(true).build();
    parser.parse(&source.replace(r"\Z", r"\n?\z")).ok()
}

/// None unless each is known text, but for holes that are [`WORD`].
fn texts(tree: &Hir) -> Option<Vec<String>> {
    const SPECIAL: [char; 10] = ['/', '\\', '*', '?', '[', '{', '}', '%', '<', '\''];
    let all = match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![String::from_utf8(literal.0.to_vec()).ok()?],
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |c: &char| class.iter().any(|it| (it.start()..=it.end()).contains(c));
            if SPECIAL.iter().any(holds) {
                return None;
            }
            let members = class.iter().flat_map(|it| it.start()..=it.end());
            match Vec::from_iter(members.take(4).map(String::from)) {
                few if few.len() < 4 => few,
                _ => vec![WORD.into()],
            }
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Capture(group) => texts(&group.sub)?,
        HirKind::Repetition(repeated) => match texts(&repeated.sub)? {
            once if repeated.max == Some(1) => [once, vec![String::new()]].concat(),
            once if once.iter().any(|text| text.contains(SPECIAL)) => return None,
            _ => vec![WORD.into()],
        },
        HirKind::Alternation(options) => {
            let each: Option<Vec<_>> = options.iter().map(texts).collect();
            each?.concat()
        }
        HirKind::Concat(parts) => parts.iter().try_fold(vec![String::new()], |starts, part| {
            let ends = texts(part).filter(|it| it.len() * starts.len() <= limits::SHAPES)?;
            let each = |start| ends.iter().map(move |end| format!("{start}{end}"));
            Some(starts.iter().flat_map(each).collect())
        })?,
    };
    Some(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_some_holes_cross_folders() {
        assert!(matches(&format!("a/{FREE}.yaml"), "A/b/c.yaml"));
        assert!(!matches(&format!("a/{WORD}.yaml"), "a/b/c.yaml"));
        assert!(matches(&format!("{GIVEN}/{WORD}-{WORD}"), "a/b/c-d-e"));
        assert!(!matches(&format!("ab{FREE}bc"), "abc"));
        assert!(!matches("ab", "abab"));
    }

    #[test]
    fn a_check_bounds_text_only_between_true_anchors() {
        assert_eq!(accepted_by(r"\A(db|web)\z").unwrap(), ["db", "web"]);
        assert_eq!(accepted_by(r"\A[a-z]+\z").unwrap(), [WORD.to_string()]);
        for open in [
            r"^[a-z]+$",
            r"\A[a-z]+",
            r"\A.+\z",
            r"\Aa|b\z",
            r"\A[^.]+\z",
        ] {
            assert_eq!(accepted_by(open), None, "{open}");
        }
        assert_eq!(captured_by(r"^x(ab|cd)", 1).unwrap(), ["ab", "cd"]);
    }
}
