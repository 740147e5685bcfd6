//! Turns an ERB template or a Ruby function into terms. It is never run.
//!
//! `a=<%= @a %><% if @b %>...<% end %>` puts `$a` in its text whatever the facts are, and the rest
//! is computed from `$b`. Code that can't be read may read any variable and make any lookup.

mod erb;
mod lexer;
mod mentions;

use self::erb::Piece;
use self::lexer::Token;
use self::mentions::{Call, Context, Mention};
use super::builder::Builder;
use super::expressions::read;
use super::{Kind, Lookup, Op, TermId, functions, lookups};
use crate::compile::canonical;

pub(super) fn template(b: &mut Builder, text: &str) -> TermId {
    let pieces = erb::pieces(text);
    let code = pieces.iter().filter_map(|piece| match piece {
        Piece::Tag(tag) => tag.tokens.as_deref(),
        Piece::Text(_) => None,
    });
    let code = Vec::from_iter(code).join(&Token::Mark(";"));
    let mut ruby = Ruby::new(b, &code, true);
    let (mut shown, mut has_logic) = (Vec::new(), false);
    for piece in &pieces {
        match piece {
            Piece::Text("") => {}
            Piece::Text(text) => shown.push(b.known(*text)),
            Piece::Tag(tag) => match ruby.named(b, tag.tokens.as_deref()) {
                (named, true) if tag.is_always_shown => shown.extend(named),
                (named, _) => {
                    has_logic = true;
                    ruby.computed.extend(named);
                }
            },
        }
    }
    let computed = ruby.finish(b);
    if !has_logic {
        return b.add(Op::Join(shown));
    }
    let computed = b.add(Op::Pure("erb".into(), computed));
    shown.push(b.add(Op::Opaque("Ruby in a template".into(), vec![computed])));
    b.add(Op::Pure("epp".into(), shown))
}

pub(super) fn function(b: &mut Builder, name: &str, text: &str) -> TermId {
    let tokens = lexer::tokens(text);
    let mut ruby = Ruby::new(b, tokens.as_deref().unwrap_or_default(), false);
    ruby.computed.push(b.add(Op::Argument("*".into(), 0)));
    let (named, _) = ruby.named(b, tokens.as_deref());
    ruby.computed.extend(named);
    let computed = ruby.finish(b);
    b.add(Op::Opaque(format!("the function {name}()"), computed))
}

/// One template or function.
struct Ruby<'c> {
    context: Context<'c>,
    /// All that its logic works on.
    computed: Vec<TermId>,
    /// Stands for whatever it passes to a function that it calls.
    passed: TermId,
    /// The calls that it makes, whose results can't be among their own arguments.
    results: Vec<TermId>,
    raises: bool,
}

