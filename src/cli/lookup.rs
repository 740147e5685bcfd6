//! `eyaml lookup`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::review::{self, Configs};
use super::{App, Outcome, usage};
use crate::access::inventory::Inventory;
use crate::base::console::Console;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::limits;
use crate::base::nearest::{nearest, usual_slips};
use crate::base::printable::{printable, shell_word};
use crate::base::secret::Plaintext;
use crate::base::source::Source;
use crate::base::value::{Map, Value};
use crate::compile::{LookupScope, Node, Others};
use crate::hiera::{self, Fence, Found, Hiera, Merge, Request, Session};
use crate::keys::{ErrorKind, FileKeys};
use crate::sys::fs;
use crate::yaml::{self, KeyPath};

const KEY_HELP: &str =
    "join segments with dots, and quote one that holds a dot: users.\"a.b\".password";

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
    #[command(flatten)]
    given: Given,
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
struct Given {
    /// The node's certname
    #[arg(long, value_name = "CERTNAME")]
    node: String,
    /// The facts that it sends, as YAML or JSON; - is stdin
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
    /// An extension of its certificate; repeat it for several
    #[arg(long, value_name = "NAME=VALUE", value_parser = review::extension)]
    extension: Vec<(String, String)>,
    /// The value of %{environment} [default: production]
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    /// Take its facts, extensions and classification from an inventory; repeat it for several
    #[arg(long, value_name = "PATH")]
    inventory: Vec<PathBuf>,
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
    let invalid = |_| Diagnostic::new(format!("{}: not a key path", args.key)).help(KEY_HELP);
    let path: KeyPath = args.key.parse().map_err(invalid).map_err(usage)?;
    let merge = args.merging.strategy()?;
    let node = args.given.node(app)?;
    let project = args.configs.open(args.repo, Fence::Machine)?;
    let hiera = &project.hiera;
    // The session reports what is wrong with a hiera.yaml, if the lookup comes to it.
    let is_of_hiera = |at: &Location| {
        hiera
            .configs
            .iter()
            .any(|it| at.file == Path::new(it.file.name()))
    };
    for error in project.config_errors() {
        if !error.at.as_ref().is_some_and(is_of_hiera) {
            app.ui.warn_of(&error);
        }
    }
    for gap in project.left_out().iter().filter(|gap| gap.hides_data()) {
        app.ui.warn_of(&gap.diagnostic);
    }
    let in_code = LookupScope::of(
        hiera,
        &node,
        &args.key,
        path.root_key().unwrap_or_default(),
        merge.as_ref(),
    );

    let opener = Opener::new(app);
    let decrypt = |request: &Request| match args.no_decrypt {
        true => Ok(None),
        false => opener.open(request),
    };
    let mut session = Session::strict(hiera, in_code.scope(), &decrypt);
    if args.explain {
        session.explain();
    }
    let found = session.lookup(&args.key, merge.as_ref());
    app.ui.output(String::from_iter(
        session.explanation().map(|line| printable(line) + "\n"),
    ))?;
    for warning in in_code
        .warnings(session.variables_read())
        .into_iter()
        .chain(session.warnings())
    {
        app.ui.warn_of(&warning);
    }
    let Some(found) = found.map_err(Diagnostic::from)? else {
        let mut absent = Diagnostic::new(format!("no level has a value for `{}`", args.key));
        let top = path.root_key().unwrap_or_default();
        let meant =
            nearest(top, session.keys(&|_| true), usual_slips(top)).filter(|key| key != top);
        absent
            .help
            .extend(meant.map(|key| format!("did you mean {}?", shell_word(key))));
        return Err(match args.explain {
            true => absent.into(),
            false => absent.help("--explain shows where it was sought").into(),
        });
    };
    describe_secrets(hiera, &found, app);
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

impl Given {
    /// The node as the inventory has it, with what the other flags say laid over that.
    fn node(self, app: &App) -> anyhow::Result<Node> {
        let mut node = match Inventory::read(&self.inventory, &*app.ui)? {
            Some(inventory) => inventory.node(&self.node)?.node(),
            None => Node::new(&self.node),
        };
        if let Some(path) = &self.facts {
            (node.facts, node.other_facts) = (read_facts(path)?, Others::Absent);
        }
        if !self.extension.is_empty() {
            let given = self.extension.into_iter();
            node.extensions
                .extend(given.map(|(name, value)| (name.into(), value.into())));
        }
        node.environment = self.environment.unwrap_or(node.environment);
        Ok(node)
    }
}

impl Merging {
    fn strategy(self) -> anyhow::Result<Option<Merge>> {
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
        let misuse = |_| {
            usage(Diagnostic::new(
                "those options need --merge deep, and a prefix that is not empty",
            ))
        };
        Merge::parse(&Value::Map(given.collect()))
            .map(Some)
            .map_err(misuse)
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

/// Opens secrets with the user's keys, or else the one that the opening level names for this node.
struct Opener<'a> {
    app: &'a App,
    /// By the data file and the level's key, since finding the keys reads files.
    keys: RefCell<HashMap<(PathBuf, Option<PathBuf>), FileKeys>>,
}

impl<'a> Opener<'a> {
    fn new(app: &'a App) -> Self {
        let keys = RefCell::default();
        Self { app, keys }
    }

    /// None if there is no key to try.
    fn open(&self, request: &Request) -> Result<Option<Plaintext>, Diagnostic> {
        let named = request.options.get(&Value::from("pkcs7_private_key"));
        let named = named.and_then(Value::as_str).map(PathBuf::from);
        let mut all = self.keys.borrow_mut();
        let keys = all
            .entry((request.file.path().into(), named.clone()))
            .or_insert_with(|| {
                let keys = self.app.keys.for_file(request.file.path());
                keys.also_trying(move || Vec::from_iter(named.clone()))
            });
        match keys.open(request.ciphertext) {
            Ok(opened) => Ok(Some(opened.plaintext)),
            Err(error) if matches!(error.kind, ErrorKind::NoKey | ErrorKind::UnknownMethod) => {
                self.app.ui.debug(&Diagnostic::from(error).to_string());
                keys.check_form(request.ciphertext)?;
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }
}

fn describe_secrets(hiera: &Hiera, found: &Found, app: &App) {
    for delivered in &found.secrets {
        let secret = &delivered.secret;
        let key = secret.key_text();
        app.ui.note(&format!(
            "The node gets the plaintext of {} ({key}), decrypted by level \"{}\".",
            secret.file.place(secret.span().start),
            hiera
                .levels
                .get(delivered.level)
                .map_or("", |level| &level.name),
        ));
    }
}

fn render(value: &Value, rendering: Rendering) -> anyhow::Result<Plaintext> {
    let mut line: Plaintext = match rendering {
        Rendering::Yaml => return Ok(yaml::emit(value)),
        Rendering::Json => {
            let json = value.expose_json();
            let unfit =
                || Diagnostic::new("JSON can't hold this value").help("use --render-as yaml");
            serde_json::to_vec(&json.ok_or_else(unfit)?)?.into()
        }
        Rendering::S => value.interpolated_text().as_bytes().into(),
    };
    if !line.expose().ends_with(b"\n") {
        line.push(b"\n");
    }
    Ok(line)
}
