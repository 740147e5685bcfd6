//! What some Ruby can reach, beside the values that it is given.
//!
//! `@a.upcase if scope['b']` mentions the variables `a` and `b`. Ruby gets at Puppet or a file only
//! through a method of `self`, a constant, a global or reflection. So any of those that is not
//! listed here as harmless may do anything.

use std::collections::HashSet;

use super::lexer::Token::{self, *};
use crate::access::outline::ErbRead;
use crate::compile::builtin::is_listed;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Mention<'c> {
    /// With the keys that follow it, as in `@a['b']`.
    Variable(&'c str, Vec<&'c str>),
    /// The same, read by a template in a way that a fact can overwrite.
    Overwritable(ErbRead, &'c str, Vec<&'c str>),
    Call(Call<'c>),
    /// What facts may have shaped, such as the list of classes.
    Facts,
    AnyVariable,
    /// A read of a file, with its path if that is written out.
    File(Option<&'c str>),
    /// A read of `ENV`.
    Environment,
    Raise,
    Anything,
}

/// A call of a Puppet function.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Call<'c> {
    pub(super) function: &'c str,
    /// The first argument, if it is written out.
    pub(super) first: Option<&'c str>,
    /// How many arguments it has at most.
    pub(super) most: usize,
}

const KEYWORDS: &str = "__method__ and begin break case def do else elsif end ensure false for if \
    in module next nil not or redo rescue retry return then true unless until when while yield";

/// Methods of `self` that reach nothing: Kernel's, the log's, and those that define a function.
const HARMLESS_WORDS: &str = "argument_mismatch block_given? block_param debug dispatch format \
    info lambda local_types loop newfunction notice optional_block_param optional_param \
    optional_repeated_param p param print private proc puts rand repeated_param required_block_param \
    required_param required_repeated_param return_type sleep sprintf srand type warn warning _";

/// They tell what else the node has.
const PEEKS: &str = "all_tags classes defined? has_variable? tags";

/// Methods that reach Puppet. In a function, a local variable of the name does not excuse them.
const POWERFUL_WORDS: &str = "catalog closure_scope compiler environment loader lookupvar scope \
    self to_hash";

/// They reach beyond the value that they are called on.
const REFLECTION: &str = "__send__ ancestors binding class_eval class_exec const_get constants \
    define_method define_singleton_method enum_for eval extend instance_eval instance_exec \
    instance_method instance_variable_get instance_variable_set instance_variables method \
    module_eval public_method public_send send singleton_class singleton_method to_enum \
    to_proc unsafe_load";

const HARMLESS_CONSTANTS: &str = "ArgumentError Array Base64 BigDecimal Bignum CGI Comparable Date \
    DateTime Digest Encoding Enumerable Errno Exception FalseClass Fixnum Float Hash IPAddr \
    IndexError Integer JSON KeyError LoadError Math NameError NilClass NoMethodError Numeric \
    OpenSSL OpenStruct Psych RUBY_VERSION Random Range Rational Regexp Resolv RuntimeError \
    SecureRandom Set Shellwords SocketError StandardError String StringIO Struct Symbol Time \
    Timeout TrueClass TypeError URI YAML Zlib";

/// What may follow `Puppet`.
const HARMLESS_IN_PUPPET: &str = "::DevError ::Error ::Functions::InternalFunction \
    ::Functions.create_function ::ParseError ::Parser::Functions.function \
    ::Parser::Functions.newfunction ::Pops::Types::PSensitiveType ::Util::Package.versioncmp \
    ::Pops::Types::PSensitiveType::Sensitive ::Pops::Types::PSensitiveType::Sensitive.new \
    ::Error.new ::ParseError.new ::Parser::Functions .debug .deprecation_warning .err .info .notice \
    .version .warn_once .warning";

/// The methods of `File` that read no file's content.
const PATH_METHODS: &str = "basename directory? dirname exist? exists? expand_path extname file? \
    join split";

/// Methods that read a file, whatever they are called on.
const READS: &str = "binread cached_file_data foreach open readlines sysopen";

/// Libraries of Ruby's own, or the starts of their names.
const LIBRARIES: &str = "base64 cgi date digest ipaddr json openssl ostruct resolv securerandom set \
    shellwords socket stringio time timeout uri yaml zlib";

/// Methods of a scope that give a Puppet variable a value.
const SETTERS: &str = "ephemeral_from merge_facts new_ephemeral set_facts set_trusted setvar \
    with_local_scope with_parameter_scope";

