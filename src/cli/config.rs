//! hiera-eyaml's config files, which give defaults for options.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_yaml::Value;

use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::nearest::nearest;
use crate::base::source::Span;
use crate::keys::{Origin, Setting};
use crate::sys::fs;
use crate::yaml::Document;

/// The allow-list: what `./.eyaml/config.yaml` may set. That file came with a clone, from anyone,
/// so nothing here can run a program. The key paths are only read, but for `createkeys`, which
/// keeps them inside the clone.
const OPEN_TO_A_CLONE: [(&str, Type); 25] = [
    ("pkcs7_private_key", Type::Paths),
    ("pkcs7_public_key", Type::Text),
    ("pkcs7_private_key_env_var", Type::Text),
    ("pkcs7_public_key_env_var", Type::Text),
    ("pkcs7_b64_private_key_env_var", Type::Text),
    ("pkcs7_b64_public_key_env_var", Type::Text),
    ("pkcs7_keysize", Type::Number),
    ("pkcs7_subject", Type::Text),
    ("pkcs7_digest", Type::Text),
    ("gpg_always_trust", Type::Flag),
    ("gpg_recipients", Type::Text),
    ("gpg_recipients_file", Type::Text),
    ("encrypt_method", Type::Text),
    ("change_encryption", Type::Text),
    ("output", Type::Text),
    ("label", Type::Text),
    ("string", Type::Text),
    ("file", Type::Text),
    ("eyaml", Type::Text),
    ("password", Type::Flag),
    ("stdin", Type::Flag),
    ("no_preamble", Type::Flag),
    ("verbose", Type::Flag),
    ("trace", Type::Flag),
    ("quiet", Type::Flag),
];

/// Our other options. A GnuPG home can name programs to run. Any name in neither list is a
/// plugin's, and is also the user's alone.
const USER_ONLY: [(&str, Type); 2] = [
    ("pkcs7_private_key_command", Type::Text),
    ("gpg_gnupghome", Type::Text),
];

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

fn type_in(list: &[(&str, Type)], option: &str) -> Option<Type> {
    Some(list.iter().find(|(name, _)| *name == option)?.1)
}

fn type_of(option: &str) -> Option<Type> {
    type_in(&OPEN_TO_A_CLONE, option).or(type_in(&USER_ONLY, option))
}

/// The option of ours that an unknown name was probably meant to be.
fn intended(name: &str) -> Option<&'static str> {
    let tidy = name.trim_start_matches([':', '-']).replace('-', "_");
    let is_ours = tidy.starts_with("pkcs") || tidy.starts_with("gpg");
    let known = OPEN_TO_A_CLONE.iter().chain(&USER_ONLY).map(|it| it.0);
    nearest(&tidy, known, if is_ours { 2 } else { 0 })
}

#[derive(Default)]
pub(super) struct Config {
    settings: BTreeMap<String, Setting<Value>>,
    pub(super) files: Vec<PathBuf>,
    /// About the options that were ignored.
    warnings: Vec<Diagnostic>,
}

impl Config {
    /// Later files win, option by option.
    pub(super) fn load() -> anyhow::Result<Self> {
        const NAME: &str = ".eyaml/config.yaml";
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let home = variable("HOME").map(|home| Path::new(&home).join(NAME));
        let is_home = home.as_ref().and_then(|home| home.canonicalize().ok())
            == Path::new(NAME).canonicalize().ok();
        let here = if is_home { Origin::User } else { Origin::Clone };
        let mut config = Self::default();
        for (file, origin) in [
            (
                Some("/etc/eyaml/config.yaml".into()),
                Origin::User as fn(_) -> _,
            ),
            (home, Origin::User),
            (Some(NAME.into()), here),
            (variable("EYAML_CONFIG").map(PathBuf::from), Origin::User),
        ] {
            if let Some(file) = file.filter(|file| file.exists()) {
                for (option, value) in read(&file)? {
                    let origin = origin(file.clone());
                    config.add(&file, option, Setting { value, origin })?;
                }
                config.files.push(file);
            }
        }
        Ok(config)
    }

