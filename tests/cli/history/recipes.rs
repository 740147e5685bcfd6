//! The pre-commit hooks and the CI recipes of docs/git.md, run with no private key.

use serde_json::Value;

use crate::support::fixtures::history::{FILE, NEW, OLD, repo, secrets};
use crate::support::{Run, Sandbox, project};

fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

/// The page's YAML blocks: for pre-commit, GitHub and GitLab.
fn blocks() -> [Value; 3] {
    let page = read("docs/git.md");
    let blocks = page
        .split("```yaml\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    Vec::from_iter(blocks.map(|block| serde_yaml::from_str(block).unwrap()))
        .try_into()
        .unwrap()
}

/// For each recipe, the script that it runs once the program is installed.
fn scripts() -> [String; 3] {
    let [pre_commit, github, gitlab] = blocks();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let hooks: Vec<Value> = serde_yaml::from_str(&read(".pre-commit-hooks.yaml")).unwrap();
    let entry =
        |used: Value| hooks.iter().find(|hook| hook["id"] == used["id"]).unwrap()["entry"].clone();
    [
        Vec::from_iter(
            list(&pre_commit["repos"][0]["hooks"])
                .into_iter()
                .map(entry),
        ),
        Vec::from_iter(
            list(&github["jobs"]["secrets"]["steps"])
                .iter()
                .map(|step| step["run"].clone()),
        ),
        list(&gitlab["secrets"]["script"]),
    ]
    .map(|steps| {
        let lines = steps.iter().filter_map(Value::as_str);
        Vec::from_iter(lines.filter(|line| line.starts_with("eyaml "))).join("\n")
    })
}

/// Runs every recipe on a branch that makes one change to a sound repository.
#[track_caller]
fn assert_recipes_exit(code: i32, change: impl Fn(&Sandbox)) {
    let repo = repo();
    repo.use_pair(NEW);
    std::fs::remove_dir_all(repo.path("../server")).unwrap();
    let base = repo.commit_files(&[(FILE, &secrets(NEW, &[("a", "one")]))]);
    repo.git(&["update-ref", "refs/remotes/origin/production", &base]);
    change(&repo);
    repo.commit_files(&[]);
    for script in scripts() {
        let mut job = repo.command("sh");
        job.env("GITHUB_BASE_REF", "production")
            .env("GITHUB_STEP_SUMMARY", repo.path("../summary"));
        job.env("CI_MERGE_REQUEST_DIFF_BASE_SHA", &base)
            .args(["-ec", &script])
            .run()
            .exits(code);
    }
    assert!(repo.read("../summary").contains("| File | Key |"));
}

#[test]
fn a_sound_change_passes() {
    assert_recipes_exit(0, |repo| {
        _ = repo.write(FILE, secrets(NEW, &[("a", "two")]))
    });
}

#[test]
fn a_value_under_the_old_key_fails() {
    assert_recipes_exit(1, |repo| {
        _ = repo.write("data/late.eyaml", secrets(OLD, &[("b", "two")]))
    });
}

#[test]
fn a_level_that_a_fact_chooses_fails() {
    assert_recipes_exit(1, |repo| {
        let spoofable = repo
            .read("hiera.yaml")
            .replace("glob: '*.eyaml'", "path: '%{facts.role}.eyaml'");
        repo.write("hiera.yaml", spoofable);
    });
}
