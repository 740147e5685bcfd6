//! JSON as `json_data` reads it, as the same events that YAML gives.
//!
//! libyaml refuses some JSON, such as `"\ud83d\ude00"`, and accepts much that is not, such as
//! `[1,]`. Ruby's parser also takes comments and unknown escapes.

use super::events::{Event, EventKind};
use super::{Error, Problem, Style};
use crate::base::source::Span;

/// Ruby's default `max_nesting`.
const DEEPEST: usize = 100;

/// Gives each event of the text to `add`, and says where it first departs from the standard.
pub(super) fn parse(
    text: &str,
    start: usize,
    add: impl FnMut(Event) -> Result<(), Problem>,
) -> Result<Option<usize>, Error> {
    let mut parser = Parser {
        text,
        at: start,
        nonstandard: None,
        add,
    };
    parser.value(0)?;
    parser.skip_space()?;
    if parser.at < text.len() {
        return Err(parser.error("text follows the end of the data"));
    }
    Ok(parser.nonstandard)
}

struct Parser<'a, F> {
    text: &'a str,
    at: usize,
    nonstandard: Option<usize>,
    add: F,
}

impl<'a, F: FnMut(Event) -> Result<(), Problem>> Parser<'a, F> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn take(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected);
        if is_next {
            self.at += expected.len();
        }
        is_next
    }

    fn error(&self, cause: &'static str) -> Error {
        let is_cut_off = self.rest().is_empty();
        let cause = if is_cut_off {
            "the text ends too soon"
        } else {
            cause
        };
        Error::new(self.at, Problem::Json(cause))
    }

    fn emit(&mut self, start: usize, kind: EventKind, tag: Option<&str>) -> Result<(), Error> {
        let tag = tag.map(|name| format!("tag:yaml.org,2002:{name}"));
        let span = Span::new(start, self.at);
        (self.add)(Event {
            span,
            anchor: None,
            tag,
            kind,
        })
        .map_err(|problem| Error::new(start, problem))
    }

    fn skip_space(&mut self) -> Result<(), Error> {
        loop {
            let rest = self.rest().trim_start_matches([' ', '\t', '\n', '\r']);
            self.at = self.text.len() - rest.len();
            let (comment, closing) = match (rest.strip_prefix("//"), rest.strip_prefix("/*")) {
                (Some(comment), _) => (comment, "\n"),
                (_, Some(comment)) => (comment, "*/"),
                _ => return Ok(()),
            };
            let Some((_, after)) = comment.split_once(closing) else {
                return Err(self.error("a comment has no end"));
            };
            self.nonstandard.get_or_insert(self.at);
            self.at = self.text.len() - after.len();
        }
    }

    fn value(&mut self, depth: usize) -> Result<(), Error> {
        self.skip_space()?;
        let start = self.at;
        if self.take("{") {
            self.emit(start, EventKind::MapStart { flow: true }, None)?;
            self.members(depth + 1, "}")
        } else if self.take("[") {
            self.emit(start, EventKind::ListStart { flow: true }, None)?;
            self.members(depth + 1, "]")
        } else if self.take("\"") {
            self.string(start)
        } else {
            self.literal()
        }
    }

    fn members(&mut self, depth: usize, closing: &str) -> Result<(), Error> {
        if depth > DEEPEST {
            return Err(self.error("Ruby refuses nesting deeper than 100 levels"));
        }
        self.skip_space()?;
        let mut is_closed = self.take(closing);
        while !is_closed {
            if closing == "}" {
                self.key()?;
            }
            self.value(depth)?;
            self.skip_space()?;
            is_closed = self.take(closing);
            if !is_closed && !self.take(",") {
                return Err(self.error("expected a comma or a closing bracket"));
            }
            let comma = self.at - 1;
            if !is_closed && self.rest().trim_ascii_start().starts_with(closing) {
                return Err(Error::new(
                    comma,
                    Problem::Json("a comma follows the last entry"),
                ));
            }
        }
        self.emit(self.at, EventKind::CollectionEnd, None)
    }

    fn key(&mut self) -> Result<(), Error> {
        self.skip_space()?;
        let start = self.at;
        if !self.take("\"") {
            return Err(self.error("expected a key in double quotes"));
        }
        self.string(start)?;
        self.skip_space()?;
        if !self.take(":") {
            return Err(self.error("expected a colon after the key"));
        }
        Ok(())
    }

    fn string(&mut self, start: usize) -> Result<(), Error> {
        let mut text = String::new();
        loop {
            let rest = self.rest();
            let is_special = |byte: u8| byte == b'"' || byte == b'\\' || byte < b' ';
            let length = rest.bytes().position(is_special).unwrap_or(rest.len());
            text += rest.get(..length).unwrap_or_default();
            self.at += length;
            if self.take("\"") {
                break;
            }
            if !self.take("\\") {
                return Err(self.error("a string is not closed, or holds a control character"));
            }
            text.push(self.escape()?);
        }
        // Only in YAML does this key merge.
        let tag = (text == "<<").then_some("str");
        self.emit(start, EventKind::Scalar(text, Style::DoubleQuoted), tag)
    }

    fn escape(&mut self) -> Result<char, Error> {
        let Some(letter) = self.rest().chars().next().filter(|&letter| letter >= ' ') else {
            return Err(self.error("a backslash escapes nothing"));
        };
        self.at += letter.len_utf8();
        Ok(match letter {
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'u' => return self.unicode_escape(),
            '"' | '\\' | '/' => letter,
            _ => {
                self.nonstandard.get_or_insert(self.at);
                letter
            }
        })
    }

    fn unicode_escape(&mut self) -> Result<char, Error> {
        let mut units = vec![self.code_unit()?];
        if matches!(units[..], [0xD800..0xDC00]) && self.take("\\u") {
            units.push(self.code_unit()?);
        }
        let character = char::decode_utf16(units).next().and_then(Result::ok);
        character.ok_or_else(|| self.error("a \\u escape is half of a character"))
    }

    fn code_unit(&mut self) -> Result<u16, Error> {
        let digits = self
            .rest()
            .get(..4)
            .filter(|digits| !digits.starts_with('+'));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or_else(|| self.error("a \\u escape needs four hex digits"))?;
        self.at += 4;
        Ok(unit)
    }

    fn literal(&mut self) -> Result<(), Error> {
        let (start, rest) = (self.at, self.rest());
        let is_part = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
        let word = rest.split(|c| !is_part(c)).next().unwrap_or_default();
        let is_number = word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && serde_json::from_str::<serde::de::IgnoredAny>(word).is_ok();
        if !is_number && !["true", "false", "null"].contains(&word) {
            return Err(self.error("expected a value; text goes in double quotes"));
        }
        self.at += word.len();
        // YAML would take `1e3` for text.
        let tag = (is_number && word.contains(['e', 'E'])).then_some("float");
        self.emit(start, EventKind::Scalar(word.into(), Style::Plain), tag)
    }
}

