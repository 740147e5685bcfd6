//! `eyaml lookup`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::review::{self, Configs};
use super::{App, Outcome, Usage};
use crate::base::console::Console;
use crate::base::limits;
use crate::base::printable::printable;
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::base::value::{Map, Value};
use crate::compile::scope_for;
use crate::hiera::{self, Fence, Found, Hiera, Merge, Request, Scope, Session};
use crate::keys::{self, ErrorKind};
use crate::sys::fs;
use crate::yaml::{self, KeyPath};

/// Look up a key as Puppet would for a node
///
/// The certificate is what --node and --extension say, and never comes from the facts. With no
/// private key, each secret is shown as <encrypted FILE:LINE>.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml lookup profile::db::password --node db1.example.com --explain
  eyaml lookup ntp::servers --node web1.example.com --facts web1.json --merge unique
  echo '{\"role\": \"db\"}' | eyaml lookup profile::db::password --node web1.example.com --facts -")]
pub(super) struct Args {
    /// The key; dots lead into its value
    key: String,
    /// The node's certname
    #[arg(long, value_name = "CERTNAME")]
    node: String,
    /// The facts that it sends, as YAML or JSON; - is stdin
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
    /// An extension of its certificate; repeat it for several
    #[arg(long, value_name = "NAME=VALUE", value_parser = review::extension)]
    extension: Vec<(String, String)>,
    /// The value of %{environment}
    #[arg(long, value_name = "NAME", default_value = "production")]
    environment: String,
    #[command(flatten)]
    merging: Merging,
    /// Show each level and path that is tried, and which one answers
    #[arg(long)]
    explain: bool,
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    render_as: Rendering,
    /// Show a Sensitive value, as the node's catalog holds it
    #[arg(long)]
    unwrap: bool,
    /// Use no private key, even if there is one
    #[arg(long)]
    no_decrypt: bool,
    /// The control repository, or its hiera.yaml [default: the one round this folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    #[command(flatten)]
    configs: Configs,
}

#[derive(clap::Args)]
struct Merging {
    /// How to combine the levels [default: as lookup_options says, else first]
    #[arg(long, value_name = "STRATEGY", value_parser = ["first", "unique", "hash", "deep"])]
    merge: Option<String>,
    /// In a deep merge, a value with this prefix removes the value of a later level
    #[arg(
        long,
        value_name = "PREFIX",
        requires = "merge",
        allow_hyphen_values = true
    )]
    knock_out_prefix: Option<String>,
    /// In a deep merge, sort the merged lists
    #[arg(long, requires = "merge")]
    sort_merged_arrays: bool,
    /// In a deep merge, merge lists of hashes position by position
    #[arg(long, requires = "merge")]
    merge_hash_arrays: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Rendering {
    #[default]
    Yaml,
    Json,
    S,
}

pub(super) fn run(args: Args, app: &App) -> anyhow::Result<Outcome> {
    let path: KeyPath = args
        .key
        .parse()
        .map_err(|error| Usage(format!("{}: {error}", args.key)))?;
    let merge = args.merging.strategy()?;
    let given = Scope {
        extensions: args
            .extension
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        environment: args.environment,
        facts: args
            .facts
            .as_deref()
            .map(read_facts)
            .transpose()?
            .unwrap_or_default(),
        ..Scope::new(&args.node)
    };
    let hiera = args.configs.load(args.repo, Fence::Machine)?;
    let scope = with_code(&hiera, path.root_key().unwrap_or_default(), given, app);

    let decrypt = |request: &Request| match args.no_decrypt {
        true => Ok(None),
        false => open(request, app).map_err(|error| error.to_string()),
    };
    let mut session = Session::strict(&hiera, &scope, &decrypt);
    if args.explain {
        session.explain();
    }
    let found = session.lookup(&args.key, merge.as_ref());
    app.ui.output(String::from_iter(
        session.explanation().map(|line| printable(line) + "\n"),
    ))?;
    session
        .warnings()
        .for_each(|warning| app.ui.warn(&warning.to_string()));
    let Some(found) = found? else {
        let help = if args.explain {
            ""
        } else {
            "\nhelp: --explain shows where it was sought"
        };
        bail!("no level has a value for `{}`{help}", args.key);
    };
    describe_secrets(&hiera, &found, app);
    let value = if args.unwrap {
        found.value.unwrapped()
    } else {
        found.value
    };
    if matches!(value, Value::Sensitive(_)) {
        app.ui
            .note("The value is Sensitive. The node still receives it, and --unwrap shows it.");
    }
    app.ui.output(render(&value, args.render_as)?.expose())?;
    Ok(Outcome::Done)
}

