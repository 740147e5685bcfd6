//! Our verdict on a hiera.yaml is Puppet's.

use serde_json::{Value, json};

use crate::evaluator::oracle::{Answer, Job, puppet};
use crate::support::Sandbox;
use crate::support::fixtures::review::{report, text};

/// Each line is a layer and a config. `LEVEL` is a name, a function and a path that suit it.
const CONFIGS: &str = r#"
env {version: 5}
env {version: 5, hierarchy: ~, defaults: ~}
env {version: 5, hierarchy: []}
env {version: '5'}
env {version: 5.0}
env {version: 6}
env {version: five}
env {hierarchy: [{LEVEL}]}
env {version: 5, hierarchy: {LEVEL}}
env {version: 5, hierarchy: [common]}
env {version: 5, hierarchy: [{LEVEL}], extra: 1}
env {version: 5, hierarchy: [{LEVEL, extra: 1}]}
env {version: 5, hierarchy: [{LEVEL}, {LEVEL}]}
env {version: 5, hierarchy: [{path: common.yaml}]}
env {version: 5, hierarchy: [{name: 1, path: common.yaml}]}
env {version: 5, hierarchy: [{name: '', path: common.yaml}]}
env {version: 5, hierarchy: [{name: a}]}
env {version: 5, hierarchy: [{name: a, uri: 'a:b'}]}
env {version: 5, hierarchy: [{name: a, paths: []}]}
env {version: 5, hierarchy: [{name: a, paths: common.yaml}]}
env {version: 5, hierarchy: [{name: a, glob: ['*.yaml']}]}
env {version: 5, hierarchy: [{name: a, globs: ['*.yaml', 'x/**/*']}]}
env {version: 5, hierarchy: [{name: a, mapped_paths: [a, b]}]}
env {version: 5, hierarchy: [{name: a, mapped_paths: [a, b, '%{b}.yaml']}]}
env {version: 5, hierarchy: [{name: a, path: "%{facts['x']}.yaml"}]}
env {version: 5, hierarchy: [{name: a, path: "%{lookup('x')}.yaml"}]}
env {version: 5, hierarchy: [{name: a, path: "x%{ facts . 'x' }%{}%{scope(x)}%{y"}]}
env {version: 5, hierarchy: [{LEVEL, glob: x}]}
env {version: 5, hierarchy: [{LEVEL, lookup_key: eyaml_lookup_key}]}
env {version: 5, hierarchy: [{LEVEL, datadir: ~}]}
env {version: 5, hierarchy: [{LEVEL, datadir: "%{literal('x')}"}]}
env {version: 5, hierarchy: [{LEVEL, options: {}}]}
env {version: 5, hierarchy: [{LEVEL, options: ~}]}
env {version: 5, hierarchy: [{LEVEL, options: {key: x}}]}
env {version: 5, hierarchy: [{EYAML, options: {a-b_c: [1, {d: ~}]}}]}
env {version: 5, hierarchy: [{EYAML, options: {path: x}}]}
env {version: 5, hierarchy: [{EYAML, options: {1a: x}}]}
env {version: 5, hierarchy: [{EYAML, options: {a_: x}}]}
env {version: 5, hierarchy: [{EYAML, options: {a: {1: x}}}]}
env {version: 5, hierarchy: [{name: a, path: common.yaml, data_hash: eyaml_lookup_key}]}
env {version: 5, hierarchy: [{name: a, path: common.yaml, lookup_key: yaml_data}]}
env {version: 5, hierarchy: [{name: a, path: missing.yaml, lookup_key: custom::function}]}
env {version: 5, hierarchy: [{name: a, path: x, hiera3_backend: eyaml}]}
env {version: 5, defaults: {datadir: data}}
env {version: 5, defaults: {datadir: data}, hierarchy: [{LEVEL}]}
env {version: 5, defaults: {data_hash: yaml_data, lookup_key: x}, hierarchy: []}
env {version: 5, defaults: {path: x}, hierarchy: []}
env {version: 5, defaults: {options: {uri: x}}, hierarchy: []}
env {version: 5, defaults: {options: {key: x}}, hierarchy: [{LEVEL}]}
env {version: 5, defaults: {options: {key: x}}, hierarchy: [{LEVEL, options: {}}]}
env {version: 5, plan_hierarchy: [{LEVEL}, {LEVEL}]}
env {version: 5, plan_hierarchy: [{LEVEL, extra: 1}]}
env {version: 5, default_hierarchy: [{LEVEL}]}
env {version: 5, hierarchy: [&first {LEVEL}, {<<: *first, name: b}]}
env {version: 5, hierarchy: [{LEVEL}], hierarchy: []}
env {version: 5, hierarchy: [{LEVEL}
module {version: 5, default_hierarchy: [{LEVEL}]}
module {version: 5, default_hierarchy: ~}
module {version: 4}
module {version: 4, datadir: data, hierarchy: [{name: common, backend: yaml}, {name: b, backend: json, paths: []}]}
module {version: 4, hierarchy: [{name: common}]}
module {version: 4, hierarchy: [{name: common, backend: eyaml}]}
module {version: 4, hierarchy: [{name: a, backend: yaml, glob: x}]}
module {version: 4, defaults: {}}
global {version: 4}
global {version: 5, hierarchy: [{name: a, path: x, hiera3_backend: yaml}]}
global {backends: yaml, hierarchy: common}
global {version: 3, backends: [yaml, json], json: {datadir: x}, merge_behavior: deeper, logger: console}
global {backends: [yaml, yaml]}
global {backends: [yaml], eyaml: {datadir: x}}
global {backends: [yaml], yaml: ~}
global {backends: [yaml], yaml: {datadir: ~}}
global {hierarchy: [common, 1]}
global {hierarchy: ["%{hiera('x')}"]}
global {merge_behavior: shallow}
global {deep_merge_options: {knockout_prefix: 1}}
"#;

#[test]
fn a_config_is_invalid_exactly_when_puppet_fails_with_it() {
    let sandbox = Sandbox::new();
    let cases = Vec::from_iter(CONFIGS.trim().lines());
    let job = |(number, case): (usize, &&str)| {
        let (layer, config) = case.split_once(' ').unwrap();
        let folder = match layer {
            "global" => "",
            "env" => "production/",
            _ => "production/modules/m/",
        };
        let config = config
            .replace("LEVEL", "name: a, data_hash: yaml_data, path: common.yaml")
            .replace(
                "EYAML",
                "name: a, lookup_key: eyaml_lookup_key, path: common.yaml",
            );
        sandbox.write(
            &format!("{number}/production/hiera.yaml"),
            "{version: 5, hierarchy: []}",
        );
        sandbox.write(&format!("{number}/{folder}hiera.yaml"), config);
        sandbox.write(&format!("{number}/{folder}data/common.yaml"), "m::key: 1");
        Job {
            name: number.to_string(),
            facts: json!({"kernel": "Linux"}),
            lookups: vec![("m::key".into(), Value::Null)],
        }
    };
    let jobs = Vec::from_iter(cases.iter().enumerate().map(job));

    let (mut refused, mut wrong) = (0, Vec::new());
    for ((case, job), answers) in cases.iter().zip(&jobs).zip(puppet(&sandbox, &jobs)) {
        let (root, global) = (
            format!("{}/production", job.name),
            format!("{}/hiera.yaml", job.name),
        );
        let arguments = [&root, "--global-config", &global];
        let report = report(
            &sandbox,
            &arguments[..if case.starts_with("global") { 3 } else { 1 }],
        );
        let mut findings = report["findings"].as_array().unwrap().iter();
        let ours = findings
            .find(|it| it["rule"] == "invalid-config")
            .map(|it| text(&it["message"]));
        let (answer, message) = &answers[0];
        refused += usize::from(*answer == Answer::Error);
        if ours.is_some() != (*answer == Answer::Error) {
            wrong.push(format!("{case}\n  Puppet: {message}\n  eyaml: {ours:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(
        refused >= 15 && cases.len() - refused >= 15,
        "{refused} refused"
    );
}
