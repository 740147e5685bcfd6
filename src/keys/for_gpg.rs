//! The GnuPG home and the recipients for a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::choice::Policy;
use super::subject::Subject;
use super::{Error, ErrorKind, Origin, Setting};
use crate::base::diagnostic::Diagnostic;
use crate::gpg::{Gpg, RECIPIENTS_FILE, Recipients};
use crate::sys::fs;

/// A GnuPG home can name programs to run, so one inside a repository is never used.
pub(super) fn gpg(subject: &Subject) -> Gpg {
    let from_level = || {
        let home = PathBuf::from(level_option(subject, "gpg_gnupghome")?);
        let home = home.canonicalize().ok().filter(|_| home.is_absolute())?;
        let is_safe = fs::is_own_folder(&home) && subject.keys.projects().round(&home).is_none();
        is_safe.then_some(home)
    };
    let mut gpg = subject.options().gpg.clone();
    gpg.home = gpg.home.or_else(from_level);
    gpg
}

/// As with a public key, a list in the user's config gives way to the repository's.
pub(super) fn recipients(subject: &Subject, policy: Policy) -> Result<Recipients, Error> {
    let choose = || {
        let Some((named, origin)) = named(subject)? else {
            return in_repository(subject)?.ok_or(Diagnostic::new("found no GPG recipients"));
        };
        let names = |list: &Recipients| BTreeSet::from_iter(list.names().map(String::from));
        let own = in_repository(subject).ok().flatten();
        let Some(own) = own.filter(|own| names(own) != names(&named)) else {
            return Ok(named);
        };
        let (listed, given) = (&own.origin, &named.origin);
        let is_own_clones = matches!(origin, Origin::Clone(_)) && !subject.is_in_another_project();
        if is_own_clones {
            return Ok(named);
        }
        if policy == Policy::Repository && *origin != Origin::Flag {
            let note = format!("note: using the GPG recipients in {listed}, and not {given}");
            subject.keys.note_once(note);
            return Ok(own);
        }
        let warning = format!("using {given}, but {listed} lists other GPG recipients");
        subject.console().warn(&warning);
        Ok(named)
    };
    let error = match choose() {
        Ok(recipients) if recipients.names().len() > 0 => return Ok(recipients),
        Ok(empty) => Diagnostic::new(format!("{} names no GPG recipient", empty.origin)),
        Err(error) => error,
    };
    let help = format!("list them in {RECIPIENTS_FILE} beside the data, or pass --gpg-recipients");
    Err(Error::new(ErrorKind::NoKey, error.help(help)))
}

fn named(subject: &Subject) -> Result<Option<(Recipients, &Origin)>, Diagnostic> {
    let options = subject.options();
    let (list, file) = (&options.gpg_recipients, &options.gpg_recipients_file);
    if let Some(list) = list
        && (list.is_flag() || !file.as_ref().is_some_and(Setting::is_flag))
    {
        let recipients = Recipients::from_list(&list.value, "the gpg_recipients option");
        return Ok(Some((recipients, &list.origin)));
    }
    let Some(file) = file else {
        return Ok(None);
    };
    Ok(Some((
        Recipients::from_file(&fs::read(&file.value)?),
        &file.origin,
    )))
}

fn in_repository(subject: &Subject) -> Result<Option<Recipients>, Diagnostic> {
    let named_by_level = || {
        let name = level_option(subject, "gpg_recipients_file")?;
        Some(subject.project()?.root().join(name)).filter(|path| fs::is_readable(path))
    };
    let file = nearest_list(subject)
        .or_else(named_by_level)
        .or_else(|| only_list_in_a_datadir(subject));
    if let Some(file) = file {
        return Ok(Some(Recipients::from_file(&fs::read(&file)?)));
    }
    let list = level_option(subject, "gpg_recipients");
    Ok(list.map(|list| Recipients::from_list(list, "hiera.yaml")))
}

fn level_option<'s>(subject: &'s Subject, name: &str) -> Option<&'s str> {
    subject.levels().first()?.option(name)?.value.as_str()
}

fn nearest_list(subject: &Subject) -> Option<PathBuf> {
    let file = subject.file.as_deref();
    let start = std::path::absolute(file.unwrap_or(Path::new("."))).ok()?;
    let mut folders = start.ancestors().skip(usize::from(file.is_some()));
    let start = folders.find_map(|folder| folder.canonicalize().ok())?;
    fs::trusted_ancestors(&start)
        .map(|folder| folder.join(RECIPIENTS_FILE))
        .find(|path| path.is_file())
}

/// For a value with no file.
fn only_list_in_a_datadir(subject: &Subject) -> Option<PathBuf> {
    let root = subject.project().filter(|_| subject.file.is_none())?.root();
    let datadirs = subject.levels().into_iter().map(|it| &it.datadir.written);
    let lists = datadirs.map(|datadir| root.join(datadir).join(RECIPIENTS_FILE));
    let mut lists = BTreeSet::from_iter(lists.filter(|list| list.is_file()));
    lists.pop_first().filter(|_| lists.is_empty())
}
