//! Finding the live config, the modules, and the checkout's copy of a server's datadir.

use crate::support::fixtures::review::{
    ALL_SENSITIVE, HIERARCHY, NODE_FILE, NONE, clean_with, commit, findings, repo, report, text,
};
use crate::support::{Run, Sandbox};

fn with_datadir(datadir: &str) -> String {
    format!("version: 5\ndefaults: {{datadir: '{datadir}', data_hash: yaml_data}}\n")
}

#[test]
fn server_datadirs_are_found_in_the_checkout() {
    for (config, datadir, folder) in [
        (
            "hiera.yaml",
            "/etc/puppetlabs/code/environments/%{environment}/data",
            "data",
        ),
        (
            "hiera.yaml",
            "/etc/puppetlabs/code/environments/production/hiera/data/",
            "hiera/data",
        ),
        ("hiera.yaml", "/etc/puppet/hieradata", "hieradata"),
        (
            "hiera.yaml",
            "/etc/code/environments/%{environment}/data",
            "environments/production/data",
        ),
        (
            "hiera.yaml",
            "/srv/hieradata/%{::environment}",
            "hieradata/production",
        ),
        ("hiera.yaml", "/srv/hieradata/%{::environment}", "hieradata"),
        ("hiera.yaml", "/srv/data/%{environment}", "."),
        (
            "site/profile/files/hiera.yaml",
            "environments/%{environment}/hieradata",
            "hieradata",
        ),
        (
            "overlay/etc/puppet/hiera.yml",
            "/etc/puppet/data",
            "overlay/etc/puppet/data",
        ),
    ] {
        let sandbox = repo(&[
            (
                config,
                &(with_datadir(datadir) + "hierarchy: [{name: C, path: common.yaml}]"),
            ),
            (&format!("{folder}/common.yaml"), "key: found"),
        ]);
        assert_eq!(findings(&sandbox), NONE, "{datadir}");
        sandbox
            .run(&["lookup", "key", "--node", "a"])
            .ok()
            .prints("found");
    }
}

#[test]
fn a_private_datadir_is_not_mistaken_for_the_public_one() {
    let levels = "hierarchy: [{name: Private, datadir: /etc/private/hieradata, path: common.yaml}, {name: C, path: common.yaml}]";
    let sandbox = repo(&[
        ("hiera.yaml", &(with_datadir("/etc/hieradata") + levels)),
        ("hieradata/common.yaml", "a: 1"),
    ]);
    assert_eq!(findings(&sandbox), ["unread-data hiera.yaml:3"]);
    sandbox
        .run(&["audit"])
        .prints("not everything could be analysed");
}

#[test]
fn a_global_config_without_data_does_not_borrow_the_environments() {
    let sandbox = clean_with(&[("../global/hiera.yaml", "version: 5")]);
    let report = report(&sandbox, &["--global-config", "../global/hiera.yaml"]);
    assert_eq!(report["levels"][0]["files"], 0);
}

#[test]
fn finding_no_data_fails_and_says_how_to_map_the_datadir() {
    let sandbox = repo(&[
        ("hiera.yaml", &with_datadir("/srv/elsewhere")),
        ("hieradata/common.yaml", "key: found"),
    ]);
    let output = sandbox.run(&["audit"]).exits(1);
    output
        .prints("No data was found")
        .prints("datadirs:")
        .prints("\"/srv/elsewhere\": FOLDER");
    sandbox
        .run(&["lookup", "key", "--node", "a"])
        .exits(1)
        .says("datadirs:");

    sandbox.write(
        ".eyaml/audit.yaml",
        "datadirs:\n  /srv/elsewhere: hieradata\n",
    );
    assert_eq!(findings(&sandbox), NONE);

    let empty = repo(&[("hiera.yaml", HIERARCHY), ("data/README", "")]);
    empty.run(&["audit"]).exits(1).prints("found no data file");
}

#[test]
fn the_live_config_is_never_guessed_among_several() {
    Sandbox::new()
        .run(&["audit"])
        .exits(2)
        .says("found no hiera.yaml");
    let sandbox = repo(&[
        ("a/hiera.yaml", HIERARCHY),
        (
            "b/hiera.yaml",
            "version: 5\nhierarchy: [{name: B, path: b.yaml}]",
        ),
        ("spec/hiera.yaml", HIERARCHY),
    ]);
    sandbox
        .run(&["audit"])
        .exits(2)
        .says("a/hiera.yaml, b/hiera.yaml\n");
    assert_eq!(
        report(&sandbox, &["--hiera-config", "b/hiera.yaml"])["levels"][0]["name"],
        "B"
    );
    assert_eq!(
        report(&sandbox, &["b/hiera.yaml"])["levels"][0]["name"],
        "B"
    );
    sandbox.write(".eyaml/audit.yaml", "config: b/hiera.yaml");
    assert_eq!(report(&sandbox, &[])["levels"][0]["config"], "b/hiera.yaml");
}

