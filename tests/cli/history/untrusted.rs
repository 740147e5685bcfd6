//! A repository that nobody trusts yet, its `.git` folder included.

use std::os::unix::fs::symlink;

use crate::support::fixtures::history::{FILE, NEW, OLD, old, repo, rows, secrets};
use crate::support::{Run, Sandbox, private_key};

fn run_every_command(repo: &Sandbox) {
    for arguments in [
        &["diff"][..],
        &["diff", "--cached"],
        &["diff", "HEAD"],
        &["diff", "--check", "HEAD~...HEAD"],
        &["diff", "HEAD~:data", "HEAD:data"],
        &["leak", "--reflog", "--key", &private_key(OLD)],
        &["git", "install"],
    ] {
        let output = repo.run_holding(&[NEW], arguments);
        assert!(matches!(output.code, Some(0..=2)), "{output}");
    }
}

fn two_commits() -> Sandbox {
    let repo = repo();
    repo.commit_files(&[
        (FILE, &secrets(OLD, &[("a", "one")])),
        (".gitattributes", "* filter=trap diff=trap\n"),
    ]);
    repo.commit_files(&[(FILE, &secrets(NEW, &[("a", "one")]))]);
    repo
}

/// A program that only leaves a file behind to show that it ran.
fn trap(repo: &Sandbox, path: &str) -> String {
    let body = format!(
        "echo \"$0 $*\" >> '{}'; exit 1",
        repo.path("../sprung").display()
    );
    repo.script(path, &body).display().to_string()
}

#[track_caller]
fn assert_only_git_itself_springs_the_trap(repo: &Sandbox, git_command: &[&str]) {
    run_every_command(repo);
    assert!(
        !repo.path("../sprung").exists(),
        "{}",
        repo.read("../sprung")
    );
    repo.try_git(git_command);
    assert!(repo.path("../sprung").exists(), "the trap does not work");
}

#[test]
fn no_program_that_the_config_names_is_run() {
    let repo = two_commits();
    repo.write(FILE, secrets(NEW, &[("a", "two")]));
    let program = trap(&repo, "../trap");
    for setting in [
        "core.fsmonitor",
        "core.pager",
        "core.alternateRefsCommand",
        "pager.rev-list",
        "pager.diff-tree",
        "filter.trap.clean",
        "filter.trap.smudge",
        "filter.trap.process",
        "diff.external",
        "diff.trap.textconv",
        "diff.trap.command",
        "gpg.program",
    ] {
        repo.git(&["config", setting, &program]);
    }
    repo.git(&["config", "log.showSignature", "true"]);
    for hook in ["post-index-change", "reference-transaction", "pre-auto-gc"] {
        trap(&repo, &format!(".git/hooks/{hook}"));
    }
    assert_only_git_itself_springs_the_trap(&repo, &["diff"]);
    repo.run_holding(&[NEW], &["diff"]).ok().prints("1 changed");
}

#[test]
fn a_missing_object_is_not_fetched() {
    let repo = two_commits();
    let blob = repo.git(&["rev-parse", &format!("HEAD~:{FILE}")]);
    std::fs::remove_file(repo.path(&format!(".git/objects/{}/{}", &blob[..2], blob[2..].trim())))
        .unwrap();
    for (setting, value) in [
        (
            "remote.origin.url",
            format!("ext::{}", trap(&repo, "../trap")).as_str(),
        ),
        ("remote.origin.promisor", "true"),
        ("protocol.ext.allow", "always"),
    ] {
        repo.git(&["config", setting, value]);
    }
    assert_only_git_itself_springs_the_trap(&repo, &["cat-file", "-p", blob.trim()]);
    repo.run(&["diff", "--check", "HEAD~"])
        .exits(2)
        .says("lacks the content of data/common.eyaml");
}

#[test]
fn install_writes_through_no_link() {
    for name in ["info/attributes", "config", "eyaml-diff-salt"] {
        let repo = repo();
        let outside = repo.write("../outside", repo.read(".git/config"));
        let (link, before) = (repo.path(&format!(".git/{name}")), repo.read("../outside"));
        let _ = std::fs::remove_file(&link);
        symlink(outside, link).unwrap();
        repo.run(&["git", "install"]).exits(1).says("symbolic link");
        assert_eq!(repo.read("../outside"), before);
    }
}

#[test]
fn the_work_tree_cannot_be_pointed_elsewhere() {
    let repo = two_commits();
    repo.write(&format!("../other/{FILE}"), "outside: 1\n");
    repo.git(&["init", "--quiet", "../other"]);
    repo.git(&[
        "config",
        "core.worktree",
        repo.path("../other").to_str().unwrap(),
    ]);
    let before = repo.snapshot("../other");
    repo.run(&["diff"])
        .exits(1)
        .says("core.worktree")
        .hides("outside");
    repo.run(&["git", "install"]).exits(1);
    assert!(repo.snapshot("../other") == before);
}

#[test]
fn links_and_pipes_in_the_work_tree_are_not_read() {
    let repo = repo();
    repo.commit_files(&[
        ("linked/a.yaml", "a: 1\n"),
        ("link.yaml", "a: 1\n"),
        ("pipe.yaml", "a: 1\n"),
    ]);
    repo.write("../outside/a.yaml", "outside: 1\n");
    repo.command("rm")
        .args(["-r", "linked", "link.yaml", "pipe.yaml"])
        .run()
        .ok();
    repo.command("mkfifo").arg("pipe.yaml").run().ok();
    symlink("../outside", repo.path("linked")).unwrap();
    symlink("../outside/a.yaml", repo.path("link.yaml")).unwrap();
    symlink("loop.yaml", repo.path("loop.yaml")).unwrap();
    let output = repo.run(&["diff", "--format=json"]).ok().hides("outside");
    assert_eq!(
        rows(&output.json()["changes"], &["file", "key", "change"]),
        [
            "link.yaml - changed",
            "link.yaml a removed",
            "linked/a.yaml a removed",
            "pipe.yaml a removed"
        ]
    );
    run_every_command(&repo);
}

#[test]
fn names_stay_text() {
    let repo = repo();
    repo.commit_files(&[]);
    repo.commit_files(&[(
        "\x1b[2J.yaml",
        &format!("\"\\e[2J <img src=x> [a](b) `|\\n# x\": {}\n", old("one")),
    )]);
    for format in ["--format=text", "--format=markdown"] {
        for command in [
            ["diff", "HEAD~", "HEAD"],
            ["leak", "--key", &private_key(OLD)],
        ] {
            let output = repo
                .eyaml(&command)
                .arg(format)
                .env("CLICOLOR_FORCE", "1")
                .run();
            let output = output.prints("img src").hides("\x1b[2J").hides("\n# x");
            if format.ends_with("markdown") {
                output.hides("<img").hides("[a](b)").hides("`|");
            }
        }
    }
}

#[test]
fn a_file_over_the_limit_is_named() {
    let repo = two_commits();
    let file = std::fs::File::create(repo.path(FILE)).unwrap();
    file.set_len(129 << 20).unwrap();
    repo.run(&["diff", "--check"])
        .exits(2)
        .says(FILE)
        .says("limit of 128 MiB");
    repo.run(&["leak", "--key", &private_key(OLD)])
        .exits(1)
        .prints("1 unknown")
        .says(FILE);
}
