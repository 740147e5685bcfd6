//! Turns each kind of expression into terms.
//!
//! `$a ? { 'x' => 1 }` becomes `Either` of one arm, under the condition `Matches($a, 'x')`, and a
//! `Fail` under its opposite.

use super::builder::Builder;
use super::{Op, TermId, calls, definitions, resources};
use crate::base::value::Value;
use crate::compile::{Pattern, canonical};
use crate::puppet::{BinaryOp, Branch, Expr, ExprKind, UnaryOp};

/// Puppet's data types. Any other capitalised name with a title may be a reference to a resource.
const DATA_TYPES: &str = "Any Array Binary Boolean Callable Collection Data Default Deferred Enum \
    Float Hash Integer Iterable NotUndef Numeric Optional Pattern Regexp RichData Scalar \
    ScalarData SemVer SemVerRange Sensitive String Struct Timespan Timestamp Tuple Type URI Undef \
    Variant";

pub(in crate::access) fn is_a_data_type(name: &str) -> bool {
    DATA_TYPES.split(' ').any(|it| it == name)
}

pub(super) fn block(b: &mut Builder, statements: &[Expr]) -> TermId {
    let values = statements.iter().map(|it| lower(b, it));
    values
        .fold(None, |_, it| Some(it))
        .unwrap_or_else(|| b.undef())
}

pub(super) fn lower_all(b: &mut Builder, all: &[Expr]) -> Vec<TermId> {
    all.iter().map(|expr| lower(b, expr)).collect()
}

pub(super) fn lower(b: &mut Builder, expr: &Expr) -> TermId {
    let outer = std::mem::replace(&mut b.span, expr.span);
    let id = match constant(expr) {
        Some(value) => b.known(value),
        None => b.step(|b| computed(b, expr)),
    };
    b.span = outer;
    id
}

