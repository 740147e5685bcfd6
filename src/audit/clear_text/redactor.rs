//! Takes secrets that are in clear out of text that a report is to show.
//!
//! With `root_password: vT7qLw2x` in the data, `Exec[mysql -pvT7qLw2x]` becomes `Exec[mysql -p…]`.

use aho_corasick::{AhoCorasick, MatchKind};

use super::ClearValue;

/// A shorter value would match parts of ordinary words.
const LEAST_BYTES: usize = 4;
const HIDDEN: &str = "…";

/// None if the values are too many to search for, and then all text is hidden.
pub(in crate::audit) struct Redactor(Option<AhoCorasick>);

impl Redactor {
    pub(in crate::audit) fn new<'v>(values: impl Iterator<Item = &'v ClearValue>) -> Self {
        let real = values.filter(|value| !value.guess.is_placeholder);
        let texts = real.map(|value| value.text.expose().trim_ascii());
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(texts.filter(|text| text.len() >= LEAST_BYTES));
        Self(searcher.ok())
    }

    pub(in crate::audit) fn redact(&self, text: &str) -> String {
        let Some(searcher) = &self.0 else {
            return HIDDEN.into();
        };
        let mut shown = String::new();
        searcher.replace_all_with(text, &mut shown, |_, _, shown| {
            shown.push_str(HIDDEN);
            true
        });
        shown
    }
}
