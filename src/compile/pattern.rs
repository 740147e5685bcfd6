//! A manifest's regular expression: matching it, and making up text that it matches.
//!
//! `/^web\d+/` matches `web12`, and gives the samples `web1` and the like.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use fancy_regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::base::limits;
use crate::base::ruby_regex;

/// Compiled on first use, since most patterns of a manifest have no bearing on the hierarchy.
/// Each method gives None if the pattern is one that we cannot run.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(Arc<(String, OnceLock<Option<Regex>>)>);

impl Pattern {
    pub(crate) fn new(source: &str) -> Self {
        Self(Arc::new((source.to_owned(), OnceLock::new())))
    }

    pub(crate) fn source(&self) -> &str {
        &self.0.0
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || ruby_regex::compile(self.source());
        self.0.1.get_or_init(compile).as_ref()
    }

    pub(crate) fn is_match(&self, text: &str) -> Option<bool> {
        self.regex()?.is_match(text).ok()
    }

    /// The whole match and each group, if the text matches.
    pub(crate) fn groups<'t>(&self, text: &'t str) -> Option<Option<Vec<Option<&'t str>>>> {
        let captures = self.regex()?.captures(text).ok()?;
        Some(captures.map(|captures| {
            let groups = captures.iter();
            groups
                .map(|group| group.map(|group| group.as_str()))
                .collect()
        }))
    }

    pub(crate) fn has_groups(&self) -> bool {
        self.regex().is_none_or(|regex| regex.captures_len() > 1)
    }

    /// Splits as Ruby does, dropping empty parts at the end.
    pub(crate) fn split<'t>(&self, text: &'t str) -> Option<Vec<&'t str>> {
        let parts: Result<Vec<_>, _> = self.regex()?.split(text).collect();
        let mut parts = parts.ok()?;
        if self.regex()?.is_match("").ok()? {
            parts.retain(|part| !part.is_empty());
        }
        while parts.pop_if(|part| part.is_empty()).is_some() {}
        Some(parts)
    }

    /// Replaces matches, with `\1` in the replacement standing for a group.
    pub(crate) fn substitute(&self, text: &str, with: &str, everywhere: bool) -> Option<String> {
        let mut result = String::new();
        let mut copied = 0;
        let count = if everywhere { usize::MAX } else { 1 };
        for captures in self.regex()?.captures_iter(text).take(count) {
            let captures = captures.ok()?;
            let whole = captures.get(0)?;
            result.push_str(text.get(copied..whole.start())?);
            copied = whole.end();
            let mut characters = with.chars().peekable();
            while let Some(character) = characters.next() {
                match characters.next_if(|_| character == '\\') {
                    Some('\\') => result.push('\\'),
                    Some('&') => result.push_str(whole.as_str()),
                    Some('k' | '`' | '\'' | '+') => return None,
                    Some(other) if !other.is_ascii_digit() => result.extend(['\\', other]),
                    Some(digit) => {
                        let group = captures.get(digit.to_digit(10)? as usize);
                        result.push_str(group.map_or("", |group| group.as_str()));
                    }
                    None => result.push(character),
                }
                if result.len() > super::limits::VALUE_WEIGHT {
                    return None;
                }
            }
        }
        Some(result + text.get(copied..)?)
    }

    /// A few texts that should match, each with `wanted` in the place of its group.
    pub(crate) fn samples(&self, wanted: Option<(usize, &str)>) -> Vec<String> {
        let source = self.source().replace(r"\Z", "$").replace(r"\h", "[0-9a-f]");
        let Ok(tree) = regex_syntax::parse(&source) else {
            return Vec::new();
        };
        let mut samples: Vec<_> = (0..3)
            .map(|variant| {
                let mut text = String::new();
                Sampler { wanted, variant }.write(&tree, &mut text);
                text
            })
            .collect();
        samples.dedup();
        samples
    }

    /// The text with `wanted` in the place of one group, if the text matches.
    pub(crate) fn with_group(&self, text: &str, group: usize, wanted: &str) -> Option<String> {
        let found = self.regex()?.captures(text).ok()??.get(group)?;
        Some([text.get(..found.start())?, wanted, text.get(found.end()..)?].concat())
    }
}

struct Sampler<'a> {
    wanted: Option<(usize, &'a str)>,
    /// Which alternative to take, and whether to take what is optional.
    variant: usize,
}

impl Sampler<'_> {
    fn write(&self, tree: &Hir, text: &mut String) {
        match tree.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(Class::Bytes(_)) => text.push('x'),
            HirKind::Class(Class::Unicode(class)) => {
                let ranges = class.ranges();
                let holds = |c: &char| ranges.iter().any(|r| (r.start()..=r.end()).contains(c));
                let plain = "x1aA-".chars().find(holds);
                text.extend(plain.or(ranges.first().map(|range| range.start())));
            }
            HirKind::Capture(group) => match self.wanted {
                Some((index, wanted)) if index == group.index as usize => text.push_str(wanted),
                _ => self.write(&group.sub, text),
            },
            HirKind::Repetition(repeated) => {
                for _ in 0..repeated.min.max(u32::from(self.variant > 0)) {
                    let before = text.len();
                    self.write(&repeated.sub, text);
                    if text.len() == before || text.len() > limits::SAMPLE_BYTES {
                        break;
                    }
                }
            }
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.write(part, text)),
            HirKind::Alternation(options) => {
                if let Some(option) = options.get(self.variant).or(options.last()) {
                    self.write(option, text);
                }
            }
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source()
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_match_their_pattern() {
        for source in [
            r"^prod-",
            r"\A(db|web)\d{2,}\.[a-z]+\.com\z",
            r"^[^.]+-(?i:x)?$",
        ] {
            let pattern = Pattern::new(source);
            let samples = pattern.samples(None);
            assert!(!samples.is_empty());
            assert!(samples.iter().all(|s| pattern.is_match(s) == Some(true)));
        }
    }

    #[test]
    fn a_sample_holds_the_wanted_group() {
        let samples = Pattern::new(r"^(\w+?)-(\w+)\d$").samples(Some((2, "db")));
        assert_eq!(samples, ["x-db1"]);
    }
}
