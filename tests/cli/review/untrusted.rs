//! An unknown repository can't make the audit leak, run, hang or read beyond it.

use std::os::unix::fs::symlink;

use crate::support::fixtures::review::{FORMATS, HIERARCHY, NODE_FILE, clean_with, findings};
use crate::support::{Run, private_key};

#[test]
fn no_report_quotes_a_secret_that_is_in_clear() {
    let key = std::fs::read_to_string(private_key("eyaml5")).unwrap();
    let config = format!(
        "{HIERARCHY}  - {{name: V, lookup_key: vault, uri: 'https://u:hunter2@v/%{{fqdn}}?t=hunter2', options: {{login: hunter2}}, typo: 1}}\n"
    );
    let indented = format!("tls: |\n  {}", key.replace('\n', "\n  "));
    let sandbox = clean_with(&[
        ("hiera.yaml", &config),
        ("keys/private_key.pkcs7.pem", &key),
        (
            "data/nodes/a.eyaml",
            "password: hunter2 # was hunter2\nurl: db://u:hunter2@db\n",
        ),
        (
            "data/nodes/b.eyaml",
            "a: {x: hunter2, y: '@ENC', z: hunter2} # hunter2\n",
        ),
        (
            "data/nodes/c.eyaml",
            "a: DEC::PKCS7[hunter2]!\nb:\n- DEC::PKCS7[hunter2: hunter2]!\n",
        ),
        (
            "data/nodes/d.eyaml",
            "password: 'hunter2\nhunter2: [hunter2\n",
        ),
        (
            "data/nodes/e.eyaml",
            "a: ENC[hunter2!]\nb: ENC[hunter2]\nc: ENC[PLAINTEXT,hunter2]\n",
        ),
        (
            "data/nodes/f.eyaml",
            "a: \"hunter2 %{facts.os} %{hunter2['x']}\"\nb: 1\n---\nhunter2\n",
        ),
        ("data/nodes/g.eyaml", "a: 1\npassword: *hunter2\n"),
        (
            "data/nodes/h.eyaml",
            "password: !hunter2 x\napi_token: &hunter2 y\n# c: DEC(1)::PKCS7[hunter2]!\n",
        ),
        ("data/nodes/i.eyaml", &indented),
        ("data/nodes/j.eyaml", "hunter2\n"),
        (
            "modules/db/manifests/init.pp",
            "class db (String $password = 'hunter2') {} # hunter2\n",
        ),
    ]);
    for format in FORMATS {
        let output = sandbox
            .run(&["audit", "--format", format, "--node", "a", "--trace"])
            .exits(1);
        output
            .prints("plaintext-secret")
            .hides("hunter2")
            .hides(key.lines().nth(2).unwrap());
    }
}

#[test]
fn text_from_the_repository_cannot_drive_a_terminal() {
    let name = r#""\e[2J\x9b\u202e\a""#;
    let config = HIERARCHY
        .replace("Nodes", name)
        .replace("trusted.certname", "fqdn");
    let sandbox = clean_with(&[
        ("hiera.yaml", &config),
        ("data/nodes/\x1b]0;x\x07.eyaml", &format!("{name}: @ENC\n")),
    ]);
    let mut runs =
        Vec::from_iter(FORMATS.map(|format| vec!["audit", "--format", format, "--node", "a"]));
    runs.push(vec!["lookup", "a", "--node", "a", "--explain"]);
    for arguments in runs {
        let output = sandbox
            .eyaml(&arguments)
            .env("CLICOLOR_FORCE", "1")
            .run()
            .exits(1);
        output
            .prints("[2J")
            .hides("\x1b[2J")
            .hides("\x1b]")
            .hides("\u{9b}")
            .hides("\u{202e}")
            .hides("\x07");
    }
}

#[test]
fn nothing_outside_the_repository_is_read() {
    let config = format!(
        "{HIERARCHY}  - {{name: Up, data_hash: yaml_data, datadir: .., glob: '**/*.yaml'}}\n"
    );
    let sandbox = clean_with(&[
        ("hiera.yaml", &config),
        ("../outer/a.yaml", "outer_password: x1\nouter: @ENC\n"),
    ]);
    symlink(
        "../../../outer/a.yaml",
        sandbox.path("data/nodes/link.eyaml"),
    )
    .unwrap();
    symlink("../../outer", sandbox.path("data/folder")).unwrap();
    let expected = [
        "unread-data data/folder:1",
        "unread-data data/nodes/link.eyaml:1",
        "unread-data hiera.yaml:9",
    ];
    assert_eq!(findings(&sandbox), expected);
    for format in FORMATS {
        sandbox.run(&["audit", "--format", format]).hides("outer");
    }
}

#[test]
fn the_audit_runs_nothing_that_the_repository_names_and_reads_none_of_its_options() {
    let sandbox = clean_with(&[(".eyaml/config.yaml", "[not: valid")]);
    sandbox.copy_keys("eyaml5", "keys");
    let trap = sandbox.script(
        "trap",
        &format!("touch {}", sandbox.path("sprung").display()),
    );
    sandbox.git(&["init"]);
    sandbox.git(&["add", "."]);
    for setting in [
        "core.fsmonitor",
        "core.pager",
        "filter.x.clean",
        "diff.external",
    ] {
        sandbox.git(&["config", setting, trap.to_str().unwrap()]);
    }
    sandbox.write(".gitattributes", "* filter=x\n");
    sandbox
        .run(&["audit"])
        .exits(1)
        .prints("private-key-committed");
    assert!(!sandbox.path("sprung").exists());
}

#[test]
fn pipes_loops_and_bombs_are_named_and_do_not_hang() {
    let bomb =
        (1..12).map(|at| format!("a{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(9)));
    let sandbox = clean_with(&[
        (
            NODE_FILE,
            &format!("a0: &a0 x\n{}", String::from_iter(bomb)),
        ),
        (
            "data/nodes/deep.eyaml",
            &format!("a: {}", "[".repeat(100_000)),
        ),
    ]);
    sandbox
        .command("mkfifo")
        .args(["data/nodes/pipe.eyaml", "key.pem", "a.pp"])
        .run()
        .ok();
    symlink("loop.eyaml", sandbox.path("data/nodes/loop.eyaml")).unwrap();
    symlink("..", sandbox.path("data/nodes/up")).unwrap();
    let huge = std::fs::File::create(sandbox.path("data/nodes/huge.eyaml")).unwrap();
    huge.set_len(1 << 32).unwrap();
    sandbox
        .run(&["audit"])
        .exits(1)
        .prints("aliases expand past the limit")
        .prints("nesting is deeper than the limit")
        .prints("data/nodes/pipe.eyaml is a pipe")
        .prints("data/nodes/huge.eyaml is larger than the limit")
        .prints("data/nodes/loop.eyaml links to nothing")
        .prints("not everything could be analysed");
    sandbox
        .run(&["lookup", "a", "--node", "pipe"])
        .exits(1)
        .says("is a pipe");
}
