//! What to say when a plugin does not answer. No message holds anything that the plugin computed.

use super::bridge::Stopped;
use super::protocol::{Failure, Reply};
use crate::base::diagnostic::Diagnostic;
use crate::method::{Error, ErrorKind};

/// The error for any outcome but the one that was asked for.
pub(super) fn explain(tag: &str, outcome: Result<Reply, Stopped>) -> Error {
    let diagnostic = match outcome {
        Ok(Reply::Absent) | Err(Stopped::NoRuby) => return Error::unknown_method(tag),
        Ok(Reply::Failed(failure)) => raised(tag, failure),
        Ok(_) | Err(Stopped::Garbled) => Diagnostic::new(format!(
            "the {tag} plugin gave an answer that can't be used"
        ))
        .help("a plugin's ciphertext must be encoded as letters, digits, +, / and =")
        .help("check that EYAML_RUBY, if it is set, names Ruby itself"),
        Err(Stopped::CannotStart { program, cause }) => Diagnostic::new(format!(
            "cannot run {program} for the {tag} plugin: {cause}"
        ))
        .help("set EYAML_RUBY to the Ruby that has hiera-eyaml and the plugin"),
        Err(Stopped::Crashed) => Diagnostic::new(format!("Ruby crashed in the {tag} plugin"))
            .help("try the plugin with hiera-eyaml's own command, on a value that is no secret"),
        Err(Stopped::TimedOut(patience)) => Diagnostic::new(format!(
            "the {tag} plugin gave no answer in {} s",
            patience.as_secs()
        ))
        .help("check that its service can be reached, or set EYAML_PLUGIN_TIMEOUT to more seconds"),
        Err(Stopped::Interrupted) => Diagnostic::new(format!("the {tag} plugin was interrupted")),
    };
    Error::new(ErrorKind::Failed, diagnostic)
}

fn raised(tag: &str, failure: Failure) -> Diagnostic {
    if failure.needs_terminal {
        return Diagnostic::new(format!(
            "the {tag} plugin asked a question, and there is no terminal"
        ))
        .help("give the answer as one of its options, which `eyaml createkeys --help` lists");
    }
    if let Some(message) = failure.message {
        return Diagnostic::new(format!("the {tag} plugin failed: {message}"))
            .help("`eyaml version -t` lists its options and their values");
    }
    let site = failure.site.map(|site| format!(" at {site}"));
    Diagnostic::new(format!(
        "the {tag} plugin raised {}{}",
        failure.class,
        site.unwrap_or_default()
    ))
    .help("its message is not shown, since it could quote a secret; hiera-eyaml's own command shows it")
}
