//! Turns calls of functions into terms.
//!
//! `fact('os.name')` becomes `$facts['os']['name']`, and `pick($a, $b)` a choice that `$a`
//! decides. A function that is not known stays a `Call`.

use super::builder::Builder;
use super::definitions::or_else;
use super::expressions::{self, as_regex, block, lower_all, read};
use super::resources::{declare, if_collected, titles_of};
use super::{BodyId, Kind, LoopVariable, Op, TermId, functions, lookups, templates};
use crate::base::key_path::KeyPath;
use crate::base::value::Value;
use crate::compile::canonical;
use crate::puppet::{Call, Expr, ExprKind, Lambda, UnaryOp};

/// The positions that `*$list` is taken to fill.
const SPLAT_ARGUMENTS: usize = 16;

/// The positions that a lambda's `*$rest` may take. Only `with` passes many.
const REST_ARGUMENTS: usize = 256;

pub(super) fn lower(b: &mut Builder, call: &Call) -> TermId {
    let (given, lambda) = (lower_all(b, &call.arguments), call.lambda.as_ref());
    let is_splat = |it: &Expr| matches!(it.kind, ExprKind::Unary(UnaryOp::Splat, _));
    // With `*$list` among them, any argument may be in any position.
    let arguments = match call.arguments.iter().any(is_splat) {
        true => vec![b.add(Op::Pure("[]".into(), given)); SPLAT_ARGUMENTS],
        false => given,
    };
    let mut written = call.name().unwrap_or_default().to_owned();
    // Puppet finds a function in any case. A name that starts with a capital is a type's.
    if !written.starts_with(char::is_uppercase) {
        written.make_ascii_lowercase();
    }
    let mut arguments = arguments;
    // `call('lookup', $key)` is `lookup($key)`.
    if let ("call", Some(name)) = (
        &*written,
        arguments.first().and_then(|&it| b.outline.text(it)),
    ) {
        written = name.to_ascii_lowercase();
        arguments.remove(0);
    }
    let written = written.trim_start_matches("::");
    let name = written.strip_prefix("stdlib::").unwrap_or(written);
    b.outline.unwraps |= matches!(name, "unwrap" | "to_yaml");
    // A function of the repository may have the name of one of stdlib's.
    let is_own = b.puppet_functions.contains(written)
        || b.ruby_functions.contains(written) && functions::may_be_replaced(name);
    // `validate_legacy` calls the function that its second argument names.
    let called = arguments.get(1).and_then(|&it| b.outline.text(it));
    let is_a_check = called.is_some_and(|it| it.starts_with("validate_") || it.starts_with("is_"));
    let name = if name == "validate_legacy" && !is_a_check {
        "call"
    } else {
        name
    };
    let known = match lambda {
        _ if is_own && !written.contains("::") => None,
        _ if name == "lookup" || name.starts_with("hiera") => {
            lookups::lower(b, name, &arguments, lambda)
        }
        // `interpolate` is a method of `Puppet::LookupContext`, and expands `%{lookup(...)}`.
        _ if name == "call" || name == "interpolate" => {
            let what = match name {
                "call" => "a function whose name is computed",
                _ => "the function interpolate()",
            };
            let unknown = b.add(Op::Opaque(what.into(), arguments.clone()));
            arguments.extend([lookups::of_any_key(b, unknown), b.add(Op::AnyVariable)]);
            None
        }
        Some(_) if name == "getvar" => {
            arguments.push(b.add(Op::AnyVariable));
            None
        }
        Some(lambda) => with_lambda(b, name, &arguments, lambda),
        None => plain(b, name, &arguments).or_else(|| effect(b, name, &arguments)),
    };
    known.unwrap_or_else(|| other(b, written, arguments, lambda))
}

