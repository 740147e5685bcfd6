//! `eyaml diff`.

use crate::support::fixtures::history::{
    FILE, NEW, NEWEST, OLD, block, new, old, repo, rows, secrets,
};
use crate::support::{Output, Run, Sandbox, project, public_key, token_for};

const CHECK: [&str; 6] = ["diff", "HEAD~", "HEAD", "--check", "--format", "json"];

fn changes(output: &Output) -> Vec<String> {
    rows(&output.json()["changes"], &["key", "change"])
}

/// Commits two versions of a file, and checks the second commit.
fn check(path: &str, before: &str, after: &str, pairs: &[&str]) -> Output {
    let repo = repo();
    repo.commit_files(&[(path, before)]);
    repo.commit_files(&[(path, after)]);
    repo.run_holding(pairs, &CHECK)
}

#[track_caller]
fn assert_changes(before: &str, after: &str, expected: &[&str]) {
    let output = check(FILE, before, after, &[OLD, NEW]);
    assert_eq!(changes(&output), expected, "{output}");
    output.exits(
        expected
            .iter()
            .any(|row| !row.ends_with(" reencrypted"))
            .into(),
    );
}

#[test]
fn each_kind_of_change_is_named_and_no_value_is_shown() {
    let (kept, repo) = (old("hush-kept"), repo());
    let before = format!(
        "kept: {kept}\nsame: {}\nusers:\n  a.b: ['{}']\ngone: {}\nport: hush-80\n",
        old("hush-same"),
        old("hush-before"),
        old("hush-gone")
    );
    let after = format!(
        "kept: {kept}\nsame: {}\nusers:\n  a.b: ['{}']\nfresh: {}\nport: hush-81\n",
        block(&new("hush-same")),
        new("hush-after"),
        new("hush-fresh")
    );
    repo.commit_files(&[(FILE, &before)]);
    repo.write(FILE, after);
    let output = repo
        .run_holding(&[OLD, NEW], &["diff", "--format", "json"])
        .ok();
    assert_eq!(output.json()["schema_version"], 1);
    assert_eq!(output.json()["changes"][0]["file"], FILE);
    assert_eq!(
        changes(&output),
        [
            "same reencrypted",
            "users.\"a.b\".0 changed",
            "fresh added",
            "port changed",
            "gone removed"
        ]
    );
    for format in ["text", "json", "markdown"] {
        let output = repo.run_holding(&[OLD, NEW], &["diff", "--trace", "--format", format]);
        output.ok().prints("fresh").hides("hush").hides("ENC[");
    }
    for held in [&[][..], &[OLD], &[NEW]] {
        let output = repo
            .run_holding(held, &["diff", "--check", "--format", "json"])
            .exits(1);
        assert_eq!(
            changes(&output),
            [
                "same unknown",
                "users.\"a.b\".0 unknown",
                "fresh added",
                "port changed",
                "gone removed"
            ]
        );
    }
}

#[test]
fn one_swapped_value_is_found_among_a_thousand() {
    let file = |pair, swapped| {
        let line = |n| {
            format!(
                "k{n}: {}\n",
                token_for(pair, format!("{n}{}", n == swapped))
            )
        };
        String::from_iter((0..1000).map(line))
    };
    let repo = repo();
    repo.commit_files(&[(FILE, &file(OLD, -1))]);
    repo.commit_files(&[(FILE, &file(NEW, 617))]);
    let (rest, swapped): (Vec<_>, Vec<_>) =
        changes(&repo.run_holding(&[OLD, NEW], &CHECK).exits(1))
            .into_iter()
            .partition(|row| row.ends_with("reencrypted"));
    assert_eq!((rest.len(), swapped), (999, vec!["k617 changed".into()]));
    let text = repo
        .run_holding(&[OLD, NEW], &["diff", "HEAD~"])
        .ok()
        .prints("k617")
        .prints("999 secrets");
    assert!(text.stdout().lines().count() < 10, "{text}");
}

