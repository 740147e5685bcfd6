//! Compares our trees with those of `puppet parser dump`, and tries hostile input.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::prelude::*;
use serde_json::Value;

use super::*;

const SAMPLES: &str = include_str!("samples.pp");

/// A tree as nested text, such as `(= $a (+ 1 2))`, with only what both parsers keep.
fn shape(label: &str, children: Vec<String>) -> String {
    format!("({label} {})", children.join(" "))
}

fn our_shape(expr: &Expr) -> String {
    let mut children = Vec::new();
    expr.kind
        .each_child(&mut |child| children.push(our_shape(child)));
    let label = match &expr.kind {
        ExprKind::Undef => return "null".into(),
        ExprKind::Bool(value) => return value.to_string(),
        ExprKind::Integer(value) => return value.to_string(),
        ExprKind::Float(value) => return Value::from(*value).to_string(),
        ExprKind::String(text) | ExprKind::Name(text) | ExprKind::Type(text) => {
            return format!("{text:?}");
        }
        ExprKind::Variable(name) => return format!("${name}"),
        ExprKind::Regex(pattern) => return format!("/{}/", pattern.replace("\\/", "/")),
        ExprKind::Unary(UnaryOp::Negate, operand)
            if matches!(operand.kind, ExprKind::Integer(_) | ExprKind::Float(_)) =>
        {
            return format!("-{}", children[0]);
        }
        // Puppet's tree has these as a property of the resource or the collector.
        ExprKind::Unary(UnaryOp::Virtual | UnaryOp::Exported, _) => return children.remove(0),
        ExprKind::Amend(target, _)
            if matches!(
                target.kind,
                ExprKind::Collect(..) | ExprKind::Unary(UnaryOp::Exported, _)
            ) =>
        {
            let collector = children.remove(0);
            return format!(
                "{} {})",
                &collector[..collector.len() - 1],
                children.join(" ")
            );
        }
        ExprKind::Default => "default",
        ExprKind::Template(_) => "concat",
        ExprKind::Array(_) => "array",
        ExprKind::Hash(_) => "hash",
        ExprKind::Access(..) => "access",
        ExprKind::Unary(UnaryOp::Not, _) => "!",
        ExprKind::Unary(UnaryOp::Negate, _) => "-",
        ExprKind::Unary(UnaryOp::Splat, _) => "unfold",
        ExprKind::Unary(UnaryOp::Render, _) => "render",
        ExprKind::Binary(operator, ..) => match operator {
            BinaryOp::And => "and",
            BinaryOp::Or => "or",
            BinaryOp::Equal => "==",
            BinaryOp::NotEqual => "!=",
            BinaryOp::Match => "=~",
            BinaryOp::NotMatch => "!~",
            BinaryOp::In => "in",
            BinaryOp::Compute(symbol) | BinaryOp::Relationship(symbol) => symbol,
        },
        ExprKind::Assign(..) => "=",
        ExprKind::Call(_) => "call",
        ExprKind::If(..) => return children.join(" "),
        ExprKind::Case(..) => "case",
        ExprKind::Selector(..) => "?",
        ExprKind::Resource(..) => "resource",
        ExprKind::Amend(..) => "amend",
        ExprKind::Collect(..) => "collect",
        ExprKind::Node(_) => "node",
        ExprKind::Definition(_) => "definition",
        ExprKind::TypeAlias(..) => "type-alias",
    };
    shape(label, children)
}

/// Puppet writes a node as `{"^": [label, children...]}` and a map as `{"#": [key, value...]}`.
fn puppet_shapes(tree: &Value) -> Vec<String> {
    let all = |items: &[Value]| items.iter().flat_map(puppet_shapes).collect::<Vec<_>>();
    let node = match tree {
        Value::String(text) => return vec![format!("{text:?}")],
        Value::Array(items) => return all(items),
        Value::Object(map) => match map.get("#") {
            Some(Value::Array(entries)) => {
                let dropped = ["name", "parent", "returns", "form", "syntax", "radix"];
                let is_kept = |entry: &&[Value]| {
                    entry[1].is_object() && entry[0] != "returns"
                        || !dropped.iter().any(|key| entry[0] == *key)
                };
                let kept = entries.chunks(2).filter(is_kept);
                return kept.flat_map(entry_shapes).collect();
            }
            _ => map["^"].as_array().unwrap(),
        },
        scalar => return vec![scalar.to_string()],
    };
    let text = || node[1].as_str().unwrap();
    let mut children = all(&node[1..]);
    let label = match node[0].as_str().unwrap() {
        "var" => return vec![format!("${}", text())],
        "regexp" => return vec![format!("/{}/", text().replace("\\/", "/"))],
        "." => return children.into_iter().rev().collect(),
        "unless" => {
            children[0] = shape("!", vec![children[0].clone()]);
            return children;
        }
        "if" | "block" | "paren" | "str" | "heredoc" | "qn" | "qr" | "int" | "lambda" | "nop"
        | "=>" | "splat-hash" | "virtual-query" | "exported-query" | "reserved" => return children,
        "concat" => {
            children.retain(|part| part != "\"\"");
            "concat"
        }
        "invoke" | "call-method" | "invoke-method" => "call",
        "resource-defaults" | "resource-override" => "amend",
        "class" | "define" | "function" => "definition",
        label => label,
    };
    vec![shape(label, children)]
}

