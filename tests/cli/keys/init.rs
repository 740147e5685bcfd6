//! `eyaml init`.

use std::os::unix::fs::PermissionsExt;

use crate::support::{PRIVATE, PUBLIC, Run, Sandbox, private_key, token};

fn repo(config: Option<&str>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    if let Some(config) = config {
        sandbox.write("hiera.yaml", config);
    }
    sandbox
}

/// Runs `init`, then the `set` that it prints, then the checks.
#[track_caller]
fn init_and_use(sandbox: &Sandbox, flags: &[&str]) {
    let steps = sandbox.run(&[&["init"], flags].concat()).ok().stdout();
    let set = steps
        .lines()
        .find_map(|line| line.trim().strip_prefix("eyaml set "));
    let place = Vec::from_iter(set.unwrap().split(' '));
    let set = [&["set"], &place[..], &["-s", "hunter2"]].concat();
    sandbox.run(&set).ok().hides("warning");
    sandbox.run(&["verify"]).ok().hides("warning");
    sandbox.run(&["audit"]).ok();
    assert!(!sandbox.git(&["add", "-An"]).contains(PRIVATE));
}

#[test]
fn it_sets_up_an_empty_repository_and_then_changes_nothing() {
    let sandbox = repo(None);
    sandbox
        .run(&["encrypt", "-s", "x"])
        .exits(1)
        .says("`eyaml init`");
    init_and_use(&sandbox, &[]);
    let private = sandbox.path(&format!("../home/.eyaml/keys/work/{PRIVATE}"));
    assert_eq!(
        private.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    let before = sandbox.snapshot("../");
    sandbox.run(&["init"]).ok().prints("Nothing to do");
    assert_eq!(sandbox.snapshot("../"), before);
}

#[test]
fn every_line_of_an_existing_config_is_kept() {
    for config in [
        "version: 5",
        "version: 5\nhierarchy:\n",
        "version: 5\nhierarchy:\n# first\n- name: Common secrets\n  path: a.yaml\n  datadir: hieradata\n",
        "version: 5\r\ndefaults: {datadir: d, data_hash: yaml_data}\r\nhierarchy: # x\r\n    -\r\n      name: a\r\n      path: a.yaml\r\n",
        "version: 5\ndefaults: {datadir: d, data_hash: yaml_data}\nhierarchy:\n- {name: a, path: a.yaml, datadir: data}\n",
        "version: 5\nhierarchy: [\n  {name: a, path: a.yaml}]\n",
    ] {
        let sandbox = repo(Some(config));
        init_and_use(&sandbox, &[]);
        let after = sandbox.read("hiera.yaml");
        let mut rest = after.lines();
        for line in config.lines() {
            assert!(rest.any(|new| new.starts_with(line)), "{after}");
        }
    }
}

#[test]
fn another_repository_of_the_same_name_keeps_its_own_key() {
    let sandbox = repo(None);
    sandbox.copy_keys("eyaml5", "../home/.eyaml/keys/work");
    sandbox.run(&["init"]).ok().prints("keys/work-2/");
    let theirs = sandbox.read(&format!("../home/.eyaml/keys/work/{PUBLIC}"));
    assert_ne!(sandbox.read(&format!("keys/{PUBLIC}")), theirs);
}

#[test]
fn a_public_key_that_is_there_already_is_kept() {
    let sandbox = repo(None);
    sandbox.copy_keys("openssl-req", "../vault");
    let public = sandbox.read(&format!("../vault/{PUBLIC}"));
    sandbox.write(&format!("keys/{PUBLIC}"), &public);
    let before = sandbox.snapshot("../");
    sandbox.run(&["init"]).exits(1).says("--key-dir");
    sandbox.run(&["init", "--key-dir", "../new"]).exits(1);
    assert_eq!(sandbox.snapshot("../"), before);
    init_and_use(&sandbox, &["--key-dir", "../vault"]);
    let file = "data/nodes/CERTNAME.eyaml";
    let get = [
        "get",
        file,
        "--pkcs7-private-key",
        &private_key("openssl-req"),
    ];
    sandbox.run(&get).ok().prints("hunter2");
}

#[test]
fn a_refusal_writes_nothing() {
    for (config, flags, code, cause) in [
        (
            "version: 5\n",
            &["--key-dir", "keys"][..],
            1,
            "git would commit",
        ),
        ("version: 5\n", &["--server-dir", "keys"], 2, "absolute"),
        ("version: 5\nhierarchy: [\n", &[], 1, "hiera.yaml"),
        (":hierarchy: [common]\n", &[], 1, "version 5"),
    ] {
        let sandbox = repo(Some(config));
        let before = sandbox.snapshot("../");
        sandbox
            .run(&[&["init"], flags].concat())
            .exits(code)
            .says(cause);
        assert_eq!(sandbox.snapshot("../"), before);
    }
}

#[test]
fn a_link_cannot_lead_the_public_key_out_of_the_repository() {
    let sandbox = repo(None);
    std::os::unix::fs::symlink("../tmp", sandbox.path("keys")).unwrap();
    sandbox
        .run(&["init"])
        .exits(1)
        .says("leads out of the repository");
    assert!(sandbox.snapshot("../tmp").is_empty());
}

#[test]
fn an_ignored_public_key_is_added_as_the_help_says() {
    let sandbox = repo(None);
    sandbox.write(".gitignore", "keys/\n");
    let said = sandbox.run(&["init"]).ok().stderr;
    let command = said.split('`').nth(1).unwrap();
    sandbox.command("sh").args(["-ec", command]).run().ok();
    assert!(sandbox.git(&["ls-files"]).contains(PUBLIC));
}

#[test]
fn values_that_are_there_already_keep_their_key() {
    let sandbox = repo(Some("version: 5\n"));
    sandbox.write("data/common.eyaml", format!("a: {}\n", token("x")));
    sandbox.run(&["init"]).exits(1).says("--key-dir");
    sandbox.copy_keys("eyaml5", "../vault");
    sandbox.run(&["init", "--key-dir", "../vault"]).ok();
    sandbox.run(&["verify"]).ok();
}

#[test]
fn in_a_monorepo_the_config_goes_into_the_environment() {
    let sandbox = repo(None);
    sandbox.write("puppet/manifests/site.pp", "");
    let mut init = sandbox.eyaml(&["init"]);
    init.current_dir(sandbox.path("puppet/manifests"))
        .run()
        .ok();
    assert!(sandbox.path("puppet/hiera.yaml").exists());
    assert!(sandbox.path(&format!("puppet/keys/{PUBLIC}")).exists());
}
