//! What the audit could not look at, so that a quiet report is never taken for a clean one.

use std::collections::HashSet;
use std::sync::Arc;

use crate::access::grants::hides_code;
use crate::audit::rules::Context;
use crate::audit::{Finding, Project, Severity};
use crate::base::source::Span;
use crate::hiera::{Backend, File, Layer, Level, Placement, Resolved, SETTINGS_FILE};
use crate::project::{Gap, GapKind};

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let repo = cx.repo;
    let mut findings = datadirs(repo);
    findings.extend(repo.gaps().iter().filter_map(|gap| absent(repo, gap)));
    if repo.read_files().next().is_none() {
        // A config that Puppet rejects is cause enough, and is reported as that.
        let is_sound = repo.hiera.configs.iter().all(|it| it.problems.is_empty());
        if findings.is_empty() && is_sound {
            findings.extend(nothing_found(repo));
        }
        if let Some(first) = findings.first_mut() {
            (first.severity, first.unsettles) = (Some(Severity::Error), true);
        }
    }
    findings.extend(backends(repo));
    findings.extend(served_by_hiera_3(repo));
    findings.extend(links(repo));
    findings.extend(files(repo));
    findings
}

/// With no level that decrypts, no data can hold a secret or lead to one.
fn decrypts(repo: &Project) -> bool {
    repo.hiera.levels.iter().any(Level::decrypts)
}

fn at_name(name: &str, message: impl Into<String>, help: &str) -> Finding {
    Finding::new(&Arc::new(File::unopened(name)), Span::default(), message).help(help)
}

fn datadirs(repo: &Project) -> Vec<Finding> {
    let hiera = &repo.hiera;
    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for level in &hiera.levels {
        let (datadir, config) = (&level.datadir, &level.config);
        let is_module = matches!(config.layer, Layer::Module(_));
        if matches!(level.backend, Backend::Other(_))
            || is_module && !level.decrypts()
            || hiera.has_datadir(level)
            || !seen.insert((config.file.name(), &datadir.written))
        {
            continue;
        }
        let folder = hiera.fixed_datadir(level);
        let gap = repo
            .gaps()
            .iter()
            .find(|it| folder.starts_with(&it.path) && it.hides_data());
        let (problem, is_elsewhere) = match (gap.map(|gap| gap.kind), datadir.placement) {
            (Some(GapKind::AbsentSubmodule | GapKind::Sparse | GapKind::Unlisted), _) => continue,
            // Beside a config that the user named, a folder that is absent is so on the server.
            (gap, Placement::Outside) => {
                let is_beyond = gap.is_some() && !hiera.checkout.admits(&folder);
                ("is not in this checkout", is_beyond)
            }
            (gap, _) => ("does not exist", gap.is_some()),
        };
        let written = &datadir.written;
        let message = format!("the datadir {written} {problem}, so its data was not audited");
        let span = datadir.span.unwrap_or(level.name_span);
        let finding = Finding::new(&config.file, span, message).key(written);
        findings.push(
            finding
                .unsettles(is_elsewhere && decrypts(repo))
                .help(format!(
                    "if a folder here is deployed there, say so in {SETTINGS_FILE}:\n\
             datadirs:\n  \"{written}\": FOLDER"
                )),
        );
    }
    findings
}

/// A submodule, or a part of the work tree, that is not here.
fn absent(repo: &Project, gap: &Gap) -> Option<Finding> {
    let matters = match gap.kind {
        GapKind::AbsentSubmodule | GapKind::Sparse => gap.affects_data || gap.affects_code,
        GapKind::Unlisted => true,
        _ => false,
    };
    if !matters {
        return None;
    }
    let help = gap.diagnostic.help.first();
    let help = help.map_or("run the audit as a user who can read it", String::as_str);
    let name = repo.hiera.checkout.name_of(&gap.path);
    let unsettles = gap.hides_data() || hides_code(gap) && decrypts(repo);
    Some(at_name(&name, &gap.diagnostic.message, help).unsettles(unsettles))
}

fn nothing_found(repo: &Project) -> Option<Finding> {
    let config = &repo.hiera.configs.first()?.file;
    let finding = Finding::new(
        config,
        Span::default(),
        "found no data file that any level reads",
    );
    Some(
        finding
            .help("check the paths and the datadir, or name the live config with --hiera-config"),
    )
}

fn backends(repo: &Project) -> impl Iterator<Item = Finding> {
    let mut seen = HashSet::new();
    let finding = move |level: &Level| {
        let Backend::Other(name) = &level.backend else {
            return None;
        };
        if !seen.insert(name.clone()) {
            return None;
        }
        let mut unread = repo.data().iter().filter(|data| !data.is_read());
        let names_secrets = unread.any(|data| {
            let readers = || repo.hiera.levels_naming(&[data.file.path().into()]);
            data.secrets().next().is_some()
                && readers().iter().any(|it| it.backend == level.backend)
        });
        let message = format!("eyaml can't read `{name}`, so what it serves was not audited");
        let finding = Finding::at_level(level, level.backend_span, message)
            .help("check by hand that no variable that the node controls chooses a secret there");
        Some(match names_secrets {
            true => finding.unsettles(true),
            false => finding.severity(Severity::Note),
        })
    };
    repo.hiera.levels.iter().filter_map(finding)
}

/// Hiera 3 adds its own ending to a path, and takes a dotted key whole.
fn served_by_hiera_3(repo: &Project) -> impl Iterator<Item = Finding> {
    let levels = repo.hiera.levels.iter();
    levels
        .filter(|it| it.is_hiera3_backend && it.decrypts())
        .map(|level| {
            let message = "Hiera 3 serves this level by rules of its own, which were not audited";
            Finding::at_level(level, level.backend_span, message)
                .help("write `lookup_key: eyaml_lookup_key`, with each path's ending")
                .unsettles(true)
        })
}

fn links(repo: &Project) -> impl Iterator<Item = Finding> {
    let links = repo.contents().links.iter();
    let dangling = links.filter(|(_, target)| matches!(target, Resolved::Missing));
    dangling.filter_map(move |(name, _)| {
        let path = repo.root().join(name);
        let is_read = !repo
            .hiera
            .levels_naming(std::slice::from_ref(&path))
            .is_empty()
            || path.extension().is_none() && repo.hiera.reads_under(&path);
        let mut datadirs = repo.hiera.levels.iter().map(|it| &it.datadir.template);
        if !is_read && !datadirs.any(|folder| name.starts_with(&format!("{folder}/"))) {
            return None;
        }
        let message = format!("{name} links to nothing in this repository, and was not followed");
        let finding = at_name(
            name,
            message,
            "put the data itself here, or remove the link",
        );
        Some(finding.unsettles(is_read && decrypts(repo)))
    })
}

/// Those that a level reads are `invalid-data`.
fn files(repo: &Project) -> impl Iterator<Item = Finding> {
    let unread = repo.data().iter().filter(|data| !data.is_read());
    unread.filter_map(|data| {
        let fault = data.file.fault(false).filter(|fault| fault.is_ours())?;
        let finding = at_name(data.file.name(), fault.to_string(), fault.help());
        (!repo.hiera.is_config(&data.file)).then_some(finding)
    })
}