/// The shapes in one entry of a map. Of an attribute, only the value is a tree.
fn entry_shapes(entry: &[Value]) -> Vec<String> {
    match entry[1].as_array() {
        Some(attributes) if entry[0] == "ops" => attributes
            .iter()
            .flat_map(|attribute| puppet_shapes(attribute["^"].as_array().unwrap().last().unwrap()))
            .collect(),
        _ => puppet_shapes(&entry[1]),
    }
}

/// Puppet's tree for each of the files that it parses.
fn puppet_trees(files: &[PathBuf]) -> Vec<(PathBuf, Value)> {
    let home = tempfile::tempdir().unwrap();
    // The trees are printed end to end, and a file that is refused prints none.
    let separator = home.path().join("separator.pp");
    std::fs::write(&separator, "'next file'").unwrap();
    let output = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/with-puppet"))
        .args(["puppet", "parser", "dump", "--format", "json"])
        .args(["--confdir", "--vardir"].map(|flag| format!("{flag}={}", home.path().display())))
        .args(files.iter().flat_map(|file| [file, &separator]))
        .output()
        .expect("these tests need Puppet: run scripts/test");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    let dump = String::from_utf8(output.stdout).unwrap();
    let texts = files.iter().zip(dump.split("\"next file\""));
    texts
        .filter(|(_, text)| !text.is_empty())
        .map(|(file, text)| (file.clone(), serde_json::from_str(text).unwrap()))
        .collect()
}

/// The first place where our reading of a file differs from Puppet's.
fn difference(file: &Path, tree: &Value) -> Option<String> {
    let ours = match parse(&std::fs::read(file).unwrap()) {
        Ok(statements) => statements.iter().map(our_shape).collect::<Vec<_>>(),
        Err(error) => return Some(format!("{}: {error:?}", file.display())),
    };
    let (ours, theirs) = (ours.join(" "), puppet_shapes(tree).join(" "));
    let same = ours.chars().zip(theirs.chars()).take_while(|(a, b)| a == b);
    let skipped = same.count().saturating_sub(40);
    let near = |text: &str| text.chars().skip(skipped).take(120).collect::<String>();
    let (file, near_ours, near_theirs) = (file.display(), near(&ours), near(&theirs));
    (ours != theirs).then(|| format!("{file}\n  ours:   {near_ours}\n  Puppet: {near_theirs}"))
}

/// `scripts/check-manifests` adds a folder of real modules through `EYAML_MANIFESTS`.
#[test]
fn trees_match_those_of_puppet() {
    let folder = tempfile::tempdir().unwrap();
    let own = [("lf.pp", "\n"), ("crlf.pp", "\r\n")].map(|(name, newline)| {
        let file = folder.path().join(name);
        std::fs::write(&file, SAMPLES.replace('\n', newline)).unwrap();
        file
    });
    let mut files = own.to_vec();
    if let Some(corpus) = std::env::var_os("EYAML_MANIFESTS") {
        let entries = walkdir::WalkDir::new(corpus).into_iter().flatten();
        let paths = entries.map(walkdir::DirEntry::into_path);
        files
            .extend(paths.filter(|path| path.is_file() && path.extension() == Some("pp".as_ref())));
    }

    let trees: Vec<_> = files.chunks(500).flat_map(puppet_trees).collect();
    assert!(trees.iter().map(|(file, _)| file).take(2).eq(&own));
    let differences: Vec<_> = trees
        .iter()
        .filter_map(|(file, tree)| difference(file, tree))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));

    let (files, trees) = (files.len(), trees.len());
    let mut report = std::io::stdout();
    if files > own.len() {
        writeln!(report, "{files} manifests, {trees} trees compared").unwrap();
    }
}

#[test]
fn spans_cover_their_source() {
    let text = b"# \xE9\n$a = \"x${facts['b']}\"";
    let mut seen = Vec::new();
    parse(text).unwrap()[0].walk(&mut |expr| seen.push(expr.span.of(text)));
    assert!(seen.contains(&&b"facts['b']"[..]), "{seen:?}");
    assert_eq!(seen[0], &text[4..]);
}

#[test]
fn broken_manifests_are_refused() {
    let broken = [
        "$a = ",
        "if $a {",
        "}",
        "'a",
        "\"${a\"",
        "/* a",
        "$a = @(E)\nb",
        "f(1 2)",
        "$a = 09",
        "\u{feff}$a = 1",
    ];
    for text in broken {
        assert!(parse(text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn every_way_to_nest_meets_the_limit() {
    let openers = [
        "(",
        "[",
        "{a=>",
        "!",
        "-",
        "$a=",
        "f(",
        "$a[",
        "1+",
        "a.b.",
        "a->",
        "if 1 {",
        "if ",
        "\"${",
        "a.b |$c| {",
        "class a {",
        "a{b:c=>(",
        "1?{1=>",
        "case 1 {1:{",
        "A<|",
        "node ",
        "define a(A[",
        "type A=",
    ];
    for opener in openers {
        let text = opener.repeat(20_000);
        let error = parse(text.as_bytes()).unwrap_err();
        let is_limit = matches!(error.problem, Problem::TooDeep | Problem::TooLong);
        assert!(is_limit, "{opener}: {error}");
    }
}

proptest! {
    #[test]
    fn a_damaged_manifest_never_panics(
        cuts in prop::collection::vec((0..SAMPLES.len(), 0..40_usize, any::<u8>()), 1..4),
    ) {
        let mut text = SAMPLES.as_bytes().to_vec();
        for (at, length, byte) in cuts {
            let at = at.min(text.len());
            text.splice(at..text.len().min(at + length), [byte]);
        }
        if let Err(error) = parse(&text) {
            prop_assert!(error.span.end <= text.len());
        }
    }
}