#[test]
fn the_repository_is_found_from_a_folder_inside_it() {
    let sandbox = clean_with(&[]);
    let mut command = sandbox.eyaml(&["audit", "--format", "json"]);
    let report = command
        .current_dir(sandbox.path("data/nodes"))
        .run()
        .ok()
        .json();
    assert_eq!(report["secrets"][0]["file"], NODE_FILE);
}

#[test]
fn levels_come_in_lookup_order_and_modules_follow_the_module_path() {
    let module = |name: &str| format!("version: 5\nhierarchy: [{{name: {name}, path: a}}]");
    let sandbox = clean_with(&[
        (
            "environment.conf",
            "# comment\nmodulepath = dist:team-*:$basemodulepath\n",
        ),
        ("dist/a/hiera.yaml", &module("A")),
        ("team-x/a/hiera.yaml", &module("Hidden")),
        ("team-x/b/hiera.yaml", &module("B")),
        ("modules/c/hiera.yaml", &module("Unlisted")),
        (
            "server/hiera.yaml",
            ":backends: [eyaml, yaml]\n:hierarchy: [one, two]\n",
        ),
        (".eyaml/audit.yaml", "global_config: server/hiera.yaml"),
    ]);
    let report = report(&sandbox, &[]);
    let names = Vec::from_iter(
        report["levels"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| text(&it["name"])),
    );
    assert_eq!(
        names,
        ["one", "two", "one", "two", "Nodes", "Common", "A", "B"]
    );
}

#[test]
fn a_module_on_its_own_is_audited_as_a_module() {
    let sandbox = repo(&[
        ("metadata.json", r#"{"name": "acme-ntp"}"#),
        (
            "hiera.yaml",
            "version: 5\ndefault_hierarchy: [{name: D, path: d.yaml}]",
        ),
        ("data/d.yaml", "ntp::server: found"),
    ]);
    assert_eq!(findings(&sandbox), NONE);
    sandbox
        .run(&["lookup", "ntp::server", "--node", "a"])
        .ok()
        .prints("found");
}

#[test]
fn links_inside_the_repository_and_odd_folder_names_are_followed() {
    let sandbox = repo(&[
        (
            "é [1]/hiera.yaml",
            &HIERARCHY.replace("path: nodes", "glob: nodes"),
        ),
        ("é [1]/real/nodes/a b.eyaml", "db::a: @ENC"),
        ("é [1]/shared.txt", ALL_SENSITIVE),
    ]);
    std::os::unix::fs::symlink("real", sandbox.path("é [1]/data")).unwrap();
    std::os::unix::fs::symlink("../shared.txt", sandbox.path("é [1]/real/common.yaml")).unwrap();
    sandbox
        .run(&["audit", "é [1]", "--fail-on", "note"])
        .ok()
        .prints("1 secret checked");
    let output = sandbox.run(&[
        "lookup", "db::a", "--node", "a b", "--repo", "é [1]", "--unwrap",
    ]);
    output.ok().prints("<encrypted real/nodes/a b.eyaml:1>");
}

#[test]
fn a_replay_runs_at_the_root_and_where_the_audit_ran() {
    let config = HIERARCHY.replace("trusted.certname", "facts.host");
    let sandbox = repo(&[
        ("puppet/hiera.yaml", &config),
        ("puppet/data/nodes/db1.eyaml", "db::a: @ENC"),
    ]);
    let report = sandbox.run(&["audit", "puppet", "--format", "json"]).json();
    let replay = report["exposures"][0]["replay"].as_str().unwrap();
    let program = format!("| '{}' ", env!("CARGO_BIN_EXE_eyaml"));
    for folder in [".", "puppet"] {
        let script = format!("cd {folder} && {}", replay.replace("| eyaml ", &program));
        let output = sandbox.command("sh").args(["-c", &script]).output();
        assert!(output.unwrap().status.success(), "{script}");
    }
}

#[test]
fn a_sparse_checkout_without_the_manifests_is_not_called_safe() {
    let sandbox = clean_with(&[("manifests/site.pp", "include $facts['role']\n")]);
    commit(&sandbox);
    sandbox.git(&["sparse-checkout", "set", "data"]);
    assert_eq!(report(&sandbox, &[])["summary"]["verdict"], "undecided");
}