impl<'c> Ruby<'c> {
    fn new(b: &mut Builder, code: &[Token<'c>], is_a_template: bool) -> Self {
        b.outline.unwraps |= code.iter().any(|it| {
            matches!(
                it,
                Token::Method("unwrap" | "to_yaml" | "dump")
                    | Token::Symbol("unwrap")
                    | Token::Text("unwrap")
            )
        });
        if !b.is_installed && mentions::steers_its_caller(code) {
            let here = unknown(b);
            b.outline.steering_ruby.push(here);
        }
        Self {
            context: Context::of(code, is_a_template),
            computed: Vec::new(),
            passed: unknown(b),
            results: Vec::new(),
            raises: false,
        }
    }

    /// The terms for all that some code names, and whether it is just one variable or call.
    fn named(&mut self, b: &mut Builder, tokens: Option<&[Token<'c>]>) -> (Vec<TermId>, bool) {
        let (mentions, is_plain) = match tokens {
            Some(tokens) => self.context.mentions(tokens),
            None => (vec![Mention::Anything], false),
        };
        let mut named = Vec::from_iter(mentions.iter().filter_map(|it| self.term(b, it)));
        // The search tries these as the values of the facts beside them.
        for token in tokens.into_iter().flatten().filter(|_| !is_plain) {
            if let Token::Text(text) = token {
                named.push(b.known(*text));
            }
        }
        (named, is_plain)
    }

    fn term(&mut self, b: &mut Builder, mention: &Mention) -> Option<TermId> {
        let index = |b: &mut Builder, base, keys: &[&str]| {
            keys.iter().fold(base, |base, key| {
                let key = b.known(*key);
                b.add(Op::Index(base, key))
            })
        };
        Some(match mention {
            Mention::Overwritable(how, name, keys) => {
                let variable = read(b, name);
                let rival = b.add(Op::Overwritten(*how, variable));
                let either = b.add(Op::Either(vec![variable, rival]));
                index(b, either, keys)
            }
            Mention::Variable(name, keys) => {
                let variable = read(b, name);
                index(b, variable, keys)
            }
            Mention::Call(call) => {
                let result = self.call(b, call);
                self.results.push(result);
                result
            }
            Mention::Facts => read(b, "facts"),
            Mention::AnyVariable => any_variable(b),
            Mention::File(path) => self.file(b, *path),
            Mention::Environment => {
                let read = b.add(Op::Opaque("Ruby's `ENV`".into(), Vec::new()));
                b.root().environment_reads.push(read);
                return None;
            }
            Mention::Raise => {
                self.raises = true;
                return None;
            }
            Mention::Anything if b.is_installed => any_variable(b),
            Mention::Anything => anything(b),
        })
    }

    /// The content of a file. With no path written out, anything that the code has may be in it.
    fn file(&mut self, b: &mut Builder, path: Option<&str>) -> TermId {
        let path = path.map_or(self.passed, |it| b.known(it));
        b.root().file_paths.push(path);
        let content = b.add(Op::Pure("file".into(), vec![path]));
        self.results.push(content);
        content
    }

    fn call(&mut self, b: &mut Builder, call: &Call) -> TermId {
        let written = canonical(call.function);
        let function = written.strip_prefix("stdlib::").unwrap_or(&written);
        let is_a_lookup = function == "lookup" || function.starts_with("hiera");
        let takes_one_name = is_a_lookup || function == "epp";
        let first = call.first.filter(|_| takes_one_name || call.most == 1);
        let unknown = unknown(b);
        let mut name = first.map_or(unknown, |text| b.known(text));
        let kind = match function {
            _ if is_a_lookup => {
                let may_merge = function != "hiera" && (function != "lookup" || call.most > 1);
                let found = b.add(Op::Lookup(Lookup {
                    merge: may_merge.then(|| "deep".into()),
                    is_legacy: function != "lookup",
                    extra_level: (function != "lookup" && call.most > 2).then_some(unknown),
                    ..Lookup::of(name)
                }));
                if function == "hiera_include" {
                    b.only_if(unknown, |b| b.declare(b.call_of(Kind::Class, found)));
                }
                return found;
            }
            "inline_epp" | "inline_template" | "call" if !b.is_installed => {
                return anything(b);
            }
            "inline_epp" | "inline_template" | "call" => return lookups::of_any_key(b, unknown),
            "getvar" | "getparam" => return any_variable(b),
            "file" | "binary_file" | "loadyaml" | "loadjson" => return self.file(b, first),
            "include" | "contain" | "require" => Kind::Class,
            "create_resources" | "ensure_resource" | "ensure_resources" => Kind::Define,
            "template" | "epp" | "deferrable_epp" => {
                if !b.is_installed {
                    b.root()
                        .file_paths
                        .push(first.map_or(self.passed, |_| name));
                }
                match function {
                    "template" => Kind::Ruby,
                    _ => Kind::Epp,
                }
            }
            "fact" => return read(b, "facts"),
            "fail" => {
                self.raises = true;
                return unknown;
            }
            "realize" | "tag" => {
                b.outline.collectors.push(unknown);
                return unknown;
            }
            _ if functions::is_pure(function) && !b.has_function(&written) => {
                return b.undef();
            }
            _ => {
                name = b.known(written.as_str());
                Kind::Function
            }
        };
        let declare = |b: &mut Builder| {
            let mut call = b.call_of(kind, name);
            (call.positional, call.splats) = (vec![self.passed; 4], vec![self.passed]);
            b.declare(call)
        };
        let result = b.either(unknown, declare, Builder::undef);
        // A resource that it declares holds what it passes.
        if kind == Kind::Define {
            b.only_if(unknown, |b| b.sink(self.passed).unwrap_or(unknown));
        }
        result
    }

    /// Fills in `passed`, notes what `raise` may show, and returns the inputs of the logic.
    fn finish(self, b: &mut Builder) -> Vec<TermId> {
        let is_a_lookup = |id: &TermId| b.outline.lookup(*id).is_some();
        let passed = self.computed.iter().copied();
        let passed = passed.filter(|it| !self.results.contains(it) || is_a_lookup(it));
        b.outline.terms[self.passed.0].op = Op::Opaque("Ruby".into(), passed.collect());
        if self.raises && !b.is_installed {
            let all = b.add(Op::Pure("erb".into(), self.computed.clone()));
            let message = b.sink(all);
            b.root().messages.extend(message);
        }
        self.computed
    }
}

fn unknown(b: &mut Builder) -> TermId {
    b.add(Op::Opaque("Ruby".into(), Vec::new()))
}

fn any_variable(b: &mut Builder) -> TermId {
    let inputs = vec![read(b, "facts"), b.add(Op::AnyVariable)];
    b.add(Op::Pure("erb".into(), inputs))
}

/// Code that may put any secret in the catalog, whatever becomes of its result.
fn anything(b: &mut Builder) -> TermId {
    let key = unknown(b);
    let inputs = vec![any_variable(b), lookups::of_any_key(b, key)];
    let all = b.add(Op::Pure("erb".into(), inputs));
    let message = b.sink(all);
    b.root().messages.extend(message);
    b.outline.unwraps = true;
    all
}
