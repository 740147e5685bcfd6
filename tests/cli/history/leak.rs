//! `eyaml leak`.

use crate::support::fixtures::history::{
    FILE, NEW, NEWEST, OLD, block, new, old, repo, rows, secrets,
};
use crate::support::{Output, Run, Sandbox, private_key};

fn leak(repo: &Sandbox, leaked: &str, held: &[&str], more: &[&str]) -> Output {
    repo.run_holding(
        held,
        &[&["leak", "--key", &private_key(leaked)], more].concat(),
    )
}

fn statuses(output: &Output) -> Vec<String> {
    rows(&output.json()["secrets"], &["file", "key", "status"])
}

const JSON: &[&str] = &["--format", "json"];

/// Branches, a rename, a deletion and two rotations. It returns the first three commits too.
fn history() -> (Sandbox, [String; 3]) {
    let repo = repo();
    let values = [
        ("kept", "hush-kept"),
        ("replaced", "hush-before"),
        ("moved", "hush-moved"),
    ];
    let first = repo.commit_files(&[
        ("old.yaml", &secrets(OLD, &values)),
        ("gone.yaml", &secrets(OLD, &[("gone", "hush-gone")])),
    ]);
    repo.git(&["switch", "--quiet", "--create", "side"]);
    let side = repo.commit_files(&[("side.yaml", &secrets(OLD, &[("side", "hush-side")]))]);
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["rm", "--quiet", "gone.yaml"]);
    repo.git(&["mv", "old.yaml", "db.yaml"]);
    let renamed = repo.commit_files(&[]);
    let later = [
        ("kept", "hush-kept"),
        ("replaced", "hush-after"),
        ("late", "hush-late"),
    ];
    let moved = |pair| format!("deep:\n  - {}", secrets(pair, &[("there", "hush-moved")]));
    for pair in [NEW, NEWEST] {
        repo.commit_files(&[
            ("db.yaml", &secrets(pair, &later)),
            ("web.yaml", &moved(pair)),
        ]);
    }
    (repo, [first, side, renamed])
}

#[test]
fn a_history_with_branches_renames_and_two_rotations() {
    let (repo, [first, side, renamed]) = history();
    let output = leak(&repo, OLD, &[NEWEST], JSON)
        .exits(1)
        .says("still on side");
    assert_eq!(
        rows(
            &output.json()["secrets"],
            &["file", "key", "status", "first_commit"]
        ),
        [
            format!("db.yaml kept in_use {renamed}"),
            format!("db.yaml moved in_use {renamed}"),
            format!("old.yaml kept in_use {first}"),
            format!("old.yaml moved in_use {first}"),
            format!("side.yaml side in_use {side}"),
            format!("db.yaml replaced changed {renamed}"),
            format!("gone.yaml gone removed {first}"),
            format!("old.yaml replaced removed {first}"),
        ]
    );
    assert_eq!(
        rows(&output.json()["secrets"][1]["used_at"], &["file", "key"]),
        ["web.yaml deep.0.there"]
    );
    assert_eq!(output.json()["complete"], true);
    assert_eq!(output.json()["ciphertexts"], 5 + 4 + 4);

    assert_eq!(
        statuses(&leak(&repo, NEW, &[NEWEST, OLD], JSON)),
        [
            "db.yaml kept in_use",
            "db.yaml late in_use",
            "db.yaml replaced in_use",
            "web.yaml deep.0.there in_use"
        ]
    );
    leak(&repo, "rsa4096", &[], &[])
        .ok()
        .prints("opens nothing among 13 ciphertexts in 5 commits");
    for format in ["text", "json", "markdown"] {
        leak(&repo, OLD, &[NEWEST], &["--trace", "--format", format])
            .exits(1)
            .hides("hush");
    }
    let checklist = leak(&repo, OLD, &[NEWEST], &["--format", "markdown"]);
    checklist
        .prints("- [ ] `kept` in `db.yaml`")
        .prints("- [x] `replaced` in `db.yaml`");
}

#[test]
fn without_todays_key_nothing_is_called_safe() {
    let (repo, _) = history();
    let output = leak(&repo, OLD, &[], JSON)
        .exits(1)
        .says("--pkcs7-private-key");
    let (sure, unsure): (Vec<_>, Vec<_>) = statuses(&output)
        .into_iter()
        .partition(|row| !row.ends_with("unknown"));
    assert_eq!(
        (sure, unsure.len()),
        (vec!["side.yaml side in_use".into()], 7)
    );
}

#[test]
fn a_deployed_branch_keeps_its_values_in_use() {
    let repo = repo();
    repo.commit_files(&[(FILE, &secrets(OLD, &[("a", "before")]))]);
    repo.git(&["branch", "staging"]);
    repo.commit_files(&[(FILE, &secrets(NEW, &[("a", "after")]))]);
    leak(&repo, OLD, &[NEW], &[]).ok().says("still on staging");
    leak(&repo, OLD, &[NEW], &["--deployed", "staging"])
        .exits(1)
        .prints("now on staging");
    leak(&repo, OLD, &[NEW], &["--deployed", "stagign"])
        .exits(2)
        .says("no branch stagign");
    repo.git(&["update-ref", "refs/remotes/origin/production", "staging"]);
    leak(&repo, OLD, &[NEW], &[])
        .exits(1)
        .prints("now on origin/production");
}

