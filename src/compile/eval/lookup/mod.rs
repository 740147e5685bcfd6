//! Asks Hiera, from the scope of the code being evaluated.
//!
//! `lookup('db::password')` gives text that carries the secret. If a level's path is partly
//! unknown, it gives one of the answers that the files which it may name would lead to.

mod unknown;
mod view;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use self::unknown::for_unknown_key;
pub(super) use self::unknown::{anything_may_happen, every_secret, in_missing_module, let_loose};
use self::view::View;
pub(super) use self::view::scope;
use super::compiler::Compiler;
use crate::base::diagnostic::Diagnostic;
use crate::compile::catalog::{Cause, Extent, Lookup};
use crate::compile::code::variables_of;
use crate::compile::data::Answered;
use crate::compile::origin::{Facts, Origin, Say, Secrets, Step};
use crate::compile::place::{Chain, Place};
use crate::compile::value::{Shape, Value};
use crate::compile::{limits, logic, text};
use crate::hiera::lookup::{Guess, LookupError, Memory, Trail};
use crate::hiera::{Backend, Level, Merge, Placement, Session, Variable};

/// The name under which a lookup lists the third argument of `hiera()` among its variables.
const EXTRA_LEVEL: &str = "hiera(override)";

#[derive(Default)]
pub(super) struct Lookups {
    memory: Memory,
    /// The hierarchy's variables that code can change, as they were at the latest lookup.
    variables: Arc<[(Variable, Value)]>,
    /// By the level's index: the facts with a say in its paths, while the variables stay the same.
    facts_of_levels: HashMap<usize, Facts>,
    /// The modules whose keys have been let loose, or "" for all keys.
    loosened: HashSet<String>,
    /// Every secret that a lookup has given so far.
    pub(super) secrets: Vec<Secrets>,
    /// The third argument of the `hiera()` call that is being evaluated.
    pub(super) extra_level: Option<Value>,
    /// Some class has been declared whose code is not here.
    pub(super) has_unread_code: bool,
}

#[derive(Default)]
pub(super) struct Answer {
    pub(super) value: Option<Value>,
    /// Whether there is a value is not known. If `value` is None, it is not in the data we read.
    pub(super) may_be_absent: bool,
    /// The facts with a say in which files were asked.
    pub(super) facts: Facts,
    /// The indices of the levels that were asked.
    levels: Vec<usize>,
}

/// Looks up a key and records it. With no `merge`, `lookup_options` decides.
pub(super) fn ask(cx: &mut Compiler, key: &Value, merge: Option<&Merge>, at: &Chain) -> Answer {
    refresh_variables(cx);
    let root = key.as_str().map(|key| key.split('.').next().unwrap_or(key));
    if root.is_some() && root == cx.options.scope_of.as_deref() && cx.catalog.scope.is_none() {
        cx.catalog.scope = Some(scope(cx));
    }
    let mut answer = match key.as_str() {
        Some(key) => for_key(cx, key, merge, at),
        None => for_unknown_key(cx, key, merge, at),
    };
    for level in std::mem::take(&mut answer.levels) {
        answer.facts.add(&facts_of_level(cx, level), Say::Chose);
    }
    answer.facts.add(&key.facts(), Say::Chose);
    let mut variables = cx.lookups.variables.clone();
    if let Some(level) = &cx.lookups.extra_level
        && let Ok(name) = Variable::parse(EXTRA_LEVEL)
    {
        answer.facts.add(&level.facts(), Say::Chose);
        variables = variables
            .iter()
            .cloned()
            .chain([(name, level.clone())])
            .collect();
    }
    if let Some(value) = &mut answer.value {
        value.origin.facts.add(&answer.facts, Say::Chose);
        cx.note_guarded(value);
        // The next expression stops the compilation if this has used up its steps.
        let _ = cx.spend(value.summary().weight / 16);
        if value.summary().has_secrets {
            cx.lookups.secrets.push(value.carried());
        }
    }
    let _ = cx.spend(16);
    cx.catalog.lookups.push(Lookup {
        key: key.clone(),
        variables,
        found: answer.value.clone(),
        certainty: cx.guards.certainty(),
        at: at.clone(),
    });
    answer
}

