//! `eyaml access`, and the rules about where secrets go, against what Puppet gives an estate.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Run, Sandbox, project};

const REPO: &str = "../estate/environments/production";
const MODULES: &str = "/usr/share/puppet/modules";

struct Estate {
    sandbox: Sandbox,
    truth: Value,
}

type Rows = BTreeSet<Vec<String>>;

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn rows<'v>(entries: impl IntoIterator<Item = &'v Value>, fields: &[&str]) -> Rows {
    let text = |value: Option<&Value>| match value.unwrap() {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let row = |entry: &Value| {
        fields
            .iter()
            .map(|field| text(entry.pointer(field)))
            .collect()
    };
    entries.into_iter().map(row).collect()
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(project(&format!("tests/estate/{name}"))).unwrap()).unwrap()
}

impl Estate {
    fn new() -> Self {
        assert!(
            fs::exists(format!("{MODULES}/apache")).unwrap(),
            "scripts/install-oracles installs the estate's modules"
        );
        let sandbox = Sandbox::new();
        let mut layout = sandbox.command("ruby");
        layout.args([
            project("tests/estate/compile-estate"),
            project("tests/estate"),
        ]);
        layout.arg(sandbox.path("../estate")).run().ok();
        let truth = read_json("truth.json");
        Self { sandbox, truth }
    }

    fn ask(&self, command: &[&str], inventories: &[&str]) -> Value {
        let mut eyaml = self.sandbox.eyaml(command);
        eyaml.current_dir(self.sandbox.path(REPO));
        eyaml.args(["--format", "json", "--modulepath", MODULES]);
        for name in inventories {
            eyaml.args(["--inventory", &format!("../../inventory/{name}")]);
        }
        eyaml.run().json()
    }

    fn real_grants(&self) -> Vec<Value> {
        let nodes = self.truth["nodes"].as_object().unwrap();
        let of_node = |(certname, node): (&String, &Value)| {
            let mut grants = list(&node["grants"]).to_vec();
            grants
                .iter_mut()
                .for_each(|grant| grant["node"] = certname.as_str().into());
            grants
        };
        nodes.iter().flat_map(of_node).collect()
    }
}

const GRANT: &[&str] = &["/node", "/file", "/key"];

#[test]
fn the_grants_are_those_of_the_real_catalogs() {
    let estate = Estate::new();
    let real = estate.real_grants();
    for inventories in [&["puppetdb.json", "enc"][..], &["facts", "certs", "enc"]] {
        let answer = estate.ask(&["access"], inventories);
        let delivered = list(&answer["grants"])
            .iter()
            .filter(|it| it["how"] == "delivered");
        assert_eq!(rows(delivered, GRANT), rows(&real, GRANT));
        let secret = &["/file", "/key"];
        assert_eq!(
            rows(list(&answer["unused"]), secret),
            rows(list(&estate.truth["unused"]), secret)
        );
    }
}

#[test]
fn every_real_use_is_listed() {
    let estate = Estate::new();
    let answer = estate.ask(&["access"], &["puppetdb.json", "enc"]);
    let uses = |grants: &[Value]| -> Rows {
        let of_grant = |grant: &Value| {
            let named = rows([grant], GRANT).pop_first().unwrap();
            let uses = rows(
                list(&grant["uses"]),
                &["/resource", "/parameter", "/sensitive"],
            );
            Vec::from_iter(uses.into_iter().map(|used| [named.clone(), used].concat()))
        };
        grants.iter().flat_map(of_grant).collect()
    };
    let (ours, real) = (uses(list(&answer["grants"])), uses(&estate.real_grants()));
    // We mask the secret that this type has in its title.
    let missing = real
        .difference(&ours)
        .filter(|row| !row[3].starts_with("Profile::Ci::Mirror"));
    assert_eq!(Vec::from_iter(missing), Vec::<&Vec<String>>::new());
}

#[test]
fn a_partial_inventory_misses_no_grant_and_claims_none_falsely() {
    let estate = Estate::new();
    let real = rows(&estate.real_grants(), GRANT);
    for inventories in [["certs", "enc"], ["facts", "enc"]] {
        let answer = estate.ask(&["access"], &inventories);
        let grants = list(&answer["grants"]);
        let missing = Vec::from_iter(real.difference(&rows(grants, GRANT)).cloned());
        assert!(missing.is_empty(), "{inventories:?}: {missing:?}");
        let delivered = rows(grants.iter().filter(|it| it["how"] == "delivered"), GRANT);
        assert!(delivered.is_subset(&real), "{inventories:?}");
    }
}

#[test]
fn the_rules_find_where_secrets_really_go() {
    let estate = Estate::new();
    let report = estate.ask(&["audit"], &["puppetdb.json", "enc"]);
    let is_about_a_flow = |finding: &&Value| {
        let rule = finding["rule"].as_str().unwrap();
        rule.starts_with("secret-") || rule == "redacted-secret"
    };
    let found = list(&report["findings"]).iter().filter(is_about_a_flow);
    assert_eq!(
        rows(found.clone(), &["/rule", "/secret/file", "/secret/key"]),
        rows(list(&estate.truth["findings"]), &["/rule", "/file", "/key"])
    );
    for finding in found {
        assert!(
            finding["file"]
                .as_str()
                .unwrap()
                .starts_with("site-modules/"),
            "{finding}"
        );
    }
}

#[test]
fn each_edit_changes_what_it_really_changes() {
    let estate = Estate::new();
    let sandbox = &estate.sandbox;
    let git = |arguments: &[&str]| sandbox.git(&[&["-C", REPO], arguments].concat());
    git(&["init", "-q"]);
    git(&["add", "."]);
    git(&["commit", "-qm", "base"]);
    for (edit, real) in list(&read_json("edits.json"))
        .iter()
        .zip(list(&estate.truth["edits"]))
    {
        for step in list(&edit["replace"]) {
            let [file, from, to] = ["file", "from", "to"].map(|name| step[name].as_str().unwrap());
            let file = format!("{REPO}/{file}");
            sandbox.write(&file, sandbox.read(&file).replacen(from, to, 1));
        }
        let answer = estate.ask(&["access", "--base", "HEAD"], &["puppetdb.json", "enc"]);
        let change = &["/node", "/file", "/key", "/change"];
        assert_eq!(
            rows(list(&answer["changes"]), change),
            rows(list(&real["changes"]), change)
        );
        git(&["checkout", "-q", "."]);
    }
}
