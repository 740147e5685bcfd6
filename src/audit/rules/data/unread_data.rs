//! What the audit could not look at, so that a quiet report is never taken for a clean one.

use std::collections::HashSet;
use std::sync::Arc;

use crate::audit::rules::Context;
use crate::audit::{Finding, Project, Severity};
use crate::base::source::Span;
use crate::hiera::{Backend, File, Layer, Level, Placement, Resolved, SETTINGS_FILE};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let repo = cx.repo;
    let mut findings = datadirs(repo);
    if repo.read_files().next().is_none() {
        // A config that Puppet rejects is cause enough, and is reported as that.
        let is_sound = repo.hiera.configs.iter().all(|it| it.problems.is_empty());
        match findings.first_mut() {
            Some(first) => first.severity = Some(Severity::Error),
            None if is_sound => findings.extend(nothing_found(repo)),
            None => {}
        }
    }
    findings.extend(backends(repo));
    findings.extend(files(repo));
    findings
}

fn datadirs(repo: &Project) -> Vec<Finding> {
    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for level in &repo.hiera.levels {
        let (datadir, config) = (&level.datadir, &level.config);
        let is_module = matches!(config.layer, Layer::Module(_));
        if matches!(level.backend, Backend::Other(_)) || is_module && !level.decrypts() {
            continue;
        }
        if !repo.hiera.has_datadir(level) && seen.insert((config.file.name(), &datadir.written)) {
            let problem = match datadir.placement {
                Placement::Outside => "is not in this checkout",
                _ => "does not exist",
            };
            let message = format!(
                "the datadir {} {problem}, so its data was not audited",
                datadir.written
            );
            let finding = Finding::new(
                &config.file,
                datadir.span.unwrap_or(level.name_span),
                message,
            );
            findings.push(finding.key(&datadir.written).help(format!(
                "if a folder here is deployed there, say so in {SETTINGS_FILE}:\n\
                 datadirs:\n  \"{}\": FOLDER",
                datadir.written
            )));
        }
    }
    findings
}

fn nothing_found(repo: &Project) -> Option<Finding> {
    let config = repo.hiera.configs.first()?;
    let finding = Finding::new(
        &config.file,
        Span::default(),
        "found no data file that any level reads",
    );
    Some(
        finding
            .severity(Severity::Error)
            .help("check the paths and the datadir, or name the live config with --hiera-config"),
    )
}

fn backends(repo: &Project) -> impl Iterator<Item = Finding> {
    let mut seen = HashSet::new();
    let finding = move |level: &Level| {
        let Backend::Other(name) = &level.backend else {
            return None;
        };
        seen.insert(name.clone()).then(|| {
            let message = format!("eyaml can't read `{name}`, so what it serves was not audited");
            let help =
                "check by hand that no variable that the node controls chooses a secret there";
            Finding::at_level(level, level.backend_span, message)
                .help(help)
                .severity(Severity::Note)
        })
    };
    repo.hiera.levels.iter().filter_map(finding)
}

fn files(repo: &Project) -> Vec<Finding> {
    let root = repo.hiera.checkout.root();
    let at = |name: &str, message: String, help: &str| {
        let file = Arc::new(File::unopened(name));
        Finding::new(&file, Span::default(), message).help(help)
    };
    let mut findings = Vec::new();
    for (name, why) in &repo.contents().unlisted {
        findings.push(at(
            name,
            why.clone(),
            "run the audit as a user who can list it",
        ));
    }
    let datadirs = repo
        .hiera
        .levels
        .iter()
        .map(|it| format!("{}/", it.datadir.template));
    let datadirs: HashSet<_> = datadirs.collect();
    for (name, target) in &repo.contents().links {
        let is_data = || {
            datadirs.iter().any(|folder| name.starts_with(folder))
                || !repo.hiera.levels_naming(&[root.join(name)]).is_empty()
        };
        if matches!(target, Resolved::Missing) && is_data() {
            let message =
                format!("{name} links to nothing in this repository, and was not followed");
            findings.push(at(
                name,
                message,
                "put the data itself here, or remove the link",
            ));
        }
    }
    for data in repo
        .data()
        .iter()
        .filter(|data| !data.is_read() && !repo.hiera.is_config(&data.file))
    {
        if let Some(fault) = data.file.fault(false).filter(|fault| fault.is_ours()) {
            findings.push(at(data.file.name(), fault.to_string(), fault.help()));
        }
    }
    findings
}
