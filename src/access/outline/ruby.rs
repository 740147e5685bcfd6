//! What the text of an ERB template or a Ruby function names. It is never run.
//!
//! `a=<%= @a %><% if @b %>...<% end %>` puts `$a` in its text whatever the facts are, and the rest
//! is computed from `$b`. Code that reaches into the scope in any other way may read any fact.

use std::sync::LazyLock;

use regex::Regex;

use super::builder::Builder;
use super::expressions::read;
use super::{Kind, Lookup, Op, TermId, lookups};

/// One way to name something. The first that fits a stretch of text wins.
static NAMES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?: @ (?<variable> [A-Za-z_]\w* )
          | \w* scope \s* (?: \[ | \.lookupvar \s* \(? ) \s* ['"] (?<quoted> [\w:]+ ) ['"] \s* [\])]?
          | \b lookupvar \s* \(? \s* ['"] (?<bare> [\w:]+ ) ['"] \s* \)?
        ) (?<keys> (?: \[ ['"] [\w.-]+ ['"] \] )* )
      | (?: \w* scope \s* \. \s* )? (?: call_function \s* \(? \s* ['":] | function_ ) (?<function> [\w:]+ )
        (?: ['"]? \s* [,(] \s* \[? \s* ['"] (?<argument> [\w:./-]+ ) ['"] \s* [,\])] )?
      | \b (?<peek> has_variable | classes | tags | all_tags | Facter ) \b
      | \b (?<wild> \w* scope | lookupvar | instance_variable\w* | binding | \w* eval | send | public_send | __send__ | ERB
                  | compiler | Lookup | Hiera | call_function | require_relative | PuppetX ) \b
    "#;
    Regex::new(pattern).ok()
});

/// The wild words that only read variables. The others may run any code.
const READING: [&str; 5] = [
    "scope",
    "lookupvar",
    "instance_variable",
    "binding",
    "compiler",
];

const READS_A_FILE: [&str; 7] = [
    "File.read",
    "File.binread",
    "File.open",
    "File.foreach",
    "IO.read",
    "('file'",
    "(\"file\"",
];

pub(super) fn template(b: &mut Builder, text: &str) -> TermId {
    let (mut shown, mut computed, mut has_logic) = (Vec::new(), Vec::new(), false);
    let mut rest = text;
    while let Some((literal, after)) = rest.split_once("<%") {
        if !literal.is_empty() {
            shown.push(b.known(literal));
        }
        let (tag, next) = after.split_once("%>").unwrap_or((after, ""));
        rest = if tag.starts_with('%') { after } else { next };
        if tag.starts_with(['#', '%']) {
            continue;
        }
        let code = tag
            .trim_start_matches(['=', '-'])
            .trim_end_matches('-')
            .trim();
        let (named, is_plain) = names(b, code);
        let is_shown = tag.starts_with('=') && is_plain;
        has_logic |= !is_shown;
        // The search tries these as the values of the facts beside them.
        let literals = code.split(['\'', '"']).skip(1).step_by(2);
        computed.extend(literals.filter(|_| !is_shown).map(|it| b.known(it)));
        match is_shown && is_outside_blocks(text.get(..text.len() - after.len())) {
            true => shown.extend(named),
            false => computed.extend(named),
        }
    }
    shown.push(b.known(rest));
    if !has_logic {
        return b.add(Op::Join(shown));
    }
    let computed = b.add(Op::Pure("erb".into(), computed));
    shown.push(b.add(Op::Opaque("Ruby in a template".into(), vec![computed])));
    b.add(Op::Pure("epp".into(), shown))
}

/// Whether the code tags in the text so far have closed each block that they opened.
fn is_outside_blocks(text: Option<&str>) -> bool {
    let tags = text.unwrap_or_default().split("<%").skip(1);
    let tags = tags.filter_map(|tag| Some(tag.split_once("%>")?.0));
    let mut depth = 0;
    for code in tags.filter(|tag| !tag.starts_with(['#', '%'])) {
        let words = Vec::from_iter(code.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let count = |of: &[&str]| words.iter().filter(|word| of.contains(word)).count();
        // `x if y` is counted as a block that never ends, which errs on the safe side.
        let openers = [
            "if", "unless", "case", "do", "while", "until", "for", "begin", "def",
        ];
        depth += count(&openers) + count(&["return"]) + code.matches('{').count();
        depth = depth.saturating_sub(code.matches('}').count());
        if code.trim_matches(['-', ' ', '\t', '\n', '\r']) == "end" {
            depth = depth.saturating_sub(1);
        }
    }
    depth == 0
}

pub(super) fn function(b: &mut Builder, name: &str, text: &str) -> TermId {
    let code = text.lines().filter(|it| !it.trim_start().starts_with('#'));
    // In a function, `@name` is its own and `scope_param` only asks for the scope.
    let (mut named, _) = names(b, &Vec::from_iter(code).join("\n").replace('@', ""));
    named.push(b.add(Op::Argument("*".into(), 0)));
    b.add(Op::Opaque(format!("the function {name}()"), named))
}

/// The terms for all that some code names, and whether it is just one variable or lookup.
fn names(b: &mut Builder, code: &str) -> (Vec<TermId>, bool) {
    let (mut named, mut is_plain) = (Vec::new(), false);
    for found in NAMES.iter().flat_map(|names| names.captures_iter(code)) {
        let group = |name| found.name(name).map(|it| it.as_str());
        let whole = found.get(0).map_or("", |it| it.as_str());
        let variable = group("variable").or(group("quoted")).or(group("bare"));
        named.push(match (variable, group("function"), group("argument")) {
            (Some(variable), ..) => {
                let keys = group("keys")
                    .unwrap_or_default()
                    .split(['[', ']', '\'', '"']);
                let base = read(b, variable);
                keys.filter(|key| !key.is_empty()).fold(base, |base, key| {
                    let key = b.known(key);
                    b.add(Op::Index(base, key))
                })
            }
            (_, Some("getvar"), _) => wild(b),
            (_, Some(function), argument) => call(b, function, argument, whole.ends_with(',')),
            _ if group("peek").is_some() => read(b, "facts"),
            _ if only_reads(whole, found.get(0).and_then(|it| code.get(it.end()..))) => wild(b),
            _ => {
                let inputs = vec![wild(b), call(b, "call", None, false)];
                b.add(Op::Pure("erb".into(), inputs))
            }
        });
        let others = code.strip_prefix(whole);
        is_plain = named.len() == 1
            && group("wild").or(group("peek")).is_none()
            && others.is_some_and(|it| it.chars().all(|c| ")] ".contains(c)));
    }
    if READS_A_FILE.iter().any(|it| code.contains(it)) {
        b.root().file_paths.extend(&named);
    }
    b.outline.unwraps |= code.contains("unwrap") && !b.is_installed;
    (named, is_plain)
}

/// Whether a wild word, and the method that is called on it, only read variables.
fn only_reads(word: &str, rest: Option<&str>) -> bool {
    const METHODS: [&str; 8] = [
        "lookupvar",
        "to_hash",
        "exist",
        "include?",
        "compiler",
        "catalog",
        "resource",
        "environment",
    ];
    let method = rest.and_then(|it| it.trim_start().strip_prefix('.'));
    READING.iter().any(|it| word.contains(it))
        && (!word.contains("scope")
            || method.is_none_or(|name| METHODS.iter().any(|it| name.starts_with(it))))
}

/// Code that may read any variable.
fn wild(b: &mut Builder) -> TermId {
    let inputs = vec![read(b, "facts"), b.add(Op::AnyVariable)];
    b.add(Op::Pure("erb".into(), inputs))
}

/// `has_more` says that other arguments follow the first.
fn call(b: &mut Builder, function: &str, argument: Option<&str>, has_more: bool) -> TermId {
    let unknown = b.add(Op::Opaque("Ruby".into(), Vec::new()));
    let name = argument.map_or(unknown, |text| b.known(text));
    let kind = match function {
        _ if function == "lookup" || function.starts_with("hiera") => {
            return b.add(Op::Lookup(Lookup {
                key: name,
                merge: (function != "hiera" && (function != "lookup" || has_more))
                    .then(|| "deep".into()),
                extras: Vec::new(),
                extra_level: None,
                is_for_a_parameter: false,
            }));
        }
        "inline_epp" | "inline_template" | "call" => return lookups::of_any_key(b, unknown),
        "include" | "contain" | "require" => Kind::Class,
        "create_resources" | "ensure_resource" => Kind::Define,
        "template" => Kind::Ruby,
        "epp" => Kind::Epp,
        "fact" => return read(b, "facts"),
        _ if super::functions::is_pure(function) => return b.undef(),
        _ => Kind::Function,
    };
    let name = match kind {
        Kind::Function => b.known(function),
        _ => name,
    };
    b.either(
        unknown,
        |b| {
            let mut call = b.call_of(kind, name);
            (call.positional, call.splats) = (vec![unknown; 4], vec![unknown]);
            b.declare(call)
        },
        Builder::undef,
    )
}
