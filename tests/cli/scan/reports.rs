//! What a scan says: resources, masks, and what it could not read.

use serde_json::json;

use super::{hits, repo};
use crate::support::{Run, Sandbox, token_for};

fn resources() -> serde_json::Value {
    json!([
        {"parameters": {"port": 1, "users": [{"type": "a", "title": "b", "pw": "hunter2"}]},
         "type": "Class", "title": "Db"},
        {"type": "Exec", "title": "login \"hunter2\" 4711", "tags": ["hunter2"], "exported": false},
        {"type": "File", "title": "/etc/{x", "parameters": {
            "mode": null, "content": {"__ptype": "Binary", "__pvalue": "aHVudGVyMg=="}}},
    ])
}

#[test]
fn a_catalog_gives_the_resource_and_the_parameter() {
    let sandbox = repo(&["hunter2", "4711"]);
    let expected = [
        "Class[Db] users",
        "Exec[login \"[secret]\" [secret]] title",
        "Exec[login \"[secret]\" [secret]] null",
        "File[/etc/{x] content",
        "null null",
    ];
    let cached = json!({"resources": resources(), "edges": [{"target": "Exec[hunter2]"}]});
    let exported = json!([{"resources": {"data": resources()}, "edges": "hunter2"}]);
    let large = json!({"resources": resources(), "pad": "x".repeat(600_000), "z": "hunter2"});
    for text in [
        cached.to_string(),
        format!("{cached:#}"),
        exported.to_string(),
        large.to_string(),
        format!("---\nresources: {}\nedges: hunter2\n", resources()),
    ] {
        sandbox.write("../catalog", &text);
        assert_eq!(
            hits(&sandbox, "../catalog", &["resource", "parameter"]),
            expected
        );
        let piped = sandbox.eyaml(&["scan", "-"]).feed(text).exits(1);
        piped
            .prints("k0 in data/common.eyaml, at File[/etc/{x] content")
            .hides("hunter2")
            .hides("4711");
    }
    sandbox.write("../other", r#"{"type": "error", "title": "hunter2"}"#);
    assert_eq!(hits(&sandbox, "../other", &["resource"]), ["null"]);
}

#[test]
fn the_text_names_each_hit_and_masks_paths() {
    let sandbox = repo(&["hunter2", "hunter2", "sesame!", "on"]);
    sandbox.write("../logs/run-hunter2.log", "hunter2\n");
    sandbox.write("../logs/agent.log", "sesame%21\n".repeat(5));
    sandbox.write("../logs/hunter2.gz", b"\x1f\x8b\x08");
    insta::assert_snapshot!(sandbox.transcript(&["scan", "../logs"]));
}

#[test]
fn it_never_passes_on_what_it_did_not_read() {
    let sandbox = repo(&["hunter2"]);
    sandbox.write("../logs/clean", "nothing\n");
    sandbox.run(&["scan", "../logs"]).ok();
    let missing = sandbox.run(&["scan", "../logs", "../hunter2"]).exits(2);
    missing
        .prints("1 path could not be searched")
        .hides("hunter2");

    sandbox.write("../elsewhere/log", "hunter2");
    std::os::unix::fs::symlink("../elsewhere", sandbox.path("../logs/link")).unwrap();
    let linked = sandbox.run(&["scan", "../logs"]).exits(2);
    linked.says("name the link on the command line");
    sandbox.run(&["scan", "../logs/link"]).exits(1);

    let foreign = format!("theirs: {}\n", token_for("eyaml3", "sesame!"));
    sandbox.write("data/team.eyaml", foreign);
    let report = sandbox.run(&["scan", "../logs/clean", "--format", "json"]);
    let report = report.exits(2).json();
    assert_eq!(report["skipped"][0]["key"], "theirs");
    assert_eq!(report["complete"], false);

    let empty = Sandbox::with_keys();
    empty.simple_hierarchy("keys");
    empty
        .run(&["scan", "."])
        .exits(2)
        .says("no encrypted value");
}

#[test]
fn the_help_for_a_compressed_file_finds_what_is_in_it() {
    let sandbox = repo(&["hunter2"]);
    let shell = |script: &str| sandbox.command("sh").args(["-c", script]).run();
    shell("echo hunter2 | gzip > ../log.gz").ok();
    let said = sandbox.run(&["scan", "../log.gz"]).exits(2).stderr;
    let command = said.split('`').nth(1).unwrap().replace("FILE", "../log.gz");
    shell(&command).exits(1).prints("-:1: k0");
}

#[test]
fn an_empty_folder_or_pipe_is_no_pass() {
    let sandbox = repo(&["hunter2"]);
    for script in ["mkdir ../empty; eyaml scan ../empty", ": | eyaml scan -"] {
        sandbox.shell(script).exits(2).says("nothing to search");
    }
    sandbox.shell(": > ../empty/log; eyaml scan ../empty").ok();
}

#[test]
fn a_title_shows_no_secret_that_is_unopened_or_in_clear() {
    let sandbox = repo(&["hunter2"]);
    sandbox.write(
        "manifests/site.pp",
        "$password = 'vT7qLw2x'\nfile { '/etc/app': }\n",
    );
    let scan = |login: &str| {
        let titled = [("Exec", login), ("File", "/etc/app"), ("Class", "App")];
        let resources = titled.map(
            |(kind, title)| json!({"type": kind, "title": title, "parameters": {"a": "hunter2"}}),
        );
        sandbox.write("../catalog", json!({"resources": resources}).to_string());
        hits(&sandbox, "../catalog", &["resource"])
    };
    assert_eq!(
        scan("login vT7qLw2x"),
        ["Exec[login …]", "File[/etc/app]", "Class[App]"]
    );

    let foreign = token_for("pkcs8", "sesame!");
    sandbox.write("data/other.eyaml", format!("other: {foreign}\n"));
    assert_eq!(
        scan("login sesame!"),
        ["Exec[[withheld]]", "File[/etc/app]", "Class[App]"]
    );
    sandbox
        .run(&["scan", "../catalog"])
        .prints("are withheld")
        .hides("sesame!");
}
