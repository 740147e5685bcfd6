//! Each form of inventory, as a real server writes it.

use serde_json::json;

use super::{grants, repository};
use crate::support::{Output, Sandbox, project, utf16};

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(project(&format!("tests/estate/samples/{name}"))).unwrap()
}

fn ask(sandbox: &Sandbox) -> Output {
    sandbox.run(&["access", "--inventory", "../inventory", "--format", "json"])
}

const WEB1: [&str; 2] = [
    "web1.example.com role::root delivered",
    "web1.example.com role::web::password delivered",
];

#[test]
fn certificates_facts_and_answers_are_joined_by_certname() {
    for facts in [
        "facts-cache-web1.example.com.json",
        "facts-cache-web1.example.com.yaml",
    ] {
        let sandbox = repository();
        let site = "if $facts['os']['family'] == 'Debian' and $datacenter == 'ams' and $environment == 'enva' \
                    { include \"role::${trusted['extensions']['pp_role']}\" }\n";
        sandbox.write("manifests/site.pp", site);
        sandbox.write(
            "../inventory/certs/any.pem",
            sample("signed-web1.example.com.pem"),
        );
        sandbox.write(&format!("../inventory/facts/{facts}"), sample(facts));
        sandbox.write(
            "../inventory/enc/web1.example.com.yaml",
            sample("enc-output.yaml"),
        );
        sandbox.write("../inventory/README", "Copied from the server.\n");
        assert_eq!(grants(&ask(&sandbox).ok().says("README").json()), WEB1);
    }
}

#[test]
fn a_facts_file_cannot_say_what_is_trusted() {
    let sandbox = repository();
    let lie = json!({"name": "web1.example.com", "values": {"trusted": {"extensions": {"pp_role": "db"}}}});
    sandbox.write("../inventory/web1.json", lie.to_string());
    let unsigned = grants(&ask(&sandbox).ok().json());
    assert!(
        unsigned.contains(&"web1.example.com role::db::password possible".into()),
        "{unsigned:?}"
    );
    sandbox.write(
        "../inventory/web1.pem",
        sample("signed-web1.example.com.pem"),
    );
    assert_eq!(grants(&ask(&sandbox).ok().json()), WEB1);
}

#[test]
fn a_classifier_adds_classes_in_either_notation() {
    for classes in ["[role::db]", "{role::db: ~}", "{role::db: {}}"] {
        let sandbox = repository();
        sandbox.write("manifests/site.pp", "");
        sandbox.write(
            "data/common.eyaml",
            sandbox.read("data/roles/db.eyaml") + "role::root: x\n",
        );
        sandbox.hierarchy(&[("Common", "common.eyaml", "/k")]);
        sandbox.write("../inventory/DB1.yaml", format!("classes: {classes}\n"));
        assert_eq!(
            grants(&ask(&sandbox).ok().json()),
            ["db1 role::db::password delivered"]
        );
    }
}

#[test]
fn each_export_of_puppetdb_is_read_however_it_was_saved() {
    let trusted = json!({"extensions": {"pp_role": "web"}});
    let certname = "web1.example.com";
    let inventory = json!([
        {"certname": certname, "facts": {}, "trusted": trusted},
        {"certname": "gone", "deactivated": "2020-01-01T00:00:00Z"},
    ]);
    let facts = json!({"href": "/pdb", "data": [{"name": "trusted", "value": trusted}]});
    let factsets = json!([{"certname": certname, "facts": facts}]);
    for saved in [
        inventory.to_string().into_bytes(),
        factsets.to_string().into_bytes(),
        format!("\u{feff}{inventory:#}\r\n").into_bytes(),
        utf16(&inventory.to_string()),
    ] {
        let sandbox = repository();
        sandbox.write("../inventory/export.json", saved);
        assert_eq!(grants(&ask(&sandbox).ok().json()), WEB1);
    }
}

#[test]
fn what_is_no_inventory_is_refused_by_name() {
    for (content, why) in [
        (&b"[]"[..], "holds no node"),
        (b"[{\"facts\": {}}]", "no `certname`"),
        (b"[{\"certname\": \"cut", "not valid JSON"),
        (b"{\"catalog_format\": 2}", "it is a catalog"),
        (b"profile::db::port: 1", "it is Hiera data"),
        (b"classes: [1]", "`classes`"),
        (b"-----BEGIN CERTIFICATE-----\nAAAA\n", "certificate"),
        (&sample("certificate-status.json"), "status"),
    ] {
        let sandbox = repository();
        sandbox.write("../inventory/node.json", content);
        ask(&sandbox).exits(1).says(why).says("../inventory");
    }
}
