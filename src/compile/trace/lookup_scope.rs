//! The variables that the main manifest gives one node, for `eyaml lookup`.

use super::claims::Claims;
use super::evaluate::Evaluator;
use super::manifests::Manifests;
use super::references::hierarchy_references;
use super::scope::Reference;
use super::term::{Term, TermId};
use super::{Block, Program, Request, bound_names};
use crate::base::value::Value;
use crate::hiera::{Hiera, Scope};
use crate::puppet::ExprKind;

pub(crate) struct LookupScope {
    pub(crate) scope: Scope,
    /// Each variable that could not be worked out, and where it is assigned. A fact of the same
    /// name stands in for it.
    pub(crate) unevaluated: Vec<Unevaluated>,
    /// Why the scope may not be the real one, or why this node would get no catalog. Each is a
    /// sentence without its full stop.
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct Unevaluated {
    pub(crate) name: String,
    pub(crate) place: String,
}

/// Adds to a node's scope what its code has assigned by the time it asks for a top-level key.
pub(crate) fn scope_for(hiera: &Hiera, key: &str, mut scope: Scope) -> LookupScope {
    let mut manifests = Manifests::main_only(hiera);
    let mut program = trace(hiera, &mut manifests);
    if needs_modules(hiera, &manifests, &program) {
        manifests = Manifests::with_modules(hiera);
        program = trace(hiera, &mut manifests);
    }
    let text = |value: &Value| Some(value.scalar_text()?.to_string());
    let extensions = scope.extensions.iter();
    let node = Claims {
        node: Some(scope.certname.clone()),
        extensions: extensions
            .filter_map(|(name, value)| text(name).zip(text(value)))
            .collect(),
        facts: scope.facts.clone(),
        is_settled: true,
    };
    let environment = scope.environment.clone();
    let evaluator = Evaluator::new(hiera, (&manifests, &program), &node, &environment);

    let mut unevaluated: Vec<Unevaluated> = Vec::new();
    for (reference, term) in program.assigned(evaluator.scope_for(key)) {
        let name = &reference.name;
        let home = if reference.top_scope {
            &mut scope.top
        } else {
            &mut scope.local
        };
        match (evaluator.value(term), program.assignments.get(name)) {
            (Some(value), _) => drop(home.insert(Value::from(&**name), value)),
            (None, Some(&place)) if unevaluated.iter().all(|each| each.name != *name) => {
                let (name, place) = (name.clone(), manifests.describe(place));
                unevaluated.push(Unevaluated { name, place });
            }
            (None, _) => {}
        }
    }

    let unreadable = manifests.unreadable.iter().filter(|file| file.is_main);
    let mut warnings: Vec<_> = unreadable
        .map(|file| {
            format!(
                "{} was not read: {}",
                manifests.describe(file.place),
                file.reason
            )
        })
        .collect();
    if !program.nodes.blocks.is_empty() && program.nodes.matching(node.certname()).is_none() {
        warnings.push("no node block matches this certname, so it would get no catalog".into());
    }
    let stands_in = |name: &str| unevaluated.iter().any(|each| each.name == name);
    warnings.extend(evaluator.failures().find_map(|failure| match clashing_fact(&program, failure) {
        Some(name) if stands_in(name) => None,
        Some(name) => Some(format!(
            "the main manifest assigns ${name}, so a node that sends that fact would get no catalog"
        )),
        None => Some("the main manifest fails for this node, so it would get no catalog".into()),
    }));
    LookupScope {
        scope,
        unevaluated,
        warnings,
    }
}

/// Traces the hierarchy's variables, and all that the main manifest assigns, as data may use them.
fn trace(hiera: &Hiera, manifests: &mut Manifests) -> Program {
    let mut references: Vec<_> = hierarchy_references(hiera).collect();
    for statement in &manifests.main {
        statement.item.walk(&mut |expr| {
            references.extend(
                bound_names(expr)
                    .into_iter()
                    .map(|name| Reference::whole(name, false)),
            );
        });
    }
    Program::trace(manifests, &references, &Default::default())
}

/// Reading the modules takes time, and most main manifests mean the same without them.
fn needs_modules(hiera: &Hiera, manifests: &Manifests, program: &Program) -> bool {
    let is_of_a_class = |name: &str| {
        let name = name.trim_start_matches("::");
        name.contains("::") && !name.starts_with("settings::")
    };
    let mut names_a_module = hierarchy_references(hiera).any(|each| is_of_a_class(&each.name));
    for statement in &manifests.main {
        statement.item.walk(&mut |expr| match &expr.kind {
            ExprKind::Variable(name) | ExprKind::Type(name) => {
                names_a_module |= is_of_a_class(name)
            }
            ExprKind::Call(call) => names_a_module |= call.name().is_some_and(is_of_a_class),
            _ => {}
        });
    }
    let asks_early = |block: &Block| {
        let mut sites = program.top.sites.iter().chain(&block.sites);
        sites.any(|site| site.scope != block.end && matches!(site.request, Request::Classes(_)))
    };
    names_a_module || program.blocks().any(asks_early)
}

/// The fact whose presence a failure hinges on, if it is that of a second assignment.
fn clashing_fact(program: &Program, failure: TermId) -> Option<&str> {
    let last = program.terms[failure].inputs().pop()?;
    match &program.terms[last] {
        Term::HasFact(name) => Some(name),
        _ => None,
    }
}
