//! `eyaml leak`.

use std::path::PathBuf;

use super::listing::Format;
use super::{App, Outcome};
use crate::base::console::Console;
use crate::history::History;
use crate::history::leak::{self, Request, render};
use crate::keys::Keys;

/// List every secret in git history that a leaked key or a former colleague opens
///
/// Re-encrypting does not help a secret whose old ciphertext is in history: its value has to
/// change. Today's values are opened with the usual keys, to see which have. It exits 1 while
/// any secret is in use or unknown, and 2 if none is but not everything could be searched.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml leak --key leaked.pem
  eyaml leak --key leaked.pem --pkcs7-private-key new.pem --format markdown
  eyaml leak --recipient bob@example.com")]
#[command(group = clap::ArgGroup::new("leaked").required(true).multiple(true))]
pub(super) struct Args {
    /// The private key that leaked; repeat it for several
    #[arg(long, value_name = "FILE", group = "leaked")]
    key: Vec<PathBuf>,
    /// List the GPG values that were encrypted for this person; it needs only their public key
    #[arg(long, value_name = "NAME", group = "leaked", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    recipient: Vec<String>,
    /// Count all of this branch's values as in use, as production's are; may be repeated
    #[arg(long, value_name = "BRANCH")]
    deployed: Vec<String>,
    /// Also search commits that were amended, rebased or force-pushed away
    #[arg(long)]
    reflog: bool,
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let history = History::here(Keys::clone(&app.keys))?;
    let request = Request {
        keys: &args.key,
        recipients: &args.recipient,
        deployed: &args.deployed,
        with_reflog: args.reflog,
    };
    let report = leak::search(history, &request, &*app.ui)?;
    match args.format {
        Format::Text => app.ui.output_styled(&render::text(&report))?,
        Format::Json => app.ui.output_json(&render::json(&report))?,
        Format::Markdown => app.ui.output(render::markdown(&report))?,
    }
    for caveat in render::caveats(&report, str::to_owned) {
        app.ui.warn_of(&caveat);
    }
    Ok(if report.needs_action() {
        Outcome::Failed
    } else if report.is_complete() {
        Outcome::Done
    } else {
        Outcome::Unable
    })
}
