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
    let mut builder = RegexBuilder::new(pattern);
    builder
        .oniguruma_mode(true)
        .multi_line(is_multi_line)
        .build()
        .ok()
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
