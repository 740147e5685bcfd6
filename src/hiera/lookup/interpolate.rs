//! Fills in `%{...}`. Whatever is put in is interpolated again, as in Puppet.

use super::error::{Cause, LookupError, Warning};
use super::{Session, stand_in};
use crate::base::secret::Plaintext;
use crate::base::value::{Map, Value};
use crate::hiera::scope::dig;
use crate::hiera::{Expression, Level, Part, Template, Variable, Version, interpolations};

/// Where some text is, which decides what it may refer to.
#[derive(Clone, Copy)]
pub(super) struct Context<'c> {
    version: Version,
    allows_functions: bool,
    is_path: bool,
    /// The loop variable of `mapped_paths`.
    item: Option<(&'c str, &'c Value)>,
}

impl<'c> Context<'c> {
    pub(super) fn config(level: &Level) -> Self {
        Self {
            version: level.config.version,
            allows_functions: false,
            is_path: false,
            item: None,
        }
    }

    pub(super) fn path(level: &Level) -> Self {
        Self {
            is_path: true,
            ..Self::config(level)
        }
    }

    pub(super) fn data(level: &Level) -> Self {
        Self {
            allows_functions: true,
            ..Self::config(level)
        }
    }

    pub(super) fn with_item(self, name: &'c str, value: &'c Value) -> Self {
        let item = Some((name, value));
        Self { item, ..self }
    }
}

impl Session<'_> {
    pub(super) fn render(
        &mut self,
        template: &Template,
        context: Context,
    ) -> Result<String, LookupError> {
        let mut text = String::new();
        for part in &template.parts {
            match part {
                Part::Literal(literal) => text.push_str(literal),
                Part::Variable(variable) => {
                    text.push_str(&self.expand(variable, context)?.interpolated_text());
                }
            }
        }
        Ok(text)
    }

    pub(super) fn interpolate(
        &mut self,
        value: Value,
        context: Context,
    ) -> Result<Value, LookupError> {
        self.budget.spend(1, value.as_str().map_or(0, str::len))?;
        match value {
            Value::String(text) if text.contains("%{") => self.interpolate_text(&text, context),
            Value::List(items) => self.nested(|session| {
                let items = items.into_iter().map(|it| session.interpolate(it, context));
                items.collect::<Result<_, _>>().map(Value::List)
            }),
            Value::Map(map) => self.nested(|session| {
                let mut filled = Map::with_capacity(map.len());
                for (key, value) in map {
                    let key = session.interpolate(key, context)?;
                    filled.insert(key, session.interpolate(value, context)?);
                }
                Ok(Value::Map(filled))
            }),
            other => Ok(other),
        }
    }

    fn interpolate_text(&mut self, text: &str, context: Context) -> Result<Value, LookupError> {
        let (mut out, mut copied) = (Plaintext::default(), 0);
        for (span, inside) in interpolations(text) {
            let expression = match context.allows_functions {
                true => Expression::parse(inside)?,
                false => Expression::parse_in_config(inside)?,
            };
            let value = match expression {
                Expression::Empty => Value::Null,
                Expression::Variable(variable) => self.expand(&variable, context)?,
                Expression::Literal(literal) => literal.into(),
                Expression::Lookup(key) => {
                    let value = self.find(&key, None)?.unwrap_or(Value::Null);
                    self.inside(&key, |session| session.interpolate(value, context))?
                }
                Expression::Alias(key) if span.range() == (0..text.len()) => {
                    return Ok(self.find(&key, None)?.unwrap_or_else(|| "".into()));
                }
                Expression::Alias(_) => return Err(Cause::PartialAlias.into()),
            };
            let filling = value.interpolated_text();
            self.budget.spend(0, filling.len())?;
            out.push(&text.as_bytes()[copied..span.start]);
            out.push(filling.as_bytes());
            if let Some(trail) = &mut self.trail {
                let marks = stand_in::redactions(&value);
                trail.is_redacting |= !marks.is_empty();
                out.push(marks.as_bytes());
            }
            copied = span.end;
        }
        out.push(&text.as_bytes()[copied..]);
        Ok(Value::from_bytes(out))
    }

    fn expand(&mut self, variable: &Variable, context: Context) -> Result<Value, LookupError> {
        let value = self.variable(variable, context)?;
        let name = format!("scope:{}", variable.written);
        self.inside(&name, |session| session.interpolate(value, context))
    }

    pub(super) fn variable(
        &mut self,
        variable: &Variable,
        context: Context,
    ) -> Result<Value, LookupError> {
        if let Some((name, element)) = context.item
            && name == variable.name
            && !variable.top_scope
        {
            return Ok(dig(element, &variable.keys)?
                .cloned()
                .unwrap_or(Value::Null));
        }
        let value = self
            .scope
            .read(variable, context.version, context.allows_functions)?;
        if self.trail.is_none() {
            self.note_variable(variable, value.as_ref(), context);
        }
        Ok(value.unwrap_or(Value::Null))
    }

    fn note_variable(&mut self, variable: &Variable, value: Option<&Value>, context: Context) {
        // The name may be part of a password.
        let is_secret = self.has_decrypted && context.allows_functions;
        if matches!(value, None | Some(Value::Null)) && variable.is_the_servers() {
            let name = (!is_secret).then(|| variable.written.clone());
            self.warnings.insert(Warning::OnlyTheServerKnows(name));
        } else if value.is_none() {
            self.warnings.insert(match is_secret {
                true => Warning::UndefinedInSecret,
                false => Warning::Undefined {
                    name: variable.name.clone(),
                    is_in_path: context.is_path,
                },
            });
        }
        if self.tolerance == super::Tolerance::AsPuppet && !self.variables.contains(variable) {
            self.variables.insert(variable.clone());
        }
    }
}
