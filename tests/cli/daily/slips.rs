//! Slips on the command line, and writes that would land in the wrong place.

use std::os::unix::fs::symlink;

use crate::support::{Run, Sandbox, token};

#[test]
fn an_empty_pipe_or_a_token_is_no_secret() {
    let sandbox = Sandbox::with_keys();
    let examples = sandbox.run(&["encrypt", "-s", "x"]).ok().stdout();
    let set = |input: &str, flags: &[&str]| {
        sandbox
            .eyaml(&["set", "f.eyaml", "a", "--stdin"])
            .args(flags)
            .feed(input)
    };
    for input in ["", &token("x"), &examples] {
        set(input, &[]).exits(1);
    }
    assert!(!sandbox.path("f.eyaml").exists());
    set(&token("x"), &["--force"]).ok().says("decrypt twice");
    for blank in ["\n", "\r\n", " \n\n"] {
        set(blank, &[]).exits(1).says("empty");
    }
}

#[test]
fn swapped_arguments_make_no_file() {
    let sandbox = Sandbox::with_keys();
    for command in ["set", "get", "unset", "seal"] {
        sandbox
            .run(&[command, "password", "data/new.eyaml"])
            .exits(1)
            .says("file first");
    }
    assert!(!sandbox.path("password").exists());
}

#[test]
fn a_missing_key_gets_the_nearest_name() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "f.eyaml",
        "profile::db::password: x\nusers:\n  admin: {token: y}\n",
    );
    for (key, nearest) in [
        ("profile::db::pasword", "profile::db::password"),
        ("db::password", "profile::db::password"),
        ("users.amdin.token", "users.admin.token"),
        ("Users", "users"),
    ] {
        for command in ["get", "unset"] {
            sandbox
                .run(&[command, "f.eyaml", key])
                .exits(1)
                .says(&format!("did you mean {nearest}?"));
        }
    }
    sandbox
        .run(&["get", "f.eyaml", "ntp"])
        .exits(1)
        .hides("did you mean");
    sandbox
        .run(&["set", "f.eyaml", "profile::db::pasword", "-s", "x"])
        .ok()
        .says("also has");
    sandbox
        .run(&["set", "f.eyaml", "profile::db2::password", "-s", "x"])
        .ok()
        .hides("also has");
}

#[test]
fn a_value_that_still_wins_is_named_and_the_help_removes_it() {
    let sandbox = Sandbox::with_keys();
    sandbox.hierarchy(&[
        ("Secrets", "nodes/%{trusted.certname}.eyaml", "keys"),
        ("Common", "common.eyaml", "keys"),
    ]);
    let plain = "hierarchy:\n  - {name: Plain, path: 'nodes/%{::trusted.certname}.yaml'}\n";
    sandbox.write(
        "hiera.yaml",
        sandbox.read("hiera.yaml").replace("hierarchy:\n", plain),
    );
    sandbox.write("data/nodes/db1.yaml", "a: oldclear\n");
    let set = |file| {
        sandbox
            .run(&["set", file, "a", "-s", "x"])
            .ok()
            .hides("oldclear")
    };
    set("data/nodes/db1.eyaml").says("`eyaml unset data/nodes/db1.yaml a`");
    set("data/nodes/db2.eyaml").hides("warning");
    set("data/common.eyaml").hides("warning");
    sandbox.run(&["unset", "data/nodes/db1.yaml", "a"]).ok();
    set("data/nodes/db1.eyaml").hides("warning");
}

#[test]
fn no_command_follows_a_link_out_of_the_repository() {
    let sandbox = Sandbox::with_keys();
    sandbox.git(&["init", "-q"]);
    sandbox.write("f.eyaml", "a: 1\n");
    let outside = sandbox.write("../outside/f.eyaml", "a: 1\n");
    symlink("../outside", sandbox.path("data")).unwrap();
    symlink(".git/new.yaml", sandbox.path("git.eyaml")).unwrap();
    for arguments in [
        &["set", "data/f.eyaml", "b", "-s", "x"][..],
        &["set", "data/new/f.eyaml", "b", "-s", "x"],
        &["set", "git.eyaml", "b", "-s", "x"],
        &["unset", "data/f.eyaml", "a"],
        &["recrypt", "data/f.eyaml"],
        &["edit", "data/f.eyaml"],
        &["seal", "data/f.eyaml", "a"],
        &["cp", "f.eyaml", "a", "data/f.eyaml", "b"],
        &["mv", "data/f.eyaml", "a", "f.eyaml", "b"],
    ] {
        sandbox.run(arguments).exits(1).says("symbolic link");
    }
    assert_eq!(sandbox.read("../outside/f.eyaml"), "a: 1\n");
    assert!(!sandbox.path("../outside/new").exists());
    sandbox.run(&["unset", outside.to_str().unwrap(), "a"]).ok();
}