/// Whether some code may set a Puppet variable, or end the Puppet loop that calls it.
pub(super) fn steers_its_caller(tokens: &[Token]) -> bool {
    tails(tokens).any(|it| match it {
        [Word(name) | Method(name) | Symbol(name), ..] if is_listed(SETTERS, name) => true,
        [
            Word("scope" | "closure_scope" | "self"),
            Mark("["),
            _,
            Mark("]"),
            Mark("=" | "||="),
            ..,
        ] => true,
        // An enumerator raises `StopIteration` at its end, and so does Puppet's `break`.
        [
            Constant("StopIteration") | Method("peek") | Word("function_break"),
            ..,
        ] => true,
        [Method("each" | "cycle" | "lazy"), Method("next"), ..] => true,
        [Word("call_function") | Method("call_function"), rest @ ..] => {
            argument(rest).is_some_and(|it| is_listed("break next return", it.0))
        }
        _ => false,
    })
}

/// What holds for a whole template or function.
pub(super) struct Context<'c> {
    /// Local variables, and the methods and constants that it defines.
    own: HashSet<&'c str>,
    /// The methods among those.
    methods: HashSet<&'c str>,
    /// In a template, `@name` is a Puppet variable.
    is_a_template: bool,
    /// Each method that is passed the scope calls it `scope`.
    names_its_scope: bool,
    /// It may turn text into a symbol, which can name a method.
    makes_symbols: bool,
}

