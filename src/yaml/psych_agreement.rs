//! Compares our reader with Psych, the library that Puppet loads YAML with.

use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value as Json, json};

use super::{Document, Problem, emit};
use crate::base::source::Source;
use crate::base::value::Value;

/// Loads each text as Hiera does, and describes the result in the form of [`describe`].
const ORACLE: &str = r#"
require 'json'
require 'yaml'
def describe(value)
  case value
  when Hash then {'map' => value.to_h { |k, v| [k.is_a?(Symbol) ? k.to_s : k, v] }.map { |k, v| [describe(k), describe(v)] }}
  when Array then value.map { |item| describe(item) }
  when Symbol then {'symbol' => value.to_s}
  when Integer, Float then {'number' => value.to_s}
  when String then {'bytes' => value.unpack1('H*')}
  else value
  end
end
results = JSON.parse(STDIN.read).map do |text|
  describe(YAML.safe_load(text, permitted_classes: [Symbol], aliases: true))
rescue StandardError, Psych::Exception, SystemStackError
  'refused'
end
puts JSON.generate(results, max_nesting: false)
"#;

fn describe(value: &Value) -> Json {
    let hex = |bytes: &[u8]| json!({"bytes": String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))});
    match value {
        Value::Map(map) => {
            json!({"map": Vec::from_iter(map.iter().map(|(k, v)| [describe(k), describe(v)]))})
        }
        Value::List(items) => items.iter().map(describe).collect(),
        Value::Symbol(name) => json!({"symbol": **name}),
        Value::Integer(_) | Value::Float(_) => json!({"number": *value.scalar_text().unwrap()}),
        Value::String(text) => hex(text.as_bytes()),
        Value::Binary(bytes) => hex(bytes.expose()),
        other => other.expose_json().unwrap(),
    }
}

fn psych(texts: &[String]) -> Vec<Json> {
    let mut command = Command::new("ruby");
    command
        .args(["-Eutf-8", "-e", ORACLE])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut ruby = command.spawn().expect("scripts/test installs Ruby");
    ruby.stdin
        .take()
        .unwrap()
        .write_all(json!(texts).to_string().as_bytes())
        .unwrap();
    serde_json::from_slice(&ruby.wait_with_output().unwrap().stdout).unwrap()
}

fn seeded<T>(count: usize, strategy: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    (0..count)
        .map(|_| strategy.new_tree(&mut runner).unwrap().current())
        .collect()
}

/// Returns how many of the texts loaded.
fn assert_agreement(texts: &[String]) -> usize {
    let (mut loaded, mut differences) = (0, Vec::new());
    for (text, expected) in texts.iter().zip(psych(texts)) {
        let ours = match Document::load(&Source::new("f", text.as_str().into())) {
            Ok(document) => document
                .root()
                .map_or(Json::Null, |root| describe(&document.value(root))),
            // Psych builds a value that contains itself, and Puppet then fails on it.
            Err(error) if error.problem == Problem::RecursiveAlias => continue,
            Err(_) => json!("refused"),
        };
        loaded += usize::from(ours != "refused");
        if ours != expected {
            differences.push(format!("{text:?}\n  ours  {ours}\n  Psych {expected}"));
        }
    }
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(8)].join("\n")
    );
    loaded
}

const SCALAR_PIECES: [&str; 36] = [
    "0",
    "1",
    "7",
    "9",
    "12",
    "59",
    "60",
    "0x",
    "0b",
    "f",
    "_",
    ",",
    ".",
    ":",
    "-",
    "+",
    "e+",
    "E-",
    "e",
    "yes",
    "No",
    "ON",
    "~",
    "null",
    ".inf",
    ".NaN",
    "2026-12-25",
    "2026-13-01",
    " 10:20:30",
    "T1:02:03",
    "Z",
    " +01:00",
    "é",
    "'a'",
    "y",
    "true",
];

fn scalars() -> impl Strategy<Value = String> {
    prop::collection::vec(select(&SCALAR_PIECES[..]), 1..5).prop_map(|pieces| pieces.concat())
}

#[test]
fn scalars_get_the_same_types() {
    let tags = select(
        &[
            "",
            "",
            "",
            "",
            "",
            "!!str ",
            "!!int ",
            "!x ",
            "!!binary ",
            "! ",
        ][..],
    );
    let texts = seeded(
        20_000,
        (tags, scalars()).prop_map(|(tag, scalar)| format!("a: {tag}{scalar}\n")),
    );
    assert!(assert_agreement(&texts) > 15_000);
}

#[test]
fn mutated_documents_load_the_same() {
    let documents = [
        "---\na: 1\nb:\n  - x\n  - {c: d, e: [f, 'g']}\na: \"two\\n\"\n",
        "base: &b\n  k: v\n  j: 2\nuse:\n  k: own\n  <<: *b\nmany:\n  <<: [*b, {z: 1}]\n  j: 3\n",
        ":sym: :val\n? [a, b]\n: c\n3: no\n\"<<\": {m: n}\n",
        "f: >\n  one\n  two\n\n   deep\nl: |+\n  keep\n\ns: >-2 # c\n    x\n",
        "\u{feff}a: x\r\nb: 'it''s\r\n  long'\r\n...\r\n--- [\r\n",
        "- - a\n  - b: !!binary aGk=\n-\n- &x s\n- *x\n",
    ];
    let pieces = [
        " ", "\n", "\t", ":", ": ", "- ", "#", "'", "\"", "[", "]", "{", "}", ",", "&b ", "*b",
        "|", ">", "\r", "\u{85}", "é", "?", "",
    ];
    let edits = prop::collection::vec((any::<Index>(), select(pieces.to_vec()), 0..3_usize), 0..3);
    let mutate = |(document, edits): (&str, Vec<(Index, &str, usize)>)| {
        let mut text = Vec::from_iter(document.chars());
        for (place, piece, removed) in edits {
            let at = place.index(text.len());
            text.splice(at..(at + removed).min(text.len()), piece.chars());
        }
        String::from_iter(text)
    };
    let texts = seeded(20_000, (select(documents.to_vec()), edits).prop_map(mutate));
    assert!(assert_agreement(&texts) > 8_000);
}

#[test]
fn what_we_emit_reads_back_unchanged() {
    let text = prop_oneof![
        scalars(),
        "[a-c \n\t:#'\"\\\\,\\[\\-\u{85}\u{2028}\0<]{0,8}"
    ]
    .prop_map(Value::from);
    let leaf = prop_oneof![
        4 => text.clone(),
        1 => any::<i64>().prop_map(|number| Value::Integer(number.into())),
        1 => any::<f64>().prop_map(Value::Float),
        1 => Just(Value::Null),
    ];
    let tree = leaf.prop_recursive(3, 12, 3, move |inner| {
        let entries = prop::collection::vec((text.clone(), inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::List),
            entries.prop_map(|entries| Value::Map(entries.into_iter().collect()))
        ]
    });
    let values = seeded(5_000, tree);
    let texts = Vec::from_iter(
        values
            .iter()
            .map(|value| emit(value).to_text().unwrap().to_string()),
    );
    for ((value, text), read) in values.iter().zip(&texts).zip(psych(&texts)) {
        assert_eq!(describe(value), read, "{text}");
    }
}
