//! `template` and `inline_template`, whose templates are Ruby and are never run.
//!
//! `<% if @port %>pw=<%= @password.unwrap %><% end %>` is followed like Puppet code, so it holds
//! the secret only if `$port` is set. A template that the parser does not know may hold any
//! secret that it mentions.

use std::collections::HashMap;

use super::{Call, epp, iterate, ruby_function, ruby_methods};
use crate::base::source::Span;
use crate::compile::catalog::Extent;
use crate::compile::eval::branch::{self, Flow};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::expression::{self, flattened};
use crate::compile::eval::{access, lookup};
use crate::compile::origin::{Origin, Say};
use crate::compile::ruby::{Block, Erb, Ruby, Send};
use crate::compile::value::{Kind, Shape, Value};
use crate::compile::{logic, text};

pub(super) fn call(cx: &mut Compiler, call: Call) -> Option<Flow> {
    let render = match call.name {
        "template" => from_file,
        "inline_template" => inline,
        _ => return None,
    };
    let parts = call
        .arguments
        .iter()
        .flat_map(flattened)
        .map(|it| render(cx, &it, call));
    Some(
        parts
            .collect::<Flow<Vec<_>>>()
            .map(|parts| text::concatenated(&parts, &|| cx.place(call.span))),
    )
}

fn from_file(cx: &mut Compiler, name: &Value, call: Call) -> Flow {
    let Some(template) = name.as_str().and_then(|name| cx.code.template(name)) else {
        return Ok(epp::not_found(cx, name, call));
    };
    let erb = cx.code.erb(&template);
    let mentions = &erb.mentions;
    let named = Vec::from_iter(
        mentions
            .instance_variables
            .iter()
            .chain(&mentions.variables)
            .map(|it| cx.scopes.read(cx.frame.scope, it, &cx.guards).value),
    );
    cx.spend(named.len())?;
    // Most templates hold no secret, and their text bears on nothing.
    let is_idle = !mentions.reads_any_variable
        && mentions.calls.is_empty()
        && !named.iter().any(|it| it.summary().has_secrets);
    let text = match is_idle && cx.options.scope_of.is_none() {
        true => Value::unknown_text(Origin::of(&named)),
        false => render(cx, &erb, call)?,
    };
    Ok(text.with_facts(&name.facts(), Say::Chose))
}

fn inline(cx: &mut Compiler, source: &Value, call: Call) -> Flow {
    cx.spend(source.summary().weight)?;
    let Some(written) = epp::text_of(source) else {
        return Ok(epp::unread(
            cx,
            cx.place(call.span),
            "the text of this template is not known".into(),
            call,
        ));
    };
    let text = cx.chosen_by(&source.facts(), |cx| render(cx, &Erb::parse(written), call))?;
    Ok(epp::with_source(text, source))
}

fn render(cx: &mut Compiler, erb: &Erb, call: Call) -> Flow {
    let Some(body) = &erb.body else {
        return from_mentions(cx, erb, call);
    };
    let outer = std::mem::take(&mut cx.output);
    let mut template = Template {
        locals: HashMap::new(),
        guards: cx.guards.len(),
        call,
    };
    let result = template.block(cx, body);
    let parts = std::mem::replace(&mut cx.output, outer);
    result?;
    parts.iter().try_for_each(|part| cx.spend_on(part))?;
    let text = text::concatenated(&parts, &|| cx.place(call.span));
    if text
        .secrets()
        .iter()
        .any(|it| it.certainty == crate::compile::Certainty::Possible)
    {
        cx.gap(
            cx.place(call.span),
            Extent::Value,
            "what this template renders is not wholly known".into(),
        );
    }
    Ok(text)
}

fn from_mentions(cx: &mut Compiler, erb: &Erb, call: Call) -> Flow {
    cx.gap(
        cx.place(call.span),
        Extent::Value,
        "this template's Ruby is not evaluated".into(),
    );
    let mut inputs = ruby_function::mentioned(cx, &erb.mentions, call)?;
    inputs.extend(
        erb.mentions
            .instance_variables
            .iter()
            .map(|name| expression::variable(cx, name)),
    );
    let place = || cx.place(call.span);
    let shown =
        inputs.iter().map(
            |input| match erb.mentions.unwraps || erb.mentions.reads_any_variable {
                true => input.blurred().unwrapped(),
                false => text::redacted(input, &place),
            },
        );
    Ok(Value::unknown_text(
        Origin::of(&Vec::from_iter(shown)).doubted(),
    ))
}

