//! Turns the command line into a command, with hiera-eyaml's habits and without echoing secrets.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, Args, FromArgMatches, Subcommand};

use super::options::{KEY_HEADING, Options};
use super::plugins::{self, PluginFlags};
use super::{Command, help, overview, version};
use crate::plugin::Installed;

/// Commands whose arguments may hold a plaintext.
const TAKE_SECRETS: [&str; 2] = ["encrypt", "set"];

pub(super) fn definition() -> clap::Command {
    let root = without_common_options().mut_subcommands(with_common_options);
    let page = overview::page(&root);
    root.override_help(page)
}

/// Enough to parse these arguments. Finishing every command takes a tenth of `encrypt`'s time, so
/// if the first word is a command, only that one is finished.
fn definition_for(arguments: &[OsString]) -> clap::Command {
    match arguments.get(1).and_then(|word| word.to_str()) {
        Some(name) if Command::has_subcommand(name) => {
            without_common_options().mut_subcommand(name, with_common_options)
        }
        _ => definition(),
    }
}

fn without_common_options() -> clap::Command {
    Command::augment_subcommands(clap::Command::new("eyaml"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(None)
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .max_term_width(100)
}

/// Adds the options that every command accepts, and hides those that don't bear on this one.
fn with_common_options(command: clap::Command) -> clap::Command {
    let command = plugins::with_switch(command);
    let (about, long_about) = (
        command.get_about().cloned(),
        command.get_long_about().cloned(),
    );
    let name = command.get_name().to_owned();
    let version_flag = Arg::new("version")
        .long("version")
        .action(ArgAction::Version)
        .hide(true);
    let own_options = command.get_arguments().count();
    let command = Options::augment_args(command);
    let common = Vec::from_iter(
        command
            .get_arguments()
            .skip(own_options)
            .map(|arg| arg.get_id().clone()),
    );
    // The derive has put the doc comment of `Options` in place of the command's own.
    command
        .about(about.unwrap_or_default())
        .long_about(long_about.map_or(clap::builder::Resettable::Reset, Into::into))
        .version(version::COMPATIBLE_WITH)
        .disable_version_flag(true)
        .arg(version_flag)
        .mut_args(|arg| {
            let is_for_keys = arg.get_help_heading() == Some(KEY_HEADING);
            let (is_common, is_hidden) = (common.contains(arg.get_id()), arg.is_hide_set());
            // Global, so that they also follow a command's own subcommand.
            let is_global = is_common || arg.is_global_set();
            let is_beside_the_point =
                is_common && is_for_keys && !help::shows(&name, arg.get_long().unwrap_or_default());
            arg.global(is_global).hide(is_hidden || is_beside_the_point)
        })
}

pub(super) struct Parsed {
    pub(super) command: Command,
    pub(super) options: Options,
    /// None if the command may start no plugin.
    pub(super) plugins: Option<Installed>,
}

pub(super) fn parse(mut arguments: Vec<OsString>) -> Result<Parsed, clap::Error> {
    let mut root = definition_for(&arguments);
    let name = move_command_first(&root, &mut arguments).unwrap_or_default();
    let takes_secrets = TAKE_SECRETS.contains(&name.as_str());
    if takes_secrets && let Some(slip) = string_slip(&arguments) {
        return Err(refuse(&root, &name, slip));
    }
    let mut plugins = PluginFlags::new(&name, &arguments);
    // A plugin's flags are learnt only when the parser meets one, since that starts Ruby.
    let matches = loop {
        let mut error = match root.try_get_matches_from_mut(&arguments) {
            Ok(matches) => break matches,
            Err(error) => error,
        };
        let has_learnt = match unknown_flag(&error) {
            Some(flag) => plugins.learn_about(flag),
            // As in hiera-eyaml, this is where a user finds the installed plugins' options.
            None => {
                name == "createkeys"
                    && error.kind() == ErrorKind::DisplayHelp
                    && plugins.learn_all()
            }
        };
        if has_learnt {
            root = definition().mut_subcommand(&name, |command| plugins.add_to(command));
        } else if takes_secrets && may_quote_a_secret(&error) {
            let message = "unexpected argument, not shown in case it is part of a secret\n\n  \
                           tip: put a secret that has spaces in quotes";
            return Err(refuse(&root, &name, message));
        } else if error.kind() == ErrorKind::DisplayVersion && !name.is_empty() {
            return Err(version::as_hiera_eyaml().unwrap_or(error));
        } else {
            if unknown_flag(&error).is_some_and(|flag| plugins.needs_switch(&name, flag)) {
                let tip = "if it is a plugin's option, add --plugins".into();
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip]));
            }
            return Err(error);
        }
    };
    let own = matches.subcommand().map_or(&matches, |(_, own)| own);
    Ok(Parsed {
        command: Command::from_arg_matches(&matches).map_err(|error| error.format(&mut root))?,
        options: Options::from_arg_matches(own)?,
        plugins: plugins.finish(&name, own),
    })
}