#[cfg(test)]
mod tests {
    use crate::base::source::Source;
    use crate::yaml::Document;

    fn load(text: &str) -> Option<(String, bool)> {
        let document = Document::load_json(&Source::new("f", text.into())).ok()?;
        let data = document.value(document.root()?).expose_json()?;
        Some((data.to_string(), document.nonstandard_json().is_none()))
    }

    /// Each verdict is that of Ruby's `JSON.parse`.
    #[test]
    fn it_takes_what_ruby_takes() {
        for (text, data, is_standard) in [
            (r#"{"a": "\ud83d\ude00\/"}"#, r#"{"a":"😀/"}"#, true),
            (
                "[1E3,\t-0, true, null, {}]",
                "[1000.0,0,true,null,{}]",
                true,
            ),
            (r#"{"<<": {"a": 1}}"#, r#"{"<<":{"a":1}}"#, true),
            (
                "/* a */ {\"a\"/**/:\"/*b*/\"} // c\n",
                r#"{"a":"/*b*/"}"#,
                false,
            ),
            (r#"["\q"]"#, r#"["q"]"#, false),
        ] {
            assert_eq!(load(text), Some((data.into(), is_standard)), "{text}");
        }
        let deep = "[".repeat(101) + &"]".repeat(101);
        for text in [
            "",
            "[1,]",
            "{a: 1}",
            "[01]",
            "[2.]",
            "[NaN]",
            "[\"\t\"]",
            "{} // x",
            "{\"a\": 1",
            r#"["\u12"]"#,
            &deep,
        ] {
            assert_eq!(load(text), None, "{text}");
        }
    }
}