impl Merging {
    fn strategy(self) -> Result<Option<Merge>, Usage> {
        let Some(strategy) = self.merge else {
            return Ok(None);
        };
        let settings = [
            ("strategy", Some(strategy.into())),
            ("knockout_prefix", self.knock_out_prefix.map(Value::from)),
            (
                "sort_merged_arrays",
                self.sort_merged_arrays.then_some(Value::Bool(true)),
            ),
            (
                "merge_hash_arrays",
                self.merge_hash_arrays.then_some(Value::Bool(true)),
            ),
        ];
        let given = settings
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?)));
        let usage =
            |_| Usage("those options need --merge deep, and a prefix that is not empty".into());
        Merge::parse(&Value::Map(given.collect()))
            .map(Some)
            .map_err(usage)
    }
}

fn read_facts(path: &Path) -> anyhow::Result<Map> {
    let (name, bytes) = if path == Path::new("-") {
        let name = Path::new("stdin");
        (
            name,
            fs::read_all(std::io::stdin().lock(), name, limits::FILE_BYTES)?,
        )
    } else {
        (path, fs::read_named(path, limits::FILE_BYTES)?)
    };
    Ok(hiera::parse_facts(&Source::new(
        name,
        bytes.expose().to_vec(),
    ))?)
}

/// Adds the variables that the main manifest assigns.
fn with_code(hiera: &Hiera, key: &str, given: Scope, app: &App) -> Scope {
    let traced = scope_for(hiera, key, given);
    for variable in &traced.unevaluated {
        app.ui.warn(&format!(
            "cannot work out ${}, which {} assigns\nhelp: to try a value, send a fact of that name",
            variable.name, variable.place
        ));
    }
    traced
        .warnings
        .iter()
        .for_each(|warning| app.ui.warn(warning));
    traced.scope
}

/// Tries the user's keys, then the one that the opening level names for this node.
fn open(request: &Request, app: &App) -> Result<Option<Plaintext>, keys::Error> {
    let named = request.options.get(&Value::from("pkcs7_private_key"));
    let named = Vec::from_iter(named.and_then(Value::as_str).map(PathBuf::from));
    let keys = app.keys.for_file(request.file.path());
    let keys = keys.also_trying(move || named.clone());
    match keys.open(request.ciphertext) {
        Err(error) if matches!(error.kind, ErrorKind::NoKey | ErrorKind::UnknownMethod) => {
            app.ui.debug(&error.to_string());
            keys.check_form(request.ciphertext).map(|()| None)
        }
        other => other.map(|opened| Some(opened.plaintext)),
    }
}

fn describe_secrets(hiera: &Hiera, found: &Found, app: &App) {
    for delivered in &found.secrets {
        let secret = &delivered.secret;
        let key = secret.key().map(ToString::to_string).unwrap_or_default();
        app.ui.note(&format!(
            "The node gets the plaintext of {} ({key}), decrypted by level \"{}\".",
            secret.file.place(secret.span().start),
            hiera.levels[delivered.level].name,
        ));
    }
}

fn render(value: &Value, rendering: Rendering) -> anyhow::Result<Plaintext> {
    let mut line: Plaintext = match rendering {
        Rendering::Yaml => return Ok(yaml::emit(value)),
        Rendering::Json => {
            let json = value.expose_json();
            serde_json::to_vec(
                &json.context("JSON can't hold this value\nhelp: use --render-as yaml")?,
            )?
            .into()
        }
        Rendering::S => value.interpolated_text().as_bytes().into(),
    };
    if !line.expose().ends_with(b"\n") {
        line.push(b"\n");
    }
    Ok(line)
}
