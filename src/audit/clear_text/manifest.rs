//! Finds the literals that a manifest gives to names such as `$db_password`.

use std::collections::HashSet;

use super::{ClearValue, guess, name, text};
use crate::base::source::Span;
use crate::puppet::{self, Call, Expr, ExprKind};

/// None if the manifest does not parse.
pub(super) fn scan(bytes: &[u8]) -> Option<Vec<ClearValue>> {
    let has = |sign: &[u8]| memchr::memmem::find(bytes, sign).is_some();
    if !name::has_stem(bytes) && !has(b"://") && !has(b"$6$") {
        return Some(Vec::new());
    }
    let (mut found, mut starts) = (Vec::new(), HashSet::new());
    for statement in &puppet::parse(bytes).ok()? {
        statement.walk(&mut |expr| {
            visit(bytes, expr, &mut found);
            starts.insert(inside_quotes(bytes, expr.span).start);
        });
    }
    // The tree has judged each whole value. What is left is inside a heredoc or a longer string.
    let embedded = text::scan(bytes, Span::new(0, bytes.len())).into_iter();
    let is_by_shape = |it: &ClearValue| it.key.segments().is_empty();
    found.extend(embedded.filter(|it| is_by_shape(it) || !starts.contains(&it.span.start)));
    Some(found)
}

fn visit(bytes: &[u8], expr: &Expr, found: &mut Vec<ClearValue>) {
    let mut bind = |name: &str, value: &Expr| {
        for (text, span) in literals(value) {
            found.extend(
                guess(name, "", text)
                    .map(|it| ClearValue::in_code(name, text.as_bytes(), span, it)),
            );
        }
    };
    match &expr.kind {
        ExprKind::Assign(target, value) => {
            if let ExprKind::Variable(name) = &target.kind {
                bind(name, value);
            }
        }
        ExprKind::Hash(pairs) => {
            for (key, value) in pairs {
                bind(key.as_text().unwrap_or_default(), value);
            }
        }
        ExprKind::Resource(_, bodies, ..) => {
            for attribute in bodies.iter().flat_map(|(_, attributes)| attributes) {
                bind(&attribute.name, &attribute.value);
            }
        }
        ExprKind::Amend(_, attributes) => {
            for attribute in attributes {
                bind(&attribute.name, &attribute.value);
            }
        }
        ExprKind::Definition(definition) => {
            for parameter in &definition.parameters {
                if let Some(default) = &parameter.default {
                    bind(&parameter.name, default);
                }
            }
        }
        ExprKind::Call(call) => {
            if let Some(key) = call.arguments.first().and_then(Expr::as_text)
                && let Some(default) = default_of_lookup(call)
            {
                bind(key, default);
            }
        }
        // A file's content, or a command line.
        ExprKind::String(_) => found.extend(text::scan(bytes, inside_quotes(bytes, expr.span))),
        _ => {}
    }
}

fn inside_quotes(bytes: &[u8], span: Span) -> Span {
    match span.of(bytes) {
        [first @ (b'\'' | b'"'), .., last] if first == last => {
            Span::new(span.start + 1, span.end - 1)
        }
        _ => span,
    }
}

/// The strings written in an expression that may become its value.
fn literals(expr: &Expr) -> Vec<(&str, Span)> {
    match &expr.kind {
        ExprKind::String(text) | ExprKind::Name(text) => vec![(text, expr.span)],
        ExprKind::Selector(_, branches) => {
            let results = branches.iter().filter_map(|branch| branch.body.last());
            results.flat_map(literals).collect()
        }
        ExprKind::Call(call) => {
            let passed_on = match call.name().unwrap_or_default() {
                "Sensitive" | "pw_hash" => call.arguments.first(),
                "new" | "pick" | "pick_default" => call.arguments.last(),
                "mysql_password" | "mysql::password" => call.arguments.first(),
                hash if hash.ends_with("postgresql_password") => call.arguments.get(1),
                _ => default_of_lookup(call),
            };
            passed_on.map(literals).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

fn default_of_lookup(call: &Call) -> Option<&Expr> {
    match (call.name()?, &call.arguments.last()?.kind) {
        ("hiera", _) => call.arguments.get(1),
        ("lookup", ExprKind::Hash(options)) if call.arguments.len() <= 2 => {
            let mut options = options.iter();
            let default = options.find(|(key, _)| key.as_text() == Some("default_value"));
            default.map(|(_, value)| value)
        }
        ("lookup", _) => call.arguments.get(3),
        _ => None,
    }
}
