//! The command line's side of hiera-eyaml's plugins: `--TAG-OPTION`, `--plugins`, and which
//! commands may start one.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, value_parser};
use serde_json::Value;

use super::{App, Outcome};
use crate::base::diagnostic::Diagnostic;
use crate::base::printable::printable;
use crate::method;
use crate::plugin::{Declared, Installed, Kind, ReadBack, Ruby};
use crate::token::Tag;

const SWITCH: &str = "plugins";
const HEADING: &str = "Plugins";

/// A plugin can use the network with the user's credentials, so a tag in someone else's data must
/// not be enough for a check to start one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Never,
    OnRequest,
    WhenNeeded,
}

impl Rule {
    fn of(command: &str) -> Self {
        match command {
            "createkeys" | "encrypt" | "decrypt" | "edit" | "get" | "set" | "cp" | "mv"
            | "seal" | "lookup" | "recrypt" | "rotate" | "version" => Self::WhenNeeded,
            "verify" | "diff" | "leak" | "list" | "scan" => Self::OnRequest,
            _ => Self::Never,
        }
    }
}

/// Some commands destroy the only other copy of what they encrypt.
fn read_back(command: &str) -> ReadBack {
    match command {
        "mv" | "seal" | "recrypt" => ReadBack::Always,
        "edit" | "cp" => ReadBack::IfAble,
        _ => ReadBack::Never,
    }
}

/// Adds `--plugins` to a command that needs it.
pub(super) fn with_switch(command: clap::Command) -> clap::Command {
    if Rule::of(command.get_name()) != Rule::OnRequest {
        return command;
    }
    let switch = Arg::new(SWITCH).long(SWITCH).action(ArgAction::SetTrue);
    command.arg(switch.help("Open other methods' values with the installed hiera-eyaml plugins"))
}

/// The plugins' part of one command line.
pub(super) struct PluginFlags {
    /// None if this command may start no plugin.
    ruby: Option<Ruby>,
    declared: Vec<Declared>,
}

impl PluginFlags {
    pub(super) fn new(command: &str, arguments: &[OsString]) -> Self {
        let mut flags = arguments.iter().take_while(|word| *word != "--");
        let may_start = match Rule::of(command) {
            Rule::Never => false,
            Rule::OnRequest => flags.any(|word| word == "--plugins"),
            Rule::WhenNeeded => true,
        };
        Self {
            ruby: may_start.then(Ruby::default),
            declared: Vec::new(),
        }
    }

    /// Asks the plugins about a flag that the parser does not know, such as `--kms-key-id`. False
    /// if that teaches nothing new.
    pub(super) fn learn_about(&mut self, flag: &str) -> bool {
        option_name(flag).is_some_and(|name| self.learn(Some(&name)))
    }

    /// Whether an unknown flag could be a plugin's, had `--plugins` been given.
    pub(super) fn needs_switch(&self, command: &str, flag: &str) -> bool {
        self.ruby.is_none() && Rule::of(command) == Rule::OnRequest && option_name(flag).is_some()
    }

    pub(super) fn learn_all(&mut self) -> bool {
        self.learn(None)
    }

    fn learn(&mut self, flag: Option<&str>) -> bool {
        let known = self.declared.len();
        let plugins = self.ruby.iter().flat_map(|ruby| ruby.list(flag));
        for option in plugins.flat_map(|plugin| plugin.options) {
            if !self.declared.iter().any(|other| other.name == option.name) {
                self.declared.push(option);
            }
        }
        self.declared.len() > known
    }

    /// The command with a flag for each option learnt. Its own flags win a clash of names.
    pub(super) fn add_to(&self, command: clap::Command) -> clap::Command {
        let flags = self.declared.iter().flat_map(flags_for);
        flags.fold(command, |command, flag| {
            let is_taken = command
                .get_arguments()
                .any(|own| own.get_long() == flag.get_long());
            if is_taken { command } else { command.arg(flag) }
        })
    }

    /// The plugins, with the options that the command line gives them.
    pub(super) fn finish(self, command: &str, matches: &ArgMatches) -> Option<Installed> {
        let given = |option: &Declared| Some((option.name.clone(), value_of(option, matches)?));
        let options = self.declared.iter().filter_map(given).collect();
        Some(Installed::new(self.ruby?, options, read_back(command)))
    }
}

/// `eyaml createkeys -n TAG`.
pub(super) fn create_keys(tag: &Tag, app: &App) -> anyhow::Result<Outcome> {
    let plugins = app.plugins.as_ref();
    let plugins = plugins.ok_or_else(|| method::Error::unknown_method(tag));
    let made = plugins.and_then(|plugins| plugins.create_keys(tag));
    made.map_err(Diagnostic::from)?;
    Ok(Outcome::Done)
}

/// `kms_key_id` for `--kms-key-id`. None for a flag that can't be a plugin's.
fn option_name(flag: &str) -> Option<String> {
    let name = flag.strip_prefix("--")?;
    let name = name.strip_prefix("no-").unwrap_or(name).replace('-', "_");
    match name.split_once('_')? {
        ("pkcs7" | "gpg", _) => None,
        _ => Some(name),
    }
}

/// The parser's id for a plugin's option. The space keeps it from being that of one of ours.
fn id(name: &str) -> String {
    format!("plugin {name}")
}

fn flags_for(option: &Declared) -> Vec<Arg> {
    let flag = |name: &str| Arg::new(id(name)).long(name.replace('_', "-"));
    let mut help = printable(&option.help);
    if !option.default.is_null() && option.kind != Kind::Switch {
        help += &format!(" [default: {}]", printable(&option.show(&option.default)));
    }
    let own = flag(&option.name).help(help).help_heading(HEADING);
    match option.kind {
        Kind::Switch => {
            let off = flag(&format!("no_{}", option.name)).hide(true);
            Vec::from([own, off].map(|switch| switch.action(ArgAction::SetTrue)))
        }
        Kind::Integer => vec![own.value_name("N").value_parser(value_parser!(i64))],
        Kind::Float => vec![own.value_name("N").value_parser(value_parser!(f64))],
        Kind::Text => vec![own.value_name("TEXT")],
        Kind::List => vec![
            own.value_name("TEXT")
                .num_args(1..)
                .action(ArgAction::Append),
        ],
    }
}

fn value_of(option: &Declared, matches: &ArgMatches) -> Option<Value> {
    let own = id(&option.name);
    let is_set = |id: &str| matches!(matches.try_get_one(id), Ok(Some(true)));
    match option.kind {
        Kind::Switch if is_set(&id(&format!("no_{}", option.name))) => Some(false.into()),
        Kind::Switch => is_set(&own).then(|| true.into()),
        Kind::Integer => Some((*matches.try_get_one::<i64>(&own).ok()??).into()),
        Kind::Float => Some((*matches.try_get_one::<f64>(&own).ok()??).into()),
        Kind::Text => Some(matches.try_get_one::<String>(&own).ok()??.as_str().into()),
        Kind::List => Some(
            matches
                .try_get_many::<String>(&own)
                .ok()??
                .cloned()
                .collect(),
        ),
    }
}
