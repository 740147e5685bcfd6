//! The example, replay commands, `--node`, `--patch`, and site.pp's variables in `lookup`.

use crate::support::fixtures::control_repo::Layout;
use crate::support::{Run, Sandbox, project};

fn example() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_tree(&project("examples/control-repo"));
    sandbox
}

fn apply_patch(sandbox: &Sandbox) -> String {
    let before = sandbox.snapshot("");
    let output = sandbox.run(&["audit", ".", "--patch"]);
    assert_eq!(sandbox.snapshot(""), before);
    sandbox
        .command("git")
        .arg("apply")
        .feed(output.stdout())
        .ok();
    output.stdout() + &output.stderr
}

#[test]
fn the_example_fails_until_its_level_uses_the_certificate() {
    let sandbox = example();
    let output = sandbox.run(&["audit", "."]).exits(1);
    output
        .prints("spoofable-level")
        .prints("path-traversal")
        .prints("%{trusted.extensions.pp_role}");

    let fixed = sandbox
        .read("hiera.yaml")
        .replace("facts.role", "trusted.extensions.pp_role");
    sandbox.write("hiera.yaml", fixed);
    let report = sandbox.run(&["audit", ".", "--format", "json"]).ok().json();
    assert_eq!(report["summary"]["verdict"], "safe");
}

#[test]
fn each_replay_command_delivers_its_secret() {
    let repo = Layout::from_yaml(
        r#"
        levels:
          - r/%{role}.eyaml
          - glob: g/%{facts.x}.eyaml
          - common.eyaml
          - {path: "p/%{trusted.extensions.pp_role}.yaml", plain: true}
        site: $role = $facts['app']
        secrets: [r/db.eyaml, "n/it's [a].eyaml", g/.keep, common.eyaml]
        files: {data/p/web.yaml: "motd: '%{facts.hostname}'"}
        "#,
    )
    .audit("replay");
    assert_eq!(repo.list("exposures").len(), 5);
    for exposure in repo.list("exposures") {
        let mut shell = repo.sandbox.command("sh");
        let output = shell
            .args(["-c", exposure["replay"].as_str().unwrap()])
            .run();
        output.ok().prints(&repo.plaintext(exposure));
    }
}

#[test]
fn the_replay_of_a_sensitive_key_unwraps_it() {
    let sandbox = example();
    let config = sandbox.read("hiera.yaml");
    let keys = project("testkeys/eyaml5").display().to_string();
    sandbox.write(
        "hiera.yaml",
        config.replace("/etc/puppetlabs/puppet/eyaml", &keys),
    );
    let report = sandbox.run(&["audit", ".", "--format", "json"]).json();
    let replay = report["exposures"][0]["replay"].as_str().unwrap();
    sandbox
        .command("sh")
        .args(["-c", replay])
        .run()
        .ok()
        .prints("example-backup-token");
}

#[test]
fn the_blast_radius_parts_the_certificate_from_lying() {
    let sandbox = Layout::from_yaml(
        r#"
        levels:
          - n/%{trusted.certname}.eyaml
          - r/%{trusted.extensions.pp_role}.eyaml
          - dc/%{facts.dc}/%{trusted.certname}.yaml
          - common.eyaml
        secrets: [n/db1.eyaml, n/web1.eyaml, r/db.eyaml, r/web.eyaml, dc/ams/db1.yaml, dc/ams/web1.yaml, common.eyaml]
        "#,
    )
    .write();
    let radius = |more: &[&str]| {
        let arguments = [&["audit", ".", "--format", "json", "--node", "db1"], more].concat();
        sandbox.run(&arguments).json()["node"].clone()
    };
    let files = |list: &serde_json::Value| -> Vec<String> {
        list.as_array()
            .unwrap()
            .iter()
            .map(|each| each["file"].as_str().unwrap().into())
            .collect()
    };
    let whole = radius(&["--extension", "pp_role=db"]);
    assert_eq!(
        files(&whole["by_certificate"]),
        ["data/common.eyaml", "data/n/db1.eyaml", "data/r/db.eyaml"]
    );
    assert_eq!(files(&whole["by_lying"]), ["data/dc/ams/db1.yaml"]);
    assert_eq!(whole["caveats"], serde_json::json!([]));
    assert!(
        radius(&[])["caveats"]
            .to_string()
            .contains("--extension pp_role=VALUE")
    );
}

#[test]
fn the_patch_fixes_the_example_and_says_what_comes_first() {
    let sandbox = example();
    let expected = sandbox
        .read("hiera.yaml")
        .replace("facts.role", "trusted.extensions.pp_role");
    let said = apply_patch(&sandbox);
    assert_eq!(sandbox.read("hiera.yaml"), expected);
    assert!(
        said.contains("csr_attributes.yaml") && said.contains("autosign"),
        "{said}"
    );
}

