//! The options that every command takes, and how they combine with the config files.

use std::ffi::OsString;
use std::path::PathBuf;

use super::config::Config;
use super::ui::Verbosity;
use crate::base::console::Console;
use crate::base::diagnostic::Diagnostic;
use crate::gpg::Gpg;
use crate::keys::{self, Half, KeySource, Setting};
use crate::pkcs7::Recipe;
use crate::token::Tag;

pub(super) const KEY_HEADING: &str = "Keys";

#[derive(clap::Args)]
#[command(next_help_heading = KEY_HEADING)]
pub(super) struct Options {
    /// Private key; repeat it to try several
    #[arg(long, value_name = "FILE")]
    pkcs7_private_key: Vec<OsString>,
    /// Certificate or public key
    #[arg(long, value_name = "FILE")]
    pkcs7_public_key: Option<OsString>,
    /// Method for new values: pkcs7, gpg, or a plugin's tag
    #[arg(short = 'n', long, value_name = "METHOD")]
    encrypt_method: Option<String>,
    /// Shell command that prints the private key, as a password manager's does
    #[arg(long, value_name = "CMD", hide_short_help = true)]
    pkcs7_private_key_command: Option<String>,
    /// Environment variable that holds the private key
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pkcs7_private_key_env_var: Option<String>,
    /// Environment variable that holds the public key
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pkcs7_public_key_env_var: Option<String>,
    /// Environment variable that holds the private key in base64
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pkcs7_b64_private_key_env_var: Option<String>,
    /// Environment variable that holds the public key in base64
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pkcs7_b64_public_key_env_var: Option<String>,
    /// Size of a new key [default: 2048]
    #[arg(long, value_name = "BITS", hide_short_help = true)]
    pkcs7_keysize: Option<u32>,
    /// Subject of a new certificate [default: /CN=eyaml]
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pkcs7_subject: Option<String>,
    /// Digest that signs a new certificate [default: SHA256]
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pkcs7_digest: Option<String>,
    /// GnuPG's home folder
    #[arg(long, value_name = "DIR", hide_short_help = true)]
    gpg_gnupghome: Option<PathBuf>,
    /// Encrypt for GPG keys that are not fully trusted
    #[arg(long, hide_short_help = true)]
    gpg_always_trust: bool,
    /// GPG recipients, separated by commas
    #[arg(long, value_name = "LIST", hide_short_help = true)]
    gpg_recipients: Option<String>,
    /// File of GPG recipients [default: the nearest hiera-eyaml-gpg.recipients]
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    gpg_recipients_file: Option<PathBuf>,
    #[arg(long, hide = true, overrides_with = "gpg_always_trust")]
    no_gpg_always_trust: bool,

    /// Say which keys and files are used, and why
    #[arg(short, long, help_heading = "Messages")]
    verbose: bool,
    /// Also list the options and each operation; never a secret
    #[arg(short, long, help_heading = "Messages")]
    trace: bool,
    /// Show only warnings and errors
    #[arg(short, long, help_heading = "Messages")]
    quiet: bool,
    #[arg(long, hide = true, overrides_with = "verbose")]
    no_verbose: bool,
    #[arg(long, hide = true, overrides_with = "trace")]
    no_trace: bool,
    #[arg(long, hide = true, overrides_with = "quiet")]
    no_quiet: bool,
}

impl Options {
    pub(super) fn verbosity(&self, config: &Config) -> Verbosity {
        let is_on = |name, on: bool, off: bool| on || !off && config.flag(name);
        if is_on("quiet", self.quiet, self.no_quiet) {
            Verbosity::Quiet
        } else if is_on("trace", self.trace, self.no_trace) {
            Verbosity::Trace
        } else if is_on("verbose", self.verbose, self.no_verbose) {
            Verbosity::Verbose
        } else {
            Verbosity::Normal
        }
    }

    pub(super) fn key_options(&self, config: &Config) -> keys::Options {
        let [private, public] = Half::BOTH.map(|half| self.named_keys(half, config));
        let named_twice = |half: &Half| {
            let both = self
                .variable(*half, config)
                .zip(self.files(*half, config).pop());
            both.is_some_and(|(variable, file)| {
                (variable.is_flag() || !file.is_flag()) && !variable.value.is_absent()
            })
        };
        let variable = std::env::var_os("HIERA_EYAML_GPG_GNUPGHOME").filter(|it| !it.is_empty());
        let gpg_home = variable.map(PathBuf::from).or(self.gpg_gnupghome.clone());
        let recipients_file = self.gpg_recipients_file.clone().map(Setting::flag);
        keys::Options {
            private,
            public: public.into_iter().last(),
            named_twice: Half::BOTH.into_iter().filter(named_twice).collect(),
            method: self.method(config),
            gpg: Gpg {
                home: gpg_home.or_else(|| config.path("gpg_gnupghome")),
                always_trust: self.gpg_always_trust
                    || !self.no_gpg_always_trust && config.flag("gpg_always_trust"),
            },
            gpg_recipients: text(&self.gpg_recipients, "gpg_recipients", config),
            gpg_recipients_file: recipients_file
                .or_else(|| config.paths("gpg_recipients_file").pop()),
            plugins: None,
        }
    }

