//! `eyaml createkeys`.

use std::path::{Component, PathBuf};

use anyhow::bail;

use super::{App, Outcome, Usage, prompt};
use crate::base::console::Console;
use crate::keys::keyring::{self, Existing, Half};
use crate::pkcs7::Recipe;
use crate::token::Method;

/// Make a key pair
///
/// The certificate gets a name and a serial number of its own, so that each value names its key
/// and `eyaml verify` can check it with no private key.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml createkeys                          writes both keys into ./keys
  eyaml createkeys --pkcs7-keysize 4096")]
pub(super) struct Args {}

pub(super) fn run(Args {}: Args, app: &App) -> anyhow::Result<Outcome> {
    match app.keys.options().method.clone().unwrap_or_default() {
        Method::Pkcs7 => {}
        Method::Gpg => bail!("GPG keys are made by GnuPG\nhelp: run `gpg --generate-key`"),
        other => bail!(keyring::Error::UnknownMethod(other)),
    }
    let recipe = app.options.recipe(&app.config)?;
    let (private, public) = (key_file(Half::Private, app)?, key_file(Half::Public, app)?);
    let existing = if private.exists() {
        Existing::Replace
    } else {
        Existing::Refuse
    };
    for path in [&private, &public].into_iter().filter(|path| path.exists()) {
        let question = format!("Are you sure you want to overwrite \"{}\"?", path.display());
        if !prompt::confirm(&question, false)? {
            bail!("User aborted; no key was changed");
        }
    }
    keyring::store_pair(&recipe.generate()?, &private, &public, existing, &*app.ui)?;
    if app.options.key_bits(&app.config) < Recipe::DEFAULT_BITS {
        app.ui.warn("a key under 2048 bits is weak");
    }
    app.ui.note("Keys created OK");
    Ok(Outcome::Done)
}

fn key_file(half: Half, app: &App) -> anyhow::Result<PathBuf> {
    let Ok([path]) = <[PathBuf; 1]>::try_from(app.options.key_files(half, &app.config)) else {
        bail!(Usage(
            "createkeys makes one pair, so name one private key".into()
        ));
    };
    let is_flag = !app.options.flagged_files(half).is_empty();
    let option = half.option();
    let is_users_own =
        is_flag || app.config.file_of(option).is_some() && !app.config.is_from_repo(option);
    if !is_users_own && leaves_current_folder(&path)? {
        bail!(
            "{} is outside this folder, and only files in this folder say to write there\n\
             help: if that is what you want, pass --pkcs7-{half}-key with that path",
            path.display()
        );
    }
    Ok(path)
}

/// A clone's own config or symlinks must not choose where we write.
fn leaves_current_folder(path: &std::path::Path) -> std::io::Result<bool> {
    let path = std::path::absolute(path)?;
    let existing = path
        .ancestors()
        .find(|part| part.symlink_metadata().is_ok());
    let real = existing.and_then(|part| part.canonicalize().ok());
    let here = std::env::current_dir()?.canonicalize()?;
    Ok(path.components().any(|part| part == Component::ParentDir)
        || !real
            .is_some_and(|real| real.starts_with(&here) && !real.starts_with(here.join(".git"))))
}