#[test]
fn a_branch_under_a_lost_key_casts_doubt_only_on_what_it_changes() {
    let repo = repo();
    let [a, b] = ["a", "b"].map(|key| secrets(OLD, &[(key, key)]));
    repo.commit_files(&[(FILE, &format!("{a}{b}"))]);
    repo.git(&["switch", "--quiet", "--create", "abandoned"]);
    repo.commit_files(&[(FILE, &(a + &secrets(NEW, &[("b", "b")])))]);
    repo.git(&["switch", "--quiet", "main"]);
    repo.commit_files(&[(FILE, &secrets(NEWEST, &[("a", "1"), ("b", "2")]))]);
    let output = leak(&repo, OLD, &[NEWEST], JSON)
        .exits(1)
        .says("b in data/common.eyaml on abandoned");
    assert_eq!(
        rows(&output.json()["secrets"], &["key", "status"]),
        ["b unknown", "a changed"]
    );
}

#[test]
fn a_value_is_in_use_in_any_form() {
    for (path, today) in [
        (FILE, "a: the password\n".into()),
        ("data/other.yaml", "elsewhere: the password\n".into()),
        (FILE, format!("a: {}\n", block(&new("the password\n")))),
        (
            FILE,
            format!("url: db://user:{}@host\n", new("the password")),
        ),
        (
            "files/app.conf",
            format!("password={}\n", new("the password")),
        ),
    ] {
        let repo = repo();
        repo.commit_files(&[(FILE, &secrets(OLD, &[("a", "the password")]))]);
        repo.commit_files(&[(FILE, "")]);
        leak(&repo, OLD, &[NEW], &[]).ok();
        repo.write(path, today);
        repo.git(&["add", "--all"]);
        assert_eq!(
            statuses(&leak(&repo, OLD, &[NEW], JSON).exits(1)),
            ["data/common.eyaml a in_use"]
        );
    }
}

#[test]
fn no_corner_of_history_is_missed() {
    let repo = repo();
    let hidden = openssl::base64::encode_block(old("4").as_bytes());
    repo.write(
        "utf16.yaml",
        Vec::from_iter(
            format!("\u{feff}a: {}\n", old("0"))
                .encode_utf16()
                .flat_map(u16::to_be_bytes),
        ),
    );
    repo.commit_files(&[
        (
            "comment.yaml",
            &format!("# a: {}\n", block(&old("1")).replace('\n', "\n#")),
        ),
        ("invalid.yaml", &format!("a:\n\tb: {}\n", old("2"))),
        (
            "notes.txt",
            &format!("Use {} or {}.\n", old("3"), old("3b")),
        ),
        ("binary.yaml", &format!("a: !!binary {hidden}\n")),
        (
            "damaged.yaml",
            &format!("a: {}\n", old("5").replace(']', "")),
        ),
    ]);
    let one = |name: &str| repo.write(&format!("{name}.yaml"), secrets(OLD, &[("a", name)]));
    repo.git(&["switch", "--quiet", "--create", "side"]);
    repo.commit_files(&[("side.txt", "")]);
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["merge", "--quiet", "--no-ff", "--no-commit", "side"]);
    one("merge");
    repo.commit_files(&[]);
    for name in ["tag", "replaced", "amended"] {
        one(name);
        let commit = repo.commit_files(&[]);
        if name != "amended" {
            repo.git(&["tag", name]);
        }
        repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
        if name == "replaced" {
            repo.git(&["replace", &commit, "HEAD"]);
        }
    }
    for name in ["stash1", "stash2"] {
        one(name);
        repo.git(&["stash", "--quiet", "--include-untracked"]);
    }
    repo.git(&["rm", "--quiet", "-r", "."]);
    repo.commit_files(&[]);

    let found = |more: &[&str]| {
        rows(
            &leak(&repo, OLD, &[], &[JSON, more].concat()).ok().json()["secrets"],
            &["file", "key"],
        )
    };
    assert_eq!(
        found(&[]).join(", "),
        "binary.yaml a, comment.yaml -, damaged.yaml a, invalid.yaml a.b, merge.yaml a, notes.txt -, \
         notes.txt -, replaced.yaml a, stash1.yaml a, stash2.yaml a, tag.yaml a, utf16.yaml a"
    );
    assert_eq!(found(&["--reflog"])[0], "amended.yaml a");
}

#[test]
fn part_of_a_history_is_not_called_complete() {
    let origin = repo();
    origin.commit_files(&[(FILE, &secrets(OLD, &[("a", "before")]))]);
    origin.commit_files(&[(FILE, &secrets(NEW, &[("a", "before")]))]);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", origin.path("").display());
    let leak_in = |option: &str, folder: &str| {
        origin.git(&["clone", "--quiet", option, &url, folder]);
        let mut leak = origin.eyaml(&["leak", "--format=json", "--key", &private_key(OLD)]);
        leak.args(["--pkcs7-private-key", &private_key(NEW)])
            .current_dir(origin.path(folder))
            .run()
    };
    let shallow = leak_in("--depth=1", "../shallow")
        .exits(2)
        .says("--unshallow");
    assert_eq!(shallow.json()["complete"], false);
    leak_in("--filter=blob:none", "../partial")
        .exits(2)
        .says("lacks versions of data/common.eyaml");
    assert_eq!(
        statuses(&leak_in("--mirror", "../mirror").exits(1)),
        ["data/common.eyaml a in_use"]
    );
}

#[test]
fn a_check_that_cannot_run_exits_2() {
    leak(&Sandbox::new(), OLD, &[], &[])
        .exits(2)
        .says("not in a git repository");
    repo()
        .run(&["leak", "--key", "absent.pem"])
        .exits(2)
        .says("absent.pem");
    leak(&repo(), OLD, &[], &[]).ok().prints("0 commits");
}