struct Template<'a> {
    locals: HashMap<String, Value>,
    /// How many guards were in force when the template started.
    guards: usize,
    call: Call<'a>,
}

impl Template<'_> {
    fn span(&self) -> Span {
        self.call.span
    }

    fn block(&mut self, cx: &mut Compiler, body: &[Ruby]) -> Flow {
        body.iter().try_fold(Value::default(), |_, statement| {
            self.evaluate(cx, statement)
        })
    }

    fn list(&mut self, cx: &mut Compiler, items: &[Ruby]) -> Flow<Vec<Value>> {
        items.iter().map(|item| self.evaluate(cx, item)).collect()
    }

    fn evaluate(&mut self, cx: &mut Compiler, ruby: &Ruby) -> Flow {
        let span = self.span();
        cx.deeper(|cx| match ruby {
            Ruby::Literal(value) => Ok(value.clone()),
            Ruby::Instance(name) => Ok(expression::variable(cx, name)),
            Ruby::Local(name) => {
                let unknown = || Value::unknown(Shape::Any, Origin::default());
                Ok(self.locals.get(name).cloned().unwrap_or_else(unknown))
            }
            Ruby::Name(_) => Ok(Value::unknown(Shape::Present, Origin::default())),
            Ruby::Array(items) => self.list(cx, items).map(Value::array),
            Ruby::Interpolated(parts) => {
                let parts = Vec::from_iter(
                    self.list(cx, parts)?
                        .iter()
                        .map(|it| ruby_methods::to_s(cx, it, span)),
                );
                expression::interpolated(cx, &parts, span)
            }
            Ruby::Render(inner) => {
                let value = self.evaluate(cx, inner)?;
                cx.spend_on(&value)?;
                let text = ruby_methods::to_s(cx, &value, span);
                cx.output.push(text);
                Ok(Value::default())
            }
            Ruby::Assign(name, value) => {
                let value = self.evaluate(cx, value)?;
                let is_guarded = cx.guards.len() > self.guards;
                let earlier =
                    is_guarded.then(|| self.locals.get(name).cloned().unwrap_or_default());
                self.locals.insert(
                    name.clone(),
                    logic::one_of(earlier.into_iter().chain([value.clone()])),
                );
                Ok(value)
            }
            Ruby::If(test, then, otherwise) => {
                let test = self.evaluate(cx, test)?;
                self.branch(cx, &test, |template, cx, truth| {
                    template.block(cx, if truth { then } else { otherwise })
                })
            }
            Ruby::Connective(settling, operands) => {
                let [left, right] = &**operands;
                let first = self.evaluate(cx, left)?;
                self.branch(cx, &first, |template, cx, truth| {
                    match (truth == *settling, truth) {
                        (true, true) => Ok(logic::one_of(
                            first
                                .alternatives()
                                .into_iter()
                                .filter(|it| it.truth() != Some(false)),
                        )),
                        (true, false) if first.truth().is_none() => Ok(false.into()),
                        (true, false) => Ok(first.clone()),
                        (false, _) => template.evaluate(cx, right),
                    }
                })
            }
            Ruby::Send(send) => self.send(cx, send),
        })
    }

    fn branch(
        &mut self,
        cx: &mut Compiler,
        test: &Value,
        mut run: impl FnMut(&mut Self, &mut Compiler, bool) -> Flow,
    ) -> Flow {
        let ways = test.truth().map_or(vec![true, false], |truth| vec![truth]);
        branch::either(cx, self.span(), &test.facts(), &ways, |cx, &truth| {
            run(self, cx, truth)
        })
    }

    fn send(&mut self, cx: &mut Compiler, send: &Send) -> Flow {
        let arguments = self.list(cx, &send.arguments)?;
        if matches!(&send.receiver, Ruby::Local(name) if name == "scope") {
            return self.ask_scope(cx, &send.method, &arguments);
        }
        let receiver = self.evaluate(cx, &send.receiver)?;
        arguments
            .iter()
            .chain([&receiver])
            .try_for_each(|it| cx.spend(it.summary().weight / 1024))?;
        let span = self.span();
        branch::for_alternatives(cx, &receiver, span, |cx, receiver| match &send.block {
            Some(block) => self.with_block(cx, receiver, &arguments, &send.method, block),
            None => Ok(ruby_methods::call(cx, receiver, send, &arguments, span)),
        })
    }

    fn ask_scope(&mut self, cx: &mut Compiler, method: &str, arguments: &[Value]) -> Flow {
        let name = arguments.first().and_then(Value::as_str);
        let (function, list) = match (method, name, method.strip_prefix("function_")) {
            ("[]" | "lookupvar", Some(name), _) => return Ok(expression::variable(cx, name)),
            ("call_function", Some(name), _) => (name, arguments.get(1)),
            (.., Some(name)) => (name, arguments.first()),
            _ => {
                let reason = "what this template does with its scope is not known".into();
                if !method.ends_with('?') {
                    lookup::anything_may_happen(cx, cx.place(self.span()), reason);
                }
                return Ok(super::select::any_variable(cx));
            }
        };
        let arguments = list
            .map(|list| access::elements(list).unwrap_or_else(|| vec![list.unknown_part(None)]));
        super::run(
            cx,
            Call {
                name: function,
                arguments: &arguments.unwrap_or_default(),
                lambda: None,
                span: self.span(),
            },
        )
    }

    fn with_block(
        &mut self,
        cx: &mut Compiler,
        receiver: &Value,
        arguments: &[Value],
        method: &str,
        block: &Block,
    ) -> Flow {
        let is_collection = matches!(receiver.kind(), Kind::Array(_) | Kind::Hash(_));
        let is_plain = matches!(
            method,
            "each"
                | "each_pair"
                | "each_key"
                | "each_value"
                | "each_with_index"
                | "map"
                | "collect"
                | "select"
                | "reject"
                | "sort_by"
        );
        let whole = match is_collection && is_plain {
            true => receiver.clone(),
            false => Value::unknown(Shape::Array, Origin::of(arguments.iter().chain([receiver]))),
        };
        let shadowed = Vec::from_iter(
            block
                .parameters
                .iter()
                .map(|name| (name, self.locals.get(name).cloned())),
        );
        let mut index = 0;
        let (results, is_exact) = iterate::each(cx, self.call, &whole, &mut |cx, turn| {
            let values = match (method, block.parameters.len()) {
                _ if turn.is_vague => {
                    vec![
                        Value::unknown(Shape::Any, Origin::of([&turn.key, &turn.value]).doubted());
                        block.parameters.len()
                    ]
                }
                ("each_key", _) => vec![turn.key.clone()],
                ("each_value", _) => vec![turn.value.clone()],
                ("each_with_index", _) => vec![turn.whole(), index.into()],
                (_, 1) => vec![turn.whole()],
                (_, count) => (0..)
                    .take(count)
                    .map(|at: i64| access::element(&turn.whole(), &at.into()))
                    .collect(),
            };
            index += 1;
            self.locals
                .extend(block.parameters.iter().cloned().zip(values));
            self.block(cx, &block.body)
        })?;
        for (name, value) in shadowed {
            self.locals.insert(name.clone(), value.unwrap_or_default());
        }
        let answers = results.iter().map(|(_, result)| result);
        Ok(match method {
            "map" | "collect" if is_exact => Value::array(answers.cloned()),
            "select" | "reject" if is_exact && answers.clone().all(|it| it.truth().is_some()) => {
                let wanted = Some(method == "select");
                let kept = results.iter().filter(|(_, it)| it.truth() == wanted);
                let kept = match receiver.kind() {
                    Kind::Hash(_) => {
                        Value::hash(kept.map(|(turn, _)| (turn.key.clone(), turn.value.clone())))
                    }
                    _ => Value::array(kept.map(|(turn, _)| turn.whole())),
                };
                kept.with_facts(&Origin::of(answers).facts, Say::Chose)
            }
            "sort_by" if is_exact => ruby_methods::in_some_order(receiver),
            _ if method.starts_with("each") => receiver.clone(),
            _ => Value::unknown(Shape::Any, Origin::of(answers.chain([&whole])).doubted()),
        })
    }
}
