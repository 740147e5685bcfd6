//! The key that the server would use for a level, and what stands for it on this machine.
//! The user's flags and config files have no say here.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::{Half, KeySource};
use crate::base::diagnostic::Diagnostic;
use crate::hiera::{Level, LocationKind, Part, Template, Variable};
use crate::project::Project;
use crate::sys::fs;
use crate::token::Tag;

/// A level's PKCS7 options.
#[derive(Clone, Debug)]
pub(crate) struct LevelKey<'p> {
    pub(crate) level: &'p Level,
    pub(crate) private: Option<KeyOption>,
    pub(crate) public: Option<KeyOption>,
}

/// Where a level says that one half of its pair is.
#[derive(Clone, Debug)]
pub(crate) struct KeyOption {
    /// A path, or `$NAME` for an environment variable.
    pub(crate) written: String,
    /// With the variables filled in that the file's own path settles. For `hosts/db1.eyaml`,
    /// read as `hosts/%{trusted.certname}.eyaml`, `/pki/%{trusted.certname}.pem` is `/pki/db1.pem`.
    pub(crate) filled: String,
    /// The written path holds a variable that can differ between the nodes of one environment.
    pub(crate) varies_by_node: bool,
    /// The very file or variable, if this machine has it.
    pub(crate) here: Option<KeySource>,
    /// Where the repository may keep a copy, best first: any path that ends as the server's does.
    /// For `/etc/prod/a.pem` they include `keys/prod/a.pem` and `keys/a.pem`.
    pub(crate) copy_paths: Vec<PathBuf>,
}

impl<'p> LevelKey<'p> {
    pub(crate) fn of(project: &Project, level: &'p Level, file: Option<&Path>) -> Self {
        let option = |half| KeyOption::of(project, level, half, file);
        Self {
            level,
            private: option(Half::Private),
            public: option(Half::Public),
        }
    }

    pub(crate) fn half(&self, half: Half) -> Option<&KeyOption> {
        match half {
            Half::Private => self.private.as_ref(),
            Half::Public => self.public.as_ref(),
        }
    }

    /// What the server calls the key. None for a level with no PKCS7 key, such as a GPG one.
    pub(crate) fn name(&self) -> Option<&str> {
        Some(&self.private.as_ref().or(self.public.as_ref())?.filled)
    }

    pub(crate) fn varies_by_node(&self) -> bool {
        let mut halves = self.private.iter().chain(&self.public);
        halves.any(|half| half.varies_by_node)
    }

    /// Whether both name the same file, or variable, for either half.
    pub(crate) fn is_same_as(&self, other: &LevelKey<'_>) -> bool {
        Half::BOTH.into_iter().any(|half| {
            let both = self.half(half).zip(other.half(half));
            both.is_some_and(|(own, others)| own.filled == others.filled)
        })
    }
}

impl KeyOption {
    fn of(project: &Project, level: &Level, half: Half, file: Option<&Path>) -> Option<Self> {
        let text = |option: &str| Some(level.option(option)?.value.as_str()?.to_owned());
        let variable = text(&format!("pkcs7_{half}_key_env_var"))
            .map(KeySource::Variable)
            .or_else(|| {
                text(&format!("pkcs7_b64_{half}_key_env_var")).map(KeySource::Base64Variable)
            });
        let path = text(half.option()).map(|written| {
            let value = |variable: &Variable| value_in_path(project, level, file?, variable);
            Self::of_path(project.root(), written, &value)
        });
        // As in hiera-eyaml, a variable beats a path.
        let Some(variable) = variable else {
            return path;
        };
        let (here, copy_paths) = path.map(|it| (it.here, it.copy_paths)).unwrap_or_default();
        Some(Self {
            written: variable.to_string(),
            filled: variable.to_string(),
            varies_by_node: variable.to_string().contains("%{"),
            here: Some(variable).filter(|it| !it.is_absent()).or(here),
            copy_paths,
        })
    }

    /// For a path with no file to fill its variables from.
    pub(crate) fn at(root: &Path, written: &str) -> Self {
        Self::of_path(root, written.into(), &|_| None)
    }

