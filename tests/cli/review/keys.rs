//! The rules about key files: committed, served, weak, or out of the server's reach.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::fixtures::review::{
    HIERARCHY, NODE_FILE, NONE, clean_with, commit, findings, graded, report,
};
use crate::support::{PRIVATE, private_key};

#[test]
fn a_private_key_is_reported_unless_git_would_ignore_it() {
    let committed = [format!("private-key-committed keys/{PRIVATE}:1")];
    let sandbox = clean_with(&[]);
    sandbox.copy_keys("eyaml5", "keys");
    assert_eq!(findings(&sandbox), committed);
    for (rules, is_ignored) in [
        ("keys/", true),
        ("private_*.pem", true),
        ("/keys/*\n!*.pem", false),
        ("/private_*", false),
    ] {
        sandbox.write(".gitignore", rules);
        assert_eq!(findings(&sandbox).is_empty(), is_ignored, "{rules}");
    }

    sandbox.write(".gitignore", "/keys/\n");
    sandbox.git(&["init"]);
    assert_eq!(findings(&sandbox), NONE);
    sandbox.git(&["add", "--force", "keys"]);
    assert_eq!(findings(&sandbox), committed);
}

#[test]
fn a_renamed_key_is_known_by_its_public_half_and_other_keys_are_not_ours() {
    for pair in ["eyaml5", "pkcs8"] {
        let sandbox = clean_with(&[]);
        sandbox.copy_keys(pair, "keys");
        std::fs::rename(
            sandbox.path(&format!("keys/{PRIVATE}")),
            sandbox.path("backup.key"),
        )
        .unwrap();
        sandbox.write(
            "files/tls.key",
            std::fs::read(private_key("rsa4096")).unwrap(),
        );
        assert_eq!(findings(&sandbox), ["private-key-committed backup.key:1"]);
    }
}

#[test]
fn a_small_or_readable_key_is_poor_hygiene() {
    let sandbox = clean_with(&[(".gitignore", "/keys/")]);
    sandbox.run(&["createkeys", "--pkcs7-keysize", "1024"]).ok();
    assert_eq!(
        findings(&sandbox),
        ["key-hygiene keys/public_key.pkcs7.pem:1"]
    );

    let weak = sandbox
        .run(&["encrypt", "-s", "x", "-o", "string"])
        .ok()
        .stdout();
    std::fs::remove_dir_all(sandbox.path("keys")).unwrap();
    sandbox.write("data/nodes/db2.eyaml", format!("db::a: {weak}"));
    assert_eq!(findings(&sandbox), ["key-hygiene data/nodes/db2.eyaml:1"]);

    let sandbox = clean_with(&[]);
    sandbox.copy_keys("eyaml5", "../server");
    let key = sandbox.path(&format!("../server/{PRIVATE}"));
    sandbox.write(
        "hiera.yaml",
        HIERARCHY.replace("/etc/eyaml/private.pem", key.to_str().unwrap()),
    );
    assert_eq!(findings(&sandbox), NONE);
    std::fs::set_permissions(key, PermissionsExt::from_mode(0o644)).unwrap();
    assert_eq!(findings(&sandbox), ["key-hygiene hiera.yaml:6"]);
}

#[test]
fn a_key_in_history_is_an_error_until_its_pair_is_replaced() {
    let sandbox = clean_with(&[]);
    sandbox.copy_keys("eyaml5", "keys");
    commit(&sandbox);
    sandbox.git(&["mv", &format!("keys/{PRIVATE}"), "keys/old.pem"]);
    commit(&sandbox);
    assert_eq!(
        graded(&sandbox),
        ["error private-key-committed keys/old.pem:1"]
    );

    sandbox.git(&["rm", "keys/old.pem"]);
    commit(&sandbox);
    let in_history = |severity| [format!("{severity} private-key-committed keys/{PRIVATE}:1")];
    assert_eq!(graded(&sandbox), in_history("error"));
    sandbox
        .run(&["audit"])
        .hides("No node can")
        .prints("anyone with a clone");

    sandbox.copy_keys("eyaml3", "keys");
    std::fs::remove_file(sandbox.path(&format!("keys/{PRIVATE}"))).unwrap();
    assert_eq!(graded(&sandbox), in_history("warning"));
}

#[test]
fn a_shallow_clone_says_that_its_history_was_not_read() {
    let sandbox = clean_with(&[]);
    commit(&sandbox);
    commit(&sandbox);
    let url = format!("file://{}", sandbox.path("").display());
    sandbox.git(&["clone", "-q", "--depth=1", &url, "../shallow"]);
    sandbox.run(&["audit"]).ok().hides("Not read");
    let shown = sandbox.run(&["audit", "../shallow"]).ok().stdout();
    assert!(
        shown
            .lines()
            .last()
            .unwrap()
            .contains("Not read: the history"),
        "{shown}"
    );
}