/// Looks up a key that no code asked for. It is not recorded, nor are the facts that chose its file.
pub(super) fn probe(cx: &mut Compiler, key: &str, at: &Chain) -> Option<Value> {
    refresh_variables(cx);
    let value = for_key(cx, key, None, at).value;
    let _ = cx.spend(16 + value.as_ref().map_or(0, |it| it.summary().weight / 16));
    value
}

/// Forgets which files the levels name, if their variables are not what they were.
fn refresh_variables(cx: &mut Compiler) {
    let view = View::new(&cx.scopes, &cx.guards, cx.frame.scope);
    let read = |variable: &Variable| view.value(variable).unwrap_or_default();
    let is_same = |(variable, old): &(Variable, Value)| {
        !variable.name.starts_with("calling_") && {
            let new = read(variable);
            new == *old && new.origin.facts.iter().eq(old.origin.facts.iter())
        }
    };
    let (all, lookups) = (cx.code.hierarchy_variables().iter(), &mut cx.lookups);
    let wanted = all.filter(|it| !matches!(&*it.name, "facts" | "trusted" | "server_facts"));
    let extra_level = lookups.extra_level.as_ref().map(text::written);
    if extra_level != lookups.memory.extra_level {
        lookups.memory.extra_level = extra_level;
        lookups.memory.forget_paths();
    }
    if lookups.variables.len() != wanted.clone().count() || !lookups.variables.iter().all(is_same) {
        lookups.variables = wanted.map(|it| (it.clone(), read(it))).collect();
        lookups.facts_of_levels.clear();
        lookups.memory.forget_paths();
    }
}

/// Runs something in a session, and gives with its result what the session saw.
fn in_session<T>(
    cx: &mut Compiler,
    assumed: &[Guess],
    run: impl FnOnce(&mut Session) -> T,
) -> (T, Trail, Vec<(Variable, Value)>) {
    let view = View::new(&cx.scopes, &cx.guards, cx.frame.scope);
    let mut memory = std::mem::take(&mut cx.lookups.memory);
    if !assumed.is_empty() {
        memory.forget_options();
    }
    let mut session = Session::resume(cx.code.hiera, &view, memory, assumed);
    let result = run(&mut session);
    let (mut memory, trail) = session.suspend();
    if !assumed.is_empty() {
        memory.forget_options();
    }
    cx.lookups.memory = memory;
    (result, trail, view.interpolated.take())
}

fn for_key(cx: &mut Compiler, key: &str, merge: Option<&Merge>, at: &Chain) -> Answer {
    let (mut answer, mut values) = (Answer::default(), Vec::new());
    let mut assumptions = IndexSet::from([Vec::new()]);
    let (mut tried, mut first_guesses, mut is_partial) = (0, IndexSet::new(), false);
    while let Some(assumed) = assumptions.get_index(tried).cloned() {
        tried += 1;
        if tried > 1 && cx.spend(64).is_err() {
            break;
        }
        let (result, trail, interpolated) = in_session(cx, &assumed, |session| {
            session.lookup_with_stand_ins(key, merge)
        });
        match result {
            Ok(Some(found)) => values.push(convert(cx, &found, key, at, &trail, &interpolated)),
            Ok(None) => answer.may_be_absent = true,
            Err(error) => values.push(failed(
                cx,
                &error,
                at,
                assumed.is_empty() && trail.guesses.is_empty(),
            )),
        }

        answer.levels.extend(&trail.levels);
        if tried == 1 {
            first_guesses.clone_from(&trail.guesses);
        }
        for guess in &trail.guesses {
            // Each file is tried by itself. Trying it with others only adds merges of the same.
            if tried > 1
                && first_guesses.contains(guess)
                && assumptions.len() >= limits::LOOKUP_CANDIDATES
            {
                is_partial = true;
                continue;
            }
            let mut more = Vec::from_iter(assumed.iter().chain([guess]).cloned());
            more.sort();
            assumptions.insert(more);
        }
        if tried == 1 && trail.levels.iter().any(|&level| is_unread(cx, level)) {
            // That level may answer first.
            values = values.iter().map(Value::doubted).collect();
            answer.may_be_absent = values.is_empty();
            if trail.guesses.is_empty() {
                answer.value = values.pop();
                return answer;
            }
        }
    }
    if is_partial {
        values.push(Value::unknown(Shape::Any, Origin::of(&values).doubted()));
    }
    answer.may_be_absent &= !values.is_empty();
    answer.value = (!values.is_empty()).then(|| logic::one_of(values));
    if answer
        .value
        .as_ref()
        .is_some_and(|it| it.summary().has_secrets)
    {
        for level in
            IndexSet::<usize>::from_iter(assumptions.iter().flatten().map(|guess| guess.level))
        {
            level_gap(
                cx,
                level,
                "which file it opens depends on something unknown",
            );
        }
    }
    answer
}

