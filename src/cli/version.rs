//! `eyaml version`.

use serde_json::Value;

use super::{App, Outcome};
use crate::base::console::Console;
use crate::plugin::{Description, Options};

/// Editor plugins read hiera-eyaml's version lines to learn which flags they may use.
pub(super) const COMPATIBLE_WITH: &str = "5.0.1";

/// Show the version
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eyaml version
  eyaml version -t    also lists the options, and the installed plugins")]
pub(super) struct Args {}

pub(super) fn run(Args {}: Args, app: &App) -> anyhow::Result<Outcome> {
    app.ui
        .note(&format!("hiera-eyaml (core): {COMPATIBLE_WITH}"));
    let (own, openssl) = (env!("CARGO_PKG_VERSION"), openssl::version::version());
    app.ui
        .note(&format!("provided by eyaml {own}, with {openssl}"));
    if let Some(plugins) = app.plugins.as_ref().filter(|_| app.ui.is_tracing()) {
        for plugin in plugins.ruby.list(None) {
            describe(&plugin, &plugins.options, &*app.ui);
        }
    }
    Ok(Outcome::Done)
}

/// Lists a plugin and its options in hiera-eyaml's format.
fn describe(plugin: &Description, given: &Options, console: &dyn Console) {
    let name = &plugin.name;
    if let Some(cause) = &plugin.broken {
        return console.warn(&format!("the {name} plugin does not load: {cause}"));
    }
    let version = plugin.version.as_deref().unwrap_or("unknown");
    console.note(&format!("hiera-eyaml-{name} (gem): {version}"));
    for option in &plugin.options {
        let value = given.get(&option.name).unwrap_or(&option.default);
        let shown = option.show(value);
        console.trace(&format!(
            "(Symbol) {} = ({}) {shown}",
            option.name,
            ruby_class(value)
        ));
    }
}

fn ruby_class(value: &Value) -> &'static str {
    match value {
        Value::Null => "NilClass",
        Value::Bool(true) => "TrueClass",
        Value::Bool(false) => "FalseClass",
        Value::Number(number) if number.is_f64() => "Float",
        Value::Number(_) => "Integer",
        Value::String(_) => "String",
        Value::Array(_) => "Array",
        Value::Object(_) => "Hash",
    }
}

/// What `eyaml COMMAND --version` prints, in the form that the argument parser gives for it.
pub(super) fn as_hiera_eyaml() -> Option<clap::Error> {
    let ruby = clap::Command::new("Hiera-eyaml version").version(COMPATIBLE_WITH);
    ruby.try_get_matches_from(["", "--version"]).err()
}