    /// The only way in for a setting, so the allow-list needs no other check.
    fn add(
        &mut self,
        file: &Path,
        option: String,
        setting: Setting<Value>,
    ) -> Result<(), Diagnostic> {
        let about = |message: String| Diagnostic::new(message).at(Location::file(file));
        let open = type_in(&OPEN_TO_A_CLONE, &option);
        let expected = type_of(&option);
        if expected.is_none()
            && let Some(meant) = intended(&option)
        {
            let warning = about(format!("ignoring {option}, which is not an option"));
            self.warnings
                .push(warning.help(format!("write it as {meant}")));
        } else if open.is_none() && matches!(setting.origin, Origin::Clone(_)) {
            let name = if option.len() <= 64 {
                &option
            } else {
                "an option"
            };
            let warning = about(format!(
                "ignoring {name}, which a repository's own config may not set"
            ));
            let help = "if you trust it, pass it as a flag or set it in ~/.eyaml/config.yaml";
            self.warnings.push(warning.help(help));
        } else if setting.value.is_null() {
            self.settings.remove(&option);
        } else if let Some(expected) = expected.filter(|it| !it.accepts(&setting.value)) {
            return Err(about(format!("{option} must be {}", expected.describe())));
        } else {
            self.settings.insert(option, setting);
        }
        Ok(())
    }

    /// A filter's stderr may be pasted into an editor's buffer, so it tells only a terminal.
    pub(super) fn warn(&self, console: &dyn Console, is_filter: bool) {
        for warning in &self.warnings {
            if is_filter {
                console.advise(warning);
            } else {
                console.warn_of(warning);
            }
        }
    }

    pub(super) fn setting(&self, option: &str) -> Option<Setting<String>> {
        let setting = self.settings.get(option)?;
        let text = setting.value.as_str()?;
        Some(setting.clone().map(|_| text.into()))
    }

    pub(super) fn text(&self, option: &str) -> Option<String> {
        Some(self.setting(option)?.value)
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

    pub(super) fn paths(&self, option: &str) -> Vec<Setting<PathBuf>> {
        let Some(Setting { value, origin }) = self.settings.get(option) else {
            return Vec::new();
        };
        let values = match value {
            Value::Sequence(items) => &items[..],
            single => std::slice::from_ref(single),
        };
        let paths = values
            .iter()
            .filter_map(Value::as_str)
            .filter(|it| !it.is_empty());
        Vec::from_iter(paths.map(|path| Setting {
            value: expand_home(path),
            origin: origin.clone(),
        }))
    }

    pub(super) fn path(&self, option: &str) -> Option<PathBuf> {
        Some(self.paths(option).into_iter().next()?.value)
    }

    /// The options that are not ours. None of them came from a clone.
    pub(super) fn plugin_options(&self) -> BTreeMap<String, serde_json::Value> {
        let others = self
            .settings
            .iter()
            .filter(|(name, _)| type_of(name).is_none());
        let as_json = |(name, setting): (&String, &Setting<Value>)| {
            Some((name.clone(), serde_json::to_value(&setting.value).ok()?))
        };
        others.filter_map(as_json).collect()
    }
}

/// The options of one file. Of two with one name, the later wins.
fn read(file: &Path) -> Result<BTreeMap<String, Value>, Diagnostic> {
    const HELP: &str =
        "a config file holds lines such as `pkcs7_public_key: keys/public_key.pkcs7.pem`";
    let source = fs::read(file)?;
    // The file may have come with a clone, and serde_yaml does not enforce our limits.
    let document = Document::read(&source).map_err(|error| error.in_file(&source).help(HELP))?;
    let first = source.slice(Span::new(source.text_start(), document.end()));
    // serde_yaml's own message would quote the text, which may be a secret.
    let options: Option<_> =
        serde_yaml::from_str(&String::from_utf8_lossy(first)).map_err(|_| {
            Diagnostic::new(format!("{} is not a map of options", file.display())).help(HELP)
        })?;
    Ok(options.unwrap_or_default())
}

/// hiera-eyaml takes `~` literally, so its `createkeys` may have written to a folder of that name.
/// A clone can hold such a folder too, so it never stands in for a file at home, or for a folder
/// such as `~/.gnupg`, whose config can name programs to run.
fn expand_home(path: &str) -> PathBuf {
    let Some((rest, home)) = path.strip_prefix("~/").zip(std::env::var_os("HOME")) else {
        return path.into();
    };
    let expanded = Path::new(&home).join(rest);
    if !expanded.exists() && Path::new(path).is_file() {
        return path.into();
    }
    expanded
}
