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
      | (?<asks> (?: ^ | [^.\w] ) include\? )
      | (?<loads> \b require \b \s* \(? \s* (?: [A-Z] | ['"] [^'"]* / ) | [(,] \s* self \s* [,)] )
      | \b (?<peek> has_variable | classes | tags | all_tags | Facter ) \b
      | \b (?<wild> \w* scope | lookupvar | instance_variable\w* | binding | \w* eval | send | public_send | __send__ | ERB
                  | self | to_hash | catalog | findresource | exist | bound | compiler | Lookup | Hiera | call_function | require_relative | PuppetX ) \b
    "#;
    Regex::new(pattern).ok()
});

/// The wild words that only read variables. The others may run any code.
const READING: [&str; 11] = [
    "self",
    "to_hash",
    "catalog",
    "findresource",
    "exist",
    "bound",
    "scope",
    "lookupvar",
    "instance_variable",
    "binding",
    "compiler",
];

const READS_A_FILE: [&str; 12] = [
    ".read",
    ".binread",
    ".foreach",
    "open(",
    "File.open",
    "File.new",
    "function_file",
    "('file'",
    "binary_file",
    "Pathname",
    "`",
    "(\"file\"",
];

pub(super) fn template(b: &mut Builder, text: &str) -> TermId {
    let (mut shown, mut computed, mut has_logic) = (Vec::new(), Vec::new(), false);
    // Inside a tag, `%%>` is no end.
    let text = &text.replace("%%>", "%% ");
    let (mut rest, mut blocks) = (text.as_str(), Blocks::default());
    // Either of these can drop text that has been rendered already.
    let may_drop_text = code_tags(text).any(|it| it.contains("_erbout") || it.contains("return"));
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
        let (named, is_plain) = names(b, code, &[]);
        let is_shown = tag.starts_with('=') && is_plain;
        has_logic |= !is_shown;
        // The search tries these as the values of the facts beside them.
        let literals = code.split(['\'', '"']).skip(1).step_by(2);
        computed.extend(literals.filter(|_| !is_shown).map(|it| b.known(it)));
        match is_shown && !may_drop_text && blocks.are_closed() {
            true => shown.extend(named),
            false => computed.extend(named),
        }
        blocks.pass(code);
    }
    shown.push(b.known(rest));
    if !has_logic {
        return b.add(Op::Join(shown));
    }
    note_effects(b, &String::from_iter(code_tags(text)), &computed);
    let computed = b.add(Op::Pure("erb".into(), computed));
    shown.push(b.add(Op::Opaque("Ruby in a template".into(), vec![computed])));
    b.add(Op::Pure("epp".into(), shown))
}

/// Notes that code may read a file, or raise an error, with any of what it names.
fn note_effects(b: &mut Builder, code: &str, named: &[TermId]) {
    let renders_any_file = code.contains("template")
        && !code.contains(".erb")
        && !code.contains(".epp")
        && code.contains("function");
    if READS_A_FILE.iter().any(|it| code.contains(it)) || renders_any_file && !b.is_installed {
        b.root().file_paths.extend(named);
    }
    if (code.contains("raise") || code.contains("fail")) && !b.is_installed {
        let all = b.add(Op::Pure("erb".into(), named.to_vec()));
        let message = b.sink(all);
        b.root().messages.extend(message);
    }
}

fn code_tags(text: &str) -> impl Iterator<Item = &str> {
    let tags = text.split("<%").skip(1);
    tags.filter_map(|tag| Some(tag.split_once("%>")?.0))
}

/// The blocks that the tags so far may have left open. In doubt, one is never closed.
#[derive(Default)]
struct Blocks {
    keywords: usize,
    braces: usize,
    parentheses: usize,
}

impl Blocks {
    fn pass(&mut self, code: &str) {
        const OPENERS: [&str; 9] = [
            "if", "unless", "case", "do", "while", "until", "for", "begin", "def",
        ];
        let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.keywords += words.filter(|word| OPENERS.contains(word)).count();
        self.keywords = self.keywords.saturating_sub(usize::from(code == "end"));
        // A bracket may be inside a string, a pattern or a comment.
        let may_quote = code.contains(['"', '\'', '/', '#', '%', '?']);
        self.braces += code.matches('{').count();
        if !may_quote {
            self.braces = self.braces.saturating_sub(code.matches('}').count());
        }
        let unquoted = String::from_iter(code.split(['"', '\'']).step_by(2));
        self.parentheses += unquoted.matches('(').count();
        self.parentheses = self
            .parentheses
            .saturating_sub(unquoted.matches(')').count());
    }

    fn are_closed(&self) -> bool {
        self.keywords + self.braces + self.parentheses == 0
    }
}

pub(super) fn function(b: &mut Builder, name: &str, text: &str) -> TermId {
    let code = text
        .lines()
        .filter(|it| !it.trim_start().starts_with('#') || it.contains("#{"));
    // In a function, `@name` is its own and `scope_param` only asks for the scope.
    let code = Vec::from_iter(code).join("\n").replace('@', "");
    let arguments = b.add(Op::Argument("*".into(), 0));
    let (mut named, _) = names(b, &code, &[arguments]);
    named.push(arguments);
    note_effects(b, &code, &named);
    b.add(Op::Opaque(format!("the function {name}()"), named))
}

/// The terms for all that some code names, and whether it is just one variable or lookup.
fn names(b: &mut Builder, code: &str, given: &[TermId]) -> (Vec<TermId>, bool) {
    let (mut named, mut is_plain, mut variables) = (Vec::new(), false, given.to_vec());
    // A function that it calls may be given any of the variables that it names.
    let arguments = b.add(Op::Opaque("Ruby".into(), Vec::new()));
    for found in NAMES.iter().flat_map(|names| names.captures_iter(code)) {
        let group = |name| found.name(name).map(|it| it.as_str());
        let whole = found.get(0).map_or("", |it| it.as_str());
        let variable = group("variable").or(group("quoted")).or(group("bare"));
        let rest = found.get(0).and_then(|it| code.get(it.end()..));
        let is_cut_short = group("variable").is_none()
            && !whole.ends_with([']', ')'])
            && rest.is_some_and(|it| !it.is_empty() && !it.starts_with(','));
        let is_a_library = || {
            ["digest/", "net/", "puppet/", "yaml/", "json/"]
                .iter()
                .any(|it| whole.ends_with(it))
        };
        named.push(match (variable, group("function"), group("argument")) {
            (Some(_), ..) if is_cut_short => wild(b),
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
            (_, Some(function), argument) => {
                let has_more = whole.ends_with(',');
                // Only a template's `scope` takes all the arguments as one list.
                let takes_a_list = whole.starts_with("scope") || whole.contains("function_");
                let is_a_key = function == "lookup" || function.starts_with("hiera");
                let is_the_only_name = !has_more
                    || function == "epp"
                    || is_a_key && (takes_a_list || !whole.contains('['));
                call(
                    b,
                    function,
                    argument.filter(|_| is_the_only_name),
                    has_more,
                    arguments,
                )
            }
            _ if group("peek").or(group("asks")).is_some() => read(b, "facts"),
            _ if group("loads").is_some() && is_a_library() => b.undef(),
            _ if b.is_installed => wild(b),
            _ if group("loads").is_none() && only_reads(whole, rest) => wild(b),
            _ => {
                let inputs = vec![wild(b), call(b, "call", None, false, arguments)];
                b.add(Op::Pure("erb".into(), inputs))
            }
        });
        variables.extend(named.last().filter(|_| variable.is_some()));
        let others = code.strip_prefix(whole);
        is_plain = named.len() == 1
            && group("wild").or(group("peek")).is_none()
            && others.is_some_and(|it| it.chars().all(|c| ")] ".contains(c)));
    }
    b.outline.terms[arguments.0].op = Op::Opaque("Ruby".into(), variables);
    b.outline.unwraps |= code.contains("unwrap");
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
        && (!word.contains("scope") && word != "self"
            || method.is_none_or(|name| METHODS.iter().any(|it| name.starts_with(it))))
}

/// Code that may read any variable.
fn wild(b: &mut Builder) -> TermId {
    let inputs = vec![read(b, "facts"), b.add(Op::AnyVariable)];
    b.add(Op::Pure("erb".into(), inputs))
}

/// `has_more` says that other arguments follow the first.
fn call(
    b: &mut Builder,
    function: &str,
    argument: Option<&str>,
    has_more: bool,
    given: TermId,
) -> TermId {
    let unknown = b.add(Op::Opaque("Ruby".into(), Vec::new()));
    let name = argument.map_or(unknown, |text| b.known(text));
    let kind = match function {
        _ if function == "lookup" || function.starts_with("hiera") => {
            let found = b.add(Op::Lookup(Lookup {
                merge: (function != "hiera" && (function != "lookup" || has_more))
                    .then(|| "deep".into()),
                is_legacy: function != "lookup",
                ..Lookup::of(name)
            }));
            if function == "hiera_include" {
                b.only_if(unknown, |b| b.declare(b.call_of(Kind::Class, found)));
            }
            return found;
        }
        "inline_epp" | "inline_template" | "call" => return lookups::of_any_key(b, unknown),
        "include" | "contain" | "require" => Kind::Class,
        "create_resources" | "ensure_resource" => Kind::Define,
        "template" => Kind::Ruby,
        "epp" => Kind::Epp,
        "fact" => return read(b, "facts"),
        "realize" | "tag" => {
            b.outline.collectors.push(unknown);
            return unknown;
        }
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
            (call.positional, call.splats) = (vec![given; 4], vec![given]);
            b.declare(call)
        },
        Builder::undef,
    )
}
