//! The four formats.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::fixtures::reports::exposed;
use crate::support::fixtures::review::{FORMATS, NODE_FILE, clean_with, report, text};

#[test]
fn text_has_a_table_of_levels_then_the_worst_finding() {
    let output = exposed().run(&["audit"]).exits(1).hides("\x1b");
    let table = "\
Level     Trust      Backend  Secrets  Exposes  Path
hiera.yaml (environment layer)
  Nodes   trusted    eyaml    1        -        nodes/%{trusted.certname}.eyaml
  Common  static     yaml     -        -        common.yaml
  Roles   untrusted  eyaml    1        2        roles/%{facts.role}.eyaml

error[spoofable-level]: ";
    assert!(output.stdout().starts_with(table), "{output}");
    output
        .prints("11 |     path: roles/%{facts.role}.eyaml\n")
        .prints("A node can obtain 2 of 2 secrets");
}

#[test]
fn a_flood_of_one_rule_is_folded_in_text_and_whole_in_json() {
    let passwords = String::from_iter((0..100).map(|at| format!("k{at}_password: x1\n")));
    let sandbox = clean_with(&[(NODE_FILE, &passwords)]);
    let output = sandbox
        .run(&["audit"])
        .ok()
        .prints("90 more of plaintext-secret")
        .prints("100 warnings");
    assert!(output.stdout().lines().count() < 150);
    assert_eq!(
        report(&sandbox, &[])["findings"].as_array().unwrap().len(),
        100
    );
}

#[test]
fn json_has_the_fields_of_the_contract() {
    let report = report(&exposed(), &["--node", "db1"]);
    let assert_holds = |actual: &Value, expected: Value| {
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(actual.get(field), Some(value), "{field} in {actual}");
        }
    };
    assert_eq!(report["schema_version"], 1);
    assert_holds(
        &report["levels"][2],
        json!({"name": "Roles", "config": "hiera.yaml", "line": 9, "trust": "untrusted"}),
    );
    assert_holds(
        &report["levels"][2]["variables"][0],
        json!({"name": "facts.role", "trust": "untrusted"}),
    );
    assert!(report["levels"][2]["variables"][0]["source"].is_string());
    let secrets = json!([
        {"file": NODE_FILE, "line": 1, "key": "db::password", "method": "PKCS7"},
        {"file": "data/roles/db.eyaml", "line": 2, "key": "db::users.0", "method": "PKCS7"},
    ]);
    assert_eq!(report["secrets"], secrets);
    assert_holds(
        &report["exposures"][1],
        json!({"file": "data/roles/db.eyaml", "key": "db::users.0", "level": "Roles", "via": "direct", "node": null, "facts": {"role": "db"}}),
    );
    let finding = &report["findings"][0];
    assert_holds(
        finding,
        json!({"rule": "spoofable-level", "severity": "error", "file": "hiera.yaml", "line": 11}),
    );
    assert!(
        finding["column"].is_u64() && finding["message"].is_string() && finding["help"].is_string()
    );
    assert_eq!(report["node"]["by_certificate"][0], secrets[0]);
    assert_eq!(report["node"]["by_lying"][0]["key"], "db::users.0");
}

#[test]
fn columns_count_characters() {
    let report = report(
        &clean_with(&[(NODE_FILE, "{é_pw: é1, b_pw: x2,\n c_pw: x3}")]),
        &[],
    );
    let findings = report["findings"].as_array().unwrap().iter();
    let places = Vec::from_iter(findings.map(|it| format!("{}:{}", it["line"], it["column"])));
    assert_eq!(places, ["1:8", "1:18", "2:8"]);
}

#[test]
fn a_large_glob_hides_and_merges_as_a_small_one_does() {
    let levels = "  - {name: Many, data_hash: yaml_data, glob: 'many/*.yaml'}\n";
    let sandbox = exposed();
    sandbox.write(
        "hiera.yaml",
        sandbox
            .read("hiera.yaml")
            .replace("hierarchy:\n", &format!("hierarchy:\n{levels}")),
    );
    for number in 10..60 {
        sandbox.write(&format!("data/many/{number}.yaml"), format!("k{number}: 1"));
    }
    sandbox.write("data/many/55.yaml", "db::password: set here first");
    let exposed = |sandbox: &Sandbox| report(sandbox, &[])["summary"]["exposed"].clone();
    assert_eq!(exposed(&sandbox), 1);
    sandbox.write(
        "data/many/56.yaml",
        "lookup_options: {'db::password': {merge: unique}}",
    );
    assert_eq!(exposed(&sandbox), 2);
}

#[test]
fn every_format_is_the_same_on_each_run_and_gives_the_same_exit_code() {
    let sandbox = exposed();
    for format in FORMATS {
        let [first, second] = [(); 2].map(|()| {
            sandbox
                .run(&["audit", "--format", format])
                .exits(1)
                .stdout()
        });
        assert_eq!(first, second);
    }
}

#[test]
fn fingerprints_are_distinct_and_survive_edits() {
    let fingerprints = |sandbox: &Sandbox| {
        let sarif = sandbox.run(&["audit", "--format", "sarif"]).json();
        let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
        Vec::from_iter(results.map(|it| text(&it["partialFingerprints"]["eyaml/v1"]).to_owned()))
    };
    let (before, after) = (exposed(), exposed());
    after.write(
        "hiera.yaml",
        format!("# moved down\n\n{}", after.read("hiera.yaml")),
    );
    after.write("data/roles/web.eyaml", after.read("data/roles/db.eyaml"));
    let all = fingerprints(&before);
    assert!(all.len() >= 2 && all[0] != all[1]);
    assert_eq!(all, fingerprints(&after));
}
