//! The way to a value, dotted as in Hiera: `db::users.admin.hosts.0`.

use std::fmt;
use std::str::FromStr;

use crate::base::value::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Segment {
    /// A place in a list, or a hash key that is a number.
    Index(i64),
    Key(String),
}

impl Segment {
    pub(crate) fn from_key(key: &Value) -> Self {
        if let Value::Integer(number) = key
            && let Ok(index) = i64::try_from(*number)
        {
            return Self::Index(index);
        }
        Self::Key(
            key.scalar_text()
                .map_or("?".into(), |text| text.to_string()),
        )
    }

    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Index(index) => Value::Integer((*index).into()),
            Self::Key(key) => key.as_str().into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct KeyPath(Vec<Segment>);

impl KeyPath {
    pub(crate) fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// Whether this is the other path, or lies under it.
    pub(crate) fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// The top-level key, which is the one that Puppet looks up.
    pub(crate) fn root_key(&self) -> Option<&str> {
        match self.0.first()? {
            Segment::Key(key) => Some(key),
            Segment::Index(_) => None,
        }
    }

    /// The memory that a copy takes.
    pub(crate) fn size(&self) -> usize {
        let text = |segment: &Segment| match segment {
            Segment::Key(key) => key.len(),
            Segment::Index(_) => 0,
        };
        self.0
            .iter()
            .map(|segment| size_of::<Segment>() + text(segment))
            .sum()
    }

    pub(crate) fn push(&mut self, segment: Segment) {
        self.0.push(segment);
    }

    pub(crate) fn pop(&mut self) -> Option<Segment> {
        self.0.pop()
    }
}

impl FromIterator<Segment> for KeyPath {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "not a key path; join segments with dots, and quote one that holds a dot: \
     users.\"a.b\".password"
)]
pub(crate) struct KeyPathError;

impl FromStr for KeyPath {
    type Err = KeyPathError;

    fn from_str(text: &str) -> Result<Self, KeyPathError> {
        const SPECIAL: [char; 3] = ['.', '"', '\''];
        if !text.is_empty() && !text.contains(SPECIAL) {
            return Ok(Self(vec![Segment::Key(text.into())]));
        }
        let (mut path, mut rest) = (Self::default(), text);
        loop {
            let trimmed = rest.trim_ascii_start();
            let (written, segment);
            if let Some(quote @ ('"' | '\'')) = trimmed.chars().next() {
                (written, rest) = trimmed[1..].split_once(quote).ok_or(KeyPathError)?;
                rest = rest.trim_ascii_start();
                segment = Segment::Key(written.into());
            } else {
                (written, rest) = rest.split_at(rest.find(SPECIAL).unwrap_or(rest.len()));
                let name = written.trim_ascii();
                segment = name
                    .parse()
                    .map_or_else(|_| Segment::Key(name.into()), Segment::Index);
            }
            if written.is_empty() {
                return Err(KeyPathError);
            }
            path.push(segment);
            if rest.is_empty() {
                return Ok(path);
            }
            rest = rest.strip_prefix('.').ok_or(KeyPathError)?;
        }
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            if position > 0 {
                f.write_str(".")?;
            }
            let misread = |key: &str| key.parse::<i64>().is_ok() || key != key.trim_ascii();
            match segment {
                Segment::Index(index) => write!(f, "{index}"),
                Segment::Key(key) if key.contains('"') => write!(f, "'{key}'"),
                Segment::Key(key)
                    if key.is_empty()
                        || key.contains(['.', '\''])
                        || self.0.len() > 1 && misread(key) =>
                {
                    write!(f, "\"{key}\"")
                }
                Segment::Key(key) => f.write_str(key),
            }?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_print_as_they_parse() {
        for text in [
            "db::users.admin.hosts.0",
            "a.\"b.c\".d",
            "a.\"80\"",
            "'x\"y'.z",
            "12",
        ] {
            assert_eq!(text.parse::<KeyPath>().unwrap().to_string(), text);
        }
        let spaced: KeyPath = " a . 'b' . 1".parse().unwrap();
        assert_eq!(spaced.to_string(), "a.b.1");
    }

    #[test]
    fn what_hiera_refuses_is_refused() {
        for text in ["", "a..b", ".a", "a.", "a.\"b", "a\"b\"", "a.\"\"", "'a'b"] {
            assert_eq!(text.parse::<KeyPath>(), Err(KeyPathError), "{text}");
        }
    }
}