#[test]
fn the_patch_keeps_comments_and_takes_the_key_from_levels_that_need_none() {
    let config = "\
version: 5
defaults:
  lookup_key: eyaml_lookup_key # for all
  options: {pkcs7_private_key: k, pkcs7_public_key: p}
hierarchy:
  # By name.
  - name: Node
    path: 'nodes/%{::clientcert}.yaml' # old style
  - name: OS
    path: os/%{facts.os.family}.yaml
  - name: Rack
    path: racks/%{facts.rack}.eyaml
";
    for newline in ["\n", "\r\n"] {
        let mut layout = Layout::from_yaml("secrets: [nodes/db1.yaml, os/.keep, racks/a.eyaml]");
        layout
            .files
            .insert("hiera.yaml".into(), config.replace('\n', newline));
        let sandbox = layout.write();
        let said = apply_patch(&sandbox);
        let expected = config
            .replace("::clientcert", "trusted.certname")
            .replace("OS\n", "OS\n    data_hash: yaml_data\n    options: {}\n");
        assert_eq!(sandbox.read("hiera.yaml"), expected.replace('\n', newline));
        assert!(
            said.contains("Level \"Rack\": move the paths with %{facts.rack}"),
            "{said}"
        );
    }
}

#[test]
fn the_patch_mends_names_in_data_and_counts_what_it_closes() {
    let sandbox = Layout::from_yaml(
        r#"
        levels: [common.eyaml, {path: all.yaml, plain: true}]
        secrets: [common.eyaml]
        files: {data/all.yaml: "motd: 'I am %{facts.networking.fqdn}' # here\n"}
        "#,
    )
    .write();
    let said = apply_patch(&sandbox);
    assert_eq!(
        sandbox.read("data/all.yaml"),
        "motd: 'I am %{trusted.certname}' # here\n"
    );
    assert!(
        said.contains("before this diff: 1 secret. After it: 0."),
        "{said}"
    );
}

#[test]
fn the_blast_radius_takes_the_facts_of_an_inventory() {
    let sandbox = Layout::from_yaml(
        r#"
        levels: ["r/%{facts.role}.eyaml"]
        secrets: [r/db.eyaml, r/web.eyaml]
        files: {facts/db1.json: '{"name": "db1", "values": {"role": "db"}}'}
        "#,
    )
    .write();
    let arguments = [
        "audit",
        "--format",
        "json",
        "--node",
        "db1",
        "--inventory",
        "facts",
    ];
    let node = &sandbox.run(&arguments).json()["node"];
    assert_eq!(node["by_certificate"][0]["file"], "data/r/db.eyaml");
    assert_eq!(node["by_lying"][0]["file"], "data/r/web.eyaml");
    assert_eq!(node["by_lying"].as_array().unwrap().len(), 1);
}

#[test]
fn committed_public_keys_show_that_a_level_has_another_pair() {
    let layout = Layout::from_yaml(
        r#"
        levels: [{path: "n/%{trusted.certname}.eyaml", keys: /etc/a}, {path: "os/%{x}.eyaml", keys: /etc/b}]
        secrets: [os/.keep, n/db1.eyaml]
        "#,
    );
    for (other, verdict) in [("eyaml3", "safe"), ("eyaml5", "undecided")] {
        let sandbox = layout.write();
        for (folder, pair) in [("a", "eyaml5"), ("b", other)] {
            let key = std::fs::read(project(&format!("testkeys/{pair}/public_key.pkcs7.pem")));
            sandbox.write(&format!("{folder}/public_key.pkcs7.pem"), key.unwrap());
        }
        let report = sandbox.run(&["audit", ".", "--format", "json"]).json();
        assert_eq!(report["summary"]["verdict"], verdict);
    }
}

#[test]
fn lookup_evaluates_the_main_manifest_and_names_what_it_cannot() {
    let sandbox = Layout::from_yaml(
        r#"
        levels: ["r/%{role}.eyaml", "z/%{zone}.eyaml"]
        secrets: [r/db.eyaml, z/pci.eyaml]
        site: |
          $zone = inventory_zone()
          node /^([a-z]+)\d/ { $role = $1 }
        "#,
    )
    .write();
    let lookup = |key, node, facts| {
        sandbox
            .eyaml(&["lookup", key, "--node", node, "--facts", "-"])
            .feed(facts)
    };
    lookup("r_db::key", "db1", "{}")
        .ok()
        .prints("secret of r/db.eyaml")
        .says("zone")
        .says("site.pp:1");
    lookup("r_db::key", "web1", "{role: db}").exits(1);
    lookup("z_pci::key", "web1", "{zone: pci}")
        .ok()
        .prints("secret of z/pci.eyaml");
    lookup("r_db::key", "nameless", "{}").says("no node block");
}
