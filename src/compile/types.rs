//! Puppet's data types, and whether a value is an instance of one.
//!
//! `Optional[Enum['office', 'lab']]` accepts `'lab'` and refuses `'pci'`. Of a secret it can't
//! tell, though `Optional[String]` accepts one.

use std::sync::Arc;

use super::collection::Items;
use super::logic::{all, any, number, unanimous};
use super::pattern::Pattern;
use super::value::{Kind, Shape, Value};
use super::{builtin, text};

const DATA_TYPES: &str = "Any Array Binary Boolean Callable CatalogEntry Collection Data Default \
    Deferred Enum Error Float Hash Init Integer Iterable Iterator NotUndef Numeric Object Optional \
    Pattern Regexp RichData RichDataKey Runtime Scalar ScalarData SemVer SemVerRange Sensitive \
    String Struct Timespan Timestamp Tuple Type TypeSet URI Undef Variant";

#[derive(Debug, PartialEq)]
pub(crate) struct Type {
    /// `Optional`, `Stdlib::Port` or `File`.
    pub(crate) name: Arc<str>,
    pub(crate) arguments: Items,
    pub(super) meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// One of Puppet's own data types.
    Data,
    /// An alias, whose one argument is what it stands for.
    Alias,
    /// A resource type, with a title as its argument if it is a reference. An alias that was not
    /// found is taken for one too.
    Resource,
}

impl Type {
    pub(super) fn value(
        name: &str,
        meaning: Meaning,
        arguments: impl IntoIterator<Item = Value>,
    ) -> Value {
        Value::new(Kind::Type(Arc::new(Self {
            name: name.into(),
            arguments: arguments.into_iter().collect(),
            meaning,
        })))
    }

    pub(super) fn is_data_type(name: &str) -> bool {
        builtin::is_listed(DATA_TYPES, name)
    }

    pub(super) fn with_arguments(&self, arguments: Items) -> Self {
        Self {
            name: self.name.clone(),
            arguments,
            meaning: self.meaning,
        }
    }

    /// The title, if it is a reference to one resource.
    pub(super) fn title(&self) -> Option<&Value> {
        self.arguments
            .first()
            .filter(|_| self.meaning == Meaning::Resource)
    }

