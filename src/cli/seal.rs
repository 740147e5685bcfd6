//! `eyaml seal`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{App, Outcome};
use crate::audit;
use crate::base::console::{Console, count};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Location};
use crate::edit::{self, Sealing};
use crate::project::Project;
use crate::sys::fs;
use crate::yaml::KeyPath;

/// Encrypt values that are now in clear, where they stand; needs only the public key
///
/// Puppet delivers the same values afterwards, so each must be a string, in a file that a level
/// decrypts. With no KEY it takes those that the audit reports as plaintext-secret.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml seal --dry-run
  eyaml seal data/common.eyaml
  eyaml seal data/common.eyaml db::password api::token")]
pub(super) struct Args {
    /// The data file [default: all of the repository's]
    file: Option<PathBuf>,
    /// Dotted key paths, such as db::users.admin.password
    #[arg(value_name = "KEY")]
    keys: Vec<KeyPath>,
    /// List the values, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let mut errors = Diagnostics::default();
    let wanted = match (&args.file, args.keys.first()) {
        (Some(file), Some(key)) => {
            edit::check_order(file, key, &app.projects)?;
            BTreeMap::from([(file.clone(), args.keys.clone())])
        }
        (file, _) => reported(file.as_deref(), app, &mut errors)?,
    };
    let sealing = Sealing {
        is_dry_run: args.dry_run,
        is_all_or_none: !args.keys.is_empty(),
        keys: &app.keys,
        console: &*app.ui,
    };
    let mut total = 0;
    for (file, keys) in &wanted {
        match sealing.run(file, keys) {
            Ok(sealed) => {
                total += sealed.done.len();
                app.ui.output(String::from_iter(
                    sealed.done.iter().map(|place| format!("{place}\n")),
                ))?;
                errors.append(sealed.refused);
            }
            Err(error) => errors.add(error),
        }
    }
    let values = count(total, "value");
    if total > 0 && args.dry_run {
        app.ui
            .note(&format!("Would encrypt {values}; nothing was changed"));
    } else if total > 0 {
        app.ui.note(&format!("Encrypted {values}. Change any that was ever committed in clear, since git's history still has it"));
    } else if wanted.is_empty() && errors.is_empty() {
        let place = args
            .file
            .as_deref()
            .unwrap_or(Path::new("the data"))
            .display();
        app.ui.note(&format!(
            "The audit reports no secret in clear in {place}; name a KEY to encrypt any other"
        ));
    }
    errors.into_result()?;
    Ok(Outcome::Done)
}

/// What `plaintext-secret` reports, by file. A file that could not be searched is an error.
fn reported(
    only: Option<&Path>,
    app: &App,
    errors: &mut Diagnostics,
) -> Result<BTreeMap<PathBuf, Vec<KeyPath>>, Diagnostic> {
    let real = only
        .map(|file| file.canonicalize().map_err(fs::Error::io("read", file)))
        .transpose()?;
    let project = match only.map_or_else(|| app.projects.here(), |file| app.projects.holding(file))
    {
        Some(project) => project,
        None => Project::open(None, &Default::default())?.into(),
    };
    edit::check_config(&project)?;
    if let Some(file) = only.filter(|file| !file.is_dir() && project.levels_for(file).is_empty()) {
        edit::check_decrypted(&app.projects, file, false)?;
    }
    let here = fs::resolve(Path::new("."))?;
    let is_wanted = |path: &Path| real.as_ref().is_none_or(|real| path.starts_with(real));
    for gap in project.left_out() {
        if gap.hides_data() && is_wanted(&gap.path) {
            errors.add(gap.diagnostic.clone());
        }
    }
    for file in project
        .read_files()
        .map(|data| &data.file)
        .filter(|file| is_wanted(file.path()))
    {
        if file.unreadable().is_some() || file.data().document().is_none() {
            let error = Diagnostic::new("this file could not be read, so it was not searched")
                .help("`eyaml audit` says why");
            errors.add_at(Location::file(fs::relative(file.path(), &here)), error);
        }
    }
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    for (file, key) in audit::values_in_clear(&project) {
        if is_wanted(file.path()) {
            wanted
                .entry(fs::relative(file.path(), &here))
                .or_default()
                .push(key);
        }
    }
    Ok(wanted)
}
