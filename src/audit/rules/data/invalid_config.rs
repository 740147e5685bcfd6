//! A config that Puppet rejects or misreads, and mistakes in eyaml's own settings.

use super::refused_by_server;
use crate::audit::rules::Context;
use crate::audit::{Finding, Project, Severity};
use crate::base::source::Span;
use crate::hiera::{Config, Effect, Problem, Version};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let hiera = &cx.repo.hiera;
    let finding = |file, problem: &Problem, label| {
        let finding = Finding::new(file, problem.span, &problem.message);
        let finding = finding.unsettles(problem.effect == Effect::Rejected);
        finding.label(label).help(&problem.help)
    };
    let mut findings = Vec::new();
    for config in &hiera.configs {
        findings.extend(config.problems.iter().map(|problem| match problem.effect {
            Effect::Rejected => finding(&config.file, problem, "Puppet refuses the whole file"),
            Effect::Misread => finding(&config.file, problem, ""),
        }));
        if config.problems.is_empty() {
            findings.extend(refused_by_server(cx.repo, &config.file));
            findings.extend(version_3_in_environment(cx.repo, config));
        }
    }
    if let Some(conf) = &hiera.environment_conf
        && let Some(problem) = &conf.problem
    {
        findings.push(finding(
            &conf.file,
            problem,
            "Puppet refuses the environment",
        ));
    }
    for (file, problem) in &hiera.settings.mistakes {
        findings.push(finding(file, problem, "the audit went on without this"));
    }
    findings
}

/// The audit takes such a file for the global layer's, since it may be copied there as well.
fn version_3_in_environment(repo: &Project, config: &Config) -> Option<Finding> {
    let conf = &repo.hiera.environment_conf.as_ref()?.file;
    if config.version != Version::V3
        || config.file.path() != conf.path().with_file_name("hiera.yaml")
    {
        return None;
    }
    let message =
        "an environment's hiera.yaml of version 3 is ignored by Puppet 7, and fatal in Puppet 8";
    let finding = Finding::new(&config.file, Span::default(), message)
        .note("it was audited as the server's global config, the only layer that takes version 3")
        .help("convert it to version 5; or, if it is the global config, keep it in another folder");
    Some(finding.severity(Severity::Warning))
}
