//! `eyaml git install`, and the two drivers that it has git run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};

use super::config::Config;
use super::{App, Outcome};
use crate::base::console::Console;
use crate::base::secret::Plaintext;
use crate::history::install::{self, Drivers};
use crate::history::merge::{self, Merged, Three};
use crate::history::{Workspace, textconv};
use crate::keys::discovery::{KeyFinder, KeyOptions};
use crate::keys::keyring::{Half, KeySource};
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
    let options = key_flags(&app.options.keys(&Config::default(), &*app.ui))?;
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
    let installed = install::install(&Workspace::here(&app.keys)?, &drivers)?;
    let here = std::env::current_dir().unwrap_or_default();
    app.ui.note(&format!(
        "git diff, git log -p and merges in this clone now understand the secrets in:\n  {}\n\
         The patterns are in {}.",
        Vec::from_iter(installed.patterns).join("\n  "),
        fs::relative(&installed.attributes_file.canonicalize()?, &here).display()
    ));
    Ok(Outcome::Done)
}

/// The options again as flags, with paths that hold wherever git runs the drivers.
fn key_flags(options: &KeyOptions) -> anyhow::Result<Vec<OsString>> {
    let mut flags = Vec::<OsString>::new();
    let private = options
        .private
        .iter()
        .map(|chosen| (Half::Private, &chosen.source));
    for (half, source) in private.chain(
        options
            .public
            .iter()
            .map(|chosen| (Half::Public, &chosen.source)),
    ) {
        // This also keeps a key that was pasted in place of its name out of git's config.
        source
            .read()
            .map_err(|cause| anyhow!("cannot use the {half} key {source}: {cause}"))?;
        flags.extend(match source {
            KeySource::File(path) => [
                format!("--pkcs7-{half}-key").into(),
                std::path::absolute(path)?.into(),
            ],
            KeySource::Variable(name) => {
                [format!("--pkcs7-{half}-key-env-var").into(), name.into()]
            }
            KeySource::Base64Variable(name) => [
                format!("--pkcs7-b64-{half}-key-env-var").into(),
                name.into(),
            ],
        });
    }
    for (flag, path) in [
        ("--gpg-gnupghome", &options.gpg.home),
        ("--gpg-recipients-file", &options.gpg_recipients_file),
    ] {
        if let Some(path) = path {
            flags.extend([flag.into(), std::path::absolute(path)?.into()]);
        }
    }
    flags.extend(
        options
            .gpg_recipients
            .iter()
            .map(|list| format!("--gpg-recipients={list}").into()),
    );
    flags.extend(
        options
            .gpg
            .always_trust
            .then(|| "--gpg-always-trust".into()),
    );
    Ok(flags)
}

/// A broken config file, perhaps the very one being merged, must not stop git.
fn driver_keys(app: &App, console: Arc<dyn Console>) -> KeyFinder {
    let config = Config::load().unwrap_or_default();
    let mut options = app.options.keys(&config, &*console);
    // A retired key is deleted sooner or later, and the others must go on working.
    let is_gone = |source: &KeySource| matches!(source, KeySource::File(path) if !path.exists());
    options.private.retain(|chosen| !is_gone(&chosen.source));
    KeyFinder::new(options, console)
}

/// Git abandons the whole diff if this fails, so it shows what it can.
fn textconv(file: &Path, app: &App) -> anyhow::Result<Outcome> {
    let keys = driver_keys(app, Arc::new(Mute));
    match fs::read(file) {
        Ok(source) => {
            let workspace = Workspace::here(&keys).ok();
            let labelled = workspace.and_then(|workspace| textconv::convert(&workspace, &source));
            app.ui.output(labelled.unwrap_or(source).bytes())?;
        }
        Err(fs::Error::TooLarge { .. }) => app
            .ui
            .output("<too large for eyaml; use git diff --no-textconv>\n")?,
        Err(error) => return Err(error.into()),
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
        match merge::merge(&Workspace::here(&keys)?, &request, &*app.ui)? {
            Merged::Clean => Outcome::Done,
            Merged::Conflicted => Outcome::Failed,
        },
    )
}

/// Git converts each side of each file in a new process, under a pager: no place for a prompt.
struct Mute;

impl Console for Mute {
    fn warn(&self, _: &str) {}
    fn note(&self, _: &str) {}
    fn debug(&self, _: &str) {}
    fn trace(&self, _: &str) {}
    fn passphrase(&self, _: &str) -> Option<Plaintext> {
        None
    }
}
