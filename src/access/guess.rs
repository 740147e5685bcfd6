//! The values that a term can have, and guesses at the inputs that give a function a result.

use indexmap::IndexSet;

use super::influence::expressions;
use super::model::Model;
use super::solve::{Goal, Steps};
use crate::base::limits;
use crate::base::value::{Map, Value};
use crate::compile::trace::claims::{Claims, OTHER, placed};
use crate::compile::trace::operation::{Kind, Operation, is_true};
use crate::compile::trace::pattern::Pattern;
use crate::compile::trace::term::{Term, TermId};

impl Model<'_> {
    /// Every value that a term can have, if they are few and known.
    pub(super) fn possible_values(&self, term: TermId, steps: &Steps) -> Option<Vec<Value>> {
        steps.spend(1)?;
        let mut values = IndexSet::new();
        match self.term(term) {
            Term::Constant(value) => return Some(vec![value.clone()]),
            Term::Never => {}
            Term::Matches(..) | Term::HasFact(_) | Term::Taken(..) => values.extend(truths()),
            Term::Apply(operation, _) if operation.is_a_test() => values.extend(truths()),
            Term::Choice(_, arms) => {
                for &arm in arms {
                    values.extend(self.possible_values(arm, steps)?);
                }
            }
            Term::Apply(operation, inputs) => {
                let mut rows = vec![Vec::new()];
                for &input in inputs {
                    let column = self.possible_values(input, steps)?;
                    steps.spend(rows.len() * column.len())?;
                    let extend =
                        |row: &Vec<Value>, value: &Value| [row, &[value.clone()][..]].concat();
                    let each = |row| column.iter().map(move |value| extend(row, value));
                    rows = rows.iter().flat_map(each).collect();
                }
                for row in rows {
                    values.insert(operation.apply(&row)?);
                }
            }
            Term::Lookup(lookup) if lookup.merge.is_none() => {
                let answers =
                    self.answers(self.program.terms.text(lookup.key)?, lookup.scope, false);
                values.extend(answers.values.iter().cloned());
                if answers.is_incomplete
                    || values.iter().any(|value| !expressions(value).is_empty())
                {
                    return None;
                }
                if !answers.is_certain {
                    values.extend(self.possible_values(lookup.default, steps)?);
                }
            }
            _ => return None,
        }
        (values.len() <= limits::PATH_SHAPES).then(|| values.into_iter().collect())
    }
}

fn truths() -> [Value; 2] {
    [true, false].map(Value::Bool)
}

/// Values to try for one input of a term, so that it meets a goal.
pub(super) fn guesses(
    model: &Model,
    term: TermId,
    goal: &Goal,
    claims: &Claims,
    steps: &Steps,
) -> Vec<(TermId, Value)> {
    let evaluator = model.evaluator(claims);
    let inputs = model.term(term).inputs();
    let current: Vec<_> = (inputs.iter())
        .map(|&input| evaluator.value(input).unwrap_or(Value::Null))
        .collect();
    let wanted = goal.example();
    let mut guesses = Vec::new();
    for (position, (&input, now)) in inputs.iter().zip(&current).enumerate() {
        if model.program.terms.constant(input).is_some() {
            continue;
        }
        let values = model.possible_values(input, steps);
        let mut values = values.unwrap_or_else(|| match model.term(term) {
            Term::Matches(_, pattern) if is_true(&wanted) => matching(pattern, now, None),
            Term::Matches(..) => vec![OTHER.into(), "-".into(), "".into()],
            Term::Capture(_, pattern, group) => {
                matching(pattern, now, wanted.as_str().map(|text| (*group, text)))
            }
            Term::Apply(operation, _) => inverse(operation, position, &current, &wanted),
            _ => Vec::new(),
        });
        if let Term::Apply(operation, _) = model.term(term) {
            let mut row = current.clone();
            values.retain(|value| {
                row[position] = value.clone();
                operation
                    .apply(&row)
                    .is_some_and(|result| goal.is_met_by(&result))
            });
        }
        guesses.extend(values.into_iter().map(|value| (input, value)));
    }
    guesses
}

/// Texts that a pattern should match, keeping what it can of the present one.
fn matching(pattern: &Pattern, now: &Value, wanted: Option<(usize, &str)>) -> Vec<Value> {
    let now = now.as_str();
    let edited =
        (now.zip(wanted)).and_then(|(now, (group, text))| pattern.with_group(now, group, text));
    let samples = pattern.samples(wanted);
    let joined = now.into_iter().flat_map(|now| {
        let both_ways = move |sample| [format!("{now}{sample}"), format!("{sample}{now}")];
        samples.iter().flat_map(both_ways)
    });
    let texts: Vec<_> = edited
        .into_iter()
        .chain(joined)
        .chain(samples.clone())
        .collect();
    texts.into_iter().map(Value::from).collect()
}

fn inverse(operation: &Operation, position: usize, inputs: &[Value], wanted: &Value) -> Vec<Value> {
    let now = &inputs[position];
    let other = inputs
        .get(usize::from(position == 0))
        .unwrap_or(&Value::Null);
    let text = wanted.as_str().unwrap_or_default();
    let mut values = match (operation, other) {
        (
            Operation::Equal | Operation::Identical | Operation::StartsWith | Operation::EndsWith,
            _,
        ) => {
            vec![other.clone()]
        }
        (Operation::In, Value::List(items)) if position == 0 => items.clone(),
        (Operation::In, Value::Map(map)) if position == 0 => map.keys().cloned().collect(),
        (Operation::In, _) => vec![Value::List(vec![other.clone()]), other.clone()],
        (Operation::Ordered(_), Value::Integer(bound)) => [-1, 1]
            .map(|step| Value::Integer(bound.saturating_add(step)))
            .into(),
        (Operation::IsA(Kind::Boolean), _) => vec![Value::Bool(true)],
        (Operation::IsA(Kind::Integer), _) => vec![Value::Integer(1)],
        (Operation::IsA(Kind::Array), _) => vec![Value::List(Vec::new())],
        (Operation::IsA(Kind::Hash), _) => vec![Value::Map(Map::new())],
        (Operation::Index, _) if position == 0 => {
            let within = placed(now.clone(), std::slice::from_ref(other), wanted.clone());
            // A slice of text is found by padding the start.
            let padded = (0..8).map(|length| format!("{}{text}", "x".repeat(length)).into());
            within
                .into_iter()
                .filter(|_| inputs.len() == 2)
                .chain(padded)
                .collect()
        }
        (Operation::Elements | Operation::Join, _) => vec![Value::List(vec![wanted.clone()])],
        (Operation::Split(separator), _) => {
            let separators = separator.samples(None).into_iter();
            let join = |each: String| Operation::Join.apply(&[wanted.clone(), each.into()]);
            separators.filter_map(join).collect()
        }
        (Operation::Groups(pattern), _) => matching(pattern, now, None),
        (
            Operation::Substitute {
                pattern,
                replacement,
                ..
            },
            _,
        ) => {
            let group = replacement
                .split('\\')
                .nth(1)
                .and_then(|rest| rest.get(..1)?.parse().ok());
            group.map_or(Vec::new(), |group| {
                matching(pattern, now, Some((group, text)))
            })
        }
        _ => Vec::new(),
    };
    let plain = [wanted.clone(), OTHER.into(), "".into(), Value::Null];
    values.extend(plain.into_iter().skip(usize::from(operation.is_a_test())));
    values
}
