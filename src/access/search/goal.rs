//! What the search wants of a value, and the plainest value that would do.
//!
//! To make `$facts['hostname'].split('-')[1]` be 'db', it wants `Part('-', 1, "db")` of the fact.
//! A fact that is 'prod-web' so far then becomes 'prod-db'.

use crate::access::node::{OTHER, element, placed};
use crate::base::value::Value;
use crate::compile::Pattern;

#[derive(Clone, Debug)]
pub(super) enum Want {
    /// This value, or one that interpolates as this text.
    Is(Value),
    /// None of these.
    Unlike(Vec<Value>),
    Holds(bool),
    NotEmpty,
    Matches(Pattern, bool),
    /// Text of which a group of the pattern captures this.
    Group(Pattern, usize, String),
    /// Text that, split at a separator, has this under a key.
    Part(Pattern, Value, String),
    /// Text with this anywhere in it.
    Has(String),
    /// A value with the secret of this Hiera key in it. The list has the keys that look that one up.
    Carries(String, Vec<String>),
}

#[derive(Clone, Debug)]
pub(super) struct Goal {
    /// The part of the value that it is about. Undef stands for any one element.
    pub(super) keys: Vec<Value>,
    pub(super) want: Want,
}

impl From<Want> for Goal {
    fn from(want: Want) -> Self {
        let keys = Vec::new();
        Self { keys, want }
    }
}

impl Goal {
    pub(super) fn text(text: &str) -> Self {
        Want::Is(text.into()).into()
    }

    /// The goal for `$x`, if this one is for `$x['a']['b']` and the keys are `a` and `b`.
    pub(super) fn under(&self, keys: &[Value]) -> Self {
        Self {
            keys: [keys, &self.keys].concat(),
            want: self.want.clone(),
        }
    }

    /// The first key, and the goal for the part under it.
    pub(super) fn split(&self) -> Option<(&Value, Self)> {
        let (first, rest) = self.keys.split_first()?;
        let (keys, want) = (rest.to_vec(), self.want.clone());
        Some((first, Self { keys, want }))
    }

    /// Whether it only asks how a test comes out. That may be right by luck, so a node is still
    /// worth compiling if no way to steer the test is found.
    pub(super) fn is_a_test(&self) -> bool {
        match self.want {
            Want::Holds(_) | Want::Unlike(_) | Want::NotEmpty | Want::Matches(..) => true,
            ref want => matches!(want, Want::Is(Value::Null)),
        }
    }

    pub(super) fn is_met_by(&self, value: &Value) -> bool {
        match (self.split(), value) {
            (None, _) => self.want.is_met_by(value),
            (Some((Value::Null, inner)), Value::List(items)) => {
                items.iter().any(|it| inner.is_met_by(it))
            }
            (Some((Value::Null, inner)), Value::Map(map)) => {
                map.keys().chain(map.values()).any(|it| inner.is_met_by(it))
            }
            (Some((Value::Null, inner)), _) => inner.is_met_by(value),
            (Some((key, inner)), _) => inner.is_met_by(element(value, key)),
        }
    }

    /// Text that would do, for code that works on the whole text.
    pub(super) fn examples(&self) -> Vec<String> {
        let values = self.want.values(&Value::Null).into_iter();
        let values = values.filter(|_| self.keys.is_empty());
        values
            .filter_map(|it| Some(it.as_str()?.to_owned()))
            .collect()
    }
}

impl Want {
    pub(super) fn is_met_by(&self, value: &Value) -> bool {
        let text = value.as_str();
        match self {
            // Where one name will do, so will a list with it.
            Self::Is(Value::String(_)) if let Value::List(items) = value => {
                items.iter().any(|it| self.is_met_by(it))
            }
            Self::Is(Value::String(wanted)) => {
                let text = value.scalar_text();
                text.is_some_and(|it| it.trim_start_matches("::").eq_ignore_ascii_case(wanted))
            }
            Self::Is(wanted) => value == wanted,
            Self::Unlike(others) => !others
                .iter()
                .any(|it| Self::Is(it.clone()).is_met_by(value)),
            Self::Holds(truth) => matches!(value, Value::Null | Value::Bool(false)) != *truth,
            Self::NotEmpty => *value != Value::Null && *value != Value::List(Vec::new()),
            Self::Matches(pattern, truth) => {
                text.is_some_and(|it| pattern.is_match(it) == Some(*truth))
            }
            Self::Group(pattern, group, wanted) => {
                let groups = text.and_then(|it| pattern.groups(it)).flatten();
                groups.is_some_and(|all| all.get(*group) == Some(&Some(wanted.as_str())))
            }
            Self::Part(separator, key, wanted) => {
                let parts = text.and_then(|it| separator.split(it)).unwrap_or_default();
                let parts = Value::List(parts.into_iter().map(Value::from).collect());
                Goal::text(wanted)
                    .under(std::slice::from_ref(key))
                    .is_met_by(&parts)
            }
            Self::Has(part) => text.is_some_and(|it| it.contains(part)),
            Self::Carries(_, leads) => {
                let mut carries = false;
                let is_a_lead = |text: &str| leads.iter().any(|key| text.contains(key.as_str()));
                value.visit_strings(&mut |it| carries |= it.contains("ENC[") || is_a_lead(it));
                carries
            }
        }
    }

    /// Values that would do, which keep what they can of the present one.
    pub(super) fn values(&self, now: &Value) -> Vec<Value> {
        let texts = |all: Vec<String>| all.into_iter().map(Value::from).collect();
        let present = now.as_str().filter(|it| *it != OTHER);
        let mut values: Vec<Value> = match self {
            Self::Is(value) => return vec![value.clone()],
            Self::Holds(truth) => vec![Value::Bool(*truth)],
            Self::NotEmpty => vec![Value::List(vec![OTHER.into()])],
            Self::Unlike(_) | Self::Matches(_, false) => vec![OTHER.into(), "-".into()],
            Self::Matches(pattern, true) => {
                let samples = pattern.samples(None);
                let joined = present.into_iter().flat_map(|now| {
                    let both_ways = move |it| [format!("{now}{it}"), format!("{it}{now}")];
                    samples.iter().flat_map(both_ways)
                });
                // In a glob, braces can carry a line that satisfies `^` and `$`.
                let spare_line = present
                    .zip(samples.last())
                    .map(|(now, it)| format!("{{\n{it}\n,{now}}}"));
                texts(joined.chain(spare_line).chain(samples.clone()).collect())
            }
            Self::Group(pattern, group, wanted) => {
                let edited = present.and_then(|now| pattern.with_group(now, *group, wanted));
                texts(
                    edited
                        .into_iter()
                        .chain(pattern.samples(Some((*group, wanted))))
                        .collect(),
                )
            }
            Self::Part(separator, key, wanted) => {
                let parts = present.and_then(|it| separator.split(it));
                let parts = Value::List(parts.into_iter().flatten().map(Value::from).collect());
                let Some(Value::List(parts)) =
                    placed(parts, std::slice::from_ref(key), wanted.as_str().into())
                else {
                    return Vec::new();
                };
                let parts = Vec::from_iter(parts.iter().filter_map(Value::as_str));
                texts(
                    separator
                        .samples(None)
                        .iter()
                        .map(|it| parts.join(it))
                        .collect(),
                )
            }
            Self::Has(part) => vec![part.as_str().into()],
            Self::Carries(..) => Vec::new(),
        };
        values.retain(|value| self.is_met_by(value));
        values.dedup();
        values
    }
}