    fn accepts(&self, value: &Value) -> Option<bool> {
        let arguments = &*self.arguments;
        let inner = |value: &Value| {
            arguments
                .first()
                .map_or(Some(true), |it| is_instance(value, it))
        };
        if let Kind::OneOf(options) = value.kind() {
            return unanimous(options.iter().map(|it| self.accepts(it)));
        }
        match (self.meaning, &*self.name, value.kind()) {
            (Meaning::Alias, ..) => inner(value),
            (Meaning::Resource, ..) => None,
            (_, "Any" | "RichData", _) => Some(true),
            (_, "Optional", _) => any([super::logic::is_undef(value), inner(value)]),
            (_, "NotUndef", _) => all([
                super::logic::not(super::logic::is_undef(value)),
                inner(value),
            ]),
            (_, "Variant", _) => any(arguments.iter().map(|it| is_instance(value, it))),
            (_, name, Kind::Unknown(shape, _)) => accepts_shape(name, arguments, *shape),
            (_, "Undef", Kind::Undef) | (_, "Default", Kind::Default) => Some(true),
            (_, "Boolean", Kind::Bool(_)) => Some(arguments.first().is_none_or(|it| it == value)),
            (_, "Integer" | "Numeric", Kind::Integer(_))
            | (_, "Float" | "Numeric", Kind::Float(_)) => is_within(number(value)?, arguments),
            (_, "String", Kind::String(text)) => is_within(text.chars().count() as f64, arguments),
            (_, "String", Kind::Partial(partial)) => {
                let least = text::least_length(partial);
                is_within(least as f64, arguments).filter(|fits| *fits && arguments.len() < 2)
            }
            (_, "Enum" | "Pattern", Kind::String(_) | Kind::Partial(_)) if arguments.is_empty() => {
                Some(true)
            }
            (_, "Enum", Kind::String(_) | Kind::Partial(_)) => {
                let ignores_case = arguments.last().is_some_and(|it| *it == true.into());
                let same = if ignores_case {
                    super::logic::equal
                } else {
                    super::logic::identical
                };
                any(arguments.iter().map(|it| same(it, value)))
            }
            (_, "Pattern", Kind::String(text)) => {
                any(arguments.iter().map(|it| matches_pattern(it, text)))
            }
            (_, "Pattern", Kind::Partial(_)) => None,
            (_, "Regexp", Kind::Regex(_)) | (_, "Deferred", Kind::Deferred(_)) => Some(true),
            // Puppet goes by what the deferred function returns.
            (_, _, Kind::Deferred(_)) => None,
            (_, "Sensitive", Kind::Sensitive(_)) => inner(&value.unwrapped()),
            (_, "Type", Kind::Type(_)) => (arguments.is_empty()).then_some(true),
            (_, "Scalar", Kind::Regex(_)) | (_, "Data", Kind::Undef) => Some(true),
            (
                _,
                "Scalar" | "ScalarData" | "Data",
                Kind::Bool(_)
                | Kind::Integer(_)
                | Kind::Float(_)
                | Kind::String(_)
                | Kind::Partial(_),
            ) => Some(true),
            (_, "Data", Kind::Array(items)) => all(items.iter().map(|it| self.accepts(it))),
            (_, "Data", Kind::Hash(entries)) => all(entries.values().map(|it| self.accepts(it))),
            (_, "Array" | "Collection", Kind::Array(items)) => {
                let (types, sizes) = types_and_sizes(arguments);
                let fits = |item| all(types.iter().map(|it| is_instance(item, it)));
                all(items
                    .iter()
                    .map(fits)
                    .chain([is_within(items.len() as f64, sizes)]))
            }
            (_, "Hash" | "Collection" | "Struct", Kind::Hash(entries)) if entries.is_open() => {
                arguments.is_empty().then_some(true)
            }
            (_, "Hash" | "Collection", Kind::Hash(entries)) => {
                let (types, sizes) = types_and_sizes(arguments);
                let fits = |(key, value)| {
                    all([key, value]
                        .into_iter()
                        .zip(types)
                        .map(|(it, of)| is_instance(it, of)))
                };
                all(entries
                    .iter()
                    .map(fits)
                    .chain([is_within(entries.len() as f64, sizes)]))
            }
            (_, "Tuple", Kind::Array(items)) => accepts_tuple(arguments, items),
            (_, "Struct", Kind::Hash(_)) => arguments
                .first()
                .map_or(Some(true), |it| accepts_struct(it, value)),
            (
                _,
                "Iterable" | "Iterator" | "Init" | "Object" | "RichDataKey" | "CatalogEntry",
                _,
            ) => None,
            _ => Some(false),
        }
    }
}

/// None if either the value or the type is not known well enough to tell.
pub(super) fn is_instance(value: &Value, of: &Value) -> Option<bool> {
    match of.kind() {
        Kind::Type(of) => of.accepts(value),
        // As in `Optional['literal']`.
        Kind::String(_) => super::logic::identical(value, of),
        _ => None,
    }
}

fn accepts_shape(name: &str, arguments: &[Value], shape: Shape) -> Option<bool> {
    let (sure, possible) = match shape {
        Shape::Any => return None,
        Shape::Present => return (name == "Undef").then_some(false),
        Shape::Boolean => ("Boolean Scalar ScalarData Data", "Init"),
        Shape::Number => (
            "Numeric Scalar ScalarData Data",
            "Integer Float Iterable Init",
        ),
        Shape::Array => ("Array Collection Iterable", "Tuple Data Init"),
        Shape::Hash => ("Hash Collection Iterable", "Struct Data Init"),
    };
    match (
        builtin::is_listed(sure, name),
        builtin::is_listed(possible, name),
    ) {
        (true, _) if arguments.is_empty() => Some(true),
        (false, false) => Some(false),
        _ => None,
    }
}

