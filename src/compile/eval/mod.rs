//! Runs one node's code, in Puppet's order: the main manifest, the node block, the classifier's
//! classes, and then collectors and defined types until none is left.
//!
//! `profile::app { 'a': } include db` evaluates the class `db` at once, and the body of
//! `profile::app` only after every class.

mod access;
mod arithmetic;
mod branch;
mod classes;
mod collect;
mod compiler;
mod conditional;
mod declare;
mod expression;
mod functions;
mod guards;
mod lookup;
mod operators;
mod parameters;
mod resources;
mod scopes;
mod top_scope;

use self::branch::{Exit, Flow};
use self::compiler::{Compiler, Frame};
use self::scopes::{Role, Scopes};
use super::catalog::{Attribute, Catalog, Cause};
use super::code::{Code, NodeName};
use super::node::{Node, Options};
use super::origin::Facts;
use super::place::Chain;
use super::value::{Shape, Value};
use super::{data, limits, text};
use crate::base::source::Span;

pub(super) fn compile(code: &Code, node: &Node, options: &Options) -> Catalog {
    let attempt = |stack| {
        let mut cx = Compiler::new(code, node, options, stack);
        let is_complete = run(&mut cx).is_ok();
        (cx.has_room(), finish(cx, is_complete))
    };
    let (had_room, catalog) = attempt(limits::BORROWED_STACK);
    if had_room {
        return catalog;
    }
    let again = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::OWN_STACK);
        let running = thread.spawn_scoped(scope, || attempt(limits::OWN_STACK / 2).1);
        running.ok()?.join().ok()
    });
    again.unwrap_or(catalog)
}

fn run(cx: &mut Compiler) -> Flow<()> {
    let code = cx.code;
    let sent = cx.node.facts.keys().filter_map(|it| it.as_str());
    let captures = sent.filter(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()));
    for name in captures.chain(["facts", "server_facts", "module_name", "title", "name"]) {
        if cx.scopes.has_fact(name) {
            let reason = format!("the node sends a fact named `{name}`, which Puppet reserves");
            cx.fail(
                Cause::Clash(name.into()),
                reason,
                Span::default(),
                &Facts::default(),
            );
        }
    }
    for manifest in code.main() {
        cx.frame = Frame::new(Scopes::TOP, manifest.place.clone(), None);
        if let Some((place, why)) = &manifest.error {
            lookup::anything_may_happen(
                cx,
                place.clone(),
                format!("the manifest was not read: {why}"),
            );
        }
        branch::to_the_end(cx, |cx| expression::block(cx, &manifest.statements))?;
    }
    node_block(cx)?;
    classified(cx)?;
    let home = cx.frame.clone();
    for _ in 0..limits::ROUNDS {
        if !(collect::run_collectors(cx)? | declare::run_defined_types(cx)?) {
            cx.frame = home;
            return Ok(());
        }
    }
    Err(Exit::Exhausted)
}

fn node_block(cx: &mut Compiler) -> Flow<()> {
    let (code, certname) = (cx.code, &cx.node.certname);
    let Some(block) = code.node_block(certname) else {
        if let Some(first) = code.node_blocks().first() {
            cx.frame.file = first.place.clone();
            let reason = "no node block matches this certname".into();
            cx.fail(
                Cause::NoNodeBlock,
                reason,
                first.place.span,
                &Facts::default(),
            );
        }
        return Ok(());
    };
    let scope = cx.scopes.open(Role::Node, Scopes::TOP, Scopes::TOP);
    let is_named =
        |name: &NodeName| matches!(name, NodeName::Name(it) if it.eq_ignore_ascii_case(certname));
    let tags = &mut cx.scopes.get_mut(scope).tags;
    tags.push("node".into());
    if block.names.iter().any(is_named) {
        tags.push(certname.as_str().into());
    } else if block.names.iter().any(|it| matches!(it, NodeName::Default)) {
        tags.push("default".into());
    }
    cx.frame = Frame::new(scope, block.place.clone(), None);
    cx.frame.captures = block.names.iter().find_map(|name| match name {
        NodeName::Pattern(_) if cx.node.is_anonymous => {
            Some(Value::unknown(Shape::Array, Default::default()))
        }
        NodeName::Pattern(pattern) => operators::groups(pattern, &certname.to_lowercase())?,
        _ => None,
    });
    branch::to_the_end(cx, |cx| expression::block(cx, &block.body))?;
    cx.frame = Frame::new(scope, block.place.clone(), None);
    Ok(())
}

/// Puppet declares the classes that have parameters before it includes the others.
fn classified(cx: &mut Compiler) -> Flow<()> {
    let (node, span) = (cx.node, cx.frame.file.span);
    let (plain, with_parameters): (Vec<_>, Vec<_>) =
        node.classes.iter().partition(|(_, it)| it.is_empty());
    let titles = node.classes.iter().map(|(name, _)| text::capitalised(name));
    cx.awaited.extend(titles);
    for (name, parameters) in with_parameters.into_iter().chain(plain) {
        let attributes = parameters.iter().map(|(name, value)| Attribute {
            name: (*name.interpolated_text()).into(),
            value: data::plain(value),
            place: cx.place(span),
        });
        let passed = (!parameters.is_empty()).then(|| attributes.collect());
        let name = Value::from(name.as_str());
        branch::to_the_end(cx, |cx| classes::declare(cx, &name, passed, span))?;
    }
    Ok(())
}

fn finish(mut cx: Compiler, is_complete: bool) -> Catalog {
    cx.guards = Default::default();
    if !is_complete {
        cx.catalog.is_cut_short = true;
        let place = cx.place(cx.frame.file.span);
        cx.frame = Frame::new(cx.scopes.node_or_top(), place.clone(), None);
        let reason = format!(
            "compiling passes the limit of {} steps, {} seconds or {} levels of nesting",
            limits::STEPS,
            limits::TIME.as_secs(),
            limits::DEPTH
        );
        lookup::anything_may_happen(&mut cx, place, reason);
    }
    collect::reach_unread_code(&mut cx);
    collect::record_exchange(&mut cx);
    if cx.options.scope_of.is_some() && cx.catalog.scope.is_none() {
        cx.catalog.scope = Some(lookup::scope(&cx));
    }
    let at = Chain::new(cx.frame.file.clone(), None);
    for key in &cx.options.probes {
        let value = lookup::probe(&mut cx, key, &at);
        cx.catalog.probes.push(value);
    }
    cx.into_catalog()
}
