//! `eyaml git install`, and the two drivers that it has git run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};

use super::config::Config;
use super::{App, Outcome};
use crate::base::console::{Console, Silent};
use crate::base::diagnostic::Diagnostic;
use crate::history::install::{self, Drivers};
use crate::history::merge::{self, Merged, Three};
use crate::history::{History, textconv};
use crate::keys::{Half, KeySource, Keys};
use crate::sys::fs;

/// Make git diff and git merge understand secrets
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml git install
  eyaml git install --pkcs7-private-key ~/keys/old.pem --pkcs7-private-key ~/keys/new.pem")]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set up the diff and merge drivers in this clone
    ///
    /// It writes only inside .git. Key options given here are passed to the drivers. Run it again
    /// after you move this program, or put secrets in a new kind of file.
    Install,
    /// Print a file with a label for each secret; git runs this
    #[command(hide = true)]
    Textconv { file: PathBuf },
    /// Merge three versions of a file into the second; git runs this
    #[command(hide = true)]
    Merge(MergeArgs),
}

#[derive(clap::Args)]
struct MergeArgs {
    base: PathBuf,
    ours: PathBuf,
    theirs: PathBuf,
    marker_size: u8,
    path: PathBuf,
    /// Those of the base, our side and theirs
    labels: Vec<OsString>,
}

/// What git fills in for [`MergeArgs`].
const MERGE_PLACEHOLDERS: &str = "%O %A %B %L %P %S %X %Y";

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    match args.action {
        Action::Install => install(app),
        Action::Textconv { file } => textconv(&file, app),
        Action::Merge(args) => merge(&args, app),
    }
}

fn install(app: &App) -> anyhow::Result<Outcome> {
    // The `eyaml` on git's PATH may be the Ruby one.
    let program = std::env::current_exe().context("cannot find this program's own path")?;
    let options = key_flags(app)?;
    let command = |driver: &str| {
        let words = [program.as_os_str(), "git".as_ref(), driver.as_ref()];
        let words = words
            .into_iter()
            .chain(options.iter().map(OsString::as_os_str));
        let words: Option<Vec<_>> = words.map(|word| word.to_str()).collect();
        let joined = words.and_then(|words| shlex::try_join(words).ok());
        joined.ok_or(anyhow!("the path of this program or of a key is not UTF-8"))
    };
    let drivers = Drivers {
        textconv: format!("{} --", command("textconv")?),
        merge: format!(
            "{} -- {MERGE_PLACEHOLDERS}",
            command("merge")?.replace('%', "%%")
        ),
    };
    let installed = install::install(&History::here(Keys::clone(&app.keys))?, &drivers)?;
    let here = std::env::current_dir().unwrap_or_default();
    app.ui.note(&format!(
        "git diff, git log -p and merges in this clone now understand the secrets in:\n  {}\n\
         The patterns are in {}.",
        Vec::from_iter(installed.patterns).join("\n  "),
        fs::relative(&installed.attributes_file.canonicalize()?, &here).display()
    ));
    Ok(Outcome::Done)
}

/// The key options again as flags, with paths that hold wherever git runs the drivers. Config
/// files are left out, since the drivers read those themselves.
fn key_flags(app: &App) -> anyhow::Result<Vec<OsString>> {
    let options = app.options.key_options(&Config::default());
    let mut flags = Vec::<OsString>::new();
    let private = options.private.iter().map(|it| (Half::Private, &it.value));
    let public = options.public.iter().map(|it| (Half::Public, &it.value));
    for (half, source) in private.chain(public) {
        check_lasts(half, source, &app.keys)?;
        flags.push(format!("--{}", source.option(half).replace('_', "-")).into());
        flags.push(match source {
            KeySource::File(path) => std::path::absolute(path)?.into(),
            KeySource::Variable(text)
            | KeySource::Base64Variable(text)
            | KeySource::Command(text) => text.into(),
        });
    }
    let recipients_file = options.gpg_recipients_file.map(|it| it.value);
    for (flag, path) in [
        ("--gpg-gnupghome", options.gpg.home),
        ("--gpg-recipients-file", recipients_file),
    ] {
        if let Some(path) = path {
            refuse_pipe(&path)?;
            flags.extend([flag.into(), std::path::absolute(path)?.into()]);
        }
    }
    if let Some(list) = options.gpg_recipients {
        flags.push(format!("--gpg-recipients={}", list.value).into());
    }
    if options.gpg.always_trust {
        flags.push("--gpg-always-trust".into());
    }
    Ok(flags)
}

