//! `eyaml init`: gives a repository its first key pair and encrypted levels.
//!
//! The private key is written first and hiera.yaml last, so a run that is cut short can be repeated.

mod levels;

use std::path::{Path, PathBuf};

use self::levels::NewLevels;
use super::{Existing, Half, KeySource, Keys, NewPair, PublicKey};
use crate::base::console::Silent;
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::{printable, shell_word};
use crate::base::source::Source;
use crate::git::would_track;
use crate::hiera::{Config, Layer, Level, Placement, Version};
use crate::pkcs7::Recipe;
use crate::project::{Project, git_root};
use crate::sys::fs::{self, Destination};

pub(crate) struct Init<'a> {
    pub(crate) key_dir: Option<&'a Path>,
    /// Absolute, with no slash at its end.
    pub(crate) server_dir: &'a str,
    pub(crate) recipe: Recipe,
    pub(crate) keys: &'a Keys,
}

/// The pair that the levels will use.
enum Pair {
    New(NewPair),
    /// The repository has its public key already, and this is the private one's file.
    Committed(PathBuf),
}

impl Init<'_> {
    /// Returns what to tell the user.
    pub(crate) fn run(&self) -> Result<String, Diagnostic> {
        let here = fs::resolve(Path::new("."))?;
        let project = self.keys.projects().here();
        let project = project.as_deref();
        let root = project.map_or(here.as_path(), |project| root_for(project, &here));
        if let Some(error) = project.and_then(|it| it.config_errors().into_iter().next()) {
            return Err(error);
        }
        let levels = project.into_iter().flat_map(|it| &it.hiera.levels);
        let levels =
            Vec::from_iter(levels.filter(|it| !matches!(it.config.layer, Layer::Module(_))));
        if let Some(level) = levels.iter().find(|level| level.decrypts()) {
            return Ok(format!(
                "Nothing to do: {} has an encrypted level already, \"{}\".\n\
                 `eyaml verify` shows its keys, and which of them you hold.\n",
                printable(level.config.file.name()),
                printable(&level.name)
            ));
        }

        let (before, after) = self.plan_config(project, root, &levels)?;
        let public = root.join("keys").join(Half::Public.file_name());
        if let Some(path) = [after.path(), &public]
            .iter()
            .find(|it| !fs::is_inside(it, root))
        {
            let message = format!("{} leads out of the repository", path.display());
            return Err(
                Diagnostic::new(message).help("replace the symbolic link with the real thing")
            );
        }
        let config = Destination::new(after.path())?;
        let private = match self.pair(project, root, &public)? {
            Pair::Committed(private) => private,
            Pair::New(pair) => {
                pair.store(Existing::Refuse, &Silent)?;
                if !public.exists() {
                    fs::create_parent(&public)?;
                    Destination::new(&public)?.write_new(pair.public.stored())?;
                }
                pair.private_path().into()
            }
        };
        let expected = before.map(|before| before.encode().into_owned());
        config.replace(expected.as_deref(), &after.encode())?;
        self.warn_about_git(root, &here, &private, &public);

        let folder = after.path().parent().unwrap_or(root);
        let datadir = levels.last().filter(|it| is_plain_folder(it));
        let datadir = folder.join(datadir.map_or("data", |it| &it.datadir.written));
        let [config, public, data] = [after.path(), &public, &datadir.join("nodes/CERTNAME.eyaml")]
            .map(|path| shell_word(fs::relative(path, &here).display()));
        Ok(self.steps(&shell_word(private.display()), &public, &config, &data))
    }

    fn warn_about_git(&self, root: &Path, here: &Path, private: &Path, public: &Path) {
        let console = self.keys.console();
        if would_track(&root.join("hiera.yaml")) && !would_track(public) {
            let warning = Diagnostic::new("git ignores the public key, which your colleagues need");
            let name = shell_word(fs::relative(public, here).display());
            console.warn_of(&warning.help(format!("add it with `git add -f {name}`")));
        }
        if git_root(root).is_none() && fs::is_inside(private, root) {
            let warning = Diagnostic::new("the private key is in the folder that you will commit");
            console.warn_of(&warning.help("move it to a folder under ~/.eyaml/keys/"));
        }
    }

    /// hiera.yaml as it is, if there is one, and as it will be.
    fn plan_config(
        &self,
        project: Option<&Project>,
        root: &Path,
        levels: &[&Level],
    ) -> Result<(Option<Source>, Source), Diagnostic> {
        let mut new = NewLevels {
            server_dir: self.server_dir,
            datadir: None,
            taken: levels.iter().map(|level| level.name.as_str()).collect(),
        };
        let configs = project.into_iter().flat_map(|it| &it.hiera.configs);
        let is_own = |config: &&std::sync::Arc<Config>| !matches!(config.layer, Layer::Module(_));
        let Some(config) = configs.filter(is_own).last() else {
            if let Some(project) = project.filter(|it| !it.hiera.rival_configs.is_empty()) {
                return Err(project.missing_config().unwrap_or_else(not_a_control_repo));
            }
            if root.join("hiera.yaml").exists() || root.join("metadata.json").exists() {
                return Err(not_a_control_repo());
            }
            return Ok((None, new.in_new_file(&root.join("hiera.yaml"))));
        };
        // Secrets go beside the other data, even if each level names that folder itself.
        let last = levels.last().filter(|level| is_plain_folder(level));
        new.datadir = last.map(|level| level.datadir.written.as_str());
        let before = fs::read(config.file.path())?;
        let name = config.file.name();
        if config.version != Version::V5 {
            let message = format!("{name} is not of version 5, the only one that init can add to");
            return Err(
                Diagnostic::new(message).help("convert it to version 5, then run this again")
            );
        }
        match new.added_to(&before) {
            Some(after) => Ok((Some(before), after)),
            None => Err(
                Diagnostic::new(format!("cannot add levels to {name} as it is written"))
                    .help("write its `hierarchy:` as a plain list, then run this again"),
            ),
        }
    }

    fn pair(
        &self,
        project: Option<&Project>,
        root: &Path,
        public: &Path,
    ) -> Result<Pair, Diagnostic> {
        let committed = match public.symlink_metadata() {
            Ok(_) => Some(self.keys.load_public(&KeySource::File(public.into()))?),
            Err(_) => None,
        };
        let folder = match (self.key_dir, &committed) {
            (Some(folder), _) => std::path::absolute(folder).unwrap_or(folder.into()),
            (None, Some(committed)) => return self.private_half_of(committed).map(Pair::Committed),
            (None, None) => {
                refuse_if_encrypted(project, root)?;
                unused_home_folder(root)?
            }
        };
        refuse_if_tracked(&folder.join(Half::Private.file_name()))?;
        let pair = NewPair::in_folder(&folder, &self.recipe, self.keys)?;
        match committed {
            Some(committed) if committed.fingerprint() != pair.public.fingerprint() => {
                Err(not_at_hand(&committed))
            }
            _ => Ok(Pair::New(pair)),
        }
    }

    fn private_half_of(&self, public: &PublicKey) -> Result<PathBuf, Diagnostic> {
        let private = self.keys.for_value().private_key(public.fingerprint());
        let path = private.as_ref().and_then(|key| key.source().path());
        let path = path.ok_or_else(|| not_at_hand(public))?;
        refuse_if_tracked(path)?;
        Ok(path.into())
    }

    fn steps(&self, private: &str, public: &str, config: &str, data: &str) -> String {
        let server = Path::new(self.server_dir);
        let [server_private, server_public] =
            Half::BOTH.map(|half| shell_word(server.join(half.file_name()).display()));
        let server = shell_word(self.server_dir);
        format!(
            "\
Private key: {private}
Public key:  {public}
Added three encrypted levels to {config}: for a node, for a role, and common.

1. Back up the private key, for example in your password manager. No secret opens without it.
2. Copy both keys to each server that compiles catalogs. If the folder below holds other keys,
   pick a new one, here and in {config}. Then run as root:
     puppetserver gem list -i hiera-eyaml || puppetserver gem install hiera-eyaml
     install -d -o puppet -g puppet -m 0700 {server}
     install -b -o puppet -g puppet -m 0400 private_key.pkcs7.pem {server_private}
     install -b -o puppet -g puppet -m 0444 public_key.pkcs7.pem {server_public}
3. Add a secret, with the node's certname in the file's name:
     eyaml set {data} profile::db::password
4. Commit {config}, {public} and the secret, then deploy.
"
        )
    }
}

