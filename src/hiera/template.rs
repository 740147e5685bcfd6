//! The syntax of `%{...}`, in hiera.yaml and in data.

use std::fmt;

use super::checkout::{VARIABLE, glob_as_regex};
use crate::base::source::Span;
use crate::yaml::{KeyPath, Segment};

/// A variable and the keys that dig into it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variable {
    /// As written between the braces, trimmed.
    pub(crate) written: String,
    /// It was written with `::`, which skips node and class scope.
    pub(crate) top_scope: bool,
    pub(crate) name: String,
    pub(crate) keys: Vec<Segment>,
}

/// What stands between `%{` and `}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Expression {
    Empty,
    /// Also `scope('name')`.
    Variable(Variable),
    /// `lookup('key')` or `hiera('key')`.
    Lookup(String),
    Alias(String),
    Literal(String),
}

/// It never quotes the expression, which may be part of a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error("a `%{{...}}` is not a valid variable name")]
    Variable,
    #[error("a `%{{...}}` calls a function other than lookup, hiera, alias, literal and scope")]
    UnknownFunction,
    #[error("a `%{{...}}` calls a function, which hiera.yaml does not allow")]
    FunctionInConfig,
}

/// Each `%{...}` in some text: its span, and what is inside, trimmed.
pub(crate) fn interpolations(text: &str) -> impl Iterator<Item = (Span, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let mut percents =
            memchr::memchr_iter(b'%', &text.as_bytes()[at..]).map(|found| at + found);
        let start = percents.find(|&start| text[start..].starts_with("%{"))?;
        at = start + text[start..].find('}')? + 1;
        Some((Span::new(start, at), text[start + 2..at - 1].trim_ascii()))
    })
}

impl Variable {
    pub(crate) fn parse(written: &str) -> Result<Self, SyntaxError> {
        let path: KeyPath = written.parse().map_err(|_| SyntaxError::Variable)?;
        let Some((Segment::Key(root), keys)) = path.segments().split_first() else {
            return Err(SyntaxError::Variable);
        };
        Ok(Self {
            written: written.into(),
            top_scope: root.starts_with("::"),
            name: root.trim_start_matches("::").into(),
            keys: keys.to_vec(),
        })
    }

    /// Whether its value is on the server alone, so that no checkout or inventory holds it.
    pub(super) fn is_the_servers(&self) -> bool {
        match self.name.as_str() {
            "server_facts" => !self.is_environment(),
            "trusted" => matches!(self.keys.first(), Some(Segment::Key(key)) if key == "external"),
            "servername" | "serverip" | "serverversion" => true,
            name => name.starts_with("settings::"),
        }
    }

    pub(super) fn is_environment(&self) -> bool {
        match (self.name.as_str(), self.keys.as_slice()) {
            ("environment", []) => true,
            ("server_facts", [Segment::Key(key)]) => key == "environment",
            _ => false,
        }
    }
}

impl Expression {
    /// Reads an expression in data, where functions are allowed.
    pub(crate) fn parse(inside: &str) -> Result<Self, SyntaxError> {
        if ["", "::", "\"\"", "''", "\"::\"", "'::'"].contains(&inside) {
            return Ok(Self::Empty);
        }
        Ok(match call(inside) {
            None => Self::Variable(Variable::parse(inside)?),
            Some(("scope", name)) => Self::Variable(Variable::parse(name)?),
            Some(("lookup" | "hiera", key)) => Self::Lookup(key.into()),
            Some(("alias", key)) => Self::Alias(key.into()),
            Some(("literal", text)) => Self::Literal(text.into()),
            Some(_) => return Err(SyntaxError::UnknownFunction),
        })
    }

    pub(super) fn parse_in_config(inside: &str) -> Result<Self, SyntaxError> {
        match call(inside) {
            Some(_) => Err(SyntaxError::FunctionInConfig),
            None => Self::parse(inside),
        }
    }
}

/// The name and argument of `name('argument')`.
fn call(inside: &str) -> Option<(&str, &str)> {
    let (name, quoted) = inside.strip_suffix(')')?.split_once('(')?;
    let quote = quoted.chars().next().filter(|c| "'\"".contains(*c))?;
    let argument = quoted[1..].strip_suffix(quote)?;
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_word && !argument.is_empty() && !argument.contains(quote)).then_some((name, argument))
}

/// A string of hiera.yaml. No two literals are adjacent, and none is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Template {
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Literal(String),
    Variable(Variable),
}

impl Template {
    pub(crate) fn parse(text: &str) -> Result<Self, SyntaxError> {
        let (mut template, mut copied) = (Self::default(), 0);
        for (span, inside) in interpolations(text) {
            template.push_literal(&text[copied..span.start]);
            if let Expression::Variable(variable) = Expression::parse_in_config(inside)? {
                template.parts.push(Part::Variable(variable));
            }
            copied = span.end;
        }
        template.push_literal(&text[copied..]);
        Ok(template)
    }

    pub(super) fn literal(text: &str) -> Self {
        let mut template = Self::default();
        template.push_literal(text);
        template
    }

    pub(super) fn push_literal(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(Part::Literal(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.parts.push(Part::Literal(text.into())),
        }
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.parts.iter().filter_map(|part| match part {
            Part::Variable(variable) => Some(variable),
            Part::Literal(_) => None,
        })
    }

    /// A regular expression for the paths that it names, with `hole`'s for each variable.
    pub(crate) fn as_regex(
        &self,
        is_glob: bool,
        mut hole: impl FnMut(&Variable) -> &'static str,
    ) -> String {
        let text = self.filled_with(VARIABLE);
        let regex = if is_glob {
            glob_as_regex(&text)
        } else {
            regex::escape(&text)
        };
        let mut variables = self.variables();
        let each = |part| [part, variables.next().map_or("", &mut hole)];
        regex.split(VARIABLE).flat_map(each).collect()
    }

    /// The text with the same stand-in for every variable.
    pub(super) fn filled_with(&self, stand_in: char) -> String {
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Literal(literal) => text.push_str(literal),
                Part::Variable(_) => text.push(stand_in),
            }
        }
        text
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Literal(text) => f.write_str(text),
            Part::Variable(variable) => write!(f, "%{{{}}}", variable.written),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_spellings_name_the_variable_that_puppet_reads() {
        for (written, name, keys) in [
            ("\"facts\" . 'x'", "facts", 1),
            ("::::x", "x", 0),
            ("'trusted.certname'", "trusted.certname", 0),
            ("scope(x)", "scope(x)", 0),
        ] {
            let template = Template::parse(&format!("a/%{{ {written} }}%{{}}%{{b")).unwrap();
            let variable = template.variables().next().unwrap();
            assert_eq!((variable.name.as_str(), variable.keys.len()), (name, keys));
            assert_eq!(template.filled_with('*'), "a/*%{b");
        }
    }

    #[test]
    fn what_puppet_refuses_is_refused() {
        let parse = |text| Template::parse(text).unwrap_err();
        assert_eq!(parse("%{facts['x']}"), SyntaxError::Variable);
        assert_eq!(parse("%{scope('x')}"), SyntaxError::FunctionInConfig);
    }
}
