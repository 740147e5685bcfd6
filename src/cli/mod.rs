//! The command line: arguments, config, prompts, printing and exit codes. One file per command.

mod access;
mod argv;
mod audit;
mod completions;
mod config;
mod cp;
mod createkeys;
mod decrypt;
mod diff;
mod edit;
mod encrypt;
mod get;
mod git;
mod help;
mod init;
mod input;
mod leak;
mod list;
mod listing;
mod lookup;
mod man;
mod mv;
mod options;
mod overview;
mod plugins;
mod prompt;
mod recrypt;
mod review;
mod rotate;
mod scan;
mod seal;
mod set;
mod ui;
mod unset;
mod verify;
mod version;

use std::process::ExitCode;
use std::sync::Arc;

use self::argv::Parsed;
use self::config::Config;
use self::options::Options;
use self::ui::{Ui, Verbosity};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::keys::Keys;
use crate::plugin::Installed;

#[derive(clap::Subcommand)]
enum Command {
    Createkeys(createkeys::Args),
    Init(init::Args),
    Encrypt(encrypt::Args),
    Decrypt(decrypt::Args),
    Edit(edit::Args),
    Get(get::Args),
    Set(set::Args),
    Unset(unset::Args),
    Cp(cp::Args),
    Mv(mv::Args),
    Seal(seal::Args),
    Diff(diff::Args),
    Git(git::Args),
    Leak(leak::Args),
    Audit(audit::Args),
    Access(access::Args),
    Lookup(lookup::Args),
    Recrypt(recrypt::Args),
    Rotate(rotate::Args),
    Verify(verify::Args),
    List(list::Args),
    Scan(scan::Args),
    Version(version::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    fn run(self, app: &App) -> anyhow::Result<Outcome> {
        match self {
            Self::Createkeys(args) => createkeys::run(args, app),
            Self::Init(args) => init::run(args, app),
            Self::Encrypt(args) => encrypt::run(args, app),
            Self::Decrypt(args) => decrypt::run(args, app),
            Self::Edit(args) => edit::run(args, app),
            Self::Get(args) => get::run(args, app),
            Self::Set(args) => set::run(args, app),
            Self::Unset(args) => unset::run(args, app),
            Self::Cp(args) => cp::run(args, app),
            Self::Mv(args) => mv::run(args, app),
            Self::Seal(args) => seal::run(args, app),
            Self::Diff(args) => diff::run(args, app),
            Self::Git(args) => git::run(args, app),
            Self::Leak(args) => leak::run(args, app),
            Self::Access(args) => access::run(args, app),
            Self::Audit(args) => audit::run(args, app),
            Self::Lookup(args) => lookup::run(args, app),
            Self::Recrypt(args) => recrypt::run(args, app),
            Self::Rotate(args) => rotate::run(args, app),
            Self::Verify(args) => verify::run(args, app),
            Self::List(args) => list::run(args, app),
            Self::Scan(args) => scan::run(args, app),
            Self::Version(args) => version::run(args, app),
            Self::Completions(args) => completions::run(args, app),
            Self::Man(args) => man::run(args, app),
        }
    }

    /// A checking command keeps exit code 1 for "found something", so it fails with 2.
    fn is_check(&self) -> bool {
        match self {
            Self::Diff(args) => args.is_check(),
            Self::Scan(_) => true,
            Self::Access(args) => args.is_check(),
            _ => matches!(self, Self::Audit(_) | Self::Leak(_) | Self::Verify(_)),
        }
    }

    /// The audit runs inside repositories that nobody trusts yet, and needs no option of theirs.
    /// Git's drivers read the config themselves, so that a broken one does not stop git.
    fn reads_config(&self) -> bool {
        !matches!(
            self,
            Self::Audit(_) | Self::Access(_) | Self::Git(_) | Self::Completions(_) | Self::Man(_)
        )
    }
}

/// How a command ended, short of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Done = 0,
    /// A check found something, or the command failed and has said why.
    Failed = 1,
    /// Wrong usage, or a check could not be done; the command has said why.
    Unable = 2,
}

/// The error for wrong usage that the argument parser can't see. It exits with 2.
fn usage(error: impl Into<Diagnostic>) -> anyhow::Error {
    Misuse(error.into()).into()
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(Diagnostic);

/// What every command is given.
struct App {
    ui: Arc<Ui>,
    config: Config,
    options: Options,
    projects: crate::project::Projects,
    keys: Keys,
    /// None if this command may start no plugin.
    plugins: Option<Arc<Installed>>,
}

impl App {
    fn new(options: Options, config: Config, plugins: Option<Installed>) -> Self {
        let ui = Arc::new(Ui::new(options.verbosity(&config)));
        for file in &config.files {
            ui.debug(&format!("Loaded config from {}", file.display()));
        }
        options.trace(&config, &*ui);
        let projects = crate::project::Projects::default();
        let plugins =
            plugins.map(|plugins| Arc::new(plugins.with_defaults(config.plugin_options())));
        let mut key_options = options.key_options(&config);
        key_options.plugins = plugins.clone().map(|plugins| plugins as _);
        let keys = Keys::new(key_options, projects.clone(), ui.clone());
        Self {
            ui,
            config,
            options,
            projects,
            keys,
            plugins,
        }
    }
}

pub(crate) fn run() -> ExitCode {
    crate::sys::platform::forbid_core_dumps();
    let outcome = match argv::parse(std::env::args_os().collect()) {
        Ok(parsed) => execute(parsed),
        Err(error) => {
            let _ = error.print();
            if error.use_stderr() {
                Outcome::Unable
            } else {
                Outcome::Done
            }
        }
    };
    crate::sys::signals::deliver();
    ExitCode::from(outcome as u8)
}

fn execute(parsed: Parsed) -> Outcome {
    let Parsed {
        command,
        options,
        plugins,
    } = parsed;
    let is_check = command.is_check();
    let config = if command.reads_config() {
        Config::load()
    } else {
        Ok(Config::default())
    };
    let (ui, result) = match config {
        Ok(config) => {
            let app = App::new(options, config, plugins);
            let is_filter = matches!(command, Command::Encrypt(_) | Command::Decrypt(_));
            app.config.warn(&*app.ui, is_filter);
            (Arc::clone(&app.ui), command.run(&app))
        }
        Err(error) => (Arc::new(Ui::new(Verbosity::Normal)), Err(error)),
    };
    ui.end_progress();
    result.unwrap_or_else(|error| {
        if let Some(Misuse(misuse)) = error.downcast_ref() {
            ui.report(&misuse.clone().into());
            return Outcome::Unable;
        }
        ui.fail(&error);
        if is_check {
            Outcome::Unable
        } else {
            Outcome::Failed
        }
    })
}