/// A function that gives a value.
fn plain(b: &mut Builder, name: &str, arguments: &[TermId]) -> Option<TermId> {
    let text = |b: &Builder, id| b.outline.text(id).map(str::to_owned);
    let op = match (name, arguments) {
        ("pick" | "pick_default", [first @ .., last]) => {
            let test = |b: &mut Builder, value: &&TermId| {
                let blanks = b.known(Value::List(vec![Value::Null, "".into()]));
                let is_blank = b.add(Op::In(**value, blanks));
                b.add(Op::Not(is_blank))
            };
            return Some(b.choose(first, test, |_, value| *value, |_| *last));
        }
        ("defined", &[what]) if let Some(name) = text(b, what) => {
            let Some(variable) = name.strip_prefix('$') else {
                return Some(b.add(Op::Pure("defined".into(), vec![what])));
            };
            Op::Pure("defined".into(), vec![read(b, variable)])
        }
        ("fact", &[path]) => {
            let facts = read(b, "facts");
            return Some(get(b, facts, path, None));
        }
        ("getvar", [path, ..]) if text(b, *path).is_none() => {
            let inputs = [arguments, &[b.add(Op::AnyVariable)]].concat();
            Op::Opaque("a variable whose name is computed".into(), inputs)
        }
        ("getvar", [path, default @ ..]) => {
            let path = text(b, *path)?;
            let (variable, rest) = path.split_once('.').unwrap_or((&path, ""));
            let (base, rest) = (read(b, variable), b.known(rest));
            return Some(get(b, base, rest, default.first()));
        }
        ("get", [base, path, default @ ..]) => return Some(get(b, *base, *path, default.first())),
        ("dig", [base, keys @ ..]) => {
            return Some(
                keys.iter()
                    .fold(*base, |it, &key| b.add(Op::Index(it, key))),
            );
        }
        ("member" | "has_key", &[collection, item]) => Op::In(item, collection),
        ("assert_type", &[expected, value]) => {
            check(b, value, expected);
            // The value is that of a lambda's parameter with this type.
            return Some(b.lambda(|b| b.add(Op::Parameter(value, Some(expected)))));
        }
        ("validate_re", [value, pattern, ..]) => {
            let pattern = as_regex(b, *pattern);
            check(b, *value, pattern);
            Op::Known(Value::Null)
        }
        ("fqdn_rand" | "fqdn_rotate" | "fqdn_rand_string", _) => {
            let fqdn = b.known("networking.fqdn");
            let fqdn = plain(b, "fact", &[fqdn])?;
            Op::Pure(name.into(), [arguments, &[fqdn]].concat())
        }
        ("new", [kind, rest @ ..]) if let Op::Type(kind, _) = &b.outline[*kind].op => {
            return plain(b, &kind.clone(), rest);
        }
        // Text can be made into a reference to a resource.
        ("Type" | "Resource" | "Class" | "Init", _) => {
            Op::Opaque("a parameter of a resource".into(), arguments.to_vec())
        }
        ("getparam", &[reference, name]) => {
            let what = "a parameter of a resource";
            Op::Index(b.add(Op::Opaque(what.into(), vec![reference])), name)
        }
        ("template", _) | ("epp", [_, ..]) => {
            return Some(templates::from_file(b, name, arguments));
        }
        ("deferrable_epp", [_, ..]) => return Some(templates::from_file(b, "epp", arguments)),
        ("inline_epp" | "inline_template", [_, ..]) => {
            return Some(templates::inline(b, name, arguments));
        }
        ("file" | "binary_file", _) => {
            b.root().file_paths.extend(arguments);
            Op::Pure(name.into(), arguments.to_vec())
        }
        // A key in PEM form parses as YAML.
        ("loadyaml" | "loadjson", [path, ..]) | ("cached_file_data", [_, path]) => {
            b.root().file_paths.push(*path);
            return None;
        }
        _ if functions::is_pure(name) => Op::Pure(name.into(), arguments.to_vec()),
        _ => return None,
    };
    Some(b.add(op))
}

