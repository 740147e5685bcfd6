//! hiera-eyaml's config files, which give defaults for options.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use serde_yaml::Value;

use crate::base::source::Span;
use crate::sys::fs;
use crate::yaml::Document;

#[derive(Clone, Copy)]
enum Type {
    Text,
    Flag,
    Number,
    /// A path, or a list of them.
    Paths,
}

impl Type {
    fn accepts(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Paths, Value::Sequence(items)) => items.iter().all(Value::is_string),
            (Self::Text | Self::Paths, _) => value.is_string(),
            (Self::Flag, _) => truth(value).is_some(),
            (Self::Number, _) => value
                .as_u64()
                .is_some_and(|number| u32::try_from(number).is_ok()),
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Text | Self::Paths => "a string",
            Self::Flag => "true or false",
            Self::Number => "a whole number",
        }
    }
}

/// Ruby also takes `yes`, `no`, `on` and `off`.
fn truth(value: &Value) -> Option<bool> {
    value
        .as_bool()
        .or_else(|| match value.as_str()?.to_ascii_lowercase().as_str() {
            "yes" | "on" => Some(true),
            "no" | "off" => Some(false),
            _ => None,
        })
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
        for (option, value) in read(file)? {
            // A `:symbol` or dashed key is ignored, as in hiera-eyaml.
            let Some(expected) = type_of(&option) else {
                continue;
            };
            if value.is_null() {
                self.settings.remove(&option);
                continue;
            }
            if !expected.accepts(&value) {
                bail!(
                    "{}: {option} must be {}",
                    file.display(),
                    expected.describe()
                );
            }
            let file = file.into();
            self.settings.insert(
                option,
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
            .and_then(|setting| truth(&setting.value))
            == Some(true)
    }

    pub(super) fn number(&self, option: &str) -> Option<u32> {
        self.settings.get(option)?.value.as_u64()?.try_into().ok()
    }

    pub(super) fn paths(&self, option: &str) -> Vec<PathBuf> {
        let values = match self.settings.get(option).map(|setting| &setting.value) {
            Some(Value::Sequence(items)) => &items[..],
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

/// The options of one file. Of two with one name, the later wins.
fn read(file: &Path) -> anyhow::Result<BTreeMap<String, Value>> {
    const HELP: &str =
        "help: a config file holds lines such as `pkcs7_public_key: keys/public_key.pkcs7.pem`";
    let source = fs::read(file)?;
    // The file may have come with a clone, and serde_yaml does not enforce our limits.
    let document =
        Document::read(&source).map_err(|error| anyhow!("{}\n{HELP}", error.located(&source)))?;
    let first = source.slice(Span::new(source.text_start(), document.end()));
    // serde_yaml's own message would quote the text, which may be a secret.
    let options: Option<_> = serde_yaml::from_str(&String::from_utf8_lossy(first))
        .map_err(|_| anyhow!("{} is not a map of options\n{HELP}", file.display()))?;
    Ok(options.unwrap_or_default())
}

/// hiera-eyaml takes `~` literally, so a folder of that name still wins.
fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::var_os("HOME")) {
        (Some(rest), Some(home)) if !Path::new("~").exists() => Path::new(&home).join(rest),
        _ => path.into(),
    }
}
