//! `lookup` against real Puppet, on data that the generator does not write.

use serde_json::{Value, json};

use super::oracle::{Answer, Job, assert_agreement};
use crate::support::Sandbox;

const CONFIG: &str = "{version: 5, hierarchy: [{name: a, paths: [high.yaml, low.yaml]}]}";

/// Each line is high.yaml, then ` | ` and low.yaml. The key is `k`.
const DATA: &str = r#"
:k: {a: 1} |
k: :a |
k: 1:30 |
{k: {yes: 1}} |
{k: {~: 1}} |
{k: {1: a, 2.5: b}} |
{k: [0644, 1_000, yes, 0x1f, 1e3]} |
{k: &a {x: 1}, j: {<<: *a}} |
{k: "%{alias('j.1')}", j: {1: a}} |
{k: "%{alias('j.\"1\"')}", j: {1: a}} |
{k: "%{lookup('j.a.b')}", j: {a: text}} |
{k: "%{lookup('j')}", j: [1.0e+20, ~, {a: "\t\e"}]} |
{k: "%{lookup('j')}", j: "%{literal('%')}{kernel}"} |
{k: "%{alias('j')}", j: "%{literal('%')}{kernel}"} |
{k: "%{alias('absent')}"} |
{k: "%{kernel.x}"} |
{k: "%{facts.absent.x}%{'kernel'}%{::::kernel}%{scope(kernel)}"} |
{k: "%{lookup(\"j\")}", j: 1, other: "%{nope('x')}"} |
{k: "%{lookup('lookup_options')}", lookup_options: {}} |
{k: 1, lookup_options: ~} |
{k: 1, lookup_options: ~} | {lookup_options: {}}
{k: 1} | {lookup_options: [a]}
{k: [a], lookup_options: {k: ~, '^k': {merge: unique}}} | {k: [b], lookup_options: {k: {merge: first}}}
{k: [a], lookup_options: {'^k': {merge: unique}}} | {k: [b], lookup_options: {'^.': {merge: first}}}
{k: [a], lookup_options: {'^(?!j)\h*k\z': {merge: unique}}} | {k: [b]}
{k: [a], lookup_options: {"%{name_of_k}": {merge: "%{how}"}}} | {k: [b]}
{k: [a], lookup_options: {k: {merge: {strategy: unique, x: 1}}}} | {k: [b]}
{k: [a], lookup_options: {k: {merge: {strategy: deep, x: 1}}}} | {k: [b]}
{k: [a], lookup_options: {k: {merge: {}}}} | {k: [b]}
{k: ab, lookup_options: {k: {convert_to: Array}}} |
{k: 2, lookup_options: {k: {convert_to: Array}}} |
{k: {a: 1}, lookup_options: {k: {convert_to: Array}}} |
{k: [[a, 1]], lookup_options: {k: {convert_to: Hash}}} |
{k: [a, 1, b, 2], lookup_options: {k: {convert_to: Hash}}} |
{k: [a], lookup_options: {k: {convert_to: Hash}}} |
{k: '11', lookup_options: {k: {convert_to: [Integer, 2]}}} |
{k: '-0b11', lookup_options: {k: {convert_to: Integer}}} |
{k: '0x1f', lookup_options: {k: {convert_to: Float}}} |
{k: '012', lookup_options: {k: {convert_to: Float}}} |
{k: '1.5', lookup_options: {k: {convert_to: Numeric}}} |
{k: true, lookup_options: {k: {convert_to: Numeric}}} |
{k: {a: [1.5, ~, b, {}]}, lookup_options: {k: {convert_to: String}}} |
{k: 2.5, lookup_options: {k: {convert_to: String}}} |
{k: 1, lookup_options: {k: {convert_to: 'Sensitive[String]'}}} |
{k: ~, lookup_options: {k: {convert_to: Sensitive}}} |
{k: a, lookup_options: {k: {convert_to: sensitive}}} |
[k] | {k: 1}
{k: 1} | {j: 2031-01-31}
"#;

#[test]
fn odd_data_gives_what_puppet_gives() {
    let sandbox = Sandbox::new();
    let job = |(number, line): (usize, &str)| {
        let (high, low) = line.split_once(" |").unwrap();
        for (file, content) in [
            ("hiera.yaml", CONFIG),
            ("data/high.yaml", high),
            ("data/low.yaml", low),
        ] {
            sandbox.write(&format!("line{number}/production/{file}"), content);
        }
        Job {
            name: format!("line{number}"),
            facts: json!({"kernel": "Linux", "name_of_k": "k", "how": "unique"}),
            lookups: vec![("k".into(), Value::Null)],
        }
    };
    let jobs = Vec::from_iter(DATA.trim().lines().enumerate().map(job));
    let answers = assert_agreement(&sandbox, &jobs);
    assert_eq!(answers[0], Answer::Value(r#"{"a":1}"#.into()));
    assert_eq!(answers[1], Answer::Error);
}

#[test]
fn a_modules_empty_lookup_options_discard_the_environments() {
    let sandbox = Sandbox::new();
    for (file, content) in [
        ("hiera.yaml", CONFIG),
        (
            "data/high.yaml",
            "{m::k: [a], lookup_options: {m::k: {merge: unique}}}",
        ),
        ("modules/m/hiera.yaml", CONFIG),
        ("modules/m/data/high.yaml", "m::k: [b]\nlookup_options:\n"),
    ] {
        sandbox.write(&format!("empty/production/{file}"), content);
    }
    let job = Job {
        name: "empty".into(),
        facts: json!({"kernel": "Linux"}),
        lookups: vec![("m::k".into(), Value::Null)],
    };
    let answers = assert_agreement(&sandbox, &[job]);
    assert_eq!(answers[0], Answer::Value(r#"["a"]"#.into()));
}
