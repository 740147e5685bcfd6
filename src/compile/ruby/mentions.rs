//! The Puppet variables and functions that some Ruby names.
//!
//! `scope.call_function('lookup', ['db::password']) + @suffix` calls `lookup` with that key, and
//! reads `suffix`. `scope[name]` may read any variable.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

#[derive(Debug, Default)]
pub(in crate::compile) struct Mentions {
    /// Those written `@name`, which in a template are Puppet's variables.
    pub(in crate::compile) instance_variables: IndexSet<String>,
    /// Those read through the scope.
    pub(in crate::compile) variables: IndexSet<String>,
    pub(in crate::compile) reads_any_variable: bool,
    /// Each function, or None if its name is computed, with its first argument if that is literal.
    pub(in crate::compile) calls: IndexSet<(Option<String>, Option<String>)>,
    pub(in crate::compile) unwraps: bool,
    pub(in crate::compile) raises: bool,
}

const PATTERN: &str = r#"(?x-u)
      @(?<instance>[a-z_]\w*)
    | (?<read> \blookupvar \s* \(? | scope \s* \[ ) \s* (?: ['"] (?<variable>[\w:]+) ['"] \s* [\]),\n] )?
    | (?: (?<call> \bcall_function \w* \s* \(? ) \s* (?: ['":] (?<function>[\w:]+) ['"]? \s* , )?
        | \bfunction_(?<legacy>\w+) \s* \(? )
      \s* \[? \s* (?: ['"] (?<argument>[\w:./-]+) ['"] \s* [\]),] )?
    | (?<any> scope \s* \. \s* (?:to_hash|compiler|catalog|class_scope) | \binstance_variable
        | \b (?:binding|eval|instance_eval|send) \b )
    | (?<hiera> \bLookup \s* (?:\.|::) | \bHiera \w* \s* (?:\.|::) )
"#;

impl Mentions {
    pub(in crate::compile) fn of(code: &str) -> Self {
        static MENTION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(PATTERN).ok());
        let lines = code
            .lines()
            .filter(|line| !line.trim_start().starts_with('#') || line.contains("#{"));
        let code = Vec::from_iter(lines).join("\n") + "\n";
        let mut mentions = Self {
            unwraps: code.contains("unwrap"),
            raises: code.contains("raise") || code.contains("fail"),
            reads_any_variable: MENTION.is_none() || code.split([';', '\n']).any(renames_scope),
            ..Self::default()
        };
        for found in MENTION.iter().flat_map(|regex| regex.captures_iter(&code)) {
            let group = |name| found.name(name).map(|it| it.as_str().to_owned());
            mentions.instance_variables.extend(group("instance"));
            mentions.variables.extend(group("variable"));
            mentions.reads_any_variable |=
                group("any").is_some() || group("read").is_some() && group("variable").is_none();
            if group("call").or(group("legacy")).is_some() {
                mentions
                    .calls
                    .insert((group("function").or(group("legacy")), group("argument")));
            }
            if group("hiera").is_some() {
                mentions.calls.insert((Some("lookup".into()), None));
            }
        }
        mentions
    }
}

/// After `s = scope`, we can't tell what is read through `s`.
fn renames_scope(statement: &str) -> bool {
    statement.split_once('=').is_some_and(|(name, value)| {
        name.trim() != "scope" && matches!(value.trim(), "scope" | "closure_scope")
    })
}
