//! `eyaml git install`, and what `git diff` shows afterwards.

use crate::support::fixtures::history::{FILE, NEW, OLD, block, new, old, repo, secrets};
use crate::support::{Run, Sandbox, private_key};

fn changed_lines(patch: &str) -> Vec<&str> {
    let is_change = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
    };
    patch.lines().filter(is_change).collect()
}

#[test]
fn it_covers_the_files_that_hold_secrets_and_can_run_twice() {
    let repo = repo();
    let secret = secrets(OLD, &[("a", "one")]);
    let holding = ["data/nodes/a.yaml", "top.yml", "my files/[é] \"a\".conf"];
    repo.commit_files(&holding.map(|path| (path, secret.as_str())));
    repo.commit_files(&[("README.md", "ENC[PKCS7,xxxx]\n")]);
    repo.write("hiera.yaml", "version: 5\nhierarchy:\n- {name: a, datadir: vault, lookup_key: eyaml_lookup_key, path: a.yml}\n");
    repo.write(".git/info/attributes", "*.png binary");
    repo.eyaml(&["git", "install"])
        .current_dir(repo.path("data"))
        .run()
        .ok();
    let installed = repo.snapshot("");
    repo.run(&["git", "install"]).ok();
    assert!(repo.snapshot("") == installed);

    let is_covered = |path| {
        repo.git(&["check-attr", "diff", "merge", "--", path])
            .matches(": eyaml\n")
            .count()
            == 2
    };
    for path in holding
        .into_iter()
        .chain(["data/later.yaml", "anywhere/new.eyaml", "vault/a.yml"])
    {
        assert!(is_covered(path), "{path}");
    }
    assert!(!is_covered("README.md") && !is_covered("hiera.yaml"));
    assert!(
        repo.read(".git/info/attributes")
            .starts_with("*.png binary\n")
    );
    assert!(!repo.read(".git/config").contains("cachetextconv"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? hiera.yaml\n");
    Sandbox::new()
        .run(&["git", "install"])
        .exits(1)
        .says("not in a git repository");
}

#[test]
fn git_shows_which_secret_changed_across_a_rotation() {
    let repo = repo();
    repo.use_pair(OLD);
    let file = |seal: fn(&str) -> String, second| {
        format!("a: {}\nb: {}\nc: 1\n", seal("hush-1"), block(&seal(second)))
    };
    repo.commit_files(&[(FILE, &file(old, "hush-2"))]);
    repo.run(&["git", "install"]).ok();
    repo.use_pair(NEW);
    repo.commit_files(&[(FILE, &file(new, "hush-3"))]);

    let patch = repo.git(&["diff", "HEAD~", "--", FILE]);
    let lines = changed_lines(&patch);
    assert!(
        lines.len() == 2
            && lines
                .iter()
                .all(|line| line.contains("<secret ") && line.ends_with(" of b>")),
        "{patch}"
    );
    repo.try_git(&["log", "--patch"])
        .ok()
        .prints(lines[1])
        .hides("hush")
        .hides("ENC[");
    assert_eq!(repo.git(&["for-each-ref", "refs/notes"]), "");
}

#[test]
fn a_label_gives_nothing_to_guess_against() {
    let labels = || {
        let repo = repo();
        repo.run_holding(&[OLD], &["git", "install"]).ok();
        repo.commit_files(&[(FILE, &secrets(OLD, &[("a", "same"), ("b", "same")]))]);
        let patch = repo.git(&["show", "--format="]);
        Vec::from_iter(
            changed_lines(&patch)
                .iter()
                .map(|line| line.split_once("<secret ").unwrap().1.to_owned()),
        )
    };
    let all = std::collections::HashSet::<String>::from_iter([labels(), labels()].concat());
    assert_eq!(
        all.len(),
        4,
        "labels must differ between keys and between clones"
    );
}

#[test]
fn a_retired_key_may_be_deleted() {
    let repo = repo();
    let retired = repo.write("../old.pem", std::fs::read(private_key(OLD)).unwrap());
    repo.run_holding(
        &[NEW],
        &["git", "install", "--pkcs7-private-key", "../old.pem"],
    )
    .ok();
    std::fs::remove_file(retired).unwrap();
    repo.commit_files(&[(FILE, &secrets(NEW, &[("a", "one")]))]);
    repo.try_git(&["show"]).ok().prints("+a: <secret ");
}

#[test]
fn git_diff_survives_whatever_does_not_open() {
    let repo = repo();
    let key = repo.write("../key.pem", std::fs::read(private_key(OLD)).unwrap());
    repo.run(&["git", "install", "--pkcs7-private-key", "../key.pem"])
        .ok();
    let rest = format!(
        "kms: ENC[KMS,{0}]\nbroken: ENC[PKCS7,{0}]\n\t: [\n",
        "A".repeat(80)
    );
    repo.commit_files(&[(FILE, &format!("{}{rest}", secrets(NEW, &[("a", "one")])))]);
    repo.write(FILE, format!("{}{rest}", secrets(NEW, &[("a", "two")])));
    let patch = repo.git(&["diff"]);
    assert!(
        matches!(changed_lines(&patch)[..], [was, is] if was.starts_with("-a: <ciphertext ") && is.starts_with("+a: <"))
    );

    std::fs::remove_file(key).unwrap();
    repo.write(".eyaml/config.yaml", "<<<<<<< ours\n[");
    assert_eq!(repo.git(&["diff"]), patch);
}
