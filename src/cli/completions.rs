//! `eyaml completions`: a shell's script, and the key names that the script asks for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap_complete::Shell;

use super::{App, Outcome, argv};
use crate::base::printable::is_unprintable;
use crate::sys::fs;
use crate::yaml::Document;

/// Print a shell's completion script
///
/// In bash, zsh and fish it also completes the names of a file's keys.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  eyaml completions bash > /etc/bash_completion.d/eyaml")]
pub(super) struct Args {
    shell: Shell,
    /// Print the key names that could end this command line, or exit 1 if no key goes there
    #[arg(long, hide = true, value_name = "LINE")]
    keys_for: Option<String>,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let Some(line) = args.keys_for else {
        app.ui.output(script(args.shell))?;
        return Ok(Outcome::Done);
    };
    let Some((file, start)) = key_being_typed(&line) else {
        return Ok(Outcome::Failed);
    };
    let source = fs::read(&file).ok();
    let document = source.and_then(|source| Document::read(&source).ok());
    let names = key_names(&document.unwrap_or_default()).into_iter();
    let offered = names.filter(|name| name.starts_with(&start) && !name.contains(is_unprintable));
    app.ui
        .output(String::from_iter(offered.map(|name| name + "\n")))?;
    Ok(Outcome::Done)
}

fn script(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut argv::definition(), "eyaml", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    match shell {
        Shell::Bash => script + include_str!("../../packaging/completions/keys.bash"),
        Shell::Fish => script + include_str!("../../packaging/completions/keys.fish"),
        // Zsh loads the function that has the file's name, so ours takes that name.
        Shell::Zsh => {
            let ours = include_str!("../../packaging/completions/keys.zsh");
            script.replacen(
                "_eyaml() {",
                &format!("{ours}_eyaml_commands_and_flags() {{"),
                1,
            )
        }
        _ => script,
    }
}

/// For `eyaml get -q common.eyaml db::p`, the file and `db::p`.
fn key_being_typed(line: &str) -> Option<(PathBuf, String)> {
    // The mark keeps an empty last word, and the quote closes one that is being typed.
    let close = |quote| shlex::split(&format!("{line}\0{quote}"));
    let words = ["", "'", "\""].into_iter().find_map(close)?;
    let (last, before) = words.split_last()?;
    let start = last.strip_suffix('\0').filter(|it| !it.starts_with('-'))?;
    let mut root = argv::definition();
    root.build();
    let command = root.find_subcommand(before.get(1)?)?;

    let (mut positionals, mut rest) = (Vec::new(), before.iter().skip(2));
    while let Some(word) = rest.next() {
        if !word.starts_with('-') {
            positionals.push(word);
        } else if argv::takes_next_word(command, word) {
            rest.next()?;
        }
    }
    let places = Vec::from_iter(command.get_positionals().map(|place| {
        let names = place.get_value_names().unwrap_or_default();
        let repeats = matches!(place.get_action(), clap::ArgAction::Append);
        (names.first().map_or("", |name| name.as_str()), repeats)
    }));
    let here = places.get(positionals.len());
    let (name, _) = here.or(places.last().filter(|(_, repeats)| *repeats))?;
    let file_name = name.strip_suffix("KEY")?.to_owned() + "FILE";
    let file = positionals.get(places.iter().position(|(name, _)| *name == file_name)?)?;
    let file = match (file.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => file.into(),
    };
    Some((file, start.into()))
}

/// The path of each value, and of each hash or list above one.
fn key_names(document: &Document) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    document.visit_scalars(|_, path, _| {
        let mut path = path.clone();
        while !path.segments().is_empty() && names.insert(path.to_string()) {
            path.pop();
        }
    });
    names
}
