//! How the tracer follows function calls. A function that it does not know is opaque.

use super::Request;
use super::classes::{INCLUDE_FUNCTIONS, LookupCall};
use super::manifests::canonical;
use super::operation::{Kind, Operation};
use super::pattern::Pattern;
use super::scope::Home;
use super::term::{Lookup, Term, TermId};
use super::tracer::Tracer;
use crate::base::limits;
use crate::base::source::Span;
use crate::base::value::Value;
use crate::puppet::{Call, Expr, ExprKind, Lambda, Parameter};
use crate::yaml::KeyPath;

/// Functions of Puppet and stdlib whose result depends on their arguments alone.
const PURE_FUNCTIONS: &str = "abs all any any2array basename bool2str camelcase ceiling chomp \
    chop compare concat convert_to count deep_merge delete delete_at delete_undef_values \
    difference dirname each filter flatten floor grep group_by index intersection is_a keys \
    lstrip map match max md5 merge min new partition prefix range reduce regsubst reject \
    reverse reverse_each round rstrip sha1 sha256 slice sort split sprintf str2bool suffix type \
    union unique unwrap values values_at versioncmp";

impl Tracer<'_> {
    pub(super) fn call(&mut self, call: &Call, span: Span) -> TermId {
        let name = call.name().unwrap_or_default();
        let name = name.strip_prefix("stdlib::").unwrap_or(name);
        if let Some(lookup) = LookupCall::read(call) {
            let value = self.lookup(&lookup, call.lambda.as_ref(), span);
            if name == "hiera_include" {
                self.declare(value, span);
            }
            return value;
        }
        if let Some(result) = self.call_with_pattern(name, call) {
            return result;
        }
        let arguments = self.trace_all(&call.arguments);
        if INCLUDE_FUNCTIONS.contains(&name) {
            for &names in &arguments {
                self.declare(names, span);
            }
            return TermId::UNDEF;
        }
        let known = match &call.lambda {
            Some(lambda) => self.call_with_lambda(name, &arguments, lambda),
            None => self.call_builtin(name, &arguments),
        };
        known
            .or_else(|| self.call_own(name, &arguments))
            .unwrap_or_else(|| self.call_uncomputed(name, arguments, call.lambda.as_ref(), span))
    }

    fn lookup(&mut self, call: &LookupCall, lambda: Option<&Lambda>, span: Span) -> TermId {
        let key = self.trace(call.key);
        let default = match (call.default, lambda) {
            (Some(default), _) => self.trace(default),
            (None, Some(lambda)) => self.perhaps_run(lambda, vec![key]),
            (None, None) => TermId::NEVER,
        };
        let (scope, visible) = self.consult(Request::Key(key), span);
        let lookup = Lookup {
            key,
            merge: call.merge.map(str::to_owned),
            default,
            scope,
        };
        self.terms.add_above(Term::Lookup(lookup), &visible)
    }

    /// The functions that take a regular expression or a type, which are not values here.
    fn call_with_pattern(&mut self, name: &str, call: &Call) -> Option<TermId> {
        let (subject, operation) = match (name, call.arguments.as_slice()) {
            ("assert_type", [expected, subject]) => {
                let value = self.trace(subject);
                let fits = self.matches(value, expected);
                let misfits = self.terms.not(fits);
                let otherwise = self.only_if(misfits, |tracer| match &call.lambda {
                    Some(lambda) => tracer.run(lambda, &[]),
                    None => tracer.fail(),
                });
                return Some(self.terms.either(fits, value, otherwise));
            }
            ("validate_re", [subject, pattern, ..]) => {
                let value = self.trace(subject);
                let fits = self.matches(value, pattern);
                let misfits = self.terms.not(fits);
                self.fail_if(misfits);
                return Some(TermId::UNDEF);
            }
            ("split", [subject, pattern]) => (subject, Operation::Split(literal_pattern(pattern)?)),
            ("match", [subject, pattern]) => {
                (subject, Operation::Groups(literal_pattern(pattern)?))
            }
            ("regsubst", [subject, pattern, replacement, flags @ ..]) => {
                (subject, substitution(pattern, replacement, flags.first())?)
            }
            _ => return None,
        };
        let subject = self.trace(subject);
        Some(self.terms.apply(operation, vec![subject]))
    }

    fn call_builtin(&mut self, name: &str, arguments: &[TermId]) -> Option<TermId> {
        let text = |id: TermId| self.terms.text(id).map(str::to_owned);
        let operation = match (name, arguments) {
            ("fail", _) => return Some(self.fail()),
            ("pick" | "pick_default", _) => return Some(self.pick(arguments, name == "pick")),
            ("defined", &[what]) => return Some(self.is_defined(text(what)?.strip_prefix('$')?)),
            ("fact", &[path]) => {
                let path = text(path)?;
                let facts = self.read("facts");
                return self.get(facts, &path, &[]);
            }
            ("getvar", [path, default @ ..]) => {
                let path = text(*path)?;
                let (variable, path) = path.split_once('.').unwrap_or((&path, ""));
                let base = self.read(variable);
                return self.get(base, path, default);
            }
            ("get", [base, path, default @ ..]) => return self.get(*base, &text(*path)?, default),
            ("dig", [base, keys @ ..]) => {
                return Some(
                    keys.iter()
                        .fold(*base, |base, &key| self.terms.index(base, key)),
                );
            }
            ("has_key" | "member", &[collection, item]) => {
                return Some(self.terms.apply(Operation::In, vec![item, collection]));
            }
            ("fqdn_rand" | "fqdn_rotate", _) => {
                let fqdn = self
                    .terms
                    .add(Term::Fact(vec!["networking".into(), "fqdn".into()]));
                let inputs = [arguments, &[fqdn]].concat();
                return Some(self.terms.apply(Operation::Uncomputed, inputs));
            }
            ("String", [_]) => Operation::Concat,
            ("Integer", [_]) => Operation::ToInteger,
            ("downcase", _) => Operation::Downcase,
            ("upcase", _) => Operation::Upcase,
            ("capitalize", _) => Operation::Capitalize,
            ("strip", _) => Operation::Strip,
            ("join", _) => Operation::Join,
            ("empty", _) => Operation::IsEmpty,
            ("length" | "size", _) => Operation::Length,
            ("start_with", _) => Operation::StartsWith,
            ("end_with", _) => Operation::EndsWith,
            _ => return None,
        };
        Some(self.terms.apply(operation, arguments.to_vec()))
    }

    /// The first argument that is neither undef nor empty text.
    fn pick(&mut self, arguments: &[TermId], fails_on_none: bool) -> TermId {
        let blanks = Value::List(vec![Value::Null, "".into()]);
        let blanks = self.terms.literal(blanks);
        let last = arguments.last().copied().unwrap_or(TermId::UNDEF);
        let mut picked = if fails_on_none { TermId::NEVER } else { last };
        let mut all_blank = Vec::new();
        for &argument in arguments.iter().rev() {
            let is_blank = self.terms.apply(Operation::In, vec![argument, blanks]);
            picked = self.terms.either(is_blank, picked, argument);
            all_blank.push(is_blank);
        }
        if fails_on_none {
            let none = self.terms.all_of(all_blank);
            self.fail_if(none);
        }
        picked
    }

    /// Follows a dotted path into a value.
    fn get(&mut self, mut value: TermId, path: &str, default: &[TermId]) -> Option<TermId> {
        if !path.is_empty() {
            for segment in path.parse::<KeyPath>().ok()?.segments() {
                let key = self.terms.literal(segment.to_value());
                value = self.terms.index(value, key);
            }
        }
        Some(match default.first() {
            Some(&default) => {
                let is_missing = self.terms.apply(Operation::IsA(Kind::Undef), vec![value]);
                self.terms.either(is_missing, default, value)
            }
            None => value,
        })
    }

    fn call_with_lambda(
        &mut self,
        name: &str,
        arguments: &[TermId],
        lambda: &Lambda,
    ) -> Option<TermId> {
        match (name, arguments) {
            ("with", _) => Some(self.run(lambda, arguments)),
            ("then" | "lest", &[value]) => {
                let is_undef = self.terms.apply(Operation::IsA(Kind::Undef), vec![value]);
                let runs = self.negate_if(name == "then", is_undef);
                let result = self.only_if(runs, |tracer| tracer.run(lambda, arguments));
                Some(self.terms.either(runs, result, value))
            }
            _ => None,
        }
    }

    /// A function written in Puppet in the repository, unless it returns early.
    fn call_own(&mut self, name: &str, arguments: &[TermId]) -> Option<TermId> {
        let function = self.manifests.functions.get(&canonical(name))?;
        let (parameters, body) = (&function.item.parameters, &function.item.body);
        if leaves_early(body) || arguments.len() > parameters.len() {
            return None;
        }
        self.enter(|tracer| {
            tracer.context.file = function.file;
            tracer.context.homes = vec![Home::Top];
            tracer.run_body(parameters, body, arguments)
        })
    }

    fn call_uncomputed(
        &mut self,
        name: &str,
        mut inputs: Vec<TermId>,
        lambda: Option<&Lambda>,
        span: Span,
    ) -> TermId {
        if let Some(lambda) = lambda {
            let result = self.perhaps_run(lambda, inputs.clone());
            inputs.push(result);
        }
        let makes_a_value = name.starts_with(char::is_uppercase) && name != "Deferred";
        if makes_a_value || PURE_FUNCTIONS.split_whitespace().any(|pure| pure == name) {
            return self.terms.apply(Operation::Uncomputed, inputs);
        }
        let place = self.manifests.describe(self.place(span));
        (self.terms).opaque(format!("the function {name}() at {place}"), inputs)
    }

    /// A lambda that runs any number of times, on values made from `inputs`.
    fn perhaps_run(&mut self, lambda: &Lambda, inputs: Vec<TermId>) -> TermId {
        let element = match (inputs.as_slice(), lambda.parameters.len()) {
            // The node chooses every element of a fact, so the first can stand for them all.
            (&[list], 1) if matches!(self.terms[list], Term::Fact(_)) => {
                let first = self.terms.literal(Value::Integer(0));
                self.terms.index(list, first)
            }
            _ => self.terms.apply(Operation::Uncomputed, inputs),
        };
        let arguments = vec![element; lambda.parameters.len()];
        self.only_if(element, |tracer| tracer.run(lambda, &arguments))
    }

    fn run(&mut self, lambda: &Lambda, arguments: &[TermId]) -> TermId {
        let outer = self.context.clone();
        let result = self.run_body(&lambda.parameters, &lambda.body, arguments);
        self.context = outer;
        if leaves_early(&lambda.body) {
            return self
                .terms
                .opaque("a lambda that leaves early".into(), vec![result]);
        }
        result
    }

    fn run_body(
        &mut self,
        parameters: &[Parameter],
        body: &[Expr],
        arguments: &[TermId],
    ) -> TermId {
        self.local_homes += 1;
        self.context.homes.push(Home::Local(self.local_homes));
        for (position, parameter) in parameters.iter().enumerate() {
            let value = match (arguments.get(position), &parameter.default) {
                (Some(&argument), _) => argument,
                (None, Some(default)) => self.trace(default),
                (None, None) => TermId::UNDEF,
            };
            self.bind(&parameter.name, value, parameter.span);
        }
        self.block(body)
    }

    /// Traces code from elsewhere, unless calls have gone too deep or on for too long.
    pub(super) fn enter(&mut self, code: impl FnOnce(&mut Self) -> TermId) -> Option<TermId> {
        if self.depth > limits::MANIFEST_NESTING || self.steps > limits::TRACED_EXPRESSIONS {
            return None;
        }
        let outer = self.context.clone();
        self.steps += 1;
        self.depth += 1;
        let result = code(self);
        self.depth -= 1;
        self.context = outer;
        Some(result)
    }
}

/// Whether `return`, `next` or `break` can skip the rest of some code.
pub(super) fn leaves_early(body: &[Expr]) -> bool {
    let mut found = false;
    for statement in body {
        statement.walk(&mut |expr| {
            found |= matches!(expr.as_text(), Some("return" | "next" | "break"))
                && matches!(expr.kind, ExprKind::Name(_));
        });
    }
    found
}

fn literal_pattern(expr: &Expr) -> Option<Pattern> {
    match &expr.kind {
        ExprKind::Regex(source) | ExprKind::String(source) => Some(Pattern::new(source)),
        _ => None,
    }
}

fn substitution(pattern: &Expr, replacement: &Expr, flags: Option<&Expr>) -> Option<Operation> {
    let flags = flags.map_or(Some(""), Expr::as_text)?;
    let mut pattern = literal_pattern(pattern)?;
    for (flag, mode) in [('I', 'i'), ('M', 'm'), ('E', 'x')] {
        if flags.contains(flag) {
            pattern = Pattern::new(&format!("(?{mode}){}", pattern.source()));
        }
    }
    Some(Operation::Substitute {
        pattern,
        replacement: replacement.as_text()?.to_owned(),
        everywhere: flags.contains('G'),
    })
}
