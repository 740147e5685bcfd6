//! Follows the Ruby of a template that the parser knows.
//!
//! `<% @users.each do |name, pw| %><%= pw if name == 'a' %><% end %>` renders one user's secret.

use std::collections::HashMap;

use super::{Call, iterate, ruby_methods};
use crate::base::source::Span;
use crate::compile::eval::branch::{self, Exit, Flow, Jump};
use crate::compile::eval::compiler::Compiler;
use crate::compile::eval::{access, expression, lookup};
use crate::compile::logic;
use crate::compile::origin::{Origin, Say};
use crate::compile::ruby::{Block, Ruby, Send};
use crate::compile::value::{Kind, Shape, Value};

/// What it renders is added to the compiler's output.
pub(super) fn run(cx: &mut Compiler, body: &[Ruby], call: Call) -> Flow {
    let mut template = Template {
        locals: HashMap::new(),
        guards: cx.guards.len(),
        call,
    };
    template.body(cx, body)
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

    /// Runs statements that `next` leaves.
    fn body(&mut self, cx: &mut Compiler, body: &[Ruby]) -> Flow {
        branch::catch(cx, Jump::Next, self.span(), |cx| self.block(cx, body))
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
            Ruby::Local(name) => Ok(self.local(name)),
            Ruby::Name(_) => Ok(Value::unknown(Shape::Present, Origin::default())),
            Ruby::Array(items) => self.list(cx, items).map(Value::array),
            Ruby::Hash(items) => {
                let items = self.list(cx, items)?;
                let pairs = items.as_chunks().0.iter().cloned();
                Ok(Value::hash(pairs.map(|[key, value]| (key, value))))
            }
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
                cx.render(text);
                Ok(Value::default())
            }
            Ruby::Assign(name, value) => {
                let value = self.evaluate(cx, value)?;
                Ok(self.assign(cx, name, value))
            }
            Ruby::Append(name, added) => {
                let added = self.evaluate(cx, added)?;
                cx.spend_on(&self.local(name))?;
                let options = self.local(name).alternatives().into_iter();
                let grown = options.map(|it| ruby_methods::appended(cx, &it, &added, span));
                Ok(self.assign(cx, name, logic::one_of(grown)))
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
            Ruby::Next => Err(Exit::Jump(Jump::Next, Value::default())),
            Ruby::Send(send) => self.send(cx, send),
        })
    }

    fn local(&self, name: &str) -> Value {
        let unknown = || Value::unknown(Shape::Any, Origin::default());
        self.locals.get(name).cloned().unwrap_or_else(unknown)
    }

    /// Under a condition that is unknown, the variable may also keep its earlier value.
    fn assign(&mut self, cx: &Compiler, name: &str, value: Value) -> Value {
        let is_guarded = cx.guards.len() > self.guards;
        let earlier = is_guarded.then(|| self.locals.get(name).cloned().unwrap_or_default());
        let options = earlier.into_iter().chain([value.clone()]);
        self.locals.insert(name.into(), logic::one_of(options));
        value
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
                | "find"
                | "detect"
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
            self.body(cx, &block.body)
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
            "find" | "detect" if is_exact && answers.clone().all(|it| it.truth().is_some()) => {
                let found = results.iter().find(|(_, it)| it.truth() == Some(true));
                let found = found.map(|(turn, _)| turn.whole()).unwrap_or_default();
                found.with_facts(&Origin::of(answers).facts, Say::Chose)
            }
            "sort_by" if is_exact && answers.clone().all(|it| it.as_str().is_some()) => {
                let mut sorted = Vec::from_iter(&results);
                sorted.sort_by(|(_, a), (_, b)| a.as_str().cmp(&b.as_str()));
                Value::array(sorted.into_iter().map(|(turn, _)| turn.whole()))
                    .with_facts(&Origin::of(answers).facts, Say::Chose)
            }
            "sort_by" if is_exact => ruby_methods::in_some_order(receiver),
            _ if method.starts_with("each") => receiver.clone(),
            _ => Value::unknown(Shape::Any, Origin::of(answers.chain([&whole])).doubted()),
        })
    }
}