fn types_and_sizes(arguments: &[Value]) -> (&[Value], &[Value]) {
    let is_size = |it: &Value| matches!(it.kind(), Kind::Integer(_) | Kind::Default);
    arguments.split_at(
        arguments
            .iter()
            .position(is_size)
            .unwrap_or(arguments.len()),
    )
}

fn is_within(amount: f64, limits: &[Value]) -> Option<bool> {
    let holds = |limit: Option<&Value>, test: fn(&f64, &f64) -> bool| match limit {
        Some(limit) if *limit.kind() != Kind::Default => Some(test(&amount, &number(limit)?)),
        _ => Some(true),
    };
    all([
        holds(limits.first(), f64::ge),
        holds(limits.get(1), f64::le),
    ])
}

fn matches_pattern(pattern: &Value, text: &str) -> Option<bool> {
    match pattern.kind() {
        Kind::Regex(pattern) => pattern.is_match(text),
        Kind::String(source) => Pattern::new(source).is_match(text),
        _ => None,
    }
}

fn accepts_tuple(arguments: &[Value], items: &[Value]) -> Option<bool> {
    let (types, sizes) = types_and_sizes(arguments);
    let size = match sizes {
        [] => Some(types.is_empty() || types.len() == items.len()),
        _ => is_within(items.len() as f64, sizes),
    };
    let repeated = types.iter().chain(types.last().into_iter().cycle());
    all(items
        .iter()
        .zip(repeated)
        .map(|(item, of)| is_instance(item, of))
        .chain([size]))
}

fn accepts_struct(members: &Value, value: &Value) -> Option<bool> {
    let (Kind::Hash(members), Kind::Hash(entries)) = (members.kind(), value.kind()) else {
        return None;
    };
    if !entries.keys_are_known() {
        return None;
    }
    let mut named = 0;
    let mut tests = Vec::new();
    for (key, of) in members.iter() {
        let (name, may_be_absent) = match key.kind() {
            Kind::Type(wrapper) => (
                wrapper.arguments.first()?,
                Some(&*wrapper.name == "Optional"),
            ),
            _ => (key, is_instance(&Value::default(), of)),
        };
        name.as_str()?;
        let entry = entries.get(name);
        named += usize::from(entry.is_some());
        tests.push(entry.map_or(may_be_absent, |entry| is_instance(entry, of)));
    }
    all(tests.into_iter().chain([Some(named == entries.len())]))
}

/// What is known of a value once it has passed a check of its type.
pub(super) fn narrowed(value: &Value, of: &Value) -> Value {
    let Kind::Type(wanted) = of.kind() else {
        return value.clone();
    };
    let origin = value.origin.clone();
    match (value.kind(), &*wanted.name, &*wanted.arguments) {
        (Kind::OneOf(_), ..) => {
            let fitting = value
                .alternatives()
                .into_iter()
                .filter(|it| is_instance(it, of) != Some(false));
            super::logic::one_of(fitting.map(|it| narrowed(&it, of)))
        }
        (Kind::Unknown(..), _, [meaning]) if wanted.meaning == Meaning::Alias => {
            narrowed(value, meaning)
        }
        (Kind::Unknown(..), "String" | "Enum" | "Pattern", _) => {
            Value::from(text::written(value)).with_origin(origin)
        }
        (Kind::Unknown(..), "Sensitive", _) => Value::sensitive(value.unwrapped()),
        (Kind::Unknown(Shape::Any | Shape::Present, number), name, _) => {
            let shape = match name {
                "Array" | "Tuple" => Shape::Array,
                "Hash" | "Struct" => Shape::Hash,
                "Integer" | "Float" | "Numeric" => Shape::Number,
                "Boolean" => Shape::Boolean,
                _ => return value.clone(),
            };
            Value::new(Kind::Unknown(shape, *number)).with_origin(origin)
        }
        _ => value.clone(),
    }
}