fn constant(expr: &Expr) -> Option<Value> {
    Some(match &expr.kind {
        ExprKind::Undef => Value::Null,
        ExprKind::Bool(truth) => Value::Bool(*truth),
        ExprKind::Integer(number) => Value::Integer((*number).into()),
        ExprKind::Unary(UnaryOp::Negate, operand) => match operand.kind {
            ExprKind::Integer(number) => Value::Integer(-i128::from(number)),
            _ => return None,
        },
        ExprKind::Float(number) => Value::Float(*number),
        ExprKind::Name(word) if ["return", "next", "break"].contains(&&**word) => return None,
        ExprKind::String(text) | ExprKind::Name(text) => text.as_str().into(),
        ExprKind::Array(items) => Value::List(items.iter().map(constant).collect::<Option<_>>()?),
        ExprKind::Hash(pairs) => {
            let pair = |(key, value): &(Expr, Expr)| Some((constant(key)?, constant(value)?));
            Value::Map(pairs.iter().map(pair).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn computed(b: &mut Builder, expr: &Expr) -> TermId {
    let op = match &expr.kind {
        ExprKind::Name(word) => {
            let undef = b.undef();
            return b.leave(undef, word);
        }
        ExprKind::Regex(source) => Op::Regex(Pattern::new(source)),
        ExprKind::Type(name) => Op::Type(name.trim_start_matches("::").into(), Vec::new()),
        ExprKind::Variable(name) => return read(b, name),
        ExprKind::Template(parts) => Op::Join(lower_all(b, parts)),
        ExprKind::Array(items) => Op::Array(lower_all(b, items)),
        ExprKind::Hash(pairs) => {
            let pair = |(key, value): &(Expr, Expr)| (lower(b, key), lower(b, value));
            Op::Hash(pairs.iter().map(pair).collect())
        }
        ExprKind::Access(base, keys) => access(b, base, keys),
        ExprKind::Unary(operator, operand) => return unary(b, *operator, operand),
        ExprKind::Binary(operator, left, right) => binary(b, *operator, left, right),
        ExprKind::Assign(target, value) => {
            let value = lower(b, value);
            assign(b, target, value);
            return value;
        }
        ExprKind::Call(call) => return calls::lower(b, call),
        ExprKind::If(branches, otherwise) => {
            let test = |b: &mut Builder, branch: &&Branch| block(b, &branch.tests);
            let run = |b: &mut Builder, branch: &Branch| block(b, &branch.body);
            return b.choose(branches, test, run, |b| block(b, otherwise));
        }
        ExprKind::Case(subject, branches) => return case(b, subject, branches, Builder::undef),
        ExprKind::Selector(subject, branches) => {
            return case(b, subject, branches, |b| b.add(Op::Fail));
        }
        ExprKind::Resource(kind, bodies) => resources::lower(b, kind, bodies),
        ExprKind::Amend(target, attributes) => resources::amend(b, target, attributes),
        ExprKind::Collect(_, query) => {
            let first = b.here().order;
            let tests = query.iter().map(|query| lower(b, query)).collect();
            let words = (first..b.here().order).filter_map(|it| b.outline.text(TermId(it)));
            let words = Vec::from_iter(words.map(String::from));
            b.outline.queried.extend(words);
            let collector = b.add(Op::Pure("realize".into(), tests));
            b.outline.queries.extend(query.iter().map(|_| collector));
            b.outline.collectors.push(collector);
            Op::Same(collector)
        }
        ExprKind::Node(node) => return definitions::node(b, node),
        ExprKind::Definition(definition) => return definitions::definition(b, definition),
        ExprKind::TypeAlias(name, meaning) => {
            let meaning = lower(b, meaning);
            if let ExprKind::Type(name) = &name.kind {
                let aliases = b.outline.type_aliases.entry(canonical(name));
                aliases.or_default().push(meaning);
            }
            Op::Known(Value::Null)
        }
        _ => {
            b.has_default_as_a_value = true;
            Op::Type("Default".into(), Vec::new())
        }
    };
    b.add(op)
}

pub(super) fn read(b: &mut Builder, name: &str) -> TermId {
    let op = match name.parse() {
        Ok(group) => Op::Capture(b.matches.clone(), group),
        Err(_) => Op::Read(name.trim_start_matches("::").into(), name.starts_with("::")),
    };
    b.add(op)
}

fn access(b: &mut Builder, base: &Expr, keys: &[Expr]) -> Op {
    if let ExprKind::Type(name) = &base.kind {
        let (name, keys) = (name.trim_start_matches("::"), lower_all(b, keys));
        return match is_a_data_type(name) {
            true => Op::Type(name.into(), keys),
            false => Op::Opaque(format!("a parameter of {name}[...]"), keys),
        };
    }
    let base = lower(b, base);
    match lower_all(b, keys)[..] {
        [key] => Op::Index(base, key),
        ref keys => {
            let each = Vec::from_iter(keys.iter().map(|&key| b.add(Op::Index(base, key))));
            Op::Pure("[]".into(), [&[base], keys, &each].concat())
        }
    }
}

fn unary(b: &mut Builder, operator: UnaryOp, operand: &Expr) -> TermId {
    if matches!(operand.kind, ExprKind::Resource(..)) {
        return resources::if_collected(b, |b| lower(b, operand));
    }
    let operand = lower(b, operand);
    match operator {
        UnaryOp::Not => b.add(Op::Not(operand)),
        UnaryOp::Splat => b.add(Op::Pure("*".into(), vec![operand])),
        UnaryOp::Render => b.add(Op::Pure("<%=".into(), vec![operand])),
        _ => b.add(Op::Pure("-".into(), vec![operand])),
    }
}

fn binary(b: &mut Builder, operator: BinaryOp, left: &Expr, right: &Expr) -> Op {
    let left = lower(b, left);
    if let BinaryOp::And | BinaryOp::Or = operator {
        let goes_on = match operator {
            BinaryOp::And => left,
            _ => b.add(Op::Not(left)),
        };
        let (mut second, mut matches) = (left, Vec::new());
        b.only_if(goes_on, |b| {
            second = lower(b, right);
            matches.clone_from(&b.matches);
            second
        });
        b.matches = matches;
        return match operator {
            BinaryOp::And => Op::And(left, second),
            _ => Op::Or(left, second),
        };
    }
    let mut right = lower(b, right);
    if let BinaryOp::Match | BinaryOp::NotMatch = operator {
        right = as_regex(b, right);
    }
    match operator {
        BinaryOp::Equal | BinaryOp::Match => Op::Same(matches(b, left, right)),
        BinaryOp::NotEqual | BinaryOp::NotMatch => Op::Not(matches(b, left, right)),
        BinaryOp::In => {
            let test = b.add(Op::In(left, right));
            if b.outline.known(right).is_none() || b.outline.known(left).is_none() {
                b.note_match(test);
            }
            Op::Same(test)
        }
        BinaryOp::Compute(symbol) => Op::Pure(symbol.into(), vec![left, right]),
        _ => Op::Same(right),
    }
}

/// Text is a regular expression on the right of `=~`, and to functions that take one.
pub(super) fn as_regex(b: &mut Builder, id: TermId) -> TermId {
    let op = match (&b.outline[id].op, b.outline.text(id)) {
        (Op::Regex(_) | Op::Type(..), _) => return id,
        (_, Some(source)) => Op::Regex(Pattern::new(source)),
        _ => Op::Pure("Regexp".into(), vec![id]),
    };
    b.add(op)
}

pub(super) fn matches(b: &mut Builder, subject: TermId, option: TermId) -> TermId {
    let test = b.add(Op::Matches(subject, option));
    if !matches!(b.outline[option].op, Op::Known(_) | Op::Type(..)) {
        b.note_match(test);
    }
    test
}

fn assign(b: &mut Builder, target: &Expr, value: TermId) {
    match &target.kind {
        ExprKind::Variable(name) => b.bind(name, value),
        ExprKind::Array(targets) => {
            for (position, target) in (0..).zip(targets) {
                let element = match &b.outline[value].op {
                    Op::Array(_) | Op::Known(Value::List(_)) => {
                        let position = b.known(Value::Integer(position));
                        Op::Index(value, position)
                    }
                    _ => Op::Pure("[]=".into(), vec![value, b.add(Op::AnyVariable)]),
                };
                let element = b.add(element);
                assign(b, target, element);
            }
        }
        _ => {}
    }
}

fn case(
    b: &mut Builder,
    subject: &Expr,
    branches: &[Branch],
    unmatched: impl FnOnce(&mut Builder) -> TermId,
) -> TermId {
    let subject = lower(b, subject);
    let is_default = |test: &Expr| matches!(test.kind, ExprKind::Default);
    let default = branches.iter().find(|it| it.tests.iter().any(is_default));
    // `'a', default: {...}` counts as the default alone, which it runs for 'a' as well. It also gets
    // an empty arm if its other options are computed, or if a later arm may match them too.
    let has_default = |branch: &Branch| branch.tests.iter().any(is_default);
    let is_computed = |test: &Expr| !is_default(test) && constant(test).is_none();
    let is_an_arm = |(position, it): &(usize, &Branch)| {
        !has_default(it)
            || it.tests.iter().any(is_computed)
            || it.tests.len() > 1 && position + 1 < branches.len()
    };
    let arms = branches.iter().enumerate().filter(is_an_arm).map(|it| it.1);
    let outer = b.matches.len();
    let test = |b: &mut Builder, branch: &&Branch| {
        b.matches.truncate(outer);
        let mut any = None;
        for option in &branch.tests {
            // A later option is not worked out once an earlier one has matched.
            let option = match any.filter(|_| is_computed(option)) {
                Some(any) if !matches!(option.kind, ExprKind::Regex(_)) => {
                    let (goes_on, mut value) = (b.add(Op::Not(any)), any);
                    b.only_if(goes_on, |b| {
                        value = lower(b, option);
                        value
                    });
                    value
                }
                _ => lower(b, option),
            };
            let test = matches(b, subject, option);
            any = Some(any.map_or(test, |any| b.add(Op::Or(any, test))));
        }
        any.unwrap_or_else(|| b.undef())
    };
    let run = |b: &mut Builder, branch: &Branch| match has_default(branch) {
        true => b.undef(),
        false => block(b, &branch.body),
    };
    b.choose(arms, test, run, |b| match default {
        Some(branch) => block(b, &branch.body),
        None => unmatched(b),
    })
}