impl<'c> Context<'c> {
    pub(super) fn of(tokens: &[Token<'c>], is_a_template: bool) -> Self {
        let (mut methods, mut with_scope) = (HashSet::new(), HashSet::new());
        let (mut dispatched, mut given_scope) = ("", HashSet::new());
        for tail in tails(tokens) {
            match tail {
                [Word("def"), Word(name), rest @ ..] => {
                    methods.insert(*name);
                    with_scope.extend(
                        rest.starts_with(&[Mark("("), Word("scope")])
                            .then_some(*name),
                    );
                }
                [Word("dispatch"), Symbol(name), ..]
                | [Word("dispatch"), Mark("("), Symbol(name), ..] => dispatched = name,
                [Word("dispatch"), ..] => dispatched = "",
                [Word("scope_param"), ..] => _ = given_scope.insert(dispatched),
                _ => {}
            }
        }
        Self {
            own: tails(tokens).flat_map(defined).collect(),
            methods,
            is_a_template,
            names_its_scope: given_scope == with_scope,
            makes_symbols: tails(tokens).any(|it| {
                matches!(
                    it,
                    [
                        Method("to_sym" | "intern" | "load") | Symbol("to_sym" | "intern"),
                        ..
                    ] | [Literal, Mark("("), ..]
                )
            }),
        }
    }

    /// All that some code mentions, and whether it is just one variable or call.
    pub(super) fn mentions(&self, tokens: &[Token<'c>]) -> (Vec<Mention<'c>>, bool) {
        let (mut all, mut rest, mut is_plain) = (Vec::new(), tokens, false);
        while !rest.is_empty() {
            let is_first = rest.len() == tokens.len();
            let found;
            (found, rest) = self.first(rest);
            let is_closing = |it: &Token| matches!(it, Mark(")" | "]" | ";"));
            is_plain |= is_first
                && matches!(
                    found,
                    Some(Mention::Variable(..) | Mention::Overwritable(..) | Mention::Call(_))
                )
                && rest.iter().all(is_closing);
            all.extend(found);
        }
        (all, is_plain)
    }

    /// What the first tokens mention, and the tokens after them.
    fn first<'t>(&self, tokens: &'t [Token<'c>]) -> Found<'t, 'c> {
        let rest = tokens.get(1..).unwrap_or_default();
        let found = match tokens {
            [Word("def"), _, Mark("("), Word("scope"), rest @ ..] if self.names_its_scope => {
                return (None, rest);
            }
            [Word("scope"), Mark("["), Text(name), Mark("]"), rest @ ..] if self.is_a_template => {
                let (keys, rest) = keys(rest);
                return (
                    Some(Mention::Overwritable(ErbRead::Scope, name, keys)),
                    rest,
                );
            }
            // A function may dispatch to a method that it inherits, such as `call_function`.
            [Word("dispatch"), Symbol(name), ..]
            | [Word("dispatch"), Mark("("), Symbol(name), ..]
                if !self.methods.contains(name) =>
            {
                Some(Mention::Anything)
            }
            [Word("scope" | "closure_scope" | "self"), rest @ ..] => return of_scope(rest),
            [Word(name), ..] if is_of_the_scope(name) => return scope_method(name, rest, false),
            [Word(name), ..] => self.word(name, rest),
            [Variable(name), ..] if self.is_a_template && !name.starts_with("__") => {
                let (keys, rest) = keys(rest);
                return (
                    Some(Mention::Overwritable(ErbRead::Instance, name, keys)),
                    rest,
                );
            }
            // In a function, it can keep a value from one call to the next.
            [Variable(_), ..] => Some(Mention::Anything),
            [Constant(name), ..] => return self.constant(name, rest),
            [Method("class"), Method("name" | "to_s"), ..] => None,
            [Method("class"), Method(_) | Mark("::"), ..] | [Shell, ..] => Some(Mention::Anything),
            [Method(name) | Symbol(name), ..] if is_listed(REFLECTION, name) => {
                Some(Mention::Anything)
            }
            // In `a ? b :scope` and `{scope:}` it is no symbol.
            [Symbol("scope" | "closure_scope" | "self"), ..] => Some(Mention::Anything),
            [Method(name), ..] if name.ends_with("_file") || is_listed(READS, name) => {
                Some(file(rest))
            }
            [Method("inject" | "reduce"), ..] if may_name_a_method(rest) => Some(Mention::Anything),
            // `map(&name)` calls the method of that name.
            [Mark("(" | ","), Mark("&"), passed, ..]
                if !matches!(passed, Symbol(_))
                    && (self.makes_symbols || !matches!(passed, Word(_))) =>
            {
                Some(Mention::Anything)
            }
            [Method("call_function" | "lookupvar"), ..] => Some(Mention::Anything),
            // `$1` and the like hold the last match.
            [Global(name), ..] if name.starts_with(|it: char| it.is_alphabetic() || it == '_') => {
                Some(Mention::Anything)
            }
            _ => None,
        };
        (found, rest)
    }

    fn word(&self, name: &str, rest: &[Token<'c>]) -> Option<Mention<'c>> {
        let is_a_library = |path: &str| path.split('/').take(1).any(|it| is_listed(LIBRARIES, it));
        // Even beside a local variable `open`, `open(path)` calls a method.
        let is_a_call = match rest.first() {
            Some(Word(next)) => !is_listed(KEYWORDS, next),
            next => matches!(
                next,
                Some(Mark("(") | Text(_) | Literal | Variable(_) | Constant(_))
            ),
        };
        let own = if is_a_call { &self.methods } else { &self.own };
        match name {
            "open" if !own.contains(name) => Some(file(rest)),
            "raise" | "fail" => Some(Mention::Raise),
            "require" if argument(rest).is_some_and(|(it, _)| is_a_library(it)) => None,
            "scope_param" if self.names_its_scope => None,
            _ if is_listed(PEEKS, name) => Some(Mention::Facts),
            _ if is_listed(KEYWORDS, name) || is_listed(HARMLESS_WORDS, name) => None,
            _ if is_listed(POWERFUL_WORDS, name) && !self.is_a_template => Some(Mention::Anything),
            _ if own.contains(name) && !matches!(name, "binding" | "_erbout") => None,
            _ => Some(Mention::Anything),
        }
    }

    fn constant<'t>(&self, name: &str, mut rest: &'t [Token<'c>]) -> Found<'t, 'c> {
        let mut path = String::new();
        while let [Mark("::"), Constant(inner), after @ ..] = rest {
            path.extend(["::", inner]);
            rest = after;
        }
        let found = match (name, rest) {
            ("Puppet", [Method(method), ..]) => {
                (!is_listed(HARMLESS_IN_PUPPET, &format!("{path}.{method}")))
                    .then_some(Mention::Anything)
            }
            ("Puppet", _) if is_listed(HARMLESS_IN_PUPPET, &path) => None,
            ("File", [Method(method), ..]) if is_listed(PATH_METHODS, method) => None,
            ("File" | "IO", [Method(method), after @ ..])
                if is_listed(READS, method) || is_listed("new read", method) =>
            {
                return (Some(file(after)), after);
            }
            // It inherits `read` from `IO`, and the other readers, which are in `READS`.
            ("Socket", [Method(method), ..]) if *method != "read" => None,
            ("File" | "Socket", _) if !path.is_empty() => None,
            ("ENV", _) => Some(Mention::Environment),
            ("File" | "IO" | "Pathname" | "Socket", _) => Some(Mention::File(None)),
            ("Facter", _) => Some(Mention::Facts),
            _ if is_listed(HARMLESS_CONSTANTS, name) && !path.contains("Store") => None,
            _ if self.own.contains(name) && path.is_empty() => None,
            _ => Some(Mention::Anything),
        };
        (found, rest)
    }
}

type Found<'t, 'c> = (Option<Mention<'c>>, &'t [Token<'c>]);

fn tails<'t, 'c>(tokens: &'t [Token<'c>]) -> impl Iterator<Item = &'t [Token<'c>]> {
    (0..tokens.len()).filter_map(|start| tokens.get(start..))
}

/// The names that the first tokens give a meaning: by `=`, `def`, `for`, `rescue` or as parameters.
fn defined<'c>(tokens: &[Token<'c>]) -> Vec<&'c str> {
    /// No list of names is longer.
    const LONGEST: usize = 64;
    let names = |list: &[Token<'c>], end: &[Token]| {
        let list = &list[..list.len().min(LONGEST)];
        let length = list.iter().position(|it| end.contains(it));
        let pairs = tails(&list[..length.unwrap_or_default()]).zip(
            // A default value is code, and no name.
            std::iter::once(&Mark(",")).chain(list),
        );
        Vec::from_iter(pairs.filter_map(|(it, before)| match (before, it) {
            (Mark("," | "(" | "*" | "&"), [Word(name) | Symbol(name), ..]) => Some(*name),
            _ => None,
        }))
    };
    match tokens {
        [Word(name) | Constant(name), Mark("=" | "||="), ..]
        | [Mark("=>"), Word(name), Mark(";"), ..] => vec![name],
        [Word(name), Mark(","), rest @ ..] => {
            let is_a_target = |it: &&Token| matches!(it, Word(_) | Mark("," | "*"));
            let next = rest.iter().take(LONGEST).find(|it| !is_a_target(it));
            Vec::from_iter((next == Some(&Mark("="))).then_some(*name))
        }
        [Word("def"), Word(name), rest @ ..] => {
            [vec![*name], names(rest, &[Mark(";"), Mark(")")])].concat()
        }
        [Word("do") | Mark("{"), Mark("|"), rest @ ..] => names(rest, &[Mark("|")]),
        [Mark("->"), rest @ ..] => names(rest, &[Mark("{"), Word("do")]),
        [Word("for"), rest @ ..] => names(rest, &[Word("in")]),
        _ => Vec::new(),
    }
}

/// A function of the old kind is a method of the scope, so it calls these with no receiver.
fn is_of_the_scope(name: &str) -> bool {
    is_listed("bound? call_function exist? include? lookupvar", name)
        || name.starts_with("function_")
}

/// `rest` follows the word `scope`.
fn of_scope<'t, 'c>(rest: &'t [Token<'c>]) -> Found<'t, 'c> {
    match rest {
        [Mark("["), Text(name), Mark("]"), rest @ ..] => variable(name, rest),
        [Mark("[") | Method("to_hash"), ..] => (Some(Mention::AnyVariable), rest),
        [Method(name), rest @ ..] if is_of_the_scope(name) => scope_method(name, rest, true),
        _ => (Some(Mention::Anything), rest),
    }
}

