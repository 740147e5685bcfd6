//! Regular expressions as Ruby reads them.

use std::sync::OnceLock;

use fancy_regex::{Regex, RegexBuilder};

use crate::base::limits;

/// None if the pattern is not valid, or too large. Matching is bounded too, and fails past
/// its limit.
pub(crate) fn compile(pattern: &str) -> Option<Regex> {
    build(pattern, true)
}

fn build(pattern: &str, is_multi_line: bool) -> Option<Regex> {
    if pattern.len() > limits::REGEX_BYTES {
        return None;
    }
    let mut builder = RegexBuilder::new(&without_set_operators(pattern));
    builder
        .oniguruma_mode(true)
        .multi_line(is_multi_line)
        .build()
        .ok()
}

/// Between brackets, `--` and `~~` are operators in Rust. In Ruby, `[+--]` is a range.
fn without_set_operators(pattern: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0_usize);
    let mut rest = pattern.chars().peekable();
    while let Some(next) = rest.next() {
        let is_first = text.ends_with('[') || text.ends_with("[^");
        let is_doubled = depth > 0 && "-~".contains(next) && rest.peek() == Some(&next);
        if is_doubled && is_first {
            text.push('\\');
        }
        text.push(next);
        match next {
            '\\' => text.extend(rest.next()),
            '[' => depth += 1,
            ']' if !is_first => depth = depth.saturating_sub(1),
            _ if is_doubled && !is_first => text.extend(['\\'].into_iter().chain(rest.next())),
            _ => {}
        }
    }
    text
}

/// A pattern for Hiera's keys. Ruby's `^` matches at each line, which takes an engine that is many
/// times slower, so that is kept for the rare key with a newline in it.
#[derive(Debug)]
pub(crate) struct KeyPattern {
    pattern: String,
    for_one_line: Regex,
    for_any_text: OnceLock<Option<Regex>>,
}

impl KeyPattern {
    pub(crate) fn new(pattern: &str) -> Option<Self> {
        Some(Self {
            pattern: pattern.into(),
            for_one_line: build(pattern, false)?,
            for_any_text: OnceLock::new(),
        })
    }

    pub(crate) fn is_match(&self, key: &str) -> bool {
        let regex = match key.contains('\n') {
            true => self
                .for_any_text
                .get_or_init(|| compile(&self.pattern))
                .as_ref(),
            false => Some(&self.for_one_line),
        };
        regex.is_some_and(|it| it.is_match(key).unwrap_or(false))
    }
}

#[test]
fn a_key_pattern_matches_at_each_line() {
    let pattern = KeyPattern::new("^db::.*_pw$").expect("it is valid");
    let keys = ["db::a_pw", "x\ndb::a_pw\ny", "my_db::a_pw", "db::a_pwd"];
    assert_eq!(
        keys.map(|it| pattern.is_match(it)),
        [true, true, false, false]
    );
}

#[test]
fn two_dashes_in_brackets_are_no_difference_of_sets() {
    for (pattern, text) in [
        ("^[+--a-z]+$", "a,-"),
        ("^[--/]+--$", ".--"),
        ("^[a~~b]+$", "a~"),
    ] {
        let pattern = KeyPattern::new(pattern).expect("it is valid");
        assert!(pattern.is_match(text) && !pattern.is_match("A"), "{text}");
    }
}