/// Where hiera.yaml is, or will be. In a monorepo, a new one goes into the Puppet environment
/// round the current folder. A clone of dotfiles in the home folder is no control repository.
fn root_for<'p>(project: &'p Project, here: &'p Path) -> &'p Path {
    let root = project.root();
    if project.hiera.has_config() {
        return root;
    }
    let signs = ["environment.conf", "Puppetfile", "manifests/site.pp"];
    let mut folders = here.ancestors().take_while(|it| it.starts_with(root));
    let environment = folders.find(|it| signs.iter().any(|sign| it.join(sign).exists()));
    let is_home =
        std::env::home_dir().is_some_and(|home| home.canonicalize().is_ok_and(|it| it == root));
    environment.unwrap_or(if is_home { here } else { root })
}

/// Whether a level's datadir is one folder of the checkout, with no variable in it.
fn is_plain_folder(level: &Level) -> bool {
    level.datadir.placement == Placement::Inside && !level.datadir.written.contains("%{")
}

/// A folder that exists may hold the key of another repository with the same name.
fn unused_home_folder(root: &Path) -> Result<PathBuf, Diagnostic> {
    let name = root
        .file_name()
        .map_or("puppet".into(), |name| name.to_string_lossy());
    let names = (1..1000).map(|number| match number {
        1 => name.to_string(),
        _ => format!("{name}-{number}"),
    });
    let folder = super::home_folder().and_then(|home| {
        let mut folders = names.map(|name| home.join(name));
        folders.find(|folder| folder.symlink_metadata().is_err())
    });
    let error = Diagnostic::new("found no folder for the private key under ~/.eyaml/keys");
    folder.ok_or(error.help("name one with --key-dir"))
}