fn scope_method<'t, 'c>(
    name: &'c str,
    rest: &'t [Token<'c>],
    takes_one_list: bool,
) -> Found<'t, 'c> {
    match (name, argument(rest)) {
        ("lookupvar", Some((name, [Mark(")"), rest @ ..]))) => variable(name, rest),
        ("lookupvar", Some((name, rest))) => (Some(Mention::Variable(name, Vec::new())), rest),
        ("lookupvar", None) => (Some(Mention::AnyVariable), rest),
        ("call_function", Some((function, [Mark(","), rest @ ..]))) => {
            call(function, rest, takes_one_list)
        }
        ("call_function", Some((function, rest))) => call(function, rest, takes_one_list),
        ("call_function", None) => (Some(Mention::Anything), rest),
        _ => match name.strip_prefix("function_") {
            Some(function) => call(
                function,
                rest.strip_prefix(&[Mark("(")]).unwrap_or(rest),
                true,
            ),
            None => (Some(Mention::Facts), rest),
        },
    }
}

fn variable<'t, 'c>(name: &'c str, rest: &'t [Token<'c>]) -> Found<'t, 'c> {
    let (keys, rest) = keys(rest);
    (Some(Mention::Variable(name, keys)), rest)
}

/// The keys in `['a']['b']`, and the tokens after them.
fn keys<'t, 'c>(mut rest: &'t [Token<'c>]) -> (Vec<&'c str>, &'t [Token<'c>]) {
    let mut keys = Vec::new();
    while let [Mark("["), Text(key), Mark("]"), after @ ..] = rest {
        keys.push(*key);
        rest = after;
    }
    (keys, rest)
}

/// The scope's methods take a function's arguments as one list.
fn call<'t, 'c>(function: &'c str, rest: &'t [Token<'c>], takes_one_list: bool) -> Found<'t, 'c> {
    let arguments = match rest {
        [Mark("["), arguments @ ..] if takes_one_list => arguments,
        _ => rest,
    };
    // `['a'] + more` is a longer list.
    let is_the_end = |rest: &[Token]| {
        matches!(
            rest,
            [] | [Mark(")"), ..] | [Mark("]")] | [Mark("]"), Mark(")"), ..]
        )
    };
    let (first, most, rest) = match arguments {
        [Text(first), rest @ ..] if is_the_end(rest) => (Some(*first), 1, rest),
        [Text(first), rest @ ..] if rest.first() == Some(&Mark(",")) => {
            let has_two = matches!(rest, [_, second, after @ ..] if !matches!(second, Mark(_)) && is_the_end(after));
            (Some(*first), if has_two { 2 } else { usize::MAX }, rest)
        }
        _ => (None, usize::MAX, rest),
    };
    let call = Call {
        function,
        first,
        most,
    };
    (Some(Mention::Call(call)), rest)
}

/// Whether the arguments of `inject` may end in a method's name that is computed.
fn may_name_a_method(after: &[Token]) -> bool {
    /// No list of arguments that is worth reading is longer.
    const LONGEST: usize = 64;
    let (mut depth, mut has_two) = (0_usize, false);
    for (at, token) in after.iter().enumerate().take(LONGEST) {
        match token {
            Mark("{") | Word("do") if at == 0 => return false,
            Symbol(_) if at == 0 => return after.get(1) == Some(&Mark(",")),
            _ if at == 0 && *token != Mark("(") => break,
            Mark("(" | "[" | "{") => depth += 1,
            Mark("," | "*") if depth == 1 => has_two = true,
            Mark(")") if depth == 1 => {
                let is_written_out = matches!(after[..at], [.., Mark("(" | "," | "&"), Symbol(_)]);
                let has_a_block = matches!(after.get(at + 1), Some(Mark("{") | Word("do")));
                return !is_written_out && (has_two || !has_a_block);
            }
            Mark(")" | "]" | "}") => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    true
}

fn file<'c>(rest: &[Token<'c>]) -> Mention<'c> {
    Mention::File(argument(rest).map(|(path, _)| path))
}

/// A method's first argument if it is written out, and what follows that.
fn argument<'t, 'c>(tokens: &'t [Token<'c>]) -> Option<(&'c str, &'t [Token<'c>])> {
    match tokens.strip_prefix(&[Mark("(")]).unwrap_or(tokens) {
        [Text(text) | Symbol(text), rest @ ..] if ends_an_argument(rest) => Some((text, rest)),
        _ => None,
    }
}

fn ends_an_argument(rest: &[Token]) -> bool {
    matches!(rest, [] | [Mark("," | ")" | "]" | ";"), ..])
}

#[cfg(test)]
mod tests {
    use super::super::lexer::tokens;
    use super::*;

    fn may_do_anything(code: &str) -> bool {
        let tokens = tokens(code).unwrap();
        let (all, _) = Context::of(&tokens, true).mentions(&tokens);
        all.contains(&Mention::Anything)
    }

    #[test]
    fn code_that_only_shapes_values_reaches_nothing() {
        for code in [
            "@a.sort.each_with_index do |(k, v), i| out = \"#{k} eval #{v}#{i}\"; out end",
            "@a.inject({}) { |h, k| h }; @a.reduce(:+); @a.reduce(0, :+); @a.map(&:size)",
            "@a.inject(Hash.new(0)) { |h, k| h }; @a.reduce({}, :merge); @a.inject :+",
            "q = ->(a) { a }; @a.map(&q)",
            "require 'digest/md5'; a, b = Digest::MD5.hexdigest(scope['x']), $1; a + b",
            "def f(x, y = 1) raise Puppet::Error, File.basename(x) if y end; f(@a)",
        ] {
            assert!(!may_do_anything(code), "{code}");
        }
    }

    #[test]
    fn any_other_way_out_may_do_anything() {
        for code in [
            "helper(@a)",
            "s = scope",
            "Puppet.lookup(:global_scope)",
            "Helpers::Site.get",
            "@__scope__",
            "@a.map(&:instance_eval)",
            "@a.inject(@b, @c) { 1 }",
            "q = @b.to_sym; @a.map(&q)",
            "`cat #{@a}`",
            "require 'site/helper'",
            "$registry",
        ] {
            assert!(may_do_anything(code), "{code}");
        }
    }
}
