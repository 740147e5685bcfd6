//! hiera-eyaml's config files, which give defaults for options.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};

use crate::fs;
use crate::value::Value;
use crate::yaml::{Document, Kind};

#[derive(Clone, Copy)]
enum Type {
    Text,
    Flag,
    Number,
    /// A path, or a list of them.
    Paths,
}

fn type_of(option: &str) -> Option<Type> {
    Some(match option {
        "pkcs7_private_key" => Type::Paths,
        "pkcs7_keysize" => Type::Number,
        "verbose" | "trace" | "quiet" | "password" | "stdin" | "no_preamble"
        | "gpg_always_trust" => Type::Flag,
        "encrypt_method"
        | "change_encryption"
        | "output"
        | "label"
        | "string"
        | "file"
        | "eyaml"
        | "pkcs7_public_key"
        | "pkcs7_subject"
        | "pkcs7_digest"
        | "pkcs7_private_key_env_var"
        | "pkcs7_public_key_env_var"
        | "pkcs7_b64_private_key_env_var"
        | "pkcs7_b64_public_key_env_var"
        | "gpg_gnupghome"
        | "gpg_recipients"
        | "gpg_recipients_file" => Type::Text,
        // Other plugins keep their options here too.
        _ => return None,
    })
}

struct Setting {
    value: Value,
    file: PathBuf,
    is_from_repo: bool,
}

#[derive(Default)]
pub(super) struct Config {
    settings: BTreeMap<String, Setting>,
    pub(super) files: Vec<PathBuf>,
}

impl Config {
    /// Later files win, option by option.
    pub(super) fn load() -> anyhow::Result<Self> {
        const NAME: &str = ".eyaml/config.yaml";
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let home = variable("HOME").map(|home| Path::new(&home).join(NAME));
        let is_home = home.as_ref().and_then(|home| home.canonicalize().ok())
            == Path::new(NAME).canonicalize().ok();
        let mut config = Self::default();
        for (file, is_from_repo) in [
            (Some("/etc/eyaml/config.yaml".into()), false),
            (home, false),
            (Some(NAME.into()), !is_home),
            (variable("EYAML_CONFIG").map(PathBuf::from), false),
        ] {
            if let Some(file) = file.filter(|file| file.exists()) {
                config.add(&file, is_from_repo)?;
                config.files.push(file);
            }
        }
        Ok(config)
    }

    fn add(&mut self, file: &Path, is_from_repo: bool) -> anyhow::Result<()> {
        const HELP: &str =
            "help: a config file holds lines such as `pkcs7_public_key: keys/public_key.pkcs7.pem`";
        let source = fs::read(file)?;
        let document = Document::read(&source)
            .map_err(|error| anyhow!("{}\n{HELP}", error.located(&source)))?;
        let Some(root) = document
            .root()
            .filter(|&root| document.text(root) != Some(""))
        else {
            return Ok(());
        };
        if !matches!(document.node(root).kind, Kind::Map { .. }) {
            bail!("{} is not a map of options\n{HELP}", file.display());
        }
        for entry in document.entries(root).unwrap_or_default().into_values() {
            // A `:symbol` key is ignored, as in hiera-eyaml.
            let key = document.value(entry.key);
            let Some((option, expected)) =
                key.as_str().and_then(|name| Some((name, type_of(name)?)))
            else {
                continue;
            };
            let value = document.value(entry.value);
            let wanted = match (expected, &value) {
                (_, Value::Null) => {
                    self.settings.remove(option);
                    continue;
                }
                (Type::Text | Type::Paths, Value::String(_)) | (Type::Flag, Value::Bool(_)) => None,
                (Type::Number, Value::Integer(number)) if u32::try_from(*number).is_ok() => None,
                (Type::Paths, Value::List(items))
                    if items.iter().all(|item| item.as_str().is_some()) =>
                {
                    None
                }
                (Type::Text | Type::Paths, _) => Some("a string"),
                (Type::Flag, _) => Some("true or false"),
                (Type::Number, _) => Some("a whole number"),
            };
            if let Some(wanted) = wanted {
                let line = source.line(document.node(entry.key).span.start);
                bail!("{}:{line}: {option} must be {wanted}", file.display());
            }
            let file = file.into();
            self.settings.insert(
                option.into(),
                Setting {
                    value,
                    file,
                    is_from_repo,
                },
            );
        }
        Ok(())
    }

    pub(super) fn text(&self, option: &str) -> Option<String> {
        Some(self.settings.get(option)?.value.as_str()?.into())
    }

    pub(super) fn flag(&self, option: &str) -> bool {
        self.settings
            .get(option)
            .is_some_and(|setting| setting.value == Value::Bool(true))
    }

    pub(super) fn number(&self, option: &str) -> Option<u32> {
        match self.settings.get(option)?.value {
            Value::Integer(number) => number.try_into().ok(),
            _ => None,
        }
    }

    pub(super) fn paths(&self, option: &str) -> Vec<PathBuf> {
        let values = match self.settings.get(option).map(|setting| &setting.value) {
            Some(Value::List(items)) => &items[..],
            Some(single) => std::slice::from_ref(single),
            None => &[],
        };
        values
            .iter()
            .filter_map(Value::as_str)
            .map(expand_home)
            .collect()
    }

    pub(super) fn path(&self, option: &str) -> Option<PathBuf> {
        self.paths(option).into_iter().next()
    }

    pub(super) fn file_of(&self, option: &str) -> Option<&Path> {
        Some(&self.settings.get(option)?.file)
    }

    /// Whether the current folder's config set it. That file came with a clone, from anyone.
    pub(super) fn is_from_repo(&self, option: &str) -> bool {
        self.settings
            .get(option)
            .is_some_and(|setting| setting.is_from_repo)
    }
}

/// hiera-eyaml takes `~` literally, so a folder of that name still wins.
fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::var_os("HOME")) {
        (Some(rest), Some(home)) if !Path::new("~").exists() => Path::new(&home).join(rest),
        _ => path.into(),
    }
}
