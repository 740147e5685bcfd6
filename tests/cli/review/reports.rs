//! The four formats.

use serde_json::{Value, json};

use crate::support::fixtures::reports::exposed;
use crate::support::fixtures::review::{
    FORMATS, HIERARCHY, NODE_FILE, clean_with, repo, report, text,
};
use crate::support::{Run, Sandbox, project};

#[test]
fn text_leads_with_the_verdict_and_the_change_that_closes_the_most() {
    let output = exposed().run(&["audit"]).exits(1).hides("\x1b");
    let shown = output.stdout();
    assert!(
        shown.starts_with("A node can obtain 2 of 2 secrets"),
        "{output}"
    );
    let order = [
        "Start here\n  1. hiera.yaml:11",
        "Level ",
        "── hiera.yaml\nerror[spoofable-level]",
    ];
    let places = order.map(|part| {
        shown
            .find(part)
            .unwrap_or_else(|| panic!("{part}: {output}"))
    });
    assert!(places.is_sorted(), "{output}");
    assert!(
        shown
            .lines()
            .last()
            .unwrap()
            .starts_with("2 secrets exposed; 2 errors")
    );
}

#[test]
fn the_node_that_was_asked_about_comes_first() {
    let shown = exposed().run(&["audit", "--node", "db1"]).stdout();
    assert!(
        shown.starts_with("After a break-in on db1, change"),
        "{shown}"
    );
}

#[test]
fn an_inventory_gives_the_node_its_extensions() {
    let sandbox = exposed();
    let config = sandbox
        .read("hiera.yaml")
        .replace("facts.role", "trusted.extensions.pp_role");
    sandbox.write("hiera.yaml", config);
    let node =
        json!({"certname": "db2", "facts": {}, "trusted": {"extensions": {"pp_role": "db"}}});
    sandbox.write("../nodes.json", json!([node]).to_string());
    let report = report(&sandbox, &["--node", "db2", "--inventory", "../nodes.json"]);
    assert_eq!(report["node"]["by_certificate"][0]["key"], "db::users.0");
    sandbox
        .run(&["audit", "--node", "db3", "--inventory", "../nodes.json"])
        .exits(2)
        .says("db3");
}

#[test]
fn text_fits_the_terminal_but_for_commands_to_paste() {
    let sandbox = exposed();
    sandbox.write("data/nodes/db2.eyaml", "db::password: vT7qLw2xRz9pKd4m\n");
    let shown = sandbox
        .eyaml(&["audit"])
        .env("COLUMNS", "60")
        .run()
        .stdout();
    let mut long = shown.lines().filter(|line| line.chars().count() > 60);
    assert!(long.all(|line| line.contains("replay: ")), "{shown}");
    assert!(
        shown.contains("`eyaml seal data/nodes/db2.eyaml`"),
        "{shown}"
    );
}

#[test]
fn a_line_of_a_version_3_hierarchy_is_one_row() {
    let config = ":backends: [eyaml, yaml]\n:yaml: {datadir: data}\n:eyaml: {datadir: data}\n:hierarchy: [common]";
    let sandbox = repo(&[("hiera.yaml", config), ("data/common.yaml", "a: 1")]);
    let shown = sandbox.run(&["audit"]).ok().prints("eyaml, yaml").stdout();
    assert_eq!(shown.matches("  common  ").count(), 1, "{shown}");
    assert_eq!(report(&sandbox, &[])["levels"].as_array().unwrap().len(), 2);
}

#[test]
fn every_format_is_undecided_about_what_was_not_read() {
    for (name, content) in [
        ("data/nodes/db2.eyaml", "db::a: @ENC\n  broken: [\n"),
        ("data/elsewhere/db2.eyaml", "db::a: @ENC\n"),
        (
            "hiera.yaml",
            &format!("{HIERARCHY}  - {{name: P, datadir: /srv/private, path: a.yaml}}"),
        ),
        ("environment.conf", "not a setting\n"),
    ] {
        let sandbox = clean_with(&[(name, content)]);
        let report = report(&sandbox, &[]);
        assert_eq!(report["summary"]["verdict"], "undecided", "{name}");
        assert!(
            report["undecided"]
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["file"] == name),
            "{report}"
        );
        for format in FORMATS {
            let output = sandbox
                .run(&["audit", "--format", format])
                .exits(1)
                .hides("No node can");
            assert!(
                output.stdout().to_lowercase().contains("undecided"),
                "{output}"
            );
        }
        let shown = sandbox.run(&["audit"]).stdout();
        assert!(
            shown.lines().last().unwrap().starts_with("Undecided"),
            "{shown}"
        );
    }
}

#[test]
fn an_ignore_lets_an_undecided_audit_pass_but_not_call_itself_safe() {
    let unread = "# eyaml: ignore[unreachable-secret] deployed by hand\ndb::a: @ENC\n";
    let sandbox = clean_with(&[("data/elsewhere/db2.eyaml", unread)]);
    sandbox.run(&["audit"]).ok().prints("Undecided");
}

#[test]
fn the_page_names_its_commit_and_each_of_its_links_leads_somewhere() {
    let sandbox = exposed();
    sandbox.git(&["init", "-qb", "production"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "-qm", "first"]);
    let html = || sandbox.run(&["audit", "--format", "html"]);
    let id = sandbox.git(&["rev-parse", "HEAD"]);
    let page = html()
        .prints(id.trim())
        .prints("on production")
        .hides("uncommitted")
        .stdout();
    let targets = page
        .split("href=\"#")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap());
    let targets = Vec::from_iter(targets);
    assert!(targets.len() >= 5);
    for target in targets {
        assert!(page.contains(&format!("id=\"{target}\"")), "{target}");
    }
    sandbox.write("data/roles/web.eyaml", "a: 1");
    html().prints("with uncommitted changes");
}

#[test]
fn the_page_maps_each_role_to_the_secrets_in_its_catalog() {
    let sandbox = Sandbox::new();
    sandbox.copy_tree(&project("examples"));
    let arguments = [
        "audit",
        "control-repo",
        "--format=html",
        "--inventory=inventory.json",
    ];
    let page = sandbox.run(&arguments).exits(1).stdout();
    let map = page.split("id=\"roles\"").nth(1).unwrap();
    let map = map.split("</section>").next().unwrap();
    let [_, db, web] = Vec::from_iter(map.split("<details"))[..] else {
        panic!("{map}");
    };
    assert!(
        db.contains("profile::db::backup_token") && !db.contains("profile::web"),
        "{db}"
    );
    assert!(
        web.contains("profile::web::licence") && !web.contains("profile::db"),
        "{web}"
    );
    assert!(!map.contains("old_password"));
    assert_eq!(map.matches("<path class=\"honest\"").count(), 4);
}

#[test]
fn the_example_mishandles_a_secret_in_each_way() {
    let sandbox = Sandbox::new();
    sandbox.copy_tree(&project("examples/control-repo"));
    let mut output = sandbox.run(&["audit", "--no-ignores"]);
    for way in ["in-command", "in-log", "in-open-file", "exported"] {
        output = output.prints(&format!("warning[secret-{way}]"));
    }
    output.prints("error[redacted-secret]");
    sandbox
        .run(&["audit"])
        .hides("redacted-secret")
        .prints("1 ignored");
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
    sandbox
        .run(&["audit", "-v"])
        .prints("k99_password")
        .hides("Not shown");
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
