//! `eyaml rotate`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::recrypt::{Bar, BulkArgs};
use super::{App, Outcome, Usage};
use crate::base::console::Console;
use crate::base::printable::printable;
use crate::hiera::Overrides;
use crate::history;
use crate::keys::keyring::Half;
use crate::pkcs7::Envelope;
use crate::recrypt::{Rotated, Rotation};
use crate::sys::fs;
use crate::token::Ciphertext;

/// Move a repository to a new key: its data and hiera.yaml, in one commit
///
/// Re-encrypts every secret that the old key opens and reads it back, switches the key paths in
/// hiera.yaml, and replaces the repository's copy of the public key. If a run is interrupted, the
/// same command finishes it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml rotate --to ~/keys/2027 --server-dir /etc/puppetlabs/puppet/eyaml/2027
  eyaml rotate --to ~/keys/2027 --pkcs7-private-key ~/keys/old.pem --dry-run")]
pub(super) struct Args {
    /// The control repository [default: the one round the current folder]
    repo: Option<PathBuf>,
    /// The folder of the new key pair, which is made if it is absent
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// Where the servers will have that pair [default: the absolute path of --to]
    #[arg(long, value_name = "DIR")]
    server_dir: Option<String>,
    /// Leave this file or folder out, such as test fixtures under a key of their own
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// The environment's config, if it is not hiera.yaml at the root
    #[arg(long, value_name = "FILE")]
    hiera_config: Option<PathBuf>,
    /// The servers' global hiera.yaml, if it has levels that decrypt
    #[arg(long, value_name = "FILE")]
    global_config: Option<PathBuf>,
    #[command(flatten)]
    bulk: BulkArgs,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    args.bulk.limit_cores()?;
    let root = match &args.repo {
        Some(folder) => folder.clone(),
        None => fs::current_repo(),
    };
    let server_dir = match args.server_dir.clone() {
        Some(folder) if folder.is_empty() => bail!(Usage("--server-dir must not be empty".into())),
        Some(folder) => folder,
        None => absolute(&args.to)?,
    };
    let rotation = Rotation {
        root: &root,
        configs: Overrides {
            config: args.hiera_config.clone(),
            global_config: args.global_config.clone(),
            ..Overrides::default()
        },
        to: &args.to,
        server_dir: &server_dir,
        recipe: app.options.recipe(&app.config)?,
        skip_methods: &args.bulk.skip_method,
        excluded: &args.exclude,
        is_dry_run: args.bulk.dry_run,
        would_track: &crate::git::would_track,
        keys: &app.keys,
        console: &*app.ui,
        progress: &Bar::new(&app.ui),
    };
    let rotated = rotation.run()?;
    report(&args, &rotated, app)?;
    if !args.bulk.dry_run {
        app.ui
            .output(next_steps(&args.to, &server_dir, &root, &rotated))?;
    }
    Ok(Outcome::Done)
}

/// With `..` resolved, since the folder before it need not exist on a server.
fn absolute(folder: &Path) -> anyhow::Result<String> {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(folder)?.components() {
        if part == std::path::Component::ParentDir {
            whole = whole.canonicalize().unwrap_or(whole);
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    Ok(whole
        .to_str()
        .context("--to is not UTF-8, so hiera.yaml cannot name it\nhelp: pass --server-dir")?
        .into())
}

fn report(args: &Args, rotated: &Rotated, app: &App) -> anyhow::Result<()> {
    let say = |done: &str, planned: &str, rest: String| {
        app.ui.note(&format!(
            "{} {rest}",
            if args.bulk.dry_run { planned } else { done }
        ))
    };
    if rotated.made_pair {
        say(
            "Made",
            "Would make",
            format!("a new key pair in {}", args.to.display()),
        );
    }
    args.bulk.report(&rotated.summary, &app.ui)?;
    for config in &rotated.configs {
        say(
            "Switched",
            "Would switch",
            format!("the key paths in {}", config.display()),
        );
    }
    for copy in &rotated.public_copies {
        say(
            "Replaced",
            "Would replace",
            format!("the public key {}", copy.display()),
        );
    }
    for level in &rotated.left_alone {
        app.ui.note(&format!("Left alone: the level {level}"));
    }
    for caveat in &rotated.caveats {
        app.ui
            .warn(&format!("one commit cannot do this rotation: {caveat}"));
    }
    Ok(())
}

fn next_steps(to: &Path, server_dir: &str, root: &Path, rotated: &Rotated) -> String {
    let quote = |path: &Path| {
        let text = printable(&path.to_string_lossy());
        shlex::try_quote(&text).map_or_else(|_| text.clone(), Into::into)
    };
    let server = quote(Path::new(server_dir));
    let [private, public] = Half::BOTH.map(|half| quote(&to.join(half.file_name())));
    let mut steps = format!(
        "
Remaining steps:

1. Install the new pair on every Puppet server, and keep the old pair there:
     install -d -o puppet -g puppet -m 0500 {server}
     install -o puppet -g puppet -m 0400 {private} {public} {server}
   On Puppet Enterprise the owner is pe-puppet. Back up the new private key too.
2. Commit all of these changes together, and check that no value changed:
     eyaml diff --check HEAD~ --pkcs7-private-key OLD_KEY --pkcs7-private-key {private}
3. Deploy, then run this same command on each other branch.
"
    );
    let _ = match branches_on(root, rotated) {
        Some(branches) if branches.is_empty() => {
            writeln!(steps, "   No other branch in this clone is on the old key.")
        }
        Some(branches) => writeln!(
            steps,
            "   Still on the old key: {}",
            printable(&branches.join(", "))
        ),
        None => writeln!(
            steps,
            "   Branches were not checked, as that needs git and the old key."
        ),
    };
    steps += "\
4. Run `eyaml verify` on every merge, to catch a value that arrives under the old key.
5. Remove the old pair from the servers once no deployed branch names it.

No password has changed. The old key still opens every secret in git's history: if it
may have leaked, run `eyaml leak --key OLD_KEY` and change the secrets that it lists.
";
    steps
}

fn branches_on(root: &Path, rotated: &Rotated) -> Option<Vec<String>> {
    let old = Some(&rotated.old_keys).filter(|keys| !keys.is_empty())?;
    let opens = |ciphertext: &Ciphertext| {
        Envelope::parse(&ciphertext.bytes)
            .is_ok_and(|envelope| old.iter().any(|loaded| loaded.key.open(&envelope).is_ok()))
    };
    history::branches_holding(&history::Repo::discover(root).ok()?, opens).ok()
}
