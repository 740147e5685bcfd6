//! The first page of help: the commands grouped by job, each with an example.

use std::fmt::Write;

use anstyle::Style;
use clap::builder::StyledStr;

pub(super) const JOBS: [(&str, &[&str]); 5] = [
    (
        "Daily work",
        &[
            "init", "list", "set", "get", "unset", "edit", "cp", "mv", "seal", "diff", "git",
        ],
    ),
    ("Key rotation", &["rotate", "recrypt", "verify", "leak"]),
    ("Security review", &["audit", "access", "lookup", "scan"]),
    (
        "As in hiera-eyaml",
        &["createkeys", "encrypt", "decrypt", "version"],
    ),
    ("Packaging", &["completions", "man"]),
];

pub(super) fn page(root: &clap::Command) -> StyledStr {
    let (heading, bold, dim) = (
        Style::new().bold().underline(),
        Style::new().bold(),
        Style::new().dimmed(),
    );
    let mut page = format!(
        "eyaml {}: {}\n\n{heading}Usage:{heading:#} eyaml <COMMAND> [OPTIONS]\n",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_DESCRIPTION"),
    );
    for (job, names) in JOBS {
        let _ = writeln!(page, "\n{heading}{job}:{heading:#}");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let (name, about) = (
                command.get_name(),
                command.get_about().cloned().unwrap_or_default(),
            );
            let _ = writeln!(page, "  {bold}{name:12}{bold:#} {about}");
            if let Some(example) = first_example(command) {
                let _ = writeln!(page, "  {:12}   {dim}{example}{dim:#}", "");
            }
        }
    }
    page += "\nRun `eyaml help COMMAND` for its options and more examples.\n";
    page.into()
}

fn first_example(command: &clap::Command) -> Option<String> {
    let examples = command.get_after_help()?.to_string();
    let line = examples
        .lines()
        .map(str::trim)
        .find(|line| line.starts_with("eyaml "))?;
    line.split("  ").next().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_a_job_and_an_example() {
        let root = super::super::argv::definition();
        root.clone().debug_assert();
        for command in root
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
        {
            let name = command.get_name();
            assert!(
                JOBS.iter().any(|(_, names)| names.contains(&name)),
                "{name}"
            );
            assert!(first_example(command).is_some(), "{name}");
        }
    }
}