#[test]
fn revisions_are_read_as_git_reads_them() {
    let repo = repo();
    repo.commit_files(&[(FILE, "base: 1\n")]);
    repo.git(&["switch", "--quiet", "--create", "side"]);
    repo.commit_files(&[(FILE, "base: 1\nside: 1\n")]);
    repo.git(&["tag", "--annotate", "--message=tag", "v1"]);
    repo.git(&["switch", "--quiet", "main"]);
    repo.commit_files(&[(FILE, "base: 1\nmain: 1\n")]);
    repo.write(FILE, "base: 1\nmain: 1\nstaged: 1\n");
    repo.git(&["add", FILE]);
    repo.write(FILE, "base: 1\nmain: 1\nstaged: 1\nedited: 1\n");
    for (arguments, expected) in [
        ("", "edited added"),
        ("--cached", "staged added"),
        ("--staged HEAD~", "main added, staged added"),
        ("HEAD", "staged added, edited added"),
        ("main side", "side added, main removed"),
        ("main..v1", "side added, main removed"),
        ("main...side", "side added"),
        ("side...", "main added"),
        ("side^!", "side added"),
        ("HEAD -- ../data/", "staged added, edited added"),
        ("HEAD common.eyaml", "staged added, edited added"),
        ("HEAD -- other.eyaml", ""),
    ] {
        let mut diff = repo.eyaml(&["diff", "--format=json"]);
        let output = diff
            .args(arguments.split_whitespace())
            .current_dir(repo.path("data"))
            .run()
            .ok();
        assert_eq!(changes(&output).join(", "), expected, "{arguments}");
    }
    repo.run(&["diff", "--check", "nowhere"])
        .exits(2)
        .says("nowhere names no commit");
    repo.run(&["diff", "--check", "gone.yaml"])
        .exits(2)
        .says("put it after --");
    Sandbox::new()
        .run(&["diff", "--check"])
        .exits(2)
        .says("not in a git repository");
    repo.run(&["diff", "--check", "--pkcs7-private-key", "typo.pem"])
        .exits(2)
        .says("typo.pem");
}

#[test]
fn a_spelling_counts_only_if_it_alters_what_puppet_delivers() {
    let (word, line) = (old("word"), old("line\n"));
    let value = |spelling: &str| format!("a: {spelling}\n");
    assert_changes(
        &value(&word),
        &format!("# note\r\n\"a\": '{word}'\r\n"),
        &[],
    );
    assert_changes(&value(&word), &value(&block(&word)), &[]);
    assert_changes(&value(&line), &value(&block(&line)), &["a changed"]);
    assert_changes(
        &value(&block(&line)),
        &value(&block(&new("line\n"))),
        &["a reencrypted"],
    );
    assert_changes(
        &value(&block(&line)),
        &value(&new("line\n")),
        &["a changed"],
    );
    let literal = |token: &str| value(&block(token).replacen('>', "|", 1));
    assert_changes(
        &value(&block(&word)),
        &literal(&new("word")),
        &["a changed"],
    );
    assert_changes(&literal(&word), &literal(&new("word")), &["a reencrypted"]);
    assert_changes("a: 1\n", "---\na: 1\n...\n# end\n", &[]);
    assert_changes("a: 1\n", "a: 1\n---\nb: 2\n", &["- changed"]);
    assert_changes("a: '1'\n", "a: 1\n", &["a changed"]);
    assert_changes("a: yes\nb: 0x10\n", "b: 16\na: true\n", &[]);
    assert_changes("a: {b: 1, c: 2}\n", "a: {c: 2, b: 1}\n", &["a changed"]);
    assert_changes("a: [1]\n", "a: {0: 1}\n", &["a.0 removed", "a.0 added"]);
    assert_changes("a: 1\nb: 2\n", "\u{feff}a: 1\nb: 2\n", &["- changed"]);
    assert_changes("a: '2026-01-01'\n", "a: 2026-01-01\n", &["- changed"]);
    let keyless = check(FILE, &value(&word), &value(&block(&word)), &[]);
    assert_eq!(changes(&keyless.exits(1)), ["a unknown"]);
}

#[test]
fn nothing_hides_beside_a_reencryption() {
    let (before, same, other) = (old("one"), new("one"), new("two"));
    for (template, key) in [
        ("a: 'db://u:@@@host'\n", "a"),
        ("a: @@\na: 1\n", "a"),
        ("<<: {a: '@@'}\n", "a"),
        ("a: 1\n# a: @@\n", "-"),
        ("a: {'@@': 1}\n", "a"),
        ("a: 1\n---\nb: @@\n", "b"),
        ("a:\n\tb: @@\n", "a.b"),
    ] {
        let [before, same, other] =
            [&before, &same, &other].map(|token| template.replacen("@@", token, 1));
        assert_changes(&before, &same, &[&format!("{key} reencrypted")]);
        assert_changes(&before, &other, &[&format!("{key} changed")]);
    }
    let with = |template: &str, token: &str| template.replace("@@", token);
    for (was, is, expected) in [
        ("a: '@@ here'\n", "a: '@@ there'\n", &["a changed"][..]),
        ("a: @@\n", "a: one\n", &["a changed"]),
        ("a: one\n", "a: @@\n", &["a changed"]),
        ("a: @@\n", "a: ENC[PKCS7,AAAA]\n", &["a changed"]),
        (
            "a: &x @@\nb: &y 1\nc: *y\n",
            "a: &x @@\nb: &y 1\nc: *x\n",
            &["a reencrypted", "c changed"],
        ),
        ("a: @@\n", "a: @@\na: 1\n", &["a changed", "a added"]),
        (
            "\ta: @@\nb: 1\n",
            "\ta: @@\nb: 2\n",
            &["- changed", "a reencrypted"],
        ),
        ("a: @@\n", "a: @@\n[\n", &["- changed", "a reencrypted"]),
    ] {
        assert_changes(&with(was, &before), &with(is, &same), expected);
    }
    let swapped = secrets(NEW, &[("a", "two"), ("b", "one")]);
    assert_changes(
        &secrets(OLD, &[("a", "one"), ("b", "two")]),
        &swapped,
        &["a changed", "b changed"],
    );
    check("data/a.json", "{\"a\": 1e3}", "{\"a\": \"1e3\"}", &[]).exits(1);
    check(
        "files/a.conf",
        &format!("pw={before}\n"),
        &format!("pw={same}\n"),
        &[OLD, NEW],
    )
    .ok();
    check(
        "files/a.conf",
        &format!("pw={before}\n"),
        &format!("pw={other}\n"),
        &[OLD, NEW],
    )
    .exits(1);
}

