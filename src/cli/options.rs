//! The options that every command takes, and how they combine with the config files.

use std::path::PathBuf;

use super::config::Config;
use super::ui::Verbosity;
use crate::base::console::Console;
use crate::gpg::Gpg;
use crate::keys::discovery::KeyOptions;
use crate::keys::keyring::{Chosen, Half, KeySource, Origin};
use crate::pkcs7::Recipe;
use crate::token::Method;

pub(super) const KEY_HEADING: &str = "Keys";

#[derive(clap::Args)]
#[command(next_help_heading = KEY_HEADING)]
pub(super) struct Options {
    /// Private key; repeat it to try several
    #[arg(long, value_name = "FILE")]
    pkcs7_private_key: Vec<PathBuf>,
    /// Certificate or public key
    #[arg(long, value_name = "FILE")]
    pkcs7_public_key: Option<PathBuf>,
    /// Method for new values: pkcs7 or gpg
    #[arg(short = 'n', long, value_name = "METHOD")]
    encrypt_method: Option<String>,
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

    pub(super) fn keys(&self, config: &Config, console: &dyn Console) -> KeyOptions {
        let method = self
            .encrypt_method
            .clone()
            .or_else(|| config.text("encrypt_method"));
        KeyOptions {
            private: self.chosen(Half::Private, config),
            public: self.chosen(Half::Public, config).pop(),
            method: method.as_deref().map(Method::from),
            gpg: Gpg {
                home: self.gpg_home(config, console),
                always_trust: self.gpg_always_trust
                    || !self.no_gpg_always_trust && config.flag("gpg_always_trust"),
            },
            gpg_recipients: self
                .gpg_recipients
                .clone()
                .or_else(|| config.text("gpg_recipients")),
            gpg_recipients_file: self
                .gpg_recipients_file
                .clone()
                .or_else(|| config.path("gpg_recipients_file")),
        }
    }

    pub(super) fn recipe(&self, config: &Config) -> anyhow::Result<Recipe> {
        let subject = self
            .pkcs7_subject
            .clone()
            .or_else(|| config.text("pkcs7_subject"));
        let digest = self
            .pkcs7_digest
            .clone()
            .or_else(|| config.text("pkcs7_digest"));
        Ok(Recipe::new(
            self.key_bits(config),
            subject.as_deref(),
            digest.as_deref(),
        )?)
    }

    pub(super) fn key_bits(&self, config: &Config) -> u32 {
        let bits = self
            .pkcs7_keysize
            .or_else(|| config.number("pkcs7_keysize"));
        bits.unwrap_or(Recipe::DEFAULT_BITS)
    }

    /// The files that the command line names for one half of the pair.
    pub(super) fn flagged_files(&self, half: Half) -> &[PathBuf] {
        match half {
            Half::Private => &self.pkcs7_private_key,
            Half::Public => self.pkcs7_public_key.as_slice(),
        }
    }

    /// The files that flags or config name, else hiera-eyaml's default.
    pub(super) fn key_files(&self, half: Half, config: &Config) -> Vec<PathBuf> {
        let choices = [
            self.flagged_files(half).to_vec(),
            config.paths(half.option()),
        ];
        let given = choices.into_iter().find(|files| !files.is_empty());
        given.unwrap_or_else(|| vec![format!("./keys/{}", half.file_name()).into()])
    }

    /// As in hiera-eyaml, a variable beats a base64 variable, which beats a file.
    fn chosen(&self, half: Half, config: &Config) -> Vec<Chosen> {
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
        let reason = |option: &str, is_flag: bool| match config.file_of(option) {
            _ if is_flag => Some(format!("--{} names it", option.replace('_', "-"))),
            file => Some(format!("{option} in {} names it", file?.display())),
        };
        let variable = |option: String, flag: &Option<String>, source: fn(String) -> KeySource| {
            let source = source(flag.clone().or_else(|| config.text(&option))?);
            Some((source, reason(&option, flag.is_some())?))
        };
        let from_environment = variable(
            format!("pkcs7_{half}_key_env_var"),
            plain,
            KeySource::Variable,
        )
        .or_else(|| {
            variable(
                format!("pkcs7_b64_{half}_key_env_var"),
                base64,
                KeySource::Base64Variable,
            )
        });
        let file_reason = reason(half.option(), !self.flagged_files(half).is_empty());
        if let Some((source, reason)) = from_environment {
            let warning = file_reason.map(|_| {
                format!("both {half}_key and {half}_key_env_var specified, using {source}")
            });
            return vec![Chosen {
                source,
                origin: Origin::Given,
                reason,
                warning,
            }];
        }
        let Some(reason) = file_reason else {
            return Vec::new();
        };
        let chosen = |file| Chosen {
            source: KeySource::File(file),
            origin: Origin::Given,
            reason: reason.clone(),
            warning: None,
        };
        self.key_files(half, config)
            .into_iter()
            .map(chosen)
            .collect()
    }

    fn gpg_home(&self, config: &Config, console: &dyn Console) -> Option<PathBuf> {
        let variable =
            std::env::var_os("HIERA_EYAML_GPG_GNUPGHOME").filter(|home| !home.is_empty());
        variable.map(PathBuf::from).or_else(|| self.gpg_gnupghome.clone()).or_else(|| {
            let home = config.path("gpg_gnupghome")?;
            if config.is_from_repo("gpg_gnupghome") {
                console.warn(
                    "ignoring gpg_gnupghome in ./.eyaml/config.yaml, since a GnuPG home can name programs to run\n\
                     help: if you trust it, pass --gpg-gnupghome or set it in ~/.eyaml/config.yaml",
                );
                return None;
            }
            Some(home)
        })
    }

    /// Lists the settings in hiera-eyaml's format. The text to encrypt is never among them.
    pub(super) fn trace(&self, config: &Config, console: &dyn Console) {
        let show = |name: &str, kind: &str, value: &dyn std::fmt::Display| {
            console.trace(&format!("(Symbol) {name} = ({kind}) {value}"));
        };
        for half in Half::BOTH {
            for file in self.key_files(half, config) {
                show(half.option(), "String", &KeySource::File(file));
            }
        }
        show("pkcs7_keysize", "Integer", &self.key_bits(config));
        let method = self
            .encrypt_method
            .clone()
            .or_else(|| config.text("encrypt_method"));
        show(
            "encrypt_method",
            "String",
            &method.as_deref().unwrap_or("pkcs7"),
        );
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
            let value = flag.clone().or_else(|| config.text(name));
            if let Some(value) =
                value.filter(|value| !KeySource::Variable(value.clone()).is_pasted_key())
            {
                show(name, "String", &value);
            }
        }
    }
}