/// Fails unless the drivers will be able to read a key. That also keeps one that was pasted in
/// place of its name out of git's config.
fn check_lasts(half: Half, source: &KeySource, keys: &Keys) -> Result<(), Diagnostic> {
    source.path().map_or(Ok(()), refuse_pipe)?;
    let is_there = !source.is_absent() && source.path().is_none_or(fs::is_readable);
    // A sound key is not loaded, since that could ask for its passphrase or run its command.
    match half {
        _ if is_there && !source.is_pasted_key() => {}
        Half::Private => drop(keys.load_private(source)?),
        Half::Public => drop(keys.load_public(source)?),
    }
    Ok(())
}

/// `<(command)` and `/dev/stdin` belong to this process alone.
fn refuse_pipe(path: &Path) -> Result<(), Diagnostic> {
    let is_own = ["/dev/fd", "/dev/stdin", "/proc"]
        .iter()
        .any(|it| path.starts_with(it));
    if is_own || path.exists() && !path.is_file() && !path.is_dir() {
        let message = format!(
            "{} is a pipe, which will be gone when git runs the drivers",
            path.display()
        );
        let help =
            "name a file, or give the command that prints the key with --pkcs7-private-key-command";
        return Err(Diagnostic::new(message).help(help));
    }
    Ok(())
}

/// A broken config file, perhaps the very one being merged, must not stop git. The drivers never
/// start a plugin.
fn driver_keys(app: &App, console: Arc<dyn Console>) -> Keys {
    let mut options = app.options.key_options(&Config::load().unwrap_or_default());
    // A retired key is deleted sooner or later, and the others must go on working.
    options.private.retain(|named| !named.value.is_absent());
    Keys::new(options, app.projects.clone(), console)
}

/// Git abandons the whole diff if this fails, so it shows what it can.
fn textconv(file: &Path, app: &App) -> anyhow::Result<Outcome> {
    // Git converts each side of each file in a new process, under a pager: no place for a prompt.
    let keys = driver_keys(app, Arc::new(Silent));
    match fs::read(file) {
        Ok(source) => {
            let history = History::here(keys).ok();
            let labelled = history.and_then(|history| textconv::convert(&history, &source));
            app.ui.output(labelled.unwrap_or(source).bytes())?;
        }
        Err(fs::Error::TooLarge { .. }) => app
            .ui
            .output("<too large for eyaml; use git diff --no-textconv>\n")?,
        Err(error) => return Err(Diagnostic::from(error).into()),
    }
    Ok(Outcome::Done)
}

fn merge(args: &MergeArgs, app: &App) -> anyhow::Result<Outcome> {
    let keys = driver_keys(app, app.ui.clone());
    // Before version 2.44, git leaves the labels' placeholders as they are.
    let label = |at: usize, otherwise| {
        let given = args.labels.get(at).and_then(|label| label.to_str());
        given
            .filter(|label| !label.starts_with('%'))
            .unwrap_or(otherwise)
    };
    let request = merge::Request {
        files: Three {
            base: &args.base,
            ours: &args.ours,
            theirs: &args.theirs,
        },
        path: &args.path,
        labels: Three {
            base: label(0, "base"),
            ours: label(1, "ours"),
            theirs: label(2, "theirs"),
        },
        marker_size: args.marker_size.into(),
    };
    Ok(
        match merge::merge(&History::here(keys)?, &request, &*app.ui)? {
            Merged::Clean => Outcome::Done,
            Merged::Conflicted => Outcome::Failed,
        },
    )
}
