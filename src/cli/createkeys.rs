//! `eyaml createkeys`.

use std::path::{Path, PathBuf};

use super::{App, Outcome, usage};
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::git::would_track;
use crate::keys::{Existing, Half, NewPair, Origin};
use crate::pkcs7::Recipe;
use crate::sys::fs;
use crate::token::Tag;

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
    match app.options.method(&app.config).map(|method| method.value) {
        None | Some(Tag::Pkcs7) => {}
        Some(Tag::Gpg) => {
            let error = Diagnostic::new("GPG keys are made by GnuPG");
            return Err(error.help("run `gpg --generate-key`").into());
        }
        Some(other) => return super::plugins::create_keys(&other, app),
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
        if !app.ui.confirm(&question, false) {
            return Err(Diagnostic::new("User aborted; no key was changed").into());
        }
    }
    NewPair::make(&private, &public, &recipe, &app.keys)?.store(existing, &*app.ui)?;
    if app.options.key_bits(&app.config) < Recipe::DEFAULT_BITS {
        app.ui.warn("a key under 2048 bits is weak");
    }
    warn_if_git_would_take(&private, app);
    app.ui.note("Keys created OK");
    Ok(Outcome::Done)
}

fn warn_if_git_would_take(private: &Path, app: &App) {
    if would_track(private) {
        let name = private.file_name().unwrap_or_default().to_string_lossy();
        let message = format!("git would commit the private key {}", private.display());
        app.ui.warn_of(&Diagnostic::new(message).help(format!(
            "move it to a folder under ~/.eyaml/keys/, where it is found too, or add the line \
             `{name}` to .gitignore"
        )));
    }
}

fn key_file(half: Half, app: &App) -> anyhow::Result<PathBuf> {
    let (path, is_users_own) = match &app.options.files(half, &app.config)[..] {
        [] => (half.default_path(), false),
        [named] => (
            named.value.clone(),
            !matches!(named.origin, Origin::Clone(_)),
        ),
        _ => {
            let message = "createkeys makes one pair, so name one private key";
            return Err(usage(Diagnostic::new(message)));
        }
    };
    if !is_users_own && !is_in_work_tree(&path)? {
        let error = Diagnostic::new(format!(
            "{} is outside this folder, and only files in this folder say to write there",
            path.display()
        ));
        let help = format!("if that is what you want, pass --pkcs7-{half}-key with that path");
        return Err(error.help(help).into());
    }
    Ok(path)
}

/// A clone's own config or symbolic links must not lead a write out of it, or into `.git`.
fn is_in_work_tree(path: &Path) -> Result<bool, Diagnostic> {
    let (real, here) = (fs::resolve(path)?, fs::resolve(Path::new("."))?);
    let inside = real.strip_prefix(here);
    Ok(inside.is_ok_and(|inside| inside.iter().all(|name| !name.eq_ignore_ascii_case(".git"))))
}