#[test]
fn a_rename_or_a_new_link_is_a_change() {
    let repo = repo();
    repo.commit_files(&[("data/db.eyaml", &secrets(OLD, &[("a", "one")]))]);
    repo.git(&["mv", "data/db.eyaml", FILE]);
    std::os::unix::fs::symlink("..", repo.path("data/nodes")).unwrap();
    repo.commit_files(&[]);
    assert_eq!(
        rows(
            &repo.run(&CHECK).exits(1).json()["changes"],
            &["file", "key", "change"]
        ),
        [
            "data/common.eyaml a added",
            "data/db.eyaml a removed",
            "data/nodes - added"
        ]
    );
}

/// A repository whose work tree holds an honest rotation, not yet committed.
fn rotated() -> Sandbox {
    let repo = repo();
    repo.use_pair(OLD);
    repo.commit_files(&[(FILE, &secrets(OLD, &[("a", "one")]))]);
    repo.use_pair(NEW);
    repo.write(FILE, secrets(NEW, &[("a", "one")]));
    repo
}

#[test]
fn a_rotation_passes_with_the_keys_that_its_two_sides_name() {
    let repo = rotated();
    repo.commit_files(&[("README.md", "Rotated.\n")]);
    let output = repo.run(&CHECK).ok().says("README.md");
    assert_eq!(changes(&output), ["a reencrypted"]);
    assert_eq!(
        rows(&output.json()["key_changes"], &["file", "kind"]),
        [
            "hiera.yaml key_path",
            "hiera.yaml key_path",
            "keys/public_key.pkcs7.pem public_key"
        ]
    );
}

#[test]
fn the_commit_that_rotate_makes_passes() {
    let repo = repo();
    repo.copy_tree(&project("examples/control-repo"));
    let spellings = format!(
        "# was: {}\nfolded: {}\nurl: db://u:{}@host\nliteral: {}\nurl: &a {}\nalias: *a\n",
        old("1"),
        block(&old("2\n")),
        old("3"),
        block(&old("4")).replacen('>', "|", 1),
        old("5")
    );
    repo.commit_files(&[
        ("data/roles/odd.eyaml", &spellings),
        ("data/roles/tabs.eyaml", &format!("a:\n\tb: {}\n", old("6"))),
        ("README.md", &format!("For example: {}\n", old("7"))),
    ]);
    repo.git(&["branch", "staging"]);
    repo.git(&["update-ref", "refs/remotes/origin/staging", "HEAD"]);
    let rotate = [
        "rotate",
        "--to",
        "../next",
        "--server-dir",
        "/etc/eyaml/next",
    ];
    repo.run_holding(&[OLD], &rotate)
        .ok()
        .prints("old key: staging, origin/staging\n");
    repo.commit_files(&[]);
    let check = [
        &CHECK[..],
        &["--pkcs7-private-key", "../next/private_key.pkcs7.pem"],
    ]
    .concat();
    let output = repo
        .run_holding(&[OLD], &check)
        .ok()
        .prints("key_path")
        .prints("\"public_key\"");
    let files = rows(&output.json()["changes"], &["file"]);
    for file in [
        "README.md",
        "data/roles/odd.eyaml",
        "data/roles/tabs.eyaml",
        "data/roles/db.eyaml",
    ] {
        assert!(files.contains(&file.into()), "{file}: {output}");
    }
}