#[test]
fn the_key_of_a_test_ranks_below_one_in_use() {
    let sandbox = clean_with(&[]);
    sandbox.copy_keys("eyaml5", "spec/keys");
    let graded_as = |severity| {
        [format!(
            "{severity} private-key-committed spec/keys/{PRIVATE}:1"
        )]
    };
    assert_eq!(graded(&sandbox), graded_as("warning"));
    sandbox.write(
        "keys/public_key.pkcs7.pem",
        sandbox.read("spec/keys/public_key.pkcs7.pem"),
    );
    assert_eq!(graded(&sandbox), graded_as("error"));
}

#[test]
fn a_key_is_served_from_every_folder_that_nodes_can_fetch() {
    let key = std::fs::read_to_string(private_key("rsa4096")).unwrap();
    for (name, is_served) in [
        ("files/tls/a.txt", true),
        ("lib/a.rb", true),
        ("facts.d/a.sh", true),
        ("tasks/a.key", true),
        ("scripts/a.key", true),
        ("spec/files/a.key", false),
        ("filesystem/a.key", false),
    ] {
        let name = format!("modules/web/{name}");
        let sandbox = clean_with(&[(&name, &format!("# The site's key\n{key}"))]);
        let expected = is_served.then(|| format!("error served-secret {name}:1"));
        assert_eq!(graded(&sandbox), Vec::from_iter(expected));
        assert_eq!(
            report(&sandbox, &[])["summary"]["verdict"] == "safe",
            !is_served
        );
        sandbox.write(".eyaml/repo.yaml", "masterless: true");
        assert_eq!(findings(&sandbox), NONE);
    }
}

#[test]
fn a_link_is_served_with_all_that_it_leads_to() {
    for (link, target, is_served) in [
        ("files/a", "../../../data/nodes/db1.eyaml", true),
        ("files/a", "../../..", true),
        ("files/a", "../templates", true),
        ("tasks", "../../data", true),
        ("files/a", "/etc/eyaml", true),
        (
            "files/a",
            "/etc/puppetlabs/code/environments/production/data/nodes",
            true,
        ),
        ("files/a", "/usr/share/nothing", false),
        ("files/a", "../manifests", false),
    ] {
        let sandbox = clean_with(&[
            ("modules/web/files/motd", "hello"),
            ("modules/web/templates/motd.epp", "hello"),
            ("modules/web/manifests/init.pp", "class web {}"),
        ]);
        symlink("../../../data", sandbox.path("modules/web/templates/data")).unwrap();
        symlink(target, sandbox.path(&format!("modules/web/{link}"))).unwrap();
        let expected = is_served.then(|| format!("served-secret modules/web/{link}:1"));
        assert_eq!(findings(&sandbox), Vec::from_iter(expected), "{target}");
    }
}

#[test]
fn a_level_needs_options_that_the_server_can_use() {
    let usual = HIERARCHY
        .lines()
        .find(|line| line.contains("options"))
        .unwrap();
    for (options, expected) in [
        ("{}", "error 3"),
        ("{pkcs7_privat_key: /a, pkcs7_public_key: /b}", "error 3"),
        ("{pkcs7_private_key: ~, pkcs7_public_key: /b}", "error 3"),
        (
            "{pkcs7_private_key: /k/public_key.pem, pkcs7_public_key: /k/private_key.pem}",
            "error 6",
        ),
        ("{pkcs7_private_key: ~/a, pkcs7_public_key: /b}", "error 6"),
        ("{pkcs7_private_key: /a}", "warning 3"),
        (
            "{pkcs7_private_key: keys/a, pkcs7_public_key: keys/b}",
            "warning 6",
        ),
        (
            "{pkcs7_private_key_env_var: A, pkcs7_public_key_env_var: B}",
            "",
        ),
        (
            "{pkcs7_private_key: '%{settings::confdir}/a', pkcs7_public_key: /b}",
            "",
        ),
    ] {
        let config = HIERARCHY.replace(usual, &format!("    options: {options}"));
        let sandbox = clean_with(&[("hiera.yaml", &config)]);
        let expected = expected.split_once(' ');
        let expected =
            expected.map(|(grade, line)| format!("{grade} unusable-key hiera.yaml:{line}"));
        assert_eq!(graded(&sandbox), Vec::from_iter(expected), "{options}");
        sandbox.write(NODE_FILE, "a: 1");
        assert_eq!(findings(&sandbox), NONE, "{options}");
    }
}

#[test]
fn version_3_levels_that_lack_a_key_are_one_finding_with_advice_that_fits() {
    let config = ":backends: [eyaml]\n:eyaml: {datadir: data}\n:hierarchy: [nodes/db1, all]";
    let sandbox = clean_with(&[("hiera.yaml", config), ("data/all.eyaml", "db::a: @ENC")]);
    let mut found = findings(&sandbox);
    found.retain(|it| it.starts_with("unusable-key"));
    assert_eq!(found, ["unusable-key hiera.yaml:3"]);
    sandbox
        .run(&["audit"])
        .prints("2 levels have no")
        .prints(":pkcs7_private_key: /");
}