    /// The method for new values, if a flag or a config file names one.
    pub(super) fn method(&self, config: &Config) -> Option<Setting<Tag>> {
        let name = text(&self.encrypt_method, "encrypt_method", config)?;
        Some(name.map(|name| name.as_str().into()))
    }

    pub(super) fn recipe(&self, config: &Config) -> Result<Recipe, Diagnostic> {
        let subject = text(&self.pkcs7_subject, "pkcs7_subject", config).map(|it| it.value);
        let digest = text(&self.pkcs7_digest, "pkcs7_digest", config).map(|it| it.value);
        Recipe::new(self.key_bits(config), subject.as_deref(), digest.as_deref())
    }

    pub(super) fn key_bits(&self, config: &Config) -> u32 {
        let bits = self
            .pkcs7_keysize
            .or_else(|| config.number("pkcs7_keysize"));
        bits.unwrap_or(Recipe::DEFAULT_BITS)
    }

    /// The files that flags name for one half of the pair, or else those that a config does.
    pub(super) fn files(&self, half: Half, config: &Config) -> Vec<Setting<PathBuf>> {
        let flagged = match half {
            Half::Private => &self.pkcs7_private_key[..],
            Half::Public => self.pkcs7_public_key.as_slice(),
        };
        // Editor extensions pass a path that is not set as "".
        let flagged = flagged.iter().filter(|path| !path.is_empty());
        let flagged = Vec::from_iter(flagged.map(|path| Setting::flag(path.into())));
        if flagged.is_empty() {
            config.paths(half.option())
        } else {
            flagged
        }
    }

    /// Any flag beats the config files. Then, as in hiera-eyaml, a variable beats a file.
    fn named_keys(&self, half: Half, config: &Config) -> Vec<Setting<KeySource>> {
        let mut named = Vec::from_iter(self.variable(half, config));
        let files = self.files(half, config).into_iter();
        named.extend(files.map(|file| file.map(KeySource::File)));
        if half == Half::Private {
            let command = text(
                &self.pkcs7_private_key_command,
                "pkcs7_private_key_command",
                config,
            );
            named.extend(command.map(|command| command.map(KeySource::Command)));
        }
        if named.iter().any(Setting::is_flag) {
            named.retain(Setting::is_flag);
        }
        let has_variable = named.first().is_some_and(|first| {
            let is_variable = first.value.path().is_none();
            is_variable && (first.is_flag() || !first.value.is_absent())
        });
        named.retain(|key| !has_variable || key.value.path().is_none());
        named
    }

    fn variable(&self, half: Half, config: &Config) -> Option<Setting<KeySource>> {
        let (plain, base64) = match half {
            Half::Private => (
                &self.pkcs7_private_key_env_var,
                &self.pkcs7_b64_private_key_env_var,
            ),
            Half::Public => (
                &self.pkcs7_public_key_env_var,
                &self.pkcs7_b64_public_key_env_var,
            ),
        };
        let plain = text(plain, &format!("pkcs7_{half}_key_env_var"), config);
        let base64 = text(base64, &format!("pkcs7_b64_{half}_key_env_var"), config);
        let both = [
            plain.map(|name| name.map(KeySource::Variable)),
            base64.map(|name| name.map(KeySource::Base64Variable)),
        ];
        both.into_iter().flatten().min_by_key(|it| !it.is_flag())
    }

    /// Lists the settings in hiera-eyaml's format. Neither the text to encrypt nor the key
    /// command is among them.
    pub(super) fn trace(&self, config: &Config, console: &dyn Console) {
        let show = |name: &str, kind: &str, value: &dyn std::fmt::Display| {
            console.trace(&format!("(Symbol) {name} = ({kind}) {value}"));
        };
        for half in Half::BOTH {
            let mut files = Vec::from_iter(self.files(half, config).into_iter().map(|it| it.value));
            if files.is_empty() {
                files.push(half.default_path());
            }
            for file in files {
                show(half.option(), "String", &KeySource::File(file));
            }
        }
        show("pkcs7_keysize", "Integer", &self.key_bits(config));
        let method = text(&self.encrypt_method, "encrypt_method", config);
        let method = method.map_or("pkcs7".into(), |method| method.value);
        show("encrypt_method", "String", &method);
        for (name, flag) in [
            ("pkcs7_private_key_env_var", &self.pkcs7_private_key_env_var),
            ("pkcs7_public_key_env_var", &self.pkcs7_public_key_env_var),
            (
                "pkcs7_b64_private_key_env_var",
                &self.pkcs7_b64_private_key_env_var,
            ),
            (
                "pkcs7_b64_public_key_env_var",
                &self.pkcs7_b64_public_key_env_var,
            ),
            ("pkcs7_subject", &self.pkcs7_subject),
            ("pkcs7_digest", &self.pkcs7_digest),
            ("gpg_recipients", &self.gpg_recipients),
        ] {
            if let Some(Setting { value, .. }) = text(flag, name, config)
                && !KeySource::Variable(value.clone()).is_pasted_key()
            {
                show(name, "String", &value);
            }
        }
    }
}

/// An option's flag, or else what a config file says. An empty one is not set.
fn text(flag: &Option<String>, option: &str, config: &Config) -> Option<Setting<String>> {
    let given = [flag.clone().map(Setting::flag), config.setting(option)];
    given.into_iter().flatten().find(|it| !it.value.is_empty())
}