#[test]
fn a_rotation_with_anything_else_fails() {
    for (file, from, to) in [
        ("hiera.yaml", "*.eyaml", "%{facts.role}.eyaml"),
        ("hiera.yaml", "eyaml_lookup_key", "other"),
        ("hiera.yaml", "/private_key", "/%{facts.team}/private_key"),
        (
            "hiera.yaml",
            "pkcs7_private_key",
            "pkcs7_private_key_env_var",
        ),
        (FILE, "a:", "hierarchy: []\npkcs7_private_key: x\na:"),
    ] {
        let repo = rotated();
        repo.commit_files(&[(file, &repo.read(file).replace(from, to))]);
        repo.run_holding(&[OLD, NEW], &CHECK)
            .exits(1)
            .says("more than a re-encryption");
    }
    let repo = rotated();
    let stranger = std::fs::read_to_string(public_key(NEWEST)).unwrap();
    repo.commit_files(&[("keys/public_key.pkcs7.pem", &stranger)]);
    repo.run(&CHECK).exits(1).prints("unmatched_public_key");
}

#[test]
fn odd_files_and_names_compare_as_clean_ones_do() {
    let utf16 = |text: String| {
        Vec::from_iter(
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        )
    };
    let latin1 = |text: String| [b"# caf\xE9\n", text.as_bytes()].concat();
    let bom = |text: String| format!("\u{feff}{text}").into_bytes();
    let crlf = |text: String| text.replace('\n', "\r\n").into_bytes();
    let cut = |text: String| text.trim_end().into();
    let forms: [&dyn Fn(String) -> Vec<u8>; 5] = [&utf16, &latin1, &bom, &crlf, &cut];
    let (repo, name) = (repo(), |n| format!("données/a b\n{n}.YML"));
    for (pair, second) in [(OLD, "two"), (NEW, "three")] {
        for (n, form) in forms.iter().enumerate() {
            repo.write(
                &name(n),
                form(secrets(pair, &[("a", "one"), ("b", second)])),
            );
        }
        repo.commit_files(&[(
            "data/empty.yaml",
            if pair == OLD { "" } else { "--- # nothing\n" },
        )]);
    }
    let expected =
        (0..5).flat_map(|n| ["a reencrypted", "b changed"].map(|row| format!("{} {row}", name(n))));
    let found = rows(
        &repo.run_holding(&[OLD, NEW], &CHECK).json()["changes"],
        &["file", "key", "change"],
    );
    assert_eq!(found, Vec::from_iter(expected));
}

#[test]
fn a_checkout_of_any_kind_is_no_change() {
    let repo = Sandbox::new();
    repo.git(&["init", "--quiet", "--object-format=sha256"]);
    repo.run(&["diff", "--check", "--cached"]).ok();
    let value = format!("a: {}\n", block(&old("one")));
    repo.commit_files(&[
        (FILE, &value),
        ("manifests/site.pp", "include a\n"),
        ("other/b.yaml", "b: 1\n"),
    ]);
    repo.git(&["config", "core.autocrlf", "true"]);
    repo.git(&["worktree", "add", "--quiet", "../second"]);
    repo.git(&[
        "-C",
        "../second",
        "sparse-checkout",
        "set",
        "data",
        "manifests",
    ]);
    assert!(
        repo.read(&format!("../second/{FILE}")).contains('\r')
            && !repo.path("../second/other").exists()
    );
    let in_second = |arguments: &[&str]| {
        repo.eyaml(arguments)
            .current_dir(repo.path("../second"))
            .run()
    };
    let output = in_second(&["diff", "--check", "HEAD"]).ok();
    assert_eq!(output.stderr, "Check passed: no value changed.\n");

    in_second(&["git", "install"]).ok();
    repo.try_git(&["show"]).ok().prints("<ciphertext ");
}

#[test]
fn what_was_not_compared_is_said() {
    let repo = repo();
    repo.commit_files(&[(FILE, "a: 1\n")]);
    repo.write("data/new.eyaml", "b: 1\n");
    repo.run(&["diff"])
        .ok()
        .says("git does not track them: data/new.eyaml");
    repo.write(FILE, "[".repeat(5000));
    repo.run(&["diff", "--check"])
        .exits(2)
        .says(FILE)
        .says("limit of 256");
}

#[test]
fn the_advised_git_diff_shows_the_files_that_the_check_leaves_out() {
    let repo = repo();
    repo.commit_files(&[(FILE, "a: 1\n"), ("README", "first\n")]);
    repo.commit_files(&[("README", "committed\n")]);
    repo.write("README", "staged\n");
    repo.git(&["add", "README"]);
    repo.write("README", "saved\n");
    for (sides, shown) in [
        ("HEAD~ HEAD", "+committed"),
        ("--cached", "+staged"),
        ("", "+saved"),
    ] {
        let output = repo.shell(&format!("eyaml diff --check {sides}"));
        let (_, help) = output.stderr.split_once("review them with `").unwrap();
        let (command, _) = help.split_once('`').unwrap();
        repo.shell(command).ok().prints(shown);
    }
}
