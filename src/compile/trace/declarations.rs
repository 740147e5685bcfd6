//! How the tracer follows the declaration of classes.
//!
//! Most classes are only noted as a place where lookups happen. One is entered when the order
//! in which it assigns a variable matters, or when it computes the name of a class or a key.

use std::collections::HashSet;

use super::Request;
use super::calls::leaves_early;
use super::manifests::{Manifests, Written, canonical};
use super::operation::Operation;
use super::scope::{Binding, Home, View};
use super::term::{Lookup, Term, TermId};
use super::tracer::Tracer;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::puppet::{Attribute, Definition, Expr, ExprKind};

/// The classes to enter, given the variables that Hiera reads.
pub(super) fn classes_to_enter<'a, 'n>(
    manifests: &'a Manifests,
    read_by_hiera: impl Iterator<Item = &'n String>,
) -> HashSet<&'a str> {
    let mut variables: Vec<&str> = read_by_hiera.map(String::as_str).collect();
    let classes = &manifests.classes;
    let shadowing: Vec<_> = variables
        .iter()
        .flat_map(|name| classes.shadowing(name))
        .collect();
    for statement in &manifests.main {
        statement.item.walk(&mut |expr| {
            if let ExprKind::Variable(name) = &expr.kind {
                variables.push(name);
            }
        });
    }
    let owners = variables.into_iter().filter_map(|variable| {
        let (class, _) = variable.rsplit_once("::")?;
        let class = manifests.classes.get(&canonical(class))?;
        Some(class.item.name.trim_start_matches("::"))
    });
    classes.with_declarers(owners.chain(shadowing).chain(classes.choosers()))
}

impl Tracer<'_> {
    pub(super) fn resource(&mut self, kind: &Expr, bodies: &[(Expr, Vec<Attribute>)]) -> TermId {
        for (title, attributes) in bodies {
            let names = self.trace(title);
            let given: Vec<_> = (attributes.iter())
                .map(|attribute| (attribute.name.as_str(), self.trace(&attribute.value)))
                .collect();
            if kind.as_text() == Some("class") {
                self.declare_with(names, &given, title.span);
            }
        }
        TermId::UNDEF
    }

    pub(super) fn declare(&mut self, names: TermId, span: Span) {
        self.declare_with(names, &[], span);
    }

    fn declare_with(&mut self, names: TermId, given: &[(&str, TermId)], span: Span) {
        let each = match self.terms[names].clone() {
            Term::Constant(Value::List(items)) => {
                (items.into_iter().map(|item| self.terms.literal(item))).collect()
            }
            Term::Apply(Operation::Array, items) => items,
            _ => vec![names],
        };
        for name in each {
            let text = self.terms.text(name).map(canonical).unwrap_or_default();
            let class = self.manifests.classes.get(&text);
            let class = class.filter(|class| {
                self.entered_classes.contains(text.as_str()) && !leaves_early(&class.item.body)
            });
            let entered = class.and_then(|class| {
                if !class.item.parameters.is_empty() {
                    self.consult(Request::Parameters(name), span);
                }
                self.enter(|tracer| tracer.evaluate_once(&text, class, given, span))
            });
            if entered.is_none() {
                self.consult(Request::Classes(name), span);
            }
        }
    }

    fn evaluate_once(
        &mut self,
        name: &str,
        class: &Written<Definition>,
        given: &[(&str, TermId)],
        span: Span,
    ) -> TermId {
        // No variable can have this name, so it serves to remember that the class has run.
        let marker = format!("{name}::");
        let has_run = self.variables.get(Home::Class, &marker);
        let is_due = self
            .terms
            .not(has_run.map_or(TermId::FALSE, |marker| marker.assigned));
        if is_due == TermId::FALSE {
            return TermId::UNDEF;
        }
        let running = Binding {
            assigned: TermId::TRUE,
            value: TermId::UNDEF,
            place: self.place(span),
        };
        self.variables.set(Home::Class, marker, running);
        self.only_if(is_due, |tracer| {
            tracer.evaluate(name, class, given, span);
            TermId::UNDEF
        })
    }

    fn evaluate(
        &mut self,
        name: &str,
        class: &Written<Definition>,
        given: &[(&str, TermId)],
        span: Span,
    ) {
        if let Some(parent) = &class.item.parent {
            let parent = self.terms.literal(parent.as_str());
            self.declare(parent, span);
        }
        self.context
            .homes
            .retain(|home| matches!(home, Home::Top | Home::Node));
        self.context.homes.push(Home::Class);
        self.context.class = Some(name.to_owned());
        self.context.file = class.file;

        let (scope, visible) = self.scope(View::Parameters);
        let splat = given.iter().find(|(attribute, _)| *attribute == "*");
        for parameter in &class.item.parameters {
            let passed = given
                .iter()
                .find(|(attribute, _)| *attribute == parameter.name);
            let default = parameter
                .default
                .as_ref()
                .map(|default| self.trace(default));
            let lookup = Term::Lookup(Lookup {
                key: self.terms.literal(format!("{name}::{}", parameter.name)),
                merge: None,
                default: default.unwrap_or(TermId::NEVER),
                scope,
            });
            let looked_up = self.terms.add_above(lookup, &visible);
            let value = match (passed, splat) {
                (Some(&(_, value)), _) => value,
                (None, Some(&(_, hash))) => {
                    (self.terms).apply(Operation::Uncomputed, vec![hash, looked_up])
                }
                (None, None) => looked_up,
            };
            self.bind(&parameter.name, value, parameter.span);
        }
        self.block(&class.item.body);
    }
}
