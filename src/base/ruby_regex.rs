//! Regular expressions as Ruby reads them.

use fancy_regex::{Regex, RegexBuilder};

use crate::base::limits;

/// None if the pattern is not valid, or too large. Matching is bounded too, and fails past
/// its limit.
pub(crate) fn compile(pattern: &str) -> Option<Regex> {
    if pattern.len() > limits::REGEX_BYTES {
        return None;
    }
    let mut builder = RegexBuilder::new(pattern);
    builder.oniguruma_mode(true).multi_line(true).build().ok()
}