/// A function that is called for what it does.
fn effect(b: &mut Builder, name: &str, arguments: &[TermId]) -> Option<TermId> {
    let splats = |hashes: &[TermId]| hashes.iter().map(|it| ("*".to_owned(), *it)).collect();
    match (name, arguments) {
        ("include" | "contain" | "require", _) => {
            for &names in arguments {
                b.declare(b.call_of(Kind::Class, names));
            }
        }
        ("fail", _) => {
            for &it in arguments {
                let message = b.sink(it);
                b.root().messages.extend(message);
            }
            return Some(b.add(Op::Fail));
        }
        ("return" | "next" | "break", _) => {
            let value = arguments.first().copied().unwrap_or_else(|| b.undef());
            return Some(b.leave(value, name));
        }
        ("create_resources", [kind, resources, defaults @ ..]) => {
            let each = match &b.outline[*resources].op {
                Op::Hash(pairs) if pairs.len() == 1 || b.outline.has_distinct_keys(pairs) => {
                    pairs.clone()
                }
                _ => {
                    let titles = b.add(Op::Pure("keys".into(), vec![*resources]));
                    vec![(titles, b.add(Op::Element(*resources)))]
                }
            };
            let run = |b: &mut Builder| {
                for (titles, attributes) in each {
                    declare(b, *kind, titles, &splats(&[attributes]), &splats(defaults));
                }
                b.undef()
            };
            return Some(match b.outline.text(*kind) {
                Some(name) if name.starts_with('@') => if_collected(b, run),
                _ => run(b),
            });
        }
        ("ensure_resource" | "ensure_resources", [kind, titles, attributes @ ..]) => {
            let inner = b.add(Op::Element(*titles));
            declare(b, *kind, *titles, &splats(&[inner]), &splats(attributes));
        }
        ("ensure_packages", [titles, attributes @ ..]) => {
            let arguments = [&[b.known("package"), *titles], attributes].concat();
            return effect(b, "ensure_resources", &arguments);
        }
        ("realize", _) => {
            let titles = arguments.iter().flat_map(|&it| titles_of(b, it));
            let collector = b.add(Op::Pure("realize".into(), titles.collect()));
            b.outline.collectors.push(collector);
        }
        ("tag", _) => {
            b.outline.tags.extend(arguments);
            arguments.iter().for_each(|&it| _ = b.sink(it));
        }
        _ if functions::is_silent(name) => {}
        _ => return None,
    }
    Some(b.undef())
}

fn check(b: &mut Builder, value: TermId, expected: TermId) {
    let fits = b.add(Op::Matches(value, expected));
    b.either(fits, Builder::undef, |b| b.add(Op::Fail));
}

/// Follows a dotted path into a value.
fn get(b: &mut Builder, mut value: TermId, path: TermId, default: Option<&TermId>) -> TermId {
    match b
        .outline
        .text(path)
        .map(|it| (it.is_empty(), it.parse::<KeyPath>()))
    {
        Some((true, _)) => {}
        Some((_, Ok(keys))) => {
            for key in keys.segments() {
                let key = b.known(key.to_value());
                value = b.add(Op::Index(value, key));
            }
        }
        _ => value = b.add(Op::Pure("get".into(), vec![value, path])),
    }
    default.map_or(value, |&default| or_else(b, value, |_| default))
}

/// Runs a lambda, with each parameter's value from `argument`.
pub(super) fn run(
    b: &mut Builder,
    lambda: &Lambda,
    argument: impl Fn(usize) -> Option<TermId>,
) -> TermId {
    b.lambda(|b| {
        for (position, parameter) in lambda.parameters.iter().enumerate() {
            let given = match parameter.captures_rest {
                true => Some(b.add(Op::Array(
                    (position..REST_ARGUMENTS).filter_map(&argument).collect(),
                ))),
                false => argument(position),
            };
            let value = match (given, &parameter.default) {
                // The length of a `*$list` decides whether the argument is there.
                (Some(given), Some(default)) => {
                    let length = b.add(Op::Pure("size".into(), vec![given]));
                    b.either(length, |_| given, |b| expressions::lower(b, default))
                }
                (None, Some(default)) => expressions::lower(b, default),
                (given, None) => b.add(Op::Either(Vec::from_iter(given))),
            };
            b.bind(&parameter.name, value);
        }
        block(b, &lambda.body)
    })
}