#[test]
fn a_file_in_conflict_is_not_changed() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "f.eyaml",
        "a: 'x\n<<<<<<< HEAD\n y\n=======\n z\n>>>>>>> b\n '\nb: 1\n",
    );
    for arguments in [
        &["set", "f.eyaml", "b", "-s", "x"][..],
        &["unset", "f.eyaml", "b"],
    ] {
        sandbox
            .run(arguments)
            .exits(1)
            .says("f.eyaml:2: a merge conflict");
    }
}

#[test]
fn a_file_that_only_looks_like_a_leftover_is_named_and_kept() {
    let sandbox = Sandbox::with_keys();
    let own = sandbox.write(".eyaml-backup.tmp", "mine");
    sandbox
        .run(&["set", "f.eyaml", "a", "-s", "x"])
        .ok()
        .says(".eyaml-backup.tmp");
    assert!(own.exists());
}

#[test]
fn a_scripts_lock_on_the_folder_is_not_waited_for() {
    let sandbox = Sandbox::with_keys();
    let folder = std::fs::File::open(sandbox.path(".")).unwrap();
    folder.lock().unwrap();
    let mut set = sandbox.eyaml(&["set", "f.eyaml", "a", "-s", "x"]);
    // macOS can tell such a lock only by the descriptor that it hands down.
    let output = set.stdin(folder.try_clone().unwrap()).output().unwrap();
    assert!(output.status.success());
}

#[test]
fn removal_is_advised_only_where_no_node_would_lose_the_value() {
    let sandbox = Sandbox::with_keys();
    sandbox.hierarchy(&[
        ("Top", "top.yaml", "keys"),
        ("Node", "nodes/%{trusted.certname}.eyaml", "keys"),
        ("Common", "common.eyaml", "keys"),
    ]);
    let data = "a: 1\nh: {x: 1, y: 2}\nm: {x: 1}\nlookup_options: {m: {merge: hash}}\n";
    sandbox.write("data/top.yaml", data);
    for (file, key, help) in [
        ("data/nodes/db1.eyaml", "a", "other nodes get that value"),
        ("data/common.eyaml", "a", "`eyaml unset data/top.yaml a`"),
        ("data/common.eyaml", "h.x", "a deep merge"),
        (
            "data/common.eyaml",
            "m.x",
            "`eyaml unset data/top.yaml m.x`",
        ),
    ] {
        sandbox.run(&["set", file, key, "-s", "x"]).ok().says(help);
    }
}

#[test]
fn options_that_stay_with_a_nodes_file_are_pointed_out() {
    let sandbox = Sandbox::with_keys();
    sandbox.hierarchy(&[("Node", "%{trusted.certname}.eyaml", "keys")]);
    sandbox.write(
        "data/a.eyaml",
        "k: 1\nlookup_options: {k: {convert_to: Sensitive}}\n",
    );
    let copy = ["cp", "--force", "data/a.eyaml", "k", "data/b.eyaml"];
    sandbox.run(&copy).ok().says("k has lookup_options here");
    sandbox
        .run(&["cp", "data/a.eyaml", "lookup_options.k", "data/b.eyaml"])
        .ok();
    sandbox.run(&copy).ok().hides("warning");
}

#[test]
fn the_way_to_seal_a_plain_levels_value_is_spelt_out() {
    let sandbox = Sandbox::new();
    sandbox.write("data/common.yaml", "db::password: Xk3jd9sLq2mZ\n");
    let refusal = sandbox
        .shell("git init -q; eyaml init; eyaml seal")
        .exits(1);
    let command = refusal
        .stderr
        .split('`')
        .find(|it| it.starts_with("eyaml mv"));
    sandbox
        .shell(&command.unwrap().replace("KEY", "db::password"))
        .ok();
    sandbox
        .shell("eyaml seal; eyaml lookup db::password --node n")
        .ok()
        .prints("Xk3jd9sLq2mZ");
    sandbox.refuses("eyaml cp data/common.eyaml db::password hiera.yaml");
    sandbox
        .refuses("eyaml set hiera.yaml a -s x")
        .says("not a data file");
}

#[test]
fn a_hocon_file_is_not_given_yaml() {
    let sandbox = Sandbox::with_keys();
    sandbox.write(
        "hiera.yaml",
        "version: 5\nhierarchy: [{name: H, data_hash: hocon_data, path: c.conf}]\n",
    );
    sandbox.write("data/c.conf", "a: 1\n");
    sandbox
        .refuses("eyaml set data/c.conf b -s x")
        .says("HOCON");
}

#[test]
fn lookup_offers_the_nearest_key() {
    let sandbox = Sandbox::new();
    sandbox.write("hiera.yaml", "version: 5\n");
    sandbox.write("data/common.yaml", "db::password: x\n");
    let lookup = |key| sandbox.run(&["lookup", key, "--node", "n"]).exits(1);
    lookup("db::pasword").says("did you mean db::password?");
    lookup("ntp::servers").hides("did you mean");
}