fn refuse(root: &clap::Command, name: &str, message: &str) -> clap::Error {
    let command = root.find_subcommand(name).unwrap_or(root).clone();
    command
        .bin_name(format!("eyaml {name}"))
        .error(ErrorKind::UnknownArgument, message)
}

fn unknown_flag(error: &clap::Error) -> Option<&str> {
    match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::UnknownArgument, Some(ContextValue::String(word))) => Some(word),
        _ => None,
    }
}

/// Whether a word is one of a command's options, and the next word is its value.
pub(super) fn takes_next_word(command: &clap::Command, word: &str) -> bool {
    command.get_arguments().any(|option| {
        let is_it = match word.strip_prefix("--") {
            Some(long) => option.get_long() == Some(long),
            None => option
                .get_short()
                .is_some_and(|short| word == format!("-{short}")),
        };
        is_it && option.get_action().takes_values() && !option.is_require_equals_set()
    })
}

/// The command's place and name. It may be in capitals, and options may come before it: in
/// `eyaml -l access encrypt`, `access` is a label.
fn find_command(root: &clap::Command, arguments: &[OsString]) -> Option<(usize, String)> {
    let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy()));
    let reach = if words.get(1)?.starts_with('-') {
        words.len()
    } else {
        1
    };
    let after_program = words.iter().zip(words.iter().enumerate().skip(1));
    let named = after_program.map(|(before, (at, word))| (before, at, word.to_ascii_lowercase()));
    let named = Vec::from_iter(
        named
            .take(reach)
            .filter(|(.., name)| name == "help" || root.find_subcommand(name).is_some()),
    );
    let is_value = |before: &str, at: usize| {
        let later = named.iter().filter(|(_, other, _)| *other > at);
        let mut commands = later.filter_map(|(.., name)| root.find_subcommand(name));
        commands.any(|command| takes_next_word(command, before))
    };
    let (_, at, name) = named
        .iter()
        .find(|(before, at, _)| !is_value(before, *at))?;
    Some((*at, name.clone()))
}

/// Puts the command where the parser expects it, and returns its name.
fn move_command_first(root: &clap::Command, arguments: &mut Vec<OsString>) -> Option<String> {
    let Some((at, name)) = find_command(root, arguments) else {
        if arguments.get(1)?.as_encoded_bytes().starts_with(b"-") {
            // As in hiera-eyaml, other options with no command show the overview.
            let asks_version = arguments
                .iter()
                .any(|word| word == "--version" || word == "-V");
            let flag = if asks_version { "--version" } else { "--help" };
            arguments.splice(1.., [flag.into()]);
        }
        return None;
    };
    arguments.remove(at);
    arguments.insert(1, name.as_str().into());
    if name == "help" && arguments.get(2).is_some_and(|topic| topic == "createkeys") {
        // Only its own --help asks the plugins for their options.
        arguments.splice(1.., ["createkeys".into(), "--help".into()]);
        return Some("createkeys".into());
    }
    if name == "help" {
        // `help` takes the common options too, and has no use for them.
        let topic = arguments
            .iter()
            .skip(2)
            .take_while(|word| !word.as_encoded_bytes().starts_with(b"-"));
        arguments.truncate(2 + topic.count());
    }
    Some(name)
}

/// `-s` takes text that starts with a dash, such as a PEM key. So the parser would accept slips such
/// as `-s --stdin` and `-stdin`, and encrypt `--stdin` or `tdin`. This gives the message for one.
fn string_slip(arguments: &[OsString]) -> Option<&'static str> {
    let mut words = arguments.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next().filter(|word| word != "--") {
        let flags = word
            .strip_prefix('-')
            .map(|flags| flags.trim_start_matches(['q', 'v', 't']));
        if word == "--string" || flags == Some("s") {
            if words
                .next()
                .is_some_and(|value| looks_like_an_option(&value))
            {
                return Some(
                    "-s needs the text to encrypt\n\n  tip: write text that looks like an option as --string=TEXT",
                );
            }
        } else if flags.is_some_and(|flags| flags.starts_with('s')) {
            return Some("put a space between -s and its text, or write --stdin with two dashes");
        }
    }
    None
}

fn looks_like_an_option(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(long) => {
            let name = long.split('=').next().unwrap_or_default();
            name.starts_with(|c: char| c.is_ascii_lowercase())
                && name
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || "-_7".contains(c))
        }
        None => matches!(word.as_bytes(), [b'-', letter] if letter.is_ascii_alphabetic()),
    }
}

fn may_quote_a_secret(error: &clap::Error) -> bool {
    match unknown_flag(error) {
        Some(word) => !looks_like_an_option(word),
        // As in `--password=secret`.
        None => error.kind() == ErrorKind::TooManyValues,
    }
}