fn with_lambda(b: &mut Builder, name: &str, given: &[TermId], lambda: &Lambda) -> Option<TermId> {
    let on_arguments = |b: &mut Builder| run(b, lambda, |at| given.get(at).copied());
    Some(match (name, given) {
        ("with", _) => on_arguments(b),
        ("lest", &[value]) => or_else(b, value, on_arguments),
        ("then", &[value]) => {
            let missing = b.add(Op::Missing(value));
            b.either(missing, Builder::undef, on_arguments)
        }
        ("each" | "map" | "filter" | "any" | "all" | "reverse_each", &[collection]) => {
            let (any, mut result) = (b.add(Op::HasAny(collection)), collection);
            b.outline.loops.insert(any);
            b.only_if(any, |b| {
                let roles = match &lambda.parameters[..] {
                    [_] => vec![Some(LoopVariable::Only)],
                    [_, _] => vec![Some(LoopVariable::Key), Some(LoopVariable::Value)],
                    _ => vec![None],
                };
                let variables = Vec::from_iter(roles.into_iter().map(|role| {
                    let element = b.add(Op::Element(collection));
                    b.outline
                        .loop_variables
                        .extend(role.map(|it| (element, it)));
                    element
                }));
                let body = b.outline.bodies.len();
                result = run(b, lambda, |at| {
                    variables.get(at).or(variables.last()).copied()
                });
                if let "any" | "all" = name {
                    b.outline.bodies[body].stops.push(result);
                }
                result
            });
            match name {
                "each" => collection,
                _ => b.add(Op::Pure(name.into(), vec![collection, result])),
            }
        }
        _ if functions::is_pure(name) || name == "assert_type" => {
            let result = repeated(b, given, lambda);
            b.add(Op::Pure(name.into(), [given, &[result]].concat()))
        }
        _ => return None,
    })
}

/// A lambda that runs any number of times, on the arguments and on its own earlier results.
fn repeated(b: &mut Builder, given: &[TermId], lambda: &Lambda) -> TermId {
    let input = b.add(Op::Pure("reduce".into(), Vec::new()));
    let (first_body, mut result) = (BodyId(b.outline.bodies.len()), input);
    b.only_if(input, |b| {
        result = run(b, lambda, |_| Some(input));
        result
    });
    let is_local = |name: &str| {
        let last = b.outline.binders.get(name).and_then(|all| all.last());
        last.is_some_and(|body| *body >= first_body)
    };
    let comes_from_outside = |id: &TermId| match &b.outline[*id].op {
        Op::Read(name, is_top) => *is_top || !is_local(name),
        Op::Opaque(..) | Op::Lookup(_) | Op::Call(_) | Op::Capture(..) => true,
        _ => false,
    };
    let outside = (input.0..result.0).map(TermId).filter(comes_from_outside);
    let inputs = given.iter().copied().chain(outside).collect();
    b.outline.terms[input.0].op = Op::Pure("reduce".into(), inputs);
    result
}

fn other(b: &mut Builder, name: &str, mut given: Vec<TermId>, lambda: Option<&Lambda>) -> TermId {
    if let Some(lambda) = lambda {
        let chosen = b.add(Op::Opaque(format!("the function {name}()"), given.clone()));
        given.push(repeated(b, &[chosen], lambda));
    }
    let name = b.known(canonical(name));
    let mut call = b.call_of(Kind::Function, name);
    call.positional = given;
    let result = b.declare(call);
    // It may declare resources with what it is given.
    b.sink(result);
    result
}