/// A new key would not open the values that are there, and might replace theirs on the servers.
fn refuse_if_encrypted(project: Option<&Project>, root: &Path) -> Result<(), Diagnostic> {
    let mut secrets = project
        .filter(|it| it.root() == root)
        .into_iter()
        .flat_map(Project::secrets);
    let Some(first) = secrets.next() else {
        return Ok(());
    };
    let name = first.file.name();
    let message = format!("{name} has encrypted values already, which a new key would not open");
    let help = "name the folder that holds their pair with --key-dir; an empty one gets a new pair";
    Err(Diagnostic::new(message).help(help))
}

fn refuse_if_tracked(private: &Path) -> Result<(), Diagnostic> {
    if !would_track(private) {
        return Ok(());
    }
    let message = format!("git would commit the private key {}", private.display());
    let help = "keep it outside any repository and name that folder with --key-dir, or add it to \
                .gitignore";
    Err(Diagnostic::new(message).help(help))
}

fn not_at_hand(public: &PublicKey) -> Diagnostic {
    let source = public.source();
    Diagnostic::new(format!(
        "{source} is there already, and its private key is not at hand"
    ))
    .help("name the folder that holds that pair with --key-dir")
}

fn not_a_control_repo() -> Diagnostic {
    Diagnostic::new("this is a module, and secrets belong in the control repository")
        .help("run this in the repository that holds the environment's hiera.yaml")
}
