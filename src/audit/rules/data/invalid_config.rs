//! A hiera.yaml that Puppet rejects or misreads, and mistakes in the audit's own settings.

use crate::audit::Finding;
use crate::audit::rules::Context;
use crate::hiera::{Effect, Problem};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let hiera = &cx.repo.hiera;
    let finding = |file, problem: &Problem, label| {
        let finding = Finding::new(file, problem.span, &problem.message);
        finding.label(label).help(&problem.help)
    };
    let mut findings = Vec::new();
    for config in &hiera.configs {
        findings.extend(config.problems.iter().map(|problem| match problem.effect {
            Effect::Rejected => finding(&config.file, problem, "Puppet refuses the whole file"),
            Effect::Misread => finding(&config.file, problem, ""),
        }));
    }
    if let Some(file) = &hiera.settings.file {
        let problems = hiera.settings.problems.iter();
        findings.extend(
            problems.map(|problem| finding(file, problem, "the audit went on without this")),
        );
    }
    findings
}