    fn of_path(root: &Path, written: String, value: &dyn Fn(&Variable) -> Option<String>) -> Self {
        let as_text = |_| vec![Part::Literal(written.clone())];
        let parts = Template::parse(&written).map_or_else(as_text, |template| template.parts);
        let mut filled = String::new();
        // A copy's path must hold the part that tells one node's key from another's.
        let mut shared_length = None;
        for part in &parts {
            match part {
                Part::Literal(text) => filled += text,
                Part::Variable(variable) => {
                    if varies_by_node(variable) {
                        shared_length.get_or_insert(filled.len());
                    }
                    filled += &value(variable).unwrap_or(format!("%{{{}}}", variable.written));
                }
            }
        }
        let starts = filled.match_indices('/').map(|(slash, _)| slash + 1);
        let tails = [0]
            .into_iter()
            .chain(starts)
            .filter(|&start| shared_length.is_none_or(|length| start <= length))
            .filter_map(|start| filled.get(start..))
            .filter(|tail| !tail.starts_with('/') && !tail.contains("%{") && !tail.contains("../"));
        let copies = tails.flat_map(|tail| [root.join("keys").join(tail), root.join(tail)]);
        let exact = Some(root.join(&filled)).filter(|path| fs::is_readable(path));
        Self {
            varies_by_node: shared_length.is_some(),
            here: exact.map(KeySource::File),
            copy_paths: copies.collect(),
            written,
            filled,
        }
    }

    /// The repository's copy, going by its name alone.
    pub(crate) fn copy(&self) -> Option<&Path> {
        let mut paths = self.copy_paths.iter().map(PathBuf::as_path);
        paths.find(|path| fs::is_readable(path))
    }
}

fn varies_by_node(variable: &Variable) -> bool {
    let is_servers = matches!(variable.name.as_str(), "environment" | "server_facts");
    !is_servers && !variable.name.starts_with("settings::")
}

/// The value that a variable has when a level reads a file, if the file's path settles it.
fn value_in_path(
    project: &Project,
    level: &Level,
    file: &Path,
    variable: &Variable,
) -> Option<String> {
    let name = project.name_of(file).map(|name| project.root().join(name));
    let file = name.or_else(|| std::path::absolute(file).ok())?;
    level.locations.iter().find_map(|location| {
        let is_glob = location.kind == LocationKind::Glob;
        let own = pattern(&location.template, variable, is_glob);
        let datadir = pattern(&level.datadir.template, variable, false);
        let with_datadir = format!("{}/{own}", datadir.trim_end_matches('/'));
        // A datadir of `.` or `../data` is not part of the file's path as written.
        [with_datadir, own].into_iter().find_map(|pattern| {
            let regex = Regex::new(&format!("(?:^|/){pattern}$")).ok()?;
            Some(regex.captures(file.to_str()?)?.get(1)?.as_str().to_owned())
        })
    })
}

/// A regular expression for a path, which captures the value of one of its variables.
fn pattern(template: &Template, wanted: &Variable, is_glob: bool) -> String {
    template.as_regex(is_glob, |it| {
        match (&it.name, &it.keys) == (&wanted.name, &wanted.keys) {
            true => "([^/]+)",
            false => "[^/]*",
        }
    })
}

/// Why a level can't open values of a method, going by its options. Under Puppet they have no
/// defaults.
pub(crate) fn missing_option(level: &Level, method: &Tag) -> Option<Diagnostic> {
    // Only hiera-eyaml 3 needs the public key to decrypt.
    let mut missing = level.missing_options(method).into_iter();
    let needed = missing
        .find(|it| it.name() != Half::Public.option())?
        .name();
    let message = format!(
        "the level \"{}\" has no {needed} option, so Puppet cannot open its {method} values",
        level.name
    );
    let at = level.config.file.location(level.name_span.start);
    let help = format!("add {needed} to the level's options, or use a method that it has");
    Some(Diagnostic::new(message).at(at).help(help))
}

/// The method that a level's options are for: `kms_key_id` means KMS. PKCS7 wins among several.
pub(super) fn method_of(level: &Level) -> Option<Tag> {
    if let Some(named) = level
        .option("encrypt_method")
        .and_then(|it| it.value.as_str())
    {
        return Some(named.into());
    }
    let prefixes = level.options.iter().flat_map(|it| it.name.split_once('_'));
    prefixes.map(|(prefix, _)| Tag::from(prefix)).min()
}
