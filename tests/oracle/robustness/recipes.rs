//! The recipes of docs/ci.md, run whole and with no private key: from the download of a release's
//! archive to the last check.

use serde_json::Value;

use crate::support::fixtures::history::{FILE, NEW, OLD, repo, secrets};
use crate::support::{EYAML, Run, Sandbox, project};

fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

/// The page's YAML blocks: for GitHub, GitLab and pre-commit.
fn blocks() -> [Value; 3] {
    let page = read("docs/ci.md");
    let blocks = page.split("```yaml\n").skip(1);
    let parse = |rest: &str| serde_yaml::from_str(rest.split("```").next().unwrap()).unwrap();
    Vec::from_iter(blocks.map(parse)).try_into().unwrap()
}

fn texts<'v>(list: &'v Value, pick: impl Fn(&'v Value) -> &'v Value) -> Vec<&'v str> {
    let items = list.as_array().unwrap().iter();
    items.filter_map(|item| pick(item).as_str()).collect()
}

/// For each recipe, a script that runs its steps as its service does.
fn scripts() -> [String; 3] {
    let [github, gitlab, pre_commit] = blocks();
    let own_shell = |step| format!("(\n{step}\n)\nPATH=$(cat \"$GITHUB_PATH\"):$PATH\n");
    let steps = texts(&github["jobs"]["secrets"]["steps"], |step| &step["run"]);
    let hooks: Vec<Value> = serde_yaml::from_str(&read(".pre-commit-hooks.yaml")).unwrap();
    let entries = texts(&pre_commit["repos"][0]["hooks"], |used| {
        &hooks.iter().find(|hook| hook["id"] == used["id"]).unwrap()["entry"]
    });
    [
        steps.into_iter().map(own_shell).collect(),
        texts(&gitlab["secrets"]["script"], |line| line).join("\n"),
        format!("PATH=$BUILT:$PATH\n{}", entries.join("\n")),
    ]
}

/// Runs every recipe on a branch, and returns their exit codes.
fn exit_codes(repo: &Sandbox, change: impl Fn(&Sandbox), checksum: Option<&str>) -> [i32; 3] {
    let base = repo.commit_files(&[]);
    repo.git(&["update-ref", "refs/remotes/origin/production", &base]);
    change(repo);
    repo.commit_files(&[]);

    // A debug build is too large to compress quickly.
    let program = repo.script("../built/eyaml", &format!("exec '{EYAML}' \"$@\""));
    let archive = repo.path("../dist/eyaml-v1-linux.tar.gz");
    let mut pack = repo.command(project("scripts/build-archive"));
    pack.arg(&program).arg(&archive).run().ok();
    let sums = repo.command("sha256sum").arg(&archive).run().ok().stdout();

    scripts().map(|script| {
        let mut job = repo.command("bash");
        job.env("PATH", "/usr/bin:/bin")
            .env("BUILT", repo.path("../built"))
            .env("EYAML_URL", format!("file://{}", archive.display()))
            .env("EYAML_SHA256", checksum.unwrap_or(&sums[..64]))
            .env("GITHUB_BASE_REF", "production")
            .env("GITHUB_PATH", repo.write("../path", ""))
            .env("GITHUB_STEP_SUMMARY", repo.path("../summary"))
            .env("CI_MERGE_REQUEST_DIFF_BASE_SHA", &base);
        let output = job.args(["-ec", &script]).run();
        assert!(matches!(output.code, Some(0 | 1)), "{output}");
        assert_eq!(repo.git(&["status", "--short"]), "");
        output.code.unwrap()
    })
}

fn sound_repo() -> Sandbox {
    let repo = repo();
    repo.use_pair(NEW);
    std::fs::remove_dir_all(repo.path("../server")).unwrap();
    repo.write(FILE, secrets(NEW, &[("a", "one")]));
    repo
}

fn change_a_value(repo: &Sandbox) {
    repo.write(FILE, secrets(NEW, &[("a", "two")]));
}

fn let_a_fact_choose(repo: &Sandbox) {
    let config = repo.read("hiera.yaml");
    repo.write(
        "hiera.yaml",
        config.replace("glob: '*.eyaml'", "path: '%{facts.role}.eyaml'"),
    );
}

#[test]
fn a_sound_change_passes_and_is_summed_up() {
    let repo = sound_repo();
    assert_eq!(exit_codes(&repo, change_a_value, None), [0; 3]);
    assert!(repo.read("../summary").contains("| File | Key |"));
}

#[test]
fn a_value_under_the_old_key_fails() {
    let add = |repo: &Sandbox| _ = repo.write("data/late.eyaml", secrets(OLD, &[("b", "two")]));
    assert_eq!(exit_codes(&sound_repo(), add, None), [1; 3]);
}

#[test]
fn a_level_that_a_fact_chooses_fails_in_ci_only_when_it_is_new() {
    let repo = sound_repo();
    assert_eq!(exit_codes(&repo, let_a_fact_choose, None), [1; 3]);
    assert_eq!(exit_codes(&repo, change_a_value, None), [0, 0, 1]);
}

#[test]
fn an_archive_with_another_checksum_is_not_run() {
    let repo = sound_repo();
    assert_eq!(
        exit_codes(&repo, change_a_value, Some(&"0".repeat(64))),
        [1, 1, 0]
    );
    assert!(!repo.path("../summary").exists());
}
