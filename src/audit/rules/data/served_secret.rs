//! A private key, or Hiera's data, where the file server gives it to any node.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::audit::private_key::{self, Form};
use crate::audit::rules::Context;
use crate::audit::{Finding, Project, Severity};
use crate::base::limits;
use crate::base::source::Span;
use crate::hiera::{File, Resolved};

/// The folders of a module that any node with a certificate can list and fetch.
const SERVED: [&str; 5] = ["files", "lib", "facts.d", "tasks", "scripts"];
const WHO: &str = "the file server gives it to any node with a certificate, in any environment";

pub(in crate::audit) fn check(cx: &Context) -> Vec<Finding> {
    let repo = cx.repo;
    if repo.settings().masterless {
        return Vec::new();
    }
    let modules = repo.hiera.modules.iter().filter(|it| !it.is_installed);
    let modules = HashSet::<&str>::from_iter(modules.map(|it| it.folder.as_str()));
    let is_served = |name: &str| {
        let starts = [0]
            .into_iter()
            .chain(name.match_indices('/').map(|(at, _)| at + 1));
        starts
            .filter_map(|at| name.split_at_checked(at))
            .any(|(module, rest)| {
                let module = module.strip_suffix('/').unwrap_or(".");
                SERVED.contains(&rest.split('/').next().unwrap_or_default())
                    && modules.contains(module)
            })
    };
    let files = repo
        .contents()
        .files
        .par_iter()
        .filter(|it| is_served(it.name()));
    let mut findings: Vec<_> = files.filter_map(|file| in_place(repo, file)).collect();
    let links = repo
        .contents()
        .links
        .iter()
        .filter(|(name, _)| is_served(name));
    findings
        .extend(links.filter_map(|(name, target)| through_link(repo, name, target, &is_served)));
    findings
}

fn key_in(file: &File) -> Option<Form> {
    Some(private_key::in_file(&file.peek(limits::KEY_FILE_BYTES)?.encode())?.form)
}

fn is_data(repo: &Project, file: &File) -> bool {
    repo.data_file(file).is_some_and(|data| data.is_read())
}

fn in_place(repo: &Project, file: &Arc<File>) -> Option<Finding> {
    let at = |message| Finding::new(file, Span::default(), message).note(WHO);
    if is_data(repo, file) {
        let finding = at("any node can fetch this file of Hiera's data")
            .one_of("data", "files of Hiera's data can be fetched by any node")
            .help("keep the datadir out of a module's served folders");
        return Some(finding.unsettles(true));
    }
    let form = key_in(file)?;
    let finding = at("any node can fetch this private key").help(
        "replace the key; store the new one with `eyaml set --file`, and deliver it as a file's `content`",
    );
    Some(match form {
        Form::Locked => finding
            .note("it needs a passphrase")
            .severity(Severity::Warning),
        _ => finding.unsettles(true),
    })
}

fn through_link(
    repo: &Project,
    name: &str,
    target: &Resolved,
    is_served: &dyn Fn(&str) -> bool,
) -> Option<Finding> {
    let what = match target {
        Resolved::Missing => on_the_server(repo, name)?,
        // What is served in its own right is reported there.
        _ => behind(repo, target)
            .iter()
            .filter(|it| !is_served(it.name()))
            .find_map(|file| {
                if is_data(repo, file) {
                    return Some(format!("Hiera's data, such as {}", file.name()));
                }
                key_in(file).map(|_| format!("the private key {}", file.name()))
            })?,
    };
    let message = format!("any node can follow this link to {what}");
    let finding = Finding::new(&Arc::new(File::unopened(name)), Span::default(), message)
        .note("the file server follows links, for any node with a certificate")
        .help("remove the link; if it was ever deployed, change the secrets behind it");
    Some(finding.unsettles(true))
}

/// The files that a link leads to, through further links too.
fn behind(repo: &Project, target: &Resolved) -> Vec<Arc<File>> {
    let contents = repo.contents();
    let (mut files, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![target]);
    while let Some(target) = pending.pop() {
        match target {
            Resolved::File(file) => files.push(file.clone()),
            Resolved::Folder(folder) if seen.insert(folder) => {
                let inside = contents
                    .files
                    .iter()
                    .filter(|it| it.path().starts_with(folder));
                files.extend(inside.cloned());
                let links = contents.links.iter();
                let links = links.filter(|(name, _)| repo.root().join(name).starts_with(folder));
                pending.extend(links.map(|(_, target)| target));
            }
            _ => {}
        }
    }
    files
}

/// A link out of the repository is never followed, but its text may name a path of hiera.yaml.
fn on_the_server(repo: &Project, name: &str) -> Option<String> {
    let tree = repo.hiera.checkout.tree();
    let target = tree
        .read_link(&repo.root().join(name))
        .filter(|it| it.is_absolute())?;
    let overlaps = |path: &str| {
        let path = path
            .replace("%{::", "%{")
            .replace("%{environment}", "production");
        let path = Path::new(&path);
        path.is_absolute() && (path.starts_with(&target) || target.starts_with(path))
    };
    repo.hiera.levels.iter().find_map(|level| {
        let keys = ["pkcs7_private_key", "gpg_gnupghome"].iter();
        let mut keys = keys.filter_map(|name| level.option(name)?.value.as_str());
        let deployed = format!(
            "/etc/puppetlabs/code/environments/production/{}",
            level.datadir.template
        );
        if keys.any(overlaps) {
            Some(format!("the private key of level \"{}\"", level.name))
        } else if overlaps(&level.datadir.written) || overlaps(&deployed) {
            Some(format!("the data of level \"{}\"", level.name))
        } else {
            None
        }
    })
}