fn convert(
    cx: &Compiler,
    found: &crate::base::value::Value,
    key: &str,
    at: &Chain,
    trail: &Trail,
    interpolated: &[(Variable, Value)],
) -> Value {
    let steps = OnceCell::<Arc<[Step]>>::new();
    let steps = || {
        steps
            .get_or_init(|| {
                Arc::from([Step::Lookup {
                    key: key.into(),
                    at: at.clone(),
                }])
            })
            .clone()
    };
    let redacted_at = || match trail.redaction.clone() {
        Some((file, span)) => Place {
            file,
            span,
            is_own: true,
        },
        None => at.place().clone(),
    };
    let inside = Origin::of(interpolated.iter().map(|(_, value)| value));
    let answered = Answered {
        stand_ins: &cx.lookups.memory.stand_ins,
        trail: &steps,
        redacted_at: &redacted_at,
        in_unknowns: inside.secrets.doubted(),
    };
    answered.value(found).with_facts(&inside.facts, Say::Part)
}

fn failed(cx: &mut Compiler, error: &LookupError, at: &Chain, is_only_way: bool) -> Value {
    let why = Diagnostic {
        help: Vec::new(),
        ..error.clone().into()
    };
    let reason = format!("Hiera fails: {why}");
    let facts = Origin::of(&values_of(cx, cx.code.hierarchy_variables())).facts;
    if error.is_ours() {
        cx.gap(at.place().clone(), Extent::Catalog, reason);
        return Value::unknown(
            Shape::Any,
            Origin {
                secrets: every_secret(cx, at),
                facts,
            },
        );
    }
    match is_only_way {
        true => drop(cx.fail(Cause::Lookup, reason, at.place().span, &facts)),
        false => cx.may_fail(Cause::Lookup, || reason, at.place().span, &facts),
    }
    Value::unknown(Shape::Any, Origin::default())
}

fn values_of<'v>(cx: &Compiler, variables: impl IntoIterator<Item = &'v Variable>) -> Vec<Value> {
    let view = View::new(&cx.scopes, &cx.guards, cx.frame.scope);
    Vec::from_iter(
        variables
            .into_iter()
            .map(|it| view.value(it).unwrap_or_default()),
    )
}

fn facts_of_level(cx: &mut Compiler, index: usize) -> Facts {
    if let Some(facts) = cx.lookups.facts_of_levels.get(&index) {
        return facts.clone();
    }
    let variables = cx.code.hiera.levels.get(index).map(variables_of);
    let mut facts = Facts::default();
    for value in values_of(cx, variables.unwrap_or_default()) {
        facts.add(&value.facts(), Say::Chose);
    }
    cx.lookups.facts_of_levels.insert(index, facts.clone());
    facts
}

/// Whether a level's data is somewhere that we can't read, which is then a gap.
fn is_unread(cx: &mut Compiler, index: usize) -> bool {
    let hiera = cx.code.hiera;
    // An installed module's datadir is outside the checkout too, and is read.
    let is_absent =
        |level: &Level| level.datadir.placement == Placement::Outside && !hiera.has_datadir(level);
    match hiera.levels.get(index) {
        Some(Level {
            backend: Backend::Other(_),
            ..
        }) => level_gap(cx, index, "eyaml can't read its backend"),
        Some(level) if is_absent(level) => {
            level_gap(cx, index, "its datadir is not in this checkout")
        }
        _ => return false,
    }
    true
}

fn level_gap(cx: &mut Compiler, index: usize, why: &str) {
    if let Some(level) = cx.code.hiera.levels.get(index) {
        let place = Place {
            file: level.config.file.clone(),
            span: level.name_span,
            is_own: true,
        };
        cx.gap(
            place,
            Extent::Catalog,
            format!("level \"{}\": {why}", level.name),
        );
    }
}
